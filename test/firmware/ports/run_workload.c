/* Traces 16 turns of the workload on any board. Under a port, the callbacks are left NULL. */
#include "board.h"
#include "workload.h"

static RamTraceEvent_t events[1024];
static RamTraceConfig_t config;

int main(void)
{
    config.buffer = events;
    config.buffer_size = sizeof events;
    board_init(&config);
#ifdef RAM_TRACE_PORT
    config.platform.timestamp = NULL;
    config.platform.lock = NULL;
    config.platform.unlock = NULL;
#endif
#ifdef PORT_HZ
    config.timestamp_frequency = PORT_HZ;
#endif
#ifdef SYSTICK
    *(volatile uint32_t *)0xE000E014U = 0xFFFFFFU;
    *(volatile uint32_t *)0xE000E018U = 0U;
    *(volatile uint32_t *)0xE000E010U = 5U; /* on, from the processor's clock */
    config.timestamp_bits = 24U;
#endif
    ram_trace_service_init(&config);
    ram_trace_service_register_sink(&console_sink);
    ram_trace_service_start(1U);
    for (int turn = 1; turn <= 16; turn++) {
        control_step();
        if (turn % 4 == 0)
            telemetry_step();
    }
    ram_trace_service_stop();
    ram_trace_service_save("uart");
    console_print("ready\n");
    return 0;
}
