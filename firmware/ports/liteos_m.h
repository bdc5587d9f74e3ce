/* Hooks for OpenHarmony's LiteOS-M. Include this in one file, and call ram_trace_liteos_attach()
 * after LOS_KernelInit() and before ram_trace_start(). It needs LOSCFG_DEBUG_HOOK. Priority N is
 * recorded as -N. The id of a task or an object is the address of its control block.
 *
 * The kernel has no hook for the end of a wait, or for the release of a mutex that has no waiter.
 * So the port remembers what each task waits for and holds, and compares that with the kernel's own
 * state.
 *
 * Nothing here calls the kernel's inline functions, because the including file may be
 * instrumented. */
#ifndef RAM_TRACE_PORT_LITEOS_M_H
#define RAM_TRACE_PORT_LITEOS_M_H

#include "los_hook.h"
#include "los_interrupt.h"
#include "los_memory.h"
#include "los_sched.h"
#include "los_tick.h"

#include "../ram_trace.h"
#include "heap_caller.h"

#if LOSCFG_DEBUG_HOOK != 1
#error "ram_trace needs LOSCFG_DEBUG_HOOK"
#endif

#define RAM_TRACE_LOS_LOCAL RAM_TRACE_QUIET static inline
#define RAM_TRACE_LOS_ID(pointer) ((uint32_t)(uintptr_t)(pointer))
#define RAM_TRACE_LOS_INDEX(pointer, array)                                                        \
    (((uintptr_t)(pointer) - (uintptr_t)(array)) / sizeof *(array))
#define RAM_TRACE_LOS_TASKS (LOSCFG_BASE_CORE_TSK_LIMIT + 1U) /* with the idle task */
#define RAM_TRACE_LOS_BLOCKED (OS_TASK_STATUS_PEND | OS_TASK_STATUS_DELAY | OS_TASK_STATUS_SUSPEND)
#ifdef OS_ALL_IPC_QUEUE_LIMIT
#define RAM_TRACE_LOS_QUEUES (OS_ALL_IPC_QUEUE_LIMIT)
#else
#define RAM_TRACE_LOS_QUEUES LOSCFG_BASE_IPC_QUEUE_LIMIT
#endif

/* On a Cortex-M, the kernel numbers its interrupts from the start of the vector table. */
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define RAM_TRACE_LOS_FIRST_IRQ 16
#else
#define RAM_TRACE_LOS_FIRST_IRQ 0
#endif

typedef enum {
    RAM_TRACE_LOS_NOTHING,
    RAM_TRACE_LOS_MUTEX,
    RAM_TRACE_LOS_SEMAPHORE,
    RAM_TRACE_LOS_READ,
    RAM_TRACE_LOS_WRITE,
    RAM_TRACE_LOS_EVENT
} RamTraceLosWait_t;

/* What was last recorded of a task, and what it is in the middle of. */
typedef struct {
    const void *object; /* the one that it last asked for */
    uint16_t held;      /* the number of its mutexes */
    uint8_t priority;
    uint8_t wait; /* a RamTraceLosWait_t: what is left to record when it runs again */
    uint8_t waiting;
    uint8_t posted; /* the post of the semaphore that woke it has been recorded */
} RamTraceLosTask_t;

static struct {
    RamTraceLosTask_t tasks[RAM_TRACE_LOS_TASKS];
#if LOSCFG_BASE_IPC_MUX == 1
    const LosTaskCB *holders[LOSCFG_BASE_IPC_MUX_LIMIT];
#endif
    const LosTaskCB *running; /* null until the scheduler has started */
    uint32_t interrupts;      /* since the last clock reading */
    uint32_t ending;          /* the running task has deleted itself */
    uint32_t attached;
    uint32_t heap_muted; /* the heap's hooks are to record nothing */
} ram_trace_los;

#define RAM_TRACE_LOS_ENTRY(task) (&ram_trace_los.tasks[(task)->taskID])

/* ---- Objects ---- */

/* The kernel has no names for most objects, so they are named by their handles. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_name(const void *object, RamTraceObjectKind_t kind,
                                            const char *prefix, uint32_t handle)
{
    char name[20];
    size_t length = 0;
    while (*prefix)
        name[length++] = *prefix++;
    for (uint32_t rest = handle; rest >= 10U; rest /= 10U)
        length++;
    name[++length] = '\0';
    do {
        name[--length] = (char)('0' + handle % 10U);
        handle /= 10U;
    } while (handle);
    ram_trace_object_name(RAM_TRACE_LOS_ID(object), kind, name);
}

#if LOSCFG_BASE_IPC_MUX == 1
RAM_TRACE_LOS_LOCAL void ram_trace_los_take_mutex(const LosMuxCB *mutex)
{
    ram_trace_los.holders[mutex->muxID] = mutex->owner;
    RAM_TRACE_LOS_ENTRY(mutex->owner)->held++;
    ram_trace_object_take(RAM_TRACE_LOS_ID(mutex), 0U);
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_give_mutex(uint32_t handle)
{
    RAM_TRACE_LOS_ENTRY(ram_trace_los.holders[handle])->held--;
    ram_trace_los.holders[handle] = NULL;
    ram_trace_object_give(RAM_TRACE_LOS_ID(GET_MUX(handle)), 1U);
}
#endif

/* Records what has happened without a hook: the start of the first task, and the mutexes that the
 * running task has released. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_catch_up(void)
{
    if (!ram_trace_los.running && g_taskScheduled) {
        ram_trace_los.running = g_losTask.runTask;
        ram_trace_task_switch(RAM_TRACE_LOS_ID(ram_trace_los.running));
    }
#if LOSCFG_BASE_IPC_MUX == 1
    const LosTaskCB *task = ram_trace_los.running;
    uint32_t left = task && !ram_trace_isr_depth() ? RAM_TRACE_LOS_ENTRY(task)->held : 0U;
    for (uint32_t i = 0; left && i < LOSCFG_BASE_IPC_MUX_LIMIT; i++) {
        if (ram_trace_los.holders[i] != task)
            continue;
        left--;
        if (GET_MUX(i)->owner != task || GET_MUX(i)->muxCount == 0U)
            ram_trace_los_give_mutex(i);
    }
#endif
}

/* Every hook starts with this, and ends by restoring interrupts. */
RAM_TRACE_LOS_LOCAL UINT32 ram_trace_los_begin(void)
{
    UINT32 state = (UINT32)LOS_IntLock();
    ram_trace_los_catch_up();
    return state;
}

/* Returns the entry of the task that is calling, or null if it is no task. */
RAM_TRACE_LOS_LOCAL RamTraceLosTask_t *ram_trace_los_self(void)
{
    if (ram_trace_isr_depth() || !ram_trace_los.running)
        return NULL;
    return RAM_TRACE_LOS_ENTRY(ram_trace_los.running);
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_end_object(const void *object)
{
    UINT32 state = ram_trace_los_begin();
    for (uint32_t i = 0; i < RAM_TRACE_LOS_TASKS; i++) {
        if (ram_trace_los.tasks[i].object == object)
            ram_trace_los.tasks[i].wait = RAM_TRACE_LOS_NOTHING;
    }
    ram_trace_object_end(RAM_TRACE_LOS_ID(object));
    LOS_IntRestore(state);
}

#if LOSCFG_BASE_IPC_MUX == 1
RAM_TRACE_LOS_LOCAL void ram_trace_los_on_mutex_create(const LosMuxCB *mutex)
{
    ram_trace_los_name(mutex, RAM_TRACE_MUTEX, "mutex-", mutex->muxID);
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_mutex_delete(const LosMuxCB *mutex)
{
    ram_trace_los_end_object(mutex);
}

/* This runs once the task has the mutex, or is on its list. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_on_mutex_pend(const LosMuxCB *mutex, UINT32 timeout)
{
    (void)timeout;
    UINT32 state = ram_trace_los_begin();
    RamTraceLosTask_t *self = ram_trace_los_self();
    if (self && mutex->owner != ram_trace_los.running) {
        self->wait = RAM_TRACE_LOS_MUTEX;
    } else if (self && mutex->muxCount == 1U) {
        if (ram_trace_los.holders[mutex->muxID]) /* released, and taken again at once */
            ram_trace_los_give_mutex(mutex->muxID);
        ram_trace_los_take_mutex(mutex);
    }
    LOS_IntRestore(state);
}
#endif

#if LOSCFG_BASE_IPC_SEM == 1
RAM_TRACE_LOS_LOCAL void ram_trace_los_on_sem_create(const LosSemCB *semaphore)
{
    ram_trace_los_name(semaphore, RAM_TRACE_SEMAPHORE, "semaphore-", semaphore->semID);
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_sem_delete(const LosSemCB *semaphore)
{
    ram_trace_los_end_object(semaphore);
}

/* This runs once the task has the semaphore, or is on its list. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_on_sem_pend(const LosSemCB *semaphore, const LosTaskCB *task,
                                                   UINT32 timeout)
{
    (void)timeout;
    UINT32 state = ram_trace_los_begin();
    if (task->taskStatus & OS_TASK_STATUS_PEND)
        RAM_TRACE_LOS_ENTRY(task)->wait = RAM_TRACE_LOS_SEMAPHORE;
    else if (!(task->taskStatus & OS_TASK_STATUS_TIMEOUT))
        ram_trace_object_take(RAM_TRACE_LOS_ID(semaphore), semaphore->semCount);
    LOS_IntRestore(state);
}

/* A post that woke a task was recorded before the wake-up. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_on_sem_post(const LosSemCB *semaphore,
                                                   const LosTaskCB *woken)
{
    UINT32 state = ram_trace_los_begin();
    if (!woken || !RAM_TRACE_LOS_ENTRY(woken)->posted)
        ram_trace_object_give(RAM_TRACE_LOS_ID(semaphore), semaphore->semCount);
    if (woken)
        RAM_TRACE_LOS_ENTRY(woken)->posted = 0U;
    LOS_IntRestore(state);
}
#endif

#if LOSCFG_BASE_IPC_QUEUE == 1
/* An item that has been promised to a woken reader is in neither of the kernel's two counts. */
#define RAM_TRACE_LOS_FILLED(queue)                                                                \
    ((uint32_t)(queue)->queueLen - (queue)->readWriteableCnt[OS_QUEUE_WRITE])

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_queue_create(const LosQueueCB *queue)
{
#ifdef OS_ALL_IPC_QUEUE_LIMIT /* both came with OpenHarmony 3.2 */
    const char *name = (const char *)queue->queueName;
#else
    const char *name = NULL;
#endif
    if (name && *name)
        ram_trace_object_name(RAM_TRACE_LOS_ID(queue), RAM_TRACE_QUEUE, name);
    else
        ram_trace_los_name(queue, RAM_TRACE_QUEUE, "queue-", queue->queueID);
    ram_trace_object_capacity(RAM_TRACE_LOS_ID(queue), queue->queueLen);
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_queue_delete(const LosQueueCB *queue)
{
    ram_trace_los_end_object(queue);
}

/* This runs before a read or a write. One that blocks is recorded when the task runs again. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_on_queue(const LosQueueCB *queue, UINT32 operation,
                                                UINT32 size, UINT32 timeout)
{
    int reading = OS_QUEUE_IS_READ(operation);
    if (queue->queueState == OS_QUEUE_UNUSED ||
        (!reading && size > queue->queueSize - sizeof(UINT32)))
        return;
    UINT32 state = ram_trace_los_begin();
    RamTraceLosTask_t *self = ram_trace_los_self();
    if (self)
        self->object = queue;
    uint32_t available = queue->readWriteableCnt[reading ? OS_QUEUE_READ : OS_QUEUE_WRITE];
    if (available && reading)
        ram_trace_object_take(RAM_TRACE_LOS_ID(queue), available - 1U);
    else if (available)
        ram_trace_object_give(RAM_TRACE_LOS_ID(queue), RAM_TRACE_LOS_FILLED(queue) + 1U);
    else if (!reading && (timeout == LOS_NO_WAIT || g_losTaskLock))
        ram_trace_object_full(RAM_TRACE_LOS_ID(queue));
    LOS_IntRestore(state);
}

/* Kernels before OpenHarmony 4 lack these two hooks, and no macro tells the version. */
#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak)) UINT32 LOS_HOOK_TYPE_QUEUE_READ_COPY_RegHook(LOS_HOOK_TYPE_QUEUE_READ_FN);
__attribute__((weak)) UINT32 LOS_HOOK_TYPE_QUEUE_WRITE_COPY_RegHook(LOS_HOOK_TYPE_QUEUE_WRITE_FN);
#ifdef __cplusplus
}
#endif
#endif

/* Each task has an event in its control block, which would only use up the tracer's table. */
RAM_TRACE_LOS_LOCAL int ram_trace_los_is_in_task(const void *address)
{
    return RAM_TRACE_LOS_INDEX(address, g_taskCBArray) < RAM_TRACE_LOS_TASKS;
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_event_init(PEVENT_CB_S event)
{
    if (!ram_trace_los_is_in_task(event))
        ram_trace_object_name(RAM_TRACE_LOS_ID(event), RAM_TRACE_EVENT, NULL);
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_event_destroy(PEVENT_CB_S event)
{
    if (!ram_trace_los_is_in_task(event))
        ram_trace_los_end_object(event);
}

/* This does not tell whether the read succeeds, so only a read that had to wait is a take. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_on_event_read(PEVENT_CB_S event, UINT32 mask, UINT32 mode,
                                                     UINT32 timeout)
{
    (void)mask;
    (void)mode;
    (void)timeout;
    UINT32 state = ram_trace_los_begin();
    RamTraceLosTask_t *self = ram_trace_los_self();
    if (self)
        self->object = event;
    ram_trace_los_on_event_init(event); /* the kernel has no list of those that already existed */
    LOS_IntRestore(state);
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_event_write(PEVENT_CB_S event, UINT32 bits)
{
    (void)bits;
    UINT32 state = ram_trace_los_begin();
    if (!ram_trace_los_is_in_task(event))
        ram_trace_object_give(RAM_TRACE_LOS_ID(event), 0U);
    LOS_IntRestore(state);
}

/* ---- Waits ---- */

/* Returns the head of the list on which a task waits, which is the one node that is no task's. */
RAM_TRACE_LOS_LOCAL const LOS_DL_LIST *ram_trace_los_wait_list(const LosTaskCB *task)
{
    const LOS_DL_LIST *node = task->pendList.pstNext;
    while (ram_trace_los_is_in_task(node) &&
           node == &g_taskCBArray[RAM_TRACE_LOS_INDEX(node, g_taskCBArray)].pendList)
        node = node->pstNext;
    return node;
}

/* Finds the object that a list belongs to. `*object` is the likeliest one, or null, and is left
 * null if the list is no object's. */
RAM_TRACE_LOS_LOCAL RamTraceLosWait_t ram_trace_los_awaited(const LOS_DL_LIST *list,
                                                            const void **object)
{
    const void *likeliest = *object;
#if LOSCFG_BASE_IPC_MUX == 1
    if (RAM_TRACE_LOS_INDEX(list, g_allMux) < LOSCFG_BASE_IPC_MUX_LIMIT) {
        *object = (const char *)list - offsetof(LosMuxCB, muxList);
        return RAM_TRACE_LOS_MUTEX;
    }
#endif
#if LOSCFG_BASE_IPC_SEM == 1
    if (RAM_TRACE_LOS_INDEX(list, g_allSem) < LOSCFG_BASE_IPC_SEM_LIMIT) {
        *object = (const char *)list - offsetof(LosSemCB, semList);
        return RAM_TRACE_LOS_SEMAPHORE;
    }
#endif
    *object = NULL;
    if (ram_trace_los_is_in_task(list)) /* to join a task, or for a task's own event */
        return RAM_TRACE_LOS_NOTHING;
    const char *event = (const char *)list - offsetof(EVENT_CB_S, stEventList);
#if LOSCFG_BASE_IPC_QUEUE == 1
    for (uint32_t i = 0; event != likeliest && i < RAM_TRACE_LOS_QUEUES; i++) {
        const LosQueueCB *queue = GET_QUEUE_HANDLE(i);
        if (RAM_TRACE_LOS_INDEX(list, queue) != 0U)
            continue;
        *object = queue;
        return list == &queue->readWriteList[OS_QUEUE_READ]    ? RAM_TRACE_LOS_READ
               : list == &queue->readWriteList[OS_QUEUE_WRITE] ? RAM_TRACE_LOS_WRITE
                                                               : RAM_TRACE_LOS_NOTHING;
    }
#endif
#if defined(LOSCFG_KERNEL_SIGNAL) && LOSCFG_KERNEL_SIGNAL == 1
    if (event != likeliest) /* the only other list is that of the tasks that wait for a signal */
        return RAM_TRACE_LOS_NOTHING;
#endif
    (void)likeliest;
    *object = event;
    return RAM_TRACE_LOS_EVENT;
}

/* Records why the task that the tracer takes to be running is blocked. */
RAM_TRACE_LOS_LOCAL RamTraceLosWait_t ram_trace_los_wait(const LosTaskCB *task)
{
    RamTraceLosTask_t *entry = RAM_TRACE_LOS_ENTRY(task);
    RamTraceLosWait_t wait = RAM_TRACE_LOS_NOTHING;
    entry->waiting = 1U;
    if (task->taskStatus & OS_TASK_STATUS_PEND) {
        wait = ram_trace_los_awaited(ram_trace_los_wait_list(task), &entry->object);
        ram_trace_task_wait(entry->object ? RAM_TRACE_LOS_ID(entry->object)
                                          : RAM_TRACE_LOS_ID(task));
    } else if (task->taskStatus & OS_TASK_STATUS_DELAY) {
        ram_trace_task_wait(0U);
    } else {
        ram_trace_task_suspend(RAM_TRACE_LOS_ID(task));
    }
    return wait;
}

/* Records how the wait of a task ended, as that task runs again. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_finish_wait(const LosTaskCB *task)
{
    RamTraceLosTask_t *entry = RAM_TRACE_LOS_ENTRY(task);
    uint32_t id = RAM_TRACE_LOS_ID(entry->object);
    uint8_t wait = entry->wait;
    entry->wait = RAM_TRACE_LOS_NOTHING;
    if (task->taskStatus & OS_TASK_STATUS_TIMEOUT) {
        if (wait == RAM_TRACE_LOS_WRITE)
            ram_trace_object_full(id);
        return;
    }
    switch (wait) {
#if LOSCFG_BASE_IPC_MUX == 1
    case RAM_TRACE_LOS_MUTEX:
        ram_trace_los_take_mutex((const LosMuxCB *)entry->object);
        break;
#endif
#if LOSCFG_BASE_IPC_SEM == 1
    case RAM_TRACE_LOS_SEMAPHORE:
        ram_trace_object_take(id, ((const LosSemCB *)entry->object)->semCount);
        break;
#endif
#if LOSCFG_BASE_IPC_QUEUE == 1
    case RAM_TRACE_LOS_READ:
        ram_trace_object_take(id,
                              ((const LosQueueCB *)entry->object)->readWriteableCnt[OS_QUEUE_READ]);
        break;
    case RAM_TRACE_LOS_WRITE:
        ram_trace_object_give(id, RAM_TRACE_LOS_FILLED((const LosQueueCB *)entry->object));
        break;
#endif
    case RAM_TRACE_LOS_EVENT:
        ram_trace_object_take(id, 0U);
        break;
    default:
        break;
    }
}

/* ---- Tasks ---- */

/* Returns whether the kernel is changing a task's priority because of a mutex. */
RAM_TRACE_LOS_LOCAL int ram_trace_los_is_inheriting(const LosTaskCB *task)
{
#if LOSCFG_BASE_IPC_MUX == 1
    const LosTaskCB *running = g_losTask.runTask;
    if (task != running) /* it is lent by a task that is about to wait */
        return running->taskMux && ((const LosMuxCB *)running->taskMux)->owner == task;
    for (uint32_t i = 0; i < LOSCFG_BASE_IPC_MUX_LIMIT; i++) {
        if (GET_MUX(i)->owner == task && GET_MUX(i)->muxCount == 0U) /* it is being released */
            return 1;
    }
#endif
    (void)task;
    return 0;
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_check_priority(const LosTaskCB *task)
{
    RamTraceLosTask_t *entry = RAM_TRACE_LOS_ENTRY(task);
    if (task->priority == entry->priority)
        return;
    entry->priority = (uint8_t)task->priority;
    if (ram_trace_los_is_inheriting(task))
        ram_trace_task_inherit(RAM_TRACE_LOS_ID(task), -(int32_t)task->priority);
    else
        ram_trace_task_priority(RAM_TRACE_LOS_ID(task), -(int32_t)task->priority);
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_priority(const LosTaskCB *task, UINT32 priority)
{
    (void)priority;
    UINT32 state = ram_trace_los_begin();
    ram_trace_los_check_priority(task);
    LOS_IntRestore(state);
}

RAM_TRACE_LOS_LOCAL int ram_trace_los_starts_with(const char *name, const char *prefix)
{
    while (*prefix && *name == *prefix) {
        name++;
        prefix++;
    }
    return !*prefix;
}

/* The kernel's services wait for work for as long as there is none. */
RAM_TRACE_LOS_LOCAL int ram_trace_los_is_service(const char *name)
{
    static const char *const names[] = {"Swt_Task", "ShellTaskEntry", "TraceAgent", "tcpip_thread"};
    for (size_t i = 0; name && i < sizeof names / sizeof *names; i++) {
        if (ram_trace_los_starts_with(name, names[i]))
            return 1;
    }
    return 0;
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_describe(const LosTaskCB *task)
{
    uint32_t id = RAM_TRACE_LOS_ID(task);
    RamTraceLosTask_t *entry = RAM_TRACE_LOS_ENTRY(task);
    entry->object = NULL;
    entry->priority = (uint8_t)task->priority;
    entry->wait = RAM_TRACE_LOS_NOTHING;
    entry->waiting = (task->taskStatus & RAM_TRACE_LOS_BLOCKED) != 0U;
    ram_trace_task_name(id, task->taskName);
    ram_trace_task_priority(id, -(int32_t)task->priority);
    /* The lowest word of a stack holds a guard value instead of the fill. */
    ram_trace_task_stack(id, (const void *)(uintptr_t)(task->topOfStack + 4U), task->stackSize - 4U,
                         (uint8_t)OS_TASK_STACK_INIT);
    if (task->taskID == g_idleTaskID)
        ram_trace_task_role(id, RAM_TRACE_IDLE_TASK);
    else if (ram_trace_los_is_service(task->taskName))
        ram_trace_task_role(id, RAM_TRACE_STANDBY_TASK);
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_create(const LosTaskCB *task)
{
    UINT32 state = ram_trace_los_begin();
    ram_trace_los_describe(task);
    ram_trace_task_suspend(RAM_TRACE_LOS_ID(task));
    LOS_IntRestore(state);
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_end(const LosTaskCB *task)
{
#if LOSCFG_BASE_IPC_MUX == 1
    for (uint32_t i = 0; i < LOSCFG_BASE_IPC_MUX_LIMIT; i++) {
        if (ram_trace_los.holders[i] == task)
            ram_trace_los.holders[i] = NULL;
    }
#endif
    RAM_TRACE_LOS_ENTRY(task)->held = 0U;
    ram_trace_task_end(RAM_TRACE_LOS_ID(task));
}

/* The running task ends at the next switch, because it may still wake a task that joins it. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_on_delete(const LosTaskCB *task)
{
    UINT32 state = ram_trace_los_begin();
    if (task == ram_trace_los.running)
        ram_trace_los.ending = 1U;
    else
        ram_trace_los_end(task);
    LOS_IntRestore(state);
}

/* The kernel also calls this for a task that is preempted, or whose priority changes. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_on_ready(const LosTaskCB *task)
{
    UINT32 state = ram_trace_los_begin();
    RamTraceLosTask_t *entry = RAM_TRACE_LOS_ENTRY(task);
    ram_trace_los_check_priority(task);
#if LOSCFG_BASE_IPC_SEM == 1
    /* The post hook comes after this one, but a give belongs before the wake-up that it causes. */
    if (entry->waiting && entry->wait == RAM_TRACE_LOS_SEMAPHORE && !entry->posted &&
        !(task->taskStatus & OS_TASK_STATUS_TIMEOUT)) {
        entry->posted = 1U;
        ram_trace_object_give(RAM_TRACE_LOS_ID(entry->object), 0U);
    }
#endif
    if (entry->waiting) {
        entry->waiting = 0U;
        ram_trace_task_ready(RAM_TRACE_LOS_ID(task));
    }
    LOS_IntRestore(state);
}

/* A task that already waits goes on doing so. That of the running task is left to the switch. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_on_suspend(const LosTaskCB *task)
{
    UINT32 state = ram_trace_los_begin();
    RamTraceLosTask_t *entry = RAM_TRACE_LOS_ENTRY(task);
    if (task != ram_trace_los.running && !entry->waiting) {
        entry->waiting = 1U;
        ram_trace_task_suspend(RAM_TRACE_LOS_ID(task));
    }
    LOS_IntRestore(state);
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_switch(void)
{
    UINT32 state = ram_trace_los_begin();
    const LosTaskCB *from = ram_trace_los.running;
    RamTraceLosTask_t *entry = RAM_TRACE_LOS_ENTRY(from);
    RamTraceLosWait_t wait = RAM_TRACE_LOS_NOTHING;
    if (ram_trace_los.ending)
        ram_trace_los_end(from);
    else if (from->taskStatus & RAM_TRACE_LOS_BLOCKED)
        wait = ram_trace_los_wait(from);
    /* If an interrupt has caused this switch before the pend hook ran, that hook is still to come,
     * and will record the take. */
    if ((wait == RAM_TRACE_LOS_MUTEX || wait == RAM_TRACE_LOS_SEMAPHORE) && wait != entry->wait)
        wait = RAM_TRACE_LOS_NOTHING;
    entry->wait = (uint8_t)wait;
    ram_trace_los.ending = 0U;
    ram_trace_los.running = g_losTask.newTask;
    ram_trace_task_switch(RAM_TRACE_LOS_ID(ram_trace_los.running));
    ram_trace_los_finish_wait(ram_trace_los.running);
    LOS_IntRestore(state);
}

/* ---- Interrupts ---- */

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_enter(UINT32 number)
{
    UINT32 state = ram_trace_los_begin();
    ram_trace_isr_enter((int32_t)number - RAM_TRACE_LOS_FIRST_IRQ);
    LOS_IntRestore(state);
}

/* The kernel has no periodic tick, so the clock is its count of cycles. It is read after an idle
 * time, and at every 16th interrupt otherwise. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_on_exit(UINT32 number)
{
    (void)number;
    UINT32 state = ram_trace_los_begin();
    const LosTaskCB *task = ram_trace_los.running;
    if (task && (task->taskID == g_idleTaskID || ++ram_trace_los.interrupts == 16U)) {
        ram_trace_los.interrupts = 0U;
        ram_trace_clock((uint32_t)LOS_SysCycleGet(), g_sysClock);
    }
    ram_trace_isr_exit();
    LOS_IntRestore(state);
}

/* ---- The heap ---- */

RAM_TRACE_LOS_LOCAL void ram_trace_los_allocated(void *block, UINT32 size, const void *caller)
{
    UINT32 state = ram_trace_los_begin();
    if (!ram_trace_los.heap_muted)
        ram_trace_alloc_from(RAM_TRACE_LOS_ID(block), size, caller);
    LOS_IntRestore(state);
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_alloc(VOID *pool, VOID *block, UINT32 size)
{
    (void)pool;
    ram_trace_los_allocated(block, size, RAM_TRACE_CALLER(!ram_trace_los.attached));
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_alloc_aligned(VOID *pool, VOID *block, UINT32 size,
                                                        UINT32 boundary)
{
    (void)pool;
    (void)boundary;
    ram_trace_los_allocated(block, size, RAM_TRACE_CALLER(!ram_trace_los.attached));
}

RAM_TRACE_LOS_LOCAL void ram_trace_los_on_free(VOID *pool, VOID *block)
{
    (void)pool;
    UINT32 state = ram_trace_los_begin();
    if (!ram_trace_los.heap_muted)
        ram_trace_free(RAM_TRACE_LOS_ID(block));
    LOS_IntRestore(state);
}

/* This runs before the block is resized, and no hook gives the result. The block is let go, so that
 * it cannot pass for a leak. Without a block or a size, the kernel goes on to one of the above. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_on_realloc(VOID *pool, VOID *block, UINT32 size)
{
    if (block && size)
        ram_trace_los_on_free(pool, block);
}

RAM_TRACE_LOS_LOCAL UINT32 ram_trace_los_attach_heap(void)
{
    UINT32 failed = LOS_HookReg(LOS_HOOK_TYPE_MEM_ALLOC, ram_trace_los_on_alloc);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_MEM_ALLOCALIGN, ram_trace_los_on_alloc_aligned);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_MEM_FREE, ram_trace_los_on_free);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_MEM_REALLOC, ram_trace_los_on_realloc);
    VOID *pool = m_aucSysMem0;
    uintptr_t first = (uintptr_t)pool;
    ram_trace_los.heap_muted = 1U;
    LOS_MemFree(pool, ram_trace_caller_learn((void (*)(void))LOS_MemAlloc, first, 4U, 0U));
    LOS_MemFree(pool, ram_trace_caller_learn((void (*)(void))LOS_MemAllocAlign, first, 4U, 8U));
    LOS_MemFree(pool, ram_trace_caller_learn((void (*)(void))LOS_MemRealloc, first, 0U, 4U));
    ram_trace_los.heap_muted = 0U;
    return failed;
}

/* The hooks tell neither the result of LOS_MemRealloc() nor the time of every LOS_MuxPost(), and
 * older kernels have none for LOS_QueueReadCopy() and LOS_QueueWriteCopy(). To record these, define
 * RAM_TRACE_LINKER_WRAP and link with -Wl,--wrap=NAME for each of the four. */
#ifdef RAM_TRACE_LINKER_WRAP
#ifdef __cplusplus
extern "C" {
#endif
VOID *__real_LOS_MemRealloc(VOID *pool, VOID *old, UINT32 size);
RAM_TRACE_QUIET VOID *__wrap_LOS_MemRealloc(VOID *pool, VOID *old, UINT32 size);

/* The kernel disables interrupts for this too. Here that keeps the old block from being handed out
 * before its release is recorded. */
__attribute__((used)) VOID *__wrap_LOS_MemRealloc(VOID *pool, VOID *old, UINT32 size)
{
    if (!ram_trace_los.attached)
        return __real_LOS_MemRealloc(pool, old, size);
    UINT32 state = ram_trace_los_begin();
    ram_trace_los.heap_muted = 1U;
    VOID *block = __real_LOS_MemRealloc(pool, old, size);
    ram_trace_los.heap_muted = 0U;
    if (old && (block || !size))
        ram_trace_free(RAM_TRACE_LOS_ID(old));
    if (size)
        ram_trace_alloc_from(RAM_TRACE_LOS_ID(block), size, __builtin_return_address(0));
    LOS_IntRestore(state);
    return block;
}

#if LOSCFG_BASE_IPC_QUEUE == 1
UINT32 __real_LOS_QueueReadCopy(UINT32 handle, VOID *item, UINT32 *size, UINT32 timeout);
UINT32 __real_LOS_QueueWriteCopy(UINT32 handle, VOID *item, UINT32 size, UINT32 timeout);
RAM_TRACE_QUIET UINT32 __wrap_LOS_QueueReadCopy(UINT32, VOID *, UINT32 *, UINT32);
RAM_TRACE_QUIET UINT32 __wrap_LOS_QueueWriteCopy(UINT32, VOID *, UINT32, UINT32);

/* Stands in for a missing hook, which would run only once the arguments have been accepted. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_copy(UINT32 handle, UINT32 operation, UINT32 size,
                                            UINT32 timeout)
{
    if (ram_trace_los.attached && !LOS_HOOK_TYPE_QUEUE_READ_COPY_RegHook &&
        handle < RAM_TRACE_LOS_QUEUES && size && (timeout == LOS_NO_WAIT || !ram_trace_isr_depth()))
        ram_trace_los_on_queue(GET_QUEUE_HANDLE(handle), operation, size, timeout);
}

__attribute__((used)) UINT32 __wrap_LOS_QueueReadCopy(UINT32 handle, VOID *item, UINT32 *size,
                                                      UINT32 timeout)
{
    ram_trace_los_copy(handle, OS_QUEUE_READ, item && size ? *size : 0U, timeout);
    return __real_LOS_QueueReadCopy(handle, item, size, timeout);
}

__attribute__((used)) UINT32 __wrap_LOS_QueueWriteCopy(UINT32 handle, VOID *item, UINT32 size,
                                                       UINT32 timeout)
{
    ram_trace_los_copy(handle, OS_QUEUE_WRITE, item ? size : 0U, timeout);
    return __real_LOS_QueueWriteCopy(handle, item, size, timeout);
}
#endif

#if LOSCFG_BASE_IPC_MUX == 1
UINT32 __real_LOS_MuxPost(UINT32 handle);
RAM_TRACE_QUIET UINT32 __wrap_LOS_MuxPost(UINT32 handle);

__attribute__((used)) UINT32 __wrap_LOS_MuxPost(UINT32 handle)
{
    UINT32 result = __real_LOS_MuxPost(handle);
    if (ram_trace_los.attached)
        LOS_IntRestore(ram_trace_los_begin());
    return result;
}
#endif
#ifdef __cplusplus
}
#endif

#endif

/* ---- Attaching ---- */

/* Records the mutexes that a task already holds, and what it already waits for. The tracer takes
 * both only from the running task, so this switches to the task in the tracer alone. */
RAM_TRACE_LOS_LOCAL void ram_trace_los_adopt(const LosTaskCB *task)
{
    uint32_t id = RAM_TRACE_LOS_ID(task);
    RamTraceLosTask_t *entry = RAM_TRACE_LOS_ENTRY(task);
    ram_trace_los_describe(task);
    if (!entry->waiting)
        ram_trace_task_ready(id);
#if LOSCFG_BASE_IPC_MUX == 1
    uint32_t own = task->priority;
    for (uint32_t i = 0; i < LOSCFG_BASE_IPC_MUX_LIMIT; i++) {
        const LosMuxCB *mutex = GET_MUX(i);
        if (mutex->muxStat == OS_MUX_UNUSED || !mutex->muxCount || mutex->owner != task)
            continue;
        ram_trace_task_switch(id);
        ram_trace_los_take_mutex(mutex);
        own = mutex->priority > own ? mutex->priority : own;
    }
    if (own != task->priority) {
        ram_trace_task_priority(id, -(int32_t)own);
        ram_trace_task_inherit(id, -(int32_t)task->priority);
    }
#endif
    if (task->taskStatus & OS_TASK_STATUS_PEND) {
        ram_trace_task_switch(id);
        entry->wait = (uint8_t)ram_trace_los_wait(task);
        if (entry->wait == RAM_TRACE_LOS_EVENT)
            ram_trace_object_name(RAM_TRACE_LOS_ID(entry->object), RAM_TRACE_EVENT, NULL);
    } else if (entry->waiting) {
        ram_trace_task_suspend(id);
    }
    if (ram_trace_los.running)
        ram_trace_task_switch(RAM_TRACE_LOS_ID(ram_trace_los.running));
}

/* Registers the hooks of the kernel's objects, and records the objects that already exist. */
RAM_TRACE_LOS_LOCAL UINT32 ram_trace_los_attach_objects(void)
{
    UINT32 failed = LOS_HookReg(LOS_HOOK_TYPE_EVENT_INIT, ram_trace_los_on_event_init);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_EVENT_DESTROY, ram_trace_los_on_event_destroy);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_EVENT_READ, ram_trace_los_on_event_read);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_EVENT_WRITE, ram_trace_los_on_event_write);
#if LOSCFG_BASE_IPC_MUX == 1
    failed |= LOS_HookReg(LOS_HOOK_TYPE_MUX_CREATE, ram_trace_los_on_mutex_create);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_MUX_DELETE, ram_trace_los_on_mutex_delete);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_MUX_PEND, ram_trace_los_on_mutex_pend);
    for (uint32_t i = 0; i < LOSCFG_BASE_IPC_MUX_LIMIT; i++) {
        if (GET_MUX(i)->muxStat != OS_MUX_UNUSED)
            ram_trace_los_on_mutex_create(GET_MUX(i));
    }
#endif
#if LOSCFG_BASE_IPC_SEM == 1
    failed |= LOS_HookReg(LOS_HOOK_TYPE_SEM_CREATE, ram_trace_los_on_sem_create);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_SEM_DELETE, ram_trace_los_on_sem_delete);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_SEM_PEND, ram_trace_los_on_sem_pend);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_SEM_POST, ram_trace_los_on_sem_post);
    for (uint32_t i = 0; i < LOSCFG_BASE_IPC_SEM_LIMIT; i++) {
        if (GET_SEM(i)->semStat != OS_SEM_UNUSED)
            ram_trace_los_on_sem_create(GET_SEM(i));
    }
#endif
#if LOSCFG_BASE_IPC_QUEUE == 1
    failed |= LOS_HookReg(LOS_HOOK_TYPE_QUEUE_CREATE, ram_trace_los_on_queue_create);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_QUEUE_DELETE, ram_trace_los_on_queue_delete);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_QUEUE_READ, ram_trace_los_on_queue);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_QUEUE_WRITE, ram_trace_los_on_queue);
    if (LOS_HOOK_TYPE_QUEUE_READ_COPY_RegHook && LOS_HOOK_TYPE_QUEUE_WRITE_COPY_RegHook) {
        failed |= LOS_HookReg(LOS_HOOK_TYPE_QUEUE_READ_COPY, ram_trace_los_on_queue);
        failed |= LOS_HookReg(LOS_HOOK_TYPE_QUEUE_WRITE_COPY, ram_trace_los_on_queue);
    }
    for (uint32_t i = 0; i < RAM_TRACE_LOS_QUEUES; i++) {
        if (GET_QUEUE_HANDLE(i)->queueState != OS_QUEUE_UNUSED)
            ram_trace_los_on_queue_create(GET_QUEUE_HANDLE(i));
    }
#endif
    return failed;
}

/* Registers the hooks, and records the tasks and objects that already exist. The kernel has room
 * for one function on each hook. If one is taken, for example by LOSCFG_KERNEL_TRACE, the trace
 * would be wrong, so this returns RAM_TRACE_ERROR_BUSY. */
RAM_TRACE_LOS_LOCAL RamTraceResult_t ram_trace_liteos_attach(void)
{
    if (!RAM_TRACE_ENABLED || ram_trace_los.attached)
        return RAM_TRACE_OK;
    UINT32 state = (UINT32)LOS_IntLock();
    if (LOS_HookReg(LOS_HOOK_TYPE_TASK_SWITCHEDIN, ram_trace_los_on_switch) != LOS_OK) {
        LOS_IntRestore(state);
        return RAM_TRACE_ERROR_BUSY;
    }
    ram_trace_los_catch_up();
    UINT32 failed = ram_trace_los_attach_objects();
    failed |= LOS_HookReg(LOS_HOOK_TYPE_TASK_CREATE, ram_trace_los_on_create);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_TASK_DELETE, ram_trace_los_on_delete);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_TASK_PRIMODIFY, ram_trace_los_on_priority);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_MOVEDTASKTOREADYSTATE, ram_trace_los_on_ready);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_MOVEDTASKTOSUSPENDEDLIST, ram_trace_los_on_suspend);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_ISR_ENTER, ram_trace_los_on_enter);
    failed |= LOS_HookReg(LOS_HOOK_TYPE_ISR_EXIT, ram_trace_los_on_exit);
    failed |= ram_trace_los_attach_heap();
    for (uint32_t i = 0; i < RAM_TRACE_LOS_TASKS; i++) {
        if (!(g_taskCBArray[i].taskStatus & (OS_TASK_STATUS_UNUSED | OS_TASK_STATUS_EXIT)))
            ram_trace_los_adopt(&g_taskCBArray[i]);
    }
    ram_trace_los.attached = 1U;
    LOS_IntRestore(state);
    return failed ? RAM_TRACE_ERROR_BUSY : RAM_TRACE_OK;
}

#endif
