/* sched_records.h: reads the records that tell which thread runs and why another waits, and passes
 * them to the scheduler (scheduler.h). */
#ifndef MT_HITRACE_SCHED_RECORDS_H
#define MT_HITRACE_SCHED_RECORDS_H

#include "hitrace/timeline_context.h"

/* Reads the current record if it is one of the scheduler's, or a binder transaction, which can hand
 * a CPU over. It ignores any other, and loads the fields if it needs them. */
struct mt_error *mt_sched_read_record(struct mt_timeline *timeline, mt_track_id writer);

#endif
