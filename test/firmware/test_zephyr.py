"""The Zephyr header and module in QEMU, called by a mock kernel in the order in which the real one calls them."""
import unittest

from scripted import FIRMWARE
from support import by_name, json_lines, report, saved
from target import SOURCES, Emulator, build

MODULE = FIRMWARE / "zephyr"
MOCKS = SOURCES.parent / "zephyr"

# There is one stack: a switch only changes the kernel's current thread, and the script goes on as that thread.
KERNEL = """
#include <zephyr/kernel.h>
#include <zephyr/kernel_structs.h>
#include "board.h"
#define PEND(address, bit) *(volatile uint32_t *)address = 1U << bit; __asm__ volatile("dsb; isb")
#define CURRENT _kernel.cpus[0].current
struct z_kernel _kernel;
static struct k_thread boot = {.name = "main"}, idle = {.name = "idle", .base.prio = 15}, high, low;
static uint8_t stack[256];
static RamTraceEvent_t events[512];
static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
static void script(void);
uint32_t k_cycle_get_32(void) { return 0; }
static void work(void) { for (volatile int i = 0; i < 20000; i++) {} }
static void run(struct k_thread *thread) { HOOK(switched_out); CURRENT = thread; HOOK(switched_in); }
static void pend(_wait_q_t *queue) { CURRENT->base.thread_state = _THREAD_PENDING; CURRENT->base.pended_on = queue; }
static void ready(struct k_thread *thread)
{
    thread->base.thread_state = 0;
    thread->base.pended_on = NULL;
    thread->base.timeout.node.next = NULL;
    HOOK(sched_ready, thread);
}
static void sleep(void)
{
    CURRENT->base.thread_state = _THREAD_SUSPENDED;
    CURRENT->base.timeout.node.next = &CURRENT->base.timeout.node;
}
static void create(struct k_thread *thread, const char *name, int priority)
{
    thread->name = name;
    thread->base.prio = (int8_t)priority;
    if (thread == &low) {
        for (unsigned i = 0; i < sizeof stack; i++)
            ((volatile uint8_t *)stack)[i] = 0xAA;
        low.stack_info.start = (uintptr_t)stack;
        low.stack_info.size = sizeof stack;
    }
    HOOK(create, thread);
    ready(thread);
}
int main(void)
{
    board_init(&config);
    ram_trace_init(&config);
    ram_trace_isr_name(-1, "tick");
    ram_trace_isr_name(0, "irq");
    *(volatile uint32_t *)0xE000ED20U = 0x80000000U;
    *(volatile uint32_t *)0xE000E100U = 1U;
    _kernel.cpus[0].idle_thread = &idle;
    CURRENT = &boot;
    HOOK(switched_in);
    ram_trace_start(1U);
    create(&high, "high", 2);
    create(&low, "low", 7);
    sleep();
    script();
    ram_trace_stop();
    ram_trace_export(console_sink.write, NULL);
    console_print("ready\\n");
    return 0;
}
"""

HEADER = """
#include "ports/zephyr.h"
#define HOOK(name, ...) sys_trace_thread_##name##_user(__VA_ARGS__)
""" + KERNEL + """
struct k_sem signal;
void IRQ0_Handler(void) { sys_trace_isr_enter_user(); ram_trace_mark("inner"); sys_trace_isr_exit_user(); }
void SysTick_Handler(void)
{
    if (TICK_HAS_HOOKS) {
        sys_trace_isr_enter_user();
        PEND(0xE000E200U, 0);
        ram_trace_mark("outer");
    }
    ready(&high);
    if (TICK_HAS_HOOKS)
        sys_trace_isr_exit_user();
}
static void script(void)
{
    run(&high);
    ram_trace_mark("before");
    pend(&signal.wait_q);
    run(&low);
    stack[100] = 0;
    work();
    PEND(0xE000ED04U, 26);
    ram_trace_mark("after");
    run(&high);
    sys_trace_thread_priority_set_user(&high, -3);
    create(&low, "next", 9); /* after an abort, which has no hook */
    run(&low);
    stack[200] = 0;
}
"""

WITH_MODULE = """
#define HOOK(name, ...) sys_port_trace_k_thread_##name(__VA_ARGS__)
""" + KERNEL + """
extern int (*const mock_init)(void);
__attribute__((section("k_mutex"))) struct k_mutex bus;
__attribute__((section("k_msgq"))) struct k_msgq samples;
struct k_sem embedded = {.limit = 1};
struct k_queue inbox;
struct k_heap _system_heap, arena;
static _wait_q_t poll_queue;

void __wrap_sys_clock_announce(int32_t), __wrap_z_impl_k_thread_priority_set(struct k_thread *, int);
void *__wrap_k_malloc(size_t), __wrap_k_free(void *), *__wrap_k_realloc(void *, size_t);
void *__wrap_k_heap_alloc(struct k_heap *, size_t, k_timeout_t);
static uintptr_t next_block = 0x20010000;
void *__real_k_heap_alloc(struct k_heap *heap, size_t size, k_timeout_t timeout)
{
    (void)heap, (void)timeout;
    return size > 1000 ? NULL : (void *)(next_block += 1024);
}
void *__real_k_malloc(size_t size) { return __wrap_k_heap_alloc(&_system_heap, size, (k_timeout_t){0}); }
void *__real_k_realloc(void *old, size_t size) { (void)old; return __real_k_malloc(size); }
void __real_k_free(void *block) { (void)block; }
void __real_sys_clock_announce(int32_t ticks) { (void)ticks; ready(&high); }
void __real_z_impl_k_thread_priority_set(struct k_thread *thread, int to) { HOOK(sched_priority_set, thread, to); }
void SysTick_Handler(void) { __wrap_sys_clock_announce(1); }

__attribute__((noinline)) void parse(void)
{
    __wrap_k_free(__wrap_k_malloc(500));
    void *block = __wrap_k_realloc(__wrap_k_malloc(10), 30);
    __wrap_k_realloc(block, 5000); /* fails, and keeps the block */
    __wrap_k_heap_alloc(&arena, 7, (k_timeout_t){0});
    work();
}
static void lock(void) { bus.owner = CURRENT; bus.lock_count++; sys_port_trace_k_mutex_lock_exit(&bus, 0, 0); }
static void unlock(void) { sys_port_trace_k_mutex_unlock_enter(&bus); bus.lock_count--; }
static void script(void)
{
    samples.max_msgs = 2; /* the board does not load these sections */
    bus.lock_count = 0;
    mock_init();
    run(&low);
    lock();
    lock();
    run(&high);
    sys_port_trace_k_mutex_unlock_enter(&bus); /* not the owner */
    sys_port_trace_k_mutex_lock_blocking(&bus, 0);
    HOOK(sched_priority_set, &low, 2);
    pend(&bus.wait_q);
    run(&low);
    work();
    unlock();
    unlock();
    HOOK(sched_priority_set, &low, 7);
    ready(&high);
    run(&high);
    lock();
    unlock();

    for (samples.used_msgs = 1; samples.used_msgs <= 2; samples.used_msgs++)
        sys_port_trace_k_msgq_put_exit(&samples, 0, 0);
    sys_port_trace_k_msgq_put_exit(&samples, 0, -35);

    sys_port_trace_k_queue_init(&inbox);
    sys_port_trace_k_queue_get_blocking(&inbox, 0);
    pend(&inbox.wait_q);
    run(&low);
    static sys_sfnode_t second, first = {&second};
    inbox.data_q.next = &first;
    sys_port_trace_k_queue_queue_insert_enter(&inbox, false);
    ready(&high);
    run(&high);

    sys_port_trace_k_sem_take_blocking(&embedded, 0);
    pend(&embedded.wait_q);
    run(&low);
    PEND(0xE000ED04U, 26); /* a timeout */
    run(&high);
    sys_port_trace_k_sem_take_exit(&embedded, 0, -11);
    for (int i = 0; i < 2; i++, embedded.count = 1)
        sys_port_trace_k_sem_give_enter(&embedded);

    parse();
    __wrap_z_impl_k_thread_priority_set(&high, 4);
    sys_port_trace_k_poll_api_poll_enter(NULL);
    pend(&poll_queue);
    run(&low);
    stack[56] = 0;
    HOOK(sched_abort, &low);
    low.base.thread_state = _THREAD_DEAD;
    run(&idle);
    work();
}
"""


def trace(text, *flags, sources=()):
    elf = build("stm32f4", [saved(text, "main.c"), *sources], flags=(*flags, "-isystem", MOCKS))
    with Emulator("stm32f4", elf) as emulator:
        return emulator.wait_for("ready\n"), "--elf", elf, "--strict"


class Header(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.input = trace(HEADER, "-DCONFIG_TRACING_USER", "-DTICK_HAS_HOOKS=1")
        cls.document = report(*cls.input)
        cls.tracks = by_name(cls.document["tracks"])

    def test_threads_and_nested_interrupts(self):
        marks = [(event["name"], event["track"]) for event in json_lines("decode", *self.input)
                 if event["kind"] == "instant"]
        self.assertEqual(marks, [("before", "high"), ("inner", "irq"), ("outer", "tick"), ("after", "low")])

    def test_priorities_are_negated(self):
        self.assertEqual([self.tracks[name]["priority"] for name in ("high", "low", "next")], [3, -7, -9])

    def test_a_wait_is_told_from_a_sleep(self):
        signal, = self.document["objects"]
        self.assertEqual((signal["name"], signal["waits"]), ("signal", 1))
        self.assertEqual(self.tracks["high"]["blocked_ns"], signal["wait_ns"])
        self.assertEqual(self.tracks["main"]["blocked_ns"], 0)
        self.assertGreater(self.tracks["main"]["sleeping_ns"], signal["wait_ns"])

    def test_a_refilled_stack_is_not_measured_for_its_last_user(self):
        self.assertEqual([self.tracks[name]["stack_used"] for name in ("low", "next")], [None, 256 - 200])

    def test_a_tick_is_entered_once_with_or_without_the_drivers_hooks(self):
        without = report(*trace(HEADER, "-DCONFIG_TRACING_USER", "-DTICK_HAS_HOOKS=0"))
        for document in self.document, without:
            self.assertEqual(by_name(document["interrupts"])["tick"]["count"], 1)


class Module(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.document = report(*trace(WITH_MODULE, "-DCONFIG_RAM_TRACE", "-isystem", MODULE / "include",
                                     "-ffunction-sections", "-Wl,--gc-sections", sources=sorted(MODULE.glob("*.c"))))
        cls.tracks, cls.objects = by_name(cls.document["tracks"]), by_name(cls.document["objects"])

    def figures(self, name, *keys):
        return [self.objects[name][key] for key in keys]

    def test_a_mutex_counts_its_outermost_takes_and_knows_its_holder(self):
        self.assertEqual(self.figures("bus", "kind", "takes", "gives", "waits"), ["mutex", 2, 2, 1])
        self.assertEqual(self.objects["bus"]["longest_wait"]["holder"], "low")

    def test_inheritance_is_told_from_a_change_of_priority(self):
        self.assertEqual([self.tracks["low"][key] for key in ("priority", "max_priority")], [-7, -2])
        self.assertEqual(self.tracks["high"]["priority"], -4)

    def test_queues(self):
        self.assertEqual(self.figures("samples", "kind", "capacity", "max_level", "failed_sends"), ["queue", 2, 2, 1])
        self.assertEqual(self.figures("inbox", "kind", "waits", "max_level"), ["queue", 1, 3])

    def test_a_semaphore_that_times_out_is_not_taken_and_keeps_to_its_limit(self):
        self.assertEqual(self.figures("embedded", "kind", "waits", "takes", "max_level"), ["semaphore", 1, 0, 1])
        self.assertEqual(by_name(self.document["interrupts"])["tick"]["count"], 1)

    def test_a_poll_is_the_threads_own_wait(self):
        self.assertNotIn("poll_queue", self.objects)
        self.assertIn("high", self.tracks["high"]["waits_for"])

    def test_each_block_is_counted_once_for_its_caller(self):
        heap = self.document["heap"]
        self.assertEqual([heap[key] for key in ("peak_bytes", "failed_allocations", "unmatched_frees")], [500, 1, 0])
        self.assertEqual(heap["live"], [{"function": "parse", "count": 2, "bytes": 30 + 7}])

    def test_an_ended_thread_keeps_its_stack_use(self):
        self.assertEqual(self.tracks["low"]["stack_used"], 256 - 56)

    def test_every_wake_up_is_seen(self):
        self.assertEqual([self.tracks[name]["unseen_wakeups"] for name in ("high", "low")], [0, 0])
