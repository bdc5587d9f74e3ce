/* Prints the report as text: the findings, the trace's health, and then where the time went. */
#include <inttypes.h>

#include "base/utf8.h"
#include "io/table.h"
#include "print/annotations.h"
#include "print/naming_hint.h"
#include "print/report.h"
#include "print/report_advice.h"
#include "print/report_frames.h"
#include "print/report_waits.h"
#include "print/sampled_events.h"
#include "print/sources.h"
#include "ring/facts.h"

static void put_health(struct mt_buf *buf, const struct mt_report *report)
{
    static const char *const verdicts[] = {
        [MT_VALID] = "nothing was damaged or lost",
        [MT_DEGRADED] = "data was damaged or lost, so some times are lower bounds",
        [MT_MISSING] = "the trace has no events",
    };
    static const char *const elf_verdicts[] = {
        [MT_ELF_UNCHECKED] = "ELF not checked",
        [MT_ELF_MATCH] = "ELF matches",
        [MT_ELF_MISMATCH] = "ELF MISMATCH",
    };
    const struct mt_trace *trace = report->trace;
    struct mt_health health = mt_trace_health(trace);
    enum mt_quality quality = mt_trace_quality(trace);
    mt_buf_printf(buf, "Health: %s (%s)\n", mt_quality_name(quality), verdicts[quality]);
    if (trace->selected) {
        mt_buf_puts(buf, "  Selection: ");
        mt_utf8_add_printable(buf, mt_trace_name(trace, trace->selected));
        mt_buf_char(buf, '\n');
    }
    mt_buf_printf(buf, "  %s %s%s", mt_label_count(trace->events).text,
                  trace->sampling.uncounted ? "stack" : "event", mt_plural(trace->events));
    if (!trace->sampling.uncounted)
        mt_buf_printf(buf, " in %s", mt_label_duration(mt_trace_duration_ns(trace)).text);
    if (report->inputs > 1)
        mt_buf_printf(buf, ", over %s inputs", mt_label_count(report->inputs).text);
    if (trace->missing_ns)
        mt_buf_printf(buf, ", of which %s is missing", mt_label_duration(trace->missing_ns).text);
    if (trace->partly_missing_ns && trace->partly_missing_ns == trace->missing_ns)
        mt_buf_puts(buf, " on some CPUs");
    else if (trace->partly_missing_ns)
        mt_buf_printf(buf, " (%s only on some CPUs)",
                      mt_label_duration(trace->partly_missing_ns).text);
    double rate = mt_report_events_per_second(report);
    if (rate > 0 && rate < 1e18)
        mt_buf_printf(buf, "; %s a second", mt_label_count((int64_t)(rate + 0.5)).text);
    if (mt_ring_facts(trace)->bytes)
        mt_buf_printf(buf, "; %s%s", elf_verdicts[health.elf],
                      health.elf == MT_ELF_MATCH && health.elf_by_addresses
                          ? " by addresses (no build ID)"
                          : "");
    mt_buf_char(buf, '\n');

    for (int item = 0; item < MT_HEALTH_ITEMS; item++)
        if (health.counts[item])
            mt_buf_printf(buf, "  %s: %s\n", mt_health_label(&health, item),
                          mt_label_count(health.counts[item]).text);
    mt_sources_put_text(buf, trace);
    for (size_t i = 0; i < trace->warnings.texts.strings.count; i++) {
        mt_buf_puts(buf, "  - ");
        mt_utf8_add_printable(buf, trace->warnings.texts.strings.items[i]);
        mt_buf_char(buf, '\n');
    }
    for (int activity = 0; activity < MT_CALLED; activity++) {
        if (!report->quiet.names[activity].strings.count)
            continue;
        mt_buf_puts(buf, "  - ");
        mt_report_describe_quiet_tasks(buf, report, activity);
        mt_buf_char(buf, '\n');
    }
}

static size_t put_title(struct mt_buf *buf, const struct mt_report *report, const char *title,
                        size_t rows)
{
    return mt_report_put_title(buf, report, title, MT_STR(""), rows);
}

static void put_span_row(struct mt_table *table, const struct mt_report *report,
                         const struct mt_report_row *row)
{
    bool cpu = report->trace->has_cpu_time;
    mt_table_duration(table, mt_report_own_amount(report, row));
    mt_table_percent(table, mt_report_own_amount(report, row), report->share_whole);
    if (cpu)
        mt_table_duration(table, row->cpu_ns);
    mt_table_duration(table, row->total_ns);
    mt_table_count(table, row->calls);
    mt_table_duration(table, mt_stats_percentile(&row->stats, 50));
    mt_table_duration(table, mt_stats_percentile(&row->stats, 99));
    mt_table_duration(table, mt_stats_max(&row->stats));
    if (row->estimated_calls)
        mt_table_printf(table, "%s  [%s estimated]", row->text.data,
                        mt_label_count(row->estimated_calls).text);
    else
        mt_table_text(table, row->text);
}

static void put_spans(struct mt_buf *buf, const struct mt_report *report)
{
    if (!report->spans.rows.count) {
        if (report->trace->events)
            mt_buf_puts(buf, "\nThere are no spans. 'mtrace decode' lists the events.\n");
        return;
    }
    bool cpu = report->trace->has_cpu_time;
    size_t shown = put_title(buf, report,
                             cpu ? "Spans by self CPU time; wall, p50, p99 and max are wall time"
                                 : "Spans by self time",
                             report->spans.rows.count);
    struct mt_table table;
    mt_table_init(&table, cpu ? "self cpu|share|cpu|wall|calls|p50|p99|max|<name"
                              : "self|share|total|calls|p50|p99|max|<name");
    for (size_t i = 0; i < shown; i++)
        put_span_row(&table, report, &report->spans.rows.items[i]);
    mt_table_finish_as(&table, report->options.markdown, buf);
    struct mt_label whole = mt_label_duration(report->share_whole);
    if (report->share_base == MT_OF_SPAN_TIME)
        mt_buf_printf(buf, "  Shares are of the %s of %stime in all spans, on all tracks.\n",
                      whole.text, cpu ? "CPU " : "");
    else
        mt_buf_printf(buf,
                      "  Shares are of the %s with data; time outside every span is in no row.\n",
                      whole.text);
}

static void put_weights(struct mt_buf *buf, const struct mt_report *report)
{
    size_t shown = put_title(buf, report, "Functions by self weight", report->spans.rows.count);
    struct mt_table table;
    const struct mt_sampling *sampling = &report->trace->sampling;
    mt_table_init(&table, sampling->uncounted ? "self|share|total|share|<name"
                                              : "self|share|total|share|samples|<name");
    for (size_t i = 0; i < shown; i++) {
        const struct mt_report_row *row = &report->spans.rows.items[i];
        mt_table_count(&table, row->self_ns);
        mt_table_percent(&table, row->self_ns, report->weight);
        mt_table_count(&table, row->total_ns);
        mt_table_percent(&table, row->total_ns, report->weight);
        if (!sampling->uncounted)
            mt_table_count(&table, row->calls);
        mt_table_text(&table, row->text);
    }
    mt_table_finish_as(&table, report->options.markdown, buf);
    mt_buf_printf(buf, "  Shares are of the weight of all %s, %s%s.\n",
                  sampling->uncounted ? "stacks" : "samples", mt_label_count(report->weight).text,
                  sampling->by_interval ? " ns"
                  : sampling->uncounted ? ""
                                        : ": the sum of their periods");
    if (sampling->by_interval)
        mt_buf_puts(buf, "  Weights are estimated: a sample, on or off the CPU, weighs the time to "
                         "its thread's next.\n");
}

struct ranked_track {
    int64_t amount; /* CPU time or weight */
    mt_track_id id;
};

static int compare_amounts(const void *left, const void *right)
{
    const struct ranked_track *a = left;
    const struct ranked_track *b = right;
    return a->amount != b->amount ? MT_COMPARE(b->amount, a->amount) : MT_COMPARE(a->id, b->id);
}

static void put_cpu_shares(struct mt_buf *buf, const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    if (!trace->has_cpu_time)
        return;
    MT_VEC(struct ranked_track) ranking = {0};
    for (mt_track_id id = 1; id < trace->tracks.count; id++)
        if (mt_track_runs(mt_trace_track(trace, id)) && report->tracks.items[id].used &&
            MT_VEC_PUSH(&ranking, (struct ranked_track){report->tracks.items[id].cpu_ns, id}))
            buf->failed = true;
    MT_VEC_SORT(&ranking, compare_amounts);

    size_t shown = put_title(buf, report, "Who had the CPU", ranking.count);
    struct mt_table table;
    bool firmware = mt_ring_facts(trace)->bytes;
    mt_table_init(&table, trace->has_states && firmware
                              ? "cpu|share|ready|blocked|sleeping|unknown|id|<kind|<name"
                          : trace->has_states ? "cpu|share|runnable|blocked|id|<process|<name"
                                              : "cpu|share|id|<kind|<name");
    for (size_t i = 0; i < shown && ranking.items; i++) {
        const struct mt_track *track = mt_trace_track(trace, ranking.items[i].id);
        const struct mt_report_track *metrics = &report->tracks.items[ranking.items[i].id];
        mt_table_duration(&table, metrics->cpu_ns);
        mt_table_percent(&table, metrics->cpu_ns,
                         mt_trace_track_seen_ns(trace, ranking.items[i].id));
        if (trace->has_states) {
            mt_table_duration(&table, metrics->runnable_ns);
            mt_table_duration(&table, metrics->blocked_ns);
        }
        if (trace->has_states && firmware) {
            mt_table_duration(&table, metrics->sleeping_ns);
            mt_table_duration(&table, metrics->missing_ns);
        }
        /* In firmware, a large task ID is an address. */
        if (firmware && track->id > 0xFFFF)
            mt_table_printf(&table, "0x%" PRIx64, track->id);
        else
            mt_table_printf(&table, "%" PRId64, track->id);
        if (!trace->has_states || firmware)
            mt_table_text(&table, mt_str_of(mt_track_kind_name(track->kind)));
        else if (track->process_name || !track->pid)
            mt_table_text(&table, mt_trace_name(trace, track->process_name));
        else
            mt_table_printf(&table, "%" PRId64, track->pid);
        mt_table_text(&table, mt_trace_name(trace, mt_track_label(track)));
    }
    mt_table_finish_as(&table, report->options.markdown, buf);
    if (trace->has_several_machines)
        mt_buf_puts(buf, "  Shares are of one CPU for the time in which its machine has data.\n");
    else
        mt_buf_printf(buf, "  Shares are of one CPU for the %s with data.\n",
                      mt_label_duration(mt_trace_seen_ns(trace)).text);
    MT_VEC_FREE(&ranking);
}

static void put_thread_weights(struct mt_buf *buf, const struct mt_report *report)
{
    MT_VEC(struct ranked_track) ranking = {0};
    for (mt_track_id id = 1; id < report->trace->tracks.count; id++)
        if (report->tracks.items[id].used && report->tracks.items[id].samples &&
            MT_VEC_PUSH(&ranking, (struct ranked_track){report->tracks.items[id].weight, id}))
            buf->failed = true;
    MT_VEC_SORT(&ranking, compare_amounts);

    size_t shown = put_title(buf, report, "Threads by weight", ranking.count);
    struct mt_table table;
    bool counted = !report->trace->sampling.uncounted;
    mt_table_init(&table, counted ? "weight|share|samples|id|<name" : "weight|share|id|<name");
    for (size_t i = 0; i < shown && ranking.items; i++) {
        mt_track_id id = ranking.items[i].id;
        mt_table_count(&table, ranking.items[i].amount);
        mt_table_percent(&table, ranking.items[i].amount, report->weight);
        if (counted)
            mt_table_count(&table, report->tracks.items[id].samples);
        mt_table_printf(&table, "%" PRId64, mt_trace_track(report->trace, id)->id);
        mt_table_text(&table, mt_trace_track_name(report->trace, id));
    }
    mt_table_finish_as(&table, report->options.markdown, buf);
    MT_VEC_FREE(&ranking);
}

/* A kernel has many interrupts on each CPU, so only those that took the most time are shown. */
static void put_interrupts(struct mt_buf *buf, const struct mt_report *report)
{
    MT_VEC(struct ranked_track) ranking = {0};
    bool of_kernel = false;
    for (mt_track_id id = 1; id < report->trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(report->trace, id);
        if (track->kind != MT_TRACK_INTERRUPT || !report->tracks.items[id].used)
            continue;
        of_kernel |= track->on_cpu != 0;
        int64_t total_ns = (int64_t)MT_MIN(report->tracks.items[id].durations.sum, INT64_MAX);
        if (MT_VEC_PUSH(&ranking, (struct ranked_track){total_ns, id}))
            buf->failed = true;
    }
    if (!ranking.count)
        return;
    const char *title =
        "Interrupts: duration, with any nested ones, and time from one entry to the next";
    size_t shown = ranking.count;
    if (of_kernel) {
        MT_VEC_SORT(&ranking, compare_amounts);
        shown = put_title(buf, report, title, ranking.count);
    } else {
        mt_buf_printf(buf, "\n%s\n", title);
    }
    struct mt_table table;
    mt_table_init(&table, "count|mean|max|period|shortest|longest|<name");
    for (size_t i = 0; i < shown; i++) {
        const struct mt_report_track *track = &report->tracks.items[ranking.items[i].id];
        mt_table_count(&table, track->runs);
        mt_table_duration(&table, mt_stats_mean(&track->durations));
        mt_table_duration(&table, mt_stats_max(&track->durations));
        mt_table_duration(&table, mt_stats_mean(&track->periods));
        mt_table_duration(&table, mt_stats_min(&track->periods));
        mt_table_duration(&table, mt_stats_max(&track->periods));
        mt_table_text(&table, mt_trace_track_name(report->trace, ranking.items[i].id));
    }
    mt_table_finish_as(&table, report->options.markdown, buf);
    if (of_kernel)
        mt_buf_puts(buf, "  They are ranked by total time, which is part of the interrupted "
                         "threads' CPU time.\n");
    MT_VEC_FREE(&ranking);
}

static bool is_last_running(const struct mt_trace *trace, mt_track_id id)
{
    return mt_trace_track_source(trace, id)->last_running == id;
}

static void put_stack(struct mt_buf *buf, const struct mt_report *report, mt_track_id id)
{
    const struct mt_trace *trace = report->trace;
    const struct mt_report_track *track = &report->tracks.items[id];
    mt_buf_puts(buf, "  ");
    mt_utf8_add_printable(buf, mt_trace_track_name(trace, id));
    mt_buf_printf(buf, "%s:%s\n", is_last_running(trace, id) ? " (running)" : "",
                  track->last_stack.count ? "" : " in no traced call");
    for (size_t i = 0; i < track->last_stack.count; i++) {
        const struct mt_report_frame *frame = &track->last_stack.items[i];
        struct mt_source_line source = mt_trace_source_line(trace, frame->name);
        mt_buf_printf(buf, "    #%-2zu ", i);
        mt_utf8_add_printable(buf, mt_trace_name(trace, frame->name));
        mt_buf_puts(buf, frame->subname ? "::" : "");
        mt_utf8_add_printable(buf, mt_trace_name(trace, frame->subname));
        if (source.file) {
            mt_buf_puts(buf, "  defined at ");
            mt_utf8_add_printable(buf, mt_str_base_name(mt_trace_name(trace, source.file)));
            mt_buf_printf(buf, ":%u", source.line);
        }
        mt_buf_printf(buf, "  open for %s%s\n",
                      mt_label_duration(trace->end_ns - frame->begin_ns).text,
                      frame->quality == MT_DEGRADED ? "  [degraded]" : "");
    }
}

static void put_stacks(struct mt_buf *buf, const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    bool post_mortem = false;
    bool cut_stacks = false;
    for (mt_source_id id = 0; id < trace->sources.count; id++) {
        post_mortem |= mt_trace_source(trace, id)->post_mortem;
        cut_stacks |= mt_trace_source(trace, id)->cut_stacks;
    }
    if (!trace->events || (!post_mortem && !report->options.stacks))
        return;
    mt_buf_puts(buf, "\nCall stacks at the last event, innermost first\n");
    size_t empty_size = buf->size;
    for (mt_track_id id = 1; id < trace->tracks.count; id++)
        if (is_last_running(trace, id) && mt_report_has_stack(report, id))
            put_stack(buf, report, id);
    for (mt_track_id id = 1; id < trace->tracks.count; id++)
        if (!is_last_running(trace, id) && mt_report_has_stack(report, id))
            put_stack(buf, report, id);
    if (buf->size == empty_size)
        mt_buf_puts(buf, "  No traced call was open.\n");
    mt_buf_printf(buf, "  Calls entered before the %s are not shown.\n",
                  cut_stacks ? "oldest event that was kept" : "recording began");
}

struct mt_error *mt_report_put_text(struct mt_buf *buf, const struct mt_report *report)
{
    mt_report_put_findings(buf, report);
    put_health(buf, report);
    mt_report_put_budgets(buf, report);
    mt_annotations_put_text(buf, report->trace, report->options.top, report->options.markdown);
    put_stacks(buf, report);
    MT_TRY(mt_report_put_startups(buf, report));
    mt_report_put_frames(buf, report);
    put_cpu_shares(buf, report);
    mt_report_put_waits(buf, report);
    if (report->weighed) {
        mt_sampled_events_put_text(buf, report->trace, report->options.markdown);
        put_thread_weights(buf, report);
        put_weights(buf, report);
    } else {
        put_spans(buf, report);
    }
    MT_TRY(mt_report_put_naming_hint(buf, report));
    mt_report_put_details(buf, report);
    put_interrupts(buf, report);
    mt_report_put_counters(buf, report);
    mt_report_put_advice(buf, report);
    return NULL;
}

struct mt_error *mt_report_print_text(const struct mt_report *report, struct mt_output *output)
{
    MT_TRY(mt_report_put_text(&output->buf, report));
    return mt_output_drain(output);
}
