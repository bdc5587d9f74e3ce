/* Hooks for RT-Thread 3.1 to 5, on one core. Include this in one file, and call
 * ram_trace_rt_thread_attach() from a thread, before ram_trace_start(). It needs RT_USING_HOOK, and
 * RT_HOOK_USING_FUNC_PTR where the kernel has that option. Priority N is recorded as -N.
 *
 * The kernel has no hook for a change of priority, for the list on which a thread waits, or, from
 * version 5.1, for most wake-ups. So the port remembers what it last recorded of each thread, and
 * compares that with the kernel's own state at each switch.
 *
 * Nothing here calls the kernel's inline functions, because the including file may be
 * instrumented. */
#ifndef RAM_TRACE_PORT_RT_THREAD_H
#define RAM_TRACE_PORT_RT_THREAD_H

#include <rthw.h>
#include <rtthread.h>

#include "../ram_trace.h"
#include "heap_caller.h"
#include "irq_number.h"

#if !defined(RT_USING_HOOK) || defined(RT_USING_SMP)
#error "ram_trace needs RT_USING_HOOK, and a kernel without RT_USING_SMP"
#endif
#if RTTHREAD_VERSION >= 40100 && !defined(RT_HOOK_USING_FUNC_PTR)
#error "ram_trace needs RT_HOOK_USING_FUNC_PTR"
#endif

/* The number of threads that can exist at once. Each takes 16 bytes. */
#ifndef RAM_TRACE_RT_THREAD_MAX_THREADS
#define RAM_TRACE_RT_THREAD_MAX_THREADS 32
#endif

#define RAM_TRACE_RT_LOCAL RAM_TRACE_QUIET static inline
#define RAM_TRACE_RT_ID(pointer) ((uint32_t)(uintptr_t)(pointer))
#define RAM_TRACE_RT_CLASS(object) ((object)->type & ~RT_Object_Class_Static)
#define RAM_TRACE_RT_OUTER(pointer, type, member)                                                  \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define RAM_TRACE_RT_EACH(node, head)                                                              \
    for (rt_list_t *node = (head)->next; node != (head); node = node->next)
#define RAM_TRACE_RT_OBJECTS(type) (&rt_object_get_information(type)->object_list)

/* Version 5.1 moved the scheduler's fields, and stopped calling the resume hook for IPC. */
#if RTTHREAD_VERSION >= 50100
#define RAM_TRACE_RT_SILENT_WAKES 1
#define RAM_TRACE_RT_STATE(thread) (RT_SCHED_CTX(thread).stat & RT_THREAD_STAT_MASK)
#define RAM_TRACE_RT_PRIORITY(thread) RT_SCHED_PRIV(thread).current_priority
#define RAM_TRACE_RT_NODE(thread) (&RT_THREAD_LIST_NODE(thread))
#define RAM_TRACE_RT_WAITER(node) RT_THREAD_LIST_NODE_ENTRY(node)
#else
#define RAM_TRACE_RT_SILENT_WAKES 0
#define RAM_TRACE_RT_STATE(thread) ((thread)->stat & RT_THREAD_STAT_MASK)
#define RAM_TRACE_RT_PRIORITY(thread) (thread)->current_priority
#define RAM_TRACE_RT_NODE(thread) (&(thread)->tlist)
#define RAM_TRACE_RT_WAITER(node) RAM_TRACE_RT_OUTER(node, struct rt_thread, tlist)
#endif

/* What was last recorded of a thread, and what it is in the middle of. */
typedef struct {
    rt_thread_t thread;  /* null in a free entry */
    rt_object_t sending; /* a queue that was full when the thread began to send to it */
    void *resizing;      /* the block that it passed to rt_realloc() */
    uint8_t priority;
    uint8_t own_priority;
    uint8_t described : 1;
    uint8_t waiting : 1;
    uint8_t switched_out : 1; /* since the send began, */
    uint8_t send_blocked : 1; /* and to wait for room */
    uint8_t in_realloc : 1;
} RamTraceRtThread_t;

static struct {
    RamTraceRtThread_t threads[RAM_TRACE_RT_THREAD_MAX_THREADS];
    uint32_t count;              /* no entry from here on has been used */
    RamTraceRtThread_t *running; /* null if the running thread has no entry */
    rt_object_t tried;           /* the likeliest object for the next wait */
    uint32_t level;              /* of running->sending, when that thread last got the processor */
    uint32_t idled;              /* the idle thread has run since the last clock reading */
    rt_tick_t tick;              /* at the end of the last interrupt */
    rt_tick_t recorded_tick;
    rt_thread_t idle;
    rt_thread_t learning; /* the thread that is measuring the allocators' frames */
} ram_trace_rt;

/* The classes of objects that a thread can wait for, and then the threads themselves. */
static const enum rt_object_class_type ram_trace_rt_classes[] = {
#ifdef RT_USING_MUTEX
    RT_Object_Class_Mutex,
#endif
#ifdef RT_USING_SEMAPHORE
    RT_Object_Class_Semaphore,
#endif
#ifdef RT_USING_EVENT
    RT_Object_Class_Event,
#endif
#ifdef RT_USING_MAILBOX
    RT_Object_Class_MailBox,
#endif
#ifdef RT_USING_MESSAGEQUEUE
    RT_Object_Class_MessageQueue,
#endif
#ifdef RT_USING_MEMPOOL
    RT_Object_Class_MemPool,
#endif
    RT_Object_Class_Thread};

/* ---- Reading the kernel's state ---- */

/* An object in terms that do not depend on its class. */
typedef struct {
    int kind; /* a RamTraceObjectKind_t, or 0 if no thread can wait for it */
    rt_list_t *takers;
    rt_list_t *senders; /* null unless a sender can block */
    uint32_t level;
    uint32_t capacity; /* 0 if it has none */
} RamTraceRtObject_t;

RAM_TRACE_RT_LOCAL void ram_trace_rt_read(rt_object_t object, RamTraceRtObject_t *view)
{
    view->kind = 0;
    view->takers = &((struct rt_ipc_object *)object)->suspend_thread;
    view->senders = RT_NULL;
    view->level = view->capacity = 0U;
    switch (RAM_TRACE_RT_CLASS(object)) {
#ifdef RT_USING_MUTEX
    case RT_Object_Class_Mutex:
        view->kind = RAM_TRACE_MUTEX;
        break;
#endif
#ifdef RT_USING_SEMAPHORE
    case RT_Object_Class_Semaphore:
        view->kind = RAM_TRACE_SEMAPHORE;
        view->level = ((rt_sem_t)object)->value;
#if RTTHREAD_VERSION >= 50100
        view->capacity = ((rt_sem_t)object)->max_value;
#endif
        break;
#endif
#ifdef RT_USING_EVENT
    case RT_Object_Class_Event:
        view->kind = RAM_TRACE_EVENT;
        break;
#endif
#ifdef RT_USING_MAILBOX
    case RT_Object_Class_MailBox:
        view->kind = RAM_TRACE_QUEUE;
        view->senders = &((rt_mailbox_t)object)->suspend_sender_thread;
        view->level = ((rt_mailbox_t)object)->entry;
        view->capacity = ((rt_mailbox_t)object)->size;
        break;
#endif
#ifdef RT_USING_MESSAGEQUEUE
    case RT_Object_Class_MessageQueue:
        view->kind = RAM_TRACE_QUEUE;
#if RTTHREAD_VERSION >= 40002 || (RTTHREAD_VERSION >= 30104 && RTTHREAD_VERSION < 40000)
        view->senders = &((rt_mq_t)object)->suspend_sender_thread;
#endif
        view->level = ((rt_mq_t)object)->entry;
        view->capacity = ((rt_mq_t)object)->max_msgs;
        break;
#endif
#ifdef RT_USING_MEMPOOL
    case RT_Object_Class_MemPool: /* it behaves like a semaphore that counts its free blocks */
        view->kind = RAM_TRACE_SEMAPHORE;
        view->takers = &((rt_mp_t)object)->suspend_thread;
        view->level = (uint32_t)((rt_mp_t)object)->block_free_count;
        break;
#endif
    default:
        break;
    }
}

RAM_TRACE_RT_LOCAL int ram_trace_rt_can_run(rt_thread_t thread)
{
    return RAM_TRACE_RT_STATE(thread) == RT_THREAD_READY ||
           RAM_TRACE_RT_STATE(thread) == RT_THREAD_RUNNING;
}

RAM_TRACE_RT_LOCAL int ram_trace_rt_waits_for(rt_thread_t thread, rt_object_t object)
{
    RamTraceRtObject_t view;
    ram_trace_rt_read(object, &view);
    RAM_TRACE_RT_EACH(node, RAM_TRACE_RT_NODE(thread))
    {
        if (view.kind && (node == view.takers || node == view.senders))
            return 1;
    }
    return 0;
}

/* Returns the object on whose list a suspended thread is, or null. */
RAM_TRACE_RT_LOCAL rt_object_t ram_trace_rt_awaited(rt_thread_t thread)
{
    if (RAM_TRACE_RT_NODE(thread)->next == RAM_TRACE_RT_NODE(thread))
        return RT_NULL;
    if (ram_trace_rt.tried && ram_trace_rt_waits_for(thread, ram_trace_rt.tried))
        return ram_trace_rt.tried;
    for (int i = 0; ram_trace_rt_classes[i] != RT_Object_Class_Thread; i++) {
        rt_list_t *objects = RAM_TRACE_RT_OBJECTS(ram_trace_rt_classes[i]);
        RAM_TRACE_RT_EACH(node, objects)
        {
            if (ram_trace_rt_waits_for(thread, RAM_TRACE_RT_OUTER(node, struct rt_object, list)))
                return RAM_TRACE_RT_OUTER(node, struct rt_object, list);
        }
    }
    return RT_NULL;
}

/* Returns the thread whose timeouts this timer counts, or null for any other timer. */
RAM_TRACE_RT_LOCAL rt_thread_t ram_trace_rt_timer_owner(rt_timer_t timer)
{
    if (timer->timeout_func != ram_trace_rt.idle->thread_timer.timeout_func)
        return RT_NULL;
    return RAM_TRACE_RT_OUTER(timer, struct rt_thread, thread_timer);
}

/* ---- Threads ---- */

RAM_TRACE_RT_LOCAL RamTraceRtThread_t *ram_trace_rt_find(rt_thread_t thread)
{
    for (uint32_t i = 0; i < ram_trace_rt.count; i++) {
        if (ram_trace_rt.threads[i].thread == thread)
            return &ram_trace_rt.threads[i];
    }
    return RT_NULL;
}

/* Returns the entry of the thread that is calling, or null in an interrupt. */
RAM_TRACE_RT_LOCAL RamTraceRtThread_t *ram_trace_rt_self(void)
{
    return ram_trace_isr_depth() ? RT_NULL : ram_trace_rt.running;
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_add(rt_thread_t thread)
{
    RamTraceRtThread_t *entry = ram_trace_rt_find(RT_NULL);
    if (!entry && ram_trace_rt.count == RAM_TRACE_RT_THREAD_MAX_THREADS)
        return;
    if (!entry)
        entry = &ram_trace_rt.threads[ram_trace_rt.count++];
    entry->thread = thread;
    entry->sending = RT_NULL;
    entry->resizing = RT_NULL;
    entry->described = entry->waiting = entry->in_realloc = 0U;
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_end(rt_thread_t thread)
{
    RamTraceRtThread_t *entry = ram_trace_rt_find(thread);
    if (entry) {
        entry->thread = RT_NULL;
        entry->described = 0U;
        entry->resizing = RT_NULL;
    }
    ram_trace_task_end(RAM_TRACE_RT_ID(thread));
}

/* Returns the priority that a thread has without inheritance. `known` is the last that was seen. */
RAM_TRACE_RT_LOCAL uint8_t ram_trace_rt_own_priority(rt_thread_t thread, uint8_t known,
                                                     int was_lent)
{
    uint8_t priority = RAM_TRACE_RT_PRIORITY(thread);
#ifdef RT_USING_MUTEX
    rt_list_t *mutexes = RAM_TRACE_RT_OBJECTS(RT_Object_Class_Mutex);
    RAM_TRACE_RT_EACH(node, mutexes)
    {
        rt_mutex_t mutex = (rt_mutex_t)RAM_TRACE_RT_OUTER(node, struct rt_object, list);
        if (mutex->owner != thread)
            continue;
        if (was_lent)
            return known;
#if RTTHREAD_VERSION >= 50000
        if (mutex->ceiling_priority == priority)
            return known;
#endif
        RAM_TRACE_RT_EACH(waiter, &mutex->parent.suspend_thread)
        {
            if (RAM_TRACE_RT_PRIORITY(RAM_TRACE_RT_WAITER(waiter)) == priority)
                return known;
        }
    }
#endif
    (void)known;
    (void)was_lent;
    return priority;
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_check_priority(RamTraceRtThread_t *entry)
{
    uint8_t priority = RAM_TRACE_RT_PRIORITY(entry->thread);
    if (priority == entry->priority)
        return;
    int was_lent = entry->priority != entry->own_priority;
    uint8_t own = ram_trace_rt_own_priority(entry->thread, entry->own_priority, was_lent);
    if (own != entry->own_priority)
        ram_trace_task_priority(RAM_TRACE_RT_ID(entry->thread), -(int32_t)own);
    if (own == entry->own_priority || was_lent)
        ram_trace_task_inherit(RAM_TRACE_RT_ID(entry->thread), -(int32_t)priority);
    entry->priority = priority;
    entry->own_priority = own;
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_wake(rt_thread_t thread)
{
    RamTraceRtThread_t *entry = ram_trace_rt_find(thread);
    if (entry && !entry->waiting)
        return;
    if (entry)
        entry->waiting = 0U;
    ram_trace_task_ready(RAM_TRACE_RT_ID(thread));
}

/* Records the changes for which the kernel has called no hook. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_check_threads(void)
{
    RamTraceRtThread_t *end = ram_trace_rt.threads + ram_trace_rt.count;
    for (RamTraceRtThread_t *entry = ram_trace_rt.threads; entry != end; entry++) {
        if (!entry->described)
            continue;
        ram_trace_rt_check_priority(entry);
        if (entry->waiting && ram_trace_rt_can_run(entry->thread))
            ram_trace_rt_wake(entry->thread);
    }
}

/* The kernel's services wait for work for as long as there is none. */
RAM_TRACE_RT_LOCAL int ram_trace_rt_is_service(rt_thread_t thread)
{
    static const char *const names[] = {
#ifdef RT_USING_TIMER_SOFT
        "timer",
#endif
#ifdef FINSH_THREAD_NAME
        FINSH_THREAD_NAME,
#endif
#ifdef RT_USING_SYSTEM_WORKQUEUE
        "sys workq",       "sys_work",
#endif
#ifdef RT_USING_LWIP
        "tcpip",           "erx",      "etx",
#endif
#ifdef ULOG_USING_ASYNC_OUTPUT
        "ulog_async",
#endif
#ifdef RT_USING_ALARM
        "alarmsvc",
#endif
#ifdef RT_USING_SDIO
        "mmcsd_detect",
#endif
        "tshell",          "tsystem"};
    /* Kernels differ in whether a name that is cut short keeps its last byte. */
    rt_size_t length = RT_NAME_MAX > 1 ? RT_NAME_MAX - 1 : 16;
    const char *name = ((rt_object_t)thread)->name;
    for (size_t i = 0; name && i < sizeof names / sizeof *names; i++) {
        if (rt_strncmp(name, names[i], length) == 0)
            return 1;
    }
    return 0;
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_describe(RamTraceRtThread_t *entry)
{
    rt_thread_t thread = entry->thread;
    uint32_t id = RAM_TRACE_RT_ID(thread);
    entry->priority = entry->own_priority = RAM_TRACE_RT_PRIORITY(thread);
    entry->waiting = !ram_trace_rt_can_run(thread);
    entry->described = 1U;
    ram_trace_task_priority(id, -(int32_t)entry->priority);
#ifndef ARCH_CPU_STACK_GROWS_UPWARD
    ram_trace_task_stack(id, thread->stack_addr, thread->stack_size, (uint8_t)'#');
#endif
    if (thread == ram_trace_rt.idle)
        ram_trace_task_role(id, RAM_TRACE_IDLE_TASK);
    else if (ram_trace_rt_is_service(thread))
        ram_trace_task_role(id, RAM_TRACE_STANDBY_TASK);
}

/* Records why the thread that the tracer takes to be running is suspended. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_wait(rt_thread_t thread)
{
    rt_object_t object = ram_trace_rt_awaited(thread);
    if (object)
        ram_trace_task_wait(RAM_TRACE_RT_ID(object));
    else if (RAM_TRACE_RT_NODE(thread)->next != RAM_TRACE_RT_NODE(thread))
        ram_trace_task_wait(RAM_TRACE_RT_ID(thread)); /* a driver's list, such as a completion's */
    else if (thread->thread_timer.parent.flag & RT_TIMER_FLAG_ACTIVATED)
        ram_trace_task_wait(0U);
    else
        ram_trace_task_suspend(RAM_TRACE_RT_ID(thread));
}

/* ---- Objects ---- */

RAM_TRACE_RT_LOCAL void ram_trace_rt_name(rt_object_t object, int kind)
{
#if RT_NAME_MAX > 0
    char name[RT_NAME_MAX + 1]; /* a name that fills the kernel's array has no NUL */
    for (int i = 0; i < RT_NAME_MAX; i++)
        name[i] = object->name[i];
    name[RT_NAME_MAX] = '\0';
#else
    const char *name = object->name;
#endif
    if (kind)
        ram_trace_object_name(RAM_TRACE_RT_ID(object), (RamTraceObjectKind_t)kind, name);
    else
        ram_trace_task_name(RAM_TRACE_RT_ID(object), name);
}

/* Records a give that the kernel is about to make, and the wake-up that it causes. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_give(rt_object_t object, const RamTraceRtObject_t *view)
{
    int awaited = view->takers->next != view->takers;
    /* A semaphore goes straight to its first waiter, without being counted. */
    int handed = awaited && view->kind == RAM_TRACE_SEMAPHORE;
    ram_trace_object_give(RAM_TRACE_RT_ID(object), handed ? view->level : view->level + 1U);
    if (RAM_TRACE_RT_SILENT_WAKES && awaited)
        ram_trace_rt_wake(RAM_TRACE_RT_WAITER(view->takers->next));
}

#ifdef RT_USING_EVENT
RAM_TRACE_RT_LOCAL void ram_trace_rt_set_event(rt_event_t event)
{
    ram_trace_object_give(RAM_TRACE_RT_ID(event), 0U);
#if RAM_TRACE_RT_SILENT_WAKES
    RAM_TRACE_RT_EACH(node, &event->parent.suspend_thread)
    {
        rt_thread_t thread = RAM_TRACE_RT_WAITER(node);
        rt_uint32_t found = thread->event_set & event->set;
        if (thread->event_info & RT_EVENT_FLAG_AND ? found == thread->event_set : found != 0U)
            ram_trace_rt_wake(thread);
    }
#endif
}
#endif

/* The put hook runs before a send, and no hook tells how it ended. Once the running thread is past
 * a send to a full queue without having blocked, this records the outcome. The send has failed,
 * unless the thread was preempted at its start and found room when it came back. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_finish_send(void)
{
    RamTraceRtThread_t *entry = ram_trace_rt.running;
    if (!entry || !entry->sending)
        return;
    RamTraceRtObject_t view;
    ram_trace_rt_read(entry->sending, &view);
    if (view.level > ram_trace_rt.level)
        ram_trace_object_give(RAM_TRACE_RT_ID(entry->sending), view.level);
    else
        ram_trace_object_full(RAM_TRACE_RT_ID(entry->sending));
    entry->sending = RT_NULL;
}

/* A sender that has blocked goes on as soon as it has the processor again. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_continue_send(void)
{
    RamTraceRtThread_t *entry = ram_trace_rt_self();
    if (!entry || !entry->sending || !entry->switched_out)
        return;
    RamTraceRtObject_t view;
    ram_trace_rt_read(entry->sending, &view);
    ram_trace_rt.level = view.level;
    entry->switched_out = 0U;
    if (!entry->send_blocked)
        return;
    entry->send_blocked = 0U;
    if (entry->thread->error != RT_EOK)
        ram_trace_object_full(RAM_TRACE_RT_ID(entry->sending));
    else if (view.level < view.capacity)
        ram_trace_rt_give(entry->sending, &view);
    else
        return; /* another sender came first */
    entry->sending = RT_NULL;
}

/* Every hook for threads and objects starts with this, and ends by enabling interrupts again. */
RAM_TRACE_RT_LOCAL rt_base_t ram_trace_rt_begin(void)
{
    rt_base_t state = rt_hw_interrupt_disable();
    if (!ram_trace_isr_depth())
        ram_trace_rt_finish_send();
    return state;
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_send(rt_object_t queue, const RamTraceRtObject_t *view)
{
    RamTraceRtThread_t *entry = ram_trace_rt_self();
    if (view->level == 0U) /* the attach hook runs before the kernel has set the capacity */
        ram_trace_object_capacity(RAM_TRACE_RT_ID(queue), view->capacity);
    if (view->level < view->capacity) {
        ram_trace_rt_give(queue, view);
    } else if (ram_trace_isr_depth() || !view->senders) {
        ram_trace_object_full(RAM_TRACE_RT_ID(queue));
    } else if (entry) {
        entry->sending = queue;
        entry->switched_out = entry->send_blocked = 0U;
        ram_trace_rt.level = view->level;
    }
}

/* Returns whether a take or release of this object is an inner one, or a release that fails. */
RAM_TRACE_RT_LOCAL int ram_trace_rt_keeps_owner(rt_object_t object)
{
#ifdef RT_USING_MUTEX
    if (RAM_TRACE_RT_CLASS(object) == RT_Object_Class_Mutex)
        return ((rt_mutex_t)object)->hold != 1U || ((rt_mutex_t)object)->owner != rt_thread_self();
#endif
    (void)object;
    return 0;
}

/* ---- The hooks ---- */

RAM_TRACE_RT_LOCAL void ram_trace_rt_on_try(rt_object_t object)
{
    rt_base_t state = ram_trace_rt_begin();
    ram_trace_rt.tried = object;
    rt_hw_interrupt_enable(state);
}

/* The kernel also calls this and the next hook when a timer starts and stops. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_on_take(rt_object_t object)
{
    if (RAM_TRACE_RT_CLASS(object) == RT_Object_Class_Timer)
        return;
    rt_base_t state = ram_trace_rt_begin();
    RamTraceRtObject_t view;
    ram_trace_rt_read(object, &view);
    if (view.kind && !ram_trace_rt_keeps_owner(object))
        ram_trace_object_take(RAM_TRACE_RT_ID(object), view.level);
    if (RAM_TRACE_RT_SILENT_WAKES && view.senders)
        ram_trace_rt_check_threads();
    rt_hw_interrupt_enable(state);
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_on_put(rt_object_t object)
{
    if (RAM_TRACE_RT_CLASS(object) == RT_Object_Class_Timer)
        return;
    rt_base_t state = ram_trace_rt_begin();
    RamTraceRtObject_t view;
    ram_trace_rt_read(object, &view);
    ram_trace_rt.tried = object;
    if (view.kind == RAM_TRACE_QUEUE)
        ram_trace_rt_send(object, &view);
#ifdef RT_USING_EVENT
    else if (view.kind == RAM_TRACE_EVENT)
        ram_trace_rt_set_event((rt_event_t)object);
#endif
    else if (view.kind && !ram_trace_rt_keeps_owner(object) &&
             (!view.capacity || view.level < view.capacity))
        ram_trace_rt_give(object, &view);
    rt_hw_interrupt_enable(state);
}

#ifdef RT_USING_MEMPOOL
RAM_TRACE_RT_LOCAL void ram_trace_rt_on_pool_alloc(struct rt_mempool *pool, void *block)
{
    (void)block;
    ram_trace_rt_on_take(&pool->parent);
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_on_pool_free(struct rt_mempool *pool, void *block)
{
    (void)block;
    ram_trace_rt_on_put(&pool->parent);
}
#endif

/* An object has only its name and class at this point. A thread is complete once its timer is
 * attached, which unlike the hook for new threads works the same in every version. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_on_attach(rt_object_t object)
{
    rt_base_t state = ram_trace_rt_begin();
    RamTraceRtObject_t view;
    ram_trace_rt_read(object, &view);
    if (view.kind) {
        ram_trace_rt_name(object, view.kind);
    } else if (RAM_TRACE_RT_CLASS(object) == RT_Object_Class_Thread) {
        ram_trace_rt_name(object, 0);
        ram_trace_rt_add((rt_thread_t)object);
    } else if (RAM_TRACE_RT_CLASS(object) == RT_Object_Class_Timer) {
        RamTraceRtThread_t *entry =
            ram_trace_rt_find(RAM_TRACE_RT_OUTER(object, struct rt_thread, thread_timer));
        if (entry) {
            ram_trace_rt_describe(entry);
            ram_trace_task_suspend(RAM_TRACE_RT_ID(entry->thread));
        }
    }
    rt_hw_interrupt_enable(state);
}

/* A thread ends when its timer is detached. The thread's own object stays until the idle thread
 * frees it. The running thread ends at the next switch. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_on_detach(rt_object_t object)
{
    rt_base_t state = ram_trace_rt_begin();
    RamTraceRtObject_t view;
    ram_trace_rt_read(object, &view);
    if (view.kind) {
        ram_trace_rt_check_threads(); /* its waiters have just been woken */
        for (uint32_t i = 0; i < ram_trace_rt.count; i++) {
            if (ram_trace_rt.threads[i].sending == object)
                ram_trace_rt.threads[i].sending = RT_NULL;
        }
        ram_trace_rt.tried = RT_NULL;
        ram_trace_object_end(RAM_TRACE_RT_ID(object));
    } else if (RAM_TRACE_RT_CLASS(object) == RT_Object_Class_Timer) {
        rt_thread_t thread = ram_trace_rt_timer_owner((rt_timer_t)object);
        if (thread && thread != rt_thread_self())
            ram_trace_rt_end(thread);
    } else if (RAM_TRACE_RT_CLASS(object) == RT_Object_Class_Thread) {
        RamTraceRtThread_t *entry = ram_trace_rt_find((rt_thread_t)object);
        if (entry && !entry->described) /* there was no memory for its stack */
            ram_trace_rt_end(entry->thread);
    }
    rt_hw_interrupt_enable(state);
}

/* The running thread is not yet on an object's list here, so its wait is left to the switch. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_on_suspend(rt_thread_t thread)
{
    if (thread == rt_thread_self())
        return;
    rt_base_t state = ram_trace_rt_begin();
    RamTraceRtThread_t *entry = ram_trace_rt_find(thread);
    if (!ram_trace_rt_can_run(thread)) {
        if (entry)
            entry->waiting = 1U;
        ram_trace_task_suspend(RAM_TRACE_RT_ID(thread));
    }
    rt_hw_interrupt_enable(state);
}

/* From version 5.1, the thread may already have run and blocked again. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_on_resume(rt_thread_t thread)
{
    rt_base_t state = ram_trace_rt_begin();
    if (ram_trace_rt_can_run(thread))
        ram_trace_rt_wake(thread);
    rt_hw_interrupt_enable(state);
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_on_timeout(struct rt_timer *timer)
{
    rt_thread_t thread = ram_trace_rt_timer_owner(timer);
    if (!thread)
        return;
    rt_base_t state = ram_trace_rt_begin();
    ram_trace_rt_wake(thread);
    rt_hw_interrupt_enable(state);
}

/* The scheduler calls this with interrupts disabled. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_on_switch(rt_thread_t from, rt_thread_t to)
{
    RamTraceRtThread_t *entry = ram_trace_rt.running;
    if (entry && entry->sending) {
        entry->switched_out = 1U;
        if (!ram_trace_rt_can_run(from) && ram_trace_rt_waits_for(from, entry->sending))
            entry->send_blocked = 1U;
        else if (!ram_trace_isr_depth())
            ram_trace_rt_finish_send();
    }
    ram_trace_rt_check_threads();
    if (RAM_TRACE_RT_STATE(from) == RT_THREAD_CLOSE) {
        ram_trace_rt_end(from);
    } else if (!ram_trace_rt_can_run(from)) {
        if (entry)
            entry->waiting = 1U;
        ram_trace_rt_wait(from);
    }
    ram_trace_task_switch(RAM_TRACE_RT_ID(to));
    ram_trace_rt.idled |= from == ram_trace_rt.idle;
    ram_trace_rt.running = ram_trace_rt_find(to);
    if (!ram_trace_rt.running)
        ram_trace_mark("RAM_TRACE_RT_THREAD_MAX_THREADS is too small");
    ram_trace_rt_continue_send();
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_on_enter(void)
{
    ram_trace_isr_enter(RAM_TRACE_IRQ_NUMBER());
}

/* The clock is read only as the tick advances: after an idle time, and every 16 ticks otherwise. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_on_leave(void)
{
    rt_base_t state = rt_hw_interrupt_disable();
    rt_tick_t tick = rt_tick_get();
    if (tick != ram_trace_rt.tick &&
        (ram_trace_rt.idled || tick - ram_trace_rt.recorded_tick >= 16U)) {
        ram_trace_clock((uint32_t)tick, RT_TICK_PER_SECOND);
        ram_trace_rt.recorded_tick = tick;
        ram_trace_rt.idled = 0U;
    }
    ram_trace_rt.tick = tick;
    ram_trace_isr_exit();
    ram_trace_rt_continue_send();
    rt_hw_interrupt_enable(state);
}

/* ---- The heap ---- */

#ifdef RT_USING_HEAP

/* Before version 4.1, the allocator that is built on memheaps has no hooks. */
#if RTTHREAD_VERSION < 40100 && defined(RT_USING_MEMHEAP_AS_HEAP)
#define RAM_TRACE_RT_HEAP_HOOKS 0
#else
#define RAM_TRACE_RT_HEAP_HOOKS 1
#endif

/* The blocks that the port allocates to learn from are not recorded. */
RAM_TRACE_RT_LOCAL int ram_trace_rt_is_learning(void)
{
    return ram_trace_rt.learning && ram_trace_rt.learning == rt_thread_self() &&
           !rt_interrupt_get_nest();
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_allocated(void *block, rt_size_t size, const void *caller)
{
    rt_base_t state = rt_hw_interrupt_disable();
    RamTraceRtThread_t *self = ram_trace_rt_self();
    if ((!self || !self->in_realloc) && !ram_trace_rt_is_learning()) {
        /* A thread that was preempted in rt_realloc() may have just given this block up. */
        for (uint32_t i = 0; block && i < ram_trace_rt.count; i++) {
            if (ram_trace_rt.threads[i].resizing == block) {
                ram_trace_rt.threads[i].resizing = RT_NULL;
                ram_trace_free(RAM_TRACE_RT_ID(block));
            }
        }
        ram_trace_alloc_from(RAM_TRACE_RT_ID(block), (uint32_t)size, caller);
    }
    rt_hw_interrupt_enable(state);
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_freed(void *block)
{
    RamTraceRtThread_t *self = ram_trace_rt_self();
    if (block && (!self || !self->in_realloc) && !ram_trace_rt_is_learning())
        ram_trace_free(RAM_TRACE_RT_ID(block));
}

/* Some of the kernel's allocators call the hooks from inside rt_realloc() and others do not, so the
 * hooks are ignored between these two. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_begin_realloc(void *block)
{
    rt_base_t state = rt_hw_interrupt_disable();
    RamTraceRtThread_t *self = ram_trace_rt_self();
    if (self) {
        self->resizing = block;
        self->in_realloc = 1U;
    } else {
        ram_trace_rt_freed(block);
    }
    rt_hw_interrupt_enable(state);
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_end_realloc(void *block, rt_size_t size, const void *caller)
{
    rt_base_t state = rt_hw_interrupt_disable();
    RamTraceRtThread_t *self = ram_trace_rt_self();
    if (self) {
        self->in_realloc = 0U;
        if (block || !size)
            ram_trace_rt_freed(self->resizing);
        self->resizing = RT_NULL;
    }
    if (size)
        ram_trace_rt_allocated(block, size, caller);
    rt_hw_interrupt_enable(state);
}

#if RTTHREAD_VERSION >= 50100
RAM_TRACE_RT_LOCAL void ram_trace_rt_on_malloc(void **block, rt_size_t size)
{
    ram_trace_rt_allocated(*block, size, RAM_TRACE_CALLER(ram_trace_rt_is_learning()));
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_on_free(void **block)
{
    ram_trace_rt_freed(*block);
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_on_realloc(void **block, rt_size_t size)
{
    (void)size;
    ram_trace_rt_begin_realloc(*block);
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_on_reallocated(void **block, rt_size_t size)
{
    ram_trace_rt_end_realloc(*block, size, RAM_TRACE_CALLER(ram_trace_rt_is_learning()));
}
#else
RAM_TRACE_RT_LOCAL void ram_trace_rt_on_malloc(void *block, rt_size_t size)
{
    ram_trace_rt_allocated(block, size, RAM_TRACE_CALLER(ram_trace_rt_is_learning()));
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_on_free(void *block)
{
    ram_trace_rt_freed(block);
}
#endif

/* Before version 5.1, rt_realloc() has no hook. To record it, define RAM_TRACE_LINKER_WRAP and link
 * with -Wl,--wrap=rt_realloc. */
#ifdef RAM_TRACE_LINKER_WRAP
#ifdef __cplusplus
extern "C" {
#endif
void *__real_rt_realloc(void *old, rt_size_t size);
RAM_TRACE_QUIET void *__wrap_rt_realloc(void *old, rt_size_t size);

__attribute__((used)) void *__wrap_rt_realloc(void *old, rt_size_t size)
{
    if (RTTHREAD_VERSION >= 50100 || !RAM_TRACE_RT_HEAP_HOOKS || !ram_trace_rt_self())
        return __real_rt_realloc(old, size);
    ram_trace_rt_begin_realloc(old);
    void *block = __real_rt_realloc(old, size);
    ram_trace_rt_end_realloc(block, size, __builtin_return_address(0));
    return block;
}
#ifdef __cplusplus
}
#endif
#endif

RAM_TRACE_RT_LOCAL void ram_trace_rt_attach_heap(void)
{
#if RAM_TRACE_RT_HEAP_HOOKS
    ram_trace_rt.learning = rt_thread_self();
    rt_malloc_sethook(ram_trace_rt_on_malloc);
    rt_free_sethook(ram_trace_rt_on_free);
#if RTTHREAD_VERSION >= 50100
    rt_realloc_set_entry_hook(ram_trace_rt_on_realloc);
    rt_realloc_set_exit_hook(ram_trace_rt_on_reallocated);
#endif
    void *block = ram_trace_caller_learn((void (*)(void))rt_malloc, 4U, 0U, 0U);
    void *larger = ram_trace_caller_learn((void (*)(void))rt_realloc, (uintptr_t)block, 32U, 0U);
    rt_free(larger ? larger : block);
    rt_free(ram_trace_caller_learn((void (*)(void))rt_calloc, 1U, 4U, 0U));
    rt_free(ram_trace_caller_learn((void (*)(void))rt_strdup, (uintptr_t) "", 0U, 0U));
    block = ram_trace_caller_learn((void (*)(void))rt_malloc_align, 4U, 8U, 0U);
    if (block)
        rt_free_align(block);
    ram_trace_rt.learning = RT_NULL;
#endif
}

#else
#define ram_trace_rt_attach_heap() ((void)0)
#endif

/* ---- Attaching ---- */

/* Records the mutexes that a thread already holds, and what it already waits for. The tracer takes
 * both only from the running task, so this switches to the thread in the tracer alone. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_adopt(rt_thread_t thread)
{
    uint32_t id = RAM_TRACE_RT_ID(thread);
    ram_trace_rt_name((rt_object_t)thread, 0);
    ram_trace_rt_add(thread);
    RamTraceRtThread_t *entry = ram_trace_rt_find(thread);
    if (entry)
        ram_trace_rt_describe(entry);
    if (ram_trace_rt_can_run(thread))
        ram_trace_task_ready(id);
#ifdef RT_USING_MUTEX
    rt_list_t *mutexes = RAM_TRACE_RT_OBJECTS(RT_Object_Class_Mutex);
    RAM_TRACE_RT_EACH(node, mutexes)
    {
        rt_mutex_t mutex = (rt_mutex_t)RAM_TRACE_RT_OUTER(node, struct rt_object, list);
        if (mutex->owner != thread)
            continue;
        ram_trace_task_switch(id);
        ram_trace_object_take(RAM_TRACE_RT_ID(mutex), 0U);
#if RTTHREAD_VERSION >= 50100
        uint8_t own = ram_trace_rt_own_priority(thread, RT_SCHED_PRIV(thread).init_priority, 0);
#elif RTTHREAD_VERSION >= 50000
        uint8_t own = ram_trace_rt_own_priority(thread, thread->init_priority, 0);
#else
        uint8_t own = ram_trace_rt_own_priority(thread, mutex->original_priority, 0);
#endif
        if (entry && own > entry->own_priority) {
            entry->own_priority = own;
            ram_trace_task_priority(id, -(int32_t)own);
            ram_trace_task_inherit(id, -(int32_t)entry->priority);
        }
    }
#endif
    if (!ram_trace_rt_can_run(thread) && ram_trace_rt_awaited(thread)) {
        ram_trace_task_switch(id);
        ram_trace_rt_wait(thread);
    } else if (!ram_trace_rt_can_run(thread)) {
        ram_trace_task_suspend(id);
    }
    ram_trace_task_switch(RAM_TRACE_RT_ID(rt_thread_self()));
}

RAM_TRACE_RT_LOCAL void ram_trace_rt_set_hooks(void)
{
    rt_interrupt_enter_sethook(ram_trace_rt_on_enter);
    rt_interrupt_leave_sethook(ram_trace_rt_on_leave);
    rt_scheduler_sethook(ram_trace_rt_on_switch);
    rt_thread_suspend_sethook(ram_trace_rt_on_suspend);
    rt_thread_resume_sethook(ram_trace_rt_on_resume);
    rt_timer_enter_sethook(ram_trace_rt_on_timeout);
    rt_object_attach_sethook(ram_trace_rt_on_attach);
    rt_object_detach_sethook(ram_trace_rt_on_detach);
    rt_object_trytake_sethook(ram_trace_rt_on_try);
    rt_object_take_sethook(ram_trace_rt_on_take);
    rt_object_put_sethook(ram_trace_rt_on_put);
#ifdef RT_USING_MEMPOOL
    rt_mp_alloc_sethook(ram_trace_rt_on_pool_alloc);
    rt_mp_free_sethook(ram_trace_rt_on_pool_free);
#endif
}

/* Replaces the kernel's hooks, and records the threads and objects that already exist. */
RAM_TRACE_RT_LOCAL void ram_trace_rt_thread_attach(void)
{
    if (!RAM_TRACE_ENABLED)
        return;
    ram_trace_rt_attach_heap();
    rt_base_t state = rt_hw_interrupt_disable();
    ram_trace_rt.count = 0U;
    ram_trace_rt.idle = rt_thread_idle_gethandler();
    ram_trace_rt.tick = rt_tick_get();
    ram_trace_task_switch(RAM_TRACE_RT_ID(rt_thread_self()));
    for (size_t i = 0; i < sizeof ram_trace_rt_classes / sizeof *ram_trace_rt_classes; i++) {
        rt_list_t *objects = RAM_TRACE_RT_OBJECTS(ram_trace_rt_classes[i]);
        for (rt_list_t *node = objects->prev; node != objects;
             node = node->prev) { /* oldest first */
            rt_object_t object = RAM_TRACE_RT_OUTER(node, struct rt_object, list);
            RamTraceRtObject_t view;
            ram_trace_rt_read(object, &view);
            if (view.kind)
                ram_trace_rt_name(object, view.kind);
            else if (RAM_TRACE_RT_STATE((rt_thread_t)object) != RT_THREAD_CLOSE)
                ram_trace_rt_adopt((rt_thread_t)object);
            if (view.kind == RAM_TRACE_QUEUE)
                ram_trace_object_capacity(RAM_TRACE_RT_ID(object), view.capacity);
        }
    }
    ram_trace_rt.running = ram_trace_rt_find(rt_thread_self());
    ram_trace_rt_set_hooks();
    rt_hw_interrupt_enable(state);
}

#endif
