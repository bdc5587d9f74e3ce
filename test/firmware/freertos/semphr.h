/* A stand-in for the kernel's header: only what the example calls. */
#ifndef STAND_IN_SEMPHR_H
#define STAND_IN_SEMPHR_H

#include <stdint.h>

typedef void *SemaphoreHandle_t;

SemaphoreHandle_t xSemaphoreCreateMutex(void);
long xSemaphoreTake(SemaphoreHandle_t semaphore, uint32_t ticks);
long xSemaphoreGive(SemaphoreHandle_t semaphore);

#endif
