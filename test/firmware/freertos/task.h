/* A stand-in for the kernel's header: only what the example calls. */
#ifndef STAND_IN_TASK_H
#define STAND_IN_TASK_H

#include <stdint.h>

long xTaskCreate(void (*entry)(void *), const char *name, uint16_t stack_words, void *argument,
                 unsigned long priority, void **handle);
void vTaskDelay(uint32_t ticks);
void vTaskStartScheduler(void);

#endif
