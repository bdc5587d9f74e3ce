/* Every call of the API, in C that is also C++. Exits with the number of arguments evaluated. */
#include "ram_trace.h"

static int evaluated;
#define SEEN(value) (count(), value)

static void count(void)
{
    evaluated++;
}

static RamTraceResult_t discard(void *context, const uint8_t *data, size_t length)
{
    (void)context, (void)data, (void)length;
    return RAM_TRACE_OK;
}

static void landing(void)
{
}

int main(int argc, char **argv)
{
    static RamTraceConfig_t config;
    static RamTraceSink_t sink;
    uint32_t id = 1U;
    void *context = NULL;
    RAM_TRACE_SPAN(SEEN("secret scope"), SEEN("secret part"));
    ram_trace_init(SEEN(&config));
    ram_trace_recover(SEEN(&config));
    ram_trace_start(SEEN(id));
    ram_trace_trigger(SEEN(id));
    ram_trace_task_name(SEEN(id), SEEN("secret task"));
    ram_trace_isr_name(SEEN(1), SEEN("secret interrupt"));
    ram_trace_task_switch(SEEN(id));
    ram_trace_core_task(SEEN(id), SEEN(id));
    ram_trace_isr_enter(SEEN(1));
    id += ram_trace_isr_depth();
    ram_trace_isr_exit();
    ram_trace_task_priority(SEEN(id), SEEN(1));
    ram_trace_task_inherit(SEEN(id), SEEN(2));
    ram_trace_task_ready(SEEN(id));
    ram_trace_task_wait(SEEN(id));
    ram_trace_task_suspend(SEEN(id));
    ram_trace_task_role(SEEN(id), SEEN(RAM_TRACE_IDLE_TASK));
    ram_trace_task_stack(SEEN(id), SEEN(context), SEEN(id), SEEN(0xA5));
    ram_trace_task_end(SEEN(id));
    ram_trace_object_name(SEEN(id), SEEN(RAM_TRACE_QUEUE), SEEN("secret queue"));
    ram_trace_object_capacity(SEEN(id), SEEN(id));
    ram_trace_object_take(SEEN(id), SEEN(id));
    ram_trace_object_give(SEEN(id), SEEN(id));
    ram_trace_object_full(SEEN(id));
    ram_trace_object_end(SEEN(id));
    ram_trace_alloc(SEEN(id), SEEN(id));
    ram_trace_alloc_from(SEEN(id), SEEN(id), SEEN(context));
    ram_trace_free(SEEN(id));
    ram_trace_clock(SEEN(id), SEEN(id));
    ram_trace_mark(SEEN("secret mark"));
    ram_trace_counter(SEEN("secret counter"), SEEN(1));
    ram_trace_span_begin(SEEN("secret span"), SEEN("secret part"));
    ram_trace_span_end(SEEN("secret span"), NULL);
    ram_trace_tick();
    ram_trace_unwind(SEEN(landing));
    ram_trace_stop();
    ram_trace_crash_keep(SEEN(context), SEEN(id));
    ram_trace_fault();
    ram_trace_crash();
    ram_trace_freeze();
    ram_trace_export(SEEN(discard), SEEN(context));
    ram_trace_export_binary(SEEN(discard), NULL);
    ram_trace_stream(SEEN(discard), SEEN(context), SEEN(RAM_TRACE_TEXT));
    ram_trace_service_stream();
    ram_trace_bench(SEEN(discard), SEEN(context));
    ram_trace_service_init(SEEN(&config));
    ram_trace_service_register_sink(SEEN(&sink));
    ram_trace_service_start(SEEN(id));
    ram_trace_service_stop();
    ram_trace_service_save(SEEN("secret sink"));
    ram_trace_service_save_as(SEEN("secret sink"), SEEN("secret file"), SEEN(RAM_TRACE_BINARY));
    ram_trace_command_execute(SEEN(argc), SEEN(argv), SEEN(discard), SEEN(context));
    return ram_trace_reset() == RAM_TRACE_OK ? evaluated : 100;
}
