/* tasks.h: finds the tasks of an RTOS through the kernel's own lists. Each kernel is one file and
 * one row of the table in tasks.c. */
#ifndef MT_POSTMORTEM_TASKS_H
#define MT_POSTMORTEM_TASKS_H

#include "postmortem/task_model.h"

const char *mt_task_state_name(enum mt_task_state state);

/* A list that is damaged or absent ends its walk with a note on the device. */
struct mt_error *mt_rtos_tasks_find(struct mt_device *device, struct mt_rtos_tasks *tasks);

void mt_rtos_tasks_deinit(struct mt_rtos_tasks *tasks);

#endif
