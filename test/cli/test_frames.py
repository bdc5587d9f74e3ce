"""The frames in a report: which spans count, their deadlines, FPS, and every way to store them."""
import json
import random
import re
import shlex
import subprocess
import unittest

from kernel import line
from live import Recorder
from support import corpus, mtrace, report, saved

US = 1000
START = 5_000_000
OTHER_CLOCK = 987_000_000_000


def span(begin, dur, name, pid=10, tgid=10, task=None):
    """Times are in microseconds after START. Gives (time, line) pairs for text()."""
    return [(begin, line(START + begin, f"B|{tgid}|{name}", pid, tgid, task=task)),
            (begin + dur, line(START + begin + dur, f"E|{tgid}", pid, tgid, task=task))]


def counter(ts, name, value):
    return [(ts, line(START + ts, f"C|50|{name}|{value}", 51, 50))]


def text(*parts):
    return "".join(record for _, record in sorted((pair for part in parts for pair in part), key=lambda pair: pair[0]))


def vsync(begin, dur, period=16667, now=None, receiver="WM_10", **thread):
    now = OTHER_CLOCK + (begin if now is None else now) * US
    return span(begin, dur, f"H:ReceiveVsync name:{receiver} dataCount: 24bytes now:{now} "
                            f"expectedEnd: {now + period * US} vsyncId:{begin + 1}, fd:9|M0538", **thread)


def do_frame(begin, dur):
    return span(begin, dur, f"Choreographer#doFrame {begin + 1}")


def ticks(begin, period, count, name="VSYNC-app"):
    return [pair for i in range(count) for pair in counter(begin + i * period, name, i % 2)]


def rows(trace, *options):
    return report(*options, stdin=trace)["frames"]


def figures(trace, keys, *options):
    row, = rows(trace, *options)
    return [row[key] for key in keys.split()]


SCROLL = text(*(vsync(i * 20000, 18000 if i in (3, 7) else 4000) for i in range(10)))


class Deadlines(unittest.TestCase):
    def test_the_mark_gives_it_on_another_clock(self):
        self.assertEqual(figures(SCROLL, "kind count late delayed fps max_ns deadline_from quality"),
                         ["arkui", 10, 2, 0, 50.0, 18000 * US, "mark", "valid"])

    def test_a_frame_that_just_fits_is_not_late(self):
        self.assertEqual(figures(text(vsync(0, 8333, 8333), vsync(20000, 8334, 8333)), "count late"), [2, 1])

    def test_older_marks(self):
        trace = text(span(0, 12000, "H:ReceiveVsync dataCount:24bytes now:100 expectedEnd:11111211 vsyncId:3"),
                     span(100, 900, "H:RSMainThread::DoComposition"))
        self.assertEqual(figures(trace, "kind count late max_deadline_ns"), ["render_service", 1, 1, 11111111])

    def test_a_mark_without_a_usable_end_falls_back(self):
        trace = text(span(0, 17000, "H:ReceiveVsync dataCount:24bytes now:100 expectedEnd:0 vsyncId:3"))
        self.assertEqual(figures(trace, "late deadline_from"), [1, "assumed"])

    def test_a_frame_that_begins_late_is_delayed(self):
        trace = text(vsync(0, 1000), vsync(40000, 1000, now=16667), vsync(50001, 1000))
        self.assertEqual(figures(trace, "late delayed"), [0, 1])

    def test_a_sleep_of_the_device_delays_nothing(self):
        trace = text(vsync(0, 1000), vsync(3_000_000, 1000, now=16667), vsync(3_016_667, 1000, now=33334))
        self.assertEqual(figures(trace, "late delayed"), [0, 0])

    def test_ticks_give_each_rate_even_to_the_first_frame(self):
        for rate in (60, 90, 120):
            period = round(1e6 / rate)
            trace = text(ticks(0, period, 9), do_frame(10, period + 200), do_frame(4 * period, period - 200))
            self.assertEqual(figures(trace, "late deadline_from min_deadline_ns max_deadline_ns"),
                             [1, "vsync", round(1e9 / rate), round(1e9 / rate)])

    def test_the_rate_changes(self):
        trace = text(ticks(0, 16667, 6), ticks(100002, 8333, 12), ticks(200000, 16667, 6),
                     do_frame(50000, 10000), do_frame(150000, 10000), do_frame(250000, 10000))
        row, = rows(trace)
        self.assertEqual([(frame["ts_ns"] // US - START, frame["late"]) for frame in row["worst"]],
                         [(150000, True), (50000, False), (250000, False)])

    def test_a_counter_that_skips_vsyncs_does_not_halve_the_rate(self):
        trace = text(ticks(0, 8333, 20), ticks(100, 16667, 10, "VSYNC-sf"), do_frame(90200, 10000))
        self.assertEqual(figures(trace, "late"), [1])

    def test_a_stated_period(self):
        for stated in (counter(0, "VSP-period", 11100000), span(0, 1, "H:VSyncReceiver:period:11100000 x", pid=12)):
            self.assertEqual(figures(text(stated, do_frame(10, 12000)), "late deadline_from max_deadline_ns"),
                             [1, "period", 11100000])

    def test_an_assumed_rate_is_an_estimate(self):
        trace = text(*(do_frame(i * 20000, 16600 + i % 2 * 100) for i in range(600)))
        self.assertEqual(figures(trace, "count late deadline_from quality"), [600, 300, "assumed", "estimated"])
        self.assertIn("'late' is estimated", mtrace("report", stdin=trace).stdout)


class Kinds(unittest.TestCase):
    def test_each_android_thread(self):
        flinger = dict(pid=50, tgid=50, task="surfaceflinger")
        trace = text(do_frame(0, 3000), span(10, 100, "Choreographer#doFrame - resynced to 7 in 3.0ms"),
                     span(2000, 5000, "DrawFrames 1", pid=12, task="RenderThread"),
                     span(8000, 500, "commit 4 vsyncIn 10.18ms", **flinger), span(8600, 2000, "composite 4", **flinger),
                     span(24000, 500, "commit 5", **flinger))
        found = {row["kind"]: row for row in rows(trace)}
        self.assertEqual({kind: (row["count"], row["max_ns"] // US) for kind, row in found.items()},
                         {"choreographer": (1, 3000), "render_thread": (1, 5000), "surfaceflinger": (1, 2600)})
        worst, = found["surfaceflinger"]["worst"]
        self.assertEqual((worst["name"], worst["span_ts_ns"]), ("composite 4", (START + 8600) * US))

    def test_older_surfaceflinger(self):
        trace = text(span(0, 900, "onMessageReceived"), span(50, 800, "handleMessageInvalidate"),
                     span(950, 3100, "onMessageReceived"), span(1000, 3000, "handleMessageRefresh"))
        self.assertEqual(figures(trace, "kind count max_ns"), ["surfaceflinger", 1, 3950 * US])

    def test_ordinary_functions_are_no_frames(self):
        names = ("DrawFrame", "RenderFrame", "commit 1", "composite 2", "ReceiveVsyncs", "Audio::RenderFrame")
        trace = text(*(span(i * 100, 50, name) for i, name in enumerate(names)))
        self.assertEqual(rows(trace), [])
        self.assertNotIn("Frames", mtrace("report", stdin=trace).stdout)

    def test_arkui_without_the_graphic_tag(self):
        trace = text(*(span(i * 20000, 500, f"H:OnVsyncEvent now:{i}") for i in range(3)))
        self.assertEqual(figures(trace, "kind count cut fps"), ["arkui", 3, 0, 50.0])


class Edges(unittest.TestCase):
    def test_idle_time_is_left_out_and_said(self):
        trace = text(*(vsync(pause + i * 10000, 2000) for pause in (0, 3_000_000) for i in range(5)))
        self.assertEqual(figures(trace, "fps idle_stretches idle_ns"), [100.0, 1, 2_958_000 * US])
        self.assertIn("FPS leaves out idle time: 1 stretch", mtrace("report", stdin=trace).stdout)

    def test_a_long_frame_is_not_idle_time(self):
        self.assertEqual(figures(text(vsync(0, 490000), vsync(500000, 10)), "fps idle_ns"), [2.0, 0])

    def test_two_windows_are_one_picture(self):
        trace = text(*(span(i * 20000 + at, 500, f"DrawFrames {i + 1}", task="RenderThread")
                       for i in range(4) for at in (0, 1000)))
        self.assertEqual(figures(trace, "count fps"), [8, 50.0])

    def test_a_frame_that_never_ends(self):
        trace = text(vsync(0, 1000), vsync(20000, 0)[:1], counter(90000, "x", 1))
        self.assertEqual(figures(trace, "count late cut cut_late max_ns"), [1, 0, 1, 1, 1000 * US])
        self.assertIn("already missed their deadline: 1.", mtrace("report", stdin=trace).stdout)

    def test_a_frame_that_began_before_the_data(self):
        trace = text(span(0, 500, "H:OnVsyncEvent now:1"), vsync(-100, 700)[1:], vsync(20000, 1000))
        self.assertEqual(figures(trace, "count cut"), [1, 1])

    def test_a_window(self):
        self.assertEqual(figures(SCROLL, "count late cut", "--from=5.061", "--to=5.141"), [3, 0, 2])

    def test_a_loss(self):
        trace = (text(vsync(0, 1000), vsync(10000, 1000)) + "CPU:0 [LOST 9 EVENTS]\n"
                 + text(vsync(70000, 1000), vsync(80000, 1000), vsync(90000, 1000)))
        self.assertEqual(figures(trace, "fps interruptions quality"), [100.0, 1, "degraded"])
        self.assertIn("1 interval in which data was lost", mtrace("report", stdin=trace).stdout)


def without_names(frames):
    return [{**row, "worst": [{**frame, "name": None} for frame in row["worst"]]} for row in frames]


class Forms(unittest.TestCase):
    def test_renaming_hides_nothing(self):
        for options in (["--ignore-numbers"], ["--rename=^Receive.*=tick"]):
            self.assertEqual(without_names(rows(SCROLL, *options)), without_names(rows(SCROLL)))

    def test_a_selection_is_said(self):
        self.assertIn("the selection keeps", mtrace("report", "--min-time=5ms", stdin=SCROLL).stdout)

    def test_chrome_json(self):
        trace = SCROLL + text(ticks(300000, 8333, 9), span(300010, 9000, "DrawFrame", pid=22, tgid=20,
                                                           task="RenderThread"))
        for options in ([], ["--ignore-numbers"]):
            exported = mtrace("export", "--format=chrome", *options, stdin=trace).stdout
            self.assertEqual(rows(exported), rows(trace, *options))

    def test_the_hint_explains_the_worst_frame(self):
        for options in ([], ["--ignore-numbers"]):
            printed = mtrace("report", saved(SCROLL, "a trace"), *options).stdout
            command = shlex.split(re.search(r"^    mtrace (why .*)", printed, re.M)[1])
            answer = json.loads(mtrace(*command, "--format=json").stdout)
            self.assertEqual((answer["ts_ns"], answer["dur_ns"]), ((START + 60000) * US, 18000 * US))

    def test_markdown(self):
        self.assertRegex(mtrace("report", "--format=markdown", stdin=SCROLL).stdout,
                         r"### Frames by thread\n\n\| *frames *\| *late *\|.*\n.*\n\| *10 *\| *2 *\| *50.0 *\|")

    def test_a_saved_report_and_a_summary(self):
        self.assertEqual(rows(json.dumps(report(stdin=SCROLL))), rows(SCROLL))
        folder = Recorder("--keep=derived", stdin=subprocess.PIPE).end_with(SCROLL.encode()).folder
        self.assertTrue((folder / "summary.gz").exists())
        self.assertEqual(report(folder)["frames"], rows(SCROLL))

    def test_inputs_add_up(self):
        other = saved(text(vsync(0, 30000), vsync(70000, 1000)))
        row, = report(saved(SCROLL), other)["frames"]
        self.assertEqual([row["count"], row["late"], row["fps"], row["max_ns"]], [12, 3, 40.0, 30000 * US])
        self.assertEqual(report(saved(json.dumps(report(stdin=SCROLL))), other)["frames"], [row])

    def test_an_older_report_has_unknown_frames(self):
        old = {key: value for key, value in report(stdin=SCROLL).items() if not key.startswith(("frames", "startups"))}
        path = saved(json.dumps(old))
        self.assertEqual([report(path)[key] for key in ("frames", "startups")], [None, None])
        self.assertIn("that kept no frames", mtrace("report", path, saved(SCROLL)).stdout)

    def test_a_damaged_report(self):
        document = report(stdin=SCROLL)
        document["frames"][0]["late"] = 11
        self.assertIn("the value of frames is invalid", mtrace("report", stdin=json.dumps(document), status=1).stderr)


class Figures(unittest.TestCase):
    def test_seeded_frames_against_arithmetic(self):
        for seed in range(5):
            choose = random.Random(seed)
            frames, now = [], 0
            for _ in range(300):
                frames.append((now, choose.randrange(1, 25000), choose.choice((8333, 11111, 16667))))
                now += frames[-1][1] + choose.choice((1, 5000, 9000, 100000, 100001))
            steps = [b[0] - a[0] for a, b in zip(frames, frames[1:]) if b[0] - a[0] - a[1] <= 100000]
            lengths = sorted(dur * US for _, dur, _ in frames)
            row, = rows(text(*(vsync(*frame) for frame in frames)))
            self.assertEqual(row["late"], sum(dur > period for _, dur, period in frames))
            self.assertAlmostEqual(row["fps"], len(steps) * 1e6 / sum(steps), delta=0.05)
            self.assertAlmostEqual(row["p95_ns"], lengths[284], delta=lengths[284] / 100)
            self.assertEqual([frame["dur_ns"] for frame in row["worst"]], lengths[:-6:-1])

    def test_a_real_launch(self):
        row, = report(corpus("hitrace/arkui-launch.ftrace"))["frames"]
        self.assertEqual([row[key] for key in ("count", "late", "delayed", "max_ns", "max_deadline_ns")],
                         [3, 1, 1, (150174_125494 - 150173_974105) * US, 16505666])
