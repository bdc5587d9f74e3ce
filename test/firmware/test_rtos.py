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


STAND_INS = SOURCES.parent / "freertos"
MAIN = """
#include "kernel.h"
__attribute__((unused)) static void tick(void) {{ TICK_HOOK; }}
{functions}
int main(void)
{{
    static RamTraceConfig_t config;
    board_init(&config);
    console_print("begin\\n");
    {body}
    console_print("done\\n");
    return 0;
}}
"""
TICK_HOOK = "traceTASK_INCREMENT_TICK(xTickCount)"
START = """
    pxCurrentTCB = &high;
    traceTASK_CREATE(&high);
    traceTASK_CREATE(&idle);
"""


class MockFreeRtos(unittest.TestCase):
    """Expands the hooks as the kernel does, and compares the calls that reach a mock tracer."""

    def check(self, body, expected, functions="", flags=(), tick=TICK_HOOK, keep=None):
        source = saved(MAIN.format(functions=functions, body=body), "main.c")
        elf = build("stm32f4", [source], pair=STAND_INS / "tracer.c",
                    flags=("-I", STAND_INS, "-Wshadow", "-DTICK_HOOK=" + tick, *flags))
        with Emulator("stm32f4", elf) as emulator:
            calls = emulator.wait_for("done\n").read_text().split("begin\n")[1].splitlines()[:-1]
        self.assertEqual(", ".join(call for call in calls if not keep or call.startswith(keep)), expected)


class FreeRtosHooks(MockFreeRtos):
    def test_an_old_kernel_has_no_hook_for_its_first_task(self):
        self.check(START, "task high, priority high 3, task IDLE, priority IDLE 0, switch high",
                   flags=["-DtskKERNEL_VERSION_MAJOR=9"])

    def test_roles_and_a_switch_before_the_scheduler_runs(self):
        body = START + """
            if (configUSE_TIMERS)
                traceTASK_CREATE(&low);
            traceTASK_SWITCHED_IN();
            xSchedulerRunning = 1;
            traceTASK_SWITCHED_IN();
            traceTASK_CREATE(&low);
            pxCurrentTCB = &low;
            traceTASK_SWITCHED_IN();"""
        keep = ("idle", "standby", "switch")
        self.check(body, "idle IDLE, switch high, switch low", keep=keep)
        self.check(body, "idle IDLE, standby low, switch high, switch low", keep=keep, flags=["-DconfigUSE_TIMERS=1"])

    def test_only_a_filled_stack_is_reported(self):
        body = """
            traceTASK_CREATE(&idle);
            stack[0] = stack[62] = 0xA5A5A5A5U;
            traceTASK_CREATE(&low);
            stack[63] = 0xA5A5A5A5U;
            traceTASK_CREATE(&high);"""
        for flags in ([], ["-DconfigRECORD_STACK_HIGH_ADDRESS=1", "-U__ARM_ARCH_PROFILE"]):
            self.check(body, "stack low 252, stack high 256", keep=("stack", "unfilled"), flags=flags)

    def test_waits(self):
        self.check("""
            traceTASK_DELAY();
            traceTASK_DELAY_UNTIL(5);
            traceBLOCKING_ON_QUEUE_SEND(&queue);
            traceBLOCKING_ON_QUEUE_PEEK(&queue);
            traceBLOCKING_ON_QUEUE_RECEIVE(&lock);
            traceEVENT_GROUP_WAIT_BITS_BLOCK("group", 1);
            traceEVENT_GROUP_SYNC_BLOCK("group", 1, 3);
            traceTASK_NOTIFY_TAKE_BLOCK();
            traceTASK_NOTIFY_WAIT_BLOCK(0);
            traceTASK_SUSPEND(&high);
            traceMOVED_TASK_TO_READY_STATE(&high);
            traceTASK_DELETE(&high);""",
                   "wait, wait, wait queue, wait queue, wait lock, wait group, wait group, wait low, wait low, "
                   "suspend high, ready high, end high")

    def test_a_stream_buffer_stands_for_one_notification_of_one_task(self):
        self.check("""
            traceBLOCKING_ON_STREAM_BUFFER_RECEIVE(&stream);
            pxCurrentTCB = &high;
            traceTASK_NOTIFY_WAIT_BLOCK();
            pxCurrentTCB = &low;
            traceTASK_NOTIFY_WAIT_BLOCK();
            traceTASK_NOTIFY_WAIT_BLOCK();
            traceBLOCKING_ON_STREAM_BUFFER_SEND(&stream);
            traceTASK_NOTIFY_WAIT();
            traceTASK_NOTIFY_WAIT_BLOCK();""", "wait high, wait stream, wait low, wait low")

    def test_priorities(self):
        self.check("""
            traceTASK_PRIORITY_INHERIT(&low, 3);
            { UBaseType_t uxPriorityToUse = 2; traceTASK_PRIORITY_DISINHERIT(&low, 1); }
            traceTASK_PRIORITY_DISINHERIT(&low, 1);
            traceTASK_PRIORITY_SET(&low, 4);""", "inherit low 3, inherit low 2, inherit low 1, priority low 4")

    def test_kinds_and_names(self):
        self.check("""
            int ucQueueType = 0;
            traceQUEUE_CREATE(&queue);
            for (ucQueueType = 1; ucQueueType <= 4; ucQueueType++)
                traceQUEUE_CREATE(&lock);
            traceEVENT_GROUP_CREATE("group");
            traceSTREAM_BUFFER_CREATE(&stream, 0);
            traceQUEUE_REGISTRY_ADD(&queue, "samples");
            ram_trace_freertos_name(&lock, "bus");
            traceQUEUE_DELETE(&queue);
            traceEVENT_GROUP_DELETE("group");
            traceSTREAM_BUFFER_DELETE(&stream);""",
                   "queue queue, capacity queue 2, mutex lock, capacity lock 1, semaphore lock, capacity lock 1, "
                   "semaphore lock, capacity lock 1, mutex lock, capacity lock 1, event group, queue stream, "
                   "capacity stream 16, name samples, name bus, delete queue, delete group, delete stream")

    def test_levels_are_those_afterwards(self):
        self.check("""
            for (; queue.uxMessagesWaiting < 2; queue.uxMessagesWaiting++)
                traceQUEUE_SEND(&queue);
            traceQUEUE_SEND(&queue); /* overwrites */
            traceQUEUE_SEND_FAILED(&queue);
            traceQUEUE_SEND_FAILED(&lock);
            traceQUEUE_RECEIVE(&queue);
            Queue_t *xHandle = &lock, *pxQueue = &queue;
            UBaseType_t uxInitialCount = 5, xNewQueue = 0;
            traceRETURN_xQueueGenericReset(pdPASS);
            traceCREATE_COUNTING_SEMAPHORE();""",
                   "give queue 1, give queue 2, give queue 2, full queue, take queue 1, take queue 0, give lock 5")

    def test_the_give_that_creates_a_mutex_is_left_out(self):
        self.check("""
            traceCREATE_MUTEX(&lock);
            traceQUEUE_SEND(&queue);
            traceQUEUE_SEND(&lock);
            traceQUEUE_SEND(&lock);""", "give queue 1, give lock 1")

    def test_bytes_in_a_stream_buffer(self):
        self.check("""
            size_t xDataLengthBytes = 10;
            stream.bytes = 10;
            traceSTREAM_BUFFER_SEND(&stream, 10U);
            stream.bytes = 16;
            traceSTREAM_BUFFER_SEND_FROM_ISR(&stream, 6U);
            traceSTREAM_BUFFER_SEND_FAILED(&stream);
            xDataLengthBytes = 0;
            traceSTREAM_BUFFER_SEND_FAILED(&stream);
            traceSTREAM_BUFFER_RECEIVE_FROM_ISR(&stream, 0U);
            stream.bytes = 4;
            traceSTREAM_BUFFER_RECEIVE(&stream, 12U);""",
                   "give stream 10, give stream 16, full stream, full stream, take stream 4")

    def test_the_heap(self):
        self.check('traceMALLOC("block", 24); traceMALLOC(NULL, 900); traceFREE("block", 24);',
                   "alloc block 24, alloc 900, free block")

    def test_an_interrupt_wakes_a_task_while_the_scheduler_is_suspended(self):
        functions = """
            static ListItem_t waiter = {0, NULL, &high, NULL};
            static void send(void)
            {
                waiter.list = &queue.xTasksWaitingToReceive;
                queue.xTasksWaitingToReceive.length = 1;
                queue.xTasksWaitingToReceive.end.next = &waiter;
                traceQUEUE_SEND_FROM_ISR(&queue);
                if (queue.uxMessagesWaiting++ == 0) /* the second time, the queue is locked */
                    waiter.list = uxSchedulerSuspended ? "pending" : NULL;
            }
            static void notify(void)
            {
                TCB_t *pxTCB = &high;
                for (int ucOriginalNotifyState = 0; ucOriginalNotifyState < 3; ucOriginalNotifyState++)
                    traceTASK_NOTIFY_GIVE_FROM_ISR(0);
            }"""
        body = "AS_IRQ(send); AS_IRQ(send); AS_IRQ(notify);"
        self.check(body, "enter 0, give queue 1, exit, enter 0, give queue 2, exit", functions)
        self.check("uxSchedulerSuspended = 1;" + body, "enter 0, give queue 1, ready high, exit, "
                   "enter 0, give queue 2, exit, enter 0, ready high, exit", functions)

    def test_the_tick_is_entered_and_left_once(self):
        functions = """
            static void with_hook(void)
            {
                traceISR_ENTER();
                {
                    TICK_HOOK;
                    traceISR_EXIT_TO_SCHEDULER(); /* portYIELD_FROM_ISR() in the tick hook */
                    traceMOVED_TASK_TO_READY_STATE(&high);
                }
                traceISR_EXIT();
            }
            static void wrapped(void) { ram_trace_isr_enter(-1); with_hook(); ram_trace_isr_exit(); }"""
        self.check("AS_SYSTICK(with_hook); AS_SYSTICK(wrapped);",
                   "enter tick, ready high, exit, enter tick, ready high, exit", functions)

    def test_pended_ticks_count_once_and_wake_on_time(self):
        body = """
            static ListItem_t later = {9, &delayed.end, &idle, &delayed}, due = {2, &later, &high, &delayed};
            delayed.length = 2;
            delayed.end.next = &due;
            uxSchedulerSuspended = 1;
            for (int i = 0; i < 3; i++)
                AS_SYSTICK(tick);
            uxSchedulerSuspended = 0;
            for (int i = 0; i < 3; i++)
                tick();
            traceINCREASE_TICK_COUNT(70000);"""
        for flags in ([], ["-U__ARM_ARCH_PROFILE"]):
            self.check(body, "enter tick, exit, enter tick, ready high, exit, enter tick, exit, clock 70003",
                       flags=flags)

    def test_the_clock_is_read_seldom_and_never_early(self):
        self.check("""
            for (int i = 0; i < 130; i++)
                AS_SYSTICK(tick);
            pxCurrentTCB = &idle;
            for (int i = 0; i < 10; i++)
                AS_SYSTICK(tick);
            xNextTaskUnblockTime = 1;
            AS_SYSTICK(tick);
            uxSchedulerSuspended = 1; /* a tickless sleep of 50 ticks */
            traceLOW_POWER_IDLE_BEGIN();
            AS_SYSTICK(tick);
            traceINCREASE_TICK_COUNT(49);""",
                   "clock 64, clock 128, clock 136, clock 141, clock 141, clock 191", keep=("clock", "wrong"))

    def test_switches_only(self):
        self.check(START + """
            traceTASK_SWITCHED_IN();
            ram_trace_freertos_name(&lock, "bus");
            AS_SYSTICK(tick);
            #if defined(traceMALLOC) || defined(traceQUEUE_SEND) || defined(traceTASK_DELAY)
            #error
            #endif""", "task high, task IDLE, switch high, enter tick, exit",
                   flags=["-DRAM_TRACE_FREERTOS_SWITCHES_ONLY"], tick="traceENTER_xTaskIncrementTick()")


class FreeRtosOnTwoCores(MockFreeRtos):
    FLAGS = ("-DconfigNUMBER_OF_CORES=2", "-DRAM_TRACE_CORES=2")

    def test_each_core_switches_its_own_task_and_has_an_idle_task(self):
        body = """
            traceTASK_CREATE(&idle);
            traceTASK_CREATE(&passive);
            if (configUSE_TIMERS)
                traceTASK_CREATE(&low);
            xSchedulerRunning = 1;
            for (core = 0; core < 2; core++)
                traceTASK_SWITCHED_IN();"""
        for flags, roles in (((), "idle IDLE, idle IDLE1, "),
                             (("-DconfigUSE_TIMERS=1",), "idle IDLE, idle IDLE1, standby low, "),
                             (("-DRAM_TRACE_FREERTOS_SWITCHES_ONLY",), "")):
            self.check(body, roles + "start high 1, switch low, switch high", flags=self.FLAGS + flags,
                       keep=("idle", "standby", "start", "switch"), tick="(void)0")

    def test_hooks_outside_a_critical_section_take_the_lock(self):
        hooks = {
            "traceTASK_DELAY()": ["wait"],
            "traceTASK_DELAY_UNTIL(5)": ["wait"],
            "traceTASK_NOTIFY_TAKE_BLOCK(0)": ["wait low"],
            "traceTASK_NOTIFY_WAIT_BLOCK(0)": ["wait low"],
            "traceMOVED_TASK_TO_READY_STATE(&high)": ["ready high"],
            "traceBLOCKING_ON_QUEUE_SEND(&queue)": ["wait queue"],
            "traceBLOCKING_ON_QUEUE_RECEIVE(&queue)": ["wait queue"],
            "traceBLOCKING_ON_QUEUE_PEEK(&queue)": ["wait queue"],
            "traceQUEUE_CREATE(&queue)": ["queue queue", "capacity queue 2"],
            "traceCREATE_COUNTING_SEMAPHORE()": ["give lock 5"],
            "traceRETURN_xQueueGenericReset(pdPASS)": ["take queue 0"],
            "traceQUEUE_SEND_FAILED(&queue)": ["full queue"],
            'traceQUEUE_REGISTRY_ADD(&queue, "samples")': ["name samples"],
            'ram_trace_freertos_name(&lock, "bus")': ["name bus"],
            "traceQUEUE_DELETE(&queue)": ["delete queue"],
            'traceEVENT_GROUP_CREATE("group")': ["event group"],
            'traceEVENT_GROUP_WAIT_BITS_BLOCK("group", 1)': ["wait group"],
            'traceEVENT_GROUP_SYNC_BLOCK("group", 1, 3)': ["wait group"],
            'traceEVENT_GROUP_SET_BITS("group", 1)': ["give group 0"],
            'traceEVENT_GROUP_DELETE("group")': ["delete group"],
            "traceSTREAM_BUFFER_CREATE(&stream, 0)": ["queue stream", "capacity stream 16"],
            "traceSTREAM_BUFFER_SEND(&stream, 6U)": ["give stream 0", "full stream"],
            "traceSTREAM_BUFFER_RECEIVE_FROM_ISR(&stream, 6U)": ["take stream 0"],
            "traceSTREAM_BUFFER_DELETE(&stream)": ["delete stream"],
            "traceINCREASE_TICK_COUNT(9)": ["clock 9"],
            "traceLOW_POWER_IDLE_BEGIN()": ["clock 9"],
        }
        self.check("""
            Queue_t *xHandle = &lock, *pxQueue = &queue;
            UBaseType_t ucQueueType = 0, uxInitialCount = 5, xNewQueue = 0, xDataLengthBytes = 10;
            """ + "".join(hook + ";" for hook in hooks),
                   ", ".join(f"mask, lock, {call}, unlock, unmask" for calls in hooks.values() for call in calls),
                   flags=self.FLAGS)

    def test_tasks_change_cores_on_their_way_to_a_stream_buffer(self):
        self.check("""
            traceBLOCKING_ON_STREAM_BUFFER_RECEIVE("input");
            core = 1;
            traceBLOCKING_ON_STREAM_BUFFER_SEND("output");
            pxCurrentTCBs[0] = &high;
            pxCurrentTCBs[1] = &low;
            for (int i = 0; i < 4; i++) {
                core = i % 2;
                traceTASK_NOTIFY_WAIT_BLOCK(0);
            }""", "wait output, wait input, wait high, wait low", flags=self.FLAGS, keep="wait")

    def test_what_cannot_work_does_not_compile(self):
        need("cc")
        for header, flags, cause in (
                ("freertos", ["-DconfigNUMBER_OF_CORES=2"], "define RAM_TRACE_CORES"),
                ("freertos", ["-DconfigNUMBER_OF_CORES=4", "-DRAM_TRACE_CORES=2"], "define RAM_TRACE_CORES"),
                ("freertos", ["-DconfigNUM_CORES=2", "-DRAM_TRACE_CORES=2"], "FreeRTOS 11 or later"),
                ("cortex_m", ["-DRAM_TRACE_CORES=2", "-DRAM_TRACE_PORT"], "a timer that they share"),
                ("rv32", ["-DRAM_TRACE_CORES=2", "-DRAM_TRACE_PORT"], "a timer that they share"),
                ("threadx", ["-DTX_THREAD_SMP_MAX_CORES=2"], "does not support ThreadX SMP"),
                ("rt_thread", ["-DRT_USING_SMP"], "without RT_USING_SMP"),
                ("zephyr", ["-DCONFIG_RAM_TRACE", "-DCONFIG_SMP"], "without CONFIG_SMP")):
            with self.subTest(header, flags=flags):
                said = run("cc", "-E", "-I", STAND_INS.parent / header, *flags, FIRMWARE / "ports" / f"{header}.h",
                           status=1).stderr
                self.assertIn(cause, said)
        run("cc", "-E", "-DconfigNUMBER_OF_CORES=2", "-DRAM_TRACE_ENABLED=0", FIRMWARE / "ports" / "freertos.h")


class FreeRtos(unittest.TestCase):
    def build_with_cmake(self, files, *settings):
        """Returns what the compiler said, and the symbols of the kernel."""
        need("cmake", "cc", "c++")
        folder = saved(f"""cmake_minimum_required(VERSION 3.19)
            project(user C CXX)
            set(RAM_TRACE_WITH_FREERTOS ON)
            add_subdirectory("{FIRMWARE}" ram_trace)
            add_library(freertos_config INTERFACE)
            target_include_directories(freertos_config INTERFACE config)
            file(GLOB sources *.c *.cpp)
            add_library(freertos_kernel STATIC ${{sources}})
            target_compile_options(freertos_kernel PRIVATE -Wall -Wextra -Wpedantic -Werror)
            target_link_libraries(freertos_kernel PUBLIC freertos_config)
            """, "CMakeLists.txt").parent
        (folder / "config").mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)
        run("cmake", "-S", folder, "-B", folder / "build", *settings)
        said = run("cmake", "--build", folder / "build").stderr
        return said, run("nm", folder / "build" / "libfreertos_kernel.a").stdout

    def test_the_cmake_option_reaches_a_kernel_that_is_added_later(self):
        _, symbols = self.build_with_cmake(
            {"tasks.c": "void *pxCurrentTCB; void next(void) { traceTASK_SWITCHED_IN(); }\n"})
        self.assertIn("ram_trace_task_switch", symbols)

    def test_the_number_of_cores_reaches_the_kernel(self):
        files = {"config/FreeRTOSConfig.h": "#define configNUMBER_OF_CORES 2\n#define RAM_TRACE_FREERTOS_STATES 0\n",
                 "tasks.c": """#include "FreeRTOSConfig.h"
                     void *pxCurrentTCBs[2];
                     int portGET_CORE_ID(void);
                     void next(void) { traceTASK_SWITCHED_IN(); }
                     """}
        _, symbols = self.build_with_cmake(files, "-DRAM_TRACE_CORES=2",
                                           "-DRAM_TRACE_CORE_ID=*(volatile int *)0xD0000000U")
        self.assertIn("ram_trace_task_switch", symbols)

    def test_a_configuration_keeps_its_own_trace_macros(self):
        said, symbols = self.build_with_cmake({
            "config/FreeRTOSConfig.h": "void own(void);\n#define traceFREE(a, b) own()\n#define traceTASK_DELAY()\n",
            "user.cpp": '#include "FreeRTOSConfig.h"\n',
            "tasks.c": """#include "FreeRTOSConfig.h"
                #define tskKERNEL_VERSION_MAJOR 11
                #define tskKERNEL_VERSION_MINOR 0
                #if defined(traceMALLOC) || defined(traceMOVED_TASK_TO_READY_STATE)
                #error half a group
                #endif
                struct { char pcTaskName[8]; } *pxCurrentTCB;
                int xSchedulerRunning;
                void next(void) { traceTASK_CREATE(pxCurrentTCB); traceFREE(0, 0); traceQUEUE_DELETE(8); }
                """})
        self.assertIn("accept that: RAM_TRACE_FREERTOS_STATES RAM_TRACE_FREERTOS_HEAP", said)
        self.assertIn("own", symbols)
        self.assertIn("ram_trace_object_end", symbols)
        self.assertNotIn("ram_trace_free\n", symbols)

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
        self.assertEqual({finding["kind"] for finding in document["findings"]}, {"full_queue", "heap_growth"})
        objects = by_name(document["objects"])
        self.assertEqual((objects["state"]["kind"], tracks["worker-b"]["max_priority"]), ("mutex", 2))
        self.assertEqual([(row["function"], row["count"] >= objects["samples"]["failed_sends"])
                          for row in document["heap"]["live"]], [("queue_sample", True)])
        tick, = document["interrupts"]
        self.assertEqual(tick["count"], 32)
        self.assertAlmostEqual(tick["period_ns"], 1e6, delta=1e3)
