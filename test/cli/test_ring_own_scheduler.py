"""What a small scheduler of the user's own does differently from the usual kernels."""
import unittest

from scripted import record
from support import by_name, report

# Ticks are microseconds. There is no idle task.
SETUP = """
    enum { LOW = 1, HIGH, JOB };
    #define RUN ram_trace_task_switch
    #define WAKE ram_trace_task_ready
    #define WAIT ram_trace_task_wait
    #define TAKE(object) ram_trace_object_take(object, 0)
    #define GIVE(object) ram_trace_object_give(object, 1)
    #define IRQ(work) (ram_trace_isr_enter(5), work, ram_trace_isr_exit())
    #define TASK(id, name) (ram_trace_task_name(id, name), ram_trace_task_priority(id, id))
    RAM_TRACE_QUIET static void boot(void) {
        ram_trace_stop();
        TASK(LOW, "low"); TASK(HIGH, "high");
        ram_trace_object_name(1, RAM_TRACE_MUTEX, "bus");
        ram_trace_object_name(2, RAM_TRACE_MUTEX, "disk");
        RUN(LOW); ram_trace_start(1); ram_trace_tick();
    }
"""
DEADLOCK = "TAKE(1); WORK(10); WAKE(HIGH); RUN(HIGH); TAKE(2); WAIT(1); RUN(LOW); WORK(10); WAIT(2);"


def analyze(body, functions="", **settings):
    recording = record(SETUP + functions + "void scenario(void) { boot(); %s SAVE(); }" % body, **settings)
    return report(recording.log, "--elf", recording.elf)


def kinds(document):
    return [finding["kind"] for finding in document["findings"]]


class OwnScheduler(unittest.TestCase):
    def test_an_object_outlives_the_task_with_its_id(self):
        document = analyze("TAKE(1); WORK(30); GIVE(1); ram_trace_task_end(LOW); RUN(HIGH); TAKE(1); WORK(5); GIVE(1);")
        self.assertEqual({row["name"]: row["hold_ns"] for row in document["objects"] if row["takes"]}, {"bus": 35000})

    def test_a_deadlock_with_no_switch_after_it(self):
        for tail in ("", "WORK(500);", "for (int i = 0; i < 100; i++) { WORK(5); IRQ(WORK(0)); }"):
            for slots in (4096, 64):
                with self.subTest(tail=tail, slots=slots):
                    self.assertIn("deadlock", kinds(analyze(DEADLOCK + tail, SLOTS=slots)))

    def test_the_cpu_is_idle_while_nothing_is_ready(self):
        document = analyze('TASK(JOB, "idle");'  # which never runs
                           "for (int i = 0; i < 4; i++) { WORK(100); WAIT(0); WORK(900); IRQ(WAKE(LOW)); RUN(LOW); }")
        low = by_name(document["tracks"])["low"]
        self.assertEqual((low["cpu_ns"], low["sleeping_ns"], low["latency"]["count"]), (400000, 3600000, 0))

    def test_a_trace_lasts_until_the_first_stop(self):
        document = analyze(DEADLOCK + "WORK(5000); ram_trace_stop(); WORK(70);")
        self.assertEqual(document["duration_ns"], 5020000)
        self.assertEqual(by_name(document["tracks"])["low"]["blocked_ns"], 5000000)

    def test_blocks_belong_to_the_callers_of_wrappers(self):
        document = analyze("one(); two();", """
            #define APART __attribute__((noipa))
            static uint32_t next;
            APART void heap_get(int size) { ram_trace_alloc(next += 256, size); WORK(1); }
            APART void carve(int size) { ram_trace_alloc(next += 256, size); WORK(1); }
            APART void parse(void) { ram_trace_alloc(next += 256, 100); WORK(1); }
            APART void one(void) { heap_get(1); carve(2); parse(); WORK(1); }
            APART void two(void) { carve(8); parse(); WORK(1); }
        """)
        self.assertEqual({row["function"]: row["bytes"] for row in document["heap"]["live"]},
                         {"one": 3, "two": 8, "parse": 200})

    def test_object_0_gets_a_note(self):
        for body in ("TAKE(0);", "GIVE(0);", 'ram_trace_object_name(0, RAM_TRACE_MUTEX, "first");'):
            with self.subTest(body):
                self.assertIn("number the objects from 1", " ".join(analyze(body)["notes"]))

    def test_a_first_wake_up_keeps_its_latency(self):
        for task, body in (("job", 'WAKE(JOB); TASK(JOB, "job"); WORK(40); RUN(JOB);'),
                           ("high", "WAKE(HIGH); WORK(15); WAKE(HIGH); WORK(25); RUN(HIGH);")):
            with self.subTest(task):
                row = by_name(analyze("WORK(10);" + body + "WORK(5);")["tracks"])[task]
                self.assertEqual((row["latency"]["count"], row["latency"]["max_ns"]), (1, 40000))

    def test_the_word_idle_names_an_idle_task(self):
        for name, role in (("idle_task", "idle"), ("OSIdle", "idle"), ("bridle", None)):
            with self.subTest(name):
                row = by_name(analyze(f'TASK(JOB, "{name}"); RUN(JOB); WORK(5);')["tracks"])[name]
                self.assertEqual(row.get("role"), role)
