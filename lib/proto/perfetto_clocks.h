/* perfetto_clocks.h: puts the times of a Perfetto trace's clocks on one of them, the trace's clock,
 * by the snapshots that have come so far. Private to the Perfetto reader. */
#ifndef MT_PROTO_PERFETTO_CLOCKS_H
#define MT_PROTO_PERFETTO_CLOCKS_H

#include "base/map.h"
#include "base/vec.h"
#include "event/source.h"

enum { MT_PERFETTO_MONOTONIC = 3, MT_PERFETTO_BOOT = 6 };

/* These ids mean a different clock on each sequence. */
static inline bool mt_perfetto_is_sequence_clock(uint32_t id)
{
    return id >= 64 && id <= 127;
}

/* From this reading on, another clock is ahead by `offset_ns`. */
struct mt_clock_point {
    int64_t ns;
    int64_t offset_ns;
};

struct mt_perfetto_clock {
    uint64_t key;
    uint64_t unit_ns;
    bool is_incremental;
    uint64_t last_ns; /* if it is incremental */
    uint32_t base;    /* the index of the clock that `points` lead to, or 0 */
    MT_VEC(struct mt_clock_point) points;
};

/* A zeroed struct knows no clock. */
struct mt_perfetto_clocks {
    uint32_t trace_clock; /* an index; it is 0 until a snapshot names it or a time is converted */
    MT_VEC(struct mt_perfetto_clock) list; /* item 0 is unused */
    struct mt_map index_of;
    bool has_snapshot;
};

/* Adds a ClockSnapshot of a sequence. Sets *damaged if it is not well-formed. */
struct mt_error *mt_perfetto_clocks_add(struct mt_perfetto_clocks *clocks, uint32_t sequence,
                                        struct mt_str snapshot, bool *damaged);

/* Sets *ts_ns to a packet's time on the trace's clock, or to a negative number if no snapshot links
 * the two clocks or the time is out of range. An incremental clock advances by `value`.
 * `id` is 0 if the packet names no clock. */
struct mt_error *mt_perfetto_clocks_convert(struct mt_perfetto_clocks *clocks, uint32_t sequence,
                                            uint32_t id, uint64_t value, int64_t *ts_ns);

/* Names the trace's clock and tells how others relate to it, so that other inputs can be placed. */
void mt_perfetto_clocks_describe(const struct mt_perfetto_clocks *clocks,
                                 struct mt_source_clock *out);

void mt_perfetto_clocks_deinit(struct mt_perfetto_clocks *clocks);

#endif
