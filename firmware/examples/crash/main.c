/* Handles packets until a bad one causes a bus fault. The handler takes a crash record and resets
 * the device, and the next boot writes the record and the ring to the UART. */
#include "board.h"
#include "protocol.h"

__attribute__((section(".noinit"))) static RamTraceEvent_t events[256];

RAM_TRACE_FAULT_HANDLER(HardFault_Handler, board_reset);

int main(void)
{
    static RamTraceConfig_t trace = {.buffer = events, .buffer_size = sizeof events};
    board_init(&trace);
    if (ram_trace_recover(&trace) == RAM_TRACE_OK) {
        console_print("restarted after a crash\n");
        ram_trace_export(console_sink.write, NULL);
        console_print("ready\n");
        return 0; /* a real firmware would go on */
    }
    ram_trace_crash_keep(&config, sizeof config);
    ram_trace_start(1U);
    for (;;)
        poll_radio();
}
