/* Prints the report as JSON, in the format that mtrace-report(5) describes. */
#include <math.h>

#include "analysis/aliases.h"
#include "analysis/saved_report.h"
#include "io/json_writer.h"
#include "print/annotations.h"
#include "print/coverage_json.h"
#include "print/report.h"
#include "print/report_advice.h"
#include "print/report_budgets_json.h"
#include "print/report_frames.h"
#include "print/report_waits.h"
#include "print/sampled_events.h"
#include "print/sources.h"
#include "print/stats_json.h"
#include "ring/facts.h"

static void put_percent(struct mt_json *json, const char *key, int64_t part, int64_t whole)
{
    if (part >= 0 && whole > 0)
        mt_json_rounded(json, key, 100.0 * (double)part / (double)whole, 3);
    else
        mt_json_text(json, key, NULL);
}

static void put_stats_object(struct mt_json *json, const char *key, const struct mt_stats *stats)
{
    mt_json_open(json, key, '{');
    mt_json_int(json, "count", stats->count);
    mt_stats_put_json(json, stats);
    mt_json_close(json, '}');
}

static void put_metrics(struct mt_json *json, const struct mt_metric *table, const void *owner)
{
    for (const struct mt_metric *metric = table; metric->key; metric++) {
        if (metric->kind == MT_METRIC_STATS) {
            put_stats_object(json, metric->key, mt_metric_of(metric, owner));
        } else {
            const int64_t *value = mt_metric_of(metric, owner);
            bool can_be_unknown = metric->optional || metric->kind == MT_METRIC_COUNT;
            mt_json_int_if(json, metric->key, !can_be_unknown || *value >= 0, *value);
        }
    }
}

/* Opens a row's object, and writes the members that every kind of row has. */
static void open_row(struct mt_json *json, const struct mt_report_row *row)
{
    mt_json_open(json, NULL, '{');
    mt_json_str(json, "name", row->text);
    put_metrics(json, mt_row_metrics, row);
    if (mt_report_has_estimated_stats(row))
        mt_json_int(json, "whole_calls", row->stats.count);
    mt_stats_put_json(json, &row->stats);
}

static void put_source(struct mt_json *json, const struct mt_trace *trace, mt_name_id name)
{
    struct mt_source_line source = mt_trace_source_line(trace, name);
    mt_json_text(json, "file", source.file ? mt_trace_name(trace, source.file).data : NULL);
    mt_json_int_if(json, "line", source.line, source.line);
}

static void put_children(struct mt_json *json, const char *key,
                         const struct mt_report_rows *children, mt_name_id span, bool always)
{
    size_t count;
    const struct mt_report_row *rows = mt_report_children(children, span, &count);
    if (!count && !always)
        return;
    mt_json_open(json, key, '[');
    for (size_t i = 0; i < count; i++) {
        open_row(json, &rows[i]);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

static void put_quiet_tasks(struct mt_json *json, const struct mt_quiet_tasks *quiet)
{
    for (int activity = 0; activity < MT_CALLED; activity++) {
        mt_json_open(json, mt_quiet_tasks_key(activity), '[');
        for (size_t i = 0; i < quiet->names[activity].strings.count; i++)
            mt_json_str(json, NULL, quiet->names[activity].strings.items[i]);
        mt_json_close(json, ']');
    }
}

static void put_counters(struct mt_json *json, const struct mt_report *report)
{
    if (report->counters.incomplete) {
        mt_json_text(json, "counters", NULL);
        return;
    }
    mt_json_open(json, "counters", '[');
    for (size_t i = 0; i < report->counters.rows.count; i++) {
        const struct mt_counter *counter = &report->counters.rows.items[i];
        mt_json_open(json, NULL, '{');
        mt_json_str(json, "name", mt_trace_name(report->trace, counter->name));
        mt_json_int_if(json, "pid", counter->pid, counter->pid);
        mt_json_int(json, "count", counter->count);
        mt_value_put_json(json, "min", counter->min);
        mt_value_put_json(json, "max", counter->max);
        mt_value_put_json(json, "last", counter->last);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

static void put_span(struct mt_json *json, const struct mt_report *report,
                     const struct mt_report_row *row)
{
    open_row(json, row);
    mt_json_known(json, "p50_ns", mt_stats_percentile(&row->stats, 50));
    mt_json_known(json, "p95_ns", mt_stats_percentile(&row->stats, 95));
    mt_json_known(json, "p99_ns", mt_stats_percentile(&row->stats, 99));
    if (mt_report_has_span_metrics(row))
        put_metrics(json, mt_span_metrics, row);
    if (mt_trace_is_kernel_span(report->trace, row->name))
        mt_json_bool(json, "kernel", true);
    struct mt_kernel_time in_kernel = mt_kernel_time_of(&report->kernel_times, row->name);
    if (in_kernel.wall_ns) {
        mt_json_int(json, "in_kernel_spans_ns", in_kernel.wall_ns);
        mt_json_int_if(json, "in_kernel_spans_cpu_ns", row->self_cpu_ns >= 0, in_kernel.cpu_ns);
    }
    put_source(json, report->trace, row->name);
    mt_stats_put_histogram(json, &row->stats);

    mt_report_put_slowest_json(json, report, row);
    put_children(json, "subnames", &report->subnames, row->name, true);
    bool asked = mt_names_match(report->options.callers, row->text.data);
    put_children(json, "callers", &report->callers, row->name, asked);
    put_children(json, "callees", &report->callees, row->name, asked);
    mt_json_close(json, '}');
}

static void put_summary(struct mt_json *json, const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    mt_json_text(json, "schema", MT_REPORT_SCHEMA);
    mt_json_text(json, "input", mt_trace_format(trace));
    mt_json_text(json, "unit", report->weighed ? "weight" : "ns");
    mt_json_int_if(json, "weight", report->weighed, report->weight);
    mt_sampled_events_put_json(json, trace, report->weighed);
    mt_json_text(json, "quality", mt_quality_name(mt_trace_quality(trace)));
    mt_json_int(json, "inputs", MT_MAX(report->inputs, 1));
    if (report->inputs > 1)
        mt_json_int(json, "longest_input_ns", mt_report_longest_input_ns(report));
    mt_json_text(json, "selection",
                 trace->selected ? mt_trace_name(trace, trace->selected).data : NULL);
    mt_json_int(json, "events", trace->events);
    mt_json_int_if(json, "ring_bytes", mt_ring_facts(trace)->bytes, mt_ring_facts(trace)->bytes);
    mt_json_int_if(json, "begin_ns", trace->has_time, trace->begin_ns);
    mt_json_int(json, "duration_ns", mt_trace_duration_ns(trace));
    mt_json_int(json, "missing_ns", trace->missing_ns);
    mt_json_int(json, "partly_missing_ns", trace->partly_missing_ns);
    static const char *const share_bases[] = {[MT_OF_TIME_WITH_DATA] = "time_with_data",
                                              [MT_OF_SPAN_TIME] = "span_time",
                                              [MT_OF_WEIGHT] = "weight"};
    mt_json_text(json, "share_of", share_bases[report->share_base]);
    mt_json_int_if(json, "share_of_ns", !report->weighed, report->share_whole);
    if (mt_report_events_per_second(report) > 0)
        mt_json_rounded(json, "events_per_second", mt_report_events_per_second(report), 1);
    else
        mt_json_text(json, "events_per_second", NULL);

    struct mt_health health = mt_trace_health(trace);
    mt_health_put_json(json, &health);
    mt_json_text(json, "elf_checked_by",
                 health.elf == MT_ELF_UNCHECKED ? NULL
                 : health.elf_by_addresses      ? "addresses"
                                                : "build_id");
    mt_sources_put_json(json, trace);
    mt_json_open(json, "notes", '[');
    for (size_t i = 0; i < trace->warnings.texts.strings.count; i++)
        mt_json_str(json, NULL, trace->warnings.texts.strings.items[i]);
    mt_json_close(json, ']');
}

static void put_tracks(struct mt_json *json, const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    mt_json_open(json, "tracks", '[');
    for (mt_track_id id = 1; id < trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(trace, id);
        if (!mt_track_runs(track) || !report->tracks.items[id].used)
            continue;
        const struct mt_report_track *metrics = &report->tracks.items[id];
        mt_json_open(json, NULL, '{');
        mt_json_str(json, "name", mt_trace_name(trace, track->name));
        mt_json_int(json, "id", track->id);
        mt_json_int_if(json, "pid", track->pid, track->pid);
        mt_json_text(json, "process",
                     track->process_name ? mt_trace_name(trace, track->process_name).data : NULL);
        mt_json_text(json, "kind", mt_track_kind_name(track->kind));
        if (trace->sources.count > 1)
            mt_json_int(json, "source", track->source);
        if (track->role)
            mt_json_text(json, "role", track->role == MT_IDLE_THREAD ? "idle" : "standby");
        put_metrics(json, mt_track_metrics, metrics);
        put_percent(json, "cpu_percent", metrics->cpu_ns, mt_trace_track_seen_ns(trace, id));
        mt_report_put_task_json(json, report, metrics);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

static void put_unmatched(struct mt_json *json, const struct mt_report *report)
{
    if (!report->unmatched.rows.count)
        return;
    mt_json_open(json, "unmatched", '[');
    for (size_t i = 0; i < report->unmatched.rows.count; i++) {
        const struct mt_report_row *row = &report->unmatched.rows.items[i];
        mt_json_open(json, NULL, '{');
        mt_json_str(json, "name", mt_trace_name(report->trace, row->name));
        put_metrics(json, mt_unmatched_metrics, row);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

static void put_top_level_and_gaps(struct mt_json *json, const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    put_unmatched(json, report);
    mt_json_open(json, "top_level", '[');
    for (size_t i = 0; i < report->top_level.rows.count; i++) {
        const struct mt_report_row *row = &report->top_level.rows.items[i];
        open_row(json, row);
        mt_json_int(json, "threads", row->threads);
        put_percent(json, "percent", row->total_ns, mt_report_top_level_whole(report, row));
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');

    mt_json_open(json, "gaps", '[');
    for (size_t i = 0; i < report->gaps.count; i++) {
        const struct mt_report_gap *gap = &report->gaps.items[i];
        mt_json_open(json, NULL, '{');
        mt_json_str(json, "track", mt_trace_track_name(trace, gap->track));
        mt_json_int(json, "ts_ns", gap->ts_ns);
        mt_json_int(json, "dur_ns", gap->dur_ns);
        mt_json_str(json, "after", mt_trace_name(trace, gap->after));
        mt_json_str(json, "before", mt_trace_name(trace, gap->before));
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

static void put_interrupts(struct mt_json *json, const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    mt_json_open(json, "interrupts", '[');
    for (mt_track_id id = 1; id < trace->tracks.count; id++) {
        const struct mt_track *track = mt_trace_track(trace, id);
        const struct mt_report_track *metrics = &report->tracks.items[id];
        if (track->kind != MT_TRACK_INTERRUPT || !metrics->used)
            continue;
        mt_json_open(json, NULL, '{');
        mt_json_str(json, "name", mt_trace_name(trace, track->name));
        mt_json_int(json, "number", track->id);
        if (mt_track_alias(track))
            mt_json_str(json, "alias", mt_trace_name(trace, mt_track_alias(track)));
        mt_json_int(json, "count", metrics->runs);
        mt_json_known(json, "cpu_ns", metrics->cpu_ns);
        mt_stats_put_spread(json, &metrics->durations);
        mt_json_known(json, "period_ns", mt_stats_mean(&metrics->periods));
        mt_json_known(json, "min_period_ns", mt_stats_min(&metrics->periods));
        mt_json_known(json, "max_period_ns", mt_stats_max(&metrics->periods));
        put_stats_object(json, "durations", &metrics->durations);
        put_stats_object(json, "periods", &metrics->periods);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

static void put_frame(struct mt_json *json, const struct mt_trace *trace,
                      const struct mt_report_frame *frame)
{
    mt_json_open(json, NULL, '{');
    mt_json_str(json, "name", mt_trace_name(trace, frame->name));
    mt_json_text(json, "subname",
                 frame->subname ? mt_trace_name(trace, frame->subname).data : NULL);
    mt_json_int(json, "begin_ns", frame->begin_ns);
    mt_json_text(json, "quality", mt_quality_name(frame->quality));
    put_source(json, trace, frame->name);
    mt_json_close(json, '}');
}

static void put_stacks(struct mt_json *json, const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    mt_json_open(json, "stacks", '[');
    for (mt_track_id id = 1; id < trace->tracks.count; id++) {
        const struct mt_report_track *track = &report->tracks.items[id];
        if (!mt_report_has_stack(report, id))
            continue;
        mt_json_open(json, NULL, '{');
        mt_json_str(json, "track", mt_trace_track_name(trace, id));
        mt_json_int(json, "id", mt_trace_track(trace, id)->id);
        mt_json_bool(json, "running", id == mt_trace_track_source(trace, id)->last_running);
        mt_json_open(json, "frames", '[');
        for (size_t i = 0; i < track->last_stack.count; i++)
            put_frame(json, trace, &track->last_stack.items[i]);
        mt_json_close(json, ']');
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

struct mt_error *mt_report_print_json(const struct mt_report *report, struct mt_output *output)
{
    struct mt_json json = {.buf = &output->buf, .broken_depth = 2};
    mt_json_open(&json, NULL, '{');
    put_summary(&json, report);
    mt_report_put_findings_json(&json, report);
    mt_annotations_put_json(&json, report->trace);
    struct mt_coverage coverage = mt_coverage_of(report->trace);
    mt_coverage_put_json(&json, "coverage", &coverage);
    put_quiet_tasks(&json, &report->quiet);
    mt_report_put_budgets_json(&json, report);
    put_tracks(&json, report);
    mt_json_open(&json, "spans", '[');
    for (size_t i = 0; i < report->spans.rows.count; i++) {
        put_span(&json, report, &report->spans.rows.items[i]);
        MT_TRY(mt_output_drain(output));
    }
    mt_json_close(&json, ']');
    put_top_level_and_gaps(&json, report);
    put_interrupts(&json, report);
    put_counters(&json, report);
    mt_report_put_resources_json(&json, report);
    mt_report_put_frames_json(&json, report);
    put_stacks(&json, report);
    mt_report_put_advice_json(&json, report);
    mt_json_close(&json, '}');
    return NULL;
}
