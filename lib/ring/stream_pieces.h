/* stream_pieces.h: decodes the ordered blocks of one core's stream into pieces, and accounts for
 * the events that are missing. */
#ifndef MT_RING_STREAM_PIECES_H
#define MT_RING_STREAM_PIECES_H

#include "ring/stream_table.h"

/* A zeroed struct is the state before a stream's first block. */
struct mt_stream_pieces {
    struct mt_ring_dump piece; /* the one that is being filled */
    bool synced;               /* a sync block has arrived */
    bool ended;                /* the end block has */
    bool continues;            /* a piece has been cut, and it was not the last */

    struct mt_stream_decoder decoder;
    struct mt_stream_sync sync;       /* the latest */
    struct mt_stream_backlog backlog; /* the latest */
    uint64_t dropped_counted;         /* ahead of `sync` if a piece has ended within a backlog */
    uint64_t idle_at_gap;             /* `sync.idle` at the moment `gap` */
    uint64_t events_seen;             /* the highest count that a block has stated */
    struct mt_ring_dump described;    /* holds only the names, the image and `has_states` */
    struct mt_stream_table table;
    struct mt_ring_hole hole; /* the blocks that were missed since the latest sync block */
    bool in_gap;
    struct mt_ring_record loss;    /* of that gap, so far */
    struct mt_stream_moment gap;   /* the end of the latest gap, or the stream's start */
    struct mt_stream_moment start; /* of the piece */
    bool has_gap;                  /* the piece has one, or is the first */
    size_t after_loss;             /* the index of the record after the piece's latest loss, or 0 */
};

/* Returns whether a sync block cannot be of this stream, as after a reboot that gave the same id.
 */
bool mt_stream_pieces_contradict(const struct mt_stream_pieces *pieces,
                                 const struct mt_stream_block *block);

/* Notes that so many blocks are missing or invalid, from this number on. */
void mt_stream_pieces_miss(struct mt_stream_pieces *pieces, uint32_t first, uint32_t count);

struct mt_error *mt_stream_pieces_add(struct mt_stream_pieces *pieces,
                                      const struct mt_stream_block *block);

/* Returns whether the image is known and, with `table`, whether a piece with a start or a gap has
 * had all of the kernel's table since. */
bool mt_stream_pieces_are_described(struct mt_stream_pieces *pieces, bool table);

/* Moves the piece to `out`, which the caller releases even after an error. If blocks follow a
 * `last` piece, they begin a new series. */
struct mt_error *mt_stream_pieces_cut(struct mt_stream_pieces *pieces, bool last,
                                      struct mt_ring_dump *out);

void mt_stream_pieces_deinit(struct mt_stream_pieces *pieces);

#endif
