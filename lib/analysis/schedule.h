/* schedule.h: who runs, who is ready and who waits for whom, at the current event of a trace. It
 * also adds up, for each wait for a lock, the time in which priorities were inverted. */
#ifndef MT_ANALYSIS_SCHEDULE_H
#define MT_ANALYSIS_SCHEDULE_H

#include "analysis/task_figures.h"

/* The threads that had the CPU, or a lock, in place of another. A zeroed struct has none. */
struct mt_rivals {
    int64_t total_ns;
    mt_track_id leader; /* the one that had most of that time, if any had more than half */
    int64_t lead_ns;
    bool several;
};

/* One stretch in which a thread was ready. */
struct mt_ready_stretch {
    int64_t ts_ns;
    int64_t dur_ns;
    enum mt_quality quality;
    mt_path_id path;
    struct mt_rivals rivals;
};

struct mt_schedule_track {
    /* Of a thread. */
    int64_t since_ns;
    int64_t ran_until_ns;
    struct mt_open_delays delays;
    struct mt_ready_stretch longest_ready; /* since the latest gap */
    size_t held;                           /* how many objects it holds */
    enum mt_thread_state state;
    enum mt_quality quality;
    mt_path_id path;           /* the call in which it was at its latest known state */
    mt_track_id receives_from; /* the queue that it used last, if that was to take an item */
    int32_t priority;
    bool has_priority;
    bool explained; /* a finding about another thread covers its present state */
    bool ended;

    /* Of a blocked thread. */
    struct mt_rivals holders;   /* of its lock, during this wait */
    struct mt_rivals inversion; /* less urgent threads that ran while the holder was ready */
    mt_track_id preempted;      /* that holder, which may be further along a chain of waits */
    mt_track_id object;
    mt_path_id holder_path; /* where the leader of `holders` was when it took the lead */
    bool holder_ran;        /* that one has run ever since, so its call is unknown */
    bool for_room;          /* the object is a full queue */

    /* Of an object. */
    int64_t holder_since_ns;
    int64_t items; /* its level, or 0 if that is unknown */
    int64_t most_items;
    int64_t max_wait_ns; /* of the waits that ended since the latest gap */
    mt_track_id holder;
    enum mt_quality holder_quality;
    mt_track_id giver; /* if its latest event was a give that no sender waits for */
};

enum { MT_RECENT_RUNS = 64 };

/* The caller sets `trace`, and zeroes the rest. */
struct mt_schedule {
    const struct mt_trace *trace;
    MT_VEC(struct mt_schedule_track) tracks;
    MT_VEC(mt_track_id) running;
    MT_VEC(mt_track_id) waiters; /* those that wait for a mutex or a semaphore */
    int64_t now_ns;
    bool several_cpus;
    /* The latest stretches on the CPU, in a circle. Those of one thread in a row are joined. */
    struct mt_recent_run {
        mt_track_id thread;
        int64_t end_ns;
        int64_t dur_ns;
    } recent[MT_RECENT_RUNS];
    size_t runs;
};

static inline struct mt_schedule_track *mt_schedule_track(const struct mt_schedule *schedule,
                                                          mt_track_id id)
{
    return &schedule->tracks.items[id];
}

/* Moves on to the time of the next event. Call it before the other functions. */
struct mt_error *mt_schedule_advance(struct mt_schedule *schedule, int64_t ts_ns);

/* Applies a STATE, PRIORITY, TAKE, GIVE or FULL. */
struct mt_error *mt_schedule_apply(struct mt_schedule *schedule, const struct mt_event *event);

/* Returns the thread that holds the lock for which this one waits, or 0. */
mt_track_id mt_schedule_blocker(const struct mt_schedule *schedule, mt_track_id thread);

/* Tells whether the thread waits for a mutex, or for a semaphore that serves as one. */
bool mt_schedule_waits_for_lock(const struct mt_schedule *schedule, mt_track_id thread);

/* Tells whether the wait that this STATE ends was one for room in a queue. */
bool mt_schedule_waited_for_room(const struct mt_schedule *schedule, const struct mt_event *event);

/* Forgets what it knew of the objects, because the data has a gap. */
void mt_schedule_forget_objects(struct mt_schedule *schedule);

/* Tells whether the chain of waits for locks leads from this thread back to it. */
bool mt_schedule_is_deadlocked(const struct mt_schedule *schedule, mt_track_id thread);

/* Returns who ran since that time, as far as it is remembered. With several CPUs it is nobody. */
struct mt_rivals mt_schedule_rivals_since(const struct mt_schedule *schedule, int64_t since_ns);

void mt_schedule_deinit(struct mt_schedule *schedule);

#endif
