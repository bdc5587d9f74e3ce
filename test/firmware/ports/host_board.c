/* This machine as a board, whose UART is standard output. */
#include <stdio.h>
#include <stdlib.h>

#include "board.h"
#include "ports/posix.h"

void board_init(RamTraceConfig_t *config)
{
    config->timestamp_frequency = RAM_TRACE_POSIX_HZ;
}

void board_put(uint8_t byte)
{
    putchar(byte);
}

int board_get(void)
{
    return -1;
}

void board_reset(void)
{
    abort();
}
