/* summary.h: saves and loads the summary that --keep derived stores. It holds a paired trace, its
 * unfinished report, its slowest calls and its moments. Pairing can continue from a summary, so
 * summarizing a recording in pieces gives the same results as reading it all at once. */
#ifndef MT_CAPTURE_SUMMARY_H
#define MT_CAPTURE_SUMMARY_H

#include "analysis/report.h"
#include "analysis/slowest.h"
#include "capture/moments.h"

struct mt_summary {
    struct mt_trace *trace;
    struct mt_report *report;
    struct mt_slowest *slowest;
    struct mt_moments *moments;
};

/* Appends the encoded summary to `out`. The trace must have one source. */
struct mt_error *mt_summary_save(struct mt_summary summary, struct mt_buf *out);

/* Does the same without treating the end of the trace as the end of the data. */
struct mt_error *mt_summary_encode(struct mt_summary summary, struct mt_buf *out);

/* All four parts must be newly initialized, and the trace must have
 * one source. Release them even after an error. */
struct mt_error *mt_summary_load(struct mt_summary summary, struct mt_str bytes);

#endif
