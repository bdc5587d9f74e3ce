"""The tracer's table of tasks and objects: every way in which it leaves a device, and what it costs a
firmware that has no use for it."""
import itertools
import unittest

from scripted import FIRMWARE, record
from support import DATA, by_name, need, report, run, scratch
from target import BOARDS, SOURCES, Emulator, build

RAM = (0x20000000, 128 * 1024)
# From kernel_table.c: the priority, the bytes of stack used, and what each task waits for in the end.
TASKS = {"left": (4, 40, "disk"), "right": (5, 80, "bus"), "monitor": (1, 120, None), "worker": (2, 160, None)}


def firmware(*flags, board="stm32f4"):
    return build(board, [], [SOURCES / "kernel_table.c"], ("-DRAM_TRACE_NOINIT=1", *flags))


class Dumps(unittest.TestCase):
    def check(self, *args, after_reset=False):
        document = report(*args)
        self.assertEqual([document["health"][key] for key in ("unknown_events", "bad_blocks")], [0, 0])
        self.assertGreater(document["health"]["overwritten_events"], 100)
        # The worker ended, so its figures are in the ring. A reset destroys the other stacks.
        self.assertEqual({row["name"]: (row["priority"], row["stack_used"], row["waits_for"])
                          for row in document["tracks"]},
                         {name: (priority, None if after_reset and name != "worker" else used, awaited)
                          for name, (priority, used, awaited) in TASKS.items()})
        objects = by_name(document["objects"])
        self.assertEqual([objects[name]["longest_hold"]["track"] for name in ("bus", "disk")], ["left", "right"])
        self.assertEqual([objects["jobs"][key] for key in ("kind", "capacity", "last_level", "failed_sends")],
                         ["queue", 2, 1, 1])
        self.assertIn("deadlock", [finding["kind"] for finding in document["findings"]])
        self.assertEqual((document["heap"]["peak_bytes"], document["heap"]["live_bytes"]), (124, 100))
        return document

    def test_the_frozen_samples(self):
        for suffix in ("log", "bin", "ram"):
            with self.subTest(suffix):
                self.check(DATA / f"ring-v1-kernel.{suffix}")

    def test_a_save_on_each_board(self):
        for board, relative in zip(BOARDS, (0, 1, 0)):
            elf = firmware("-DSAVE=ram_trace_export", f"-DRAM_TRACE_RELATIVE={relative}", *BOARDS[board].port,
                           board=board)
            with self.subTest(board), Emulator(board, elf) as emulator:
                document = self.check(emulator.wait_for("ready\n"), "--elf", elf)
                self.assertEqual([row["function"] for row in document["heap"]["live"]], ["work"])

    def test_a_ram_dump_and_a_core_file(self):
        for flags in ((), ("-DSAVE=ram_trace_export",)):
            elf = firmware(*flags)
            with self.subTest(flags), Emulator("stm32f4", elf) as emulator:
                emulator.wait_for("ready\n")
                self.check(emulator.save_memory(*RAM), "--elf", elf)
                self.check(emulator.save_core(), "--elf", elf)

    def test_after_a_reset(self):
        for flags in ((), ("-DNEW_TASKS",)):
            elf = firmware("-DREBOOT", *flags)
            with self.subTest(flags), Emulator("stm32f4", elf) as emulator:
                self.check(emulator.wait_for("recovered\n"), "--elf", elf, after_reset=True)
                self.check(emulator.save_memory(*RAM), "--elf", elf, after_reset=True)


class Settings(unittest.TestCase):
    FULL_TABLES = r"""
        void scenario(void) {
            for (uint32_t i = 1; i <= COUNT; i++) {
                char name[60];
                snprintf(name, sizeof name, "%03u%050d", i, 0);
                CHECK(!ram_trace_task_name(i * 424, name));
                CHECK(!ram_trace_object_name(i * 424 + 8, RAM_TRACE_MUTEX, name));
                ram_trace_task_priority(i * 424, i);
            }
            for (uint32_t i = 1; i <= COUNT; i++) {
                ram_trace_task_switch(i * 424); WORK(1);
                ram_trace_object_take(i * 424 + 8, 0); WORK(1);
            }
            ram_trace_task_end(424);
            for (int i = 0; i < SLOTS - 40; i++) { WORK(1); ram_trace_tick(); }
            SAVE();
        }"""

    def test_the_smallest_and_the_largest_tables(self):
        for count, length in ((1, 3), (255, 47)):
            flags = (f"-DRAM_TRACE_MAX_NAMES={count}", f"-DRAM_TRACE_MAX_OBJECTS={count}",
                     f"-DRAM_TRACE_NAME_LENGTH={length}")
            document = report(*record(self.FULL_TABLES, pair_flags=flags, COUNT=count).args)
            names = {f"{i:03}{0:050}"[:length]: i for i in range(1, count + 1)}
            self.assertEqual({row["name"]: row["priority"] for row in document["tracks"] if row["id"]}, names)
            self.assertEqual({row["name"]: row["longest_hold"]["track"] for row in document["objects"]},
                             {name: name for name in names})


class Linking(unittest.TestCase):
    def test_only_the_calls_that_need_the_table_link_it(self):
        board = BOARDS["stm32f4"]
        need(board.compiler)
        others = ("recover", "command_execute", "task_name", "task_switch", "isr_enter", "alloc_from", "free",
                  "clock")
        for noinit, calls in itertools.product((0, 1), (others, (*others, "task_wait"))):
            elf = scratch() / "fw.elf"
            run(board.compiler, *board.flags, "-Os", "-nostdlib", "-ffunction-sections", "-fdata-sections",
                f"-DRAM_TRACE_NOINIT={noinit}", FIRMWARE / "ram_trace.c", "-Wl,--gc-sections,--entry=ram_trace_init",
                *(f"-Wl,--undefined=ram_trace_{call}" for call in calls), "-o", elf)
            symbols = set(run("nm", elf).stdout.split())
            self.assertIn("ram_trace_ring", symbols)
            self.assertEqual([name in symbols for name in ("ram_trace_kernel", "ram_trace_index")],
                             ["task_wait" in calls] * 2)
