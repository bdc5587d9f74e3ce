/* why.h: explains why a call, or a stretch of a track, took as long as it did.
 *
 * Call mt_why_init(), pass mt_why_sink() to the pairing, and then call mt_why_finish(). print/why.h
 * prints the answers. The trace is read once.
 *
 *   search.h    picks the calls, and decides which history to keep
 *   history.h   what each track was doing when; activity.h reads one instant from it
 *   chain.h     follows the waits, and gives each instant a cause
 *   causes.h    adds the causes up
 *   peers.h     finds a typical call; callees.h compares two calls
 *   cpu_use.h   the CPUs on which a call ran, and their frequency
 *   samples.h   what a profiler saw the running threads do */
#ifndef MT_WHY_WHY_H
#define MT_WHY_WHY_H

#include "analysis/report.h"
#include "why/causes.h"
#include "why/samples.h"
#include "why/search.h"

struct mt_why_answer {
    struct mt_found_call call; /* for a stretch, it has no name */
    struct mt_chain chain;
    struct mt_causes causes;
    struct mt_why_samples samples;
    MT_VEC(const struct mt_finding *) findings;

    int64_t typical_ns;            /* the median of its peers, or -1 if it has none */
    int64_t peer_count;            /* that includes the call itself, if it is whole */
    struct mt_str peer_name;       /* empty unless their names differ in numbers */
    const struct mt_span *typical; /* the call that `callees` compares it with, or NULL */
    struct mt_callee_differences callees;
    struct mt_cpu_use cpu_use;
    struct mt_cpu_use typical_cpu_use;
};

/* A callee that takes a tenth of a call's time or more, beyond what it takes in a typical one. */
struct mt_shared_callee {
    struct mt_str name;
    size_t calls;
    int64_t extra_ns;
};

/* It must not be moved. */
struct mt_why {
    const struct mt_trace *trace;
    struct mt_search search;
    MT_VEC(struct mt_why_answer) answers; /* the slowest first */
    /* The sums over all answers. */
    int64_t dur_ns;
    size_t overlapping; /* the calls that begin while another is open */
    struct mt_causes shared;
    MT_VEC(struct mt_shared_callee) shared_callees;

    /* These are private. */
    struct mt_report waits; /* gets no calls, and gives the findings */
    size_t trim_at;
};

/* Returns the call's thread, even if the call is on an overflow track, or else its track. */
static inline mt_track_id mt_why_thread_of(const struct mt_trace *trace,
                                           const struct mt_found_call *call)
{
    mt_track_id home = mt_trace_track(trace, call->span.track)->home;
    return home ? home : call->span.track;
}

/* Tells whether all that is known of the call is what it called. */
static inline bool mt_why_knows_no_cause(const struct mt_why_answer *answer)
{
    for (size_t i = 1; i < answer->chain.links.count; i++)
        if (answer->chain.links.items[i].is.kind != MT_CAUSE_MISSING ||
            answer->chain.links.items[i].is.flags)
            return false;
    return true;
}

/* Borrows the trace and the question's texts. */
void mt_why_init(struct mt_why *why, const struct mt_trace *trace,
                 const struct mt_why_question *question);
struct mt_sink mt_why_sink(struct mt_why *why);

/* Fails if no call or track fits the question. `stored` is the report of a capture that kept only
 * its slowest calls, and otherwise NULL. */
struct mt_error *mt_why_finish(struct mt_why *why, const struct mt_report *stored);

void mt_why_deinit(struct mt_why *why);

#endif
