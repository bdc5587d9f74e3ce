/* A stand-in for the kernel's header, so that the example can be linted without the kernel. */
#ifndef STAND_IN_FREERTOS_H
#define STAND_IN_FREERTOS_H

#include <stddef.h>

#include "../../../firmware/examples/freertos/FreeRTOSConfig.h"
#include "ports/freertos.h"

#define portMAX_DELAY UINT32_MAX

void *pvPortMalloc(size_t size);
void vPortFree(void *block);

#endif
