/* filter.h: a decoder that only removes bytes, such as the framing of a link. Readers reach it
 * through input.h. */
#ifndef MT_IO_FILTER_H
#define MT_IO_FILTER_H

#include "base/error.h"
#include "base/str.h"

/* Consumes all of `bytes`, writes at most as many to `out`, and returns their number. */
typedef size_t mt_filter_fn(void *state, struct mt_str bytes, char *out);

struct mt_stream;

/* Puts the filter on top of *stream, with a copy of its state. */
struct mt_error *mt_stream_filter(struct mt_stream **stream, mt_filter_fn *filter,
                                  const void *state, size_t state_size);

#endif
