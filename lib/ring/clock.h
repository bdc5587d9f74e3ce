/* clock.h: checks and corrects the times of each dump, tells the user, and marks the events whose
 * spans hold corrected time. */
#ifndef MT_RING_CLOCK_H
#define MT_RING_CLOCK_H

#include "event/source.h"
#include "ring/sleep.h"

/* Counts the delays that have been passed. */
struct mt_ring_clock_passed {
    uint32_t restored;
    uint32_t unknown;
};

struct mt_ring_clock_call {
    mt_name_id name;
    struct mt_ring_clock_passed passed; /* at its beginning */
};

struct mt_ring_clock_track {
    MT_VEC(struct mt_ring_clock_call) calls; /* the open ones that began after the first delay */
    struct mt_ring_clock_passed passed;      /* at the beginning of its current stretch */
};

/* The caller sets the first member and zeroes the rest. */
struct mt_ring_clock {
    struct mt_source *source;
    bool marks; /* some dump had delays, so every event must go through mt_ring_clock_mark() */

    struct mt_ring_sleep sleep; /* of the current dump */
    struct mt_ring_sleep_carry carry;
    size_t next_delay;
    struct mt_ring_clock_passed passed;
    MT_VEC(struct mt_ring_clock_track) tracks;
    bool sleeps;
    bool has_wrong_rate;
    bool has_uneven_ticks;
    int64_t slept_ns;
    int64_t wrapped_ns;
    int64_t unexplained_ns;
};

/* Corrects the times of a dump, and makes it the current one. */
struct mt_error *mt_ring_clock_correct(struct mt_ring_clock *clock, struct mt_ring_dump *dump);

/* Lowers the quality of an event that ends a call or a stretch with a delay in it. `records` is the
 * number of the current dump's records that have been read. */
struct mt_error *mt_ring_clock_mark(struct mt_ring_clock *clock, size_t records,
                                    struct mt_event *event);

/* Reports how much time was restored. Call it after the last dump. */
void mt_ring_clock_report(struct mt_ring_clock *clock);

void mt_ring_clock_deinit(struct mt_ring_clock *clock);

#endif
