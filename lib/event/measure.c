#include "event/measure.h"

#include <assert.h>

#include "base/number.h"
#include "event/measure_resources.h"

static struct mt_error *find_tally(struct mt_measure *measure, struct mt_path *path)
{
    uint64_t key = mt_map_key(path->track, path->name) ^ (uint64_t)path->sampled << 63;
    path->tally = mt_map_get(&measure->tally_of, key);
    if (path->tally)
        return NULL;
    path->tally = (uint32_t)MT_MAX(measure->tallies.count, 1);
    MT_TRY(MT_VEC_COVER(&measure->tallies, path->tally));
    return mt_map_put(&measure->tally_of, key, path->tally);
}

struct mt_error *mt_measure_start(struct mt_measure *measure)
{
    measure->cpu_gap_end_ns = INT64_MIN;
    for (mt_source_id id = 0; id < measure->trace->sources.count; id++)
        MT_TRY(MT_VEC_PUSH(&measure->sources,
                           (struct mt_measure_source){.source = mt_trace_source(measure->trace, id),
                                                      .gap_end_ns = INT64_MIN}));
    for (mt_path_id id = 1; id < measure->trace->paths.count; id++) {
        struct mt_path *path = &measure->trace->paths.items[id];
        MT_TRY(find_tally(measure, path));
        measure->trace->has_calls |= !path->sampled;
        if (path->parent)
            MT_TRY(mt_map_put(&measure->children, mt_map_key(path->parent, path->name), id));
    }
    return NULL;
}

static struct mt_error *add_path(struct mt_measure *measure, struct mt_path path, mt_path_id *id)
{
    struct mt_trace *trace = measure->trace;
    MT_TRY(find_tally(measure, &path));
    trace->has_calls |= !path.sampled;
    path.nested = measure->tallies.items[path.tally] > 0;
    MT_TRY(MT_VEC_COVER(&trace->paths, 0));
    *id = (mt_path_id)trace->paths.count;
    return MT_VEC_PUSH(&trace->paths, path);
}

static struct mt_error *find_root(struct mt_measure *measure, mt_track_id id, bool sampled,
                                  mt_path_id *path)
{
    struct mt_track *track = mt_trace_track(measure->trace, id);
    mt_path_id *root = sampled ? &track->sample_root : &track->root;
    if (!*root)
        MT_TRY(add_path(measure, (struct mt_path){.track = id, .sampled = sampled}, root));
    *path = *root;
    return NULL;
}

/* Replaces *path with its child of this name, which is added if needed. A *path of 0 stands for
 * the root of the track's calls. */
static inline struct mt_error *descend(struct mt_measure *measure, mt_track_id track,
                                       mt_name_id name, mt_path_id *path)
{
    mt_path_id parent = *path;
    if (!parent)
        MT_TRY(find_root(measure, track, false, &parent));
    *path = mt_map_get(&measure->children, mt_map_key(parent, name));
    if (!*path) {
        struct mt_path added = {.parent = parent,
                                .track = track,
                                .name = name,
                                .sampled = measure->trace->paths.items[parent].sampled};
        MT_TRY(add_path(measure, added, path));
        MT_TRY(mt_map_put(&measure->children, mt_map_key(parent, name), *path));
    }
    return NULL;
}

static int64_t missing_so_far_ns(const struct mt_measure_track *track)
{
    return track->source->missing_ns + track->missing_ns;
}

static uint32_t gaps_so_far(const struct mt_measure_track *track)
{
    return track->source->gaps + track->gaps;
}

static struct mt_error *begin(struct mt_measure *measure, const struct mt_event *event)
{
    struct mt_trace *trace = measure->trace;
    struct mt_measure_track *track = &measure->tracks.items[event->track];
    mt_path_id path = mt_measure_open_path(measure, event->track);
    MT_TRY(descend(measure, event->track, event->name, &path));
    MT_TRY(MT_VEC_RESERVE(&track->stack, track->stack.count + 1));
    struct mt_measure_frame *frame = &track->stack.items[track->stack.count];
    /* With many paths, this one is seldom in the cache. Fetch it now, so that end() need not wait.
     */
    __builtin_prefetch(&trace->paths.items[path].calls, 1);
    frame->tally = mt_map_get(&measure->tally_of, mt_map_key(event->track, event->name));
    /* The members are set one by one, because GCC clears a compound literal of this size with a
     * slow string instruction. */
    struct mt_span *span = &frame->span;
    span->subname = 0;
    span->state = MT_STATE_UNKNOWN;
    span->object = 0;
    span->total_ns = span->self_ns = span->cpu_ns = span->self_cpu_ns = 0;
    span->track = event->track;
    span->name = event->name;
    span->category = event->category;
    span->path = path;
    span->depth = (uint32_t)track->stack.count++;
    span->quality = event->quality;
    span->whole = !(event->flags & MT_EVENT_SYNTHETIC);
    span->nested = measure->tallies.items[frame->tally]++ > 0;
    span->begin_ns = event->ts_ns;
    span->cpu_clock_ns = mt_measure_cpu_clock(measure, event->track, event->ts_ns);
    frame->missing_before_ns = missing_so_far_ns(track);
    frame->children_ns = frame->children_cpu_ns = 0;
    frame->gaps_before = gaps_so_far(track);
    if (event->arg_count)
        MT_TRY(mt_trace_subname(trace, event, span->name, &span->subname));
    return mt_measure_deliver(measure, event, span);
}

static inline void charge_path(struct mt_measure *measure, const struct mt_span *span)
{
    struct mt_path *path = &measure->trace->paths.items[span->path];
    path->calls++;
    path->estimated_calls += span->quality != MT_VALID;
    path->quality = MT_MAX(path->quality, span->quality);
    path->self_ns = mt_add_clamped(path->self_ns, span->self_ns);
    if (span->self_cpu_ns != MT_UNKNOWN_NS)
        path->self_cpu_ns += span->self_cpu_ns;
}

static struct mt_error *end(struct mt_measure *measure, const struct mt_event *event)
{
    struct mt_trace *trace = measure->trace;
    struct mt_measure_track *track = &measure->tracks.items[event->track];
    struct mt_measure_frame *frame = &track->stack.items[--track->stack.count];
    struct mt_span *span = &frame->span;

    span->quality = MT_MAX(span->quality, event->quality);
    span->total_ns = event->ts_ns - span->begin_ns;
    if (frame->gaps_before != gaps_so_far(track)) {
        /* A file can claim a gap that outlasts the call. */
        int64_t missing_ns = missing_so_far_ns(track) - frame->missing_before_ns;
        span->total_ns = MT_MAX(span->total_ns - missing_ns, frame->children_ns);
        span->quality = MT_DEGRADED;
    }
    span->self_ns = span->total_ns - frame->children_ns;
    span->whole = span->quality == MT_VALID ||
                  (span->quality == MT_ESTIMATED && track->source->source->corrected_times &&
                   span->whole && !(event->flags & MT_EVENT_SYNTHETIC));

    int64_t clock_ns = mt_measure_cpu_clock(measure, event->track, event->ts_ns);
    bool timed = clock_ns != MT_UNKNOWN_NS && span->cpu_clock_ns != MT_UNKNOWN_NS;
    span->cpu_ns = timed ? clock_ns - span->cpu_clock_ns : MT_UNKNOWN_NS;
    span->self_cpu_ns = timed ? span->cpu_ns - frame->children_cpu_ns : MT_UNKNOWN_NS;
    span->cpu_clock_ns = clock_ns;
    if (span->depth) {
        frame[-1].children_ns += span->total_ns;
        frame[-1].children_cpu_ns += timed ? span->cpu_ns : 0;
    }

    if (!span->subname && event->arg_count)
        MT_TRY(mt_trace_subname(trace, event, span->name, &span->subname));
    charge_path(measure, span);
    measure->tallies.items[frame->tally]--;
    return mt_measure_deliver(measure, event, span);
}

/* The new paths of one stack are consecutive, so this saves most lookups in a large profile. */
static bool leads_to_next(const struct mt_trace *trace, mt_path_id path, mt_name_id name)
{
    return path && path + 1 < trace->paths.count && trace->paths.items[path + 1].parent == path &&
           trace->paths.items[path + 1].name == name;
}

static struct mt_error *sample(struct mt_measure *measure, const struct mt_event *event)
{
    struct mt_span span = {.track = event->track,
                           .quality = event->quality,
                           .begin_ns = event->ts_ns,
                           .total_ns = event->weight,
                           .self_ns = event->weight,
                           .cpu_clock_ns = MT_UNKNOWN_NS,
                           .cpu_ns = MT_UNKNOWN_NS,
                           .self_cpu_ns = MT_UNKNOWN_NS};
    mt_path_id root = 0;
    MT_TRY(find_root(measure, event->track, true, &root));
    span.path = event->frame_count ? root : 0;
    for (; span.depth < event->frame_count; span.depth++) {
        span.name = event->frames[span.depth];
        if (leads_to_next(measure->trace, span.path, span.name))
            span.path++;
        else
            MT_TRY(descend(measure, event->track, span.name, &span.path));
        measure->tallies.items[measure->trace->paths.items[span.path].tally]++;
    }
    const struct mt_path *paths = measure->trace->paths.items;
    for (mt_path_id path = span.path; path && paths[path].parent; path = paths[path].parent)
        measure->tallies.items[paths[path].tally]--;
    if (span.path) {
        charge_path(measure, &span);
    } else { /* a sample without frames belongs to its track */
        int64_t *weight = &measure->trace->paths.items[root].self_ns;
        *weight = mt_add_clamped(*weight, event->weight);
    }
    return mt_measure_deliver(measure, event, &span);
}

/* Ends the stretch that is running on the event's CPU and starts that of the event's thread. */
static struct mt_error *hand_over(struct mt_measure *measure, const struct mt_event *event)
{
    struct mt_measure_track *cpu = &measure->tracks.items[event->track];
    struct mt_span stretch = {.track = cpu->partner,
                              .quality = MT_MAX(cpu->quality, event->quality),
                              .begin_ns = cpu->since_ns};
    if (stretch.track) {
        struct mt_track *thread = mt_trace_track(measure->trace, stretch.track);
        stretch.name = thread->name;
        stretch.total_ns = MT_MAX(event->ts_ns - cpu->since_ns, 0);
        stretch.self_ns = stretch.cpu_ns = stretch.self_cpu_ns = stretch.total_ns;
        thread->cpu_ns += stretch.total_ns;
        stretch.cpu_clock_ns = thread->cpu_ns;
        measure->tracks.items[stretch.track].partner = 0;
    }
    cpu->partner = event->thread;
    cpu->since_ns = event->ts_ns;
    cpu->quality = event->quality;
    if (event->thread) {
        struct mt_track *next = mt_trace_track(measure->trace, event->thread);
        next->last_cpu = UINT64_C(1) << (mt_trace_track(measure->trace, event->track)->id & 63);
        next->cpus |= next->last_cpu;
        measure->tracks.items[event->thread].partner = event->track;
        measure->tracks.items[event->thread].since_ns = event->ts_ns;
    }
    return mt_measure_deliver(measure, event, stretch.track ? &stretch : NULL);
}

/* Ends the stretch on this CPU, if a thread is running there, with a synthetic switch to idle. */
static struct mt_error *vacate(struct mt_measure *measure, mt_track_id cpu, int64_t ts_ns,
                               enum mt_quality quality)
{
    const struct mt_measure_track *state = &measure->tracks.items[cpu];
    struct mt_event idle = {.kind = MT_EVENT_SWITCH,
                            .quality = quality,
                            .flags = MT_EVENT_SYNTHETIC,
                            .track = cpu,
                            .source = state->source->source->id,
                            .ts_ns = MT_MAX(ts_ns, state->since_ns)};
    return state->partner ? hand_over(measure, &idle) : NULL;
}

static struct mt_error *switch_thread(struct mt_measure *measure, const struct mt_event *event)
{
    if (event->flags & MT_EVENT_NO_HANDOVER)
        return mt_measure_deliver(measure, event, NULL);
    /* A thread runs on one CPU at a time, even if the switch that took it off another was lost. */
    mt_track_id other = event->thread ? measure->tracks.items[event->thread].partner : 0;
    if (other && other != event->track)
        MT_TRY(vacate(measure, other, event->ts_ns, MT_ESTIMATED));
    return hand_over(measure, event);
}

static int64_t time_since_gap(const struct mt_measure *measure,
                              const struct mt_measure_track *thread, int64_t ts_ns)
{
    /* A window hides the gaps before it. */
    if (!thread->source->gaps || measure->trace->selection.from.given)
        return 0;
    return ts_ns - MT_MIN(MT_MAX(thread->source->gap_end_ns, measure->cpu_gap_end_ns), ts_ns);
}

static struct mt_error *change_state(struct mt_measure *measure, const struct mt_event *event)
{
    struct mt_measure_track *thread = &measure->tracks.items[event->track];
    struct mt_track *track = mt_trace_track(measure->trace, event->track);
    struct mt_span stretch = {.track = event->track,
                              .state = thread->state,
                              .object = thread->object,
                              .path = track->state_path,
                              .quality = MT_MAX(thread->quality, event->quality),
                              .begin_ns = thread->state_since_ns};
    if (stretch.state != MT_STATE_UNKNOWN)
        stretch.total_ns = event->ts_ns - thread->state_since_ns;
    track->state_ns[stretch.state] += stretch.total_ns;
    if (event->flags & MT_EVENT_SINCE_GAP && stretch.state == MT_STATE_UNKNOWN)
        track->state_ns[MT_ABSENT] += time_since_gap(measure, thread, event->ts_ns);
    track->state_path = mt_measure_open_path(measure, event->track);
    measure->trace->has_states = true;
    thread->state = event->state;
    thread->object = event->object;
    thread->state_since_ns = event->ts_ns;
    thread->quality = event->quality;
    /* A loss that starts together with a wait leaves nothing of that wait to show. */
    bool shown = stretch.state != MT_STATE_UNKNOWN && stretch.state != MT_ABSENT &&
                 (stretch.total_ns || stretch.state == MT_RUNNING || event->quality != MT_DEGRADED);
    return mt_measure_deliver(measure, event, shown ? &stretch : NULL);
}

static struct mt_error *change_priority(struct mt_measure *measure, const struct mt_event *event)
{
    struct mt_track *track = mt_trace_track(measure->trace, event->track);
    track->has_priority = true;
    track->priority = event->priority;
    track->own_priority = event->own_priority;
    return mt_measure_deliver(measure, event, NULL);
}

/* Ends the state of each thread of the source, or of every source if that is NULL. */
static struct mt_error *end_states(struct mt_measure *measure,
                                   const struct mt_measure_source *source, int64_t ts_ns,
                                   enum mt_quality quality)
{
    struct mt_event last = {.kind = MT_EVENT_STATE,
                            .quality = quality,
                            .flags = MT_EVENT_SYNTHETIC | MT_EVENT_TRUNCATED,
                            .ts_ns = ts_ns};
    for (last.track = 1; last.track < measure->tracks.count; last.track++) {
        const struct mt_measure_track *thread = &measure->tracks.items[last.track];
        last.source = thread->source->source->id;
        if (thread->state != MT_STATE_UNKNOWN && (!source || thread->source == source))
            MT_TRY(change_state(measure, &last));
    }
    return NULL;
}

/* Ends the stretch on each CPU of the source, or of every source if that is NULL. */
static struct mt_error *vacate_all(struct mt_measure *measure,
                                   const struct mt_measure_source *source, int64_t ts_ns,
                                   enum mt_quality quality)
{
    for (size_t i = 0; i < measure->cpus.count; i++)
        if (!source || measure->tracks.items[measure->cpus.items[i]].source == source)
            MT_TRY(vacate(measure, measure->cpus.items[i], ts_ns, quality));
    return NULL;
}

/* Time that several sources lack counts once in the trace's missing time. */
static void add_missing(struct mt_measure *measure, struct mt_measure_source *source,
                        const struct mt_event *gap)
{
    int64_t end_ns = gap->ts_ns + gap->dur_ns;
    int64_t new_from_ns = gap->ts_ns;
    for (size_t i = 0; i < measure->sources.count; i++)
        if (&measure->sources.items[i] != source)
            new_from_ns = MT_MAX(new_from_ns, MT_MIN(measure->sources.items[i].gap_end_ns, end_ns));
    /* The part that a CPU's gap has counted already is no longer only partly missing. */
    int64_t counted_ns = MT_MAX(MT_MIN(measure->cpu_gap_end_ns, end_ns), new_from_ns) - new_from_ns;
    measure->trace->missing_ns += end_ns - new_from_ns - counted_ns;
    measure->trace->partly_missing_ns -= counted_ns;
    source->missing_ns += gap->dur_ns;
    source->gap_end_ns = end_ns;
}

/* The time counts as partly missing until mt_measure_finish() knows how many CPUs there are. */
static void add_missing_on_cpu(struct mt_measure *measure, const struct mt_event *gap)
{
    struct mt_measure_track *cpu = &measure->tracks.items[gap->track];
    struct mt_measure_source *source = cpu->source;
    int64_t end_ns = gap->ts_ns + gap->dur_ns;
    int64_t counted_until_ns = MT_MAX(measure->cpu_gap_end_ns, source->gap_end_ns);
    int64_t new_ns = end_ns - MT_MAX(gap->ts_ns, MT_MIN(counted_until_ns, end_ns));
    measure->trace->missing_ns += new_ns;
    measure->trace->partly_missing_ns += new_ns;
    measure->cpu_gap_end_ns = MT_MAX(measure->cpu_gap_end_ns, end_ns);

    cpu->gap_end_ns = end_ns;
    size_t lost_cpus = 0;
    for (size_t i = 0; i < measure->cpus.count; i++) {
        const struct mt_measure_track *other = &measure->tracks.items[measure->cpus.items[i]];
        if (other->source == source && other->gaps && other->gap_end_ns > gap->ts_ns) {
            lost_cpus++;
            end_ns = MT_MIN(end_ns, other->gap_end_ns);
        }
    }
    if (lost_cpus > source->most_lost_cpus) {
        source->most_lost_cpus = lost_cpus;
        source->most_lost_ns = 0;
    }
    if (lost_cpus == source->most_lost_cpus)
        source->most_lost_ns = mt_add_clamped(source->most_lost_ns, end_ns - gap->ts_ns);
}

static void settle_partly_missing(struct mt_measure *measure,
                                  const struct mt_measure_source *source)
{
    size_t cpus = 0;
    for (size_t i = 0; i < measure->cpus.count; i++)
        cpus += measure->tracks.items[measure->cpus.items[i]].source == source;
    int64_t *partly_ns = &measure->trace->partly_missing_ns;
    int64_t on_all_ns = cpus == source->most_lost_cpus ? source->most_lost_ns : 0;
    if (!source->source->summarized) /* else it was settled */
        *partly_ns -= MT_MIN(*partly_ns, on_all_ns);
    mt_trace_source(measure->trace, source->source->id)->missing_ns =
        mt_add_clamped(source->missing_ns, on_all_ns);
}

static struct mt_error *track_gap(struct mt_measure *measure, const struct mt_event *event)
{
    struct mt_measure_track *track = &measure->tracks.items[event->track];
    track->gaps++;
    if (mt_trace_track(measure->trace, event->track)->kind == MT_TRACK_CPU) {
        MT_TRY(vacate(measure, event->track, event->ts_ns, MT_DEGRADED));
        add_missing_on_cpu(measure, event);
        if (event->flags & MT_EVENT_AFTER_LOSS)
            MT_TRY(mt_measure_end_blocks(measure, track->source, event->ts_ns, MT_DEGRADED));
    } else if (!track->missing_ns || event->ts_ns >= track->gap_end_ns) {
        measure->has_track_gaps = true;
        track->missing_ns += event->dur_ns;
        track->gap_end_ns = event->ts_ns + event->dur_ns;
    }
    return mt_measure_deliver(measure, event, NULL);
}

static struct mt_error *source_gap(struct mt_measure *measure, const struct mt_event *event)
{
    assert(event->source < measure->sources.count);
    struct mt_measure_source *source = &measure->sources.items[event->source];
    enum mt_quality quality = event->flags & MT_EVENT_RESTART ? MT_ESTIMATED : MT_DEGRADED;
    /* A pause cuts a wait or a hold as the end of the data does, and so as the end of a piece of a
     * capture does. */
    enum mt_quality cut = event->flags & MT_EVENT_SAME_RUN ? MT_ESTIMATED : quality;
    if (measure->trace->has_states)
        MT_TRY(end_states(measure, source, event->ts_ns, cut));
    MT_TRY(mt_measure_end_resources(measure, source, event->ts_ns, cut));
    MT_TRY(vacate_all(measure, source, event->ts_ns, quality));
    add_missing(measure, source, event);
    source->gaps++;
    /* Time that a track's own gap covers too is subtracted from its calls only once. */
    for (mt_track_id id = 1; measure->has_track_gaps && id < measure->tracks.count; id++) {
        struct mt_measure_track *track = &measure->tracks.items[id];
        if (track->source == source && track->missing_ns && track->gap_end_ns > event->ts_ns)
            track->missing_ns -= MT_MIN(track->gap_end_ns - event->ts_ns, event->dur_ns);
    }
    return mt_measure_deliver(measure, event, NULL);
}

/* A summary keeps too few events to measure its calls again, so each event carries its span. */
static struct mt_error *pass_on_measured(const struct mt_measure *measure,
                                         const struct mt_event *event)
{
    return mt_measure_deliver(measure, event, event->kind == MT_EVENT_GAP ? NULL : event->measured);
}

static struct mt_error *meet_new_tracks(struct mt_measure *measure)
{
    while (measure->tracks.count < measure->trace->tracks.count) {
        mt_track_id id = (mt_track_id)measure->tracks.count;
        MT_TRY(MT_VEC_COVER(&measure->tracks, id));
        measure->tracks.items[id].source =
            &measure->sources.items[mt_trace_track(measure->trace, id)->source];
        if (mt_trace_track(measure->trace, id)->kind == MT_TRACK_CPU)
            MT_TRY(MT_VEC_PUSH(&measure->cpus, id));
    }
    return NULL;
}

struct mt_error *mt_measure_event(void *state, const struct mt_event *event)
{
    struct mt_measure *measure = state;
    if (measure->tracks.count < measure->trace->tracks.count)
        MT_TRY(meet_new_tracks(measure));
    if (event->flags & MT_EVENT_MEASURED)
        return pass_on_measured(measure, event);
    switch (event->kind) {
    case MT_EVENT_BEGIN:
        return begin(measure, event);
    case MT_EVENT_END:
        return event->flags & MT_EVENT_UNMATCHED ? mt_measure_deliver(measure, event, NULL)
                                                 : end(measure, event);
    case MT_EVENT_INSTANT:
        return event->flags & MT_EVENT_ONLY_COUNTED ? NULL
                                                    : mt_measure_deliver(measure, event, NULL);
    case MT_EVENT_SAMPLE:
        return sample(measure, event);
    case MT_EVENT_SWITCH:
        return switch_thread(measure, event);
    case MT_EVENT_STATE:
        return change_state(measure, event);
    case MT_EVENT_PRIORITY:
        return change_priority(measure, event);
    case MT_EVENT_TAKE:
    case MT_EVENT_GIVE:
    case MT_EVENT_FULL:
        return mt_measure_object(measure, event);
    case MT_EVENT_ALLOC:
        return mt_measure_alloc(measure, event);
    case MT_EVENT_FREE:
        return mt_measure_free(measure, event);
    case MT_EVENT_GAP:
        return event->track ? track_gap(measure, event) : source_gap(measure, event);
    default:
        return mt_measure_deliver(measure, event, NULL);
    }
}

struct mt_error *mt_measure_finish(struct mt_measure *measure)
{
    MT_TRY(meet_new_tracks(measure));
    for (size_t i = 0; i < measure->sources.count; i++)
        settle_partly_missing(measure, &measure->sources.items[i]);
    MT_TRY(end_states(measure, NULL, measure->trace->end_ns, MT_ESTIMATED));
    for (size_t i = 0; i < measure->sources.count; i++)
        MT_TRY(mt_measure_end_resources(measure, &measure->sources.items[i], measure->trace->end_ns,
                                        MT_ESTIMATED));
    return vacate_all(measure, NULL, measure->trace->end_ns, MT_ESTIMATED);
}

struct mt_error *mt_measure_copy_state(struct mt_measure *measure, const struct mt_measure *from)
{
    MT_TRY(meet_new_tracks(measure));
    for (size_t id = 0; id < from->sources.count; id++) {
        const struct mt_measure_source *original = &from->sources.items[id];
        struct mt_measure_source *source = &measure->sources.items[id];
        *source = *original;
        source->source = mt_trace_source(measure->trace, (mt_source_id)id);
        source->heap = (struct mt_heap){0};
        MT_TRY(MT_VEC_COPY(&source->heap.blocks, &original->heap.blocks));
        MT_TRY(mt_map_copy(&source->heap.by_address, &original->heap.by_address));
    }
    for (size_t id = 0; id < from->tracks.count; id++) {
        struct mt_measure_track track = from->tracks.items[id];
        track.source = measure->tracks.items[id].source;
        memset(&track.stack, 0, sizeof track.stack);
        measure->tracks.items[id] = track;
        MT_TRY(MT_VEC_COPY(&measure->tracks.items[id].stack, &from->tracks.items[id].stack));
    }
    return MT_VEC_COPY(&measure->tallies, &from->tallies);
}

void mt_measure_deinit(struct mt_measure *measure)
{
    for (size_t i = 0; i < measure->tracks.count; i++)
        MT_VEC_FREE(&measure->tracks.items[i].stack);
    MT_VEC_FREE(&measure->tracks);
    MT_VEC_FREE(&measure->cpus);
    for (size_t i = 0; i < measure->sources.count; i++)
        mt_heap_deinit(&measure->sources.items[i].heap);
    MT_VEC_FREE(&measure->sources);
    MT_VEC_FREE(&measure->tallies);
    MT_VEC_FREE(&measure->allocators);
    mt_map_deinit(&measure->children);
    mt_map_deinit(&measure->tally_of);
}
