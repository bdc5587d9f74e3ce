#include "symbol/decompress.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#ifdef MT_HAVE_LZMA
#include <lzma.h>
#endif
#ifdef MT_HAVE_ZSTD
#include <zstd.h>
#endif

/* The ratio is the best that deflate can reach. zstd and xz exceed it on small, repetitive tables.
 */
enum { MAX_RATIO = 1032, ALWAYS_ALLOWED_BYTES = 64 << 20 };

const struct mt_unreadable MT_UNREADABLE_DAMAGED = {"it is damaged or of an unknown kind",
                                                    "copy or build the file again"};
static const struct mt_unreadable NO_MEMORY = {"it does not fit in memory once decompressed",
                                               "raise the memory limit (ulimit -v)"};
static const struct mt_unreadable OVER_LIMIT = {
    "it is damaged, or decompresses to over 64 MiB and 1,032 times its size",
    "copy or build the file again"};

static uint64_t limit_for(struct mt_str packed)
{
    return MT_MAX((uint64_t)packed.size * MAX_RATIO, ALWAYS_ALLOWED_BYTES);
}

static const struct mt_unreadable *allocate(struct mt_str packed, uint64_t size, struct mt_buf *out)
{
    if (size > limit_for(packed))
        return &OVER_LIMIT;
    char *bytes = malloc(size + 1);
    if (!bytes)
        return &NO_MEMORY;
    *out = (struct mt_buf){.data = bytes, .size = size, .capacity = size + 1};
    return NULL;
}

const struct mt_unreadable *mt_decompress_zlib(struct mt_str packed, uint64_t size,
                                               struct mt_buf *out)
{
    const struct mt_unreadable *problem = allocate(packed, size, out);
    if (problem)
        return problem;
    uLongf made = size;
    int status = uncompress((Bytef *)out->data, &made, (const Bytef *)packed.data, packed.size);
    if (status == Z_MEM_ERROR)
        return &NO_MEMORY;
    return status == Z_OK && made == size ? NULL : &MT_UNREADABLE_DAMAGED;
}

const struct mt_unreadable *mt_decompress_zstd(struct mt_str packed, uint64_t size,
                                               struct mt_buf *out)
{
#ifdef MT_HAVE_ZSTD
    const struct mt_unreadable *problem = allocate(packed, size, out);
    if (problem)
        return problem;
    size_t made = ZSTD_decompress(out->data, size, packed.data, packed.size);
    return made == size ? NULL : &MT_UNREADABLE_DAMAGED;
#else
    static const struct mt_unreadable absent = {
        "it is compressed with zstd, and this mtrace was built without libzstd",
        "run objcopy --decompress-debug-sections on the file, or install libzstd-dev "
        "(libzstd-devel on Fedora), then run ./configure and make again"};
    (void)packed, (void)size, (void)out;
    return &absent;
#endif
}

const struct mt_unreadable *mt_decompress_xz(struct mt_str packed, struct mt_buf *out)
{
#ifdef MT_HAVE_LZMA
    lzma_stream xz = {.next_in = (const uint8_t *)packed.data, .avail_in = packed.size};
    lzma_ret status = lzma_stream_decoder(&xz, UINT64_MAX, 0);
    while (status == LZMA_OK && out->size <= limit_for(packed)) {
        if (!mt_buf_reserve(out, packed.size + 1)) {
            status = LZMA_MEM_ERROR;
            break;
        }
        xz.next_out = (uint8_t *)out->data + out->size;
        xz.avail_out = packed.size + 1;
        status = lzma_code(&xz, LZMA_FINISH);
        out->size = xz.total_out;
    }
    lzma_end(&xz);
    if (status == LZMA_STREAM_END)
        return NULL;
    if (status == LZMA_OK)
        return &OVER_LIMIT;
    return status == LZMA_MEM_ERROR ? &NO_MEMORY : &MT_UNREADABLE_DAMAGED;
#else
    static const struct mt_unreadable absent = {
        "it is compressed with xz, and this mtrace was built without liblzma",
        "install liblzma-dev (xz-devel on Fedora), then run ./configure and make again"};
    (void)packed, (void)out;
    return &absent;
#endif
}

enum { STEP_BYTES = 64 * 1024 };

static bool inflate_unsized(struct mt_str packed, struct mt_buf *out)
{
    z_stream zlib = {.next_in = (const Bytef *)packed.data, .avail_in = (uInt)packed.size};
    int status = inflateInit(&zlib);
    while (status == Z_OK && out->size <= ALWAYS_ALLOWED_BYTES && mt_buf_reserve(out, STEP_BYTES)) {
        zlib.next_out = (Bytef *)out->data + out->size;
        zlib.avail_out = STEP_BYTES;
        status = inflate(&zlib, Z_NO_FLUSH);
        out->size += STEP_BYTES - zlib.avail_out;
    }
    inflateEnd(&zlib);
    return status == Z_STREAM_END;
}

bool mt_decompress_unsized(struct mt_str packed, bool is_zstd, struct mt_buf *out)
{
    if (!is_zstd)
        return inflate_unsized(packed, out);
    bool is_whole = false;
#ifdef MT_HAVE_ZSTD
    ZSTD_DStream *zstd = ZSTD_createDStream();
    ZSTD_inBuffer in = {packed.data, packed.size, 0};
    while (zstd && out->size <= ALWAYS_ALLOWED_BYTES && mt_buf_reserve(out, STEP_BYTES)) {
        ZSTD_outBuffer room = {out->data + out->size, STEP_BYTES, 0};
        size_t status = ZSTD_decompressStream(zstd, &room, &in);
        out->size += room.pos;
        is_whole = !status && in.pos == in.size;
        if (is_whole || ZSTD_isError(status) || (in.pos == in.size && room.pos < room.size))
            break;
    }
    ZSTD_freeDStream(zstd);
#endif
    return is_whole;
}
