#include "sql/kernel_rows.h"

#include <strings.h>

#include "base/number.h"
#include "event/track_labels.h"

bool mt_sql_has_word(const char *text, const char *wanted)
{
    for (struct mt_str rest = mt_str_of(text); rest.size; rest = mt_str_tail(rest, 1)) {
        struct mt_str word = mt_str_take(&rest, mt_is_word);
        if (word.size == strlen(wanted) && strncasecmp(word.data, wanted, word.size) == 0)
            return true;
    }
    return false;
}

bool mt_sql_needs_records(const char *text)
{
    return mt_sql_has_word(text, "ftrace_event") || mt_sql_has_word(text, "raw");
}

/* Turns letters such as "dNh2" back into the kernel's TRACE_FLAG bits. */
static int32_t common_flags(struct mt_str letters)
{
    static const struct {
        size_t column;
        const char *letters;
        int32_t bit;
    } flags[] = {{0, "dD", 0x01}, {0, "X", 0x02},  {1, "nN", 0x04}, {2, "hHZ", 0x08},
                 {2, "sH", 0x10}, {1, "pN", 0x20}, {2, "zZ", 0x40}, {0, "bD", 0x80}};
    if (letters.size < 3)
        return -1;
    int32_t bits = 0;
    for (size_t i = 0; i < MT_COUNT(flags); i++)
        if (mt_str_find_char(mt_str_of(flags[i].letters), letters.data[flags[i].column]) !=
            MT_STR_NOWHERE)
            bits |= flags[i].bit;
    return bits;
}

/* Perfetto gives a switch's prev_state as a number: for text, in the bits of Linux 4.4. */
static struct mt_error *add_prev_state(struct mt_arg_sets *args, const struct mt_field *field)
{
    enum { IDLE = 0x402, PREEMPTED = 0x800 };
    struct mt_str digits = field->text;
    unsigned base = mt_str_eat(&digits, "0x") ? 16 : 10;
    uint64_t raw;
    bool is_raw = mt_take_uint(&digits, base, &raw) && !digits.size; /* from trace-cmd report -R */
    int64_t bits = is_raw ? (int64_t)raw : 0;
    for (size_t i = 0; !is_raw && i < field->text.size; i++) {
        char letter = field->text.data[i];
        size_t bit = mt_str_find_char(MT_STR("SDTtXZxKWPN"), letter);
        bits |= bit != MT_STR_NOWHERE ? 1 << bit
                : letter == 'I'       ? IDLE
                : letter == '+'       ? PREEMPTED
                                      : 0;
    }
    MT_TRY(mt_arg_sets_add_int(args, field->key, MT_ARG_INT, bits));
    return mt_arg_sets_add_text(args, MT_STR("prev_state_text"), field->text);
}

static struct mt_error *add_field(struct mt_arg_sets *args, const struct mt_record *record,
                                  const struct mt_field *field)
{
    if (field->type != MT_FIELD_TEXT)
        return mt_arg_sets_add_int(args, field->key,
                                   field->type == MT_FIELD_BOOL ? MT_ARG_BOOL : MT_ARG_INT,
                                   field->integer);
    if (mt_str_is(field->key, "prev_state") && mt_str_is(record->name, "sched_switch"))
        return add_prev_state(args, field);
    return mt_arg_sets_add_text(args, field->key, field->text);
}

struct mt_error *mt_sql_add_record(void *state, const struct mt_source *source,
                                   const struct mt_record *record, const struct mt_fields *fields,
                                   mt_track_id thread)
{
    struct mt_sql_rows *rows = state;
    if (record->is_sample && !fields->list.count) /* of a clock or a counter, and no tracepoint */
        return NULL;
    struct mt_kernel_row row = {.ts_ns = mt_add_clamped(record->ts_ns, source->clock.offset_ns),
                                .cpu = record->cpu,
                                .thread = thread,
                                .flags = common_flags(record->flags)};
    MT_TRY(mt_intern_add(&rows->args.texts, record->name, &row.name));
    /* As in Perfetto, a mark has only its text. The other tables have what it means. */
    size_t count = mt_str_is(record->name, MT_MARK_EVENT) ? 0 : fields->list.count;
    for (size_t i = 0; i < count; i++)
        MT_TRY(add_field(&rows->args, record, &fields->list.items[i]));
    if (!count && record->content.size)
        MT_TRY(mt_arg_sets_add_text(&rows->args, MT_STR("buf"), record->content));
    MT_TRY(mt_arg_sets_store(&rows->args, &row.arg_set));
    return MT_VEC_PUSH(&rows->kernel_events, row);
}

static bool is_selected(const struct mt_trace *trace, mt_track_id thread)
{
    struct mt_track_labels labels;
    mt_track_labels(trace, thread, &labels);
    for (size_t i = 0; i < labels.count; i++)
        if (mt_names_match(trace->selection.tracks, labels.texts[i]))
            return true;
    return false;
}

struct mt_error *mt_sql_select_records(struct mt_sql_rows *rows)
{
    const struct mt_trace *trace = rows->trace;
    if (!rows->kernel_events.count)
        return NULL;
    bool *selected = calloc(trace->tracks.count + 1, sizeof *selected);
    if (!selected)
        return mt_error_no_memory();
    for (mt_track_id id = 1; id < trace->tracks.count; id++)
        selected[id] = is_selected(trace, id);
    size_t kept = 0;
    for (size_t i = 0; i < rows->kernel_events.count; i++) {
        struct mt_kernel_row row = rows->kernel_events.items[i];
        if (trace->events && row.ts_ns >= trace->begin_ns && row.ts_ns <= trace->end_ns &&
            (!trace->selection.tracks.count || selected[row.thread]))
            rows->kernel_events.items[kept++] = row;
    }
    rows->kernel_events.count = kept;
    free(selected);
    return NULL;
}
