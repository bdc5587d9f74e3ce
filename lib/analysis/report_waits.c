#include "analysis/report_waits.h"

static struct mt_error *add_wait(struct mt_report *report, const struct mt_span *wait)
{
    const struct mt_trace *trace = report->trace;
    const struct mt_schedule_track *thread = mt_schedule_track(&report->schedule, wait->track);
    struct mt_object_use use = {.dur_ns = wait->total_ns,
                                .ts_ns = wait->begin_ns,
                                .quality = wait->quality,
                                .thread = mt_trace_track(trace, wait->track)->name,
                                .function = mt_trace_path_name(trace, wait->path)};
    if (thread->holders.leader) {
        use.holder = mt_trace_track(trace, thread->holders.leader)->name;
        use.holder_function = mt_trace_path_name(trace, thread->holder_path);
    }
    return mt_objects_add_wait(&report->objects, trace, wait->object, &use);
}

static struct mt_error *add_state(struct mt_report *report, const struct mt_wait_judge *judge,
                                  const struct mt_event *event, const struct mt_span *stretch)
{
    struct mt_schedule *schedule = &report->schedule;
    struct mt_task_figures *figures = &report->tracks.items[event->track].task;
    MT_TRY(mt_judge_stretch(judge, event, stretch, figures));
    if (stretch && stretch->object)
        MT_TRY(add_wait(report, stretch));
    /* A task that runs and then waits again does not hang in a call. */
    if (stretch && (event->state == MT_SLEEPING || event->state == MT_BLOCKED) &&
        stretch->state == MT_RUNNING)
        MT_TRY(mt_quiet_tasks_note(&report->quiet, event->track, MT_CALLED));
    MT_TRY(mt_schedule_apply(schedule, event));
    if (!(event->flags & MT_EVENT_TRUNCATED))
        figures->waits_for = event->object ? mt_trace_track(report->trace, event->object)->name : 0;
    return mt_task_figures_add_state(figures, &mt_schedule_track(schedule, event->track)->delays,
                                     report->trace, event, stretch,
                                     mt_schedule_waits_for_lock(schedule, event->track));
}

/* Some kernels do not tell inheritance from other changes, so a rise during a hold is taken for it.
 */
static void add_priority(struct mt_report *report, const struct mt_event *event)
{
    struct mt_report_track *track = &report->tracks.items[event->track];
    struct mt_task_figures *figures = &track->task;
    bool holds = mt_schedule_track(&report->schedule, event->track)->held;
    const struct mt_source *source = mt_trace_source(report->trace, event->source);
    int64_t own = mt_source_priority(source, event->own_priority);
    int64_t current = mt_source_priority(source, event->priority);
    figures->lower_is_urgent = source->negated_priorities;
    if (!figures->has_priority || !holds || mt_task_is_more_urgent(figures, figures->priority, own))
        figures->priority = own;
    if (!figures->has_priority || mt_task_is_more_urgent(figures, current, figures->max_priority))
        figures->max_priority = current;
    figures->has_priority = true;
    /* A firmware lists all its tasks. A kernel trace may only mention a thread. */
    track->used |= source->has_waits;
}

struct mt_error *mt_report_add_scheduling(struct mt_report *report, const struct mt_event *event,
                                          const struct mt_span *span)
{
    MT_TRY(MT_VEC_COVER(&report->tracks, event->track));
    MT_TRY(mt_schedule_advance(&report->schedule, event->ts_ns));
    struct mt_wait_judge judge = mt_report_judge(report, event->ts_ns);
    if (event->kind == MT_EVENT_STATE)
        return add_state(report, &judge, event, span);
    if (event->kind == MT_EVENT_PRIORITY) {
        add_priority(report, event);
    } else {
        MT_TRY(mt_judge_object(&judge, event));
        MT_TRY(mt_objects_add_event(&report->objects, report->trace, event, span));
    }
    return mt_schedule_apply(&report->schedule, event);
}

void mt_report_lose_waits(struct mt_report *report)
{
    mt_heap_use_lose(&report->heap);
    for (size_t i = 0; i < report->tracks.count; i++)
        report->tracks.items[i].task.waits_for = 0;
    mt_schedule_forget_objects(&report->schedule);
}
