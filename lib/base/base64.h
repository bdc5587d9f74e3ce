/* base64.h: the standard alphabet of RFC 4648. */
#ifndef MT_BASE_BASE64_H
#define MT_BASE_BASE64_H

#include "base/buf.h"

extern const unsigned char mt_base64_values[256];

/* 0 to 63, or -1. */
static inline int mt_base64_value(char c)
{
    return mt_base64_values[(unsigned char)c] - 1;
}

static inline bool mt_is_base64(char c)
{
    return mt_base64_value(c) >= 0;
}

/* Characters that `size` bytes take, without padding. */
static inline size_t mt_base64_length(size_t size)
{
    return (size * 4 + 2) / 3;
}

/* Appends the bytes as text, with padding. */
void mt_base64_add(struct mt_buf *buf, struct mt_str bytes);

/* Decodes text without padding into text.size * 3 / 4 bytes. False on any other character. */
bool mt_base64_decode(struct mt_str text, char *out);

#endif
