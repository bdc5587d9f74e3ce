/* idle.h: passes over a dump's records, and tells of each step from one to the next whether the
 * processor could have slept in it. */
#ifndef MT_RING_IDLE_H
#define MT_RING_IDLE_H

#include "base/map.h"
#include "ring/dump.h"

/* These are ordered by how likely it is that the processor slept in a step. */
enum mt_ring_rest {
    MT_REST_NONE,     /* a task or an interrupt was at work */
    MT_REST_UNLIKELY, /* it was idle, but went on with a call, or a task was ready */
    MT_REST_POSSIBLE, /* it was idle until an event that an untraced interrupt may have recorded */
    MT_REST_LIKELY,   /* it was idle until an interrupt */
};

/* Without tasks, all code outside interrupts counts as idle, and so does `main` among tasks. */
struct mt_ring_idle_pass {
    bool has_tasks;
    bool has_idle_task;
    /* These describe the latest step. */
    struct mt_ring_record record; /* that ends it */
    size_t index;                 /* of that record */
    uint64_t ticks;
    enum mt_ring_rest rest;
    bool idle;     /* the task that runs after it is */
    uint32_t site; /* stands for the latest function event outside interrupts */

    const struct mt_ring_dump *dump;
    struct mt_ring_place place;
    struct mt_ring_record context;
    struct mt_map idle_tasks;
    uint32_t count; /* the latest reading of the second clock */
    bool resumed;   /* `record` is of the piece before */
    bool halted;
    bool woken; /* a task became ready since the latest switch or reading of the second clock */
};

/* Matches the names that kernels give their idle tasks, with or without a core's number. If the
 * dump has no such task and marks none as idle, it matches any name with the word "idle". */
bool mt_ring_is_idle_name(const struct mt_ring_dump *dump, const char *name);

/* Borrows the dump. */
struct mt_error *mt_ring_idle_start(struct mt_ring_idle_pass *pass,
                                    const struct mt_ring_dump *dump);

/* Call this after mt_ring_idle_start() to go on from the pass over the piece before. */
void mt_ring_idle_resume(struct mt_ring_idle_pass *pass, const struct mt_ring_idle_pass *before);

/* Brings a released pass to the end of a further piece, faster than by its steps. */
void mt_ring_idle_skip(struct mt_ring_idle_pass *pass, const struct mt_ring_records *records);

/* Tells whether the firmware has an idle task that has ever been ready or run. */
bool mt_ring_uses_idle_task(const struct mt_ring_idle_pass *pass);

/* Moves on by one step. Returns false at the end. */
bool mt_ring_idle_next(struct mt_ring_idle_pass *pass);

void mt_ring_idle_deinit(struct mt_ring_idle_pass *pass);

#endif
