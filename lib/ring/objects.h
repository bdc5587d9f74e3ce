/* objects.h: follows who holds each mutex and semaphore, and how full each queue is. kernel.h says
 * when to call what. */
#ifndef MT_RING_OBJECTS_H
#define MT_RING_OBJECTS_H

#include "ring/kernel_record.h"

/* How a semaphore is used. One that serves as a lock has a holder, and one that signals has none.
 */
struct mt_ring_semaphore_use {
    bool signals;
    bool given_back; /* by the task that had taken it */
    bool woke_first; /* its first give, which followed no take, found a task waiting */
    /* The survey keeps these for its current stretch. */
    uint32_t stretch;
    bool used;
    bool awaited;
    mt_track_id taker;
};

/* What the first takes and gives in a stretch say of its start. */
struct mt_ring_object_outlook {
    bool changes;
    bool settled; /* later records say no more */
    mt_track_id giver;
    uint32_t gives;
};

struct mt_ring_object {
    struct mt_ring_semaphore_use use;
    struct mt_ring_object_outlook outlook;
    mt_track_id holder;
    uint32_t depth; /* the holder's takes that it has not given back */
    bool is_known;  /* it has had an event since the last gap */
    bool has_level;
    int32_t level;
    mt_track_id counter;
};

/* The caller sets `tracks` and zeroes the rest. */
struct mt_ring_objects {
    struct mt_ring_tracks *tracks;
    MT_VEC(struct mt_ring_object) objects; /* by track */
    uint32_t surveyed;                     /* the number of stretches */
};

void mt_ring_objects_forget(struct mt_ring_objects *objects);
struct mt_error *mt_ring_objects_hide(struct mt_ring_objects *objects, struct mt_ring_walk *walk,
                                      mt_track_id task);
struct mt_error *mt_ring_objects_survey(struct mt_ring_objects *objects,
                                        const struct mt_ring_kernel_record *record);
struct mt_error *mt_ring_objects_foresee(struct mt_ring_objects *objects,
                                         const struct mt_ring_kernel_record *record);
struct mt_error *mt_ring_objects_start(struct mt_ring_objects *objects, struct mt_ring_walk *walk,
                                       const struct mt_ring_stretch *stretch);
struct mt_error *mt_ring_objects_follow(struct mt_ring_objects *objects, struct mt_ring_walk *walk,
                                        const struct mt_ring_kernel_record *record);

#endif
