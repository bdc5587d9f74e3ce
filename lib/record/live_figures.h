/* live_figures.h: the figures of the live table. The analysis thread adds to them, and another
 * thread reads them while it holds `lock`.
 *
 * A report has a call's time only when the call has ended. These figures charge time as it passes,
 * so that a function or a task that never returns shows as busy. */
#ifndef MT_RECORD_LIVE_FIGURES_H
#define MT_RECORD_LIVE_FIGURES_H

#include <pthread.h>

#include "record/live_analysis.h"

/* A sum since the start, and its growth in the latest interval. */
struct mt_live_sum {
    int64_t total;
    int64_t recent;
    int64_t before; /* the total when that interval ended */
};

/* A function, or a task on one core. */
struct mt_live_row {
    mt_name_id name_id;
    struct mt_buf name;
    struct mt_live_sum busy_ns; /* a function's is without its callees */
    struct mt_live_sum calls;   /* of a function */
    int64_t longest_ns;         /* of its whole calls, or 0 */
    uint32_t core;              /* of a task: an index into `cores` */
    bool idle;
};

struct mt_live_core {
    mt_track_id track;
    int64_t id;
    uint32_t task; /* the index + 1 of the one that runs, or 0 */
    mt_track_id thread;
    int64_t since_ns;     /* up to which it has been charged */
    int64_t cpu_clock_ns; /* its CPU time at that moment */
};

struct mt_live_stack {
    uint32_t function; /* the index + 1 of the innermost one, or 0 */
    int64_t clock_ns;  /* up to which it has been charged */
};

struct mt_live_limit {
    const struct mt_budget_rule *rule;
    int64_t cases;
    int64_t latest_ns; /* when the latest one began */
};

/* The caller initializes `lock`, and zeroes the rest. */
struct mt_live_figures {
    pthread_mutex_t lock;
    MT_VEC(struct mt_live_row) functions;
    MT_VEC(struct mt_live_row) tasks;
    MT_VEC(struct mt_live_core) cores;
    MT_VEC(struct mt_live_limit) broken;
    struct mt_buf findings; /* a line for each */
    bool has_cpu_time;
    struct mt_live_sum seen_ns; /* the device's time with data */
    struct mt_live_sum missing_ns;
    struct mt_live_sum events;
    struct mt_live_sum dropped_events;
    struct mt_live_sum lost_events;
    struct mt_live_sum bad_blocks;

    /* The rest is private. */
    const struct mt_live_state *live;
    MT_VEC(uint32_t) function_of; /* by name: the index + 1 */
    struct mt_map task_of;        /* (core, track) to index + 1 */
    MT_VEC(struct mt_live_stack) stacks;
    int64_t now_ns;
    uint64_t visits, visits_before;
    int64_t occurrences; /* of the findings */
};

struct mt_live_client mt_live_figures_client(struct mt_live_figures *figures);

/* Ends an interval, and returns true. If it had no event, the recent figures stay those of the
 * latest one that had, and it returns false. The caller holds the lock. */
bool mt_live_figures_advance(struct mt_live_figures *figures);

static inline void mt_live_sum_advance(struct mt_live_sum *sum)
{
    sum->recent = sum->total - sum->before;
    sum->before = sum->total;
}

void mt_live_figures_deinit(struct mt_live_figures *figures);

#endif
