/* sleep.h: restores the time that a timestamp missed, from the readings of a second clock.
 *
 * A cycle counter stands still while the processor sleeps, and a narrow one can wrap unseen. A
 * reading says that at least so much time has passed: it may be late, as a tick is while the
 * scheduler is locked, but never early. So time is missing where the second clock gets further
 * ahead of the timestamp than it has been before, by more than rounding and drift explain. */
#ifndef MT_RING_SLEEP_H
#define MT_RING_SLEEP_H

#include "ring/readings.h"

/* Describes the step from one record to the next. */
struct mt_ring_delay {
    size_t index;  /* of the later record */
    int64_t ticks; /* that were added to it, or -1 if it may lack time that no reading shows */
};

enum mt_ring_clock_verdict {
    MT_CLOCK_AGREES,
    MT_CLOCK_WRAPPED,      /* whole wraps were restored */
    MT_CLOCK_SLEEPS,       /* time was restored */
    MT_CLOCK_SECOND_STOPS, /* it is the second clock that loses time in sleep */
    MT_CLOCK_TOO_FAST,     /* the timestamp runs faster than its stated frequency */
    MT_CLOCK_TOO_SLOW,     /* it runs slower, although the processor is awake */
    MT_CLOCK_OVERFLOWS,    /* the readings give more time than a trace can hold */
};

struct mt_ring_sleep {
    enum mt_ring_clock_verdict verdict;
    double measured_hz;        /* of the timestamp, by the second clock */
    int64_t restored_ticks;    /* the sum of the delays */
    int64_t unexplained_ticks; /* were missed while the processor was not idle */
    bool has_tasks;
    bool has_idle_task;
    MT_VEC(struct mt_ring_delay) delays; /* in order */
};

/* Adds up some intervals, to measure the timestamp's rate. */
struct mt_ring_rate {
    int64_t ticks;
    int64_t clock;
    int64_t intervals;
    int64_t fast;
    int64_t slow;
    int64_t rounding; /* a count for each run of neighbors */
    size_t next;      /* the interval that would prolong the latest run, + 1 */
};

/* Goes from one piece of a stream to the next. A zeroed struct is the state before a dump. */
struct mt_ring_sleep_carry {
    struct mt_ring_reading_carry readings;
    int64_t lead;           /* of the second clock */
    int64_t restored_ticks; /* which every later record gets too */
    struct mt_ring_rate awake;
    struct mt_ring_rate all;
};

/* Compares the two clocks, fills `sleep`, and adds the delays to the times of the dump's records.
 * `slept_before` says that the timestamp has stood still in an earlier dump of the same firmware.
 * The caller frees `sleep->delays`. */
struct mt_error *mt_ring_restore_sleep(struct mt_ring_dump *dump, bool slept_before,
                                       struct mt_ring_sleep_carry *carry,
                                       struct mt_ring_sleep *sleep);

#endif
