/* priorities.h: follows the priority of each task. kernel.h says when to call what. */
#ifndef MT_RING_PRIORITIES_H
#define MT_RING_PRIORITIES_H

#include "ring/kernel_record.h"

struct mt_ring_known_priority {
    bool known;
    int32_t value; /* may be MT_RING_NO_PRIORITY even so: the task is known to have none yet */
};

struct mt_ring_priority_pair {
    struct mt_ring_known_priority own;
    struct mt_ring_known_priority current;
    struct mt_ring_known_priority later_own; /* in a scan: after the changes seen so far */
};

struct mt_ring_task_priority {
    struct mt_ring_priority_pair now;   /* before a dump's first stretch: as the survey found it */
    struct mt_ring_priority_pair first; /* as the first changes in this stretch found it */
    bool is_shown;                      /* an event of this recording has given its priority */
    bool changes;
    mt_track_id counter;
};

/* The caller sets `tracks` and zeroes the rest. */
struct mt_ring_priorities {
    struct mt_ring_tracks *tracks;
    MT_VEC(struct mt_ring_task_priority) tasks; /* by track */
};

void mt_ring_priorities_forget(struct mt_ring_priorities *priorities);
struct mt_error *mt_ring_priorities_survey(struct mt_ring_priorities *priorities,
                                           const struct mt_ring_kernel_record *record);
struct mt_error *mt_ring_priorities_foresee(struct mt_ring_priorities *priorities,
                                            const struct mt_ring_kernel_record *record);
struct mt_error *mt_ring_priorities_start(struct mt_ring_priorities *priorities,
                                          struct mt_ring_walk *walk,
                                          const struct mt_ring_stretch *stretch);
struct mt_error *mt_ring_priorities_follow(struct mt_ring_priorities *priorities,
                                           struct mt_ring_walk *walk,
                                           const struct mt_ring_kernel_record *record);

#endif
