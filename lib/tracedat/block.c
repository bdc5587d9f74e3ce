#include "tracedat/block.h"

#include "base/cursor.h"
#include "symbol/decompress.h"

struct mt_error *mt_tracedat_packing_of(struct mt_str name, const char *origin,
                                        enum mt_tracedat_packing *packing)
{
    *packing = mt_str_is(name, "zlib")   ? MT_TRACEDAT_ZLIB
               : mt_str_is(name, "zstd") ? MT_TRACEDAT_ZSTD
                                         : MT_TRACEDAT_PLAIN;
    if (*packing == MT_TRACEDAT_PLAIN && !mt_str_is(name, "none"))
        return mt_error_new("%s: it is compressed with '%.*s', which mtrace does not know; convert "
                            "it with 'trace-cmd convert --compression none'",
                            origin, MT_STR_ARG(mt_str_head(name, 20)));
#ifndef MT_HAVE_ZSTD
    if (*packing == MT_TRACEDAT_ZSTD)
        return mt_error_new("%s: it is compressed with zstd, and this mtrace was built without "
                            "libzstd; convert it with 'trace-cmd convert --compression none'",
                            origin);
#endif
    return NULL;
}

struct mt_error *mt_tracedat_block_read(const struct mt_file *file,
                                        enum mt_tracedat_packing packing, uint64_t offset,
                                        size_t limit, struct mt_buf *plain,
                                        struct mt_tracedat_block *block)
{
    char sizes[8];
    mt_buf_deinit(plain);
    *plain = (struct mt_buf){0};
    *block = (struct mt_tracedat_block){.end = UINT64_MAX};
    if (offset > file->size || file->size - offset < sizeof sizes)
        return NULL;
    MT_TRY(mt_file_read(file, offset, sizeof sizes, sizes));
    struct mt_cursor cursor = {.rest = {sizes, sizeof sizes}};
    size_t packed_size = mt_cursor_u32(&cursor);
    size_t size = mt_cursor_u32(&cursor);
    block->end = offset + sizeof sizes + packed_size;
    if (block->end > file->size || size > limit || packed_size > limit)
        return NULL;
    struct mt_buf packed = {0};
    struct mt_error *error = mt_file_read_into(file, offset + sizeof sizes, packed_size, &packed);
    if (!error)
        block->is_whole = !(packing == MT_TRACEDAT_ZSTD ? mt_decompress_zstd : mt_decompress_zlib)(
            mt_buf_str(&packed), size, plain);
    plain->size = block->is_whole ? size : 0;
    mt_buf_deinit(&packed);
    return error;
}
