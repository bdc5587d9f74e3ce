/* translate.h: turns one record into calls, switches, marks, counters and allocations. */
#ifndef MT_RING_TRANSLATE_H
#define MT_RING_TRANSLATE_H

#include "ring/tracks.h"

/* Queues the record's events at the walk's time, and updates the walk's task and interrupt. Apart
 * from adding tracks and names, it changes nothing else, so it also serves to look ahead. The
 * caller adds gaps, and the events of kernel.h. */
struct mt_error *mt_ring_translate(struct mt_ring_tracks *tracks, struct mt_ring_walk *walk,
                                   const struct mt_ring_record *record);

#endif
