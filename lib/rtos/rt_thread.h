/* rt_thread.h: the threads of RT-Thread. */
#ifndef MT_RTOS_RT_THREAD_H
#define MT_RTOS_RT_THREAD_H

#include "rtos/kernel.h"

struct mt_error *mt_rt_thread_find(struct mt_device *device, struct mt_rtos_tasks *tasks);

#endif
