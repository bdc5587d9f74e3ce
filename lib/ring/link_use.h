/* link_use.h: how much a stream asked of its link, by the device's clock and counters. The report
 * bases its advice on the link's speed on this. link_meter.h measures it. */
#ifndef MT_RING_LINK_USE_H
#define MT_RING_LINK_USE_H

#include <stddef.h>
#include <stdint.h>

/* It is zeroed if nothing was streamed. Time in which the host received no blocks is left out. */
struct mt_link_use {
    int64_t duration_ns;
    int64_t idle_ns;     /* the part of that in which the firmware was not trying to send */
    int64_t overtime_ns; /* spent on sending after recording had stopped */
    int64_t sent_events;
    int64_t dropped_events;
    int64_t sent_bytes;
    int64_t binary_bytes; /* what the same blocks take in binary; less than `sent_bytes` for text */

    /* Of these, a sum keeps the greatest. */
    int64_t ring_bytes;             /* of one core */
    int64_t peak_events_per_second; /* over at least a ring's worth of events, dropped or not */
    int64_t most_dropped_events;    /* by one core, without the link falling idle in between */
};

struct mt_link_use_member {
    const char *key; /* in JSON; NULL ends the table */
    size_t offset;
};

extern const struct mt_link_use_member mt_link_use_members[];

static inline int64_t *mt_link_use_at(struct mt_link_use *use,
                                      const struct mt_link_use_member *member)
{
    return (int64_t *)(void *)((char *)use + member->offset);
}

/* Returns the highest rate of events a second, which is the mean if the stream was too short to
 * have a peak. `duration_ns` must not be 0. */
double mt_link_use_peak(const struct mt_link_use *use);

void mt_link_use_add(struct mt_link_use *sum, struct mt_link_use part);

#endif
