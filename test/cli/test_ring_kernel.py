"""What a firmware reports of its kernel becomes states, holders, priorities and allocations.

Times are in microseconds. WORK(n) lets n of them pass."""
import unittest

from scripted import edited, lines_of, record
from support import by_name, json_lines, mtrace, report, scratch, skip

WORDS = r"""
enum { A = 1, B, C, IDLE, BUS = 0x100, SEM, QUEUE };
#define SWITCH ram_trace_task_switch
#define READY ram_trace_task_ready
#define WAIT ram_trace_task_wait
#define SUSPEND ram_trace_task_suspend
#define END ram_trace_task_end
#define PRIORITY ram_trace_task_priority
#define INHERIT ram_trace_task_inherit
#define TAKE ram_trace_object_take
#define GIVE ram_trace_object_give
#define ENTER() ram_trace_isr_enter(5)
#define LEAVE() ram_trace_isr_exit()
#define PAUSE(what) do { ram_trace_stop(); what; ram_trace_start(0); } while (0)
#define TASK(id, name, priority) (ram_trace_task_name(id, name), PRIORITY(id, priority), READY(id))
/* Overwrites everything in a ring of 64 slots, and takes no time. */
#define WRAP() for (int i = 0; i < 64; i++) ram_trace_tick()
void leaf(void) { WORK(1); }
"""

# The tasks and objects exist before the recording, which begins while `a` runs.
SET_UP = r"""
    ram_trace_stop();
    TASK(A, "a", 1); TASK(B, "b", 2); TASK(C, "c", 3);
    ram_trace_object_name(BUS, RAM_TRACE_MUTEX, "bus");
    ram_trace_object_name(SEM, RAM_TRACE_SEMAPHORE, "sem");
    ram_trace_object_name(QUEUE, RAM_TRACE_QUEUE, "queue");
    ram_trace_object_capacity(QUEUE, 2);
    SWITCH(A);
    ram_trace_start(1);
    ram_trace_tick();
"""


def scripted(script, functions="", set_up=SET_UP, flags=(), **settings):
    return record(f"{WORDS}{functions}\nvoid scenario(void) {{ {set_up} {script} ram_trace_tick(); SAVE(); }}",
                  *flags, **settings)


def setUpModule():
    if "built without SQLite" in mtrace("query", "--list", status=(0, 1)).stderr:
        skip("this build has no SQLite")


def rows(args, sql):
    return [tuple(row.values()) for row in json_lines("query", *args, sql)]


def states(args, task):
    """Returns a task's stretches, such as "0-5 Running, 5-9 D bus, 9-10 R by b"."""
    return ", ".join(text for text, in rows(args, f"""
        SELECT printf('%d-%d %s', ts / 1000, (ts + dur) / 1000, state) || coalesce(' ' || object.name, '')
               || coalesce(' by ' || waker.name, '')
        FROM thread_state JOIN thread USING (utid) LEFT JOIN object ON object.id = object_id
        LEFT JOIN thread waker ON waker.utid = waker_utid WHERE thread.name = '{task}' AND dur ORDER BY ts"""))


def quality(args, task, at):
    return rows(args, f"""SELECT quality FROM thread_state JOIN thread USING (utid)
                          WHERE name = '{task}' AND ts = {at * 1000} AND dur""")[0][0]


def holds(args):
    return rows(args, """SELECT object.name, thread.name, ts / 1000, (ts + dur) / 1000
                         FROM hold JOIN thread USING (utid) JOIN object ON object.id = object_id ORDER BY ts, 1""")


def values(args, counter):
    return rows(args, f"""SELECT ts / 1000, CAST(value AS INT) FROM counter JOIN track ON track.id = track_id
                          WHERE name = '{counter}' ORDER BY counter.id""")


def notes(args):
    return mtrace("report", *args).stderr


class States(unittest.TestCase):
    def test_a_wait_takes_effect_at_the_switch(self):
        args = scripted("""WORK(2); WAIT(SEM); WORK(1); SWITCH(B); WORK(4); READY(A); WORK(2); WAIT(0); SWITCH(A);
                           WORK(5); SWITCH(C); WORK(6);""").args
        self.assertEqual(states(args, "a"), "0-3 Running, 3-7 D sem, 7-9 R by b, 9-14 Running, 14-20 R")
        self.assertEqual(states(args, "b"), "0-3 R, 3-9 Running, 9-20 S")
        self.assertEqual([quality(args, "a", at) for at in (0, 3, 7, 9)], ["valid"] * 4)
        self.assertEqual(quality(args, "b", 0), "estimated")

    def test_what_cancels_or_replaces_a_wait(self):
        for calls, state in (("WAIT(SEM); READY(A);", "R"),
                             ("WAIT(SEM); TAKE(SEM, 0);", "R"),
                             ("WAIT(QUEUE); GIVE(QUEUE, 1);", "R"),
                             ("WAIT(SEM); GIVE(BUS, 1);", "D sem"),
                             ("WAIT(SEM); ENTER(); GIVE(SEM, 1); LEAVE();", "D sem"),
                             ("WAIT(SEM); WAIT(BUS);", "D bus"),
                             ("WAIT(0); WAIT(BUS);", "D bus"),
                             ("WAIT(BUS); WAIT(0);", "D bus"),
                             ("WAIT(BUS); SUSPEND(A);", "D bus"),
                             ("WAIT(BUS); READY(A); WAIT(0);", "S"),
                             ("SUSPEND(A);", "S"),
                             ("WAIT(A);", "D notification of a")):
            with self.subTest(calls):
                script = f"{calls} WORK(1); SWITCH(B); WORK(2);"
                self.assertEqual(states(scripted(script).args, "a"), f"0-1 Running, 1-3 {state}")
                # The tracer's table must say the same once the events are gone.
                self.assertEqual(states(scripted(script + "WRAP(); WORK(4);", SLOTS=64).args, "a"), f"3-7 {state}")

    def test_interrupts(self):
        args = scripted("""WAIT(SEM); WORK(1); SWITCH(B); WORK(2); ENTER(); WORK(3); READY(A); WORK(1); LEAVE();
                           WORK(2); WAIT(0); ENTER(); WORK(1); SWITCH(A); WORK(2); LEAVE(); WORK(4);""").args
        self.assertEqual(states(args, "a"), "0-1 Running, 1-6 D sem, 6-12 R by irq 5, 12-16 Running")
        self.assertEqual(states(args, "b"), "0-1 R, 1-3 Running, 3-7 R, 7-9 Running, 9-10 R, 10-16 S")
        self.assertEqual(states(args, "irq 5"), "")
        tracks = by_name(report(*args)["tracks"])
        self.assertEqual([tracks[name]["cpu_ns"] for name in "ab"], [5000, 4000])

    def test_suspending_and_waking_another_task(self):
        args = scripted("WORK(1); SUSPEND(B); WORK(2); READY(B); WORK(3); READY(B); WORK(1); SWITCH(B); WORK(1);").args
        self.assertEqual(states(args, "b"), "1-3 S, 3-7 R by a, 7-8 Running")

    def test_the_idle_task_is_no_waker(self):
        for name, waker in (("IDLE", ""), ("tidle0", ""), ("idle 00", ""), ("IdleCore000", ""), ("idler", " by idler")):
            args = scripted(f'TASK(IDLE, "{name}", 0); WAIT(0); SWITCH(IDLE); WORK(1); READY(A); WORK(1);').args
            self.assertEqual(states(args, "a"), "0-1 S, 1-2 R" + waker)

    def test_a_wake_up_from_an_unknown_state(self):
        for calls, expected in (("READY(B);", "valid"), ("READY(B); INHERIT(B, 3);", "estimated"),
                                ("PRIORITY(B, 3); READY(B);", "estimated")):
            with self.subTest(calls):
                args = scripted(f"WORK(2); {calls} WORK(3); SWITCH(B); WORK(1);").args
                self.assertEqual(states(args, "b"), "2-5 R by a, 5-6 Running")
                self.assertEqual(quality(args, "b", 2), expected)

    def test_a_task_that_runs_without_a_wake_up(self):
        args = scripted("for (int i = 0; i < 2; i++) { WAIT(0); SWITCH(B); WORK(2); SWITCH(A); WORK(1); }").args
        self.assertEqual(states(args, "a"), "0-2 S, 2-3 Running, 3-5 S, 5-6 Running")
        self.assertEqual(notes(args).count("ran without ram_trace_task_ready()"), 1)
        self.assertEqual(by_name(report(*args)["tracks"])["a"]["unseen_wakeups"], 2)

    def test_the_code_before_the_scheduler_is_no_task(self):
        script = 'ram_trace_tick(); WORK(1); TASK(A, "a", 1); WORK(2); SWITCH(A); WORK(4);'
        args = scripted(script, set_up="").args
        self.assertEqual((states(args, "main"), states(args, "a")), ("0-3 Running", "1-3 R by main, 3-7 Running"))
        self.assertEqual(states(scripted(script, set_up="PRIORITY(0, 0);").args, "main"), "0-3 Running, 3-7 R")

    def test_switches_alone_give_no_states(self):
        args = scripted("PRIORITY(A, 1); SWITCH(A); WORK(1); SWITCH(B); WORK(1);", set_up="").args
        self.assertEqual(rows(args, "SELECT * FROM thread_state"), [])

    def test_a_window_counts_the_records_in_it(self):
        args = scripted("WORK(2); READY(B); WAIT(SEM); SWITCH(B); TAKE(BUS, 0); WORK(2); END(C); WORK(2);").args
        self.assertEqual(report(*args, "--to=+1s")["events"], report(*args)["events"])
        self.assertEqual(report(*args, "--from=+1us", "--to=+3us")["events"], 4)


class AfterALoss(unittest.TestCase):
    DEADLOCK = """TAKE(BUS, 0); SWITCH(B); GIVE(QUEUE, 1); GIVE(QUEUE, 2); INHERIT(A, 2); WAIT(BUS); SWITCH(A);
                  WAIT(SEM); SWITCH(C); WORK(10);"""

    def check_table(self, args, begin, end):
        self.assertEqual([states(args, task) for task in "abc"],
                         [f"{begin}-{end} {state}" for state in ("D sem", "D bus", "Running")])
        self.assertEqual(quality(args, "a", begin), "estimated")
        self.assertEqual(holds(args), [("bus", "a", begin, end)])
        self.assertEqual(values(args, "queue level"), [(begin, 2)])
        self.assertEqual({row["name"]: (row["priority"], row["max_priority"]) for row in report(*args)["tracks"]},
                         {"a": (1, 2), "b": (2, 2), "c": (3, 3)})

    def test_the_table_outlasts_a_wrap(self):
        self.check_table(scripted(self.DEADLOCK + "WRAP(); WORK(5);", SLOTS=64).args, 10, 15)

    def test_the_table_is_that_of_the_last_event(self):
        after = "ram_trace_tick(); ram_trace_stop(); READY(A); SWITCH(A); GIVE(BUS, 1); READY(B); PRIORITY(B, 9);"
        self.check_table(scripted(self.DEADLOCK + "WRAP(); WORK(5);" + after, SLOTS=64).args, 10, 15)

    def test_the_table_holds_only_after_the_last_pause(self):
        args = scripted(f"WORK(3); ram_trace_tick(); PAUSE({self.DEADLOCK}); WORK(5);").args
        self.assertEqual((states(args, "a"), states(args, "b")), ("0-3 Running, 13-18 D sem", "13-18 D bus"))
        self.assertEqual(holds(args), [("bus", "a", 13, 18)])

    def test_each_dump_has_its_own_table(self):
        args = scripted(f"""WORK(3); ram_trace_tick(); SAVE(); {self.DEADLOCK}
                            ram_trace_start(1); ram_trace_tick(); WORK(5);""").args
        self.check_table(args, 13, 18)
        self.assertEqual(states((*args, "--dump=all"), "b"), "0-3 R, 3-8 D bus")

    def test_a_wait_that_the_wrap_has_just_overwritten(self):
        script = "WAIT(SEM); WRAP(); WAIT(0); WORK(1); SWITCH(B); WORK(2); {} WORK(3);"
        for later, expected in (("", "1-6 D sem"), ("READY(A);", "3-6 R by b")):
            self.assertEqual(states(scripted(script.format(later), SLOTS=64).args, "a"), "0-1 Running, " + expected)

    def test_a_mutex_that_is_first_given_was_held(self):
        args = scripted("""TAKE(BUS, 0); SWITCH(B); WORK(1); WRAP(); WORK(2); SWITCH(A); WORK(3);
                           GIVE(BUS, 1); WORK(1);""", SLOTS=64).args
        self.assertEqual(holds(args), [("bus", "a", 1, 6)])

    def test_priorities_start_from_the_first_change(self):
        args = scripted("""INHERIT(A, 3); WRAP(); WORK(2); INHERIT(A, 1); WORK(1); PRIORITY(B, 7);
                           PAUSE(WORK(4)); WORK(1); PRIORITY(B, 8);""", SLOTS=64).args
        self.assertEqual(values(args, "a priority"), [(0, 3), (2, 1), (7, 1)])
        self.assertEqual(values(args, "b priority"), [(0, 2), (3, 7), (7, 7), (8, 8)])
        self.assertEqual(values(args, "c priority"), [])

    def test_a_lost_block_hides_the_state(self):
        recording = scripted("""WAIT(SEM); SWITCH(B); for (int i = 0; i < 400; i++) leaf();
                                READY(A); WORK(1); SWITCH(A);""")
        lines = lines_of(recording)
        del lines[len(lines) // 2]
        args = edited(recording, lines).args
        (lost,), = rows(args, "SELECT ts / 1000 FROM missing WHERE dur")
        self.assertEqual(states(args, "a"), f"0-{lost} D sem, 400-401 R by b")


class Objects(unittest.TestCase):
    def test_a_mutex_counts_nested_takes(self):
        args = scripted("""TAKE(BUS, 7); WORK(1); TAKE(BUS, 7); WORK(1); GIVE(BUS, 7); WORK(1); GIVE(BUS, 7); SWITCH(B);
                           WORK(1); TAKE(BUS, 0); WORK(2); ram_trace_object_end(BUS); WORK(1);""").args
        self.assertEqual(holds(args), [("bus", "a", 0, 3), ("bus", "b", 4, 6)])

    def test_a_semaphore_that_serves_as_a_lock(self):
        args = scripted("""GIVE(SEM, 1); SWITCH(B); TAKE(SEM, 0); WORK(1); SWITCH(C); WAIT(SEM); SWITCH(B); WORK(2);
                           GIVE(SEM, 1); READY(C); SWITCH(C); TAKE(SEM, 0); WORK(4);""").args
        self.assertEqual(holds(args), [("sem", "b", 0, 3), ("sem", "c", 3, 7)])
        self.assertEqual(values(args, "sem level"), [])

    def test_a_semaphore_that_signals_has_no_holder(self):
        for script in ("GIVE(SEM, 1); SWITCH(B); TAKE(SEM, 0); WORK(1); SWITCH(A); GIVE(SEM, 1);",
                       "ENTER(); GIVE(SEM, 1); LEAVE(); TAKE(SEM, 0);",
                       "GIVE(SEM, 1); SWITCH(B); TAKE(SEM, 0); WAIT(SEM); SWITCH(A);",
                       "WAIT(SEM); SWITCH(B); GIVE(SEM, 1); READY(A); SWITCH(A); TAKE(SEM, 0);"):
            with self.subTest(script):
                args = scripted(script + "WORK(1);").args
                self.assertEqual(holds(args), [])
                self.assertEqual(values(args, "sem level")[:2], [(0, 1), (0, 0)])
                self.assertEqual(holds(scripted(script + "WRAP(); WORK(1);", SLOTS=64).args), [])

    def test_a_queue(self):
        args = scripted("""GIVE(QUEUE, 1); WORK(1); ENTER(); GIVE(QUEUE, 2); ram_trace_object_full(QUEUE); LEAVE();
                           WORK(1); TAKE(QUEUE, 1);""").args
        self.assertEqual(rows(args, "SELECT kind, name, level FROM object_use JOIN thread USING (utid) ORDER BY 1, ts"),
                         [("full", "irq 5", 2), ("give", "a", 1), ("give", "irq 5", 2), ("take", "a", 1)])
        self.assertEqual(values(args, "queue level"), [(0, 1), (1, 2), (2, 1)])
        self.assertEqual(rows(args, "SELECT kind, capacity FROM object WHERE name = 'queue'"), [("queue", 2)])

    def test_names(self):
        recording = scripted("""
            USE(&lock, RAM_TRACE_MUTEX, NULL); USE(&device.lock, RAM_TRACE_MUTEX, NULL);
            USE(0x7000, RAM_TRACE_QUEUE, NULL);
            USE(0x8000, RAM_TRACE_MUTEX, "old"); ram_trace_object_end(0x8000); USE(0x8000, RAM_TRACE_QUEUE, "new");
            GIVE(0x9000, 1); GIVE(B, 1);""", """
            int lock; struct { char other[16]; int lock; } device;
            #define USE(at, kind, name) (ram_trace_object_name((uintptr_t)(at), kind, name), TAKE((uintptr_t)(at), 0))
            """)
        self.assertEqual(rows(recording.args, """SELECT name, object.kind FROM object_use
                                                 JOIN object ON object.id = object_id ORDER BY object_use.id"""),
                         [("lock", "mutex"), ("device+0x10", "mutex"), ("queue 0x7000", "queue"), ("old", "mutex"),
                          ("new", "queue"), ("object 0x9000", "unknown"), ("notification of b", "event")])

    def test_full_tables_name_their_settings(self):
        self.assertNotIn("RAM_TRACE_MAX", notes(scripted("").args))
        self.assertIn("raise RAM_TRACE_MAX_OBJECTS", notes(scripted(
            'for (int i = 0; i < 40; i++) ram_trace_object_name(0x200 + i, RAM_TRACE_MUTEX, "m");').args))
        self.assertIn("raise RAM_TRACE_MAX_NAMES", notes(scripted(
            'for (int i = 1; i < 40; i++) { ram_trace_task_name(i, "t"); SWITCH(i); }', set_up="").args))


class EndedTasks(unittest.TestCase):
    # The calls that a task has open when it ends never return.
    FUNCTIONS = r"""
        void __cyg_profile_func_enter(void *, void *);
        void ota(void) {} void scan(void) {}
        #define RUN(function) (TASK(9, #function, 2), SWITCH(9), __cyg_profile_func_enter(function, 0), leaf())
    """

    def stacks(self, args):
        folded = mtrace("export", *args, "--format=folded", "--time=wall").stdout
        return {stack: int(ns) // 1000 for stack, ns in (line.rsplit(" ", 1) for line in folded.splitlines())
                if stack != "[missing]"}

    def test_the_next_task_at_an_address_has_its_own_track_and_stack(self):
        args = scripted("""for (int i = 0; i < 2; i++) {
                               RUN(ota); END(9); leaf(); SWITCH(A); WORK(10);
                               RUN(scan); SWITCH(A); WORK(3); END(9); WORK(10); }""", self.FUNCTIONS).args
        self.assertEqual(self.stacks(args), {"ota;ota;leaf": 4, "scan;scan": 6, "scan;scan;leaf": 2})
        self.assertEqual(states(args, "ota"), "0-2 Running, 26-28 Running")
        self.assertEqual(states(args, "scan"), "12-13 Running, 13-16 R, 38-39 Running, 39-42 R")
        self.assertEqual(report(*args, "--strict")["health"]["stack_mismatches"], 0)

    def test_an_end_in_a_pause_or_an_earlier_dump(self):
        for between in ("PAUSE(END(9); WORK(5));", "END(9); PAUSE(WORK(5));", "END(9); SAVE(); ram_trace_start(1);"):
            with self.subTest(between):
                args = scripted(f"RUN(ota); SWITCH(A); {between} RUN(scan);", self.FUNCTIONS).args
                self.assertEqual(self.stacks((*args, "--dump=all")), {"ota;ota;leaf": 1, "scan;scan;leaf": 1})

    def test_an_ended_task_is_not_listed_as_quiet(self):
        document = report(*scripted('TASK(9, "gone", 1); WRAP(); SWITCH(9); WORK(1); END(9); SWITCH(A); leaf();',
                                    SLOTS=64).args)
        self.assertEqual((document["tasks_that_never_ran"], document["tasks_without_calls"]), (["b", "c"], []))


class InPieces(unittest.TestCase):
    def test_a_summarized_capture_gives_what_its_bytes_give(self):
        # Only the first dump shows that the semaphore signals, and that a priority changes.
        recording = scripted("""
            ENTER(); GIVE(SEM, 1); LEAVE(); INHERIT(B, 3); INHERIT(B, 2);
            for (int i = 0; i < 300; i++) {
                TAKE(SEM, 0); TAKE(BUS, 0); GIVE(QUEUE, 1); GIVE(B, 1); WAIT(0); SWITCH(B);
                for (int j = 0; j < 100; j++) leaf();
                TAKE(QUEUE, 0); READY(A); WORK(2); SWITCH(A); GIVE(BUS, 1);
                SAVE(); GIVE(SEM, 1); ram_trace_start(1); }""")
        reports = []
        for options in ((), ("--keep=derived", f"--max-size={recording.elf.stat().st_size + 90000}")):
            folder = scratch() / "run"
            mtrace("record", "-o", folder, *recording.args, *options)
            reports.append({**report(folder), "notes": None})
        self.assertEqual(*reports)
        self.assertEqual({row["name"]: row["max_hold_ns"] for row in reports[1]["objects"] if row["max_hold_ns"]},
                         {"bus": 102_000})


class Heap(unittest.TestCase):
    FUNCTIONS = r"""
        #define HIDDEN RAM_TRACE_QUIET __attribute__((noinline))
        #define INLINED RAM_TRACE_QUIET static inline __attribute__((always_inline))
        HIDDEN void pvPortMalloc(uint32_t at) { ram_trace_alloc(at, 24); }
        INLINED void os_malloc(uint32_t at) { pvPortMalloc(at); }
        INLINED void add_field(void) { os_malloc(0x2000); }
        HIDDEN void parse(void) { pvPortMalloc(0x1000); add_field(); os_malloc(0x3000); }
        HIDDEN void reserve(void) { ram_trace_alloc(0x4000, 100); }
    """
    SCRIPT = "parse(); SWITCH(B); reserve(); WORK(3); ram_trace_free(0x1000);"

    def test_the_function_that_asked(self):
        args = (*scripted(self.SCRIPT, self.FUNCTIONS).args, "--strict")
        self.assertEqual(rows(args, """SELECT function, name, size, free_ts / 1000
                                       FROM allocation JOIN thread USING (utid) ORDER BY address"""),
                         [("parse", "a", 24, 3), ("add_field", "a", 24, None), ("parse", "a", 24, None),
                          ("reserve", "b", 100, None)])

    def test_without_an_elf_file(self):
        names = rows((scripted(self.SCRIPT, self.FUNCTIONS).log,), "SELECT DISTINCT function FROM allocation")
        self.assertEqual([name[:2] for name, in names], ["0x"] * 4)
