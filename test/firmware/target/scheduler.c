/* Build it without -finstrument-functions. */
#include "scheduler.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYST_CSR REGISTER(0xE000E010U)
#define SYST_RVR REGISTER(0xE000E014U)
#define ICSR REGISTER(0xE000ED04U)
#define SHPR3 REGISTER(0xE000ED20U)
#define PENDSVSET (1U << 28)
#define ID(pointer) ((uint32_t)(uintptr_t)(pointer))

enum { CPU_KHZ = 168000, FRAME_WORDS = 16, SYSTICK = -1, MAX_TASKS = 8, BLOCKS = 64, FILL = 0xA5 };

static struct task *tasks[MAX_TASKS];
static struct task startup; /* main(), which never runs again */
static struct task idle;
static struct task *current = &startup;
static uint32_t now;
static uint8_t pool[BLOCKS][64];
static bool in_use[BLOCKS];

/* An instruction takes 8 ns in QEMU, which emulates NOPs much faster than a tight loop. */
void work(uint32_t microseconds)
{
    __asm__ volatile("1: .rept 123\n\tnop\n\t.endr\n\tsubs %0, #1\n\tbne 1b"
                     : "+l"(microseconds)::"cc");
}

static void lock(void)
{
    __asm__ volatile("cpsid i" ::: "memory");
}

/* The most urgent ready task runs as soon as no interrupt does. */
static void unlock(void)
{
    if (current != &startup)
        ICSR = PENDSVSET;
    __asm__ volatile("cpsie i\n\tdsb\n\tisb" ::: "memory");
}

__attribute__((used)) uint32_t *scheduler_next(uint32_t *stack)
{
    current->saved = stack;
    struct task *best = current->ready ? current : &idle;
    for (int i = 0; i < MAX_TASKS; i++)
        if (tasks[i] && tasks[i]->ready && tasks[i]->priority > best->priority)
            best = tasks[i];
    if (best != current)
        ram_trace_task_switch(ID(best));
    current = best;
    return best->saved;
}

__attribute__((naked)) void PendSV_Handler(void)
{
    __asm__ volatile("cpsid i\n\t"
                     "mrs r0, psp\n\t"
                     "stmdb r0!, {r4-r11}\n\t"
                     "bl scheduler_next\n\t"
                     "ldmia r0!, {r4-r11}\n\t"
                     "msr psp, r0\n\t"
                     "mvn lr, #2\n\t" /* return to thread mode, on the process stack */
                     "cpsie i\n\t"
                     "bx lr");
}

static void wake(struct task *task)
{
    task->ready = true;
    task->awaited = NULL;
    task->wake_tick = 0;
    ram_trace_task_ready(ID(task));
}

static void wake_waiters(const void *object)
{
    for (int i = 0; i < MAX_TASKS; i++)
        if (tasks[i] && tasks[i]->awaited == object)
            wake(tasks[i]);
}

/* Call it with the lock held, which it has again when it returns. */
static void wait_for(const void *object)
{
    current->ready = false;
    current->awaited = object;
    ram_trace_task_wait(ID(object));
    unlock();
    lock();
}

void SysTick_Handler(void)
{
    ram_trace_isr_enter(SYSTICK);
    now++;
    for (int i = 0; i < MAX_TASKS; i++)
        if (tasks[i] && tasks[i]->wake_tick == now)
            wake(tasks[i]);
    on_tick(now);
    ICSR = PENDSVSET;
    ram_trace_isr_exit();
}

static void end_task(void)
{
    lock();
    for (int i = 0; i < MAX_TASKS; i++)
        if (tasks[i] == current)
            tasks[i] = NULL;
    current->ready = false;
    ram_trace_task_end(ID(current));
    unlock();
}

void task_create(struct task *task, const char *name, int32_t priority, void (*entry)(void))
{
    for (size_t i = 0; i < STACK_BYTES / 4; i++)
        ((volatile uint32_t *)task->stack)[i] =
            i < STACK_BYTES / 4 - FRAME_WORDS ? FILL * 0x01010101U : 0U;
    /* What PendSV_Handler pops: r4-r11, and then the processor's r0-r3, r12, lr, pc and xPSR. */
    task->saved = &task->stack[STACK_BYTES / 4 - FRAME_WORDS];
    task->saved[13] = (uint32_t)(uintptr_t)end_task;
    task->saved[14] = (uint32_t)(uintptr_t)entry & ~1U;
    task->saved[15] = 1U << 24; /* Thumb */
    task->priority = task->own_priority = priority;
    lock();
    int slot = 0;
    while (tasks[slot])
        slot++;
    tasks[slot] = task;
    ram_trace_task_name(ID(task), name);
    ram_trace_task_priority(ID(task), priority);
    ram_trace_task_stack(ID(task), task->stack, STACK_BYTES, FILL);
    wake(task);
    unlock();
}

void task_delay(uint32_t ticks)
{
    lock();
    current->wake_tick = now + ticks;
    wait_for(NULL);
    unlock();
}

void mutex_create(struct mutex *mutex, const char *name, bool inherits)
{
    mutex->inherits = inherits;
    ram_trace_object_name(ID(mutex), RAM_TRACE_MUTEX, name);
}

static void run_at(struct task *task, int32_t priority)
{
    if (task->priority != priority)
        ram_trace_task_inherit(ID(task), priority);
    task->priority = priority;
}

void mutex_lock(struct mutex *mutex)
{
    lock();
    while (mutex->holder) {
        if (mutex->inherits && mutex->holder->priority < current->priority)
            run_at(mutex->holder, current->priority);
        wait_for(mutex);
    }
    mutex->holder = current;
    ram_trace_object_take(ID(mutex), 0U);
    unlock();
}

void mutex_unlock(struct mutex *mutex)
{
    lock();
    mutex->holder = NULL;
    ram_trace_object_give(ID(mutex), 1U);
    wake_waiters(mutex);
    run_at(current, current->own_priority);
    unlock();
}

void counted_create(struct counted *counted, RamTraceObjectKind_t kind, const char *name,
                    uint32_t capacity)
{
    counted->capacity = capacity;
    ram_trace_object_name(ID(counted), kind, name);
    ram_trace_object_capacity(ID(counted), capacity);
}

void counted_take(struct counted *counted)
{
    lock();
    while (!counted->level)
        wait_for(counted);
    ram_trace_object_take(ID(counted), --counted->level);
    unlock();
}

void counted_give(struct counted *counted)
{
    lock();
    if (counted->level == counted->capacity) {
        ram_trace_object_full(ID(counted));
    } else {
        ram_trace_object_give(ID(counted), ++counted->level);
        wake_waiters(counted);
    }
    unlock();
}

void *pool_malloc(uint32_t size)
{
    lock();
    void *block = NULL;
    for (int i = 0; i < BLOCKS && !block; i++) {
        block = in_use[i] ? NULL : pool[i];
        in_use[i] = true;
    }
    ram_trace_alloc(ID(block), size);
    unlock();
    return block;
}

void pool_free(void *block)
{
    lock();
    in_use[(ID(block) - ID(pool)) / sizeof pool[0]] = false;
    ram_trace_free(ID(block));
    unlock();
}

static void do_nothing(void)
{
    for (;;)
        work(1000); /* With WFI, QEMU makes the ticks late. */
}

void scheduler_run(void)
{
    task_create(&idle, "idle", 0, do_nothing);
    ram_trace_isr_name(SYSTICK, "tick");
    __asm__ volatile("msr psp, %0" ::"r"(&startup.stack[STACK_BYTES / 4]) : "memory");
    SHPR3 = 0x80F00000U; /* SysTick preempts PendSV */
    SYST_RVR = CPU_KHZ - 1U;
    SYST_CSR = 7U; /* on, with its interrupt, from the core's clock */
    ICSR = PENDSVSET;
    for (;;)
        continue;
}
