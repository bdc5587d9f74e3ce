/* select.h: the three steps that apply a selection to balanced events. Each takes events through an
 * mt_visit_fn and passes them on to the next. They are private to lib/event. The caller sets the
 * `step` member of each struct and zeroes the rest. */
#ifndef MT_EVENT_SELECT_H
#define MT_EVENT_SELECT_H

#include "event/held.h"
#include "event/reader.h"

struct mt_select_step {
    struct mt_trace *trace;
    const struct mt_selection *selection;
    mt_visit_fn *emit;
    void *emit_state;
};

/* --min-time, in select_time.c. A begin waits in a queue until its call is known to be long enough
 * or too short. The events after it wait too, so that their order is kept. */
struct mt_waiting_event {
    struct mt_event event;
    enum { MT_UNDECIDED, MT_KEPT, MT_DROPPED } fate;
};

struct mt_open_begins {
    MT_VEC(uint64_t) numbers; /* the position of each open begin among all events */
    bool in_dropped;          /* the last begin or end that left the queue was a dropped begin */
};

struct mt_select_long {
    struct mt_select_step step;
    MT_VEC(struct mt_waiting_event) queue;
    size_t first;    /* the index of the first item of the queue that still waits */
    uint64_t passed; /* the number of events that were removed from the queue */
    MT_VEC(struct mt_open_begins) tracks;
};

mt_visit_fn mt_select_long_event;
void mt_select_long_deinit(struct mt_select_long *select);

/* --from and --to, in select_time.c. A "tie" is an event exactly at the start of the window. */
struct mt_window_track {
    MT_VEC(struct mt_event) open;
    struct mt_event standing; /* the latest switch, state, take, give or counter value */
    bool has_standing;
    struct mt_event priority; /* the latest; of another kind if there is none */
    struct mt_event reason;   /* of the wait that `standing` began; likewise */
    struct mt_arg value;      /* of the counter */
    struct mt_event gap;      /* the latest on this track */
    size_t unseen; /* open calls that began in a tie, or exactly at the end of the window */
};

struct mt_window_source {
    struct mt_event gap; /* the latest that covered the whole source */
    int64_t seen;        /* the number of its recorded events */
    int64_t kept;        /* the number of those that are in the window */
};

struct mt_select_window {
    struct mt_select_step step;
    enum { MT_NO_EVENT_YET, MT_BEFORE, MT_INSIDE, MT_AFTER } place;
    int64_t from_ns;
    int64_t to_ns;
    MT_VEC(struct mt_window_track) tracks;
    MT_VEC(struct mt_window_source) sources;
    MT_VEC(struct mt_event) ties; /* they wait until all calls that end at that time have ended */
};

mt_visit_fn mt_select_window_event;

/* Narrows the trace's time range and its count of events to the window. */
struct mt_error *mt_select_window_finish(struct mt_select_window *select);
void mt_select_window_deinit(struct mt_select_window *select);

/* --track, --exclude, --focus, --show-subnames and --depth, in select_shape.c. */
struct mt_shape_track {
    enum { MT_NOT_ASKED, MT_WANTED, MT_UNWANTED } choice;
    MT_VEC(uint8_t) open; /* for each open call: the lists it is on, and whether it is kept */
    size_t focused;       /* the number of open calls that match --focus */
    size_t kept;          /* the number of open calls that are kept */
};

struct mt_select_shape {
    struct mt_select_step step;
    MT_VEC(uint8_t) names; /* which lists each name is on */
    MT_VEC(struct mt_shape_track) tracks;
    MT_VEC(mt_name_id) frames;
    struct mt_intern used; /* the items of the lists that matched something */
};

mt_visit_fn mt_select_shape_event;

/* Warns about patterns that matched nothing, and tracks that were named too late to match. */
struct mt_error *mt_select_shape_finish(struct mt_select_shape *select);
void mt_select_shape_deinit(struct mt_select_shape *select);

/* These two are in select_annotations.c. If the selection names a phase, this sets the selection's
 * time range to that of the last phase of that name. It fails if there is no such phase, or if a
 * range was given too. A second call does nothing. */
struct mt_error *mt_annotations_select_phase(struct mt_trace *trace);

/* Resolves the annotations' relative times, keeps those within the selection's range, and sorts
 * them by time. Call it after the last event, and before the trace is narrowed to that range. */
void mt_annotations_complete(struct mt_trace *trace);

#endif
