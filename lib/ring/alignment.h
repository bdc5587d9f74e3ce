/* alignment.h: relates the timestamps of cores that share a clock. Each dump counts the wraps of
 * that clock from its own start, so two of them can be whole wraps apart. */
#ifndef MT_RING_ALIGNMENT_H
#define MT_RING_ALIGNMENT_H

#include "ring/dump.h"

/* These need a dump with records. */
uint64_t mt_ring_first_ticks(const struct mt_ring_dump *dump);
uint64_t mt_ring_last_ticks(const struct mt_ring_dump *dump);

/* Converts ticks from one frequency to another. The result is clamped to 62 bits. */
int64_t mt_ring_convert(int64_t ticks, uint32_t from, uint32_t to);

/* Returns the whole wraps, in the dump's ticks, that bring `ticks` nearest to `target`. */
int64_t mt_ring_wraps_to(const struct mt_ring_dump *dump, uint64_t ticks, int64_t target);

/* Returns the whole wraps that bring a dump into step with another. Two that have their beginnings
 * are taken to have started together, and others to have stopped together. */
int64_t mt_ring_align(const struct mt_ring_dump *dump, const struct mt_ring_dump *reference);

/* Returns the time from one timestamp to another, or 0 if the second seems to be the earlier. */
uint32_t mt_ring_ticks_between(int64_t from, int64_t to, unsigned bits);

#endif
