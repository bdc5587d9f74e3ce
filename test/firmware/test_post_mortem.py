"""Firmware that crashes, or is halted, in QEMU: what a RAM dump and the next boot can tell."""
import unittest

from support import json_lines, report
from target import SOURCES, Emulator, build

RAM = (0x20000000, 128 * 1024)
LAST_STACKS = {"first": (True, ["copy_payload", "parse_packet", "receive", "radio_task"]),
               "second": (False, ["wait_for_flash", "write_record", "logger_task"])}


def with_switcher(name, *flags):
    return build("stm32f4", [SOURCES / "switcher.c"], [SOURCES / name], flags)


def stacks(document):
    return {stack["track"]: (stack["running"], [frame["name"] for frame in stack["frames"]])
            for stack in document["stacks"] if stack["frames"] or stack["running"]}


class HardFault(unittest.TestCase):
    def test_from_a_ram_dump(self):
        elf = with_switcher("crash.c", "-DRAM_TRACE_NOINIT=1")
        with Emulator("stm32f4", elf) as emulator:
            emulator.wait_for("faulted")
            dump = emulator.save_memory(*RAM)
        self.assertEqual(stacks(report(dump, "--elf", elf, "--strict")), LAST_STACKS)

    def test_after_a_reset(self):
        elf = with_switcher("crash.c", "-DRAM_TRACE_NOINIT=1", "-DREBOOT")
        with Emulator("stm32f4", elf) as emulator:
            log = emulator.wait_for("recovered")
        self.assertEqual(stacks(report(log, "--elf", elf, "--strict")), LAST_STACKS)


class Halted(unittest.TestCase):
    def test_a_dump_at_any_moment_is_valid(self):
        elf = with_switcher("endless.c")
        with Emulator("stm32f4", elf) as emulator:
            emulator.wait_for("wrapped")
            dumps = [emulator.save_memory(*RAM) for _ in range(20)]
        self.assertGreater(len({dump.read_bytes() for dump in dumps}), 1)
        for dump in dumps:
            document = report(dump, "--elf", elf, "--strict")
            self.assertEqual((document["quality"], document["health"]["stack_mismatches"]), ("valid", 0))
            self.assertGreater(document["health"]["overwritten_events"], 0)
            # A function's name starts with that of the only task that calls it.
            calls = [event for event in json_lines("decode", dump, "--elf", elf)
                     if event.get("name", "").startswith(("first_", "second_"))]
            self.assertGreater(len(calls), 50)
            self.assertEqual([call["track"] for call in calls],
                             [call["name"].split("_")[0] for call in calls])
