"""`mtrace why`: choosing the call, the comparison with a typical one, the words and the errors."""
import csv
import json
import unittest

from kernel import line, switch
from schedules import contended
from support import mtrace, report, saved


def chrome(*spans):
    """Each span is (name, start, duration) in microseconds, with an optional thread."""
    return saved(json.dumps([{"name": name, "ph": "X", "ts": ts, "dur": dur, "pid": 1, "tid": (tid or [1])[0]}
                             for name, ts, dur, *tid in spans]))


def why(*arguments, **options):
    return json.loads(mtrace("why", "--format=json", *arguments, **options).stdout)


def steps(name=lambda i: "step"):
    """Nine steps of 100 us, except for the fourth, which also erases, and the seventh, which reads longer."""
    spans = []
    for i in range(9):
        erase, read = 700 * (i == 3), 40 + 300 * (i == 6)
        spans += [(name(i), 1000 * i, 60 + read + erase), ("read", 1000 * i + 10, read)]
        if erase:
            spans += [("erase", 1000 * i + 60, erase), ("spin", 1000 * i + 70, 650)]
    return chrome(*spans)


STEPS = steps()


class Comparison(unittest.TestCase):
    def test_a_callee_that_ran_only_here(self):
        answer = why(STEPS, "step")
        self.assertEqual((answer["ts_ns"], answer["dur_ns"], answer["typical_ns"]), (3000000, 800000, 100000))
        self.assertEqual([(row["name"], row["total_ns"], row["self_ns"], row["typical_calls"])
                          for row in answer["callees"]],
                         [("erase", 700000, 50000, 0), ("spin", 650000, 650000, 0), ("read", 40000, 40000, 1)])
        self.assertIn("8.0 times the typical 100.000 us (of 9 calls). erase took 700.000 us, and a typical call does "
                      "not run it.",
                      answer["text"])

    def test_a_callee_that_took_longer(self):
        text = mtrace("why", STEPS, "step", "--at", "6.2ms").stdout
        self.assertIn("read took 340.000 us, against 40.000 us in a typical call.", text)

    def test_the_typical_time_is_the_median_of_the_report(self):
        trace = chrome(*[("f", 10000 * i, 1000 + 37 * i) for i in range(40)])
        self.assertEqual(why(trace, "f")["typical_ns"], report(trace)["spans"][0]["p50_ns"])

    def test_names_that_differ_in_numbers_are_peers(self):
        trace = steps(lambda i: f"frame {500 + i}")
        for name in "frame*", "frame 503":
            answer = why(trace, name)
            self.assertEqual((answer["name"], answer["typical_ns"], answer["typical_of"]), ("frame 503", 100000, 9))

    def test_the_first_call_of_a_name_with_a_number_can_be_the_typical_one(self):
        trace = chrome(("job 1", 0, 80), ("job 1", 100, 4), ("job 1", 200, 300))
        self.assertEqual(why(trace, "job*")["typical_call"]["dur_ns"], 80000)

    def test_a_new_wrapper_is_not_blamed_for_its_callee(self):
        trace = chrome(("f", 0, 20), ("measure", 1, 10), ("f", 100, 20), ("measure", 101, 10),
                       ("f", 200, 520), ("resynced", 201, 515), ("measure", 202, 510))
        self.assertIn("measure took 510.000 us, against 10.000 us", why(trace, "f")["text"])

    def test_a_track_is_compared_with_itself(self):
        trace = chrome(*[("f", 1000 * i, 10, 1) for i in range(5)], *[("f", 1000 * i, 100 + i, 2) for i in range(3)])
        self.assertIn(" us (over several threads)", why(trace, "f")["text"])
        self.assertEqual(why(trace, "f", "--track", 2)["typical_call"]["dur_ns"], 101000)

    def test_a_slow_cpu_is_named(self):
        records = [line(0, text, name="cpu_frequency") for text in ("state=400000 cpu_id=0", "state=2000000 cpu_id=1")]
        for ts, cpu, dur in (100, 1, 20), (200, 1, 20), (300, 0, 100):
            records += [switch(ts, 0, "R", 11, cpu), line(ts + 1, "B|10|f", cpu=cpu),
                        line(ts + 1 + dur, "E|10", cpu=cpu), switch(ts + 2 + dur, 11, "S", 0, cpu)]
        records.insert(-2, line(351, "state=800000 cpu_id=0", name="cpu_frequency"))
        self.assertIn("It ran on CPU 0 at 600 MHz, and a typical call on CPU 1 at 2,000 MHz.",
                      why(saved("".join(records)), "f")["text"])

    def test_finished_calls_only(self):
        trace = saved(line(0, "B|10|f") + line(5, "E|10") + line(10, "B|10|f") + line(90, "B|10|g") + line(99, "E|10"))
        self.assertIn("f took at least 89.000 us", why(trace, "f")["text"])
        self.assertEqual(why(trace, "f", "--finished")["dur_ns"], 5000)

    def test_a_single_call_has_no_typical_one(self):
        answer = why(STEPS, "erase")
        self.assertEqual((answer["typical_ns"], answer["typical_call"]), (None, None))
        self.assertIsNone(answer["callees"][0]["typical_calls"])

    def test_without_a_scheduler_no_cause_is_claimed(self):
        answer = why(STEPS, "step")
        self.assertEqual([(row["kind"], row["track"], row["dur_ns"]) for row in answer["causes"]],
                         [("missing", None, 800000)])
        self.assertEqual([row["span"] for row in answer["path"]],
                         ["step", "read", "step", "erase", "spin", "erase", "step"])
        self.assertIn("sched_switch", answer["advice"][0])

    def test_what_the_slowest_share(self):
        answer = why(STEPS, "step", "--top", 3)
        self.assertEqual([call["dur_ns"] for call in answer["calls"]], [800000, 400000, 100000])
        self.assertEqual([(row["name"], row["calls"], row["extra_ns"]) for row in answer["shared"]["callees"]],
                         [("erase", 1, 700000), ("spin", 1, 650000), ("read", 1, 300000)])

    def test_an_early_call_survives_a_long_trace(self):
        records = [switch(0, 0, "R", 11), line(1, "B|10|work"), switch(2, 11, "R", 12), switch(902, 12, "S", 11),
                   line(903, "E|10")]
        for ts in range(1000, 200000, 10):
            records += [line(ts, "B|10|work"), switch(ts + 1, 11, "R", 13), switch(ts + 2, 13, "R", 11),
                        line(ts + 3, "E|10")]
        answer = why("-", "work", stdin="".join(records))
        self.assertEqual([(row["kind"], row["tid"], row["dur_ns"]) for row in answer["path"]],
                         [("running", 11, 1000), ("preempted", 12, 900000), ("running", 11, 1000)])


class Output(unittest.TestCase):
    def test_an_inversion_in_words(self):
        recording = contended()
        text = mtrace("why", recording.log, "--elf", recording.elf, "read_sensor").stdout
        self.assertIn("it waited in read_sensor for 'bus', which 'logger' held; for 6.000 ms of that, 'logger' was "
                      "ready, but 'ui' had the CPU", text.splitlines()[0])
        self.assertIn("Priority inversion: 'control' waited 6.500 ms", text)

    def test_csv_has_the_path(self):
        rows = list(csv.DictReader(mtrace("why", STEPS, "step", "--format=csv").stdout.splitlines()))
        self.assertEqual([(int(row["ts_ns"]), int(row["dur_ns"]), row["span"]) for row in rows],
                         [(row["ts_ns"], row["dur_ns"], row["span"]) for row in why(STEPS, "step")["path"]])

    def test_names_stay_text(self):
        trace = chrome(("a\x1b[2J\nb", 0, 10), ("=cmd()", 1, 5))
        self.assertNotIn("\x1b", mtrace("why", trace, "a*").stdout)
        self.assertIn("'=cmd()", mtrace("why", trace, "a*", "--format=csv").stdout)

    def test_a_track_chooses_among_calls(self):
        trace = chrome(("f", 0, 10, 1), ("f", 0, 30, 2))
        self.assertEqual(why(trace, "f", "--track", 1)["dur_ns"], 10000)

    def test_a_time_prefers_the_exact_name_to_an_overload(self):
        self.assertEqual(why(chrome(("f(int)", 10, 100), ("f", 20, 70)), "f", "--at", "20us")["name"], "f")

    def test_a_timer_thread_is_followed_only_while_it_serves_the_wait(self):
        def wake(ts, by, task, pid, name):
            return line(ts, f"comm={name} pid={pid} prio=120 target_cpu=000", pid=by, name="sched_wakeup", task=task)
        records = [switch(0, 0, "R", 11), line(10, "B|10|nap"), switch(20, 11, "S", 0)]
        for ts in 100, 200:
            records += [wake(ts, 0, "<idle>", 59, "t59"), switch(ts + 5, 0, "R", 59)]
            records += [wake(ts + 8, 59, "t59", 11, "t11")] * (ts == 200) + [switch(ts + 10, 59, "S", 0)]
        text = "".join(records + [switch(210, 0, "R", 11), line(220, "E|10")]).replace("t59", "utimermgr")
        self.assertEqual([(row["kind"], row["tid"], row["dur_ns"] // 1000) for row in why(saved(text), "nap")["path"]],
                         [("running", 11, 10), ("waiting", 11, 180), ("preempted", None, 5), ("running", 59, 3),
                          ("preempted", 59, 2), ("running", 11, 10)])

    def test_a_waker_in_another_process_is_doubted_if_interrupts_are_hidden(self):
        for tgid, quality in (10, "valid"), (20, "estimated"):
            trace = saved(switch(0, 0, "R", 11) + line(10, "B|10|f") + switch(20, 11, "S", 21) +
                          line(90, "comm=t11 pid=11 prio=120 target_cpu=000", pid=21, tgid=tgid, name="sched_wakeup") +
                          switch(95, 21, "S", 11).replace("(   10)", f"({tgid:>5})") + line(99, "E|10"))
            answer = why(trace, "f")
            self.assertEqual((answer["path"][1]["tid"], answer["path"][1]["quality"]), (21, quality))
            self.assertEqual("or by an interrupt" in answer["text"], tgid == 20)


class Errors(unittest.TestCase):
    def test_questions_without_an_answer(self):
        for words, message in ((["stpe"], "did you mean 'step'"), (["era"], "try 'era*'"),
                               (["step", "--at", "0.5ms"], "9 calls, but none that is open at 0.000500000 s"),
                               (["step", "--at", "5"], "outside the trace"),
                               (["step", "--track", "77"], "no track '77'"),
                               (["--track", "1", "--from", "1", "--to", "2"], "outside the trace")):
            with self.subTest(words):
                self.assertIn(message, mtrace("why", STEPS, *words, status=1).stderr)

    def test_a_stretch_needs_one_track(self):
        trace = chrome(("f", 0, 10, 5), ("f", 0, 30, 6))
        self.assertIn("fits 2 tracks", mtrace("why", trace, "--track", "*", status=1).stderr)

    def test_wrong_usage(self):
        for words in ([], ["step", "--from", "1ms"], ["--track", "1", "--top", "2"],
                      ["--track", "1", "--from", "2ms", "--to", "1ms"]):
            with self.subTest(words):
                self.assertEqual(mtrace("why", STEPS, *words, status=2).stdout, "")
