"""The `mtrace why` command that a broken budget prints. Each one is run through sh, as if it were pasted."""
import json
import re
import unittest
from pathlib import Path
from xml.etree import ElementTree

from kernel import line, switch
from scripted import repeated, workload
from support import DATA, ENVIRONMENT, MTRACE, mtrace, report, run, saved, scratch
from test_frame_budgets import JANKY, marks, trace as frames

US = 1000


def paste(command, **options):
    """Returns the command's answer as JSON."""
    script = 'mtrace() { shift; "$PROGRAM" why --format=json "$@"; }\n' + command
    return json.loads(run("sh", "-c", script, env={**ENVIRONMENT, "PROGRAM": str(Path(MTRACE).resolve())},
                          **options).stdout)


def command_of(budget, *arguments, **options):
    row, = [row for row in report(f"--budget={budget}", *arguments, status=3, **options)["budgets"]
            if row["verdict"] == "broken"]
    return row["why"]


def place(answer):
    return answer["name"], answer["ts_ns"] // US, answer["dur_ns"] // US


def chrome(*calls):
    """Each call is a name, a start and a duration in microseconds, and optionally a thread."""
    return json.dumps([{"ph": "X", "name": name, "ts": ts, "dur": dur, "pid": 1, "tid": (*thread, 2)[0]}
                       for name, ts, dur, *thread in calls])


THREE = chrome(("step", 10, 5), ("step", 20, 70), ("step", 100, 9))


class Calls(unittest.TestCase):
    def test_every_output_has_the_same_command(self):
        trace = saved(THREE, "a|b <c>.json")
        command = command_of("step:max<=50us", trace)
        self.assertEqual(command, f"mtrace why '{trace}' step --at 0.000020000")
        self.assertEqual(place(paste(command)), ("step", 20, 70))

        def output(kind):
            return mtrace("report", trace, "--budget=step:max<=50us", "--budget=step:calls<9", "--format", kind,
                          status=3)
        self.assertIn(f"\n    {command}\n", output("text").stdout)
        self.assertIn(f"\nmtrace: to see why, run: {command}\n", output("csv").stderr)
        self.assertIn("| `" + command.replace("|", "\\|") + "`", output("markdown").stdout)
        failure, = ElementTree.fromstring(output("junit").stdout).iter("failure")
        self.assertEqual(failure.text.split("; to see why, run: ")[1], command)

    def test_only_a_broken_upper_limit_has_one(self):
        for budget in "step:max<=1s", "step:max>=1s", "other:max<=1us", "step:period<=1us", "step:max_cpu<=1us":
            done = mtrace("report", saved(THREE), "--budget", budget, status=(0, 3))
            self.assertNotIn("mtrace why", done.stdout + done.stderr, budget)

    def test_names_stay_text(self):
        folder = scratch()
        for name in ("-x", "--top", "-", "it's", 'a "b" $HOME `echo c` $(echo d)', "a;b&c|d>e", "a\\b", "a, b", " a ",
                     "~", "#a", "a\tb\nc", "a\x1b[0m", "a\u202eb", "图", "x[0]", "f(char*)", "a*[\x1b%s"):
            with self.subTest(name=name):
                command = command_of("*:max<=50us", saved(chrome((name, 20, 70), (name, 100, 9))))
                self.assertTrue(command.isprintable())
                self.assertEqual(place(paste(command, cwd=folder)), (name, 20, 70))
        self.assertEqual(list(folder.iterdir()), [])

    def test_a_name_is_no_pattern_for_its_caller(self):
        for name, caller in ("op*", "open"), ("a?c", "abc"):
            trace = saved(chrome((caller, 10, 100), (name, 20, 70)))
            self.assertEqual(place(paste(command_of(f"{name}:max<=50us", trace))), (name, 20, 70))

    def test_paths_stay_text(self):
        folder = scratch()
        for name in "-a.json", "a b's*.json", "a\nb%d\\n.json", "\udcff.json":
            (folder / name).write_text(THREE)
            command = command_of("step:max<=50us", "--", name, cwd=folder)
            self.assertEqual(place(paste(command, cwd=folder)), ("step", 20, 70))

    def test_a_negative_time(self):
        trace = saved(chrome(("step", -90, 70), ("step", 5, 1)))
        self.assertEqual(place(paste(command_of("step:max<=50us", trace))), ("step", -90, 70))

    def test_renaming_is_repeated_and_other_options_are_not(self):
        trace = saved(chrome(("frame 1", 10, 5), ("frame 2", 20, 70), ("it 3", 100, 80)))
        command = command_of("frame*:max<=50us", trace, "--ignore-numbers", "--strict", "--top=3", "-j1")
        self.assertEqual(command, f"mtrace why {trace} 'frame <N>' --at 0.000020000 --ignore-numbers")
        self.assertEqual(place(paste(command)), ("frame <N>", 20, 70))
        command = command_of("it's 3:max<=50us", trace, "--rename", "^frame.*=f", "--rename=^it (.)$=it's \\1")
        self.assertEqual(place(paste(command)), ("it's 3", 100, 80))

    def test_a_selection_that_hides_a_slower_call(self):
        trace = saved(chrome(("step", 10, 500, 2), ("step", 20, 70, 3)))
        self.assertEqual(place(paste(command_of("step:max<=50us", trace, "--track=3"))), ("step", 20, 70))
        command = command_of("step:max<=30us", saved(THREE), "--from=50us")
        self.assertEqual(place(paste(command)), ("step", 20, 70))

    def test_the_call_with_the_most_cpu_time(self):
        trace = saved(switch(0, 0, "R", 11) + line(10, "B|10|step") + switch(20, 11, "S", 0) + switch(500, 0, "R", 11)
                      + line(510, "E|10") + line(600, "B|10|step") + line(700, "E|10"))
        self.assertEqual(place(paste(command_of("step:max_cpu<=50us", trace))), ("step", 600, 100))
        self.assertEqual(place(paste(command_of("step:max<=50us", trace))), ("step", 10, 500))


class Inputs(unittest.TestCase):
    def test_firmware_with_several_dumps(self):
        for recording in workload(), repeated(3):
            row, = report(*recording.args, "--budget=rare:max<=1us", status=3)["budgets"]
            answer = paste(row["why"])
            self.assertEqual((answer["name"], answer["ts_ns"], answer["dur_ns"]),
                             ("rare", row["slowest"]["ts_ns"], 403 * US))
        self.assertTrue(row["why"].endswith(" --dump all"))
        self.assertEqual(command_of("rare:max<=1us", *recording.args, "--dump=2").split(" --dump ")[1:], ["2"])

    def test_the_input_that_holds_the_call_with_its_own_options(self):
        slow, fast = saved(THREE), saved(chrome(("step", 20, 60)))
        for inputs in (slow, fast), (fast, slow):
            command = command_of("step:max<=69us", *inputs, "--no-readable")
            self.assertEqual(command, f"mtrace why {slow} step --at 0.000020000")

    def test_a_pipe_and_a_saved_report_say_which_file_to_give(self):
        stored = saved(json.dumps(report(saved(THREE))))
        for arguments, stdin, words in (((), THREE, "a copy of standard input"),
                                        (("/dev/stdin",), THREE, "a copy of /dev/stdin"),
                                        ((stored,), "", f"the trace of the report in {stored}"),
                                        ((saved(chrome(("step", 1, 60))), stored), "", "the trace of the report in")):
            self.assertIsNone(command_of("step:max<=50us", *arguments, stdin=stdin))
            text = mtrace("report", *arguments, "--budget=step:max<=50us", stdin=stdin, status=3).stdout
            command = re.search(r"mtrace why FILE .*", text)[0]
            self.assertIn(f" # FILE is {words}", command)
            self.assertEqual(place(paste(command, cwd=saved(THREE, "FILE").parent)), ("step", 20, 70))

    def test_a_recording(self):
        for keep in "raw", "derived":
            folder = scratch() / "a capture"
            done = mtrace("record", *repeated(3).args, "-o", folder, "--keep", keep, "--budget=rare:max<=1us", status=3)
            command = re.search(r"mtrace why .*", done.stdout)[0]
            self.assertEqual(command, command_of("rare:max<=1us", folder))
            self.assertEqual(paste(command)["dur_ns"], 403 * US)

    def test_a_summary_gives_a_command_only_for_what_it_has_kept(self):
        trace = saved(chrome(*((f"f{number}x", number * 1000, 10 + number) for number in range(60))))
        folder = scratch() / "capture"
        recorded = mtrace("record", trace, "-o", folder, "--keep=derived", "--budget=f0x:max<=1us", status=3).stdout
        for text in recorded, mtrace("report", folder, "--budget=f0x:max<=1us", status=3).stdout:
            self.assertIn("; the capture has not kept its events; ", text)
            self.assertNotIn("mtrace why", text)
        self.assertEqual(place(paste(command_of("f59x:max<=1us", folder))), ("f59x", 59000, 69))

    def test_the_moments_of_a_stream(self):
        rows = report(DATA / "capture-v1-moments", "--budget=*:max<=1us", "--budget=*:response<=1us",
                      status=3)["budgets"]
        kept = [row for row in rows if row["why"]]
        self.assertLess(len(kept), len(rows))
        self.assertEqual({row["budget"] for row in kept}, {"*:max<=1us", "*:response<=1us"})
        for row in kept:
            self.assertEqual(paste(row["why"])["ts_ns"], (row["slowest"] or row["worst"])["ts_ns"])


def woken(pid, at, latency, name):
    return (line(at, f"comm=t{pid} pid={pid} prio=120 target_cpu=000", pid=0, name="sched_wakeup")
            + switch(at + latency, 0, "R", pid) + switch(at + 50, pid, "S", 0)).replace(f"t{pid}", name)


class Tasks(unittest.TestCase):
    def check(self, budget, traces, track, begin, duration):
        command = command_of(budget, *traces)
        self.assertIn(f" --track {track} --from ", command)
        answer = paste(command)
        self.assertEqual((answer["ts_ns"], answer["dur_ns"]), (begin * US, duration * US))
        self.assertNotIn("missing", [cause["kind"] for cause in answer["causes"]])
        return answer

    def test_the_longest_delay(self):
        trace = saved(switch(0, 5, "S", 0) + woken(11, 100, 7, "a,b") + woken(11, 200, 30, "a,b"))
        self.check("a,b:latency<=20us", [trace], "a,b", 200, 30)
        self.check("a*:mean_latency<=10us", [saved(woken(11, 100, 9, "a,b")), trace], "a,b", 200, 30)
        self.check("a,b:response<=20us", [trace], "a,b", 100, 50)

    def test_the_worst_frame(self):
        path = frames(marks(JANKY), marks([9000] * 12, tid=12, name="other"))
        for budget in "all:late<=0", "app:late<=1%", "all:fps>=90":
            self.assertEqual(place(paste(command_of(budget, path)))[1:], (61000, 25000))

    def test_threads_of_one_name_are_told_apart(self):
        trace = saved(woken(11, 100, 7, "pool") + woken(12, 200, 30, "pool") + woken(13, 300, 9, "pool"))
        self.check("pool:latency<=20us", [trace], "12", 200, 30)


if __name__ == "__main__":
    unittest.main()
