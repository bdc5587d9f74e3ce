"""`postmortem` on the threads of RT-Thread and Zephyr. What is expected is what the mocks in stopped/ set up."""
import json
import unittest
from pathlib import Path

from mock_kernel import BOARD
from support import mtrace, saved
from target import Emulator, build

MOCKS = Path(__file__).parent / "stopped"
RAM = 0x20000000


def postmortem(kernel, version, *settings, board=BOARD, damage="", ram_size=None):
    """Analyzes a core, or else the first bytes of RAM. `damage` is C that runs last."""
    flags = ("-fno-strict-aliasing", "-ffunction-sections", "-Wl,--gc-sections",
             f"-DVERSION={version}", f"-DDAMAGE={damage}", *(f"-D{s}" for s in settings))
    elf = build(board, flags=flags, plain=[MOCKS / f"{kernel}.c"], pair=saved("", "no_tracer.c"))
    with Emulator(board, elf, ("-m", "4M") if board == "rv32_virt" else ()) as emulator:
        emulator.wait_for("ready\n")
        dump = (emulator.save_memory(RAM, ram_size), "--base", hex(RAM)) if ram_size else (emulator.save_core(),)
    result = json.loads(mtrace("postmortem", *dump, "--elf", elf, "--format", "json").stdout)
    return {thread["name"]: thread for thread in result["threads"]}, "\n".join(result["notes"]), result


def functions(thread):
    return [frame["function"] for frame in thread["frames"]]


def waits(threads):
    return {name: (thread["state"], thread["waits_for"], thread["held_by"]) for name, thread in threads.items()}


def overflowed(threads):
    return [name for name, thread in threads.items() if thread["overflowed"]]


class StoppedKernel(unittest.TestCase):
    def assert_paused(self, thread, name, number):
        self.assertEqual(functions(thread), ["pause", f"{name}_main"])
        self.assertEqual(thread["frames"][0]["arguments"][0]["value"], 100 + number)
        self.assertFalse(any(frame["guess"] for frame in thread["frames"]))


class SmallCrashRecord(unittest.TestCase):
    SAVE = """#include "board.h"
        void crash(void)
        {
            static RamTraceEvent_t events[8];
            static RamTraceConfig_t config = {.buffer = events, .buffer_size = sizeof events};
            board_init(&config);
            ram_trace_init(&config);
            ram_trace_crash();
            ram_trace_export(console_sink.write, 0);
        }"""

    def examine(self, room):
        """The record is taken on the main stack, which stands in for that of the last thread."""
        last = "rt_current_thread->sp = __builtin_frame_address(0); void crash(void); crash()"
        flags = ("-fno-strict-aliasing", "-DVERSION=3", f"-DDAMAGE={last}",
                 f"-DRAM_TRACE_RAM={RAM},0x20000", f"-DRAM_TRACE_CRASH_BYTES={room}")
        elf = build(BOARD, flags=flags, plain=[MOCKS / "rt_thread.c", saved(self.SAVE, "save.c")])
        with Emulator(BOARD, elf) as emulator:
            log = emulator.wait_for("ready\n")
        return json.loads(mtrace("postmortem", log, "--elf", elf, "--print", "rt_current_thread", "--format",
                                 "json").stdout)

    def test_the_running_thread_comes_first(self):
        result = self.examine(1536)
        self.assertEqual((result["values"][0]["lack"], result["threads"][0]["name"]), (None, "worker"))

    def test_a_stack_without_room_is_absent(self):
        result = self.examine(2560)
        self.assertIn("its stack is absent from the crash record; raise RAM_TRACE_CRASH_BYTES",
                      [thread["note"] for thread in result["threads"]])
        self.assertNotIn("damaged", " ".join(result["notes"]))


class RtThread(StoppedKernel):
    WAITS = {"holder": ("sleeping", None, None),
             "locker": ("blocked", "mutex 'bus'", "holder"),
             "second": ("blocked", "mutex 'bus'", "holder"),
             "receiver": ("blocked", "semaphore 'rx_ready'", None),  # neither name has room for a NUL
             "sender": ("blocked", "space in mailbox 'outbox'", None),
             "driver": ("blocked", "wait list 'driver_list'", None),
             "paused": ("suspended", None, None),
             "next": ("ready", None, None),
             "unborn": ("suspended", "its start", None),
             "ended": ("ended", None, None),
             "worker": ("running", None, None)}

    def test_every_version_and_port(self):
        for version, settings, board in (3, (), BOARD), (4, ("FPU",), BOARD), (50, (), "rv32_virt"), (51, (), BOARD):
            with self.subTest(version=version):
                threads, _, result = postmortem("rt_thread", version, *settings, board=board)
                self.assertEqual(result["kernel"], "RT-Thread")
                self.assertEqual(waits(threads), self.WAITS)
                self.assertEqual(functions(threads["worker"])[-2:], ["spin", "worker_main"])
                self.assertEqual((threads["ended"]["frames"], overflowed(threads)), ([], []))
                for number, name in enumerate(list(self.WAITS)[:9]):
                    thread = threads[name]
                    self.assert_paused(thread, name, number)
                    self.assertEqual((thread["priority"], thread["stack_used"], thread["stack_size"]),
                                     (number, 512 + 4 * number, 1024))

    def test_damage_costs_only_what_it_touches(self):
        threads, notes, _ = postmortem("rt_thread", 4, damage="threads[7].list.next = &threads[9].list;"
                                       "stacks[1][0] = 0; threads[3].sp = stacks[3];"
                                       "threads[4].thread_timer.parameter = 0; threads[4].stack_size = 8")
        self.assertEqual(waits(threads), self.WAITS | {"sender": ("unknown", None, None)})
        self.assertIn("leads back into the list", notes)
        self.assertIn("task 'receiver' has no backtrace", notes)
        self.assertIn("is overwritten", notes)
        self.assertEqual(overflowed(threads), ["locker"])
        self.assertEqual((threads["receiver"]["frames"], threads["sender"]["frames"]), ([], []))
        self.assert_paused(threads["holder"], "holder", 0)

    def test_in_the_middle_of_a_switch(self):
        chosen = "rt_current_thread = &threads[7]; threads[7].stat = RUNNING; threads[10].stat = SUSPEND;"
        requested = "rt_thread_switch_interrupt_flag = 1; rt_interrupt_from_thread = (uint32_t)&threads[10].sp"
        not_yet = "rt_thread_switch_interrupt_flag = 0; rt_interrupt_to_thread = (uint32_t)&threads[10].sp"
        for damage, ram_size in (chosen, None), (chosen + requested, 0x20000), (chosen + not_yet, 0x20000):
            with self.subTest(damage=damage):
                threads, notes, _ = postmortem("rt_thread", 4, damage=damage, ram_size=ram_size)
                self.assertEqual(waits(threads), self.WAITS)
                self.assertIn("switching from task 'worker' to 'next'", notes)
                self.assert_paused(threads["next"], "next", 7)

    def test_crash_record_behind_the_kernels_fault_handler(self):
        last = "static RamTraceEvent_t ring[16]; config.buffer = ring; config.buffer_size = sizeof ring;" \
               "ram_trace_init(&config); run(faulty_main, stacks[10])"
        elf = build(BOARD, [MOCKS / "rt_thread.c"], flags=(
            "-fno-strict-aliasing", "-DVERSION=4", "-DRECORD", f"-DDAMAGE={last}", f"-DRAM_TRACE_RAM={RAM:#x},0x20000",
            "-DRAM_TRACE_CRASH_BYTES=8192"))
        with Emulator(BOARD, elf) as emulator:
            log = emulator.wait_for("ready\n")
        worker, *others = json.loads(mtrace("postmortem", log, "--elf", elf, "--format", "json").stdout)["threads"]
        self.assertEqual((worker["name"], functions(worker)), ("worker", ["faulty_main"]))
        self.assertFalse(worker["frames"][0]["guess"])
        self.assert_paused(others[0], "holder", 0)

    def test_before_the_scheduler_starts(self):
        threads, notes, _ = postmortem("rt_thread", 3, damage="rt_current_thread = 0; spin()")
        self.assertIn("the scheduler had not started", notes)
        self.assertEqual(threads["worker"]["state"], "ready")

    def test_lists_that_are_not_in_the_dump(self):
        threads, notes, _ = postmortem("rt_thread", 4, ram_size=64)
        self.assertIn("list of threads is not in the dump", notes)
        self.assertFalse(threads.keys() & self.WAITS.keys())


class Zephyr(StoppedKernel):
    WAITS = {"holder": ("sleeping", None, None),
             "locker": ("blocked", "mutex 'bus'", "holder"),
             "receiver": ("blocked", "semaphore 'ports[1].done'", None),
             "sender": ("blocked", "space in queue 'outbox'", None),
             "joiner": ("blocked", "the end of task 'holder'", None),
             "sleeper": ("sleeping", None, None),
             "paused": ("suspended", None, None),
             "next": ("ready", None, None),
             "main": ("running", None, None)}

    def test_every_version_and_port(self):
        for version, settings, board in (3, (), BOARD), (4, ("FPU",), BOARD), (4, (), "rv32_virt"):
            with self.subTest(version=version, board=board):
                threads, _, result = postmortem("zephyr", version, "MONITOR", *settings, board=board)
                self.assertEqual(result["kernel"], "Zephyr")
                borrower = threads.pop("borrower")
                self.assertRegex(borrower["waits_for"], "^mutex at 0x")
                self.assertEqual(borrower["held_by"], "holder")
                self.assertEqual((waits(threads), overflowed(threads)), (self.WAITS, []))
                self.assertEqual(functions(threads["main"])[-2:], ["spin", "worker_main"])
                for number, name in enumerate(list(self.WAITS)[:8]):
                    thread = threads[name]
                    self.assert_paused(thread, name, number)
                    self.assertEqual((thread["priority"], thread["stack_used"], thread["stack_size"]),
                                     (number - 1, 512 + 4 * number, 1024))

    def test_without_the_list_of_threads(self):
        threads, notes, result = postmortem("zephyr", 3)
        # Nothing leads to 'paused', which is suspended and on the heap.
        found = "borrower holder joiner locker next receiver sender sleeper worker".split()
        self.assertEqual(sorted(functions(thread)[-1] for thread in result["threads"]),
                         [f"{name}_main" for name in found])
        self.assertIn("without CONFIG_THREAD_MONITOR", notes)
        self.assertEqual(waits(threads)["pool[0]"], self.WAITS["locker"])
        self.assertEqual((threads["holder"]["stack_used"], threads["pool[0]"]["stack_used"]), (512, None))
        self.assert_paused(threads["sleeper_id"], "sleeper", 5)
        self.assertTrue(threads["main"]["running"])

    def test_threads_behind_a_damaged_link(self):
        threads, notes, _ = postmortem("zephyr", 4, "MONITOR", damage="pool[2].next_thread = &pool[2];"
                                       "stacks[1][0] = 0; pool[1].join_queue.waitq.next = 0")
        self.assertIn("leads back into the list", notes)
        self.assertIn("'pool[1]' is overwritten", notes)
        self.assertEqual(threads.keys(), self.WAITS.keys() - {"receiver"} | {"borrower"})
        self.assertEqual(overflowed(threads), ["locker"])

    def test_in_the_middle_of_a_switch(self):
        threads, notes, _ = postmortem("zephyr", 4, "MONITOR", board="rv32_virt",
                                       damage="_kernel.cpus[0].current = ON_HEAP(4)")
        self.assertIn("switching from task 'main' to 'next'", notes)
        self.assertTrue(threads["main"]["running"])
        self.assert_paused(threads["next"], "next", 7)

    def test_stack_sentinel(self):
        threads, _, _ = postmortem("zephyr", 4, "MONITOR", "SENTINEL",
                                   damage="z_check_stack_sentinel(); stacks[1][0] = 0")
        self.assertEqual(overflowed(threads), ["locker"])
        self.assertEqual((threads["holder"]["stack_used"], threads["holder"]["stack_size"]), (512 + 4, 1024))

    def test_smashed_pointer_to_the_current_thread(self):
        threads, notes, _ = postmortem("zephyr", 4, "MONITOR", damage="_kernel.cpus[0].current = (void *)1")
        self.assertIn("control block at 0x00000001 is damaged", notes)
        self.assertEqual(threads.keys(), self.WAITS.keys() | {"borrower"})
        self.assertTrue(threads["main"]["running"])

    def test_unknown_layout_gives_no_frames(self):
        threads, notes, _ = postmortem("zephyr", 4, "MONITOR", "SWITCH")
        self.assertEqual((threads["locker"]["frames"], threads["locker"]["held_by"]), ([], "holder"))
        self.assertIn("CONFIG_USE_SWITCH", notes)
