/* why_words.h: the sentences of `mtrace why`. All text from the trace is made printable. */
#ifndef MT_PRINT_WHY_WORDS_H
#define MT_PRINT_WHY_WORDS_H

#include "why/why.h"

/* Appends a name, which is cut if it is long. */
void mt_why_put_name(struct mt_buf *buf, struct mt_str name);

/* Appends the name of the path's innermost call. A span of the kernel's is followed by its caller.
 */
void mt_why_put_span(struct mt_buf *buf, const struct mt_trace *trace, mt_path_id path);

/* Appends the kernel's function in which a thread waited, without the offset. */
void mt_why_put_reason(struct mt_buf *buf, const struct mt_trace *trace, mt_name_id reason);

/* Appends a track's name, and if it is a thread of a process, which one. */
void mt_why_put_track(struct mt_buf *buf, const struct mt_trace *trace, mt_track_id id,
                      bool quoted);

/* Appends what the link's thread did, as a predicate such as "ran in draw". */
void mt_why_put_activity(struct mt_buf *buf, const struct mt_trace *trace,
                         const struct mt_link *link);

/* Appends words such as "on CPUs 0-3 at 1.20 GHz". */
void mt_why_put_cpu_use(struct mt_buf *buf, struct mt_cpu_use use);

/* Appends the sentences that open an answer. */
void mt_why_put_summary(struct mt_buf *buf, const struct mt_why *why,
                        const struct mt_why_answer *answer);

/* Returns advice on what to record to learn more, or NULL past the last. */
const char *mt_why_advice(const struct mt_why *why, size_t index);

#endif
