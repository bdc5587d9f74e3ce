/* outages.h: turns the outages among a trace's annotations into gaps among its events. The host's
 * clock tells only roughly when one was, so the gap is that between the two events around it. */
#ifndef MT_EVENT_OUTAGES_H
#define MT_EVENT_OUTAGES_H

#include "event/reader.h"

/* A zeroed one passes every event on. */
struct mt_outages {
    const struct mt_trace *trace; /* NULL once no outage is left */
    size_t next;                  /* among the annotations */
    const struct mt_event *held;  /* follows the gap */
    struct mt_event gap;
    int64_t latest_ns; /* of the events so far */
};

void mt_outages_start(struct mt_outages *outages, const struct mt_trace *trace);
void mt_outages_check(struct mt_outages *outages, const struct mt_event **event);

/* The reader's `next`. */
static inline struct mt_error *mt_outages_next(struct mt_outages *outages, struct mt_reader *reader,
                                               const struct mt_event **event)
{
    *event = outages->held;
    outages->held = NULL;
    if (*event)
        return NULL;
    MT_TRY(reader->next(reader, event));
    if (outages->trace && *event)
        mt_outages_check(outages, event);
    return NULL;
}

#endif
