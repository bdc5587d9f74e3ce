/* sight.h: follows which tasks may run unseen while some cores of a merged dump have no data, so
 * that their calls are marked and repaired, and those of the others are left alone. */
#ifndef MT_RING_SIGHT_H
#define MT_RING_SIGHT_H

#include "ring/tracks.h"

struct mt_ring_sighting {
    bool has_run;
    bool in_step;  /* the pairing's stack is the task's own */
    unsigned core; /* on which it ran last */
};

/* The caller sets `tracks` and zeroes the rest. */
struct mt_ring_sight {
    struct mt_ring_tracks *tracks;
    MT_VEC(struct mt_ring_sighting) tasks; /* by track */
    MT_VEC(mt_track_id) hidden;            /* the tasks that the latest record has hidden */
    struct mt_ring_record found;           /* the context that the latest record has switched to */
};

/* Call this at the start of a merged dump that is not seamless. */
void mt_ring_sight_forget(struct mt_ring_sight *sight, bool same_run);

/* Tells whether the task may be running on a core that has no data. */
bool mt_ring_is_hidden(const struct mt_ring_tracks *tracks, const struct mt_ring_walk *walk,
                       mt_track_id task);

/* Queues the gaps for MT_RING_BLIND, and for the end of a core's interrupts at any other gap. */
struct mt_error *mt_ring_sight_lose(struct mt_ring_sight *sight, struct mt_ring_walk *walk,
                                    int64_t dur_ns, bool lost);
struct mt_error *mt_ring_sight_end_interrupts(struct mt_ring_sight *sight,
                                              struct mt_ring_walk *walk);

/* Queues the gaps for a switch or a context that the walk has just passed. `before` ran until then.
 */
struct mt_error *mt_ring_sight_follow(struct mt_ring_sight *sight, struct mt_ring_walk *walk,
                                      mt_track_id before);

/* Shows the coming begins and ends of the task or interrupt of a gap with MT_EVENT_SEEN_AGAIN, up
 * to where it may run unseen again. */
struct mt_error *mt_ring_sight_look_ahead(struct mt_ring_sight *sight,
                                          const struct mt_ring_walk *walk, mt_track_id track,
                                          mt_visit_fn *visit, void *state);

void mt_ring_sight_deinit(struct mt_ring_sight *sight);

#endif
