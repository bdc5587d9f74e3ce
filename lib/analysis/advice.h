/* advice.h: recommends how to configure the tracer, from the report of a trace that it recorded:
 * how large the ring should be, and which functions to exclude from instrumentation. */
#ifndef MT_ANALYSIS_ADVICE_H
#define MT_ANALYSIS_ADVICE_H

#include "analysis/report.h"
#include "base/buf.h"

/* Returns true if the trace came from a ring, and is long enough to have an event rate. */
bool mt_advice_applies(const struct mt_report *report);

/* Returns the size of a ring that holds `window_ms` of events at the measured rate, or at a
 * stream's peak rate. The size includes the report's safety factor, and is rounded up to whole
 * slots. */
int64_t mt_advice_ring_bytes(const struct mt_report *report, double window_ms);

enum { MT_MAX_EXCLUSIONS = 8 };

/* A function that is worth excluding. */
struct mt_exclusion {
    const struct mt_report_row *row;
    int64_t bytes;          /* the space that its events take in the ring */
    int64_t mean_ns;        /* CPU time if it is known, or else wall time */
    struct mt_str spelling; /* its name as GCC's exclusion option takes it */
    bool in_flag;           /* it can be listed in that option */
    /* Another function that the option would exclude too, because its name contains this one.
     * `data` is NULL if there is none. */
    struct mt_str also_matches;
};

/* The functions that take a larger share of the ring than of the time, most frequent first. */
struct mt_exclusions {
    struct mt_exclusion functions[MT_MAX_EXCLUSIONS];
    size_t count;
    /* How many times longer a recording the ring would hold without the functions in GCC's option,
     * and without all of them. The factor is infinite if no events would remain. */
    double factor_of_flag;
    double factor_of_all;
};

/* Fills `advice`, which borrows from the finished report. It is empty for other inputs than
 * rings. */
void mt_advice_exclusions(const struct mt_report *report, struct mt_exclusions *advice);

/* Likewise, but chooses the fewest functions whose exclusion leaves `factor` times fewer events. It
 * takes functions that use much of the time only if it must. If none of the sets that it tries is
 * enough, it returns false and gives the most frequent functions. */
bool mt_advice_exclusions_for(const struct mt_report *report, double factor,
                              struct mt_exclusions *advice);

/* Appends GCC's exclusion option, or nothing if none of the functions can be listed in it. */
void mt_advice_add_flag(struct mt_buf *buf, const struct mt_exclusions *advice);

/* Returns the percentage of the traced time that the tracer's hooks took, or a negative number if
 * the input had no RTRACE:BENCH line. */
double mt_advice_overhead_percent(const struct mt_report *report);

#endif
