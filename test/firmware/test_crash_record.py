"""The crash record as the firmware takes and saves it, through real resets in QEMU."""
import json
import shlex
import shutil
import unittest

from crash_record import (CALL, FINISHED, FULL, HANDLER, HOOK, OVERRUN, RAM, ROOM, UNPRIVILEGED, address_of, block_of,
                          build, emulator, record_in, saves)
from faults import compiler_command
from scripted import FIRMWARE
from support import DATA, mtrace, need, report, run, saved, scratch

BAD_ADDRESS = 0x90000004
BUILDS = (("m4f", "gcc", ("-O2",)), ("m4", "clang", ("-O0",)), ("m4", "gcc", ("-Os", "-flto")),
          ("m0", "gcc", ("-O0",)), ("m0", "clang", ("-Os", "-flto")), ("m33", "clang", ("-O2",)),
          ("rv32", "gcc", ("-Os",)), ("rv32", "clang", ("-O2", "-flto")))
STRICT = ("-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", "-ffreestanding", "-I", FIRMWARE)
HANDLER_SOURCE = """#include "ram_trace.h"
static int kept;
static void then(void) { ram_trace_crash_keep(&kept, sizeof kept); ram_trace_fault(); ram_trace_crash(); }
RAM_TRACE_FAULT_HANDLER(HardFault_Handler, then);
"""


def postmortem(path, elf, *options):
    return json.loads(mtrace("postmortem", path, "--elf", elf, "--format=json", *options).stdout)


def backtrace(document):
    """The functions of the crashed thread that are known for sure, without the tracer's."""
    return [frame["function"] for frame in document["threads"][0]["frames"]
            if not frame["guess"] and not frame["function"].startswith("ram_trace")]


class Taking(unittest.TestCase):
    def each_build(self, check):
        for arguments in BUILDS:
            with self.subTest(build=arguments):
                firmware = build(*arguments)
                check(firmware, {name: record_in(save) for name, save in saves(firmware).items()})

    def test_the_registers_are_those_of_the_fault(self):
        def check(firmware, records):
            expected = {"r4": 4, "r5": 5, "r10": 10}
            if firmware.processor == "rv32":
                expected = {"mcause": 7, "mtval": BAD_ADDRESS, **{f"x{n}": n for n in (5, 6, 9, 18, 27, 31)}}
            elif firmware.processor != "m0":
                expected.update(cfsr=0x8200, hfsr=0x40000000, bfar=BAD_ADDRESS)
            if firmware.processor in ("m4f", "m33"):
                expected.update(s0=31, s31=31)
            self.assertEqual({name: records["bad_store"].registers[name] for name in expected}, expected)
        self.each_build(check)

    def test_each_entry_and_that_the_first_crash_counts(self):
        def check(_, records):
            self.assertEqual([records[name].entry for name in ("bad_store", "hooked", "assertion", "abortion")],
                             [HANDLER, HOOK, CALL, CALL])
            self.assertIsNone(records.pop("restarted"))
            self.assertEqual([name for name, record in records.items() if not record.flags & FINISHED], [])
            if "unprivileged" in records:
                self.assertTrue(records["unprivileged"].flags & UNPRIVILEGED)
        self.each_build(check)

    def test_memory_is_bounded_and_has_what_was_asked_for(self):
        def check(firmware, records):
            noise = address_of(firmware, "memory")
            for number, name in enumerate(("bad_store", "assertion", "abortion", "survival")):
                memory = records[name].memory
                self.assertEqual(memory[noise + 2400], 1000 + number)
                kept = {at: memory[noise + 4 * at] for at in range(600) if noise + 4 * at in memory}
                self.assertEqual(kept, {at: at * 0x01010101 & 0xFFFFFFFF | 1 for at in kept})
                self.assertLess(len(kept), ROOM // 4)
                self.assertTrue(records[name].flags & FULL)
        self.each_build(check)

    def test_a_stack_that_ran_through_all_of_ram(self):
        def check(firmware, records):
            start, _ = RAM[firmware.processor]
            record = records["recurse"]
            self.assertEqual([name for name, each in records.items() if each and each.flags & OVERRUN], ["recurse"])
            self.assertLessEqual(record.registers["x2" if firmware.processor == "rv32" else "sp"], start)
            self.assertLessEqual(set(range(start, start + ROOM // 4, 4)), set(record.memory))
        self.each_build(check)

    def test_a_second_fault_leaves_the_registers_and_the_stack(self):
        for processor, crash, entry in ("m4", "assertion", CALL), ("m0", "assertion", CALL), \
                ("rv32", "bad_store", HANDLER):
            with self.subTest(processor):
                firmware = build(processor, flags=("-O2", f"-DONLY={crash}"), more_ram=",0x90000000,0x1000")
                record = record_in(saves(firmware)[crash])
                self.assertEqual((record.entry, record.flags & FINISHED), (entry, 0))
                self.assertIn(record.registers["x2" if processor == "rv32" else "sp"], record.memory)

    def test_the_ring_ends_at_the_crash(self):
        firmware = build("m4f")
        document = report(saved(saves(firmware)["bad_store"]), "--elf", firmware.elf, "--strict")
        self.assertEqual(sorted(row["name"] for row in document["spans"]), ["bad_store", "inner", "outer"])


class Reading(unittest.TestCase):
    def test_the_backtraces_are_the_calls_in_the_source(self):
        for arguments in BUILDS:
            firmware = build(*arguments)
            for name, calls in (("bad_store", "bad_store inner outer main"), ("in_task", "bad_store inner outer"),
                                ("assertion", "assertion inner outer main"), ("survival", "survival inner outer main"),
                                ("hooked", "hooked inner outer main")):
                if name not in saves(firmware):
                    continue
                with self.subTest(build=arguments, crash=name):
                    found = backtrace(postmortem(saved(saves(firmware)[name]), firmware.elf))
                    start = found.index(calls.split()[0]) if name == "hooked" else 0
                    self.assertEqual(found[start:start + len(calls.split())], calls.split())

    def test_a_reported_crash_is_at_the_caller(self):
        for arguments in BUILDS:
            firmware = build(*arguments)
            hooked = (("store access fault", "bad_store") if firmware.processor == "rv32" else
                      ("crash reported by the firmware", "SVC_Handler"))
            for name, (reason, place) in (("assertion", ("crash reported by the firmware", "assertion")),
                                          ("hooked", hooked)):
                with self.subTest(build=arguments, crash=name):
                    document = postmortem(saved(saves(firmware)[name]), firmware.elf)
                    self.assertEqual((document["fault"]["reason"], document["threads"][0]["frames"][0]["function"]),
                                     (reason, place))
                    self.assertIn(f" in {place} (crashes.c:", document["fault"]["text"])

    def test_an_overflow_into_a_guard_gives_guesses(self):
        firmware = build("m4f")
        thread = postmortem(saved(saves(firmware)["guarded_task"]), firmware.elf)["threads"][0]
        calls = [(frame["function"], frame["guess"]) for frame in thread["frames"]]
        self.assertEqual(list(dict.fromkeys(calls)), [("recurse", True), ("inner", True), ("outer", True)])
        self.assertNotIn("overwritten", thread["note"])

    def test_any_one_line_may_be_lost(self):
        firmware = build("m4f")
        lines = saves(firmware)["bad_store"].splitlines(keepends=True)

        def read(lines):
            document = postmortem(saved(b"".join(lines)), firmware.elf, "--print", "memory.wanted[0]")
            return document["fault"], document["threads"], document["values"]

        whole = read(lines)
        self.assertEqual(whole[2][0]["value"], 1000)
        for at in range(12):
            damaged = lines[at][:20] + lines[at][20:].swapcase()
            self.assertEqual(read([*lines[:at], *([damaged] if at % 2 else []), *lines[at + 1:]]), whole)

    def test_both_copies_of_a_block_are_lost(self):
        firmware = build("m4f")
        lines = saves(firmware)["bad_store"].splitlines(keepends=True)

        def without(kind, position):
            lost = [block for block in map(block_of, lines) if block[0] == kind][position]
            return saved(b"".join(line for line in lines if block_of(line) != lost))

        document = postmortem(without(7, 0), firmware.elf)
        self.assertEqual(document["fault"]["address"], hex(BAD_ADDRESS))
        self.assertNotIn("bad_store", backtrace(document))
        self.assertRegex(" ".join(document["notes"]), r"\d+ bytes of the crash record's memory are lost")
        self.assertIn("some registers", " ".join(postmortem(without(6, 1), firmware.elf)["notes"]))
        self.assertIn("both copies", mtrace("postmortem", without(6, 0), "--elf", firmware.elf, status=1).stderr)

    def test_another_firmware_is_refused(self):
        log = saved(saves(build("m4f"))["bad_store"])
        self.assertIn("its build ID is", mtrace("postmortem", log, "--elf", build(*BUILDS[1]).elf, status=1).stderr)

    def test_ram_of_a_device_that_ran_on(self):
        firmware = build("m4", flags=("-O2", "-DHALTS", "-DONLY=survival"))
        with emulator(firmware) as board:
            board.wait_for("ready\n")
            ram = board.save_memory(*RAM["m4"])
        document = postmortem(ram, firmware.elf, "--print", "memory.wanted[0]", "--print", "memory.noise[599]")
        self.assertEqual(backtrace(document)[:4], ["survival", "inner", "outer", "main"])
        self.assertEqual([row["value"] for row in document["values"]], [1000, 599 * 0x01010101 & 0xFFFFFFFF])
        self.assertIn("ran on after the crash", " ".join(document["notes"]))

    def test_the_example(self):
        need("cmake", "arm-none-eabi-gcc", "qemu-system-arm")
        folder = scratch()
        run(FIRMWARE / "examples" / "run-in-qemu", "crash", folder)
        document = postmortem(folder / "serial.log", folder / "fw.elf", "--print", "config.gain")
        self.assertEqual(backtrace(document)[:5],
                         ["store_word", "settings_write", "handle_packet", "poll_radio", "main"])
        self.assertEqual(document["values"][0]["value"], 4)

    def test_the_frozen_samples(self):
        """They are of the example. Its disassembly showed the store at 0x8000172, and `config` at 0x2000002c."""
        for name, *options in ("crash-v1.log",), ("crash-v1.bin",), ("crash-v1.ram", "--base", "0x20000000"):
            with self.subTest(name):
                document = postmortem(DATA / name, build("m4f").elf, "--ignore-build-id", *options)
                self.assertEqual(document["fault"]["address"], hex(0x2000002C + 4 * 0x04000000))
                self.assertIn("0x8000172", json.dumps(document["threads"][0]).replace("0x08", "0x8"))


class Compiling(unittest.TestCase):
    def test_without_warnings_or_libraries(self):
        for processor, compiler, language in (("m0", "gcc", ("-x", "c++", "-std=c++11")),
                                              ("m4f", "clang", ("-std=c99", "-fstack-protector-all")),
                                              ("rv32", "clang", ("-x", "c++", "-std=c++11"))):
            for setting in "-DRAM_TRACE_RAM=0x20000000,0x4000", "-DRAM_TRACE_ENABLED=0":
                with self.subTest(processor=processor, setting=setting):
                    folder = scratch()
                    run(*compiler_command(processor, compiler), *STRICT, *language, setting, "-c",
                        FIRMWARE / "ram_trace.c", saved(HANDLER_SOURCE, "handler.c"), cwd=folder)
                    self.assertIn(" T HardFault_Handler\n", run("nm", folder / "handler.o").stdout)
                    self.assertEqual([line for line in run("nm", "-u", folder / "ram_trace.o").stdout.splitlines()
                                      if " U " in line and "__stack_chk" not in line and "__aeabi_unwind" not in line],
                                     [])

    def test_a_firmware_without_the_setting_has_none_of_it(self):
        folder = scratch()
        run(*compiler_command("m4", "gcc"), "-DRAM_TRACE_NOINIT=1", "-c", FIRMWARE / "ram_trace.c", cwd=folder)
        self.assertNotIn("crash", run("nm", folder / "ram_trace.o").stdout)


class Report(unittest.TestCase):
    def suggestion(self, *arguments, **options):
        _, found, command = mtrace("report", *arguments, **options).stderr.partition("backtraces, run: ")
        return shlex.split(command.splitlines()[0]) if found else None

    def test_it_names_the_command_for_each_form_of_the_record(self):
        for name in "crash-v1.log", "crash-v1.bin", "crash-v1.ram":
            path = shutil.copy(DATA / name, scratch() / "it's a crash")
            self.assertEqual(self.suggestion(path), ["mtrace", "postmortem", str(path), "--elf", "FIRMWARE.elf"])
        self.assertEqual(self.suggestion(stdin=(DATA / "crash-v1.log").read_bytes())[2], "FILE")
        self.assertIsNone(self.suggestion(DATA / "ring-v1.log"))
        self.assertIsNone(self.suggestion(DATA / "ring-v1.ram"))

    def test_when_the_crash_destroyed_the_ring(self):
        firmware = build("m4f")
        log = saved(saves(firmware)["recurse"])
        self.assertEqual(self.suggestion(log, "--elf", firmware.elf)[2:], [str(log), "--elf", str(firmware.elf)])
        firmware = build("m4", flags=("-O2", "-DHALTS", "-DONLY=recurse"))
        with emulator(firmware) as board:
            board.wait_for("ready\n")
            ram = board.save_memory(*RAM["m4"])
        self.assertEqual(self.suggestion(ram, status=1)[2], str(ram))
