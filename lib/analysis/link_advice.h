/* link_advice.h: explains why the firmware dropped events from a stream, and what would end that: a
 * faster link, fewer traced functions, or a larger ring. Every figure is an estimate, because the
 * dropped events are taken to be like those that were sent. */
#ifndef MT_ANALYSIS_LINK_ADVICE_H
#define MT_ANALYSIS_LINK_ADVICE_H

#include "analysis/advice.h"

enum mt_drop_cause {
    MT_SLOW_LINK,   /* the link cannot carry even the mean rate of events */
    MT_BURSTS,      /* it can carry the mean rate, but not the peak */
    MT_SELDOM_SENT, /* it can carry the peak, but the ring filled while nothing was being sent */
};

const char *mt_drop_cause_name(enum mt_drop_cause cause);

/* Rates are per second. Those that are `needed` are for the peak, and include the safety factor. */
struct mt_link_advice {
    enum mt_drop_cause cause;
    int64_t mean_events, peak_events; /* dropped ones included */
    double bytes_per_event;
    int64_t carried_bytes;
    int64_t capacity_bytes; /* what it carried while it was not idle, or -1 if it always was */
    int64_t needed_bytes;
    int64_t needed_binary_bytes; /* -1 unless the stream was text */

    /* Unless the cause is MT_SELDOM_SENT: the fewest functions whose exclusion makes the stream fit
     * the link or, if no such set was found, the most frequent ones. */
    struct mt_exclusions exclusions;
    int64_t needed_bytes_without; /* with all of them excluded */
    bool exclusions_suffice;

    /* Unless the cause is MT_SLOW_LINK, when it is -1: a ring that outlasts the longest drop. */
    int64_t ring_bytes;
    int64_t interval_ns; /* how often to call ram_trace_stream(), with the present ring */
    int64_t fill_ns;     /* the time in which the present ring fills at the peak */
};

/* Returns false unless the firmware dropped events from a stream. `advice` borrows from the
 * finished report. */
bool mt_link_advice_of(const struct mt_report *report, struct mt_link_advice *advice);

/* Returns the rate of a UART that carries this many bytes a second, with 8N1 framing. */
static inline int64_t mt_link_baud(int64_t bytes_per_second)
{
    return bytes_per_second < 0 ? -1 : bytes_per_second * 10;
}

#endif
