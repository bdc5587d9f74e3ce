#include "hitrace/joined.h"

#include "base/number.h"
#include "io/sorter.h"

/* The records of one CPU in one part. */
struct cpu_range {
    int64_t cpu;
    uint32_t part;
    bool has_loss; /* since its last record */
    struct mt_extent extent;
};

struct part {
    struct mt_record_reader *records;
    struct mt_extent *extent;
    int64_t repeated; /* the records that another part has given */
    int64_t shared;   /* those that another part has too */
};

/* The records of one instant that look alike. */
struct likeness {
    uint32_t part; /* of the latest */
    uint32_t in_part;
    uint32_t given;
};

struct joined {
    struct mt_record_reader records;
    MT_VEC(struct part) parts;
    MT_VEC(struct cpu_range) ranges;
    struct mt_map range_of; /* for the part that is being read */
    struct mt_sorter sorter;
    struct mt_record record;
    bool overlaps;
    int64_t now_ns;
    struct mt_map likeness_of;
    MT_VEC(struct likeness) likenesses;
};

/* A row is the number of a part, and a packed record. */
static struct mt_error *store(struct joined *self, uint32_t part, const struct mt_record *record)
{
    mt_buf_add(&self->sorter.bytes, (struct mt_str){(const char *)&part, sizeof part});
    mt_record_pack(&self->sorter.bytes, record);
    return mt_sorter_add(&self->sorter, record->ts_ns);
}

/* A loss has no time of its own, so it is stored next to the record that follows it. */
static struct mt_error *store_loss(struct joined *self, struct cpu_range *range, int64_t ts_ns)
{
    struct mt_record loss = {.is_loss = true, .cpu = range->cpu, .ts_ns = ts_ns};
    bool has_loss = range->has_loss;
    range->has_loss = false;
    return has_loss ? store(self, range->part, &loss) : NULL;
}

static struct mt_error *add_record(struct joined *self, uint32_t part,
                                   const struct mt_record *record)
{
    if (!mt_map_get(&self->range_of, (uint64_t)record->cpu)) {
        MT_TRY(MT_VEC_PUSH(&self->ranges, (struct cpu_range){.cpu = record->cpu, .part = part}));
        MT_TRY(mt_map_put(&self->range_of, (uint64_t)record->cpu, (uint32_t)self->ranges.count));
    }
    struct cpu_range *range =
        &self->ranges.items[mt_map_get(&self->range_of, (uint64_t)record->cpu) - 1];
    range->has_loss |= record->is_loss && !record->is_overwrite;
    if (record->is_loss)
        return NULL;
    mt_extent_add(&range->extent, record->ts_ns);
    mt_extent_add(self->parts.items[part].extent, record->ts_ns);
    MT_TRY(store_loss(self, range, record->ts_ns));
    return store(self, part, record);
}

static struct mt_error *read_part(struct joined *self, uint32_t number)
{
    const struct part *part = &self->parts.items[number];
    size_t first_range = self->ranges.count;
    for (;;) {
        const struct mt_record *record;
        MT_TRY(mt_records_next(part->records, &record));
        if (!record)
            break;
        MT_TRY(add_record(self, number, record));
    }
    for (size_t i = first_range; i < self->ranges.count; i++)
        MT_TRY(store_loss(self, &self->ranges.items[i], part->extent->end_ns));
    mt_map_deinit(&self->range_of);
    if (!self->records.dump)
        self->records.dump = part->records->dump;
    return number ? mt_registry_borrow_tables(self->records.registry, part->records->registry)
                  : NULL;
}

/* Returns when a part's data for this CPU starts. After an overwrite, that is its first record. */
static int64_t start_on_cpu(const struct joined *self, uint32_t number, int64_t cpu)
{
    const struct part *part = &self->parts.items[number];
    bool overwritten = part->records->source->health.counts[MT_OVERWRITTEN_EVENTS];
    for (size_t i = 0; overwritten && i < self->ranges.count; i++) {
        const struct cpu_range *range = &self->ranges.items[i];
        if (range->part == number && range->cpu == cpu && range->extent.events)
            return range->extent.begin_ns;
    }
    return part->extent->begin_ns;
}

/* Adds the time between the parts that start earlier and this one, if there is any. */
static struct mt_error *add_gap_before(struct joined *self, uint32_t number)
{
    const struct part *part = &self->parts.items[number];
    const struct part *before = NULL;
    for (const struct part *other = self->parts.items;
         other < self->parts.items + self->parts.count; other++) {
        int order = MT_COMPARE(other->extent->begin_ns, part->extent->begin_ns);
        if (other->extent->events && (order < 0 || (!order && other < part)) &&
            (!before || other->extent->end_ns > before->extent->end_ns))
            before = other;
    }
    if (!part->extent->events)
        return NULL;
    int64_t from_ns = before ? before->extent->end_ns : part->extent->begin_ns;
    self->overlaps |= before && part->extent->begin_ns <= from_ns;
    part->records->source->follows_gap = part->extent->begin_ns > from_ns;
    if (part->extent->begin_ns > from_ns)
        mt_source_warn(part->records->source,
                       "it starts %s after the end of %s, and that time is missing; the two are "
                       "taken to be from one boot of one machine",
                       mt_label_duration(mt_add_clamped(part->extent->begin_ns, -from_ns)).text,
                       before->records->source->name);
    mt_map_deinit(&self->range_of);
    for (size_t i = 0; i < self->ranges.count; i++) {
        struct mt_record gap = {
            .is_loss = true, .cpu = self->ranges.items[i].cpu, .ts_ns = from_ns};
        gap.lost_ns = mt_add_clamped(start_on_cpu(self, number, gap.cpu), -from_ns);
        if (gap.lost_ns > 0 && !mt_map_get(&self->range_of, (uint64_t)gap.cpu))
            MT_TRY(store(self, number, &gap));
        MT_TRY(mt_map_put(&self->range_of, (uint64_t)gap.cpu, 1));
    }
    return NULL;
}

/* The records of one instant come part by part. One part may hold several that look alike. */
static struct mt_error *check_repeated(struct joined *self, uint32_t part, bool *repeated)
{
    const struct mt_record *record = &self->record;
    if (record->ts_ns != self->now_ns) {
        mt_map_deinit(&self->likeness_of);
        self->likenesses.count = 0;
        self->now_ns = record->ts_ns;
    }
    uint64_t key = mt_hash_mix(mt_map_key((uint32_t)record->cpu, (uint32_t)record->pid));
    key = mt_hash_mix(key ^ mt_hash_text(record->name));
    key ^= mt_hash_text(record->payload.size ? record->payload : record->content);
    if (!mt_map_get(&self->likeness_of, key)) {
        MT_TRY(MT_VEC_PUSH(&self->likenesses, (struct likeness){.part = part}));
        MT_TRY(mt_map_put(&self->likeness_of, key, (uint32_t)self->likenesses.count));
    }
    struct likeness *alike = &self->likenesses.items[mt_map_get(&self->likeness_of, key) - 1];
    if (alike->part != part) {
        self->parts.items[alike->part].shared++;
        self->parts.items[part].shared++;
        *alike = (struct likeness){.part = part, .given = alike->given};
    }
    *repeated = ++alike->in_part <= alike->given;
    alike->given += !*repeated;
    self->parts.items[part].repeated += *repeated;
    return NULL;
}

/* Two recordings of one CPU at one time have records in common, or they are not of one machine. */
static struct mt_error *check_overlaps(const struct joined *self)
{
    const struct cpu_range *end = self->ranges.items + self->ranges.count;
    for (const struct cpu_range *a = self->ranges.items; self->overlaps && a < end; a++) {
        for (const struct cpu_range *b = a + 1; b < end; b++) {
            const struct part *one = &self->parts.items[a->part];
            const struct part *other = &self->parts.items[b->part];
            if (a->cpu != b->cpu || (one->shared && other->shared) ||
                MT_MAX(a->extent.begin_ns, b->extent.begin_ns) >=
                    MT_MIN(a->extent.end_ns, b->extent.end_ns))
                continue;
            const char *name = other->records->source->name;
            return mt_error_new(
                "%s: it covers some of the same time as %s, but has none of its events, so the two "
                "are not parts of one recording; if one is converted from the other, leave it out, "
                "and for two machines, add --align MARK or --offset %s=TIME",
                name, one->records->source->name, name);
        }
    }
    return NULL;
}

static struct mt_error *finish(const struct joined *self)
{
    MT_TRY(check_overlaps(self));
    for (size_t i = 0; i < self->parts.count; i++) {
        const struct part *part = &self->parts.items[i];
        if (part->repeated)
            mt_source_warn(part->records->source,
                           "it shares %s event%s with an earlier input; each is counted once",
                           mt_label_count(part->repeated).text, mt_plural(part->repeated));
    }
    return NULL;
}

static struct mt_error *next(struct mt_record_reader *records, const struct mt_record **record)
{
    struct joined *self = (struct joined *)records;
    *record = NULL;
    for (bool repeated = true; repeated;) {
        int64_t ts_ns;
        struct mt_str row;
        MT_TRY(mt_sorter_take(&self->sorter, &ts_ns, &row));
        if (!row.data)
            return finish(self);
        uint32_t part;
        memcpy(&part, row.data, sizeof part);
        mt_record_unpack(row.data + sizeof part, &self->record);
        repeated = false;
        if (self->overlaps && !self->record.is_loss)
            MT_TRY(check_repeated(self, part, &repeated));
    }
    *record = &self->record;
    return NULL;
}

static void close_joined(struct mt_record_reader *records)
{
    struct joined *self = (struct joined *)records;
    records->registry = NULL; /* these two are the first part's */
    records->profile = NULL;
    MT_VEC_FREE(&self->parts);
    MT_VEC_FREE(&self->ranges);
    MT_VEC_FREE(&self->likenesses);
    mt_map_deinit(&self->range_of);
    mt_map_deinit(&self->likeness_of);
    mt_sorter_deinit(&self->sorter);
}

struct mt_error *mt_records_join(struct mt_record_reader *const *parts, size_t count,
                                 struct mt_record_reader **out)
{
    struct joined *self = calloc(1, sizeof *self);
    if (!self)
        return mt_error_no_memory();
    self->records = (struct mt_record_reader){.next = next,
                                              .close = close_joined,
                                              .input = parts[0]->input,
                                              .options = parts[0]->options,
                                              .source = parts[0]->source,
                                              .registry = parts[0]->registry,
                                              .profile = parts[0]->profile,
                                              .is_joined = true};
    self->sorter.context = parts[0]->source->context;
    *out = &self->records;
    for (uint32_t i = 0; i < count; i++) {
        parts[i]->for_timeline = true;
        MT_TRY(MT_VEC_PUSH(
            &self->parts, (struct part){.records = parts[i], .extent = &parts[i]->source->extent}));
        MT_TRY(read_part(self, i));
    }
    for (uint32_t i = 0; i < count; i++)
        MT_TRY(add_gap_before(self, i));
    return NULL;
}
