/* report_waits.h: the part of a report's sink that deals with states, objects and the heap. */
#ifndef MT_ANALYSIS_REPORT_WAITS_H
#define MT_ANALYSIS_REPORT_WAITS_H

#include "analysis/report.h"

/* Takes a STATE, PRIORITY, TAKE, GIVE or FULL. */
struct mt_error *mt_report_add_scheduling(struct mt_report *report, const struct mt_event *event,
                                          const struct mt_span *span);

/* Forgets what may change unseen in a gap. */
void mt_report_lose_waits(struct mt_report *report);

#endif
