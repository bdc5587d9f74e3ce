#include "base/number.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

bool mt_take_uint(struct mt_str *text, unsigned base, uint64_t *value)
{
    uint64_t sum = 0;
    size_t size = 0;
    for (; size < text->size; size++) {
        unsigned digit = (unsigned)mt_hex_digit(text->data[size]);
        if (digit >= base)
            break;
        if (__builtin_mul_overflow(sum, base, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    if (!size)
        return false;
    *text = mt_str_tail(*text, size);
    *value = sum;
    return true;
}

static bool take_minus(struct mt_str *text)
{
    return !mt_str_eat(text, "+") && mt_str_eat(text, "-");
}

static bool take_any_int(struct mt_str *text, int64_t *value)
{
    struct mt_str rest = *text;
    bool negative = take_minus(&rest);
    uint64_t size;
    if (!mt_take_uint(&rest, 10, &size) || size > (uint64_t)INT64_MAX + negative)
        return false;
    *value = (int64_t)(negative ? 0 - size : size);
    *text = rest;
    return true;
}

/* Most numbers are a few digits, which need no check for overflow. */
static inline bool take_int(struct mt_str *text, int64_t *value)
{
    enum { DIGITS_THAT_FIT = 18 };
    size_t size = 0, limit = MT_MIN(text->size, DIGITS_THAT_FIT);
    int64_t sum = 0;
    for (; size < limit && mt_is_digit(text->data[size]); size++)
        sum = sum * 10 + (text->data[size] - '0');
    if (!size || size == DIGITS_THAT_FIT)
        return take_any_int(text, value);
    *value = sum;
    *text = mt_str_tail(*text, size);
    return true;
}

bool mt_take_int(struct mt_str *text, int64_t *value)
{
    return take_int(text, value);
}

bool mt_parse_int(struct mt_str text, int64_t *value)
{
    return take_int(&text, value) && !text.size;
}

bool mt_parse_hex(struct mt_str text, uint64_t *value)
{
    if (!mt_str_eat(&text, "0x"))
        mt_str_eat(&text, "0X");
    return mt_take_uint(&text, 16, value) && !text.size;
}

bool mt_parse_double(struct mt_str text, double *value)
{
    char copy[64];
    if (!text.size || text.size >= sizeof copy)
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    char *end;
    *value = strtod(copy, &end);
    return strspn(copy, "0123456789+-.eE") == text.size && !*end && isfinite(*value);
}

bool mt_take_scaled(struct mt_str *text, int scale, int64_t *value)
{
    struct mt_str rest = *text;
    bool negative = take_minus(&rest);
    struct mt_str whole = mt_str_take(&rest, mt_is_digit);
    struct mt_str fraction = mt_str_eat(&rest, ".") ? mt_str_take(&rest, mt_is_digit) : MT_STR("");
    if (!whole.size && !fraction.size)
        return false;

    int64_t exponent = 0;
    if (rest.size && (rest.data[0] | 0x20) == 'e') {
        struct mt_str after = mt_str_tail(rest, 1);
        if (mt_take_int(&after, &exponent))
            rest = after;
        exponent = MT_MAX(-400, MT_MIN(exponent, 400));
    }

    /* The digits before this position form the result, and the digit at it decides the rounding. */
    int64_t point = (int64_t)whole.size + scale + exponent;
    int64_t sum = 0;
    for (int64_t i = 0; i <= point; i++) {
        size_t at = (size_t)i;
        int digit = 0;
        if (at < whole.size)
            digit = whole.data[at] - '0';
        else if (at - whole.size < fraction.size)
            digit = fraction.data[at - whole.size] - '0';
        if (i == point
                ? __builtin_add_overflow(sum, digit >= 5, &sum)
                : __builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *value = negative ? -sum : sum;
    *text = rest;
    return true;
}

bool mt_parse_size(struct mt_str text, int64_t *bytes)
{
    int64_t thousandths;
    text = mt_str_trim(text);
    if (!mt_take_scaled(&text, 3, &thousandths) || thousandths < 0)
        return false;
    text = mt_str_trim(text);
    size_t letter =
        text.size ? mt_str_find_char(MT_STR("kmgt"), (char)(text.data[0] | 0x20)) : MT_STR_NOWHERE;
    text = mt_str_tail(text, letter != MT_STR_NOWHERE);
    bool decimal = mt_str_is(text, "B") || mt_str_is(text, "b");
    mt_uint128 size = (uint64_t)thousandths;
    for (size_t power = 0; power < letter + 1; power++)
        size *= decimal ? 1000 : 1024;
    *bytes = (int64_t)(size / 1000);
    return size / 1000 <= INT64_MAX &&
           (decimal || !text.size || (letter != MT_STR_NOWHERE && mt_str_is(text, "iB")));
}

bool mt_parse_duration(struct mt_str text, int64_t *ns)
{
    static const struct {
        const char *name;
        int scale;
        int factor;
    } units[] = {{"ns", 0, 1}, {"us", 3, 1}, {"\xC2\xB5s", 3, 1}, {"\xCE\xBCs", 3, 1}, {"ms", 6, 1},
                 {"s", 9, 1},  {"m", 9, 60}, {"min", 9, 60},      {"h", 9, 3600}};

    text = mt_str_trim(text);
    for (size_t i = 0; i < MT_COUNT(units); i++) {
        struct mt_str rest = text;
        if (mt_take_scaled(&rest, units[i].scale, ns) &&
            mt_str_is(mt_str_trim(rest), units[i].name))
            return !__builtin_mul_overflow(*ns, units[i].factor, ns);
    }
    *ns = 0;
    return mt_str_is(text, "0");
}

/* Each macro expands to the table entries of all numbers that start with the digits in n. */
#define TEN(n)                                                                                     \
    (n) | 0 << 24, (n) | 1 << 24, (n) | 2 << 24, (n) | 3 << 24, (n) | 4 << 24, (n) | 5 << 24,      \
        (n) | 6 << 24, (n) | 7 << 24, (n) | 8 << 24, (n) | 9 << 24
#define HUNDRED(n)                                                                                 \
    TEN((n) | 0 << 16), TEN((n) | 1 << 16), TEN((n) | 2 << 16), TEN((n) | 3 << 16),                \
        TEN((n) | 4 << 16), TEN((n) | 5 << 16), TEN((n) | 6 << 16), TEN((n) | 7 << 16),            \
        TEN((n) | 8 << 16), TEN((n) | 9 << 16)
#define THOUSAND(n)                                                                                \
    HUNDRED((n) | 0 << 8), HUNDRED((n) | 1 << 8), HUNDRED((n) | 2 << 8), HUNDRED((n) | 3 << 8),    \
        HUNDRED((n) | 4 << 8), HUNDRED((n) | 5 << 8), HUNDRED((n) | 6 << 8),                       \
        HUNDRED((n) | 7 << 8), HUNDRED((n) | 8 << 8), HUNDRED((n) | 9 << 8)

const uint32_t mt_four_digits[10000] = {THOUSAND(0), THOUSAND(1), THOUSAND(2), THOUSAND(3),
                                        THOUSAND(4), THOUSAND(5), THOUSAND(6), THOUSAND(7),
                                        THOUSAND(8), THOUSAND(9)};

size_t mt_format_large(char *out, uint64_t value)
{
    const uint64_t group = MT_DIGIT_GROUP;
    size_t size = 0;
    if (value / group >= group)
        size = mt_format_digits(out, (uint32_t)(value / group / group), 1, '0');
    size += mt_format_digits(out + size, (uint32_t)(value / group % group), size ? 8 : 1, '0');
    return size + mt_format_digits(out + size, (uint32_t)(value % group), 8, '0');
}

struct mt_label mt_label_size(int64_t bytes)
{
    struct mt_label label;
    double amount = (double)bytes / 1024;
    const char *unit = "KMGT";
    for (; amount >= 1024 && unit[1]; unit++)
        amount /= 1024;
    if (bytes < 1024)
        snprintf(label.text, sizeof label.text, "%" PRId64 " B", bytes);
    else
        snprintf(label.text, sizeof label.text, "%.1f %ciB", amount, *unit);
    return label;
}

struct mt_label mt_label_duration(int64_t ns)
{
    static const char *const units[] = {" us", " ms", " s"};
    struct mt_label label;
    if (ns > -1000 && ns < 1000) {
        snprintf(label.text, sizeof label.text, "%" PRId64 " ns", ns);
        return label;
    }
    uint64_t amount = ns < 0 ? 0 - (uint64_t)ns : (uint64_t)ns;
    uint64_t thousandths = amount;
    size_t unit = 0;
    for (uint64_t step = 1000; unit + 1 < MT_COUNT(units) && thousandths >= 1000000; step *= 1000) {
        thousandths = (amount + step / 2) / step;
        unit++;
    }
    size_t size = mt_format_fixed(label.text, (ns < 0 ? -1 : 1) * (int64_t)thousandths, 3);
    snprintf(label.text + size, sizeof label.text - size, "%s", units[unit]);
    return label;
}

struct mt_label mt_label_percent(int64_t part, int64_t whole)
{
    assert(part >= 0 && whole > 0);
    mt_uint128 tenths = ((mt_uint128)part * 2000 + (uint64_t)whole) / ((mt_uint128)whole * 2);
    struct mt_label label;
    snprintf(label.text, sizeof label.text, "%" PRIu64 ".%u%%",
             (uint64_t)MT_MIN(tenths / 10, UINT64_MAX), (unsigned)(tenths % 10));
    return label;
}

struct mt_label mt_label_seconds(int64_t ns)
{
    struct mt_label label;
    label.text[mt_format_fixed(label.text, ns, 9)] = '\0';
    return label;
}

struct mt_label mt_label_count(int64_t count)
{
    char digits[MT_NUMBER_SIZE] = "";
    size_t size = mt_format_int(digits, count);
    struct mt_label label;
    char *out = label.text;
    for (size_t i = 0; i < size; i++) {
        if (i && digits[i - 1] != '-' && (size - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    *out = '\0';
    return label;
}

struct mt_label mt_label_double(double value)
{
    struct mt_label label;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(label.text, sizeof label.text, "%.*g", digits, value);
        if (strtod(label.text, NULL) == value)
            break;
    }
    return label;
}
