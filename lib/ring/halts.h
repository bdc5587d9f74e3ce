/* halts.h: finds where a task has begun to wait and no switch follows, because nothing is ready.
 * mtrace-inferences(7) gives the rules. */
#ifndef MT_RING_HALTS_H
#define MT_RING_HALTS_H

#include "ring/dump.h"

/* Inserts MT_RING_HALT and MT_RING_PROCEED into the dump's records. */
struct mt_error *mt_ring_add_halts(struct mt_ring_dump *dump);

#endif
