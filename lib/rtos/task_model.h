/* task_model.h: what is known of the tasks of an RTOS. */
#ifndef MT_RTOS_TASK_MODEL_H
#define MT_RTOS_TASK_MODEL_H

#include "unwind/unwind.h"

enum mt_task_state {
    MT_TASK_UNKNOWN,
    MT_TASK_RUNNING,
    MT_TASK_READY,
    MT_TASK_BLOCKED, /* waits for an object or a notification */
    MT_TASK_SLEEPING,
    MT_TASK_SUSPENDED,
    MT_TASK_ENDED,
};

struct mt_rtos_task {
    uint32_t address; /* of its control block */
    struct mt_buf name;
    enum mt_task_state state;
    bool is_current; /* the kernel says that it has the CPU */
    bool has_priority;
    int64_t priority;        /* as the kernel numbers it */
    struct mt_buf waits_for; /* such as "mutex 'bus'"; empty if nothing is known */
    uint32_t holder;         /* the task that holds that, or 0 */
    struct mt_stack_bounds stack;
    int64_t stack_size; /* -1 if it is unknown */
    int64_t stack_used; /* the most so far, or else at present; -1 if it is unknown */
    bool used_is_peak;
    bool overflowed;     /* its guard or its saved stack pointer shows that */
    uint32_t overrun_by; /* the task whose overflow reached its memory, or 0 */
    bool is_damaged;     /* its control block is overwritten, so at most its name is known */
    /* What its last switch saved. It has no MT_PC if that is absent, or stale because it runs. The
     * current task has one only if a trap handler saved it and then moved to a stack of its own. */
    struct mt_registers registers;
    bool stack_is_absent; /* from a crash record, so there are no registers */
    bool pc_returns;      /* see mt_unwind() */
};

/* A zeroed struct is empty. */
struct mt_rtos_tasks {
    const char *kernel; /* such as "FreeRTOS", or NULL if there is none */
    MT_VEC(struct mt_rtos_task) list;
};

#endif
