"""The ThreadX header in QEMU, called by a mock kernel in the order in which the real one calls its hooks."""
import unittest

from mock_kernel import record
from scripted import FIRMWARE
from support import by_name, need, report, run, saved

TYPES = """
#include "ports/threadx.h"
typedef unsigned int UINT;
typedef unsigned long ULONG;
enum { TX_READY, TX_COMPLETED, TX_TERMINATED, TX_SUSPENDED, TX_SLEEP, TX_QUEUE_SUSP, TX_SEMAPHORE_SUSP,
       TX_MUTEX_SUSP = 13, TX_PRIORITY_CHANGE };
enum { TX_CLEAR_ID = 0, TX_AUTO_START = 1, TX_AND = 2, TX_QUEUE_FULL = 11, TX_NO_INSTANCE = 13,
       TX_MAX_PRIORITIES = 32 };
#define TX_STACK_FILL 0xEFEFEFEFUL
typedef struct TX_THREAD_STRUCT {
    const char *tx_thread_name;
    UINT tx_thread_priority, tx_thread_user_priority, tx_thread_inherit_priority, tx_thread_delayed_suspend;
    ULONG tx_thread_state, tx_thread_stack_size;
    void *tx_thread_stack_start, *tx_thread_suspend_control_block;
} TX_THREAD;
typedef struct { ULONG tx_mutex_id; UINT tx_mutex_ownership_count; TX_THREAD *tx_mutex_owner; } TX_MUTEX;
typedef struct { ULONG tx_semaphore_count; UINT tx_semaphore_suspended_count; } TX_SEMAPHORE;
typedef struct { UINT tx_queue_capacity, tx_queue_enqueued, tx_queue_available_storage, tx_queue_suspended_count; }
    TX_QUEUE;
"""

APPLICATION = TYPES + """
#define tx_byte_allocate _txe_byte_allocate
UINT _txe_byte_allocate(struct TX_BYTE_POOL_STRUCT *pool, void **block, ULONG size, ULONG wait);
void *parse(ULONG size)
{
    void *block = NULL;
    tx_byte_allocate(NULL, &block, size, 0);
    return block;
}
"""

# There is one stack: a switch only changes the kernel's current thread. A call that blocks is given a function,
# which plays the other threads until the call returns.
KERNEL = """
#define TX_SOURCE_CODE
#define TX_THREAD_INIT
#define TX_TIMER_TICKS_PER_SECOND 1000
""" + TYPES + """
#include "board.h"
#define CURRENT _tx_thread_current_ptr
TX_THREAD *_tx_thread_current_ptr, *_tx_thread_execute_ptr;
volatile ULONG _tx_timer_system_clock;
static UINT _tx_thread_preempt_disable;
static TX_THREAD high, low;
static TX_MUTEX bus = {.tx_mutex_id = 1};
static TX_SEMAPHORE signal, ticks;
static TX_QUEUE samples = {.tx_queue_capacity = 1, .tx_queue_available_storage = 1};
static uint8_t stack[256];
static RamTraceEvent_t events[512];
static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
void *parse(ULONG size);

UINT _txe_byte_allocate(void *pool, void **block, ULONG size, ULONG wait)
{
    static uintptr_t next = 0x20010000;
    (void)pool, (void)wait;
    *block = (void *)(next += 1024);
    return size > 1000 ? 0x10 : 0;
}
static void work(void) { for (volatile int i = 0; i < 20000; i++) {} }
static void run(TX_THREAD *thread)
{
    _tx_thread_execute_ptr = thread;
    _tx_execution_thread_exit();
    if ((CURRENT = thread))
        _tx_execution_thread_enter();
}
static void suspend(TX_THREAD *thread, ULONG state, void *object)
{
    thread->tx_thread_state = state;
    thread->tx_thread_suspend_control_block = object;
    TX_THREAD_STATE_CHANGE(thread, thread->tx_thread_state)
    TX_TRACE_IN_LINE_INSERT(TX_TRACE_THREAD_SUSPEND, thread, thread->tx_thread_state, 0, 0, 0)
}
static void resume(TX_THREAD *thread)
{
    TX_TRACE_IN_LINE_INSERT(TX_TRACE_THREAD_RESUME, thread, thread->tx_thread_state, 0, 0, 0)
    if (!thread->tx_thread_delayed_suspend) {
        thread->tx_thread_state = TX_READY;
        TX_THREAD_STATE_CHANGE(thread, TX_READY)
    }
}
static void create(TX_THREAD *thread, const char *name, UINT priority)
{
    UINT auto_start = TX_AUTO_START;
    thread->tx_thread_name = name;
    thread->tx_thread_priority = thread->tx_thread_user_priority = priority;
    thread->tx_thread_inherit_priority = TX_MAX_PRIORITIES;
    if (thread == &low) {
        for (unsigned i = 0; i < sizeof stack; i++)
            ((volatile uint8_t *)stack)[i] = 0xEF;
        low.tx_thread_stack_start = stack;
        low.tx_thread_stack_size = sizeof stack;
    }
    TX_TRACE_OBJECT_REGISTER(TX_TRACE_OBJECT_TYPE_THREAD, thread, name, 0, 0)
    TX_TRACE_IN_LINE_INSERT(TX_TRACE_THREAD_CREATE, an, unused, trace, point, 0)
    resume(thread);
}
static UINT mutex_get(void (*others)(void))
{
    UINT status = 0;
    TX_TRACE_IN_LINE_INSERT(TX_TRACE_MUTEX_GET, &bus, 0, 0, bus.tx_mutex_ownership_count, 0)
    if (others) {
        low.tx_thread_priority = high.tx_thread_priority; /* no hook, because the owner sleeps */
        suspend(CURRENT, TX_MUTEX_SUSP, &bus);
        others();
    }
    bus.tx_mutex_owner = CURRENT;
    bus.tx_mutex_ownership_count++;
    return status;
}
static void mutex_put(void)
{
    TX_TRACE_IN_LINE_INSERT(TX_TRACE_MUTEX_PUT, &bus, 0, 0, 0, 0)
    bus.tx_mutex_ownership_count -= bus.tx_mutex_owner == CURRENT;
}
static UINT send(UINT result, void (*others)(void))
{
    UINT status = 0;
    TX_TRACE_IN_LINE_INSERT(TX_TRACE_QUEUE_SEND, &samples, 0, 0, 0, 0)
    if (others) {
        suspend(CURRENT, TX_QUEUE_SUSP, &samples);
        others();
    }
    samples.tx_queue_enqueued = 1;
    samples.tx_queue_available_storage = 0;
    status = result;
    return status;
}
static void low_receives(void)
{
    UINT status = 0;
    run(&low);
    TX_TRACE_IN_LINE_INSERT(TX_TRACE_QUEUE_RECEIVE, &samples, 0, 0, 0, 0)
    resume(&high);
    run(&high);
}
static TX_THREAD *due;
void SysTick_Handler(void)
{
    if (HANDLER_TELLS)
        _tx_execution_isr_enter();
    if (due == &low) {
        resume(_tx_thread_execute_ptr = due);
    } else {
        TX_TRACE_IN_LINE_INSERT(TX_TRACE_SEMAPHORE_PUT, &ticks, 0U, 0, 0, 0)
        resume(_tx_thread_execute_ptr = due);
    }
    if (HANDLER_TELLS)
        _tx_execution_isr_exit();
}
static void idle_until(TX_THREAD *thread)
{
    run(NULL);
    work();
    due = thread;
    *(volatile uint32_t *)0xE000ED04U = 1U << 26;
    __asm__ volatile("dsb; isb");
    run(thread);
}
static void low_releases(void)
{
    TX_THREAD *thread_ptr = &low;
    idle_until(&low);
    mutex_put();
    mutex_put();
    suspend(&low, TX_PRIORITY_CHANGE, NULL);
    low.tx_thread_priority = low.tx_thread_user_priority;
    resume(&low);
    TX_MUTEX_PRIORITY_CHANGE_EXTENSION
    resume(&high);
    run(&high);
}
static UINT time_out(void)
{
    UINT status = 0;
    TX_TRACE_IN_LINE_INSERT(TX_TRACE_SEMAPHORE_GET, &signal, 0, 0, 0, 0)
    suspend(CURRENT, TX_SEMAPHORE_SUSP, &signal);
    idle_until(&high);
    status = TX_NO_INSTANCE;
    return status;
}
int main(void)
{
    board_init(&config);
    ram_trace_init(&config);
    TX_TRACE_INITIALIZE
    TX_TRACE_OBJECT_REGISTER(TX_TRACE_OBJECT_TYPE_MUTEX, &bus, "the bus", 0, 0)
    TX_TRACE_OBJECT_REGISTER(TX_TRACE_OBJECT_TYPE_SEMAPHORE, &signal, "the signal", 0, 0)
    TX_TRACE_OBJECT_REGISTER(TX_TRACE_OBJECT_TYPE_QUEUE, &samples, "the samples", 0, 0)
    create(&high, "high", 2);
    create(&low, "low", 7);
    run(&low);
    ram_trace_start(1U);

    mutex_get(NULL);
    mutex_get(NULL);
    suspend(&low, TX_SLEEP, &signal); /* the object of an earlier wait */
    run(&high);
    mutex_put(); /* not the owner */
    mutex_get(low_releases);
    mutex_put();

    send(0, NULL);
    send(TX_QUEUE_FULL, NULL);
    send(0, low_receives);

    suspend(&low, TX_SUSPENDED, NULL);
    time_out();
    for (; signal.tx_semaphore_count < 3; signal.tx_semaphore_count++) {
        TX_TRACE_IN_LINE_INSERT(TX_TRACE_SEMAPHORE_CEILING_PUT, &signal, signal.tx_semaphore_count, 0, 2, 0)
    }

    parse(40);
    parse(5000);
    TX_TRACE_IN_LINE_INSERT(TX_TRACE_BYTE_RELEASE, NULL, (uintptr_t)parse(500), 0, 0, 0)
    TX_TRACE_IN_LINE_INSERT(TX_TRACE_THREAD_PRIORITY_CHANGE, &high, 4U, 0, 0, 0)

    stack[56] = 0;
    TX_TRACE_IN_LINE_INSERT(TX_TRACE_THREAD_TERMINATE, &low, low.tx_thread_state, 0, 0, 0)
    create(&low, "next", 9);
    run(&low);
    stack[200] = 0;
    suspend(&low, TX_COMPLETED, NULL);
    run(&high);

    ram_trace_stop();
    ram_trace_export(console_sink.write, NULL);
    console_print("ready\\n");
    return 0;
}
"""


class MockKernel(unittest.TestCase):
    handler_tells = 1

    @classmethod
    def setUpClass(cls):
        sources = [saved(KERNEL, "kernel.c"), saved(APPLICATION, "application.c")]
        cls.document = report(*record(sources, [f"-DHANDLER_TELLS={cls.handler_tells}"]))
        cls.tracks, cls.objects = by_name(cls.document["tracks"]), by_name(cls.document["objects"])

    def figures(self, name, *keys):
        return [self.objects[name][key] for key in keys]

    def test_a_mutex_that_is_handed_over_is_taken_by_the_waiter(self):
        self.assertEqual(self.figures("the bus", "kind", "takes", "gives", "waits"), ["mutex", 2, 2, 1])
        self.assertEqual(self.objects["the bus"]["longest_wait"]["holder"], "low")

    def test_a_sleeping_owner_inherits(self):
        self.assertEqual([self.tracks["low"][key] for key in ("priority", "max_priority")], [-7, -2])
        self.assertEqual(self.tracks["high"]["priority"], -4)

    def test_a_send_counts_after_a_wait_and_not_when_it_fails(self):
        self.assertEqual(self.figures("the samples", "capacity", "gives", "takes", "failed_sends", "last_level"),
                         [1, 2, 1, 1, 1])

    def test_a_semaphore_that_times_out_is_not_taken_and_keeps_to_its_ceiling(self):
        self.assertEqual(self.figures("the signal", "waits", "takes", "gives", "max_level"), [1, 0, 2, 2])

    def test_idle_time_goes_to_a_task_of_its_own(self):
        self.assertGreater(self.tracks["idle"]["cpu_ns"], 0.8 * self.document["duration_ns"])
        self.assertEqual([row["count"] for row in self.document["interrupts"]], [2])

    def test_a_thread_that_starts_at_once_has_not_waited(self):
        self.assertEqual([self.tracks["next"][key] for key in ("waits", "sleeping_ns")], [0, 0])

    def test_every_wake_up_is_seen(self):
        self.assertEqual([self.tracks[name]["unseen_wakeups"] for name in ("high", "low", "next")], [0, 0, 0])

    def test_blocks_belong_to_the_caller_of_the_allocator(self):
        heap = self.document["heap"]
        self.assertEqual([heap["peak_bytes"], heap["failed_allocations"]], [540, 1])
        self.assertEqual(heap["live"], [{"function": "parse", "count": 1, "bytes": 40}])

    def test_two_threads_at_one_address_have_their_own_stack_use(self):
        self.assertEqual([self.tracks[name]["stack_used"] for name in ("low", "next")], [256 - 56, 256 - 200])


class HandlerWithoutHooks(MockKernel):
    """Each of the two interrupts is still seen once, although the second both gives and wakes."""
    handler_tells = 0


class Preprocessing(unittest.TestCase):
    def macros(self, *flags):
        need("cc")
        return run("cc", "-E", "-dM", *flags, FIRMWARE / "ports" / "threadx.h").stdout

    def test_assembly_files_get_the_option_and_no_c(self):
        macros = self.macros("-x", "assembler-with-cpp")
        self.assertIn("TX_ENABLE_EXECUTION_CHANGE_NOTIFY", macros)
        self.assertNotIn("RAM_TRACE_H", macros)

    def test_a_disabled_tracer_leaves_the_kernel_alone(self):
        self.assertNotIn(" TX_", self.macros("-DRAM_TRACE_ENABLED=0"))
