#include "io/filter.h"

#include "io/stream.h"

struct filtered {
    struct mt_stream stream;
    mt_filter_fn *filter;
    max_align_t state[];
};

static struct mt_error *read_filtered(struct mt_stream *stream, char *out, size_t room,
                                      size_t *size)
{
    struct filtered *self = (struct filtered *)stream;
    for (*size = 0; !*size;) {
        MT_TRY(mt_stream_fill(stream->below, 1));
        struct mt_str bytes = mt_str_head(mt_stream_view(stream->below), room);
        if (!bytes.size)
            break;
        *size = self->filter(self->state, bytes, out);
        stream->below->start += bytes.size;
    }
    return NULL;
}

struct mt_error *mt_stream_filter(struct mt_stream **stream, mt_filter_fn *filter,
                                  const void *state, size_t state_size)
{
    struct filtered *self = malloc(sizeof *self + state_size);
    if (!self)
        return mt_error_no_memory();
    self->stream = (struct mt_stream){.read = read_filtered, .below = *stream};
    self->filter = filter;
    memcpy(self->state, state, state_size);
    *stream = &self->stream;
    return NULL;
}
