/* record_kind.h: the kinds of record that a timeline tells apart, and the fields that it reads from
 * the most frequent ones. Those are read once, when the records are sorted. */
#ifndef MT_HITRACE_RECORD_KIND_H
#define MT_HITRACE_RECORD_KIND_H

#include "registry/registry.h"

#define MT_MARK_EVENT "tracing_mark_write"

enum mt_record_kind {
    MT_RECORD_OTHER,
    MT_RECORD_MARK,
    MT_RECORD_SWITCH,
    MT_RECORD_WAKEUP,
    MT_RECORD_WAKING,
    MT_RECORD_WAKEUP_NEW,
    MT_RECORD_BLOCKED_REASON,
    MT_RECORD_INHERITANCE,
    MT_RECORD_CPU_IDLE,
    MT_RECORD_CPU_FREQUENCY,
    MT_RECORD_CLOCK_RATE,
    /* From here on, they make kernel spans (kernel_spans.h). */
    MT_RECORD_BINDER_SEND,
    MT_RECORD_BINDER_RECEIVE,
    MT_RECORD_BINDER_COMMAND,
    MT_RECORD_BINDER_RETURN,
    MT_RECORD_IRQ_ENTRY,
    MT_RECORD_IRQ_EXIT,
    MT_RECORD_IPI_ENTRY,
    MT_RECORD_IPI_EXIT,
    MT_RECORD_SOFTIRQ_ENTRY,
    MT_RECORD_SOFTIRQ_EXIT,
    MT_RECORD_WORK_QUEUE,
    MT_RECORD_WORK_START,
    MT_RECORD_WORK_END,
    MT_RECORD_BLOCK_ISSUE,
    MT_RECORD_BLOCK_COMPLETE,
    MT_RECORD_BLOCK_REQUEUE,
    /* These have many names. Their text starts with "vector=". */
    MT_RECORD_VECTOR_ENTRY,
    MT_RECORD_VECTOR_EXIT,
    MT_RECORD_KINDS
};

/* The positions in a record's `values`: of a switch, of the three wakeups, and of the changes of a
 * CPU's idle state or frequency and of a clock's rate. */
enum {
    MT_PREV_COMM,
    MT_PREV_PID,
    MT_PREV_PRIO,
    MT_PREV_STATE,
    MT_NEXT_COMM,
    MT_NEXT_PID,
    MT_NEXT_PRIO
};
enum { MT_WOKEN_COMM, MT_WOKEN_PID, MT_WOKEN_PRIO, MT_WOKEN_CPU };
enum { MT_CLOCK_STATE, MT_CLOCK_CPU, MT_CLOCK_NAME };

/* Likewise, of a binder transaction, whose receipt has only the first; and of the entry and exit of
 * an IRQ or a softirq. The text is an IRQ's name at its entry and its result at its exit. */
enum {
    MT_BINDER_ID,
    MT_BINDER_NODE,
    MT_BINDER_PROCESS,
    MT_BINDER_THREAD,
    MT_BINDER_IS_REPLY,
    MT_BINDER_FLAGS,
    MT_BINDER_CODE
};
enum { MT_IRQ_NUMBER, MT_IRQ_TEXT };

enum { MT_NOT_PICKED = 0 }; /* stands for a position in a kind that never has `values` */

struct mt_record_class {
    struct mt_str name;         /* empty if the kind has several */
    const struct mt_pick *pick; /* the fields of `values`, or NULL */
};

extern const struct mt_record_class mt_record_classes[MT_RECORD_KINDS];

/* Returns the kind of that name. Any other name that ends in _entry or _exit is taken for a
 * vector's, which the caller must confirm with the text. */
enum mt_record_kind mt_record_kind_of(struct mt_str name);

#endif
