/* summarize.h: replaces a store's raw bytes with a summary, by reading them as any command would.
 */
#ifndef MT_CAPTURE_SUMMARIZE_H
#define MT_CAPTURE_SUMMARIZE_H

#include "capture/store.h"
#include "event/trace.h"

/* A summary is updated after this many raw bytes. The amount is large enough that loading and
 * saving the summary is a small part of the work. */
enum { MT_SUMMARIZE_EVERY_BYTES = 8 * 1024 * 1024 };

enum { MT_SUMMARY_GAPS = 100 }; /* the `top` of a summary's report */

/* Adds the raw bytes to the summary so far. With `more_follows`, they must end between two dumps,
 * and a new raw file is started. The caller publishes the result. If the first bytes do not give a
 * summary that can be trusted, the store switches to keeping raw bytes, and a warning says why.
 * The error is MT_ERROR_NO_MATCH if the bytes after a snapshot cannot be opened as a trace. */
struct mt_error *mt_capture_summarize(struct mt_context *context, struct mt_store *store,
                                      bool more_follows);

/* Summarizing deletes the raw bytes, so this refuses if the user is likely to need them again. */
struct mt_error *mt_check_summarizable(const struct mt_trace *trace);

/* Switches a store that has no summary to keeping raw bytes, with a warning that says why. */
void mt_capture_keep_raw(struct mt_context *context, struct mt_store *store,
                         const struct mt_error *reason);

/* Replaces the summary and the raw bytes with an encoded summary. With `more_follows`, a new raw
 * file is started. The caller publishes the result. */
struct mt_error *mt_capture_store_summary(struct mt_store *store, struct mt_str summary,
                                          bool more_follows);

#endif
