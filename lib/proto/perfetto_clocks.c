/* The clocks form trees, in which each has the readings that lead to its base. The trace's clock is
 * the root of one. */
#include "proto/perfetto_clocks.h"

#include "base/number.h"
#include "io/protobuf_reader.h"

enum { SNAPSHOT_CLOCK = 1, SNAPSHOT_TRACE_CLOCK = 2 };
enum { CLOCK_ID = 1, CLOCK_VALUE = 2, CLOCK_IS_INCREMENTAL = 3, CLOCK_UNIT = 4 };
enum { MOST_CLOCKS = 64, MOST_STEPS = 8 };

struct reading {
    uint32_t clock;
    int64_t ns;
};

static struct mt_error *find(struct mt_perfetto_clocks *self, uint32_t sequence, uint32_t id,
                             uint32_t *index)
{
    uint64_t key = mt_map_key(mt_perfetto_is_sequence_clock(id) ? sequence : 0, id);
    *index = mt_map_get(&self->index_of, key);
    if (*index)
        return NULL;
    MT_TRY(MT_VEC_COVER(&self->list, 0));
    *index = (uint32_t)self->list.count;
    MT_TRY(MT_VEC_PUSH(&self->list, (struct mt_perfetto_clock){.key = key, .unit_ns = 1}));
    return mt_map_put(&self->index_of, key, *index);
}

static struct mt_error *read_clock(struct mt_perfetto_clocks *self, uint32_t sequence,
                                   struct mt_str bytes, struct reading *reading, bool *damaged)
{
    uint64_t of[CLOCK_UNIT + 1] = {0};
    struct mt_cursor message = {.rest = bytes};
    for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);)
        if (field.number <= CLOCK_UNIT)
            of[field.number] = field.value;
    MT_TRY(find(self, sequence, (uint32_t)of[CLOCK_ID], &reading->clock));
    struct mt_perfetto_clock *clock = &self->list.items[reading->clock];
    clock->unit_ns = MT_MAX(of[CLOCK_UNIT], 1);
    clock->is_incremental = of[CLOCK_IS_INCREMENTAL];
    *damaged |= __builtin_mul_overflow(of[CLOCK_VALUE], clock->unit_ns, &reading->ns);
    *damaged |= message.failed;
    clock->last_ns = (uint64_t)reading->ns;
    return NULL;
}

/* Returns how far a clock is from the trace's. Among those that do not lead there, the boot clock
 * is the most likely to do so later, and a clock of one sequence the least. */
static int distance(const struct mt_perfetto_clocks *self, uint32_t index)
{
    uint32_t id = (uint32_t)self->list.items[index].key;
    for (int steps = 0; index && steps < MOST_STEPS; steps++) {
        if (index == self->trace_clock)
            return steps;
        index = self->list.items[index].base;
    }
    return MOST_STEPS + (id != MT_PERFETTO_BOOT) + mt_perfetto_is_sequence_clock(id);
}

static struct mt_error *add_point(struct mt_perfetto_clocks *self, struct reading own,
                                  struct reading base)
{
    struct mt_perfetto_clock *clock = &self->list.items[own.clock];
    if (clock->base != base.clock && clock->base &&
        distance(self, clock->base) <= distance(self, base.clock))
        return NULL;
    if (clock->base != base.clock || clock->is_incremental)
        clock->points.count = 0;
    clock->base = base.clock;
    struct mt_clock_point point = {own.ns, base.ns - own.ns};
    /* A clock that is set back makes its earlier readings ambiguous. */
    while (clock->points.count && MT_VEC_LAST(&clock->points)->ns >= point.ns)
        clock->points.count--;
    if (clock->points.count && MT_VEC_LAST(&clock->points)->offset_ns == point.offset_ns)
        return NULL;
    return MT_VEC_PUSH(&clock->points, point);
}

struct mt_error *mt_perfetto_clocks_add(struct mt_perfetto_clocks *clocks, uint32_t sequence,
                                        struct mt_str snapshot, bool *damaged)
{
    struct reading readings[MOST_CLOCKS];
    size_t count = 0;
    struct mt_cursor message = {.rest = snapshot};
    for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);) {
        if (field.number == SNAPSHOT_CLOCK && count < MOST_CLOCKS)
            MT_TRY(read_clock(clocks, sequence, field.bytes, &readings[count++], damaged));
        else if (field.number == SNAPSHOT_TRACE_CLOCK && field.value && !clocks->trace_clock)
            MT_TRY(find(clocks, sequence, (uint32_t)field.value, &clocks->trace_clock));
    }
    *damaged |= message.failed;
    if (*damaged || !count)
        return NULL;
    clocks->has_snapshot = true;
    struct reading base = readings[0];
    for (size_t i = 1; i < count; i++)
        if (distance(clocks, readings[i].clock) < distance(clocks, base.clock))
            base = readings[i];
    for (size_t i = 0; i < count; i++)
        if (readings[i].clock != base.clock)
            MT_TRY(add_point(clocks, readings[i], base));
    return NULL;
}

/* A time before the first snapshot goes by that one. */
static int64_t offset_at(const struct mt_perfetto_clock *clock, int64_t ns)
{
    size_t low = 0;
    for (size_t high = clock->points.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(clock->points.items[middle].ns <= ns ? &low : &high) = middle;
    }
    return clock->points.items[low].offset_ns;
}

struct mt_error *mt_perfetto_clocks_convert(struct mt_perfetto_clocks *clocks, uint32_t sequence,
                                            uint32_t id, uint64_t value, int64_t *ts_ns)
{
    uint32_t index;
    MT_TRY(find(clocks, sequence, id ? id : MT_PERFETTO_BOOT, &index));
    /* A time without a clock is on the boot clock only if the trace has that one. */
    if (!id && clocks->trace_clock && !clocks->list.items[index].base)
        index = clocks->trace_clock;
    struct mt_perfetto_clock *clock = &clocks->list.items[index];
    int64_t ns;
    *ts_ns = -1;
    if (clock->is_incremental) {
        clock->last_ns += value * clock->unit_ns;
        ns = (int64_t)clock->last_ns;
    } else if (__builtin_mul_overflow(value, clock->unit_ns, &ns)) {
        return NULL;
    }
    for (int steps = 0; index != clocks->trace_clock && clock->base; steps++) {
        if (steps == MOST_STEPS || __builtin_add_overflow(ns, offset_at(clock, ns), &ns))
            return NULL;
        index = clock->base;
        clock = &clocks->list.items[index];
    }
    if (!clocks->trace_clock && !mt_perfetto_is_sequence_clock((uint32_t)clock->key))
        clocks->trace_clock = index;
    if (index == clocks->trace_clock)
        *ts_ns = ns;
    return NULL;
}

/* Without a snapshot, the boot clock is only a default, which any writer may have ignored. */
void mt_perfetto_clocks_describe(const struct mt_perfetto_clocks *clocks,
                                 struct mt_source_clock *out)
{
    static const char *const names[] = {[1] = "real",
                                        [MT_PERFETTO_MONOTONIC] = "mono",
                                        [5] = "mono_raw",
                                        [MT_PERFETTO_BOOT] = "boot"};
    uint64_t own = clocks->trace_clock ? clocks->list.items[clocks->trace_clock].key : 0;
    if (!clocks->has_snapshot || own >= MT_COUNT(names) || !names[own])
        return;
    out->name = names[own];
    int64_t own_ns = 0;
    size_t count = 1;
    for (uint32_t id = 1; id < MT_COUNT(names) && count < MT_COUNT(out->readings); id++) {
        const struct mt_perfetto_clock *other =
            &clocks->list.items[mt_map_get(&clocks->index_of, id)];
        if (!names[id] || id == own || other->base != clocks->trace_clock)
            continue;
        const struct mt_clock_point *first = other->points.items;
        own_ns = count == 1 ? first->ns + first->offset_ns : own_ns;
        out->readings[count].name = names[id];
        out->readings[count++].ns = MT_MAX(mt_add_clamped(own_ns, -first->offset_ns), 0);
    }
    if (count > 1) {
        out->readings[0].name = out->name;
        out->readings[0].ns = own_ns;
    }
}

void mt_perfetto_clocks_deinit(struct mt_perfetto_clocks *clocks)
{
    for (size_t i = 0; i < clocks->list.count; i++)
        MT_VEC_FREE(&clocks->list.items[i].points);
    MT_VEC_FREE(&clocks->list);
    mt_map_deinit(&clocks->index_of);
}
