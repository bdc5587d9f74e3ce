"""Perfetto's own trace processor reads what we write for it, and finds what we report."""
import json
import unittest
from collections import Counter

import scripted
import trace_processor
from kernel import line
from support import SHIPPED, corpus, mtrace, report, run, saved, scratch
from test_export import TASKS
from test_ffrt import scenario
from test_hitrace_timeline import SCHEDULED

FORMATS = ("chrome", "perfetto")
SLICES = """
    select id, parent_id, coalesce(name, ''), coalesce(category, ''), ts, dur, thread_dur,
        coalesce(extract_arg(arg_set_id, 'args.quality'), extract_arg(arg_set_id, 'debug.quality'))
    from slice order by id"""
NOT_CALLS = {"mtrace.cpu", "mtrace.state", "mtrace.missing", "mtrace.flow", "mtrace.quality"}


def exported(args, kind):
    path = scratch() / "trace"
    mtrace("export", *args, "--format", kind, "-o", path)
    return path


class Judged(unittest.TestCase):
    def setUp(self):
        trace_processor.need()

    def load(self, path, *statements):
        (_, errors), *tables = trace_processor.queries(path, [trace_processor.ERRORS, *statements])
        self.assertEqual(errors, [])
        return [rows for _, rows in tables]

    def check_slices(self, slices, document, instants, cpu_slack_ns):
        """Adds up Perfetto's slices the way that a report is defined."""
        holes = [(ts, ts + dur) for _, _, _, category, ts, dur, _, _ in slices
                 if category == "mtrace.missing" and document["input"] == "ring"]
        calls, total, cpu, doubtful, callers = Counter(), Counter(), Counter(), Counter(), {None: set()}
        for key, parent, name, category, ts, dur, cpu_ns, quality in slices:
            self.assertGreaterEqual(dur, 0, name)
            callers[key] = callers[parent] | {name}
            if category in NOT_CALLS:
                continue
            calls[name] += 1
            doubtful[name] += quality is not None
            if name not in callers[parent]:
                total[name] += dur - sum(max(0, min(end, ts + dur) - max(begin, ts)) for begin, end in holes)
                cpu[name] += cpu_ns or 0
        spans = document["spans"]
        self.assertTrue(spans)
        self.assertEqual(calls, Counter({row["name"]: row["calls"] for row in spans}) + instants)
        self.assertEqual(+total, +Counter({row["name"]: row["total_ns"] for row in spans}))
        for row in spans:
            self.assertEqual(doubtful[row["name"]], row["estimated_calls"], row["name"])
            if row["cpu_ns"] is not None and not row["estimated_calls"]:
                self.assertLessEqual(abs(cpu[row["name"]] - row["cpu_ns"]), cpu_slack_ns * row["calls"], row["name"])

    def check(self, args, *statements):
        """Gives the rows of further statements, on which the two formats must agree."""
        document = report(*args)
        paths = {kind: exported(args, kind) for kind in FORMATS}
        instants = Counter(event["name"] for event in json.loads(paths["chrome"].read_text())["traceEvents"]
                           if event["ph"] in "in")
        answers = []
        for kind in FORMATS:
            with self.subTest(format=kind):
                slices, *others = self.load(paths[kind], SLICES, *statements)
                answers.append(others)
                # Perfetto reads the microseconds of JSON through a double.
                self.check_slices(slices, document, instants, cpu_slack_ns=int(kind == "chrome"))
        self.assertEqual(answers[0], answers[1])
        return answers[0]


def stretches(category):
    return f"select name, sum(dur) from slice where category = 'mtrace.{category}' group by 1 order by 1"


COUNTERS = """select value from counter join counter_track on track_id = counter_track.id
              where name != 'thread_time' order by ts, value"""
THREADS = """select distinct slice.name, thread.name from slice
             join thread_track on track_id = thread_track.id join thread using (utid)
             where coalesce(category, '') not in ('mtrace.cpu', 'mtrace.state') order by 1, 2"""


class Firmware(Judged):
    def test_tasks_and_interrupts(self):
        threads, ran, counters = self.check(scripted.record(TASKS).args, THREADS, stretches("cpu"), COUNTERS)
        self.assertLessEqual({("inner", "worker-a"), ("other", "../b c"), ("tick", "SysTick")}, set(threads))
        self.assertEqual(ran, [("../b c", 100000), ("SysTick", 4000), ("main", 0), ("worker-a", 26000)])
        self.assertEqual(counters, [(-7,)])

    def test_a_lost_block(self):
        lines = scripted.lines_of(scripted.workload())
        del lines[len(lines) // 2]
        args = scripted.edited(scripted.workload(), lines).args
        missing, = self.check(args, stretches("missing"))
        seen_ns = max(row["total_ns"] for row in report(*args)["spans"])
        self.assertEqual(missing, [("[missing]", scripted.DURATION_NS - seen_ns)])
        verdict = "select extract_arg(arg_set_id, 'debug.quality') from slice where name = 'quality'"
        self.assertEqual(self.load(exported(args, "perfetto"), verdict), [[("degraded",)]])

    def test_protobuf_is_small_and_not_in_the_folder(self):
        args = scripted.workload().args
        content = exported(args, "perfetto").read_bytes()
        self.assertEqual(content.count(b"descend"), 2)  # for Perfetto, and for mtrace to read back
        self.assertLess(len(content), exported(args, "chrome").stat().st_size / 2)
        folder = scratch()
        mtrace("export", *args, "-o", folder)
        self.assertNotIn(content, [path.read_bytes() for path in folder.iterdir()])

    def test_calls_too_deep_for_perfetto_are_said(self):
        recording = scripted.record(scripted.WORKLOAD + "void scenario(void) { descend(512); SAVE(); }")
        self.assertIn("more than 512 deep", mtrace("export", *recording.args, "--format=perfetto", text=False).stderr)


class Kernel(Judged):
    def test_waits_counters_arguments_and_processes(self):
        waits, counters, args, processes = self.check(
            [saved("".join(SCHEDULED))], stretches("state"), COUNTERS,
            "select display_value from args where key in ('args.pass', 'debug.pass')",
            "select process.name, thread.name from thread join process using (upid) where tid = 11")
        self.assertEqual(waits, [("blocked", 30000), ("runnable", 10000)])
        self.assertLessEqual({(900000,), (60,)}, set(counters))
        self.assertEqual((args, processes), ([("2",)], [("t10", "t11")]))

    def test_flows(self):
        flows, = self.check([saved(scenario("old"))], """
            select a.ts / 1000, b.ts / 1000 from flow
            join slice a on a.id = slice_out join slice b on b.id = slice_in order by 2""")
        self.assertEqual(flows, [(60, 100), (60, 405), (400, 405)])

    def test_an_arrow_to_a_span_that_overlaps_another(self):
        events = [{"ph": "X", "name": name, "pid": 1, "tid": tid, "ts": ts, "dur": 10}
                  for name, tid, ts in (("from", 2, 0), ("first", 1, 10), ("overlapping", 1, 15))]
        events += [{"ph": phase, "name": "arrow", "cat": "c", "id": 1, "pid": 1, "tid": tid, "ts": ts}
                   for phase, tid, ts in (("s", 2, 5), ("f", 1, 12))]
        for kind in FORMATS:
            self.assertEqual(self.load(exported([saved(json.dumps(events))], kind), "select count(*) from flow"),
                             [[(1,)]], kind)

    def test_long_and_broken_names(self):
        name = "é\"\\" * 6000
        text = (line(1, f"B|10|H:{name}") + line(2, "B|10|H:a?b") + line(3, "E|10|") + line(4, "E|10|")).encode()
        names, = self.check([saved(text.replace(b"?", b"\xff"))], "select name from slice order by ts")
        self.assertEqual(names, [(name,), ("a\ufffdb",)])


class RealCapture(Judged):
    def test_slices(self):
        self.check([corpus("hitrace/hongmeng.sys")], stretches("cpu"), stretches("state"), COUNTERS)

    def test_it_accepts_our_text(self):
        capture, text = corpus("hitrace/hongmeng.sys"), scratch() / "trace.txt"
        run(SHIPPED, "hitrace", "parse", "--header", capture, "-o", text)
        (_, errors), (_, switches) = trace_processor.queries(
            text, [trace_processor.ERRORS, "select count(*) from sched"])
        content = text.read_bytes()
        self.assertEqual(switches, [(content.count(b": sched_switch: "),)])
        # The device puts a space before an async mark's cookie, where Perfetto wants a bar.
        self.assertEqual(errors, [("systrace_parse_failure", content.count(b"tracing_mark_write: F|"))])
