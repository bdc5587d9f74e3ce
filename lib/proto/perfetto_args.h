/* perfetto_args.h: turns the debug annotations of a track event into packed arguments
 * (chrome/args.h). Private to the Perfetto reader. */
#ifndef MT_PROTO_PERFETTO_ARGS_H
#define MT_PROTO_PERFETTO_ARGS_H

#include "proto/perfetto_sequence.h"

/* The caller sets `trace`, zeroes the rest, and frees the two buffers. */
struct mt_perfetto_args {
    struct mt_trace *trace;
    struct mt_buf packed; /* the caller empties it for each event */
    struct mt_buf path;
    size_t count;     /* the caller resets it for each event */
    int64_t left_out; /* over all events */
};

/* Appends a DebugAnnotation. Nested values get flat keys such as "o.k[0]", as in Chrome JSON. */
struct mt_error *mt_perfetto_args_add(struct mt_perfetto_args *args,
                                      const struct mt_perfetto_sequence *sequence,
                                      struct mt_str annotation);

#endif
