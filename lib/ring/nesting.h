/* nesting.h: pairs the entries and exits of one task or interrupt on the assumption that nothing
 * happened in the pauses, to find the pauses that the later events bear this out for. Stretches are
 * numbered as in later_ends.h. */
#ifndef MT_RING_NESTING_H
#define MT_RING_NESTING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct mt_ring_open_call {
    uint32_t word; /* tells functions apart */
    uint32_t stretch;
};

/* Stands for all pauses between two stretches. The track has no event between the two. */
struct mt_ring_pauses {
    uint32_t after;
    uint32_t before;
    uint32_t depth; /* the number of calls that were open */
};

/* A zeroed struct is a track without events. */
struct mt_ring_nesting {
    MT_VEC(struct mt_ring_open_call) calls;
    MT_VEC(struct mt_ring_pauses) pauses; /* those whose innermost call is still open */
    uint32_t stretch;                     /* the one with the latest event */
    bool ran_in_a_pause;                  /* some exit contradicts the assumption */
};

/* Call this before the track's first event in a stretch. Nothing is known from before the stretch
 * `since`, and the pauses up to the stretch `reached` are of no further use. */
struct mt_error *mt_ring_nesting_move_to(struct mt_ring_nesting *nesting, uint32_t stretch,
                                         uint32_t since, uint32_t reached);

struct mt_error *mt_ring_nesting_enter(struct mt_ring_nesting *nesting, uint32_t word);

/* Ends the calls inside the innermost one of this word, or all if there is none. */
void mt_ring_nesting_unwind(struct mt_ring_nesting *nesting, uint32_t word);

/* Ends a call. Returns the number of `pauses` in which it was the innermost call. They are removed,
 * but can be read from `pauses.count` on until the next event. */
size_t mt_ring_nesting_exit(struct mt_ring_nesting *nesting, uint32_t word);

/* Ends the task in this stretch. Later events are those of another task. */
void mt_ring_nesting_end(struct mt_ring_nesting *nesting, uint32_t stretch);

void mt_ring_nesting_deinit(struct mt_ring_nesting *nesting);

#endif
