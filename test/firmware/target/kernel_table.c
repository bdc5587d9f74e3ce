/* Acts out a deadlock of two tasks, and then runs on until the ring has overwritten it. Every kind
 * of kernel event follows. With REBOOT, the next boot saves the ring; with NEW_TASKS too, it first
 * gives an id to another task. The files ring-v1-kernel.* in test/data come from this program. */
#include "board.h"

enum { LEFT = 1, RIGHT, MONITOR, WORKER, BUS = 0x100, DISK, JOBS, SCRATCH };
enum { FILL = 0xA5, STACK_BYTES = 256 };

__attribute__((section(".noinit"))) static RamTraceEvent_t events[128];
static volatile uint8_t stacks[WORKER + 1][STACK_BYTES];

/* Each task uses 40 bytes of its stack for each unit of its id. */
RAM_TRACE_QUIET static void create(uint32_t id, const char *name, int32_t priority)
{
    for (uint32_t i = 0U; i < STACK_BYTES; i++)
        stacks[id][i] = i < STACK_BYTES - 40U * id ? FILL : 0U;
    ram_trace_task_name(id, name);
    ram_trace_task_priority(id, priority);
    ram_trace_task_stack(id, (const void *)stacks[id], STACK_BYTES, FILL);
    ram_trace_task_ready(id);
}

RAM_TRACE_QUIET static void deadlock(void)
{
    ram_trace_task_switch(LEFT);
    ram_trace_object_take(BUS, 0U);
    ram_trace_task_switch(RIGHT);
    ram_trace_object_take(DISK, 0U);
    ram_trace_task_wait(BUS);
    ram_trace_task_inherit(LEFT, 5);
    ram_trace_task_switch(LEFT);
    ram_trace_task_wait(DISK);
    ram_trace_task_switch(MONITOR);
}

static __attribute__((noinline)) void poll(void)
{
    __asm__ volatile("");
}

static __attribute__((noinline)) void work(void)
{
    ram_trace_object_take(JOBS, 1U);
    ram_trace_alloc(0x20010000U, 24U);
    ram_trace_alloc(0x20010020U, 100U);
    ram_trace_free(0x20010000U);
    ram_trace_task_inherit(WORKER, 3);
    ram_trace_object_end(SCRATCH);
}

RAM_TRACE_QUIET static void hand_over(void)
{
    ram_trace_clock(7U, 1000U);
    ram_trace_object_give(JOBS, 1U);
    ram_trace_object_give(JOBS, 2U);
    ram_trace_object_full(JOBS);
    create(WORKER, "worker", 2);
    ram_trace_task_wait(0U);
    ram_trace_task_switch(WORKER);
    work();
    ram_trace_task_suspend(MONITOR);
    ram_trace_task_ready(MONITOR);
    ram_trace_task_end(WORKER);
    ram_trace_task_switch(MONITOR);
    poll();
}

RAM_TRACE_QUIET int main(void)
{
    static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
    board_init(&config);
    if (ram_trace_recover(&config) == RAM_TRACE_OK) {
#ifdef NEW_TASKS
        ram_trace_object_name(BUS, RAM_TRACE_QUEUE, "another");
        create(LEFT, "another", 9);
#endif
        ram_trace_export(console_sink.write, NULL);
        console_print("recovered\n");
        return 0;
    }
    create(LEFT, "left", 4);
    create(RIGHT, "right", 5);
    create(MONITOR, "monitor", 1);
    ram_trace_object_name(BUS, RAM_TRACE_MUTEX, "bus");
    ram_trace_object_name(DISK, RAM_TRACE_MUTEX, "disk");
    ram_trace_object_name(JOBS, RAM_TRACE_QUEUE, "jobs");
    ram_trace_object_capacity(JOBS, 2U);
    ram_trace_object_name(SCRATCH, RAM_TRACE_SEMAPHORE, "scratch");
    ram_trace_start(1U);
    deadlock();
    for (int i = 0; i < 100; i++)
        poll();
    hand_over();
#ifdef REBOOT
    board_reset();
#endif
#ifdef SAVE
    ram_trace_stop();
    ram_trace_task_end(RIGHT);
    SAVE(console_sink.write, NULL);
#endif
    console_print("ready\n");
    return 0;
}
