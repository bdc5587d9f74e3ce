"""Tasks and interrupts in QEMU: a switcher of our own, the RTOS hooks, and the FreeRTOS example."""
import os
import unittest

from scripted import FIRMWARE
from support import by_name, json_lines, need, report, run, saved, scratch
from target import INSTRUCTION_NS, SOURCES, Emulator, build

TICK_NS = 500_000


def run_until_ready(elf):
    with Emulator("stm32f4", elf) as emulator:
        return emulator.wait_for("ready\n"), "--elf", elf, "--strict"


class Preemption(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.input = run_until_ready(build("stm32f4", [SOURCES / "switcher.c"], [SOURCES / "preempted.c"]))
        cls.document = report(*cls.input, "--dump", 1)

    def test_cpu_time_leaves_out_other_tasks_and_interrupts(self):
        spin = by_name(self.document["spans"])["first_spin"]
        expected = 1_000_000 * INSTRUCTION_NS
        self.assertAlmostEqual(spin["cpu_ns"], expected, delta=expected * 0.005)
        self.assertGreater(spin["total_ns"], expected * 2)

    def test_the_tracks_add_up(self):
        tracks = by_name(self.document["tracks"])
        self.assertEqual(set(tracks), {"first", "second", "tick", "nested"})
        self.assertEqual(sum(track["cpu_ns"] for track in tracks.values()), self.document["duration_ns"])

    def test_interrupts(self):
        interrupts = by_name(self.document["interrupts"])
        # The spin needs 16 of its task's turns and a part of the next, and the other task has as many.
        for name, number, count, period, instructions in (("tick", -1, 32, TICK_NS, 1000),
                                                          ("nested", 0, 16, 2 * TICK_NS, 2000)):
            row = interrupts[name]
            self.assertEqual((row["number"], row["count"]), (number, count))
            for key in ("period_ns", "min_period_ns", "max_period_ns"):
                self.assertAlmostEqual(row[key], period, delta=period * 0.002)
            # The hooks add their own instructions, but the nested handler's are not the tick's.
            self.assertTrue(instructions <= row["cpu_ns"] / count / INSTRUCTION_NS < instructions + 250, row)

    def test_a_wrapped_ring_knows_its_first_task(self):
        began_in = set()
        for dump in range(2, 26):
            document = report(*self.input, "--dump", dump)
            self.assertGreater(document["health"]["overwritten_events"], 0)
            self.assertEqual(sum(track["cpu_ns"] for track in document["tracks"]), document["duration_ns"])
            events = json_lines("decode", *self.input, "--dump", dump)
            calls = [event for event in events if event.get("name", "").endswith("_chore")]
            self.assertEqual([call["track"] + "_chore" for call in calls], [call["name"] for call in calls])
            began_in.add(calls[0]["track"])
        self.assertEqual(began_in, {"first", "second"})


# Each stand-in kernel starts the task "one", switches to "two", and takes a SysTick with IRQ 0 inside it.
HOOKED = """
#include "board.h"
#define PEND(address, bit) *(volatile uint32_t *)address = 1U << bit; __asm__ volatile("dsb; isb")
static RamTraceEvent_t events[64];
static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
void IRQ0_Handler(void) { IRQ_ENTER(); ram_trace_mark("inner"); IRQ_EXIT(); }
void SysTick_Handler(void) { TICK_ENTER(); PEND(0xE000E200U, 0); ram_trace_mark("outer"); TICK_EXIT(); }
int main(void)
{
    board_init(&config);
    ram_trace_init(&config);
    ram_trace_isr_name(-1, "tick");
    ram_trace_isr_name(0, "irq");
    *(volatile uint32_t *)0xE000ED20U = 0x80000000U;
    *(volatile uint32_t *)0xE000E100U = 1U;
    start_one();
    ram_trace_start(1U);
    ram_trace_mark("before");
    switch_to_two();
    PEND(0xE000ED04U, 26);
    ram_trace_mark("after");
    ram_trace_stop();
    ram_trace_export(console_sink.write, NULL);
    console_print("ready\\n");
    return 0;
}
"""

FREERTOS = """
#include "ports/freertos.h"
static struct { char pcTaskName[8]; } tasks[] = {{"two"}, {"one"}, {"IDLE"}}, *volatile pxCurrentTCB;
static long xSchedulerRunning;
int strcmp(const char *a, const char *b) { while (*a && *a == *b) a++, b++; return *a - *b; }
static void start_one(void)
{
    for (int i = 0; i < 3; i++) {
        pxCurrentTCB = &tasks[i > 0];
        traceTASK_CREATE(&tasks[i]);
    }
    xSchedulerRunning = 1;
    if (tskKERNEL_VERSION_MAJOR >= 11)
        traceTASK_SWITCHED_IN();
}
static void switch_to_two(void) { pxCurrentTCB = &tasks[0]; traceTASK_SWITCHED_IN(); }
#define TICK_ENTER() traceISR_ENTER()
#define TICK_EXIT() traceISR_EXIT_TO_SCHEDULER()
#define IRQ_ENTER() ram_trace_isr_enter(0)
#define IRQ_EXIT() traceISR_EXIT(); ram_trace_isr_exit() /* the first is portYIELD_FROM_ISR's */
"""


class HooksWithStandIns(unittest.TestCase):
    def check(self, kernel, headers=(), flags=()):
        source = saved(kernel + HOOKED, "main.c")
        for name, text in headers:
            (source.parent / name).parent.mkdir(exist_ok=True)
            (source.parent / name).write_text(text)
        elf = build("stm32f4", [source], flags=("-I", source.parent, *flags))
        marks = [(event["name"], event["track"]) for event in json_lines("decode", *run_until_ready(elf))
                 if event["kind"] == "instant"]
        self.assertEqual(marks, [("before", "one"), ("inner", "irq"), ("outer", "tick"), ("after", "two")])

    def test_freertos(self):
        for version in (9, 11):
            self.check(FREERTOS, flags=[f"-DtskKERNEL_VERSION_MAJOR={version}"])


class FreeRtos(unittest.TestCase):
    def test_the_cmake_option_reaches_a_kernel_that_is_added_later(self):
        need("cmake", "cc")
        folder = saved(f"""cmake_minimum_required(VERSION 3.19)
            project(user C)
            set(RAM_TRACE_WITH_FREERTOS ON)
            add_subdirectory("{FIRMWARE}" ram_trace)
            add_library(freertos_config INTERFACE)
            add_library(freertos_kernel STATIC tasks.c)
            target_link_libraries(freertos_kernel PUBLIC freertos_config)
            """, "CMakeLists.txt").parent
        (folder / "tasks.c").write_text("void *pxCurrentTCB; void next(void) { traceTASK_SWITCHED_IN(); }\n")
        run("cmake", "-S", folder, "-B", folder / "build")
        run("cmake", "--build", folder / "build")
        self.assertIn("ram_trace_task_switch", run("nm", folder / "build" / "libfreertos_kernel.a").stdout)

    def test_the_example(self):
        if not os.environ.get("FREERTOS_DIR"):
            raise unittest.SkipTest("FREERTOS_DIR is not set")
        need("cmake", "arm-none-eabi-gcc", "qemu-system-arm")
        folder = scratch()
        run(FIRMWARE / "examples" / "run-in-qemu", "freertos", folder,
            "-DFREERTOS_DIR=" + os.path.abspath(os.environ["FREERTOS_DIR"]))
        document = report(folder / "serial.log", "--elf", folder / "fw.elf", "--strict")
        tracks, spans = by_name(document["tracks"]), by_name(document["spans"])
        # The shell is the first task, so an unnamed track here means that its start was missed.
        self.assertEqual(set(tracks), {"shell", "worker-a", "worker-b", "IDLE", "tick"})
        self.assertEqual(sum(track["cpu_ns"] for track in tracks.values()), document["duration_ns"])
        self.assertEqual([spans[name]["calls"] for name in ("control_step", "telemetry", "telemetry_step")],
                         [32, 4, 4 * 80])
        preempted_ns = spans["telemetry"]["total_ns"] - spans["telemetry"]["cpu_ns"]
        self.assertGreater(preempted_ns, tracks["tick"]["cpu_ns"])
        tick, = document["interrupts"]
        self.assertEqual(tick["count"], 32)
        self.assertAlmostEqual(tick["period_ns"], 1e6, delta=1e3)
