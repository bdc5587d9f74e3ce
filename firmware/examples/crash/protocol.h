/* protocol.h: a small radio protocol, whose packets change the device's settings. */
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include <stdint.h>

struct config {
    uint32_t rate;
    uint32_t gain;
    uint32_t changes;
};

extern struct config config;

void poll_radio(void);
void settings_write(uint32_t index, uint32_t value);

#endif
