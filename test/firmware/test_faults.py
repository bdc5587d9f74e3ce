"""postmortem against GDB, on real faults in QEMU, for each processor, compiler and level of optimization.

The truth is GDB's view at the instruction that is about to fault. After the fault, GDB cannot pass an RV32's trap, a
pc of 0, or the change from a Cortex-M's main stack to its process stack. Where it can, it must agree with that truth.
The functions below name each case in which mtrace may know less than GDB. It may never show something else."""
import json
import re
import unittest

from faults import BAD_ADDRESS, COMPILERS, EXPRESSIONS, FAULTS, LEVELS, SOURCES, Case, build, cause
from support import mtrace, run

APPLICATION = (SOURCES / "application.c").read_text().splitlines()
DIVISION_LINE = next(number for number, text in enumerate(APPLICATION, 1) if "sum / count" in text)
NOWHERE = {"function": None, "file": None, "line": None, "inlined": False, "address": 0, "arguments": []}

# The registers that a call may overwrite, by each processor's calling convention. DWARF numbers s0 as 64.
SCRATCH = {"arm": r"(\$r[0-3]|\$r12|\$lr|regx (6[4-9]|7\d))\b", "rv32": r"\$(a\d|t\d|ra)\b"}
# GDB 13 leaves those above x16 out of an RV32's core.
NOT_IN_RV32_CORE = r"\$(a7|s[2-9]|s1[01]|t[3-6])\b"

# From the Armv7-M manual's CFSR, and the table of exception codes in the RISC-V privileged manual.
PRECISE, STKERR, UNDEFINSTR, INVSTATE, DIVBYZERO = 1 << 9 | 1 << 15, 1 << 12, 1 << 16, 1 << 17, 1 << 25
ARMV7_FAULTS = {"bad_store": ("precise bus error", PRECISE), "in_interrupt": ("precise bus error", PRECISE),
                "null_call": ("jump to an address without the Thumb bit", INVSTATE),
                "division": ("division by zero", DIVBYZERO), "overflow": ("stack overflow", PRECISE | STKERR),
                "assert": ("assertion failed", UNDEFINSTR)}
# An RV32 has no trap for a division by zero. The check that the firmware is compiled with ends in the compiler's trap.
RV32_FAULTS = {"bad_store": ("store access fault", 7), "in_interrupt": ("store access fault", 7),
               "null_call": ("instruction access fault", 1), "overflow": ("stack overflow", 7)}
RV32_TRAPS = {"gcc": ("breakpoint", 3), "clang": ("illegal instruction", 2)}
# An M0 has no status registers, and no Cortex-M's core file has them. The M0 divides in libgcc, which calls a hook.
WITHOUT_STATUS = {"division": "division by zero", "overflow": "stack overflow", "assert": "assertion failed"}
RV32_WITHOUT_STATUS = {**WITHOUT_STATUS, **dict.fromkeys(("bad_store", "in_interrupt", "null_call"), "trap"),
                       "division": "undefined instruction or breakpoint"}


def osabi_of(firmware):
    """A GDB for bare metal puts an RV32's mepc and mcause in a core. gdb-multiarch assumes Linux, and does not."""
    return "none" if firmware.level == "-O2" else "default"


def has_csrs(firmware, crash):
    return firmware.processor == "rv32" and (crash.case.recorded or osabi_of(firmware) == "none")


def examined(firmware, path):
    return json.loads(mtrace("postmortem", path, "--elf", firmware.path, "--format=json",
                             *(f"--print={text}" for text in EXPRESSIONS)).stdout)


def number(value):
    return int(value, 16) if isinstance(value, str) else value


def places(frames):
    return [(frame["function"], frame["file"], frame["line"], frame["inlined"], hex(number(frame["address"])))
            for frame in frames]


def true_frames(crash):
    frames = crash.before + crash.interrupted
    if crash.case.fault == "null_call":
        # GDB was stopped at the call, which is 2 bytes long. A backtrace has the address after it.
        return [NOWHERE, {**frames[0], "address": frames[0]["address"] + 2}, *frames[1:]]
    # GCC gives the division's address to the next statement as well, and GDB names that one. The source decides.
    return [{**frame, "line": DIVISION_LINE} if frame["function"] == "divide" else frame for frame in frames]


def true_handler_frames(firmware, crash):
    """Where several lines share the address at which the handler was stopped, GDB names the one that is marked as a
    statement. addr2line names the one that the instruction belongs to."""
    first, *rest = crash.after[:1 if crash.case.fault == "overflow" else 2]
    tool = "riscv64-unknown-elf-addr2line" if firmware.processor == "rv32" else "arm-none-eabi-addr2line"
    place = run(tool, "-e", firmware.path, hex(first["address"])).stdout
    return [{**first, "line": int(re.search(r":(\d+)", place)[1])}, *rest]


def is_among(some, frames):
    rest = iter(frames)
    return all(frame in rest for frame in some)


class Faults:
    processor = None

    def may_lack(self, argument, has_called, is_plain_core):
        """GDB works out an entry value from the caller's code, which mtrace does not. It also trusts a register
        that a callee was free to overwrite."""
        is_rv32 = self.processor == "rv32"
        return bool("entry_value" in argument["location"]
                    or has_called and re.search(SCRATCH["rv32" if is_rv32 else "arm"], argument["location"])
                    or is_rv32 and is_plain_core and re.search(NOT_IN_RV32_CORE, argument["location"]))

    def check_arguments(self, firmware, crash, frames, is_plain_core):
        truth = true_frames(crash)
        stopped = [truth[0]["address"], *(frame["address"] for frame in crash.interrupted[:1])]
        for depth, (frame, true) in enumerate(zip(frames, truth)):
            shown = {argument["name"]: argument for argument in frame["arguments"]}
            self.assertCountEqual(shown, [argument["name"] for argument in true["arguments"]], frame["function"])
            for argument in true["arguments"]:
                mine = shown[argument["name"]]
                # In a prologue, GDB shows what the stack slot held before.
                if (mine["lack"], depth, crash.case.fault, firmware.level) == ("not_stored_yet", 0, "overflow", "-O0"):
                    continue
                if mine["value"] is None and self.may_lack(argument, true["address"] not in stopped, is_plain_core):
                    continue
                self.assertEqual(mine["value"], argument["value"], (frame["function"], argument))

    def check_lost_frames(self, crash, thread):
        """A Cortex-M could not stack its pc and LR. LR led to the second frame, if the first had not yet saved it."""
        self.assertEqual(places(thread["frames"]), places(crash.before[2 if crash.at_entry else 1:]))
        self.assertTrue(all(frame["guess"] for frame in thread["frames"]))
        self.assertIn("the function that was running is not known", thread["note"])

    def check_guesses(self, crash, thread):
        """The handler was stopped before it could copy mepc, so only the calls can be guessed."""
        self.assertIn("no mepc", thread["note"])
        frames = thread["handler_frames"] + thread["frames"]
        self.assertEqual([frame["function"] for frame in frames if not frame["guess"]], ["fault_handler"])
        guesses = [frame["function"] for frame in frames[1:]]
        self.assertTrue(guesses and is_among(guesses, [frame["function"] for frame in crash.before]), guesses)

    def check_fault(self, firmware, crash, fault):
        kind = crash.case.fault
        status = {name: number(value) for name, value in fault["registers"].items()}
        if has_csrs(firmware, crash):
            reason, code = RV32_FAULTS.get(kind, RV32_TRAPS[firmware.compiler])
            self.assertEqual((fault["reason"], status["mcause"]),
                             ("assertion failed" if kind == "assert" else reason, code))
        elif self.processor == "rv32":
            self.assertEqual(fault["reason"], RV32_WITHOUT_STATUS[kind])
        elif self.processor == "m0" or not crash.case.recorded:
            self.assertEqual(fault["reason"], WITHOUT_STATUS.get(kind, "hard fault"))
        else:
            self.assertEqual((fault["reason"], status["CFSR"], status["HFSR"]), (*ARMV7_FAULTS[kind], 1 << 30))
        if kind in ("bad_store", "in_interrupt"):
            self.assertEqual((number(fault["address"]), fault["access"]), (BAD_ADDRESS, "write"))
        elif kind != "overflow":
            self.assertEqual(number(fault["address"]), 0 if kind == "null_call" else None)
        self.assertEqual("in an interrupt handler" in fault["text"], kind == "in_interrupt", fault["text"])

    def check(self, firmware, crash, path):
        result = examined(firmware, path)
        self.assertEqual({row["expression"]: row["value"] for row in result["values"]},
                         {text: row["value"] for text, row in crash.values.items()})
        thread, = result["threads"]
        overflowed, is_plain_core = crash.case.fault == "overflow", not crash.case.recorded
        if overflowed and self.processor == "rv32" and not has_csrs(firmware, crash):
            self.check_guesses(crash, thread)
            return
        if overflowed and self.processor != "rv32":
            self.check_lost_frames(crash, thread)
        else:
            self.assertEqual(places(thread["frames"]), places(true_frames(crash)))
            self.assertEqual([frame["function"] for frame in thread["frames"] if frame["guess"]], [])
            self.assertIsNone(thread["note"])
            self.check_arguments(firmware, crash, thread["frames"], is_plain_core)
        if is_plain_core:
            self.assertEqual(places(thread["handler_frames"]), places(true_handler_frames(firmware, crash)))
        self.check_fault(firmware, crash, result["fault"])

    def check_gdb_after_the_fault(self, crash):
        passable = ("bad_store", "in_interrupt", "assert", *(("division",) if self.processor != "m0" else ()))
        if self.processor != "rv32" and not crash.case.recorded and crash.case.fault in passable:
            self.assertEqual(places(crash.after[2:]), places(crash.before + crash.interrupted))

    def check_build(self, compiler, level):
        firmware = build(self.processor, compiler, level)
        on_task_stack = self.processor != "rv32" and level != "-Os"
        cases = [*(Case(fault) for fault in FAULTS), *(Case(fault, on_task_stack, recorded=True) for fault in FAULTS)]
        for crash in cause(firmware, cases, osabi=osabi_of(firmware)):
            # A recorded crash is read from the next boot's log, and at one level from a core as well.
            for path in [crash.log or crash.core] + [crash.core] * (crash.case.recorded and level == "-O2"):
                with self.subTest(compiler=compiler, level=level, case=crash.case, input=path.suffix):
                    self.check_gdb_after_the_fault(crash)
                    self.check(firmware, crash, path)

    def test_each_fault_of_each_build(self):
        self.maxDiff = None
        for compiler in COMPILERS:
            for level in LEVELS:
                self.check_build(compiler, level)


class CortexM4(Faults, unittest.TestCase):
    processor = "m4"


class CortexM4WithFpu(Faults, unittest.TestCase):
    processor = "m4f"


class CortexM0(Faults, unittest.TestCase):
    processor = "m0"


class Rv32(Faults, unittest.TestCase):
    processor = "rv32"
