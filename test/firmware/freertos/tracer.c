/* A mock of the tracer, which prints a line for each call. Each id is the address of its name. */
#include "board.h"

static uint32_t depth;

static void print_number(uint32_t number)
{
    uint32_t unit = 1U;
    while (number / unit > 9U)
        unit *= 10U;
    for (board_put(' '); unit; unit /= 10U)
        board_put((uint8_t)('0' + number / unit % 10U));
}

/* A negative number is left out. */
static void print(const char *call, uint32_t id, int32_t number)
{
    console_print(call);
    if (id) {
        board_put(' ');
        console_print((const char *)(uintptr_t)id);
    }
    if (number >= 0)
        print_number((uint32_t)number);
    board_put('\n');
}

#define WITH_ID(function, call)                                                                    \
    void function(uint32_t id)                                                                     \
    {                                                                                              \
        print(call, id, -1);                                                                       \
    }
#define WITH_NUMBER(function, call, type)                                                          \
    void function(uint32_t id, type number)                                                        \
    {                                                                                              \
        print(call, id, (int32_t)number);                                                          \
    }

WITH_ID(ram_trace_task_switch, "switch")
WITH_ID(ram_trace_task_ready, "ready")
WITH_ID(ram_trace_task_wait, "wait")
WITH_ID(ram_trace_task_suspend, "suspend")
WITH_ID(ram_trace_task_end, "end")
WITH_ID(ram_trace_object_full, "full")
WITH_ID(ram_trace_object_end, "delete")
WITH_ID(ram_trace_free, "free")
WITH_NUMBER(ram_trace_task_priority, "priority", int32_t)
WITH_NUMBER(ram_trace_task_inherit, "inherit", int32_t)
WITH_NUMBER(ram_trace_object_capacity, "capacity", uint32_t)
WITH_NUMBER(ram_trace_object_take, "take", uint32_t)
WITH_NUMBER(ram_trace_object_give, "give", uint32_t)

RamTraceResult_t ram_trace_task_name(uint32_t id, const char *name)
{
    (void)name;
    print("task", id, -1);
    return RAM_TRACE_OK;
}

void ram_trace_core_task(uint32_t core, uint32_t id)
{
    print("start", id, (int32_t)core);
}

void ram_trace_task_role(uint32_t id, RamTraceRole_t role)
{
    print(role == RAM_TRACE_IDLE_TASK ? "idle" : "standby", id, -1);
}

void ram_trace_task_stack(uint32_t id, const void *lowest, uint32_t size, uint8_t fill)
{
    print(*(const uint8_t *)lowest == fill ? "stack" : "unfilled stack", id, (int32_t)size);
}

RamTraceResult_t ram_trace_object_name(uint32_t object, RamTraceObjectKind_t kind, const char *name)
{
    static const char *const kinds[] = {"name", "mutex", "semaphore", "queue", "event"};
    print(kinds[kind], name ? (uint32_t)(uintptr_t)name : object, -1);
    return RAM_TRACE_OK;
}

void ram_trace_alloc_from(uint32_t address, uint32_t size, const void *caller)
{
    print(caller ? "alloc" : "alloc without a caller", address, (int32_t)size);
}

void ram_trace_clock(uint32_t count, uint32_t frequency)
{
    print(frequency == 1000U ? "clock" : "wrong clock", 0U, (int32_t)count);
}

void ram_trace_isr_enter(int32_t number)
{
    depth++;
    print(number == -1 ? "enter tick" : "enter", 0U, number);
}

void ram_trace_isr_exit(void)
{
    depth--;
    print("exit", 0U, -1);
}

uint32_t ram_trace_isr_depth(void)
{
    return depth;
}

/* console.c calls this. */
#undef ram_trace_command_execute
RamTraceResult_t ram_trace_command_execute(int argc, const char *const *argv, RamTraceWrite_t write,
                                           void *context)
{
    (void)argc, (void)argv, (void)write, (void)context;
    return RAM_TRACE_ERROR_NOT_FOUND;
}
