/* A firmware that traces calls, tasks and interrupts, and reports nothing else about its kernel. It
 * is only linked, for its size. */
#include "ram_trace.h"

static RamTraceEvent_t events[4];
static RamTraceConfig_t config;
static RamTraceSink_t sink;

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

int main(int argc, char **argv)
{
    config.buffer = events;
    ram_trace_service_init(&config);
    ram_trace_service_register_sink(&sink);
    ram_trace_task_name(1U, "task");
    ram_trace_task_switch(1U);
    ram_trace_isr_enter(1);
    __cyg_profile_func_enter(NULL, NULL);
    __cyg_profile_func_exit(NULL, NULL);
    ram_trace_isr_exit();
    return ram_trace_command_execute(argc, argv, NULL, NULL);
}
