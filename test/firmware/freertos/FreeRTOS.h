/* A stand-in for the kernel's header, so that the example can be linted without the kernel. */
#ifndef STAND_IN_FREERTOS_H
#define STAND_IN_FREERTOS_H

#include "../../../firmware/examples/freertos/FreeRTOSConfig.h"

#endif
