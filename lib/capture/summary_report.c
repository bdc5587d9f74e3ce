/* The part of a summary that holds the unfinished report, apart from what summary_waits.c has. */
#include <math.h>

#include "capture/summary_parts.h"
#include "ring/facts.h"

/* A metric that this version of the summary lacks is unknown. */
static void code_metrics(struct mt_coder *coder, const struct mt_metric *table, void *owner)
{
    for (const struct mt_metric *metric = table; metric->key; metric++) {
        void *value = mt_metric_in(metric, owner);
        if (!metric->stored_since)
            continue;
        if (metric->stored_since > coder->version) {
            if (metric->kind != MT_METRIC_STATS)
                *(int64_t *)value = -1;
        } else if (metric->kind == MT_METRIC_STATS) {
            mt_code_stats(coder, value);
        } else if (metric->kind == MT_METRIC_COUNT && !metric->optional) {
            mt_code_calls(coder, value, 0);
        } else {
            mt_code_near(coder, value, 0);
        }
    }
}

static void code_rows(struct mt_coder *coder, struct mt_report_rows *rows)
{
    MT_CODE_EACH (coder, &rows->rows, i) {
        struct mt_report_row *row = &rows->rows.items[i];
        mt_code_name(coder, &row->name);
        mt_code_name(coder, &row->parent);
        mt_code_bool(coder, &row->cpu_unknown);
        code_metrics(coder, mt_row_metrics, row);
        mt_code_stats(coder, &row->stats);
        mt_code_near(coder, &row->slowest.total_ns, 0);
        mt_code_near(coder, &row->slowest.begin_ns, 0);
        mt_code_quality(coder, &row->slowest.quality);
        mt_code_path_id(coder, &row->slowest.path);
        mt_coder_attempt(
            coder, mt_map_put(&rows->index, mt_map_key(row->parent, row->name), (uint32_t)i + 1));
    }
}

/* The state that links a track's last span to its next is not stored, because a gap lies between
 * any two pieces of a recording. */
static void code_report_track(struct mt_coder *coder, struct mt_report_track *track)
{
    mt_code_bool(coder, &track->used);
    mt_code_count(coder, &track->last_losses);
    code_metrics(coder, mt_interrupt_metrics, track);
    code_metrics(coder, mt_track_metrics, track);
    mt_code_count(coder, &track->last_stack_losses);
    MT_CODE_EACH (coder, &track->last_stack, i) {
        struct mt_report_frame *frame = &track->last_stack.items[i];
        mt_code_name(coder, &frame->name);
        mt_code_name(coder, &frame->subname);
        mt_code_quality(coder, &frame->quality);
        mt_code_time(coder, &frame->begin_ns);
    }
}

static void code_value(struct mt_coder *coder, struct mt_value *value)
{
    mt_code_bool(coder, &value->is_real);
    if (value->is_real)
        mt_code_double(coder, &value->real);
    else
        mt_code_near(coder, &value->integer, 0);
    mt_coder_require(coder, isfinite(mt_value_as_real(*value)));
}

static void code_counters(struct mt_coder *coder, struct mt_counters *counters)
{
    if (coder->version < MT_COUNTERS_SINCE) {
        counters->incomplete = true;
        return;
    }
    mt_code_bool(coder, &counters->incomplete);
    size_t count = mt_code_bits(coder, counters->rows.count);
    for (size_t i = 0; i < count && mt_coder_is_intact(coder); i++) {
        struct mt_counter counter = coder->out ? counters->rows.items[i] : (struct mt_counter){0};
        mt_code_name(coder, &counter.name);
        mt_code_near(coder, &counter.pid, 0);
        mt_code_from(coder, &counter.count, 1);
        code_value(coder, &counter.min);
        code_value(coder, &counter.max);
        code_value(coder, &counter.last);
        if (!coder->out)
            mt_coder_attempt(coder, mt_counters_add(counters, &counter));
    }
}

static void code_tasks(struct mt_coder *coder, struct mt_quiet_tasks *quiet)
{
    if (coder->version < MT_TASKS_SINCE) { /* no task is known to have been quiet */
        for (mt_track_id id = 1; id < coder->trace->tracks.count; id++)
            mt_coder_attempt(coder, mt_quiet_tasks_note(quiet, id, MT_CALLED));
        return;
    }
    MT_CODE_EACH (coder, &quiet->activity, id) {
        quiet->activity.items[id] =
            (uint8_t)mt_code_below(coder, quiet->activity.items[id], MT_CALLED + 1);
    }
    struct mt_ring_facts *ring;
    mt_coder_attempt(coder, mt_ring_facts_of(coder->source, &ring));
    if (!ring)
        return;
    mt_code_texts(coder, &ring->task_names);
    MT_CODE_EACH (coder, &ring->tasks, i) {
        struct mt_ring_task *task = &ring->tasks.items[i];
        mt_code_word(coder, &task->id);
        task->name = mt_code_below(coder, task->name, mt_intern_limit(&ring->task_names));
        mt_coder_attempt(coder, mt_map_put(&ring->task_of, task->id, (uint32_t)i + 1));
    }
}

/* What budgets need to know about the edges of the data. */
static void code_edges(struct mt_coder *coder, struct mt_report *report)
{
    if (!coder->out)
        report->periods_since_ns = coder->trace->end_ns;
    if (coder->version < mt_unmatched_metrics->stored_since)
        return;
    mt_code_count(coder, &report->longest_stretch_ns);
    mt_code_near(coder, &report->gap_end_ns, 0);
    mt_code_near(coder, &report->loss_end_ns, 0);
    MT_CODE_EACH (coder, &report->unmatched.rows, i) {
        struct mt_report_row *row = &report->unmatched.rows.items[i];
        mt_code_name(coder, &row->name);
        code_metrics(coder, mt_unmatched_metrics, row);
        mt_coder_attempt(
            coder, mt_map_put(&report->unmatched.index, mt_map_key(0, row->name), (uint32_t)i + 1));
    }
}

void mt_code_report(struct mt_coder *coder, struct mt_report *report)
{
    code_edges(coder, report);
    code_rows(coder, &report->spans);
    for (size_t i = 0; i < report->spans.rows.count; i++)
        code_metrics(coder, mt_span_metrics, &report->spans.rows.items[i]);
    code_rows(coder, &report->subnames);
    code_rows(coder, &report->top_level);
    mt_code_count(coder, &report->losses);
    mt_code_count(coder, &report->shortest_gap_ns);
    MT_CODE_EACH (coder, &report->gaps, i) {
        struct mt_report_gap *gap = &report->gaps.items[i];
        mt_code_track_id(coder, &gap->track);
        mt_code_name(coder, &gap->after);
        mt_code_name(coder, &gap->before);
        mt_code_time(coder, &gap->ts_ns);
        mt_code_count(coder, &gap->dur_ns);
    }
    MT_CODE_EACH (coder, &report->tracks, id) {
        code_report_track(coder, &report->tracks.items[id]);
    }
    code_counters(coder, &report->counters);
    code_tasks(coder, &report->quiet);
}
