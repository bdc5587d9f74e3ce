/* kernel_spans.h: makes spans from the kernel's own records: binder calls, interrupts, workqueue
 * items and block I/O.
 *
 * Where a span goes, and where it ends if its last record is absent, depends on later records. So
 * pass every record to mt_kernel_spans_know(), and if it knows any, call mt_kernel_spans_plan().
 * Then each reading of the sorted records starts with mt_kernel_spans_start(), and passes every
 * record and loss to mt_kernel_spans_read().
 *
 * losses.h does not see these spans, so what a loss does to trace marks does not depend on them. */
#ifndef MT_HITRACE_KERNEL_SPANS_H
#define MT_HITRACE_KERNEL_SPANS_H

#include "hitrace/binder_spans.h"
#include "hitrace/block_spans.h"
#include "hitrace/interrupt_spans.h"
#include "hitrace/timeline_context.h"
#include "hitrace/workqueue_spans.h"

/* It must not move after mt_kernel_spans_start(). A zeroed one can be released. */
struct mt_kernel_spans {
    struct mt_timeline *timeline;
    struct mt_span_reading reading;
    struct mt_thread_spans threads;
    struct mt_binder_spans binder;
    struct mt_interrupt_spans interrupts;
    struct mt_workqueue_spans workqueues;
    struct mt_block_spans block;
    int64_t lost_until_ns;
};

/* Tells whether spans are made from records like this one. */
bool mt_kernel_spans_know(const struct mt_record *record);

/* Reads all records to fill `fates`, and rewinds them. */
struct mt_error *mt_kernel_spans_plan(struct mt_source *source, struct mt_sorted_records *sorted,
                                      struct mt_map *fates);

/* Borrows the timeline and the fates. */
void mt_kernel_spans_start(struct mt_kernel_spans *spans, struct mt_timeline *timeline,
                           struct mt_map *fates);

/* Reads the timeline's record, after the scheduler has. `writer` is as for an mt_record_fn. */
struct mt_error *mt_kernel_spans_read(struct mt_kernel_spans *spans, mt_track_id writer);

/* The recorder has an outage on every CPU, from the time of the timeline's losses. */
struct mt_error *mt_kernel_spans_outage(struct mt_kernel_spans *spans);

/* Warns of what was left out. Call it after the last record. */
void mt_kernel_spans_warn(const struct mt_kernel_spans *spans);
void mt_kernel_spans_deinit(struct mt_kernel_spans *spans);

#endif
