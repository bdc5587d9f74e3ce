/* The part of a summary that holds the findings, the figures of tasks, the objects and the heap.
 *
 * A gap lies between any two pieces of a recording, and it ends every state, hold and block. So
 * nothing is under way, and of the schedule, only what outlasts a gap is stored. */
#include "capture/summary_parts.h"

/* Codes a time that is 0 while there is none. */
static void code_optional_time(struct mt_coder *coder, int64_t *ts_ns)
{
    if (mt_code_below(coder, *ts_ns != 0, 2))
        mt_code_time(coder, ts_ns);
}

static void code_delay(struct mt_coder *coder, struct mt_delay *delay)
{
    mt_code_stats(coder, &delay->stats);
    code_optional_time(coder, &delay->max_ts_ns);
    mt_code_calls(coder, &delay->cut_count, 0);
    mt_code_count(coder, &delay->max_cut_ns);
    code_optional_time(coder, &delay->max_cut_ts_ns);
}

/* The size and use of the stack are in the trace. */
static void code_task(struct mt_coder *coder, struct mt_task_figures *task)
{
    for (int kind = 0; kind < MT_DELAY_KINDS; kind++)
        code_delay(coder, &task->delays[kind]);
    mt_code_calls(coder, &task->unwoken, 0);
    mt_code_calls(coder, &task->waits, 0);
    mt_code_count(coder, &task->max_wait_ns);
    enum { NO_PRIORITY, COUNTS_UP, COUNTS_DOWN, SCALES };
    uint32_t scale = task->lower_is_urgent ? COUNTS_DOWN : COUNTS_UP;
    scale = mt_code_below(coder, task->has_priority ? scale : NO_PRIORITY, SCALES);
    task->has_priority = scale != NO_PRIORITY;
    task->lower_is_urgent = scale == COUNTS_DOWN;
    mt_code_near(coder, &task->priority, 0);
    mt_code_near(coder, &task->max_priority, task->priority);
    mt_code_name(coder, &task->waits_for);
}

static void code_finding(struct mt_coder *coder, struct mt_findings *findings,
                         struct mt_finding finding)
{
    finding.kind = mt_code_below(coder, finding.kind, MT_FINDING_KINDS);
    mt_code_name(coder, &finding.thread);
    mt_code_name(coder, &finding.subject);
    mt_code_calls(coder, &finding.count, 0);
    mt_code_time(coder, &finding.ts_ns);
    mt_code_count(coder, &finding.dur_ns);
    mt_code_quality(coder, &finding.quality);
    mt_coder_attempt(coder, mt_buf_error(&finding.text));
    struct mt_str words = mt_buf_str(&finding.text);
    mt_code_text(coder, &words);
    struct mt_buf *text = NULL;
    if (!coder->out)
        mt_coder_attempt(coder, mt_findings_add(findings, finding, &text));
    if (text)
        mt_buf_add(text, words);
}

static void code_use(struct mt_coder *coder, struct mt_object_use *use, int64_t count)
{
    if (!count) {
        use->dur_ns = -1;
        return;
    }
    mt_code_count(coder, &use->dur_ns);
    mt_code_time(coder, &use->ts_ns);
    mt_code_quality(coder, &use->quality);
    mt_code_name(coder, &use->thread);
    mt_code_name(coder, &use->function);
    mt_code_name(coder, &use->holder);
    mt_code_name(coder, &use->holder_function);
}

static void code_object(struct mt_coder *coder, struct mt_objects *objects,
                        struct mt_object_row row)
{
    mt_code_name(coder, &row.name);
    row.kind = mt_code_below(coder, row.kind, MT_SIGNAL + 1);
    mt_code_near(coder, &row.id, 0);
    mt_code_count(coder, &row.capacity);
    int64_t *counts[] = {&row.takes, &row.gives, &row.failed_sends, &row.waits, &row.holds};
    for (size_t i = 0; i < MT_COUNT(counts); i++)
        mt_code_calls(coder, counts[i], 0);
    mt_code_count(coder, &row.wait_ns);
    mt_code_count(coder, &row.hold_ns);
    mt_code_from(coder, &row.max_level, -1);
    mt_code_from(coder, &row.last_level, -1);
    code_use(coder, &row.longest_wait, row.waits);
    code_use(coder, &row.longest_hold, row.holds);
    if (!coder->out)
        mt_coder_attempt(coder, mt_objects_merge(objects, &row));
}

static void code_heap(struct mt_coder *coder, struct mt_heap_use *heap)
{
    int64_t *counts[] = {&heap->allocations,     &heap->failed_allocations, &heap->frees,
                         &heap->unmatched_frees, &heap->unfollowed_blocks,  &heap->unfollowed_bytes,
                         &heap->peak_bytes,      &heap->live_bytes};
    for (size_t i = 0; i < MT_COUNT(counts); i++)
        mt_code_calls(coder, counts[i], 0);
    code_optional_time(coder, &heap->peak_ts_ns);
    MT_CODE_EACH (coder, &heap->rows, i) {
        struct mt_heap_row *row = &heap->rows.items[i];
        mt_code_name(coder, &row->function);
        mt_code_calls(coder, &row->allocations, 0);
        mt_code_calls(coder, &row->allocated_bytes, 0);
        mt_code_calls(coder, &row->live_count, 0);
        mt_code_calls(coder, &row->live_bytes, 0);
        mt_coder_attempt(coder, mt_map_put(&heap->index, row->function, (uint32_t)i + 1));
    }
}

static void code_schedule(struct mt_coder *coder, struct mt_schedule *schedule)
{
    MT_CODE_EACH (coder, &schedule->tracks, id) {
        struct mt_schedule_track *thread = mt_schedule_track(schedule, (mt_track_id)id);
        mt_coder_require(coder, id <= coder->trace->tracks.count);
        mt_code_path_id(coder, &thread->path);
        mt_code_bool(coder, &thread->has_priority);
        mt_code_int32(coder, &thread->priority);
        code_optional_time(coder, &thread->ran_until_ns);
    }
    mt_code_bool(coder, &schedule->several_cpus);
    schedule->runs = mt_code_below(coder, schedule->runs % MT_RECENT_RUNS, MT_RECENT_RUNS);
    for (size_t i = 0; i < MT_RECENT_RUNS; i++) {
        struct mt_recent_run *run = &schedule->recent[i];
        mt_code_track_id(coder, &run->thread);
        if (!run->thread)
            continue;
        mt_code_time(coder, &run->end_ns);
        mt_code_count(coder, &run->dur_ns);
        if (mt_coder_is_intact(coder))
            run->dur_ns = MT_MIN(run->dur_ns, run->end_ns - coder->trace->begin_ns);
    }
}

void mt_code_waits(struct mt_coder *coder, struct mt_report *report)
{
    if (coder->version < MT_WAITS_SINCE) /* see mt_report_has_old_input() */
        return;
    for (size_t id = 0; id < report->tracks.count && mt_coder_is_intact(coder); id++)
        code_task(coder, &report->tracks.items[id].task);
    struct mt_findings *findings = &report->findings;
    size_t count = mt_code_bits(coder, findings->rows.count);
    for (size_t i = 0; i < count && mt_coder_is_intact(coder); i++)
        code_finding(coder, findings,
                     coder->out ? findings->rows.items[i] : (struct mt_finding){0});
    struct mt_objects *objects = &report->objects;
    count = mt_code_bits(coder, objects->rows.count);
    for (size_t i = 0; i < count && mt_coder_is_intact(coder); i++)
        code_object(coder, objects,
                    coder->out ? objects->rows.items[i] : (struct mt_object_row){0});
    code_heap(coder, &report->heap);
    code_schedule(coder, &report->schedule);
}
