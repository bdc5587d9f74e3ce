/* RAM_TRACE_IRQ_NUMBER() gives the number of the interrupt that is being handled, for the kernels
 * whose hooks do not pass it. On processors other than Cortex-M, define this macro yourself.
 * The rest attributes a kernel call to the handler that makes it, on a Cortex-M. */
#ifndef RAM_TRACE_PORT_IRQ_NUMBER_H
#define RAM_TRACE_PORT_IRQ_NUMBER_H

#include "../ram_trace.h"

#include <stdint.h>

#ifndef RAM_TRACE_IRQ_NUMBER
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define RAM_TRACE_IRQ_NUMBER()                                                                     \
    ((int32_t)(*(volatile uint32_t *)0xE000ED04U & 0x1FFU) - 16) /* ICSR */
#else
#define RAM_TRACE_IRQ_NUMBER()                                                                     \
    _Pragma("GCC error \"define RAM_TRACE_IRQ_NUMBER() as the number of the active interrupt\"") 0
#endif
#endif

/* Returns the number of the active exception, or 0 in a task and on other processors. */
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define RAM_TRACE_CORTEX_M_ 1
RAM_TRACE_QUIET static inline uint32_t ram_trace_exception_(void)
{
    uint32_t exception;
    __asm__ volatile("mrs %0, ipsr" : "=r"(exception));
    return exception;
}
#else
#define RAM_TRACE_CORTEX_M_ 0
#define ram_trace_exception_() 0U
#endif

/* Enters the interrupt that has this exception number, unless its handler has done so already.
 * Otherwise, what the handler does would be put down to the task that it interrupted. */
RAM_TRACE_QUIET static inline int ram_trace_enter_(uint32_t exception)
{
    if (!exception || ram_trace_isr_depth())
        return 0;
    ram_trace_isr_enter((int32_t)exception - 16);
    return 1;
}

RAM_TRACE_QUIET static inline void ram_trace_leave_(const int *entered)
{
    if (*entered)
        ram_trace_isr_exit();
}

/* Declares a variable that stays in the interrupt until the end of the enclosing block. */
#define RAM_TRACE_INTERRUPT_(exception)                                                            \
    const int ram_trace_entered __attribute__((cleanup(ram_trace_leave_), unused)) =               \
        ram_trace_enter_(exception)
#define RAM_TRACE_ANYWHERE_(call)                                                                  \
    do {                                                                                           \
        RAM_TRACE_INTERRUPT_(ram_trace_exception_());                                              \
        call;                                                                                      \
    } while (0)

#endif
