/* CMake makes the compiler find this before the firmware's own FreeRTOSConfig.h. That way the hooks
 * come after it, and can respect its settings and its own trace macros. */
#pragma GCC system_header /* #include_next is an extension */
#include_next "FreeRTOSConfig.h"

#include "../freertos.h"
