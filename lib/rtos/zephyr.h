/* zephyr.h: the threads of Zephyr. */
#ifndef MT_RTOS_ZEPHYR_H
#define MT_RTOS_ZEPHYR_H

#include "rtos/kernel.h"

struct mt_error *mt_zephyr_find(struct mt_device *device, struct mt_rtos_tasks *tasks);

#endif
