"""Times and counts from firmware whose clock is scripted, against arithmetic."""
import csv
import io
import math
import statistics
import unittest

from scripted import DURATION_NS, EVENTS, EXPECTED, WORKLOAD, edited, lines_of, record, workload
from support import by_name, json_lines, mtrace, report


def figures(document):
    return {row["name"]: (row["calls"], row["total_ns"], row["self_ns"])
            for row in document["spans"]}


def stacks(recording):
    folded = mtrace("export", *recording.args, "--format=folded", "--time=wall").stdout
    return {stack: int(ns) // 1000 for stack, ns in (line.rsplit(" ", 1)
                                                     for line in folded.splitlines())}


class WholeTrace(unittest.TestCase):
    def test_report(self):
        document = report(*workload().args)
        self.assertEqual(figures(document), EXPECTED)
        self.assertEqual((document["schema"], document["input"], document["quality"]),
                         ("mtrace-report/1", "ring", "valid"))
        self.assertEqual((document["events"], document["duration_ns"]), (EVENTS, DURATION_NS))
        self.assertEqual({key for key, value in document["health"].items() if value}, {"elf"})
        self.assertEqual([(row["name"], row["percent"]) for row in document["top_level"]],
                         [("loop", 100)])

    def test_distribution(self):
        durations = [25000] * 36 + [428000] * 4
        step = by_name(report(*workload().args)["spans"])["step"]
        self.assertEqual((step["min_ns"], step["max_ns"], step["mean_ns"], step["stddev_ns"]),
                         (25000, 428000, 65300, int(statistics.pstdev(durations))))
        for key, exact in (("p50_ns", 25000), ("p95_ns", 428000), ("p99_ns", 428000)):
            self.assertAlmostEqual(step[key], exact, delta=exact / 100)
        self.assertEqual([count for _, count in step["histogram"]], [36, 4])
        self.assertIsNone(step["cpu_ns"])

    def test_csv_and_text(self):
        table = mtrace("report", *workload().args, "--format=csv").stdout
        self.assertEqual({row["name"]: (int(row["calls"]), int(row["total_ns"]), int(row["self_ns"]))
                          for row in csv.DictReader(io.StringIO(table))}, EXPECTED)
        done = mtrace("report", *workload().args, "--top=2")
        self.assertTrue(done.stdout.startswith("Health: valid"))
        self.assertRegex(done.stdout, r"1\.600 ms +53\.1% +1\.612 ms +4 .* rare\n")
        self.assertNotIn("filter", done.stdout)
        self.assertEqual(done.stderr, "")

    def test_decode_formats_agree(self):
        events = json_lines("decode", *workload().args)
        self.assertEqual(len(events), EVENTS)
        self.assertEqual([(event["ts_ns"], event["kind"], event["name"]) for event in events[2:5]],
                         [(7000, "begin", "filter"), (12000, "begin", "leaf"), (15000, "end", "leaf")])
        rows = csv.DictReader(io.StringIO(mtrace("decode", *workload().args, "--format=csv").stdout))
        self.assertEqual([(int(row["ts_ns"]), row["name"]) for row in rows],
                         [(event["ts_ns"], event["name"]) for event in events])
        text = mtrace("decode", *workload().args).stdout.splitlines()
        self.assertEqual(text[4].split(), ["0.000015000", "main", "end", "leaf", "3.000", "us"])
        self.assertEqual(len(text), EVENTS)

    def test_timestamps_unwrap(self):
        for bits in (16, 24, 32):
            with self.subTest(bits=bits):
                recording = workload(BITS=bits, START=2 ** bits - 1000)
                self.assertEqual(figures(report(*recording.args)), EXPECTED)

    def test_ticks_bridge_many_wraps(self):
        recording = record("""
            void sleep(void) { for (int i = 0; i < 9; i++) { WORK(4000000000u); ram_trace_tick(); } }
            void scenario(void) { sleep(); SAVE(); }""", HZ=168000000)
        self.assertEqual(figures(report(*recording.args))["sleep"][1],
                         9 * 4000000000 * 10 ** 9 // 168000000)

    def test_gaps_between_top_level_calls(self):
        recording = record(WORKLOAD + "void scenario(void) { leaf(); WORK(5); filter(); WORK(70);"
                                      " leaf(); SAVE(); }")
        self.assertEqual(report(*recording.args)["gaps"], [
            {"track": "main", "ts_ns": 20000, "dur_ns": 70000, "after": "filter", "before": "leaf"},
            {"track": "main", "ts_ns": 3000, "dur_ns": 5000, "after": "leaf", "before": "filter"}])

    def test_buffer_advice(self):
        def needed(window_ms, factor):
            return math.ceil(EVENTS * window_ms * 1e6 * factor / DURATION_NS) * 8

        self.assertEqual(report(*workload().args)["buffer_advice"],
                         [{"window_ms": ms, "bytes": needed(ms, 1.25)} for ms in (100, 500, 1000)])
        chosen = report(*workload().args, "--recommend-window-ms", "2.5,200",
                        "--buffer-safety-factor=1.5", "--recommend-window-ms=7")
        self.assertEqual(chosen["buffer_advice"],
                         [{"window_ms": ms, "bytes": needed(ms, 1.5)} for ms in (2.5, 200, 7)])

    def test_bench_line(self):
        line = "[0.1] RTRACE:BENCH trials=7 capture_cycles_per_event=139.97 slowdown_percent=52.5%\r\n"
        recording = edited(workload(), [line] + lines_of(workload()))
        self.assertEqual(report(*recording.args)["bench"],
                         {"trials": 7, "capture_cycles_per_event": 139.97, "slowdown_percent": 52.5})
        self.assertIn("139.97", mtrace("report", *recording.args).stdout)
        self.assertIsNone(report(*workload().args)["bench"])


class PartOfARun(unittest.TestCase):
    def test_a_wrapped_ring_keeps_calls_that_began_earlier(self):
        whole = json_lines("decode", *workload().args)
        for slots in (4, 9, 100, EVENTS - 1):
            with self.subTest(slots=slots):
                recording = workload(SLOTS=slots)
                document = report(*recording.args, "--strict")
                self.assertEqual((document["quality"], document["health"]["overwritten_events"]),
                                 ("valid", EVENTS - slots))
                kept = json_lines("decode", *recording.args)
                self.assertEqual([(event["ts_ns"], event["name"], event["depth"]) for event in kept],
                                 [(event["ts_ns"], event["name"], event["depth"])
                                  for event in whole[-slots:]])
                loop = by_name(document["spans"])["loop"]
                self.assertEqual((loop["estimated_calls"], loop["total_ns"], loop["max_ns"]),
                                 (1, DURATION_NS - kept[0]["ts_ns"], None))

    def test_a_ring_that_is_exactly_full_lost_nothing(self):
        document = report(*workload(SLOTS=EVENTS).args)
        self.assertEqual((figures(document), document["health"]["overwritten_events"]), (EXPECTED, 0))

    def test_stop_when_full_keeps_the_start(self):
        document = report(*workload(SLOTS=16, MODE="RAM_TRACE_MODE_STOP_WHEN_FULL").args, "--strict")
        self.assertEqual((document["events"], document["health"]["dropped_events"]), (16, EVENTS - 16))
        self.assertEqual(figures(document)["filter"], (1, 12000, 6000))
        self.assertEqual(by_name(document["spans"])["loop"]["estimated_calls"], 1)

    def test_a_pause_is_missing_time(self):
        recording = record(WORKLOAD + """
            void f(void) { WORK(37); leaf(); ram_trace_stop(); WORK(20); ram_trace_start(0); WORK(40); }
            void scenario(void) { f(); SAVE(); }""")
        document = report(*recording.args)
        self.assertEqual((figures(document)["f"], document["missing_ns"]), ((1, 80000, 77000), 20000))
        self.assertEqual(json_lines("decode", *recording.args)[-1]["quality"], "degraded")

    def test_an_empty_ring_is_missing(self):
        recording = record("void scenario(void) { SAVE(); }")
        self.assertEqual(report(*recording.args)["quality"], "missing")
        mtrace("report", *recording.args, "--strict", status=3)


class BrokenStacks(unittest.TestCase):
    JUMP = WORKLOAD + """
        jmp_buf back;
        void inner(void) { WORK(4); longjmp(back, 1); }
        void middle(void) { WORK(2); inner(); }
        void outer(void) { WORK(1); if (!setjmp(back)) middle(); else { LANDED; } }
        void scenario(void) { outer(); filter(); SAVE(); }"""

    def test_longjmp(self):
        recording = record(self.JUMP, LANDED="")
        document = report(*recording.args)
        self.assertEqual(document["health"]["stack_mismatches"], 2)
        self.assertEqual({row["name"] for row in document["spans"] if row["estimated_calls"]},
                         {"middle", "inner"})
        self.assertEqual(stacks(recording), {
            "main;outer": 1, "main;outer;middle": 2, "main;outer;middle;inner": 4,
            "main;filter": 6, "main;filter;leaf": 6})

    def test_unwind_puts_later_calls_in_their_place(self):
        recording = record(self.JUMP, LANDED="ram_trace_unwind(outer); leaf()")
        self.assertEqual(report(*recording.args)["quality"], "valid")
        self.assertEqual(stacks(recording)["main;outer;leaf"], 3)

    def test_a_call_that_never_returns(self):
        recording = record(WORKLOAD + "void die(void) { WORK(9); leaf(); SAVE(); exit(0); }"
                                      "void scenario(void) { filter(); die(); }")
        document = report(*recording.args, "--strict")
        self.assertEqual(figures(document)["die"], (1, 12000, 9000))
        self.assertEqual(by_name(document["spans"])["die"]["estimated_calls"], 1)

    def test_the_depth_limit(self):
        source = WORKLOAD + "void scenario(void) { descend(DEPTH - 1); SAVE(); }"
        deepest = report(*record(source, SLOTS=140000, DEPTH=65536).args)
        self.assertEqual(figures(deepest)["descend"], (65536, 131072000, 131072000))
        done = mtrace("report", *record(source, SLOTS=140000, DEPTH=65537).args, status=1)
        self.assertIn("limit of 65,536", done.stderr)


class WrongElf(unittest.TestCase):
    def test_without_an_elf_addresses_are_shown(self):
        done = mtrace("report", workload().log, "--strict", status=3)
        self.assertIn("--elf", done.stderr)
        document = report(workload().log)
        self.assertEqual(sorted(figures(document).values()), sorted(EXPECTED.values()))
        self.assertTrue(all(name.startswith("0x") for name in figures(document)))
        self.assertEqual((document["health"]["elf"], document["health"]["unresolved_addresses"]),
                         ("unchecked", len(EXPECTED)))

    def test_another_build_gives_no_names(self):
        other = record("void early(void) { WORK(1); WORK(2); }" + WORKLOAD.replace("WORK(5);", "")
                       + "void scenario(void) { SAVE(); }", "-Wl,--build-id=none")
        document = report(workload().log, "--elf", other.elf)
        self.assertEqual(document["health"]["elf"], "mismatch")
        self.assertTrue(all(name.startswith("0x") for name in figures(document)))
        mtrace("report", workload().log, "--elf", other.elf, "--strict", status=3)
