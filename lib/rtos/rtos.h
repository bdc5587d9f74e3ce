/* rtos.h: finds the tasks of an RTOS in a dead device, through the kernel's own lists.
 *
 * Call mt_rtos_tasks_find() on a device that has been loaded. Each kernel is one row of the table
 * in rtos.c, with files of its own name; kernel.h and kernel_frame.h hold what they share. */
#ifndef MT_RTOS_RTOS_H
#define MT_RTOS_RTOS_H

#include "rtos/task_model.h"

const char *mt_task_state_name(enum mt_task_state state);

/* A list that is damaged or absent ends its walk with a note on the device. */
struct mt_error *mt_rtos_tasks_find(struct mt_device *device, struct mt_rtos_tasks *tasks);

void mt_rtos_tasks_deinit(struct mt_rtos_tasks *tasks);

#endif
