/* A function of known length, preempted by a busy task and by nested interrupts. The first save
 * holds all of it. Later saves come from rings so small that they wrap, each at another place. */
#include "switcher.h"

static RamTraceEvent_t events[4096];
static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};

static void first_spin(void)
{
    burn(1000000);
}

static void first_chore(void)
{
    burn(14000);
}

static void second_chore(void)
{
    burn(10000);
}

RAM_TRACE_QUIET static void save(void)
{
    ram_trace_stop();
    ram_trace_export(console_sink.write, NULL);
}

RAM_TRACE_QUIET static void first(void)
{
    ram_trace_start(1U);
    first_spin();
    save();
    for (size_t slots = 24; slots < 48; slots++) {
        config.buffer_size = slots * sizeof events[0];
        ram_trace_init(&config);
        ram_trace_start(1U);
        for (int i = 0; i < 20; i++)
            first_chore();
        save();
    }
    console_print("ready\n");
    for (;;)
        continue;
}

RAM_TRACE_QUIET static void second(void)
{
    for (;;)
        second_chore();
}

RAM_TRACE_QUIET int main(void)
{
    board_init(&config);
    ram_trace_init(&config);
    switcher_run(first, second, 500);
}
