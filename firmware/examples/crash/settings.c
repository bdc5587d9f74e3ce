/* This file stands for a library that is not traced. */
#include "protocol.h"

struct config config;

static void store_word(volatile uint32_t *address, uint32_t value)
{
    *address = value;
}

void settings_write(uint32_t index, uint32_t value)
{
    store_word(&config.rate + index, value); /* the bug: nothing checks the index */
    config.changes++;
}
