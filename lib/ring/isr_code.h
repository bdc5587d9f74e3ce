/* isr_code.h: the codes by which records name interrupts. The code 0 means none. */
#ifndef MT_RING_ISR_CODE_H
#define MT_RING_ISR_CODE_H

#include <stdbool.h>
#include <stdint.h>

/* An interrupt's code is its number plus the bias. */
enum { MT_RING_ISR_BIAS = 17, MT_RING_UNKNOWN_ISR = 0xFFF };

/* Whether a record of entering or leaving an interrupt leaves the same one running. */
static inline bool mt_ring_is_same_interrupt(uint32_t before, uint32_t after)
{
    return before == after && after && after != MT_RING_UNKNOWN_ISR;
}

#endif
