/* scheduler.h: follows which thread runs on each CPU of a kernel trace, and the state of each
 * thread. It emits both from one place, so a thread is Running exactly while a CPU has it.
 *
 * HongMeng lets a binder client lend its CPU to the server without a sched_switch. The scheduler's
 * own records go on naming the client, which is the CPU's "owner" here, while marks and binder
 * records name the server, its "borrower". All that follows from a loan is estimated. */
#ifndef MT_HITRACE_SCHEDULER_H
#define MT_HITRACE_SCHEDULER_H

#include "event/reader.h"

/* Who ended a wait. A zeroed struct means that it is unknown. */
struct mt_waker {
    mt_track_id track;
    bool is_interrupt;
};

/* A sched_blocked_reason record. */
struct mt_wait_reason {
    mt_name_id function;
    bool io_wait;
};

/* What is known of a wait that has not begun, because its thread is still on a CPU. */
struct mt_early_wakeup {
    bool happened;
    bool awaits_wakeup; /* it is a sched_waking, which a sched_wakeup may complete */
    struct mt_waker waker;
    enum { MT_NO_REASON, MT_REASON_IF_WOKEN, MT_OWN_REASON } reason_kind;
    struct mt_wait_reason reason;
    int64_t losses; /* the scheduler's count at the time */
};

struct mt_scheduler_thread {
    enum mt_thread_state state;
    mt_track_id cpu;      /* where it runs, or 0 */
    bool switched_in;     /* a sched_switch put it there, and not an inference */
    mt_track_id borrower; /* the thread that runs in its place, or 0 */
    bool has_wait; /* its latest wait was seen, and a reason that comes now is for that one */
    struct mt_early_wakeup early;
    bool has_priority;
    int32_t priority; /* greater is more urgent */
    int32_t own_priority;
};

struct mt_scheduler_cpu {
    mt_track_id running;
    mt_track_id owner;
    mt_track_id interrupt; /* the innermost whose span is open here, or 0 */
    bool lost;             /* nothing has shown who runs here since a loss */
    bool has_transaction;
    int64_t transaction; /* the binder transaction that was sent here since the last switch */
};

struct mt_scheduler_track {
    struct mt_scheduler_thread thread;
    struct mt_scheduler_cpu cpu;
};

/* The caller sets the first two members and zeroes the rest. The events have no time yet. In every
 * function, thread 0 is the idle thread. */
struct mt_scheduler {
    mt_visit_fn *emit;
    void *emit_state;
    MT_VEC(struct mt_scheduler_track) tracks;
    size_t lost_cpus;
    int64_t incoming_lead; /* the switches that their next thread wrote, less those by their prev */
    int64_t hand_overs;
    int64_t losses;
    bool has_interrupts;
    bool has_wakings; /* the caller sets it at the first sched_waking */
};

/* A sched_switch record. */
struct mt_switch {
    struct mt_event event; /* with the CPU, the next thread, the name and the arguments */
    mt_track_id previous;
    enum mt_thread_state previous_state;
    mt_track_id writer; /* the record's own task */
};

struct mt_error *mt_scheduler_switch(struct mt_scheduler *scheduler, struct mt_switch change);

/* Linux writes a sched_waking where a wakeup starts, and a sched_wakeup where it is completed,
 * which can be in an interrupt on another CPU. */
enum mt_wakeup_kind { MT_WAKING, MT_WAKEUP, MT_WAKEUP_NEW };

struct mt_wakeup_record {
    enum mt_wakeup_kind kind;
    mt_track_id thread;
    mt_track_id cpu;
    struct mt_waker writer; /* the thread that the record names as its own, or an interrupt */
};

/* The first record that finds the thread waiting makes it runnable, and gives it its waker. */
struct mt_error *mt_scheduler_wake(struct mt_scheduler *scheduler, struct mt_wakeup_record wakeup);

/* Emits the reason once the wait that it belongs to is the thread's latest. It is dropped if that
 * wait was not seen, or never began. */
struct mt_error *mt_scheduler_explain(struct mt_scheduler *scheduler, mt_track_id thread,
                                      mt_track_id writer, struct mt_wait_reason reason);

/* These emit a priority if it is news. The second is for one that a lock lends or takes back. */
struct mt_error *mt_scheduler_set_priority(struct mt_scheduler *scheduler, mt_track_id thread,
                                           int32_t priority);
struct mt_error *mt_scheduler_inherit(struct mt_scheduler *scheduler, mt_track_id thread,
                                      int32_t before, int32_t after);

/* The thread wrote a record on this CPU, so it runs there even if no switch to it was traced. */
struct mt_error *mt_scheduler_see(struct mt_scheduler *scheduler, mt_track_id cpu,
                                  mt_track_id thread);

/* A transaction that is received on the CPU where it was sent, with no switch in between, hands
 * that CPU over to the receiver. */
struct mt_error *mt_scheduler_send(struct mt_scheduler *scheduler, mt_track_id cpu,
                                   mt_track_id thread, int64_t transaction);
struct mt_error *mt_scheduler_receive(struct mt_scheduler *scheduler, mt_track_id cpu,
                                      mt_track_id thread, int64_t transaction);

/* Notes the track of the innermost interrupt that is open on a CPU, or 0 for none. */
struct mt_error *mt_scheduler_set_interrupt(struct mt_scheduler *scheduler, mt_track_id cpu,
                                            mt_track_id interrupt);

static inline mt_track_id mt_scheduler_interrupt(const struct mt_scheduler *scheduler,
                                                 mt_track_id cpu)
{
    return cpu < scheduler->tracks.count ? scheduler->tracks.items[cpu].cpu.interrupt : 0;
}

/* Forgets who runs on a CPU, and its interrupt. The caller then emits the gap, which ends the CPU's
 * stretch. */
struct mt_error *mt_scheduler_lose(struct mt_scheduler *scheduler, mt_track_id cpu);

static inline bool mt_scheduler_is_lost(const struct mt_scheduler *scheduler, mt_track_id cpu)
{
    return cpu < scheduler->tracks.count && scheduler->tracks.items[cpu].cpu.lost;
}

static inline enum mt_thread_state mt_scheduler_state(const struct mt_scheduler *scheduler,
                                                      mt_track_id thread)
{
    return thread < scheduler->tracks.count ? scheduler->tracks.items[thread].thread.state
                                            : MT_STATE_UNKNOWN;
}

/* Sets the state of a thread that is not running. */
struct mt_error *mt_scheduler_set_state(struct mt_scheduler *scheduler, mt_track_id thread,
                                        enum mt_thread_state state, enum mt_quality quality);

void mt_scheduler_deinit(struct mt_scheduler *scheduler);

#endif
