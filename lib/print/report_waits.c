#include "print/report_waits.h"

#include <inttypes.h>

#include "analysis/merge.h"
#include "base/utf8.h"
#include "io/table.h"
#include "print/report.h"

void mt_report_put_findings(struct mt_buf *buf, const struct mt_report *report)
{
    const struct mt_findings *findings = &report->findings;
    if (!findings->rows.count)
        return;
    size_t shown = MT_MIN(findings->rows.count, report->options.top);
    mt_buf_puts(buf, "Findings");
    if (shown < findings->rows.count)
        mt_buf_printf(buf, " (top %zu of %zu)", shown, findings->rows.count);
    mt_buf_char(buf, '\n');
    for (size_t i = 0; i < shown; i++) {
        const struct mt_finding *finding = &findings->rows.items[i];
        mt_buf_puts(buf, "  - ");
        mt_utf8_add_printable(buf, mt_buf_str(&finding->text));
        if (finding->count > 1)
            mt_buf_printf(buf, " This was seen %s times%s.", mt_label_count(finding->count).text,
                          finding->dur_ns ? ", and never for longer" : "");
        mt_buf_printf(buf, "\n    At %s s", mt_label_seconds(finding->ts_ns).text);
        if (finding->dur_ns)
            mt_buf_printf(buf, ", until %s s",
                          mt_label_seconds(mt_add_clamped(finding->ts_ns, finding->dur_ns)).text);
        mt_buf_puts(buf, report->inputs > 1 ? ", in one of the inputs.\n" : ".\n");
    }
    mt_buf_char(buf, '\n');
}

/* Which of the optional columns have anything to show. */
struct task_columns {
    bool priority;
    bool job;
    bool stack;
    bool waits_for;
};

struct ranked_task {
    const struct mt_task_figures *task;
    mt_track_id id;
    bool by_priority;
};

static int compare_urgency(const void *left, const void *right)
{
    const struct ranked_task *a = left;
    const struct ranked_task *b = right;
    if (a->by_priority != b->by_priority)
        return a->by_priority ? -1 : 1;
    if (a->by_priority && a->task->priority != b->task->priority)
        return MT_COMPARE(b->task->priority, a->task->priority);
    int64_t latency_a = mt_stats_max(&a->task->delays[MT_LATENCY].stats);
    int64_t latency_b = mt_stats_max(&b->task->delays[MT_LATENCY].stats);
    return latency_a != latency_b ? MT_COMPARE(latency_b, latency_a) : MT_COMPARE(a->id, b->id);
}

/* An idle thread never waits, so all of the trace would be its one response. */
static void put_longest(struct mt_table *table, const struct mt_delay *delay, bool is_idle)
{
    if (delay->max_cut_ns > MT_MAX(mt_stats_max(&delay->stats), 0) && !is_idle)
        mt_table_printf(table, ">%s", mt_label_duration(delay->max_cut_ns).text);
    else
        mt_table_duration(table, mt_stats_max(&delay->stats));
}

static void put_task(struct mt_table *table, const struct mt_report *report, mt_track_id id,
                     struct task_columns columns)
{
    const struct mt_task_figures *task = &report->tracks.items[id].task;
    bool is_idle = mt_trace_track(report->trace, id)->role == MT_IDLE_THREAD;
    if (task->has_priority && mt_task_is_more_urgent(task, task->max_priority, task->priority))
        mt_table_printf(table, "%" PRId64 " (%" PRId64 ")", task->priority, task->max_priority);
    else if (task->has_priority)
        mt_table_printf(table, "%" PRId64, task->priority);
    else if (columns.priority)
        mt_table_text(table, MT_STR("-"));
    const struct mt_delay *latency = &task->delays[MT_LATENCY];
    mt_table_count(table, latency->stats.count + latency->cut_count);
    for (int kind = MT_LATENCY; kind <= MT_RESPONSE; kind++) {
        mt_table_duration(table, mt_stats_mean(&task->delays[kind].stats));
        put_longest(table, &task->delays[kind], is_idle);
    }
    if (columns.job)
        put_longest(table, &task->delays[MT_JOB], is_idle);
    if (task->stack_used)
        mt_table_printf(table, "%" PRId64 "/%" PRId64, task->stack_used, task->stack_size);
    else if (columns.stack)
        mt_table_text(table, MT_STR("-"));
    if (columns.waits_for)
        mt_table_text(table, mt_trace_name(report->trace, task->waits_for));
    mt_table_text(table, mt_trace_track_name(report->trace, id));
}

static void put_task_table(struct mt_buf *buf, const struct mt_report *report,
                           const struct ranked_task *ranking, size_t count)
{
    struct task_columns columns = {0};
    int64_t unwoken = 0;
    for (size_t i = 0; i < count; i++) {
        const struct mt_task_figures *task = ranking[i].task;
        columns.priority |= task->has_priority;
        columns.job |= task->delays[MT_JOB].stats.sum != task->delays[MT_RESPONSE].stats.sum;
        columns.stack |= task->stack_used != 0;
        columns.waits_for |= task->waits_for != 0;
        unwoken = mt_add_clamped(unwoken, task->unwoken);
    }
    size_t shown = mt_report_put_title(
        buf, report, ranking[0].by_priority ? "Tasks by priority" : "Threads by longest latency",
        MT_STR(""), count);
    struct mt_buf titles = {0};
    mt_buf_printf(&titles, "%swakeups|mean latency|max|mean response|max|%s%s%s<name",
                  columns.priority ? "priority|" : "", columns.job ? "max job|" : "",
                  columns.stack ? "stack bytes|" : "",
                  columns.waits_for ? "<waits at the end|" : "");
    struct mt_table table;
    mt_table_init(&table, mt_buf_c_str(&titles));
    for (size_t i = 0; i < shown && !titles.failed; i++)
        put_task(&table, report, ranking[i].id, columns);
    mt_table_finish_as(&table, report->options.markdown, buf);
    buf->failed |= titles.failed;
    mt_buf_deinit(&titles);
    mt_buf_puts(buf, "  Latency runs from a wake-up until the thread runs, and response until it "
                     "waits again.\n");
    if (columns.job)
        mt_buf_puts(buf, "  A job is a response that goes on through waits for locks.\n");
    if (unwoken)
        mt_buf_printf(buf,
                      "  Wake-ups that are not in the data, and so not in these figures: %s.\n",
                      mt_label_count(unwoken).text);
}

static void put_tasks(struct mt_buf *buf, const struct mt_report *report)
{
    MT_VEC(struct ranked_task) ranking = {0};
    for (mt_track_id id = 1; id < report->trace->tracks.count; id++) {
        const struct mt_task_figures *task = &report->tracks.items[id].task;
        const struct mt_delay *latency = &task->delays[MT_LATENCY];
        /* Among the hundreds of threads of a kernel trace, latency matters more. */
        bool by_priority = task->has_priority && !task->lower_is_urgent &&
                           strcmp(mt_trace_track_source(report->trace, id)->format, "hitrace") != 0;
        bool has_figures = latency->stats.count || latency->cut_count || by_priority ||
                           task->stack_used || task->waits_for;
        if (has_figures && report->tracks.items[id].used &&
            MT_VEC_PUSH(&ranking, (struct ranked_task){task, id, by_priority}))
            buf->failed = true;
    }
    MT_VEC_SORT(&ranking, compare_urgency);
    if (ranking.items)
        put_task_table(buf, report, ranking.items, ranking.count);
    MT_VEC_FREE(&ranking);
}

static void put_use_duration(struct mt_table *table, const struct mt_object_use *use)
{
    if (use->dur_ns >= 0 && use->quality != MT_VALID)
        mt_table_printf(table, ">%s", mt_label_duration(use->dur_ns).text);
    else
        mt_table_duration(table, use->dur_ns);
}

static void describe_use(struct mt_buf *buf, const struct mt_report *report,
                         const struct mt_object_row *row, const struct mt_object_use *use)
{
    const struct mt_trace *trace = report->trace;
    bool is_wait = use == &row->longest_wait;
    struct mt_buf line = {0};
    mt_findings_quote(&line, trace, use->thread);
    mt_buf_printf(&line, " %s", is_wait ? "waited" : "held ");
    if (!is_wait)
        mt_findings_quote(&line, trace, row->name);
    mt_buf_printf(&line, " %s%s%s", is_wait ? "" : "for ",
                  use->quality == MT_VALID ? "" : "at least ", mt_label_duration(use->dur_ns).text);
    if (is_wait) {
        mt_buf_puts(&line, " for ");
        mt_findings_quote(&line, trace, row->name);
    }
    mt_findings_say_where(&line, trace, use->function);
    if (use->holder) {
        mt_buf_puts(&line, ", while ");
        mt_findings_quote(&line, trace, use->holder);
        mt_buf_puts(&line, " held it");
        mt_findings_say_where(&line, trace, use->holder_function);
    }
    mt_buf_printf(buf, "  Longest %s, at %s s: ", is_wait ? "wait" : "hold",
                  mt_label_seconds(use->ts_ns).text);
    mt_utf8_add_printable(buf, mt_buf_str(&line));
    mt_buf_puts(buf, ".\n");
    buf->failed |= line.failed;
    mt_buf_deinit(&line);
}

static void put_object(struct mt_table *table, const struct mt_report *report,
                       const struct mt_object_row *row)
{
    mt_table_count(table, row->waits);
    mt_table_duration(table, row->wait_ns);
    put_use_duration(table, &row->longest_wait);
    put_use_duration(table, &row->longest_hold);
    mt_table_count(table, row->takes);
    mt_table_count(table, row->gives);
    if (row->max_level < 0 || row->kind == MT_MUTEX || row->kind == MT_SIGNAL)
        mt_table_text(table, MT_STR("-"));
    else if (row->capacity)
        mt_table_printf(table, "%" PRId64 "/%" PRId64, row->max_level, row->capacity);
    else
        mt_table_count(table, row->max_level);
    mt_table_text(table, mt_str_of(mt_object_kind_name(row->kind)));
    struct mt_str name = mt_trace_name(report->trace, row->name);
    if (row->failed_sends)
        mt_table_printf(table, "%s  [%s send%s failed]", name.data,
                        mt_label_count(row->failed_sends).text, mt_plural(row->failed_sends));
    else
        mt_table_text(table, name);
}

static void put_objects(struct mt_buf *buf, const struct mt_report *report)
{
    const struct mt_objects *objects = &report->objects;
    if (!objects->rows.count)
        return;
    size_t shown = mt_report_put_title(buf, report, "Objects by waiting time, locks first",
                                       MT_STR(""), objects->rows.count);
    struct mt_table table;
    mt_table_init(&table, "waits|waited|max wait|max hold|takes|gives|max level|<kind|<name");
    for (size_t i = 0; i < shown; i++)
        put_object(&table, report, &objects->rows.items[i]);
    mt_table_finish_as(&table, report->options.markdown, buf);
    for (size_t i = 0; i < shown; i++) {
        const struct mt_object_row *row = &objects->rows.items[i];
        if (row->waits)
            describe_use(buf, report, row, &row->longest_wait);
        if (row->holds)
            describe_use(buf, report, row, &row->longest_hold);
    }
}

static void put_heap(struct mt_buf *buf, const struct mt_report *report)
{
    const struct mt_heap_use *heap = &report->heap;
    if (!mt_heap_use_is_known(heap))
        return;
    size_t shown = mt_report_put_title(buf, report, "Heap by bytes that are live at the end",
                                       MT_STR(""), heap->rows.count);
    struct mt_table table = {0};
    if (shown)
        mt_table_init(&table, "live bytes|blocks|allocated bytes|blocks|<function");
    for (size_t i = 0; i < shown; i++) {
        const struct mt_heap_row *row = &heap->rows.items[i];
        mt_table_count(&table, row->live_bytes);
        mt_table_count(&table, row->live_count);
        mt_table_count(&table, row->allocated_bytes);
        mt_table_count(&table, row->allocations);
        mt_table_text(&table, row->function ? mt_trace_name(report->trace, row->function)
                                            : MT_STR("[unknown]"));
    }
    mt_table_finish_as(&table, report->options.markdown, buf);
    if (heap->allocations && report->inputs > 1)
        mt_buf_printf(buf,
                      "  The highest peak of an input was %s bytes. The live bytes are summed over "
                      "the inputs.\n",
                      mt_label_count(heap->peak_bytes).text);
    else if (heap->allocations)
        mt_buf_printf(buf, "  The peak was %s bytes, at %s s, and %s are live at the end.\n",
                      mt_label_count(heap->peak_bytes).text,
                      mt_label_seconds(heap->peak_ts_ns).text,
                      mt_label_count(heap->live_bytes).text);
    mt_buf_puts(buf, "  Blocks from before the data began are not counted");
    if (heap->unmatched_frees)
        mt_buf_printf(buf, "; frees of unknown blocks: %s",
                      mt_label_count(heap->unmatched_frees).text);
    mt_buf_puts(buf, ".\n");
    if (heap->unfollowed_blocks)
        mt_buf_printf(buf,
                      "  Nor are those that were live at a gap, and may have been freed in it: %s, "
                      "with %s bytes.\n",
                      mt_label_count(heap->unfollowed_blocks).text,
                      mt_label_count(heap->unfollowed_bytes).text);
    if (heap->failed_allocations)
        mt_buf_printf(buf, "  Allocations that failed: %s.\n",
                      mt_label_count(heap->failed_allocations).text);
}

void mt_report_put_waits(struct mt_buf *buf, const struct mt_report *report)
{
    put_tasks(buf, report);
    put_objects(buf, report);
    put_heap(buf, report);
    if (mt_report_has_old_input(report) && (report->inputs > 1 || report->trace->has_states))
        mt_buf_puts(buf,
                    "\nIncomplete figures\n  Inputs that an older mtrace stored add no findings, "
                    "latencies, responses, objects or heap.\n");
}
