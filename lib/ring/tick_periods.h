/* tick_periods.h: notices a timestamp that stops in sleep, in a dump without a second clock.
 *
 * SysTick comes at a steady rate, so more work between two ticks leaves less idle time. If the
 * timestamp stops in sleep, the idle time stays near zero, and the period follows the work. */
#ifndef MT_RING_TICK_PERIODS_H
#define MT_RING_TICK_PERIODS_H

#include "ring/dump.h"

struct mt_ring_tick_periods {
    bool follow_work;
    uint64_t shortest; /* in ticks of the timestamp */
    uint64_t longest;
};

/* Examines the periods of interrupt -1. */
struct mt_error *mt_ring_examine_tick_periods(const struct mt_ring_dump *dump,
                                              struct mt_ring_tick_periods *periods);

#endif
