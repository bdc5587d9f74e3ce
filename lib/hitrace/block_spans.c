#include "hitrace/block_spans.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"

enum { SECTOR_BYTES = 512 };

/* A record has the form "MAJOR,MINOR FLAGS [BYTES] (COMMAND) SECTOR + SECTORS ... [LAST]". */
struct block_record {
    uint64_t major, minor, bytes, sector, sectors;
    struct mt_str flags;
    const char *name;
    struct mt_str last; /* the issuer's name, or an error number */
};

/* The flags start with the operation's letter, after an F if the cache is flushed first. Older
 * kernels record a flush as such a write of nothing. */
static const char *name_of(struct mt_str flags, uint64_t sectors)
{
    bool flushes = mt_str_eat(&flags, "F");
    if (flushes && !sectors)
        return "block flush";
    return mt_str_starts(flags, "R")   ? "block read"
           : mt_str_starts(flags, "W") ? "block write"
           : mt_str_starts(flags, "D") ? "block discard"
                                       : "block other";
}

static bool parse(struct mt_str text, struct block_record *out)
{
    *out = (struct block_record){0};
    text = mt_str_trim(text);
    if (!mt_take_uint(&text, 10, &out->major) || !mt_str_eat(&text, ",") ||
        !mt_take_uint(&text, 10, &out->minor) || !mt_str_eat(&text, " "))
        return false;
    out->flags = mt_str_take(&text, mt_is_not_space);
    mt_str_take(&text, mt_is_space);
    mt_take_uint(&text, 10, &out->bytes);
    text = mt_str_tail(text, mt_str_find(text, MT_STR(") ")));
    if (!mt_str_eat(&text, ") ") || !mt_take_uint(&text, 10, &out->sector) ||
        !mt_str_eat(&text, " + ") || !mt_take_uint(&text, 10, &out->sectors) ||
        out->sectors > UINT32_MAX)
        return false;
    out->last = mt_str_tail(text, mt_str_find_char(text, '['));
    mt_str_eat(&out->last, "[");
    out->name = name_of(out->flags, out->sectors);
    if (!out->sectors) /* the kernel prints 0 or -1, and not always the same for one request */
        out->sector = 0;
    return true;
}

static uint64_t key_of(const struct block_record *record, uint64_t sector)
{
    uint64_t kind = mt_hash_text(mt_str_of(record->name)) + !record->sectors;
    uint64_t device = mt_map_key((uint32_t)record->major, (uint32_t)record->minor);
    return mt_hash_mix(mt_hash_mix(kind) + device) + sector;
}

/* Frees the request's lane, and gives the track on which to emit its end, or 0. */
static struct mt_error *leave_lane(struct mt_block_spans *self, struct mt_block_request *request,
                                   mt_track_id *track)
{
    *track = request->track;
    request->track = 0;
    struct mt_event end = {.kind = MT_EVENT_END};
    return *track ? mt_lanes_place(&self->lanes, request->number, 0, &end) : NULL;
}

static struct mt_error *forget(struct mt_block_spans *self, uint32_t slot, mt_track_id *track)
{
    struct mt_block_request *request = &self->requests.items[slot];
    if (request->watched) {
        uint32_t moved = self->watched.items[--self->watched.count];
        self->watched.items[request->watched - 1] = moved;
        self->requests.items[moved].watched = request->watched;
    }
    MT_TRY(leave_lane(self, request, track));
    return mt_slots_take(&self->slots, request->number, &slot);
}

/* Gives a request its key. One that had the key before can no longer be told to have completed. */
static struct mt_error *put(struct mt_block_spans *self, uint64_t key, uint32_t slot)
{
    uint32_t earlier = mt_map_get(&self->open, key);
    if (earlier) {
        mt_track_id track;
        MT_TRY(forget(self, earlier, &track));
        MT_TRY(mt_span_cut(self->reading, track,
                           MT_MAX(self->requests.items[earlier].quality, MT_ESTIMATED)));
    }
    return mt_map_put(&self->open, key, slot);
}

/* Android records no block_rq_requeue, so a second issue is taken for the same request. After a
 * loss, it is more likely that the completion was lost. */
static bool issue_again(struct mt_block_request *request, const struct block_record *record)
{
    if (!request->watched && !request->is_requeued)
        return false;
    if (!request->is_requeued)
        request->quality = MT_MAX(request->quality, MT_ESTIMATED);
    request->is_requeued = false;
    request->requeues++;
    request->sectors = record->sectors;
    return true;
}

static struct mt_error *begin_span(struct mt_block_spans *self, const struct block_record *record,
                                   mt_track_id *track)
{
    struct mt_span_reading *reading = self->reading;
    char device[2 * MT_NUMBER_SIZE];
    snprintf(device, sizeof device, "block %" PRIu32 ",%" PRIu32, (uint32_t)record->major,
             (uint32_t)record->minor);
    struct mt_event lane = {.kind = MT_EVENT_BEGIN};
    MT_TRY(mt_trace_intern(mt_span_trace(reading), mt_str_of(device), &lane.name));
    MT_TRY(mt_lanes_place(&self->lanes, reading->number, 0, &lane));
    *track = lane.track;
    uint64_t bytes = record->bytes ? record->bytes : record->sectors * SECTOR_BYTES;
    MT_TRY(mt_span_add_int(reading, "bytes", (int64_t)MT_MIN(bytes, INT64_MAX)));
    if (record->sectors)
        MT_TRY(mt_span_add_int(reading, "sector", (int64_t)MT_MIN(record->sector, INT64_MAX)));
    MT_TRY(mt_span_add_text(reading, "rwbs", record->flags));
    MT_TRY(mt_span_start(reading, MT_EVENT_BEGIN, *track, "block", mt_str_of(record->name)));
    return mt_span_arrow(reading, (struct mt_span_origin){reading->actor, reading->record->ts_ns},
                         *track, "block issue");
}

struct mt_error *mt_block_issue(struct mt_block_spans *self)
{
    struct mt_span_reading *reading = self->reading;
    struct block_record record;
    if (!parse(reading->record->content, &record))
        return mt_span_skip_record(reading);
    uint64_t key = key_of(&record, record.sector);
    uint32_t slot = mt_map_get(&self->open, key);
    if (slot && issue_again(&self->requests.items[slot], &record))
        return NULL;
    struct mt_block_request request = {.number = reading->number, .sectors = record.sectors};
    if (!reading->planning)
        MT_TRY(begin_span(self, &record, &request.track));
    MT_TRY(mt_slots_put(&self->slots, request.number, &slot));
    MT_TRY(MT_VEC_COVER(&self->requests, slot));
    MT_TRY(MT_VEC_PUSH(&self->watched, slot));
    request.watched = (uint32_t)self->watched.count;
    self->requests.items[slot] = request;
    MT_TRY(mt_span_learn(reading, request.number, MT_FATE_UNENDED, 0));
    return put(self, key, slot);
}

static struct mt_error *end_request(struct mt_block_spans *self, uint32_t slot)
{
    const struct mt_block_request *request = &self->requests.items[slot];
    if (request->requeues)
        MT_TRY(mt_span_add_int(self->reading, "requeues", request->requeues));
    mt_track_id track;
    MT_TRY(mt_span_learn(self->reading, request->number, 0, MT_FATE_UNENDED));
    MT_TRY(forget(self, slot, &track));
    return mt_span_end(self->reading, track, request->quality);
}

struct mt_error *mt_block_complete(struct mt_block_spans *self)
{
    struct mt_span_reading *reading = self->reading;
    struct block_record record;
    if (!parse(reading->record->content, &record))
        return mt_span_skip_record(reading);
    uint64_t key = key_of(&record, record.sector);
    uint32_t slot = mt_map_get(&self->open, key);
    mt_map_remove(&self->open, key);
    if (!slot) {
        /* A write that needs a flush completes once more, with no sectors. */
        reading->unbegun += record.sectors > 0;
        return NULL;
    }
    struct mt_block_request *request = &self->requests.items[slot];
    if (record.sectors < request->sectors) {
        request->sectors -= record.sectors;
        return put(self, key_of(&record, record.sector + record.sectors), slot);
    }
    int64_t error;
    if (mt_take_int(&record.last, &error) && error)
        MT_TRY(mt_span_add_int(reading, "error", error));
    return end_request(self, slot);
}

struct mt_error *mt_block_requeue(struct mt_block_spans *self)
{
    struct block_record record;
    if (!parse(self->reading->record->content, &record))
        return mt_span_skip_record(self->reading);
    uint32_t slot = mt_map_get(&self->open, key_of(&record, record.sector));
    if (slot)
        self->requests.items[slot].is_requeued = true;
    return NULL;
}

struct mt_error *mt_block_spans_lose(struct mt_block_spans *self)
{
    while (self->watched.count) {
        struct mt_block_request *request =
            &self->requests.items[self->watched.items[--self->watched.count]];
        request->watched = 0;
        request->quality = MT_DEGRADED;
        mt_track_id track = 0;
        if (mt_span_fate(self->reading, request->number) & MT_FATE_UNENDED)
            MT_TRY(leave_lane(self, request, &track));
        MT_TRY(mt_span_cut(self->reading, track, MT_DEGRADED));
    }
    return NULL;
}

void mt_block_spans_deinit(struct mt_block_spans *self)
{
    mt_lanes_deinit(&self->lanes);
    mt_slots_deinit(&self->slots);
    MT_VEC_FREE(&self->requests);
    mt_map_deinit(&self->open);
    MT_VEC_FREE(&self->watched);
}
