/* selection.h: picks the dumps that --dump asks for, and reports the losses and faults of each. */
#ifndef MT_RING_SELECTION_H
#define MT_RING_SELECTION_H

#include "event/source.h"
#include "ring/dump_reader.h"
#include "ring/facts.h"
#include "ring/interrupts.h"
#include "ring/later_ends.h"

/* The caller sets the first seven members and zeroes the rest. */
struct mt_dump_selection {
    struct mt_dump_reader *dump_reader; /* owned */
    struct mt_source *source;
    struct mt_ring_facts *facts;
    struct mt_ring_interrupts *interrupts;
    int64_t wanted; /* as in struct mt_ring_options */
    bool live;      /* nothing is read ahead */
    bool prefers_crash;
    int64_t given; /* counts the dumps so far, starting from the dumps of earlier inputs */
    struct mt_ring_later_ends later_ends; /* covers the dumps that were given or are queued */

    MT_VEC(struct mt_ring_dump) queue; /* the dumps that were read ahead, from `next` on */
    size_t next;
    size_t queued_bytes;
    bool ended;
    bool warned_of_wraps;
    bool streams;     /* a stream is being read, so `wanted` no longer picks a single dump */
    uint64_t running; /* a bit for each core whose stream has had records */
    bool started;
    bool among_others; /* some dumps of the input were not chosen */
};

/* Reads the next selected dump. The contract is that of next() in struct mt_dump_reader. */
struct mt_error *mt_dump_selection_next(struct mt_dump_selection *selection,
                                        struct mt_ring_dump *dump, bool *found);

/* Returns about how much memory a dump takes. */
size_t mt_ring_dump_bytes(const struct mt_ring_dump *dump);

void mt_dump_selection_deinit(struct mt_dump_selection *selection);

#endif
