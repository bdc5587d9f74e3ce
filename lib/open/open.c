#include "open/open.h"

#include <assert.h>

#include "hitrace/hitrace.h"
#include "io/directory.h"
#include "open/foreign.h"
#include "open/formats.h"
#include "open/unknown.h"

/* Sets opened->format to the first format that recognizes the input, if any does. With
 * --input-format, the formats that have another name are not asked. */
static struct mt_error *probe(struct mt_source_input *opened, bool only_binary)
{
    const char *wanted = opened->options->format;
    const struct mt_format *format;
    for (size_t i = 0; !opened->format && (format = mt_format_at(i)); i++) {
        bool matches = false;
        const char *name = format->name ? format->name : format->family;
        bool allowed = !wanted || !name || strcmp(wanted, name) == 0;
        if (allowed && !only_binary && wanted && format->name)
            matches = true;
        else if (allowed && format->probe && (format->binary || !only_binary))
            MT_TRY(format->probe(opened->input, &matches));
        opened->format = matches ? format : NULL;
    }
    return NULL;
}

/* Returns the format that searches an unrecognized input for kernel records, or for events. */
static const struct mt_format *searching_format(bool for_records)
{
    const struct mt_format *format;
    for (size_t i = 0; (format = mt_format_at(i)); i++)
        if (format->searches && for_records == !!format->open_records)
            break;
    assert(format);
    return format;
}

static struct mt_error *keep_head(struct mt_source_input *opened, size_t size)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(opened->input, size, &head));
    mt_buf_add(&opened->head, mt_str_head(head, size));
    return mt_buf_error(&opened->head);
}

/* A device's stream may come slowly, so it is recognized before any probe waits for its share. */
static struct mt_error *probe_early(struct mt_source_input *opened)
{
    const char *wanted = opened->options->format;
    struct mt_early_match match = {0};
    const struct mt_format *format = NULL;
    for (size_t i = 0; !match.size && (format = mt_format_at(i)); i++) {
        if (format->probe_early && format->unwrap)
            MT_TRY(format->unwrap(opened->input));
        if (format->probe_early && (!wanted || strcmp(wanted, format->name) == 0))
            MT_TRY(format->probe_early(opened->input, opened->options, &match));
    }
    if (!format)
        return NULL;
    if (match.follows_zeros && !wanted)
        MT_TRY(mt_refuse_foreign(opened->input));
    opened->format = format;
    MT_TRY(mt_input_start(opened->input, false));
    return format->binary ? NULL : keep_head(opened, match.size);
}

static struct mt_error *find_format(struct mt_source_input *opened)
{
    struct mt_input *input = opened->input;
    MT_TRY(probe_early(opened));
    if (opened->format)
        return NULL;
    for (size_t i = 0; mt_format_at(i); i++)
        if (mt_format_at(i)->unwrap && !mt_format_at(i)->probe_early)
            MT_TRY(mt_format_at(i)->unwrap(input));
    bool has_bom = false;
    MT_TRY(mt_input_peek_bom(input, &has_bom));
    if (has_bom)
        MT_TRY(probe(opened, true));
    MT_TRY(mt_input_start(input, !opened->format));
    const char *wanted = opened->options->format;
    if (!opened->format && !wanted)
        MT_TRY(mt_refuse_foreign(input));
    MT_TRY(probe(opened, false));
    if (!opened->format && wanted)
        return mt_error_usage("there is no input format '%s'; see --help", wanted);
    opened->unrecognized = !opened->format;
    if (opened->unrecognized)
        opened->format = searching_format(false);
    if (opened->format->binary && !opened->format->searches)
        return NULL;
    return keep_head(opened, MT_UNKNOWN_HEAD_SIZE);
}

struct mt_error *mt_open_source_input(struct mt_source_input *opened)
{
    opened->source->elf_path = opened->options->elf_path;
    opened->source->elf = opened->options->elf;
    mt_input_rename(opened->input, opened->source->name);
    return find_format(opened);
}

struct mt_error *mt_open_source_file(struct mt_source_input *opened, const char *path)
{
    assert(opened->source && opened->options && !opened->input);
    MT_TRY(mt_input_open_bytes(opened->source->context, path, &opened->input));
    return mt_open_source_input(opened);
}

struct mt_error *mt_open_source(struct mt_trace *trace, const char *path,
                                const struct mt_read_options *options,
                                struct mt_source_input *opened)
{
    opened->options = options;
    MT_TRY(mt_trace_add_source(trace, mt_input_name_of(path), &opened->source));
    return mt_open_source_file(opened, path);
}

static struct mt_error *prepare_source(const struct mt_source_input *opened)
{
    const struct mt_format *format = opened->format;
    struct mt_source *source = opened->source;
    assert(format && !opened->records);
    if (format->content == MT_HOLDS_REPORT)
        return mt_error_new(
            "%s: a saved report has no events; give the trace, or use report or diff",
            source->name);
    if (format->content == MT_HOLDS_DATABASE)
        return mt_error_new(
            "%s: this is a database, which only 'mtrace query' reads; give this command the trace",
            source->name);
    /* A search for a ring's lines skips NUL bytes, as it does all noise. */
    if (opened->input && !format->binary && (!format->searches || format->open_records))
        MT_TRY(mt_input_check_encoding(opened->input));
    source->format = format->family ? format->family : format->name;
    return NULL;
}

struct mt_error *mt_open_records(struct mt_source_input *opened)
{
    if (opened->records)
        return NULL;
    if (opened->unrecognized)
        opened->format = searching_format(true);
    MT_TRY(prepare_source(opened));
    if (!opened->format->open_records)
        return mt_error_new(
            "%s: this looks like %s, which has no kernel records; use decode, report or export",
            opened->source->name, mt_format_title(opened->format));
    return opened->format->open_records(opened->input, opened->options, opened->source,
                                        &opened->records);
}

struct mt_error *mt_open_records_if_any(struct mt_source_input *opened)
{
    const struct mt_format *format = opened->format;
    if (!format->open_either)
        return format->open_records ? mt_open_records(opened) : NULL;
    MT_TRY(prepare_source(opened));
    return format->open_either(opened->input, opened->options, opened->source, &opened->records,
                               &opened->format_reader);
}

/* Explains why a search of the whole input found nothing. */
static struct mt_error *nothing_found(const struct mt_source_input *opened)
{
    const struct mt_input *input = opened->input;
    const char *name = mt_input_name(input);
    MT_TRY(mt_input_check_encoding(input));
    if (mt_input_damage(input))
        return mt_error_new("%s: %s before any trace; copy the file again", name,
                            mt_input_damage(input));
    if (!opened->unrecognized && opened->head.size)
        return mt_error_new("%s: no trace found in the format '%s'; check that --input-format "
                            "matches the file",
                            name, opened->format->name);
    return mt_error_new(
        "%s: %s", name,
        mt_describe_unknown(mt_buf_str(&opened->head), opened->format->open_records));
}

static bool was_read_to_end(const struct mt_source_input *opened)
{
    struct mt_str rest = {0};
    struct mt_error *error = opened->input ? mt_input_peek(opened->input, 1, &rest) : NULL;
    bool ended = opened->input && !error && !rest.size;
    mt_error_destroy(error);
    return ended;
}

/* Takes the error of a reader that has given nothing, and improves it with what the input looks
 * like. */
static struct mt_error *explain(struct mt_source_input *opened, struct mt_error *error)
{
    bool searched_all = error->kind == MT_ERROR_FAILED && was_read_to_end(opened);
    if (error->kind == MT_ERROR_NO_MATCH ||
        (searched_all && opened->unrecognized && opened->records)) {
        mt_error_destroy(error);
        error = nothing_found(opened);
    } else if (!searched_all) {
        return error;
    }
    size_t width = mt_wrapping_width(mt_buf_str(&opened->head));
    return !width ? error
                  : mt_error_first(mt_error_new("%s. Its lines seem to be wrapped at %zu columns; "
                                                "save it again without wrapping",
                                                error->message, width),
                                   error);
}

struct mt_error *mt_explain_no_records(struct mt_source_input *opened, struct mt_error *error)
{
    if (!opened->records || opened->records->has_records)
        return error;
    if (error)
        return explain(opened, error);
    /* An empty input is no error here, because it is what a filter that kept nothing prints. */
    if (opened->unrecognized)
        mt_warn(opened->source->context, "%s: %s", opened->source->name,
                mt_describe_unknown(mt_buf_str(&opened->head), true));
    return NULL;
}

/* A reader that gets past wrapped lines skips most of them, and cannot tell why. */
static void warn_if_wrapped(const struct mt_source_input *opened)
{
    size_t width = opened->source->health.counts[MT_SKIPPED_LINES]
                       ? mt_wrapping_width(mt_buf_str(&opened->head))
                       : 0;
    if (width)
        mt_source_warn(
            opened->source,
            "its lines seem to be wrapped at %zu columns; save it again without wrapping", width);
}

/* Adds what can happen to an input of any format: it can pause, or end too early. */
static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct mt_source_input *opened = (struct mt_source_input *)reader;
    struct mt_error *error = mt_outages_next(&opened->outages, opened->format_reader, event);
    if (error)
        return opened->source->trace->events ? error : explain(opened, error);
    if (!*event && opened->input) {
        mt_source_check_input(opened->source, opened->input);
        warn_if_wrapped(opened);
    }
    return NULL;
}

static struct mt_error *look_ahead(struct mt_reader *reader, mt_visit_fn *visit, void *state)
{
    struct mt_reader *inner = ((struct mt_source_input *)reader)->format_reader;
    return inner->look_ahead(inner, visit, state);
}

static struct mt_error *open_format_reader(struct mt_source_input *opened)
{
    if (!opened->format->open_records) {
        MT_TRY(prepare_source(opened));
        return opened->format->open(opened->input, opened->options, opened->source,
                                    &opened->format_reader);
    }
    MT_TRY(mt_open_records_if_any(opened));
    struct mt_record_reader *records = opened->records;
    if (!records)
        return NULL;
    opened->records = NULL;
    return mt_timeline_open(records, &opened->format_reader);
}

struct mt_error *mt_open_events(struct mt_source_input *opened)
{
    assert(!opened->reader.next);
    struct mt_error *error = opened->format_reader ? NULL : open_format_reader(opened);
    if (error)
        return explain(opened, error);
    assert(opened->format_reader);
    bool looks_ahead = opened->format_reader->look_ahead;
    opened->reader =
        (struct mt_reader){.next = next, .look_ahead = looks_ahead ? look_ahead : NULL};
    /* A reader that can look ahead finds its own gaps; a summary or an export has them already. */
    if (!looks_ahead && !opened->source->summarized && !opened->source->repaired)
        mt_outages_start(&opened->outages, opened->source->trace);
    return NULL;
}

void mt_close_source(struct mt_source_input *opened)
{
    if (opened->format_reader)
        opened->format_reader->close(opened->format_reader);
    if (opened->source && opened->source->embedded) {
        mt_input_close(opened->source->embedded);
        opened->source->embedded = NULL;
    }
    mt_records_close(opened->records);
    mt_input_close(opened->input);
    mt_buf_deinit(&opened->head);
}

void mt_warn_what_file_is(struct mt_context *context, const char *path)
{
    struct stat file;
    if (strcmp(path, "-") == 0 || !mt_path_status(context, path, &file) || !S_ISREG(file.st_mode))
        return;
    struct mt_trace trace;
    struct mt_source_input opened = {0};
    const struct mt_read_options options = {0};
    mt_trace_init(&trace, context, path);
    struct mt_error *error = mt_open_source(&trace, path, &options, &opened);
    const char *kind = opened.unrecognized ? mt_describe_by_start(mt_buf_str(&opened.head)) : NULL;
    if (error)
        mt_warn(context, "%s", error->message);
    else if (kind)
        mt_warn(context, "%s: %s", path, kind);
    else if (opened.format && !opened.unrecognized)
        mt_warn(context, "%s: this looks like %s; 'mtrace %s' reads it", path,
                mt_format_title(opened.format),
                opened.format->content == MT_HOLDS_DATABASE ? "query" : "report");
    mt_error_destroy(error);
    mt_close_source(&opened);
    mt_trace_deinit(&trace);
}
