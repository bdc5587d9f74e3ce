#include "hitrace/mark.h"

#include "base/number.h"

static bool is_level(char c)
{
    return c == 'D' || c == 'I' || c == 'C' || c == 'M';
}

/* A tag is a letter for the level, followed by two digits for each tag bit. */
static bool is_tag(struct mt_str text)
{
    if (text.size < 3 || text.size % 2 == 0 || !is_level(text.data[0]))
        return false;
    text = mt_str_tail(text, 1);
    return mt_str_take(&text, mt_is_digit).size && !text.size;
}

static bool is_number(struct mt_str text)
{
    double value;
    return mt_parse_double(text, &value);
}

static bool has_number(char type)
{
    return type == 'S' || type == 'F' || type == 'C' || type == 'G' || type == 'H';
}

static bool is_type(char c)
{
    return c == 'B' || c == 'E' || c == 'I' || c == 'N' || has_number(c);
}

/* Removes a number and the separator before it from the end of the name. */
static void split_number(struct mt_mark *mark, const char *separators)
{
    size_t start = mark->name.size;
    while (start && !strchr(separators, mark->name.data[start - 1]))
        start--;
    if (start && is_number(mt_str_tail(mark->name, start))) {
        mark->number = mt_str_tail(mark->name, start);
        mark->name.size = start - 1;
    }
}

/* Splits the text at its tag, and returns false if it has none. A name can contain bars, so the tag
 * is the last field that looks like one. In a mark that has a number, the tag must also follow that
 * number. */
static bool split_new_form(struct mt_mark *mark, struct mt_str text)
{
    struct mt_str rest = text;
    struct mt_str previous = mt_str_split(&rest, '|');
    for (int index = 1; rest.size; index++) {
        struct mt_str field = mt_str_split(&rest, '|');
        if (is_tag(field) && (!has_number(mark->type) || (index > 1 && is_number(previous)))) {
            mark->name = mt_str_between(text.data, field.data - 1);
            mark->tag = field;
            mark->args = rest;
        }
        previous = field;
    }
    if (mark->tag.size && mark->type == 'S')
        mark->category = mt_str_split(&mark->args, '|');
    return mark->tag.size;
}

static void parse_hitrace(struct mt_mark *mark, struct mt_str text, bool ends_in_one_space)
{
    mark->is_hitrace = true;
    size_t chain_end = mt_str_starts(text, "[") ? mt_str_find(mt_str_head(text, 64), MT_STR("]#"))
                                                : MT_STR_NOWHERE;
    if (chain_end != MT_STR_NOWHERE) {
        mark->chain = mt_str_tail(mt_str_head(text, chain_end), 1);
        text = mt_str_tail(text, chain_end + 2);
    }
    mark->name = text;
    /* The old begin mark ends in one space, and has no tag whatever its name looks like. More
     * blanks than that are padding. */
    bool is_new = (mark->type != 'B' || !ends_in_one_space || mt_str_has(text, "=")) &&
                  split_new_form(mark, text);
    if (has_number(mark->type))
        split_number(mark, is_new ? "|" : "| ");
}

static void parse_atrace(struct mt_mark *mark, struct mt_str text)
{
    if (mark->type == 'N' || mark->type == 'G')
        mark->category = mt_str_split(&text, '|');
    mark->name = text;
    if (has_number(mark->type))
        split_number(mark, "|");
    size_t last = mt_str_find_last(text, '|');
    if (has_number(mark->type) && !mark->number.size && last != MT_STR_NOWHERE) {
        mark->name = mt_str_head(text, last); /* Chrome adds a category after the number */
        split_number(mark, "|");
        mark->category = mark->number.size ? mt_str_tail(text, last + 1) : mark->category;
        mark->name = mark->number.size ? mark->name : text;
    }
    if (mark->type == 'H')
        mark->category = mark->name;
}

void mt_mark_parse(struct mt_str content, struct mt_mark *mark)
{
    /* GCC clears a compound literal of this size with a slow string instruction. */
    static const struct mt_mark none = {.pid = -1};
    memcpy(mark, &none, sizeof none);
    struct mt_str text = mt_str_trim_end(content);
    if (!text.size || !is_type(text.data[0]))
        return;
    char type = text.data[0];
    text = mt_str_tail(text, 1);
    if (type == 'E' && (!text.size || mt_str_is(text, "|"))) {
        mark->type = type;
        return;
    }
    int64_t pid;
    if (!mt_str_eat(&text, "|") || !mt_take_int(&text, &pid) || pid < 0 ||
        (!mt_str_eat(&text, "|") && (text.size || type != 'E')))
        return;
    mark->type = type;
    mark->pid = pid;
    if (type == 'E')
        mark->tag = is_tag(text) ? text : mark->tag;
    else if (mt_str_eat(&text, "H:"))
        parse_hitrace(mark, text,
                      mt_str_is(mt_str_tail(content, mt_str_trim_end(content).size), " "));
    else
        parse_atrace(mark, text);
}

struct mt_field mt_mark_take_arg(struct mt_str *args)
{
    /* A comma starts the next argument only if a key follows it. */
    struct mt_str arg = mt_str_split(args, ',');
    while (args->size) {
        struct mt_str rest = *args;
        struct mt_str piece = mt_str_split(&rest, ',');
        if (mt_str_find_char(piece, '=') != MT_STR_NOWHERE)
            break;
        arg = mt_str_between(arg.data, piece.data + piece.size);
        *args = rest;
    }
    if (mt_str_find_char(arg, '=') == MT_STR_NOWHERE)
        return mt_field_guess(MT_STR("text"), arg);
    struct mt_str key = mt_str_trim(mt_str_split(&arg, '='));
    return mt_field_guess(key, arg);
}
