"""The ports: one workload on every target, and the pair under every compiler and setting."""
import itertools
import re
import unittest
from concurrent.futures import ThreadPoolExecutor

from scripted import FIRMWARE
from support import by_name, need, report, run, saved, scratch
from target import BOARDS, BOARDS_FOLDER, EXAMPLES, INSTRUCTION_NS, SOURCES, Emulator, build, port

PAIR = FIRMWARE / "ram_trace.c"
WORKLOAD = EXAMPLES / "workload.c"
PROGRAMS = SOURCES.parent / "ports"
STRICT = ("-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", "-I", FIRMWARE)
C99 = ("-std=c99",)
CXX = ("-x", "c++", "-std=c++11")
CLANG = {"stm32f4": "--target=arm-none-eabi", "microbit": "--target=arm-none-eabi",
         "rv32_virt": "--target=riscv32-unknown-elf"}
# 16 turns, two channels, telemetry every 4th turn, recalibration every 16th.
CALLS = {"control_step": 16, "read_channel": 32, "telemetry_step": 4, "recalibrate": 1,
         "flash_write_word": 2, "wait_for_bus": 32 + 16 + 4 + 2, "clamp": 16 * 2 + 1}


def compilers(board):
    """GCC and clang, as commands for that board."""
    need(BOARDS[board].compiler, "clang")
    flags = (*BOARDS[board].flags, "-ffreestanding")
    return (BOARDS[board].compiler, *flags), ("clang", CLANG[board], *flags)


def compiled(command, source=PAIR):
    target = scratch() / "out.o"
    run(*command, *STRICT, "-c", source, "-o", target)
    return target


def undefined(path):
    return {tuple(line.split()) for line in run("nm", "-u", path).stdout.splitlines()}


def for_each(function, cases):
    scratch()  # makes the root folder before threads race to
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(function, cases))


class Workload(unittest.TestCase):
    def check(self, log, elf):
        document = report(log, "--elf", elf, "--strict")
        spans = by_name(document["spans"])
        self.assertEqual({name: spans[name]["calls"] for name in CALLS}, CALLS)
        self.assertEqual((document["health"]["elf"], document["elf_checked_by"]), ("match", "build_id"))
        functions = re.findall(r"^\w.* (\w+)\(.*\)$", WORKLOAD.read_text(), re.MULTILINE)
        self.assertEqual(set(spans), set(functions))
        return spans

    def emulate(self, board, *flags, **options):
        elf = build(board, [PROGRAMS / "run_workload.c"], [WORKLOAD], flags, **options)
        with Emulator(board, elf) as emulator:
            return self.check(emulator.wait_for("ready\n"), elf)

    def check_clock(self, spans):
        # The longest wait is 2500 turns of a loop of 3 to 5 instructions.
        instructions = spans["wait_for_bus"]["max_ns"] / INSTRUCTION_NS / 2500
        self.assertAlmostEqual(instructions, round(instructions), delta=0.05)
        self.assertIn(round(instructions), (3, 4, 5))

    def test_each_port(self):
        for_each(lambda board: self.check_clock(self.emulate(board, *BOARDS[board].port)), BOARDS)

    def test_a_timer_that_counts_down(self):
        systick = port("cortex_m0", COUNTER=0xE000E018, COUNTS_DOWN=1)
        self.check_clock(self.emulate("microbit", *systick, "-DSYSTICK"))

    def test_mcycle(self):
        # QEMU's mcycle counts nanoseconds.
        self.check_clock(self.emulate("rv32_virt", *port("rv32"), "-DPORT_HZ=1000000000U"))

    def test_link_time_optimisation(self):
        for_each(lambda board: self.emulate(board, "-flto", *BOARDS[board].port), BOARDS)

    def test_instrumenting_the_pair_is_harmless(self):
        def one(case):
            board, compiler, level, inline = case
            flags = BOARDS[board].port if inline else ()
            enums = ("-fshort-enums",) if board != "rv32_virt" else ()  # as ARM's GCC has them
            command = (*compilers(board)[compiler], level, "-finstrument-functions", *enums, *flags)
            self.emulate(board, *flags, pair=compiled(command))

        for_each(one, [("stm32f4", 0, "-O0", True), ("stm32f4", 1, "-O2", True),
                       ("microbit", 1, "-O0", True), ("microbit", 0, "-Os", False),
                       ("rv32_virt", 0, "-O0", False), ("rv32_virt", 1, "-O0", True)])

    def test_the_host(self):
        def one(command):
            need(command[0])
            elf = scratch() / "program"
            traced = [compiled((*command, *C99, *port("posix"), "-finstrument-functions"), source)
                      for source in (PAIR, WORKLOAD)]
            run(*command, *STRICT, *port("posix"), "-I", EXAMPLES, "-I", BOARDS_FOLDER, *traced,
                PROGRAMS / "run_workload.c", PROGRAMS / "host_board.c", BOARDS_FOLDER / "console.c",
                "-pthread", "-Wl,--build-id", *(["-no-pie"] if "-fno-pie" in command else []), "-o", elf)
            self.check(saved(run(elf).stdout), elf)

        for_each(one, [("gcc", "-O2"), ("clang", "-O0", "-fno-pie")])

    def test_threads_and_signals(self):
        elf = scratch() / "program"
        run("cc", "-O1", *STRICT, *port("posix"), "-finstrument-functions", "-pthread", PAIR,
            PROGRAMS / "threads.c", "-o", elf)
        document = report(saved(run(elf, timeout=60).stdout), "--elf", elf, "--strict")
        self.assertEqual({row["name"]: row["calls"] for row in document["spans"]},
                         {"worker": 4, "leaf": 4 * 2000, "on_signal": 50})
        self.assertLessEqual(set("abcd"), set(by_name(document["tracks"])))


class Builds(unittest.TestCase):
    def check(self, command):
        self.assertEqual(undefined(compiled(command)), {("w", "__ram_trace_build_id")}, command)
        compiled((*command, "-finstrument-functions"), WORKLOAD)

    def test_c_needs_no_library(self):
        for_each(self.check, [(*compiler, *C99, level, *BOARDS[board].port) for board in BOARDS
                              for compiler in compilers(board) for level in ("-O0", "-Os", "-O2")])

    def test_cxx_needs_no_library(self):
        for_each(self.check, [(*compiler, *CXX, "-fno-exceptions", *BOARDS[board].port)
                              for board in BOARDS for compiler in compilers(board)])

    def test_m7_and_m33(self):
        for_each(self.check, [(*compiler, f"-mcpu=cortex-{cpu}", *C99, "-Os", *port("cortex_m"))
                              for compiler in compilers("stm32f4") for cpu in ("m7", "m33")])

    def test_the_host_port_as_cxx(self):
        need("g++", "clang++")
        for compiler in ("g++", "clang++"):
            self.assertIn(("U", "clock_gettime"), undefined(compiled((compiler, *CXX, *port("posix")))))

    def test_an_m0_needs_a_timer(self):
        done = run(*compilers("microbit")[0], *port("cortex_m0"), "-fsyntax-only", PAIR, status=1)
        self.assertIn("define RAM_TRACE_COUNTER", done.stderr)


class Disabled(unittest.TestCase):
    SOURCE = PROGRAMS / "every_call.c"

    def test_the_program_makes_every_call(self):
        declared = re.findall(r"^\w+ (ram_trace_\w+[a-z])\(", (FIRMWARE / "ram_trace.h").read_text(),
                              re.MULTILINE)
        for language in (C99, CXX):
            path = compiled(("gcc", *language), self.SOURCE)
            self.assertLessEqual({("U", name) for name in declared}, undefined(path))
            self.assertIn(b"secret", path.read_bytes())
        self.assertGreater(len(declared), 25)

    def test_plain_arguments_cause_no_warning(self):
        source = scratch() / "plain.c"
        source.write_text("""#include "ram_trace.h"
            void f(int n, char *p) {
                ram_trace_task_stack(n, p, 4, 0); ram_trace_object_name(1, RAM_TRACE_MUTEX, "a");
                ram_trace_alloc_from(n, n, p); ram_trace_service_save_as(p, p, 0);
                ram_trace_command_execute(n, p, 0, 0);
            }""")
        run("gcc", "-Wall", "-Wextra", "-Werror", "-DRAM_TRACE_ENABLED=0", f"-I{FIRMWARE}", "-fsyntax-only", source,
            status=0)

    def test_nothing_is_left(self):
        def one(case):
            compiler, language, level = case
            path = compiled((compiler, *language, level, "-DRAM_TRACE_ENABLED=0"), self.SOURCE)
            self.assertNotRegex(path.read_bytes(), b"secret|ram_trace", case)
            run("gcc", path, "-o", path.with_suffix(""))
            run(path.with_suffix(""), status=0)

        need("gcc", "g++", "clang")
        for_each(one, itertools.product(("gcc", "clang"), (C99, CXX), ("-O0", "-O2")))
