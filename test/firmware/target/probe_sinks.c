/* Saves one dump through the RTT sink, which holds only a small part of it, and prints what the RTT
 * and ITM sinks return when nothing reads them. QEMU has no ITM, so that one is disabled. */
#include "board.h"
#include "ports/itm.h"
#include "ports/rtt.h"
#include "workload.h"

static RamTraceEvent_t events[1024];
static uint8_t rtt_buffer[509];

static void expect(const char *what, RamTraceResult_t result, RamTraceResult_t expected)
{
    console_print(what);
    console_print(result == expected ? ": ok\n" : ": wrong\n");
}

int main(void)
{
    static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
    board_init(&config);
    ram_trace_service_init(&config);
    ram_trace_service_register_sink(&ram_trace_itm_sink);
    ram_trace_service_register_sink(&ram_trace_rtt_sink);
    ram_trace_service_register_sink(&ram_trace_rtt_waiting_sink);
    ram_trace_start(1U);
    for (int turn = 0; turn < 16; turn++)
        control_step();
    ram_trace_stop();

    expect("disabled ITM", ram_trace_service_save("itm"), RAM_TRACE_ERROR_BUSY);
    expect("RTT before init", ram_trace_service_save("rtt"), RAM_TRACE_ERROR_STATE);
    expect("small buffer", ram_trace_rtt_init(rtt_buffer, 127), RAM_TRACE_ERROR_ARGUMENT);
    ram_trace_rtt_init(rtt_buffer, 128);
    const uint8_t *filler = (const uint8_t *)events;
    expect("longest block", ram_trace_rtt_write(NULL, filler, 127), RAM_TRACE_OK);
    expect("one more byte", ram_trace_rtt_write(NULL, filler, 1), RAM_TRACE_ERROR_BUSY);
    ram_trace_rtt_init(rtt_buffer, sizeof rtt_buffer);
    console_print("saving\n");
    expect("dump", ram_trace_service_save_as("rtt-wait", NULL, RAM_TRACE_BINARY), RAM_TRACE_OK);
    console_print("done\n");
    for (;;)
        __asm__ volatile("wfi");
}
