/* halts.h: finds where a task has begun to wait and no switch follows, because nothing is ready.
 * mtrace-inferences(7) gives the rules. */
#ifndef MT_RING_HALTS_H
#define MT_RING_HALTS_H

#include "ring/dump.h"

struct mt_ring_insertion {
    size_t before; /* the index of a record */
    uint64_t ticks;
    enum mt_ring_kind kind;
};

/* Describes the task that was last switched in. */
struct mt_ring_waiter {
    struct mt_ring_insertion halt; /* goes after its latest event */
    uint32_t object;
    bool is_unseen;   /* it has had no event since the start of the dump or a gap */
    bool waits;       /* it has reported a wait that still stands */
    bool just_waited; /* and it has at most made calls since */
    bool halted;
    bool woken; /* since the halt */
    bool others_woken;
};

/* What passes from one piece of a stream to the next. It starts zeroed. */
struct mt_ring_halts {
    bool has_idle_task;
    struct mt_ring_record context;
    struct mt_ring_waiter waiter;
};

/* Inserts MT_RING_HALT and MT_RING_PROCEED into the dump's records. */
struct mt_error *mt_ring_add_halts(struct mt_ring_halts *halts, struct mt_ring_dump *dump);

#endif
