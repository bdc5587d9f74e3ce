"""A kernel trace's wakers, reasons, interrupts and binder calls in decode, the profiles and Chrome JSON."""
import json
import unittest

import trace_processor
from kernel import disk_read
from support import corpus, json_lines, mtrace, report, saved, scratch
from test_ffrt import scenario

US = 1000
TRACK_FIGURES = "name", "cpu_ns", "runnable_ns", "sleeping_ns", "blocked_ns", "priority", "latency"


def exported(source, kind="chrome"):
    path = scratch() / "trace"
    mtrace("export", source, f"--format={kind}", "-o", path)
    return path


def why(source, name):
    answer = json.loads(mtrace("why", source, name, "--format=json").stdout)
    return {key: answer[key] for key in ("ts_ns", "dur_ns", "quality", "causes", "path")}


class Decode(unittest.TestCase):
    def test_wakers_and_reasons(self):
        """Of the capture itself, decode prints the kernel's records."""
        events = [(event["ts_ns"] // US, event["track"], event["kind"], event["name"], event.get("args"))
                  for event in json_lines("decode", exported(disk_read()))]
        self.assertIn((75, "t12", "state", "ready", {"waker": "t11"}), events)
        self.assertIn((60, "t11", "state", "ready", {"waker": "IRQ 7 (disk) on CPU 0"}), events)
        (_, track, _, function, args), = [event for event in events if event[2] == "wait_reason"]
        self.assertEqual((track, function.split("+")[0], args), ("t11", "read_page", {"io_wait": 1}))


class Profiles(unittest.TestCase):
    def test_an_interrupt_counts_only_in_its_thread(self):
        folded = mtrace("export", disk_read(), "--format=folded").stdout
        self.assertIn(f"t12;spin {45 * US}\n", folded)
        for kind in "folded", "callgrind", "flamegraph":
            self.assertNotIn("disk", mtrace("export", disk_read(), f"--format={kind}").stdout)


class ReadBack(unittest.TestCase):
    def check(self, source, *names):
        copy = exported(source)
        original, again = report(source, "--top=100000"), report(copy, "--top=100000")
        self.assertEqual(again["duration_ns"], original["duration_ns"])
        self.assertEqual(*([[row.get(key) for key in TRACK_FIGURES] for row in document["tracks"]]
                           for document in (again, original)))
        self.assertEqual(*({row["name"]: (row["total_ns"], row["cpu_ns"], row.get("unfinished_calls"))
                            for row in document["spans"]} for document in (again, original)))
        for name in names:
            self.assertEqual(why(copy, name), why(source, name), name)
        return copy

    def test_an_interrupt_that_ends_a_wait(self):
        copy = self.check(disk_read(), "load", "spin")
        self.assertIn("read_page", mtrace("why", copy, "load").stdout)
        self.assertIn("its end is not in the trace", mtrace("why", copy, "unfinished").stdout)

    def test_a_real_capture(self):
        self.check(corpus("hitrace/hongmeng.sys"), "binder reply")

    def test_what_an_ffrt_task_depends_on(self):
        def dependencies(source):
            events = json.loads(exported(source).read_text())["traceEvents"]
            names = {event["args"].get("track"): event["args"]["name"] for event in events
                     if event["name"] == "thread_name"}
            return [(event["ts"], event["args"]["how"], names[event["args"].get("by")] if "by" in event["args"] else 0)
                    for event in events if event["name"] == "mtrace.dependency"]
        source = saved(scenario("old"))
        self.assertTrue(dependencies(source))
        self.assertEqual(sorted(dependencies(exported(source)), key=str), sorted(dependencies(source), key=str))

    def test_a_dependency_of_no_span_is_counted(self):
        events = [{"ph": "X", "name": "f", "pid": 1, "tid": 1, "ts": 0, "dur": 5},
                  {"ph": "M", "name": "mtrace.dependency", "pid": 1, "id2": {"local": "0x9"}, "ts": 1,
                   "args": {"kind": "dependency", "how": "ran on"}},
                  {"ph": "M", "name": "mtrace.sched", "pid": 0, "ts": 2,
                   "args": {"track": 99, "kind": "state", "state": "ready"}}]
        self.assertEqual(report(saved(json.dumps(events)))["health"]["unknown_events"], 2)


class Arrows(unittest.TestCase):
    def test_each_binder_transaction_joins_its_two_threads(self):
        trace_processor.need()
        capture = corpus("hitrace/hongmeng.sys")
        sql = """select a.ts, ta.tid, b.ts, tb.tid from flow
                 join slice a on a.id = slice_out join thread_track ka on ka.id = a.track_id
                 join slice b on b.id = slice_in join thread_track kb on kb.id = b.track_id
                 join thread ta on ta.utid = ka.utid join thread tb on tb.utid = kb.utid
                 where a.name = 'binder transaction' order by 1"""
        text = mtrace("hitrace", "parse", capture).stdout
        # Each synchronous call that the capture has both halves of.
        sent = {found.split("transaction=")[1].split()[0] for found in text.splitlines()
                if " binder_transaction: " in found and "reply=0" in found
                and not int(found.split("flags=")[1].split()[0], 16) & 1}
        received = {found.split("transaction=")[1].split()[0] for found in text.splitlines()
                    if " binder_transaction_received: " in found}
        answers = []
        for kind in "chrome", "perfetto":
            (_, errors), (_, rows) = trace_processor.queries(exported(capture, kind), [trace_processor.ERRORS, sql])
            self.assertEqual((errors, len(rows)), ([], len(sent & received)), kind)
            answers.append([(row[1], row[3]) for row in rows])
        self.assertEqual(*answers)
