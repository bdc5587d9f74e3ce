"""The RT-Thread header and package in QEMU, called by a mock kernel in the order in which the real one calls them."""
import runpy
import sys
import types
import unittest
from unittest import mock

from mock_kernel import marks, record
from scripted import FIRMWARE
from support import by_name, report, saved
from target import SOURCES

MOCKS = SOURCES.parent / "rt_thread"
VERSIONS = (40101, 50100)

# The allocator is a file of its own, so that the linker can wrap it. Like the real one, it is not inlined.
HEAP = """
#include <rtthread.h>
#define DEFINE(setter, variable, parameters) \\
    void (*variable) parameters; void setter(void (*hook) parameters) { variable = hook; }
MOCK_HOOKS(DEFINE)
#if RTTHREAD_VERSION >= 50100
#define BLOCK(block) &block
#else
#define BLOCK(block) block
#endif
static char heap[4096], *next = heap;
static void *cut(rt_size_t size) { return size > 1000 ? NULL : (next += size) - size; }
__attribute__((weak)) void *rt_malloc(rt_size_t size)
{
    void *block = cut(size);
    on_malloc(BLOCK(block), size);
    return block;
}
void *rt_calloc(rt_size_t count, rt_size_t size) { char *block = rt_malloc(count * size); *block = 0; return block; }
void *rt_malloc_align(rt_size_t size, rt_size_t alignment) { return rt_malloc(size + alignment); }
char *rt_strdup(const char *text) { char *copy = rt_malloc(8); *copy = *text; return copy; }
void *rt_realloc(void *block, rt_size_t size)
{
    if (on_realloc) on_realloc(BLOCK(block), size);
    block = cut(size);
    if (on_reallocated) on_reallocated(BLOCK(block), size);
    return block;
}
void rt_free(void *block) { on_free(BLOCK(block)); }
void rt_free_align(void *block) { rt_free(block); }
"""

# There is one stack: a switch only changes the kernel's current thread, and the script goes on as that thread.
KERNEL = """
#include "board.h"
#include "ports/rt_thread.h"
#define EXTERN(setter, variable, parameters) extern void (*variable) parameters;
MOCK_HOOKS(EXTERN)
#define CALL(hook, ...) (hook ? hook(__VA_ARGS__) : (void)0)
#define PEND(address, bit) *(volatile uint32_t *)address = 1U << bit; __asm__ volatile("dsb; isb")
#define OBJECT(pointer) ((rt_object_t)(pointer))
static struct rt_object_information classes[RT_Object_Class_Timer + 1];
struct rt_thread boot, idle, high, middle, low, *current = &boot;
struct mock_ipc one, two;
static uint8_t stacks[8][64];
static RamTraceEvent_t events[512];
static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
static void before(void), script(void);
long rt_hw_interrupt_disable(void) { return 0; }
void rt_hw_interrupt_enable(long state) { (void)state; }
struct rt_object_information *rt_object_get_information(enum rt_object_class_type type) { return &classes[type]; }
rt_thread_t rt_thread_self(void) { return current; }
rt_thread_t rt_thread_idle_gethandler(void) { return &idle; }
rt_tick_t rt_tick_get(void) { return 0; }
uint8_t rt_interrupt_get_nest(void) { return 0; }
int rt_strncmp(const char *a, const char *b, rt_size_t n) { while (--n && *a && *a == *b) a++, b++; return *a - *b; }
void work(void) { for (volatile int i = 0; i < 20000; i++) {} }
void empty(rt_list_t *list) { list->next = list->prev = list; }
void link(rt_list_t *head, rt_list_t *node)
{
    node->next = head, node->prev = head->prev;
    head->prev = head->prev->next = node;
}
void unlink(rt_list_t *node) { node->prev->next = node->next, node->next->prev = node->prev; empty(node); }
void attach(void *pointer, int type, const char *name)
{
    for (int i = 0; i < RT_NAME_MAX; i++)
        OBJECT(pointer)->name[i] = *name ? *name++ : 0;
    OBJECT(pointer)->type = (uint8_t)(type | RT_Object_Class_Static);
    CALL(on_attach, pointer);
    link(&classes[type].object_list, &OBJECT(pointer)->list);
}
void detach(void *pointer) { on_detach(pointer); unlink(&OBJECT(pointer)->list); }
void make(struct mock_ipc *object, int type, const char *name, uint16_t count)
{
    attach(object, type, name);
    empty(&object->parent.suspend_thread);
    empty(&object->suspend_sender_thread);
    object->value = object->max_value = object->size = count;
    object->ceiling_priority = 255;
}
void make_ready(rt_thread_t thread)
{
    unlink(&thread->tlist);
    thread->stat = RT_THREAD_READY;
    thread->thread_timer.parent.flag = 0;
}
void wake(rt_thread_t thread) { make_ready(thread); if (RTTHREAD_VERSION < 50100) on_resume(thread); }
void create(rt_thread_t thread, const char *name, uint8_t priority)
{
    static int count;
    attach(thread, RT_Object_Class_Thread, name);
    empty(&thread->tlist);
    thread->stat = RT_THREAD_INIT;
    thread->current_priority = thread->init_priority = priority;
    thread->stack_addr = stacks[count++], thread->stack_size = 64;
    for (int i = 0; i < 40; i++)
        ((volatile char *)thread->stack_addr)[i] = '#';
    attach(&thread->thread_timer, RT_Object_Class_Timer, name);
    thread->thread_timer.timeout_func = work;
    make_ready(thread);
    CALL(on_resume, thread);
}
void run(rt_thread_t thread) { rt_thread_t from = current; current = thread; CALL(on_switch, from, thread); }
void block(rt_list_t *list)
{
    current->stat = RT_THREAD_SUSPEND, current->error = RT_EOK;
    CALL(on_suspend, current);
    if (list) link(list, &current->tlist);
}
void sleep(void) { block(NULL); current->thread_timer.parent.flag = RT_TIMER_FLAG_ACTIVATED; }
void expire(rt_thread_t thread) { on_timer(&thread->thread_timer); make_ready(thread); thread->error = -2; }
void lock(struct mock_ipc *mutex)
{
    CALL(on_try, OBJECT(mutex));
    mutex->owner = current, mutex->hold++, mutex->original_priority = current->init_priority;
    CALL(on_take, OBJECT(mutex));
}
void unlock(struct mock_ipc *mutex) { on_put(OBJECT(mutex)); if (!--mutex->hold) mutex->owner = NULL; }
void await(struct mock_ipc *object) { CALL(on_try, OBJECT(object)); block(&object->parent.suspend_thread); }
void IRQ0_Handler(void) { on_enter(); ram_trace_mark("inner"); on_leave(); }
void SysTick_Handler(void) { on_enter(); PEND(0xE000E200U, 0); ram_trace_mark("outer"); on_leave(); }
int main(void)
{
    board_init(&config);
    ram_trace_init(&config);
    *(volatile uint32_t *)0xE000ED20U = 0x80000000U;
    *(volatile uint32_t *)0xE000E100U = 1U;
    for (int i = 0; i <= RT_Object_Class_Timer; i++)
        empty(&classes[i].object_list);
    create(&boot, "main", 10);
    create(&idle, "tidle0", 31);
    before();
    ram_trace_rt_thread_attach();
    ram_trace_start(1U);
    script();
    ram_trace_stop();
    ram_trace_export(console_sink.write, NULL);
    console_print("ready\\n");
    return 0;
}
"""

# `high` waits for `one`, which `low` holds. Then `middle` is ready too.
CONTENDED = """
create(&high, "high", 1); create(&middle, "middle", 2); create(&low, "low", 3);
sleep(); run(&high); sleep(); run(&middle); sleep(); run(&low);
%s
expire(&high); run(&high); await(&one);
"""


def trace(script, version, before="", functions="", flags=()):
    source = f"{KERNEL}{functions}\nstatic void before(void) {{ {before} }}\nstatic void script(void) {{ {script} }}"
    return record([saved(source, "main.c"), saved(HEAP, "heap.c")],
                  ("-I", MOCKS, f"-DRTTHREAD_VERSION={version}", *flags))


def kinds(document):
    return sorted({finding["kind"] for finding in document["findings"]})


class MockKernel(unittest.TestCase):
    def reports(self, script, **options):
        for version in VERSIONS:
            document = report(*trace(script, version, **options))
            tracks = by_name(document["tracks"])
            self.assertFalse([name for name, track in tracks.items() if track.get("unseen_wakeups")], version)
            yield document, tracks, by_name(document["objects"])

    def test_switches_interrupts_and_a_name_without_a_nul(self):
        script = """ram_trace_isr_name(-1, "tick"); ram_trace_isr_name(0, "irq"); create(&high, "eightchr", 1);
                    ram_trace_mark("before"); run(&high); PEND(0xE000ED04U, 26); ram_trace_mark("after");"""
        self.assertEqual(marks(trace(script, 40101)),
                         [("before", "main"), ("inner", "irq"), ("outer", "tick"), ("after", "eightchr")])

    def test_a_semaphore_as_a_lock_inverts_priorities(self):
        script = 'make(&one, RT_Object_Class_Semaphore, "bus", 1);' + CONTENDED % """
            on_try(OBJECT(&one)); one.value = 0; on_take(OBJECT(&one));""" + """
            run(&low); expire(&middle); run(&middle); work(); sleep(); run(&low);
            on_put(OBJECT(&one)); wake(&high); run(&high); on_take(OBJECT(&one)); on_put(OBJECT(&one));"""
        for document, tracks, objects in self.reports(script):
            self.assertEqual(kinds(document), ["priority_inversion"])
            self.assertEqual([tracks[name]["priority"] for name in ("high", "middle", "low")], [-1, -2, -3])
            self.assertEqual(objects["bus"]["longest_wait"]["holder"], "low")
            self.assertEqual((tracks["low"]["stack_used"], tracks["low"]["stack_size"]), (24, 64))

    def test_a_recursive_mutex_lends_its_priority(self):
        script = 'make(&one, RT_Object_Class_Mutex, "bus", 0);' + CONTENDED % "lock(&one); lock(&one);" + """
            low.current_priority = 1; run(&low); expire(&middle); work(); unlock(&one); unlock(&one);
            low.current_priority = 3; one.owner = &high; one.hold = 1; wake(&high); run(&high);
            on_take(OBJECT(&one)); unlock(&one); middle.current_priority = 7; sleep(); run(&low);"""
        for document, tracks, objects in self.reports(script):
            self.assertEqual(kinds(document), [])
            self.assertEqual((tracks["low"]["priority"], tracks["low"]["max_priority"]), (-3, -1))
            self.assertEqual(tracks["middle"]["priority"], -7)
            self.assertEqual([objects["bus"][key] for key in ("kind", "takes", "gives")], ["mutex", 2, 2])

    def test_a_deadlock_from_before_the_attach(self):
        before = """make(&one, RT_Object_Class_Mutex, "spi", 0); make(&two, RT_Object_Class_Mutex, "i2c", 0);
                    create(&high, "high", 1); create(&low, "low", 3); run(&high); lock(&one); run(&low); lock(&two);
                    await(&one); run(&high); await(&two); low.current_priority = 1; run(&boot);"""
        for document, tracks, _ in self.reports("work(); sleep(); run(&idle);", before=before):
            self.assertEqual(kinds(document), ["deadlock"])
            self.assertEqual([tracks[name]["waits_for"] for name in ("high", "low")], ["i2c", "spi"])
            self.assertEqual(tracks["low"]["priority"], -3)

    def test_sends_that_succeed_fail_block_and_time_out(self):
        script = """make(&one, RT_Object_Class_MailBox, "mail", 2); create(&low, "low", 20);
            for (int i = 0; i < 3; i++) { on_put(OBJECT(&one)); one.entry += one.entry < 2; }
            on_put(OBJECT(&one)); block(&one.suspend_sender_thread); run(&low); expire(&boot); run(&boot);
            on_put(OBJECT(&one)); block(&one.suspend_sender_thread); run(&low);
            on_try(OBJECT(&one)); one.entry--; wake(&boot); on_take(OBJECT(&one)); run(&boot); one.entry++;"""
        for document, _, objects in self.reports(script):
            self.assertEqual(kinds(document), ["full_queue"])
            keys = ("gives", "takes", "failed_sends", "waits", "capacity", "last_level")
            self.assertEqual([objects["mail"][key] for key in keys], [3, 1, 2, 2, 2, 2])

    def test_a_wake_up_is_recorded_when_it_happens_and_not_at_the_switch(self):
        script = """make(&one, RT_Object_Class_Semaphore, "data", 1); one.value = 0; create(&low, "low", 20);
            sleep(); run(&low); await(&one); expire(&boot); run(&boot);
            on_put(OBJECT(&one)); wake(&low); work(); sleep(); run(&low); on_take(OBJECT(&one));"""
        for _, tracks, _ in self.reports(script):
            self.assertGreater(tracks["low"]["latency"]["max_ns"], 0.95 * tracks["main"]["cpu_ns"])

    def test_a_thread_at_the_address_of_one_that_ended(self):
        script = """create(&low, "scan", 3); run(&low); detach(&low.thread_timer); low.stat = RT_THREAD_CLOSE;
            run(&boot); detach(&low); create(&low, "ota", 4); run(&low); sleep(); run(&boot);
            detach(&low.thread_timer); low.stat = RT_THREAD_CLOSE; work(); ram_trace_tick();"""
        for document, tracks, _ in self.reports(script):
            self.assertEqual([tracks[name]["priority"] for name in ("scan", "ota")], [-3, -4])
            self.assertLess(tracks["ota"]["sleeping_ns"], document["duration_ns"] / 10)

    def test_more_threads_than_the_port_has_room_for(self):
        arguments = trace('create(&low, "low", 3); run(&low);', 50100, flags=["-DRAM_TRACE_RT_THREAD_MAX_THREADS=2"])
        self.assertEqual(marks(arguments), [("RAM_TRACE_RT_THREAD_MAX_THREADS is too small", "low")])

    def test_the_heap_names_uninstrumented_callers(self):
        functions = """
            #define USER(name, call) __attribute__((noipa)) void *name(void *old) \\
                { void *volatile block = call; (void)old; return block; }
            USER(plain, rt_malloc(24)) USER(zeroed, rt_calloc(4, 10)) USER(copied, rt_strdup("text"))
            USER(grown, rt_realloc(old, 100)) USER(too_large, rt_realloc(old, 2000))"""
        script = "rt_free(plain(0)); too_large(plain(0)); zeroed(0); copied(0); grown(plain(0));"
        for optimization in ("-O0", "-O2"):
            flags = (optimization, "-DRAM_TRACE_LINKER_WRAP", "-Wl,--wrap=rt_realloc")
            for document, _, _ in self.reports(script, functions=functions, flags=flags):
                heap = document["heap"]
                self.assertEqual({row["function"]: row["bytes"] for row in heap["live"]},
                                 {"plain": 24, "zeroed": 40, "copied": 8, "grown": 100})
                self.assertEqual((heap["failed_allocations"], heap["unmatched_frees"]), (1, 0))


class Package(unittest.TestCase):
    def group(self, settings, platform="gcc"):
        """Runs the SConscript with a mock of RT-Thread's build functions, and returns what it defines."""
        building = types.SimpleNamespace(
            GetDepend=settings.__contains__, GetConfigValue=settings.get, GetCurrentDir=lambda: str(FIRMWARE),
            DefineGroup=lambda name, sources, **options: dict(options, sources=sources))
        with mock.patch.dict(sys.modules, building=building, rtconfig=types.SimpleNamespace(PLATFORM=platform)):
            return runpy.run_path(str(FIRMWARE / "SConscript"), {"Return": lambda name: None})["group"]

    def test_the_package_builds_and_its_settings_are_in_its_kconfig(self):
        settings = {"PKG_RAM_TRACE_ATTACH": 1, "PKG_RAM_TRACE_MAX_THREADS": 5, "PKG_RAM_TRACE_MAX_OBJECTS": 6}
        group = self.group({**settings, "RT_USING_HEAP": 1})
        kconfig = (FIRMWARE / "rt-thread" / "Kconfig").read_text()
        for name in (*settings, *group["depend"]):
            self.assertIn(f"config {name}\n", kconfig)
        main = KERNEL.replace("ports/rt_thread.h", "rtthread.h").replace(
            "ram_trace_rt_thread_attach();", "extern int (*const mock_init)(void); mock_init();")
        main += "static void before(void) {} static void script(void) { rt_realloc(rt_malloc(8), 16); }"
        pair, *others = (FIRMWARE / name for name in group["sources"])
        flags = ("-I", MOCKS, "-DRTTHREAD_VERSION=40101", *(f"-D{define}" for define in group["CPPDEFINES"]),
                 *group["LINKFLAGS"].split())
        document = report(*record([saved(main, "main.c"), saved(HEAP, "heap.c"), *others], flags, pair))
        self.assertEqual(document["heap"]["live_bytes"], 16)

    def test_the_crash_record(self):
        settings = {"PKG_RAM_TRACE_CRASH": 1, "PKG_RAM_TRACE_RAM": '"0x20000000, 0x8000"',
                    "PKG_RAM_TRACE_CRASH_BYTES": 6000}
        self.assertEqual(self.group(settings)["CPPDEFINES"],
                         ["RAM_TRACE_RAM=0x20000000,0x8000", "RAM_TRACE_CRASH_BYTES=6000"])
        for name in settings:
            self.assertIn(f"config {name}\n", (FIRMWARE / "rt-thread" / "Kconfig").read_text())
        with self.assertRaisesRegex(SystemExit, "set PKG_RAM_TRACE_RAM"):
            self.group({**settings, "PKG_RAM_TRACE_RAM": '""'})

    def test_other_linkers_get_no_gnu_flag(self):
        group = self.group({"PKG_RAM_TRACE_ATTACH": 1, "RT_USING_HEAP": 1}, platform="armclang")
        self.assertEqual((group["LINKFLAGS"], group["CPPDEFINES"]), ("", []))
