/* Hooks for Zephyr, on one core. Include this in exactly one C file: it defines the functions that
 * the kernel calls with CONFIG_TRACING and CONFIG_TRACING_USER. Names need CONFIG_THREAD_NAME. */
#ifndef RAM_TRACE_PORT_ZEPHYR_H
#define RAM_TRACE_PORT_ZEPHYR_H

#include <zephyr/kernel.h>

#include "../ram_trace.h"
#include "irq_number.h"

#if !defined(CONFIG_TRACING_USER) || defined(CONFIG_SMP)
#error "ram_trace needs CONFIG_TRACING_USER, and a kernel without CONFIG_SMP"
#endif

/* Including the kernel's declarations makes the build fail if a version has different hooks. */
#include <tracing_user.h>

RAM_TRACE_QUIET void sys_trace_thread_name_set_user(struct k_thread *thread)
{
    const char *name = k_thread_name_get(thread);
    if (name && name[0])
        ram_trace_task_name((uint32_t)(uintptr_t)thread, name);
}

/* Threads are named here because, on a Cortex-M, no hook reports the creation of the first ones.
 * k_current_get() may read thread-local storage, which is not ready during a switch. */
RAM_TRACE_QUIET void sys_trace_thread_switched_in_user(void)
{
    struct k_thread *thread = k_sched_current_thread_query();
    sys_trace_thread_name_set_user(thread);
    ram_trace_task_switch((uint32_t)(uintptr_t)thread);
}

RAM_TRACE_QUIET void sys_trace_isr_enter_user(void)
{
    ram_trace_isr_enter(RAM_TRACE_IRQ_NUMBER());
}

RAM_TRACE_QUIET void sys_trace_isr_exit_user(void)
{
    ram_trace_isr_exit();
}

#endif
