/* bits.h: takes the fields of an instruction apart. */
#ifndef MT_BASE_BITS_H
#define MT_BASE_BITS_H

#include <stdint.h>

/* Returns bits `high` down to `low`, moved so that the lowest is at bit `to`. */
static inline uint32_t mt_bits_to(uint32_t word, int high, int low, int to)
{
    return (word >> low & ((UINT32_C(2) << (high - low)) - 1)) << to;
}

static inline uint32_t mt_bits(uint32_t word, int high, int low)
{
    return mt_bits_to(word, high, low, 0);
}

static inline uint32_t mt_signed_bits(uint32_t value, int count)
{
    uint32_t sign = UINT32_C(1) << (count - 1);
    return (value ^ sign) - sign;
}

#endif
