/* freertos_port.h: reads the registers that the ports of FreeRTOS save for a task. */
#ifndef MT_RTOS_FREERTOS_PORT_H
#define MT_RTOS_FREERTOS_PORT_H

#include "rtos/kernel.h"

static inline struct mt_device_value mt_freertos_block(const struct mt_device *device,
                                                       uint32_t address)
{
    return mt_value_at(device, "tskTaskControlBlock", address);
}

/* Sets the registers of every task for which they make sense, although the running task's are
 * stale. The ELF file does not name the port, so the layout is the one that fits the most tasks. */
void mt_freertos_read_contexts(const struct mt_device *device, struct mt_rtos_tasks *tasks);

/* With version 2 of the MPU wrappers, a system call runs on a stack in the control block. If a task
 * is in one, this replaces its registers with those at the call, which lead to its own code. */
struct mt_error *mt_freertos_leave_system_call(struct mt_device *device, struct mt_rtos_task *task);

/* Returns the stack pointer that a task's last switch left in its own stack, or 0. */
uint32_t mt_freertos_saved_sp(const struct mt_device *device, const struct mt_rtos_task *task);

#endif
