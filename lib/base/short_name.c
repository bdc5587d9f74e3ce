#include "base/short_name.h"

#include "base/number.h"
#include "base/utf8.h"

#define ELLIPSIS "\xE2\x80\xA6"

enum { NARROWEST_LABEL = 3 };

static struct mt_str part_of(struct mt_str name, size_t from, size_t to)
{
    return mt_str_tail(mt_str_head(name, to), from);
}

/* Returns whether the character at this offset is a bracket, and not part of "->" or of the name
 * of an operator. */
static bool is_angle_bracket(struct mt_str name, size_t at)
{
    struct mt_str before = mt_str_head(name, at);
    return (name.data[at] == '<' || (name.data[at] == '>' && !mt_str_ends(before, "-"))) &&
           !mt_str_ends(before, "operator") && !mt_str_ends(before, "operator<") &&
           !mt_str_ends(before, "operator>");
}

/* Finds the outermost lists of template arguments after the scope's start. Returns the offset after
 * the last space outside them, or 0 if there is none. */
static size_t find_lists(struct mt_str name, struct mt_name_parts *parts)
{
    size_t depth = 0;
    size_t from = 0;
    size_t last_word = 0;
    parts->list_count = 0;
    for (size_t at = parts->signature.scope; at < parts->signature.parameters; at++) {
        if (!depth && name.data[at] == ' ')
            last_word = at + 1;
        if (!is_angle_bracket(name, at))
            continue;
        if (name.data[at] == '<') {
            from = depth++ ? from : at + 1;
        } else if (depth && !--depth && from < at && parts->list_count < MT_MOST_TEMPLATE_LISTS) {
            parts->lists[parts->list_count].from = from;
            parts->lists[parts->list_count++].to = at;
        }
    }
    return last_word;
}

/* Rust ends a symbol with "::h" and 16 hexadecimal digits. */
static struct mt_str without_hash(struct mt_str name)
{
    enum { HASH_SIZE = 19 };
    struct mt_str hash = mt_str_tail(name, name.size > HASH_SIZE ? name.size - HASH_SIZE : 0);
    bool found = mt_str_eat(&hash, "::h") && hash.size == 16;
    for (size_t i = 0; found && i < hash.size; i++)
        found = mt_hex_digit(hash.data[i]) >= 0;
    return found ? mt_str_head(name, name.size - HASH_SIZE) : name;
}

struct mt_name_parts mt_name_parts_of(struct mt_str name)
{
    name = without_hash(name);
    struct mt_name_parts parts = {.signature = mt_signature_parse(name)};
    size_t last_word = find_lists(name, &parts);
    if (parts.signature.own)
        return parts;

    /* Profilers drop the parameters of a function template, but leave its return type. */
    struct mt_str rest = part_of(name, last_word, parts.signature.parameters);
    size_t own = mt_signature_parse(rest).own;
    if (!last_word || mt_str_starts(rest, "<") ||
        !(mt_str_ends(mt_str_head(rest, own), "::") || mt_str_ends(rest, ">")))
        return (struct mt_name_parts){0};
    parts.signature.scope = last_word;
    parts.signature.own = last_word + own;
    find_lists(name, &parts);
    return parts;
}

static size_t count_characters(struct mt_str text)
{
    size_t count = 0;
    for (; text.size; count++)
        mt_utf8_take(&text);
    return count;
}

void mt_name_parts_add(struct mt_buf *buf, struct mt_str name, const struct mt_name_parts *parts)
{
    if (!parts->signature.own)
        return;
    mt_buf_printf(buf, "%zu %zu %zu", count_characters(mt_str_head(name, parts->signature.scope)),
                  count_characters(mt_str_head(name, parts->signature.own)),
                  count_characters(mt_str_head(name, parts->signature.parameters)));
    for (size_t i = 0; i < parts->list_count; i++)
        mt_buf_printf(buf, " %zu %zu", count_characters(mt_str_head(name, parts->lists[i].from)),
                      count_characters(mt_str_head(name, parts->lists[i].to)));
}

static bool fits(struct mt_str text, size_t columns)
{
    return mt_utf8_fit(text, columns).size == text.size;
}

/* Appends the text, or its start and an ellipsis. `columns` must not be 0. */
static void add_start(struct mt_buf *buf, struct mt_str text, size_t columns)
{
    mt_buf_add(buf, fits(text, columns) ? text : mt_utf8_fit(text, columns - 1));
    mt_buf_puts(buf, fits(text, columns) ? "" : ELLIPSIS);
}

/* Appends the name from its scope on, with each list of arguments or parameters cut to `most`
 * columns. Returns false, and appends nothing, if that takes more than `columns`. */
static bool add_with_short_lists(struct mt_buf *buf, struct mt_str name,
                                 const struct mt_name_parts *parts, size_t most, size_t columns)
{
    size_t start = buf->size;
    size_t at = parts->signature.scope;
    mt_buf_puts(buf, at ? ELLIPSIS : "");
    for (size_t i = 0; i <= parts->list_count; i++) {
        size_t from = i < parts->list_count ? parts->lists[i].from : parts->signature.parameters;
        size_t to = i < parts->list_count ? parts->lists[i].to : name.size;
        add_start(buf, part_of(name, at, from), columns + 2); /* enough to know that it overflows */
        add_start(buf, part_of(name, from, to), most);
        at = to;
    }
    if (fits(mt_str_tail(mt_buf_str(buf), start), columns))
        return true;
    buf->size = start;
    return false;
}

/* Appends an ellipsis and as much of the text's end as fits. */
static void add_end(struct mt_buf *buf, struct mt_str text, size_t columns)
{
    for (size_t width = mt_utf8_width(text); width >= columns;) {
        const char *first = text.data;
        mt_utf8_take(&text);
        width -= mt_utf8_width(mt_str_between(first, text.data));
    }
    mt_buf_puts(buf, ELLIPSIS);
    mt_buf_add(buf, text);
}

void mt_short_name_add(struct mt_buf *buf, struct mt_str name, const struct mt_name_parts *parts,
                       size_t columns)
{
    struct mt_signature at = parts->signature;
    if (fits(name, columns)) {
        mt_buf_add(buf, name);
        return;
    }
    if (columns < NARROWEST_LABEL)
        return;
    if (!at.own || fits(mt_str_head(name, at.parameters), columns - 1)) {
        add_start(buf, name, columns);
        return;
    }
    for (size_t most = columns; most; most--)
        if (add_with_short_lists(buf, name, parts, most, columns))
            return;
    if (fits(part_of(name, at.own, at.parameters), columns - 1))
        add_end(buf, part_of(name, at.scope, at.parameters), columns);
    else
        add_start(buf, part_of(name, at.own, at.parameters), columns);
}
