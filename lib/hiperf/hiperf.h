/* hiperf.h: reads samples as kernel records, from the text of `hiperf dump` or from a perf.data.
 *
 * dump.h holds the samples of either. hiperf.c makes a kernel record (hitrace/record.h) of each
 * sample, and decodes a tracepoint's raw payload with the event formats of the registry. Where no
 * format fits, a sidecar can supply the payload: that is a kernel trace of the same run, or its
 * index (index.h), whose records are matched to the samples by thread and time (sidecar.h).
 * For a profile, weights.h chooses the samples of one event and weighs them.
 *
 * A perf.data without payloads is a plain profile, which perf/perf.h reads by itself.
 *
 * Callers reach the formats through open/open.h. */
#ifndef MT_HIPERF_HIPERF_H
#define MT_HIPERF_HIPERF_H

#include "event/format.h"

extern const struct mt_format mt_hiperf_format;
extern const struct mt_format mt_perf_data_format;

#endif
