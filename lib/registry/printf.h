/* printf.h: the kernel's printf (printf.c) and its %p extensions (pointers.c).
 * Private to lib/registry. */
#ifndef MT_REGISTRY_PRINTF_H
#define MT_REGISTRY_PRINTF_H

#include "registry/expression.h"

struct mt_conversion {
    char letter;  /* d, u, x, X, o, c, s or p; ? for any other; 0 for none */
    uint8_t size; /* of an integer argument */
    bool left, zeros, alternate;
    char sign; /* before a number that is not negative, or 0 */
    bool width_star, precision_star;
    unsigned width;
    int precision;           /* -1 for none */
    struct mt_str extension; /* what follows %p */
};

/* Removes the text up to the next conversion, which it returns, and that conversion. */
struct mt_str mt_conversion_take(struct mt_str *format, unsigned word_size,
                                 struct mt_conversion *conversion);

static inline unsigned mt_conversion_stars(const struct mt_conversion *conversion)
{
    return (unsigned)conversion->width_star + conversion->precision_star;
}

/* Gives the first * that remains its argument. */
void mt_conversion_fill_star(struct mt_conversion *conversion, uint64_t argument);

/* False if the value does not suit the conversion. */
bool mt_conversion_put(const struct mt_conversion *conversion, struct mt_value value,
                       const struct mt_machine *machine, struct mt_buf *out);

/* A %p without its padding. Clears *pad where the width is a count of what to print. */
bool mt_put_pointer(const struct mt_conversion *conversion, struct mt_value value,
                    const struct mt_machine *machine, struct mt_buf *out, bool *pad);

void mt_put_hex(struct mt_buf *out, uint64_t value, unsigned least_digits);
void mt_put_address(struct mt_buf *out, uint64_t value); /* with 0x */
void mt_put_hex_bytes(struct mt_buf *out, struct mt_str bytes, const char *separator);

/* Groups of 32 bits, the highest first. The bytes hold at least `bits` bits. */
void mt_put_bitmap(struct mt_buf *out, struct mt_str bytes, size_t bits);

static inline struct mt_str mt_until_nul(struct mt_str bytes)
{
    return mt_str_head(bytes, mt_str_find_char(bytes, '\0'));
}

#endif
