/* analysis.h: computes results from a trace: statistics, budgets, comparisons and call trees. It
 * prints nothing; lib/print and lib/export present the results. This header includes the module's
 * public headers.
 *
 * Most analyses work on paired events, and so on every input format. Initialize the analysis, pass
 * its sink to mt_pair_events(), and then finish it and read its struct. For example, call
 * mt_report_init(), mt_report_sink() and mt_report_finish(). A result borrows its trace, so the
 * trace must outlive it.
 *
 *   report.h           the metrics of each span, track and interrupt
 *   metric.h           the tables that describe those metrics
 *   stats.h            the distribution of a set of durations
 *   periods.h          the times from one call to the next
 *   counters.h         the range of each counter, as the numbers of value.h
 *   ui_watch.h         finds frames and app starts; frames.h and startups.h hold the results
 *   quiet_tasks.h      the tasks that show no sign of life
 *   merge.h            adds reports up
 *   saved_report.h     loads a report from JSON
 *   coverage.h         how much of a run a trace covers
 *   budget.h           checks a report against limits
 *   budget_rules.h     reads those limits; budget_metrics.h has what they can be about
 *   diff.h             compares two reports
 *   advice.h           recommends a ring size, and functions to exclude from tracing
 *   link_advice.h      says why a stream dropped events, and what would end that
 *   calltree.h         the call paths as a tree with inclusive weights
 *   slowest.h          keeps the slowest calls for a capture's summary
 *   level_of_detail.h  reduces a timeline to a bounded number of rows
 *
 * Two analyses read kernel records instead, and drive the record reader themselves:
 *
 *   ffrt.h             follows FFRT tasks through their states; ffrt_rows.h tabulates them
 *   backtrack.h        finds the file operations that revoked each checkpoint */
#ifndef MT_ANALYSIS_ANALYSIS_H
#define MT_ANALYSIS_ANALYSIS_H

#include "analysis/advice.h"
#include "analysis/backtrack.h"
#include "analysis/budget.h"
#include "analysis/calltree.h"
#include "analysis/coverage.h"
#include "analysis/diff.h"
#include "analysis/ffrt.h"
#include "analysis/ffrt_rows.h"
#include "analysis/level_of_detail.h"
#include "analysis/merge.h"
#include "analysis/metric.h"
#include "analysis/report.h"
#include "analysis/saved_report.h"
#include "analysis/slowest.h"
#include "analysis/stats.h"

#endif
