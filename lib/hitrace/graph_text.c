/* Reads the kernel's own text of the function_graph tracer as records (graph_line.h). Every column
 * of a line is optional:
 *
 *     TIME |  RELATIVE us |  CPU)  TASK-PID  |  FLAGS |  DURATION us  |  BODY
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/utf8.h"
#include "hitrace/graph_line.h"
#include "hitrace/hitrace.h"
#include "hitrace/log_prefix.h"
#include "hitrace/options.h"

enum {
    PROBE_BYTES = 64 * 1024,
    BANNER_SEARCH_BYTES = 8 << 20,
    MAX_CPUS = 1 << 14,
    TASK_BYTES = 32,
    QUOTED_COLUMNS = 60,
    /* Plus the CPU, this stands for a thread that is never named. Linux's IDs end at 2^22. */
    UNNAMED_THREAD = 10000000,
};

struct thread {
    bool is_known;
    int64_t pid;
    size_t task_size;
    char task[TASK_BYTES];
};

enum line_kind { OTHER_LINE, CALL_LINE, BANNER_LINE, DECORATION_LINE };

struct columns {
    bool has_time, has_cpu, has_duration;
    int64_t ts_ns, cpu;
    struct thread thread;
    struct thread next; /* of a banner, which announces a switch from `thread` */
    struct mt_str flags;
    struct mt_str content; /* from the duration on, or the body if there is no such column */
    struct mt_graph_line call;
};

struct graph_reader {
    struct mt_record_reader records;
    MT_VEC(struct thread) threads; /* by CPU: the one that runs there */
    struct mt_log_prefix prefix;
    struct mt_buf unquoted, content;
    bool has_calls, has_unnamed;
    struct mt_record record;
};

/* Parses TASK-PID. */
static bool parse_thread(struct mt_str text, struct thread *thread)
{
    text = mt_str_trim(text);
    size_t dash = mt_str_find_last(text, '-');
    if (dash > TASK_BYTES || !mt_parse_int(mt_str_tail(text, dash + 1), &thread->pid))
        return false;
    memcpy(thread->task, text.data, thread->task_size = dash);
    return thread->is_known = true;
}

/* If the text starts with a number, `unit` and a bar, removes them. */
static bool take_time(struct mt_str *text, int scale, const char *unit, int64_t *ns)
{
    struct mt_str rest = *text;
    mt_str_take(&rest, mt_is_blank);
    if (!mt_take_scaled(&rest, scale, ns) || *ns < 0 || !mt_str_eat(&rest, unit) ||
        !mt_str_eat(&rest, " |"))
        return false;
    *text = rest;
    return true;
}

static bool take_cpu(struct mt_str *text, int64_t *cpu)
{
    struct mt_str rest = *text;
    int64_t number;
    mt_str_take(&rest, mt_is_blank);
    if (!mt_take_int(&rest, &number) || number < 0 || number >= MAX_CPUS || !mt_str_eat(&rest, ")"))
        return false;
    *cpu = number;
    *text = rest;
    return true;
}

/* The irqsoff and wakeup tracers count from the start of the trace, before the CPU's column. */
static void take_times_and_cpu(struct mt_str *line, struct columns *out)
{
    out->has_time = take_time(line, 9, "", &out->ts_ns);
    struct mt_str rest = *line;
    int64_t relative_ns;
    if (take_time(&rest, 3, " us", &relative_ns) && take_cpu(&rest, &out->cpu)) {
        out->ts_ns = out->has_time ? out->ts_ns : relative_ns;
        out->has_time = out->has_cpu = true;
        *line = rest;
    } else {
        out->has_cpu = take_cpu(line, &out->cpu);
    }
}

static bool is_flags(struct mt_str text)
{
    struct mt_str rest = text;
    return text.size >= 3 && text.size <= 6 &&
           mt_str_find_char(MT_STR(".dDbX"), text.data[0]) != MT_STR_NOWHERE &&
           mt_str_take(&rest, mt_is_not_space).size == text.size;
}

static enum line_kind parse_line(struct mt_str line, struct columns *out)
{
    *out = (struct columns){0};
    if (mt_str_starts(line, "[")) /* the time of a kernel message, as in a dump after an oops */
        mt_str_split(&line, ']');
    struct mt_str text = mt_str_trim(line);
    if (!text.size || mt_str_starts(text, "-----") || mt_str_starts(text, "(Overruns:"))
        return DECORATION_LINE;
    take_times_and_cpu(&line, out);
    size_t arrow = mt_str_find(line, MT_STR(" => "));
    if (arrow != MT_STR_NOWHERE && out->has_cpu && !mt_str_has(line, "|") &&
        parse_thread(mt_str_head(line, arrow), &out->thread) &&
        parse_thread(mt_str_tail(line, arrow + 4), &out->next))
        return BANNER_LINE;
    int64_t dur_ns = MT_UNKNOWN_NS;
    for (out->content = line;; out->content = line) {
        text = mt_str_trim(line);
        if (mt_str_starts(text, "==========>") || mt_str_starts(text, "<=========="))
            return DECORATION_LINE; /* the calls of an interrupt nest where it struck */
        if (mt_str_starts(text, "/*") || mt_str_find_char(line, '|') == MT_STR_NOWHERE)
            break;
        struct mt_str column = mt_str_split(&line, '|');
        out->has_duration = mt_graph_duration_parse(column, &dur_ns);
        if (out->has_duration)
            break;
        if (out->thread.is_known || !parse_thread(column, &out->thread)) {
            out->flags = mt_str_trim(column);
            if (!is_flags(out->flags))
                return OTHER_LINE;
        }
    }
    if (!(out->has_duration || out->has_time || out->has_cpu) ||
        !mt_graph_body_parse(line, &out->call))
        return OTHER_LINE;
    out->call.dur_ns = dur_ns;
    return CALL_LINE;
}

static struct mt_str without_prefix(struct graph_reader *self, struct mt_str line)
{
    struct mt_str prefix, suffix;
    if (mt_log_split_header(line, &prefix, &suffix))
        mt_log_prefix_set(&self->prefix, mt_str_trim(prefix).size ? prefix : MT_STR(""));
    size_t size = self->prefix.size ? mt_log_prefix_match(&self->prefix, line) : 0;
    return size ? mt_log_prefix_remove(line, size, &self->unquoted) : line;
}

/* Without the task's column, only a CPU's first banner says who ran there until then. */
static struct mt_error *find_first_threads(struct graph_reader *self)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(self->records.input, BANNER_SEARCH_BYTES, &head));
    for (head = mt_str_head(head, BANNER_SEARCH_BYTES); head.size;) {
        struct columns columns;
        struct mt_str line = without_prefix(self, mt_input_split_line(&head));
        if (!mt_str_has(line, " => ") || parse_line(line, &columns) != BANNER_LINE)
            continue;
        MT_TRY(MT_VEC_COVER(&self->threads, columns.cpu));
        if (!self->threads.items[columns.cpu].is_known)
            self->threads.items[columns.cpu] = columns.thread;
    }
    self->prefix.size = 0;
    return NULL;
}

static void name_after_cpu(struct graph_reader *self, int64_t cpu, struct thread *thread)
{
    if (!self->has_unnamed)
        mt_source_warn(self->records.source,
                       "some lines do not say which thread ran, so each CPU's are taken for one "
                       "thread's; set the option funcgraph-proc before you read the trace");
    self->has_unnamed = thread->is_known = true;
    thread->pid = UNNAMED_THREAD + cpu;
    thread->task_size = (size_t)snprintf(thread->task, TASK_BYTES, "thread on CPU %d", (int)cpu);
}

/* The kernel prints any other event as a comment, "NAME: CONTENT", and a mark without a name. */
static void read_comment(struct mt_str text, struct mt_record *record)
{
    struct mt_str rest = text;
    struct mt_str name = mt_str_take(&rest, mt_is_word);
    bool is_event = mt_str_eat(&rest, ": ") && mt_str_has(name, "_");
    record->name = is_event ? name : MT_STR(MT_MARK_EVENT);
    record->content = is_event ? rest : text;
}

static struct mt_error *make_record(struct graph_reader *self, const struct columns *columns,
                                    struct mt_str line)
{
    struct mt_source *source = self->records.source;
    enum mt_graph_step step = columns->call.step;
    if (!columns->has_time && !columns->has_duration)
        return mt_error_new("%s:%" PRId64 ": this function_graph text has neither times nor "
                            "durations; set the option funcgraph-duration, and read it again",
                            source->name, mt_input_line_number(self->records.input));
    if (!self->has_calls && !columns->has_time) {
        source->corrected_times = true;
        mt_source_warn(source,
                       "it has durations but no times, so each thread's calls are laid end "
                       "to end from 0, as estimated; the option funcgraph-abstime adds times");
    }
    self->has_calls = true;
    struct thread *thread = &self->threads.items[columns->cpu];
    if (columns->thread.is_known)
        *thread = columns->thread;
    else if (!thread->is_known)
        name_after_cpu(self, columns->cpu, thread);
    self->content.size = 0;
    mt_buf_puts(&self->content, columns->has_duration ? "" : "|");
    mt_buf_add(&self->content, columns->content);
    self->record = (struct mt_record){.task = {thread->task, thread->task_size},
                                      .pid = thread->pid,
                                      .tgid = MT_UNKNOWN_ID,
                                      .cpu = columns->cpu,
                                      .flags = columns->flags,
                                      .ts_ns = columns->has_time ? columns->ts_ns : 0,
                                      .name = mt_str_of(step == MT_GRAPH_LEAVES ? MT_GRAPH_EXIT
                                                        : step == MT_GRAPH_NOTE ? MT_GRAPH_COMMENT
                                                                                : MT_GRAPH_ENTRY),
                                      .content = mt_str_trim(mt_buf_str(&self->content)),
                                      .line = line};
    if (step == MT_GRAPH_NOTE && columns->has_time)
        read_comment(columns->call.name, &self->record);
    return mt_buf_error(&self->content);
}

/* Text before the first call is taken for a title or a shell's prompt. */
static void skip_line(struct graph_reader *self, struct mt_str line)
{
    struct mt_str text = mt_str_trim(line), quoted = mt_utf8_fit(text, QUOTED_COLUMNS);
    if (self->has_calls && !mt_str_starts(text, "#") && !mt_str_is(text, "*/"))
        mt_source_count(self->records.source, MT_SKIPPED_LINES, 1,
                        "line %" PRId64 " is no line of function_graph and was skipped: %.*s%s",
                        mt_input_line_number(self->records.input), MT_STR_ARG(quoted),
                        quoted.size < text.size ? "..." : "");
}

static struct mt_error *next(struct mt_record_reader *records, const struct mt_record **record)
{
    struct graph_reader *self = (struct graph_reader *)records;
    for (*record = NULL; !*record;) {
        struct mt_str line;
        MT_TRY(mt_input_line(records->input, &line));
        if (!line.data)
            return mt_buf_error(&self->unquoted);
        struct columns columns;
        line = without_prefix(self, line);
        enum line_kind kind = parse_line(line, &columns);
        MT_TRY(MT_VEC_COVER(&self->threads, columns.cpu));
        if (kind == BANNER_LINE) {
            self->threads.items[columns.cpu] = columns.next;
        } else if (kind == CALL_LINE) {
            MT_TRY(make_record(self, &columns, line));
            *record = &self->record;
        } else if (kind == OTHER_LINE && mt_line_parse_loss(line, &self->record)) {
            if (records->source->corrected_times) /* it has no place in time */
                mt_records_count_loss(records, self->record.cpu, self->record.lost);
            else
                *record = &self->record;
        } else if (kind == OTHER_LINE) {
            skip_line(self, line);
        }
    }
    return NULL;
}

static void close_graph(struct mt_record_reader *records)
{
    struct graph_reader *self = (struct graph_reader *)records;
    MT_VEC_FREE(&self->threads);
    mt_buf_deinit(&self->unquoted);
    mt_buf_deinit(&self->content);
}

static struct mt_error *open_graph(struct mt_input *input, const struct mt_read_options *options,
                                   struct mt_source *source, struct mt_record_reader **out)
{
    MT_TRY(mt_records_open((struct mt_record_reader){.next = next, .close = close_graph},
                           sizeof(struct graph_reader), input, options, source, out));
    return find_first_threads((struct graph_reader *)*out);
}

static struct mt_error *probe(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, PROBE_BYTES, &head));
    struct graph_reader reader = {0};
    bool is_ftrace = false;
    *matches = false;
    for (head = mt_str_head(head, PROBE_BYTES); head.size && !*matches && !is_ftrace;) {
        struct columns columns;
        struct mt_str line = without_prefix(&reader, mt_input_split_line(&head));
        *matches = parse_line(line, &columns) == CALL_LINE && columns.call.step != MT_GRAPH_NOTE &&
                   (columns.has_time || columns.has_cpu || columns.call.dur_ns >= 0);
        is_ftrace = mt_line_parse(line, &reader.record, &(struct mt_line_layout){0});
    }
    mt_buf_deinit(&reader.unquoted);
    return NULL;
}

const struct mt_format mt_function_graph_format = {
    .name = "function_graph",
    .family = "hitrace",
    .options = {&mt_kernel_option_group},
    .probe = probe,
    .open_records = open_graph,
};
