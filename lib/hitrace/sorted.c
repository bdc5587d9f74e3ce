#include "hitrace/sorted.h"

#include "base/number.h"

struct cpu {
    int64_t number;
    bool has_record;
    int64_t last_ns;
    bool has_loss;
};

struct reading {
    struct mt_sorted_records *sorted;
    MT_VEC(struct cpu) cpus;
    struct mt_map cpu_index;
    bool has_record;
    int64_t first_ns;
    int64_t latest_ns;
    int64_t reordered;
};

static struct mt_error *add(struct mt_sorted_records *sorted, const struct mt_record *record)
{
    mt_record_pack(&sorted->sorter.bytes, record);
    return mt_sorter_add(&sorted->sorter, record->ts_ns);
}

static struct mt_error *end_loss(struct reading *reading, struct cpu *cpu, int64_t end_ns)
{
    if (!cpu->has_loss)
        return NULL;
    cpu->has_loss = false;
    int64_t begin_ns = MT_MIN(cpu->has_record ? cpu->last_ns : reading->first_ns, end_ns);
    return add(reading->sorted, &(struct mt_record){.is_loss = true,
                                                    .cpu = cpu->number,
                                                    .ts_ns = begin_ns,
                                                    .lost_ns = end_ns - begin_ns});
}

static struct mt_error *take(struct reading *reading, const struct mt_record *record)
{
    uint32_t number = mt_map_get(&reading->cpu_index, (uint64_t)record->cpu);
    if (!number) {
        MT_TRY(MT_VEC_PUSH(&reading->cpus, (struct cpu){.number = record->cpu}));
        number = (uint32_t)reading->cpus.count;
        MT_TRY(mt_map_put(&reading->cpu_index, (uint64_t)record->cpu, number));
    }
    struct cpu *cpu = &reading->cpus.items[number - 1];
    cpu->has_loss |= record->is_loss;
    if (record->is_loss)
        return NULL;

    reading->first_ns =
        reading->has_record ? MT_MIN(reading->first_ns, record->ts_ns) : record->ts_ns;
    reading->reordered += record->ts_ns < reading->latest_ns;
    reading->latest_ns = MT_MAX(reading->latest_ns, record->ts_ns);
    MT_TRY(end_loss(reading, cpu, record->ts_ns));
    reading->has_record = cpu->has_record = true;
    cpu->last_ns = record->ts_ns;
    reading->sorted->has_switches |= !record->is_sample && mt_str_is(record->name, "sched_switch");
    return add(reading->sorted, record);
}

static struct mt_error *take_all(struct reading *reading, struct mt_record_source *source)
{
    for (;;) {
        const struct mt_record *record;
        MT_TRY(mt_records_next(source, &record));
        if (!record)
            break;
        MT_TRY(take(reading, record));
    }
    for (size_t i = 0; i < reading->cpus.count && reading->has_record; i++)
        MT_TRY(end_loss(reading, &reading->cpus.items[i], reading->latest_ns));
    mt_health_count(source->health, MT_REORDERED_EVENTS, reading->reordered,
                    "put %s event%s back in time order", mt_label_count(reading->reordered).text,
                    mt_plural(reading->reordered));
    return NULL;
}

struct mt_error *mt_sorted_read(struct mt_sorted_records *sorted, struct mt_record_source *source)
{
    sorted->sorter.context = source->health->context;
    struct reading reading = {.sorted = sorted};
    struct mt_error *error = take_all(&reading, source);
    MT_VEC_FREE(&reading.cpus);
    mt_map_deinit(&reading.cpu_index);
    return error;
}

struct mt_error *mt_sorted_next(struct mt_sorted_records *sorted, const struct mt_record **record)
{
    int64_t ts_ns;
    struct mt_str row;
    MT_TRY(mt_sorter_take(&sorted->sorter, &ts_ns, &row));
    if (row.data)
        mt_record_unpack(row.data, &sorted->record);
    *record = row.data ? &sorted->record : NULL;
    return NULL;
}

void mt_sorted_deinit(struct mt_sorted_records *sorted)
{
    mt_sorter_deinit(&sorted->sorter);
}
