/* Build this without -finstrument-functions. The emulator must start core 1 at the section .second,
 * unless that core has an image of its own. */
#include "two_cores.h"
#include "ports/rv32.h"

#define SOFTWARE_INTERRUPT(core) RAM_TRACE_REGISTER(0x02000000U + 4U * (core))
#define ALARM(core, half) RAM_TRACE_REGISTER(0x02004000U + 8U * (core) + 4U * (half))
#define WITH_CSR(text) ".option push\n\t.option arch, +zicsr\n\t" text "\n\t.option pop"
#define SAVED_REGISTERS                                                                            \
    "1,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

enum { STACK_WORDS = 512, TURN_INSTRUCTIONS = 200, MACHINE_CALL = 11 };

__attribute__((used, aligned(16))) static uint32_t second_stack[STACK_WORDS];
__attribute__((aligned(16))) static uint32_t trap_stacks[CORES][STACK_WORDS];
static void (*volatile second_entry)(void);
static TrapHandler trap_handler;

uint32_t core_id(void)
{
    return RAM_TRACE_CORE_ID();
}

/* Sleeps until the other core raises this core's software interrupt. Interrupts must be masked. */
__attribute__((unused)) static void sleep_until_woken(void)
{
    uint32_t enabled;
    __asm__ volatile(WITH_CSR("csrrwi %0, mie, 8") : "=r"(enabled));
    while (!SOFTWARE_INTERRUPT(core_id()))
        __asm__ volatile("wfi" ::: "memory");
    SOFTWARE_INTERRUPT(core_id()) = 0U;
    __asm__ volatile(WITH_CSR("csrw mie, %0")::"r"(enabled) : "memory");
}

void await_turn(void)
{
#ifndef FREE_RUNNING
    sleep_until_woken();
#endif
}

void take_turns(void)
{
#ifndef FREE_RUNNING
    uint32_t state = ram_trace_mask_interrupts();
    SOFTWARE_INTERRUPT(1U - core_id()) = 1U;
    sleep_until_woken();
    ram_trace_restore_interrupts(state);
#endif
}

void burn(uint32_t instructions)
{
    for (uint32_t turns = instructions / TURN_INSTRUCTIONS; turns; turns--) {
        uint32_t left = TURN_INSTRUCTIONS / 2U;
        __asm__ volatile("1: addi %0, %0, -1\n\tbnez %0, 1b" : "+r"(left));
        take_turns();
    }
}

__attribute__((used)) static void run_second_core(void)
{
    second_entry();
}

/* This uses no memory until it is woken, because core 0 is still clearing it. */
__attribute__((naked, used, section(".second"))) static void second_reset(void)
{
    __asm__ volatile(WITH_CSR("csrwi mie, 8\n\t"
                              "li t0, 0x02000004\n"
                              "1: wfi\n\t"
                              "lw t1, (t0)\n\t"
                              "beqz t1, 1b\n\t"
                              "sw zero, (t0)\n\t"
                              "csrwi mie, 0\n\t"
                              "la sp, second_stack + 2048\n\t"
                              "tail run_second_core"));
}

void start_second_core(void (*entry)(void))
{
    second_entry = entry;
#ifdef FREE_RUNNING
    __sync_synchronize();
    SOFTWARE_INTERRUPT(1U) = 1U;
#endif
}

__attribute__((used)) static uint32_t *handle_trap(uint32_t *frame, uint32_t cause)
{
    if (cause == MACHINE_CALL)
        frame[0] += 4U;
    return trap_handler(frame, cause & 0xFFU);
}

/* Word 0 of a frame is the program counter, and word N is register xN. Every task runs with
 * interrupts enabled. */
__attribute__((naked, aligned(4))) static void trap(void)
{
    __asm__ volatile(WITH_CSR("addi sp, sp, -128\n\t"
                              ".irp n," SAVED_REGISTERS "\n\tsw x\\n, 4*\\n(sp)\n\t.endr\n\t"
                              "csrr t0, mepc\n\t"
                              "sw t0, (sp)\n\t"
                              "mv a0, sp\n\t"
                              "csrr a1, mcause\n\t"
                              "csrr sp, mscratch\n\t"
                              "call handle_trap\n\t"
                              "mv sp, a0\n\t"
                              "lw t0, (sp)\n\t"
                              "csrw mepc, t0\n\t"
                              "li t0, 0x1880\n\t"
                              "csrs mstatus, t0\n\t"
                              ".irp n," SAVED_REGISTERS "\n\tlw x\\n, 4*\\n(sp)\n\t.endr\n\t"
                              "addi sp, sp, 128\n\t"
                              "mret"));
}

void run_tasks(TrapHandler handler)
{
    trap_handler = handler;
    __asm__ volatile(WITH_CSR("csrw mscratch, %0\n\tcsrw mtvec, %1\n\tcsrs mie, %2\n\tecall")::"r"(
                         trap_stacks[core_id()] + STACK_WORDS),
                     "r"(trap), "r"(1U << TIMER_INTERRUPT)
                     : "memory");
    __builtin_unreachable();
}

uint32_t *first_frame(uint32_t *stack_top, void (*entry)(void))
{
    stack_top[-FRAME_WORDS] = (uint32_t)(uintptr_t)entry;
    return stack_top - FRAME_WORDS;
}

void set_alarm(uint32_t timestamp)
{
    ALARM(core_id(), 0U) = timestamp;
    ALARM(core_id(), 1U) = 0U;
}

void print_figure(const char *name, const char *figure, uint32_t value)
{
    uint32_t unit = 1U;
    while (value / unit > 9U)
        unit *= 10U;
    console_print("figure ");
    console_print(name);
    board_put(' ');
    console_print(figure);
    for (board_put(' '); unit; unit /= 10U)
        board_put((uint8_t)('0' + value / unit % 10U));
    board_put('\n');
}
