/* advice.h: how a firmware's ring should be set up, from the report of a trace that it made. */
#ifndef MT_ANALYSIS_ADVICE_H
#define MT_ANALYSIS_ADVICE_H

#include "analysis/report.h"
#include "base/buf.h"

/* False for other inputs, and for a ring with too little in it to tell a rate. */
bool mt_advice_applies(const struct mt_report *report);

/* The ring that holds a window at the measured rate, with the safety factor, in whole slots. */
int64_t mt_advice_ring_bytes(const struct mt_report *report, double window_ms);

enum { MT_MOST_EXCLUSIONS = 8 };

struct mt_exclusion {
    const struct mt_report_row *row;
    int64_t bytes;          /* of the ring */
    int64_t mean_ns;        /* CPU time where it is known */
    struct mt_str spelling; /* as GCC knows it */
    bool in_flag;
    struct mt_str victim; /* another function whose name holds this one's; data is NULL if none */
};

/* The functions that take a larger share of the ring than of the time, most frequent first. */
struct mt_exclusions {
    struct mt_exclusion functions[MT_MOST_EXCLUSIONS];
    size_t count;
    /* How many times as long the window becomes. Infinite if nothing would be left. */
    double factor_of_flag;
    double factor_of_all;
};

void mt_advice_exclusions(const struct mt_report *report, struct mt_exclusions *advice);

/* Appends GCC's option, or nothing if no function can go in it. */
void mt_advice_add_flag(struct mt_buf *buf, const struct mt_exclusions *advice);

/* Of the traced time, what the hooks took. Negative without an RTRACE:BENCH line. */
double mt_advice_overhead_percent(const struct mt_report *report);

#endif
