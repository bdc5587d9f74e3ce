/* walk.h: a pass over the records of a dump, and the events that it makes of the latest one. */
#ifndef MT_RING_WALK_H
#define MT_RING_WALK_H

#include "event/event.h"
#include "ring/facts.h"
#include "ring/records.h"

struct mt_ring_queued {
    struct mt_event event;
    struct mt_arg arg; /* if the event has one */
};

/* What a walk keeps of a core while it passes over the records of another. */
struct mt_ring_core_walk {
    mt_track_id task; /* 0 if the core has no data */
    mt_track_id isr;
    bool task_ends;
    bool halted;
};

/* To look ahead, the reader advances a copy with a queue of its own. */
struct mt_ring_walk {
    struct mt_ring_place place;
    size_t at; /* the index in `whole` of the latest record that is there */
    mt_track_id task;
    mt_track_id isr;   /* 0 outside interrupts */
    bool task_ends;    /* the task has ended, but has not been switched out yet */
    bool halted;       /* the task waits, and the CPU is idle outside interrupts */
    int64_t raw_ns;    /* the latest record's time on the device's clock */
    double removed_ns; /* overhead subtracted so far */
    int64_t ts_ns;     /* the latest record's time on the trace's timeline */
    enum mt_quality quality;
    MT_VEC(struct mt_ring_queued) queue;
    struct mt_event call; /* a function's entry or exit bypasses the queue */

    /* These are for merged dumps. The masks have a bit for each core. */
    unsigned core;
    unsigned cores; /* how many of `others` are in use */
    uint64_t blind; /* it has no data now */
    uint64_t lost;  /* it may have lost events when it was last without data */
    struct mt_ring_core_walk others[MT_RING_CORES];
};

static inline mt_track_id mt_ring_walk_running(const struct mt_ring_walk *walk)
{
    return walk->isr ? walk->isr : walk->task;
}

static inline void mt_ring_walk_use_core(struct mt_ring_walk *walk, unsigned core)
{
    walk->others[walk->core] =
        (struct mt_ring_core_walk){walk->task, walk->isr, walk->task_ends, walk->halted};
    walk->cores = MT_MAX(walk->cores, MT_MAX(walk->core, core) + 1);
    walk->core = core;
    walk->task = walk->others[core].task;
    walk->isr = walk->others[core].isr;
    walk->task_ends = walk->others[core].task_ends;
    walk->halted = walk->others[core].halted;
}

/* Returns the other core that has this task, or -1. */
static inline int mt_ring_walk_other_core(const struct mt_ring_walk *walk, mt_track_id task)
{
    for (unsigned core = 0; core < walk->cores; core++)
        if (core != walk->core && walk->others[core].task == task && !walk->others[core].halted)
            return (int)core;
    return -1;
}

/* Returns 0 if the CPU is idle. */
static inline mt_track_id mt_ring_walk_on_cpu(const struct mt_ring_walk *walk)
{
    return walk->halted ? walk->isr : mt_ring_walk_running(walk);
}

/* Queues an event at the walk's current time. An event without a track goes on the track of the
 * running task or interrupt. */
static inline struct mt_error *mt_ring_walk_add(struct mt_ring_walk *walk, struct mt_event event)
{
    event.ts_ns = walk->ts_ns;
    event.quality = MT_MAX(event.quality, walk->quality);
    event.track = event.track ? event.track : mt_ring_walk_running(walk);
    return MT_VEC_PUSH(&walk->queue, (struct mt_ring_queued){.event = event});
}

/* Likewise, for an event with an argument. */
static inline struct mt_error *mt_ring_walk_add_with(struct mt_ring_walk *walk,
                                                     struct mt_event event, struct mt_arg arg)
{
    event.arg_count = 1;
    MT_TRY(mt_ring_walk_add(walk, event));
    MT_VEC_LAST(&walk->queue)->arg = arg;
    return NULL;
}

/* Returns a queued event, which is valid until the queue changes. */
static inline struct mt_event *mt_ring_walk_event(struct mt_ring_walk *walk, size_t index)
{
    struct mt_ring_queued *queued = &walk->queue.items[index];
    queued->event.args = &queued->arg;
    return &queued->event;
}

#endif
