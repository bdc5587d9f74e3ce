/* inflate.h: the gzip and zlib decoder of a stream. Readers reach it through input.h. */
#ifndef MT_IO_INFLATE_H
#define MT_IO_INFLATE_H

#include "base/error.h"
#include "base/str.h"

enum { MT_ZLIB_TRIAL_BYTES = 1024 };

/* Tells whether the bytes start a zlib stream. Give it MT_ZLIB_TRIAL_BYTES if there are as many. */
bool mt_is_zlib(struct mt_str head);

/* Returns how many of the bytes that follow a compressed stream are a known trailer, to skip. */
typedef size_t mt_trailer_fn(struct mt_str bytes);

struct mt_stream;

/* If *stream starts with gzip or zlib data, puts a decoder on top of it. `trailer` may be NULL. */
struct mt_error *mt_stream_inflate(struct mt_stream **stream, mt_trailer_fn *trailer);

/* Puts a decoder of deflate data without a header on top of *stream. It ignores what follows. */
struct mt_error *mt_stream_inflate_raw(struct mt_stream **stream);

#endif
