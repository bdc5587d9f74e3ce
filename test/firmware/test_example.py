"""The examples without an RTOS, compiled for a Cortex-M4 and run in QEMU."""
import os
import select
import subprocess
import unittest

from scripted import FIRMWARE
from support import DATA, by_name, json_lines, mtrace, need, report, run, saved, scratch

# 48 turns, two channels, telemetry every 4th turn, recalibration every 16th.
CALLS = {"control_step": 48, "read_channel": 96, "telemetry_step": 12, "recalibrate": 3,
         "flash_write_word": 6, "wait_for_bus": 96 + 48 + 12 + 6, "clamp": 48 * 2 + 3}


def build_and_run(*options, example="bare-metal"):
    need("cmake", "arm-none-eabi-gcc", "qemu-system-arm")
    folder = scratch()
    run(FIRMWARE / "examples" / "run-in-qemu", example, folder, *options)
    return folder / "serial.log", folder / "fw.elf"


def counts(document):
    return {name: by_name(document["spans"])[name]["calls"] for name in CALLS}


class Example(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.log, cls.elf = build_and_run()

    def test_its_profile(self):
        document = report(self.log, "--elf", self.elf, "--strict")
        self.assertEqual(counts(document), CALLS)
        self.assertEqual((document["health"]["elf"], document["elf_checked_by"]), ("match", "build_id"))
        self.assertGreaterEqual(len(document["spans"]), 25)
        self.assertEqual(document["spans"][0]["name"], "sort_table")
        self.assertAlmostEqual(document["duration_ns"], 47.5e6, delta=1e6)
        self.assertGreater(document["bench"]["capture_cycles_per_event"], 0)

    def test_its_events(self):
        events = json_lines("decode", self.log, "--elf", self.elf)
        self.assertEqual(max(event.get("depth", 0) for event in events), 5)
        self.assertEqual([event["name"] for event in events if event["kind"] == "instant"],
                         ["recalibrating"] * 3)
        first = events[0]
        source = (FIRMWARE / "examples" / "workload.c").read_text().splitlines()
        self.assertTrue(first["file"].endswith("workload.c"))
        self.assertIn("void control_step(void)", source[first["line"] - 2:first["line"]])

    def test_another_build_is_known_by_its_id(self):
        _, other = build_and_run("-DCMAKE_BUILD_TYPE=MinSizeRel")
        done = mtrace("report", self.log, "--elf", other, "--strict", status=3)
        self.assertRegex(done.stderr, "its build ID is [0-9a-f]{40} and the firmware's is [0-9a-f]{40}")
        self.assertNotIn("control_step", done.stdout)

    def test_its_shell(self):
        qemu = subprocess.Popen(["qemu-system-arm", "-M", "netduinoplus2", "-icount", "shift=3,sleep=off",
                                 "-display", "none", "-monitor", "none", "-serial", "stdio",
                                 "-kernel", self.elf], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

        def more():
            self.assertTrue(select.select([qemu.stdout], [], [], 60)[0])
            return os.read(qemu.stdout.fileno(), 65536) or self.fail("QEMU ended")

        def answer_to(command):
            os.write(qemu.stdin.fileno(), command)
            text = b""
            while not text.endswith(b"\n> "):
                text += more()
            return text

        with qemu:
            try:
                answer_to(b"")
                self.assertIn(b"stopped", answer_to(b"trace status\r"))
                self.assertIn(b"uart", answer_to(b"trace sinks\r"))
                log = saved(answer_to(b"trace save uart\r"))
                self.assertIn(b"ok", answer_to(b"trace start\r"))
                self.assertIn(b"busy", answer_to(b"trace save uart\r"))
                answer_to(b"trace stop\r")
                os.write(qemu.stdin.fileno(), b"trace stream uart\r")
                stream = b""
                while stream.count(b"RTRACE:") < 50:
                    stream += more()
            finally:
                qemu.kill()
        self.assertGreater(by_name(report("--elf", self.elf, stdin=stream)["spans"])["control_step"]["calls"], 5)
        self.assertEqual(counts(report(log, "--elf", self.elf, "--strict")), CALLS)


class StreamingExample(unittest.TestCase):
    def test_a_ring_of_five_turns_gives_the_profile_of_48(self):
        log, elf = build_and_run("-DSTREAM_TURNS=48", example="streaming")
        self.assertEqual(counts(report(log, "--elf", elf, "--strict")), CALLS)

    def test_it_builds_for_each_probe_sink(self):
        need("cmake", "arm-none-eabi-gcc")
        folder = scratch()
        for link in ("rtt", "itm"):
            run("cmake", "-S", FIRMWARE / "examples" / "streaming", "-B", folder, f"-DSTREAM_OVER={link}",
                env={"PATH": os.environ["PATH"]})
            run("cmake", "--build", folder, env={"PATH": os.environ["PATH"]})
            self.assertIn(f" ram_trace_{link}_write", run("nm", folder / "fw.elf").stdout)


class FrozenSample(unittest.TestCase):
    def test_version_1_text(self):
        document = report(DATA / "ring-v1.log")
        self.assertEqual((document["quality"], document["events"]), ("valid", 2427))
        self.assertLessEqual(set(CALLS.values()), {row["calls"] for row in document["spans"]})
