/* Traces 48 iterations of a 1 kHz control loop, dumps them to the UART, and then keeps the loop
 * running under a shell: try `trace start`, `trace stop` and `trace save uart`, or
 * `trace stream uart`. */
#include "board.h"
#include "workload.h"

static RamTraceEvent_t events[3072]; /* 24 KiB */
static RamTraceConfig_t config;

static void run_one_turn(void)
{
    static unsigned turn;
    uint32_t started = board_timestamp();
    control_step();
    if (++turn % 4U == 0U)
        telemetry_step();
    ram_trace_service_stream();
    do
        console_poll();
    while (board_timestamp() - started < config.timestamp_frequency / 1000U);
}

int main(void)
{
    config.buffer = events;
    config.buffer_size = sizeof events;
    config.mode = RAM_TRACE_MODE_WRAP;
    board_init(&config);
    if (ram_trace_service_init(&config) != RAM_TRACE_OK) {
        console_print("the trace configuration is wrong\n");
        return 1;
    }
    ram_trace_service_register_sink(&console_sink);
    ram_trace_bench(console_sink.write, NULL);

    ram_trace_service_start(1U);
    for (int turn = 0; turn < 48; turn++)
        run_one_turn();
    ram_trace_service_stop();
    ram_trace_service_save("uart");

    console_print("ready\n> ");
    for (;;)
        run_one_turn();
}
