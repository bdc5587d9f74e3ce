"""The backtraces of `postmortem` where call frame information is not enough. The firmware in unwinding/ runs in
QEMU, GDB saves its cores, and the expected frames are read from its source."""
import functools
import json
import shlex
import unittest

from faults import PROCESSORS, compiled, compiler_command
from support import ROOT, mtrace, need, run, scratch
from target import BOARDS, BOARDS_FOLDER

SOURCES = ROOT / "test" / "firmware" / "unwinding"
# GDB's gcore saves sections, so the stack is one.
STACK = """
SECTIONS { .stack (NOLOAD) : ALIGN(16) { . += %d; stack_end = .; } > RAM }
SECTIONS { .eh_frame : { KEEP(*(.eh_frame)) } > FLASH }
stack_top = stack_end;
"""


@functools.cache
def build(processor, handler="PLAIN", flags=()):
    board = BOARDS[PROCESSORS[processor].board]
    is_rv32 = processor == "rv32"
    folder = scratch()
    script = (BOARDS_FOLDER / board.script).read_text() + STACK % (8192 if processor == "m0" else 100000)
    (folder / "fw.ld").write_text(script)
    sources = (SOURCES / "application.c", SOURCES / f"{'rv32' if is_rv32 else 'cortex_m'}_handlers.c",
               BOARDS_FOLDER / board.sources[-1])
    run(*compiler_command(processor, "gcc"), "-nostdlib", "-Wl,--gc-sections,--build-id", "-L", BOARDS_FOLDER,
        "-T", folder / "fw.ld", *compiled(processor, "gcc", sources, "-O2", f"-DHANDLER_{handler}", *flags),
        run(*compiler_command(processor, "gcc"), "-print-libgcc-file-name").stdout.strip(), "-o", folder / "fw.elf")
    return folder / "fw.elf"


def cores(processor, elf, *scenarios, has_csrs=True):
    """Returns a core for each scenario, taken in halt(). One that ends in "_PSP" runs on the process stack."""
    qemu = BOARDS[PROCESSORS[processor].board].qemu
    need("gdb-multiarch", qemu[0])
    folder = scratch()
    emulator = shlex.join([*qemu, "-display", "none", "-monitor", "none", "-serial", "null", "-kernel", str(elf),
                           "-S", "-gdb", "stdio"])
    commands = [f"set osabi {'none' if has_csrs else 'GNU/Linux'}", f"target remote | exec timeout 60 {emulator}",
                "set backtrace limit 1", "break *main", "break *halt"]
    for scenario in scenarios:
        commands += ["continue", f"set var scenario = {scenario.removesuffix('_PSP')}",
                     f"set var on_psp = {int(scenario.endswith('_PSP'))}", "continue",
                     f"gcore {folder / scenario}", "monitor system_reset", "maintenance flush register-cache"]
    run("gdb-multiarch", "-nx", "-batch", elf, *(f"-ex={command}" for command in (*commands, "kill")), status=(0, 1))
    return [folder / scenario for scenario in scenarios]


def altered(processor, elf, *options):
    path = scratch() / "fw.elf"
    run(BOARDS[PROCESSORS[processor].board].compiler.replace("gcc", "objcopy"), *options, elf, path)
    return path


def running(elf, core):
    return json.loads(mtrace("postmortem", core, "--elf", elf, "--format=json").stdout)["threads"][0]


def names(frames):
    return [frame["function"] for frame in frames]


def arguments(thread, function):
    frame = next(frame for frame in thread["frames"] if frame["function"] == function)
    return {argument["name"]: argument["value"] for argument in frame["arguments"]}


def callers(processor):
    return ["driver", "service", "main", "board_start" if processor == "rv32" else "Reset_Handler"]


class Case(unittest.TestCase):
    def assert_whole(self, thread, functions):
        self.assertEqual((names(thread["frames"]), thread["note"]), (functions, None))
        self.assertEqual([frame["function"] for frame in thread["frames"] if frame["guess"]], [])


class Handlers(Case):
    def test_each_kind_of_cortex_m_handler_leads_to_the_fault_on_either_stack(self):
        for processor, handler in (("m4f", "PLAIN"), ("m4f", "JUMPS"), ("m4f", "FORGETS"), ("m0", "FORGETS"),
                                   ("m0", "SAVES"), ("m0", "MOVES"), ("m4f", "SAVES_BELOW_FRAME")):
            elf = build(processor, handler)
            for core in cores(processor, elf, "STORE", "STORE_PSP"):
                with self.subTest(processor=processor, handler=handler, core=core.name):
                    thread = running(elf, core)
                    self.assert_whole(thread, ["store", *callers(processor)])
                    self.assertEqual(thread["handler_frames"][0]["function"], "halt")
                    self.assertEqual(arguments(thread, "store")["word"], 41)
                    self.assertEqual(arguments(thread, "service"), {"request": 40})

    def test_each_kind_of_rv32_handler_leads_to_the_fault(self):
        for handler in ("PLAIN", "ATTRIBUTE", "JUMPS", "SAVES", "MOVES", "SWAPS"):
            with self.subTest(handler=handler):
                elf = build("rv32", handler)
                thread = running(elf, *cores("rv32", elf, "STORE"))
                self.assert_whole(thread, ["store", *callers("rv32")])
                self.assertEqual(names(thread["handler_frames"])[:2], ["halt", "on_trap"])
                self.assertEqual(arguments(thread, "service"), {"request": 40})

    def test_without_mepc_a_copy_is_used_or_the_callers_are_guesses(self):
        for handler in ("MOVES", "PASSES"):
            with self.subTest(handler=handler):
                elf = build("rv32", handler)
                self.assert_whole(running(elf, *cores("rv32", elf, "STORE", has_csrs=False)),
                                  ["store", *callers("rv32")])
        for handler in ("PLAIN", "JUMPS"):
            with self.subTest(handler=handler):
                elf = build("rv32", handler)
                thread = running(elf, *cores("rv32", elf, "IN_ASSEMBLY", has_csrs=False))
                self.assertIn("the input has no mepc", thread["note"])
                self.assertEqual(names(frame for frame in thread["frames"] if frame["guess"]), callers("rv32"))

    def test_nested_interrupts_with_floats_and_padding(self):
        for processor in ("m4f", "m0"):
            elf = build(processor)
            threads = [running(elf, core) for core in cores(processor, elf, "NESTED", "NESTED_PSP")]
            for thread in threads:
                with self.subTest(processor=processor, on_psp=thread is threads[1]):
                    self.assertEqual(names(thread["frames"]),
                                     ["store", "SysTick_Handler", "raise_tick", "PendSV_Handler", "await_interrupt",
                                      *callers(processor)])
                    self.assertEqual([frame["in_handler"] for frame in thread["frames"]], [True] * 4 + [False] * 5)
                    self.assertIsNone(thread["note"])
            self.assertEqual(arguments(threads[0], "await_interrupt"), {"rounds": 41, "gain": 4.5})
            # Nothing but its look tells the frame on the process stack.
            self.assertTrue(threads[1]["frames"][4]["guess"])

    def test_a_fault_in_an_rv32_interrupt_needs_the_saved_mepc(self):
        elf = build("rv32", "SAVES")
        self.assert_whole(running(elf, *cores("rv32", elf, "NESTED")),
                          ["store", "on_trap", None, "await_interrupt", *callers("rv32")])
        elf = build("rv32", "ATTRIBUTE")
        thread = running(elf, *cores("rv32", elf, "NESTED"))
        self.assertIn("a later trap has replaced mepc", thread["note"])
        self.assertEqual([(frame["function"], frame["guess"]) for frame in thread["frames"]],
                         [(name, False) for name in ("store", "on_trap", "trap_entry")]
                         + [(name, True) for name in callers("rv32")])


class Stacks(Case):
    def each(self, *scenarios, processors=("m4f", "m0", "rv32")):
        for processor in processors:
            elf = build(processor)
            yield processor, elf, cores(processor, elf, *scenarios)

    def test_a_leaf_without_cfi_and_calls_to_no_code(self):
        for processor, elf, (assembly, null, wild) in self.each("IN_ASSEMBLY", "NULL_TAIL_CALL", "WILD_CALL"):
            with self.subTest(processor=processor):
                thread = running(elf, assembly)
                self.assert_whole(thread, ["copy_word", *callers(processor)])
                self.assertEqual(arguments(thread, "driver"), {"channel": 41})
                # Only for the Cortex-M0 does GCC make no tail calls.
                thread = running(elf, null)
                self.assert_whole(thread, [None, "relay", *callers(processor)])
                self.assertEqual(thread["frames"][1]["found_by"] == "tail_call", processor != "m0")
                thread = running(elf, wild)
                self.assert_whole(thread, [None, *callers(processor)])
                self.assertEqual(thread["frames"][1]["found_by"], "link_register")

    def test_a_smashed_stack_ends_the_walk(self):
        for processor, elf, (smashed, zeroed, returned) in self.each("SMASHED", "ZEROED", "SMASHED_RETURN"):
            for program in (elf, altered(processor, elf, "--strip-debug")):
                with self.subTest(processor=processor, has_cfi=program == elf):
                    for core, word in ((smashed, "0x90000041"), (zeroed, "0x0")):
                        thread = running(program, core)
                        self.assertEqual(names(thread["frames"]), ["store", "overrun"])
                        self.assertIn(f"is {word}, which follows no call", thread["note"])
                    thread = running(program, returned)
                    self.assertEqual([frame["address"] for frame in thread["frames"]], ["0x90000040"])
                    self.assertIn("a return address was probably overwritten", thread["note"])

    def test_without_cfi_the_callers_are_guesses_and_none_is_stale(self):
        for processor, elf, (core,) in self.each("STORE"):
            truth = running(elf, core)
            self.assert_whole(truth, ["store", *callers(processor)])
            for option in ("--remove-section=.debug_frame", "--strip-all"):
                with self.subTest(processor=processor, option=option):
                    frames = running(altered(processor, elf, option), core)["frames"]
                    self.assertEqual([frame["address"] for frame in frames],
                                     [frame["address"] for frame in truth["frames"]])
                    self.assertEqual({(frame["found_by"], frame["guess"]) for frame in frames[1:]}, {("scan", True)})

    def test_eh_frame_is_enough(self):
        elf = build("rv32", flags=("-fasynchronous-unwind-tables",))
        only = altered("rv32", elf, "--remove-section=.debug_frame")
        self.assertIn(".eh_frame", run("riscv64-unknown-elf-readelf", "-S", only).stdout)
        self.assert_whole(running(only, *cores("rv32", elf, "STORE")), ["store", *callers("rv32")])

    def test_a_deep_recursion_is_unwound_to_its_start(self):
        for processor, elf, (core,) in self.each("DEEP", processors=("m4f", "rv32")):
            for program in (elf, altered(processor, elf, "--strip-debug")):
                with self.subTest(processor=processor, has_cfi=program == elf):
                    self.assertEqual(names(running(program, core)["frames"]),
                                     ["store", *["descend"] * 3000, *callers(processor)])
