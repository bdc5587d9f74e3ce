/* Reads the records of ftrace text, as hitrace, atrace, systrace and trace-cmd write it. */
#include <inttypes.h>

#include "base/number.h"
#include "base/utf8.h"
#include "hitrace/console.h"
#include "hitrace/cut_names.h"
#include "hitrace/hitrace.h"
#include "hitrace/log_prefix.h"
#include "hitrace/options.h"
#include "hitrace/prefilter.h"
#include "hitrace/process_dump.h"

enum { PROBE_BYTES = 256 * 1024, PROBE_LINES = 500, QUOTED_COLUMNS = 60 };

/* Where the reader is. Those after IN_HTML are the data elements of a systrace page. */
enum section {
    IN_TEXT,
    IN_HTML,
    IN_OTHER_DATA, /* it has not shown what it holds */
    IN_PROCESS_DUMP,
    IN_FTRACE_DATA,
};

struct text_reader {
    struct mt_record_reader records;
    struct mt_str lines; /* lines that were read but not parsed yet */
    bool ended;
    bool lacks_line_end;
    int64_t line_number;
    enum section section;
    int64_t doubtful_lines; /* broken records, if IN_OTHER_DATA turns out to be ftrace text */
    bool has_header;
    int64_t other_lines; /* the lines after the header that are neither records nor comments */
    struct mt_line_layout layout;
    bool warned_whole_timestamps;
    bool has_prefilter;
    bool after_left_out;
    struct mt_str left_out; /* the line that --tgid skipped last, until more input is read */
    struct mt_log_prefix header_prefix;
    struct mt_log_prefix last_prefix; /* of the last record or header */
    struct mt_buf suffix;             /* what follows the header's first line */
    bool warned_prefix;
    bool is_padded;         /* blanks were added to the ends of the lines */
    struct mt_buf unquoted; /* the current record's line, if a logger had quoted it */
    struct mt_buf other;    /* the same for any other line */
    struct mt_buf joined;
    struct mt_record record;
    struct mt_process_dump dump;
    struct mt_cut_names cut_names;
};

/* Tells whether the text has a line that ends in a blank, although its writer puts none there. An
 * old begin mark and a few kernel events do end in one. */
static bool shows_padding(struct mt_str text)
{
    for (int i = 0; i < PROBE_LINES && text.size; i++) {
        struct mt_str line = mt_input_split_line(&text);
        struct mt_str trimmed = mt_str_trim_end(line);
        if (trimmed.size < line.size &&
            (mt_str_has(line, MT_TRACER_LINE) || mt_str_has(line, " next_prio=") ||
             (mt_str_has(line, ": E|") && !mt_str_ends(trimmed, "|"))))
            return true;
    }
    return false;
}

static struct mt_error *refill(struct text_reader *self)
{
    if (self->lines.size || self->ended)
        return NULL;
    self->left_out.size = 0;
    if (!self->line_number) {
        struct mt_str head;
        MT_TRY(mt_input_peek(self->records.input, PROBE_BYTES, &head));
        self->is_padded = shows_padding(mt_str_head(head, PROBE_BYTES));
    }
    if (self->records.only_tgids.count && self->layout.tgid_open && self->section == IN_TEXT &&
        !self->has_prefilter) {
        self->has_prefilter = true;
        struct mt_tgid_prefilter prefilter = {self->layout, self->records.only_tgids};
        MT_TRY(mt_input_prefilter(
            self->records.input,
            (struct mt_prefilter){mt_tgid_prefilter_apply, &prefilter, sizeof prefilter}));
    }
    MT_TRY(mt_input_lines(self->records.input, self->line_number, &self->lines));
    self->ended = !self->lines.size;
    self->lacks_line_end = !mt_str_ends(self->lines, "\n");
    return NULL;
}

static struct mt_str first_line(const struct text_reader *self, struct mt_str *lines)
{
    struct mt_str line = mt_input_split_line(lines);
    /* Old systrace pages hold the text as a JavaScript string. */
    if (self->section > IN_HTML && mt_str_ends(line, "\\n\\"))
        line.size -= 3;
    if (self->suffix.size) {
        struct mt_str trimmed = mt_str_trim_end(line);
        size_t size = trimmed.size - MT_MIN(trimmed.size, self->suffix.size);
        if (mt_str_equal(mt_str_tail(trimmed, size), mt_buf_str(&self->suffix)))
            line.size = size;
    }
    return self->is_padded ? mt_str_trim_end(line) : line;
}

/* Removes from a line that is no record a prefix like that of the line before. */
static struct mt_str without_prefix(struct text_reader *self, struct mt_str line)
{
    size_t size = self->last_prefix.size ? mt_log_prefix_match(&self->last_prefix, line) : 0;
    return size ? mt_log_prefix_remove(line, size, &self->other) : line;
}

/* Tells whether the next line can continue this record. Only events with free text can contain a
 * line end; after any other event, a stray line is damage. */
static bool may_span_lines(const struct mt_record *record)
{
    static const char *const fixed[] = {"sched_",   "cpu_", "clock_",     "binder_", "irq_",
                                        "softirq_", "ipi_", "workqueue_", "mm_",     "block_"};
    if (mt_str_is(record->name, MT_MARK_EVENT))
        return !mt_str_starts(record->content, "E|") && !mt_str_is(record->content, "E") &&
               !mt_str_starts(record->content, "C|");
    for (size_t i = 0; i < MT_COUNT(fixed); i++)
        if (mt_str_starts(record->name, fixed[i]))
            return false;
    return record->content.size > 0;
}

static bool ends_html_data(const struct text_reader *self, struct mt_str line)
{
    line = mt_str_trim(line);
    return self->section > IN_HTML &&
           (mt_str_starts(line, "</script") || mt_str_ends(line, "\\n\";"));
}

static bool is_comment(struct mt_str line)
{
    return mt_str_is(line, "#") || mt_str_starts(line, "# ") || mt_str_starts(line, "##");
}

/* Recognizes a shell prompt, with which text copied from a terminal often ends: C:\>, PS C:\> or
 * user@host:~$, perhaps followed by a command. */
static bool is_prompt(struct mt_str line)
{
    mt_str_eat(&line, "PS ");
    if (mt_str_starts(mt_str_tail(line, 1), ":\\"))
        return mt_str_has(line, ">");
    struct mt_str word = mt_str_split(&line, ' ');
    return mt_str_is(word, "$") ? !line.size
                                : mt_str_has(word, "@") && mt_str_has(word, ":") &&
                                      (mt_str_ends(word, "$") || mt_str_ends(word, "#"));
}

/* If the line continues the event before it, removes its prefix and returns true. */
static bool is_continuation(struct text_reader *self, struct mt_str *logged)
{
    if (mt_line_fits(&self->layout, *logged) ||
        (self->last_prefix.size && !mt_log_prefix_match(&self->last_prefix, *logged)))
        return false;
    struct mt_record other;
    struct mt_line_layout layout;
    struct mt_str around;
    struct mt_str line = *logged = without_prefix(self, *logged);
    return mt_str_trim(line).size && !is_comment(line) &&
           !mt_log_split_header(line, &around, &around) &&
           !mt_str_has(line, ": " MT_MARK_EVENT ":") && !mt_str_starts(line, "TRACE:") &&
           !ends_html_data(self, line) && !is_prompt(line) &&
           mt_hitrace_log_kind(line) <= MT_LOG_UNKNOWN && !mt_line_parse(line, &other, &layout) &&
           !mt_line_parse_loss(line, &other) && !mt_line_is_broken_record(line);
}

static struct mt_error *join_continuations(struct text_reader *self)
{
    struct mt_buf *joined = &self->joined;
    for (joined->size = 0;;) {
        if (!self->lines.size && !joined->size) /* refill() would invalidate the line */
            mt_buf_add(joined, self->record.line);
        MT_TRY(refill(self));
        struct mt_str rest = self->lines;
        struct mt_str line = first_line(self, &rest);
        if (!is_continuation(self, &line))
            break;
        if (joined->size + line.size > MT_INPUT_LINE_LIMIT)
            return mt_error_new("%s:%" PRId64
                                ": an event that continues over several lines is past the limit of "
                                "64 MiB; check that the rest of the file is a trace",
                                self->records.source->name, self->line_number);
        self->lines = rest;
        self->line_number++;
        if (!self->records.source->health.counts[MT_CONTINUED_LINES]++)
            mt_source_warn(self->records.source,
                           "line %" PRId64 ", and any like it, is read as the "
                           "rest of the event before it",
                           self->line_number);
        if (!joined->size)
            mt_buf_add(joined, self->record.line);
        mt_buf_char(joined, '\n');
        mt_buf_add(joined, line);
        MT_TRY(mt_buf_error(joined));
    }
    MT_TRY(mt_buf_error(joined));
    if (joined->size)
        mt_line_parse(mt_buf_str(joined), &self->record, &(struct mt_line_layout){0});
    return NULL;
}

static void read_comment(struct text_reader *self, struct mt_str line)
{
    int64_t kept;
    int64_t written;
    if (mt_str_eat(&line, "# entries-in-buffer/entries-written: ") && mt_take_int(&line, &kept) &&
        mt_str_eat(&line, "/") && mt_take_int(&line, &written) && kept >= 0 && written > kept)
        mt_source_count(
            self->records.source, MT_OVERWRITTEN_EVENTS, written - kept,
            "the kernel's buffer overwrote %s older events, so the CPUs' data may start at "
            "different times",
            mt_label_count(written - kept).text);
}

static bool continues_left_out(struct text_reader *self, struct mt_str line)
{
    struct mt_record before;
    struct mt_line_layout layout;
    return self->after_left_out && is_continuation(self, &line) &&
           (!self->left_out.size ||
            (mt_line_parse(self->left_out, &before, &layout) && may_span_lines(&before)));
}

static void read_other_line(struct text_reader *self, struct mt_str line)
{
    struct mt_str text = mt_str_trim(line);
    if ((is_prompt(text) || mt_hitrace_log_kind(line) == MT_LOG_PROGRESS) &&
        !mt_line_is_broken_record(line))
        return;
    self->other_lines += self->has_header && self->section != IN_OTHER_DATA && text.size &&
                         !mt_str_starts(text, "#");
    if (mt_str_starts(text, "#")) {
        read_comment(self, text);
    } else if (ends_html_data(self, line)) {
        self->section = IN_HTML;
    } else if (self->section == IN_OTHER_DATA && mt_str_starts(text, "{")) {
        mt_source_warn(self->records.source,
                       "the page's JSON section is not read, only its ftrace text");
        self->section = mt_str_has(text, "</script") ? IN_HTML : IN_OTHER_DATA;
    } else if (self->section == IN_OTHER_DATA) {
        self->doubtful_lines += mt_line_is_broken_record(line);
        if (mt_str_is(text, "PROCESS DUMP")) {
            self->section = IN_PROCESS_DUMP;
            self->records.dump = &self->dump;
        }
    } else if (text.size && !mt_str_starts(text, "TRACE:") && !mt_str_starts(text, "tracer:") &&
               (self->layout.cpu_open || mt_line_is_broken_record(line))) {
        /* Other text before the first record is taken for a title or a message of the capturing
         * tool, and is not counted. */
        struct mt_str quoted = mt_utf8_fit(text, QUOTED_COLUMNS);
        mt_source_count(self->records.source, MT_SKIPPED_LINES, 1,
                        "line %" PRId64 " is no ftrace "
                        "event and was skipped: %.*s%s",
                        self->line_number, MT_STR_ARG(quoted),
                        quoted.size < text.size ? "..." : "");
    }
}

static bool is_html(struct mt_str text)
{
    text = mt_str_trim(text);
    return mt_str_starts(text, "<!") || mt_str_starts(text, "<html") ||
           mt_str_starts(text, "<HTML");
}

/* The viewer's own code quotes both openings, but in the middle of its lines. */
static bool opens_html_data(struct mt_str line)
{
    line = mt_str_trim(line);
    if (mt_str_starts(line, "var linuxPerfData = \"") ||
        mt_str_ends(line, "var linuxPerfData = \"\\"))
        return true;
    if (!mt_str_starts(line, "<") && mt_str_ends(line, ">"))
        line = mt_str_tail(line, mt_str_find_last(line, '<'));
    return mt_str_starts(line, "<") && mt_str_has(line, "<script") &&
           (mt_str_has(line, "class=\"trace-data\"") || mt_str_has(line, "class='trace-data'") ||
            mt_str_has(line, "class=trace-data"));
}

/* Call it for a line that only ftrace text has. */
static void see_ftrace(struct text_reader *self)
{
    if (self->section != IN_OTHER_DATA)
        return;
    self->section = IN_FTRACE_DATA;
    if (self->doubtful_lines)
        mt_source_count(self->records.source, MT_SKIPPED_LINES, self->doubtful_lines,
                        "skipped %s damaged line%s before line %" PRId64,
                        mt_label_count(self->doubtful_lines).text, mt_plural(self->doubtful_lines),
                        self->line_number);
}

/* Parses the line into the reader's record, without any prefix. */
static bool read_record(struct text_reader *self, struct mt_str line)
{
    struct mt_record *record = &self->record;
    struct mt_line_layout layout;
    /* The kernel's own test runner puts "# " before every line. */
    if ((mt_str_starts(line, "# ") &&
         !mt_str_starts(mt_log_prefix_text(&self->header_prefix), "# ")) ||
        !mt_line_parse(line, record, &layout))
        return false;
    bool guessed;
    size_t size =
        mt_log_prefix_of_record(record, self->has_header ? &self->header_prefix : NULL, &guessed);
    if (size) {
        struct mt_str own = mt_log_prefix_remove(line, size, &self->unquoted);
        if (own.size == line.size || mt_str_starts(own, "# ") ||
            !mt_line_parse(own, record, &(struct mt_line_layout){0}))
            return false;
    }
    self->layout = layout;
    if (size || self->last_prefix.size)
        mt_log_prefix_set(&self->last_prefix, mt_str_head(line, size));
    if (guessed && !self->warned_prefix) {
        self->warned_prefix = true;
        mt_source_warn(self->records.source,
                       "line %" PRId64 ", and any like it, is read without '%.*s', which looks "
                       "like a logger's prefix rather than a part of the task's name",
                       self->line_number, MT_STR_ARG(mt_str_trim(mt_str_head(line, size))));
    }
    return true;
}

/* The first line of the header shows exactly what a logger puts around the lines. */
static void read_header(struct text_reader *self, struct mt_str line)
{
    struct mt_str prefix;
    struct mt_str suffix;
    if (!mt_log_split_header(line, &prefix, &suffix))
        return;
    self->has_header = true;
    see_ftrace(self);
    mt_log_prefix_set(&self->header_prefix, mt_str_trim(prefix).size ? prefix : MT_STR(""));
    self->last_prefix = self->header_prefix;
    if (!mt_str_trim(suffix).size || mt_str_ends(prefix, "\""))
        return;
    self->is_padded |= mt_str_starts(suffix, " ");
    self->suffix.size = 0;
    mt_buf_add(&self->suffix, mt_str_trim(suffix));
}

/* Returns true if the line gave a record. */
static bool read_line(struct text_reader *self, struct mt_str line)
{
    if (self->section == IN_HTML) {
        self->doubtful_lines = 0;
        if (opens_html_data(line))
            self->section = IN_OTHER_DATA;
        return false;
    }
    if (self->records.only_tgids.count &&
        mt_records_leave_out(&self->records, mt_line_quick_tgid(&self->layout, line))) {
        see_ftrace(self);
        self->after_left_out = true;
        self->left_out = line;
        return false;
    }
    if (read_record(self, line) || mt_line_parse_loss(without_prefix(self, line), &self->record)) {
        see_ftrace(self);
        self->after_left_out = false;
        return true;
    }
    if (continues_left_out(self, line))
        return false;
    self->after_left_out = false;
    read_header(self, line);
    line = without_prefix(self, line);
    if (!self->layout.cpu_open && self->section == IN_TEXT && is_html(line))
        self->section = IN_HTML;
    else
        read_other_line(self, line);
    return false;
}

static struct mt_error *check_end(struct text_reader *self)
{
    struct mt_source *source = self->records.source;
    if (self->suffix.failed || self->unquoted.failed || self->other.failed)
        return mt_error_no_memory();
    if (!self->layout.cpu_open && (self->has_header ? self->other_lines > 1 : self->line_number))
        return mt_error_new("%s: no ftrace events found; expected a binary .sys file, or lines "
                            "like 'task-12 (12) [000] .... 1.000000: name: content'. mtrace does "
                            "not read the kernel's latency format",
                            source->name);
    if (self->section > IN_HTML)
        mt_source_count(source, MT_DAMAGED_INPUTS, 1,
                        "the page is cut off within its trace data, at line %" PRId64
                        "; save it again",
                        self->line_number);
    self->section = IN_TEXT;
    return NULL;
}

/* Skips empty lines eight bytes at a time, because the prefilter empties most lines. The last few
 * bytes of the buffer are left to read_line(). */
static void skip_empty_lines(struct text_reader *self)
{
    size_t count = 0;
    for (size_t step = 8; step == 8 && count + 8 < self->lines.size; count += step) {
        uint64_t others = mt_little_endian_word(self->lines.data + count) ^ 0x0A0A0A0A0A0A0A0AU;
        step = others ? (size_t)__builtin_ctzll(others) / 8 : 8;
    }
    self->lines = mt_str_tail(self->lines, count);
    self->line_number += (int64_t)count;
    self->after_left_out &= !count;
}

static struct mt_error *next(struct mt_record_reader *records, const struct mt_record **record)
{
    struct text_reader *self = (struct text_reader *)records;
    *record = NULL;
    for (bool found = false; !found;) {
        MT_TRY(refill(self));
        if (self->ended)
            return check_end(self);
        skip_empty_lines(self);
        self->line_number++;
        struct mt_str line = first_line(self, &self->lines);
        if (self->section == IN_PROCESS_DUMP && mt_str_starts(line, "#"))
            self->section = IN_OTHER_DATA; /* ftrace text may follow in the same element */
        if (self->section == IN_PROCESS_DUMP && !ends_html_data(self, line))
            MT_TRY(mt_process_dump_read(&self->dump, line));
        else
            found = read_line(self, line);
    }

    if (self->layout.whole_timestamp && !self->warned_whole_timestamps) {
        self->warned_whole_timestamps = true;
        mt_source_warn(records->source,
                       "timestamps without a decimal point are read as nanoseconds");
    }
    if (self->lacks_line_end && !self->lines.size && !self->record.is_loss)
        mt_source_warn(records->source,
                       "the last line has no line end, so its last value may be cut off");
    *record = &self->record;
    if (self->record.is_loss)
        return NULL;
    if (may_span_lines(&self->record))
        MT_TRY(join_continuations(self));
    return self->layout.cuts_names ? mt_cut_names_restore(&self->cut_names, records, &self->record)
                                   : NULL;
}

static void close_text(struct mt_record_reader *records)
{
    struct text_reader *self = (struct text_reader *)records;
    mt_buf_deinit(&self->unquoted);
    mt_buf_deinit(&self->other);
    mt_buf_deinit(&self->suffix);
    mt_buf_deinit(&self->joined);
    mt_process_dump_deinit(&self->dump);
    mt_cut_names_deinit(&self->cut_names);
}

static struct mt_error *open_text(struct mt_input *input, const struct mt_read_options *options,
                                  struct mt_source *source, struct mt_record_reader **out)
{
    return mt_records_open((struct mt_record_reader){.next = next, .close = close_text},
                           sizeof(struct text_reader), input, options, source, out);
}

static bool mentions_trace(struct mt_str page)
{
    return mt_str_has(page, "System Trace") || mt_str_has(page, "trace-data") ||
           mt_str_has(page, "linuxPerfData");
}

/* A JSON trace can hold ftrace text in a string, but then the string has several lines. */
static bool is_ftrace_line(struct mt_str line)
{
    struct mt_record record;
    struct mt_str prefix;
    struct mt_str suffix;
    size_t size;
    if (mt_log_split_header(line, &prefix, &suffix))
        size = prefix.size;
    else if (mt_line_parse(line, &record, &(struct mt_line_layout){0}))
        size = mt_log_prefix_of_record(&record, NULL, &(bool){false});
    else
        return false;
    struct mt_buf unquoted = {0};
    struct mt_str own = mt_log_prefix_remove(line, size, &unquoted);
    bool is_line =
        !size || (own.size < line.size && !mt_str_has(own, "\\n#") && !mt_str_has(own, "\\n "));
    mt_buf_deinit(&unquoted);
    return is_line;
}

static struct mt_error *probe(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, PROBE_BYTES, &head));
    bool in_html = false;
    *matches = false;
    for (int i = 0; i < PROBE_LINES && head.size && !*matches; i++) {
        mt_str_take(&head, mt_is_space);
        struct mt_str line = mt_str_take(&head, mt_is_within_line);
        bool starts_html = !in_html && is_html(line);
        in_html |= starts_html;
        *matches =
            is_ftrace_line(line) ||
            (starts_html && mentions_trace(mt_str_between(line.data, head.data + head.size)));
    }
    return NULL;
}

const struct mt_format mt_ftrace_text_format = {
    .name = "ftrace",
    .family = "hitrace",
    .searches = true,
    .options = {&mt_kernel_option_group},
    .unwrap = mt_hitrace_unwrap,
    .probe = probe,
    .open_records = open_text,
};
