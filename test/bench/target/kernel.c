/* Reports each kernel event for 16 tasks and 16 objects, for an emulator that logs every
 * instruction. The ids are addresses from a heap, on which stacks of various sizes lie between the
 * control blocks. */
#include "board.h"

enum { COUNT = 16 };

static RamTraceEvent_t events[1024];
static RamTraceConfig_t config;
static uint32_t tasks[COUNT];
static uint32_t objects[COUNT];

static __attribute__((noinline)) void probe(uint32_t task, uint32_t object)
{
    ram_trace_task_ready(task);
    ram_trace_task_switch(task);
    ram_trace_task_priority(task, 2);
    ram_trace_task_inherit(task, 3);
    ram_trace_object_take(object, 0U);
    ram_trace_object_give(object, 1U);
    ram_trace_object_take(object + 8U, 0U); /* one without a name */
    ram_trace_object_full(object);
    ram_trace_task_wait(object);
    ram_trace_task_wait(0U);
    ram_trace_task_suspend(task);
    ram_trace_alloc(object, 24U);
    ram_trace_free(object);
    ram_trace_isr_enter(-1);
    ram_trace_clock(task, 1000U);
    ram_trace_isr_exit();
    __asm__ volatile(""); /* keeps the last call from becoming a jump */
}

int main(void)
{
    config.buffer = events;
    config.buffer_size = sizeof events;
    board_init(&config);
    uint32_t address = 0x20001A48U;
    for (uint32_t i = 0U; i < COUNT; i++) {
        tasks[i] = address += 520U + i % 3U * 512U;
        objects[i] = address += 104U;
        address += 88U + i % 5U * 16U;
        ram_trace_task_name(tasks[i], "task");
        ram_trace_task_priority(tasks[i], 1);
        ram_trace_object_name(objects[i], RAM_TRACE_MUTEX, "mutex");
    }
    if (ram_trace_init(&config) == RAM_TRACE_OK && ram_trace_start(1U) == RAM_TRACE_OK) {
        ram_trace_task_switch(tasks[COUNT - 1]);
        for (uint32_t i = 0U; i < COUNT; i++)
            probe(tasks[i], objects[i]);
    }
    console_print("ready\n");
    for (;;)
        __asm__ volatile("wfi");
}
