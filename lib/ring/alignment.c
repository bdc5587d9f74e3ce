#include "ring/alignment.h"

#include "base/number.h"

#define MOST_TICKS (INT64_MAX / 4)

uint64_t mt_ring_first_ticks(const struct mt_ring_dump *dump)
{
    return mt_ring_records_peek(&dump->records, (struct mt_ring_place){0}).ticks;
}

uint64_t mt_ring_last_ticks(const struct mt_ring_dump *dump)
{
    return mt_ring_record_end(mt_ring_records_last(&dump->records));
}

int64_t mt_ring_convert(int64_t ticks, uint32_t from, uint32_t to)
{
    if (from == to)
        return MT_MAX(MT_MIN(ticks, MOST_TICKS), -MOST_TICKS);
    mt_uint128 size = (mt_uint128)(ticks < 0 ? -(uint64_t)ticks : (uint64_t)ticks) * to / from;
    int64_t clamped = size < MOST_TICKS ? (int64_t)size : MOST_TICKS;
    return ticks < 0 ? -clamped : clamped;
}

static int64_t wrap_of(unsigned bits)
{
    return INT64_C(1) << (bits && bits < 32 ? bits : 32);
}

int64_t mt_ring_wraps_to(const struct mt_ring_dump *dump, uint64_t ticks, int64_t target)
{
    int64_t wrap = wrap_of(dump->bits);
    return (target - (int64_t)MT_MIN(ticks, (uint64_t)MOST_TICKS) + wrap / 2) & -wrap;
}

int64_t mt_ring_align(const struct mt_ring_dump *dump, const struct mt_ring_dump *reference)
{
    bool by_ends =
        !dump->streamed && !reference->streamed && (dump->overwritten || reference->overwritten);
    uint64_t (*ticks_of)(const struct mt_ring_dump *) =
        by_ends ? mt_ring_last_ticks : mt_ring_first_ticks;
    return mt_ring_wraps_to(
        dump, ticks_of(dump),
        mt_ring_convert((int64_t)ticks_of(reference), reference->frequency, dump->frequency));
}

uint32_t mt_ring_ticks_between(int64_t from, int64_t to, unsigned bits)
{
    int64_t ticks = (to - from) & (wrap_of(bits) - 1);
    return ticks < wrap_of(bits) / 4 * 3 ? (uint32_t)ticks : 0;
}
