#include "io/stream.h"

#include <errno.h>
#include <unistd.h>

/* Small enough to stay in the processor's cache between the read and the parse. */
enum { READ_BYTES = 128 * 1024 };

struct fd_stream {
    struct mt_stream stream;
    struct mt_context *context;
    const char *name;
    int fd;
};

struct mt_error *mt_stream_fill(struct mt_stream *stream, size_t wanted)
{
    struct mt_buf *window = &stream->window;
    while (window->size - stream->start < wanted && !stream->ended) {
        if (stream->start) {
            stream->passed += stream->start;
            window->size -= stream->start;
            memmove(window->data, window->data + stream->start, window->size);
            stream->start = 0;
        }
        if (!mt_buf_reserve(window, READ_BYTES))
            return mt_error_no_memory();
        size_t size = 0;
        MT_TRY(stream->read(stream, window->data + window->size, READ_BYTES, &size));
        window->size += size;
        stream->ended = size == 0;
    }
    return NULL;
}

static struct mt_error *read_fd(struct mt_stream *stream, char *out, size_t room, size_t *size)
{
    const struct fd_stream *self = (const struct fd_stream *)stream;
    for (;;) {
        MT_TRY(mt_context_check(self->context));
        ssize_t got = read(self->fd, out, room);
        if (got >= 0) {
            *size = (size_t)got;
            return NULL;
        }
        if (errno != EINTR)
            return mt_error_system(errno, "read", self->name);
    }
}

struct mt_error *mt_stream_open_fd(struct mt_context *context, int fd, const char *name,
                                   struct mt_stream **out)
{
    struct fd_stream *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct fd_stream){{.read = read_fd}, context, name, fd};
    *out = &self->stream;
    return NULL;
}

void mt_stream_close(struct mt_stream *stream)
{
    while (stream) {
        struct mt_stream *below = stream->below;
        if (stream->release)
            stream->release(stream);
        mt_buf_deinit(&stream->window);
        free(stream);
        stream = below;
    }
}
