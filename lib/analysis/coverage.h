/* coverage.h: how much of a run a trace covers. Every gate states this beside its verdict.
 *
 * It follows from the trace's totals and health, so it is the same for a trace, its saved report
 * and a capture's summary, and it adds up when reports are merged. */
#ifndef MT_ANALYSIS_COVERAGE_H
#define MT_ANALYSIS_COVERAGE_H

#include "event/trace.h"

struct mt_coverage {
    bool whole;          /* there are events, and none was overwritten, dropped or lost */
    bool selected;       /* the user selected a part of the trace */
    int64_t events;      /* that were read */
    int64_t overwritten; /* older events, in a ring that wrapped */
    int64_t dropped;     /* later events, in a ring that was full */
    int64_t lost;        /* damaged, half written, or lost by the recorder */
    bool lost_uncounted; /* damage may have taken any number of further events */
    bool breaks_off;     /* a stream lacks its end, so the run may have gone on */
    bool between_inputs; /* time is missing between consecutive inputs */
    bool joined_late;    /* the overwritten events are those before a stream was joined */
    int64_t run_events;  /* the sum of the four counts, or -1 if it is not that of the run */
    int64_t unmatched;   /* ends whose beginnings are not in the trace; they are no loss */
    int64_t seen_ns;     /* the time with data */
    int64_t missing_ns;  /* the time in between, in which some or all data is missing */
};

struct mt_coverage mt_coverage_of(const struct mt_trace *trace);

static inline bool mt_coverage_has_loss(const struct mt_coverage *coverage)
{
    return coverage->overwritten || coverage->dropped || coverage->lost ||
           coverage->lost_uncounted || coverage->breaks_off || coverage->between_inputs;
}

/* Appends the words that follow "covers", such as "the whole run" or "only 128 of 2,000 events,
 * or 6.4%, in 1.200 ms (1,872 overwritten)". They contain no text of the input. */
void mt_coverage_describe(struct mt_buf *buf, const struct mt_coverage *coverage);

/* Appends only the last part of that, " (1,872 overwritten)". There must be a loss. */
void mt_coverage_describe_losses(struct mt_buf *buf, const struct mt_coverage *coverage);

#endif
