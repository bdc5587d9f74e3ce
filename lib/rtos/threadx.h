/* threadx.h: finds the tasks of ThreadX. */
#ifndef MT_RTOS_THREADX_H
#define MT_RTOS_THREADX_H

#include "rtos/kernel.h"

struct mt_error *mt_threadx_find(struct mt_device *device, struct mt_rtos_tasks *tasks);

#endif
