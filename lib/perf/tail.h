/* tail.h: gives a time to the names and maps that perf writes after the samples, with --overwrite
 * or --tail-synthesize. They have none, and show each thread as it was at the end. So they hold
 * from its last fork or exec, or else from the start. */
#ifndef MT_PERF_TAIL_H
#define MT_PERF_TAIL_H

#include "base/map.h"
#include "perf/record.h"

struct mt_perf_tail_thread {
    int64_t start_ns; /* of its last fork or exec, or 0 */
    bool was_named;   /* by a record with a time */
};

/* The caller zeroes it. */
struct mt_perf_tail {
    bool follows_timed_record;
    struct mt_map number_of; /* by thread ID: an index into `threads`, plus 1 */
    MT_VEC(struct mt_perf_tail_thread) threads;
};

/* Takes each record in the order of the file, and sets the time of those in the tail. Clears *keep
 * for one that would replace what the timed records say. */
struct mt_error *mt_perf_tail_place(struct mt_perf_tail *tail, struct mt_perf_record *record,
                                    bool *keep);

void mt_perf_tail_deinit(struct mt_perf_tail *tail);

#endif
