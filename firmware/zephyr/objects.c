/* The module's hooks for mutexes, semaphores, queues and events. Zephyr's objects have no names, so
 * mtrace names them from the ELF file's symbols. */
#include <zephyr/init.h>

#include "../ports/zephyr.h"

void ram_trace_on_init(const void *object, RamTraceObjectKind_t kind, uint32_t capacity)
{
    ram_trace_object_name(RAM_TRACE_Z_ID(object), kind, NULL);
    if (capacity)
        ram_trace_object_capacity(RAM_TRACE_Z_ID(object), capacity);
}

void ram_trace_on_cleanup(const void *object, int result)
{
    if (result == 0)
        ram_trace_object_end(RAM_TRACE_Z_ID(object));
}

void ram_trace_on_take(const void *object, int taken, uint32_t level)
{
    if (taken)
        ram_trace_object_take(RAM_TRACE_Z_ID(object), level);
}

void ram_trace_on_send(const void *object, int result, uint32_t level)
{
    if (result == 0)
        ram_trace_object_give(RAM_TRACE_Z_ID(object), level);
    else
        ram_trace_object_full(RAM_TRACE_Z_ID(object));
}

void ram_trace_on_signal(const void *object, int signalled)
{
    if (signalled)
        ram_trace_object_give(RAM_TRACE_Z_ID(object), 0U);
}

void ram_trace_on_mutex_lock(struct k_mutex *mutex, int result)
{
    ram_trace_on_take(mutex, result == 0 && mutex->lock_count == 1U, 0U);
}

void ram_trace_on_mutex_unlock(struct k_mutex *mutex)
{
    if (mutex->owner == RAM_TRACE_Z_CURRENT && mutex->lock_count == 1U)
        ram_trace_object_give(RAM_TRACE_Z_ID(mutex), 1U);
}

void ram_trace_on_sem_init(struct k_sem *sem, int result)
{
    if (result == 0)
        ram_trace_on_init(sem, RAM_TRACE_SEMAPHORE,
                          sem->limit == K_SEM_MAX_LIMIT ? 0U : sem->limit);
}

static bool has_waiter(_wait_q_t *queue)
{
#ifdef CONFIG_WAITQ_SCALABLE
    return queue->waitq.tree.root != NULL;
#else
    return !sys_dlist_is_empty(&queue->waitq);
#endif
}

/* This runs before the count changes. A waiter is handed the semaphore directly. */
void ram_trace_on_sem_give(struct k_sem *sem)
{
    bool counts = !has_waiter(&sem->wait_q) && sem->count != sem->limit;
    ram_trace_object_give(RAM_TRACE_Z_ID(sem), sem->count + counts);
}

/* A k_queue keeps no count. */
static uint32_t length(struct k_queue *queue)
{
    uint32_t count = 0;
    unsigned int key = irq_lock();
    for (sys_sfnode_t *node = sys_sflist_peek_head(&queue->data_q); node;
         node = sys_sflist_peek_next(node))
        count++;
    irq_unlock(key);
    return count;
}

void ram_trace_on_queue_put(struct k_queue *queue, uint32_t to_come)
{
    ram_trace_object_give(RAM_TRACE_Z_ID(queue),
                          has_waiter(&queue->wait_q) ? 0U : length(queue) + to_come);
}

void ram_trace_on_queue_get(struct k_queue *queue, int taken)
{
    if (taken)
        ram_trace_object_take(RAM_TRACE_Z_ID(queue), length(queue));
}

/* Older kernels list these with the k_queues. */
extern struct k_fifo _k_fifo_list_start[] __weak, _k_fifo_list_end[] __weak;
extern struct k_lifo _k_lifo_list_start[] __weak, _k_lifo_list_end[] __weak;

/* Objects made with K_MUTEX_DEFINE() and its like never pass through an init function. */
static int register_static_objects(void)
{
    STRUCT_SECTION_FOREACH(k_mutex, mutex)
    ram_trace_on_init(mutex, RAM_TRACE_MUTEX, 0U);
    STRUCT_SECTION_FOREACH(k_msgq, msgq)
    ram_trace_on_init(msgq, RAM_TRACE_QUEUE, msgq->max_msgs);
    STRUCT_SECTION_FOREACH(k_sem, sem)
    ram_trace_on_sem_init(sem, 0);
    STRUCT_SECTION_FOREACH(k_stack, stack)
    ram_trace_on_init(stack, RAM_TRACE_QUEUE, stack->top - stack->base);
    STRUCT_SECTION_FOREACH(k_queue, queue)
    ram_trace_on_init(queue, RAM_TRACE_QUEUE, 0U);
    STRUCT_SECTION_FOREACH(k_fifo, fifo)
    ram_trace_on_init(fifo, RAM_TRACE_QUEUE, 0U);
    STRUCT_SECTION_FOREACH(k_lifo, lifo)
    ram_trace_on_init(lifo, RAM_TRACE_QUEUE, 0U);
    STRUCT_SECTION_FOREACH(k_event, event)
    ram_trace_on_init(event, RAM_TRACE_EVENT, 0U);
    STRUCT_SECTION_FOREACH(k_condvar, condvar)
    ram_trace_on_init(condvar, RAM_TRACE_EVENT, 0U);
    return 0;
}

SYS_INIT(register_static_objects, PRE_KERNEL_1, 0);
