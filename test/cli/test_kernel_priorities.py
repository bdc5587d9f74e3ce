"""The priorities of a kernel trace are shown as the kernel's own numbers, whichever way it counts."""
import json
import unittest

from kernel import line
from support import by_name, corpus, json_lines, mtrace, report, saved, scratch


def switch(ts_us, previous, following, writer=None):
    """Each thread is a pair of its ID and its priority."""
    return line(ts_us, "prev_comm=t{0} prev_pid={0} prev_prio={1} prev_state=S ==> ".format(*previous)
                + "next_comm=t{0} next_pid={0} next_prio={1}".format(*following),
                pid=writer or previous[0], name="sched_switch")


def inherit(ts_us, tid, before, after):
    return line(ts_us, f"comm=t{tid} pid={tid} oldprio={before} newprio={after}", pid=tid, name="sched_pi_setprio")


def linux(boost=49):
    return (switch(10, (0, 120), (11, 120)) + inherit(20, 11, 120, boost) + switch(30, (11, boost), (12, 130))
            + switch(40, (12, 110), (0, 120)))


def priorities(document):
    return {row["name"]: (row["priority"], row["max_priority"], row.get("lower_is_urgent", False))
            for row in document["tracks"]}


class Priorities(unittest.TestCase):
    def test_linux_counts_down_and_a_lent_priority_is_not_the_threads_own(self):
        path = saved(linux())
        self.assertEqual(priorities(report(path)), {"t11": (120, 49, True), "t12": (110, 110, True)})
        self.assertEqual(json_lines("query", path, "select priority, max_priority from task order by 1"),
                         [{"priority": 110, "max_priority": 110}, {"priority": 120, "max_priority": 49}])

    def test_hongmeng_counts_up(self):
        path = saved(switch(10, (13, 20), (11, 53), 11) + switch(30, (11, 40), (12, 65535), 12)
                     + switch(40, (12, 65535), (13, 20), 13))
        self.assertEqual(priorities(report(path)),
                         {"t11": (40, 53, False), "t12": (-1, -1, False), "t13": (20, 20, False)})

    def test_a_window_starts_with_the_priorities_from_before_it(self):
        self.assertEqual(priorities(report(saved(linux()), "--from=+15us", "--to=+19us"))["t11"], (120, 49, True))

    def test_a_sum_of_saved_reports_has_the_most_urgent(self):
        reports = [saved(json.dumps(report(saved(linux(boost))))) for boost in (60, 49, 98)]
        self.assertEqual(priorities(report(*reports))["t11"], (120, 49, True))

    def test_a_summary_keeps_the_scale(self):
        folder = scratch() / "run"
        mtrace("record", "-o", folder, "--keep=derived", stdin=linux())
        self.assertEqual(priorities(report(folder)), priorities(report(saved(linux()))))

    def test_real_captures_list_threads_by_latency_and_have_no_inversion(self):
        for name, thread, priority in (("hongmeng.sys", "utimermgr", 157), ("systrace.html", "kworker/0:0", 120)):
            path = corpus("hitrace/" + name)
            document = report(path)
            self.assertEqual(by_name(document["tracks"])[thread]["priority"], priority)
            self.assertNotIn("priority_inversion", [finding["kind"] for finding in document["findings"]])
            self.assertIn("Threads by longest latency", mtrace("report", path).stdout)
