/* Fills a report from the events of a trace. report.c works out the rest when it is finished. */
#include "analysis/report_waits.h"

/* `once` is false for a call whose time is already inside another call in the same row. */
static inline struct mt_error *add_call(struct mt_report_rows *rows, mt_name_id parent,
                                        mt_name_id name, const struct mt_span *span, bool once)
{
    struct mt_report_row *row;
    MT_TRY(mt_report_find_row(rows, parent, name, &row));
    if (!row->calls++ || span->total_ns > row->slowest.total_ns)
        row->slowest =
            (struct mt_report_call){span->total_ns, span->begin_ns, span->quality, span->path, 0};
    row->total_ns = mt_add_clamped(row->total_ns, once ? span->total_ns : 0);
    row->self_ns = mt_add_clamped(row->self_ns, span->self_ns);
    row->cpu_unknown |= span->cpu_ns == MT_UNKNOWN_NS;
    row->cpu_ns = mt_add_clamped(row->cpu_ns, once ? span->cpu_ns : 0);
    row->self_cpu_ns = mt_add_clamped(row->self_cpu_ns, span->self_cpu_ns);
    row->max_cpu_ns = MT_MAX(row->max_cpu_ns, span->cpu_ns);
    row->estimated_calls += span->quality != MT_VALID;
    return span->whole ? mt_stats_add(&row->stats, span->total_ns) : NULL;
}

static struct mt_error *begin_top_level(struct mt_report *report, const struct mt_span *span)
{
    struct mt_report_track *track = &report->tracks.items[span->track];
    enum mt_track_kind kind = mt_trace_track(report->trace, span->track)->kind;
    /* If data was lost since the last span, something else may have run in between. */
    bool follows = track->runs++ && track->last_losses == report->losses;
    if (kind == MT_TRACK_INTERRUPT && follows && track->last_begin_valid &&
        span->quality != MT_DEGRADED)
        MT_TRY(mt_stats_add(&track->periods, span->begin_ns - track->last_begin_ns));
    track->last_begin_ns = span->begin_ns;

    mt_track_id home = mt_trace_track(report->trace, span->track)->home;
    if (home)
        report->tracks.items[home].open_elsewhere++;
    if (kind != MT_TRACK_THREAD || !follows || track->open_elsewhere ||
        (report->losses && track->last_end_ns < report->lost_until_ns))
        return NULL;
    struct mt_report_gap gap = {span->track, track->last_name, span->name, track->last_end_ns,
                                span->begin_ns - track->last_end_ns};
    if (gap.dur_ns <= 0 || gap.dur_ns < report->shortest_gap_ns)
        return NULL;
    return mt_report_add_gap(report, gap);
}

static struct mt_error *end_top_level(struct mt_report *report, const struct mt_event *event,
                                      const struct mt_span *span)
{
    struct mt_report_track *track = &report->tracks.items[span->track];
    enum mt_track_kind kind = mt_trace_track(report->trace, span->track)->kind;
    mt_track_id home = mt_trace_track(report->trace, span->track)->home;
    struct mt_report_track *covered = home ? &report->tracks.items[home] : track;
    covered->open_elsewhere -= home != 0;
    covered->last_name = span->name;
    covered->last_end_ns = event->ts_ns;
    covered->last_losses = report->losses;
    track->last_begin_valid = span->whole;
    if (kind == MT_TRACK_INTERRUPT && span->whole)
        return mt_stats_add(&track->durations, span->total_ns);
    return kind == MT_TRACK_THREAD ? add_call(&report->top_level, 0, span->name, span, true) : NULL;
}

/* Counts the open calls that have this name and subname on the track. Sets *alone if no other one
 * is open. */
static struct mt_error *nest_subname(struct mt_report *report, const struct mt_span *span,
                                     bool begins, bool *alone)
{
    uint64_t key = mt_hash_mix(mt_map_key(span->name, span->subname)) ^ span->track;
    if (!begins) /* a subname that only the end carries was not counted at the begin */
        mt_map_count_down(&report->open_subnames, key);
    *alone = !mt_map_get(&report->open_subnames, key);
    return begins ? mt_map_count_up(&report->open_subnames, key) : NULL;
}

/* While one CPU's data is missing, the thread may move there and make calls that are not seen. */
static bool starts_a_period(const struct mt_report *report, const struct mt_span *span)
{
    return !span->nested && span->quality != MT_DEGRADED &&
           (!report->losses || span->begin_ns >= report->lost_until_ns);
}

/* Records what is not known about a call that is not whole. */
static struct mt_error *add_partial_call(struct mt_report *report, const struct mt_event *end,
                                         const struct mt_span *span)
{
    struct mt_report_row *row;
    MT_TRY(mt_report_find_row(&report->spans, 0, span->name, &row));
    int64_t elapsed_ns = MT_MAX(end->ts_ns - span->begin_ns, span->total_ns);
    bool end_seen = !(end->flags & MT_EVENT_SYNTHETIC);
    bool unfinished = end->flags & MT_EVENT_TRUNCATED;
    bool spans_gap = span->quality == MT_DEGRADED && span->begin_ns < report->gap_end_ns;
    bool unwound = !end_seen && !unfinished && end->quality == MT_ESTIMATED;
    mt_metric_add_optional(&row->unfinished_calls, unfinished);
    if (!unwound && !(spans_gap && end_seen)) {
        mt_metric_add_optional(&row->overlong_calls,
                               !row->stats.count || elapsed_ns > row->stats.max);
        row->max_cut_ns = MT_MAX(row->max_cut_ns, elapsed_ns);
    }
    if (!spans_gap)
        return NULL;
    mt_metric_add_optional(&row->gap_ns, span->nested ? 0 : elapsed_ns - span->total_ns);
    row->max_with_gaps_ns = MT_MAX(row->max_with_gaps_ns, elapsed_ns);
    if (!end_seen || span->begin_ns < report->loss_end_ns) {
        mt_metric_add_optional(&row->guessed_calls, 1);
        mt_metric_add_optional(&row->guessed_ns, span->nested ? 0 : span->total_ns);
        row->max_guessed_ns = MT_MAX(row->max_guessed_ns, span->total_ns);
    }
    return NULL;
}

/* The selection passes on such an end whatever its name, because it has no place in a stack. */
static struct mt_error *add_unmatched_end(struct mt_report *report, const struct mt_event *end)
{
    const struct mt_selection *selection = &report->trace->selection;
    const char *name = mt_trace_name(report->trace, end->name).data;
    if (!end->name || mt_names_match(selection->excluded, name) ||
        (selection->focus.count && !mt_names_match(selection->focus, name)))
        return NULL;
    struct mt_report_row *row;
    MT_TRY(mt_report_find_row(&report->unmatched, 0, end->name, &row));
    int64_t open_ns = MT_MAX(end->ts_ns - mt_report_data_since_ns(report), 0);
    row->calls++;
    row->total_ns = mt_add_clamped(row->total_ns, open_ns);
    row->max_cut_ns = MT_MAX(row->max_cut_ns, open_ns);
    return NULL;
}

static struct mt_error *add_span(struct mt_report *report, const struct mt_event *event,
                                 const struct mt_span *span)
{
    bool begins = event->kind == MT_EVENT_BEGIN;
    bool alone = true;
    if (!mt_ui_watch_ignores(&report->ui, event))
        MT_TRY(mt_ui_watch_add(&report->ui, event, span));
    if (span->subname)
        MT_TRY(nest_subname(report, span, begins, &alone));
    if (begins && !(event->flags & MT_EVENT_SYNTHETIC) && starts_a_period(report, span))
        MT_TRY(mt_periods_add(&report->periods, span->name, span->track, span->begin_ns));
    if (!(event->flags & MT_EVENT_SYNTHETIC))
        MT_TRY(mt_quiet_tasks_note(&report->quiet, span->track, MT_CALLED));
    if (begins)
        return span->depth ? NULL : begin_top_level(report, span);

    MT_TRY(add_call(&report->spans, 0, span->name, span, !span->nested));
    if (!span->whole)
        MT_TRY(add_partial_call(report, event, span));
    if (span->subname)
        MT_TRY(add_call(&report->subnames, span->name, span->subname, span, alone));
    if (event->flags & MT_EVENT_TRUNCATED) {
        struct mt_report_track *track = &report->tracks.items[span->track];
        if (track->last_stack_losses != report->losses)
            track->last_stack.count = 0;
        track->last_stack_losses = report->losses;
        MT_TRY(MT_VEC_PUSH(
            &track->last_stack,
            (struct mt_report_frame){span->name, span->subname, span->quality, span->begin_ns}));
    }
    return span->depth ? NULL : end_top_level(report, event, span);
}

static struct mt_error *add_gap(struct mt_report *report, const struct mt_event *gap)
{
    MT_TRY(mt_report_end_periods(report, gap->ts_ns, !gap->track));
    int64_t end_ns = gap->ts_ns + gap->dur_ns;
    bool in_calls = mt_trace_gap_is_in_calls(report->trace, gap);
    if (!gap->track || (!in_calls && gap->flags & MT_EVENT_AFTER_LOSS)) {
        struct mt_wait_judge judge = mt_report_judge(report, gap->ts_ns);
        judge.goes_on = true;
        MT_TRY(mt_judge_data(judge, &report->heap));
        mt_report_lose_waits(report);
    }
    if (!in_calls)
        report->lost_until_ns = report->losses++ ? MT_MAX(report->lost_until_ns, end_ns) : end_ns;
    if (in_calls || !gap->track) {
        report->gap_end_ns = MT_MAX(report->gap_end_ns, end_ns);
        if (!(gap->flags & MT_EVENT_SAME_RUN) || gap->flags & MT_EVENT_AFTER_LOSS)
            report->loss_end_ns = MT_MAX(report->loss_end_ns, end_ns);
    }
    report->follows_restart = gap->flags & MT_EVENT_RESTART && !(gap->flags & MT_EVENT_SAME_RUN);
    report->follows_wrap =
        gap->flags & MT_EVENT_RESTART && mt_trace_source(report->trace, gap->source)->cut_stacks;
    if (report->follows_wrap)
        mt_quiet_tasks_restart(&report->quiet, report->trace, gap->source);
    return NULL;
}

static struct mt_error *add_event(void *state, const struct mt_event *event,
                                  const struct mt_span *span)
{
    struct mt_report *report = state;
    if (span) {
        MT_TRY(MT_VEC_COVER(&report->tracks, span->track));
        struct mt_report_track *track = &report->tracks.items[span->track];
        track->used |= event->kind != MT_EVENT_STATE || span->total_ns > 0;
        if (event->kind == MT_EVENT_BEGIN || event->kind == MT_EVENT_END)
            return add_span(report, event, span);
        if (event->kind == MT_EVENT_SAMPLE) {
            track->samples++;
            track->weight = mt_add_clamped(track->weight, event->weight);
            report->weight = mt_add_clamped(report->weight, event->weight);
        }
    }
    switch (event->kind) {
    case MT_EVENT_END:
        return add_unmatched_end(report, event);
    case MT_EVENT_GAP:
        MT_TRY(mt_ui_watch_add(&report->ui, event, span));
        return add_gap(report, event);
    case MT_EVENT_COUNTER:
        MT_TRY(mt_ui_watch_add(&report->ui, event, span));
        return mt_trace_track(report->trace, event->track)->derived
                   ? NULL
                   : mt_counters_add_event(&report->counters, report->trace, event);
    case MT_EVENT_STATE:
    case MT_EVENT_PRIORITY:
    case MT_EVENT_TAKE:
    case MT_EVENT_GIVE:
    case MT_EVENT_FULL:
        return mt_report_add_scheduling(report, event, span);
    case MT_EVENT_ALLOC:
    case MT_EVENT_FREE:
        return mt_heap_use_add(&report->heap, report->trace, event, span,
                               mt_report_data_since_ns(report));
    case MT_EVENT_SWITCH:
        return mt_quiet_tasks_note(&report->quiet, event->thread, MT_RAN);
    case MT_EVENT_INSTANT:
        MT_TRY(mt_ui_watch_add(&report->ui, event, span));
        return mt_quiet_tasks_note(&report->quiet, event->track, MT_RAN);
    default:
        return NULL;
    }
}

struct mt_sink mt_report_sink(struct mt_report *report)
{
    return (struct mt_sink){add_event, report};
}
