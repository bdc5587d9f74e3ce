/* cpu_use.h: on which CPUs a thread ran during a call, and at what frequency. */
#ifndef MT_WHY_CPU_USE_H
#define MT_WHY_CPU_USE_H

#include "why/history.h"

struct mt_cpu_use {
    uint64_t cpus;    /* a bit for the number of each, modulo 64 */
    int64_t mean_khz; /* 0 unless the frequency is known for most of that time */
};

struct mt_cpu_use mt_cpu_use_of(const struct mt_history *history, mt_track_id thread,
                                struct mt_window window);

#endif
