/* stream_order.h: puts the blocks of one core's stream in order, within a bounded window. */
#ifndef MT_RING_STREAM_ORDER_H
#define MT_RING_STREAM_ORDER_H

#include "ring/block.h"

enum { MT_STREAM_REMEMBERED = 1024 };

struct mt_held_block {
    uint32_t number;
    bool repaired;
    char bytes[MT_RING_BLOCK_MAX];
};

/* The caller sets the first member and zeroes the rest. */
struct mt_stream_order {
    size_t window; /* a missing block is given up when more than this many wait for it */

    bool started;
    uint32_t next;                       /* the number of the block that is due */
    uint64_t passed;                     /* the count of blocks that were taken or given up */
    MT_VEC(struct mt_held_block) held;   /* the one that is due last comes first */
    uint32_t crcs[MT_STREAM_REMEMBERED]; /* of the latest blocks, by number; 0 for one given up */
};

enum mt_stream_fit {
    MT_STREAM_DUE,
    MT_STREAM_EARLY,
    MT_STREAM_REPEATED,
    MT_STREAM_LATE,    /* it was given up, or precedes the first one */
    MT_STREAM_FOREIGN, /* another block had its number, or that is too long ago to tell */
};

/* Tells how a block relates to those before it. The first call sets the number that is due. */
enum mt_stream_fit mt_stream_order_fit(struct mt_stream_order *order,
                                       const struct mt_ring_block *block);

/* Notes that the block that was due has been taken. */
void mt_stream_order_pass(struct mt_stream_order *order, const struct mt_ring_block *block);

/* Keeps a copy of an early block. */
struct mt_error *mt_stream_order_hold(struct mt_stream_order *order,
                                      const struct mt_ring_block *block);

/* Takes the next held block if it is due, if the window is full, or if `ending` is set. Sets
 * `missed` to the count of blocks that this gives up. The block is valid until the next is held. */
bool mt_stream_order_take(struct mt_stream_order *order, bool ending, struct mt_ring_block *block,
                          uint32_t *missed);

void mt_held_block_set(struct mt_held_block *held, const struct mt_ring_block *block);
struct mt_ring_block mt_held_block_get(const struct mt_held_block *held);

#endif
