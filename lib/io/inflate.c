#include "io/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include "io/stream.h"

enum { GZIP_OR_ZLIB = MAX_WBITS + 32, RAW = -MAX_WBITS };

struct inflater {
    struct mt_stream stream;
    z_stream zlib;
    bool is_raw;
    bool between_members;
    mt_trailer_fn *trailer;
};

static bool is_gzip(struct mt_str head)
{
    return mt_str_starts(head, "\x1F\x8B\x08");
}

static bool has_zlib_header(struct mt_str head)
{
    const Bytef *bytes = (const Bytef *)head.data;
    return head.size >= 2 && bytes[0] == 0x78 && (bytes[0] << 8 | bytes[1]) % 31 == 0;
}

static bool is_text(char c)
{
    return (unsigned char)c >= ' ' || mt_is_space(c);
}

/* A zlib header is only two bytes, and text such as "x^" passes for one, so try the data too. */
bool mt_is_zlib(struct mt_str head)
{
    const Bytef *bytes = (const Bytef *)head.data;
    if (head.size < 8 || !has_zlib_header(head))
        return false;
    z_stream trial = {.next_in = bytes, .avail_in = (uInt)MT_MIN(head.size, MT_ZLIB_TRIAL_BYTES)};
    if (inflateInit(&trial) != Z_OK)
        return false;
    int status;
    do {
        Bytef scratch[4096];
        trial.next_out = scratch;
        trial.avail_out = sizeof scratch;
        status = inflate(&trial, Z_NO_FLUSH);
    } while (status == Z_OK && trial.avail_in);
    inflateEnd(&trial);
    /* Nearly any bytes are the start of a block with fixed codes. */
    struct mt_str tried = mt_str_head(head, MT_ZLIB_TRIAL_BYTES);
    mt_str_take(&tried, is_text);
    return status == Z_STREAM_END ||
           (status == Z_OK && trial.total_out >= trial.total_in / 2 && tried.size);
}

/* `cat a.gz b.gz` is one file. Padding after a member is not data. */
static struct mt_error *next_member(struct inflater *self, bool *found)
{
    struct mt_stream *below = self->stream.below;
    struct mt_str head;
    for (size_t padding = 1; padding; below->start += padding) {
        MT_TRY(mt_stream_fill(below, MT_ZLIB_TRIAL_BYTES));
        head = mt_stream_view(below);
        padding = mt_str_take(&head, mt_is_padding).size;
        padding += self->trailer ? self->trailer(head) : 0;
    }
    *found = is_gzip(head) || mt_is_zlib(head);
    if (*found) {
        inflateReset(&self->zlib);
        self->between_members = false;
    } else if (head.size) {
        self->stream.damage = MT_DAMAGE_OTHER_DATA;
    }
    return NULL;
}

static struct mt_error *read_inflated(struct mt_stream *stream, char *out, size_t room,
                                      size_t *size)
{
    struct inflater *self = (struct inflater *)stream;
    *size = 0;
    while (!*size && !stream->damage) {
        MT_TRY(mt_stream_check(stream));
        bool more = !self->between_members;
        if (!more && !self->is_raw)
            MT_TRY(next_member(self, &more));
        if (!more)
            break;
        MT_TRY(mt_stream_fill(stream->below, 1));
        struct mt_str packed = mt_stream_view(stream->below);
        self->zlib.next_in = (const Bytef *)packed.data;
        self->zlib.avail_in = (uInt)packed.size;
        self->zlib.next_out = (Bytef *)out;
        self->zlib.avail_out = (uInt)room;
        int status = inflate(&self->zlib, Z_NO_FLUSH);
        stream->below->start += packed.size - self->zlib.avail_in;
        *size = room - self->zlib.avail_out;
        if (status == Z_MEM_ERROR)
            return mt_error_no_memory();
        if (status == Z_STREAM_END)
            self->between_members = true;
        else if (status == Z_BUF_ERROR)
            stream->damage = MT_DAMAGE_CUT_OFF;
        else if (status != Z_OK)
            stream->damage = MT_DAMAGE_CORRUPT;
    }
    return NULL;
}

static void release(struct mt_stream *stream)
{
    inflateEnd(&((struct inflater *)stream)->zlib);
}

static struct mt_error *add_inflater(struct mt_stream **stream, int kind, mt_trailer_fn *trailer)
{
    struct inflater *self = calloc(1, sizeof *self);
    if (!self || inflateInit2(&self->zlib, kind) != Z_OK) {
        free(self);
        return mt_error_no_memory();
    }
    self->stream = (struct mt_stream){.read = read_inflated, .release = release, .below = *stream};
    self->is_raw = kind == RAW;
    self->trailer = trailer;
    *stream = &self->stream;
    return NULL;
}

struct mt_error *mt_stream_inflate(struct mt_stream **stream, mt_trailer_fn *trailer)
{
    /* Plain text must not wait for more bytes, because a program may be waiting for our answer. */
    MT_TRY(mt_stream_fill(*stream, 1));
    struct mt_str head = mt_stream_view(*stream);
    if (mt_str_starts(head, "\x1F") || mt_str_starts(head, "\x78"))
        MT_TRY(mt_stream_fill(*stream, 2));
    head = mt_stream_view(*stream);
    if (mt_str_starts(head, "\x1F\x8B") || has_zlib_header(head))
        MT_TRY(mt_stream_fill(*stream, MT_ZLIB_TRIAL_BYTES));
    head = mt_stream_view(*stream);
    if (!is_gzip(head) && !mt_is_zlib(head))
        return NULL;
    return add_inflater(stream, GZIP_OR_ZLIB, trailer);
}

struct mt_error *mt_stream_inflate_raw(struct mt_stream **stream)
{
    return add_inflater(stream, RAW, NULL);
}
