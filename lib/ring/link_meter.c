#include "ring/link_meter.h"

#include <assert.h>

#include "base/number.h"

/* The greatest value that a damaged counter can add. */
#define LIMIT 1e17

static int64_t rounded(double value)
{
    return (int64_t)(MT_MIN(value, LIMIT) + 0.5);
}

/* Each core reports the same time, so each contributes its share. */
static int64_t share_ns(const struct mt_stream_sync *sync, uint64_t ticks)
{
    return rounded((double)ticks * 1e9 / sync->frequency / sync->cores);
}

/* The ring absorbs any burst that is smaller than itself, so shorter windows do not matter. */
static void measure_rate(struct mt_link_meter *meter, struct mt_link_core *core,
                         const struct mt_stream_sync *sync)
{
    const struct mt_link_reading *from = &core->window, *to = &core->last;
    uint64_t events = to->events - from->events + to->dropped - from->dropped;
    if (events < sync->capacity || to->ticks == from->ticks)
        return;
    int64_t rate = rounded((double)events * sync->frequency / (double)(to->ticks - from->ticks));
    if (rate > core->peak) {
        meter->peak += rate - core->peak;
        core->peak = rate;
    }
    core->window = core->last;
}

void mt_link_meter_add(struct mt_link_meter *meter, struct mt_link_block taken,
                       struct mt_link_use *use)
{
    const struct mt_stream_block *block = taken.block;
    const struct mt_stream_sync *sync = taken.sync;
    assert(block->core < MT_LINK_METER_CORES);
    struct mt_link_core *core = &meter->cores[block->core];
    struct mt_link_reading last = core->last;
    struct mt_link_reading now = {taken.decoder->ticks, taken.decoder->events, sync->dropped,
                                  sync->idle};
    bool follows = core->running && core->id == block->id && core->next_block == block->number &&
                   now.ticks >= last.ticks && now.events >= last.events &&
                   now.dropped >= last.dropped && now.idle >= last.idle;
    core->running = taken.decoder->in_step;
    core->id = block->id;
    core->next_block = block->number + 1;
    core->last = now;
    if (!follows || !core->running) {
        core->window = now;
        core->backlog = (struct mt_stream_backlog){0};
        core->dropped_when_idle = now.dropped;
        return;
    }
    if (block->type == MT_STREAM_BACKLOG)
        core->backlog = block->backlog;
    if (now.idle > last.idle)
        core->dropped_when_idle = last.dropped;
    measure_rate(meter, core, sync);
    mt_link_use_add(use,
                    (struct mt_link_use){.duration_ns = share_ns(sync, now.ticks - last.ticks),
                                         .idle_ns = share_ns(sync, now.idle - last.idle),
                                         .overtime_ns = share_ns(sync, block->backlog.overtime),
                                         .sent_events = (int64_t)(now.events - last.events),
                                         .dropped_events = (int64_t)(now.dropped - last.dropped),
                                         .sent_bytes = (int64_t)taken.sent_bytes,
                                         .binary_bytes = (int64_t)taken.binary_bytes,
                                         .ring_bytes = (int64_t)sync->capacity * MT_RING_SLOT_BYTES,
                                         .peak_events_per_second = meter->peak,
                                         .most_dropped_events =
                                             (int64_t)(now.dropped - core->dropped_when_idle)});
}

void mt_link_meter_end(struct mt_link_meter *meter, unsigned number,
                       const struct mt_stream_sync *sync, struct mt_link_use *use)
{
    assert(number < MT_LINK_METER_CORES);
    struct mt_link_core *core = &meter->cores[number];
    struct mt_link_reading last = core->last;
    struct mt_link_reading head = {core->backlog.ticks, core->backlog.events, core->backlog.dropped,
                                   core->backlog.idle};
    if (!core->running || head.dropped <= last.dropped || head.ticks < last.ticks ||
        head.events < last.events)
        return;
    core->running = false;
    core->last = head;
    measure_rate(meter, core, sync);
    mt_link_use_add(use,
                    (struct mt_link_use){
                        .duration_ns = share_ns(sync, head.ticks - last.ticks),
                        .idle_ns = share_ns(sync, head.idle - MT_MIN(head.idle, last.idle)),
                        .dropped_events = (int64_t)(head.dropped - last.dropped),
                        .peak_events_per_second = meter->peak,
                        .most_dropped_events = (int64_t)(head.dropped - core->dropped_when_idle)});
}
