/* decompress.h: the xz and zstd decoders of a stream. Readers reach them through input.h. */
#ifndef MT_IO_DECOMPRESS_H
#define MT_IO_DECOMPRESS_H

#include "io/stream.h"

/* If *stream starts with gzip, zlib, xz or zstd data, puts a decoder on top of it. Fails if this
 * build lacks the library for it. Borrows the name, which is for messages. */
struct mt_error *mt_stream_decompress(struct mt_stream **stream, const char *name);

#endif
