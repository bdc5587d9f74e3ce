/* Tasks take turns on two cores, and move between them in the middle of calls. The firmware keeps
 * its own account of calls, interrupts and CPU time, and prints it after the trace.
 *
 * ROUNDS is the number of jobs of each worker. If ENCODING is defined, the trace is streamed. */
#include "ports/rv32.h"
#include "two_cores.h"

#ifndef ROUNDS
#define ROUNDS 20
#endif
#ifndef SLOTS
#define SLOTS 8000
#endif

#define TRACED __attribute__((noinline))
#define QUIET RAM_TRACE_QUIET

enum { WORKERS = 3, TASKS = WORKERS + 1, STACK_WORDS = 512, STEPS = 5 };

static struct task {
    uint32_t *frame;
    uint32_t running, ticks, moved_jobs;
    volatile uint32_t done;
} tasks[TASKS];

static struct core {
    struct task *task;
    uint32_t since, interrupts, interrupt_ticks;
} cores[CORES];

static const char *const names[TASKS] = {"red", "green", "blue", "sender"};
static const uint32_t periods[CORES] = {1300U, 1700U};
static uint32_t next_task, kernel_lock;
static volatile uint32_t stopping, parked;

QUIET static uint32_t id_of(const struct task *task)
{
    return (uint32_t)(uintptr_t)task;
}

/* Gives this core to the next task that no core runs. */
QUIET static void switch_tasks(struct core *core)
{
    while (__atomic_exchange_n(&kernel_lock, 1U, __ATOMIC_ACQUIRE))
        take_turns();
    struct task *old = core->task;
    while (tasks[next_task].running)
        next_task = (next_task + 1U) % TASKS;
    core->task = &tasks[next_task];
    core->task->running = 1U;
    next_task = (next_task + 1U) % TASKS;
    if (old)
        old->running = 0U;
    ram_trace_task_switch(id_of(core->task));
    __atomic_store_n(&kernel_lock, 0U, __ATOMIC_RELEASE);
}

TRACED static void on_timer(void)
{
    burn(400);
}

QUIET static uint32_t *on_trap(uint32_t *frame, uint32_t cause)
{
    struct core *core = &cores[core_id()];
    uint32_t entered = board_timestamp();
    if (core->task) {
        core->task->frame = frame;
        core->task->ticks += entered - core->since;
    }
    if (stopping)
        for (parked = 1U;;)
            take_turns();
    if (cause == TIMER_INTERRUPT) {
        ram_trace_isr_enter(TIMER_INTERRUPT);
        on_timer();
    }
    switch_tasks(core);
    core->since = board_timestamp();
    if (cause == TIMER_INTERRUPT) {
        ram_trace_isr_exit();
        core->interrupts++;
        core->interrupt_ticks += core->since - entered;
    }
    set_alarm(core->since + periods[core_id()]);
    return core->task->frame;
}

TRACED static void step(void)
{
    burn(2000);
}

/* Returns whether it ends on another core than it began on. It begins and ends with interrupts
 * masked, so that its hooks run on those two cores. */
TRACED static uint32_t job(uint32_t unmasked)
{
    uint32_t first = core_id();
    ram_trace_restore_interrupts(unmasked);
    for (int i = 0; i < STEPS; i++)
        step();
    ram_trace_mask_interrupts();
    return core_id() != first;
}

QUIET static void worker(void)
{
    uint32_t state = ram_trace_mask_interrupts();
    struct task *self = cores[core_id()].task;
    for (int i = 0; i < ROUNDS; i++)
        self->moved_jobs += job(state);
    ram_trace_restore_interrupts(state);
    for (self->done = 1U;;)
        burn(200);
}

#ifdef ENCODING
/* The other core records on during each block, and this task may be moved there. */
QUIET static RamTraceResult_t write_slowly(void *context, const uint8_t *data, size_t length)
{
    take_turns();
    return console_sink.write(context, data, length);
}
#define SEND() ram_trace_stream(write_slowly, NULL, ENCODING)
#else
#define SEND() (void)0
#endif

QUIET static void print_account(void)
{
    for (uint32_t i = 0U; i < TASKS; i++) {
        print_figure(names[i], "ticks", tasks[i].ticks);
        print_figure(names[i], "moved_jobs", tasks[i].moved_jobs);
    }
    for (uint32_t i = 0U; i < CORES; i++) {
        print_figure(i ? "1" : "0", "interrupts", cores[i].interrupts);
        print_figure(i ? "1" : "0", "ticks", cores[i].interrupt_ticks);
    }
}

QUIET static void sender(void)
{
    while (!tasks[0].done || !tasks[1].done || !tasks[2].done) {
        SEND();
        burn(1000);
    }
    ram_trace_mask_interrupts();
    for (stopping = 1U; !parked;)
        take_turns();
    struct core *core = &cores[core_id()];
    core->task->ticks += board_timestamp() - core->since;
    ram_trace_stop();
#ifdef ENCODING
    SEND();
#else
    ram_trace_export(console_sink.write, NULL);
#endif
    console_print("\n");
    print_account();
    console_print("ready\n");
    board_reset();
}

QUIET __attribute__((noreturn)) static void run_core(void)
{
    run_tasks(on_trap);
}

QUIET int main(void)
{
    __attribute__((aligned(16))) static uint32_t stacks[TASKS][STACK_WORDS];
    static RamTraceEvent_t events[SLOTS];
    static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
#ifdef ENCODING
    config.mode = RAM_TRACE_MODE_STREAM;
#endif
    board_init(&config);
    ram_trace_init(&config);
    ram_trace_isr_name(TIMER_INTERRUPT, "timer");
    for (uint32_t i = 0U; i < TASKS; i++) {
        tasks[i].frame = first_frame(stacks[i] + STACK_WORDS, i < WORKERS ? worker : sender);
        ram_trace_task_name(id_of(&tasks[i]), names[i]);
    }
    ram_trace_start(1U);
    start_second_core(run_core);
    take_turns();
    run_core();
}
