"""Rings in RAM dumps, built here from ram_trace(5), and binary saves."""
import gzip
import random
import struct
import unittest

from scripted import EVENTS, WORKLOAD, edited, record, workload
from support import DATA, json_lines, mtrace, report, saved

RUNNING, SCHEDULED = 0x08, 0x02
STATE_AT, BUFFER_AT, CAPACITY = 0x40, 0x400, 8
A, B, C = 0x08000100, 0x08000202, 0x08000300


def enter(time, address):
    return [(time, address | 1)]


def leave(time, address):
    return [(time, address)]


def switch(time, old, new):
    return [(time, 0xF1000000 | old >> 8), (new, 0xF0000000 | old & 0xFF)]


def memory(slots, task=0, half_written=None, bits=16):
    """RAM after these slots were stored, and perhaps while one more was."""
    ram = bytearray(random.Random(5).randbytes(0x800))
    for at, slot in enumerate(slots + ([half_written] if half_written else [])):
        struct.pack_into("<II", ram, BUFFER_AT + at % CAPACITY * 8, *slot)
    laps, head = divmod(len(slots) - 1, CAPACITY)
    start = BUFFER_AT - STATE_AT
    continuations = sum(word >> 24 == 0xF0 for _, word in slots)
    struct.pack_into("<10IHBBI4BIB19s", ram, STATE_AT, 0xB7525401, start + (head + 1) * 8, start,
                     start + CAPACITY * 8, 2 * laps, continuations, 0, 1000000, 0, task, 0, bits,
                     RUNNING | SCHEDULED, 0x9E4D414E, 1, 19, 24, 0, 0x20000123, 0, b"worker")
    return bytes(ram)


def intel_hex(*pieces):
    def line(kind, address, data):
        body = struct.pack(">BHB", len(data), address, kind) + data
        return ":" + (body + bytes([-sum(body) & 0xFF])).hex().upper() + "\r\n"

    return "".join(line(4, 0, struct.pack(">H", base + at >> 16))
                   + line(0, base + at & 0xFFFF, data[at:at + 16])
                   for base, data in pieces for at in range(0, len(data), 16)) + line(1, 0, b"")


def stacks(document):
    return {row["track"]: (row["running"], [int(frame["name"], 16) for frame in row["frames"]])
            for row in document["stacks"]}


TWO_TASKS = enter(65530, A) + switch(65535, 0x20000123, 7) + enter(4, B) + enter(9, C)


class RamDumps(unittest.TestCase):
    def test_every_task_has_its_last_stack(self):
        path = saved(memory(TWO_TASKS, task=7))
        document = report(path)
        self.assertEqual(stacks(document), {"worker": (False, [A]), "task-7": (True, [C, B])})
        self.assertEqual([(row["name"], row["cpu_ns"]) for row in document["tracks"]],
                         [("worker", 5000), ("task-7", 10000)])
        self.assertRegex(mtrace("report", path).stdout, r"task-7 \(running\):\n +#0 +0x08000300")

    def test_every_way_to_save_it(self):
        ram = memory(TWO_TASKS, task=7)
        expected = report(saved(ram))
        for name, content in {
            "hex": intel_hex((0x2000FC00, ram)),
            "hex in utf-16": intel_hex((0x20000000, ram)).lower().encode("utf-16"),
            "two regions": intel_hex((0x10000400, ram[0x400:]), (0x10000000, ram[:0x100])),
            "gzip": gzip.compress(ram),
            "far in": bytes(3000001) + ram,
            "with an old save in it": workload().log.read_bytes() + ram,
        }.items():
            with self.subTest(name):
                self.assertEqual(report(saved(content)), expected)
        self.assertEqual(report(stdin=ram), expected)

    def test_a_halt_inside_a_write_over_the_oldest_event(self):
        calls = [slot for i in range(6) for slot in enter(10 * i, A) + leave(10 * i + 3, A)]
        path = saved(memory(calls, half_written=(calls[4][0], B | 1)))
        self.assertEqual([(event["ts_ns"], event["name"]) for event in json_lines("decode", path)],
                         [(time * 1000, "0x08000100") for time, _ in calls[5:]])
        document = report(path)
        self.assertEqual((document["quality"], document["health"]["overwritten_events"]), ("valid", 5))

    def test_a_halt_between_the_slots_of_a_switch(self):
        document = report(saved(memory(enter(1, A) + switch(2, 0x20000123, 7)[:1], task=0x20000123)))
        self.assertEqual((stacks(document), document["health"]["torn_events"]),
                         ({"worker": (True, [A])}, 1))

    def test_a_clock_of_32_bits_wraps(self):
        ticks = [2 ** 32 - 2, 2 ** 32 + 1, 2 ** 32 + 5, 2 ** 33 - 1, 2 ** 33, 2 ** 33 + 7]
        slots = [slot for i, tick in enumerate(ticks) for slot in (enter, leave)[i % 2](tick % 2 ** 32, A)]
        self.assertEqual([event["ts_ns"] for event in json_lines("decode", saved(memory(slots, bits=32)))],
                         [tick * 1000 for tick in ticks])

    def test_dumps_that_cannot_be_read(self):
        ram = memory(TWO_TASKS)
        for content, cause in ((ram[:0x410], "not all in the dump"), (ram[0x100:], "whole ring"),
                               (ram[:0x44] + b"\xff" * 4 + ram[0x48:], "overwritten"),
                               (intel_hex((0, ram[0x100:])), "no ring in this memory"),
                               (intel_hex((0, ram)).replace(":10001000", ":10001100"), ":4: ")):
            with self.subTest(cause):
                self.assertIn(cause, mtrace("report", saved(content), status=1).stderr)

    def test_the_frozen_sample(self):
        self.assertEqual(stacks(report(DATA / "ring-v1.ram")),
                         {"worker": (False, [A]), "task-7": (True, [C, B])})


BINARY = WORKLOAD + "void scenario(void) { loop(); ram_trace_stop(); ram_trace_export_binary(print, 0); }"


class BinarySaves(unittest.TestCase):
    def test_the_same_events_in_less_space(self):
        def times(recording):
            return [(event["ts_ns"], event["name"]) for event in json_lines("decode", *recording.args)]

        self.assertEqual(times(record(BINARY)), times(workload()))
        self.assertLess(record(BINARY).log.stat().st_size, EVENTS * 8)

    def test_a_lost_packet_costs_its_blocks_only(self):
        data = record(BINARY).log.read_bytes()
        document = report(*edited(record(BINARY), b"noise" + data[:1000] + data[1020:]).args)
        self.assertIn(document["health"]["bad_blocks"], (1, 2))
        self.assertEqual(document["events"] + document["health"]["lost_events"], EVENTS)

    def test_the_frozen_sample(self):
        document = report(DATA / "ring-v1.bin")
        self.assertEqual((document["quality"], document["events"]), ("valid", EVENTS))
