#include "ring/overlap.h"

#include "base/crc32.h"
#include "base/map.h"

/* Passes over the events of a dump, which are its records without the contexts and losses. */
struct pass {
    const struct mt_ring_dump *dump;
    struct mt_ring_place place;
    struct mt_ring_record record;
    int64_t index;                 /* of `record` among the dump's events, the lost ones included */
    struct mt_ring_record context; /* the task and interrupt after `record` */
};

static struct pass start_pass(const struct mt_ring_dump *dump)
{
    return (struct pass){.dump = dump, .index = -1, .context.kind = MT_RING_CONTEXT};
}

static bool next_event(struct pass *pass)
{
    struct mt_ring_record *record = &pass->record;
    while (mt_ring_records_next(&pass->dump->records, &pass->place, record)) {
        mt_ring_follow_context(&pass->context, record);
        if (record->kind == MT_RING_LOSS) {
            pass->index += record->a;
        } else if (record->kind != MT_RING_CONTEXT) {
            pass->index++;
            return true;
        }
    }
    return false;
}

/* Returns the event's index in the dump. It is beyond the dump if the event was overwritten. */
static int64_t index_of(const struct mt_ring_dump *dump, uint32_t number)
{
    return (uint32_t)(number - (uint32_t)dump->first_event);
}

/* Each dump starts its clock anew, so only the bits that the device stored can be compared. */
static uint32_t timestamp(const struct mt_ring_dump *dump, uint64_t ticks)
{
    return (uint32_t)(dump->bits < 32 ? ticks & ((1U << dump->bits) - 1) : ticks);
}

/* Returns the record's `b` without any index into the dump's tables, which differs between dumps.
 */
static uint64_t stored_operand(const struct mt_ring_record *record)
{
    if (record->kind == MT_RING_TASK_END || record->kind == MT_RING_OBJECT_END)
        return 0;
    return record->kind == MT_RING_ALLOC ? mt_ring_first(record->b) : (uint64_t)record->b;
}

static struct mt_ring_sample sample_of(const struct pass *pass)
{
    const struct mt_ring_record *record = &pass->record;
    uint64_t hash = mt_hash_mix(mt_map_key(record->a, record->kind));
    hash = mt_hash_mix(hash + stored_operand(record));
    hash = mt_hash_mix(hash + timestamp(pass->dump, record->ticks));
    return (struct mt_ring_sample){(uint32_t)(pass->dump->first_event + pass->index),
                                   (uint32_t)(hash >> 32)};
}

/* The samples are spread over the dump, so that a damaged successor still has some of them. The
 * final one is the last event, which is the last to be overwritten. */
static void take_samples(const struct mt_ring_dump *dump, struct mt_ring_trail *trail)
{
    int64_t held = dump->events + dump->unknown + dump->torn;
    int64_t stride = held / MT_RING_SAMPLES + 1;
    int64_t wait = (held - 1) % stride;
    for (struct pass pass = start_pass(dump);
         trail->sample_count < MT_RING_SAMPLES && next_event(&pass);) {
        if (!wait--) {
            trail->samples[trail->sample_count++] = sample_of(&pass);
            wait = stride - 1;
        }
        /* Function events change no context, and skipping one leaves the time's high bits right. */
        const struct mt_ring_packed *packed = dump->records.packed.items;
        for (; wait && pass.place.next < dump->records.packed.count &&
               packed[pass.place.next].word != MT_RING_KEPT_WHOLE;
             wait--, pass.index++)
            pass.place.next++;
    }
}

static struct mt_ring_trail trail_of(const struct mt_ring_dump *dump)
{
    struct mt_ring_record last = mt_ring_records_last(&dump->records);
    struct mt_ring_trail trail = {
        .id = dump->id,
        .frequency = dump->frequency,
        .end = (uint32_t)(dump->first_event + dump->sent_events),
        .last_ticks = (uint32_t)mt_ring_record_end(last),
        .dropped = (uint32_t)dump->dropped,
        .crashed = dump->flags & (MT_RING_RUNNING | MT_RING_FROZEN),
        .lost_last = dump->dropped || last.kind == MT_RING_LOSS || !dump->has_totals,
    };
    if (dump->has_anchor)
        trail.image = mt_crc32((uint32_t)mt_hash_mix(dump->anchor),
                               (struct mt_str){dump->build_id, dump->build_id_size});
    if (dump->has_totals)
        take_samples(dump, &trail);
    return trail;
}

static bool is_same_firmware(const struct mt_ring_trail *a, const struct mt_ring_trail *b)
{
    return a->frequency == b->frequency && (a->image == b->image || !a->image || !b->image);
}

/* Returns whether the ring has not been reset since the dump that left this trail. */
static bool continues(const struct mt_ring_trail *trail, const struct mt_ring_dump *dump)
{
    int64_t end = index_of(dump, trail->end);
    if (!dump->has_totals || !trail->sample_count || end > dump->sent_events)
        return false;
    if (end == dump->sent_events && dump->id != trail->id)
        return false;
    const struct mt_ring_sample *sample = trail->samples;
    const struct mt_ring_sample *samples_end = sample + trail->sample_count;
    bool confirmed = false;
    for (struct pass pass = start_pass(dump); next_event(&pass) && pass.index <= end;) {
        if (pass.index == end) /* Recording stops for a dump, so this is how it goes on. */
            return pass.record.kind == MT_RING_RESUME;
        while (sample < samples_end && (index_of(dump, sample->number) < pass.index ||
                                        index_of(dump, sample->number) >= end))
            sample++;
        if (sample == samples_end || index_of(dump, sample->number) != pass.index)
            continue;
        if (sample->hash != sample_of(&pass).hash)
            return false;
        confirmed = true;
    }
    return confirmed || end == dump->sent_events;
}

static void uncount(struct mt_ring_dump *dump, const struct mt_ring_record *record)
{
    dump->slots -= mt_ring_record_slots(record);
    --*(record->kind != MT_RING_SKIPPED ? &dump->events : record->b ? &dump->torn : &dump->unknown);
}

/* Blocks that held only repeated events are not missed. */
static void trim_holes(struct mt_ring_dump *dump, int64_t repeated)
{
    size_t kept = 0;
    for (size_t i = 0; i < dump->holes.count; i++) {
        struct mt_ring_hole hole = dump->holes.items[i];
        int64_t new_events = MT_MIN(hole.events, hole.events_end - repeated);
        if (hole.events && new_events <= 0)
            continue;
        hole.events = MT_MAX(new_events, 0);
        dump->holes.items[kept++] = hole;
    }
    dump->holes.count = kept;
}

/* Copies the records from the first event that is not repeated. */
static struct mt_error *copy_new_records(struct mt_ring_dump *dump, int64_t repeated,
                                         struct mt_ring_records *kept)
{
    struct pass pass = start_pass(dump);
    bool found;
    while ((found = next_event(&pass)) && pass.index < repeated)
        uncount(dump, &pass.record);
    if (!found) {
        uint64_t ticks = mt_ring_record_end(mt_ring_records_last(&dump->records));
        struct mt_ring_record loss = {.kind = MT_RING_LOSS, .ticks = ticks, .b = (int64_t)ticks};
        return repeated < dump->sent_events ? mt_ring_records_add(kept, loss) : NULL;
    }
    /* The gap between the dumps stands for the resume event. If that is lost, a context precedes
     * the event that was found. */
    bool resumes = pass.index == repeated && pass.record.kind == MT_RING_RESUME;
    dump->resume_lost = !resumes;
    struct mt_ring_place previous = {.next = pass.place.next - 2};
    struct mt_ring_record context =
        resumes ? pass.context : mt_ring_records_peek(&dump->records, previous);
    context.ticks = pass.record.ticks;
    MT_TRY(mt_ring_records_add(kept, context));
    for (bool more = !resumes || mt_ring_records_next(&dump->records, &pass.place, &pass.record);
         more; more = mt_ring_records_next(&dump->records, &pass.place, &pass.record))
        MT_TRY(mt_ring_records_append(kept, pass.record));
    return NULL;
}

static struct mt_error *trim(const struct mt_ring_trail *trail, struct mt_ring_dump *dump)
{
    int64_t repeated = index_of(dump, trail->end);
    struct mt_ring_records kept = {0};
    struct mt_error *error = copy_new_records(dump, repeated, &kept);
    mt_ring_records_deinit(&dump->records);
    dump->records = kept;
    dump->repeated_events = repeated;
    dump->pause_ticks = timestamp(
        dump, mt_ring_records_peek(&kept, (struct mt_ring_place){0}).ticks - trail->last_ticks);
    dump->overwritten = 0;
    dump->dropped = MT_MAX(dump->dropped - trail->dropped, 0);
    trim_holes(dump, repeated);
    return error;
}

static bool lost_first(const struct mt_ring_dump *dump)
{
    return dump->overwritten || !dump->has_totals ||
           mt_ring_records_peek(&dump->records, (struct mt_ring_place){0}).kind == MT_RING_LOSS;
}

struct mt_error *mt_ring_overlap_remove(struct mt_ring_overlap *overlap, struct mt_ring_dump *dump)
{
    MT_TRY(MT_VEC_COVER(&overlap->trails, MT_MAX(dump->core, overlap->core)));
    if (!dump->records.packed.count) {
        overlap->trails.items[overlap->core].lost_last |= dump->holes.count > 0;
        return NULL;
    }
    struct mt_ring_trail before = overlap->trails.items[dump->core];
    struct mt_ring_trail *trail = &overlap->trails.items[dump->core];
    *trail = trail_of(dump);
    if (is_same_firmware(&before, trail) && continues(&before, dump)) {
        MT_TRY(trim(&before, dump));
        dump->link = MT_RING_CONTINUES;
    } else if (is_same_firmware(&before, trail) && !before.crashed) {
        dump->link =
            before.lost_last || lost_first(dump) ? MT_RING_AFTER_LOSS : MT_RING_AFTER_RESET;
    }
    if (dump->records.packed.count)
        overlap->core = dump->core;
    return NULL;
}
