#include "analysis/advice.h"

#include <math.h>

enum { SLOT_BYTES = 8 };

bool mt_advice_applies(const struct mt_report *report)
{
    return report->trace->ring.bytes && mt_report_events_per_second(report) > 0;
}

/* The device's own time with data, whether or not the overhead was taken out of the timeline. */
static double device_ns(const struct mt_trace *trace)
{
    return (double)(mt_trace_duration_ns(trace) - trace->missing_ns + trace->ring.subtracted_ns);
}

int64_t mt_advice_ring_bytes(const struct mt_report *report, double window_ms)
{
    const struct mt_trace *trace = report->trace;
    double bytes = (double)trace->ring.bytes * window_ms * 1e6 * report->options.safety_factor /
                   device_ns(trace);
    /* The small margin keeps rounding error from adding a slot to an exact result. */
    double slots = ceil(bytes / SLOT_BYTES - 1e-9);
    return (int64_t)fmin(slots, 1e17) * SLOT_BYTES;
}

double mt_advice_overhead_percent(const struct mt_report *report)
{
    const struct mt_trace *trace = report->trace;
    if (trace->ring.overhead_ns <= 0 || device_ns(trace) <= 0)
        return -1;
    return 100 * trace->ring.overhead_ns * (double)trace->events / device_ns(trace);
}
