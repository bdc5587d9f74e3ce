/* later_ends.h: finds the calls that stay open through a whole stretch of records. A stretch is
 * the records from one gap to the next, and they are numbered from 1 across all dumps. */
#ifndef MT_RING_LATER_ENDS_H
#define MT_RING_LATER_ENDS_H

#include "base/map.h"
#include "ring/dump.h"
#include "ring/nesting.h"

/* Describes the end of a call that is open at all gaps between two stretches. */
struct mt_ring_later_end {
    struct mt_ring_record record; /* an exit, or the end of a span or an interrupt */
    uint32_t task;
    uint32_t isr;
    uint32_t after;
    uint32_t before;
    /* If this is 0, the only evidence is that the function has no event between `after` and its
     * exit in `before`. Otherwise it is an index into `tracks`, the gaps are pauses, the call is
     * the innermost one in them, and the track's events nest up to its end. */
    uint32_t track;
};

/* A zeroed struct is the state before the first dump. */
struct mt_ring_later_ends {
    MT_VEC(struct mt_ring_later_end) current; /* see mt_ring_later_ends_advance() */

    MT_VEC(struct mt_ring_later_end) waiting;
    bool unsorted;
    struct mt_map begun; /* maps a task and a function to the stretch of its latest entry */
    struct mt_map ended; /* maps an id to the latest stretch in which a task of that id ended */
    bool task_ends;      /* the running task has ended, but has not been switched out yet */
    uint32_t first;      /* the first stretch that `begun` covers, or 0 for all */
    MT_VEC(struct mt_ring_nesting) tracks; /* from 1 */
    struct mt_map track_of;                /* maps a task or an interrupt to one of those */
    uint32_t whole_since;                  /* only pauses have followed this stretch */
    bool starts_with_loss;                 /* lost events precede `whole_since` */
    uint32_t isr_since;                    /* one interrupt was running in all pauses after this */
    struct mt_ring_record context;         /* after the last record that was scanned */
    uint32_t running; /* the track of `context`, or 0 if it must be looked up */
    bool ignores_calls;
    uint32_t scanned;
    uint32_t reached;
};

/* Takes note of a dump that will be read later. Call it for each dump, in order. To save
 * time, the calls in a stream are ignored up to its first piece with a gap. */
struct mt_error *mt_ring_later_ends_scan(struct mt_ring_later_ends *ends,
                                         const struct mt_ring_dump *dump, bool has_gap);

/* Moves on to the next stretch, and sets `current` to the ends of the calls that outlast it. */
struct mt_error *mt_ring_later_ends_advance(struct mt_ring_later_ends *ends);

/* Returns whether the interrupt with this code is open in the pause before the current stretch. */
bool mt_ring_later_ends_has_isr(const struct mt_ring_later_ends *ends, uint32_t code);

void mt_ring_later_ends_deinit(struct mt_ring_later_ends *ends);

#endif
