#include "io/decompress.h"

#ifdef MT_HAVE_LZMA
#include <lzma.h>
#endif
#ifdef MT_HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif

#include "io/inflate.h"

/* A header says how much of the output the decoder must keep. The limit of 128 MiB covers every
 * level of both tools, and is also that of `zstd -d`. */
enum { WINDOW_LIMIT_BITS = 27, DECODER_STATE_BYTES = 1024 * 1024 };

enum step { GOES_ON, FRAME_ENDED, CORRUPT, WINDOW_TOO_LARGE, NO_MEMORY };

struct decoder;

struct codec {
    const char *name;
    const char *library;
    const char *package;
    struct mt_error *(*is_next)(struct mt_stream *packed, bool *found);
    /* Prepares for a frame, and returns false if memory runs out. NULL without the library. */
    bool (*start)(struct decoder *self);
    /* Consumes bytes of the stream below, and stores the number of those that it wrote. */
    enum step (*step)(struct decoder *self, char *out, size_t room, size_t *size);
    void (*release)(struct mt_stream *stream);
};

struct decoder {
    struct mt_stream stream;
    const struct codec *codec;
    const char *name;
    bool in_frame;
#ifdef MT_HAVE_LZMA
    lzma_stream xz;
#endif
#ifdef MT_HAVE_ZSTD
    ZSTD_DCtx *zstd;
#endif
};

static struct mt_error *is_xz_next(struct mt_stream *packed, bool *found)
{
    return mt_stream_starts(packed, MT_STR("\xFD\x37zXZ\0"), found);
}

/* pzstd starts a file with a frame that decoders skip. Those have 16 magic numbers. */
static struct mt_error *is_zstd_next(struct mt_stream *packed, bool *found)
{
    MT_TRY(mt_stream_starts(packed, MT_STR("\x28\xB5\x2F\xFD"), found));
    struct mt_str head = mt_stream_view(packed);
    if (*found || !head.size || (head.data[0] & 0xF0) != 0x50)
        return NULL;
    const char skippable[] = {head.data[0], 0x2A, 0x4D, 0x18};
    return mt_stream_starts(packed, (struct mt_str){skippable, sizeof skippable}, found);
}

#ifdef MT_HAVE_LZMA
static bool start_xz(struct decoder *self)
{
    uint64_t limit = (UINT64_C(1) << WINDOW_LIMIT_BITS) + DECODER_STATE_BYTES;
    return lzma_stream_decoder(&self->xz, limit, 0) == LZMA_OK;
}

static enum step step_xz(struct decoder *self, char *out, size_t room, size_t *size)
{
    struct mt_str packed = mt_stream_view(self->stream.below);
    self->xz.next_in = (const uint8_t *)packed.data;
    self->xz.avail_in = packed.size;
    self->xz.next_out = (uint8_t *)out;
    self->xz.avail_out = room;
    lzma_ret status = lzma_code(&self->xz, LZMA_RUN);
    self->stream.below->start += packed.size - self->xz.avail_in;
    *size = room - self->xz.avail_out;
    if (status == LZMA_OK || status == LZMA_BUF_ERROR)
        return GOES_ON;
    if (status == LZMA_STREAM_END)
        return FRAME_ENDED;
    if (status == LZMA_MEM_ERROR)
        return NO_MEMORY;
    return status == LZMA_MEMLIMIT_ERROR ? WINDOW_TOO_LARGE : CORRUPT;
}

static void release_xz(struct mt_stream *stream)
{
    lzma_end(&((struct decoder *)stream)->xz);
}
#define XZ_FUNCTIONS start_xz, step_xz, release_xz
#else
#define XZ_FUNCTIONS NULL, NULL, NULL
#endif

#ifdef MT_HAVE_ZSTD
static bool start_zstd(struct decoder *self)
{
    if (!self->zstd && (self->zstd = ZSTD_createDCtx()))
        ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, WINDOW_LIMIT_BITS);
    return self->zstd;
}

static enum step step_zstd(struct decoder *self, char *out, size_t room, size_t *size)
{
    struct mt_str packed = mt_stream_view(self->stream.below);
    ZSTD_inBuffer from = {packed.data, packed.size, 0};
    ZSTD_outBuffer to = {out, room, 0};
    size_t status = ZSTD_decompressStream(self->zstd, &to, &from);
    self->stream.below->start += from.pos;
    *size = to.pos;
    if (!ZSTD_isError(status))
        return status ? GOES_ON : FRAME_ENDED;
    ZSTD_ErrorCode code = ZSTD_getErrorCode(status);
    if (code == ZSTD_error_memory_allocation)
        return NO_MEMORY;
    return code == ZSTD_error_frameParameter_windowTooLarge ? WINDOW_TOO_LARGE : CORRUPT;
}

static void release_zstd(struct mt_stream *stream)
{
    ZSTD_freeDCtx(((struct decoder *)stream)->zstd);
}
#define ZSTD_FUNCTIONS start_zstd, step_zstd, release_zstd
#else
#define ZSTD_FUNCTIONS NULL, NULL, NULL
#endif

static const struct codec codecs[] = {
    {"xz", "liblzma", "liblzma-dev (xz-devel on Fedora)", is_xz_next, XZ_FUNCTIONS},
    {"zstd", "libzstd", "libzstd-dev (libzstd-devel on Fedora)", is_zstd_next, ZSTD_FUNCTIONS},
};

/* `cat a.xz b.xz` is one file. Padding after a frame is not data. */
static struct mt_error *next_frame(struct decoder *self)
{
    struct mt_stream *below = self->stream.below;
    for (size_t padding = 1; padding; below->start += padding) {
        MT_TRY(mt_stream_fill(below, 1));
        struct mt_str head = mt_stream_view(below);
        padding = mt_str_take(&head, mt_is_padding).size;
    }
    MT_TRY(self->codec->is_next(below, &self->in_frame));
    if (self->in_frame)
        return self->codec->start(self) ? NULL : mt_error_no_memory();
    if (mt_stream_view(below).size)
        self->stream.damage = MT_DAMAGE_OTHER_DATA;
    return NULL;
}

static struct mt_error *read_decoded(struct mt_stream *stream, char *out, size_t room, size_t *size)
{
    struct decoder *self = (struct decoder *)stream;
    *size = 0;
    while (!*size && !stream->damage) {
        MT_TRY(mt_stream_check(stream));
        if (!self->in_frame)
            MT_TRY(next_frame(self));
        if (!self->in_frame)
            break;
        MT_TRY(mt_stream_fill(stream->below, 1));
        bool has_input = mt_stream_view(stream->below).size;
        enum step step = self->codec->step(self, out, room, size);
        if (step == NO_MEMORY)
            return mt_error_no_memory();
        if (step == WINDOW_TOO_LARGE)
            return mt_error_new("%s: its %s window is larger than the limit of 128 MiB; pipe it "
                                "through '%s -d', or compress it with a smaller window",
                                self->name, self->codec->name, self->codec->name);
        self->in_frame = step != FRAME_ENDED;
        if (step == CORRUPT)
            stream->damage = MT_DAMAGE_CORRUPT;
        else if (step == GOES_ON && !has_input && !*size)
            stream->damage = MT_DAMAGE_CUT_OFF;
    }
    return NULL;
}

static struct mt_error *add_decoder(struct mt_stream **stream, const struct codec *codec,
                                    const char *name)
{
    if (!codec->start)
        return mt_error_new("%s: it is compressed with %s, and this mtrace was built without %s; "
                            "pipe it through '%s -d', or install %s, then run ./configure and make "
                            "again",
                            name, codec->name, codec->library, codec->name, codec->package);
    struct decoder *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct decoder){
        .stream = {.read = read_decoded, .release = codec->release, .below = *stream},
        .codec = codec,
        .name = name};
    *stream = &self->stream;
    return NULL;
}

struct mt_error *mt_stream_decompress(struct mt_stream **stream, const char *name)
{
    for (size_t i = 0; i < MT_COUNT(codecs); i++) {
        bool found = false;
        MT_TRY(codecs[i].is_next(*stream, &found));
        if (found)
            return add_decoder(stream, &codecs[i], name);
    }
    return mt_stream_inflate(stream, NULL);
}
