#include "event/repair.h"

#include <assert.h>

#include "base/number.h"

enum { OUTERMOST_CALLS_KEPT = 64 };

static struct mt_error *too_deep(const struct mt_repair *repair, const struct mt_event *event)
{
    const struct mt_trace *trace = repair->trace;
    return mt_error_new("%s: at %s, the call stack of '%s' is deeper than the limit of 65,536; "
                        "check that its spans are ended",
                        mt_trace_track_source(trace, event->track)->name,
                        mt_label_duration(event->ts_ns).text,
                        mt_trace_track_name(trace, event->track).data);
}

/* A trace that continues from a summary has call paths already. */
static struct mt_error *learn_from_paths(struct mt_repair *repair)
{
    const struct mt_trace *trace = repair->trace;
    for (mt_path_id id = 1; id < trace->paths.count; id++) {
        const struct mt_path *path = &trace->paths.items[id];
        const struct mt_path *caller = &trace->paths.items[path->parent];
        if (path->parent && caller->parent && !path->sampled)
            MT_TRY(mt_map_put(&repair->calls_seen.items[mt_trace_track(trace, path->track)->source],
                              mt_map_key(caller->name, path->name), 1));
    }
    return NULL;
}

static struct mt_error *meet_new_tracks(struct mt_repair *repair, mt_track_id last)
{
    const struct mt_trace *trace = repair->trace;
    assert(!last || last < trace->tracks.count);
    size_t first = MT_MAX(repair->tracks.count, 1);
    MT_TRY(MT_VEC_COVER(&repair->tracks, last));
    for (size_t id = first; id <= last; id++)
        repair->tracks.items[id].source = trace->tracks.items[id].source;
    if (repair->calls_seen.count)
        return NULL;
    MT_TRY(MT_VEC_COVER(&repair->calls_seen, trace->sources.count - 1));
    return learn_from_paths(repair);
}

static inline struct mt_error *meet_track(struct mt_repair *repair, mt_track_id track)
{
    return track < repair->tracks.count ? NULL : meet_new_tracks(repair, track);
}

static struct mt_error *begin(struct mt_repair *repair, const struct mt_event *event)
{
    struct mt_repair_track *track = &repair->tracks.items[event->track];
    if (track->stack.names.count == MT_STACK_LIMIT)
        return too_deep(repair, event);
    if (repair->reader->look_ahead && track->stack.names.count) {
        uint64_t call = mt_map_key(*MT_VEC_LAST(&track->stack.names), event->name);
        struct mt_map *calls_seen = &repair->calls_seen.items[track->source];
        if (!mt_map_get(calls_seen, call))
            MT_TRY(mt_map_put(calls_seen, call, 1));
    }
    MT_TRY(mt_name_stack_push(&track->stack, event->name));
    return repair->emit(repair->emit_state, event);
}

/* Ends the innermost call of the event's track. */
static struct mt_error *pop(struct mt_repair *repair, struct mt_event event)
{
    struct mt_repair_track *track = &repair->tracks.items[event.track];
    event.name = mt_name_stack_pop(&track->stack);
    return repair->emit(repair->emit_state, &event);
}

static struct mt_event synthetic_event(const struct mt_repair *repair, enum mt_event_kind kind,
                                       mt_track_id track, int64_t ts_ns, enum mt_quality quality)
{
    return (struct mt_event){.kind = kind,
                             .quality = quality,
                             .flags = MT_EVENT_SYNTHETIC,
                             .track = track,
                             .source = repair->tracks.items[track].source,
                             .ts_ns = ts_ns};
}

static struct mt_error *pop_to(struct mt_repair *repair, size_t depth, struct mt_event end)
{
    while (repair->tracks.items[end.track].stack.names.count > depth)
        MT_TRY(pop(repair, end));
    return NULL;
}

static struct mt_error *unmatched_end(struct mt_repair *repair, const struct mt_event *event)
{
    struct mt_source *source = mt_trace_track_source(repair->trace, event->track);
    if (!source->health.counts[MT_UNMATCHED_ENDS]++)
        mt_source_warn(source, "some spans end whose beginnings are not in the trace; "
                               "they are left out and counted as unmatched_ends");
    struct mt_event unmatched = *event;
    unmatched.flags |= MT_EVENT_UNMATCHED;
    return repair->emit(repair->emit_state, &unmatched);
}

/* Ends the outermost call. Its callers cannot be put around it any more, so they begin here. */
static struct mt_error *return_to_callers(struct mt_repair *repair, const struct mt_event *event)
{
    struct mt_repair_track *track = &repair->tracks.items[event->track];
    struct mt_event first =
        synthetic_event(repair, MT_EVENT_BEGIN, event->track, event->ts_ns, MT_DEGRADED);
    MT_TRY(repair->emit(repair->emit_state, event));
    while (track->callers.count) {
        first.name = track->callers.items[--track->callers.count];
        MT_TRY(begin(repair, &first));
    }
    return NULL;
}

static struct mt_error *end(struct mt_repair *repair, const struct mt_event *event)
{
    struct mt_repair_track *track = &repair->tracks.items[event->track];
    if (track->stack.names.count && *MT_VEC_LAST(&track->stack.names) == event->name &&
        !(event->flags & MT_EVENT_UNWIND)) {
        /* This is the common case. Unlike pop(), it does not copy the event. */
        mt_name_stack_pop(&track->stack);
        if (!track->stack.names.count && track->callers.count)
            return return_to_callers(repair, event);
        return repair->emit(repair->emit_state, event);
    }
    struct mt_event never_seen =
        synthetic_event(repair, MT_EVENT_END, event->track, event->ts_ns, MT_ESTIMATED);
    if (event->flags & MT_EVENT_UNWIND)
        return pop_to(repair, event->name ? mt_name_stack_find(&track->stack, event->name) : 0,
                      never_seen);

    size_t depth =
        event->name ? mt_name_stack_find(&track->stack, event->name) : track->stack.names.count;
    if (!depth)
        return unmatched_end(repair, event);
    if (depth < track->stack.names.count) {
        struct mt_trace *trace = repair->trace;
        mt_source_count(mt_trace_track_source(trace, event->track), MT_STACK_MISMATCHES,
                        (int64_t)(track->stack.names.count - depth),
                        "at %s, %s ended while %s was still open inside it, as after a longjmp; "
                        "the open calls end there, estimated",
                        mt_label_duration(event->ts_ns).text,
                        mt_trace_name(trace, event->name).data,
                        mt_trace_name(trace, *MT_VEC_LAST(&track->stack.names)).data);
        MT_TRY(pop_to(repair, depth, never_seen));
    }
    return pop(repair, *event);
}

static bool was_seen_calling(const struct mt_repair *repair, const struct mt_repair_track *track,
                             mt_name_id caller, mt_name_id callee)
{
    return mt_map_get(&repair->calls_seen.items[track->source], mt_map_key(caller, callee));
}

/* A function that begins again has returned in the gap, unless it is known to call itself. */
static void note_begin(const struct mt_repair *repair, struct mt_repair_track *track,
                       mt_name_id name)
{
    size_t below = track->ahead.begins_again ? track->ahead.begins_again - 1 : MT_SHALLOW_STACK;
    for (size_t at = 0; at < MT_MIN(below, track->stack.names.count); at++) {
        if (track->stack.names.items[at] != name)
            continue;
        if (!was_seen_calling(repair, track, name, name))
            track->ahead.begins_again = at + 1;
        return;
    }
}

static struct mt_error *look_ahead_event(void *state, const struct mt_event *event)
{
    struct mt_repair *repair = state;
    if (event->kind != MT_EVENT_BEGIN && event->kind != MT_EVENT_END)
        return NULL;
    MT_TRY(meet_track(repair, event->track));
    struct mt_repair_track *track = &repair->tracks.items[event->track];
    struct mt_look_ahead *ahead = &track->ahead;
    if (event->flags & MT_EVENT_ENDS_LATER) {
        if (event->quality == MT_DEGRADED)
            ahead->ends_later =
                MT_MAX(ahead->ends_later, mt_name_stack_find(&track->stack, event->name));
        else if (track->stack.names.count && *MT_VEC_LAST(&track->stack.names) == event->name)
            ahead->innermost_ends = event->quality;
        return NULL;
    }
    if (!ahead->seen)
        MT_TRY(MT_VEC_PUSH(&repair->upcoming, event->track));
    ahead->seen = true;
    if (ahead->open.names.count == MT_STACK_LIMIT + 1 || ahead->orphans.count > MT_STACK_LIMIT)
        return too_deep(repair, event);

    if (event->kind == MT_EVENT_BEGIN) {
        note_begin(repair, track, event->name);
        if (!ahead->open.names.count && ahead->outermost.count < OUTERMOST_CALLS_KEPT)
            MT_TRY(MT_VEC_PUSH(&ahead->outermost, event->name));
        return mt_name_stack_push(&ahead->open, event->name);
    }
    bool unwind = event->flags & MT_EVENT_UNWIND;
    size_t depth = mt_name_stack_find(&ahead->open, event->name);
    mt_name_stack_cut(&ahead->open, depth && !unwind ? depth - 1 : depth);
    if (depth || unwind)
        return NULL;
    ahead->outermost.count = 0;
    MT_TRY(MT_VEC_PUSH(&ahead->outermost, event->name));
    return MT_VEC_PUSH(&ahead->orphans, event->name);
}

/* Returns the depth of the innermost call, among the outermost `limit`, that was seen earlier to
 * call one of the functions that follow the gap. */
static size_t caller_depth(const struct mt_repair *repair, const struct mt_repair_track *track,
                           size_t limit)
{
    for (size_t i = 0; i < track->ahead.outermost.count; i++)
        for (size_t depth = limit; depth; depth--)
            if (was_seen_calling(repair, track, track->stack.names.items[depth - 1],
                                 track->ahead.outermost.items[i]))
                return depth;
    return 0;
}

/* Returns whether the gap is one in which no event is known to be lost. */
static bool is_pause(const struct mt_event *gap)
{
    return (gap->flags & (MT_EVENT_SAME_RUN | MT_EVENT_AFTER_LOSS)) == MT_EVENT_SAME_RUN;
}

/* Returns whether the ends that follow the gap are those of the open calls, from the innermost. */
static bool orphans_fit(const struct mt_repair_track *track)
{
    size_t depth = track->stack.names.count;
    for (size_t i = 0; i < MT_MIN(track->ahead.orphans.count, depth); i++)
        if (track->ahead.orphans.items[i] != track->stack.names.items[depth - 1 - i])
            return false;
    return true;
}

/* Returns whether a function that is open begins again, by way of a call that the innermost one was
 * never seen to make. */
static bool is_new_recursion(const struct mt_repair *repair, const struct mt_repair_track *track)
{
    for (size_t i = 0; track->ahead.begins_again && i < track->ahead.outermost.count; i++)
        if (!was_seen_calling(repair, track, *MT_VEC_LAST(&track->stack.names),
                              track->ahead.outermost.items[i]))
            return true;
    return false;
}

/* Returns whether the events after a pause bear out that the track's stack did not change in it. */
static bool stack_continues(const struct mt_repair *repair, const struct mt_repair_track *track)
{
    const struct mt_look_ahead *ahead = &track->ahead;
    if (track->unchecked || !track->stack.names.count)
        return false;
    if (ahead->orphans.count)
        return orphans_fit(track);
    if (ahead->innermost_ends > MT_ESTIMATED)
        return false;
    if (!is_new_recursion(repair, track))
        return true;
    if (ahead->innermost_ends == MT_VALID)
        mt_source_warn(mt_trace_source(repair->trace, track->source),
                       "a function that is open in a pause and begins again after it is taken to "
                       "be recursive, since the later events fit; if it returned in the pause, its "
                       "total is too large");
    return ahead->innermost_ends == MT_VALID;
}

/* Returns how many of the calls that were open before a gap are still open after it, if the stack
 * may have changed, and removes their ends from the orphans. A call survives if its end follows the
 * gap. If no such end comes before the next gap, a call whose function does not begin again
 * survives if its end comes later, or if it was seen earlier to call one of the functions that
 * follow. Its callers survive with it. Every other call is ended at the gap, so that its time stays
 * a lower bound. */
static size_t surviving_depth(const struct mt_repair *repair, struct mt_repair_track *track,
                              const struct mt_event *gap)
{
    struct mt_look_ahead *ahead = &track->ahead;
    const mt_name_id *stack = track->stack.names.items;
    size_t unrepeated = ahead->begins_again ? ahead->begins_again - 1 : track->stack.names.count;
    size_t limit = gap->flags & MT_EVENT_AFTER_LOSS ? unrepeated : track->stack.names.count;
    size_t depth = 0;
    while (ahead->orphans.count && depth < limit && stack[depth] != *MT_VEC_LAST(&ahead->orphans))
        depth++;
    if (ahead->orphans.count && depth < limit) {
        while (ahead->orphans.count && depth < limit &&
               stack[depth] == *MT_VEC_LAST(&ahead->orphans)) {
            depth++;
            ahead->orphans.count--;
        }
        return depth;
    }
    return MT_MAX(MT_MIN(ahead->ends_later, unrepeated), caller_depth(repair, track, unrepeated));
}

/* Sets *depth to the number of the track's calls that are open on both sides of the gap. Only the
 * calls that began in the gap stay among the orphans. */
static struct mt_error *settle_stack(const struct mt_repair *repair, struct mt_repair_track *track,
                                     const struct mt_event *gap, size_t *depth)
{
    if (!is_pause(gap) || !stack_continues(repair, track)) {
        *depth = surviving_depth(repair, track, gap);
        return NULL;
    }
    *depth = track->stack.names.count;
    for (size_t i = *depth; i < track->ahead.orphans.count; i++)
        MT_TRY(MT_VEC_PUSH(&track->callers, track->ahead.orphans.items[i]));
    track->ahead.orphans.count = 0;
    return NULL;
}

/* Ends the calls above `depth`, which are open when their recording ends. */
static struct mt_error *truncate_calls(struct mt_repair *repair, mt_track_id track, size_t depth,
                                       int64_t ts_ns)
{
    struct mt_event last = synthetic_event(repair, MT_EVENT_END, track, ts_ns, MT_ESTIMATED);
    last.flags |= MT_EVENT_TRUNCATED;
    return pop_to(repair, depth, last);
}

/* Queues a begin that lies at the end of a gap, keeping the queue in time order. */
static struct mt_error *delay(struct mt_repair *repair, const struct mt_event *first)
{
    size_t at = repair->delayed.count;
    MT_TRY(MT_VEC_COVER(&repair->delayed, at));
    for (; at && repair->delayed.items[at - 1].ts_ns > first->ts_ns; at--)
        repair->delayed.items[at] = repair->delayed.items[at - 1];
    repair->delayed.items[at] = *first;
    return NULL;
}

/* Emits the delayed begins that must come before the event, or all of them if it is NULL. */
static struct mt_error *begin_delayed(struct mt_repair *repair, const struct mt_event *event)
{
    size_t waiting = 0;
    for (size_t i = 0; i < repair->delayed.count; i++) {
        const struct mt_event *first = &repair->delayed.items[i];
        if (event && event->ts_ns < first->ts_ns && event->source != first->source)
            repair->delayed.items[waiting++] = *first;
        else
            MT_TRY(begin(repair, first));
    }
    repair->delayed.count = waiting;
    return NULL;
}

static struct mt_error *look_ahead(struct mt_repair *repair, const struct mt_event *gap)
{
    repair->upcoming.count = 0;
    for (mt_track_id id = 1; id < repair->tracks.count; id++) {
        struct mt_repair_track *track = &repair->tracks.items[id];
        if (track->source != gap->source)
            continue;
        track->ahead.begins_again = track->ahead.ends_later = track->callers.count = 0;
        track->ahead.innermost_ends = MT_MISSING;
        track->unchecked |= !is_pause(gap);
    }
    return repair->reader->look_ahead
               ? repair->reader->look_ahead(repair->reader, look_ahead_event, repair)
               : NULL;
}

/* Ends the calls that do not survive a gap within a recording. A track without events keeps its. */
static struct mt_error *end_at_loss(struct mt_repair *repair, const struct mt_event *gap)
{
    for (size_t i = 0; i < repair->upcoming.count; i++) {
        mt_track_id track = repair->upcoming.items[i];
        size_t depth;
        MT_TRY(settle_stack(repair, &repair->tracks.items[track], gap, &depth));
        MT_TRY(pop_to(repair, depth,
                      synthetic_event(repair, MT_EVENT_END, track, gap->ts_ns, MT_DEGRADED)));
    }
    return NULL;
}

/* Ends the calls of the tracks of which the look-ahead has shown nothing. */
static struct mt_error *end_unseen(struct mt_repair *repair, const struct mt_event *gap)
{
    for (mt_track_id id = 1; id < repair->tracks.count; id++)
        if (repair->tracks.items[id].source == gap->source && !repair->tracks.items[id].ahead.seen)
            MT_TRY(pop_to(repair, 0,
                          synthetic_event(repair, MT_EVENT_END, id, gap->ts_ns, MT_DEGRADED)));
    return NULL;
}

/* Ends the calls that do not continue in the next recording. */
static struct mt_error *end_at_restart(struct mt_repair *repair, const struct mt_event *gap)
{
    bool any_survives = false;
    for (mt_track_id id = 1; id < repair->tracks.count; id++) {
        struct mt_repair_track *track = &repair->tracks.items[id];
        if (track->source != gap->source)
            continue;
        size_t depth = 0;
        if (gap->flags & MT_EVENT_SAME_RUN)
            MT_TRY(settle_stack(repair, track, gap, &depth));
        any_survives |= depth > 0;
        MT_TRY(truncate_calls(repair, id, depth, gap->ts_ns));
    }
    /* A recording that continues no call gives the same calls alone as it does after other ones. */
    if (!any_survives)
        mt_map_deinit(&repair->calls_seen.items[gap->source]);
    return NULL;
}

/* Ends the calls that do not survive a gap in a whole source, emits the gap, and queues the begins
 * that were lost in it. */
static struct mt_error *cross_gap(struct mt_repair *repair, const struct mt_event *gap)
{
    bool restart = gap->flags & MT_EVENT_RESTART;
    MT_TRY(look_ahead(repair, gap));
    MT_TRY(restart ? end_at_restart(repair, gap) : end_at_loss(repair, gap));
    if (!is_pause(gap) && mt_trace_source(repair->trace, gap->source)->short_sighted)
        MT_TRY(end_unseen(repair, gap));
    MT_TRY(repair->emit(repair->emit_state, gap));

    for (size_t i = 0; i < repair->upcoming.count; i++) {
        mt_track_id track = repair->upcoming.items[i];
        struct mt_look_ahead *ahead = &repair->tracks.items[track].ahead;
        struct mt_event first =
            synthetic_event(repair, MT_EVENT_BEGIN, track, gap->ts_ns + gap->dur_ns,
                            restart ? MT_ESTIMATED : MT_DEGRADED);
        while (ahead->orphans.count) {
            first.name = ahead->orphans.items[--ahead->orphans.count];
            MT_TRY(delay(repair, &first));
        }
        ahead->seen = repair->tracks.items[track].unchecked = false;
        mt_name_stack_cut(&ahead->open, 0);
        ahead->outermost.count = 0;
    }
    return NULL;
}

/* Like cross_gap(), for one track, at the time when it is seen again. */
static struct mt_error *see_again(struct mt_repair *repair, const struct mt_event *gap)
{
    struct mt_repair_track *track = &repair->tracks.items[gap->track];
    track->ahead.begins_again = track->ahead.ends_later = track->callers.count = 0;
    repair->upcoming.count = 0;
    MT_TRY(repair->reader->look_ahead(repair->reader, look_ahead_event, repair));
    MT_TRY(end_at_loss(repair, gap));
    struct mt_look_ahead *ahead = &repair->tracks.items[gap->track].ahead;
    struct mt_event first =
        synthetic_event(repair, MT_EVENT_BEGIN, gap->track, gap->ts_ns,
                        gap->flags & MT_EVENT_RESTART ? MT_ESTIMATED : MT_DEGRADED);
    while (ahead->orphans.count) {
        first.name = ahead->orphans.items[--ahead->orphans.count];
        MT_TRY(begin(repair, &first));
    }
    ahead->seen = false;
    mt_name_stack_cut(&ahead->open, 0);
    ahead->outermost.count = 0;
    return NULL;
}

static struct mt_error *take_gap(struct mt_repair *repair, const struct mt_event *gap)
{
    if (mt_trace_source(repair->trace, gap->source)->repaired)
        return repair->emit(repair->emit_state, gap);
    if (!gap->track)
        return cross_gap(repair, gap);
    if (gap->flags & MT_EVENT_SEEN_AGAIN)
        return see_again(repair, gap);
    if (gap->flags & MT_EVENT_AFTER_LOSS && mt_trace_gap_is_in_calls(repair->trace, gap) &&
        !repair->tracks.items[gap->track].stack.names.count)
        return NULL;
    return repair->emit(repair->emit_state, gap);
}

struct mt_error *mt_repair_event(struct mt_repair *repair, const struct mt_event *event)
{
    MT_TRY(meet_track(repair, event->track));
    if (repair->delayed.count)
        MT_TRY(begin_delayed(repair, event));
    if (event->kind == MT_EVENT_BEGIN)
        return begin(repair, event);
    if (event->kind == MT_EVENT_END)
        return event->flags & MT_EVENT_UNMATCHED ? unmatched_end(repair, event)
                                                 : end(repair, event);
    if (event->kind == MT_EVENT_GAP)
        return take_gap(repair, event);
    repair->trace->has_samples |= event->kind == MT_EVENT_SAMPLE;
    return repair->emit(repair->emit_state, event);
}

struct mt_error *mt_repair_finish(struct mt_repair *repair)
{
    MT_TRY(begin_delayed(repair, NULL));
    for (mt_track_id track = 1; track < repair->tracks.count; track++)
        MT_TRY(truncate_calls(repair, track, 0, repair->trace->end_ns));
    return NULL;
}

void mt_repair_deinit(struct mt_repair *repair)
{
    for (size_t i = 0; i < repair->tracks.count; i++) {
        struct mt_repair_track *track = &repair->tracks.items[i];
        mt_name_stack_deinit(&track->stack);
        mt_name_stack_deinit(&track->ahead.open);
        MT_VEC_FREE(&track->ahead.orphans);
        MT_VEC_FREE(&track->ahead.outermost);
        MT_VEC_FREE(&track->callers);
    }
    MT_VEC_FREE(&repair->tracks);
    MT_VEC_FREE(&repair->upcoming);
    MT_VEC_FREE(&repair->delayed);
    for (size_t i = 0; i < repair->calls_seen.count; i++)
        mt_map_deinit(&repair->calls_seen.items[i]);
    MT_VEC_FREE(&repair->calls_seen);
}
