/* freertos_wait.h: finds what a task of FreeRTOS waits for. */
#ifndef MT_RTOS_FREERTOS_WAIT_H
#define MT_RTOS_FREERTOS_WAIT_H

#include "rtos/kernel.h"

/* For a task on the delayed or the suspended list, whose state says which, and whose registers have
 * been read: corrects its state if it is blocked or has been woken, and says what it waits for. */
struct mt_error *mt_freertos_find_wait(const struct mt_device *device, struct mt_device_value block,
                                       struct mt_rtos_task *task);

#endif
