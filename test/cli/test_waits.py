"""Latency, response, objects, the heap and each rule for a finding, on schedules written by hand."""
import unittest

import trace_processor
from kernel import line, switch
from schedules import contended, schedule
from support import by_name, corpus, mtrace, report, saved

US = 1000


def findings(recording, *options):
    return [(row["kind"], row["function"] or row["track"], row["object"], row["ts_ns"] // US, row["dur_ns"] // US)
            for row in report(*recording.args, *options)["findings"]]


def kinds(recording, *options):
    return [finding[0] for finding in findings(recording, *options)]


class Inversion(unittest.TestCase):
    def test_it_comes_first_and_names_who_and_where(self):
        self.assertEqual(mtrace("report", *contended().args).stdout.splitlines()[:3], [
            "Findings",
            "  - Priority inversion: 'control' waited 6.500 ms for 'bus' in read_sensor, while 'logger' held it in "
            "flash_write. For 6.000 ms of that, the less urgent 'ui' kept 'logger' from running.",
            "    At 0.000330000 s, until 0.006830000 s."])

    def test_a_semaphore_that_serves_as_a_lock(self):
        self.assertEqual(findings(contended(BUS_KIND="RAM_TRACE_SEMAPHORE")),
                         [("priority_inversion", "control", "bus", 330, 6500)])

    def test_a_holder_that_runs_is_no_inversion(self):
        self.assertEqual(kinds(contended(325)), [])
        self.assertEqual(kinds(contended(326)), ["priority_inversion"])

    def test_the_object(self):
        bus = by_name(report(*contended().args)["objects"])["bus"]
        self.assertEqual([bus[key] for key in ("kind", "waits", "wait_ns", "holds", "hold_ns", "max_hold_ns", "takes")],
                         ["mutex", 1, 6500 * US, 2, 7020 * US, 6820 * US, 2])
        self.assertEqual(bus["longest_hold"], {"ts_ns": 10 * US, "dur_ns": 6820 * US, "quality": "valid",
                                               "track": "logger", "function": "store"})

    def test_the_holder_is_the_one_that_held_longest(self):
        recording = schedule("""START_TASK(LOW); TAKE(BUS); START_TASK(HIGH); WAIT(BUS, LOW); WORK(5); GIVE(BUS);
            START_TASK(MIDDLE); TAKE(BUS); WORK(50); GIVE(BUS); START_TASK(HIGH);""")
        self.assertEqual(by_name(report(*recording.args)["objects"])["bus"]["longest_wait"]["holder"], "ui")

    def test_a_job_goes_on_through_the_wait(self):
        control = by_name(report(*contended().args)["tracks"])["control"]
        self.assertEqual({key: (control[key]["count"], control[key]["max_ns"] // US, control[key]["max_ts_ns"] // US)
                          for key in ("latency", "response", "job")},
                         {"latency": (2, 20, 110), "response": (2, 220, 110), "job": (1, 6920, 110)})
        self.assertEqual([control[key] for key in ("priority", "cpu_ns", "runnable_ns", "blocked_ns")],
                         [3, 400 * US, 20 * US, 6500 * US])

    def test_a_window_cuts_it_and_keeps_holder_and_priorities(self):
        options = ("--from", "1ms", "--to", "5ms")
        self.assertEqual(findings(contended(), *options), [("priority_inversion", "control", "bus", 1000, 4000)])
        document = report(*contended().args, *options)
        self.assertIn("at least 4.000 ms for 'bus' in read_sensor, while 'logger' held it in flash_write",
                      document["findings"][0]["text"])
        response = by_name(document["tracks"])["ui"]["response"]
        self.assertEqual((response["count"], response["cut_count"], response["max_cut_ns"]), (0, 1, 4000 * US))

    def test_through_a_chain_of_locks(self):
        recording = schedule("""
            ram_trace_task_name(5, "net"); ram_trace_task_priority(5, 2);
            START_TASK(LOW); TAKE(LOG); START_TASK(5); TAKE(BUS); WAIT(LOG, LOW); START_TASK(HIGH); WAIT(BUS, LOW);
            START_TASK(MIDDLE); WORK(900); WAIT(0, LOW); WORK(100); GIVE(LOG); START_TASK(5); TAKE(LOG); GIVE(LOG);
            GIVE(BUS); START_TASK(HIGH);""")
        self.assertEqual(findings(recording), [("priority_inversion", "control", "bus", 10, 1000)])

    def test_inheritance_is_not_the_task_s_own_priority(self):
        for call in ("ram_trace_task_inherit", "ram_trace_task_priority"):
            recording = schedule(f"START_TASK(LOW); TAKE(BUS); START_TASK(HIGH); {call}(LOW, 3); WAIT(BUS, LOW);")
            logger = by_name(report(*recording.args)["tracks"])["logger"]
            self.assertEqual((logger["priority"], logger["max_priority"]), (1, 3))


CROSSED = """START_TASK(LOW); TAKE(LOG); START_TASK(HIGH); TAKE(BUS); WAIT(LOG, LOW); WORK(30); WAIT(BUS, IDLE);"""


class Deadlock(unittest.TestCase):
    def test_it_is_one_finding(self):
        recording = schedule(CROSSED + "WORK(500);")
        self.assertEqual(findings(recording), [("deadlock", "logger", "bus", 40, 500)])
        self.assertIn("'logger' waits for 'bus', which 'control' holds; 'control' waits for 'log', which 'logger'",
                      report(*recording.args)["findings"][0]["text"])

    def test_it_counts_once_in_several_dumps(self):
        recording = schedule(CROSSED + rounds(3, "WORK(9); ram_trace_tick(); SAVE(); ram_trace_start(1);"))
        self.assertEqual([row["count"] for row in report(*recording.args, "--dump=all")["findings"]], [1])

    def test_hiding_a_task_proves_nothing(self):
        document = report(*schedule(CROSSED).args, "--track=logger", "--budget=deadlock:findings<=0", status=3)
        self.assertEqual(document["budgets"][0]["verdict"], "unproven")

    def test_as_the_last_event(self):
        self.assertEqual(kinds(schedule(CROSSED)), ["deadlock"])

    def test_a_timeout_breaks_it(self):
        recording = schedule(CROSSED + "WORK(500); START_TASK(LOW); GIVE(LOG); START_TASK(HIGH); WORK(9);")
        self.assertEqual(findings(recording), [("deadlock", "logger", "bus", 40, 500)])
        self.assertIn("It was broken after 500.000 us", report(*recording.args)["findings"][0]["text"])

    def test_long_after_its_events_were_overwritten(self):
        recording = schedule(CROSSED + "for (int i = 0; i < 500; i++) { WORK(10); ram_trace_tick(); }", SLOTS=100)
        self.assertEqual(kinds(recording), ["deadlock"])

    def test_a_task_that_waits_for_its_own_mutex(self):
        body = "START_TASK(LOW); TAKE(BUS); WORK(500); WAIT(BUS, IDLE); WORK(5);"
        self.assertEqual(kinds(schedule(body)), ["deadlock"])
        self.assertEqual(kinds(schedule(body, BUS_KIND="RAM_TRACE_SEMAPHORE")), [])


def rounds(count, body):
    return "for (int i = 0; i < %d; i++) { %s }" % (count, body)


SERVED = rounds(5, "START_TASK(LOW); WORK(10); WAIT(JOBS, IDLE); WORK(90);")


class LongWait(unittest.TestCase):
    def test_ten_times_any_earlier_wait(self):
        self.assertEqual(findings(schedule(SERVED + "WORK(810);")), [("long_wait", "logger", "jobs", 420, 900)])
        self.assertEqual(findings(schedule(SERVED + "WORK(809);")), [])

    def test_a_task_that_was_never_woken(self):
        body = "START_TASK(LOW); WAIT(%s, IDLE); WORK(100000);"
        self.assertEqual(kinds(schedule(body % "DONE")), ["long_wait"])
        self.assertEqual(kinds(schedule(body.replace("100000", "99999") % "DONE")), [])
        self.assertEqual(kinds(schedule(body % "JOBS")), [])
        self.assertEqual(kinds(schedule(body % "0")), [])
        self.assertEqual(kinds(schedule("ram_trace_task_role(LOW, RAM_TRACE_STANDBY_TASK);" + body % "DONE")), [])

    def test_a_lock_that_is_never_given(self):
        recording = schedule("START_TASK(LOW); TAKE(BUS); WAIT(0, IDLE); START_TASK(HIGH); WAIT(BUS, IDLE); WORK(50);")
        self.assertIn("'control' has waited at least 50.000 us for 'bus' when the data ends, and 'logger' holds it",
                      report(*recording.args)["findings"][0]["text"])

    def test_the_edge_of_a_window_or_a_ring_makes_no_wait_long(self):
        turn = """START_TASK(LOW); TAKE(BUS); WAIT(0, IDLE); START_TASK(HIGH); WAIT(BUS, IDLE);
            WORK(900); ram_trace_tick(); if (i == 19) break;
            START_TASK(LOW); GIVE(BUS); WAIT(0, IDLE); START_TASK(HIGH); WAIT(0, IDLE); WORK(100);"""
        self.assertEqual(kinds(schedule(rounds(20, turn)), "--from=1100us", "--to=1800us"), [])
        self.assertEqual(kinds(schedule(rounds(20, turn), SLOTS=40)), [])

    def test_a_holder_that_has_ended(self):
        recording = schedule("WORK(900); START_TASK(LOW); TAKE(BUS); START_TASK(HIGH); ram_trace_task_end(LOW);"
                             "WAIT(BUS, IDLE); WORK(5);")
        self.assertIn("'logger' has ended without giving it", report(*recording.args)["findings"][0]["text"])

    def test_a_later_dump_withdraws_it(self):
        recording = schedule(SERVED + "WORK(810); ram_trace_tick(); SAVE(); ram_trace_start(1);" + SERVED)
        self.assertEqual(kinds(recording, "--dump=1"), ["long_wait"])
        self.assertEqual(kinds(recording, "--dump=all"), [])


class Starvation(unittest.TestCase):
    HOG = "WAKE(LOW); START_TASK(HIGH); WORK(%d); WAIT(0, LOW); WAIT(0, IDLE); WORK(%d);"

    def test_the_limits(self):
        for busy, idle, expected in ((100000, 900000, 1), (99999, 900000, 0), (20000, 19000, 1), (20000, 21000, 0),
                                     (19999, 0, 0)):
            self.assertEqual(kinds(schedule(self.HOG % (busy, idle))), ["starvation"] * expected, (busy, idle))

    def test_it_names_who_ran(self):
        self.assertEqual(report(*schedule(self.HOG % (100000, 0)).args)["findings"][0]["text"],
                         "Starvation: 'logger' was ready for 100.000 ms without running, while 'control' had the CPU.")

    def test_in_a_kernel_trace(self):
        wakeup = line(1000010, "comm=t12 pid=12 prio=120 target_cpu=000", name="sched_wakeup")
        trace = saved(switch(1000000, 12, "S", 11) + wakeup + switch(1200010, 11, "S", 12)
                      + switch(1200050, 12, "S", 0))
        document = report(trace)
        self.assertEqual([(row["kind"], row["track"], row["dur_ns"]) for row in document["findings"]],
                         [("starvation", "t12", 200000 * US)])
        thread = by_name(document["tracks"])["t12"]
        self.assertEqual((thread["latency"]["max_ns"], thread["response"]["max_ns"]), (200000 * US, 200040 * US))


class Queues(unittest.TestCase):
    FILL = "START_TASK(HIGH);" + rounds(3, "ram_trace_object_give(JOBS, i + 1);")

    def test_reaching_the_capacity_is_no_finding(self):
        document = report(*schedule("ram_trace_object_capacity(JOBS, 3);" + self.FILL).args)
        jobs = by_name(document["objects"])["jobs"]
        self.assertEqual((jobs["max_level"], jobs["capacity"]), (3, 3))
        self.assertEqual((document["findings"], document["counters"]), ([], []))

    def test_a_sender_that_waits(self):
        recording = schedule(self.FILL + "WAKE(LOW); WAIT(JOBS, LOW); WORK(70); ram_trace_object_take(JOBS, 2);"
                                         "START_TASK(HIGH);")
        self.assertEqual(findings(recording), [("full_queue", "control", "jobs", 10, 70)])
        self.assertEqual(kinds(recording, "--from=20us", "--to=30us"), ["full_queue"])

    def test_a_receiver_that_waits_while_an_item_is_there(self):
        send = "ram_trace_isr_enter(1); ram_trace_object_give(JOBS, %d); %s ram_trace_isr_exit();"
        self.assertEqual(findings(schedule(
            send % (1, "") + "START_TASK(HIGH); WAIT(JOBS, IDLE); WORK(50);" + send % (2, "WAKE(HIGH);")
            + "RUN(HIGH); ram_trace_object_take(JOBS, 1);" + send % (2, "") + "WAIT(JOBS, IDLE); WORK(5);")), [])

    def test_sends_that_fail_are_not_hidden_by_a_wait(self):
        document = report(*schedule(self.FILL + rounds(4, "ram_trace_object_full(JOBS);")
                                    + "WAIT(JOBS, IDLE); WORK(2); START_TASK(HIGH);").args)
        self.assertEqual([(row["kind"], row["count"]) for row in document["findings"]],
                         [("full_queue", 1), ("full_queue", 4)])
        self.assertEqual(by_name(document["objects"])["jobs"]["failed_sends"], 4)


HEAP = """
    RAM_TRACE_QUIET __attribute__((noinline)) void my_malloc(int address, int size) { ram_trace_alloc(address, size); }
    RAM_TRACE_QUIET __attribute__((noinline)) void parse(int i) { my_malloc(1000 + i, 32); WORK(1); }
    void scratch(void) { ram_trace_alloc(500, 4000); WORK(5); ram_trace_free(500); }
"""


def heap_run(count, work, after=""):
    return schedule(rounds(count, f"START_TASK(LOW); {work} WAIT(0, IDLE); WORK(100);") + after, HEAP)


class Heap(unittest.TestCase):
    def test_peak_and_live_blocks_by_function(self):
        heap = report(*heap_run(3, "parse(i); scratch();", "ram_trace_free(7); ram_trace_alloc(0, 9);").args)["heap"]
        keys = "peak_bytes", "live_bytes", "live", "unmatched_frees", "failed_allocations"
        self.assertEqual([heap[key] for key in keys],
                         [4096, 96, [{"function": "parse", "count": 3, "bytes": 96}], 1, 1])

    def test_a_leak_needs_five_occasions(self):
        self.assertEqual(kinds(heap_run(4, "parse(i);")), [])
        self.assertEqual(findings(heap_run(5, "parse(i);")), [("heap_growth", "parse", None, 10, 404)])

    def test_what_is_no_leak(self):
        for work in ("if (!i) for (int k = 0; k < 20; k++) parse(k);",  # at the start
                     "if (i < 10) parse(i);",  # a cache
                     "parse(i); if (i >= 10) ram_trace_free(1000 + i - 10);"):  # a pipeline
            self.assertEqual(kinds(heap_run(50, work)), [], work)

    def test_a_leak_among_blocks_that_are_freed(self):
        self.assertEqual(kinds(heap_run(50, "parse(i); if (i % 5) ram_trace_free(1000 + i);")), ["heap_growth"])

    def test_each_task_is_judged_alone(self):
        tasks = "LOW", "MIDDLE", "HIGH"
        once = "".join(f"START_TASK({task}); parse({k}); WAIT(0, IDLE); WORK(100);" for k, task in enumerate(tasks * 2))
        self.assertEqual(kinds(schedule(once, HEAP)), [])
        lasting = "if (!i) { RUN(HIGH); parse(99); WAIT(0, LOW); } parse(i);"
        self.assertEqual(kinds(heap_run(9, lasting, "ram_trace_free(1099);")), ["heap_growth"])

    def test_a_leak_whose_task_then_stops(self):
        self.assertEqual(kinds(heap_run(6, "parse(i);", "WORK(90000);")), ["heap_growth"])

    def test_a_start_that_a_gap_cuts_short_is_no_leak(self):
        gap = "ram_trace_stop(); WORK(100); ram_trace_start(0); WORK(100);"
        self.assertEqual(kinds(heap_run(20, "parse(i);", gap)), [])
        self.assertEqual(kinds(heap_run(20, "parse(i); WORK(600);", gap)), ["heap_growth"])

    def test_blocks_are_not_followed_across_a_gap(self):
        recording = heap_run(3, "parse(i);", "ram_trace_stop(); ram_trace_free(1000); ram_trace_start(0); parse(9);")
        heap = report(*recording.args)["heap"]
        self.assertEqual([heap[key] for key in ("live_bytes", "unfollowed_blocks", "unfollowed_bytes")], [32, 3, 96])


class RealKernel(unittest.TestCase):
    def test_latency_equals_that_in_perfetto_s_thread_states(self):
        path = corpus("hitrace/systrace.html")
        # Perfetto takes wake-ups only from sched_waking, and its times from text can be 1 ns off.
        renamed = saved(path.read_bytes().replace(b" sched_wakeup:", b" sched_waking:"))
        _, rows = trace_processor.query(renamed, """
            select tid, count(*), (max(dur) + 1) / 1000 * 1000 from thread_state join thread using (utid)
            where state = 'R' and waker_utid is not null and dur >= 0 group by tid""")
        ours = {row["id"]: row["latency"] for row in report(path)["tracks"] if row["latency"]["count"]}
        self.assertGreater(len(rows), 20)
        self.assertEqual({tid: (row["count"], row["max_ns"]) for tid, row in ours.items()},
                         {tid: (count, longest) for tid, count, longest in rows if tid})
