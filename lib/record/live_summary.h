/* live_summary.h: --keep derived for a stream, which has no gaps at which to cut it into pieces.
 *
 * The summary comes from the live analysis. Now and then, its thread saves a snapshot. The writer's
 * thread then stores that in place of the raw bytes that it covers. With budgets, the summary also
 * keeps the moments in which they broke, for dumps too. */
#ifndef MT_RECORD_LIVE_SUMMARY_H
#define MT_RECORD_LIVE_SUMMARY_H

#include "capture/store.h"
#include "record/live_analysis.h"

struct mt_live_summary;

/* Makes the summary a client in `options`, whose budgets must be set. `size_limit` is that of the
 * capture, or 0. Close the summary after the analysis. */
struct mt_error *mt_live_summary_open(struct mt_context *context, size_t size_limit,
                                      struct mt_live_analysis_options *options,
                                      struct mt_live_summary **out);

/* The rest is for the writer's thread. */

/* Returns whether the analysis serves anything else. */
bool mt_live_summary_shares_analysis(const struct mt_live_summary *summary);

/* Notes that a stream or a dump was seen. Snapshots begin if it needs them. */
void mt_live_summary_start(struct mt_live_summary *summary, bool streamed);

/* Returns whether they have begun. Accepts NULL. */
bool mt_live_summary_is_active(const struct mt_live_summary *summary);

/* Takes the bytes that the analysis has just accepted. */
struct mt_error *mt_live_summary_add_bytes(struct mt_live_summary *summary, struct mt_str bytes);

/* Notes that reading can start `back` bytes before the next ones, at this host time. Sets *wanted
 * if the raw file needs this arrival although it does not `begin` a dump or a stream. */
struct mt_error *mt_live_summary_add_arrival(struct mt_live_summary *summary, size_t back,
                                             int64_t host_ns, bool begins, bool *wanted);

/* Stores a snapshot if one is ready, and then sets *raw_bytes to the size of the new raw file. If
 * the analysis is far behind, and the size limit near, it waits briefly for one. */
struct mt_error *mt_live_summary_store(struct mt_live_summary *summary,
                                       struct mt_live_analysis *analysis, struct mt_store *store,
                                       int64_t *raw_bytes);

/* Ends the analysis, and replaces the raw bytes with the final summary. If the analysis has failed,
 * the raw bytes are left for the caller. */
struct mt_error *mt_live_summary_finish(struct mt_live_summary *summary,
                                        struct mt_live_analysis *analysis, struct mt_store *store);

/* Accepts NULL. */
void mt_live_summary_close(struct mt_live_summary *summary);

#endif
