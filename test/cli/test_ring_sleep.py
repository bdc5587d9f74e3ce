"""A timestamp that stops in sleep, and a second clock that does not, with a scripted clock."""
import unittest

from scripted import record
from support import by_name, mtrace, report

# `now` is the true time in microseconds. The timestamp has RATE ticks in 100 us of work.
KERNEL = """
    #ifndef RATE
    #define RATE 100
    #endif
    #ifndef STOPS
    #define STOPS 1
    #endif
    enum { APP = 1, IDLE = 2 };
    static uint64_t now, counted;
    #define RUN(us) do { uint64_t n_ = (us); now += n_; counted += n_; ticks = counted * RATE / 100; } while (0)
    #define SLEEP(us) do { if (STOPS) now += (us); else RUN(us); } while (0)
    #define TO_TICK (1000 - now % 1000)
    RAM_TRACE_QUIET static void tick_at(uint64_t count, int wakes) {
        ram_trace_isr_enter(-1);
    #ifndef NO_READINGS
        ram_trace_clock(0xFFFFFFF0U + count, 1000);
    #endif
        RUN(10);
        if (wakes) ram_trace_task_switch(APP);
        ram_trace_isr_exit();
    }
    #define TICK(wakes) tick_at(now / 1000, wakes)
    void compute(int us) { RUN(us); }
    void delay(int count) {
        ram_trace_task_switch(IDLE);
        while (count--) { SLEEP(TO_TICK); TICK(!count); }
    }
    RAM_TRACE_QUIET static void boot(void) {
        ram_trace_task_name(APP, "app"); ram_trace_task_name(IDLE, "IDLE");
        ram_trace_task_switch(APP); ram_trace_start(1); TICK(0);
    }
    void scenario(void) { boot(); %s SAVE(); }""".replace("now % 1000", "now %% 1000")
PERIODIC = "for (int i = 0; i < 20; i++) { compute(290); delay(5); }"


def kernel(body=PERIODIC, **settings):
    return record(KERNEL % body, **settings)


def notes(recording, *options):
    return mtrace("report", *recording.args, *options).stderr


def spans(recording, *options):
    return by_name(report(*recording.args, *options)["spans"])


class Restoring(unittest.TestCase):
    def test_sleep_goes_back_into_the_idle_task(self):
        document = report(*kernel().args, "--strict")
        rows = by_name(document["spans"])
        self.assertEqual(document["duration_ns"], 100_010_000)
        self.assertEqual([rows["delay"][key] for key in ("calls", "estimated_calls", "min_ns", "max_ns")],
                         [20, 20, 4_710_000, 4_710_000])
        self.assertEqual([rows["compute"][key] for key in ("estimated_calls", "total_ns")], [0, 20 * 290_000])
        self.assertEqual(by_name(document["tracks"])["IDLE"]["cpu_ns"], 20 * 4_660_000)
        self.assertEqual(document["interrupts"][0]["period_ns"], 1_000_000)
        self.assertIn("93.200 ms was restored", notes(kernel()))

    def test_a_budget_sees_the_restored_time(self):
        self.assertIn("4.710 ms", mtrace("report", *kernel().args, "--budget=delay:max<=4ms", status=3).stderr)
        mtrace("report", *kernel().args, "--budget=compute:total<=6ms", "--budget=compute:max<=290us")

    def test_a_tickless_sleep_is_right_to_one_count_and_the_error_does_not_add_up(self):
        recording = kernel("""
            for (int i = 0; i < 30; i++) {
                compute(100); ram_trace_task_switch(IDLE); ram_trace_span_begin("nap", NULL);
                SLEEP(50200); ram_trace_isr_enter(7); RUN(10); ram_trace_isr_exit();
                ram_trace_clock(0xFFFFFFF0U + now / 1000, 1000);
                ram_trace_span_end("nap", NULL); ram_trace_task_switch(APP);
            }""")
        row = spans(recording)["nap"]
        for key, true_ns in (("min_ns", 50_210_000), ("max_ns", 50_210_000), ("total_ns", 30 * 50_210_000)):
            self.assertAlmostEqual(row[key], true_ns, delta=1_000_000)

    def test_without_tasks_only_the_code_that_sleeps_gets_the_time(self):
        recording = record("""
            static uint64_t slept;
            RAM_TRACE_QUIET void interrupt(int number) {
                ram_trace_isr_enter(number);
                if (number < 0) ram_trace_clock((ticks + slept) * 32768 / 1000000, 32768);
                ram_trace_isr_exit();
            }
            void compute(void) { WORK(100); interrupt(3); WORK(100); }
            void nap(void) { WORK(20); slept += 9780; interrupt(-1); }
            void scenario(void) { interrupt(-1); for (int i = 0; i < 50; i++) { compute(); nap(); } SAVE(); }""")
        rows = spans(recording)
        self.assertEqual((rows["compute"]["total_ns"], rows["compute"]["estimated_calls"]), (50 * 200_000, 0))
        self.assertAlmostEqual(rows["nap"]["total_ns"], 50 * 9_800_000, delta=31_000)

    def test_the_tick_need_not_be_traced_as_an_interrupt(self):
        rows = spans(record("""
            static uint32_t count;
            RAM_TRACE_QUIET void uart(void) { ram_trace_isr_enter(3); ram_trace_isr_exit(); }
            void compute(int i) { WORK(100); if (i % 3 == 0) uart(); WORK(100); }
            void nap(void) { WORK(20); ram_trace_clock(++count, 1000); }
            void scenario(void) { ram_trace_clock(0, 1000); for (int i = 0; i < 9; i++) { compute(i); nap(); } SAVE(); }
            """))
        self.assertEqual((rows["compute"]["total_ns"], rows["nap"]["total_ns"]), (9 * 200_000, 9 * 800_000))

    def test_a_busy_program_with_a_wrong_frequency_does_not_sleep(self):
        recording = record("""
            static uint32_t count;
            RAM_TRACE_QUIET void tick(void) {
                WORK(500); ram_trace_isr_enter(-1); ram_trace_clock(++count, 1000); ram_trace_isr_exit();
            }
            void f(void) { tick(); }
            void g(void) { tick(); f(); tick(); }
            void scenario(void) { for (int i = 0; i < 9; i++) g(); SAVE(); }""")
        self.assertIn("timestamp runs at 500,000 Hz", notes(recording))

    def test_sleep_that_no_readings_enclose_is_degraded(self):
        recording = kernel("""delay(9); delay(9);
            ram_trace_span_begin("last", NULL); ram_trace_task_switch(IDLE);
            SLEEP(400); ram_trace_isr_enter(7); ram_trace_task_switch(APP); ram_trace_isr_exit();
            ram_trace_span_end("last", NULL);""")
        self.assertIsNone(spans(recording)["last"]["max_ns"])
        self.assertIn("degraded and too short", notes(recording))
        mtrace("report", *recording.args, "--budget=last:max<=100us", status=3)

    def test_a_wrapped_ring(self):
        row = spans(kernel(SLOTS=200))["delay"]
        self.assertEqual((row["min_ns"], row["max_ns"]), (4_710_000, 4_710_000))

    def test_missed_wraps_are_restored_exactly(self):
        recording = kernel("compute(200123); TICK(0); compute(500); TICK(0); delay(2);", BITS=16, STOPS=0)
        row = spans(recording)["compute"]
        self.assertEqual((row["max_ns"], row["min_ns"], row["estimated_calls"]), (200_123_000, 500_000, 1))
        self.assertIn("wrapped unseen; 196.608 ms was restored", notes(recording))


class Healthy(unittest.TestCase):
    def untouched(self, body=PERIODIC, **settings):
        recording = kernel(body, STOPS=0, **settings)
        self.assertEqual(notes(recording, "--strict"), "")
        self.assertEqual({row["estimated_calls"] for row in spans(recording).values()}, {0})

    def test_clocks_that_differ_by_two_percent(self):
        for rate in (98, 100, 102):
            self.untouched("for (int i = 0; i < 300; i++) { compute(TO_TICK); TICK(0); }" + PERIODIC, RATE=rate)

    def test_ticks_that_were_pended(self):
        locked = "{ uint64_t held = now / 1000; for (int i = 0; i < 30; i++) { compute(TO_TICK); tick_at(held, 0); } }"
        self.untouched(f"delay(3); {locked} delay(3); {locked}")
        self.untouched(f"compute(30000); ram_trace_start(1); tick_at(0, 0); delay(3); {PERIODIC}")

    def test_varying_work_and_masked_interrupts_without_readings(self):
        self.untouched("for (int i = 0; i < 40; i++) { compute(i % 2 * 800); delay(1); }", NO_READINGS=1)
        self.untouched("for (int i = 0; i < 9; i++) { compute(TO_TICK + 9000); TICK(0); delay(4); }", NO_READINGS=1)


class Faults(unittest.TestCase):
    BUSY = "for (int i = 0; i < 20; i++) { compute(TO_TICK); TICK(0); }"

    def test_a_wrong_frequency_is_measured_and_changes_nothing(self):
        for body, rate, stops in ((PERIODIC, 200, 0), (self.BUSY, 50, 0), (self.BUSY + PERIODIC, 200, 1)):
            recording = kernel(body, RATE=rate, STOPS=stops)
            self.assertIn("timestamp_frequency looks wrong: it is 1,000,000 Hz, but by the second clock the "
                          f"timestamp runs at {rate * 10000:,} Hz", notes(recording))
            self.assertEqual({row["estimated_calls"] for row in spans(recording).values()}, {0})
            mtrace("report", *recording.args, "--strict", status=3 if rate < 100 else 0)

    def test_a_tick_that_is_lost_in_sleep_is_not_blamed_on_the_timestamp(self):
        recording = kernel(self.BUSY + "ram_trace_task_switch(IDLE);"
                           "for (int i = 1; i <= 40; i++) { SLEEP(TO_TICK + 1000); tick_at(20 + i, 0); }", STOPS=0)
        self.assertIn("loses counts while the processor is idle", notes(recording, "--strict"))

    def test_time_that_is_lost_while_a_task_runs_is_not_given_to_the_idle_task(self):
        recording = kernel(self.BUSY + "now += 40000;" + self.BUSY + "delay(3);", STOPS=0)
        self.assertRegex(notes(recording), "fell 40.000 ms behind")
        self.assertEqual(spans(recording)["delay"]["total_ns"], 3_000_000)

    def test_periods_that_follow_the_work_show_it_without_readings(self):
        recording = kernel("for (int i = 0; i < 40; i++) { compute(100 + i % 3 * 400); delay(1); }", NO_READINGS=1)
        self.assertRegex(notes(recording), "seems to stop.* from 110.000 us to 910.000 us.*ram_trace_clock")
