"""Preemptive firmware streams 1,000 times its ring's size out of QEMU, and counts what it recorded.

QEMU's clock counts instructions, and stands still while the UART waits for the host. A loaded
machine therefore changes nothing that the firmware can see."""
import contextlib
import functools
import re
import socket
import subprocess
import unittest

from live import Device, Recorder
from rtt_host import Probe
from scripted import FIRMWARE
from support import by_name, mtrace, need, report, run, saved, scratch
from target import BOARDS, SOURCES, Emulator, build

SLOTS = 64
SPANS = ("first_branch", "first_leaf", "second_branch", "second_leaf", "tick", "nested")
BINARY, TEXT = "-DENCODING=RAM_TRACE_BINARY", "-DENCODING=RAM_TRACE_TEXT"
SHORT = "-DRINGS=100U"


@functools.cache
def tracer():
    board, target = BOARDS["stm32f4"], scratch() / "ram_trace.o"
    need(board.compiler)
    run(board.compiler, *board.flags, "-O2", "-ffreestanding", "-c", FIRMWARE / "ram_trace.c", "-o", target)
    return target


@functools.cache
def firmware(*flags):
    return build("stm32f4", [SOURCES / "switcher.c"], [SOURCES / "streamer.c"],
                 ("-Wl,--wrap=ram_trace_isr_enter,--wrap=ram_trace_task_switch", *flags), tracer())


@contextlib.contextmanager
def running(elf, *uart, **options):
    need("qemu-system-arm")
    with subprocess.Popen([*BOARDS["stm32f4"].qemu, "-icount", "shift=3,sleep=off", "-display", "none",
                           "-monitor", "none", "-kernel", elf, *uart], stdin=subprocess.DEVNULL, **options) as qemu:
        try:
            yield
        finally:
            qemu.kill()


def over_a_pty(elf):
    with Device() as device, Recorder(device.path, "--elf", elf, "--dumps", 1) as recorder:
        recorder.wait_for(received_bytes=0)  # it has opened the port
        with running(elf, "-serial", "stdio", stdout=device.far):
            return recorder.finish()


def over_tcp(elf):
    with socket.create_server(("127.0.0.1", 0)) as server, \
            running(elf, "-chardev", f"socket,id=uart,fd={server.fileno()},server=on,wait=on",
                    "-serial", "chardev:uart", pass_fds=[server.fileno()], stderr=subprocess.DEVNULL), \
            Recorder(f"tcp://127.0.0.1:{server.getsockname()[1]}", "--elf", elf, "--dumps", 1) as recorder:
        return recorder.finish()


def own_counts(log):
    line = re.search(rb"\ncounts (.*)\n", log)[1].decode()
    return {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", line)}


def own_events(own):
    return 2 * sum(own[name] for name in SPANS) + own["switches"]


class Streaming(unittest.TestCase):
    def check(self, log, *source, rings=1000):
        own = own_counts(log)
        self.assertGreaterEqual(own_events(own), rings * SLOTS)
        self.assertGreater(own["nested"], rings / 10)
        document = report(*source, "--strict")
        self.assertEqual((document["quality"], document["health"]["elf"]), ("valid", "match"))
        self.assertEqual(document["events"], own_events(own))
        self.assertEqual({row["name"]: row["calls"] for row in document["spans"]}, {name: own[name] for name in SPANS})
        self.assertEqual(sum(track["cpu_ns"] for track in document["tracks"]), document["duration_ns"])
        stacks = mtrace("export", *source, "--format", "folded", "-o", "-").stdout
        self.assertNotRegex(stacks, r"first.*second|second.*first|leaf;")
        self.assertRegex(stacks, r"second(;second_branch){4};second_leaf ")
        return own

    def check_capture(self, recorder, **options):
        info = recorder.info()
        self.assertEqual((info["state"], info["damaged_dumps"], info["outages"]), ("ready", 0, 0))
        return self.check(recorder.raw(), recorder.folder, **options)

    def test_binary_over_a_pty(self):
        self.check_capture(over_a_pty(firmware(BINARY)))

    def test_text_over_a_pty(self):
        self.check_capture(over_a_pty(firmware(TEXT)))

    def test_binary_over_tcp(self):
        self.check_capture(over_tcp(firmware(BINARY)))

    def test_text_over_tcp(self):
        self.check_capture(over_tcp(firmware(TEXT)))

    def test_a_sink_that_often_refuses(self):
        for encoding in (BINARY, TEXT):
            own = self.check_capture(over_tcp(firmware(encoding, "-DREFUSES", SHORT)), rings=100)
            self.assertGreater(own["refused"], 100)

    def test_an_overflow_is_counted_exactly(self):
        recorder = over_tcp(firmware(BINARY, "-DBURSTS", SHORT))
        own = own_counts(recorder.raw())
        document = report(recorder.folder)
        dropped = document["health"]["dropped_events"]
        self.assertGreater(dropped, 5 * SLOTS)
        self.assertEqual(document["events"] + dropped, own_events(own))
        self.assertEqual(document["health"]["bad_blocks"], 0)
        self.assertGreater(document["missing_ns"], 0)
        for name in SPANS:
            self.assertLessEqual(by_name(document["spans"])[name]["calls"], own[name])

    def test_rtt(self):
        elf = firmware(BINARY, "-DRTT", SHORT)
        with Probe(elf) as probe:
            stream = probe.read_channel_until("done\n")
        self.check(probe.log.read_bytes(), saved(stream), "--elf", elf, rings=100)

    def test_an_itm_that_stalls_and_is_switched_off(self):
        for encoding in (BINARY, TEXT):
            elf = firmware(encoding, "-DITM", SHORT)
            with Emulator("stm32f4", elf) as emulator:
                log = emulator.wait_for("done\n").read_bytes()
            own = self.check(log, saved(log[:log.rindex(b"\ncounts ")]), "--elf", elf, rings=100)
            self.assertGreater(own["refused"], 10)
