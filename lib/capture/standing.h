/* standing.h: what is under way at one place in a series of paired events: the open calls, and the
 * latest states, priorities, holds, values, switches and live blocks. A moment starts with these.
 */
#ifndef MT_CAPTURE_STANDING_H
#define MT_CAPTURE_STANDING_H

#include "event/heap.h"
#include "event/reader.h"

struct mt_standing_track;

/* A zeroed struct is the state before the first event. */
struct mt_standing {
    MT_VEC(struct mt_standing_track) tracks;
    struct mt_heap heap;
};

/* An mt_visit_fn whose state is the struct mt_standing. It takes the next event of a sink. */
struct mt_error *mt_standing_add(void *standing, const struct mt_event *event);

/* Visits the events that set up this state, each with its original time. */
struct mt_error *mt_standing_visit(struct mt_standing *standing, mt_visit_fn *visit, void *state);

void mt_standing_deinit(struct mt_standing *standing);

#endif
