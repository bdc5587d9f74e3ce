/* A stand-in for Zephyr's header, with only what the hooks use. */
#ifndef MOCK_KERNEL_H
#define MOCK_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CONFIG_MULTITHREADING 1
#define CONFIG_CORTEX_M_SYSTICK 1
#define CONFIG_INIT_STACKS 1
#define CONFIG_THREAD_STACK_INFO 1
#define CONFIG_TRACING_NONE 1
#define IS_ENABLED(option) 0
#define __weak __attribute__((weak))

#define _THREAD_DUMMY 0x01U
#define _THREAD_PENDING 0x02U
#define _THREAD_DEAD 0x08U
#define _THREAD_SUSPENDED 0x10U
#define K_SEM_MAX_LIMIT UINT32_MAX

typedef struct node {
    struct node *next;
} sys_sfnode_t;
typedef struct {
    sys_sfnode_t waitq;
} _wait_q_t;
typedef struct {
    int64_t ticks;
} k_timeout_t;

#define sys_dlist_is_empty(list) (!(list)->next)
#define sys_sflist_peek_head(list) ((list)->next)
#define sys_sflist_peek_next(node) ((node)->next)

struct k_thread {
    struct {
        _wait_q_t *pended_on;
        uint8_t thread_state;
        int8_t prio;
        struct {
            sys_sfnode_t node;
        } timeout;
    } base;
    struct {
        uintptr_t start;
        size_t size;
    } stack_info;
    const char *name;
};

struct k_mutex {
    _wait_q_t wait_q;
    struct k_thread *owner;
    uint32_t lock_count;
};

struct k_sem {
    _wait_q_t wait_q;
    uint32_t count, limit;
};

struct k_msgq {
    _wait_q_t wait_q;
    uint32_t max_msgs, used_msgs;
};

struct k_stack {
    _wait_q_t wait_q;
    uintptr_t *base, *next, *top;
};

struct k_queue {
    sys_sfnode_t data_q;
    _wait_q_t wait_q;
};

#define MOCK_OBJECT(type)                                                                          \
    struct type {                                                                                  \
        _wait_q_t wait_q;                                                                          \
    }
MOCK_OBJECT(k_fifo);
MOCK_OBJECT(k_lifo);
MOCK_OBJECT(k_event);
MOCK_OBJECT(k_condvar);
MOCK_OBJECT(k_heap);

/* A test defines the static objects of a type in the section of that name. */
#define STRUCT_SECTION_FOREACH(type, object)                                                       \
    extern struct type __start_##type[] __weak, __stop_##type[] __weak;                            \
    for (struct type *object = __start_##type; (object) < __stop_##type; (object)++)

#define k_thread_name_get(thread) ((thread)->name)
#define sys_clock_hw_cycles_per_sec() 1000000
#define irq_lock() 0U
#define irq_unlock(key) ((void)(key))
#define k_is_in_isr() false
#define k_is_pre_kernel() false
#define k_sched_lock() ((void)0)
#define k_sched_unlock() ((void)0)
uint32_t k_cycle_get_32(void);

#ifdef CONFIG_RAM_TRACE
#include <zephyr/tracing/tracing.h>
#endif

#endif
