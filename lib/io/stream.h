/* stream.h: bytes from a file descriptor or from a decoder of another stream, with a window that
 * can be looked into before it is consumed. Private to lib/io; readers use input.h. */
#ifndef MT_IO_STREAM_H
#define MT_IO_STREAM_H

#include "base/buf.h"
#include "base/context.h"

#define MT_DAMAGE_CUT_OFF "the compressed data is cut off"
#define MT_DAMAGE_CORRUPT "the compressed data is corrupt"
#define MT_DAMAGE_OTHER_DATA "other data follows the compressed data and was not read"

/* Such bytes may follow compressed data. */
static inline bool mt_is_padding(char c)
{
    return !c || mt_is_space(c);
}

struct mt_stream {
    /* Gives at least one byte, or none at the end. `room` is 4 or more. */
    struct mt_error *(*read)(struct mt_stream *stream, char *out, size_t room, size_t *size);
    void (*release)(struct mt_stream *stream); /* may be NULL */
    struct mt_stream *below;                   /* owned */
    struct mt_buf window;
    size_t start;    /* of the unconsumed bytes in the window */
    uint64_t passed; /* added to `start`, gives the bytes consumed */
    bool ended;
    const char *damage; /* why the stream ended early, or NULL */
};

static inline struct mt_str mt_stream_view(const struct mt_stream *stream)
{
    return mt_str_tail(mt_buf_str(&stream->window), stream->start);
}

/* Reads until the view holds `wanted` bytes or the stream ends. Earlier views become invalid. */
struct mt_error *mt_stream_fill(struct mt_stream *stream, size_t wanted);

/* Tells whether the next bytes are these. It waits for no more than it needs in order to tell,
 * because a program that sends plain text may be waiting for our answer. */
struct mt_error *mt_stream_starts(struct mt_stream *stream, struct mt_str magic, bool *found);

/* Borrows the context, the descriptor and the name. The size is for progress, and 0 if unknown. */
struct mt_error *mt_stream_open_fd(struct mt_context *context, int fd, const char *name,
                                   uint64_t size, struct mt_stream **out);

/* Does the work of mt_input_before_waiting(), for the descriptor at the bottom of the stream. */
void mt_stream_before_waiting(struct mt_stream *stream, struct mt_error *(*call)(void *state),
                              void *state);

/* Skips bytes without reading them. The stream must be that of a regular file, with no decoder. */
struct mt_error *mt_stream_jump(struct mt_stream *stream, uint64_t size);

/* Returns an error if the user has interrupted. A decoder that expands its input calls this. */
struct mt_error *mt_stream_check(const struct mt_stream *stream);

/* Returns why this stream or one below it ended early, or NULL. */
const char *mt_stream_damage(const struct mt_stream *stream);

void mt_stream_close(struct mt_stream *stream);

#endif
