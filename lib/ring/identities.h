/* identities.h: decides which ids of several cores stand for the same task or object, and merges
 * their names and tables. mtrace-inferences(7) gives the rules.
 *
 * An id that means something else on a core than on the first one is replaced by an alias there.
 * An interrupt's code gets the number of its core in its upper bits. */
#ifndef MT_RING_IDENTITIES_H
#define MT_RING_IDENTITIES_H

#include "ring/dump.h"
#include "ring/facts.h"

enum { MT_RING_ISR_CORE_SHIFT = 12 };

/* An id as the firmware of a core has it. */
struct mt_ring_own_id {
    uint32_t id;
    unsigned core;
};

/* The task that a core runs. */
struct mt_ring_tenure {
    bool runs;
    uint32_t id;
    uint64_t since;
};

/* The caller sets `first_core`, which keeps its ids, and zeroes the rest. */
struct mt_ring_identities {
    bool is_started;
    unsigned first_core;
    uint64_t firmware; /* of that core */
    uint64_t judged;   /* these have a bit for each core */
    uint64_t apart;    /* it has a kernel of its own, and shares no task */
    MT_VEC(struct mt_ring_own_id) aliases;
    struct mt_map alias_of; /* by core and id */
    struct mt_map bound;    /* the set of ids that are another task on another core */
    struct mt_ring_tenure tenures[MT_RING_CORES];
};

/* The dump or piece of one core, of which the records before `rest` have been merged. */
struct mt_ring_part {
    const struct mt_ring_dump *dump;
    struct mt_ring_place rest;
};

/* Where the entries that one core's records refer to by index begin in the merged table. */
struct mt_ring_table_bases {
    uint32_t ended_tasks;
    uint32_t ended_objects;
    uint32_t allocators;
};

/* Appends those entries of a core's table to the merged one, and sets `bases`. */
struct mt_error *mt_ring_add_indexed(struct mt_ring_kernel_table *merged,
                                     const struct mt_ring_kernel_table *own,
                                     struct mt_ring_table_bases *bases);

static inline void mt_ring_rebase(struct mt_ring_record *record, struct mt_ring_table_bases bases)
{
    if (record->kind == MT_RING_TASK_END)
        record->b += bases.ended_tasks;
    else if (record->kind == MT_RING_OBJECT_END)
        record->b += bases.ended_objects;
    else if (record->kind == MT_RING_ALLOC)
        record->b =
            mt_ring_pair(mt_ring_first(record->b), mt_ring_second(record->b) + bases.allocators);
}

/* Replaces the ids in the merged records, and adds the names, tasks and objects of the parts, which
 * are in the order of their cores. */
struct mt_error *mt_ring_identities_unify(struct mt_ring_identities *identities,
                                          const struct mt_ring_part *parts, size_t count,
                                          struct mt_ring_dump *merged);

/* Returns what an alias stands for, or NULL if this id is none. */
const struct mt_ring_own_id *mt_ring_alias(const struct mt_ring_identities *identities,
                                           uint32_t id);

/* Returns a bit for each core on which the task with this id in the merged records may run. */
uint64_t mt_ring_cores_of_task(const struct mt_ring_identities *identities, uint32_t id);

void mt_ring_identities_deinit(struct mt_ring_identities *identities);

#endif
