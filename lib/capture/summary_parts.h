/* summary_parts.h: the parts of a summary, in their order. It is private to lib/capture. */
#ifndef MT_CAPTURE_SUMMARY_PARTS_H
#define MT_CAPTURE_SUMMARY_PARTS_H

#include "analysis/report.h"
#include "capture/coder.h"

/* The first versions that store partly missing time, counters, the activity of tasks, what a
 * kernel tells of waits, objects and the heap, and the facts and moments of streams. */
enum {
    MT_CPU_GAPS_SINCE = 2,
    MT_COUNTERS_SINCE = 2,
    MT_TASKS_SINCE = 2,
    MT_WAITS_SINCE = 2,
    MT_STREAMS_SINCE = 2
};

void mt_code_trace(struct mt_coder *coder, struct mt_trace *trace);
void mt_code_report(struct mt_coder *coder, struct mt_report *report);
void mt_code_waits(struct mt_coder *coder, struct mt_report *report);
void mt_code_frames(struct mt_coder *coder, struct mt_report *report);

#endif
