/* QEMU's mps2-an505, a Cortex-M33 that stays in the secure state. */
#include "board.h"
#include "ports/cortex_m.h"

#define UART_DATA RAM_TRACE_REGISTER(0x50200000U)
#define UART_CONTROL RAM_TRACE_REGISTER(0x50200008U)
#define UART_DIVIDER RAM_TRACE_REGISTER(0x50200010U)

uint32_t board_timestamp(void)
{
    static uint32_t readings;
    return readings++;
}

void board_init(RamTraceConfig_t *config)
{
    UART_DIVIDER = 16U;
    UART_CONTROL = 1U;
    config->timestamp_frequency = 1000000U;
    config->platform.timestamp = board_timestamp;
    config->platform.lock = ram_trace_mask_interrupts;
    config->platform.unlock = ram_trace_restore_interrupts;
}

void board_put(uint8_t byte)
{
    UART_DATA = byte;
}

int board_get(void)
{
    return -1;
}
