#include "registry/printf.h"

#include "base/number.h"

enum { MAX_WIDTH = 4096 };

static bool is_alphanumeric(char c)
{
    return mt_is_alpha(c) || mt_is_digit(c);
}

static unsigned take_width(struct mt_str *format)
{
    unsigned width = 0;
    struct mt_str digits = mt_str_take(format, mt_is_digit);
    for (size_t i = 0; i < digits.size; i++)
        width = MT_MIN(width * 10 + (unsigned)(digits.data[i] - '0'), MAX_WIDTH);
    return width;
}

static void take_flags(struct mt_str *format, struct mt_conversion *conversion)
{
    for (;;) {
        if (mt_str_eat(format, "-"))
            conversion->left = true;
        else if (mt_str_eat(format, "0"))
            conversion->zeros = true;
        else if (mt_str_eat(format, "#"))
            conversion->alternate = true;
        else if (mt_str_eat(format, "+"))
            conversion->sign = '+';
        else if (mt_str_eat(format, " "))
            conversion->sign = conversion->sign == '+' ? '+' : ' ';
        else
            return;
    }
}

static unsigned take_size(struct mt_str *format, unsigned word_size)
{
    if (mt_str_eat(format, "hh"))
        return 1;
    if (mt_str_eat(format, "h"))
        return 2;
    if (mt_str_eat(format, "ll") || mt_str_eat(format, "L") || mt_str_eat(format, "j"))
        return 8;
    if (mt_str_eat(format, "l") || mt_str_eat(format, "z") || mt_str_eat(format, "Z") ||
        mt_str_eat(format, "t"))
        return word_size;
    return 4;
}

struct mt_str mt_conversion_take(struct mt_str *format, unsigned word_size,
                                 struct mt_conversion *conversion)
{
    *conversion = (struct mt_conversion){.precision = -1};
    size_t whole = format->size;
    struct mt_str literal = mt_str_split(format, '%');
    if (literal.size == whole)
        return literal;
    if (mt_str_eat(format, "%"))
        return (struct mt_str){literal.data, literal.size + 1};
    take_flags(format, conversion);
    conversion->width_star = mt_str_eat(format, "*");
    conversion->width = take_width(format);
    if (mt_str_eat(format, ".")) {
        conversion->precision_star = mt_str_eat(format, "*");
        conversion->precision = (int)take_width(format);
    }
    conversion->size = (uint8_t)take_size(format, word_size);
    conversion->letter = '?';
    if (mt_str_starts(*format, "i"))
        conversion->letter = 'd';
    else if (format->size && mt_str_find_char(MT_STR("duxXocsp"), *format->data) != MT_STR_NOWHERE)
        conversion->letter = *format->data;
    *format = mt_str_tail(*format, 1);
    if (conversion->letter == 'c')
        conversion->size = 1;
    if (conversion->letter == 'p') {
        conversion->size = (uint8_t)word_size;
        conversion->extension = mt_str_take(format, is_alphanumeric);
    }
    return literal;
}

void mt_conversion_fill_star(struct mt_conversion *conversion, uint64_t argument)
{
    int64_t number = mt_sign_extend(argument, 32);
    if (conversion->width_star) {
        conversion->width_star = false;
        conversion->left |= number < 0;
        conversion->width = (unsigned)MT_MIN(number < 0 ? -number : number, MAX_WIDTH);
    } else {
        conversion->precision_star = false;
        conversion->precision = (int)MT_MAX(number, 0);
    }
}

/* For the bases 8 and 16. */
static size_t format_bits(char *out, uint64_t value, unsigned bits, const char *alphabet)
{
    size_t count = (64 - (unsigned)__builtin_clzll(value | 1) + bits - 1) / bits;
    for (size_t i = count; i--; value >>= bits)
        out[i] = alphabet[value & ((1U << bits) - 1)];
    return count;
}

void mt_put_hex(struct mt_buf *out, uint64_t value, unsigned least_digits)
{
    char digits[MT_NUMBER_SIZE];
    size_t count = format_bits(digits, value, 4, "0123456789abcdef");
    if (count < least_digits)
        mt_buf_repeat(out, '0', least_digits - count);
    mt_buf_add(out, (struct mt_str){digits, count});
}

void mt_put_address(struct mt_buf *out, uint64_t value)
{
    mt_buf_puts(out, "0x");
    mt_put_hex(out, value, 1);
}

void mt_put_hex_bytes(struct mt_buf *out, struct mt_str bytes, const char *separator)
{
    for (size_t i = 0; i < bytes.size; i++) {
        mt_buf_puts(out, i ? separator : "");
        mt_put_hex(out, (unsigned char)bytes.data[i], 2);
    }
}

/* Unlike the C library, the kernel writes 0x before a zero too, pads with zeros in spite of a
 * precision, and always writes a digit. */
static void put_integer(const struct mt_conversion *conversion, uint64_t bits, struct mt_buf *out)
{
    char letter = conversion->letter, prefix[2] = {0}, digits[MT_NUMBER_SIZE];
    size_t prefix_size = 0, count;
    bits = mt_integer_fit(bits, conversion->size, letter == 'd');
    if (letter == 'd' && (int64_t)bits < 0) {
        prefix[prefix_size++] = '-';
        bits = 0 - bits;
    } else if (letter == 'd' && conversion->sign) {
        prefix[prefix_size++] = conversion->sign;
    }
    if (letter == 'd' || letter == 'u') {
        count = mt_format_uint(digits, bits);
    } else {
        count = format_bits(digits, bits, letter == 'o' ? 3 : 4,
                            letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef");
        if (conversion->alternate && (letter != 'o' || bits))
            prefix[prefix_size++] = '0';
        if (conversion->alternate && letter != 'o')
            prefix[prefix_size++] = letter;
    }
    size_t least = (size_t)MT_MIN(MT_MAX(conversion->precision, 0), MAX_WIDTH);
    if (conversion->zeros && !conversion->left && conversion->width > prefix_size)
        least = MT_MAX(least, conversion->width - prefix_size);
    if (!mt_buf_reserve(out, prefix_size + least + count))
        return;
    char *at = out->data + out->size;
    for (size_t i = 0; i < prefix_size; i++)
        *at++ = prefix[i];
    for (; least > count; least--)
        *at++ = '0';
    memcpy(at, digits, count);
    out->size = (size_t)(at - out->data) + count;
}

/* A string that stayed in the kernel is known only if the printk formats list it. */
static void put_string(const struct mt_conversion *conversion, struct mt_value value,
                       const struct mt_machine *machine, struct mt_buf *out)
{
    struct mt_str text = value.bytes;
    if (!text.data)
        text = value.bits ? mt_tables_string(&machine->tables, value.bits) : MT_STR("(null)");
    if (!text.data) {
        mt_put_address(out, value.bits);
        return;
    }
    if (conversion->precision >= 0)
        text = mt_str_head(text, (size_t)conversion->precision);
    mt_buf_add(out, mt_until_nul(text));
}

static void pad_from(size_t start, const struct mt_conversion *conversion, struct mt_buf *out)
{
    size_t size = out->size - start;
    if (size >= conversion->width)
        return;
    size_t spaces = conversion->width - size;
    mt_buf_repeat(out, ' ', spaces);
    if (!conversion->left && !out->failed) {
        memmove(out->data + start + spaces, out->data + start, size);
        memset(out->data + start, ' ', spaces);
    }
}

bool mt_conversion_put(const struct mt_conversion *conversion, struct mt_value value,
                       const struct mt_machine *machine, struct mt_buf *out)
{
    size_t start = out->size;
    bool pad = true;
    if (conversion->letter == 's') {
        put_string(conversion, value, machine, out);
    } else if (conversion->letter == 'p') {
        if (!mt_put_pointer(conversion, value, machine, out, &pad))
            return false;
    } else if (conversion->letter == '?' || value.bytes.data) {
        return false;
    } else if (conversion->letter != 'c') {
        put_integer(conversion, value.bits, out);
    } else if ((char)value.bits) {
        mt_buf_char(out, (char)value.bits);
    }
    if (pad)
        pad_from(start, conversion, out);
    return true;
}
