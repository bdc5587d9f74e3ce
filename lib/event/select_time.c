/* The steps that select by time. They rely on readers giving all events in time order. */
#include "event/select.h"

static bool ends_a_span(const struct mt_event *event)
{
    return event->kind == MT_EVENT_END && !(event->flags & MT_EVENT_UNMATCHED);
}

static struct mt_error *pass_on_decided(struct mt_select_long *select, int64_t now_ns)
{
    for (; select->first < select->queue.count; select->first++) {
        struct mt_waiting_event *waiting = &select->queue.items[select->first];
        if (waiting->fate == MT_UNDECIDED &&
            now_ns - waiting->event.ts_ns < select->step.selection->min_time.ns)
            break;
        const struct mt_event *event = &waiting->event;
        struct mt_open_begins *track = &select->tracks.items[event->track];
        if (event->kind == MT_EVENT_BEGIN || event->kind == MT_EVENT_END)
            track->in_dropped = event->kind == MT_EVENT_BEGIN && waiting->fate == MT_DROPPED;
        if (event->kind == MT_EVENT_DEPENDENCY && track->in_dropped)
            waiting->fate = MT_DROPPED;
        if (waiting->fate != MT_DROPPED)
            MT_TRY(select->step.emit(select->step.emit_state, &waiting->event));
        mt_event_release(&waiting->event);
    }
    if (select->first * 2 > select->queue.count) {
        select->queue.count -= select->first;
        memmove(select->queue.items, select->queue.items + select->first,
                select->queue.count * sizeof *select->queue.items);
        select->passed += select->first;
        select->first = 0;
    }
    return NULL;
}

struct mt_error *mt_select_long_event(void *state, const struct mt_event *event)
{
    struct mt_select_long *select = state;
    if (event->kind == MT_EVENT_SAMPLE)
        return mt_error_usage("%s: samples have weights and no durations; leave out --min-time",
                              select->step.trace->name);
    MT_TRY(MT_VEC_COVER(&select->tracks, event->track));
    struct mt_open_begins *open = &select->tracks.items[event->track];
    struct mt_waiting_event waiting = {*event,
                                       event->kind == MT_EVENT_BEGIN ? MT_UNDECIDED : MT_KEPT};
    if (event->kind == MT_EVENT_BEGIN)
        MT_TRY(MT_VEC_PUSH(&open->numbers, select->passed + select->queue.count));
    uint64_t begin = ends_a_span(event) ? open->numbers.items[--open->numbers.count] : 0;
    if (ends_a_span(event) && begin >= select->passed + select->first) {
        struct mt_waiting_event *first = &select->queue.items[begin - select->passed];
        waiting.fate = event->ts_ns - first->event.ts_ns < select->step.selection->min_time.ns
                           ? MT_DROPPED
                           : MT_KEPT;
        first->fate = waiting.fate;
    }
    MT_TRY(MT_VEC_RESERVE(&select->queue, select->queue.count + 1));
    MT_TRY(mt_event_hold(&waiting.event));
    select->queue.items[select->queue.count++] = waiting;
    return pass_on_decided(select, event->ts_ns);
}

void mt_select_long_deinit(struct mt_select_long *select)
{
    for (size_t i = select->first; i < select->queue.count; i++)
        mt_event_release(&select->queue.items[i].event);
    for (size_t i = 0; i < select->tracks.count; i++)
        MT_VEC_FREE(&select->tracks.items[i].numbers);
    MT_VEC_FREE(&select->queue);
    MT_VEC_FREE(&select->tracks);
}

static struct mt_error *emit_at_edge(const struct mt_select_window *select, struct mt_event event,
                                     int64_t ts_ns)
{
    if (event.ts_ns != ts_ns) {
        event.quality = MT_MAX(event.quality, MT_ESTIMATED);
        event.flags |= MT_EVENT_SYNTHETIC | MT_EVENT_CARRIED_IN;
    }
    if (event.kind == MT_EVENT_GAP)
        event.dur_ns = MT_MIN(event.ts_ns + event.dur_ns, select->to_ns) - ts_ns;
    event.ts_ns = ts_ns;
    return select->step.emit(select->step.emit_state, &event);
}

static bool is_gap_into_window(const struct mt_select_window *select, const struct mt_event *event)
{
    return event->kind == MT_EVENT_GAP && event->ts_ns + event->dur_ns > select->from_ns;
}

static bool is_waiting(const struct mt_window_track *track)
{
    return track->has_standing && track->standing.kind == MT_EVENT_STATE &&
           (track->standing.state == MT_SLEEPING || track->standing.state == MT_BLOCKED);
}

/* Begins the calls, gaps, states, holds, values and stretches on CPUs that were under way. */
static struct mt_error *enter_window(struct mt_select_window *select)
{
    select->place = MT_INSIDE;
    for (size_t id = 0; id < select->tracks.count; id++) {
        struct mt_window_track *track = &select->tracks.items[id];
        for (size_t i = 0; i < track->open.count; i++)
            MT_TRY(emit_at_edge(select, track->open.items[i], select->from_ns));
    }
    for (size_t id = 0; id < select->sources.count; id++)
        if (is_gap_into_window(select, &select->sources.items[id].gap))
            MT_TRY(emit_at_edge(select, select->sources.items[id].gap, select->from_ns));
    /* What a wait means depends on how its object stands. */
    for (size_t id = 0; id < select->tracks.count; id++) {
        struct mt_window_track *track = &select->tracks.items[id];
        if (track->has_standing &&
            (track->standing.kind == MT_EVENT_TAKE || track->standing.kind == MT_EVENT_GIVE)) {
            MT_TRY(emit_at_edge(select, track->standing, select->from_ns));
            track->has_standing = false;
        }
    }
    for (size_t id = 0; id < select->tracks.count; id++) {
        const struct mt_window_track *track = &select->tracks.items[id];
        struct mt_event standing = track->standing;
        if (standing.kind == MT_EVENT_COUNTER) {
            standing.args = &track->value;
            standing.arg_count = 1;
        }
        if (track->priority.kind == MT_EVENT_PRIORITY)
            MT_TRY(emit_at_edge(select, track->priority, select->from_ns));
        if (track->has_standing)
            MT_TRY(emit_at_edge(select, standing, select->from_ns));
        if (is_waiting(track) && track->reason.kind == MT_EVENT_WAIT_REASON)
            MT_TRY(emit_at_edge(select, track->reason, select->from_ns));
        if (is_gap_into_window(select, &track->gap))
            MT_TRY(emit_at_edge(select, track->gap, select->from_ns));
    }
    return NULL;
}

static struct mt_error *leave_window(struct mt_select_window *select)
{
    select->place = MT_AFTER;
    struct mt_event end = {.kind = MT_EVENT_END,
                           .quality = MT_ESTIMATED,
                           .flags = MT_EVENT_SYNTHETIC | MT_EVENT_TRUNCATED,
                           .ts_ns = select->to_ns};
    for (; end.track < select->tracks.count; end.track++) {
        struct mt_window_track *track = &select->tracks.items[end.track];
        while (track->open.count) {
            end.name = MT_VEC_LAST(&track->open)->name;
            end.source = MT_VEC_LAST(&track->open)->source;
            mt_event_release(&track->open.items[--track->open.count]);
            MT_TRY(select->step.emit(select->step.emit_state, &end));
        }
    }
    return NULL;
}

/* Updates the open calls, and the latest switch, state, value and gap, for the window's edges. */
static struct mt_error *remember(struct mt_select_window *select, const struct mt_event *event)
{
    struct mt_window_track *track = &select->tracks.items[event->track];
    struct mt_event kept = *event;
    if (select->place == MT_INSIDE || event->kind != MT_EVENT_BEGIN)
        kept.arg_count = 0;
    if (event->kind == MT_EVENT_BEGIN) {
        MT_TRY(MT_VEC_RESERVE(&track->open, track->open.count + 1));
        MT_TRY(mt_event_hold(&kept));
        track->open.items[track->open.count++] = kept;
    } else if (ends_a_span(event)) {
        mt_event_release(&track->open.items[--track->open.count]);
    } else if (event->kind == MT_EVENT_GAP && !event->track) {
        for (mt_track_id id = 1; id < select->tracks.count; id++)
            if (mt_trace_track(select->step.trace, id)->source == event->source)
                select->tracks.items[id].has_standing = false;
        select->sources.items[event->source].gap = kept;
    } else if (event->kind == MT_EVENT_GAP) {
        track->gap = kept;
        track->has_standing &= track->standing.kind != MT_EVENT_SWITCH;
    } else if (event->kind == MT_EVENT_PRIORITY) {
        track->priority = kept;
    } else if (event->kind == MT_EVENT_WAIT_REASON) {
        track->reason = kept;
    } else if (event->kind == MT_EVENT_COUNTER || event->kind == MT_EVENT_STATE ||
               event->kind == MT_EVENT_TAKE || event->kind == MT_EVENT_GIVE ||
               (event->kind == MT_EVENT_SWITCH && !(event->flags & MT_EVENT_NO_HANDOVER))) {
        track->standing = kept;
        track->reason.kind = MT_EVENT_STATE;
        track->has_standing = true;
        if (event->kind == MT_EVENT_COUNTER)
            track->value = event->args[0];
    }
    return NULL;
}

static bool is_recorded(const struct mt_event *event)
{
    return !(event->flags & MT_EVENT_SYNTHETIC) && event->kind != MT_EVENT_GAP;
}

static struct mt_error *pass_on(struct mt_select_window *select, const struct mt_event *event)
{
    select->sources.items[event->source].kept += is_recorded(event);
    if (event->flags & MT_EVENT_ONLY_COUNTED ||
        (event->kind == MT_EVENT_FLOW && event->from_ns < select->from_ns))
        return NULL;
    return emit_at_edge(select, *event, event->ts_ns);
}

/* A call that begins where the window ends is not in it. */
static struct mt_error *take_inside(struct mt_select_window *select, const struct mt_event *event)
{
    struct mt_window_track *track = &select->tracks.items[event->track];
    bool begins_late = event->kind == MT_EVENT_BEGIN && event->ts_ns == select->to_ns;
    if (begins_late || (track->unseen && ends_a_span(event))) {
        track->unseen = begins_late ? track->unseen + 1 : track->unseen - 1;
        return NULL;
    }
    MT_TRY(remember(select, event));
    return pass_on(select, event);
}

/* A wait's reason usually comes at its end, which may lie beyond the window. */
static struct mt_error *take_late(struct mt_select_window *select, const struct mt_event *event)
{
    struct mt_window_track *track = &select->tracks.items[event->track];
    if (event->kind == MT_EVENT_STATE && event->state != MT_RUNNABLE && event->state != MT_RUNNING)
        track->has_standing = false;
    if (event->kind != MT_EVENT_WAIT_REASON || !track->has_standing)
        return NULL;
    struct mt_event reason = *event;
    reason.ts_ns = select->to_ns;
    return select->step.emit(select->step.emit_state, &reason);
}

static struct mt_error *settle_ties(struct mt_select_window *select)
{
    MT_TRY(enter_window(select));
    for (size_t id = 0; id < select->tracks.count; id++)
        select->tracks.items[id].unseen = 0;
    for (size_t i = 0; i < select->ties.count; i++)
        MT_TRY(take_inside(select, &select->ties.items[i]));
    return NULL;
}

/* A call that ends where the window starts is not in it, whatever else happens at that time. */
static struct mt_error *take_tie(struct mt_select_window *select, struct mt_event event)
{
    struct mt_window_track *track = &select->tracks.items[event.track];
    if (ends_a_span(&event) && !track->unseen)
        return remember(select, &event);
    track->has_standing &= event.kind != MT_EVENT_COUNTER;
    track->unseen += event.kind == MT_EVENT_BEGIN;
    track->unseen -= ends_a_span(&event);
    MT_TRY(MT_VEC_RESERVE(&select->ties, select->ties.count + 1));
    MT_TRY(mt_event_hold(&event));
    select->ties.items[select->ties.count++] = event;
    return NULL;
}

static struct mt_error *find_edges(struct mt_select_window *select)
{
    const struct mt_selection *selection = select->step.selection;
    int64_t first_ns = select->step.trace->begin_ns;
    select->from_ns =
        selection->from.given ? mt_time_bound_ns(selection->from, first_ns) : INT64_MIN;
    select->to_ns = selection->to.given ? mt_time_bound_ns(selection->to, first_ns) : INT64_MAX;
    select->place = MT_BEFORE;
    MT_TRY(MT_VEC_COVER(&select->sources, select->step.trace->sources.count - 1));
    return select->from_ns > select->to_ns ? mt_error_usage("--from is later than --to") : NULL;
}

struct mt_error *mt_select_window_event(void *state, const struct mt_event *event)
{
    struct mt_select_window *select = state;
    if (select->place == MT_NO_EVENT_YET)
        MT_TRY(find_edges(select));
    select->sources.items[event->source].seen += is_recorded(event);
    bool early = event->ts_ns < select->from_ns;
    bool late = event->ts_ns > select->to_ns;
    if (event->kind == MT_EVENT_SAMPLE)
        return early || late ? NULL : pass_on(select, event);
    MT_TRY(MT_VEC_COVER(&select->tracks, event->track));
    if (select->place == MT_BEFORE && event->ts_ns <= select->from_ns)
        return early ? remember(select, event) : take_tie(select, *event);
    if (select->place == MT_BEFORE)
        MT_TRY(settle_ties(select));
    if (select->place == MT_INSIDE && late)
        MT_TRY(leave_window(select));
    return select->place == MT_INSIDE ? take_inside(select, event) : take_late(select, event);
}

static void narrow(const struct mt_select_window *select)
{
    struct mt_trace *trace = select->step.trace;
    bool empty = select->from_ns > trace->end_ns || select->to_ns < trace->begin_ns;
    int64_t kept = 0;
    for (mt_source_id id = 0; id < trace->sources.count; id++) {
        const struct mt_window_source *source = &select->sources.items[id];
        mt_source_narrow(mt_trace_source(trace, id), empty ? 0 : source->kept, source->seen);
        kept += source->kept;
    }
    if (empty) {
        mt_trace_warn(trace,
                      "nothing lies %s: the trace runs from %s s to %s s. "
                      "Put + before a time to count from its start",
                      trace->selection.phase ? "in the phase" : "between --from and --to",
                      mt_label_seconds(trace->begin_ns).text, mt_label_seconds(trace->end_ns).text);
        trace->end_ns = trace->begin_ns;
        trace->events = 0;
        return;
    }
    trace->begin_ns = MT_MAX(trace->begin_ns, select->from_ns);
    trace->end_ns = MT_MIN(trace->end_ns, select->to_ns);
    trace->events = kept;
    trace->windowed = true;
}

struct mt_error *mt_select_window_finish(struct mt_select_window *select)
{
    /* Records that give no event still have a time range. */
    if (select->place == MT_NO_EVENT_YET && select->step.trace->has_time &&
        (select->step.selection->from.given || select->step.selection->to.given))
        MT_TRY(find_edges(select));
    if (select->place == MT_BEFORE && select->from_ns <= select->step.trace->end_ns)
        MT_TRY(settle_ties(select));
    if (select->place != MT_NO_EVENT_YET)
        narrow(select);
    return NULL;
}

void mt_select_window_deinit(struct mt_select_window *select)
{
    for (size_t i = 0; i < select->ties.count; i++)
        mt_event_release(&select->ties.items[i]);
    MT_VEC_FREE(&select->ties);
    MT_VEC_FREE(&select->sources);
    for (size_t id = 0; id < select->tracks.count; id++) {
        struct mt_window_track *track = &select->tracks.items[id];
        for (size_t i = 0; i < track->open.count; i++)
            mt_event_release(&track->open.items[i]);
        MT_VEC_FREE(&track->open);
    }
    MT_VEC_FREE(&select->tracks);
}
