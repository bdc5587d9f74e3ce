"""`why` follows an FFRT task through its submitter, its wakers and its workers."""
import json
import re
import unittest
from itertools import groupby

from kernel import line, switch
from support import corpus, json_lines, mtrace, report
from test_ffrt_releases import times, trace

THREADS = range(100, 104)


def scheduled(script, tagged=False):
    """Each thread runs all the time on a CPU of its own, so the cause of an instant is the thread that the task
    depended on. The times of the script must be positive."""
    marks = re.sub(r"(?:app|OS_FFRT_2_0)-10(\d)( .*?)\[000\]", r"t10\1-10\1\2[00\1]", trace(script, tagged))
    return ("".join(switch(0, 0, "R", pid, cpu=pid - 100) for pid in THREADS) + marks
            + "".join(switch(9000, pid, "S", 0, cpu=pid - 100) for pid in THREADS))


def lose(text, before_us, cpu=3):
    """Loses the records of a CPU for the 10 microseconds before a time."""
    rows = text.splitlines(True)
    first, last = (line(ts_us, "tick", pid=100 + cpu, tgid=100, cpu=cpu) for ts_us in (before_us - 10, before_us))
    return "".join(rows[:-len(THREADS)] + [first, f"CPU:{cpu} [LOST 9 EVENTS]\n", last] + rows[-len(THREADS):])


def path(text, name, *options):
    """Returns each thread that the task depended on, or None, with the microsecond until which it did."""
    steps = json.loads(mtrace("why", "-", name, "--format=json", *options, stdin=text).stdout)["path"]
    return [(track, max(step["ts_ns"] + step["dur_ns"] for step in group) // 1000) for track, group in
            groupby(steps, lambda step: int(step["track"][1:4]) if step["kind"] == "running" else None)]


def spans(text, where):
    rows = json_lines("query", "-", f"select name, ts, dur, quality from slice where {where} order by ts, depth",
                      stdin=text)
    return [(row["name"], row["ts"] // 1000, (row["ts"] + row["dur"]) // 1000, row["quality"]) for row in rows]


class Tasks(unittest.TestCase):
    def test_the_life_of_a_task_in_each_release(self):
        life = """50 103 {FFWK|7}; 52 103 R 7; 100 101 {%s|7; 190 101 {%s|7}; 200 101 B 7; 201 101 }
                  500 100 {FFWK|7}; 503 100 R 7; 600 102 {%s|7; 900 102 F 7; 901 102 }"""
        for release, submit, run, block in (
                ("4.x", "10 100 {P[job]|7}; 15 100 {FFBK[dep]|7};", "FFRT::[job]", "FFBK[mtx]"),
                ("5.0", "10 100 P 7; 15 100 {FFBKdep|7};", "FFRTjob", "FFBKmtx"),
                ("6.0", "10 100 {P 7; 15 100 {FFBKdep|7}; 17 100 };", "FFRTjob", "FFBKmtx")):
            with self.subTest(release):
                text = scheduled(submit + life % (run, block, run), tagged=release == "6.0")
                self.assertEqual(path(text, "job"), [(100, 15), (103, 52), (101, 200), (100, 503), (102, 900)])

    def test_a_task_whose_submit_was_not_seen(self):
        text = scheduled("10 101 B 7; 11 101 }; 50 103 {FFWK|7}; 70 102 {FFRTjob|7; 90 102 F 7; 91 102 }")
        self.assertEqual(path(text, "job"), [(103, 50), (102, 90)])

    def test_a_task_that_still_runs_at_the_end(self):
        self.assertEqual(path(scheduled("5 100 P 7; 6 100 R 7; 10 101 {FFRTjob|7"), "job"), [(100, 6), (101, 9000)])

    def test_a_task_that_is_still_blocked_at_the_end(self):
        text = scheduled("10 101 {FFRTjob|7; 20 101 B 7; 21 101 }")
        found = json.loads(mtrace("why", "-", "job", "--format=json", stdin=text).stdout)
        self.assertEqual([(cause["kind"], cause["dur_ns"]) for cause in found["causes"]],
                         [("waiting", 8_980_000), ("running", 10_000)])

    def test_a_run_without_a_wake(self):
        text = scheduled("10 101 {FFRTjob|7; 20 101 B 7; 21 101 }; 70 102 {FFRTjob|7; 90 102 F 7; 91 102 }")
        self.assertEqual(path(text, "job"), [(101, 20), (None, 70), (102, 90)])

    def test_a_loss_may_hide_a_wake_a_run_and_a_block(self):
        text = scheduled("""5 100 P 7; 6 100 R 7; 10 101 {FFRTjob|7; 20 101 B 7; 21 101 }; 500 100 {FFWK|7}
                            600 102 {FFRTjob|7; 900 102 F 7; 901 102 }""")
        self.assertEqual(path(text, "job"), [(100, 6), (101, 20), (100, 500), (102, 900)])
        self.assertEqual(path(lose(text, 300), "job"), [(100, 6), (101, 20), (None, 500), (102, 900)])

    def test_libuv_tasks_that_share_a_gid(self):
        text = scheduled("""10 100 P 17; 20 103 P 17; 30 101 {FFRTex_task|17; 80 101 }; 81 101 F 17
                            90 102 {FFRTex_task|17; 99 102 }; 100 102 F 17""")
        self.assertEqual([path(text, "ex_task", f"--at={us}us") for us in (15, 50, 95)],
                         [[(None, 20)], [(None, 81)], [(102, 100)]])


class Queues(unittest.TestCase):
    BATCH = scheduled("""10 100 {P[sq_1]|8}; 11 100 R 8; 12 100 {P[sq_1]|9}; 20 101 {FFRTsq_q_1_8|8; 21 101 E 8
                         30 101 D 8; 32 101 E 9; 40 101 {FFBKmtx|8}; 41 101 B 8; 42 101 }; 142 103 {FFWK|8}
                         150 102 {FFRTsq_q_1_8|8; 170 102 D 9; 173 102 F 8; 175 102 }""")

    def test_an_item_blocks_under_the_gid_of_the_first(self):
        self.assertEqual(path(self.BATCH, "sq_1"), [(101, 41), (103, 142), (102, 170)])

    def test_the_first_item_ends_before_its_batch(self):
        self.assertEqual(path(self.BATCH, "sq_q_1_8"), [(100, 11), (101, 30)])

    def test_an_item_whose_submit_and_host_were_not_seen(self):
        text = scheduled("""32 101 E 9; 41 101 B 8; 42 101 }; 142 103 {FFWK|8}; 150 102 {FFRTsq_q_1_8|8; 170 102 D 9
                            173 102 F 8; 175 102 }""")
        self.assertEqual(path(text, "FFRT task"), [(101, 41), (103, 142), (102, 170)])


class Coroutines(unittest.TestCase):
    MOVED = scheduled("""10 101 {FFRTjob|7; 20 101 {load; 25 101 {lock; 30 101 {FFBKmtx|7}; 31 101 B 7; 32 101 }
                         40 101 {other; 45 101 }; 100 100 {FFWK|7}
                         110 102 {FFRTjob|7; 115 102 }; 150 102 }; 160 102 F 7; 161 102 }""")

    def test_open_spans_move_to_the_next_worker(self):
        self.assertEqual(spans(self.MOVED, "name in ('FFRTjob', 'load', 'lock', 'other')"), [
            ("FFRTjob", 10, 32, "valid"), ("load", 20, 31, "estimated"), ("lock", 25, 31, "estimated"),
            ("other", 40, 45, "valid"),
            ("FFRTjob", 110, 161, "valid"), ("load", 110, 150, "estimated"), ("lock", 110, 115, "estimated")])
        self.assertEqual(report(stdin=self.MOVED)["health"]["unmatched_ends"], 0)

    def test_ffrt_agg_has_the_same_runs(self):
        self.assertEqual(times(self.MOVED), {7: (10, 22 + 51, 68, "done", "valid")})


class RealCapture(unittest.TestCase):
    def test_a_delayed_item(self):
        """Its marks P, R and D are at 2503.412277, 2506.413252 and 2506.424180. The queue's run goes on after D."""
        found = json.loads(mtrace("why", corpus("hitrace/hongmeng.sys"), "sq_DataConnectionMonitor_*_3946",
                                  "--format=json").stdout)
        self.assertAlmostEqual(found["dur_ns"], 3_011_903_000, delta=1000)
        self.assertEqual(sum(cause["dur_ns"] for cause in found["causes"]), found["dur_ns"])
        self.assertEqual(found["causes"][0]["kind"], "waiting")
