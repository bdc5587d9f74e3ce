/* stream_probe.h: recognizes a stream by its first block, and waits for no bytes after it. */
#ifndef MT_RING_STREAM_PROBE_H
#define MT_RING_STREAM_PROBE_H

#include "event/format.h"

struct mt_stream_start {
    struct mt_early_match match; /* its size is that of the input up to the end of the block */
    bool binary;
};

/* Looks for a block of a stream in the first 256 KiB, and consumes nothing. With `dumps`, a dump's
 * block will do. */
struct mt_error *mt_ring_find_stream(struct mt_input *input, bool dumps,
                                     struct mt_stream_start *start);

#endif
