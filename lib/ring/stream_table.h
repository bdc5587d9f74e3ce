/* stream_table.h: keeps the kernel's table of a stream. The firmware sends one entry at a time, and
 * each holds at a moment of its own, which the events that have arrived may not have reached. */
#ifndef MT_RING_STREAM_TABLE_H
#define MT_RING_STREAM_TABLE_H

#include "ring/stream_block.h"

/* Events that are dropped are not numbered, so it takes both members to order two moments. */
struct mt_stream_moment {
    uint64_t events;
    uint64_t ticks;
};

struct mt_stream_slot {
    bool known;
    struct mt_stream_entry entry; /* of kind MT_STREAM_TABLE_END if the place is empty */
};

/* A zeroed struct is that of a stream without entries. */
struct mt_stream_table {
    MT_VEC(struct mt_stream_slot) slots;
    MT_VEC(struct mt_stream_entry) ahead; /* those that the events have not reached, oldest first */
    struct mt_stream_entry latest;
    bool has_end;
    uint32_t end; /* the number of places */
};

struct mt_error *mt_stream_table_add(struct mt_stream_table *table,
                                     const struct mt_stream_entry *entry);

/* Puts the entries that held at or before `now` in their places. */
void mt_stream_table_reach(struct mt_stream_table *table, struct mt_stream_moment now);

/* Returns whether every place has a trusted entry from `since` or later. */
bool mt_stream_table_is_fresh(const struct mt_stream_table *table, struct mt_stream_moment since);

/* Applies the piece's records to older entries, and then adds the tasks and objects to the piece.
 * `gap` is the end of the stream's latest gap, or its start. */
struct mt_error *mt_stream_table_describe(struct mt_stream_table *table,
                                          struct mt_stream_moment gap, struct mt_ring_dump *piece);

void mt_stream_table_deinit(struct mt_stream_table *table);

#endif
