/* streams.h: sorts the stream blocks of an input by core, notices where a stream gives way to a new
 * one, and decides where pieces end. That depends only on the blocks, and not on when they came. */
#ifndef MT_RING_STREAMS_H
#define MT_RING_STREAMS_H

#include "ring/block.h"
#include "ring/facts.h"
#include "ring/link_meter.h"

/* The caller sets the first four members and zeroes the rest. */
struct mt_streams {
    bool live;    /* as in struct mt_read_options */
    bool patient; /* likewise */
    bool unhurried;
    bool waits_after_loss;
    bool binary;
    int64_t ignored_blocks; /* repeated and stray ones that followed a stream's last piece */

    struct mt_core_stream *cores[MT_RING_CORES];
    unsigned core_count;
    uint64_t offset;
    struct mt_link_meter meter;
    MT_VEC(struct mt_ring_dump) ready;
    size_t taken; /* of those */
};

/* Takes a block of a stream, which ends at this offset in the input. */
struct mt_error *mt_streams_add(struct mt_streams *streams, const struct mt_ring_block *block,
                                uint64_t offset);

/* Ends the series of pieces of one core, at a dump of that core or at the end of the input. */
struct mt_error *mt_streams_end(struct mt_streams *streams, unsigned core);

/* Returns the next piece that is ready, or NULL. Its `number` is not set. */
static inline const struct mt_ring_dump *mt_streams_peek(const struct mt_streams *streams)
{
    return streams->taken < streams->ready.count ? &streams->ready.items[streams->taken] : NULL;
}

/* Hands that piece over to the caller. */
struct mt_ring_dump mt_streams_take(struct mt_streams *streams);

void mt_streams_deinit(struct mt_streams *streams);

#endif
