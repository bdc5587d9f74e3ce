/* unwind.h: finds the frames of one stack.
 *
 * Each step asks the call frame information where the return address is, and else the function's
 * instructions (code_path.h). The answer must follow a call that can lead to the function
 * (frame_site.h). If it does not, the function is a handler (unwind_cortex_m.c, unwind_rv32.c) or
 * the first of its stack, or the stack is smashed. A plain scan is the last resort. */
#ifndef MT_UNWIND_UNWIND_H
#define MT_UNWIND_UNWIND_H

#include "unwind/exception_frame.h"
#include "unwind/stack.h"

/* Walks from these registers, through exception frames. `task` is the stack of the task in which
 * the walk ends. `returns` says that the pc is a return address. */
struct mt_error *mt_unwind(const struct mt_device *device, const struct mt_registers *registers,
                           bool returns, struct mt_stack_bounds task, struct mt_stack *stack);

#endif
