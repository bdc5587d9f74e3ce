#include "analysis/task_figures.h"

const char *mt_delay_key(enum mt_delay_kind kind)
{
    static const char *const keys[] = {"latency", "response", "job"};
    return keys[kind];
}

/* Tells whether the event's time is the one at which the state really changed. */
static bool is_exact(const struct mt_trace *trace, const struct mt_event *event)
{
    if (event->state == MT_STATE_UNKNOWN || event->flags & MT_EVENT_CARRIED_IN)
        return false;
    return event->quality == MT_VALID || (event->quality == MT_ESTIMATED &&
                                          mt_trace_source(trace, event->source)->corrected_times);
}

static void note_cut(struct mt_delay *delay, int64_t count, int64_t ts_ns, int64_t dur_ns)
{
    if (count && (!delay->cut_count || dur_ns > delay->max_cut_ns)) {
        delay->max_cut_ns = dur_ns;
        delay->max_cut_ts_ns = ts_ns;
    }
    delay->cut_count = mt_add_clamped(delay->cut_count, count);
}

static struct mt_error *end_delay(struct mt_delay *delay, struct mt_open_delay *open, int64_t ts_ns,
                                  bool exact)
{
    if (!open->open)
        return NULL;
    open->open = false;
    int64_t dur_ns = ts_ns - open->begin_ns;
    if (!open->whole || !exact) {
        note_cut(delay, 1, open->begin_ns, dur_ns);
        return NULL;
    }
    if (!delay->stats.count || dur_ns > delay->stats.max)
        delay->max_ts_ns = open->begin_ns;
    return mt_stats_add(&delay->stats, dur_ns);
}

static void count_wait(struct mt_task_figures *figures, const struct mt_event *event,
                       const struct mt_span *stretch)
{
    if (!stretch || (stretch->state != MT_SLEEPING && stretch->state != MT_BLOCKED) ||
        (event->state != MT_RUNNABLE && event->state != MT_RUNNING))
        return;
    figures->waits++;
    figures->max_wait_ns = MT_MAX(figures->max_wait_ns, stretch->total_ns);
    figures->unwoken += !(event->flags & MT_EVENT_WOKEN);
}

struct mt_error *mt_task_figures_add_state(struct mt_task_figures *figures,
                                           struct mt_open_delays *open,
                                           const struct mt_trace *trace,
                                           const struct mt_event *event,
                                           const struct mt_span *stretch, bool for_lock)
{
    bool exact = is_exact(trace, event);
    bool woken = event->flags & MT_EVENT_WOKEN;
    bool active = event->state == MT_RUNNABLE || event->state == MT_RUNNING;
    const bool inside[MT_DELAY_KINDS] = {
        [MT_LATENCY] = event->state == MT_RUNNABLE && (woken || open->of[MT_LATENCY].open),
        [MT_RESPONSE] = active,
        [MT_JOB] = active || for_lock,
    };
    count_wait(figures, event, stretch);
    for (int kind = 0; kind < MT_DELAY_KINDS; kind++) {
        struct mt_open_delay *delay = &open->of[kind];
        /* A thread that is suspended before it runs has not had its latency yet. */
        bool reached = kind != MT_LATENCY || event->state == MT_RUNNING;
        if (!inside[kind])
            MT_TRY(end_delay(&figures->delays[kind], delay, event->ts_ns, exact && reached));
        else if (!delay->open)
            *delay = (struct mt_open_delay){true, exact && woken, event->ts_ns};
    }
    return NULL;
}

struct mt_error *mt_task_figures_merge(struct mt_task_figures *sum,
                                       const struct mt_task_figures *later)
{
    for (int kind = 0; kind < MT_DELAY_KINDS; kind++) {
        struct mt_delay *delay = &sum->delays[kind];
        const struct mt_delay *part = &later->delays[kind];
        if (mt_stats_max(&part->stats) > mt_stats_max(&delay->stats))
            delay->max_ts_ns = part->max_ts_ns;
        mt_stats_merge(&delay->stats, &part->stats);
        MT_TRY(mt_stats_merge_histogram(&delay->stats, &part->stats));
        note_cut(delay, part->cut_count, part->max_cut_ts_ns, part->max_cut_ns);
    }
    sum->unwoken = mt_add_clamped(sum->unwoken, later->unwoken);
    sum->waits = mt_add_clamped(sum->waits, later->waits);
    sum->max_wait_ns = MT_MAX(sum->max_wait_ns, later->max_wait_ns);
    if (later->has_priority) {
        if (!sum->has_priority || sum->lower_is_urgent != later->lower_is_urgent ||
            mt_task_is_more_urgent(later, later->max_priority, sum->max_priority))
            sum->max_priority = later->max_priority;
        sum->lower_is_urgent = later->lower_is_urgent;
        sum->priority = later->priority;
        sum->has_priority = true;
    }
    if (later->stack_used > sum->stack_used ||
        (later->stack_used == sum->stack_used && later->stack_size > sum->stack_size)) {
        sum->stack_used = later->stack_used;
        sum->stack_size = later->stack_size;
    }
    sum->waits_for = later->waits_for;
    return NULL;
}

void mt_task_figures_deinit(struct mt_task_figures *figures)
{
    for (int kind = 0; kind < MT_DELAY_KINDS; kind++)
        mt_stats_deinit(&figures->delays[kind].stats);
}
