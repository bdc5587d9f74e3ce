/* short_text.h: compares texts of a few bytes without a call, for loops that run for each event. */
#ifndef MT_BASE_SHORT_TEXT_H
#define MT_BASE_SHORT_TEXT_H

#include "base/str.h"

/* Gives the same answer as mt_str_equal(). */
static inline bool mt_short_equal(struct mt_str a, struct mt_str b)
{
    size_t size = a.size;
    if (size != b.size)
        return false;
    if (size >= 8 && size <= 16)
        return !memcmp(a.data, b.data, 8) && !memcmp(a.data + size - 8, b.data + size - 8, 8);
    if (size >= 4 && size < 8)
        return !memcmp(a.data, b.data, 4) && !memcmp(a.data + size - 4, b.data + size - 4, 4);
    return size == 1 ? *a.data == *b.data : mt_str_equal(a, b);
}

#endif
