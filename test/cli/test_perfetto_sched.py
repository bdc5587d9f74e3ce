"""Perfetto's own tables sched and thread_state, from our export, against our tables and its reading of the text."""
import gzip
import unittest

import planted
import seeded
import trace_processor
from kernel import disk_read, line, switch, waking
from perfetto_states import SCHED, STATES, exported, in_our_letters, joined, ours, theirs
from support import corpus, mtrace, saved, skip
from test_ring_cores import on_one_tracer

US = 1000
SLACK_NS = 20  # for the records that are moved to keep their order
TWICE = "select tid from thread where tid != 0 group by tid having count(*) > 1"
OF_THREAD = """select ts / 1000, dur / 1000, state from thread_state join thread using (utid)
               where name = '{}' and dur > 0 order by ts"""
ON_CPU = """select ts / 1000, dur / 1000, name from sched join thread using (utid)
            where cpu = {} and dur > 0 order by ts"""


def setUpModule():
    trace_processor.need()
    if "built without SQLite" in mtrace("query", "--list", status=(0, 1)).stderr:
        skip("this build has no SQLite")


def lasting(rows):
    return [row for row in rows if row[2] > SLACK_NS]


def rounded(rows):
    """For traces whose times are whole microseconds."""
    return [(utid, round(ts, -2), round(ts + dur, -2) - round(ts, -2), *rest) for utid, ts, dur, *rest in lasting(rows)]


class AsOurTables(unittest.TestCase):
    def check(self, *args, adjust=list, has_states=True):
        sched, states, twice = theirs(exported(args), SCHED, STATES, TWICE)
        self.assertEqual(twice, [])
        expected, found = joined(adjust(ours(args, SCHED)), 2), joined(adjust(sched), 2)
        self.assertTrue(expected)
        self.assertEqual([row[:4] for row in found], [row[:4] for row in expected])
        for wanted, row in zip(expected, found):
            self.assertIn(wanted[5], (None, row[5]))
        if has_states:
            tasks = {name for name, in ours(args, "select name from thread_state join thread using (utid)")}
            self.assertEqual([row for row in joined(adjust(in_our_letters(states)), 3) if row[2] in tasks],
                             joined(adjust(ours(args, STATES)), 3))

    def test_firmware(self):
        self.check(*planted.inversion())
        self.check(*seeded.kernel(1))
        self.check(*seeded.damaged_kernel(2))

    def test_firmware_without_waits(self):
        self.check(*seeded.damaged_ring(1), has_states=False)
        self.check(*seeded.capture(1), has_states=False)

    def test_kernels_with_ties_and_losses(self):
        for seed in range(2):
            with self.subTest(seed=seed):
                self.check(*seeded.ftrace(seed), adjust=rounded)

    def test_an_interrupt_as_a_waker(self):
        self.check(disk_read())

    def test_selections(self):
        self.check(*planted.inversion(), "--from=+105us", "--to=+6600us")
        self.check(*planted.inversion(), "--track=control")
        self.check(*seeded.ftrace(4), "--from=+200us", "--to=+700us", "--track=t11,t13", adjust=rounded)

    def test_a_real_capture(self):
        self.check(corpus("hitrace/hongmeng.sys"))
        self.check(corpus("hitrace/hongmeng.sys"), "--from=+100ms", "--to=+200ms")


class Firmware(unittest.TestCase):
    def test_task_0_an_address_and_an_interrupt_on_two_cores(self):
        args = on_one_tracer("0 switch 0, 10 isr 5, 12 return, 20 switch 3221225472, 25 enter 0, 28 exit 0, 40 tick",
                             "0 switch 3221225472, 15 switch 7, 40 tick")
        ran, called = theirs(exported(args), """
            select cpu, ts / 1000, dur / 1000, iif(tid between 2000000000 and 2000000099, null, tid & 0xffffffff)
            from sched join thread using (utid) where dur > 0 order by 1, 2""", """
            select cpu, s.ts / 1000 from slice join thread_track t on t.id = track_id join sched s using (utid)
            where slice.name = 'f0' and s.dur > 0 order by 2""")
        self.assertEqual(ran, [(0, 0, 10, None), (0, 10, 2, None), (0, 12, 8, None), (0, 20, 20, 3221225472),
                               (1, 0, 15, 3221225472), (1, 15, 25, 7)])
        self.assertEqual(called, [(1, 0), (0, 20)])


class Kernel(unittest.TestCase):
    def test_as_from_the_text(self):
        text = saved("".join([
            "# tracer: nop\n", switch(10, 12, "S", 11), switch(20, 11, "DK", 0, 0).replace("DK", "D|K"),
            switch(25, 0, "R", 13, 1).replace("next_prio=120", "next_prio=98"), waking(30, 11, 13, 1),
            line(30, "pid=11 iowait=1 caller=read_page+0x10/0x40", 13, cpu=1, name="sched_blocked_reason"),
            switch(30, 0, "R", 11), waking(40, 12, 11), switch(45, 11, "R+", 12), switch(50, 12, "I", 11),
            switch(60, 11, "Z", 0), switch(70, 13, "S", 0, 1)]), "trace.txt")
        statements = ("select ts, dur, cpu, tid, end_state, priority from sched join thread using (utid) "
                      "where dur > 0 and ts + dur < 70000 order by ts, cpu",
                      "select ts, t.tid, state, cpu, w.tid, io_wait from thread_state s join thread t using (utid) "
                      "left join thread w on w.utid = waker_utid where ts < 70000 and t.tid != 0 "
                      "order by ts, t.tid, s.id")
        found = theirs(exported([text]), *statements, "select blocked_function from thread_state where io_wait")
        self.assertEqual(found[:2], theirs(text, *statements))
        self.assertIn((30 * US, 11, "R", None, 13, None), found[1])
        self.assertEqual(found[2], ours([text], "select blocked_function from thread_state where io_wait"))
        self.assertIn("read_page", found[2][0][0])

    def test_the_switches_of_a_real_capture_as_from_its_text(self):
        text = saved(gzip.decompress(corpus("hitrace/hongmeng.official.txt.gz").read_bytes()), "trace.txt")
        sql = "select ts, dur, cpu, tid, end_state, priority from sched join thread using (utid) where dur > 0"
        found, = theirs(exported([text]), sql)
        # HongMeng lends a CPU to another thread without a switch, which Perfetto does not see.
        measured = set(ours([text], sql + " and quality = 'valid'"))
        self.assertGreater(len(measured), 5000)
        shared = measured & set(trace_processor.query(text, sql)[1])
        self.assertGreater(len(shared), 0.98 * len(measured))
        self.assertLessEqual({row[1:] for row in rounded((0, *row) for row in shared)},
                             {row[1:] for row in rounded((0, *row) for row in found)})

    def test_lost_time_is_neither_running_nor_idle(self):
        text = saved("".join([switch(10, 12, "S", 11), line(20, "B|10|f"), "CPU:0 [LOST 9 EVENTS]\n",
                              switch(80, 13, "S", 12), switch(90, 12, "S", 0), switch(100, 0, "R", 11)]))
        cpu, t11, t12 = theirs(exported([text]), ON_CPU.format(0), OF_THREAD.format("t11"), OF_THREAD.format("t12"))
        self.assertEqual(cpu, [(10, 10, "t11"), (20, 60, "[missing]"), (80, 10, "t12"), (90, 10, "swapper")])
        self.assertEqual(t11, [(10, 10, "Running"), (20, 80, "N")])
        self.assertEqual(t12, [(10, 10, "S"), (20, 60, "N"), (80, 10, "Running"), (90, 10, "S")])

    def test_a_main_thread_whose_process_is_named_late(self):
        text = saved("".join(part.replace("(   10)", "(-----)") for part in [
            switch(10, 11, "D", 0), switch(20, 0, "R", 11), line(30, "B|11|f"), line(40, "E|11"),
            switch(50, 11, "S", 0)]))
        rows, twice = theirs(exported([text]), """
            select pid, state from slice join thread_track t on t.id = track_id join thread using (utid)
            join process using (upid) join thread_state s using (utid) where slice.name = 'f' and s.dur > 0""", TWICE)
        self.assertEqual((rows, twice), ([(11, "D"), (11, "Running")], []))
