#include "unwinding.h"

#define FUNCTION(name, code)                                                                       \
    __asm__(".syntax unified\n.text\n.align 2\n.global " #name "\n.thumb_func\n" #name ":\n" code  \
            "\n.ltorg\n.size " #name ", . - " #name)

/* Puts the address of the exception frame in r0. */
#define FIND_FRAME "movs r0, #4\nmov r1, lr\ntst r0, r1\nmrs r0, msp\nbeq 1f\nmrs r0, psp\n1:\n"

__attribute__((aligned(8))) uint32_t handler_stack[128], fresh_stack[64];

FUNCTION(copy_word, "push {r4, r5}\nmovs r4, #1\nstr r4, [r0]\npop {r4, r5}\nbx lr");

CALLED void report(const uint32_t *frame)
{
    progress = frame[6];
    halt();
    progress = frame[5];
}

#if defined HANDLER_PLAIN
void HardFault_Handler(void)
{
    void (*volatile stop)(void) = halt;
    stop();
    progress++;
}
#elif defined HANDLER_JUMPS
__attribute__((naked)) void HardFault_Handler(void)
{
    __asm__(".syntax unified\n" FIND_FRAME "push {r4, r5}\nb report");
}
#elif defined HANDLER_SAVES
FUNCTION(HardFault_Handler,
         FIND_FRAME "push {r4-r7, lr}\nsub sp, #4\nmovs r4, #0\nmovs r5, #0\nbl report\nb .");
#elif defined HANDLER_FORGETS
__attribute__((naked)) void HardFault_Handler(void)
{
    __asm__(".syntax unified\n" FIND_FRAME "bl report\nb .");
}
#elif defined HANDLER_SAVES_BELOW_FRAME
FUNCTION(HardFault_Handler,
         FIND_FRAME "stmdb r0!, {r4-r11}\ntst lr, #4\nbeq 2f\nmsr psp, r0\nb 3f\n"
                    "2: msr msp, r0\n3: adds r0, #32\npush {r0, lr}\nbl report\nb .");
#elif defined HANDLER_MOVES
FUNCTION(HardFault_Handler, FIND_FRAME "ldr r2, =fresh_stack + 256\nmov sp, r2\nb report");
#endif

#define ICSR REGISTER(0xE000ED04U)
#define SHPR3 REGISTER(0xE000ED20U)
#define CPACR REGISTER(0xE000ED88U)

extern volatile float level;

void SysTick_Handler(void)
{
    store(7, level + 1);
    progress++;
}

/* Its stack pointer is not a multiple of 8 as SysTick interrupts it, so the frame is padded. */
FUNCTION(raise_tick, "push {lr}\nldr r0, =0xE000ED04\nldr r1, =1 << 26\nstr r1, [r0]\nb .");
void raise_tick(void);

void PendSV_Handler(void)
{
    level = level * 2;
    raise_tick();
    progress++;
}

CALLED void await_interrupt(uint32_t rounds, float gain)
{
    __asm__ volatile("cpsid i" ::: "memory");
    ICSR = 1U << 28;
    __asm__ volatile("cpsie i\nb ." ::: "memory");
    progress += rounds;
    level = gain;
}

void prepare_processor(void)
{
    SHPR3 = 0x40C00000U; /* SysTick preempts PendSV */
#ifdef __ARM_FP
    CPACR |= 15U << 20;
    __asm__ volatile("dsb\nisb" ::: "memory");
#endif
    if (on_psp)
        __asm__ volatile("mrs r0, msp\nmsr psp, r0\nmsr control, %0\nisb\nmsr msp, %1" ::"r"(2),
                         "r"(handler_stack + 128)
                         : "r0", "memory");
}
