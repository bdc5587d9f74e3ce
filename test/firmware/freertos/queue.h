/* A stand-in for the kernel's header: only what the example calls. */
#ifndef STAND_IN_QUEUE_H
#define STAND_IN_QUEUE_H

#include <stdint.h>

typedef void *QueueHandle_t;

QueueHandle_t xQueueCreate(unsigned long length, unsigned long item_size);
long xQueueSend(QueueHandle_t queue, const void *item, uint32_t ticks);
long xQueueReceive(QueueHandle_t queue, void *item, uint32_t ticks);

#endif
