#include "analysis/merge.h"
#include "print/finding_json.h"
#include "print/report_waits.h"
#include "print/stats_json.h"

static void put_name(struct mt_json *json, const char *key, const struct mt_report *report,
                     mt_name_id name)
{
    mt_json_text(json, key, name ? mt_trace_name(report->trace, name).data : NULL);
}

/* Writes null if the member would be empty only because an older input lacks it. */
static bool put_if_unknown(struct mt_json *json, const char *key, const struct mt_report *report,
                           bool is_empty)
{
    bool unknown = is_empty && mt_report_has_old_input(report);
    if (unknown)
        mt_json_text(json, key, NULL);
    return unknown;
}

void mt_report_put_findings_json(struct mt_json *json, const struct mt_report *report)
{
    mt_json_bool(json, "has_old_input", mt_report_has_old_input(report));
    if (put_if_unknown(json, "findings", report, !report->findings.rows.count))
        return;
    mt_json_open(json, "findings", '[');
    for (size_t i = 0; i < report->findings.rows.count; i++)
        mt_finding_put_json(json, report->trace, &report->findings.rows.items[i]);
    mt_json_close(json, ']');
}

static void put_delay(struct mt_json *json, const char *key, const struct mt_delay *delay)
{
    mt_json_open(json, key, '{');
    mt_json_int(json, "count", delay->stats.count);
    mt_stats_put_json(json, &delay->stats);
    mt_json_known(json, "p99_ns", mt_stats_percentile(&delay->stats, 99));
    mt_json_int_if(json, "max_ts_ns", delay->stats.count, delay->max_ts_ns);
    mt_json_int(json, "cut_count", delay->cut_count);
    mt_json_int_if(json, "max_cut_ns", delay->cut_count, delay->max_cut_ns);
    mt_json_int_if(json, "max_cut_ts_ns", delay->cut_count, delay->max_cut_ts_ns);
    mt_stats_put_histogram(json, &delay->stats);
    mt_json_close(json, '}');
}

void mt_report_put_task_json(struct mt_json *json, const struct mt_report *report,
                             const struct mt_report_track *track)
{
    const struct mt_task_figures *task = &track->task;
    bool has_data = task->waits || task->delays[MT_RESPONSE].stats.count ||
                    task->delays[MT_RESPONSE].cut_count || task->delays[MT_JOB].cut_count;
    bool has_states = track->runnable_ns >= 0 && (has_data || !mt_report_has_old_input(report));
    mt_json_int_if(json, "priority", task->has_priority, task->priority);
    mt_json_int_if(json, "max_priority", task->has_priority, task->max_priority);
    if (task->lower_is_urgent)
        mt_json_bool(json, "lower_is_urgent", true);
    mt_json_int_if(json, "stack_size", task->stack_size, task->stack_size);
    mt_json_int_if(json, "stack_used", task->stack_used, task->stack_used);
    put_name(json, "waits_for", report, task->waits_for);
    mt_json_int_if(json, "waits", has_states, task->waits);
    mt_json_int_if(json, "max_wait_ns", has_states && task->waits, task->max_wait_ns);
    mt_json_int_if(json, "unseen_wakeups", has_states, task->unwoken);
    for (int kind = 0; kind < MT_DELAY_KINDS; kind++) {
        if (has_states)
            put_delay(json, mt_delay_key(kind), &task->delays[kind]);
        else
            mt_json_text(json, mt_delay_key(kind), NULL);
    }
}

static void put_use(struct mt_json *json, const char *key, const struct mt_report *report,
                    const struct mt_object_use *use, bool is_wait)
{
    if (use->dur_ns < 0) {
        mt_json_text(json, key, NULL);
        return;
    }
    mt_json_open(json, key, '{');
    mt_json_int(json, "ts_ns", use->ts_ns);
    mt_json_int(json, "dur_ns", use->dur_ns);
    mt_json_text(json, "quality", mt_quality_name(use->quality));
    put_name(json, "track", report, use->thread);
    put_name(json, "function", report, use->function);
    if (is_wait) {
        put_name(json, "holder", report, use->holder);
        put_name(json, "holder_function", report, use->holder_function);
    }
    mt_json_close(json, '}');
}

static void put_object(struct mt_json *json, const struct mt_report *report,
                       const struct mt_object_row *row)
{
    mt_json_open(json, NULL, '{');
    put_name(json, "name", report, row->name);
    mt_json_text(json, "kind", row->kind ? mt_object_kind_name(row->kind) : NULL);
    mt_json_int(json, "id", row->id);
    mt_json_int(json, "waits", row->waits);
    mt_json_int(json, "wait_ns", row->wait_ns);
    mt_json_known(json, "max_wait_ns", row->longest_wait.dur_ns);
    mt_json_int(json, "holds", row->holds);
    mt_json_int(json, "hold_ns", row->hold_ns);
    mt_json_known(json, "max_hold_ns", row->longest_hold.dur_ns);
    mt_json_known(json, "max_level", row->max_level);
    mt_json_known(json, "last_level", row->last_level);
    mt_json_int_if(json, "capacity", row->capacity, row->capacity);
    mt_json_int(json, "takes", row->takes);
    mt_json_int(json, "gives", row->gives);
    mt_json_int(json, "failed_sends", row->failed_sends);
    put_use(json, "longest_wait", report, &row->longest_wait, true);
    put_use(json, "longest_hold", report, &row->longest_hold, false);
    mt_json_close(json, '}');
}

static void put_heap_rows(struct mt_json *json, const struct mt_report *report)
{
    const struct mt_heap_use *heap = &report->heap;
    mt_json_open(json, "live", '[');
    for (size_t i = 0; i < heap->rows.count; i++) {
        const struct mt_heap_row *row = &heap->rows.items[i];
        if (!row->live_count)
            continue;
        mt_json_open(json, NULL, '{');
        put_name(json, "function", report, row->function);
        mt_json_int(json, "count", row->live_count);
        mt_json_int(json, "bytes", row->live_bytes);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
    mt_json_open(json, "allocated", '[');
    for (size_t i = 0; i < heap->rows.count; i++) {
        const struct mt_heap_row *row = &heap->rows.items[i];
        mt_json_open(json, NULL, '{');
        put_name(json, "function", report, row->function);
        mt_json_int(json, "count", row->allocations);
        mt_json_int(json, "bytes", row->allocated_bytes);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

static void put_objects(struct mt_json *json, const struct mt_report *report)
{
    if (put_if_unknown(json, "objects", report, !report->objects.rows.count))
        return;
    mt_json_open(json, "objects", '[');
    for (size_t i = 0; i < report->objects.rows.count; i++)
        put_object(json, report, &report->objects.rows.items[i]);
    mt_json_close(json, ']');
}

void mt_report_put_resources_json(struct mt_json *json, const struct mt_report *report)
{
    put_objects(json, report);
    const struct mt_heap_use *heap = &report->heap;
    if (!mt_heap_use_is_known(heap)) {
        mt_json_text(json, "heap", NULL);
        return;
    }
    mt_json_open(json, "heap", '{');
    mt_json_int(json, "peak_bytes", heap->peak_bytes);
    mt_json_int_if(json, "peak_ts_ns", heap->allocations, heap->peak_ts_ns);
    mt_json_int(json, "live_bytes", heap->live_bytes);
    mt_json_int(json, "allocations", heap->allocations);
    mt_json_int(json, "failed_allocations", heap->failed_allocations);
    mt_json_int(json, "frees", heap->frees);
    mt_json_int(json, "unmatched_frees", heap->unmatched_frees);
    mt_json_int(json, "unfollowed_blocks", heap->unfollowed_blocks);
    mt_json_int(json, "unfollowed_bytes", heap->unfollowed_bytes);
    put_heap_rows(json, report);
    mt_json_close(json, '}');
}
