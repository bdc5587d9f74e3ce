/* freertos.h: finds the tasks of FreeRTOS. */
#ifndef MT_RTOS_FREERTOS_H
#define MT_RTOS_FREERTOS_H

#include "rtos/kernel.h"

struct mt_error *mt_freertos_find(struct mt_device *device, struct mt_rtos_tasks *tasks);

#endif
