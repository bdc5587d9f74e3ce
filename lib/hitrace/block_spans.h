/* block_spans.h: turns requests to block devices into asynchronous spans, which last from when a
 * request is first issued to the driver until all of it has completed. */
#ifndef MT_HITRACE_BLOCK_SPANS_H
#define MT_HITRACE_BLOCK_SPANS_H

#include "event/lanes.h"
#include "hitrace/span_reading.h"

struct mt_block_request {
    uint64_t number;  /* of its first record */
    uint64_t sectors; /* that have not completed yet */
    int64_t requeues;
    bool is_requeued;  /* the driver has handed it back */
    mt_track_id track; /* 0 once it has been cut short */
    enum mt_quality quality;
    uint32_t watched; /* its place in that list, from 1, or 0 */
};

/* The caller sets `reading` and the source of `lanes`, and zeroes the rest. */
struct mt_block_spans {
    struct mt_span_reading *reading;
    struct mt_lanes lanes;
    struct mt_slots slots;                    /* by `number` */
    MT_VEC(struct mt_block_request) requests; /* by slot */
    struct mt_map open;                       /* device, operation and next sector to a slot */
    MT_VEC(uint32_t) watched;                 /* the open requests that no loss has touched yet */
};

/* These read block_rq_issue, block_rq_complete and block_rq_requeue. */
struct mt_error *mt_block_issue(struct mt_block_spans *block);
struct mt_error *mt_block_complete(struct mt_block_spans *block);
struct mt_error *mt_block_requeue(struct mt_block_spans *block);

/* Call this after each record while a CPU's records are lost. The open requests become degraded,
 * and end here if their completions are absent. */
struct mt_error *mt_block_spans_lose(struct mt_block_spans *block);

void mt_block_spans_deinit(struct mt_block_spans *block);

#endif
