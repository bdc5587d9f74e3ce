#include "ring/stream_losses.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"

static void report_hole(struct mt_source *source, const char *where,
                        const struct mt_ring_hole *hole)
{
    source->health.counts[MT_LOST_EVENTS] =
        mt_add_clamped(source->health.counts[MT_LOST_EVENTS], hole->events);
    char lost[96] = "no event lost";
    if (hole->events || hole->open_ended)
        snprintf(lost, sizeof lost, "%s%s event%s lost", hole->open_ended ? "at least " : "",
                 mt_label_count(hole->events).text, mt_plural(hole->events));
    uint32_t count = MT_MAX(hole->count, 1);
    mt_source_count(source, MT_BAD_BLOCKS, count,
                    "%s%s block%s of the stream %s damaged or missing, %s block %" PRIu32
                    ": %s; check the link, and that no other output interrupts a block",
                    where, mt_label_count(count).text, mt_plural(count), count == 1 ? "is" : "are",
                    count == 1 ? "namely" : "from", hole->first, lost);
}

static void report_restart(struct mt_source *source, const char *where,
                           const struct mt_ring_dump *piece)
{
    double ns = (double)piece->end_ticks / piece->frequency * MT_NS_PER_SECOND;
    mt_source_count(
        source, MT_RESTARTS, 1,
        "%srestart %s: the stream breaks off at %s on the device's clock, and a new one "
        "begins; look for a reset, or call ram_trace_stop() and send the rest first",
        where, mt_label_count(mt_add_clamped(source->health.counts[MT_RESTARTS], 1)).text,
        mt_label_duration((int64_t)MT_MIN(ns, 0x1p62)).text);
}

void mt_stream_report_losses(struct mt_source *source, const struct mt_ring_dump *piece)
{
    char where[MT_NUMBER_SIZE] = "";
    if (piece->cores > 1 || piece->core)
        snprintf(where, sizeof where, "core %u: ", piece->core);
    mt_source_count(source, MT_OVERWRITTEN_EVENTS,
                    source->follows_snapshot ? 0 : piece->overwritten,
                    "%sthe stream was joined after its start, so it lacks %s earlier event%s",
                    where, mt_label_count(piece->overwritten).text, mt_plural(piece->overwritten));
    for (size_t i = 0; i < piece->holes.count; i++)
        report_hole(source, where, &piece->holes.items[i]);
    int64_t *counts = source->health.counts;
    counts[MT_LATE_JOINS] += piece->overwritten && !source->follows_snapshot;
    counts[MT_DROPPED_EVENTS] = mt_add_clamped(counts[MT_DROPPED_EVENTS], piece->dropped);
    mt_source_count(source, MT_BAD_BLOCKS, piece->stray_blocks,
                    "%signored %s block%s that came far out of order, or from another stream",
                    where, mt_label_count(piece->stray_blocks).text,
                    mt_plural(piece->stray_blocks));
    if (piece->restarts)
        report_restart(source, where, piece);
    else
        mt_source_count(source, MT_UNFINISHED_STREAMS, piece->lacks_end && !source->continues,
                        "the stream has no end block, so the device may have recorded more");
}

void mt_stream_report_drops(struct mt_source *source)
{
    int64_t dropped = source->health.counts[MT_DROPPED_EVENTS];
    if (source->health.counts[MT_OVERFLOWED_STREAMS])
        mt_source_warn(source,
                       "the ring was full, so the device dropped %s event%s; call "
                       "ram_trace_stream() more often, use a faster link, or trace fewer functions",
                       mt_label_count(dropped).text, mt_plural(dropped));
}
