#include "io/stream.h"
#include "io/file.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

/* Small enough to stay in the processor's cache between the read and the parse. */
enum { READ_BYTES = 128 * 1024 };

struct fd_stream {
    struct mt_stream stream;
    struct mt_context *context;
    const char *name;
    int fd;
    uint64_t size;
    uint64_t done;
    struct mt_error *(*before_waiting)(void *state);
    void *waiting_state;
};

struct mt_error *mt_stream_fill(struct mt_stream *stream, size_t wanted)
{
    struct mt_buf *window = &stream->window;
    while (window->size - stream->start < wanted && !stream->ended) {
        size_t held = window->size - stream->start;
        bool moves = stream->start >= MT_READ_ALIGNMENT || !held;
        size_t end = moves ? held + MT_READ_ALIGNMENT : window->size;
        if (!mt_buf_reserve(window, end + READ_BYTES - MT_MIN(window->size, end + READ_BYTES)))
            return mt_error_no_memory();
        if (moves) {
            size_t start = mt_read_padding(window->data + held);
            memmove(window->data + start, window->data + stream->start, held);
            stream->passed += stream->start - start;
            stream->start = start;
            window->size = start + held;
        }
        size_t size = 0;
        MT_TRY(stream->read(stream, window->data + window->size, READ_BYTES, &size));
        window->size += size;
        stream->ended = size == 0;
    }
    return NULL;
}

struct mt_error *mt_stream_starts(struct mt_stream *stream, struct mt_str magic, bool *found)
{
    *found = true;
    for (size_t size = 1; size <= magic.size && *found; size++) {
        MT_TRY(mt_stream_fill(stream, size));
        *found = mt_str_equal(mt_str_head(mt_stream_view(stream), size), mt_str_head(magic, size));
    }
    return NULL;
}

static struct mt_error *read_fd(struct mt_stream *stream, char *out, size_t room, size_t *size)
{
    struct fd_stream *self = (struct fd_stream *)stream;
    if (self->before_waiting && poll(&(struct pollfd){.fd = self->fd, .events = POLLIN}, 1, 0) <= 0)
        MT_TRY(self->before_waiting(self->waiting_state));
    for (;;) {
        MT_TRY(mt_context_check(self->context));
        ssize_t got = read(self->fd, out, room);
        if (got >= 0) {
            *size = (size_t)got;
            mt_context_progress(self->context, self->name, self->done += *size, self->size);
            return NULL;
        }
        if (errno == EAGAIN) /* another process made our standard input non-blocking */
            poll(&(struct pollfd){.fd = self->fd, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            return mt_error_system(errno, "read", self->name);
    }
}

struct mt_error *mt_stream_open_fd(struct mt_context *context, int fd, const char *name,
                                   uint64_t size, struct mt_stream **out)
{
    struct fd_stream *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    *self = (struct fd_stream){{.read = read_fd}, context, name, fd, size, 0, NULL, NULL};
    *out = &self->stream;
    return NULL;
}

void mt_stream_before_waiting(struct mt_stream *stream, struct mt_error *(*call)(void *state),
                              void *state)
{
    while (stream->below)
        stream = stream->below;
    assert(stream->read == read_fd);
    ((struct fd_stream *)stream)->before_waiting = call;
    ((struct fd_stream *)stream)->waiting_state = state;
}

struct mt_error *mt_stream_jump(struct mt_stream *stream, uint64_t size)
{
    struct fd_stream *self = (struct fd_stream *)stream;
    size_t held = MT_MIN(mt_stream_view(stream).size, size);
    stream->start += held;
    stream->passed += size - held;
    self->done += size - held;
    return lseek(self->fd, (off_t)(size - held), SEEK_CUR) < 0
               ? mt_error_system(errno, "read", self->name)
               : NULL;
}

struct mt_error *mt_stream_check(const struct mt_stream *stream)
{
    while (stream && stream->read != read_fd)
        stream = stream->below;
    return stream ? mt_context_check(((const struct fd_stream *)stream)->context) : NULL;
}

const char *mt_stream_damage(const struct mt_stream *stream)
{
    while (stream && !stream->damage)
        stream = stream->below;
    return stream ? stream->damage : NULL;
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
