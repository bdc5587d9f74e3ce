/* threads.h: joins the processor's registers and the kernel's tasks into a list of backtraces. */
#ifndef MT_POSTMORTEM_THREADS_H
#define MT_POSTMORTEM_THREADS_H

#include "postmortem/backtrace.h"
#include "rtos/rtos.h"

struct mt_thread {
    const struct mt_rtos_task *task; /* NULL if the kernel's data show none */
    struct mt_str name;              /* "main" outside any task, and empty if it is not known */
    bool in_task;                    /* it has `task`, or a printout names its task */
    bool running;
    struct mt_stack stack;
    struct mt_call_frames calls;         /* after a fault, they start at its instruction */
    struct mt_call_frames handler_calls; /* those of the fault's handler */
};

/* A zeroed struct is empty. */
struct mt_threads {
    struct mt_rtos_tasks tasks;
    MT_VEC(struct mt_thread) list; /* the one that was running comes first */
    /* The device's fault registers, and the kind of fault that the stack shows. */
    struct mt_fault_status fault;
    /* An RV32 without a known mcause is in a trap, at an instruction that may well have faulted. */
    bool in_unknown_trap;
    bool in_fault_handler; /* the running thread's innermost frames handle a processor's fault */
    /* An exception frame of the running code belongs below the start of RAM. */
    bool ran_out_of_ram;
    struct mt_arena arena;
};

struct mt_error *mt_threads_find(struct mt_device *device, struct mt_threads *threads);
void mt_threads_deinit(struct mt_threads *threads);

/* Returns NULL if nothing shows what was running. */
static inline const struct mt_thread *mt_running_thread(const struct mt_threads *threads)
{
    return threads->list.count && threads->list.items[0].running ? threads->list.items : NULL;
}

#endif
