/* QEMU's RV32 machine `virt` with -bios none: start-up, a 16550 UART, and mtime as the clock. */
#include "board.h"
#include "ports/rv32.h"

#define UART_DATA (*(volatile uint8_t *)0x10000000U)
#define UART_STATUS (*(volatile uint8_t *)0x10000005U)
#define MTIME RAM_TRACE_REGISTER(0x0200BFF8U)
#define FINISHER RAM_TRACE_REGISTER(0x00100000U)

extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[];

int main(void);
void Reset_Handler(void);
void board_start(void);

__attribute__((naked, section(".vectors"), used)) void Reset_Handler(void)
{
    __asm__ volatile("la sp, stack_top\n\tj board_start");
}

__attribute__((used)) void board_start(void)
{
    const uint32_t *from = data_image;
    for (volatile uint32_t *to = data_start; (uintptr_t)to < (uintptr_t)data_end; to++)
        *to = *from++;
    for (volatile uint32_t *to = bss_start; (uintptr_t)to < (uintptr_t)bss_end; to++)
        *to = 0;
    main();
    for (;;)
        continue;
}

uint32_t board_timestamp(void)
{
    return MTIME;
}

void board_init(RamTraceConfig_t *config)
{
    config->timestamp_frequency = 10000000U;
    config->platform.timestamp = board_timestamp;
    config->platform.lock = ram_trace_mask_interrupts;
    config->platform.unlock = ram_trace_restore_interrupts;
}

void board_put(uint8_t byte)
{
    while (!(UART_STATUS & 1U << 5))
        continue;
    UART_DATA = byte;
}

int board_get(void)
{
    return UART_STATUS & 1U ? UART_DATA : -1;
}

void board_reset(void)
{
    FINISHER = 0x7777U;
    for (;;)
        continue;
}
