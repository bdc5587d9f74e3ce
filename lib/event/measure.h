/* measure.h: the last stage of the pairing. From balanced events, it computes each span's path,
 * times and quality, and passes them to the sinks. It is private to lib/event. */
#ifndef MT_EVENT_MEASURE_H
#define MT_EVENT_MEASURE_H

#include "event/measure_state.h"

/* The trace must have all its sources. Calls are added to any paths that it has already. */
struct mt_error *mt_measure_start(struct mt_measure *measure);

/* Gives a measure that has just been started what is under way in another, of an equal trace. */
struct mt_error *mt_measure_copy_state(struct mt_measure *measure, const struct mt_measure *from);

/* An mt_visit_fn whose state is the struct mt_measure. */
struct mt_error *mt_measure_event(void *state, const struct mt_event *event);

/* Ends the thread states and the stretches on CPUs that are still open at the end of the trace. */
struct mt_error *mt_measure_finish(struct mt_measure *measure);
void mt_measure_deinit(struct mt_measure *measure);

#endif
