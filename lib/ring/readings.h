/* readings.h: cuts a dump's records into intervals at the readings of its second clock. */
#ifndef MT_RING_READINGS_H
#define MT_RING_READINGS_H

#include "ring/idle.h"

/* A step in which the processor could have slept. */
struct mt_ring_nap {
    size_t index; /* of the record that ends it */
    uint32_t site;
    enum mt_ring_rest rest;
};

struct mt_ring_interval {
    /* Both are in ticks of the timestamp. An interval that lacks a reading at either end, as before
     * the first one or at a gap, is not `measured` and has no `clock`. */
    int64_t ticks;
    int64_t clock; /* its length by the second clock */
    bool measured;
    bool may_start_late; /* it starts with a first reading, taken while a task was at work */
    bool idled;
    bool continues;      /* it starts with a reading, and the next piece goes on with it */
    size_t longest_step; /* the index of the record that ends it */
    size_t first_nap;
    size_t nap_count;
};

struct mt_ring_readings {
    MT_VEC(struct mt_ring_interval) intervals;
    MT_VEC(struct mt_ring_nap) naps;
    int64_t count_ticks; /* the length of one count of the second clock, rounded up */
    bool overflows;      /* the second clock gives more time than fits, so some is left out */
    bool has_tasks;
    bool has_idle_task;
};

/* Goes from one piece of a stream to the next. A zeroed struct is the state before a dump. */
struct mt_ring_reading_carry {
    struct mt_ring_idle_pass pass;
    uint32_t frequency;
    struct mt_ring_interval open;
    bool chained;     /* `open` starts with a reading, */
    uint32_t count;   /* which is this one, */
    bool is_first;    /* and follows no other */
    uint64_t counted; /* the counts of all measured intervals */
    int64_t clock;    /* the same in ticks */
};

/* Returns the frequency of the dump's finest second clock, or 0 if it has no readings. */
uint32_t mt_ring_second_frequency(const struct mt_ring_dump *dump);

/* Fills `readings`. Release it even on failure. */
struct mt_error *mt_ring_readings_collect(struct mt_ring_readings *readings,
                                          struct mt_ring_reading_carry *carry,
                                          const struct mt_ring_dump *dump);

void mt_ring_readings_deinit(struct mt_ring_readings *readings);

#endif
