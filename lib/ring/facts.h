/* facts.h: information about a firmware ring other than its events. The reader keeps these facts in
 * its source, and the report bases its advice on them. */
#ifndef MT_RING_FACTS_H
#define MT_RING_FACTS_H

#include "event/trace.h"
#include "ring/link_use.h"

/* Holds one value of an RTRACE:BENCH line, in which the device reports the cost of tracing. */
struct mt_bench_value {
    mt_name_id key;
    double value;
};

enum { MT_RING_SAMPLES = 16, MT_RING_CORES = 64 };

/* Identifies one event of a ring. */
struct mt_ring_sample {
    uint32_t number; /* counted from the ring's last reset, modulo 2^32 */
    uint32_t hash;   /* of its timestamp, kind and operands */
};

/* Holds what is needed of a core's latest dump to recognize its events in the next one. */
struct mt_ring_trail {
    uint32_t id;
    uint32_t frequency; /* 0 if the core has had no dump */
    uint32_t image;     /* a hash of the anchor and the build ID, or 0 if they are unknown */
    uint32_t end;       /* the number of the first event that it did not have */
    uint32_t last_ticks;
    uint32_t dropped;
    bool crashed;
    bool lost_last; /* events that followed its last one are known to be lost */
    uint32_t sample_count;
    struct mt_ring_sample samples[MT_RING_SAMPLES];
};

/* Holds what overlap.h needs of earlier dumps. A zeroed struct is the state before the first dump.
 */
struct mt_ring_overlap {
    MT_VEC(struct mt_ring_trail) trails; /* by core */
    uint32_t core;                       /* of the latest dump that had records */
};

/* A task that the firmware has named, whether or not it has any events. */
struct mt_ring_task {
    uint32_t id;
    uint32_t name; /* the latest one, in `task_names`; 0 once the task has ended */
};

struct mt_ring_facts {
    int64_t bytes;              /* the space that the events took in the ring */
    struct mt_link_use link;    /* of what was streamed */
    int64_t dumps;              /* the number read so far */
    uint64_t cores;             /* a bit for each core that is known to be in the selected dumps */
    struct mt_intern functions; /* every function in the ELF file, traced or not */
    struct mt_map unresolved;   /* the set of names that are only addresses */
    MT_VEC(struct mt_bench_value) bench;
    double overhead_ns; /* the time that tracing adds to each event, or 0 if that is unknown */
    bool overhead_subtracted;
    bool has_crash; /* the input holds a crash record, or is the core file of a microcontroller */
    int64_t subtracted_ns;
    struct mt_ring_overlap overlap;
    MT_VEC(struct mt_ring_task) tasks;
    struct mt_intern task_names;
    struct mt_map task_of; /* id to index + 1 */
    /* By track: the bits that kernel.h keeps from one dump to the next. Item 0 is for the source.
     */
    MT_VEC(uint8_t) learned;
};

static inline bool mt_ring_has_several_cores(const struct mt_ring_facts *facts)
{
    return facts->cores & (facts->cores - 1);
}

/* Sets `facts` to the source's ring facts, which start zeroed. */
struct mt_error *mt_ring_facts_of(struct mt_source *source, struct mt_ring_facts **facts);

/* Adds a task, or gives it a new name. The name is copied. */
struct mt_error *mt_ring_facts_name_task(struct mt_ring_facts *facts, uint32_t id,
                                         struct mt_str name);

/* Returns the source's facts, or NULL if it has none. */
const struct mt_ring_facts *mt_ring_facts_in(const struct mt_source *source);

/* Returns the facts of the trace's first source that has any, or else zeroed ones. */
const struct mt_ring_facts *mt_ring_facts(const struct mt_trace *trace);

/* Likewise, but with zeros if the trace has other sources too, whose events its totals include. */
const struct mt_ring_facts *mt_ring_facts_if_alone(const struct mt_trace *trace);

#endif
