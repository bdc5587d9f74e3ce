/* scheduler.h: a small priority scheduler for QEMU's STM32F4, which tells the tracer everything. */
#ifndef SCHEDULER_H
#define SCHEDULER_H

#include <stdbool.h>

#include "board.h"

enum { STACK_BYTES = 768 };

struct task {
    uint32_t *saved; /* the stack pointer while it is switched out */
    int32_t priority;
    int32_t own_priority;
    bool ready;
    const void *awaited;
    uint32_t wake_tick; /* 0 unless it is in a delay */
    uint32_t stack[STACK_BYTES / 4] __attribute__((aligned(8)));
};

struct mutex {
    struct task *holder;
    bool inherits;
};

/* It serves as a semaphore, and as a queue whose items have no content. */
struct counted {
    uint32_t level;
    uint32_t capacity;
};

/* The task ends when `entry` returns. Its struct can then be used again. */
void task_create(struct task *task, const char *name, int32_t priority, void (*entry)(void));
void task_delay(uint32_t ticks);

void mutex_create(struct mutex *mutex, const char *name, bool inherits);
void mutex_lock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);

void counted_create(struct counted *counted, RamTraceObjectKind_t kind, const char *name,
                    uint32_t capacity);
void counted_take(struct counted *counted);
void counted_give(struct counted *counted); /* never waits, so an interrupt may call it */

/* Blocks have at most 64 bytes. */
void *pool_malloc(uint32_t size);
void pool_free(void *block);

/* The application defines this. The tick's handler calls it every millisecond. */
void on_tick(uint32_t tick);

__attribute__((noreturn)) void scheduler_run(void);

/* Keeps the processor busy for this long, not counting preemption. */
void work(uint32_t microseconds);

#endif
