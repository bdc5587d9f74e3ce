/* CMake puts this before every file. It defines only the hooks that FreeRTOSConfig.h must leave to
 * the tracer; see FreeRTOSConfig.h in this folder for the others. */
#define RAM_TRACE_FREERTOS_BEFORE_CONFIG
#include "../freertos.h"
#undef RAM_TRACE_FREERTOS_BEFORE_CONFIG
