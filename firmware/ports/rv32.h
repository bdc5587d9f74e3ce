/* Port for RV32 in machine mode: -DRAM_TRACE_PORT='"ports/rv32.h"'
 *
 * The time is mcycle. For a timer, define RAM_TRACE_COUNTER as the address of a register that
 * counts up, such as the low word of mtime. The lock clears mstatus.MIE.
 * With several cores, use a timer that they share. A core's number is its mhartid.
 * The CSR instructions are spelled as .insn, since compilers disagree on whether -march must, or
 * may, name zicsr. */
#ifndef RAM_TRACE_PORT_RV32_H
#define RAM_TRACE_PORT_RV32_H

#include <stdint.h>

#define RAM_TRACE_REGISTER(address) (*(volatile uint32_t *)(address))

#ifndef RAM_TRACE_TIMESTAMP
#ifdef RAM_TRACE_COUNTER
#define RAM_TRACE_TIMESTAMP() RAM_TRACE_REGISTER(RAM_TRACE_COUNTER)
#elif defined(RAM_TRACE_CORES) && RAM_TRACE_CORES > 1 && defined(RAM_TRACE_PORT)
#error "each core has its own mcycle: define RAM_TRACE_COUNTER as a timer that they share"
#else
#define RAM_TRACE_TIMESTAMP() ram_trace_mcycle()
#endif
#endif
#ifndef RAM_TRACE_CORE_ID
#define RAM_TRACE_CORE_ID() ram_trace_mhartid()
#endif
#define RAM_TRACE_LOCK() ram_trace_mask_interrupts()
#define RAM_TRACE_UNLOCK(state) ram_trace_restore_interrupts(state)

__attribute__((always_inline, no_instrument_function)) static inline uint32_t ram_trace_mcycle(void)
{
    uint32_t count;
    __asm__ volatile(".insn i 0x73, 2, %0, x0, -0x500" : "=r"(count)); /* csrr mcycle (0xB00) */
    return count;
}

/* This is volatile, because a task can move to another core between two readings. */
__attribute__((always_inline, no_instrument_function)) static inline uint32_t
ram_trace_mhartid(void)
{
    uint32_t id;
    __asm__ volatile(".insn i 0x73, 2, %0, x0, -0xEC" : "=r"(id)); /* csrr mhartid (0xF14) */
    return id;
}

__attribute__((always_inline, no_instrument_function)) static inline uint32_t
ram_trace_mask_interrupts(void)
{
    uint32_t state;
    /* csrrci mstatus, 8 */
    __asm__ volatile(".insn i 0x73, 7, %0, x8, 0x300" : "=r"(state)::"memory");
    return state;
}

__attribute__((always_inline, no_instrument_function)) static inline void
ram_trace_restore_interrupts(uint32_t state)
{
    /* csrs mstatus */
    __asm__ volatile(".insn i 0x73, 2, x0, %0, 0x300" ::"r"(state & 8U) : "memory");
}

#endif
