/* perfetto_events.h: turns Perfetto's track events into rows of the Chrome reader, which then sorts
 * and nests them (chrome/rows.h). Private to the Perfetto reader. */
#ifndef MT_PROTO_PERFETTO_EVENTS_H
#define MT_PROTO_PERFETTO_EVENTS_H

#include "proto/perfetto_args.h"
#include "proto/perfetto_clocks.h"
#include "proto/perfetto_tracks.h"

enum mt_perfetto_list {
    MT_PERFETTO_CATEGORY_NAMES,
    MT_PERFETTO_FLOWS,
    MT_PERFETTO_ENDING_FLOWS,
    MT_PERFETTO_EXTRA_TRACKS, /* these two and the next two are for integers and for reals */
    MT_PERFETTO_EXTRA_REAL_TRACKS,
    MT_PERFETTO_EXTRA_VALUES,
    MT_PERFETTO_EXTRA_REALS,
    MT_PERFETTO_LISTS
};

/* The caller sets `tracks.file` and `args.trace`, and zeroes the rest. */
struct mt_perfetto_events {
    struct mt_perfetto_tracks tracks;
    struct mt_perfetto_args args;
    struct mt_perfetto_clocks clocks;
    struct mt_perfetto_ids lists[MT_PERFETTO_LISTS]; /* the current event's repeated fields */
    struct mt_buf text;
    mt_name_id value_key;
    int64_t count; /* of the events that gave rows */
    int64_t unknown;
    int64_t unnamed;
    int64_t untimed;
    int64_t with_typed_args;
    int64_t drawings;
};

/* Adds a TrackEvent. `ts_ns` is its packet's time, or negative if that is unknown. Damage shows in
 * the cursor. */
struct mt_error *mt_perfetto_events_add(struct mt_perfetto_events *events,
                                        struct mt_perfetto_sequence *sequence, int64_t ts_ns,
                                        struct mt_cursor *message);

/* Ends the spans that a sequence has open, as degraded, because their ends may have been lost. */
struct mt_error *mt_perfetto_events_lose(struct mt_perfetto_events *events,
                                         struct mt_perfetto_sequence *sequence);

/* Call this after the last packet. It also reports what was left out. */
void mt_perfetto_events_finish(struct mt_perfetto_events *events);

void mt_perfetto_events_deinit(struct mt_perfetto_events *events);

#endif
