/* perfetto_sched.h: turns switches and states into the scheduler's records from which Perfetto
 * builds its tables `sched` and `thread_state`. perfetto_ftrace.c encodes them.
 *
 * Perfetto changes a thread's state only at a switch or a wakeup, and its tables have no holes. So
 * a thread that changes its state in any other way runs for no time, a CPU without data runs a
 * made-up thread, and an unknown state is a letter that no kernel uses alone. */
#ifndef MT_EXPORT_PERFETTO_SCHED_H
#define MT_EXPORT_PERFETTO_SCHED_H

#include "event/trace.h"

/* Perfetto refuses a file with a CPU of this number or more. */
enum { MT_PERFETTO_CPUS = 1024 };

enum mt_sched_kind { MT_SCHED_SWITCH, MT_SCHED_WAKING, MT_SCHED_REASON };

/* In both tracks, 0 is the idle thread, and a CPU's track stands for its missing time. */
struct mt_sched_record {
    enum mt_sched_kind kind;
    uint32_t cpu;
    int64_t ts_ns;
    mt_track_id from; /* leaves the CPU, or wakes the thread */
    mt_track_id thread;
    enum mt_thread_state state; /* SWITCH: of `from` */
    /* SWITCH: the kernel's letters for that state, or 0. REASON: the kernel's function. */
    mt_name_id name;
    int32_t from_priority;
    int32_t priority;
    bool has_priority; /* SWITCH: the input's own record gives it */
    bool is_first;     /* SWITCH: the CPU has none before it */
    bool io_wait;
};

struct mt_sched_thread;
struct mt_sched_cpu;

/* The caller sets the first three members, and zeroes the rest. */
struct mt_perfetto_sched {
    const struct mt_trace *trace;
    struct mt_error *(*write)(void *state, const struct mt_sched_record *record);
    void *write_state;

    MT_VEC(struct mt_sched_thread) threads; /* by track */
    MT_VEC(struct mt_sched_cpu) cpus;       /* by Perfetto's number */
    /* What happens at one time is held back, because a switch needs the state that follows it. */
    int64_t now_ns;
    MT_VEC(struct mt_sched_record) held;
    MT_VEC(mt_track_id) changed;
    size_t lost_cpus;
    bool too_many_cpus; /* some are left out */
};

/* Tells whether mt_perfetto_sched_add() has a use for the event. */
static inline bool mt_perfetto_sched_takes(const struct mt_trace *trace,
                                           const struct mt_event *event)
{
    const unsigned kinds = 1U << MT_EVENT_SWITCH | 1U << MT_EVENT_GAP | 1U << MT_EVENT_STATE |
                           1U << MT_EVENT_PRIORITY | 1U << MT_EVENT_WAIT_REASON;
    return kinds >> event->kind & 1 && trace->has_cpu_time;
}

struct mt_error *mt_perfetto_sched_add(struct mt_perfetto_sched *sched,
                                       const struct mt_event *event);

/* Writes the records that are held back. */
struct mt_error *mt_perfetto_sched_finish(struct mt_perfetto_sched *sched);
void mt_perfetto_sched_deinit(struct mt_perfetto_sched *sched);

#endif
