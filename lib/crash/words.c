#include "crash/words.h"

#include <strings.h>

#include "base/number.h"

struct mt_str mt_take_word(struct mt_str *line, const struct mt_image *backtrace_of)
{
    size_t size = 0;
    bool is_number = mt_str_starts(*line, "0x");
    for (uint64_t value; size < line->size && mt_is_word(line->data[size]); size++) {
        struct mt_str rest = mt_str_tail(*line, size);
        if (size && mt_str_starts(rest, "0x") &&
            (is_number || (rest.size >= 10 && mt_parse_hex(mt_str_head(rest, 10), &value))))
            break;
        if (size == 8 && backtrace_of && !is_number && rest.size >= 8 &&
            mt_parse_hex(mt_str_head(*line, 16), &value) && value >> 32 &&
            !mt_image_is_code(backtrace_of, value))
            break;
    }
    struct mt_str word = mt_str_head(*line, size);
    *line = mt_str_tail(*line, size);
    return word;
}

struct mt_str mt_take_gap(struct mt_str *line)
{
    struct mt_str rest = *line;
    while (mt_str_ends(mt_str_take(&rest, mt_is_not_word), "\033["))
        while (rest.size) {
            char c = rest.data[0];
            rest = mt_str_tail(rest, 1);
            if (c >= '@')
                break;
        }
    struct mt_str gap = mt_str_head(*line, line->size - rest.size);
    *line = rest;
    return gap;
}

struct mt_str mt_take_annotation(struct mt_str *line)
{
    size_t size = 0;
    if (mt_str_starts(*line, " <"))
        for (size_t depth = 1, at = 2; at < line->size && depth; size = ++at)
            depth = depth + (line->data[at] == '<') - (line->data[at] == '>');
    struct mt_str annotation = mt_str_head(*line, size);
    *line = mt_str_tail(*line, size);
    return annotation;
}

bool mt_parse_padded(struct mt_str word, uint64_t *value)
{
    return (mt_str_starts(word, "0x") || mt_str_starts(word, "0X") || word.size == 8 ||
            word.size == 16) &&
           mt_parse_hex(word, value);
}

bool mt_is_one_of(struct mt_str word, const char *list)
{
    for (struct mt_str rest = mt_str_of(list); rest.size;) {
        struct mt_str item = mt_str_split(&rest, ' ');
        if (item.size == word.size && strncasecmp(item.data, word.data, word.size) == 0)
            return true;
    }
    return false;
}

struct mt_str mt_last_part(struct mt_str word)
{
    for (size_t at = word.size; at-- > 1;) {
        char before = word.data[at - 1];
        if (before == '_' ||
            (before >= 'a' && before <= 'z' && word.data[at] >= 'A' && word.data[at] <= 'Z'))
            return mt_str_tail(word, at);
    }
    return word;
}
