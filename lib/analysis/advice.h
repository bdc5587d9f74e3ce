/* advice.h: how a firmware's ring should be set up, from the report of a trace that it made. */
#ifndef MT_ANALYSIS_ADVICE_H
#define MT_ANALYSIS_ADVICE_H

#include "analysis/report.h"

/* False for other inputs, and for a ring with too little in it to tell a rate. */
bool mt_advice_applies(const struct mt_report *report);

/* The ring that holds a window at the measured rate, with the safety factor, in whole slots. */
int64_t mt_advice_ring_bytes(const struct mt_report *report, double window_ms);

/* Of the traced time, what the hooks took. Negative without an RTRACE:BENCH line. */
double mt_advice_overhead_percent(const struct mt_report *report);

#endif
