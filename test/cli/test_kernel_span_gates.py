"""Gates that were written before a kernel's own records gave spans. Times are in microseconds.

test/data/report-v1-kernel.json and capture-v1-kernel hold what that version stored for trace()."""
import json
import unittest

from kernel import line, switch
from support import DATA, by_name, mtrace, report, saved, scratch

US = 1000
OLD = DATA / "report-v1-kernel.json", DATA / "capture-v1-kernel"


def binder(ts, number, sender, receiver, reply):
    return (line(ts, f"transaction={number} dest_node=0 dest_proc={receiver - 1} dest_thread={receiver} "
                     f"reply={reply} flags=0x10 code=0x1", pid=sender, tgid=sender - 1, name="binder_transaction"))


def received(ts, number, thread):
    return line(ts, f"transaction={number}", pid=thread, tgid=thread - 1, name="binder_transaction_received")


def trace(irq_us=900):
    """`draw` takes 100, of which 60 are a binder call, and `serve` takes 20 inside the reply."""
    def server(ts, content):
        return line(ts, content, pid=21, tgid=20)
    return (switch(0, 0, "R", 11) + line(10, "B|10|draw") + binder(30, 1, 11, 21, 0) + switch(35, 11, "S", 21)
            + received(40, 1, 21) + server(50, "B|20|serve") + server(70, "E|20") + binder(80, 2, 21, 11, 1)
            + switch(85, 21, "S", 11) + received(90, 2, 11) + line(110, "E|10") + switch(120, 11, "S", 0)
            + line(200, "irq=7 name=disk", pid=0, name="irq_handler_entry")
            + line(200 + irq_us, "irq=7 ret=handled", pid=0, name="irq_handler_exit") + switch(5000, 0, "R", 11))


def saved_report(path):
    return saved(json.dumps(report(path)))


def summary(path):
    folder = scratch() / "capture"
    mtrace("record", path, "--keep=derived", "-o", folder)
    return folder


def forms(path):
    return {"trace": [path], "saved report": [saved_report(path)], "summary": [summary(path)]}


def diff(*arguments, status=0):
    return json.loads(mtrace("diff", "--format=json", *arguments, status=status).stdout)


class Budgets(unittest.TestCase):
    def verdicts(self, arguments, *budgets):
        rows = report(*arguments, *(f"--budget={budget}" for budget in budgets), status=(0, 3))["budgets"]
        return sorted((row["budget"], row["name"], row["verdict"], row.get("value_ns")) for row in rows)

    def test_old_budgets_give_their_old_verdicts(self):
        budgets = ("*:max<=100us", "*:calls<=1", "*r*:max<=100us", "draw:self>=100us", "draw:self<100us",
                   "draw:self_cpu>=50us")
        old = self.verdicts([OLD[0]], *budgets)
        self.assertIn(("draw:self>=100us", "draw", "met", 100 * US), old)
        for form, arguments in forms(saved(trace())).items():
            self.assertEqual(self.verdicts(arguments, *budgets), old, form)

    def test_interrupts_are_no_tasks(self):
        for form, arguments in forms(saved(trace())).items():
            self.assertEqual([row[1:3] for row in self.verdicts(arguments, "*:load>0%")],
                             [("t11", "met"), ("t21", "met")], form)

    def test_the_report_shows_what_the_budget_adds(self):
        draw = by_name(report(saved(trace()))["spans"])["draw"]
        self.assertEqual((draw["self_ns"], draw["in_kernel_spans_ns"]), (40 * US, 60 * US))
        self.assertIn("met, at 100.000 us, of which 60.000 us in kernel spans",
                      mtrace("report", saved(trace()), "--budget=draw:self<=1ms").stdout)

    def test_a_budget_that_names_them(self):
        path = saved(trace())
        for form, arguments in {**forms(path), "sum": [path, saved_report(path), OLD[0]]}.items():
            named = self.verdicts(arguments, "binder transaction:max<60us", "bin*:max<1ms")
            self.assertEqual([row[1:] for row in named],
                             [("binder reply", "met", 40 * US), ("binder transaction", "met", 60 * US),
                              ("binder transaction", "broken", 60 * US)], form)
            self.assertEqual({row[1] for row in self.verdicts(arguments, "*:max<=1s")}, {"draw", "serve"})

    def test_they_do_not_stand_in_for_missing_marks(self):
        unmarked = saved("".join(text for text in trace().splitlines(True) if "tracing_mark_write" not in text))
        self.assertEqual(self.verdicts([unmarked], "*:max<=1s"), [("*:max<=1s", None, "never_ran", None)])

    def test_a_recording_raises_no_alarm(self):
        done = mtrace("record", saved(trace()), "-o", scratch() / "capture", "--budget=*:max<=100us")
        self.assertNotIn("BROKEN", done.stdout + done.stderr)


class Diff(unittest.TestCase):
    def test_an_old_baseline_shows_no_change(self):
        unchanged = diff(OLD[0], OLD[0], "--fail-over=0%")["spans"]
        self.assertEqual([row["name"] for row in unchanged], ["draw", "serve"])
        for form, (new,) in forms(saved(trace())).items():
            for old in OLD:
                self.assertEqual(diff(old, new, "--fail-over=0%")["spans"], unchanged, form)
                self.assertEqual(diff(old, new, "--time=cpu")["spans"], diff(old, old, "--time=cpu")["spans"], form)

    def test_they_are_checked_only_on_request(self):
        before, after = forms(saved(trace())), forms(saved(trace(irq_us=3000)))
        for form in before:
            self.assertEqual(len(diff(*before[form], *after[form], "--fail-over=5%")["spans"]), 2)
            worst = diff(*before[form], *after[form], "--fail-over=5%", "--kernel-spans", status=3)["spans"][0]
            self.assertIn("disk", worst["name"])

    def test_what_is_left_out_or_cannot_be_compared_is_said(self):
        path = saved(trace())
        self.assertIn("--kernel-spans compares them too", mtrace("diff", OLD[0], saved_report(path)).stdout)
        self.assertIn("only the new side has kernel spans", mtrace("diff", OLD[0], path, "--kernel-spans").stderr)
        mtrace("diff", path, path, "--kernel-spans", "--no-kernel-spans", status=2)


if __name__ == "__main__":
    unittest.main()
