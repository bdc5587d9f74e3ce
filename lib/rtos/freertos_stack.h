/* freertos_stack.h: finds where the stack of a FreeRTOS task ends, which the kernel seldom keeps.
 */
#ifndef MT_RTOS_FREERTOS_STACK_H
#define MT_RTOS_FREERTOS_STACK_H

#include "rtos/kernel.h"

#define MT_FREERTOS_FILL 0xA5A5A5A5U

/* Sets task->stack.high, or leaves it 0 with a note. Every task must have its `low`, and its
 * registers must have been read. */
struct mt_error *mt_freertos_find_stack_end(struct mt_device *device,
                                            const struct mt_rtos_tasks *tasks,
                                            struct mt_rtos_task *task);

#endif
