/* Hooks for FreeRTOS 9 and later, and for several cores from version 11. Include this at the end of
 * FreeRTOSConfig.h, or set RAM_TRACE_WITH_FREERTOS in CMake. Task names and switches are always
 * recorded. The rest is in four groups, and each is left out if you define its setting as 0:
 *
 *     RAM_TRACE_FREERTOS_STATES   priorities, waits, wake-ups, stacks and the deletion of tasks
 *     RAM_TRACE_FREERTOS_OBJECTS  queues, semaphores, mutexes, event groups and stream buffers
 *     RAM_TRACE_FREERTOS_HEAP     pvPortMalloc() and vPortFree()
 *     RAM_TRACE_FREERTOS_TICK     the tick interrupt, and the tick count as a second clock
 *
 * RAM_TRACE_FREERTOS_SWITCHES_ONLY leaves out all four, except for the tick interrupt of version 11
 * on a Cortex-M.
 *
 * The hooks expand inside the kernel's functions, and use their variables. They must not test the
 * kernel's settings with #if, because those may not have been defined yet. */
#ifndef __ASSEMBLER__

/* ---- Names and switches ---- */

#ifndef RAM_TRACE_PORT_FREERTOS_H
#define RAM_TRACE_PORT_FREERTOS_H

#include "../ram_trace.h"
#include "irq_number.h"

#define RAM_TRACE_ID_(pointer) ((uint32_t)(uintptr_t)(pointer))

/* Names a queue, semaphore, mutex, event group or stream buffer. The name is copied. */
#define ram_trace_freertos_name(handle, name)                                                      \
    ram_trace_object_name(RAM_TRACE_ID_(handle), RAM_TRACE_SAME_KIND, name)

/* The second part replaces this if it finds several cores. If it cannot see that setting yet,
 * pxCurrentTCB is a function call, so taking its address deliberately fails to compile. */
#define RAM_TRACE_SEVERAL_CORES_NEED_THIS_HEADER_AT_THE_END_OF_THE_CONFIG (&pxCurrentTCB)
#define RAM_TRACE_SWITCH_()                                                                        \
    ram_trace_task_switch(                                                                         \
        RAM_TRACE_ID_(RAM_TRACE_SEVERAL_CORES_NEED_THIS_HEADER_AT_THE_END_OF_THE_CONFIG[0]))
#define traceTASK_SWITCHED_IN() RAM_TRACE_ON_SWITCH_()

/* Kernels before 10.1 call no hook for the first task. They create "IDLE" as the scheduler starts,
 * and at most the timer task after it, so from then on pxCurrentTCB is the task that will run. */
#define traceTASK_CREATE(task)                                                                     \
    do {                                                                                           \
        static int ram_trace_starting;                                                             \
        ram_trace_task_name(RAM_TRACE_ID_(task), (task)->pcTaskName);                              \
        RAM_TRACE_ON_CREATE_(task);                                                                \
        if (tskKERNEL_VERSION_MAJOR * 100 + tskKERNEL_VERSION_MINOR < 1001 &&                      \
            !xSchedulerRunning) {                                                                  \
            ram_trace_starting |= !__builtin_strcmp((task)->pcTaskName, "IDLE");                   \
            if (ram_trace_starting)                                                                \
                RAM_TRACE_SWITCH_();                                                               \
        }                                                                                          \
    } while (0)

/* The second part replaces these two. */
#define RAM_TRACE_SAY_(text) RAM_TRACE_PRAGMA_(message(text))
#define RAM_TRACE_PRAGMA_(words) _Pragma(#words)
#define RAM_TRACE_ON_SWITCH_() RAM_TRACE_SWITCH_()
#define RAM_TRACE_ON_CREATE_(task)                                                                 \
    RAM_TRACE_SAY_("ram_trace records only task switches. To record more, include "                \
                   "ports/freertos.h at the end of FreeRTOSConfig.h")

#endif

/* CMake puts the first part before every file, and this part after FreeRTOSConfig.h. */
#if !defined(RAM_TRACE_PORT_FREERTOS_GROUPS) && !defined(RAM_TRACE_FREERTOS_BEFORE_CONFIG)
#define RAM_TRACE_PORT_FREERTOS_GROUPS

/* ---- Settings ---- */

/* Half a group would mislead: without the hook for a wait, a blocked task seems to starve. So a
 * group is left out if FreeRTOSConfig.h has its own use for any of its hooks. The compiler says so
 * once, in tasks.c. */
#if defined(RAM_TRACE_FREERTOS_SWITCHES_ONLY) || !RAM_TRACE_ENABLED
#define RAM_TRACE_BY_DEFAULT_ 0
#else
#define RAM_TRACE_BY_DEFAULT_ 1
#endif

#if defined(RAM_TRACE_FREERTOS_STATES)
#elif RAM_TRACE_BY_DEFAULT_ &&                                                                     \
    (defined(traceMOVED_TASK_TO_READY_STATE) || defined(traceTASK_DELETE) ||                       \
     defined(traceTASK_SUSPEND) || defined(traceTASK_RESUME_FROM_ISR) ||                           \
     defined(traceTASK_DELAY) || defined(traceTASK_DELAY_UNTIL) ||                                 \
     defined(traceTASK_PRIORITY_SET) || defined(traceTASK_PRIORITY_INHERIT) ||                     \
     defined(traceTASK_PRIORITY_DISINHERIT) || defined(traceBLOCKING_ON_QUEUE_SEND) ||             \
     defined(traceBLOCKING_ON_QUEUE_RECEIVE) || defined(traceBLOCKING_ON_QUEUE_PEEK) ||            \
     defined(traceEVENT_GROUP_WAIT_BITS_BLOCK) || defined(traceEVENT_GROUP_SYNC_BLOCK) ||          \
     defined(traceBLOCKING_ON_STREAM_BUFFER_SEND) ||                                               \
     defined(traceBLOCKING_ON_STREAM_BUFFER_RECEIVE) || defined(traceTASK_NOTIFY_TAKE_BLOCK) ||    \
     defined(traceTASK_NOTIFY_WAIT_BLOCK) || defined(traceTASK_NOTIFY_WAIT) ||                     \
     defined(traceTASK_NOTIFY_FROM_ISR) || defined(traceTASK_NOTIFY_GIVE_FROM_ISR))
#define RAM_TRACE_FREERTOS_STATES 0
#define RAM_TRACE_STATES_TAKEN_ " RAM_TRACE_FREERTOS_STATES"
#else
#define RAM_TRACE_FREERTOS_STATES RAM_TRACE_BY_DEFAULT_
#endif

#if defined(RAM_TRACE_FREERTOS_OBJECTS)
#elif RAM_TRACE_BY_DEFAULT_ &&                                                                     \
    (defined(traceQUEUE_CREATE) || defined(traceCREATE_COUNTING_SEMAPHORE) ||                      \
     defined(traceQUEUE_REGISTRY_ADD) || defined(traceQUEUE_DELETE) || defined(traceQUEUE_SEND) || \
     defined(traceQUEUE_SEND_FROM_ISR) || defined(traceQUEUE_SET_SEND) ||                          \
     defined(traceQUEUE_SEND_FAILED) || defined(traceQUEUE_SEND_FROM_ISR_FAILED) ||                \
     defined(traceQUEUE_RECEIVE) || defined(traceQUEUE_RECEIVE_FROM_ISR) ||                        \
     defined(traceRETURN_xQueueGenericReset) || defined(traceEVENT_GROUP_CREATE) ||                \
     defined(traceEVENT_GROUP_SET_BITS) || defined(traceEVENT_GROUP_DELETE) ||                     \
     defined(traceSTREAM_BUFFER_CREATE) || defined(traceSTREAM_BUFFER_DELETE) ||                   \
     defined(traceSTREAM_BUFFER_SEND) || defined(traceSTREAM_BUFFER_SEND_FROM_ISR) ||              \
     defined(traceSTREAM_BUFFER_SEND_FAILED) || defined(traceSTREAM_BUFFER_RECEIVE) ||             \
     defined(traceSTREAM_BUFFER_RECEIVE_FROM_ISR) || defined(traceSTREAM_BUFFER_RESET) ||          \
     defined(traceSTREAM_BUFFER_RESET_FROM_ISR))
#define RAM_TRACE_FREERTOS_OBJECTS 0
#define RAM_TRACE_OBJECTS_TAKEN_ " RAM_TRACE_FREERTOS_OBJECTS"
#else
#define RAM_TRACE_FREERTOS_OBJECTS RAM_TRACE_BY_DEFAULT_
#endif

#if defined(RAM_TRACE_FREERTOS_HEAP)
#elif RAM_TRACE_BY_DEFAULT_ && (defined(traceMALLOC) || defined(traceFREE))
#define RAM_TRACE_FREERTOS_HEAP 0
#define RAM_TRACE_HEAP_TAKEN_ " RAM_TRACE_FREERTOS_HEAP"
#else
#define RAM_TRACE_FREERTOS_HEAP RAM_TRACE_BY_DEFAULT_
#endif

#if defined(RAM_TRACE_FREERTOS_TICK)
#define RAM_TRACE_TICK_CHOSEN_
#elif RAM_TRACE_BY_DEFAULT_ &&                                                                     \
    (defined(traceTASK_INCREMENT_TICK) || defined(traceINCREASE_TICK_COUNT))
#define RAM_TRACE_FREERTOS_TICK 0
#define RAM_TRACE_TICK_TAKEN_ " RAM_TRACE_FREERTOS_TICK"
#else
#define RAM_TRACE_FREERTOS_TICK RAM_TRACE_BY_DEFAULT_
#endif

#if defined(RAM_TRACE_STATES_TAKEN_) || defined(RAM_TRACE_OBJECTS_TAKEN_) ||                       \
    defined(RAM_TRACE_HEAP_TAKEN_) || defined(RAM_TRACE_TICK_TAKEN_)
#ifndef RAM_TRACE_STATES_TAKEN_
#define RAM_TRACE_STATES_TAKEN_
#endif
#ifndef RAM_TRACE_OBJECTS_TAKEN_
#define RAM_TRACE_OBJECTS_TAKEN_
#endif
#ifndef RAM_TRACE_HEAP_TAKEN_
#define RAM_TRACE_HEAP_TAKEN_
#endif
#ifndef RAM_TRACE_TICK_TAKEN_
#define RAM_TRACE_TICK_TAKEN_
#endif
#define RAM_TRACE_SAY_WHAT_IS_LEFT_OUT_                                                            \
    RAM_TRACE_SAY_(                                                                                \
        "FreeRTOSConfig.h has trace macros of its own, so ram_trace leaves these out; define "     \
        "them as 0 to accept that:" RAM_TRACE_STATES_TAKEN_ RAM_TRACE_OBJECTS_TAKEN_               \
            RAM_TRACE_HEAP_TAKEN_ RAM_TRACE_TICK_TAKEN_)
#else
#define RAM_TRACE_SAY_WHAT_IS_LEFT_OUT_
#endif

/* ---- Several cores ---- */

#if defined(configNUM_CORES) && !defined(configNUMBER_OF_CORES) && RAM_TRACE_ENABLED
#if configNUM_CORES > 1
#error "for several cores, ram_trace needs FreeRTOS 11 or later, with configNUMBER_OF_CORES"
#endif
#endif

#if defined(configNUMBER_OF_CORES) && configNUMBER_OF_CORES > 1
#if RAM_TRACE_ENABLED && (!defined(RAM_TRACE_CORES) || RAM_TRACE_CORES < configNUMBER_OF_CORES)
#error "define RAM_TRACE_CORES as configNUMBER_OF_CORES, for ram_trace.c and for all other files"
#endif
#define RAM_TRACE_KERNEL_CORES_ configNUMBER_OF_CORES
#define RAM_TRACE_KERNEL_CORE_ portGET_CORE_ID()

/* The kernel's first switch is on the core that starts the scheduler. The other cores start in
 * their idle tasks without a hook. Only tasks.c uses this variable. */
RAM_TRACE_QUIET __attribute__((unused)) static inline int *ram_trace_started_cores_(void)
{
    static int count;
    return &count;
}
#undef RAM_TRACE_SWITCH_
#define RAM_TRACE_SWITCH_()                                                                        \
    do {                                                                                           \
        int *const ram_trace_next = ram_trace_started_cores_();                                    \
        for (; *ram_trace_next < configNUMBER_OF_CORES; ++*ram_trace_next)                         \
            if (*ram_trace_next != (int)portGET_CORE_ID())                                         \
                ram_trace_core_task((uint32_t)*ram_trace_next,                                     \
                                    RAM_TRACE_ID_(pxCurrentTCBs[*ram_trace_next]));                \
        ram_trace_task_switch(RAM_TRACE_ID_(pxCurrentTCBs[portGET_CORE_ID()]));                    \
    } while (0)
#else
#define RAM_TRACE_KERNEL_CORES_ 1
#define RAM_TRACE_KERNEL_CORE_ 0
#endif

/* The cores share the tracer's table, and only the kernel's interrupt lock keeps all of them out:
 * suspending the scheduler does not stop another core's interrupts. So every hook that the kernel
 * may call without that lock takes it. The critical section for interrupts serves tasks too. It
 * nests in the other kind, and unlike that one, it never switches tasks. In some ports it does not
 * mask interrupts, so that is done first. */
#if RAM_TRACE_KERNEL_CORES_ > 1 && RAM_TRACE_ENABLED
#define RAM_TRACE_LOCKED_(statement)                                                               \
    do {                                                                                           \
        const UBaseType_t ram_trace_mask = portSET_INTERRUPT_MASK();                               \
        const UBaseType_t ram_trace_inner_mask = portENTER_CRITICAL_FROM_ISR();                    \
        statement;                                                                                 \
        portEXIT_CRITICAL_FROM_ISR(ram_trace_inner_mask);                                          \
        portCLEAR_INTERRUPT_MASK(ram_trace_mask);                                                  \
    } while (0)

#undef ram_trace_freertos_name
#define ram_trace_freertos_name(handle, name)                                                      \
    __extension__({                                                                                \
        const uint32_t ram_trace_handle = RAM_TRACE_ID_(handle);                                   \
        const char *const ram_trace_text = (name);                                                 \
        RamTraceResult_t ram_trace_named;                                                          \
        RAM_TRACE_LOCKED_(ram_trace_named = ram_trace_object_name(                                 \
                              ram_trace_handle, RAM_TRACE_SAME_KIND, ram_trace_text));             \
        ram_trace_named;                                                                           \
    })
#else
#define RAM_TRACE_LOCKED_(statement)                                                               \
    do {                                                                                           \
        statement;                                                                                 \
    } while (0)
#endif

/* Without this, a name alone would link the tracer's table of objects. */
#if !RAM_TRACE_FREERTOS_STATES && !RAM_TRACE_FREERTOS_OBJECTS
#undef ram_trace_freertos_name
#define ram_trace_freertos_name(handle, name)                                                      \
    __extension__({                                                                                \
        (void)(handle), (void)(name);                                                              \
        RAM_TRACE_OK;                                                                              \
    })
#endif

/* ---- What the groups share ---- */

#define RAM_TRACE_HELPER_ RAM_TRACE_QUIET __attribute__((unused)) static inline

#if RAM_TRACE_FREERTOS_STATES || RAM_TRACE_FREERTOS_TICK
typedef struct {
    uint32_t newest, second_newest; /* of the tasks that were created before the scheduler ran */
    uint32_t ticks;                 /* all so far, even where TickType_t has 16 bits */
    uint32_t pended;                /* of those, the ones that the kernel has yet to replay */
    uint32_t ticks_recorded;
    struct {
        uint32_t task, buffer; /* this task is about to wait for this stream buffer */
    } streams[RAM_TRACE_KERNEL_CORES_];
} RamTraceFreeRtos_t;

/* There is one copy, however many files include this. */
#ifdef __cplusplus
extern "C++" {
RAM_TRACE_QUIET inline RamTraceFreeRtos_t *ram_trace_freertos_(void)
{
    static RamTraceFreeRtos_t state;
    return &state;
}
}
#define RAM_TRACE_STATE_ (*ram_trace_freertos_())
#else
extern RamTraceFreeRtos_t ram_trace_freertos_;
__attribute__((common)) RamTraceFreeRtos_t ram_trace_freertos_;
#define RAM_TRACE_STATE_ ram_trace_freertos_
#endif
#endif

/* ---- States ---- */

#undef RAM_TRACE_ON_SWITCH_
#undef RAM_TRACE_ON_CREATE_

#if RAM_TRACE_FREERTOS_STATES

/* Returns the highest aligned word of a new task's stack, or NULL if it is unknown. */
#if defined(configRECORD_STACK_HIGH_ADDRESS) && configRECORD_STACK_HIGH_ADDRESS == 1
#define RAM_TRACE_STACK_TOP_(task) ((const void *)(task)->pxEndOfStack)
#else
#define RAM_TRACE_STACK_TOP_(task)                                                                 \
    (RAM_TRACE_CORTEX_M_ && !portUSING_MPU_WRAPPERS                                                \
         ? ram_trace_above_frame_((const volatile void *)(task)->pxTopOfStack)                     \
         : NULL)
/* The first frame of a Cortex-M task ends with the initial xPSR. */
RAM_TRACE_HELPER_ const void *ram_trace_above_frame_(const volatile void *frame)
{
    const uint32_t *word = (const uint32_t *)(uintptr_t)frame + 15, *last = word + 64;
    while (word < last)
        if (*word++ == 0x01000000U)
            return word;
    return NULL;
}
#endif

/* The kernel fills stacks only with some settings. It rounds the top down to `alignment`, and the
 * bytes that it skipped still hold the fill. */
RAM_TRACE_HELPER_ void ram_trace_stack_(uint32_t task, const void *lowest, const void *top,
                                        size_t word, size_t alignment, uint8_t fill)
{
    const uint8_t *start = (const uint8_t *)lowest, *end = (const uint8_t *)top;
    if (!top || start[0] != fill || start[3] != fill)
        return;
    for (end += word; ((uintptr_t)end & (alignment - 1U)) && *end == fill;)
        end += word;
    ram_trace_task_stack(task, lowest, (uint32_t)(end - start), fill);
}

#define RAM_TRACE_ON_CREATE_(task)                                                                 \
    RAM_TRACE_SAY_WHAT_IS_LEFT_OUT_                                                                \
    ram_trace_task_priority(RAM_TRACE_ID_(task), (int32_t)(task)->uxPriority);                     \
    if (portSTACK_GROWTH < 0)                                                                      \
        ram_trace_stack_(RAM_TRACE_ID_(task), (task)->pxStack, RAM_TRACE_STACK_TOP_(task),         \
                         sizeof(StackType_t), portBYTE_ALIGNMENT, tskSTACK_FILL_BYTE);             \
    if (!xSchedulerRunning) {                                                                      \
        RAM_TRACE_STATE_.second_newest = RAM_TRACE_STATE_.newest;                                  \
        RAM_TRACE_STATE_.newest = RAM_TRACE_ID_(task);                                             \
    }

/* Whatever their names, the last tasks to be created before the scheduler runs are the idle task
 * and then the timer task. */
RAM_TRACE_HELPER_ void ram_trace_give_roles_(int timers)
{
    ram_trace_task_role(timers ? RAM_TRACE_STATE_.second_newest : RAM_TRACE_STATE_.newest,
                        RAM_TRACE_IDLE_TASK);
    if (timers)
        ram_trace_task_role(RAM_TRACE_STATE_.newest, RAM_TRACE_STANDBY_TASK);
    RAM_TRACE_STATE_.newest = 0U;
}

/* Each core has an idle task. The function above finds the last one. */
#if RAM_TRACE_KERNEL_CORES_ > 1
#define RAM_TRACE_GIVE_ROLES_()                                                                    \
    do {                                                                                           \
        int ram_trace_core;                                                                        \
        for (ram_trace_core = 0; ram_trace_core < configNUMBER_OF_CORES - 1; ram_trace_core++)     \
            ram_trace_task_role(RAM_TRACE_ID_(xIdleTaskHandles[ram_trace_core]),                   \
                                RAM_TRACE_IDLE_TASK);                                              \
        ram_trace_give_roles_(configUSE_TIMERS == 1);                                              \
    } while (0)
#else
#define RAM_TRACE_GIVE_ROLES_() ram_trace_give_roles_(configUSE_TIMERS == 1)
#endif

/* vTaskSuspend() can call this hook while main() still runs. */
#define RAM_TRACE_ON_SWITCH_()                                                                     \
    do {                                                                                           \
        if (RAM_TRACE_STATE_.newest) {                                                             \
            if (!xSchedulerRunning)                                                                \
                break;                                                                             \
            RAM_TRACE_GIVE_ROLES_();                                                               \
        }                                                                                          \
        RAM_TRACE_SWITCH_();                                                                       \
    } while (0)

#define traceTASK_DELETE(task) ram_trace_task_end(RAM_TRACE_ID_(task))
#define traceTASK_SUSPEND(task) ram_trace_task_suspend(RAM_TRACE_ID_(task))

#define traceTASK_PRIORITY_SET(task, priority)                                                     \
    ram_trace_task_priority(RAM_TRACE_ID_(task), (int32_t)(priority))
#define traceTASK_PRIORITY_INHERIT(task, priority)                                                 \
    ram_trace_task_inherit(RAM_TRACE_ID_(task), (int32_t)(priority))

/* When a waiter times out, the holder keeps the priority of the other waiters. Early kernels of
 * version 10 pass the base priority all the same, and have the right one in uxPriorityToUse. Where
 * there is no such variable, the name means this function, which is never called. */
void uxPriorityToUse(void);
#define traceTASK_PRIORITY_DISINHERIT(task, priority)                                              \
    ram_trace_task_inherit(RAM_TRACE_ID_(task),                                                    \
                           __builtin_classify_type(uxPriorityToUse) == __builtin_classify_type(0)  \
                               ? (int32_t)(uintptr_t)uxPriorityToUse                               \
                               : (int32_t)(priority))

/* This also runs for a task that is ready already, when its priority changes. mtrace ignores that.
 */
#define traceMOVED_TASK_TO_READY_STATE(task)                                                       \
    RAM_TRACE_LOCKED_(RAM_TRACE_ANYWHERE_(ram_trace_task_ready(RAM_TRACE_ID_(task))))

/* While the scheduler is suspended, as it is during tickless sleep, the hook above comes late, in
 * the task that resumes the scheduler. So the interrupt reports the wake-up too. */
#define RAM_TRACE_READY_IF_PENDED_(task, woken)                                                    \
    do {                                                                                           \
        if (uxSchedulerSuspended && (woken))                                                       \
            traceMOVED_TASK_TO_READY_STATE(task);                                                  \
    } while (0)
#define traceTASK_RESUME_FROM_ISR(task) RAM_TRACE_READY_IF_PENDED_(task, 1)
#define traceTASK_NOTIFY_FROM_ISR(...)                                                             \
    RAM_TRACE_READY_IF_PENDED_(pxTCB, ucOriginalNotifyState == taskWAITING_NOTIFICATION)
#define traceTASK_NOTIFY_GIVE_FROM_ISR(...) traceTASK_NOTIFY_FROM_ISR()

#define RAM_TRACE_WAIT_(object) RAM_TRACE_LOCKED_(ram_trace_task_wait(object))
#define traceTASK_DELAY() RAM_TRACE_WAIT_(0U)
#define traceTASK_DELAY_UNTIL(...) RAM_TRACE_WAIT_(0U)
#define traceBLOCKING_ON_QUEUE_SEND(queue) RAM_TRACE_WAIT_(RAM_TRACE_ID_(queue))
#define traceBLOCKING_ON_QUEUE_RECEIVE(queue) RAM_TRACE_WAIT_(RAM_TRACE_ID_(queue))
#define traceBLOCKING_ON_QUEUE_PEEK(queue) RAM_TRACE_WAIT_(RAM_TRACE_ID_(queue))
#define traceEVENT_GROUP_WAIT_BITS_BLOCK(group, bits) RAM_TRACE_WAIT_(RAM_TRACE_ID_(group))
#define traceEVENT_GROUP_SYNC_BLOCK(group, set, bits) RAM_TRACE_WAIT_(RAM_TRACE_ID_(group))
#define traceTASK_NOTIFY_TAKE_BLOCK(...) RAM_TRACE_WAIT_(RAM_TRACE_ID_(pxCurrentTCB))

/* A task waits for a stream buffer by waiting for its notification. Between the buffer's hook and
 * the notification's, it can still be preempted or move to another core, or find that it need not
 * wait. */
#define traceBLOCKING_ON_STREAM_BUFFER_RECEIVE(stream)                                             \
    do {                                                                                           \
        taskENTER_CRITICAL();                                                                      \
        RAM_TRACE_STATE_.streams[RAM_TRACE_KERNEL_CORE_].buffer = RAM_TRACE_ID_(stream);           \
        RAM_TRACE_STATE_.streams[RAM_TRACE_KERNEL_CORE_].task =                                    \
            (uint32_t)(uintptr_t)(void *)xTaskGetCurrentTaskHandle();                              \
        taskEXIT_CRITICAL();                                                                       \
    } while (0)
#define traceBLOCKING_ON_STREAM_BUFFER_SEND(stream) traceBLOCKING_ON_STREAM_BUFFER_RECEIVE(stream)

RAM_TRACE_HELPER_ uint32_t ram_trace_awaited_by_(uint32_t task)
{
    int core;
    for (core = 0; core < RAM_TRACE_KERNEL_CORES_; core++) {
        if (RAM_TRACE_STATE_.streams[core].task == task) {
            RAM_TRACE_STATE_.streams[core].task = 0U;
            return RAM_TRACE_STATE_.streams[core].buffer;
        }
    }
    return task;
}
#define traceTASK_NOTIFY_WAIT_BLOCK(...)                                                           \
    RAM_TRACE_WAIT_(ram_trace_awaited_by_(RAM_TRACE_ID_(pxCurrentTCB)))
#define traceTASK_NOTIFY_WAIT(...) (void)ram_trace_awaited_by_(RAM_TRACE_ID_(pxCurrentTCB))

#else
#define RAM_TRACE_ON_SWITCH_() RAM_TRACE_SWITCH_()
#define RAM_TRACE_ON_CREATE_(task) RAM_TRACE_SAY_WHAT_IS_LEFT_OUT_
#endif

/* ---- Objects ---- */

#if RAM_TRACE_FREERTOS_OBJECTS

#define traceQUEUE_CREATE(queue)                                                                   \
    do {                                                                                           \
        const int ram_trace_mutex = ucQueueType == queueQUEUE_TYPE_MUTEX ||                        \
                                    ucQueueType == queueQUEUE_TYPE_RECURSIVE_MUTEX;                \
        RAM_TRACE_LOCKED_(ram_trace_object_name(RAM_TRACE_ID_(queue),                              \
                                                ram_trace_mutex       ? RAM_TRACE_MUTEX            \
                                                : (queue)->uxItemSize ? RAM_TRACE_QUEUE            \
                                                                      : RAM_TRACE_SEMAPHORE,       \
                                                NULL));                                            \
        RAM_TRACE_LOCKED_(                                                                         \
            ram_trace_object_capacity(RAM_TRACE_ID_(queue), (uint32_t)(queue)->uxLength));         \
    } while (0)
#define traceCREATE_COUNTING_SEMAPHORE()                                                           \
    RAM_TRACE_LOCKED_(                                                                             \
        (uxInitialCount ? ram_trace_object_give(RAM_TRACE_ID_(xHandle), (uint32_t)uxInitialCount)  \
                        : (void)0))
#define traceQUEUE_REGISTRY_ADD(queue, name) ram_trace_freertos_name(queue, name)
#define traceQUEUE_DELETE(queue) RAM_TRACE_LOCKED_(ram_trace_object_end(RAM_TRACE_ID_(queue)))

/* The kernel gives a mutex as it creates it. That is left out, because it ends no hold. */
RAM_TRACE_HELPER_ uint32_t *ram_trace_new_mutex_(void)
{
    static uint32_t id;
    return &id;
}
#ifndef traceCREATE_MUTEX
#define traceCREATE_MUTEX(queue) (*ram_trace_new_mutex_() = RAM_TRACE_ID_(queue))
#endif

/* These run before the count changes. xQueueOverwrite() sends to a queue that is full. A recursive
 * mutex gets here only for its outermost take and give. */
#define traceQUEUE_SEND(queue)                                                                     \
    (*ram_trace_new_mutex_() == RAM_TRACE_ID_(queue) ? (void)(*ram_trace_new_mutex_() = 0U)        \
                                                     : RAM_TRACE_GIVE_(queue))
#define RAM_TRACE_GIVE_(queue)                                                                     \
    ram_trace_object_give(RAM_TRACE_ID_(queue),                                                    \
                          (uint32_t)((queue)->uxMessagesWaiting < (queue)->uxLength                \
                                         ? (queue)->uxMessagesWaiting + 1U                         \
                                         : (queue)->uxLength))
#define traceQUEUE_RECEIVE(queue)                                                                  \
    ram_trace_object_take(RAM_TRACE_ID_(queue), (uint32_t)(queue)->uxMessagesWaiting - 1U)
#define traceRETURN_xQueueGenericReset(result)                                                     \
    RAM_TRACE_LOCKED_(((result) == pdPASS && !xNewQueue && pxQueue->uxItemSize                     \
                           ? ram_trace_object_take(RAM_TRACE_ID_(pxQueue), 0U)                     \
                           : (void)0))

/* Nothing is lost when a semaphore that is already given is given again. */
#define traceQUEUE_SEND_FAILED(queue)                                                              \
    do {                                                                                           \
        if ((queue)->uxItemSize)                                                                   \
            RAM_TRACE_LOCKED_(RAM_TRACE_ANYWHERE_(ram_trace_object_full(RAM_TRACE_ID_(queue))));   \
    } while (0)
#define traceQUEUE_SEND_FROM_ISR_FAILED(queue) traceQUEUE_SEND_FAILED(queue)

/* No hook runs when an interrupt wakes a queue's waiter while the scheduler is suspended. But the
 * waiter is then in another list, that of the pending tasks, when the kernel's block ends. */
typedef struct {
    uint32_t task;
    const void *list;
    const volatile void *list_now; /* points to the pointer in the task's list item */
} RamTraceWaiter_t;

RAM_TRACE_HELPER_ void ram_trace_check_waiter_(const RamTraceWaiter_t *waiter)
{
    typedef const void *__attribute__((may_alias)) List_;
    const void *list = waiter->task ? *(const volatile List_ *)waiter->list_now : NULL;
    if (list && list != waiter->list)
        ram_trace_task_ready(waiter->task);
}

#define RAM_TRACE_WATCH_(waiters)                                                                  \
    const RamTraceWaiter_t ram_trace_waiter                                                        \
        __attribute__((cleanup(ram_trace_check_waiter_), unused)) = {                              \
            RAM_TRACE_FREERTOS_STATES && listCURRENT_LIST_LENGTH(waiters)                          \
                ? RAM_TRACE_ID_(listGET_OWNER_OF_HEAD_ENTRY(waiters))                              \
                : 0U,                                                                              \
            waiters, &listLIST_ITEM_CONTAINER(listGET_HEAD_ENTRY(waiters))}

#define traceQUEUE_SET_SEND(queue)                                                                 \
    RAM_TRACE_WATCH_(&(queue)->xTasksWaitingToReceive);                                            \
    RAM_TRACE_GIVE_(queue)
#define traceQUEUE_SEND_FROM_ISR(queue)                                                            \
    RAM_TRACE_INTERRUPT_(ram_trace_exception_());                                                  \
    traceQUEUE_SET_SEND(queue)
#define traceQUEUE_RECEIVE_FROM_ISR(queue)                                                         \
    RAM_TRACE_INTERRUPT_(ram_trace_exception_());                                                  \
    RAM_TRACE_WATCH_(&(queue)->xTasksWaitingToSend);                                               \
    traceQUEUE_RECEIVE(queue)

#define traceEVENT_GROUP_CREATE(group)                                                             \
    RAM_TRACE_LOCKED_(ram_trace_object_name(RAM_TRACE_ID_(group), RAM_TRACE_EVENT, NULL))
#define traceEVENT_GROUP_SET_BITS(group, bits)                                                     \
    RAM_TRACE_LOCKED_(ram_trace_object_give(RAM_TRACE_ID_(group), 0U))
#define traceEVENT_GROUP_DELETE(group) RAM_TRACE_LOCKED_(ram_trace_object_end(RAM_TRACE_ID_(group)))

/* A stream or message buffer is a queue of bytes. It always keeps one byte free. */
#define traceSTREAM_BUFFER_CREATE(stream, type)                                                    \
    do {                                                                                           \
        RAM_TRACE_LOCKED_(ram_trace_object_name(RAM_TRACE_ID_(stream), RAM_TRACE_QUEUE, NULL));    \
        RAM_TRACE_LOCKED_(                                                                         \
            ram_trace_object_capacity(RAM_TRACE_ID_(stream), (uint32_t)(stream)->xLength - 1U));   \
    } while (0)
#define traceSTREAM_BUFFER_DELETE(stream)                                                          \
    RAM_TRACE_LOCKED_(ram_trace_object_end(RAM_TRACE_ID_(stream)))

#define traceSTREAM_BUFFER_SEND(stream, sent)                                                      \
    do {                                                                                           \
        RAM_TRACE_INTERRUPT_(ram_trace_exception_());                                              \
        if (sent)                                                                                  \
            RAM_TRACE_LOCKED_(ram_trace_object_give(RAM_TRACE_ID_(stream),                         \
                                                    (uint32_t)prvBytesInBuffer(pxStreamBuffer)));  \
        if ((sent) != xDataLengthBytes)                                                            \
            RAM_TRACE_LOCKED_(ram_trace_object_full(RAM_TRACE_ID_(stream)));                       \
    } while (0)
#define traceSTREAM_BUFFER_SEND_FROM_ISR(stream, sent) traceSTREAM_BUFFER_SEND(stream, sent)
#define traceSTREAM_BUFFER_SEND_FAILED(stream) traceSTREAM_BUFFER_SEND(stream, 0U)

#define traceSTREAM_BUFFER_RECEIVE(stream, received)                                               \
    do {                                                                                           \
        if (received)                                                                              \
            RAM_TRACE_LOCKED_(RAM_TRACE_ANYWHERE_(ram_trace_object_take(                           \
                RAM_TRACE_ID_(stream), (uint32_t)prvBytesInBuffer(pxStreamBuffer))));              \
    } while (0)
#define traceSTREAM_BUFFER_RECEIVE_FROM_ISR(stream, received)                                      \
    traceSTREAM_BUFFER_RECEIVE(stream, received)
#define traceSTREAM_BUFFER_RESET(stream) traceSTREAM_BUFFER_RECEIVE(stream, 1)
#define traceSTREAM_BUFFER_RESET_FROM_ISR(stream) traceSTREAM_BUFFER_RESET(stream)

#endif

/* ---- The heap ---- */

#if RAM_TRACE_FREERTOS_HEAP
#define traceMALLOC(address, size) ram_trace_alloc(RAM_TRACE_ID_(address), (uint32_t)(size))

/* heap_3.c passes the address after it has called free(). */
#if __GNUC__ >= 12 && !defined(__clang__)
#define RAM_TRACE_ALLOW_FREED_ RAM_TRACE_PRAGMA_(GCC diagnostic ignored "-Wuse-after-free")
#else
#define RAM_TRACE_ALLOW_FREED_
#endif
#define traceFREE(address, size)                                                                   \
    do {                                                                                           \
        RAM_TRACE_PRAGMA_(GCC diagnostic push)                                                     \
        RAM_TRACE_ALLOW_FREED_                                                                     \
        ram_trace_free(RAM_TRACE_ID_(address));                                                    \
        RAM_TRACE_PRAGMA_(GCC diagnostic pop)                                                      \
    } while (0)
#endif

/* ---- The tick ---- */

/* The tick interrupt is taken to last as long as xTaskIncrementTick(). The kernel's own hooks for
 * interrupts are of no use: few ports call them, and every portYIELD_FROM_ISR() calls an exit. */
#ifndef traceISR_ENTER
#define traceISR_ENTER()
#endif
#ifndef traceISR_EXIT
#define traceISR_EXIT()
#endif
#ifndef traceISR_EXIT_TO_SCHEDULER
#define traceISR_EXIT_TO_SCHEDULER()
#endif

#ifdef __cplusplus
#define RAM_TRACE_ALLOW_LATE_DECLARATION_
#else
#define RAM_TRACE_ALLOW_LATE_DECLARATION_                                                          \
    RAM_TRACE_PRAGMA_(GCC diagnostic ignored "-Wdeclaration-after-statement")
#endif
#define RAM_TRACE_IN_TICK_(entered)                                                                \
    RAM_TRACE_PRAGMA_(GCC diagnostic push)                                                         \
    RAM_TRACE_ALLOW_LATE_DECLARATION_                                                              \
    const int ram_trace_in_tick __attribute__((cleanup(ram_trace_leave_), unused)) = entered;      \
    RAM_TRACE_PRAGMA_(GCC diagnostic pop)

#if RAM_TRACE_FREERTOS_TICK

/* The count is recorded once in so many ticks, and at a tick that wakes a task from idle. Sleep can
 * be restored only between two readings, so they are closer while the processor may sleep. */
#define RAM_TRACE_BUSY_INTERVAL_ 64U
#define RAM_TRACE_IDLE_INTERVAL_ 8U

RAM_TRACE_HELPER_ void ram_trace_record_ticks_(uint32_t rate)
{
    RAM_TRACE_STATE_.ticks_recorded = RAM_TRACE_STATE_.ticks;
    ram_trace_clock(RAM_TRACE_STATE_.ticks, rate);
}

/* Counts a tick, and enters its interrupt. A tick that comes while the scheduler is suspended is
 * replayed later, by a task. That is no interrupt, and is counted only if it is new, as the ticks
 * of xTaskCatchUpTicks() are. On other processors than Cortex-M, the tick is interrupt -1. */
RAM_TRACE_HELPER_ int ram_trace_tick_(int suspended, int tickless, int idle, int wakes,
                                      uint32_t rate)
{
    uint32_t exception = RAM_TRACE_CORTEX_M_ ? ram_trace_exception_() : 15U;
    uint32_t interval = !idle ? RAM_TRACE_BUSY_INTERVAL_ : wakes ? 1U : RAM_TRACE_IDLE_INTERVAL_;
    if (suspended) {
        RAM_TRACE_STATE_.pended++;
    } else if (RAM_TRACE_STATE_.pended) {
        RAM_TRACE_STATE_.pended--;
        return 0;
    }
    RAM_TRACE_STATE_.ticks++;
    /* The tick that ends a tickless sleep comes before the kernel knows how long that was. */
    if (exception && !(suspended && tickless) &&
        RAM_TRACE_STATE_.ticks - RAM_TRACE_STATE_.ticks_recorded >= interval)
        ram_trace_record_ticks_(rate);
    return ram_trace_enter_(exception);
}

/* Reports the tasks whose delay ends with a tick that is pended. The interrupted task may be
 * changing the list, so the walk checks every step. */
#define RAM_TRACE_READY_IF_DUE_()                                                                  \
    do {                                                                                           \
        const List_t *ram_trace_list = pxDelayedTaskList;                                          \
        const ListItem_t *ram_trace_item = listGET_HEAD_ENTRY(ram_trace_list);                     \
        UBaseType_t ram_trace_left = listCURRENT_LIST_LENGTH(ram_trace_list);                      \
        for (; ram_trace_left && ram_trace_item != listGET_END_MARKER(ram_trace_list) &&           \
               listLIST_ITEM_CONTAINER(ram_trace_item) == ram_trace_list;                          \
             ram_trace_left--, ram_trace_item = listGET_NEXT(ram_trace_item)) {                    \
            const TickType_t ram_trace_due =                                                       \
                (TickType_t)(listGET_LIST_ITEM_VALUE(ram_trace_item) - xTickCount);                \
            if (ram_trace_due > RAM_TRACE_STATE_.pended)                                           \
                break;                                                                             \
            if (ram_trace_due == RAM_TRACE_STATE_.pended)                                          \
                ram_trace_task_ready(RAM_TRACE_ID_(ram_trace_item->pvOwner));                      \
        }                                                                                          \
    } while (0)

#define traceTASK_INCREMENT_TICK(count)                                                            \
    RAM_TRACE_IN_TICK_(ram_trace_tick_(uxSchedulerSuspended != 0U, configUSE_TICKLESS_IDLE != 0,   \
                                       pxCurrentTCB->uxPriority == tskIDLE_PRIORITY,               \
                                       (TickType_t)((count) + 1U) >= xNextTaskUnblockTime,         \
                                       (uint32_t)(configTICK_RATE_HZ)))                            \
    if (RAM_TRACE_FREERTOS_STATES && uxSchedulerSuspended)                                         \
    RAM_TRACE_READY_IF_DUE_()

#ifndef traceLOW_POWER_IDLE_BEGIN
#define traceLOW_POWER_IDLE_BEGIN()                                                                \
    RAM_TRACE_LOCKED_(ram_trace_record_ticks_((uint32_t)(configTICK_RATE_HZ)))
#endif
#define traceINCREASE_TICK_COUNT(slept)                                                            \
    RAM_TRACE_LOCKED_(RAM_TRACE_STATE_.ticks += (uint32_t)(slept);                                 \
                      ram_trace_record_ticks_((uint32_t)(configTICK_RATE_HZ)))

#elif RAM_TRACE_ENABLED && !defined(RAM_TRACE_TICK_CHOSEN_) &&                                     \
    !defined(traceENTER_xTaskIncrementTick)
/* Version 11 has this second hook, which is enough for the interrupt alone. */
#define traceENTER_xTaskIncrementTick() RAM_TRACE_IN_TICK_(ram_trace_enter_(ram_trace_exception_()))
#endif

#endif
#endif
