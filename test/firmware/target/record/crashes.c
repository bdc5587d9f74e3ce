/* Crashes in another way at each boot. The next boot saves the record between the lines "begin
 * NAME" and "end". With ONLY, there is just that one crash. With HALTS, the handler does not reset.
 */
#include "board.h"

#pragma GCC diagnostic ignored "-Wunused-function" /* not every build has every crash */

#define BAD_ADDRESS 0x90000004U
#define COUNTING 0xC0DE0000U
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define FRAME __attribute__((noinline, used))
#define REGISTER(address) (*(volatile uint32_t *)(address))

#if defined(__ARM_ARCH) && __ARM_ARCH_ISA_THUMB == 2
#define MAINLINE 1
#endif

extern uint32_t stack_top[];

__attribute__((section(".noinit"))) static RamTraceEvent_t events[64];
__attribute__((section(".noinit"))) static volatile uint32_t progress;
__attribute__((aligned(256), used)) static uint32_t task_stack[256];

/* More than fits in the record, and then what it is asked to keep. */
volatile struct {
    uint32_t noise[600];
    uint32_t wanted[3];
} memory;

static void (*volatile action)(void);
static volatile uint32_t bad_address = BAD_ADDRESS;

FRAME static void inner(uint32_t depth)
{
    action();
    memory.wanted[2] = depth;
}

FRAME static void outer(void)
{
    inner(2U);
    NO_TAIL_CALL();
}

/* Each register that calls preserve holds its own number. */
FRAME static void bad_store(void)
{
#ifdef __riscv
    __asm__ volatile("li x9, 9\n li x18, 18\n li x27, 27\n li x5, 5\n li x6, 6\n li x31, 31\n"
                     "sw x0, 0(%0)" ::"r"(bad_address)
                     : "x9", "x18", "x27", "x5", "x6", "x31", "memory");
#else
#ifdef __ARM_FP
    __asm__ volatile("vmov s0, %0\n vmov s31, %0" ::"r"(31) : "s0", "s31");
#endif
    __asm__ volatile(".syntax unified\n movs r4, #10\n mov r10, r4\n movs r4, #4\n movs r5, #5\n"
                     "str r4, [%0]" ::"l"(bad_address)
                     : "r4", "r5", "r10", "cc", "memory");
#endif
}

FRAME static void assertion(void)
{
    ram_trace_crash();
    board_reset();
}

/* The first crash is the one that counts. */
FRAME static void abortion(void)
{
    ram_trace_crash();
    bad_store();
    NO_TAIL_CALL();
}

RAM_TRACE_QUIET static void save(void)
{
#ifdef BINARY
    ram_trace_export_binary(console_sink.write, NULL);
#else
    ram_trace_export(console_sink.write, NULL);
#endif
}

/* The record is saved without a reset, after the stack has changed. */
FRAME static void survival(void)
{
    ram_trace_crash();
    memory.wanted[0] = 0U;
}

RAM_TRACE_QUIET FRAME static void recurse(void)
{
    volatile uint32_t padding[6];
    padding[0] = 1U;
    if (padding[0])
        recurse();
    NO_TAIL_CALL();
}

#ifdef __riscv

#define WRITE_CSR(number, value) __asm__ volatile(".insn i 0x73, 1, x0, %0, " #number ::"r"(value))

FRAME __attribute__((aligned(4))) RAM_TRACE_QUIET static void own_handler(void)
{
    ram_trace_fault();
    board_reset();
}

FRAME static void hooked(void)
{
    WRITE_CSR(0x305, own_handler);
    bad_store();
    NO_TAIL_CALL();
}

#else

void SVC_Handler(void)
{
    ram_trace_fault();
    board_reset();
}

FRAME static void hooked(void)
{
    __asm__ volatile("svc #0" ::: "memory");
}

/* Goes on in `task`, on the process stack. */
RAM_TRACE_QUIET static void start_task(void (*task)(void), uint32_t control)
{
    __asm__ volatile("msr psp, %1\n msr control, %2\n isb\n mov lr, %3\n bx %0" ::"l"(task),
                     "l"(task_stack + 256), "l"(control), "l"(0xFFFFFFFFU)
                     : "memory");
}

static void in_task(void)
{
    action = bad_store;
    start_task(outer, 2U);
}

static void unprivileged_assertion(void)
{
    ram_trace_crash();
    __builtin_trap();
}

static void unprivileged(void)
{
    action = unprivileged_assertion;
    start_task(outer, 3U);
}

#endif

#ifdef MAINLINE
/* The stack runs into a guard: its limit register, or else a region of the MPU. */
static void guarded_task(void)
{
#if __ARM_ARCH >= 8
    __asm__ volatile("msr psplim, %0\n msr msplim, %1" ::"r"(task_stack + 64),
                     "r"(stack_top - 512));
#else
    REGISTER(0xE000ED9CU) = (uint32_t)task_stack | 0x10U; /* region 0 */
    REGISTER(0xE000EDA0U) = 7U << 1 | 1U;                 /* 256 bytes without access */
    REGISTER(0xE000ED94U) = 7U;                           /* on, in fault handlers too */
#endif
    action = recurse;
    start_task(outer, 2U);
}
#endif

static const struct {
    const char *name;
    void (*action)(void);
} crashes[] = {
#ifdef ONLY
#define NAMED(name) #name, name
#define NAMED_AS(name) NAMED(name)
    {NAMED_AS(ONLY)},
#else
    {"bad_store", bad_store},
    {"assertion", assertion},
    {"abortion", abortion},
    {"survival", survival},
    {"hooked", hooked},
#ifndef __riscv
    {"in_task", in_task},
#endif
#ifdef MAINLINE
    {"unprivileged", unprivileged},
    {"guarded_task", guarded_task},
#endif
    {"recurse", recurse}, /* last, since it runs through all of RAM */
#endif
};

enum { CRASHES = sizeof crashes / sizeof *crashes };

static void after_fault(void)
{
#ifdef HALTS
    console_print("ready\n");
#else
    board_reset();
#endif
}

RAM_TRACE_FAULT_HANDLER(HardFault_Handler, after_fault);

RAM_TRACE_QUIET static void prepare_processor(void)
{
#ifdef __riscv
    WRITE_CSR(0x305, HardFault_Handler);
    WRITE_CSR(0x3B0, 0x80000000U >> 2 | (0x80000U / 8U - 1U)); /* the board's "flash" is */
    WRITE_CSR(0x3A0, 0x9DU);                                   /* locked against writes */
#elif defined(__ARM_FP)
    REGISTER(0xE000ED88U) = 0xFU << 20;
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
}

RAM_TRACE_QUIET static void report(uint32_t number)
{
    console_print("begin ");
    console_print(crashes[number].name);
    console_print("\n");
    save();
    console_print("end\n");
}

RAM_TRACE_QUIET int main(void)
{
    static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
    prepare_processor();
    board_init(&config);
    uint32_t next = 0U;
    if (ram_trace_recover(&config) == RAM_TRACE_OK) {
        next = progress - COUNTING < CRASHES ? progress - COUNTING : CRASHES - 1U;
        report(next++);
    }
    for (uint32_t i = 0U; i < sizeof memory.noise / 4U; i++)
        memory.noise[i] = i * 0x01010101U | 1U;
    ram_trace_crash_keep(memory.wanted, sizeof memory.wanted);
    for (; next < CRASHES; report(next++)) {
        progress = COUNTING + next;
        memory.wanted[0] = 1000U + next;
        action = crashes[next].action;
        ram_trace_start(1U);
        outer();
#ifdef HALTS
        break;
#endif
    }
#ifndef HALTS
    ram_trace_start(1U);
    ram_trace_stop();
    console_print("begin restarted\n");
    save();
    console_print("end\n");
#endif
    console_print("ready\n");
    for (;;)
        NO_TAIL_CALL();
}
