"""The live table of `record`, as a terminal shows it."""
import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import unittest

from live import Device, info, wait_until
from schedules import contended, schedule
from scripted import WORKLOAD, Recording, edited, lines_of, record, workload
from support import ENVIRONMENT, MTRACE, report, saved, scratch
from test_ring_cores import STREAM, play, player


class Terminal:
    """Records a serial port with stderr on a terminal, and keeps the lines that are visible there."""

    def __init__(self, recording, *arguments, rows=24, columns=100, term="xterm"):
        self.device, self.window = Device(raw=True), Device()
        self.resize(rows, columns)
        self.folder = scratch() / "capture"
        self.output = b""
        self.process = subprocess.Popen(
            [MTRACE, "record", self.device.path, "--elf", recording.elf, "-o", self.folder, *arguments],
            stdin=subprocess.DEVNULL, stdout=self.window.near, stderr=self.window.near,
            env={**ENVIRONMENT, "TERM": term}, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.device.write(recording.log.read_bytes())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.device.__exit__()
        self.window.__exit__()

    def resize(self, rows, columns):
        fcntl.ioctl(self.window.far, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def lines(self):
        while select.select([self.window.far], [], [], 0)[0]:
            self.output += os.read(self.window.far, 65536)
        lines, row, column = [""], 0, 0
        for piece in re.findall(r"\x1b\[\d*[AJK]|[^\x00-\x1f]+|[\r\n]", self.output.decode(errors="replace")):
            if piece == "\r":
                column = 0
            elif piece == "\n":
                row += 1
                lines += [""] * (row + 1 - len(lines))
            elif piece[0] != "\x1b":
                lines[row] = lines[row][:column].ljust(column) + piece + lines[row][column + len(piece):]
                column += len(piece)
            elif piece[-1] == "A":
                row -= int(piece[2:-1])
            else:
                lines[row] = lines[row][:column]
                lines = lines[:row + 1] if piece[-1] == "J" else lines
        return "\n".join(lines).rstrip().split("\n")

    def wait_for(self, pattern):
        """Returns what is visible once it matches."""
        seen = []

        def matches():
            seen[:] = self.lines()
            assert self.process.poll() is None, seen
            return re.search(pattern, "\n".join(seen), re.M | re.S)
        wait_until(matches, (pattern, seen))
        return "\n".join(seen)

    def interrupt(self, status=0):
        self.process.send_signal(signal.SIGINT)
        wait_until(lambda: self.lines() and self.process.poll() is not None, "the end")
        assert self.process.returncode == status, self.lines()
        return self.lines()


class Table(unittest.TestCase):
    def test_functions_and_a_clean_end(self):
        with Terminal(workload()) as terminal:
            # `rare` has 1,600 us of its own in 3,012 us, and `leaf` 252 us.
            shown = terminal.wait_for(r" 53\.1% .* 403\.000 us +rare$.* 8\.4% [^\n]* 3\.000 us +leaf$")
            self.assertRegex(shown, r"Link +\S+ \w+/s, [\d.]+% of 115200 baud")
            self.assertIn("Losses  none", shown)
            left, = terminal.interrupt()
            self.assertRegex(left, r"^mtrace: .* is ready")

    def test_tasks_findings_and_budgets(self):
        with Terminal(contended(), "--budget=ui:response<=1ms", columns=200) as terminal:
            # `ui` runs for 6,000 of 7,035 us.
            shown = terminal.wait_for(r"85\.3% +ui$.*flash_write")
            self.assertRegex(shown, r"^mtrace: budget ui:response<=1ms: BROKEN[^\n]* in ui\n")
            self.assertIn("BROKEN  ui:response<=1ms: 1 time", shown)
            self.assertIn("Finding priority_inversion (1): ", shown)
            self.assertNotIn("Link", "".join(terminal.interrupt(status=3)))

    def test_recent_figures_beside_the_overall_ones(self):
        two = record("""void early(void) { WORK(300); } void late(void) { WORK(100); }
                        void scenario(void) { early(); SAVE(); puts("cut"); ram_trace_start(1); late(); SAVE(); }""")
        first, second = two.log.read_bytes().split(b"cut\n")
        with Terminal(edited(two, first)) as terminal:
            terminal.wait_for(r"100\.0% +100\.0% [^\n]* early")
            terminal.device.write(second)
            terminal.wait_for(r"100\.0% +25\.0% [^\n]* late\n +0\.0% +75\.0% [^\n]* early")

    def test_a_function_that_never_returns_is_busy_and_a_stream_stops_at_once(self):
        stuck = record("""void stuck(void) { WORK(900); ram_trace_tick();
                                             ram_trace_stream(print, NULL, RAM_TRACE_BINARY); exit(0); }
                          void early(void) { WORK(100); }
                          void scenario(void) { ram_trace_task_switch(1); early(); stuck(); }""",
                       MODE="RAM_TRACE_MODE_STREAM")
        with Terminal(stuck, "--budget=early:max<=1ms", columns=200) as terminal:
            terminal.wait_for(r"the stream has been silent.* 90\.0% +90\.0% +0 +- +stuck$")
            terminal.interrupt()
            self.assertNotIn(b"waiting for the dump", terminal.output)

    def test_each_core(self):
        actions = [(0, 0, "mode", STREAM), (0, 0, "ring", 512),
                   (0, 0, "task", 1), (0, 0, "task", 2), (0, 0, "start", 1), (0, 0, "switch", 1), (0, 1, "switch", 2),
                   (250, 0, "switch", 3), (250, 1, "switch", 1), (1000, 0, "tick", 0), (1000, 1, "tick", 0),
                   (1000, 0, "stop", 0), (1000, 0, "send", 0)]
        log = saved(play(player(2), actions))
        with Terminal(Recording(log, player(2), ())) as terminal:
            shown = terminal.wait_for(r"25\.0% +1 +t2$")
            self.assertRegex(shown, r"75\.0% +1 +t1\n")
            self.assertRegex(shown, r"25\.0% +0 +t1\n")
            self.assertIn("Busy    100.0% of core 0, 100.0% of core 1", shown)

    def test_losses(self):
        stream = record(WORKLOAD + """void scenario(void) {
            for (int i = 0; i < 4; i++) { loop(); ram_trace_stream(print, NULL, RAM_TRACE_TEXT); }
            ram_trace_stop(); ram_trace_stream(print, NULL, RAM_TRACE_TEXT); }""",
                        MODE="RAM_TRACE_MODE_STREAM", SLOTS=512)
        lines = lines_of(stream)
        del lines[len(lines) // 3]
        damaged = edited(stream, lines)
        health = report(*damaged.args)["health"]
        with Terminal(damaged, columns=200) as terminal:
            terminal.wait_for(rf"^Losses +{health['dropped_events']} dropped on the device[^,]*, "
                              rf"{health['lost_events']} lost on the link")

    def test_it_follows_the_window(self):
        with Terminal(workload()) as terminal:
            terminal.wait_for("leaf")
            terminal.resize(10, 60)
            lines = terminal.wait_for(r"\(top \d of 6.*rare").split("\n")
            self.assertLessEqual(len(lines), 10)
            self.assertLess(max(map(len, lines)), 60)

    def test_a_name_is_text(self):
        named = schedule(r'ram_trace_task_name(LOW, "a\033[2Jb\n"); START_TASK(LOW); WORK(50); WAIT(0, IDLE);')
        with Terminal(named) as terminal:
            terminal.wait_for(r"a\\x1b\[2Jb")
            self.assertNotIn(b"\x1b[2J", terminal.output)

    def test_only_the_status_line(self):
        with Terminal(workload(), "--no-table") as terminal:
            self.assertNotIn("\n", terminal.wait_for(r"recording 0:00:0[2-9].*1 dump"))

    def test_a_dumb_terminal_gets_only_messages(self):
        with Terminal(workload(), term="dumb") as terminal:
            wait_until(lambda: (terminal.folder / "manifest.json").exists() and info(terminal.folder)["dumps"],
                       "the dump")
            self.assertEqual(len(terminal.interrupt()), 1)
            self.assertNotIn(b"\x1b", terminal.output)
