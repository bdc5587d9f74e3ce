/* clock.h: this machine's clocks, in nanoseconds. */
#ifndef MT_BASE_CLOCK_H
#define MT_BASE_CLOCK_H

#include <time.h>

#include "base/number.h"

static inline int64_t mt_clock_read_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * MT_NS_PER_SECOND + now.tv_nsec;
}

/* Never set, and where the system allows, it runs on while the machine sleeps. */
static inline int64_t mt_clock_steady_ns(void)
{
#ifdef CLOCK_BOOTTIME
    return mt_clock_read_ns(CLOCK_BOOTTIME);
#else
    return mt_clock_read_ns(CLOCK_MONOTONIC);
#endif
}

static inline int64_t mt_clock_unix_ns(void)
{
    return mt_clock_read_ns(CLOCK_REALTIME);
}

#endif
