/* block.h: reads the compressed blocks of a trace.dat. A block is its packed size and its plain
 * size, of four bytes each, and then the packed bytes. */
#ifndef MT_TRACEDAT_BLOCK_H
#define MT_TRACEDAT_BLOCK_H

#include "io/file.h"

enum mt_tracedat_packing { MT_TRACEDAT_PLAIN, MT_TRACEDAT_ZLIB, MT_TRACEDAT_ZSTD };

struct mt_tracedat_block {
    uint64_t end; /* of the block; beyond the file's end if it is cut off */
    bool is_whole;
};

/* Sets *packing from its name in the file. One that this build cannot unpack is an error. */
struct mt_error *mt_tracedat_packing_of(struct mt_str name, const char *origin,
                                        enum mt_tracedat_packing *packing);

/* Replaces `plain` with the content of the block at `offset`. If the block is damaged, or has more
 * than `limit` bytes, `plain` is left empty and `is_whole` is false. */
struct mt_error *mt_tracedat_block_read(const struct mt_file *file,
                                        enum mt_tracedat_packing packing, uint64_t offset,
                                        size_t limit, struct mt_buf *plain,
                                        struct mt_tracedat_block *block);

#endif
