/* clock.h: turns the timestamps of a trace.dat into the times that trace-cmd reports. */
#ifndef MT_TRACEDAT_CLOCK_H
#define MT_TRACEDAT_CLOCK_H

#include "base/cursor.h"
#include "base/vec.h"

/* One measurement of a guest's clock against its host's. */
struct mt_clock_sample {
    int64_t cpu;
    uint64_t time;
    int64_t offset;
    uint64_t scale;
    unsigned scale_shift;
};

/* A zeroed clock changes nothing. */
struct mt_tracedat_clock {
    MT_VEC(struct mt_clock_sample) samples; /* by CPU, then by time */
    bool interpolates;
    uint32_t multiplier, shift; /* from cycles to nanoseconds, unless `multiplier` is 0 */
    uint64_t offset_ns;
};

/* Reads the content of a TIME_SHIFT option. It sets `failed` in the cursor if that is damaged. */
struct mt_error *mt_tracedat_clock_read_samples(struct mt_tracedat_clock *clock,
                                                struct mt_cursor *option);

uint64_t mt_tracedat_clock_ns(const struct mt_tracedat_clock *clock, int64_t cpu,
                              uint64_t timestamp);

#endif
