/* Each core has its own image of this, with its own RAM_TRACE_CORE. They share the UART, and take
 * turns after every block. If ENCODING is defined, the traces are streamed. */
#include "two_cores.h"

#ifndef ROUNDS
#define ROUNDS 20
#endif
#ifndef SLOTS
#define SLOTS 8000
#endif
#ifndef RAM_TRACE_CORE
#define RAM_TRACE_CORE 0
#endif

#if RAM_TRACE_CORE == 0
#define WORK motor
#else
#define WORK radio
#endif

__attribute__((noinline)) static void WORK(void)
{
    burn(1000);
}

RAM_TRACE_QUIET static RamTraceResult_t write_in_turn(void *context, const uint8_t *data,
                                                      size_t length)
{
    take_turns();
    return console_sink.write(context, data, length);
}

RAM_TRACE_QUIET int main(void)
{
    static RamTraceEvent_t events[SLOTS];
    static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
#ifdef ENCODING
    config.mode = RAM_TRACE_MODE_STREAM;
#endif
    if (RAM_TRACE_CORE)
        await_turn();
    board_init(&config);
    ram_trace_init(&config);
    ram_trace_start(1U);
    for (int i = 0; i < ROUNDS + RAM_TRACE_CORE; i++) {
        WORK();
#ifdef ENCODING
        ram_trace_stream(write_in_turn, NULL, ENCODING);
#endif
    }
    ram_trace_stop();
#ifdef ENCODING
    ram_trace_stream(write_in_turn, NULL, ENCODING);
#else
    ram_trace_export(write_in_turn, NULL);
#endif
    console_print(RAM_TRACE_CORE ? "radio ready\n" : "motor ready\n");
    for (;;)
        take_turns();
}
