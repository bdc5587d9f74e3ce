/* A mock of the parts of RT-Thread that ports/rt_thread.h uses. Define RTTHREAD_VERSION as 40101 or
 * 50100. */
#ifndef MOCK_RTTHREAD_H
#define MOCK_RTTHREAD_H

#include <stddef.h>
#include <stdint.h>

#ifndef RTTHREAD_VERSION
#define RTTHREAD_VERSION 50100
#endif
#define RT_USING_HOOK
#define RT_HOOK_USING_FUNC_PTR
#define RT_USING_MUTEX
#define RT_USING_SEMAPHORE
#define RT_USING_MAILBOX
#define RT_USING_HEAP
#define RT_NAME_MAX 8
#define RT_TICK_PER_SECOND 1000
#define RT_NULL 0
#define RT_EOK 0
#define RT_THREAD_STAT_MASK 7
#define RT_TIMER_FLAG_ACTIVATED 1
#define INIT_PREV_EXPORT(function) int (*const mock_init)(void) = function

enum { RT_THREAD_INIT, RT_THREAD_READY, RT_THREAD_SUSPEND, RT_THREAD_RUNNING, RT_THREAD_CLOSE };
enum rt_object_class_type {
    RT_Object_Class_Thread = 1,
    RT_Object_Class_Semaphore,
    RT_Object_Class_Mutex,
    RT_Object_Class_MailBox,
    RT_Object_Class_Timer,
    RT_Object_Class_Static = 0x80
};

typedef long rt_base_t;
typedef size_t rt_size_t;
typedef uint32_t rt_tick_t;
typedef struct mock_list {
    struct mock_list *next, *prev;
} rt_list_t;

struct rt_object_information {
    rt_list_t object_list;
};

typedef struct rt_object {
    char name[RT_NAME_MAX];
    uint8_t type, flag;
    rt_list_t list;
} * rt_object_t;

typedef struct rt_timer {
    struct rt_object parent;
    void (*timeout_func)(void);
} * rt_timer_t;

typedef struct rt_thread {
    struct rt_object parent;
    rt_list_t tlist;
    uint8_t stat, current_priority, init_priority;
    long error;
    void *stack_addr;
    uint32_t stack_size;
    struct rt_timer thread_timer;
} * rt_thread_t;

struct rt_ipc_object {
    struct rt_object parent;
    rt_list_t suspend_thread;
};

/* One struct stands for a semaphore, a mutex and a mailbox. */
typedef struct mock_ipc {
    struct rt_ipc_object parent;
    uint16_t value, max_value, entry, size;
    uint8_t hold, original_priority, ceiling_priority;
    rt_thread_t owner;
    rt_list_t suspend_sender_thread;
} * rt_sem_t, *rt_mutex_t, *rt_mailbox_t;

#if RTTHREAD_VERSION >= 50100
#define RT_SCHED_CTX(thread) (*(thread))
#define RT_SCHED_PRIV(thread) (*(thread))
#define RT_THREAD_LIST_NODE(thread) ((thread)->tlist)
#define RT_THREAD_LIST_NODE_ENTRY(node)                                                            \
    ((rt_thread_t)((char *)(node)-offsetof(struct rt_thread, tlist)))
typedef void **mock_block;
#else
typedef void *mock_block;
#endif

/* Each hook is a variable, which the test's kernel defines. */
#define MOCK_HOOKS(X)                                                                              \
    X(rt_interrupt_enter_sethook, on_enter, (void))                                                \
    X(rt_interrupt_leave_sethook, on_leave, (void))                                                \
    X(rt_scheduler_sethook, on_switch, (rt_thread_t, rt_thread_t))                                 \
    X(rt_thread_suspend_sethook, on_suspend, (rt_thread_t))                                        \
    X(rt_thread_resume_sethook, on_resume, (rt_thread_t))                                          \
    X(rt_timer_enter_sethook, on_timer, (rt_timer_t))                                              \
    X(rt_object_attach_sethook, on_attach, (rt_object_t))                                          \
    X(rt_object_detach_sethook, on_detach, (rt_object_t))                                          \
    X(rt_object_trytake_sethook, on_try, (rt_object_t))                                            \
    X(rt_object_take_sethook, on_take, (rt_object_t))                                              \
    X(rt_object_put_sethook, on_put, (rt_object_t))                                                \
    X(rt_malloc_sethook, on_malloc, (mock_block, rt_size_t))                                       \
    X(rt_free_sethook, on_free, (mock_block))                                                      \
    X(rt_realloc_set_entry_hook, on_realloc, (mock_block, rt_size_t))                              \
    X(rt_realloc_set_exit_hook, on_reallocated, (mock_block, rt_size_t))
#define MOCK_DECLARE(setter, variable, parameters) void setter(void(*hook) parameters);
MOCK_HOOKS(MOCK_DECLARE)

struct rt_object_information *rt_object_get_information(enum rt_object_class_type type);
rt_thread_t rt_thread_self(void);
rt_thread_t rt_thread_idle_gethandler(void);
rt_tick_t rt_tick_get(void);
uint8_t rt_interrupt_get_nest(void);
int rt_strncmp(const char *a, const char *b, rt_size_t length);
void *rt_malloc(rt_size_t size);
void *rt_calloc(rt_size_t count, rt_size_t size);
void *rt_realloc(void *block, rt_size_t size);
void *rt_malloc_align(rt_size_t size, rt_size_t alignment);
char *rt_strdup(const char *text);
void rt_free(void *block);
void rt_free_align(void *block);

#endif
