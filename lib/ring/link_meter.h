/* link_meter.h: measures a struct mt_link_use from the blocks of streams. */
#ifndef MT_RING_LINK_METER_H
#define MT_RING_LINK_METER_H

#include "ring/link_use.h"
#include "ring/stream_block.h"

enum { MT_LINK_METER_CORES = 64 };

/* A core's counters after a block. */
struct mt_link_reading {
    uint64_t ticks, events, dropped, idle;
};

struct mt_link_core {
    bool running; /* `last` is of the block just before `next_block` of stream `id` */
    uint32_t id, next_block;
    struct mt_link_reading last;
    struct mt_link_reading window;    /* where the current measurement of the rate began */
    struct mt_stream_backlog backlog; /* the latest since `running` became true */
    uint64_t dropped_when_idle;
    int64_t peak;
};

/* A zeroed struct is ready for the first block. */
struct mt_link_meter {
    struct mt_link_core cores[MT_LINK_METER_CORES];
    int64_t peak; /* the sum of the cores' peaks */
};

/* A block that the decoder has taken, with its core's latest sync block. */
struct mt_link_block {
    const struct mt_stream_block *block;
    const struct mt_stream_decoder *decoder;
    const struct mt_stream_sync *sync;
    size_t sent_bytes, binary_bytes;
};

/* Adds a block to `use`. The first one, and the first after a loss, only set the starting point. */
void mt_link_meter_add(struct mt_link_meter *meter, struct mt_link_block taken,
                       struct mt_link_use *use);

/* Adds the drop that a core's stream has announced, if it breaks off before that drop is reached.
 */
void mt_link_meter_end(struct mt_link_meter *meter, unsigned number,
                       const struct mt_stream_sync *sync, struct mt_link_use *use);

#endif
