"""`postmortem` lists the tasks of FreeRTOS and ThreadX.

A mock kernel runs once in QEMU. The tests then write its tasks' registers into a dump of its RAM in the order of
each real port, and damage the dump.
"""
import functools
import json
import os
import struct
import unittest
from pathlib import Path

from support import by_name, mtrace, need, run, saved, scratch
from target import EXAMPLES, Emulator, build

SOURCES = Path(__file__).parent / "parked"
ARM, RV32 = "stm32f4", "rv32_virt"
RAM = {ARM: 0x20000000, RV32: 0x80080000}
STACK_SIZE = 512
BASIC, WITH_FPU, THUMB, MSTATUS, FPU_DIRTY = 0xFFFFFFFD, 0xFFFFFFED, 1 << 24, 0x1880, 0x6000
FREERTOS = ("main", "ready", "holder", "locker", "reader", "writer", "taker", "bits", "noted", "stream", "paused",
            "woken", "gone")
THREADX = ("main", "ready", "holder", "locker", "reader", "writer", "bits", "paused", "gone")


@functools.cache
def booted(kernel, board, flags):
    """Returns the ELF file, the address and size of each symbol, and the RAM."""
    elf = build(board, [SOURCES / "park.c", SOURCES / f"{kernel}.c"], flags=("-O0", "-DRAM_TRACE_ENABLED=0", *flags))
    rows = (line.split() for line in run("nm", "-S", elf).stdout.splitlines())
    with Emulator(board, elf) as emulator:
        emulator.wait_for("ready\n")
        ram = emulator.save_memory(RAM[board], 0x8000).read_bytes()
    return elf, {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}, ram


class Dump:
    def __init__(self, kernel, board, *flags):
        self.elf, self.symbols, ram = booted(kernel, board, flags)
        self.ram, self.base = bytearray(ram), RAM[board]
        self.names = FREERTOS if kernel == "freertos" else THREADX

    def address(self, symbol, task=None):
        address, size = self.symbols[symbol]
        return address + (self.names.index(task) * size // 16 if task else 0)

    def read(self, address, count=1):
        return list(struct.unpack_from(f"<{count}I", self.ram, address - self.base))

    def write(self, address, *words):
        struct.pack_into(f"<{len(words)}I", self.ram, address - self.base, *words)

    def parked(self, task):
        sp, pc, *kept = self.read(self.address("parked", task), 14)
        return sp, pc & ~1, kept

    def save(self, layout):
        """Pushes the words that layout(pc, kept) gives on each task's stack."""
        for task in self.names:
            sp, pc, kept = self.parked(task)
            words = layout(pc, kept)
            self.write(sp - 4 * len(words), *words)
            self.write(self.address("blocks", task), sp - 4 * len(words))
        return self

    def document(self):
        return json.loads(mtrace("postmortem", saved(bytes(self.ram), "ram.bin"), "--base", hex(self.base),
                                 "--elf", self.elf, "--format", "json").stdout)

    def examine(self):
        document = self.document()
        return by_name(document["threads"]), "\n".join(document["notes"])


def frame(pc, exc_return=BASIC):
    """What a Cortex-M stacks."""
    return [0, 1, 2, 3, 12, 0, pc, THUMB] + [0] * (0 if exc_return & 0x10 else 18)


def cm3(pc, kept):
    return [*kept[:8], *frame(pc)]


def rv32_registers(pc, kept):
    """ra, and x5 to x31."""
    return [pc, 5, 6, 7, *kept[:2], *range(10, 18), *kept[2:], 28, 29, 30, 31]


def functions(thread):
    return [row["function"] for row in thread["frames"] if not row["guess"]]


class Case(unittest.TestCase):
    def assert_backtraces(self, dump):
        """At -O0 the frames hang on r7 or s0, and each task's argument is its number."""
        threads, _ = dump.examine()
        for index, name in enumerate(dump.names[1:], 1):
            self.assertEqual(functions(threads[name]), ["park", "step", "entry"], name)
            self.assertEqual([row["arguments"][0]["value"] for row in threads[name]["frames"]], [index] * 3)
        self.assertEqual(threads["main"]["frames"], [])  # what it saved is stale


class FreeRtosStates(Case):
    def test_every_state(self):
        for flags, notification in (((), "notification 2"), (("-DOLD",), "a notification")):
            dump = Dump("freertos", ARM, *flags).save(cm3)
            dump.write(dump.read(dump.address("blocks", "stream"))[0], dump.address("uart"))  # in r4
            threads, notes = dump.examine()
            self.assertEqual({name: (row["state"], row["priority"], row["waits_for"], row["held_by"])
                              for name, row in threads.items()}, {
                "main": ("running", 3, None, None),
                "ready": ("ready", 1, None, None),
                "holder": ("sleeping", 2, None, None),
                "locker": ("blocked", 2, "mutex 'bus'", "holder"),
                "reader": ("blocked", 2, "queue 'samples'", None),
                "writer": ("blocked", 2, f"space in queue at {dump.address('ucHeap') + 256:#x}", None),
                "taker": ("blocked", 2, "semaphore 'signals[1]'", None),
                "bits": ("blocked", 2, "all of the bits 0x6 of event group 'events'", None),
                "noted": ("blocked", 2, notification, None),
                "stream": ("blocked", 2, "stream buffer 'uart'", None),
                "paused": ("suspended", 2, None, None),
                "woken": ("ready", 2, None, None),
                "gone": ("ended", 0, None, None)})
            self.assertNotRegex(notes, "task|FreeRTOS")

    def test_a_circle_of_waits_is_a_deadlock(self):
        dump = Dump("freertos", ARM).save(cm3)
        self.assertEqual((dump.document()["deadlock"], dump.document()["fault"]), ([], None))
        bus, samples = dump.address("ucHeap") + 16, dump.address("ucHeap") + 128
        dump.write(samples, 0, dump.address("blocks", "locker"))  # now a mutex, for which "reader" waits
        self.assertEqual(dump.document()["deadlock"], [])
        dump.write(bus + 4, dump.address("blocks", "reader"))
        both = dump.document()
        self.assertEqual((both["deadlock"], both["fault"]["reason"]), (["locker", "reader"], "deadlock"))
        self.assertIn("task 'locker' waits for mutex 'bus', held by task 'reader'", both["fault"]["text"])
        dump.write(bus + 4, dump.address("blocks", "locker"))
        alone = dump.document()
        self.assertEqual(alone["deadlock"], ["locker"])
        self.assertNotIn(alone["signature"], (None, both["signature"]))

    def test_the_registry_names_a_queue_that_cannot_be_read(self):
        dump = Dump("freertos", ARM).save(cm3)
        dump.write(dump.address("ucHeap") + 128, *[0] * 16)
        self.assertEqual(dump.examine()[0]["reader"]["waits_for"], "queue, semaphore or mutex 'samples'")

    def test_before_the_first_task_starts(self):
        for variable, value in (("xSchedulerRunning", 0), ("uxCriticalNesting", 0xAAAAAAAA)):
            dump = Dump("freertos", ARM).save(cm3)
            dump.write(dump.address(variable), value)
            threads, notes = dump.examine()
            self.assertIn("the scheduler had not started", notes)
            self.assertEqual((threads["main"]["state"], threads["main"]["running"]), ("ready", False))


class FreeRtosPorts(Case):
    def test_cortex_m(self):
        floats = [0] * 16
        for name, flags, layout in (
                ("CM3", (), cm3),
                ("CM4F", (), lambda pc, kept: [*kept[:8], BASIC, *frame(pc)]),
                ("CM4F, FPU", (), lambda pc, kept: [*kept[:8], WITH_FPU, *floats, *frame(pc, WITH_FPU)]),
                ("CM0", (), lambda pc, kept: [BASIC, *cm3(pc, kept)]),
                ("CM33_NTZ", (), lambda pc, kept: [0, 0xFFFFFFBC, *cm3(pc, kept)]),
                ("CM33", (), lambda pc, kept: [0, 0, 0xFFFFFFAC, *kept[:8], *floats, *frame(pc, WITH_FPU)]),
                ("CM85_NTZ, PAC", (), lambda pc, kept: [1, 2, 3, 4, 0, BASIC, *cm3(pc, kept)]),
                ("CM3_MPU 10.5", ("-DMPU=1",), lambda pc, kept: [3, *cm3(pc, kept)]),
                ("CM4_MPU 10.5", ("-DMPU=1",), lambda pc, kept: [3, *kept[:8], BASIC, *frame(pc)])):
            with self.subTest(name):
                self.assert_backtraces(Dump("freertos", ARM, *flags).save(layout))

    def test_mpu_ports_save_in_the_control_block(self):
        for name, layout in (("CM4_MPU", lambda psp, pc, kept: [3, *kept[:8], BASIC, psp, *frame(pc)]),
                             ("CM0", lambda psp, pc, kept: [*cm3(pc, kept), psp, 3, BASIC]),
                             ("CM33_NTZ", lambda psp, pc, kept: [*cm3(pc, kept), psp, 0, 3, BASIC]),
                             ("CM33", lambda psp, pc, kept: [*cm3(pc, kept), 0, psp, 0, 3, BASIC])):
            dump = Dump("freertos", ARM, "-DMPU=2")
            for task in dump.names:
                sp, pc, kept = dump.parked(task)
                words, context = layout(sp - 32, pc, kept), dump.address("blocks", task) + 64
                dump.write(context, *words)
                dump.write(dump.address("blocks", task), context + 4 * len(words))
            with self.subTest(name):
                self.assert_backtraces(dump)

    def test_rv32(self):
        for name, layout in (
                ("10.4", lambda pc, kept: [pc, *rv32_registers(pc, kept), MSTATUS]),
                ("11.2", lambda pc, kept: [pc, *rv32_registers(pc, kept), 0, MSTATUS]),
                ("11.3", lambda pc, kept: [pc, MSTATUS, *rv32_registers(pc, kept), 0]),
                ("11.3, FPU", lambda pc, kept: [pc, MSTATUS | FPU_DIRTY, *[0] * 33, *rv32_registers(pc, kept), 0]),
                ("11.3, FPU not saved", lambda pc, kept: [pc, MSTATUS | FPU_DIRTY, *rv32_registers(pc, kept), 0])):
            with self.subTest(name):
                self.assert_backtraces(Dump("freertos", RV32).save(layout))

    def test_a_register_that_looks_like_exc_return(self):
        dump = Dump("freertos", ARM).save(lambda pc, kept: [*kept[:8], BASIC, *frame(pc)])
        dump.write(dump.read(dump.address("blocks", "locker"))[0], BASIC)  # r4 is -3
        self.assert_backtraces(dump)

    def test_a_layout_is_not_guessed(self):
        for name, layout in (("unknown", lambda pc, kept: [0] * 5 + cm3(pc, kept)),
                             ("CM0 or CM4F", lambda pc, kept: [BASIC, *kept[1:8], BASIC, *frame(pc)])):
            threads, notes = Dump("freertos", ARM).save(layout).examine()
            self.assertEqual([row["frames"] for row in threads.values()], [[]] * len(FREERTOS), name)
            self.assertRegex(notes, "task 'locker' has no backtrace: .* layout is not known")


class FreeRtosStacks(Case):
    def test_use_and_overflow(self):
        dump = Dump("freertos", ARM).save(cm3)
        dump.write(dump.address("stacks", "locker") + 40, 0)
        dump.write(dump.address("stacks", "reader"), 0)
        threads, _ = dump.examine()
        self.assertEqual((threads["locker"]["stack_used"], threads["locker"]["stack_size"]), (472, STACK_SIZE))
        self.assertEqual([name for name, row in threads.items() if row["overflowed"]], ["reader"])

    def test_the_victim_of_an_overflow_is_not_blamed(self):
        dump = Dump("freertos", ARM).save(cm3)
        dump.write(dump.address("stacks", "locker"), *[7] * (STACK_SIZE // 4 + 1))  # "reader" is just above
        threads, _ = dump.examine()
        self.assertEqual([name for name, row in threads.items() if row["overflowed"]], ["reader"])
        self.assertEqual({name: (row["overrun_by"], row["stack_used"]) for name, row in threads.items()
                          if row["overrun_by"]}, {"locker": ("reader", None)})

    def test_stacks_that_were_not_filled(self):
        dump = Dump("freertos", ARM).save(cm3)
        dump.ram = dump.ram.replace(b"\xa5" * 4, bytes(4))
        threads, _ = dump.examine()
        saved_sp, = dump.read(dump.address("blocks", "locker"))
        self.assertEqual(threads["locker"]["stack_used"], dump.address("stacks", "locker") + STACK_SIZE - saved_sp)
        self.assertFalse(any(row["overflowed"] for row in threads.values()))

    def test_a_stack_on_the_heap(self):
        dump = Dump("freertos", ARM).save(cm3)
        stack = dump.address("ucHeap") + 512
        dump.write(stack, *[0xA5A5A5A5] * 10)
        dump.write(dump.address("blocks", "main") + 4, stack)
        threads, notes = dump.examine()
        self.assertEqual((threads["main"]["stack_used"], threads["main"]["stack_size"]), (None, None))
        self.assertIn("configRECORD_STACK_HIGH_ADDRESS", notes)
        dump.write(stack - 8, 0, 0x80000000 + 8 + 400)  # heap_4's header
        threads, _ = dump.examine()
        self.assertEqual((threads["main"]["stack_used"], threads["main"]["stack_size"]), (360, 400))


class FreeRtosDamage(Case):
    def test_tasks_behind_a_bad_link_are_found_from_the_other_end(self):
        dump = Dump("freertos", ARM).save(cm3)
        for link, fault in ((0, "is not a valid address"), (0x30000000, "is not in the dump"),
                            (dump.address("blocks", "locker") + 8, "leads back into the list"),
                            (dump.address("ucHeap") + 600, "is not an intact entry")):
            dump.write(dump.address("blocks", "taker") + 8, link)
            threads, notes = dump.examine()
            self.assertEqual(set(threads), set(FREERTOS))
            self.assertIn(f"the list of suspended tasks is cut short by a link to {link:#010x}, which {fault}", notes)

    def test_a_control_block_with_an_impossible_field_is_damaged(self):
        for offset, value in ((0, 0x10A), (4, 0x107), (36, 0x108), (40, 0x107), (56, 1947)):
            dump = Dump("freertos", ARM).save(cm3)
            dump.write(dump.address("blocks", "taker") + offset, value)
            threads, _ = dump.examine()
            self.assertEqual([name for name, row in threads.items() if row["damaged"]], ["taker"], offset)
            self.assertEqual([threads["taker"][key] for key in ("state", "priority", "waits_for", "overflowed")],
                             ["unknown", None, None, False])

    def test_a_smashed_control_block(self):
        dump = Dump("freertos", ARM).save(cm3)
        dump.write(dump.address("blocks", "taker"), *[0x41414140] * 16)
        threads, notes = dump.examine()
        self.assertEqual(set(threads), set(FREERTOS) - {"taker"})
        self.assertIn("FreeRTOS counts 13 tasks, but 12 were found", notes)

    def test_a_stack_that_is_not_in_the_dump(self):
        dump = Dump("freertos", ARM).save(cm3)
        dump.write(dump.address("blocks", "locker"), 0x30000100, 0x30000000)
        threads, notes = dump.examine()
        self.assertEqual((threads["locker"]["frames"], threads["locker"]["waits_for"]), ([], "mutex 'bus'"))
        self.assertIn("task 'locker' has no backtrace: its saved registers at 0x30000100 are not in the dump", notes)

    def test_a_kernel_without_debug_information(self):
        self.assertIn("has no debug information for FreeRTOS", Dump("freertos", ARM, "-g0").examine()[1])


class RealFreeRtos(unittest.TestCase):
    def test_the_example(self):
        if not os.environ.get("FREERTOS_DIR"):
            raise unittest.SkipTest("FREERTOS_DIR is not set")
        need("cmake", "arm-none-eabi-gcc", "qemu-system-arm")
        folder = scratch()
        run(EXAMPLES / "run-in-qemu", "freertos", folder,
            "-DFREERTOS_DIR=" + os.path.abspath(os.environ["FREERTOS_DIR"]))
        with Emulator(ARM, folder / "fw.elf") as emulator:
            emulator.wait_for("ready\n")
            ram = emulator.save_memory(RAM[ARM], 0x20000)
        threads = by_name(json.loads(mtrace("postmortem", ram, "--base", hex(RAM[ARM]), "--elf", folder / "fw.elf",
                                            "--format", "json").stdout)["threads"])
        self.assertEqual({name: row["stack_size"] for name, row in threads.items()},
                         {"shell": 2048, "worker-a": 1024, "worker-b": 1024, "IDLE": 1024})
        self.assertEqual([threads[name]["priority"] for name in ("shell", "worker-a", "IDLE")], [3, 2, 0])
        for name, entry in (("shell", "shell"), ("worker-a", "worker_a"), ("worker-b", "worker_b"),
                            ("IDLE", "prvIdleTask")):
            self.assertEqual(functions(threads[name])[-1:], [] if threads[name]["running"] else [entry], name)


class ThreadX(Case):
    @staticmethod
    def dump(board=ARM, saves="stmdb r12!, {r4-r11}"):
        return Dump("threadx", board, f'-DSAVES="{saves}"')

    def test_every_state(self):
        dump = self.dump().save(lambda pc, kept: [BASIC, *cm3(pc, kept)])
        dump.write(dump.address("stacks", "locker") + 40, 0)
        dump.write(dump.address("stacks", "reader"), 0)
        threads, _ = dump.examine()
        self.assertEqual({name: (row["state"], row["priority"], row["waits_for"], row["held_by"])
                          for name, row in threads.items()}, {
            "main": ("running", 10, None, None),
            "ready": ("ready", 11, None, None),
            "holder": ("sleeping", 12, None, None),
            "locker": ("blocked", 13, "mutex 'bus'", "holder"),
            "reader": ("blocked", 14, "queue 'samples'", None),
            "writer": ("blocked", 15, "space in queue 'full'", None),
            "bits": ("blocked", 16, "any of the bits 0x6 of event group 'events'", None),
            "paused": ("suspended", 17, None, None),
            "gone": ("ended", 18, None, None)})
        self.assertEqual((threads["locker"]["stack_used"], threads["locker"]["stack_size"]), (472, STACK_SIZE))
        self.assertEqual([name for name, row in threads.items() if row["overflowed"]], ["reader"])

    def test_ports(self):
        rv32 = self.dump(RV32, "addi sp, sp, -64; sw zero, 0(sp); sw ra, 52(sp)")
        for name, dump, layout in (
                ("M4, FPU", self.dump(), lambda pc, kept: [WITH_FPU, *[0] * 16, *kept[:8], *frame(pc, WITH_FPU)]),
                ("M0", self.dump(ARM, "stm r3!, {r4-r7}; mov r4, r8"),
                 lambda pc, kept: [BASIC, *kept[4:8], *kept[:4], *frame(pc)]),
                ("RV32, by a call", rv32, lambda pc, kept: [0, *kept[::-1], pc, MSTATUS, 0]),
                ("RV32, by an interrupt", rv32, lambda pc, kept: [1, *kept[::-1], *[0] * 17, pc, 0])):
            with self.subTest(name):
                self.assert_backtraces(dump.save(layout))

    def test_a_printout_names_no_task(self):
        dump = self.dump()
        log = saved(f"PC={dump.parked('ready')[1]:08x} xPSR=01000000 CFSR=00008200\n")
        document = json.loads(mtrace("postmortem", log, "--elf", dump.elf, "--format", "json").stdout)
        self.assertEqual([row["name"] for row in document["threads"]], [None])
        self.assertEqual(len([note for note in document["notes"] if "ThreadX" in note]), 1)

    def test_a_trap_entry_that_left_the_stack(self):
        dump = self.dump(RV32, "addi sp, sp, -64; sw zero, 0(sp); sw ra, 52(sp)")
        dump.save(lambda pc, kept: [1, *kept[::-1], *[0] * 17, pc, 0])
        dump.write(dump.address("_tx_thread_system_state"), 1)
        dump.write(dump.address("_tx_thread_current_ptr"), dump.address("blocks", "ready"))
        rows = "".join(f"{at:08x}: " + " ".join(f"{word:08x}" for word in dump.read(at, 8)) + "\n"
                       for at in range(dump.base, dump.base + len(dump.ram), 32))
        handler = dump.address("finish") + 16
        log = saved(f"pc={handler:08x} ra=00000000 sp={dump.base + len(dump.ram) - 64:08x}\n" + rows)
        thread = json.loads(mtrace("postmortem", log, "--elf", dump.elf, "--format", "json").stdout)["threads"][0]
        frames = thread["handler_frames"] + thread["frames"]
        self.assertEqual((thread["name"], [(row["function"], row["found_by"]) for row in frames]),
                         ("ready", [("finish", "registers"), ("park", "exception_frame"), ("step", "cfi"),
                                    ("entry", "cfi")]))

    def test_an_unknown_port(self):
        threads, notes = self.dump(ARM, "nop").save(lambda pc, kept: [BASIC, *cm3(pc, kept)]).examine()
        self.assertEqual((threads["locker"]["frames"], threads["locker"]["state"]), ([], "blocked"))
        self.assertIn("this port of ThreadX saves registers in a way that is not known", notes)

    def test_a_ring_that_does_not_close(self):
        dump = self.dump().save(lambda pc, kept: [BASIC, *cm3(pc, kept)])
        dump.write(dump.address("blocks", "reader") + 8, dump.address("blocks", "holder"))
        threads, notes = dump.examine()
        self.assertEqual(set(threads), set(THREADX))
        self.assertIn("leads back into the list", notes)
