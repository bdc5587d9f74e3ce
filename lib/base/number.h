/* number.h: numbers to and from text, exactly, and without the locale. */
#ifndef MT_BASE_NUMBER_H
#define MT_BASE_NUMBER_H

#include <stdint.h>

#include "base/str.h"

#define MT_NS_PER_SECOND INT64_C(1000000000)

/* Room for anything that the mt_format functions write. They add no terminator. */
enum { MT_NUMBER_SIZE = 48 };

__extension__ typedef unsigned __int128 mt_uint128;

/* A short text returned by value, to be used in one expression. */
struct mt_label {
    char text[MT_NUMBER_SIZE];
};

/* 0 to 15, or -1. */
static inline int mt_hex_digit(char c)
{
    if (mt_is_digit(c))
        return c - '0';
    char lower = (char)(c | 0x20);
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* The mt_take functions remove a number from the front of the text. Without one, or if it does
 * not fit, they return false and leave the text. The mt_parse functions want the whole text. */
bool mt_take_uint(struct mt_str *text, unsigned base, uint64_t *value);
bool mt_take_int(struct mt_str *text, int64_t *value);
bool mt_parse_int(struct mt_str text, int64_t *value);
bool mt_parse_hex(struct mt_str text, uint64_t *value);  /* with or without 0x */
bool mt_parse_double(struct mt_str text, double *value); /* decimal and finite */

/* A decimal with an optional fraction and exponent, times 10^scale, rounded to the nearest. */
bool mt_take_scaled(struct mt_str *text, int scale, int64_t *value);

/* "250us", "1.5 s", "2min". The unit may be left out only for 0. */
bool mt_parse_duration(struct mt_str text, int64_t *ns);

/* Each returns the length. */
size_t mt_format_uint(char *out, uint64_t value);
size_t mt_format_int(char *out, int64_t value);
size_t mt_format_fixed(char *out, int64_t value, int decimals); /* value / 10^decimals */

struct mt_label mt_label_duration(int64_t ns); /* "1.250 ms" */
struct mt_label mt_label_seconds(int64_t ns);  /* "2500.809373000" */
struct mt_label mt_label_count(int64_t count); /* "38,108" */
struct mt_label mt_label_double(double value); /* the shortest text that reads back the same */

static inline const char *mt_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

/* Sums of times from a file stop at the end of the range and do not wrap. */
static inline int64_t mt_add_clamped(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? INT64_MIN : INT64_MAX) : sum;
}

#endif
