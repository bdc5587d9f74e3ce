/* objects.h: the waits for each mutex, semaphore, queue and event, and how each was used. */
#ifndef MT_ANALYSIS_OBJECTS_H
#define MT_ANALYSIS_OBJECTS_H

#include "event/trace.h"

/* One wait or hold. The names are 0 where they are unknown. */
struct mt_object_use {
    int64_t dur_ns; /* -1 if there was none */
    int64_t ts_ns;
    enum mt_quality quality; /* not valid if an edge of the data cuts it */
    mt_name_id thread;
    mt_name_id function;
    mt_name_id holder; /* of a wait: who held the object for most of it, and where it was */
    mt_name_id holder_function;
};

struct mt_object_row {
    mt_name_id name;
    struct mt_str text; /* of `name`, once the rows are sorted */
    enum mt_object_kind kind;
    int64_t id;
    int64_t capacity; /* 0 if it is unknown */
    int64_t takes;
    int64_t gives;
    int64_t failed_sends;
    int64_t waits; /* with those that an edge of the data cuts, for the time that was seen */
    int64_t wait_ns;
    int64_t holds;
    int64_t hold_ns;
    int64_t max_level; /* each is -1 if it is unknown */
    int64_t last_level;
    struct mt_object_use longest_wait;
    struct mt_object_use longest_hold;
};

/* A zeroed struct is empty. */
struct mt_objects {
    MT_VEC(struct mt_object_row) rows;
    struct mt_map index;      /* (name, id) to row + 1, until the rows are sorted */
    MT_VEC(mt_name_id) names; /* by track, that of its row; a stream may rename a track */
};

/* Sets *row to the row of this name and id, and adds an empty one if there is none. The pointer is
 * valid until the next row is added. */
struct mt_error *mt_objects_find(struct mt_objects *objects, mt_name_id name, int64_t id,
                                 struct mt_object_row **row);

/* Adds a TAKE, GIVE or FULL, with the hold that it ends, if any. */
struct mt_error *mt_objects_add_event(struct mt_objects *objects, const struct mt_trace *trace,
                                      const struct mt_event *event, const struct mt_span *hold);

struct mt_error *mt_objects_add_wait(struct mt_objects *objects, const struct mt_trace *trace,
                                     mt_track_id object, const struct mt_object_use *wait);

/* Adds the row of a later input, whose names must be those of the sum's trace. */
struct mt_error *mt_objects_merge(struct mt_objects *sum, const struct mt_object_row *later);

/* Adds the trace's objects that have no event, and sorts the rows: locks first, by waiting time. */
struct mt_error *mt_objects_finish(struct mt_objects *objects, const struct mt_trace *trace);

void mt_objects_deinit(struct mt_objects *objects);

#endif
