"""The app starts in a report, and their phases."""
import json
import subprocess
import unittest

import trace_processor
from kernel import line
from live import Recorder
from support import corpus, mtrace, report, saved
from test_frames import START, span, text, vsync

MS = 1000


def mark(at_ms, function, pid, name="", tid=None, dur_ms=1):
    return span(at_ms * MS, dur_ms * MS, f"H:void OHOS::{function}(const Later<Version> &){name and '##' + name}",
                pid=tid or pid, tgid=pid)


def request(at_ms):
    return mark(at_ms, "AAFwk::AbilityManagerClient::StartUIAbilityBySCB", 2)


def load(at_ms):
    return mark(at_ms, "AppExecFwk::AppMgrServiceInner::LoadAbility", 3)


def attach(at_ms, name):
    return mark(at_ms, "AppExecFwk::AppMgrServiceInner::AttachApplication", 3, name)


def launch(at_ms, name, pid=10):
    return mark(at_ms, "AppExecFwk::MainThread::HandleLaunchAbility", pid, name)


def foreground(at_ms, pid=10):
    return (mark(at_ms - 2, "AppExecFwk::MainThread::HandleForegroundApplication", pid)
            + mark(at_ms, "AbilityRuntime::UIAbilityThread::HandleAbilityTransaction", pid))


def frame(at_ms, pid=10):
    return vsync(at_ms * MS, 10 * MS, pid=pid, tgid=pid)


COLD = [span(0, 10, "H:client dispatch touchId:4", pid=2, tgid=2), request(20), load(30), attach(70, "org.shop"),
        launch(120, "org.shop"), foreground(180), frame(200), frame(250),
        span(255 * MS, 10, "H:MarshRSTransactionData cmdCount:9 transactionFlag:[10,1]"),
        vsync(262 * MS, 2 * MS, receiver="rs", pid=4, tgid=4),
        span(263 * MS, 10, "H:RSMainThread::ProcessCommandUni [110,1]", pid=4, tgid=4),
        vsync(270 * MS, 5 * MS, receiver="rs", pid=4, tgid=4),
        span(271 * MS, 10, "H:RSMainThread::ProcessCommandUni [7,3] [10,1]", pid=4, tgid=4)]


def starts(*parts, options=()):
    return report(*options, stdin=text(*parts))["startups"]


def brief(start):
    at_ms = start["ts_ns"] // 10**6 - START // MS
    return start["name"], start["kind"], at_ms, start["dur_ns"] // 10**6, start["quality"]


def phases(start):
    return [(phase["name"], phase["dur_ns"] // 10**6) for phase in start["phases"]]


class HarmonyOS(unittest.TestCase):
    def test_every_phase(self):
        start, = starts(*COLD)
        self.assertEqual(brief(start), ("org.shop", "cold", 0, 275, "valid"))
        self.assertEqual(phases(start), [
            ("ProcessTouchEvent", 20), ("StartUIAbilityBySCB", 10), ("LoadAbility", 40), ("Application Launching", 50),
            ("UI Ability Launching", 60), ("UI Ability OnForeground", 70), ("First Frame - APP Phase", 20),
            ("First Frame - Render Phase", 5)])
        self.assertEqual((start["pid"], start["complete"], start["missing_phases"]), (10, True, []))

    def test_without_a_frame_it_is_a_lower_bound(self):
        trace = text(load(0), attach(40, "org.shop"), launch(90, "org.shop"), frame(60_000))
        start, = report(stdin=trace)["startups"]
        self.assertEqual((brief(start), start["complete"]), (("org.shop", "cold", 0, 91, "estimated"), False))
        self.assertIn("UI Ability OnForeground", start["missing_phases"])
        self.assertRegex(mtrace("report", stdin=trace).stdout, r">91.000 ms +org.shop, cold start, end not seen")

    def test_a_start_that_began_before_the_data(self):
        self.assertEqual([brief(start) for start in starts(launch(0, "org.shop"), frame(50))],
                         [("org.shop", None, 0, 60, "estimated")])

    def test_overlapping_starts_keep_their_own_marks(self):
        found = starts(load(0), attach(10, "org.a"), load(20), attach(30, "org.b"), launch(40, "org.b", 20),
                       launch(50, "org.a"), frame(60, 20), frame(100))
        self.assertEqual([brief(start) for start in found],
                         [("org.a", "cold", 0, 110, "valid"), ("org.b", "cold", 20, 50, "valid")])

    def test_marks_that_could_be_either_start_are_estimated(self):
        found = starts(load(0), load(5), attach(10, "org.a"), attach(30, "org.b"), launch(40, "org.b", 20),
                       launch(50, "org.a"), frame(60, 20), frame(100))
        self.assertEqual([brief(start) for start in found],
                         [("org.a", "cold", 0, 110, "estimated"), ("org.b", "cold", 5, 65, "estimated")])

    def test_an_old_load_is_not_used(self):
        start, = starts(load(0), load(4000), attach(4010, "org.a"), launch(4020, "org.a"), frame(4030))
        self.assertEqual(brief(start), ("org.a", "cold", 4000, 40, "valid"))

    def test_a_service_in_the_same_process_does_not_take_the_frame(self):
        found = starts(load(0), attach(10, "org.a"), launch(20, "org.a"), foreground(30), load(40),
                       launch(50, "org.a"), frame(100))
        self.assertEqual([brief(start) for start in found],
                         [("org.a", "cold", 0, 110, "valid"), ("org.a", "warm", 40, 11, "estimated")])

    def test_a_hot_start(self):
        away = mark(900, "AppExecFwk::MainThread::HandleBackgroundApplication", 10)
        document = report(stdin=text(*COLD, away, foreground(1000, 30), request(2000), foreground(2030), frame(2050)))
        self.assertEqual(brief(document["startups"][1]), ("org.shop", "hot", 2000, 60, "valid"))
        self.assertEqual((len(document["startups"]), document["startups_left_out"]), (2, 1))

    def test_a_loss(self):
        trace = text(load(0), attach(10, "org.a")) + "CPU:0 [LOST 9 EVENTS]\n" + text(launch(20, "org.a"), frame(90))
        self.assertEqual([start["quality"] for start in report(stdin=trace)["startups"]], ["degraded"])

    def test_every_form_gives_the_same(self):
        trace = text(*COLD)
        expected = starts(*COLD)
        folder = Recorder("--keep=derived", stdin=subprocess.PIPE).end_with(trace.encode()).folder
        stored = saved(json.dumps(report(stdin=trace)))
        for path in (folder, stored, saved(mtrace("export", "--format=chrome", stdin=trace).stdout)):
            self.assertEqual(report(path)["startups"], expected)
        self.assertEqual(starts(*COLD, options=["--ignore-numbers", "--rename=OHOS=system"]), expected)
        self.assertEqual(report(stored, saved(trace))["startups"], expected * 2)

    def test_real_captures(self):
        self.assertEqual([(start["name"], start["kind"], start["ts_ns"] // 1000)
                          for start in report(corpus("hitrace/compressed.htrace"))["startups"]],
                         [("ohos.samples.etsclock", "cold", 535806_698674),
                          ("com.ohos.contacts", "cold", 535813_351339),
                          ("com.ohos.contactsdataability", "warm", 535814_045493),
                          ("com.ohos.contacts", "cold", 535814_298670), ("com.ohos.note", "cold", 535824_497676)])
        start, = report(corpus("hitrace/arkui-launch.ftrace"))["startups"]
        self.assertEqual((start["name"], start["dur_ns"] // 1000),
                         ("com.example.perfprobe", 150174_125494 - 150173_357608))


def system(at_ms, content):
    return [(at_ms * MS, line(START + at_ms * MS, content, 3, 2))]


def launching(begin_ms, end_ms, name):
    return system(begin_ms, f"S|2|{name}|0") + system(end_ms, f"F|2|{name}|0")


def app(at_ms, name, pid=10, task="rg.example.shop"):
    return span(at_ms * MS, MS, name, pid=pid, tgid=pid, task=task)


ANDROID = [launching(0, 200, "launching: org.example.shop"), app(10, "bindApplication", 20, "other"),
           app(30, "bindApplication"), app(90, "activityStart"), app(120, "activityResume"),
           app(130, "activityResume", 20, "other"), app(150, "Choreographer#doFrame 5")]


class Android(unittest.TestCase):
    def test_a_cold_start_among_other_processes(self):
        start, = starts(*ANDROID)
        self.assertEqual((brief(start), start["pid"]), (("org.example.shop", "cold", 0, 200, "valid"), 10))
        self.assertEqual(phases(start), [("launching", 30), ("bindApplication", 60), ("activityStart", 30),
                                         ("activityResume", 30), ("first frame", 50)])

    def test_the_command_for_the_longest_phase_that_has_a_thread(self):
        # The launch's own phase is longer, but it is an async span. The second start is faster.
        path = saved(text(launching(0, 400, "launching: org.example.shop"), app(200, "bindApplication"),
                          app(230, "activityStart"), app(350, "activityResume"),
                          launching(500, 800, "launching: org.example.shop"), app(510, "activityResume")))
        begin, end = (f"{(START + at_ms * MS) / 1e6:.9f}" for at_ms in (230, 350))
        for given, name in (path, path), (saved(json.dumps(report(path))), "FILE"):
            said = mtrace("report", given).stdout
            self.assertIn("why the phase 'activityStart' of the slowest start took so long", said)
            self.assertIn(f"mtrace why {name} --track 10 --from {begin} --to {end}\n", said)
        self.assertIn("120.000 ms", mtrace("why", path, "--track=10", "--from", begin, "--to", end).stdout)

    def test_the_name_comes_after_the_end(self):
        start, = starts(launching(0, 50, "launchingActivity#3"), app(10, "activityResume", task="<...>"),
                        system(51, "I|2|launchingActivity#3:completed-hot:org.example.shop"))
        self.assertEqual(brief(start), ("org.example.shop", "hot", 0, 50, "valid"))

    def test_overlapping_launches(self):
        found = starts(*ANDROID, launching(5, 140, "launching: org.other"))
        self.assertEqual([(start["name"], start["pid"]) for start in found],
                         [("org.example.shop", 10), ("org.other", 20)])

    def test_a_launch_that_does_not_end(self):
        start, = starts(ANDROID[0][:1], *ANDROID[1:])
        self.assertEqual((brief(start), start["complete"]), (("org.example.shop", "cold", 0, 151, "estimated"), False))

    def test_an_activity_without_its_launch_is_counted(self):
        document = report(stdin=text(*ANDROID[1:]))
        self.assertEqual((document["startups"], document["startups_left_out"]), ([], 1))

    def test_perfetto_agrees(self):
        path = saved("# tracer: nop\n" + text(*ANDROID))
        _, expected = trace_processor.queries(path, ["include perfetto module android.startup.startups",
                                                     "select package, ts, dur from android_startups"])[1]
        self.assertEqual([(start["name"], start["ts_ns"], start["dur_ns"]) for start in report(path)["startups"]],
                         expected)
