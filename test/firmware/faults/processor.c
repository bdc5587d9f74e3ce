/* The handlers and the set-up of each processor. */
#include "faults.h"

#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

__attribute__((section(".bss.stack"), aligned(16))) uint8_t stack[1024];

/* It is weak so that its callers are compiled as if it returned. */
__attribute__((weak)) void halt(uint32_t code)
{
    for (;;)
        progress = code;
}

RAM_TRACE_FAULT_HANDLER(recording_handler, board_reset);

#ifdef __riscv

#define SOFTWARE_INTERRUPT REGISTER(0x02000000U)
#define READ_CSR(name, value) __asm__ volatile("csrr %0, " #name : "=r"(value))
#define WRITE_CSR(name, value) __asm__ volatile("csrw " #name ", %0" ::"r"(value))

__attribute__((interrupt, used)) void fault_handler(void)
{
    uint32_t cause, pc;
    READ_CSR(mcause, cause);
    READ_CSR(mepc, pc);
    halt(cause);
    WRITE_CSR(mepc, pc);
}

/* The processor has one mepc, so a handler that can be interrupted keeps a copy. */
__attribute__((interrupt, used)) void interrupt_handler(void)
{
    uint32_t pc;
    READ_CSR(mepc, pc);
    SOFTWARE_INTERRUPT = 0;
    on_interrupt(progress + 3);
    WRITE_CSR(mepc, pc);
}

#define VECTORS(name, handler)                                                                     \
    __attribute__((naked, aligned(64))) static void name(void)                                     \
    {                                                                                              \
        __asm__(".option push\n.option norvc\nj " #handler                                         \
                "\nj .\nj .\nj interrupt_handler\n.option pop");                                   \
    }

VECTORS(halting_vectors, fault_handler)
VECTORS(recording_vectors, recording_handler)

void prepare_processor(void)
{
    /* A locked region of 4 KiB without any access, below the stack. */
    WRITE_CSR(pmpaddr0, ((uintptr_t)stack - 4096) >> 2 | 511);
    WRITE_CSR(pmpcfg0, 0x98);
    WRITE_CSR(mtvec, (uintptr_t)(plan.recorded ? recording_vectors : halting_vectors) | 1);
}

CALLED void await_interrupt(uint32_t rounds)
{
    WRITE_CSR(mie, 8);
    SOFTWARE_INTERRUPT = 1;
    __asm__ volatile("csrsi mstatus, 8\n1: j 1b" ::: "memory");
    progress += rounds;
}

#else

#define ICSR REGISTER(0xE000ED04U)
#define CCR REGISTER(0xE000ED14U)
#define SHPR3 REGISTER(0xE000ED20U)
#define CPACR REGISTER(0xE000ED88U)

void fault_handler(void)
{
    uint32_t exception;
    __asm__ volatile("mrs %0, ipsr" : "=r"(exception));
    halt(exception);
    progress++;
}

void (*chosen_handler)(void);
__attribute__((aligned(8))) static uint8_t handler_stack[512];

/* A Cortex-M0 cannot move its vector table. This changes no register that is not stacked. */
__attribute__((naked)) void HardFault_Handler(void)
{
    __asm__("ldr r0, =chosen_handler\nldr r0, [r0]\nbx r0\n.ltorg");
}

void PendSV_Handler(void)
{
    on_interrupt(progress + 3);
    progress++;
}

#ifdef __ARM_ARCH_6M__
/* This processor has no division. libgcc's calls this function, which by default returns. */
int __aeabi_idiv0(int result)
{
    progress = (uint32_t)result;
    __builtin_trap();
}
#endif

void prepare_processor(void)
{
    chosen_handler = plan.recorded ? recording_handler : fault_handler;
    SHPR3 = 0xFFU << 16;
#ifndef __ARM_ARCH_6M__
    CCR |= 1U << 4; /* DIV_0_TRP */
#endif
#ifdef __ARM_FP
    CPACR |= 15U << 20;
    __asm__ volatile("dsb\nisb" ::: "memory");
#endif
    if (plan.on_task_stack)
        __asm__ volatile("mrs r0, msp\nmsr psp, r0\nmsr control, %0\nisb\nmsr msp, %1" ::"r"(2),
                         "r"(handler_stack + sizeof handler_stack)
                         : "r0", "memory");
}

CALLED void await_interrupt(uint32_t rounds)
{
    __asm__ volatile("cpsid i" ::: "memory");
    ICSR = 1U << 28; /* PendSV */
    __asm__ volatile("cpsie i\n1: b 1b" ::: "memory");
    progress += rounds;
}

#endif
