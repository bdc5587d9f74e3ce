/* Attaches the tracer in the main thread, before the kernel starts its components. */
#include "../ports/rt_thread.h"

RAM_TRACE_QUIET static int ram_trace_attach(void)
{
    ram_trace_rt_thread_attach();
    return 0;
}
INIT_PREV_EXPORT(ram_trace_attach);
