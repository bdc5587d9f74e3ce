/* kernel_frame.h: saved registers in a struct that the kernel declares, and the task whose stack
 * the processor was on. */
#ifndef MT_RTOS_KERNEL_FRAME_H
#define MT_RTOS_KERNEL_FRAME_H

#include "rtos/kernel.h"

/* Reads each member of a struct that is named after a register, such as r4, v1, s0 or mepc. Returns
 * false if the program has no such struct, or if one of those members is absent. */
bool mt_rtos_read_frame(const struct mt_device *device, struct mt_device_value frame,
                        struct mt_registers *registers);

/* The stack pointers of the task in which the processor's own backtrace ends. */
struct mt_rtos_live_stack {
    uint32_t innermost; /* 0 if the backtrace reaches no task */
    uint32_t outermost;
    bool is_whole;  /* it reaches the task's first function without a guess */
    uint32_t start; /* the stack pointer before the outermost frame, or 0 */
};

struct mt_error *mt_rtos_find_live_stack(const struct mt_device *device,
                                         struct mt_rtos_live_stack *live);

/* A scheduler names the next task as the current one before it switches to it. If the processor was
 * still on another task's stack, this makes that task the current one, with a note. Call it once
 * the tasks have their names and stack bounds. */
struct mt_error *mt_rtos_settle_current(struct mt_device *device, struct mt_rtos_tasks *tasks,
                                        const struct mt_rtos_live_stack *live);

/* Does the same for a kernel that has no other use for the live stack. */
struct mt_error *mt_rtos_settle_by_stack(struct mt_device *device, struct mt_rtos_tasks *tasks);

/* Returns the running task's stack pointer, or 0 if the backtrace does not end on its stack. */
uint32_t mt_rtos_live_sp(const struct mt_rtos_live_stack *live, const struct mt_rtos_task *task);

/* Notes that the kernel's pointer to the running task leads to no task. */
struct mt_error *mt_rtos_note_no_current(struct mt_device *device, uint32_t address);

/* Makes `from` the current task in the place of `to`, with a note. */
struct mt_error *mt_rtos_undo_switch(struct mt_device *device, struct mt_rtos_task *from,
                                     struct mt_rtos_task *to);

#endif
