/* open.h: opens any input as a source of a trace, through the table of formats (formats.h).
 *
 *     mt_trace_init(&trace, context, name);
 *     mt_open_source(&trace, path, &options, &opened);   finds the format
 *     mt_open_events(&opened);                           or mt_open_records()
 *     mt_pair_events(&opened.reader, &trace, sinks, count);
 *     mt_close_source(&opened);
 *     mt_trace_deinit(&trace);
 *
 * This is the only directory that knows all formats, and it treats them all alike. A capture
 * directory is opened by capture/input.h, which fills the same struct. inputs.h puts several
 * sources on one timeline. */
#ifndef MT_OPEN_OPEN_H
#define MT_OPEN_OPEN_H

#include "event/format.h"
#include "event/outages.h"

/* The input of one source, with its format and its reader. It must not move while it is open. */
struct mt_source_input {
    struct mt_reader reader;          /* after mt_open_events() */
    struct mt_record_reader *records; /* after mt_open_records() */
    struct mt_source *source;
    const struct mt_read_options *options;
    struct mt_input *input;
    const struct mt_format *format;
    /* Owned. mt_open_events() has the format open it, unless the caller has supplied one. */
    struct mt_reader *format_reader;

    /* The rest is private. */
    bool unrecognized;  /* no probe matched, so `format` is one that searches the input */
    struct mt_buf head; /* the start of an input that is searched, to explain a failure */
    struct mt_outages outages;
};

/* Adds a source to the trace, opens its input and finds its format. Borrows the trace, the path and
 * the options. Close `opened`, which must start zeroed, whether or not this succeeds. */
struct mt_error *mt_open_source(struct mt_trace *trace, const char *path,
                                const struct mt_read_options *options,
                                struct mt_source_input *opened);

/* Does the same for a caller that has set `source` and `options` itself. */
struct mt_error *mt_open_source_file(struct mt_source_input *opened, const char *path);

/* Does the same for a caller that has also opened `input`, as bytes. */
struct mt_error *mt_open_source_input(struct mt_source_input *opened);

/* Call one of these two next. Each fails with a remedy if the input holds something else. */
struct mt_error *mt_open_events(struct mt_source_input *opened);
struct mt_error *mt_open_records(struct mt_source_input *opened);

/* For a caller that can use either: call it before those two. It sets `records` if the input holds
 * kernel records. */
struct mt_error *mt_open_records_if_any(struct mt_source_input *opened);

/* Takes the outcome of reading the records. If that failed because the input is no kernel trace at
 * all, it returns an error that says what the input looks like instead. */
struct mt_error *mt_explain_no_records(struct mt_source_input *opened, struct mt_error *error);

void mt_close_source(struct mt_source_input *opened);

/* For a command that has found nothing in a file: warns with what it is, if it is a regular file of
 * a known kind, whether a trace or something that mtrace cannot read. */
void mt_warn_what_file_is(struct mt_context *context, const char *path);

#endif
