#include "print/last_events.h"

struct mt_str mt_last_events_lines(const struct mt_last_events *last)
{
    struct mt_str all = mt_buf_str(&last->output.buf);
    size_t start = all.size;
    for (size_t lines = 0; start && lines < last->wanted; lines++)
        for (start--; start && all.data[start - 1] != '\n';)
            start--;
    return mt_str_tail(all, start);
}

/* Old lines are dropped only when the buffer is nearly full, so that the work stays linear. */
static struct mt_error *take_event(void *state, const struct mt_event *event,
                                   const struct mt_span *span)
{
    enum { SLACK = 4096 };
    struct mt_last_events *last = state;
    struct mt_buf *buf = &last->output.buf;
    if (buf->size && buf->capacity - buf->size < SLACK) {
        struct mt_str kept = mt_last_events_lines(last);
        memmove(buf->data, kept.data, kept.size);
        buf->size = kept.size;
        mt_buf_reserve(buf, kept.size + 2 * (size_t)SLACK);
    }
    MT_TRY(last->inner.event(last->inner.state, event, span));
    return mt_buf_error(buf);
}

struct mt_sink mt_last_events_sink(struct mt_last_events *last, const struct mt_trace *trace,
                                   enum mt_text_format format, size_t wanted)
{
    last->wanted = wanted;
    last->listing = (struct mt_listing){.trace = trace, .output = &last->output, .format = format};
    last->inner = mt_listing_start(&last->listing);
    return (struct mt_sink){take_event, last};
}

void mt_last_events_deinit(struct mt_last_events *last)
{
    mt_listing_deinit(&last->listing);
    mt_buf_deinit(&last->output.buf);
}
