#include "chrome/document.h"

#include "base/number.h"
#include "chrome/damage.h"
#include "chrome/mtrace_events.h"
#include "chrome/overflow.h"
#include "chrome/parse.h"
#include "chrome/scan_ahead.h"
#include "chrome/start.h"

static struct mt_error *read_events_ahead(struct mt_chrome_parser *self,
                                          struct mt_chrome_ahead *ahead)
{
    for (bool found = true; found;) {
        struct mt_chrome_members event;
        MT_TRY(mt_chrome_start_row(&self->file->sorter));
        MT_TRY(mt_chrome_ahead_take(ahead, &event, &found));
        if (found)
            MT_TRY(mt_chrome_take_event(self, &event));
    }
    return NULL;
}

/* Takes any events that other threads have scanned from here on, and then scans one itself. */
static struct mt_error *read_event(struct mt_chrome_parser *self, struct mt_chrome_ahead *ahead)
{
    if (ahead)
        MT_TRY(read_events_ahead(self, ahead));
    struct mt_chrome_members event;
    MT_TRY(mt_chrome_start_row(&self->file->sorter));
    mt_scan_mark(&self->scan.json);
    return mt_chrome_scan_event(&self->scan, &event) ? mt_chrome_take_event(self, &event) : NULL;
}

/* Goes back to the scanner's mark after a syntax error, and keeps the first such error. Returns
 * the line of the mark. */
static int64_t recover(struct mt_chrome_parser *self)
{
    struct mt_scanner *json = &self->scan.json;
    bool cut_off = json->cut_off;
    struct mt_error *error = mt_scan_recover(json);
    if (cut_off)
        mt_error_destroy(error);
    else
        self->syntax_error = mt_error_first(self->syntax_error, error);
    return json->mark.line_ends + 1;
}

static void count_cut(struct mt_chrome_parser *self)
{
    if (!mt_input_damage(self->scan.json.input))
        mt_source_count(self->source, MT_DAMAGED_INPUTS, 1,
                        "line %" PRId64 ": the JSON is cut off; the whole events before that were "
                        "read. Copy the file again, or let the program finish, for the rest",
                        self->scan.json.line_ends + 1);
    self->is_cut = true;
}

/* Continues after the event in which the scanner found a syntax error. */
static struct mt_error *pass_damaged_event(struct mt_chrome_parser *self)
{
    bool cut_off = self->scan.json.cut_off;
    self->line = recover(self);
    struct mt_str text;
    if (mt_chrome_skip_damage(&self->scan.json, &text) || !cut_off)
        return mt_chrome_take_damaged_event(self, text);
    count_cut(self);
    return NULL;
}

/* Reads the array of events. Returns false if the array is not closed, as happens when the traced
 * program is killed. Missing and extra commas lose nothing, so they are accepted. */
static bool read_events(struct mt_chrome_parser *self)
{
    struct mt_scanner *json = &self->scan.json;
    mt_scan_open(json, '[');
    struct mt_chrome_ahead *ahead;
    mt_scan_fail(json, mt_chrome_ahead_open(self->source->context, &self->scan, &ahead));
    int next;
    while ((next = mt_scan_look(json)) >= 0 && next != ']') {
        if (next == ',') {
            json->at++;
            continue;
        }
        struct mt_error *error = read_event(self, ahead);
        if (json->malformed && !error)
            error = pass_damaged_event(self);
        if (error)
            mt_scan_fail(json, error);
    }
    mt_chrome_ahead_close(ahead);
    self->line = json->line_ends + 1;
    if (next != ']')
        return false;
    mt_scan_more(json, ']');
    mt_scan_fail(json, mt_chrome_drop_open_annotation(self));
    return true;
}

static void read_other_data(struct mt_chrome_parser *self)
{
    struct mt_scanner *json = &self->scan.json;
    bool from_mtrace = false;
    bool degraded = false;
    int64_t overwritten = 0;
    int64_t dropped = 0;
    int64_t unfinished = 0;
    int64_t restarts = 0;
    for (mt_scan_open(json, '{'); mt_scan_more(json, '}');) {
        if (mt_str_is(json->key, "creator"))
            from_mtrace = mt_str_starts(mt_scan_scalar(json), "mtrace ");
        else if (mt_str_is(json->key, "quality"))
            degraded = mt_str_is(mt_scan_scalar(json), "degraded");
        else if (mt_str_is(json->key, mt_health_row(MT_OVERWRITTEN_EVENTS)->key))
            mt_parse_int(mt_scan_scalar(json), &overwritten);
        else if (mt_str_is(json->key, mt_health_row(MT_DROPPED_EVENTS)->key))
            mt_parse_int(mt_scan_scalar(json), &dropped);
        else if (mt_str_is(json->key, mt_health_row(MT_UNFINISHED_STREAMS)->key))
            mt_parse_int(mt_scan_scalar(json), &unfinished);
        else if (mt_str_is(json->key, mt_health_row(MT_RESTARTS)->key))
            mt_parse_int(mt_scan_scalar(json), &restarts);
        else
            mt_scan_skip(json);
    }
    self->file->from_mtrace |= from_mtrace;
    mt_source_count(self->source, MT_INHERITED_DAMAGE, from_mtrace && degraded,
                    "this was exported from a damaged trace; the report of that one says how");
    mt_source_count(self->source, MT_OVERWRITTEN_EVENTS, from_mtrace ? MT_MAX(overwritten, 0) : 0,
                    "this was exported from a trace whose older events were overwritten");
    mt_source_count(self->source, MT_DROPPED_EVENTS, from_mtrace ? MT_MAX(dropped, 0) : 0,
                    "this was exported from a ring that was full and did not store later events");
    mt_source_count(self->source, MT_UNFINISHED_STREAMS, from_mtrace ? MT_MAX(unfinished, 0) : 0,
                    "this was exported from a stream that has no end block");
    mt_source_count(self->source, MT_RESTARTS, from_mtrace ? MT_MAX(restarts, 0) : 0,
                    "this was exported from the stream of a device that restarted");
}

/* Skips a value. Returns whether it was a string, an array or an object that is not empty. */
static bool skip_content(struct mt_scanner *json)
{
    int first = mt_scan_look(json);
    if (first != '{' && first != '[')
        return mt_scan_scalar(json).size && first == '"';
    bool any = false;
    for (mt_scan_open(json, (char)first); mt_scan_more(json, first == '{' ? '}' : ']'); any = true)
        mt_scan_skip(json);
    return any;
}

static void read_member(struct mt_chrome_parser *self)
{
    struct mt_scanner *json = &self->scan.json;
    if (mt_str_is(json->key, "systemTraceEvents")) {
        if (skip_content(json))
            mt_source_warn(self->source,
                           "systemTraceEvents is left out; if it is ftrace text, pipe "
                           "'jq -r .systemTraceEvents' into mtrace");
    } else if (mt_str_is(json->key, "samples")) {
        if (skip_content(json))
            mt_source_warn(self->source, "the list of samples beside traceEvents is left out");
    } else if (mt_str_is(json->key, "otherData") && mt_scan_look(json) == '{') {
        read_other_data(self);
    } else if (!mt_chrome_read_overflow(json, self->source)) {
        mt_scan_skip(json);
    }
}

/* Consumes text that is not part of the trace, up to the end of the input. It fails if there are
 * events in that text, as when two traces are joined. */
static void skip_rest(struct mt_chrome_parser *self)
{
    struct mt_scanner *json = &self->scan.json;
    bool is_trace = mt_chrome_is_start(mt_scan_peek(json, MT_CHROME_HEAD_BYTES));
    mt_scan_expected(json, "the end of the file");
    if (is_trace || !json->malformed)
        return;
    struct mt_error *error = mt_scan_recover(json);
    if (mt_chrome_skip_to_key(json, "\"ph\""))
        mt_scan_fail(json, error);
    else
        mt_error_destroy(error);
}

/* Reads members of the top-level object. Returns true at the value of "traceEvents". */
static bool read_to_events(struct mt_chrome_parser *self)
{
    struct mt_scanner *json = &self->scan.json;
    for (mt_scan_mark(json); mt_scan_more(json, '}'); mt_scan_mark(json)) {
        if (mt_str_is(json->key, "traceEvents"))
            return true;
        read_member(self);
    }
    if (!json->malformed || json->cut_off)
        return false;
    int64_t line = json->line_ends + 1;
    recover(self);
    mt_source_warn(self->source,
                   "line %" PRId64
                   ": the JSON outside \"traceEvents\" is not valid, and is ignored from there",
                   line);
    if (!self->has_events)
        return mt_chrome_skip_to_key(json, "\"traceEvents\"");
    mt_scan_mark(json);
    skip_rest(self);
    return false;
}

static void read_object(struct mt_chrome_parser *self)
{
    struct mt_scanner *json = &self->scan.json;
    mt_scan_open(json, '{');
    while (read_to_events(self)) {
        self->has_events = true;
        if (read_events(self))
            continue;
        if (!json->error && !self->is_cut)
            mt_source_count(self->source, MT_DAMAGED_INPUTS, 1,
                            "the JSON is cut off between two events. Copy the file again, or "
                            "let the program finish, for the rest");
        return;
    }
    if (!self->has_events && !json->error && !self->syntax_error)
        mt_scan_fail(json,
                     mt_error_new("%s: this JSON object has no \"traceEvents\"; give mtrace a "
                                  "trace in Chrome's Trace Event Format",
                                  self->source->name));
}

static void skip_banner(struct mt_chrome_parser *self)
{
    struct mt_scanner *json = &self->scan.json;
    mt_scan_look(json);
    struct mt_str head = mt_scan_peek(json, MT_CHROME_HEAD_BYTES);
    size_t start = mt_chrome_find_start(head);
    if (!start || start == MT_STR_NOWHERE)
        return;
    mt_scan_advance(json, start);
    mt_source_warn(self->source,
                   "line %" PRId64
                   ": the JSON starts here, and the %s byte%s of text before it %s ignored",
                   json->line_ends + 1, mt_label_count((int64_t)start).text,
                   mt_plural((int64_t)start), start == 1 ? "is" : "are");
}

static void skip_footer(struct mt_chrome_parser *self)
{
    struct mt_scanner *json = &self->scan.json;
    if (mt_scan_look(json) < 0)
        return;
    mt_scan_mark(json);
    skip_rest(self);
    if (!json->error)
        mt_source_warn(self->source, "line %" PRId64 ": the text after the JSON is ignored",
                       json->mark.line_ends + 1);
}

struct mt_error *mt_chrome_read_document(struct mt_chrome_file *file, struct mt_input *input)
{
    struct mt_chrome_parser self = {
        .scan = {.json = {.input = input,
                          .remedy = "correct the JSON there, or truncate the file before that byte",
                          .lenient = true},
                 .names = &file->source->trace->names,
                 .args = {.out = &file->sorter.bytes, .limit = MT_CHROME_ARGS_LIMIT}},
        .file = file,
        .source = file->source,
        .gap_begin_ns = MT_CHROME_ABSENT};
    struct mt_scanner *json = &self.scan.json;
    int64_t events_before = file->source->trace->events;
    skip_banner(&self);
    if (mt_scan_look(json) == '{')
        read_object(&self);
    else
        read_events(&self);
    skip_footer(&self);
    file->sorter.bytes.size = file->sorter.added_bytes;
    mt_map_deinit(&self.skipped_begins);

    struct mt_error *error = mt_chrome_scan_finish(&self.scan);
    if (json->cut_off) {
        count_cut(&self);
        mt_error_destroy(error);
        error = NULL;
    }
    if (file->source->trace->events > events_before)
        mt_error_destroy(self.syntax_error);
    else
        error = mt_error_first(self.syntax_error, error);
    if (!error)
        mt_chrome_report_counts(&self);
    return error;
}
