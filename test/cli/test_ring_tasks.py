"""Tasks, interrupts, spans, triggers and advice, with a scripted clock."""
import unittest

from scripted import DURATION_NS, EVENTS, ONCE, WORKLOAD, edited, lines_of, record, workload
from support import by_name, json_lines, mtrace, report

# Each turn of 200 us: a has 10 + 20, the timer 4 + 3 around the UART's 5, b has 158.
PREEMPTED = """
    void uart(void) { WORK(5); }
    void timer(void) {
        WORK(4);
        ram_trace_isr_enter(37); uart(); ram_trace_isr_exit();
        ram_trace_task_switch(0xFFFFFFFF);
        WORK(3);
    }
    void other(void) { WORK(158); }
    void spin(void) {
        WORK(10);
        ram_trace_isr_enter(-1); timer(); ram_trace_isr_exit();
        other();
        ram_trace_task_switch(1);
        WORK(20);
    }
    void scenario(void) {
        ram_trace_task_name(1, "a"); ram_trace_task_name(0xFFFFFFFF, "b"); ram_trace_isr_name(-1, "tick");
        ram_trace_task_switch(1);
        ram_trace_start(1);
        for (int i = 0; i < 10; i++) spin();
        SAVE();
    }"""


def weights(recording, *options):
    folded = mtrace("export", *recording.args, "--format=folded", *options).stdout
    return {stack: int(ns) // 1000 for stack, ns in (line.rsplit(" ", 1) for line in folded.splitlines())}


class Names(unittest.TestCase):
    def test_a_function_of_the_tracer_renames_none_of_the_program(self):
        recording = record("void put_number(void) { WORK(1); } void scenario(void) { put_number(); SAVE(); }")
        self.assertEqual(list(by_name(report(*recording.args)["spans"])), ["put_number"])


class CpuTime(unittest.TestCase):
    def test_spans_and_tracks(self):
        document = report(*record(PREEMPTED).args, "--strict")
        self.assertEqual({name: (row["total_ns"] // 1000, row["cpu_ns"] // 1000)
                          for name, row in by_name(document["spans"]).items()},
                         {"spin": (2000, 300), "other": (1580, 1580), "timer": (120, 70),
                          "tick": (120, 70), "uart": (50, 50), "irq 37": (50, 50)})
        self.assertEqual({row["name"]: (row["id"], row["cpu_percent"]) for row in document["tracks"]},
                         {"a": (1, 15), "b": (0xFFFFFFFF, 79), "tick": (-1, 3.5), "irq 37": (37, 2.5)})
        self.assertEqual([(row["name"], row["count"], row["mean_ns"], row["period_ns"])
                          for row in document["interrupts"]],
                         [("tick", 10, 12000, 200000), ("irq 37", 10, 5000, 200000)])

    def test_profiles_weigh_by_cpu_time(self):
        recording = record(PREEMPTED)
        self.assertEqual(weights(recording), {"a;spin": 300, "b;other": 1580, "tick;tick;timer": 70,
                                              "irq 37;irq 37;uart": 50})
        self.assertEqual(weights(recording, "--time=wall")["a;spin"], 2000)
        for kind in ("flamegraph", "callgrind", "speedscope"):
            self.assertIn("CPU time", mtrace("export", *recording.args, "--format", kind).stdout)

    def test_a_ring_that_wraps_anywhere_knows_who_ran(self):
        def summary(events):
            return [(event["ts_ns"], event["kind"], event["track"], event["name"]) for event in events]

        whole = summary(json_lines("decode", *record(PREEMPTED).args))
        for slots in range(17, 33):
            with self.subTest(slots=slots):
                recording = record(PREEMPTED, SLOTS=slots)
                kept = summary(json_lines("decode", *recording.args))
                self.assertEqual(kept, whole[-len(kept):])
                document = report(*recording.args, "--strict")
                self.assertEqual(sum(row["cpu_ns"] for row in document["tracks"]), document["duration_ns"])

    def test_missing_time_is_nobody_s(self):
        recording = record(PREEMPTED)
        lines = lines_of(recording)
        for lost in range(4, 12):
            document = report(*edited(recording, lines[:lost] + lines[lost + 1:]).args)
            self.assertEqual(sum(row["cpu_ns"] for row in document["tracks"]) + document["missing_ns"],
                             2000000)

    def test_a_context_callback_gives_tracks_but_no_cpu_time(self):
        recording = record(WORKLOAD + """
            static uint32_t who = 4;
            RAM_TRACE_QUIET static uint32_t current(void) { return who; }
            void outer(void) { WORK(1); who = 5; leaf(); who = 4; }
            void scenario(void) {
                ram_trace_stop(); config.platform.context = current; ram_trace_init(&config);
                ram_trace_start(1); outer(); SAVE(); }""")
        self.assertEqual(weights(recording), {"task-4;outer": 4, "task-5;leaf": 3})
        self.assertEqual([row["cpu_ns"] for row in report(*recording.args)["spans"]], [None, None])


class Annotations(unittest.TestCase):
    def test_spans_with_subnames(self):
        recording = record(WORKLOAD + """
            void work(int n) {
                RAM_TRACE_SPAN("codec", "decode");
                WORK(10);
                { RAM_TRACE_SPAN("codec::resample", NULL); leaf(); }
                if (n) { work(0); return; }
                ram_trace_span_begin("io", NULL); WORK(2); ram_trace_span_end("io", NULL);
            }
            void scenario(void) { work(1); SAVE(); }""")
        spans = by_name(report(*recording.args, "--strict")["spans"])
        self.assertEqual((spans["codec"]["calls"], spans["codec"]["total_ns"], spans["io"]["total_ns"]),
                         (4, 28000, 2000))
        self.assertEqual([(row["name"], row["calls"], row["total_ns"]) for row in spans["codec"]["subnames"]],
                         [("decode", 2, 28000), ("resample", 2, 6000)])

    def test_marks_and_counters(self):
        recording = record("""void scenario(void) {
            ram_trace_mark("boot::done"); ram_trace_counter("heap::free", 4000000000u);
            ram_trace_counter("heap::free", -7); SAVE(); }""")
        self.assertEqual([(event["kind"], event["name"], event["args"])
                          for event in json_lines("decode", *recording.args)],
                         [("instant", "boot", {"boot": "done"}),
                          ("counter", "heap::free", {"value": 4000000000}),
                          ("counter", "heap::free", {"value": -7})])

    def test_a_trigger_stops_the_ring(self):
        for after in (0, 5, 40):
            recording = record(WORKLOAD + """void scenario(void) {
                loop(); ram_trace_trigger(AFTER); ram_trace_trigger(9); loop();
                CHECK(ram_trace_export(print, NULL) == RAM_TRACE_OK); }""", SLOTS=64, AFTER=after)
            names = [event["name"] for event in json_lines("decode", *recording.args)]
            self.assertEqual((len(names), names.index("trigger")), (64, 63 - after))


class Advice(unittest.TestCase):
    def test_the_flag_does_what_it_promises(self):
        advice = report(*workload().args)["exclude_advice"]
        self.assertEqual(advice["flag"], "-finstrument-functions-exclude-function-list=descend,leaf")
        self.assertIn(advice["flag"], mtrace("report", *workload().args).stdout)
        lighter = report(*record(WORKLOAD + ONCE, advice["flag"], compiler="gcc").args)
        self.assertAlmostEqual(EVENTS / lighter["events"], advice["window_factor"], places=2)

    def test_a_name_inside_another_stays_out_of_the_flag(self):
        advice = report(*record(WORKLOAD + "void leaf_blower(void) {}" + ONCE).args)["exclude_advice"]
        self.assertTrue(advice["flag"].endswith("=descend"))
        self.assertEqual(by_name(advice["functions"])["leaf"]["would_also_match"], "leaf_blower")


class Overhead(unittest.TestCase):
    # Reading this clock takes 2 us, and that is all that an event costs.
    SOURCE = WORKLOAD + """
        RAM_TRACE_QUIET static uint32_t slow_clock(void) { return (uint32_t)(ticks += 2); }
        void scenario(void) {
            ram_trace_stop(); config.platform.timestamp = slow_clock; ram_trace_init(&config);
            CHECK(ram_trace_bench(print, NULL) == RAM_TRACE_OK);
            ram_trace_start(1); loop(); SAVE(); }"""

    def test_the_pair_measures_it_and_we_subtract_it(self):
        args = record(self.SOURCE).args
        document = report(*args)
        self.assertEqual(document["bench"]["capture_cycles_per_event"], 2)
        self.assertAlmostEqual(document["overhead_percent"],
                               100 * 2000 * EVENTS / (DURATION_NS + 2000 * (EVENTS - 1)), places=2)
        for row, clean in zip(report(*args, "--subtract-overhead")["spans"],
                              report(*workload().args)["spans"], strict=True):
            self.assertEqual((row["name"], row["total_ns"], row["self_ns"], row["estimated_calls"]),
                             (clean["name"], clean["total_ns"], clean["self_ns"], clean["calls"]))

    def test_it_needs_a_sound_bench_line(self):
        done = mtrace("report", workload().log, "--subtract-overhead", status=1)
        self.assertIn("RTRACE:BENCH", done.stderr)
        recording = record(self.SOURCE)
        garbled = recording.log.read_text().replace("active_cycles_per_call=", "active_cycles_per_call=9")
        self.assertIn("contradict", mtrace("report", *edited(recording, garbled).args,
                                           "--subtract-overhead", status=1).stderr)
