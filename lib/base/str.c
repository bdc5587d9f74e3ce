#include "base/str.h"

size_t mt_str_find_last(struct mt_str text, char c)
{
    for (size_t i = text.size; i-- > 0;)
        if (text.data[i] == c)
            return i;
    return MT_STR_NOWHERE;
}

size_t mt_str_find(struct mt_str text, struct mt_str needle)
{
    const char *at = text.size ? memmem(text.data, text.size, needle.data, needle.size) : NULL;
    return at ? (size_t)(at - text.data) : MT_STR_NOWHERE;
}

struct mt_str mt_str_split(struct mt_str *text, char separator)
{
    struct mt_str head = mt_str_head(*text, mt_str_find_char(*text, separator));
    *text = mt_str_tail(*text, head.size + 1);
    return head;
}

struct mt_str mt_str_trim_end(struct mt_str text)
{
    while (text.size && mt_is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

struct mt_str mt_str_trim(struct mt_str text)
{
    mt_str_take(&text, mt_is_space);
    return mt_str_trim_end(text);
}

struct mt_str mt_str_base_name(struct mt_str path)
{
    size_t start = path.size;
    while (start && path.data[start - 1] != '/' && path.data[start - 1] != '\\')
        start--;
    return mt_str_tail(path, start);
}

int mt_str_compare(struct mt_str a, struct mt_str b)
{
    size_t shared = MT_MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : MT_COMPARE(a.size, b.size);
}

struct mt_line_of_text mt_take_line(struct mt_str *text)
{
    struct mt_line_of_text line = {.text = mt_str_take(text, mt_is_within_line)};
    line.end = mt_str_head(*text, mt_str_starts(*text, "\r\r\n") ? 3
                                  : mt_str_starts(*text, "\r\n") ? 2
                                                                 : 1);
    *text = mt_str_tail(*text, line.end.size);
    return line;
}
