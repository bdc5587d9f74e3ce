/* measure_state.h: what the last stage of the pairing keeps between events. It is private to
 * lib/event. */
#ifndef MT_EVENT_MEASURE_STATE_H
#define MT_EVENT_MEASURE_STATE_H

#include "event/heap.h"
#include "event/sink.h"

/* An open call. The members named "before" hold its track's counts at the time it began. */
struct mt_measure_frame {
    struct mt_span span;
    int64_t missing_before_ns;
    int64_t children_ns;
    int64_t children_cpu_ns;
    uint32_t gaps_before;
    uint32_t tally;
};

struct mt_measure_source {
    const struct mt_source *source;
    int64_t missing_ns; /* the total length so far of the gaps that covered the whole source */
    int64_t gap_end_ns; /* the end of the latest of those */
    uint32_t gaps;      /* and their number */
    /* The most CPUs that had a gap at once, and for how long in all that many had one. */
    size_t most_lost_cpus;
    int64_t most_lost_ns;
    bool has_holds;
    struct mt_heap heap;
    mt_track_id heap_counter;
    mt_name_id value_key;
};

struct mt_measure_track {
    struct mt_measure_source *source;
    MT_VEC(struct mt_measure_frame) stack;
    mt_track_id partner; /* a thread's CPU, a CPU's thread or an object's holder, or 0 */
    int64_t since_ns;    /* when that began */
    mt_path_id path;     /* the call in which the holder took the object */

    enum mt_thread_state state;
    mt_track_id object; /* that the thread waits for */
    int64_t state_since_ns;
    enum mt_quality quality; /* that of the last state, switch or change of holder */

    /* Like those of its source, for the gaps on this track alone. */
    int64_t missing_ns;
    int64_t gap_end_ns;
    uint32_t gaps;
};

/* The caller sets the first three members and zeroes the rest. */
struct mt_measure {
    struct mt_trace *trace;
    const struct mt_sink *sinks;
    size_t sink_count;
    MT_VEC(struct mt_measure_track) tracks;
    MT_VEC(mt_track_id) cpus;
    struct mt_map children;   /* (path, name) to path */
    struct mt_map tally_of;   /* (track, name) to an index into `tallies` */
    MT_VEC(uint32_t) tallies; /* each counts the open calls of one name on one track */
    MT_VEC(struct mt_measure_source) sources;
    MT_VEC(uint8_t) allocators; /* by name: what mt_is_allocator() has answered */
    int64_t cpu_gap_end_ns;     /* the latest end of a gap on a CPU */
    bool has_track_gaps;        /* some other track has had a gap */
};

static inline struct mt_error *mt_measure_deliver(const struct mt_measure *measure,
                                                  const struct mt_event *event,
                                                  const struct mt_span *span)
{
    for (size_t i = 0; i < measure->sink_count; i++)
        MT_TRY(measure->sinks[i].event(measure->sinks[i].state, event, span));
    return NULL;
}

/* Returns the track's innermost open call, or 0. */
static inline mt_path_id mt_measure_open_path(const struct mt_measure *measure, mt_track_id id)
{
    const struct mt_measure_track *track = &measure->tracks.items[id];
    return track->stack.count ? MT_VEC_LAST(&track->stack)->span.path : 0;
}

static inline int64_t mt_measure_cpu_clock(const struct mt_measure *measure, mt_track_id id,
                                           int64_t ts_ns)
{
    const struct mt_track *track = mt_trace_track(measure->trace, id);
    const struct mt_measure_track *state = &measure->tracks.items[id];
    if (!state->source->source->has_cpu_time || !mt_track_runs(track))
        return MT_UNKNOWN_NS;
    return track->cpu_ns + (state->partner ? ts_ns - state->since_ns : 0);
}

#endif
