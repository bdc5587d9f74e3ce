/* Port for Cortex-M3, M4, M7 and M33: -DRAM_TRACE_PORT='"ports/cortex_m.h"'
 *
 * The time is the DWT cycle counter; start it with ram_trace_dwt_start(). For a timer, define
 * RAM_TRACE_COUNTER as the address of a register, and RAM_TRACE_COUNTS_DOWN if it counts down.
 * With several cores, use a timer that they share, and define RAM_TRACE_CORE_REGISTER as the
 * address at which each core reads its own number, such as 0xD0000000 on an RP2040. The code must
 * be privileged, or interrupts are not masked. CMSIS is not used, because its inline functions
 * would call the hooks from inside the hooks. */
#ifndef RAM_TRACE_PORT_CORTEX_M_H
#define RAM_TRACE_PORT_CORTEX_M_H

#include <stdint.h>

#define RAM_TRACE_REGISTER(address) (*(volatile uint32_t *)(address))
#define RAM_TRACE_DWT_CYCCNT 0xE0001004U
#ifndef RAM_TRACE_COUNTER
#if defined(RAM_TRACE_CORES) && RAM_TRACE_CORES > 1 && defined(RAM_TRACE_PORT) &&                  \
    !defined(RAM_TRACE_TIMESTAMP)
#error "each core has its own cycle counter: define RAM_TRACE_COUNTER as a timer that they share"
#endif
#define RAM_TRACE_COUNTER RAM_TRACE_DWT_CYCCNT
#endif

#ifdef RAM_TRACE_COUNTS_DOWN
#define RAM_TRACE_COUNT() (~RAM_TRACE_REGISTER(RAM_TRACE_COUNTER))
#else
#define RAM_TRACE_COUNT() RAM_TRACE_REGISTER(RAM_TRACE_COUNTER)
#endif

#ifndef RAM_TRACE_TIMESTAMP
#define RAM_TRACE_TIMESTAMP() RAM_TRACE_COUNT()
#endif
#if defined(RAM_TRACE_CORE_REGISTER) && !defined(RAM_TRACE_CORE_ID)
#define RAM_TRACE_CORE_ID() RAM_TRACE_REGISTER(RAM_TRACE_CORE_REGISTER)
#endif
#define RAM_TRACE_LOCK() ram_trace_mask_interrupts()
#define RAM_TRACE_UNLOCK(state) ram_trace_restore_interrupts(state)

__attribute__((always_inline, no_instrument_function)) static inline uint32_t
ram_trace_mask_interrupts(void)
{
    uint32_t state;
    __asm__ volatile("mrs %0, primask\n\tcpsid i" : "=r"(state)::"memory");
    return state;
}

__attribute__((always_inline, no_instrument_function)) static inline void
ram_trace_restore_interrupts(uint32_t state)
{
    __asm__ volatile("msr primask, %0" ::"r"(state) : "memory");
}

/* Starts the cycle counter. Returns 0 if it does not count, as in QEMU and on parts without one. */
__attribute__((no_instrument_function)) static inline int ram_trace_dwt_start(void)
{
    RAM_TRACE_REGISTER(0xE000EDFCU) |= 1U << 24;   /* DEMCR.TRCENA */
    RAM_TRACE_REGISTER(0xE0001FB0U) = 0xC5ACCE55U; /* unlocks the M7's DWT */
    RAM_TRACE_REGISTER(0xE0001000U) |= 1U;         /* DWT_CTRL.CYCCNTENA */
    uint32_t before = RAM_TRACE_REGISTER(RAM_TRACE_DWT_CYCCNT);
    __asm__ volatile("nop\n\tnop\n\tnop\n\tnop");
    return RAM_TRACE_REGISTER(RAM_TRACE_DWT_CYCCNT) != before;
}

#endif
