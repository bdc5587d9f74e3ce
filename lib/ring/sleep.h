/* sleep.h: restores the time that a timestamp missed, from the readings of a second clock.
 *
 * A cycle counter stands still while the processor sleeps, and a narrow one can wrap unseen. A
 * reading says that at least so much time has passed: it may be late, as a tick is while the
 * scheduler is locked, but never early. So time is missing where the second clock gets further
 * ahead of the timestamp than it has been before, by more than rounding and drift explain. */
#ifndef MT_RING_SLEEP_H
#define MT_RING_SLEEP_H

#include "ring/dump.h"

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

/* Compares the two clocks, fills `sleep`, and adds the delays to the times of the dump's records.
 * `slept_before` says that the timestamp has stood still in an earlier dump of the same firmware.
 * The caller frees `sleep->delays`. */
struct mt_error *mt_ring_restore_sleep(struct mt_ring_dump *dump, bool slept_before,
                                       struct mt_ring_sleep *sleep);

#endif
