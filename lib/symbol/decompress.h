/* decompress.h: decompresses the content of a section, which is in memory as a whole. */
#ifndef MT_SYMBOL_DECOMPRESS_H
#define MT_SYMBOL_DECOMPRESS_H

#include "base/buf.h"

/* Why a part of a file cannot be read, as two clauses for a warning. */
struct mt_unreadable {
    const char *reason;
    const char *remedy;
};

extern const struct mt_unreadable MT_UNREADABLE_DAMAGED;

/* Each of these fills `out`, which must be empty, and returns NULL or a constant that says why it
 * could not. The result must have exactly `size` bytes. The caller frees `out` in either case. */
const struct mt_unreadable *mt_decompress_zlib(struct mt_str packed, uint64_t size,
                                               struct mt_buf *out);
const struct mt_unreadable *mt_decompress_zstd(struct mt_str packed, uint64_t size,
                                               struct mt_buf *out);
const struct mt_unreadable *mt_decompress_xz(struct mt_str packed, struct mt_buf *out);

/* Does the same for zlib or zstd data whose size is not known, and returns whether it could. */
bool mt_decompress_unsized(struct mt_str packed, bool is_zstd, struct mt_buf *out);

#endif
