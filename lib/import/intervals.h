/* intervals.h: measures the time from each sample to the next one of its thread, which is its
 * weight in an off-CPU profile. Add the samples in any order, call mt_intervals_measure(), and then
 * take the intervals in the order of the samples' numbers. */
#ifndef MT_IMPORT_INTERVALS_H
#define MT_IMPORT_INTERVALS_H

#include "base/map.h"
#include "io/sorter.h"

struct mt_intervals {
    struct mt_sorter by_time;
    struct mt_sorter by_number;
};

void mt_intervals_init(struct mt_intervals *intervals, const struct mt_context *context);

/* Returns a key for a thread. Every CPU has an idle thread of its own, and they all have the ID 0.
 */
static inline uint64_t mt_intervals_thread(uint32_t tid, int64_t cpu)
{
    return tid ? tid : mt_map_key(1, (uint32_t)cpu);
}

/* Samples are numbered from 1. The number 0 stands for a moment that only ends an interval. */
struct mt_error *mt_intervals_add(struct mt_intervals *intervals, uint64_t thread, int64_t number,
                                  int64_t ts_ns);

struct mt_error *mt_intervals_measure(struct mt_intervals *intervals);

/* Gives the interval of the next sample, which must have this number. It is at least 1, and that of
 * a thread's last sample is 1. */
struct mt_error *mt_intervals_take(struct mt_intervals *intervals, int64_t number, int64_t *ns);

/* Accepts a zeroed struct. */
void mt_intervals_deinit(struct mt_intervals *intervals);

#endif
