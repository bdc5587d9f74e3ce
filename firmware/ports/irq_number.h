/* RAM_TRACE_IRQ_NUMBER() gives the number of the interrupt that is being handled, for the kernels
 * whose hooks do not pass it. On processors other than Cortex-M, define this macro yourself. */
#ifndef RAM_TRACE_PORT_IRQ_NUMBER_H
#define RAM_TRACE_PORT_IRQ_NUMBER_H

#include <stdint.h>

#ifndef RAM_TRACE_IRQ_NUMBER
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define RAM_TRACE_IRQ_NUMBER()                                                                     \
    ((int32_t)(*(volatile uint32_t *)0xE000ED04U & 0x1FFU) - 16) /* ICSR */
#else
#error "define RAM_TRACE_IRQ_NUMBER() as the number of the interrupt that is being handled"
#endif
#endif

#endif
