/* carry.h: the state that one piece of a --keep derived recording hands to the next: the calls
 * that are still open, and what is needed to recognize repeated events. It is stored in front of
 * each summary but the last. With it, a call that is open across pieces is one call. */
#ifndef MT_CAPTURE_CARRY_H
#define MT_CAPTURE_CARRY_H

#include "capture/summary.h"
#include "event/reader.h"

struct mt_carried_call {
    struct mt_span span;  /* with its times so far */
    int64_t begin_number; /* as in struct mt_kept_span */
};

/* A zeroed struct carries nothing. */
struct mt_carry {
    MT_VEC(struct mt_carried_call) calls; /* innermost first on each track */
    bool loaded;                          /* the summary had a carry in front of it */
};

/* Appends the carry, and the state of the trace's ring, to `out`. */
struct mt_error *mt_carry_save(struct mt_carry *carry, struct mt_trace *trace, struct mt_buf *out);

/* Loads a summary, and the carry in front of it if there is one. See mt_summary_load(). */
struct mt_error *mt_carry_load(struct mt_carry *carry, struct mt_summary summary,
                               struct mt_str bytes);

/* Pairs the reader's events into the summary, starting with the carried calls open. If more
 * follows, the calls that are open at the end are carried on instead of being counted. */
struct mt_error *mt_carry_pair(struct mt_carry *carry, struct mt_summary summary,
                               struct mt_reader *reader, bool more_follows);

#endif
