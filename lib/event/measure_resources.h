/* measure_resources.h: the part of measure.h that deals with what threads hold: objects, and blocks
 * of the heap. It is private to lib/event. */
#ifndef MT_EVENT_MEASURE_RESOURCES_H
#define MT_EVENT_MEASURE_RESOURCES_H

#include "event/measure_state.h"

/* Takes a TAKE, GIVE or FULL. */
struct mt_error *mt_measure_object(struct mt_measure *measure, const struct mt_event *event);
struct mt_error *mt_measure_alloc(struct mt_measure *measure, const struct mt_event *event);
struct mt_error *mt_measure_free(struct mt_measure *measure, const struct mt_event *event);

/* Ends the source's holds and blocks, because its data ends or has a gap. */
struct mt_error *mt_measure_end_resources(struct mt_measure *measure,
                                          struct mt_measure_source *source, int64_t ts_ns,
                                          enum mt_quality quality);

/* Likewise, for the blocks alone. */
struct mt_error *mt_measure_end_blocks(struct mt_measure *measure, struct mt_measure_source *source,
                                       int64_t ts_ns, enum mt_quality quality);

#endif
