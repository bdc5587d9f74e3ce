"""Binder calls, interrupts, work items and block I/O as spans, against arithmetic and Perfetto."""
import collections
import json
import random
import struct
import unittest

import sysfile
import trace_processor
from kernel import line, switch
from support import by_name, corpus, json_lines, mtrace, report, saved

KERNEL = "coalesce(category, '') in ('binder', 'irq', 'workqueue', 'block')"


def event(ts_us, name, content, pid=11, cpu=0, task=None):
    return line(ts_us, content, pid=pid, cpu=cpu, name=name, task=task)


def mark(ts_us, name=None, pid=11):
    return line(ts_us, f"B|10|{name}" if name else "E|10", pid=pid)


def send(ts_us, pid, number, reply_to=0, flags=0x10):
    return event(ts_us, "binder_transaction", f"transaction={number} dest_node=3 dest_proc=10 dest_thread={reply_to} "
                 f"reply={int(reply_to > 0)} flags={flags:#x} code=0x1a", pid)


def receive(ts_us, pid, number):
    return event(ts_us, "binder_transaction_received", f"transaction={number}", pid)


def work(ts_us, edge, pid=11, address="00c0ffee"):
    return event(ts_us, f"workqueue_execute_{edge}", f"work struct {address}: function flush_log", pid)


def irq(ts_us, edge, pid=11, cpu=0):
    content = "irq=30 name=eth0" if edge == "entry" else "irq=30 ret=handled"
    return event(ts_us, f"irq_handler_{edge}", content, pid, cpu)


def softirq(ts_us, edge, pid=11, cpu=0, task=None):
    return event(ts_us, f"softirq_{edge}", "vec=1 [action=TIMER]", pid, cpu, task)


def block(ts_us, what, flags, sector, sectors, error=0, device="8,0"):
    size, last = (f" {sectors * 512}", "t11") if what == "issue" else ("", error)
    return event(ts_us, f"block_rq_{what}", f"{device} {flags}{size} () {sector} + {sectors} [{last}]")


def lost(cpu):
    return f"CPU:{cpu} [LOST 9 EVENTS]\n"


def rows(trace, sql, *options):
    path = saved(trace) if isinstance(trace, (str, bytes)) else trace
    return [tuple(row.values()) for row in json_lines("query", path, sql, *options)]


def spans(trace, where="1", *options):
    """Gives the track, name, start and length in microseconds, and quality of each span."""
    return rows(trace, "select t.name as track, s.name, ts / 1000, iif(dur < 0, -1, dur / 1000), s.quality "
                       f"from slice s join track t on t.id = track_id where {where} order by ts, depth, 1", *options)


def arguments(trace, name):
    return [{key.removeprefix("args.").removeprefix("debug."): value for key, value in rows(
        trace, f"select key, coalesce(int_value, string_value) from args where arg_set_id = {number}")}
        for number, in rows(trace, f"select arg_set_id from slice where name = '{name}' order by ts")]


def arrows(trace):
    return rows(trace, "select a.name as source, b.name as target from flow join slice a on a.id = slice_out "
                       "join slice b on b.id = slice_in order by flow.id")


CALL = send(10, 11, 1) + receive(20, 12, 1) + send(50, 12, 2, reply_to=11) + receive(60, 11, 2)


class Binder(unittest.TestCase):
    def test_a_call_nests_in_the_marks_and_has_arrows_both_ways(self):
        text = mark(0, "ask") + CALL + mark(30, "answer", 12) + mark(40, pid=12) + mark(70)
        self.assertEqual(rows(text, "select name, ts / 1000, dur / 1000, depth from slice order by ts"),
                         [("ask", 0, 70, 0), ("binder transaction", 10, 50, 1), ("binder reply", 20, 30, 0),
                          ("answer", 30, 10, 1)])
        self.assertEqual(arrows(text)[0], ("binder transaction", "binder reply"))
        drawn = json.loads(mtrace("export", "--format=chrome", "-o", "-", stdin=text).stdout)["traceEvents"]
        self.assertEqual([(item["ph"], item["tid"], item["ts"]) for item in drawn if item["ph"] in "sf"],
                         [("s", 11, 10), ("f", 12, 20), ("s", 12, 50), ("f", 11, 60)])
        self.assertEqual(arguments(text, "binder transaction"), [{
            "transaction id": 1, "code": 26, "flags": 16, "destination node": 3, "destination process": 10,
            "destination thread": 12, "calling tid": 11}])
        self.assertEqual([row[1] for row in spans(text, "1", "--no-kernel-spans")], ["ask", "answer"])

    def test_a_one_way_call_is_two_instants(self):
        text = send(10, 11, 1, flags=0x11) + receive(20, 12, 1)
        self.assertEqual(spans(text), [("t11", "binder transaction async", 10, 0, "valid"),
                                       ("t12", "binder async rcv", 20, 0, "valid")])
        self.assertEqual(arrows(text), [("binder transaction async", "binder async rcv")])

    def test_the_server_calls_its_client_back(self):
        text = CALL + send(25, 12, 3) + receive(30, 11, 3) + send(35, 11, 4, reply_to=12) + receive(40, 12, 4)
        self.assertEqual([row[:4] for row in spans(text)], [
            ("t11", "binder transaction", 10, 50), ("t12", "binder reply", 20, 30),
            ("t12", "binder transaction", 25, 15), ("t11", "binder reply", 30, 5)])

    def test_a_span_that_straddles_a_mark_moves_aside(self):
        for begin, end in (15, 30), (30, 55):
            with self.subTest(begin=begin):
                self.assertCountEqual(spans(CALL + mark(begin, "loop", 12) + mark(end, pid=12), "ts > 10000"), [
                    ("t12", "loop", begin, end - begin, "valid"), ("t12 (overflow)", "binder reply", 20, 30, "valid")])

    def test_an_end_without_a_begin_ends_no_call(self):
        text = CALL + mark(30, pid=12)
        self.assertEqual(spans(text)[1], ("t12", "binder reply", 20, 30, "valid"))
        self.assertEqual(report(stdin=text)["health"]["unmatched_ends"], 1)

    def test_failures_end_at_the_drivers_answer(self):
        text = (send(10, 11, 1) + receive(20, 12, 1) + event(30, "binder_command", "cmd=0x40406301 BC_REPLY", 12)
                + event(35, "binder_return", "cmd=0x7206 BR_TRANSACTION_COMPLETE", 12)
                + event(38, "binder_return", "cmd=0x7206 BR_TRANSACTION_COMPLETE")
                + event(40, "binder_return", "cmd=0x7211 BR_FAILED_REPLY") + mark(90, "later"))
        self.assertEqual(spans(text, KERNEL), [("t11", "binder transaction", 10, 30, "valid"),
                                               ("t12", "binder reply", 20, 15, "valid")])
        self.assertEqual(arguments(text, "binder transaction")[0]["error"], "BR_FAILED_REPLY")

    def test_a_call_without_a_reply_ends_when_its_thread_goes_on(self):
        text = mark(0, "ask") + send(10, 11, 1) + mark(30) + send(40, 11, 2) + send(45, 11, 3, flags=1)
        self.assertEqual(spans(text)[:3], [("t11", "ask", 0, 30, "valid"),
                                           ("t11", "binder transaction", 10, 20, "estimated"),
                                           ("t11", "binder transaction", 40, 5, "estimated")])

    def test_calls_that_the_start_or_the_end_cuts(self):
        text = send(5, 12, 8, reply_to=11) + receive(6, 11, 8) + send(10, 11, 1) + receive(20, 12, 1)
        self.assertEqual([row[2:] for row in spans(text)], [(10, -1, "estimated"), (20, -1, "estimated")])
        self.assertIn("2 records of binder calls", mtrace("report", stdin=text).stderr)

    def test_a_loss_degrades_a_call_and_ends_one_whose_reply_is_absent(self):
        loss = event(30, "cpu_idle", "state=1 cpu_id=1", 0, 1) + lost(1)
        loss += event(40, "cpu_idle", "state=0 cpu_id=1", 0, 1)
        self.assertEqual([row[2:] for row in spans(CALL + loss)], [(10, 50, "degraded"), (20, 30, "degraded")])
        text = send(10, 11, 1) + loss + mark(90, "later")
        self.assertEqual(spans(text, KERNEL), [("t11", "binder transaction", 10, 20, "degraded")])

    def test_marks_are_the_same_among_any_kernel_records(self):
        for seed in range(12):
            chance, text = random.Random(seed), ""
            for now in range(400):
                pid, other, number = chance.choice((11, 12, 13)), chance.choice((11, 12, 13)), now - chance.randrange(6)
                text += chance.choice([
                    mark(now, f"m{now % 3}", pid), mark(now, pid=pid), mark(now, pid=pid), mark(now, "m", pid),
                    send(now, pid, now), send(now, pid, now, reply_to=other), receive(now, pid, number),
                    receive(now, pid, number), work(now, "start", pid), work(now, "end", pid),
                    softirq(now, "entry", pid), softirq(now, "exit", pid),
                    irq(now, "entry", pid), irq(now, "exit", pid),
                    block(now, "issue", "R", number % 3, 2), block(now, "complete", "R", number % 3, 1 + now % 2)])
                if seed % 2 and not chance.randrange(60):
                    text += lost(0)
            with self.subTest(seed=seed):
                marks = spans(text, f"not {KERNEL}")
                self.assertGreater(len(marks), 20)
                self.assertCountEqual(marks, spans(text, "1", "--no-kernel-spans"))


class Interrupts(unittest.TestCase):
    def test_each_has_a_track_for_each_cpu(self):
        text = (softirq(10, "entry") + irq(20, "entry") + irq(21, "entry", 0, 1) + irq(25, "exit")
                + irq(29, "exit", 0, 1) + softirq(40, "exit")
                + event(50, "ipi_entry", "(Timer broadcast)") + event(52, "ipi_exit", "(Timer broadcast)")
                + event(60, "local_timer_entry", "vector=236") + event(63, "local_timer_exit", "vector=236"))
        self.assertEqual([row[:4] for row in spans(text)], [
            ("softirq TIMER on CPU 0", "TIMER", 10, 30), ("IRQ 30 (eth0) on CPU 0", "IRQ (eth0)", 20, 5),
            ("IRQ 30 (eth0) on CPU 1", "IRQ (eth0)", 21, 8),
            ("IPI (Timer broadcast) on CPU 0", "IPI (Timer broadcast)", 50, 2),
            ("IRQ (local_timer) on CPU 0", "IRQ (local_timer)", 60, 3)])

    def test_their_time_stays_with_the_thread(self):
        document = report(stdin=switch(0, 0, "R", 11) + irq(20, "entry") + irq(25, "exit") + switch(100, 11, "S", 0))
        self.assertEqual([(row["name"], row["cpu_ns"]) for row in document["tracks"]], [("t11", 100000)])
        row = by_name(document["spans"])["IRQ (eth0)"]
        self.assertEqual((row["total_ns"], row["cpu_ns"]), (5000, None))

    def test_saved_and_summed_reports_keep_them_without_cpu_time(self):
        path = saved(switch(0, 0, "R", 11) + irq(20, "entry") + irq(25, "exit") + switch(100, 11, "S", 0))
        stored = saved(mtrace("report", path, "--format=json").stdout)
        for inputs in [path], [stored], [path, stored]:
            document = report(*inputs)
            self.assertEqual([(row["name"], row["count"], row["cpu_ns"]) for row in document["interrupts"]],
                             [("IRQ 30 (eth0) on CPU 0", len(inputs), None)])
            self.assertEqual([row["cpu_ns"] for row in document["tracks"]], [100000 * len(inputs)])

    def test_a_softirq_can_be_a_threads_work(self):
        text = softirq(10, "entry", task="ksoftirqd/0") + softirq(30, "exit", task="ksoftirqd/0")
        self.assertEqual(spans(text), [("ksoftirqd/0", "TIMER", 10, 20, "valid")])
        text = (switch(0, 0, "R", 11) + softirq(10, "entry") + switch(20, 11, "R", 12) + switch(30, 0, "R", 11, cpu=1)
                + softirq(45, "exit", cpu=1))
        self.assertEqual(spans(text), [("t11", "TIMER", 10, 35, "valid")])
        self.assertEqual(report(stdin=text)["spans"][0]["cpu_ns"], 25000)

    def test_one_without_an_exit_has_no_length(self):
        text = irq(10, "entry") + irq(50, "entry") + irq(55, "exit") + irq(70, "exit")
        self.assertEqual([row[2:] for row in spans(text)], [(10, 0, "estimated"), (50, 5, "valid")])

    def test_an_ipi_inside_another_of_its_kind(self):
        text = "".join(event(ts_us, f"ipi_{edge}", "(Rescheduling interrupts)")
                       for ts_us, edge in ((10, "entry"), (20, "entry"), (21, "exit"), (30, "exit")))
        self.assertEqual([row[2:] for row in spans(text)], [(10, 20, "valid"), (20, 1, "valid")])

    def test_a_wakeup_from_inside_is_the_interrupts(self):
        text = (switch(0, 12, "S", 11) + irq(20, "entry")
                + event(22, "sched_wakeup", "comm=t12 pid=12 prio=120 target_cpu=000") + irq(25, "exit")
                + switch(30, 11, "R", 12) + switch(40, 12, "S", 11))
        answer = mtrace("why", saved(text), "--track", "t12", "--from", "0us", "--to", "40us").stdout
        self.assertIn("IRQ 30 (eth0) on CPU 0", answer)


class Workqueues(unittest.TestCase):
    def test_an_item_has_an_arrow_from_where_it_was_queued(self):
        queue = event(5, "workqueue_queue_work",
                      "work struct=00c0ffee function=flush_log workqueue=events req_cpu=8 cpu=0")
        text = (irq(4, "entry") + queue + irq(6, "exit") + work(10, "start", 12)
                + event(30, "workqueue_execute_end", "work struct 00c0ffee", 12))
        self.assertEqual(spans(text)[1], ("t12", "flush_log", 10, 20, "valid"))
        self.assertEqual(arrows(text), [("IRQ (eth0)", "flush_log")])


class Block(unittest.TestCase):
    def test_requests_overlap_and_complete_in_parts(self):
        text = (mark(0, "save") + block(10, "issue", "RA", 64, 16) + block(11, "issue", "FWS", 64, 8)
                + block(12, "issue", "DS", 64, 8, device="8,16") + block(20, "complete", "RA", 64, 4)
                + block(21, "complete", "WS", 64, 8, error=-5) + block(30, "complete", "RA", 68, 12)
                + block(32, "complete", "DS", 64, 8, device="8,16") + mark(40))
        self.assertEqual(spans(text, KERNEL), [("block 8,0", "block read", 10, 20, "valid"),
                                               ("block 8,0", "block write", 11, 10, "valid"),
                                               ("block 8,16", "block discard", 12, 20, "valid")])
        self.assertEqual(arguments(text, "block write"), [{"bytes": 4096, "sector": 64, "rwbs": "FWS", "error": -5}])
        self.assertEqual(arrows(text)[0], ("save", "block read"))

    def test_a_flush_has_no_sectors(self):
        text = block(10, "issue", "FF", 0, 0) + block(25, "complete", "FF", 2 ** 64 - 1, 0)
        text += block(26, "complete", "WS", 0, 0)
        self.assertEqual(spans(text), [("block 8,0", "block flush", 10, 15, "valid")])
        self.assertEqual(report(stdin=text)["notes"], [])

    def test_a_request_that_is_issued_again_is_one_span(self):
        for requeue, quality in (block(12, "requeue", "W", 8, 8), "valid"), ("", "estimated"):
            text = block(10, "issue", "W", 8, 8) + requeue + block(20, "issue", "W", 8, 8)
            text += block(40, "complete", "W", 8, 8)
            self.assertEqual(spans(text), [("block 8,0", "block write", 10, 30, quality)])
            self.assertEqual(arguments(text, "block write")[0]["requeues"], 1)

    def test_a_loss_ends_a_request_whose_completion_is_absent(self):
        text = (block(10, "issue", "W", 8, 8) + mark(15, "m") + lost(0) + block(50, "issue", "W", 8, 8)
                + block(60, "complete", "W", 8, 8))
        self.assertEqual([row[2:] for row in spans(text, KERNEL)], [(10, 5, "degraded"), (50, 10, "valid")])

    def test_a_record_in_another_form_is_counted(self):
        self.assertIn("1 record of", mtrace("report", stdin=event(1, "block_rq_issue", "sda R 8")).stderr)


class Inputs(unittest.TestCase):
    def test_binary_records(self):
        printed = '"vec=%u [action=%s]", REC->vec, __print_symbolic(REC->vec, { 3, "NET_RX" })'
        formats = "".join(sysfile.format_block(f"softirq_{edge}", number, [("unsigned int vec", 4, 0)], printed)
                          for number, edge in ((7, "entry"), (8, "exit")))
        events = [sysfile.Event(ts_ns, 0, sysfile.payload(number, 11, struct.pack("<I", 3)))
                  for ts_ns, number in ((10000, 7), (25000, 8))]
        self.assertEqual(spans(sysfile.capture(formats, events)),
                         [("softirq NET_RX on CPU 0", "NET_RX", 10, 15, "valid")])

    def test_why_follows_an_asynchronous_mark_to_its_finisher(self):
        text = (switch(0, 0, "R", 11) + line(10, "S|10|load|1") + switch(11, 11, "S", 12)
                + line(90, "F|10|load|1", pid=12) + switch(100, 12, "S", 0))
        causes = json.loads(mtrace("why", saved(text), "load", "--format=json").stdout)["causes"]
        self.assertEqual((causes[0]["kind"], causes[0]["track"], causes[0]["dur_ns"]), ("running", "t12", 79000))

    def assert_as_in_perfetto(self, ours, theirs, least):
        sql = ("select ts, dur, s.name, tid from slice s join thread_track t on t.id = track_id "
               "join thread using (utid) where category in ('binder', 'workqueue')")
        expected = collections.Counter(trace_processor.query(theirs, sql)[1])
        self.assertGreater(expected.total(), least)
        self.assertEqual(collections.Counter(rows(ours, sql)), expected)

    def test_hongmeng_agrees_with_perfetto(self):
        capture = corpus("hitrace/hongmeng.sys")
        self.assert_as_in_perfetto(capture, saved(mtrace("hitrace", "parse", capture, "--nanoseconds").stdout), 800)
        self.assertEqual(*(collections.Counter(spans(capture, f"not {KERNEL}", *option))
                           for option in ((), ("--no-kernel-spans",))))

    def test_android_agrees_with_perfetto(self):
        recording = corpus("binary/android-startup.pftrace")
        lines = trace_processor.query(recording, "select to_ftrace(id) from ftrace_event order by ts")[1]
        text = saved("# tracer: nop\n" + "".join(row[0] + "\n" for row in lines))
        self.assert_as_in_perfetto(text, text, 1800)
