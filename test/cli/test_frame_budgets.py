"""Budgets on late frames and the frame rate. Times are in microseconds."""
import json
import unittest

from kernel import line
from support import DATA, mtrace, report, saved

PERIOD = 10000


def marks(durations, tid=11, name="app", start=1000, period=PERIOD, states_deadline=True, last_ends=True):
    """Returns the times and lines of frames that begin at a vsync, and have one period to finish."""
    lines = []
    for number, duration in enumerate(durations):
        now = 5000000000 + start * 1000
        text = (f"H:ReceiveVsync dataCount: 24bytes now: {now} expectedEnd: {now + period * 1000} vsyncId: {number}"
                if states_deadline else "Choreographer#doFrame")
        lines.append((start, line(start, f"B|{tid}|{text}", pid=tid, tgid=tid, task=name)))
        ends = last_ends or number < len(durations) - 1
        content = f"E|{tid}" if ends else f"C|{tid}|other|1"
        lines.append((start + duration, line(start + duration, content, pid=tid, tgid=tid, task=name)))
        start += (duration // period + 1) * period
    return lines


def trace(*threads):
    return saved("".join(text for _, text in sorted(sum(threads, []))))


def results(arguments, *budgets):
    return report(*arguments, *(f"--budget={budget}" for budget in budgets), status=(0, 3))["budgets"]


# Two of ten are late. The nine intervals take 12 periods, which makes 75 FPS.
JANKY = [4000, 4000, 15000, 4000, 4000, 25000, 4000, 4000, 4000, 4000]
SMOOTH = [3000] * 30


class Frames(unittest.TestCase):
    def verdicts(self, *arguments, **expected):
        """Checks the budgets of each verdict on the trace, and on its saved report."""
        wanted = [(budget, verdict) for verdict, budgets in expected.items() for budget in budgets.split()]
        for given in arguments, [saved(json.dumps(report(*arguments)))]:
            rows = results(given, *(budget for budget, _ in wanted))
            self.assertEqual([(row["budget"], row["verdict"]) for row in rows], wanted)

    def said(self, path, budget, status=3):
        return mtrace("report", path, "--budget", budget, status=status).stdout.split("\nBudgets\n")[1]

    def test_a_count_a_share_and_a_rate(self):
        path = trace(marks(JANKY))
        self.verdicts(path, met="app:late<=2 app:late<=20% app:fps>=75 app:late>=2 app:fps<=75 all:late<=2",
                      broken="app:late<2 app:late<20% app:fps>75 app:late>20% a?p:late<=0.5%",
                      never_ran="other:late<=9")
        count, share, rate = results([path], "app:late<=1", "app:late<=1 %", "app:fps>=90")
        self.assertEqual((count["count"], share["percent"], rate["fps"]), (2, 20, 75))
        for row in count, share, rate:
            self.assertEqual(row["worst"], {"ts_ns": 61000000, "dur_ns": 25000000, "quality": "valid"})
            self.assertRegex(row["why"], r"vsyncId: 5' --track app --at 0.061000000$")
        self.assertIn("BROKEN, at 20.000%; 2 of 10 frames late; the worst frame took 25.000 ms at 0.061000000 s on app",
                      self.said(path, "app:late<=1%"))

    def test_a_low_rate_without_a_late_frame_blames_the_longest_interval(self):
        # Frames begin at 1, 11, 61, 71 and 501 ms. The last interval is a pause, which FPS leaves out.
        slow = trace(marks([4000] * 2), marks([4000, 9000], start=61000), marks([4000], start=501000))
        smooth = trace(marks(SMOOTH))
        for inputs in [slow], [smooth, slow], [slow, smooth], [saved(json.dumps(report(smooth, slow)))]:
            row, = results(inputs, "app:fps>=99")
            self.assertEqual(row["worst"], {"ts_ns": 11000000, "dur_ns": 50000000, "quality": "valid"})
            if slow in inputs:
                self.assertEqual(row["why"], f"mtrace why {slow} --track app --from 0.011000000 --to 0.061000000")
        self.assertIn("the longest interval between frames took 50.000 ms at 0.011000000 s on app",
                      self.said(slow, "all:fps>=99"))

    def test_all_adds_up_frames_but_takes_the_lowest_rate(self):
        path = trace(marks(JANKY), marks(SMOOTH, tid=12, name="other"))
        self.verdicts(path, met="all:late<=5% all:fps>=75 all:fps<=100", broken="all:late<5% all:fps>=76 all:fps<100")
        self.assertEqual({row["name"]: row["verdict"] for row in results([path], "*:late<=5%")},
                         {"app": "broken", "other": "met"})

    def test_threads_of_one_name_and_several_inputs(self):
        both = trace(marks(SMOOTH), marks(JANKY, tid=12))
        row, = results([both], "app:late<=1%")
        self.assertEqual(row["percent"], 5)
        self.assertIn(" --track 12 --at 0.061000000", row["why"])
        smooth, janky = trace(marks(SMOOTH)), trace(marks(JANKY))
        for inputs in (smooth, janky), (janky, smooth):
            self.verdicts(*inputs, met="app:late<=5% all:late<=2", broken="app:late<5%")
            self.assertRegex(results(inputs, "all:late<=0")[0]["why"], rf"^mtrace why {janky} .* --at 0.061000000$")

    def test_a_frame_that_the_end_cuts(self):
        self.verdicts(trace(marks([4000] * 9 + [2000], last_ends=False)),
                      met="app:late<=1 app:late<=10% app:fps>=100", unproven="app:late<=0 app:late<10% app:late>0")
        hang = trace(marks([4000] * 9 + [900000], last_ends=False))
        self.verdicts(hang, met="app:late<=1", broken="app:late<=0 app:late<10%", unproven="app:fps>=100")
        self.assertIn("the worst frame took at least 900.000 ms", self.said(hang, "app:late<=0"))
        self.verdicts(trace(marks([2000], last_ends=False)), unproven="app:late<=50% app:fps>=1")

    def test_lost_events_leave_a_count_unproven(self):
        lines = marks(JANKY)
        lines.append((16000, "CPU:0 [LOST 7 EVENTS]\n"))
        self.verdicts(trace(lines), unproven="app:late<=5", broken="app:late<=0", met="app:late<=50% app:late>=1")

    def test_an_assumed_deadline_can_only_break_a_budget(self):
        path = trace(marks(JANKY, states_deadline=False))
        self.verdicts(path, unproven="app:late<=5 app:late<=50%", broken="app:late<=0", met="app:fps>=75")
        self.assertIn("1 of 10 frames late (estimated, for 60 Hz)", self.said(path, "app:late<=0"))

    def test_pauses_are_named(self):
        path = trace(marks([4000] * 3), marks([4000] * 3, start=525000))
        self.assertIn("met, at 100.0 FPS; 0 of 6 frames late; 500.000 ms in 1 pause between frames left out",
                      self.said(path, "app:fps>=90", status=0))

    def test_no_frames_prove_nothing(self):
        path = saved(line(1, "B|10|step") + line(2, "E|10"))
        self.verdicts(path, never_ran="all:late<=0 *:late<=1% t11:fps>=1")
        self.assertIn("FAILED, since no thread drew a frame", self.said(path, "all:late<=0"))
        self.verdicts(DATA / "report-v1.json", unproven="all:late<=0")
        self.verdicts(DATA / "report-v1.json", trace(marks(JANKY)), unproven="all:late<=2 app:fps>=1")

    def test_limits_that_cannot_be_read(self):
        for budget in "all:late<=1.5", "all:late<=1ms", "all:fps>=50%", "all:fps>=-1", "all:p99_late<=1":
            self.assertIn("stack, late, fps, peak", mtrace("report", "--budget", budget, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
