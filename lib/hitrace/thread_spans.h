/* thread_spans.h: fits the kernel's spans on a thread in among that thread's trace marks.
 *
 * A mark's end has no name, and marks need not nest with the kernel's spans. A span that does not
 * nest goes on the thread's overflow track, so that both keep their true extents. */
#ifndef MT_HITRACE_THREAD_SPANS_H
#define MT_HITRACE_THREAD_SPANS_H

#include "hitrace/scheduler.h"
#include "hitrace/span_reading.h"

enum mt_thread_span_kind { MT_BINDER_CALL, MT_BINDER_REPLY, MT_WORK_ITEM, MT_THREAD_SOFTIRQ };

struct mt_thread_span {
    enum mt_thread_span_kind kind;
    uint64_t id;   /* what its last record must match */
    int64_t peer;  /* the thread at the other end of a binder call, or 0 */
    bool replying; /* the thread has asked the driver to send the reply */

    /* The rest is set by mt_thread_span_begin(). */
    mt_track_id track; /* 0 once it has been cut short; it still waits for its last record */
    uint64_t number;
    uint32_t marks;   /* the number of the thread's marks that were open at its begin */
    uint32_t level;   /* its place in `nested`, from 1; 0 on the overflow track */
    bool holds_marks; /* a mark has begun or ended directly inside it */
    bool near_loss;
};

struct mt_span_thread {
    MT_VEC(struct mt_thread_span) spans;
    MT_VEC(uint32_t) nested; /* `marks` of each span that is open on the thread's own track */
    uint32_t marks;
    mt_track_id overflow;
    bool watched;
};

/* The caller sets `reading` and zeroes the rest. */
struct mt_thread_spans {
    struct mt_span_reading *reading;
    MT_VEC(struct mt_span_thread) threads; /* by track */
    MT_VEC(mt_track_id) watched;           /* the threads with spans that no loss has touched yet */
};

/* The next five concern the thread that wrote the record. A span's address is valid until the next
 * span begins or ends. */

/* Begins a span, with the arguments that were added, and sets *track to where it is. */
struct mt_error *mt_thread_span_begin(struct mt_thread_spans *spans, struct mt_thread_span span,
                                      const char *category, struct mt_str name, mt_track_id *track);

/* Returns the innermost span if it is of this kind, or else NULL. */
struct mt_thread_span *mt_thread_span_top(const struct mt_thread_spans *spans,
                                          enum mt_thread_span_kind kind);

/* Gives up the spans inside the one of this kind and id, and sets *span to that. If there is none,
 * it sets *span to NULL and changes nothing. */
struct mt_error *mt_thread_span_surface(struct mt_thread_spans *spans,
                                        enum mt_thread_span_kind kind, uint64_t id,
                                        struct mt_thread_span **span);

/* Ends the innermost span, with the arguments that were added. */
struct mt_error *mt_thread_span_end(struct mt_thread_spans *spans, enum mt_quality quality);

/* Gives up the innermost span if it is of this kind: the record shows that it is over, though its
 * end was not recorded. */
struct mt_error *mt_thread_span_give_up(struct mt_thread_spans *spans,
                                        enum mt_thread_span_kind kind);

/* Call this before a begin or an end that is not a kernel span's is emitted on a thread. It flags
 * an end that has no begin, so that it cannot end a kernel span. */
struct mt_error *mt_thread_spans_see_mark(struct mt_thread_spans *spans, struct mt_event *mark);

/* Call this after each record while a CPU's records are lost. A thread that is not running may then
 * run unseen. Its spans become degraded, and end here if their last records are absent. */
struct mt_error *mt_thread_spans_lose(struct mt_thread_spans *spans,
                                      const struct mt_scheduler *scheduler);

void mt_thread_spans_deinit(struct mt_thread_spans *spans);

#endif
