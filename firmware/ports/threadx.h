/* Hooks for ThreadX 6, on one core. Include this at the end of tx_user.h, and build the kernel, its
 * assembly files and the application with TX_INCLUDE_USER_DEFINE_FILE. Also define
 * TX_ENABLE_EXECUTION_CHANGE_NOTIFY for the assembler: not every assembly file reads tx_user.h.
 *
 * tx_user.h is read before the kernel's types, so whatever needs them is a macro. A priority is
 * recorded negated, because 0 is the most urgent one in ThreadX. */
#ifndef RAM_TRACE_PORT_THREADX_H
#define RAM_TRACE_PORT_THREADX_H

#if !defined(RAM_TRACE_ENABLED) || RAM_TRACE_ENABLED

#if defined(TX_ENABLE_EVENT_TRACE) || defined(TX_EXECUTION_PROFILE_ENABLE)
#error                                                                                             \
    "ram_trace uses the hooks of TX_ENABLE_EVENT_TRACE and TX_EXECUTION_PROFILE_ENABLE; undefine them"
#endif

#ifdef TX_THREAD_SMP_MAX_CORES
#error "ram_trace does not support ThreadX SMP"
#endif

#ifndef TX_ENABLE_EXECUTION_CHANGE_NOTIFY
#define TX_ENABLE_EXECUTION_CHANGE_NOTIFY
#endif

#ifndef __ASSEMBLER__

#include "../ram_trace.h"

#ifdef __cplusplus
extern "C" {
#endif

#define RAM_TRACE_TX_ID(pointer) ((uint32_t)(uintptr_t)(pointer))

/* Call these first and last in an interrupt handler, to record all of its time. */
void _tx_execution_isr_enter(void);
void _tx_execution_isr_exit(void);

#ifndef TX_SOURCE_CODE

/* ---- The heap. No hook in the kernel sees who asked for a block, so outside the kernel,
 * tx_byte_allocate() stands for one of these functions. ---- */

struct TX_BYTE_POOL_STRUCT;

#define RAM_TRACE_TX_ALLOCATOR(name, real)                                                         \
    unsigned int real(struct TX_BYTE_POOL_STRUCT *, void **, unsigned long, unsigned long);        \
    RAM_TRACE_QUIET __attribute__((noinline, unused)) static unsigned int name(                    \
        struct TX_BYTE_POOL_STRUCT *pool, void **block, unsigned long size, unsigned long wait)    \
    {                                                                                              \
        unsigned int status = real(pool, block, size, wait);                                       \
        ram_trace_alloc(status ? 0U : RAM_TRACE_TX_ID(*block), size);                              \
        return status;                                                                             \
    }

/* Only the one in use is defined, since a build may leave out the kernel's checking functions. */
#ifdef TX_DISABLE_ERROR_CHECKING
RAM_TRACE_TX_ALLOCATOR(ram_trace_tx_byte_allocate, _tx_byte_allocate)
#define _tx_byte_allocate ram_trace_tx_byte_allocate
#else
RAM_TRACE_TX_ALLOCATOR(ram_trace_tx_byte_allocate, _txe_byte_allocate)
#define _txe_byte_allocate ram_trace_tx_byte_allocate
#endif

#else /* TX_SOURCE_CODE */

#include "irq_number.h"

/* The address of this is also the id of the task "idle". */
extern struct ram_trace_threadx {
    uint32_t tick_offset; /* undoes tx_time_set() */
    uint32_t tick_at_entry;
    uint32_t tick_recorded;
    uint8_t started;
    uint8_t has_run; /* a thread has run since the clock was recorded */
} ram_trace_threadx;

/* ---- The kernel's trace points. These definitions take the place of tx_trace.h. ---- */

#define TX_TRACE_H
#define TX_TRACE_OBJECT_REGISTER(type, object, name, a, b)                                         \
    RAM_TRACE_TX_CALL(RAM_TRACE_ON_##type, (object, name))
#define TX_TRACE_OBJECT_UNREGISTER(object)
#define TX_TRACE_IN_LINE_INSERT(event, a, b, c, d, filter)                                         \
    RAM_TRACE_TX_CALL(RAM_TRACE_ON_##event, (a, b, d))

/* A trace point has a handler if its RAM_TRACE_ON_ macro expands to "~, handler". */
#define RAM_TRACE_TX_CALL(on, arguments) RAM_TRACE_TX_PICK(arguments, on, RAM_TRACE_TX_IGNORE, ~)
#define RAM_TRACE_TX_PICK(arguments, first, handler, ...) handler arguments
#define RAM_TRACE_TX_IGNORE(...)

#define RAM_TRACE_ON_TX_TRACE_OBJECT_TYPE_THREAD ~, RAM_TRACE_TX_CREATE
#define RAM_TRACE_ON_TX_TRACE_THREAD_RESET ~, RAM_TRACE_TX_RESET
#define RAM_TRACE_ON_TX_TRACE_THREAD_PRIORITY_CHANGE ~, RAM_TRACE_TX_PRIORITY
#define RAM_TRACE_ON_TX_TRACE_THREAD_SUSPEND ~, RAM_TRACE_TX_SUSPEND
#define RAM_TRACE_ON_TX_TRACE_THREAD_RESUME ~, RAM_TRACE_TX_RESUME
#define RAM_TRACE_ON_TX_TRACE_THREAD_TERMINATE ~, RAM_TRACE_TX_TERMINATE
#define RAM_TRACE_ON_TX_TRACE_OBJECT_TYPE_MUTEX ~, RAM_TRACE_TX_MUTEX
#define RAM_TRACE_ON_TX_TRACE_MUTEX_GET ~, RAM_TRACE_TX_MUTEX_GET
#define RAM_TRACE_ON_TX_TRACE_MUTEX_PUT ~, RAM_TRACE_TX_MUTEX_PUT
#define RAM_TRACE_ON_TX_TRACE_MUTEX_DELETE ~, RAM_TRACE_TX_DELETE
#define RAM_TRACE_ON_TX_TRACE_OBJECT_TYPE_SEMAPHORE ~, RAM_TRACE_TX_SEMAPHORE
#define RAM_TRACE_ON_TX_TRACE_SEMAPHORE_GET ~, RAM_TRACE_TX_SEMAPHORE_GET
#define RAM_TRACE_ON_TX_TRACE_SEMAPHORE_PUT ~, RAM_TRACE_TX_SEMAPHORE_PUT
#define RAM_TRACE_ON_TX_TRACE_SEMAPHORE_CEILING_PUT ~, RAM_TRACE_TX_CEILING_PUT
#define RAM_TRACE_ON_TX_TRACE_SEMAPHORE_DELETE ~, RAM_TRACE_TX_DELETE
#define RAM_TRACE_ON_TX_TRACE_OBJECT_TYPE_QUEUE ~, RAM_TRACE_TX_QUEUE
#define RAM_TRACE_ON_TX_TRACE_QUEUE_SEND ~, RAM_TRACE_TX_SEND
#define RAM_TRACE_ON_TX_TRACE_QUEUE_FRONT_SEND ~, RAM_TRACE_TX_SEND
#define RAM_TRACE_ON_TX_TRACE_QUEUE_RECEIVE ~, RAM_TRACE_TX_RECEIVE
#define RAM_TRACE_ON_TX_TRACE_QUEUE_FLUSH ~, RAM_TRACE_TX_FLUSH
#define RAM_TRACE_ON_TX_TRACE_QUEUE_DELETE ~, RAM_TRACE_TX_DELETE
#define RAM_TRACE_ON_TX_TRACE_OBJECT_TYPE_EVENT_FLAGS ~, RAM_TRACE_TX_EVENT
#define RAM_TRACE_ON_TX_TRACE_EVENT_FLAGS_GET ~, RAM_TRACE_TX_FLAGS_GET
#define RAM_TRACE_ON_TX_TRACE_EVENT_FLAGS_SET ~, RAM_TRACE_TX_FLAGS_SET
#define RAM_TRACE_ON_TX_TRACE_EVENT_FLAGS_DELETE ~, RAM_TRACE_TX_DELETE
#define RAM_TRACE_ON_TX_TRACE_OBJECT_TYPE_BLOCK_POOL ~, RAM_TRACE_TX_EVENT
#define RAM_TRACE_ON_TX_TRACE_BLOCK_POOL_DELETE ~, RAM_TRACE_TX_DELETE
#define RAM_TRACE_ON_TX_TRACE_OBJECT_TYPE_BYTE_POOL ~, RAM_TRACE_TX_EVENT
#define RAM_TRACE_ON_TX_TRACE_BYTE_RELEASE ~, RAM_TRACE_TX_RELEASE
#define RAM_TRACE_ON_TX_TRACE_BYTE_POOL_DELETE ~, RAM_TRACE_TX_DELETE
#define RAM_TRACE_ON_TX_TRACE_TIME_SET ~, RAM_TRACE_TX_TIME_SET

/* ---- Threads ---- */

/* ThreadX has no idle thread, so a task of that name stands for the scheduler's idle loop. */
#define TX_TRACE_INITIALIZE                                                                        \
    ram_trace_task_name(RAM_TRACE_TX_ID(&ram_trace_threadx), "idle");                              \
    ram_trace_task_priority(RAM_TRACE_TX_ID(&ram_trace_threadx), -(int32_t)TX_MAX_PRIORITIES);     \
    ram_trace_task_role(RAM_TRACE_TX_ID(&ram_trace_threadx), RAM_TRACE_IDLE_TASK);

#define TX_TIMER_INITIALIZE_EXTENSION(status)                                                      \
    ram_trace_task_role(RAM_TRACE_TX_ID(&_tx_timer_thread), RAM_TRACE_STANDBY_TASK);

/* The kernel does not keep a random fill value. */
#if defined(TX_ENABLE_STACK_CHECKING) && defined(TX_ENABLE_RANDOM_NUMBER_STACK_FILLING) ||         \
    defined(TX_DISABLE_STACK_FILLING)
#define RAM_TRACE_TX_STACK(thread)
#else
#define RAM_TRACE_TX_STACK(thread)                                                                 \
    ram_trace_task_stack(RAM_TRACE_TX_ID(thread), (thread)->tx_thread_stack_start,                 \
                         (thread)->tx_thread_stack_size, (uint8_t)TX_STACK_FILL);
#endif

#define RAM_TRACE_TX_THREAD(thread, starts)                                                        \
    ram_trace_task_name(RAM_TRACE_TX_ID(thread), (thread)->tx_thread_name);                        \
    ram_trace_task_priority(RAM_TRACE_TX_ID(thread), -(int32_t)(thread)->tx_thread_user_priority); \
    RAM_TRACE_TX_STACK(thread)                                                                     \
    if (!(starts))                                                                                 \
        ram_trace_task_suspend(RAM_TRACE_TX_ID(thread));

#define RAM_TRACE_TX_CREATE(thread, ...) RAM_TRACE_TX_THREAD(thread, auto_start == TX_AUTO_START)
#define RAM_TRACE_TX_RESET(thread, ...) RAM_TRACE_TX_THREAD(thread, 0)

#define RAM_TRACE_TX_INHERIT(thread, priority)                                                     \
    ram_trace_task_inherit(RAM_TRACE_TX_ID(thread), -(int32_t)(priority));

#define RAM_TRACE_TX_PRIORITY(thread, priority, ...)                                               \
    ram_trace_task_priority(RAM_TRACE_TX_ID(thread), -(int32_t)(priority));                        \
    RAM_TRACE_TX_INHERIT(thread, (thread)->tx_thread_inherit_priority < (priority)                 \
                                     ? (thread)->tx_thread_inherit_priority                        \
                                     : (priority))

/* The kernel reaches this only for an owner that is ready. RAM_TRACE_TX_SUSPEND sees the others. */
#define TX_MUTEX_PRIORITY_CHANGE_EXTENSION                                                         \
    RAM_TRACE_TX_INHERIT(thread_ptr, thread_ptr->tx_thread_priority)

#define TX_THREAD_STATE_CHANGE(thread, state)                                                      \
    if ((state) == TX_READY)                                                                       \
        RAM_TRACE_ANYWHERE_(ram_trace_task_ready(RAM_TRACE_TX_ID(thread)));

#define RAM_TRACE_TX_SUSPEND(thread, state, ...)                                                   \
    if ((state) == TX_MUTEX_SUSP) {                                                                \
        TX_THREAD *owner_ =                                                                        \
            ((TX_MUTEX *)(thread)->tx_thread_suspend_control_block)->tx_mutex_owner;               \
        if (owner_ && owner_->tx_thread_state != TX_READY &&                                       \
            owner_->tx_thread_priority != owner_->tx_thread_user_priority)                         \
            RAM_TRACE_TX_INHERIT(owner_, owner_->tx_thread_priority)                               \
    }                                                                                              \
    if ((state) == TX_COMPLETED)                                                                   \
        ram_trace_task_end(RAM_TRACE_TX_ID(thread));                                               \
    else if ((state) == TX_SUSPENDED)                                                              \
        RAM_TRACE_ANYWHERE_(ram_trace_task_suspend(RAM_TRACE_TX_ID(thread)));                      \
    else if ((state) == TX_SLEEP)                                                                  \
        ram_trace_task_wait(0U);                                                                   \
    else if ((state) >= TX_QUEUE_SUSP && (state) <= TX_MUTEX_SUSP)                                 \
        ram_trace_task_wait(RAM_TRACE_TX_ID((thread)->tx_thread_suspend_control_block));

/* A thread that was suspended during a wait does not become ready when the wait ends. */
#define RAM_TRACE_TX_RESUME(thread, ...)                                                           \
    if ((thread)->tx_thread_delayed_suspend)                                                       \
        RAM_TRACE_ANYWHERE_(ram_trace_task_suspend(RAM_TRACE_TX_ID(thread)));

#define RAM_TRACE_TX_TERMINATE(thread, state, ...)                                                 \
    if ((state) != TX_COMPLETED && (state) != TX_TERMINATED)                                       \
        ram_trace_task_end(RAM_TRACE_TX_ID(thread));

/* ---- Objects. A trace point comes before the call changes anything, with interrupts masked. ----
 */

/* Attributes the rest of the kernel's function, with its wake-ups, to the handler that called it.
 */
#define RAM_TRACE_TX_CALLER RAM_TRACE_INTERRUPT_(ram_trace_exception_());

/* A call that does not succeed at once is recorded when it returns, because the kernel hands the
 * object to a waiter and has no trace point after the wait. */
typedef struct {
    uint32_t object; /* 0 if the call has been recorded */
    const unsigned int *status;
    const volatile void *level; /* a 32-bit count, or NULL for 0 */
    int sending;
} RamTraceThreadxCall_t;

RAM_TRACE_QUIET static inline void ram_trace_threadx_return(const RamTraceThreadxCall_t *call)
{
    typedef uint32_t __attribute__((may_alias)) count_t; /* a UINT or a ULONG */
    enum { SUCCEEDED = 0x00, QUEUE_FULL = 0x0B };
    if (!call->object)
        return;
    uint32_t level = call->level ? *(const volatile count_t *)call->level : 0U;
    if (*call->status == SUCCEEDED && call->sending)
        ram_trace_object_give(call->object, level);
    else if (*call->status == SUCCEEDED)
        ram_trace_object_take(call->object, level);
    else if (*call->status == QUEUE_FULL)
        ram_trace_object_full(call->object);
}

#define RAM_TRACE_TX_ON_RETURN(condition, object, level, sending)                                  \
    RAM_TRACE_TX_CALLER                                                                            \
    const RamTraceThreadxCall_t ram_trace_call_                                                    \
        __attribute__((cleanup(ram_trace_threadx_return), unused)) = {                             \
            (condition) ? RAM_TRACE_TX_ID(object) : 0U, &status, level, sending};

#define RAM_TRACE_TX_TAKE(object, count)                                                           \
    RAM_TRACE_TX_ON_RETURN((count) == 0U, object, &(count), 0)                                     \
    if ((count) != 0U)                                                                             \
        ram_trace_object_take(RAM_TRACE_TX_ID(object), (count)-1U);

#define RAM_TRACE_TX_DELETE(object, ...) ram_trace_object_end(RAM_TRACE_TX_ID(object));

#define RAM_TRACE_TX_MUTEX(mutex, name)                                                            \
    ram_trace_object_name(RAM_TRACE_TX_ID(mutex), RAM_TRACE_MUTEX, name);

#define RAM_TRACE_TX_MUTEX_GET(mutex, wait, count)                                                 \
    RAM_TRACE_TX_ON_RETURN((count) != 0U && (mutex)->tx_mutex_owner != _tx_thread_current_ptr,     \
                           mutex, NULL, 0)                                                         \
    if ((count) == 0U)                                                                             \
        ram_trace_object_take(RAM_TRACE_TX_ID(mutex), 0U);

/* With preemption disabled, the kernel releases the mutexes of a thread that it terminates, and a
 * mutex that it has just deleted. */
#define RAM_TRACE_TX_MUTEX_PUT(mutex, ...)                                                         \
    if ((mutex)->tx_mutex_ownership_count == 1U && (mutex)->tx_mutex_id != TX_CLEAR_ID &&          \
        ((mutex)->tx_mutex_owner == _tx_thread_current_ptr || _tx_thread_preempt_disable))         \
        ram_trace_object_give(RAM_TRACE_TX_ID(mutex), 1U);

#define RAM_TRACE_TX_SEMAPHORE(semaphore, name)                                                    \
    ram_trace_object_name(RAM_TRACE_TX_ID(semaphore), RAM_TRACE_SEMAPHORE, name);

#define RAM_TRACE_TX_SEMAPHORE_GET(semaphore, ...)                                                 \
    RAM_TRACE_TX_TAKE(semaphore, (semaphore)->tx_semaphore_count)

#define RAM_TRACE_TX_SEMAPHORE_GIVE(semaphore, count)                                              \
    ram_trace_object_give(RAM_TRACE_TX_ID(semaphore),                                              \
                          (semaphore)->tx_semaphore_suspended_count ? 0U : (count) + 1U);

#define RAM_TRACE_TX_SEMAPHORE_PUT(semaphore, count, ...)                                          \
    RAM_TRACE_TX_CALLER                                                                            \
    RAM_TRACE_TX_SEMAPHORE_GIVE(semaphore, count)

#define RAM_TRACE_TX_CEILING_PUT(semaphore, count, ceiling)                                        \
    RAM_TRACE_TX_CALLER                                                                            \
    if ((semaphore)->tx_semaphore_suspended_count || (count) < (ceiling))                          \
    RAM_TRACE_TX_SEMAPHORE_GIVE(semaphore, count)

#define RAM_TRACE_TX_QUEUE(queue, name)                                                            \
    ram_trace_object_name(RAM_TRACE_TX_ID(queue), RAM_TRACE_QUEUE, name);                          \
    ram_trace_object_capacity(RAM_TRACE_TX_ID(queue), (queue)->tx_queue_capacity);

/* A message for a waiting receiver never enters the queue. */
#define RAM_TRACE_TX_SEND(queue, ...)                                                              \
    RAM_TRACE_TX_ON_RETURN(!(queue)->tx_queue_available_storage, queue,                            \
                           &(queue)->tx_queue_enqueued, 1)                                         \
    if ((queue)->tx_queue_available_storage)                                                       \
        ram_trace_object_give(RAM_TRACE_TX_ID(queue), (queue)->tx_queue_suspended_count            \
                                                          ? 0U                                     \
                                                          : (queue)->tx_queue_enqueued + 1U);

#define RAM_TRACE_TX_RECEIVE(queue, ...) RAM_TRACE_TX_TAKE(queue, (queue)->tx_queue_enqueued)

#define RAM_TRACE_TX_FLUSH(queue, ...)                                                             \
    RAM_TRACE_TX_CALLER                                                                            \
    if ((queue)->tx_queue_enqueued)                                                                \
        ram_trace_object_take(RAM_TRACE_TX_ID(queue), 0U);

#define RAM_TRACE_TX_EVENT(object, name)                                                           \
    ram_trace_object_name(RAM_TRACE_TX_ID(object), RAM_TRACE_EVENT, name);

#define RAM_TRACE_TX_FLAGS_GET(group, ...) RAM_TRACE_TX_ON_RETURN(1, group, NULL, 0)

#define RAM_TRACE_TX_FLAGS_SET(group, ...)                                                         \
    RAM_TRACE_TX_CALLER                                                                            \
    if (set_option != TX_AND) /* which only clears flags */                                        \
        ram_trace_object_give(RAM_TRACE_TX_ID(group), 0U);

#define RAM_TRACE_TX_RELEASE(pool, block, ...) ram_trace_free((uint32_t)(block));

#define RAM_TRACE_TX_TIME_SET(time, ...)                                                           \
    ram_trace_threadx.tick_offset += _tx_timer_system_clock - RAM_TRACE_TX_ID(time);

/* ---- Switches and interrupts. Exactly one of the kernel's files defines TX_THREAD_INIT. ---- */

#ifdef TX_THREAD_INIT

struct ram_trace_threadx ram_trace_threadx;
extern struct TX_THREAD_STRUCT *_tx_thread_current_ptr, *_tx_thread_execute_ptr;

void _tx_execution_initialize(void);
void _tx_execution_thread_enter(void);
void _tx_execution_thread_exit(void);

/* The kernel's default for the rate of its tick is not tied to the timer, so it is not trusted. */
#if defined(TX_TIMER_TICKS_PER_SECOND) && !defined(TX_NO_TIMER)
extern volatile unsigned long _tx_timer_system_clock;

RAM_TRACE_QUIET static inline uint32_t ram_trace_threadx_ticks(void)
{
    return (uint32_t)_tx_timer_system_clock + ram_trace_threadx.tick_offset;
}

RAM_TRACE_QUIET static inline void ram_trace_threadx_before_isr(void)
{
    ram_trace_threadx.tick_at_entry = ram_trace_threadx_ticks();
}

/* Reads the clock at the first and the last tick of an idle time, and at every 16th otherwise. */
RAM_TRACE_QUIET static inline void ram_trace_threadx_after_isr(void)
{
    uint32_t ticks = ram_trace_threadx_ticks();
    int edge = !_tx_thread_current_ptr && (ram_trace_threadx.has_run || _tx_thread_execute_ptr);
    if (ticks != ram_trace_threadx.tick_at_entry &&
        (edge || ticks - ram_trace_threadx.tick_recorded >= 16U)) {
        ram_trace_threadx.tick_recorded = ticks;
        ram_trace_threadx.has_run = 0U;
        ram_trace_clock(ticks, (uint32_t)(TX_TIMER_TICKS_PER_SECOND));
    }
    ram_trace_threadx.tick_at_entry = ticks;
}
#else
#define ram_trace_threadx_before_isr() ((void)0)
#define ram_trace_threadx_after_isr() ((void)0)
#endif

RAM_TRACE_QUIET void _tx_execution_initialize(void)
{
}

RAM_TRACE_QUIET void _tx_execution_thread_enter(void)
{
    ram_trace_threadx.started = 1U;
    ram_trace_threadx.has_run = 1U;
    ram_trace_task_switch(RAM_TRACE_TX_ID(_tx_thread_current_ptr));
}

RAM_TRACE_QUIET void _tx_execution_thread_exit(void)
{
    if (!_tx_thread_execute_ptr)
        ram_trace_task_switch(RAM_TRACE_TX_ID(&ram_trace_threadx));
}

RAM_TRACE_QUIET void _tx_execution_isr_enter(void)
{
    ram_trace_isr_enter(RAM_TRACE_IRQ_NUMBER());
    ram_trace_threadx_before_isr();
}

RAM_TRACE_QUIET void _tx_execution_isr_exit(void)
{
    ram_trace_threadx_after_isr();
    ram_trace_isr_exit();
    /* An interrupt in the middle of a switch may have suspended the thread that was next. */
    if (ram_trace_threadx.started && !_tx_thread_current_ptr)
        _tx_execution_thread_exit();
}

#endif /* TX_THREAD_INIT */
#endif /* TX_SOURCE_CODE */

#ifdef __cplusplus
}
#endif

#endif /* __ASSEMBLER__ */

#elif !defined(__ASSEMBLER__) && !defined(TX_ENABLE_EXECUTION_CHANGE_NOTIFY)

#define _tx_execution_isr_enter() ((void)0)
#define _tx_execution_isr_exit() ((void)0)

#endif /* RAM_TRACE_ENABLED */
#endif
