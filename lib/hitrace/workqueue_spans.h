/* workqueue_spans.h: turns a workqueue's items into spans on their workers, named by function. */
#ifndef MT_HITRACE_WORKQUEUE_SPANS_H
#define MT_HITRACE_WORKQUEUE_SPANS_H

#include "hitrace/thread_spans.h"

/* The caller sets `threads` and zeroes the rest. */
struct mt_workqueue_spans {
    struct mt_thread_spans *threads;
    struct mt_slots slots;
    MT_VEC(struct mt_span_origin) queued; /* by slot; not started yet */
};

/* These read workqueue_queue_work, workqueue_execute_start and workqueue_execute_end. */
struct mt_error *mt_workqueue_queue(struct mt_workqueue_spans *workqueues);
struct mt_error *mt_workqueue_start(struct mt_workqueue_spans *workqueues);
struct mt_error *mt_workqueue_end(struct mt_workqueue_spans *workqueues);

void mt_workqueue_spans_deinit(struct mt_workqueue_spans *workqueues);

#endif
