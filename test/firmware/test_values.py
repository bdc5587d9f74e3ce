"""The values and arguments of `mtrace postmortem`, against GDB's for the firmware in test/firmware/values."""
import functools
import json
import shlex
import struct
import unittest
from collections import namedtuple

from faults import PROCESSORS, compiled, compiler_command
from support import ENVIRONMENT, ROOT, mtrace, need, run, saved, scratch
from target import BOARDS, BOARDS_FOLDER

SOURCES = ROOT / "test" / "firmware" / "values"
BUILDS = [(processor, compiler, level) for processor in ("m4f", "rv32") for compiler in ("gcc", "clang")
          for level in ("-O0", "-O2")] + [("m0", "gcc", "-Os -gdwarf-2"), ("m4", "clang", "-Os -gdwarf-4")]
# GDB's text for these equals ours.
SAME_TEXT = (
    "config.rate", "config.unit", "config.corners", "current", "indirect", "nothing", "nodes", "flags",
    "extremes", "grid", "inside", "in_table", "untyped", "unnamed_mode", "given.letter", "given.mode",
    "given.flag", "given.wide", "given.negative", "given.callback", "&config.corners[1].y")
EXPRESSIONS = SAME_TEXT + (
    "given", "config", "config.high", "*current", "(*indirect)->head->next->next->items[2]", "**indirect",
    "current.rate", "config.corners->y", "packet", "packet.spanning", "flags.trim", "singles", "grid[1]",
    "grid[1][position]", "nodes[position].items", "*grid", "bytes", "full", "escapes", "names", "names[1]",
    "table", "inside[-1]", "(&nodes[1])[1].items[0]", "*&position", "many", "handle->secret",
    "((struct config *)untyped)->rate", "*(uint16_t *)&config.raw", "'variables.c'::calls",
    "'support.c'::calls", "'support.c'::shadowed", "main::total", "motor::driver", "motor::driver.id",
    "motor::driver.lines", "motor::speed", "fan::speed", "motor::Driver::instances", "motor::pool",
    "motor::Pool<int, 2>::spare", "unnamed")
# GDB cannot find these, or spells them otherwise. The values are those in the source.
FROM_SOURCE = {"count::total": 33, "variables.c::calls": 1, "support.c::calls": 2, "driver.id": 5,
               "motor::driver.Logged.state": 2, "motor::driver.Device.id": 4, "*motor::driver.speed": 1500,
               "motor::Driver::run::runs": 70, "limit": -12, "split": {"x": 5, "y": -12}}

Stopped = namedtuple("Stopped", "elf core entry_core seen")


@functools.cache
def stopped(processor, compiler, level):
    """Runs the firmware to the innermost call of calls.c."""
    board = BOARDS[PROCESSORS[processor].board]
    need("gdb-multiarch", board.qemu[0])
    folder = scratch()
    flags = (*level.split(), "-fdata-sections")
    objects = (*compiled(processor, compiler, (*sorted(SOURCES.glob("*.c")),
                                               *(BOARDS_FOLDER / name for name in board.sources)), *flags,
                         "-ffunction-sections"),
               *compiled(processor, compiler, (SOURCES / "objects.cc",), *flags, "-std=c++17", "-fno-exceptions"))
    gcc = compiler_command(processor, "gcc")
    run(*(("ld.lld",) if compiler == "clang" else (*gcc, "-nostdlib", "-Xlinker")), "--gc-sections",
        "-L", BOARDS_FOLDER, "-T", board.script, *objects, run(*gcc, "-print-libgcc-file-name").stdout.strip(),
        "-o", folder / "fw.elf")
    emulator = shlex.join([*board.qemu, "-display", "none", "-monitor", "none", "-serial", "null",
                           "-kernel", str(folder / "fw.elf"), "-S", "-gdb", "stdio"])
    done = run("gdb-multiarch", "-nx", "-batch", folder / "fw.elf",
               "-ex", f"target remote | exec timeout 60 {emulator}", "-x", SOURCES / "in_gdb.py", "-ex", "kill",
               env={**ENVIRONMENT, "VALUES_JOB": json.dumps({"folder": str(folder), "expressions": EXPRESSIONS})},
               status=(0, 1))
    if not (folder / "seen.json").exists():
        raise AssertionError(f"GDB did not finish:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return Stopped(folder / "fw.elf", folder / "core", folder / "entry.core",
                   json.loads((folder / "seen.json").read_text()))


def postmortem(dump, elf, expressions=(), options=()):
    prints = [f"--print={expression}" for expression in expressions]
    return json.loads(mtrace("postmortem", dump, "--elf", elf, "--format=json", *prints, *options).stdout)


def same(ours, theirs):
    """GDB gives a float widened to a double, and we give its shortest digits."""
    if isinstance(theirs, dict):
        return isinstance(ours, dict) and list(ours) == list(theirs) and all(same(ours[k], theirs[k]) for k in ours)
    if isinstance(theirs, list):
        return isinstance(ours, list) and len(ours) == len(theirs) and all(map(same, ours, theirs))
    if isinstance(theirs, float) and isinstance(ours, (int, float)):
        return ours == theirs or struct.unpack("f", struct.pack("f", ours))[0] == theirs
    return type(ours) is type(theirs) and ours == theirs


def parts(value):
    """Returns the numbers and strings in a value, by their paths. What is not known is left out."""
    if isinstance(value, (dict, list)):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {(key, *path): part for key, item in items for path, part in parts(item).items()}
    return {} if value is None else {(): value}


class AgainstGdb(unittest.TestCase):
    def test_values(self):
        for build in BUILDS:
            device = stopped(*build)
            for row in postmortem(device.core, device.elf, (*EXPRESSIONS, *FROM_SOURCE))["values"]:
                expression = row["expression"]
                with self.subTest(build=build, expression=expression):
                    expected = {**device.seen["values"], **FROM_SOURCE}[expression]
                    if expression == "limit" and build[1:] == ("gcc", "-O0"):
                        expected = None  # it is a variable there, which the linker removes
                    self.assertTrue(same(row["value"], expected), (row, expected))
                    if expression in SAME_TEXT:
                        self.assertEqual(row["text"], device.seen["texts"][expression].replace(" <vectors>", ""))

    def test_arguments_are_right_and_known_wherever_gdb_has_them(self):
        for build in BUILDS:
            device = stopped(*build)
            result = postmortem(device.core, device.elf, ["&motor::driver"])
            given = {**device.seen["values"]["given"], "this": result["values"][0]["value"]}
            frames = result["threads"][0]["frames"]
            self.assertEqual([frame["function"] for frame in frames].index("main"), len(device.seen["frames"]))
            known = 0
            for frame, theirs in zip(frames, device.seen["frames"]):
                with self.subTest(build=build, function=frame["function"]):
                    self.assertCountEqual([argument["name"] for argument in frame["arguments"]], theirs)
                    for argument in frame["arguments"]:
                        ours, truth = parts(argument["value"]), parts(given[argument["name"]])
                        value, beyond_us = theirs[argument["name"]]
                        seen = parts(value)
                        # GCC's location may outlast the register, and then GDB is wrong in the same way.
                        self.assertTrue(all(same(part, truth[path]) or same(part, seen.get(path))
                                            for path, part in ours.items()), (argument, truth))
                        if not beyond_us:
                            self.assertLessEqual({path for path in seen if same(seen[path], truth[path])},
                                                 set(ours), argument)
                        known += len(ours) == len(truth)
            self.assertGreaterEqual(known, 27 if build[2] == "-O0" else 12, build)

    def test_a_stack_slot_is_not_read_before_the_prologue_fills_it(self):
        for build in BUILDS:
            device = stopped(*build)
            frame = postmortem(device.entry_core, device.elf)["threads"][0]["frames"][0]
            self.assertEqual(frame["function"], "integers")
            for argument in frame["arguments"]:
                with self.subTest(build=build, argument=argument):
                    self.assertIn(argument["value"], (None, device.seen["values"]["given"][argument["name"]]))
            self.assertEqual(frame["arguments"][0]["lack"], "not_stored_yet" if build[2] == "-O0" else None, build)


class Lacks(unittest.TestCase):
    def test_what_the_dump_lacks_is_not_taken_from_the_elf_file(self):
        device = stopped(*BUILDS[0])
        rows = postmortem(saved(bytes(256)), device.elf, ("config", "current->rate", "grid[position]", "table"),
                          ("--base=0x2001ff00",))["values"]
        self.assertEqual([(row["value"], row["lack"]) for row in rows],
                         [(None, "not_in_dump")] * 3 + [([10, 20, 30], None)])

    def test_a_value_that_cannot_be_had_is_no_error(self):
        device = stopped(*BUILDS[0])
        lacks = {"nothing->rate": "null_pointer", "((struct config *)nothing)->rate": "null_pointer",
                 "grid[position]": "out_of_bounds", "*(uint32_t *)0x30000000": "not_in_dump"}
        rows = postmortem(device.core, device.elf, lacks)["values"]
        self.assertEqual({row["expression"]: row["lack"] for row in rows}, lacks)

    def test_a_variable_that_the_linker_removed_is_not_read_at_address_0(self):
        for build in BUILDS:
            device = stopped(*build)
            row, = postmortem(device.core, device.elf, ["discarded"])["values"]
            self.assertEqual((row["value"], row["lack"]), (None, "optimized_out"), build)

    def test_text_is_escaped_and_bounded(self):
        device = stopped(*BUILDS[0])
        text = mtrace("postmortem", device.core, "--elf", device.elf, "--print=escapes", "--print=many").stdout
        self.assertIn(r'"\x1b[2J\"\\\n"', text)
        self.assertIn("0, ... 800 more}", text)

    def test_statics_of_one_name_in_two_functions_are_ambiguous(self):
        for build in BUILDS:
            device = stopped(*build)
            done = mtrace("postmortem", device.core, "--elf", device.elf, "--print=total", status=1)
            self.assertIn("2 variables are named 'total'", done.stderr, build)

    def test_errors_name_the_place_and_a_remedy(self):
        device = stopped(*BUILDS[0])
        errors = {"cnofig.rate": "column 1: .*did you mean 'config'",
                  "speed": "fan::speed|motor::speed", "shadowed": "support.c::shadowed",
                  "motr::driver": "did you mean 'motor::driver'",
                  "config.rat": "column 8: 'config' has no member 'rat'; did you mean 'rate'",
                  "nothing->zzz": "it has rate, name, unit, head, raw, low, high, corners",
                  "calls": "support.c::calls.*variables.c::calls",
                  "total": "count::total.*main::total|main::total.*count::total",
                  "calls.c::calls": "support.c::calls",
                  "first_call": "is a function", "(uint32_t **)untyped": "is a type",
                  "nodes[3]": "column 7: 'nodes' has the indexes 0 to 2",
                  "nodes[given.real]": "not an integer",
                  "*position": "not a pointer",
                  "position.x": "is an integer",
                  "*untyped": r"\*\(uint32_t \*\)untyped",
                  "&flags.trim": "bit field",
                  "(struct absent *)untyped": "no type 'absent'",
                  "motor::driver.state": "name the base class"}
        for expression, pattern in errors.items():
            with self.subTest(expression):
                done = mtrace("postmortem", device.core, "--elf", device.elf, "--print", expression, status=1)
                self.assertRegex(done.stderr, pattern)
