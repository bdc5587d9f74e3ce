"""Without FFRT's marks, a call that ends on another worker is told from a hang."""
import unittest

from support import corpus, json_lines, mtrace
from test_ffrt_why import scheduled, spans

WORKER, NAMELESS = "OS_FFRT_2_1", "<...>"
OPEN = None
NOTE = "to end on another"


def trace(script, task=WORKER):
    """A step is a microsecond, a thread, and a name to begin, } or LOST. A thread's hundreds are its process."""
    text = ""
    for step in script.split(";"):
        us, tid, what = step.split()
        pid = int(tid) // 100 * 100
        mark = f"E|{pid}|" if what == "}" else f"B|{pid}|H:{what} "
        text += ("CPU:0 [LOST 9 EVENTS]\n" if what == "LOST" else
                 f"{task}-{tid} (-------) [000] .... 0.{int(us):06}: tracing_mark_write: {mark}\n")
    return text


def calls(script, task=WORKER):
    """The database gives a call that never ends a negative duration."""
    return [(name, begin, end if end >= begin else OPEN, quality)
            for name, begin, end, quality in spans(trace(script, task), "name in ('job', 'step')")]


PEER = "1 102 job; 2 102 };"
MOVE = "10 101 job; 20 102 };"
GOES_ON = "30 101 job; 35 101 };"
LAST = "900 103 tick; 901 103 }"


class Moves(unittest.TestCase):
    def test_the_signs_that_each_kind_of_thread_needs(self):
        for task, before, after, end in (
                (WORKER, PEER, GOES_ON, 20), (WORKER, PEER, "", 20), (WORKER, "", GOES_ON, 20), (WORKER, "", "", OPEN),
                ("ffrtwk/CPU-2-0", PEER, "", 20),
                (NAMELESS, PEER, GOES_ON, 20), (NAMELESS, PEER, "", OPEN), (NAMELESS, "", GOES_ON, OPEN),
                ("OS_IPC_1", PEER, GOES_ON, OPEN), ("OS_FFRT_Delay", PEER, GOES_ON, OPEN)):
            with self.subTest(task=task, before=before, after=after):
                script = before + MOVE + after + LAST
                self.assertIn(("job", 10, end, "estimated"), calls(script, task))
                self.assertEqual(NOTE in mtrace("report", "-", stdin=trace(script, task)).stderr, end == 20)

    def test_nested_calls_end_from_the_inside(self):
        self.assertEqual(calls("10 101 job; 12 101 step; 20 102 }; 25 102 };" + GOES_ON + LAST),
                         [("job", 10, 25, "estimated"), ("step", 12, 20, "estimated"), ("job", 30, 35, "valid")])

    def test_a_call_ends_before_the_next_one_that_is_under_way(self):
        self.assertEqual(calls("10 101 job; 15 101 job; 20 102 }; 35 101 };" + LAST),
                         [("job", 10, 15, "estimated"), ("job", 15, 35, "valid")])

    def test_a_hang_beside_a_move_stays_a_hang(self):
        found = calls(PEER + "5 104 job;" + MOVE + GOES_ON + LAST)
        self.assertEqual(found[1:3], [("job", 5, OPEN, "estimated"), ("job", 10, 20, "estimated")])

    def test_ends_that_cannot_be_the_calls(self):
        for case, script in (("earlier", PEER + "5 102 }; 10 101 job;"),
                             ("another process", "1 202 job; 2 202 }; 10 101 job; 20 202 };"),
                             ("a loss", PEER + "10 101 job; 12 103 a; 0 0 LOST; 14 103 }; 20 102 };")):
            with self.subTest(case):
                self.assertNotIn(NOTE, mtrace("report", "-", stdin=trace(script + GOES_ON + LAST)).stderr)

    def test_a_move_after_a_loss(self):
        self.assertIn(("job", 10, 20, "estimated"),
                      calls(PEER + "0 0 LOST; 4 103 a; 5 103 };" + MOVE + GOES_ON + LAST))

    def test_a_real_capture(self):
        rows = json_lines("query", corpus("hitrace/compressed.htrace"),
                          "select dur, depth from slice where quality != 'valid' "
                          "and track_id in (select id from thread_track) order by ts")
        self.assertEqual([(row["dur"] // 1000, row["depth"]) for row in rows],
                         [(708853 - 705468, 0), (628276 - 623848, 0), (735499 - 721439, 0)])


class Words(unittest.TestCase):
    def test_a_delay_is_not_a_wait_in_a_run(self):
        text = scheduled("""10 100 {P[sq_job]|7}; 3000 103 R 7; 3010 101 {FFRT::[sq_job]|7; 4000 101 B 7; 4001 101 }
                            6000 100 {FFWK|7}; 6001 100 R 7; 6010 102 {FFRT::[sq_job]|7; 8000 102 F 7; 8001 102 }""")
        output = " ".join(mtrace("why", "-", "sq_job", stdin=text).stdout.split())
        for words in ("had not started, until it was released by 't103'", "waited for 't100'",
                      "occupied the worker 't102'"):
            self.assertIn(words, output)
