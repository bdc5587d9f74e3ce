"""`record --budget`: what it says while the recording goes on, and at its end."""
import os
import re
import signal
import subprocess
import unittest

import live
from live import Recorder
from schedules import contended, schedule
from scripted import WORKLOAD, record, repeated, workload
from support import mtrace, saved, scratch


def watch(recording, *budgets, status=3):
    """Records the log from a file, and returns the run with its capture as `folder`."""
    folder = scratch() / "capture"
    done = mtrace("record", *recording.args, "-o", folder, *(f"--budget={text}" for text in budgets),
                  status=status)
    done.folder = folder
    done.alarms = re.findall(r"^mtrace: budget (.*?: (?:BROKEN|the \w+ that was open).*)", done.stderr, re.M)
    return done


class Cases(unittest.TestCase):
    def test_each_slow_call_with_its_time_and_stack(self):
        # A step takes 25 us and a pause of 10 us follows. Every tenth one calls `rare` after 19 us.
        done = watch(workload(), "rare:max<=402us")
        self.assertEqual(len(done.alarms), 4)
        for turn, alarm in enumerate(done.alarms):
            begin_us = 9 * 35 + 19 + turn * (350 + 403)
            self.assertRegex(alarm, rf"^rare:max<=402us: BROKEN by a call of 403.000 us, from "
                                    rf"{begin_us / 1e6:.9f} s in .* > loop > step > rare$")
        self.assertIn("budget rare:max<=402us was broken 4 times", done.stderr)

    def test_a_limit_that_is_just_met_is_silent(self):
        done = watch(workload(), "rare:max<=403us", "step:period>=35us", "step:p50<=25us", status=0)
        self.assertEqual(done.stderr.count("\n"), 1)
        self.assertEqual(done.stdout.count(": met, at "), 3)
        self.assertEqual(len(watch(workload(), "rare:max<403us").alarms), 4)

    def test_a_hang_is_told_while_the_stream_goes_on(self):
        stream = record(WORKLOAD + """
            RAM_TRACE_QUIET static void send(void) { CHECK(!ram_trace_stream(print, NULL, RAM_TRACE_TEXT)); }
            void stuck(void) { loop(); send(); puts("cut"); WORK(1000); }
            void scenario(void) { stuck(); ram_trace_stop(); send(); }""", MODE="RAM_TRACE_MODE_STREAM")
        first, rest = stream.log.read_bytes().split(b"cut\n")
        with Recorder("--elf", stream.elf, "--budget=stuck:max<=100us", stdin=subprocess.PIPE) as recorder:
            recorder.write(first)
            recorder.wait_until(lambda: "BROKEN by a call that is still open after 105.000 us" in recorder.said(),
                                "the message")
            recorder.process.communicate(rest)
            said = recorder.finish(3).said()
        self.assertIn("the call that was open took 4.012 ms", said)
        self.assertIn("was broken 1 time\n", said)

    def test_a_call_that_never_returns(self):
        stuck = record(WORKLOAD + "void stuck(void) { loop(); SAVE(); exit(0); } void scenario(void) { stuck(); }")
        done = watch(stuck, "stuck:max<=1ms")
        self.assertIn(" at least 3.012 ms", done.alarms[-1])
        self.assertIn("was broken 1 time\n", done.stderr)

    def test_a_pause_is_no_hang(self):
        paused = record("""void nap(void) { WORK(5); ram_trace_stop(); WORK(9000); ram_trace_start(0);
                                            ram_trace_tick(); WORK(5); }
                           void scenario(void) { nap(); SAVE(); }""")
        self.assertEqual(watch(paused, "nap:max<=1ms", status=(0, 3)).alarms, [])

    def test_periods(self):
        alarms = watch(workload(), "step:period<=100us").alarms
        self.assertEqual([re.search(r"period of (.*?),", alarm)[1] for alarm in alarms], ["438.000 us"] * 3)

    def test_delays_of_tasks(self):
        for budget, figure in (("control:latency<=10us", "latency of 20.000 us, from 0.000110000 s in control"),
                               ("ui:response<=1ms", " 6.000 ms"), ("control:job<=1ms", " 6.920 ms")):
            with self.subTest(budget):
                done = watch(contended(), budget)
                self.assertIn(figure, done.alarms[-1])
                self.assertIn("was broken 1 time\n", done.stderr)
        self.assertEqual(watch(contended(), "control:response<=1ms", status=0).alarms, [])

    def test_cpu_time_leaves_out_a_wait(self):
        self.assertEqual(watch(contended(), "read_sensor:max_cpu<=400us", status=0).alarms, [])
        self.assertIn("a call with 400.000 us of CPU time", watch(contended(), "read_sensor:max_cpu<400us").alarms[0])

    def test_a_stack(self):
        deep = schedule("""static uint8_t stack[512]; ram_trace_task_stack(HIGH, stack, sizeof stack, 0);
                           stack[212] = 1; for (int i = 0; i < 3; i++) { START_TASK(HIGH); WORK(5); WAIT(0, IDLE); }""")
        alarm, = watch(deep, "control:stack<=256").alarms
        self.assertIn("BROKEN by a stack of 300 bytes", alarm)

    def test_a_counter_that_stays_high_is_one_case(self):
        values = "".join(f'ram_trace_counter("duty", {value}); WORK(1);' for value in (5, 11, 12, 3, 20))
        alarms = watch(schedule(values), "duty:value<=10", "duty:value>=4").alarms
        self.assertEqual([re.search(r"value of (\d+)", alarm)[1] for alarm in alarms], ["11", "3", "20"])

    def test_many_cases_are_counted(self):
        done = watch(repeated(20), "lea?:max<=1us")
        self.assertLess(len(done.alarms), 20)
        self.assertIn("lea?:max<=1us for leaf: BROKEN", done.alarms[0])
        self.assertIn("further cases are counted", done.stderr)
        self.assertIn("was broken 1,680 times", done.stderr)


class Verdicts(unittest.TestCase):
    def test_they_are_those_of_report(self):
        rules = saved("rare:max<=1us\nstep:p90<=25us\nleaf:mean<=2us\nloop:calls>=3\nabsent:max<=1s\n")
        done = watch(repeated(3), f"@{rules}")
        self.assertEqual(done.stdout.count("\n"), 8)
        self.assertIn(done.stdout, mtrace("report", done.folder, f"--budget=@{rules}", status=3).stdout)
        mtrace("capture", "verify", done.folder)

    def test_a_message_comes_while_recording_and_has_the_captures_time(self):
        with Recorder("--elf", workload().elf, "--budget=rare:max<=402us", stdin=subprocess.PIPE) as recorder:
            recorder.write(workload().log.read_bytes())
            recorder.wait_until(lambda: recorder.said().count("BROKEN by") == 4, "the messages")
            os.killpg(recorder.process.pid, signal.SIGINT)
            recorder.process.stdin.close()
            recorder.finish(3)
        worst = re.search(r"took 403.000 us at (\S+) s",
                          mtrace("report", recorder.folder, "--budget=rare:max<=402us", status=3).stdout)
        self.assertIn(f"from {worst[1]} s", recorder.said())

    def test_dumps_after_the_limit_are_not_judged(self):
        live.record(*repeated(3).args, "--dumps=2", "--budget=loop:calls<=2", "--budget=loop:calls>=2")

    def test_names_need_the_elf(self):
        said = live.record(workload().log, "--budget=rare:max<=1s", status=3).said()
        self.assertIn("without --elf", said.splitlines()[0])
        self.assertNotIn("without --elf", live.record(workload().log, "--budget=*:max<=1s").said())

    def test_a_wrong_budget_starts_no_capture(self):
        self.assertFalse(live.record(workload().log, "--budget=rare:most<=1s", status=2).folder.exists())

    def test_input_that_is_no_trace_is_still_recorded(self):
        content = b"PK\x03\x04" + bytes(3 << 20)
        recorder = live.record(saved(content), "--budget=*:max<=1s", status=1)
        self.assertIn("the budgets cannot be judged", recorder.said())
        self.assertEqual(recorder.raw(), content)
