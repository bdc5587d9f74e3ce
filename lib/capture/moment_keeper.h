/* moment_keeper.h: remembers the latest events of a recording, and keeps those around each broken
 * limit as a moment. mtrace-capture(1) gives the limits, and says which moments are kept. */
#ifndef MT_CAPTURE_MOMENT_KEEPER_H
#define MT_CAPTURE_MOMENT_KEEPER_H

#include "analysis/budget_watch.h"
#include "capture/moments.h"
#include "capture/standing.h"

/* The caller sets the first three members and zeroes the rest. */
struct mt_moment_keeper {
    struct mt_trace *trace;
    const struct mt_report *report;
    size_t most_bytes; /* of all moments together, before compression */
    struct mt_moments moments;
    int64_t changes; /* counts the moments that were added */

    /* The rest is private. */
    MT_VEC(struct mt_event) history; /* a ring, in which an event's place follows from its number */
    int64_t events;
    struct mt_standing before_history;
    int64_t forgotten_ns;     /* the end of the latest event that has left the history */
    struct mt_moment pending; /* it has marks while its end has not been reached */
};

struct mt_sink mt_moment_keeper_sink(struct mt_moment_keeper *keeper);

/* The sink must already have the event that shows the breach. */
struct mt_error *mt_moment_keeper_add(struct mt_moment_keeper *keeper,
                                      const struct mt_breach *breach);

/* Completes the last moment. Call it after the last event. */
struct mt_error *mt_moment_keeper_finish(struct mt_moment_keeper *keeper);

void mt_moment_keeper_deinit(struct mt_moment_keeper *keeper);

#endif
