/* Nothing here is about tracing: RAM_TRACE_WITH_FREERTOS in CMakeLists.txt adds the hooks. */
#ifndef FREERTOS_CONFIG_H
#define FREERTOS_CONFIG_H

#include <stdint.h>

extern uint32_t cpu_hz;

#define configCPU_CLOCK_HZ cpu_hz
#define configTICK_RATE_HZ 1000
#define configUSE_PREEMPTION 1
#define configUSE_16_BIT_TICKS 0
#define configUSE_IDLE_HOOK 0
#define configUSE_TICK_HOOK 0
#define configMAX_PRIORITIES 4
#define configMINIMAL_STACK_SIZE 256
#define configTOTAL_HEAP_SIZE (8 * 1024)
#define configKERNEL_INTERRUPT_PRIORITY (15 << 4)
#define configMAX_SYSCALL_INTERRUPT_PRIORITY (5 << 4)
#define configCHECK_HANDLER_INSTALLATION 0 /* it needs configASSERT() */
#define configUSE_MUTEXES 1
#define INCLUDE_vTaskDelay 1
#define INCLUDE_uxTaskGetStackHighWaterMark 1 /* makes the kernel fill the stacks */

#define vPortSVCHandler SVC_Handler
#define xPortPendSVHandler PendSV_Handler
#define xPortSysTickHandler SysTick_Handler

#endif
