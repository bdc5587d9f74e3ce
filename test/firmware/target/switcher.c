/* The smallest preemptive scheduler. Build it without -finstrument-functions. */
#include "switcher.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYST_CSR REGISTER(0xE000E010U)
#define SYST_RVR REGISTER(0xE000E014U)
#define NVIC_ISER REGISTER(0xE000E100U)
#define NVIC_ISPR REGISTER(0xE000E200U)
#define ICSR REGISTER(0xE000ED04U)
#define SHPR3 REGISTER(0xE000ED20U)
#define PENDSVSET (1U << 28)

enum { CPU_MHZ = 168, STACK_WORDS = 256, FRAME_WORDS = 16, SYSTICK = -1 };

static uint32_t stacks[3][STACK_WORDS] __attribute__((aligned(8)));
static uint32_t *saved[3]; /* by task; 0 is main(), which never runs again */
static uint32_t current;

void burn(uint32_t instructions)
{
    __asm__ volatile("1: subs %0, #2\n\tbne 1b" : "+l"(instructions)::"cc");
}

__attribute__((used)) uint32_t *switcher_next(uint32_t *stack)
{
    saved[current] = stack;
    current = current == 1U ? 2U : 1U;
    ram_trace_task_switch(current);
    return saved[current];
}

__attribute__((naked)) void PendSV_Handler(void)
{
    __asm__ volatile("mrs r0, psp\n\t"
                     "stmdb r0!, {r4-r11}\n\t"
                     "bl switcher_next\n\t"
                     "ldmia r0!, {r4-r11}\n\t"
                     "msr psp, r0\n\t"
                     "mvn lr, #2\n\t" /* return to thread mode, on the process stack */
                     "bx lr");
}

void IRQ0_Handler(void)
{
    ram_trace_isr_enter(0);
    burn(2000);
    ram_trace_isr_exit();
}

void SysTick_Handler(void)
{
    static uint32_t ticks;
    ram_trace_isr_enter(SYSTICK);
    if (++ticks % 2U == 0U) {
        NVIC_ISPR = 1U;
        __asm__ volatile("dsb\n\tisb" ::: "memory");
    }
    burn(1000);
    ICSR = PENDSVSET;
    ram_trace_isr_exit();
}

/* What PendSV_Handler pops: r4-r11, and then the processor's r0-r3, r12, lr, pc and xPSR. */
static void prepare(uint32_t task, const char *name, void (*entry)(void))
{
    saved[task] = &stacks[task][STACK_WORDS - FRAME_WORDS];
    saved[task][14] = (uint32_t)(uintptr_t)entry & ~1U;
    saved[task][15] = 1U << 24; /* Thumb */
    ram_trace_task_name(task, name);
}

void switcher_run(void (*first)(void), void (*second)(void), uint32_t tick_us)
{
    prepare(1U, "first", first);
    prepare(2U, "second", second);
    ram_trace_isr_name(SYSTICK, "tick");
    ram_trace_isr_name(0, "nested");
    __asm__ volatile("msr psp, %0" ::"r"(&stacks[0][STACK_WORDS]) : "memory");
    SHPR3 = 0x80F00000U; /* IRQ 0 preempts SysTick, and SysTick preempts PendSV */
    NVIC_ISER = 1U;
    SYST_RVR = tick_us * CPU_MHZ - 1U;
    SYST_CSR = 7U; /* on, with its interrupt, from the core's clock */
    ICSR = PENDSVSET;
    for (;;)
        continue;
}
