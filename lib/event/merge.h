/* merge.h: one reader over the readers of several sources, which gives their events in time order
 * on the trace's timeline. */
#ifndef MT_EVENT_MERGE_H
#define MT_EVENT_MERGE_H

#include "event/reader.h"

/* `readers` has a reader for each of the trace's sources, in the order of their ids, or NULL for
 * one without events. Each must give its events in time order. They are borrowed: the caller closes
 * them after the merged reader. No source may be `summarized`, because its measured spans cannot be
 * moved in time.
 *
 * Each source's clock offset is added to its timestamps. Of events with equal times, the earlier
 * source's come first. When a source ends before the others, a gap flagged MT_EVENT_RESTART ends
 * its open calls there, so that they are not extended over time that it did not record. A source
 * of `only_samples` needs none. On a single machine, the time that only such sources have `covered`
 * is a gap of the others. */
struct mt_error *mt_merge_readers(struct mt_trace *trace, struct mt_reader *const *readers,
                                  struct mt_reader **out);

#endif
