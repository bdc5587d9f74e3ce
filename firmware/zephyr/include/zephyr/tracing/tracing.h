/* Stands in front of the kernel's header of this name, and points the kernel's trace macros at the
 * module's hooks. CONFIG_TRACING_USER has no hooks for objects. */
#ifndef RAM_TRACE_ZEPHYR_TRACING_H
#define RAM_TRACE_ZEPHYR_TRACING_H

#include_next <zephyr/tracing/tracing.h>

#include <ram_trace.h>

#ifndef CONFIG_TRACING_NONE
#error "CONFIG_RAM_TRACE cannot be combined with a tracing format; use CONFIG_TRACING_NONE"
#endif

#ifdef __cplusplus
extern "C" {
#endif

struct k_mutex;
struct k_queue;
struct k_sem;
struct k_thread;

/* threads.c */
void ram_trace_on_create(struct k_thread *thread);
void ram_trace_on_name(struct k_thread *thread);
void ram_trace_on_ready(struct k_thread *thread);
void ram_trace_on_suspend(struct k_thread *thread);
void ram_trace_on_poll(int running);
void ram_trace_on_switch_in(void);
void ram_trace_on_switch_out(void);
/* For an object that does not begin with its wait queue. */
void ram_trace_on_block(const void *object, const void *wait_queue);

/* objects.c. A `result` is the kernel's: 0 or a negative error number. */
void ram_trace_on_init(const void *object, RamTraceObjectKind_t kind, uint32_t capacity);
void ram_trace_on_cleanup(const void *object, int result);
void ram_trace_on_take(const void *object, int taken, uint32_t level);
void ram_trace_on_send(const void *object, int result, uint32_t level);
void ram_trace_on_signal(const void *object, int signalled);
void ram_trace_on_mutex_lock(struct k_mutex *mutex, int result);
void ram_trace_on_mutex_unlock(struct k_mutex *mutex);
void ram_trace_on_sem_init(struct k_sem *sem, int result);
void ram_trace_on_sem_give(struct k_sem *sem);
void ram_trace_on_queue_put(struct k_queue *queue, uint32_t to_come);
void ram_trace_on_queue_get(struct k_queue *queue, int taken);

#ifdef __cplusplus
}
#endif

/* ---- Threads ---- */

#undef sys_port_trace_k_thread_create
#undef sys_port_trace_k_thread_name_set
#undef sys_port_trace_k_thread_switched_out
#undef sys_port_trace_k_thread_switched_in
#undef sys_port_trace_k_thread_sched_ready
#undef sys_port_trace_k_thread_suspend_enter
#undef sys_port_trace_k_thread_sched_abort
#undef sys_port_trace_k_thread_sched_priority_set
#undef sys_port_trace_k_work_queue_start_exit

#define sys_port_trace_k_thread_create(thread) ram_trace_on_create(thread)
#define sys_port_trace_k_thread_name_set(thread, result) ram_trace_on_name(thread)
#define sys_port_trace_k_thread_switched_out() ram_trace_on_switch_out()
#define sys_port_trace_k_thread_switched_in() ram_trace_on_switch_in()
#define sys_port_trace_k_thread_sched_ready(thread) ram_trace_on_ready(thread)
#define sys_port_trace_k_thread_suspend_enter(thread) ram_trace_on_suspend(thread)
#define sys_port_trace_k_thread_sched_abort(thread)                                                \
    ram_trace_task_end((uint32_t)(uintptr_t)(thread))
#define sys_port_trace_k_thread_sched_priority_set(thread, priority)                               \
    ram_trace_task_inherit((uint32_t)(uintptr_t)(thread), -(priority))
#define sys_port_trace_k_work_queue_start_exit(queue)                                              \
    ram_trace_task_role((uint32_t)(uintptr_t) & (queue)->thread, RAM_TRACE_STANDBY_TASK)

/* ---- Mutexes and semaphores ---- */

#undef sys_port_trace_k_mutex_init
#undef sys_port_trace_k_mutex_lock_blocking
#undef sys_port_trace_k_mutex_lock_exit
#undef sys_port_trace_k_mutex_unlock_enter
#undef sys_port_trace_k_sem_init
#undef sys_port_trace_k_sem_give_enter
#undef sys_port_trace_k_sem_take_blocking
#undef sys_port_trace_k_sem_take_exit

/* A wait registers its object again, for those that only have a static initializer. */
#define sys_port_trace_k_mutex_lock_blocking(mutex, timeout)                                       \
    ram_trace_on_init(mutex, RAM_TRACE_MUTEX, 0U)
#define sys_port_trace_k_sem_take_blocking(sem, timeout) ram_trace_on_sem_init(sem, 0)
#define sys_port_trace_k_mutex_init(mutex, result) ram_trace_on_init(mutex, RAM_TRACE_MUTEX, 0U)
#define sys_port_trace_k_mutex_lock_exit(mutex, timeout, result)                                   \
    ram_trace_on_mutex_lock(mutex, result)
#define sys_port_trace_k_mutex_unlock_enter(mutex) ram_trace_on_mutex_unlock(mutex)
#define sys_port_trace_k_sem_init(sem, result) ram_trace_on_sem_init(sem, result)
#define sys_port_trace_k_sem_give_enter(sem) ram_trace_on_sem_give(sem)
#define sys_port_trace_k_sem_take_exit(sem, timeout, result)                                       \
    ram_trace_on_take(sem, (result) == 0, (sem)->count)

/* ---- Queues ---- */

#undef sys_port_trace_k_msgq_init
#undef sys_port_trace_k_msgq_put_exit
#undef sys_port_trace_k_msgq_put_front_exit
#undef sys_port_trace_k_msgq_get_exit
#undef sys_port_trace_k_msgq_purge
#undef sys_port_trace_k_msgq_cleanup_exit
#undef sys_port_trace_k_stack_init
#undef sys_port_trace_k_stack_push_exit
#undef sys_port_trace_k_stack_pop_exit
#undef sys_port_trace_k_stack_cleanup_exit
#undef sys_port_trace_k_queue_init
#undef sys_port_trace_k_queue_queue_insert_enter
#undef sys_port_trace_k_queue_append_list_exit
#undef sys_port_trace_k_queue_get_blocking
#undef sys_port_trace_k_queue_get_exit
#undef sys_port_trace_k_queue_remove_exit

#define sys_port_trace_k_msgq_init(msgq) ram_trace_on_init(msgq, RAM_TRACE_QUEUE, (msgq)->max_msgs)
#define sys_port_trace_k_msgq_put_exit(msgq, timeout, result)                                      \
    ram_trace_on_send(msgq, result, (msgq)->used_msgs)
#define sys_port_trace_k_msgq_put_front_exit(msgq, timeout, result)                                \
    ram_trace_on_send(msgq, result, (msgq)->used_msgs)
#define sys_port_trace_k_msgq_get_exit(msgq, timeout, result)                                      \
    ram_trace_on_take(msgq, (result) == 0, (msgq)->used_msgs)
#define sys_port_trace_k_msgq_purge(msgq) ram_trace_on_take(msgq, (msgq)->used_msgs != 0U, 0U)
#define sys_port_trace_k_msgq_cleanup_exit(msgq, result) ram_trace_on_cleanup(msgq, result)
#define sys_port_trace_k_stack_init(stack)                                                         \
    ram_trace_on_init(stack, RAM_TRACE_QUEUE, (stack)->top - (stack)->base)
#define sys_port_trace_k_stack_push_exit(stack, result)                                            \
    ram_trace_on_send(stack, result, (stack)->next - (stack)->base)
#define sys_port_trace_k_stack_pop_exit(stack, timeout, result)                                    \
    ram_trace_on_take(stack, (result) == 0, (stack)->next - (stack)->base)
#define sys_port_trace_k_stack_cleanup_exit(stack, result) ram_trace_on_cleanup(stack, result)
#define sys_port_trace_k_queue_init(queue) ram_trace_on_init(queue, RAM_TRACE_QUEUE, 0U)
#define sys_port_trace_k_queue_queue_insert_enter(queue, alloc) ram_trace_on_queue_put(queue, 1U)
#define sys_port_trace_k_queue_append_list_exit(queue, result) ram_trace_on_queue_put(queue, 0U)
#define sys_port_trace_k_queue_get_blocking(queue, timeout)                                        \
    ram_trace_on_block(queue, &(queue)->wait_q)
#define sys_port_trace_k_queue_get_exit(queue, timeout, item)                                      \
    ram_trace_on_queue_get(queue, (item) != NULL)
#define sys_port_trace_k_queue_remove_exit(queue, removed) ram_trace_on_queue_get(queue, removed)

/* ---- Events, and the other things that a thread waits for ---- */

#undef sys_port_trace_k_event_init
#undef sys_port_trace_k_event_post_enter
#undef sys_port_trace_k_event_wait_exit
#undef sys_port_trace_k_condvar_init
#undef sys_port_trace_k_condvar_signal_enter
#undef sys_port_trace_k_condvar_broadcast_enter
#undef sys_port_trace_k_timer_status_sync_blocking
#undef sys_port_trace_k_poll_api_poll_enter
#undef sys_port_trace_k_poll_api_poll_exit

#define sys_port_trace_k_event_init(event) ram_trace_on_init(event, RAM_TRACE_EVENT, 0U)
#define sys_port_trace_k_event_post_enter(event, events, mask)                                     \
    ram_trace_on_signal(event, ((events) & (mask)) != 0U)
#define sys_port_trace_k_event_wait_exit(event, events, received)                                  \
    ram_trace_on_take(event, (received) != 0U, 0U)
#define sys_port_trace_k_condvar_init(condvar, result)                                             \
    ram_trace_on_init(condvar, RAM_TRACE_EVENT, 0U)
#define sys_port_trace_k_condvar_signal_enter(condvar) ram_trace_on_signal(condvar, 1)
#define sys_port_trace_k_condvar_broadcast_enter(condvar) ram_trace_on_signal(condvar, 1)
#define sys_port_trace_k_timer_status_sync_blocking(timer, timeout)                                \
    (ram_trace_on_init(timer, RAM_TRACE_EVENT, 0U), ram_trace_on_block(timer, &(timer)->wait_q))
#define sys_port_trace_k_poll_api_poll_enter(events) ram_trace_on_poll(1)
#define sys_port_trace_k_poll_api_poll_exit(events, result) ram_trace_on_poll(0)

#endif
