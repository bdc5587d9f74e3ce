"""FFRT's tasks, in all three generations of marks."""
import csv
import io
import json
import re
import unittest
from collections import Counter

from kernel import line
from support import corpus, json_lines, mtrace, report, saved

GENERATIONS = {
    "oldest": {"submit": "B|1000|H:P[{label}]|{gid} ", "run": "B|1000|H:FFRT::[{label}]|{gid} "},
    "old": {"submit": "F|1000|H:P {gid}", "run": "B|1000|H:FFRT{label}|{gid} "},
    "new": {"submit": "B|1000|H:P {gid}|I13", "run": "B|1000|H:FFRT{label}|{gid}|I1362",
            "finish": "F|1000|H:{name}|{gid}|I13", "begin": "B|1000|H:{name}|{gid}|I13", "end": "E|1000|I13"},
}


class Writer:
    def __init__(self, generation="old", gid=17, label="decode|0"):
        self.forms = {"finish": "F|1000|H:{name} {gid}", "begin": "B|1000|H:{name}|{gid} ", "end": "E|1000|",
                      **GENERATIONS[generation]}
        self.values = {"gid": gid, "label": label}

    def __call__(self, ts_us, form, name="", pid=1010):
        content = self.forms[form].format(name=name, **self.values)
        text = other(ts_us, content, "tracing_mark_write", pid)
        return text + (self(ts_us, "end", pid=pid) if content[0] == "B" and form != "run" else "")


def other(ts_us, content, name="irq_handler_entry", pid=1010):
    return line(ts_us, content, pid=pid, tgid=1000, name=name, task=f"OS_FFRT_2_{pid % 10}" if pid > 1000 else "app")


def scenario(generation):
    """Waits 40 and 5, runs 100 and 30, and is blocked on a mutex for 200."""
    mark = Writer(generation)
    return "".join([
        mark(60, "submit", pid=1000), mark(70, "finish", "R", pid=1000), other(99, "n=0"), other(100, "n=1"),
        mark(100, "run"), mark(101, "finish", "Co"), other(150, "n=2", "cpu_migrate"), other(150, "n=9", pid=1011),
        mark(190, "begin", "FFBKmtx"), mark(195, "finish", "B"), mark(200, "end"), other(200, "n=3"),
        other(201, "n=4"), mark(400, "begin", "FFWK", pid=1000), mark(402, "finish", "R", pid=1000),
        mark(405, "run", pid=1011), other(410, "B|1000|H:inner ", "tracing_mark_write", 1011),
        mark(420, "end", pid=1011), mark(430, "finish", "F", pid=1011), mark(435, "end", pid=1011)])


def tasks(text, *options):
    return json_lines("ffrt-agg", *options, stdin=text)


def anomalies(text):
    return [(anomaly["kind"], anomaly["ts_ns"] // 1000) for task in tasks(text) for anomaly in task["anomalies"]]


class Tasks(unittest.TestCase):
    def test_every_generation(self):
        for generation in GENERATIONS:
            with self.subTest(generation):
                (task,) = tasks(scenario(generation))
                self.assertEqual([task[key] for key in ("tgid", "gid", "label", "wait_ns", "run_ns", "blocked_ns")],
                                 [1000, 17, "decode|0", 45000, 130000, 200000])
                self.assertEqual((task["blocked_by"], task["workers"], task["anomalies"], task["quality"]),
                                 ([{"reason": "mtx", "blocked_ns": 200000}], 2, [], "valid"))
                self.assertEqual(task["exec_slices"], [{"pid": 1010, "begin_ns": 100000, "end_ns": 200000},
                                                       {"pid": 1011, "begin_ns": 405000, "end_ns": 435000}])
                self.assertEqual([record["fields"].get("ffrt_event", "E") for record in task["lifecycle"]],
                                 "submit ready exec_begin switch block block E wake ready exec_begin done E".split())
                self.assertEqual([record["ts_ns"] // 1000 for record in task["companions"]],
                                 [100, 150, 200, 410, 420])

    def test_filters(self):
        text = scenario("old") + Writer(gid=18)(500, "submit") + line(600, "F|2000|H:P 17", tgid=2000)
        self.assertEqual([(task["tgid"], task["gid"]) for task in tasks(text)], [(1000, 17), (1000, 18), (2000, 17)])
        (task,) = tasks(text, "--tgid=1000", "--gid=17", "--event=cpu_migrate,tracing_mark_write",
                        "--exclude-event=tracing*")
        self.assertEqual(([record["name"] for record in task["companions"]], task["run_ns"]), (["cpu_migrate"], 130000))

    def test_only_ffrt_threads_have_companions(self):
        self.assertEqual(tasks(scenario("old").replace("OS_FFRT_2_", "my_worker_"))[0]["companions"], [])

    def test_anomalies(self):
        mark = Writer()
        whole = mark(1, "submit") + mark(2, "run") + mark(3, "finish", "F") + mark(4, "end")
        self.assertEqual(anomalies(mark(2, "run")), [("missing_exec_end", 2)])
        self.assertEqual(anomalies(mark(2, "run") + mark(5, "run", pid=1011) + mark(6, "end", pid=1011)),
                         [("missing_exec_end", 2)])
        self.assertEqual(anomalies(mark(3, "finish", "F") + mark(4, "end")), [("missing_exec_begin", 3)])
        self.assertEqual(anomalies(whole + mark(5, "run") + mark(6, "end")), [("run_after_finish", 5)])
        self.assertEqual(anomalies(whole + mark(5, "submit") + mark(6, "run") + mark(7, "end")), [("gid_reused", 5)])

    def test_a_wait_that_outlasts_the_capture(self):
        (task,) = tasks(Writer()(10, "submit") + other(500, "n=1"))
        self.assertEqual([task[key] for key in ("wait_ns", "run_ns", "state", "quality")],
                         [490000, None, "waiting", "estimated"])

    def test_tables(self):
        text = scenario("old")
        for gid, label in ((18, "decode|0"), (19, "slow")):
            mark = Writer(gid=gid, label=label)
            text += mark(gid * 1000, "submit") + mark(gid * 1001, "run") + mark(gid * 1001 + 300, "end")
        self.assertRegex(mtrace("ffrt-agg", "--top=1", stdin=text).stdout,
                         r"top 1 of 3\)\n.*\n +45.000 us +130.000 us +200.000 us +mtx +2 +2 +1000 +17 +decode\|0\n$")
        table = mtrace("ffrt-agg", "--by=label", "--sort=run", "--format=csv", stdin=text).stdout
        self.assertEqual([(row["label"], row["tasks"], row["wait_ns"], row["run_ns"], row["workers"])
                          for row in csv.DictReader(io.StringIO(table))],
                         [("decode|0", "2", "63000", "430000", "2"), ("slow", "1", "19000", "300000", "1")])

    def test_the_timeline(self):
        for generation in GENERATIONS:
            text = scenario(generation)
            events = json.loads(mtrace("export", "--format=chrome", stdin=text).stdout)["traceEvents"]
            self.assertEqual([(event["ph"], event["name"], event["ts"]) for event in events if event["ph"] in "be"],
                             [("b", "decode|0", 60), ("e", "decode|0", 430)])
            self.assertEqual([(event["id"], event["tid"], event["ts"]) for event in events if event["ph"] in "sf"],
                             [(1, 1000, 60), (1, 1010, 100), (2, 1000, 60), (2, 1011, 405),
                              (3, 1000, 400), (3, 1011, 405)])
            self.assertEqual(report(stdin=text)["health"]["unmatched_ends"], 0)


class RealCapture(unittest.TestCase):
    def test_its_runs(self):
        path = corpus("hitrace/hongmeng.sys")
        found = json_lines("ffrt-agg", path)
        slices = [piece for task in found for piece in task["exec_slices"]]
        self.assertEqual((len(slices), sum(piece["end_ns"] is not None for piece in slices)), (251, 250))
        self.assertEqual(Counter(anomaly["kind"] for task in found for anomaly in task["anomalies"])
                         ["missing_exec_end"], 1)
        text = mtrace("hitrace-parse", path, "--nanoseconds").stdout
        labels = {(int(tgid), int(gid)): label
                  for tgid, label, gid in re.findall(r"B\|(\d+)\|H:FFRT(.*)\|(\d+) $", text, re.M)}
        self.assertEqual({(task["tgid"], task["gid"]): task["label"] for task in found if task["slices"]}, labels)
        self.assertEqual(len(labels), 109)
        self.assertEqual(json_lines("ffrt-agg", saved(text)), found)

        def shape(rows):
            return [(task["gid"], task["label"], task["slices"], len(task["lifecycle"]), len(task["anomalies"]))
                    for task in rows]

        self.assertEqual(shape(tasks(mtrace("hitrace-parse", path).stdout)), shape(found))
