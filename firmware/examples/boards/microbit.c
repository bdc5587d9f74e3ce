/* The first BBC micro:bit: an nRF51822, a Cortex-M0, with its UART on USB at 115200 baud. */
#include "board.h"

#ifndef RAM_TRACE_COUNTER
#define RAM_TRACE_COUNTER 0x40008540U /* TIMER0 CC[0] */
#define RAM_TRACE_CAPTURE 0x40008040U /* TIMER0 TASKS_CAPTURE[0] */
#endif
#include "ports/cortex_m0.h"

#define CLOCK_HFCLKSTART RAM_TRACE_REGISTER(0x40000000U)
#define UART_STARTRX RAM_TRACE_REGISTER(0x40002000U)
#define UART_STARTTX RAM_TRACE_REGISTER(0x40002008U)
#define UART_RXDRDY RAM_TRACE_REGISTER(0x40002108U)
#define UART_TXDRDY RAM_TRACE_REGISTER(0x4000211CU)
#define UART_ENABLE RAM_TRACE_REGISTER(0x40002500U)
#define UART_PSELTXD RAM_TRACE_REGISTER(0x4000250CU)
#define UART_PSELRXD RAM_TRACE_REGISTER(0x40002514U)
#define UART_RXD RAM_TRACE_REGISTER(0x40002518U)
#define UART_TXD RAM_TRACE_REGISTER(0x4000251CU)
#define UART_BAUDRATE RAM_TRACE_REGISTER(0x40002524U)
#define TIMER0_START RAM_TRACE_REGISTER(0x40008000U)
#define TIMER0_BITMODE RAM_TRACE_REGISTER(0x40008508U)
#define TIMER0_PRESCALER RAM_TRACE_REGISTER(0x40008510U)

uint32_t board_timestamp(void)
{
    return RAM_TRACE_TIMESTAMP();
}

void board_init(RamTraceConfig_t *config)
{
    CLOCK_HFCLKSTART = 1U; /* the crystal */
    UART_PSELTXD = 24U;
    UART_PSELRXD = 25U;
    UART_BAUDRATE = 0x01D7E000U;
    UART_ENABLE = 4U;
    UART_STARTTX = 1U;
    UART_STARTRX = 1U;
    TIMER0_BITMODE = 3U; /* 32 bits */
    TIMER0_PRESCALER = 0U;
    TIMER0_START = 1U;

    config->timestamp_frequency = 16000000U;
    config->platform.timestamp = board_timestamp;
    config->platform.lock = ram_trace_mask_interrupts;
    config->platform.unlock = ram_trace_restore_interrupts;
}

void board_put(uint8_t byte)
{
    UART_TXDRDY = 0U;
    UART_TXD = byte;
    while (!UART_TXDRDY)
        continue;
}

int board_get(void)
{
    if (!UART_RXDRDY)
        return -1;
    UART_RXDRDY = 0U;
    return (int)(UART_RXD & 0xFFU);
}
