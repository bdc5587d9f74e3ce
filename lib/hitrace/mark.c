#include "hitrace/mark.h"

#include "base/number.h"
#include "hitrace/ffrt_mark.h"

/* A level, and then two digits for each tag bit. */
static bool is_tag(struct mt_str text)
{
    if (text.size < 3 || text.size % 2 == 0 || !text.data[0] || !strchr("DICM", text.data[0]))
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

/* Names can hold bars, so the tag is the last field that has its shape and follows what it must. */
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

static void parse_hitrace(struct mt_mark *mark, struct mt_str text, bool ends_in_space)
{
    mark->is_hitrace = true;
    size_t chain_end = mt_str_starts(text, "[") ? mt_str_find(mt_str_head(text, 64), MT_STR("]#"))
                                                : MT_STR_NOWHERE;
    if (chain_end != MT_STR_NOWHERE) {
        mark->chain = mt_str_tail(mt_str_head(text, chain_end), 1);
        text = mt_str_tail(text, chain_end + 2);
    }
    mark->name = text;
    /* The old begin mark ends in a space, and has no tag whatever its name looks like. */
    bool is_new = (mark->type != 'B' || !ends_in_space || mt_str_has(text, "=")) &&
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
    *mark = (struct mt_mark){.pid = -1};
    struct mt_str text = mt_str_trim_end(content);
    if (!text.size || !text.data[0] || !strchr("BESFCINGH", text.data[0]))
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
        parse_hitrace(mark, text, mt_str_ends(content, " "));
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

static struct mt_error *set_text(struct mt_fields *fields, struct mt_str key, struct mt_str text)
{
    return text.size ? mt_fields_set(fields, (struct mt_field){key, MT_FIELD_TEXT, text, 0}) : NULL;
}

static struct mt_error *set_args(struct mt_fields *fields, struct mt_str args)
{
    enum { MOST_ARGS = 256 };
    MT_TRY(set_text(fields, MT_STR("args"), args));
    for (int count = 0; args.size && count < MOST_ARGS; count++) {
        struct mt_field field = mt_mark_take_arg(&args);
        const struct mt_str prefix = MT_STR("args.");
        char *key = mt_arena_alloc(&fields->arena, prefix.size + field.key.size);
        if (!key)
            return mt_error_no_memory();
        memcpy(key, prefix.data, prefix.size);
        memcpy(key + prefix.size, field.key.data, field.key.size);
        field.key = (struct mt_str){key, prefix.size + field.key.size};
        MT_TRY(mt_fields_set(fields, field));
    }
    return NULL;
}

static struct mt_error *set_ffrt(struct mt_fields *fields, const struct mt_mark *mark)
{
    struct mt_ffrt_mark ffrt;
    mt_ffrt_mark_parse(mark, &ffrt);
    MT_TRY(mt_fields_set(fields, (struct mt_field){MT_STR("is_ffrt"), MT_FIELD_BOOL,
                                                   ffrt.is_ffrt ? MT_STR("true") : MT_STR("false"),
                                                   ffrt.is_ffrt}));
    if (!ffrt.event)
        return NULL;
    MT_TRY(set_text(fields, MT_STR("ffrt_event"), mt_str_of(mt_ffrt_event_name(ffrt.event))));
    MT_TRY(mt_fields_set(fields,
                         (struct mt_field){MT_STR("gid"), MT_FIELD_INT, ffrt.gid_text, ffrt.gid}));
    return set_text(fields, ffrt.event == MT_FFRT_BLOCK ? MT_STR("block_reason") : MT_STR("label"),
                    ffrt.label);
}

struct mt_error *mt_mark_fields(struct mt_str content, struct mt_fields *fields)
{
    mt_fields_clear(fields);
    struct mt_mark mark;
    mt_mark_parse(content, &mark);
    MT_TRY(set_text(fields, MT_STR("buffer"), content));
    if (!mark.type)
        return NULL;
    MT_TRY(set_text(fields, MT_STR("mark_type"), mt_str_head(content, 1)));
    struct mt_str pid = mt_str_tail(content, 2);
    if (mark.pid >= 0)
        MT_TRY(mt_fields_set(fields,
                             mt_field_guess(MT_STR("mark_pid"), mt_str_take(&pid, mt_is_digit))));
    MT_TRY(set_text(fields, MT_STR("name"), mark.name));
    if (mark.number.size)
        MT_TRY(mt_fields_set(
            fields,
            mt_field_guess(mark.type == 'C' ? MT_STR("value") : MT_STR("cookie"), mark.number)));
    MT_TRY(set_text(fields, MT_STR("trace_tag"), mark.tag));
    MT_TRY(set_text(fields, MT_STR("category"), mark.category));
    MT_TRY(set_text(fields, MT_STR("chain"), mark.chain));
    MT_TRY(set_ffrt(fields, &mark));
    return set_args(fields, mark.args);
}
