/* interrupt_spans.h: turns IRQs, inter-processor interrupts and softirqs into spans. Each interrupt
 * has a track for each CPU. A softirq that runs as a thread's work is a span of that thread. */
#ifndef MT_HITRACE_INTERRUPT_SPANS_H
#define MT_HITRACE_INTERRUPT_SPANS_H

#include "hitrace/thread_spans.h"

enum mt_interrupt_kind {
    MT_IRQ,
    MT_VECTOR, /* x86 has an event for each of its own, such as local_timer_entry */
    MT_IPI,
    MT_SOFTIRQ,
};

struct mt_open_interrupt {
    enum mt_interrupt_kind kind;
    uint64_t id;
    uint64_t number; /* of its first record */
    mt_track_id track;
    bool switched; /* HongMeng wakes a thread to run the handler, and ends the IRQ after that */
};

enum { MT_NESTED_INTERRUPTS = 16 };

struct mt_interrupt_cpu {
    size_t count;
    struct mt_open_interrupt open[MT_NESTED_INTERRUPTS];
};

/* The caller sets `threads` and zeroes the rest. */
struct mt_interrupt_spans {
    struct mt_thread_spans *threads;
    struct mt_slots cpu_slots;
    MT_VEC(struct mt_interrupt_cpu) cpus; /* by slot */
    struct mt_map tracks;
    struct mt_buf name;
};

/* These read the records of an entry and an exit. */
struct mt_error *mt_interrupt_enter(struct mt_interrupt_spans *interrupts,
                                    enum mt_interrupt_kind kind);
struct mt_error *mt_interrupt_exit(struct mt_interrupt_spans *interrupts,
                                   enum mt_interrupt_kind kind);

/* The record is a sched_switch. */
struct mt_error *mt_interrupts_switch(struct mt_interrupt_spans *interrupts);

/* Ends the interrupts of a CPU whose records are lost from here on, or with MT_UNKNOWN_ID of all.
 */
struct mt_error *mt_interrupts_lose(struct mt_interrupt_spans *interrupts, int64_t cpu);

/* Returns the track of the interrupt that is running on a CPU, or 0. */
mt_track_id mt_interrupt_on(const struct mt_interrupt_spans *interrupts, int64_t cpu);

void mt_interrupt_spans_deinit(struct mt_interrupt_spans *interrupts);

#endif
