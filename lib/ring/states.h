/* states.h: works out whether each task runs, is ready, sleeps or is blocked. kernel.h says when to
 * call what, and mtrace-inferences(7) gives the rules. */
#ifndef MT_RING_STATES_H
#define MT_RING_STATES_H

#include "ring/kernel_record.h"

/* What the first records of a task in a stretch say of the time before them. For the task that runs
 * at the start, they are those after it is switched out. */
struct mt_ring_task_outlook {
    /* MT_RING_SWITCH to it, MT_RING_READY, MT_RING_SUSPEND or MT_RING_TASK_END; 0 for none. */
    enum mt_ring_kind first;
    enum mt_ring_kind next;   /* likewise, or a change of priority */
    enum mt_ring_kind latest; /* of all those, so far */
    bool created;
    bool requeued; /* `first` follows a change of priority */
    /* What the table or its end says of it, if no other record comes before that; or NULL. */
    const struct mt_ring_kernel_task *entry;
};

struct mt_ring_task_state {
    enum mt_thread_state state;
    struct mt_ring_task_outlook outlook;
    bool is_scheduled; /* it has had a priority or has waited */
    bool ended;
};

/* Describes the task that has a CPU, or that an interrupt has taken it from. */
struct mt_ring_seat {
    mt_track_id task;
    enum mt_thread_state leaves_as; /* MT_STATE_UNKNOWN if it may have begun to wait unseen */
    mt_track_id object;
    bool halted; /* it has left the CPU, and no task has taken its place */
};

/* The caller sets `tracks` and zeroes the rest. */
struct mt_ring_states {
    struct mt_ring_tracks *tracks;
    MT_VEC(struct mt_ring_task_state) tasks; /* by track */
    bool has_waits;                          /* the survey has found some */
    bool has_wake_ups;
    struct mt_ring_seat seats[MT_RING_CORES]; /* by the walk's core */
    struct mt_ring_seat *seat;                /* that of the current record */
};

/* Call this before the first record with states in a recording. */
void mt_ring_states_forget(struct mt_ring_states *states, const struct mt_ring_walk *walk);
struct mt_error *mt_ring_states_hide(struct mt_ring_states *states, struct mt_ring_walk *walk,
                                     mt_track_id task);
struct mt_error *mt_ring_states_survey(struct mt_ring_states *states,
                                       const struct mt_ring_kernel_record *record);
struct mt_error *mt_ring_states_foresee(struct mt_ring_states *states,
                                        const struct mt_ring_kernel_record *record);
struct mt_error *mt_ring_states_start(struct mt_ring_states *states, struct mt_ring_walk *walk,
                                      const struct mt_ring_stretch *stretch);
struct mt_error *mt_ring_states_follow(struct mt_ring_states *states, struct mt_ring_walk *walk,
                                       const struct mt_ring_kernel_record *record);

#endif
