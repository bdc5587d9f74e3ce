"""States, holds, allocations and findings in decode, SQL and the timelines, against the arithmetic of planted.py."""
import csv
import gzip
import io
import json
import unittest

import planted
import trace_processor
from kernel import switch
from support import DATA, json_lines, mtrace, report, saved, scratch, skip

US = 1000


def exported(kind, *source):
    path = scratch() / f"trace.{kind}"
    mtrace("export", *(source or planted.inversion()), f"--format={kind}", "-o", path)
    return path


class Decode(unittest.TestCase):
    def test_json(self):
        events = [(event["ts_ns"] // US, event["track"], event["kind"], event["name"], event.get("dur_ns"),
                   event.get("args")) for event in json_lines("decode", *planted.inversion())]
        for event in [(110, "control", "state", "blocked", None, {"object": "bus"}),
                      (100, "control", "state", "ready", None, {"waker": "timer"}),
                      (30, "bus", "take", None, None, {"by": "logger", "level": 0}),
                      (6500, "bus", "give", None, 6470 * US, {"by": "logger", "level": 1}),
                      (6800, "rx", "full", None, None, {"by": "control", "level": 1}),
                      (6700, "control", "alloc", "parse", None, {"address": 0x1000, "size": 64}),
                      (6900, "control", "free", "parse", 200 * US, {"address": 0x1000, "size": 64}),
                      (6900, "control", "free", None, None, {"address": 0x3000})]:
            self.assertIn(event, events)
        self.assertNotIn("counter", [event[2] for event in events])

    def test_text(self):
        lines = [" ".join(line.split()) for line in mtrace("decode", *planted.inversion()).stdout.splitlines()]
        for line in ("0.000110000 control state blocked object=bus", "0.006500000 bus give by=logger level=1 6.470 ms",
                     "0.006700000 control alloc parse address=0x00001000 size=64"):
            self.assertIn(line, lines)

    def test_csv_has_the_same_arguments(self):
        text = mtrace("decode", *planted.inversion(), "--format=csv").stdout.removeprefix("\ufeff")
        self.assertEqual([json.loads(row["args"] or "null") for row in csv.DictReader(io.StringIO(text))],
                         [event.get("args") for event in json_lines("decode", *planted.inversion())])


class Tables(unittest.TestCase):
    def setUp(self):
        if "built without SQLite" in mtrace("query", "--list", status=(0, 1)).stderr:
            skip("this build has no SQLite")

    def check(self, sql, expected):
        for source in planted.inversion(), [exported("sqlite")], [exported("chrome")]:
            self.assertEqual([tuple(row.values()) for row in json_lines("query", *source, sql)], expected, source[0])

    def test_states(self):
        self.check("select ts / 1000, dur / 1000, state, waker.name, object.name, function from thread_state "
                   "join thread using (utid) left join thread as waker on waker.utid = waker_utid "
                   "left join object on object.id = object_id where thread.name = 'control' and dur > 0",
                   [(0, 10, "Running", None, None, None), (10, 90, "S", None, None, None),
                    (100, 2, "R", "timer", None, None), (102, 8, "Running", None, None, None),
                    (110, 6390, "D", None, "bus", "read_sensor"), (6500, 5, "R", "logger", None, "read_sensor"),
                    (6505, 495, "Running", None, None, None), (7000, 1000, "S", None, None, None)])

    def test_threads(self):
        self.check("select name, priority, stack_size, stack_used from task join thread using (utid) order by name",
                   [("control", 3, 256, 56), ("logger", 1, None, None), ("ui", 2, None, None)])
        self.check("select kind, count, min_ns, max_ns from thread_timing join thread using (utid) where name = 'ui' "
                   "and kind != 'job' order by kind",
                   [("latency", 1, 2 * US, 2 * US), ("response", 1, 6002 * US, 6002 * US)])

    def test_objects(self):
        self.check("select name, kind, handle, capacity from object order by name",
                   [("bus", "mutex", 0x100, None), ("rx", "queue", 0x200, 1)])
        self.check("select ts / 1000, dur / 1000, name, function, is_released from hold join thread using (utid)",
                   [(30, 6470, "logger", "flash_write", 1), (6505, 95, "control", "read_sensor", 1)])
        self.check("select ts / 1000, object_use.kind, level from object_use join object on object.id = object_id "
                   "where name = 'rx'", [(6700, "give", 1), (6800, "full", 1)])

    def test_the_heap(self):
        self.check("select ts / 1000, free_ts / 1000, address, size, function from allocation",
                   [(6700, 6900, 0x1000, 64, "parse"), (6800, None, 0x2000, 32, "parse"),
                    (6900, None, None, 4096, "parse")])
        self.check("select value from counter join track on track.id = track_id where name = 'heap bytes'",
                   [(64,), (96,), (32,)])
        self.check("--preset=allocations", [("parse", 2, 96, 1, 32, 1)])

    def test_waits_and_findings(self):
        self.check("--preset=waits", [("control", "bus", "read_sensor", 1, 6390 * US, 6390 * US, 0)])
        self.check("select track, object from finding where kind = 'priority_inversion'", [("control", "bus")])

    def test_a_database_from_before_these_tables(self):
        old = saved(gzip.decompress((DATA / "sqlite-v1.db.gz").read_bytes()))
        for sql, warns in (("select count(*) from hold", False), ("select count(priority) from task", False),
                           ("select count(*) from thread_state where dur < 0", False),
                           ("create temp view object as select 0; select * from object", False),
                           ("select count(waker_utid) from thread_state", True),
                           ("select count(*) from finding", True)):
            done = mtrace("query", old, sql, "--format=json")
            self.assertEqual(list(json.loads(done.stdout).values()), [0], sql)
            self.assertEqual("export it again" in done.stderr, warns, sql)
        self.assertIn("cannot change", mtrace("query", old, "delete from hold", status=1).stderr)


class Timelines(unittest.TestCase):
    ROW = ("(select coalesce(track.name, thread.name) from track left join thread_track using (id) "
           "left join thread using (utid) where track.id = {0})")

    def check(self, columns, condition, expected, tables="slice"):
        """Asks Perfetto's trace processor about both formats. `$key` is an argument, and `@id` the name of a row."""
        for kind, prefix in ("chrome", "args"), ("perfetto", "debug"):
            words = [f"extract_arg(arg_set_id, '{prefix}.{word[1:]}')" if word.startswith("$") else
                     self.ROW.format(word[1:]) if word.startswith("@") else word for word in columns]
            (_, errors), (_, rows) = trace_processor.queries(exported(kind), [
                trace_processor.ERRORS, f"select {', '.join(words)} from {tables} where {condition} order by 1, 2"])
            self.assertEqual((errors, rows), ([], expected), kind)

    def test_states(self):
        self.check(["ts / 1000", "dur / 1000", "name", "$function", "$waker"],
                   f"category = 'mtrace.state' and dur > 0 and {self.ROW.format('slice.track_id')} = 'control (state)'",
                   [(0, 10, "Running", None, None), (10, 90, "Sleeping", None, "timer"),
                    (100, 2, "Ready", None, "timer"), (102, 8, "Running", None, None),
                    (110, 6390, "Blocked on bus", "read_sensor", "logger"), (6500, 5, "Ready", "read_sensor", "logger"),
                    (6505, 495, "Running", None, None), (7000, 1000, "Sleeping", None, None)])

    def test_arrows(self):
        self.check(["b.ts / 1000", "@a.track_id", "@b.track_id", "b.name"], "a.id = slice_out and b.id = slice_in",
                   [(100, "timer", "control (state)", "Ready"), (200, "timer", "ui (state)", "Ready"),
                    (6500, "logger", "control (state)", "Ready")], "flow, slice as a, slice as b")

    def test_holds_and_failures(self):
        self.check(["ts / 1000", "dur / 1000", "@slice.track_id", "name", "$function"],
                   "category in ('mtrace.hold', 'mtrace.failure')",
                   [(30, 6470, "bus", "logger", "flash_write"), (6505, 95, "bus", "control", "read_sensor"),
                    (6800, 0, "rx", "full", None), (6900, 0, "control", "out of memory", "parse")])

    def test_findings(self):
        findings = report(*planted.inversion())["findings"]
        self.assertIn("priority_inversion", [finding["kind"] for finding in findings])
        self.check(["ts", "$text", "@slice.track_id"], "category = 'mtrace.finding'",
                   sorted((finding["ts_ns"], finding["text"], "Findings") for finding in findings))

    def test_a_kernel_trace_gets_only_its_waits(self):
        trace = saved(switch(0, 0, "R", 11) + switch(10, 11, "S", 12) + switch(20, 12, "D", 11) +
                      switch(30, 11, "R", 0))
        events = json.loads(exported("chrome", trace).read_text())["traceEvents"]
        self.assertEqual({event["name"] for event in events if event.get("cat") == "mtrace.state"},
                         {"blocked", "runnable"})
        self.assertNotIn("mtrace.event", [event["name"] for event in events])

    def test_events_that_make_no_sense_are_counted(self):
        document = json.loads(exported("chrome").read_text())
        events = [event for event in document["traceEvents"] if event["name"] == "mtrace.event"]
        state, take = (next(event for event in events if event["args"]["kind"] == kind) for kind in ("state", "take"))
        wrong = [{**event, "args": {**event["args"], **change}} for event, change in (
            (state, {"state": "dozing"}), (state, {"kind": "begin"}), (state, {"kind": "take"}), (state, {"by": 999}),
            (take, {"kind": "state", "state": "ready"}), (take, {"level": -2}), (take, {"holder": "logger"}))]
        document["traceEvents"] += wrong
        again = report(saved(json.dumps(document)))
        self.assertEqual(again["health"]["unknown_events"], len(wrong))
        self.assertEqual(again["objects"], report(*planted.inversion())["objects"])


class Profiles(unittest.TestCase):
    def test_they_have_only_calls(self):
        folder = scratch()
        mtrace("export", *planted.inversion(), "-o", folder)
        self.assertEqual(sorted(path.name.split("-")[0] for path in folder.glob("trace.*-*.callgrind")),
                         ["trace.control", "trace.logger", "trace.timer", "trace.ui"])
        profiles = json.loads((folder / "trace.speedscope.json").read_text())["profiles"]
        self.assertEqual(sorted(profile["name"] for profile in profiles), ["control", "logger", "timer", "ui"])
        for name in "folded", "callgrind", "flamegraph.svg":
            self.assertNotRegex((folder / f"trace.{name}").read_text(), r"\b(bus|Blocked|heap bytes)\b")
