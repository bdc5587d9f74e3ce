/* timeline_context.h: what the files that turn kernel records into events share: the current
 * record, its fields, and the events made from it. timeline.c owns the context and chooses the
 * function that reads each record. */
#ifndef MT_HITRACE_TIMELINE_CONTEXT_H
#define MT_HITRACE_TIMELINE_CONTEXT_H

#include "hitrace/losses.h"
#include "hitrace/sorted.h"
#include "hitrace/thread_spans.h"
#include "hitrace/tracks.h"

struct mt_timeline {
    struct mt_source *source;
    struct mt_record_reader *records;
    struct mt_losses losses;
    bool has_losses; /* or outages */
    bool is_trial;   /* this is the first of two readings, whose events are discarded */

    /* These start anew with each reading. */
    struct mt_kernel_tracks tracks;
    struct mt_scheduler scheduler;
    struct mt_thread_spans *thread_spans; /* NULL unless the trace has kernel spans */

    const struct mt_record *record;
    struct mt_fields fields; /* of `record`, after mt_timeline_load_fields() */
    bool has_fields;
    const struct mt_field *values; /* of `record`, after mt_timeline_load_values() */
    struct mt_field found_values[MT_MAX_PICKS];
    mt_name_id next_prio_key;       /* 0 until it is needed */
    MT_VEC(struct mt_event) events; /* made from `record`; they share `args` */
    MT_VEC(struct mt_arg) args;
    struct mt_buf scratch;
};

/* Reads the current record, whose values are loaded if its kind has any, or else its fields.
 * `writer` is the track of its own thread, or 0 for the idle thread. */
typedef struct mt_error *mt_record_fn(struct mt_timeline *timeline, mt_track_id writer);

/* Works out the fields of the current record, unless that has been done. */
struct mt_error *mt_timeline_load_fields(struct mt_timeline *timeline);

/* Sets `values` to the picked fields of the current record's kind (record_kind.h). One that the
 * record lacks is a text whose data is NULL. */
struct mt_error *mt_timeline_load_values(struct mt_timeline *timeline);

/* Tells whether the record has this value as an integer. */
static inline bool mt_timeline_value(const struct mt_timeline *timeline, size_t position,
                                     int64_t *value)
{
    *value = timeline->values[position].integer;
    return timeline->values[position].type == MT_FIELD_INT;
}

/* Tells whether the record has this field as an integer. */
bool mt_timeline_int(const struct mt_timeline *timeline, const char *key, int64_t *value);

/* Returns the text of a field, which is empty if the record lacks it. */
struct mt_str mt_timeline_text(const struct mt_timeline *timeline, const char *key);

/* Counts the record as left out because it lacks a field. */
struct mt_error *mt_timeline_skip(struct mt_timeline *timeline);

/* Adds an event at the record's time. mt_timeline_emit() is the same as an mt_visit_fn. */
struct mt_error *mt_timeline_add(struct mt_timeline *timeline, struct mt_event event);
struct mt_error *mt_timeline_emit(void *timeline, const struct mt_event *event);

/* Likewise, for the events of kernel_spans.h. */
struct mt_error *mt_timeline_emit_kernel_span(void *timeline, const struct mt_event *event);

/* Add all arguments of a record before the first event that has them. */
struct mt_error *mt_timeline_add_arg(struct mt_timeline *timeline, struct mt_field field);
struct mt_error *mt_timeline_add_with_args(struct mt_timeline *timeline, struct mt_event event);

/* Returns the track of the record's own thread, or 0 if that is an idle thread. */
static inline mt_track_id mt_timeline_working_thread(const struct mt_timeline *timeline,
                                                     mt_track_id writer)
{
    return mt_record_writer(timeline->record) ? writer : 0;
}

#endif
