"""Kernel traces that were filtered, copied from a terminal or packed, and parts of whole ones."""
import io
import tarfile
import unittest

from kernel import line, switch
from support import corpus, json_lines, mtrace, report, saved

MARKS = line(100, "B|10|H:outer") + line(200, "E|10|") + line(300, "B|10|H:last")


def cpu_times(*arguments, **options):
    return {track["id"]: track["cpu_ns"] for track in report(*arguments, **options)["tracks"] if track["cpu_ns"]}


class Tracks(unittest.TestCase):
    def test_a_thread_is_selected_by_what_is_learnt_of_it_later(self):
        text = (switch(0, 0, "R", 11) + switch(100, 11, "S", 12) + line(150, "I|10|H:x", pid=12, task="renamed")
                + line(160, "I|10|H:y", pid=10, task="app", cpu=1))
        for track, expected in (("10", {11: 100_000, 12: 60_000}), ("app", {11: 100_000, 12: 60_000}),
                                ("renamed", {12: 60_000})):
            self.assertEqual(cpu_times("--track", track, stdin=text), expected, track)

    def test_a_process_of_the_real_capture(self):
        path = corpus("hitrace/hongmeng.sys")
        tracks = report(path)["tracks"]
        for pid in (638, 984):
            self.assertEqual(cpu_times(path, f"--track={pid}"),
                             {track["id"]: track["cpu_ns"] for track in tracks
                              if track["pid"] == pid and track["cpu_ns"]})

    def test_without_some_cpus_times_are_unknown(self):
        wakeups = "".join(line(i, "comm=t12 pid=12 prio=120 target_cpu=001", name="sched_wakeup") for i in range(1, 20))
        text = switch(0, 0, "R", 11) + wakeups + switch(100, 11, "S", 0)
        self.assertEqual(cpu_times(stdin=text), {})
        self.assertIn("as after a filter", mtrace("report", stdin=text).stderr)
        self.assertEqual(cpu_times(stdin=text + switch(100, 0, "R", 12, cpu=1)), {11: 100_000})


class Copies(unittest.TestCase):
    def test_joined_files_that_each_have_a_byte_order_mark(self):
        for parts in ([row.lstrip() for row in MARKS.splitlines(True)], ["a 1 2.5: 9 cycles:\n\t 10 f (/x)\n\n"] * 2):
            self.assertEqual(json_lines("decode", "--strict", stdin="\ufeff".join(["", *parts])),
                             json_lines("decode", stdin="".join(parts)))

    def test_hitraces_own_log_around_the_trace(self):
        log = "2025/06/04 10:19:57 {}\n".format
        for text in (MARKS, MARKS + switch(400, 0, "R", 11)):
            self.assertEqual(report("--strict", stdin=log("start capture, please wait 5s ...") + text
                                    + log("TraceFinish done.") + log("Trace Closed.")), report(stdin=text))
            for trouble in "error: read failed", "Warning: tracing on is closed":
                self.assertIn(trouble, mtrace("report", "--strict", stdin=text + log(trouble), status=3).stderr)
        self.assertEqual(mtrace("hitrace", "parse", stdin=MARKS + log("the rest")).stdout, MARKS + log("the rest"))

    def test_a_prompt_at_the_end(self):
        for prompt in ("C:\\>", "PS C:\\Users> exit\r\n", "dev@bench:~/logs$ ", "$ "):
            self.assertEqual(report("--strict", stdin=MARKS + prompt), report(stdin=MARKS), prompt)

    def test_a_last_line_that_may_be_cut(self):
        self.assertIn("may be cut off", mtrace("report", stdin=MARKS[:-2]).stderr)

    def test_archives_and_databases_are_named(self):
        tarred = io.BytesIO()
        with tarfile.open(fileobj=tarred, mode="w:gz") as archive:
            archive.add(saved(MARKS), "trace.txt")
        database = mtrace("export", "--format=sqlite", stdin=MARKS, text=False).stdout
        for content, hint in (tarred.getvalue(), "tar archive"), (database, "mtrace query"):
            for command in (["report"], ["hitrace", "parse"]):
                self.assertIn(hint, mtrace(*command, saved(content), status=1).stderr)


class Questions(unittest.TestCase):
    def test_where(self):
        text = MARKS + line(400, "F|10|H:P 17")
        for test in ("is_ffrt == true", "is_ffrt == 1", "is_ffrt != 0"):
            self.assertEqual(mtrace("hitrace", "filter", "--count", "--where", test, stdin=text).stdout, "1\n")
        mtrace("hitrace", "filter", "--where=prev_state == D or prev_state == R", stdin=text, status=2)

    def test_a_queue_item_without_a_run_of_its_own(self):
        text = (line(100, "B|10|H:P[sq_1]|17 ") + line(101, "E|10|") + line(140, "F|10|H:E 17", pid=12)
                + line(150, "F|10|H:D 17", pid=12) + line(9000, "I|10|H:later"))
        (task,) = json_lines("ffrt-agg", stdin=text)
        self.assertEqual((task["wait_ns"], task["run_ns"], task["state"]), (40_000, None, "done"))
        self.assertEqual([row["total_ns"] for row in report(stdin=text)["spans"] if row["name"] == "sq_1"], [50_000])
