/* Hooks for Zephyr, on one core. Include this in exactly one C file: it defines the functions that
 * the kernel calls with CONFIG_TRACING and CONFIG_TRACING_USER. Names need CONFIG_THREAD_NAME.
 *
 * These hooks see threads and interrupts. The module in ../zephyr builds on this file, and also
 * sees objects and the heap. A priority is recorded negated, because in Zephyr a smaller one is
 * more urgent. */
#ifndef RAM_TRACE_PORT_ZEPHYR_H
#define RAM_TRACE_PORT_ZEPHYR_H

#include <string.h>
#include <zephyr/kernel.h>
#include <zephyr/kernel_structs.h>

#include "../ram_trace.h"
#include "irq_number.h"

#if !(defined(CONFIG_TRACING_USER) || defined(CONFIG_RAM_TRACE)) || defined(CONFIG_SMP)
#error "ram_trace needs CONFIG_RAM_TRACE or CONFIG_TRACING_USER, and a kernel without CONFIG_SMP"
#endif

#define RAM_TRACE_Z_ID(pointer) ((uint32_t)(uintptr_t)(pointer))
#define RAM_TRACE_Z_LOCAL RAM_TRACE_QUIET static inline

/* k_current_get() may read thread-local storage, which is not ready during a switch. */
#define RAM_TRACE_Z_CURRENT (_kernel.cpus[0].current)

#ifdef CONFIG_CORTEX_M_SYSTICK
#define RAM_TRACE_Z_IN_SYSTICK() (RAM_TRACE_IRQ_NUMBER() == -1)
#else
#define RAM_TRACE_Z_IN_SYSTICK() 0
#endif

static struct {
    bool started;
    bool systick_entered;
    uint32_t clock; /* the last reading that was recorded */
} ram_trace_zephyr __attribute__((unused));

/* ---- Interrupts and the clock ---- */

RAM_TRACE_Z_LOCAL void ram_trace_zephyr_enter_isr(void)
{
    if (RAM_TRACE_Z_IN_SYSTICK())
        ram_trace_zephyr.systick_entered = true;
    ram_trace_isr_enter(RAM_TRACE_IRQ_NUMBER());
}

RAM_TRACE_Z_LOCAL void ram_trace_zephyr_exit_isr(void)
{
    ram_trace_isr_exit();
    if (RAM_TRACE_Z_IN_SYSTICK())
        ram_trace_zephyr.systick_entered = false;
}

/* The SysTick driver of older kernels calls no hook. Returns whether this call entered the
 * interrupt in its place, and so has to be followed by an exit. */
RAM_TRACE_Z_LOCAL bool ram_trace_zephyr_enter_systick(void)
{
    bool unseen = RAM_TRACE_Z_IN_SYSTICK() && !ram_trace_zephyr.systick_entered;
    if (unseen)
        ram_trace_zephyr_enter_isr();
    return unseen;
}

/* Records the system timer, at most `rate` times a second. The kernel may be tickless, so this is
 * its cycle count, which is exact at any moment. */
RAM_TRACE_Z_LOCAL void ram_trace_zephyr_read_clock(uint32_t rate)
{
    unsigned int key = irq_lock();
    uint32_t frequency = (uint32_t)sys_clock_hw_cycles_per_sec();
    uint32_t count = k_cycle_get_32();
    if (count - ram_trace_zephyr.clock >= frequency / rate) {
        ram_trace_zephyr.clock = count;
        ram_trace_clock(count, frequency);
    }
    irq_unlock(key);
}

/* ---- Threads ---- */

RAM_TRACE_Z_LOCAL void ram_trace_zephyr_name(struct k_thread *thread)
{
    const char *name = k_thread_name_get(thread);
    if (!name || !name[0])
        return;
    ram_trace_task_name(RAM_TRACE_Z_ID(thread), name);
    /* These are the names that the kernel's own services give their threads. */
    if (!strcmp(name, "sysworkq") || !strcmp(name, "logging") || !strncmp(name, "shell_", 6))
        ram_trace_task_role(RAM_TRACE_Z_ID(thread), RAM_TRACE_STANDBY_TASK);
}

RAM_TRACE_Z_LOCAL void ram_trace_zephyr_describe(struct k_thread *thread)
{
    ram_trace_zephyr_name(thread);
    ram_trace_task_priority(RAM_TRACE_Z_ID(thread), -thread->base.prio);
#if defined(CONFIG_INIT_STACKS) && defined(CONFIG_THREAD_STACK_INFO) &&                            \
    !defined(CONFIG_STACK_GROWS_UP)
    uint32_t reserved = IS_ENABLED(CONFIG_STACK_SENTINEL) ? 4U : 0U;
#if defined(CONFIG_MPU_STACK_GUARD) && defined(CONFIG_FPU_SHARING)
    /* The guard grows into the stack when a thread uses the FPU, and reading it would fault. */
    reserved += MPU_GUARD_ALIGN_AND_SIZE_FLOAT - MPU_GUARD_ALIGN_AND_SIZE;
#endif
    if (thread->stack_info.size > reserved)
        ram_trace_task_stack(RAM_TRACE_Z_ID(thread),
                             (const char *)thread->stack_info.start + reserved,
                             (uint32_t)thread->stack_info.size - reserved, 0xAAU);
#endif
}

RAM_TRACE_Z_LOCAL void ram_trace_zephyr_create(struct k_thread *thread)
{
    ram_trace_zephyr_describe(thread);
    ram_trace_task_suspend(RAM_TRACE_Z_ID(thread)); /* until it is started */
}

RAM_TRACE_Z_LOCAL void ram_trace_zephyr_ready(struct k_thread *thread)
{
    bool entered = ram_trace_zephyr_enter_systick();
    ram_trace_task_ready(RAM_TRACE_Z_ID(thread));
    if (entered)
        ram_trace_zephyr_exit_isr();
}

/* A thread that suspends itself is recorded when it is switched out. */
RAM_TRACE_Z_LOCAL void ram_trace_zephyr_suspend(struct k_thread *thread)
{
    if (thread != RAM_TRACE_Z_CURRENT)
        ram_trace_task_suspend(RAM_TRACE_Z_ID(thread));
}

/* On a Cortex-M, no hook reports the creation of the main and idle threads. */
RAM_TRACE_Z_LOCAL void ram_trace_zephyr_switch_in(void)
{
    if (!ram_trace_zephyr.started) {
        struct k_thread *idle = _kernel.cpus[0].idle_thread;
        ram_trace_zephyr.started = true;
        ram_trace_zephyr_describe(RAM_TRACE_Z_CURRENT);
        ram_trace_zephyr_describe(idle);
        ram_trace_task_role(RAM_TRACE_Z_ID(idle), RAM_TRACE_IDLE_TASK);
    }
    ram_trace_task_switch(RAM_TRACE_Z_ID(RAM_TRACE_Z_CURRENT));
    if (RAM_TRACE_Z_CURRENT == _kernel.cpus[0].idle_thread)
        ram_trace_zephyr_read_clock(1000U);
}

/* In older kernels, a sleeping thread is a suspended one with a timeout. */
RAM_TRACE_Z_LOCAL bool ram_trace_zephyr_sleeps(const struct k_thread *thread)
{
#ifdef _THREAD_SLEEPING
    return (thread->base.thread_state & _THREAD_SLEEPING) != 0U;
#else
    return (thread->base.thread_state & _THREAD_SUSPENDED) && thread->base.timeout.node.next;
#endif
}

/* Records why the running thread leaves the processor. Its state tells that for every kind of wait,
 * also for those without a hook. `object` stands for its wait queue, if any. Call this with
 * interrupts locked, or the wake-up could be recorded before the wait. */
RAM_TRACE_Z_LOCAL void ram_trace_zephyr_switch_out(const void *object)
{
    struct k_thread *thread = RAM_TRACE_Z_CURRENT;
    if (thread->base.thread_state & (_THREAD_DUMMY | _THREAD_DEAD))
        return;
    if (thread->base.thread_state & _THREAD_PENDING)
        ram_trace_task_wait(object ? RAM_TRACE_Z_ID(object) : RAM_TRACE_Z_ID(thread));
    else if (ram_trace_zephyr_sleeps(thread))
        ram_trace_task_wait(0U);
    else if (thread->base.thread_state & _THREAD_SUSPENDED)
        ram_trace_task_suspend(RAM_TRACE_Z_ID(thread));
    else if (thread == _kernel.cpus[0].idle_thread)
        ram_trace_zephyr_read_clock(1000U);
}

/* ---- The hooks of CONFIG_TRACING_USER ---- */

#ifndef CONFIG_RAM_TRACE

/* Including the kernel's declarations makes the build fail if a version has different hooks. */
#include <tracing_user.h>

RAM_TRACE_QUIET void sys_trace_thread_create_user(struct k_thread *thread)
{
    /* No hook sees one thread abort another, so the last user of this id ends here. Its stack may
     * have been filled again, and is not measured. */
    ram_trace_task_stack(RAM_TRACE_Z_ID(thread), NULL, 0U, 0U);
    ram_trace_task_end(RAM_TRACE_Z_ID(thread));
    ram_trace_zephyr_create(thread);
}

RAM_TRACE_QUIET void sys_trace_thread_name_set_user(struct k_thread *thread)
{
    ram_trace_zephyr_name(thread);
}

/* The kernel calls this for an inherited priority too. */
RAM_TRACE_QUIET void sys_trace_thread_priority_set_user(struct k_thread *thread, int prio)
{
    ram_trace_task_priority(RAM_TRACE_Z_ID(thread), -prio);
}

RAM_TRACE_QUIET void sys_trace_thread_sched_ready_user(struct k_thread *thread)
{
    ram_trace_zephyr_ready(thread);
}

RAM_TRACE_QUIET void sys_trace_thread_suspend_user(struct k_thread *thread)
{
    ram_trace_zephyr_suspend(thread);
}

RAM_TRACE_QUIET void sys_trace_thread_switched_out_user(void)
{
    unsigned int key = irq_lock();
    struct k_thread *thread = RAM_TRACE_Z_CURRENT;
    if (thread && (thread->base.thread_state & _THREAD_DEAD))
        ram_trace_task_end(RAM_TRACE_Z_ID(thread));
    else if (thread)
        ram_trace_zephyr_switch_out(thread->base.pended_on);
    irq_unlock(key);
}

RAM_TRACE_QUIET void sys_trace_thread_switched_in_user(void)
{
    ram_trace_zephyr_switch_in();
}

RAM_TRACE_QUIET void sys_trace_isr_enter_user(void)
{
    ram_trace_zephyr_enter_isr();
}

RAM_TRACE_QUIET void sys_trace_isr_exit_user(void)
{
    ram_trace_zephyr_exit_isr();
}

#endif

#endif
