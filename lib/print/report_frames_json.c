#include "print/report_frames.h"
#include "print/stats_json.h"

static void put_worst(struct mt_json *json, const struct mt_trace *trace,
                      const struct mt_worst_frame *frame)
{
    mt_json_open(json, NULL, '{');
    mt_json_str(json, "name", mt_trace_name(trace, frame->name));
    mt_json_int(json, "ts_ns", frame->ts_ns);
    mt_json_int(json, "dur_ns", frame->dur_ns);
    mt_json_int(json, "span_ts_ns", frame->span_ts_ns);
    mt_json_int(json, "deadline_ns", frame->deadline_ns);
    mt_json_bool(json, "late", frame->late);
    mt_json_text(json, "quality", mt_quality_name(frame->quality));
    mt_json_close(json, '}');
}

static void put_row(struct mt_json *json, const struct mt_trace *trace,
                    const struct mt_frame_row *row)
{
    enum mt_deadline_source source = mt_frame_row_deadline_source(row);
    mt_json_open(json, NULL, '{');
    mt_json_str(json, "track", mt_trace_name(trace, row->name));
    mt_json_int_if(json, "id", row->tid, row->tid);
    mt_json_int_if(json, "pid", row->pid, row->pid);
    mt_json_text(json, "process", row->process ? mt_trace_name(trace, row->process).data : NULL);
    mt_json_text(json, "kind", mt_ui_frame_kind_name(row->kind));
    mt_json_text(json, "quality", mt_quality_name(mt_frame_row_quality(row)));
    mt_json_int(json, "count", row->stats.count);
    if (mt_frame_row_fps(row) >= 0)
        mt_json_rounded(json, "fps", mt_frame_row_fps(row), 1);
    else
        mt_json_text(json, "fps", NULL);
    mt_json_text(json, "deadline_from", mt_deadline_source_name(source));
    for (const struct mt_metric *metric = mt_frame_metrics; metric->key; metric++)
        mt_json_known(json, metric->key, *(const int64_t *)mt_metric_of(metric, row));
    mt_json_int_if(json, "max_interval_ns", row->longest_interval.dur_ns,
                   row->longest_interval.dur_ns);
    mt_json_int_if(json, "max_interval_ts_ns", row->longest_interval.dur_ns,
                   row->longest_interval.ts_ns);
    mt_json_known(json, "p50_ns", mt_stats_percentile(&row->stats, 50));
    mt_json_known(json, "p90_ns", mt_stats_percentile(&row->stats, 90));
    mt_json_known(json, "p95_ns", mt_stats_percentile(&row->stats, 95));
    mt_json_known(json, "p99_ns", mt_stats_percentile(&row->stats, 99));
    mt_stats_put_json(json, &row->stats);
    mt_stats_put_histogram(json, &row->stats);
    mt_json_open(json, "worst", '[');
    for (size_t i = 0; i < row->worst_count; i++)
        put_worst(json, trace, &row->worst[i]);
    mt_json_close(json, ']');
    mt_json_close(json, '}');
}

static void put_startup(struct mt_json *json, const struct mt_startup *startup)
{
    mt_json_open(json, NULL, '{');
    mt_json_text(json, "name", startup->name);
    mt_json_text(json, "kind", mt_startup_kind_name(startup->kind));
    mt_json_int_if(json, "pid", startup->pid, startup->pid);
    mt_json_int(json, "ts_ns", startup->ts_ns);
    mt_json_int(json, "dur_ns", startup->dur_ns);
    mt_json_text(json, "quality", mt_quality_name(startup->quality));
    mt_json_bool(json, "complete", startup->complete);
    mt_json_open(json, "phases", '[');
    for (size_t i = 0; i < startup->phase_count; i++) {
        mt_json_open(json, NULL, '{');
        mt_json_text(json, "name", mt_start_step_name(startup->phases[i].step));
        mt_json_int(json, "ts_ns", startup->phases[i].ts_ns);
        mt_json_int(json, "dur_ns", startup->phases[i].dur_ns);
        mt_json_int_if(json, "tid", startup->phases[i].tid, startup->phases[i].tid);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
    mt_json_open(json, "missing_phases", '[');
    for (enum mt_start_step step = 0; step < MT_START_STEPS; step++)
        if (mt_startup_missing_steps(startup) & 1U << step)
            mt_json_text(json, NULL, mt_start_step_name(step));
    mt_json_close(json, ']');
    mt_json_close(json, '}');
}

/* Opens the array, or writes null if it would be empty only because an older input lacks it. */
static bool open_list(struct mt_json *json, const char *key, const struct mt_report *report,
                      size_t count)
{
    bool known = count || !report->frames.incomplete;
    if (known)
        mt_json_open(json, key, '[');
    else
        mt_json_text(json, key, NULL);
    return known;
}

void mt_report_put_frames_json(struct mt_json *json, const struct mt_report *report)
{
    if (open_list(json, "frames", report, report->frames.rows.count)) {
        for (size_t i = 0; i < report->frames.rows.count; i++)
            put_row(json, report->trace, &report->frames.rows.items[i]);
        mt_json_close(json, ']');
    }
    if (open_list(json, "startups", report, report->startups.rows.count)) {
        for (size_t i = 0; i < report->startups.rows.count; i++)
            put_startup(json, &report->startups.rows.items[i]);
        mt_json_close(json, ']');
    }
    mt_json_int(json, "startups_left_out", report->startups.left_out);
    mt_json_bool(json, "frames_incomplete", report->frames.incomplete);
}
