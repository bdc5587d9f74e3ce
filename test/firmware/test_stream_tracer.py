"""The tracer's streams and its rings for several cores, on this machine. Threads stand for cores."""
import unittest

from scripted import EVENTS, EXPECTED, FIRMWARE, WORKLOAD, record
from support import DATA, by_name, need, report, run, scratch
from target import BOARDS

# test/data/ring-v1-stream.log and .bin come from this program, with DROP=1.
STREAMED = "void pump(int);" + WORKLOAD.replace("WORK(10); }", "WORK(10); pump(i); }") + r"""
RAM_TRACE_QUIET void pump(int round) {
    if (!DROP || round < 10 || round >= 20) CHECK(!ram_trace_stream(print, NULL, ENCODING));
}
void scenario(void) {
    static uint8_t stack[64] = {[0 ... 39] = 0xA5};
    ram_trace_task_name(0, "main");
    if (DROP) {
        ram_trace_task_stack(0, stack, sizeof stack, 0xA5);
        ram_trace_object_name(7, RAM_TRACE_MUTEX, "bus");
        ram_trace_object_take(7, 0);
    }
    loop();
    ram_trace_stop();
    pump(0);
}"""
STREAM = {"MODE": "RAM_TRACE_MODE_STREAM", "SLOTS": 32}

CORES = r"""
#include <pthread.h>
#include <sched.h>
__thread unsigned core;
static int finished;
RAM_TRACE_QUIET static uint32_t shared_clock(void) { return __atomic_add_fetch(&ticks, 1, __ATOMIC_SEQ_CST); }
void inner(void) {}
void first(void) { inner(); }
void second(void) { inner(); }
void third(void) { inner(); }
RAM_TRACE_QUIET static void *run_core(void *number) {
    core = (uintptr_t)number;
    for (int i = 0; i < CALLS; i++) {
        (core == 0 ? first : core == 1 ? second : third)();
        if (MODE == RAM_TRACE_MODE_STREAM && i % 16 == 0) {
            RamTraceResult_t result = ram_trace_stream(print, NULL, RAM_TRACE_TEXT);
            CHECK(result == RAM_TRACE_OK || result == RAM_TRACE_ERROR_BUSY);
        }
        if (RESTARTS && !core && i % 500 == 0) CHECK(!ram_trace_stop() && !ram_trace_start(i % 1000));
    }
    return NULL;
}
void scenario(void) {
    ram_trace_stop();
    config.platform.timestamp = shared_clock;
    CHECK(!ram_trace_init(&config));
    for (int i = 0; i < 3; i++) {
        ram_trace_task_name(i + 1, (const char *[]){"one", "two", "three"}[i]);
        ram_trace_core_task(i, i + 1);
    }
    ram_trace_start(1);
    pthread_t threads[3];
    for (uintptr_t i = 1; i < 3; i++) pthread_create(&threads[i], NULL, run_core, (void *)i);
    run_core(NULL);
    for (int i = 1; i < 3; i++) pthread_join(threads[i], NULL);
    ram_trace_stop();
    CHECK(!(MODE == RAM_TRACE_MODE_STREAM ? ram_trace_stream(print, NULL, RAM_TRACE_TEXT)
                                          : ram_trace_export(print, NULL)));
}"""
THREE_CORES = ("-DRAM_TRACE_CORES=3", "-DRAM_TRACE_CORE_ID()=({ extern __thread unsigned core; core; })")
BOUNDS = 3 * 2  # each ring has a tick at the start and at the stop


def on_three_cores(**settings):
    return report(*record(CORES, "-pthread", pair_flags=THREE_CORES, **{"RESTARTS": 0, **settings}).args)


def events_and_drops(document):
    return document["events"] + document["health"]["dropped_events"]


class OneCore(unittest.TestCase):
    def test_a_stream_of_many_rings_has_every_call(self):
        for encoding in "RAM_TRACE_TEXT", "RAM_TRACE_BINARY":
            with self.subTest(encoding):
                document = report(*record(STREAMED, DROP=0, ENCODING=encoding, **STREAM).args, "--strict")
                self.assertEqual({row["name"]: (row["calls"], row["total_ns"], row["self_ns"])
                                  for row in document["spans"]}, EXPECTED)

    def test_the_frozen_samples_keep_their_counts(self):
        # Eleven rounds pass between two calls. Each has 14 events, and one has 4 more. The ring holds 32.
        dropped = 11 * 14 + 4 - 32
        for suffix in "log", "bin":
            with self.subTest(suffix):
                document = report(DATA / f"ring-v1-stream.{suffix}")
                self.assertEqual(document["health"]["dropped_events"], dropped)
                self.assertEqual(events_and_drops(document), EVENTS + 2)  # with the take and the stop


class SeveralCores(unittest.TestCase):
    def check_calls(self, document, calls):
        self.assertEqual({name: row["calls"] for name, row in by_name(document["spans"]).items()},
                         {"first": calls, "second": calls, "third": calls, "inner": 3 * calls})

    def test_it_builds_without_warnings_or_libraries(self):
        for name, board in BOARDS.items():
            with self.subTest(name):
                need(board.compiler)
                path = scratch() / "ram_trace.o"
                run(board.compiler, *board.flags, *board.port, "-std=c99", "-Os", "-Wall", "-Wextra", "-Werror",
                    "-ffreestanding", "-DRAM_TRACE_CORES=3", "-DRAM_TRACE_NOINIT=1",
                    "-DRAM_TRACE_CORE_ID()=(*(volatile uint32_t *)0xD0000000U)", "-c", FIRMWARE / "ram_trace.c",
                    "-o", path)
                self.assertEqual(run("nm", "-u", path).stdout.split(), ["w", "__ram_trace_build_id"])

    def test_a_save_has_every_ring(self):
        self.check_calls(on_three_cores(CALLS=300), 300)

    def test_any_core_streams_every_ring(self):
        self.check_calls(on_three_cores(CALLS=3000, MODE="RAM_TRACE_MODE_STREAM", SLOTS=40000), 3000)

    def test_small_rings_count_every_event_that_they_drop(self):
        document = on_three_cores(CALLS=20000, MODE="RAM_TRACE_MODE_STREAM", SLOTS=150)
        self.assertGreater(document["health"]["dropped_events"], 0)
        # A ring that is full at the stop gets no tick.
        self.assertIn(events_and_drops(document) - 3 * 4 * 20000, range(BOUNDS - 3, BOUNDS + 1))

    def test_one_core_restarts_the_others_while_they_record(self):
        document = on_three_cores(CALLS=20000, MODE="RAM_TRACE_MODE_STREAM", SLOTS=600, RESTARTS=1)
        self.assertLessEqual(set(by_name(document["spans"])), {"first", "second", "third", "inner"})
        self.assertLess(document["duration_ns"], 1000 * 3 * 8 * 20000)  # no wrap was invented
