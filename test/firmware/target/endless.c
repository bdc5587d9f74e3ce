/* Two tasks fill a small ring for ever, mostly from inside the hooks. Nothing saves it. */
#include "switcher.h"

static RamTraceEvent_t events[251];

static void first_leaf(void)
{
    ram_trace_counter("wide", INT64_MAX);
}

static void first_branch(void)
{
    first_leaf();
    first_leaf();
}

static void second_leaf(void)
{
    burn(20);
}

static void second_branch(void)
{
    RAM_TRACE_SPAN("second_span", NULL);
    second_leaf();
}

RAM_TRACE_QUIET static void first(void)
{
    for (int i = 0; i < 1000; i++)
        first_branch();
    console_print("wrapped\n");
    for (;;)
        first_branch();
}

RAM_TRACE_QUIET static void second(void)
{
    for (;;)
        second_branch();
}

RAM_TRACE_QUIET int main(void)
{
    static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
    board_init(&config);
    ram_trace_init(&config);
    ram_trace_start(1U);
    switcher_run(first, second, 50);
}
