/* The module's hooks for threads, interrupts and the clock. */
#include "../ports/zephyr.h"
#include "ram_trace_lock.h"

/* As dependencies in Kconfig, these would form a loop with the kernel's options. */
#if defined(CONFIG_USERSPACE) || defined(CONFIG_LTO) || !defined(CONFIG_MULTITHREADING)
#error "CONFIG_RAM_TRACE needs CONFIG_MULTITHREADING, and neither CONFIG_USERSPACE nor CONFIG_LTO"
#endif

/* The object that the running thread is about to wait for. Interrupts stay locked from that hook
 * until the thread has joined the wait queue. */
static struct {
    const void *object;
    const void *wait_queue;
} blocking;

/* All callers of k_poll() share one wait queue, which is private to the kernel. */
static struct {
    const void *wait_queue;
    bool running; /* the running thread has entered k_poll() */
} polling;

uint32_t ram_trace_zephyr_lock(void)
{
    return irq_lock();
}

void ram_trace_zephyr_unlock(uint32_t key)
{
    irq_unlock(key);
}

void ram_trace_on_create(struct k_thread *thread)
{
    ram_trace_zephyr_create(thread);
}

void ram_trace_on_name(struct k_thread *thread)
{
    ram_trace_zephyr_name(thread);
}

void ram_trace_on_ready(struct k_thread *thread)
{
    ram_trace_task_ready(RAM_TRACE_Z_ID(thread));
}

void ram_trace_on_suspend(struct k_thread *thread)
{
    ram_trace_zephyr_suspend(thread);
}

void ram_trace_on_block(const void *object, const void *wait_queue)
{
    if (k_is_in_isr()) /* the hook also runs for a K_NO_WAIT */
        return;
    blocking.object = object;
    blocking.wait_queue = wait_queue;
}

void ram_trace_on_poll(int running)
{
    if (!k_is_in_isr())
        polling.running = running;
}

void ram_trace_on_switch_in(void)
{
    ram_trace_zephyr_switch_in();
}

void ram_trace_on_switch_out(void)
{
    unsigned int key = irq_lock();
    if (RAM_TRACE_Z_CURRENT) {
        const void *queue = RAM_TRACE_Z_CURRENT->base.pended_on;
        if (polling.running && queue)
            polling.wait_queue = queue;
        ram_trace_zephyr_switch_out(queue == polling.wait_queue    ? NULL
                                    : queue == blocking.wait_queue ? blocking.object
                                                                   : queue);
    }
    blocking.object = blocking.wait_queue = NULL;
    polling.running = false;
    irq_unlock(key);
}

/* The kernel's own versions of these two are empty, and not weak in every release. */
void __wrap_sys_trace_isr_enter(void)
{
    ram_trace_zephyr_enter_isr();
}

void __wrap_sys_trace_isr_exit(void)
{
    ram_trace_zephyr_exit_isr();
}

/* Timeouts and timer callbacks run inside this call. */
void __real_sys_clock_announce(int32_t ticks);
void __wrap_sys_clock_announce(int32_t ticks)
{
    bool entered = ram_trace_zephyr_enter_systick();
    __real_sys_clock_announce(ticks);
    ram_trace_zephyr_read_clock(50U); /* for long times without a switch to or from idle */
    if (entered)
        ram_trace_zephyr_exit_isr();
}

/* The scheduler has one hook for every change of priority, which is recorded as inheritance. This
 * tells a thread's own priority from it. */
void __real_z_impl_k_thread_priority_set(struct k_thread *thread, int priority);
void __wrap_z_impl_k_thread_priority_set(struct k_thread *thread, int priority)
{
    ram_trace_task_priority(RAM_TRACE_Z_ID(thread), -priority);
    __real_z_impl_k_thread_priority_set(thread, priority);
}
