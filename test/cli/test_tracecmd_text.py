"""The options of trace-cmd report change its text, but not what mtrace reads from it."""
import unittest

from support import json_lines, mtrace, saved

SWITCH = "prev_comm=long-task-name prev_pid=7 prev_prio=120 prev_state={} next_comm=swapper/1 next_pid=0 next_prio=120"
BACK = "prev_comm=swapper/1 prev_pid=0 prev_prio=120 prev_state=0x0 next_comm=long-task-name next_pid=7 next_prio=120"
PLAIN = "{task:>16}-{pid:<5} [001]  5.{us:06}: {event}"
LATENCY = "{task:>8.8}-{pid:<5}   1d..2.  5.{us:06}: {event}"


def text(form, state="D", mark="tracing_mark_write: "):
    events = [(0, f"sched_switch: {BACK}"), (7, f"print: {mark}B|7|work"),
              (7, f"sched_switch: {SWITCH.format(state)}"), (0, f"sched_switch: {BACK}"), (7, f"print: {mark}E|7")]
    return saved("cpus=2\n" + "".join(
        form.format(task="long-task-name" if pid else "<idle>", pid=pid, us=10 * i, event=event) + "\n"
        for i, (pid, event) in enumerate(events)))


def rows(path, sql):
    return [tuple(row.values()) for row in json_lines("query", path, sql)]


class Options(unittest.TestCase):
    def check(self, path):
        mtrace("report", path, "--strict")
        self.assertEqual(rows(path, "select name, dur from slice"), [("work", 30000)])
        self.assertEqual(rows(path, "select name, dur from thread_state join thread using (utid) where state = 'D'"),
                         [("long-task-name", 10000)])

    def test_columns(self):
        for form in PLAIN, LATENCY:
            for difference in "", "(+10)    ", "(+123456789) ":
                with self.subTest(form=form, difference=difference):
                    self.check(text(form.replace("{event}", difference + "{event}")))

    def test_wakeup_latencies(self):
        switch = "a:7 [120] D ==> b:8 [120] Latency: 5.840 usecs"
        path = saved(PLAIN.format(task="a", pid=7, us=0, event=f"sched_switch: {switch}\n"))
        self.assertEqual(rows(path, "select tid, priority from sched join thread using (utid)"), [(8, 120)])

    def test_raw_fields(self):
        self.check(text(PLAIN, "0x2", "ip=tracing_mark_write buf="))
        self.check(text(PLAIN, "2", "ip=0xc00a081c buf="))

    def test_the_raw_state_is_an_argument(self):
        self.assertEqual(rows(text(PLAIN, "0x2"),
                              "select max(extract_arg(arg_set_id, 'prev_state')) from ftrace_event"),
                         [(2,)])

    def test_raw_states(self):
        for bits, letters in ("0x0", "R"), ("0x1", "S"), ("0x20", "Z"), ("0x80", "I"), ("130", "D"), ("0x100", "R+"):
            self.assertEqual(rows(text(PLAIN, bits), "select end_state from sched where ts = 5000000000"), [(letters,)])
