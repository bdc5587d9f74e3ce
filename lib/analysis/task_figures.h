/* task_figures.h: how promptly a thread ran once it was woken, and what else a kernel tells of it.
 */
#ifndef MT_ANALYSIS_TASK_FIGURES_H
#define MT_ANALYSIS_TASK_FIGURES_H

#include "analysis/stats.h"
#include "event/trace.h"

/* Each of these starts when the thread is woken, or created. */
enum mt_delay_kind {
    MT_LATENCY,  /* until it runs */
    MT_RESPONSE, /* until it waits again, or ends */
    MT_JOB,      /* likewise, but a wait for a lock is part of it */
    MT_DELAY_KINDS
};

/* Returns the JSON key, which is also the name of the budget's metric. */
const char *mt_delay_key(enum mt_delay_kind kind);

struct mt_delay {
    struct mt_stats stats; /* of those that were seen from start to end */
    int64_t max_ts_ns;     /* when the longest of them began */
    /* Those whose start or end was not seen. They lasted at least as long as was seen of them. */
    int64_t cut_count;
    int64_t max_cut_ns;
    int64_t max_cut_ts_ns;
};

/* A zeroed struct has no data. */
struct mt_task_figures {
    struct mt_delay delays[MT_DELAY_KINDS];
    int64_t unwoken;     /* how often it ran after a wait, with no wake-up in the data */
    int64_t waits;       /* those that were seen to end, for an object or not */
    int64_t max_wait_ns; /* the longest of them */
    bool has_priority;
    bool lower_is_urgent; /* the priorities are the kernel's own numbers, and it counts down */
    int64_t priority;     /* its own, at the end */
    int64_t max_priority; /* the most urgent that it had, with inheritance */
    int64_t stack_size;   /* in bytes; each is 0 if it is unknown */
    int64_t stack_used;
    mt_name_id waits_for; /* the object for which it waits at the end, or 0 */
};

/* Where a thread stands within each kind of delay. A zeroed struct is outside them all. */
struct mt_open_delays {
    struct mt_open_delay {
        bool open;
        bool whole; /* its start was seen */
        int64_t begin_ns;
    } of[MT_DELAY_KINDS];
};

/* Takes the thread's STATE event and its span. `for_lock` tells whether it starts a wait for a
 * lock. */
struct mt_error *mt_task_figures_add_state(struct mt_task_figures *figures,
                                           struct mt_open_delays *open,
                                           const struct mt_trace *trace,
                                           const struct mt_event *event,
                                           const struct mt_span *stretch, bool for_lock);

/* Tells whether priority `a` is more urgent than `b` on this thread's scale. */
static inline bool mt_task_is_more_urgent(const struct mt_task_figures *figures, int64_t a,
                                          int64_t b)
{
    return figures->lower_is_urgent ? a < b : a > b;
}

/* Adds the figures of a later input, with their histograms. */
struct mt_error *mt_task_figures_merge(struct mt_task_figures *sum,
                                       const struct mt_task_figures *later);

void mt_task_figures_deinit(struct mt_task_figures *figures);

#endif
