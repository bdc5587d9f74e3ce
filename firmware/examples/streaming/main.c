/* Streams a 1 kHz control loop through a ring that holds only a few of its turns. The loop sends
 * what is new while it waits for the next turn.
 *
 * The trace needs about 200 kB a second. QEMU's UART carries that, but a real one at 115200 baud
 * does not, so on a board choose RTT or ITM in CMakeLists.txt. */
#include "board.h"
#include "workload.h"

#if defined OVER_RTT
#include "ports/rtt.h"
#define WRITE ram_trace_rtt_write
#elif defined OVER_ITM
#include "ports/itm.h"
#define WRITE ram_trace_itm_write
#else
#define WRITE console_sink.write
#endif

#ifndef TURNS
#define TURNS 0U /* for ever */
#endif

static RamTraceEvent_t events[256]; /* 2 KiB */

int main(void)
{
    static RamTraceConfig_t config = {
        .buffer = events, .buffer_size = sizeof events, .mode = RAM_TRACE_MODE_STREAM};
    board_init(&config);
    if (ram_trace_init(&config) != RAM_TRACE_OK) {
        console_print("the trace configuration is wrong\n");
        return 1;
    }
#ifdef OVER_RTT
    static uint8_t rtt_buffer[8192];
    ram_trace_rtt_init(rtt_buffer, sizeof rtt_buffer);
#endif

    ram_trace_start(1U);
    uint32_t turn = 0U;
    do {
        uint32_t started = board_timestamp();
        control_step();
        if (++turn % 4U == 0U)
            telemetry_step();
        /* If the link is busy, the events stay in the ring for the next turn. */
        ram_trace_stream(WRITE, NULL, RAM_TRACE_BINARY);
        while (board_timestamp() - started < config.timestamp_frequency / 1000U)
            __asm__ volatile(".rept 200\n\tnop\n\t.endr"); /* QEMU is slow to read a timer */
    } while (!TURNS || turn != TURNS);

    ram_trace_stop();
    while (ram_trace_stream(WRITE, NULL, RAM_TRACE_BINARY) != RAM_TRACE_OK)
        continue;
    console_print("\nready\n");
    return 0;
}
