"""Where `record` gets its bytes: serial ports, played by pseudo-terminals; commands; pipes and files."""
import fcntl
import os
import random
import signal
import struct
import sys
import termios
import time
import unittest
from pathlib import Path

from live import Device, Recorder, is_running, pids_in, record, wait_until
from support import DATA, need_native, report, saved, scratch

EVERY_BYTE = bytes(range(256)) + random.Random(1).randbytes(100_000)
DUMP = (DATA / "ring-v1.log").read_bytes()
OFTEN = ("--checkpoint", "20ms")
TCGETS2 = 0x802C542A  # on x86, Arm and RISC-V


def is_raw(device):
    return not termios.tcgetattr(device.near)[3] & termios.ICANON


def baud_of(device):
    return struct.unpack_from("2I", fcntl.ioctl(device.near, TCGETS2, bytes(44)), 36)


class Ports(unittest.TestCase):
    def test_every_byte_passes_at_any_rate(self):
        for options, baud in ((), 115200), (("--baud", 250001), 250001), (("--baud", 12000000), 12000000):
            with self.subTest(baud), Device() as device:
                if options:
                    need_native("a rate without a name")
                settings = termios.tcgetattr(device.near)
                settings[0] |= termios.IXOFF | termios.ISTRIP
                settings[2] |= termios.CSTOPB | termios.CRTSCTS
                termios.tcsetattr(device.near, termios.TCSANOW, settings)
                with Recorder(device.path, *options) as recorder:
                    recorder.wait_until(lambda: is_raw(device), "raw mode")
                    self.assertEqual(baud_of(device), (baud, baud))
                    wanted = termios.CS8 | termios.CLOCAL
                    self.assertEqual(termios.tcgetattr(device.near)[2] & (wanted | termios.CSTOPB | termios.CRTSCTS),
                                     wanted)
                    device.write(EVERY_BYTE)
                    self.assertEqual(recorder.interrupt().raw(), EVERY_BYTE)
                    self.assertFalse(device.has_input(), "something was echoed")

    def test_bytes_that_were_waiting_are_kept(self):
        with Device(raw=True) as device:
            device.write(b"early\n")
            self.assertEqual(record(device.path, "--duration", "50ms").raw(), b"early\n")

    def test_unplugging_is_an_outage(self):
        link = scratch() / "ttyUSB0"
        first = Device(raw=True)
        link.symlink_to(first.path)
        with Recorder(link, "--baud", 9600, *OFTEN) as recorder, Device() as second:
            with first:
                first.write(DUMP)
                recorder.wait_for(received_bytes=len(DUMP))
                link.unlink()
            recorder.wait_for(outages=1)
            link.symlink_to(second.path)
            recorder.wait_until(lambda: is_raw(second), "reconnecting")
            self.assertEqual(baud_of(second), (9600, 9600))
            second.write(DUMP)
            info = recorder.interrupt().info()
        self.assertEqual((info["state"], info["dumps"], info["outages"]), ("ready", 2, 1))
        self.assertEqual(recorder.raw(), DUMP * 2)
        document = report(recorder.folder)
        self.assertEqual((document["health"]["outages"], document["events"]), (1, report(saved(DUMP))["events"]))

    def test_it_stops_while_the_port_is_away_and_takes_no_other_terminal(self):
        device = Device(raw=True)
        with Recorder(device.path, *OFTEN) as recorder:
            with device:
                device.write(b"one\n")
                recorder.wait_for(received_bytes=4)
            recorder.wait_for(outages=1)
            with Device() as newcomer:
                self.assertNotEqual(newcomer.path, device.path)
            self.assertEqual(recorder.interrupt().raw(), b"one\n")

    def test_a_second_recorder_is_refused(self):
        with Device() as device, Recorder(device.path) as first:
            first.wait_until(lambda: is_raw(device), "raw mode")
            self.assertIn("another program has locked the port", record(device.path, "--baud", 300, status=1).said())
            self.assertEqual(baud_of(device), (115200, 115200))

    def test_lines_are_sent_in_order_again_and_again(self):
        with Device() as device, Recorder(device.path, "--send", "a, b", "--send", "c", "--every", "300ms") as recorder:
            self.assertEqual([device.read_line() for _ in range(6)], [b"a, b\r\n", b"c\r\n"] * 3)
            recorder.interrupt()

    def test_a_line_waits_for_the_answer_before_it(self):
        with Device() as device, Recorder(device.path, "--send", "a", "--send", "b"):
            heard, times, answered = b"", [time.monotonic()], 0
            while answered < 100 and b"b" not in heard:
                if device.has_input(0.005):
                    heard += os.read(device.far, 1)
                if heard:
                    device.write(b"x" * 100)
                    answered += 1
                times.append(time.monotonic())
            if b"b" in heard:  # right only if a busy machine made this device pause
                self.assertGreater(max(after - before for before, after in zip(times, times[2:])), 0.09)
            while heard.count(b"\n") < 2:
                heard += device.read_line()
            self.assertEqual(heard, b"a\r\nb\r\n")

    def test_a_device_that_is_never_quiet_gets_its_line(self):
        with Device(raw=True) as device, Recorder(device.path, "--send", "a") as recorder:
            recorder.wait_until(lambda: device.write(b".") or device.has_input(), "the line")
            self.assertEqual(device.read_line(), b"a\r\n")

    def test_wrong_requests(self):
        file = saved("text\n")
        for arguments, status, text in (
                ((file, "--baud", 9600), 2, "--baud is for a serial port"),
                (("--baud", 9600, "--", "true"), 2, "--baud is for a serial port"),
                ((file, "--send", "a"), 2, "--send needs a serial port, a TCP server or a command"),
                (("--send", "a"), 2, "standard input is none of these"),
                ((file.parent,), 1, "name a file"),
                ((file.parent / "ttyUSB9",), 1, "ttyUSB9: cannot open"),
                (("--", file.parent / "absent"), 1, "absent: cannot run it: No such file"),
                (("--", file), 1, "check that it is executable")):
            with self.subTest(arguments):
                self.assertIn(text, record(*arguments, status=status).said())


class Streams(unittest.TestCase):
    def test_a_file(self):
        self.assertEqual(record(saved(EVERY_BYTE)).raw(), EVERY_BYTE)

    def test_a_fifo_waits_for_its_writer(self):
        fifo = scratch() / "fifo"
        os.mkfifo(fifo)
        with Recorder(fifo, *OFTEN) as recorder:
            recorder.wait_for(duration_ns=1)
            fifo.write_bytes(EVERY_BYTE)
            self.assertEqual(recorder.finish().raw(), EVERY_BYTE)

    def test_standard_input_is_drained_and_stays_blocking(self):
        ours, theirs = os.pipe()
        with open(ours, "rb") as reading, open(theirs, "wb", 0) as writing, Recorder(stdin=reading) as recorder:
            writing.write(EVERY_BYTE)
            self.assertTrue(os.get_blocking(ours))
            self.assertEqual(recorder.interrupt().raw(), EVERY_BYTE)


class Commands(unittest.TestCase):
    def assert_gone(self, pids):
        wait_until(lambda: not any(map(is_running, pids)), f"the end of {pids}")

    def test_its_arguments_and_streams(self):
        with saved("not for the command\n").open() as ours:
            recorder = record("--", "sh", "-c", 'cat; printf "%s|" "$@"; echo aside >&2', "sh", "a b", "$HOME", "",
                              stdin=ours)
        self.assertEqual(recorder.raw(), b"a b|$HOME||")
        self.assertIn("aside\n", recorder.said())

    def test_it_inherits_no_descriptor_and_no_signal_setting(self):
        self.assertEqual(record("--images", "sleep 600", "--", "sh", "-c", "ls /proc/$$/fd; :").raw(), b"0\n1\n2\n")
        status = record("--", "cat", "/proc/self/status").raw().decode()
        masks = dict(line.split(":\t") for line in status.splitlines() if line.startswith("Sig"))
        self.assertEqual([int(masks[key], 16) % 2**31 for key in ("SigIgn", "SigBlk")], [0, 0])

    def test_its_failure_is_reported_and_its_output_kept(self):
        for script, text in ("exit 7", "exited with status 7"), ("kill -9 $$", "was killed by signal 9"):
            with self.subTest(script), Recorder("--", "sh", "-c", f"echo last; {script}") as recorder:
                recorder.finish(status=1)
                self.assertIn(text, recorder.said())
                self.assertEqual((recorder.raw(), recorder.info()["state"]), (b"last\n", "ready"))

    def test_lines_go_to_its_input(self):
        recorder = record("--send", "a", "--send", "b", "--every", "20ms", "--", "head", "-n", 5)
        self.assertEqual(recorder.raw(), b"a\nb\na\nb\na\n")

    def test_ctrl_c_keeps_its_final_output(self):
        script = ("import os, sys, time\n"
                  "try:\n  print(os.getpgrp() == os.getpid(), flush=True); time.sleep(600)\n"
                  "except KeyboardInterrupt:\n  print('x' * 500000); sys.exit(130)")
        with Recorder(*OFTEN, "--", sys.executable, "-c", script) as recorder:
            recorder.wait_for(received_bytes=5)
            self.assertEqual(recorder.interrupt().raw(), b"True\n" + b"x" * 500000 + b"\n")
        self.assertNotIn("status 130", recorder.said())

    def test_one_that_will_not_stop_is_killed(self):
        pids = scratch() / "pids"
        script = f"trap '' INT; trap 'echo term' TERM; echo $$ >{pids}; while :; do sleep 600; done"
        with Recorder("--", "sh", "-c", script) as recorder:
            started = pids_in(pids)
            self.assertEqual(recorder.interrupt().raw(), b"term\n")
        self.assert_gone(started)

    def test_a_grandchild_that_holds_the_pipe_is_ended(self):
        self.assert_gone([int(record("--", "sh", "-c", "sleep 600 & echo $!").raw())])

    def test_a_daemon_that_holds_the_pipe_does_not_hold_the_recorder(self):
        script = "import subprocess; print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid)"
        recorder = record("--", sys.executable, "-c", script)
        os.kill(int(recorder.raw()), signal.SIGKILL)
        self.assertEqual(recorder.info()["state"], "ready")

    def test_closing_its_output_ends_it(self):
        self.assert_gone([int(record("--", "sh", "-c", "echo $$; exec sleep 600 >&-").raw())])

    def test_nothing_outlives_a_killed_recorder(self):
        for kill in os.kill, os.killpg:
            folder = scratch()
            source, helper = (f"trap '' INT TERM HUP; sleep 600 & echo $$ $! >{folder / name}; wait" for name in "ab")
            with self.subTest(kill.__name__), Recorder("--images", helper, "--", "sh", "-c", source) as recorder:
                pid = recorder.process.pid
                family = pids_in(folder / "a") + pids_in(folder / "b")
                family += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
                self.assertTrue(all(map(is_running, family)))
                kill(pid, signal.SIGKILL)
                self.assert_gone(family)
