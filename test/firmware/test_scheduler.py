"""Planted faults on the tests' own scheduler in QEMU: each is found and named, and nothing else is."""
import functools
import json
import re
import unittest

from scripted import FIRMWARE
from support import by_name, mtrace, need, report, run, scratch
from target import BOARDS, SOURCES, Emulator, build


@functools.cache
def tracer():
    board = BOARDS["stm32f4"]
    need(board.compiler)
    target = scratch() / "ram_trace.o"
    run(board.compiler, *board.flags, "-O2", "-ffreestanding", "-c", FIRMWARE / "ram_trace.c", "-o", target)
    return target


@functools.cache
def planted(fault, slots=12000):
    """Returns mtrace's arguments for the saved trace, and for a dump of the RAM."""
    elf = build("stm32f4", [SOURCES / "scheduler.c"], [SOURCES / "planted.c"],
                (f"-DFAULT={fault}", f"-DSLOTS={slots}"), tracer())
    with Emulator("stm32f4", elf) as emulator:
        return (emulator.wait_for("ready\n"), "--elf", elf), (emulator.save_memory(0x20000000, 128 << 10), "--elf", elf)


class Healthy(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.args = planted("NONE")[0]
        cls.document = report(*cls.args, "--strict")
        cls.tracks = by_name(cls.document["tracks"])

    def test_there_is_no_finding(self):
        self.assertEqual(self.document["findings"], [])
        self.assertEqual(self.document["heap"]["peak_bytes"], 48)

    def test_the_response_time_is_what_the_firmware_measures(self):
        measured = re.search(r"responses (\d+) mean (\d+) max (\d+)", self.args[0].read_text())
        count, mean_ns, max_ns = map(int, measured.groups())
        response = self.tracks["control"]["response"]
        # Its first run, from its creation to its first wait, answers no tick.
        self.assertEqual(response["count"], count + 1)
        self.assertAlmostEqual(response["max_ns"], max_ns, delta=max_ns * 0.02)
        self.assertAlmostEqual(response["mean_ns"] * (count + 1) / count, mean_ns, delta=mean_ns * 0.02)

    def test_two_tasks_at_one_address(self):
        for name, work_ns in (("ota", 2_000_000), ("scan", 3_000_000)):
            self.assertAlmostEqual(self.tracks[name]["cpu_ns"], work_ns, delta=work_ns * 0.05)
        self.assertEqual(self.tracks["ota"]["id"], self.tracks["scan"]["id"])

    def test_priorities_and_stacks(self):
        for name, priority in {"idle": 0, "ota": 2, "logger": 3, "ui": 4, "control": 5}.items():
            track = self.tracks[name]
            self.assertEqual((track["priority"], track["stack_size"]), (priority, 768))
            self.assertTrue(64 <= track["stack_used"] < 400, track)


class Faults(unittest.TestCase):
    def check(self, args, kind, *names):
        findings = report(*args)["findings"]
        self.assertEqual([finding["kind"] for finding in findings], [kind], findings)
        for name in names:
            self.assertIn(name, findings[0]["text"])
        return findings[0]

    def test_priority_inversion(self):
        finding = self.check(planted("INVERSION")[0], "priority_inversion", "control", "bus", "logger", "ui")
        # The write needs 24 ms. It gets 13.5 of them before `control` waits, and `ui` then takes another 6.
        self.assertAlmostEqual(finding["dur_ns"], 16_500_000, delta=500_000)

    def test_why_names_the_inversion(self):
        args = *planted("INVERSION")[0], "read_sensor"
        answer = json.loads(mtrace("why", "--format=json", *args).stdout)
        self.assertEqual([(finding["kind"], finding["object"]) for finding in answer["findings"]],
                         [("priority_inversion", "bus")])
        holder, intruder = answer["causes"][:2]
        self.assertEqual([(cause["kind"], cause["track"]) for cause in (holder, intruder)],
                         [("running", "logger"), ("preempted", "ui")])
        self.assertAlmostEqual(holder["dur_ns"], 10_500_000, delta=500_000)
        self.assertAlmostEqual(intruder["dur_ns"], 6_000_000, delta=300_000)
        self.assertEqual({tuple(piece["via"]) for piece in answer["path"] if piece["track"] == "ui"},
                         {("bus", "logger")})
        text = mtrace("why", *args).stdout
        for words in "in read_sensor for 'bus'", "'logger' ran in flash_write", "Priority inversion":
            self.assertIn(words, text)

    def test_why_blames_only_the_holder_when_it_inherits(self):
        answer = json.loads(mtrace("why", "--format=json", *planted("INHERITANCE")[0], "read_sensor").stdout)
        self.assertEqual(answer["findings"], [])
        self.assertEqual(answer["causes"][0]["track"], "logger")
        self.assertNotIn("ui", [cause["track"] for cause in answer["causes"]])

    def test_inheritance_cures_it(self):
        self.assertEqual(report(*planted("INHERITANCE")[0])["findings"], [])

    def test_deadlock(self):
        self.check(planted("DEADLOCK")[0], "deadlock", "radio", "storage", "spi", "flash")

    def test_a_deadlock_that_the_ring_has_overwritten(self):
        for args in planted("DEADLOCK", 600):
            self.assertNotIn("transfer", mtrace("decode", *args).stdout)
            self.check(args, "deadlock", "radio", "storage", "spi", "flash")

    def test_leak(self):
        args = planted("LEAK")[0]
        self.check(args, "heap_growth", "parse")
        self.assertEqual([(row["function"], row["count"], row["bytes"]) for row in report(*args)["heap"]["live"]],
                         [("parse", 50, 50 * 48)])

    def test_starvation(self):
        self.check(planted("STARVATION")[0], "starvation", "housekeeping", "poller")

    def test_a_stuck_task(self):
        self.check(planted("STUCK")[0], "long_wait", "modem", "reply")

    def test_a_full_queue(self):
        self.check(planted("FULL_QUEUE")[0], "full_queue", "readings")
