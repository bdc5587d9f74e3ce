/* last_events.h: keeps the last lines that `mtrace decode` would print for a trace. */
#ifndef MT_PRINT_LAST_EVENTS_H
#define MT_PRINT_LAST_EVENTS_H

#include "print/listing.h"

/* A zeroed struct has no events. It must not move once it has a sink. */
struct mt_last_events {
    size_t wanted;
    bool is_known; /* the input has a trace */
    struct mt_listing listing;
    struct mt_output output;
    struct mt_sink inner;
};

/* The format is text or JSON. */
struct mt_sink mt_last_events_sink(struct mt_last_events *last, const struct mt_trace *trace,
                                   enum mt_text_format format, size_t wanted);

/* Returns whole lines, the oldest first. */
struct mt_str mt_last_events_lines(const struct mt_last_events *last);

void mt_last_events_deinit(struct mt_last_events *last);

#endif
