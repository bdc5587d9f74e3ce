/* kernel.h: turns what a firmware reports of its kernel into priorities, holders and states.
 *
 * priorities.h, objects.h and states.h each follow one of these, and see the records three times:
 *
 *   survey   gets every record of a dump, before any is read. It learns what holds throughout, such
 *            as whether a semaphore serves as a lock.
 *   foresee  gets the records of one stretch, to learn how things stood at its start. `start` then
 *            queues the events that say so.
 *   follow   gets each further record as it is read, and queues its events.
 *
 * None of this concerns calls, so a reader that looks ahead leaves it out. */
#ifndef MT_RING_KERNEL_H
#define MT_RING_KERNEL_H

#include "ring/objects.h"
#include "ring/priorities.h"
#include "ring/states.h"

struct mt_ring_kernel {
    struct mt_ring_tracks *tracks;
    struct mt_ring_priorities priorities;
    struct mt_ring_objects objects;
    struct mt_ring_states states;
    bool has_states; /* the current dump gives states */
};

/* Borrows the tracks, and continues from what the facts have learned in earlier inputs. */
struct mt_error *mt_ring_kernel_init(struct mt_ring_kernel *kernel, struct mt_ring_tracks *tracks);

/* Call this for each dump, after mt_ring_tracks_bind(). For the next piece of a stream, it queues
 * what that piece tells about tasks and objects of which nothing was known. */
struct mt_error *mt_ring_kernel_survey(struct mt_ring_kernel *kernel, struct mt_ring_walk *walk);

/* Queues the events of the record at `walk->at`, once the walk has its time, task and interrupt. */
struct mt_error *mt_ring_kernel_follow(struct mt_ring_kernel *kernel, struct mt_ring_walk *walk);

/* Queues the end of all that is known of a task that may now run unseen. */
struct mt_error *mt_ring_kernel_hide(struct mt_ring_kernel *kernel, struct mt_ring_walk *walk,
                                     mt_track_id task);

/* Call this after the last dump. It leaves what has been learned in the facts. */
struct mt_error *mt_ring_kernel_finish(struct mt_ring_kernel *kernel);

void mt_ring_kernel_deinit(struct mt_ring_kernel *kernel);

#endif
