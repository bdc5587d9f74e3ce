/* Calls the hooks in each state, for an emulator that logs every instruction. */
#include "board.h"

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

static RamTraceEvent_t events[4];
static RamTraceConfig_t config;
static volatile int probes;

static __attribute__((noinline)) void probe(void)
{
    __cyg_profile_func_enter((void *)probe, NULL);
    __cyg_profile_func_exit((void *)probe, NULL);
    probes++; /* keeps the last call from becoming a jump */
}

int main(void)
{
    config.buffer = events;
    config.buffer_size = sizeof events;
    board_init(&config);
    if (ram_trace_init(&config) == RAM_TRACE_OK && ram_trace_start(1U) == RAM_TRACE_OK) {
        probe();
        probe();
        probe(); /* its first event wraps the ring */
        ram_trace_stop();
        probe();
    }
    console_print("ready\n");
    for (;;)
        __asm__ volatile("wfi");
}
