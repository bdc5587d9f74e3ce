/* freertos.h: finds the tasks of FreeRTOS. */
#ifndef MT_POSTMORTEM_FREERTOS_H
#define MT_POSTMORTEM_FREERTOS_H

#include "postmortem/kernel.h"

struct mt_error *mt_freertos_find(struct mt_device *device, struct mt_rtos_tasks *tasks);

#endif
