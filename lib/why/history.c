#include "why/history.h"

static struct mt_track_history *track_of(const struct mt_history *history, mt_track_id id)
{
    return &history->tracks.items[id];
}

/* A gap's end is entered ahead of time, and a file can claim a gap that outlasts the next event. */
static inline struct mt_error *add_call_change(struct mt_history *history, mt_track_id id,
                                               struct mt_call_change change)
{
    struct mt_track_history *track = track_of(history, id);
    for (size_t i = track->calls.count; i && track->calls.items[i - 1].ts_ns > change.ts_ns; i--)
        track->calls.items[i - 1].ts_ns = change.ts_ns;
    history->changes++;
    return MT_VEC_PUSH(&track->calls, change);
}

static struct mt_error *add_owner(struct mt_history *history, struct mt_owner_changes *owners,
                                  struct mt_owner_change change)
{
    if (owners->list.count)
        change.ts_ns = MT_MAX(change.ts_ns, MT_VEC_LAST(&owners->list)->ts_ns);
    history->changes++;
    return MT_VEC_PUSH(&owners->list, change);
}

static struct mt_error *add_state_change(struct mt_history *history, mt_track_id id,
                                         struct mt_state_change change)
{
    struct mt_track_history *track = track_of(history, id);
    if (track->states.count)
        change.ts_ns = MT_MAX(change.ts_ns, MT_VEC_LAST(&track->states)->ts_ns);
    history->changes++;
    track->has_changed = true;
    return MT_VEC_PUSH(&track->states, change);
}

static struct mt_error *follow_handler(struct mt_history *history, const struct mt_event *event)
{
    const struct mt_track *interrupt = mt_trace_track(history->trace, event->track);
    if (!interrupt->on_cpu && mt_trace_track_source(history->trace, event->track)->has_cpu_time)
        return NULL;
    struct mt_track_history *cpu = track_of(history, interrupt->on_cpu);
    history->has_handlers = true;
    size_t kept = 0;
    for (size_t i = 0; i < cpu->open_handlers.count; i++)
        if (cpu->open_handlers.items[i] != event->track)
            cpu->open_handlers.items[kept++] = cpu->open_handlers.items[i];
    cpu->open_handlers.count = kept;
    if (event->kind == MT_EVENT_BEGIN)
        MT_TRY(MT_VEC_PUSH(&cpu->open_handlers, event->track));
    else if (cpu->handlers.list.count && MT_VEC_LAST(&cpu->handlers.list)->owner == event->track)
        MT_VEC_LAST(&cpu->handlers.list)->quality =
            MT_MAX(MT_VEC_LAST(&cpu->handlers.list)->quality, event->quality);
    struct mt_owner_change change = {.ts_ns = event->ts_ns, .quality = event->quality};
    if (cpu->open_handlers.count)
        change.owner = *MT_VEC_LAST(&cpu->open_handlers);
    return add_owner(history, &cpu->handlers, change);
}

static struct mt_error *add_call(struct mt_history *history, const struct mt_event *event,
                                 const struct mt_span *span)
{
    struct mt_call_change change = {event->ts_ns, span->path, MT_CALL_BEGINS};
    if (event->kind == MT_EVENT_END) {
        change.how = MT_CALL_ENDS;
        change.path = span->depth ? history->trace->paths.items[span->path].parent : 0;
    }
    MT_TRY(add_call_change(history, event->track, change));
    if (span->depth)
        return NULL;
    enum mt_track_kind kind = mt_trace_track(history->trace, event->track)->kind;
    if (kind == MT_TRACK_ASYNC && event->kind == MT_EVENT_BEGIN)
        return add_state_change(history, event->track,
                                (struct mt_state_change){.ts_ns = event->ts_ns});
    return kind == MT_TRACK_INTERRUPT ? follow_handler(history, event) : NULL;
}

static bool is_wait(enum mt_thread_state state)
{
    return state == MT_SLEEPING || state == MT_BLOCKED || state == MT_ABSENT;
}

static struct mt_error *add_state(struct mt_history *history, const struct mt_event *event)
{
    struct mt_track_history *thread = track_of(history, event->track);
    history->has_states = true;
    /* A thread whose first sign is its wakeup has waited so far, but may have run in a gap. */
    int64_t since_ns = history->has_gaps ? history->gap_end_ns : history->trace->begin_ns;
    const struct mt_extent *covered = &mt_trace_track_source(history->trace, event->track)->covered;
    since_ns = covered->events ? MT_MAX(since_ns, covered->begin_ns) : since_ns;
    bool is_woken =
        event->state == MT_RUNNABLE && (event->flags & MT_EVENT_WOKEN || event->from_track);
    if (!thread->has_changed && is_woken && since_ns < event->ts_ns)
        MT_TRY(add_state_change(history, event->track,
                                (struct mt_state_change){.ts_ns = since_ns,
                                                         .state = MT_SLEEPING,
                                                         .quality = MT_ESTIMATED}));
    if (thread->states.count) {
        struct mt_state_change *ended = MT_VEC_LAST(&thread->states);
        ended->quality = MT_MAX(ended->quality, event->quality);
        ended->unfinished = event->state == MT_STATE_UNKNOWN;
        if (is_wait(ended->state)) {
            ended->waker = event->from_track;
            ended->by_interrupt = event->flags & MT_EVENT_BY_INTERRUPT;
            history->has_wakers |= ended->waker || ended->by_interrupt;
        }
    }
    return add_state_change(
        history, event->track,
        (struct mt_state_change){.ts_ns = event->ts_ns,
                                 .state = event->state,
                                 .quality = event->quality,
                                 .object = event->object,
                                 .holder = track_of(history, event->object)->holder});
}

/* The thread may have become ready and begun to run since that wait. */
static void add_reason(struct mt_history *history, const struct mt_event *event)
{
    struct mt_track_history *thread = track_of(history, event->track);
    history->has_reasons = true;
    for (size_t back = 1; back <= MT_MIN(thread->states.count, 3); back++) {
        struct mt_state_change *wait = &thread->states.items[thread->states.count - back];
        if (is_wait(wait->state)) {
            wait->reason = event->name;
            wait->io_wait = event->io_wait;
            return;
        }
    }
}

static struct mt_error *add_dependency(struct mt_history *history, const struct mt_event *event)
{
    struct mt_track_history *lane = track_of(history, event->track);
    if (lane->states.count) {
        struct mt_state_change *ended = MT_VEC_LAST(&lane->states);
        ended->state = MT_BLOCKED;
        ended->quality = event->quality;
        ended->waker = event->from_track;
        ended->reason = event->name;
    }
    return add_state_change(history, event->track, (struct mt_state_change){.ts_ns = event->ts_ns});
}

static struct mt_error *add_switch(struct mt_history *history, const struct mt_event *event,
                                   const struct mt_span *stretch)
{
    struct mt_owner_changes *cpu = &track_of(history, event->track)->owners;
    struct mt_owner_change change = {event->ts_ns, event->thread, event->thread, event->quality};
    if (event->thread && cpu->list.count &&
        mt_trace_track(history->trace, event->thread)->kind == MT_TRACK_INTERRUPT)
        change.interrupted = MT_VEC_LAST(&cpu->list)->interrupted;
    if (stretch) {
        struct mt_owner_changes *thread = &track_of(history, stretch->track)->owners;
        MT_VEC_LAST(&cpu->list)->quality = MT_VEC_LAST(&thread->list)->quality = stretch->quality;
        MT_TRY(add_owner(history, thread, (struct mt_owner_change){.ts_ns = event->ts_ns}));
    }
    if (event->thread)
        MT_TRY(add_owner(history, &track_of(history, event->thread)->owners,
                         (struct mt_owner_change){event->ts_ns, event->track, 0, event->quality}));
    return add_owner(history, cpu, change);
}

static struct mt_error *add_frequency(struct mt_history *history, const struct mt_event *event)
{
    uint32_t cpu = mt_trace_track(history->trace, event->track)->frequency_of;
    if (!cpu)
        return NULL;
    MT_TRY(mt_map_put(&history->frequency_of, cpu - 1, event->track));
    return add_owner(
        history, &track_of(history, event->track)->owners,
        (struct mt_owner_change){.ts_ns = event->ts_ns, .owner = (uint32_t)event->args[0].integer});
}

static struct mt_error *lose_track(struct mt_history *history, mt_track_id id,
                                   const struct mt_event *gap)
{
    struct mt_track_history *track = track_of(history, id);
    if (mt_trace_track(history->trace, id)->kind == MT_TRACK_CPU)
        return add_owner(history, &track->owners,
                         (struct mt_owner_change){.ts_ns = gap->ts_ns, .quality = MT_MISSING});
    mt_path_id path = track->calls.count ? MT_VEC_LAST(&track->calls)->path : 0;
    if (!path && gap->track)
        return NULL;
    MT_TRY(add_call_change(history, id, (struct mt_call_change){gap->ts_ns, path, MT_CALLS_LOST}));
    return add_call_change(
        history, id,
        (struct mt_call_change){mt_add_clamped(gap->ts_ns, gap->dur_ns), path, MT_CALLS_FOUND});
}

static struct mt_error *add_gap(struct mt_history *history, const struct mt_event *gap)
{
    int64_t end_ns = mt_add_clamped(gap->ts_ns, gap->dur_ns);
    history->gap_end_ns = history->has_gaps ? MT_MAX(history->gap_end_ns, end_ns) : end_ns;
    history->has_gaps = true;
    if (gap->track)
        return lose_track(history, gap->track, gap);
    for (mt_track_id id = 1; id < history->trace->tracks.count; id++)
        if (mt_trace_track(history->trace, id)->source == gap->source)
            MT_TRY(lose_track(history, id, gap));
    return NULL;
}

struct mt_error *mt_history_add(struct mt_history *history, const struct mt_event *event,
                                const struct mt_span *span)
{
    MT_TRY(MT_VEC_COVER(&history->tracks, history->trace->tracks.count));
    switch (event->kind) {
    case MT_EVENT_BEGIN:
    case MT_EVENT_END:
        return span ? add_call(history, event, span) : NULL;
    case MT_EVENT_STATE:
        return add_state(history, event);
    case MT_EVENT_WAIT_REASON:
        add_reason(history, event);
        return NULL;
    case MT_EVENT_DEPENDENCY:
        return add_dependency(history, event);
    case MT_EVENT_SWITCH:
        return event->flags & MT_EVENT_NO_HANDOVER ? NULL : add_switch(history, event, span);
    case MT_EVENT_TAKE:
    case MT_EVENT_GIVE:
        track_of(history, event->track)->holder = event->holder;
        return NULL;
    case MT_EVENT_COUNTER:
        return add_frequency(history, event);
    case MT_EVENT_SAMPLE:
        history->changes++;
        return MT_VEC_PUSH(&track_of(history, event->track)->samples,
                           (struct mt_sample_change){event->ts_ns, span->path, event->quality});
    case MT_EVENT_GAP:
        return add_gap(history, event);
    default:
        return NULL;
    }
}

static int64_t time_of(const void *items, size_t index, size_t item_size)
{
    int64_t ts_ns;
    memcpy(&ts_ns, (const char *)items + index * item_size, sizeof ts_ns);
    return ts_ns;
}

size_t mt_changes_until(const void *items, size_t count, size_t item_size, int64_t ts_ns)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (time_of(items, middle, item_size) <= ts_ns)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* A few changes on each side of a window tell where a thread ran last, and where it runs next. */
enum { MARGIN = 3 };

/* Returns how many changes are left. */
static size_t trim(void *items, size_t count, size_t item_size, const struct mt_window *windows,
                   size_t window_count)
{
    size_t kept = 0;
    size_t seen = 0;
    for (size_t i = 0; i <= window_count && seen < count; i++) {
        size_t first = count;
        size_t end = count;
        if (i < window_count) {
            char *rest = (char *)items + seen * item_size;
            size_t left = count - seen;
            first = seen +
                    mt_changes_until(rest, left, item_size, mt_add_clamped(windows[i].from_ns, -1));
            end = seen + mt_changes_until(rest, left, item_size, windows[i].to_ns);
            end = MT_MIN(end + MARGIN, count);
        }
        first = MT_MAX(first, seen + MARGIN) - MARGIN;
        if (kept != first)
            memmove((char *)items + kept * item_size, (char *)items + first * item_size,
                    (end - first) * item_size);
        kept += end - first;
        seen = end;
    }
    return kept;
}

int mt_compare_windows(const void *left, const void *right)
{
    const struct mt_window *a = left;
    const struct mt_window *b = right;
    return MT_COMPARE(a->from_ns, b->from_ns);
}

void mt_history_trim(struct mt_history *history, struct mt_window *windows, size_t count)
{
    if (count)
        qsort(windows, count, sizeof *windows, mt_compare_windows);
    history->changes = 0;
#define TRIM(timeline)                                                                             \
    (history->changes += (timeline)->count =                                                       \
         trim((timeline)->items, (timeline)->count, sizeof *(timeline)->items, windows, count))
    for (size_t id = 0; id < history->tracks.count; id++) {
        struct mt_track_history *track = &history->tracks.items[id];
        TRIM(&track->calls);
        TRIM(&track->states);
        TRIM(&track->samples);
        TRIM(&track->owners.list);
        TRIM(&track->handlers.list);
    }
#undef TRIM
}

void mt_history_deinit(struct mt_history *history)
{
    for (size_t id = 0; id < history->tracks.count; id++) {
        struct mt_track_history *track = &history->tracks.items[id];
        MT_VEC_FREE(&track->calls);
        MT_VEC_FREE(&track->states);
        MT_VEC_FREE(&track->samples);
        MT_VEC_FREE(&track->owners.list);
        MT_VEC_FREE(&track->handlers.list);
        MT_VEC_FREE(&track->open_handlers);
    }
    MT_VEC_FREE(&history->tracks);
    mt_map_deinit(&history->frequency_of);
}
