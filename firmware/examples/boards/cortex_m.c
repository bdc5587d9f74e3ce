/* Start-up for any Cortex-M: the vector table, memory, and reset. */
#include "board.h"

extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

int main(void);
void Reset_Handler(void);

static void unexpected(void)
{
    for (;;)
        continue;
}

#define HANDLER(name) void name(void) __attribute__((weak, alias("unexpected")))
HANDLER(HardFault_Handler);
HANDLER(SVC_Handler);
HANDLER(PendSV_Handler);
HANDLER(SysTick_Handler);
HANDLER(IRQ0_Handler);

void Reset_Handler(void)
{
    const uint32_t *from = data_image;
    for (volatile uint32_t *to = data_start; (uintptr_t)to < (uintptr_t)data_end; to++)
        *to = *from++;
    for (volatile uint32_t *to = bss_start; (uintptr_t)to < (uintptr_t)bss_end; to++)
        *to = 0;
    main();
    unexpected();
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[16])(void); /* by exception number, less one */
} vectors = {stack_top,
             {[0] = Reset_Handler,
              [1] = unexpected,
              [2] = HardFault_Handler,
              [10] = SVC_Handler,
              [13] = PendSV_Handler,
              [14] = SysTick_Handler,
              [15] = IRQ0_Handler}};

void board_reset(void)
{
    __asm__ volatile("dsb" ::: "memory");
    *(volatile uint32_t *)0xE000ED0CU = 0x05FA0004U; /* AIRCR.SYSRESETREQ */
    unexpected();
}
