#include "postmortem/overrun.h"

/* Returns the stack pointer of a thread's own code, or 0. */
static uint32_t own_sp(const struct mt_device *device, const struct mt_thread *thread)
{
    unsigned sp = mt_stack_pointer(device->program->processor);
    if (thread->stack.lost_frame)
        return thread->stack.lost_frame_at;
    for (size_t i = 0; i < thread->stack.frames.count; i++) {
        const struct mt_stack_frame *frame = &thread->stack.frames.items[i];
        if (!frame->in_handler && !frame->is_guess && frame->registers.known[sp])
            return frame->registers.values[sp];
    }
    return 0;
}

static bool is_below(uint32_t address, const struct mt_rtos_task *task)
{
    return address && address < task->stack.low && task->stack.low - address <= MT_OVERFLOW_REACH;
}

/* Whether the overflow of `task`, whose stack pointer is `sp`, reached `other`. If the stack
 * pointer has come back, the sign is that the other's guard and saved registers are both gone. */
static bool has_reached(const struct mt_rtos_task *task, uint32_t sp,
                        const struct mt_rtos_task *other)
{
    if (is_below(sp, task) &&
        (other->is_damaged ? other->address >= sp && other->address < task->stack.low
                           : other->stack.low && other->stack.low < task->stack.low &&
                                 MT_MAX(other->stack.low, other->stack.high) > sp))
        return true;
    return other->overflowed && is_below(other->stack.low, task) &&
           !other->registers.known[MT_PC] && !other->stack_is_absent;
}

void mt_overruns_find(const struct mt_device *device, struct mt_threads *threads)
{
    unsigned number = mt_stack_pointer(device->program->processor);
    for (size_t i = 0; i < threads->list.count; i++) {
        const struct mt_rtos_task *task = threads->list.items[i].task;
        if (!task || !task->overflowed)
            continue;
        uint32_t sp = own_sp(device, &threads->list.items[i]);
        for (size_t k = 0; k < threads->tasks.list.count; k++) {
            struct mt_rtos_task *other = &threads->tasks.list.items[k];
            if (other->is_current || !has_reached(task, sp, other))
                continue;
            other->overrun_by = task->address;
            other->stack_used = -1;
            other->used_is_peak = false;
            /* A guard that the overflow did not get to is still evidence. */
            other->overflowed &= (is_below(sp, task) && sp > other->stack.low &&
                                  sp < other->stack.high && other->registers.known[MT_PC]) ||
                                 (other->registers.known[number] &&
                                  is_below(other->registers.values[number], other));
        }
    }
}
