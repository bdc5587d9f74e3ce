"""Two cores in QEMU: one image whose tasks move between the cores, and an image for each core."""
import unittest

from support import by_name, json_lines, report, saved
from target import BOARDS, BOARDS_FOLDER, SOURCES, Emulator, build

BOARD = "rv32_virt"
FOLDER = SOURCES / "rv32"
SECOND_START = "0x80070000"
TICK_NS = 100
WORKERS = ("red", "green", "blue")


def build_for_two(source, *flags):
    return build(BOARD, [FOLDER / "two_cores.c"], [FOLDER / source], flags=(*BOARDS[BOARD].port, *flags))


def run_two(elf, second, *last_lines):
    """Returns the log. `second` tells QEMU's loader how to start core 1."""
    options = ("-smp", "2", "-no-reboot", "-no-shutdown", "-device", f"loader,{second},cpu-num=1")
    with Emulator(BOARD, elf, options) as emulator:
        for line in last_lines:
            emulator.wait_for(line)
        return emulator.log


class Saved(unittest.TestCase):
    ROUNDS = 20
    FLAGS = ("-DSLOTS=8000",)

    @classmethod
    def setUpClass(cls):
        elf = build_for_two("migrating.c", "-DRAM_TRACE_CORES=2", f"-DROUNDS={cls.ROUNDS}", *cls.FLAGS,
                            f"-Wl,--section-start=.second={SECOND_START}")
        log = run_two(elf, f"addr={SECOND_START}", "ready\n")
        cls.input = log, "--elf", elf, "--strict"
        cls.document = report(*cls.input)
        lines = (line.split() for line in log.read_bytes().split(b"\n") if line.startswith(b"figure "))
        cls.own = {(name.decode(), figure.decode()): int(value) for _, name, figure, value in lines}

    def test_every_call_is_counted_once(self):
        jobs = len(WORKERS) * self.ROUNDS
        first, second = self.own["0", "interrupts"], self.own["1", "interrupts"]
        self.assertEqual({row["name"]: row["calls"] for row in self.document["spans"]},
                         {"job": jobs, "step": 5 * jobs, "on_timer": first + second,
                          "timer": first, "timer (core 1)": second})
        self.assertEqual({row["estimated_calls"] for row in self.document["spans"]}, {0})

    def test_a_call_that_moves_is_one_valid_call(self):
        rows = json_lines("query", *self.input, """
            SELECT t.name, count(*) AS jobs, sum(s.quality = 'valid' AND s.depth = 0) AS valid,
                sum((SELECT cpu FROM sched WHERE utid = t.utid AND ts <= s.ts ORDER BY ts DESC LIMIT 1) !=
                    (SELECT cpu FROM sched WHERE utid = t.utid AND ts <= s.ts + s.dur ORDER BY ts DESC LIMIT 1)
                ) AS moved
            FROM slice s JOIN thread_track k ON k.id = s.track_id JOIN thread t USING (utid)
            WHERE s.name = 'job' GROUP BY t.name""")
        self.assertEqual(by_name(rows), {name: {"name": name, "jobs": self.ROUNDS, "valid": self.ROUNDS,
                                                "moved": self.own[name, "moved_jobs"]} for name in WORKERS})
        self.assertGreater(min(row["moved"] for row in rows), self.ROUNDS // 10)

    def test_cpu_times_add_up_to_two_cores(self):
        self.assertEqual(self.document["missing_ns"], 0)
        self.assertEqual(sum(track["cpu_ns"] for track in self.document["tracks"]), 2 * self.document["duration_ns"])

    def test_cpu_times_are_the_firmwares_own(self):
        tracks = by_name(self.document["tracks"])
        for name in (*WORKERS, "sender"):
            own = self.own[name, "ticks"] * TICK_NS
            self.assertAlmostEqual(tracks[name]["cpu_ns"], own, delta=own * 0.02, msg=name)

    def test_each_core_has_its_own_track_for_an_interrupt(self):
        interrupts = by_name(self.document["interrupts"])
        self.assertEqual({name: row["count"] for name, row in interrupts.items()},
                         {"timer": self.own["0", "interrupts"], "timer (core 1)": self.own["1", "interrupts"]})
        for core, name in (("0", "timer"), ("1", "timer (core 1)")):
            # The firmware's account also has a part of the hooks that enter the interrupt.
            own = self.own[core, "ticks"] * TICK_NS
            self.assertTrue(own * 0.9 < interrupts[name]["cpu_ns"] < own * 1.05, (own, interrupts[name]))


class Streamed(Saved):
    """The events fill each core's ring of 300 slots several times."""
    ROUNDS = 80
    FLAGS = ("-DSLOTS=600", "-DENCODING=RAM_TRACE_BINARY")


class ImagePerCore(unittest.TestCase):
    ROUNDS = 300

    def check(self, *flags):
        script = (BOARDS_FOLDER / BOARDS[BOARD].script).read_text().replace("0x800", "0x801")
        moved = ("-L", saved(script, BOARDS[BOARD].script).parent)
        flags = ("-O1", f"-DROUNDS={self.ROUNDS}", *flags)
        first = build_for_two("image_per_core.c", "-DRAM_TRACE_CORE=0", *flags)
        second = build_for_two("image_per_core.c", "-DRAM_TRACE_CORE=1", *flags, *moved)
        log = run_two(first, f"file={second}", "motor ready\n", "radio ready\n")
        for elf, name, calls in ((first, "motor", self.ROUNDS), (second, "radio", self.ROUNDS + 1)):
            document = report(log, "--elf", elf)
            self.assertEqual(by_name(document["spans"])[name]["calls"], calls)
            self.assertEqual(sorted((row["calls"], row["estimated_calls"]) for row in document["spans"]),
                             [(self.ROUNDS, 0), (self.ROUNDS + 1, 0)])
            self.assertEqual([document["health"][key] for key in ("bad_blocks", "lost_events", "dropped_events")],
                             [0, 0, 0])
            self.assertEqual(len(document["tracks"]), 2)
            # The cores work at the same time, so neither is taken for a later dump.
            self.assertLess(document["missing_ns"], document["duration_ns"] / 2)

    def test_saves_that_are_interleaved(self):
        self.check()

    def test_streams_that_are_interleaved(self):
        self.check("-DSLOTS=100", "-DENCODING=RAM_TRACE_TEXT")
