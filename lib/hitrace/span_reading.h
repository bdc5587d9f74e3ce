/* span_reading.h: what the files that make kernel spans share; see kernel_spans.h. */
#ifndef MT_HITRACE_SPAN_READING_H
#define MT_HITRACE_SPAN_READING_H

#include "event/reader.h"
#include "hitrace/tracks.h"

/* What the first reading has learned about a span, which is known by the number of its first
 * record. */
enum mt_span_fate {
    MT_FATE_UNENDED = 1 << 0,     /* the record that ends it is not in the trace */
    MT_FATE_STRADDLES = 1 << 1,   /* it does not nest with its thread's marks */
    MT_FATE_NESTS_UNTIL = 1 << 2, /* it does, up to the first mark that is directly inside it */
    MT_FATE_PREEMPTED = 1 << 3,   /* its CPU switched threads while it was open */
};

enum { MT_SPAN_ARGS = 16 };

/* The caller sets the first five members and zeroes the rest. */
struct mt_span_reading {
    struct mt_kernel_tracks *tracks;
    struct mt_map *fates;
    bool planning;     /* this reading fills `fates`, and emits nothing */
    mt_visit_fn *emit; /* it sets the event's time */
    void *emit_state;

    const struct mt_record *record;
    uint64_t number;    /* of the record */
    mt_track_id thread; /* that wrote it, or 0 on an idle CPU */
    mt_track_id actor;  /* the interrupt that it was written in, or else `thread` */
    struct mt_arg args[MT_SPAN_ARGS];
    uint32_t arg_count;
    uint32_t args_used; /* by the record's earlier events */
    int64_t unbegun;    /* the number of spans whose first record is not in the trace */
    int64_t unreadable; /* the number of records that lack a field */
};

static inline struct mt_trace *mt_span_trace(const struct mt_span_reading *reading)
{
    return reading->tracks->source->trace;
}

static inline unsigned mt_span_fate(const struct mt_span_reading *reading, uint64_t number)
{
    return reading->planning ? 0 : mt_map_get(reading->fates, number);
}

/* Sets and clears bits of a span's fate. It does nothing unless the reading is the first. */
struct mt_error *mt_span_learn(struct mt_span_reading *reading, uint64_t number, unsigned set,
                               unsigned cleared);

/* These add an argument to the next begin, end or instant. The text must last as long as the
 * record. */
struct mt_error *mt_span_add_int(struct mt_span_reading *reading, const char *key, int64_t value);
struct mt_error *mt_span_add_text(struct mt_span_reading *reading, const char *key,
                                  struct mt_str text);

/* Emits a begin or an instant, or the end of the track's innermost span, with the arguments that
 * were added. If `track` is 0, they only drop those. */
struct mt_error *mt_span_start(struct mt_span_reading *reading, enum mt_event_kind kind,
                               mt_track_id track, const char *category, struct mt_str name);
struct mt_error *mt_span_end(struct mt_span_reading *reading, mt_track_id track,
                             enum mt_quality quality);

/* Ends the track's innermost span at a record that is not its own. */
struct mt_error *mt_span_cut(struct mt_span_reading *reading, mt_track_id track,
                             enum mt_quality quality);

/* Where an arrow starts. */
struct mt_span_origin {
    mt_track_id track;
    int64_t ts_ns;
};

/* Emits an arrow, unless one of its tracks is 0. */
struct mt_error *mt_span_arrow(struct mt_span_reading *reading, struct mt_span_origin from,
                               mt_track_id to, const char *name);

/* Counts the record as unreadable, and succeeds. */
static inline struct mt_error *mt_span_skip_record(struct mt_span_reading *reading)
{
    reading->unreadable++;
    return NULL;
}

/* Numbers the keys that are in use from 1, and reuses the numbers, so that a vector of what is
 * pending stays small. A zeroed one is empty. */
struct mt_slots {
    struct mt_map by_key;
    MT_VEC(uint32_t) free;
};

/* Finds the key's number, or gives it one. */
struct mt_error *mt_slots_put(struct mt_slots *slots, uint64_t key, uint32_t *slot);

/* Removes the key. *slot is the number that it had, or 0. */
struct mt_error *mt_slots_take(struct mt_slots *slots, uint64_t key, uint32_t *slot);
void mt_slots_deinit(struct mt_slots *slots);

#endif
