#include "tracedat/clock.h"

#include "base/number.h"

static int compare_samples(const void *left, const void *right)
{
    const struct mt_clock_sample *a = left, *b = right;
    return a->cpu != b->cpu ? MT_COMPARE(a->cpu, b->cpu) : MT_COMPARE(a->time, b->time);
}

struct mt_error *mt_tracedat_clock_read_samples(struct mt_tracedat_clock *clock,
                                                struct mt_cursor *option)
{
    mt_cursor_bytes(option, 8); /* the ID of the host's trace */
    clock->interpolates = mt_cursor_u32(option) & 1;
    clock->samples.count = 0;
    uint32_t cpus = mt_cursor_u32(option);
    for (uint32_t cpu = 0; cpu < cpus && !option->failed; cpu++) {
        size_t size = (size_t)mt_cursor_u32(option) * 8;
        struct mt_cursor times = {.rest = mt_cursor_bytes(option, size)};
        struct mt_cursor offsets = {.rest = mt_cursor_bytes(option, size)};
        struct mt_cursor scales = {.rest = mt_cursor_bytes(option, size)};
        while (scales.rest.size) {
            struct mt_clock_sample sample = {.cpu = cpu,
                                             .time = mt_cursor_uint(&times, 8),
                                             .offset = (int64_t)mt_cursor_uint(&offsets, 8),
                                             .scale = mt_cursor_uint(&scales, 8)};
            MT_TRY(MT_VEC_PUSH(&clock->samples, sample));
        }
    }
    /* Older files end before the shifts. */
    for (size_t i = 0; i < clock->samples.count && option->rest.size; i++)
        clock->samples.items[i].scale_shift = mt_cursor_uint(option, 8) & 63;
    MT_VEC_SORT(&clock->samples, compare_samples);
    return NULL;
}

/* Returns the number of samples that sort before or with this CPU and time. */
static size_t count_until(const struct mt_tracedat_clock *clock, int64_t cpu, uint64_t time)
{
    struct mt_clock_sample key = {.cpu = cpu, .time = time};
    size_t low = 0, high = clock->samples.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_samples(&clock->samples.items[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* It uses the two samples around the time, or the nearest two. */
static uint64_t host_time(const struct mt_tracedat_clock *clock, int64_t cpu, uint64_t time)
{
    size_t first = count_until(clock, cpu - 1, UINT64_MAX);
    size_t end = count_until(clock, cpu, UINT64_MAX);
    if (end - first < 2)
        return time + (end > first ? (uint64_t)clock->samples.items[first].offset : 0);
    size_t next = MT_MAX(count_until(clock, cpu, time), first + 1);
    const struct mt_clock_sample *b = &clock->samples.items[MT_MIN(next, end - 1)], *a = b - 1;
    uint64_t offset = (uint64_t)a->offset;
    int64_t span = (int64_t)(b->time - a->time);
    if (clock->interpolates && span > 0) {
        uint64_t drift = (time - a->time) * ((uint64_t)b->offset - offset);
        offset += (uint64_t)((int64_t)(drift + (uint64_t)span / 2) / span);
    }
    return (uint64_t)((mt_uint128)time * a->scale >> a->scale_shift) + offset;
}

uint64_t mt_tracedat_clock_ns(const struct mt_tracedat_clock *clock, int64_t cpu,
                              uint64_t timestamp)
{
    if (clock->samples.count)
        timestamp = host_time(clock, cpu, timestamp);
    if (clock->multiplier)
        timestamp = (uint64_t)((mt_uint128)timestamp * clock->multiplier >> (clock->shift & 63));
    return timestamp + clock->offset_ns;
}
