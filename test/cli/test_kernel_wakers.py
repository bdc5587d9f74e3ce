"""Who woke a kernel's thread and why it waited, against written scenarios and Perfetto's trace processor."""
import gzip
import json
import random
import re
import struct
import unittest

import sysfile
import trace_processor
from kernel import FORMATS, line, switch
from support import corpus, json_lines, mtrace, saved

INTERRUPT = "an interrupt"


def rows(path, sql, *options):
    return [tuple(row.values()) for row in json_lines("query", path, sql, *options)]


def wakeup(ts_us, tid, by, cpu=0, flags="d..2", name="sched_wakeup", comm=None, task=None):
    return line(ts_us, f"comm={comm or f't{tid}'} pid={tid} prio=120 target_cpu=000", pid=by, cpu=cpu, name=name,
                task=task).replace("....", flags)


def waking(ts_us, tid, by, **more):
    return wakeup(ts_us, tid, by, name="sched_waking", **more)


def reason(ts_us, tid, by=12, cpu=0, caller="io_schedule+0x1c/0x40", iowait=1):
    return line(ts_us, f"pid={tid} iowait={iowait} caller={caller}", pid=by, cpu=cpu, name="sched_blocked_reason")


def irq(ts_us, edge):
    return line(ts_us, "irq=7 " + ("name=disk" if edge == "entry" else "ret=handled"), pid=12,
                name="irq_handler_" + edge)


def softirq(ts_us, edge):
    return line(ts_us, "vec=1 [action=TIMER]", pid=12, name="softirq_" + edge)


def lost(cpu):
    return f"CPU:{cpu} [LOST 9 EVENTS]\n"


def around(records):
    """Thread 11 blocks at 20 us and runs again from 90 us, and thread 12 runs on its CPU in between."""
    return (switch(10, 0, "R", 11) + switch(20, 11, "D", 12) + records + switch(90, 12, "S", 11)
            + switch(99, 11, "R", 0))


def wakers(content, *options, tid=11):
    """Gives the time in microseconds and the waker of each of a thread's rows that have one."""
    return rows(saved(content), f"""
        select ts / 1000, coalesce(waker.name, '{INTERRUPT}') from thread_state join thread using (utid)
        left join track waker on waker.id = waker_utid
        where tid = {tid} and (waker_utid is not null or irq_context) order by ts""", *options)


def reasons(content, *options):
    return rows(saved(content), "select ts / 1000, blocked_function, io_wait from thread_state "
                                "where io_wait is not null order by ts", *options)


class Wakers(unittest.TestCase):
    def test_the_writer_of_a_wakeup_is_the_waker(self):
        for name in "sched_wakeup", "sched_waking", "sched_wakeup_new":
            self.assertEqual(wakers(around(wakeup(30, 11, 12, name=name))), [(30, "t12")])

    def test_a_wakeup_that_an_ipi_completes_is_that_of_its_waking(self):
        self.assertEqual(wakers(around(waking(30, 11, 13, cpu=1) + wakeup(35, 11, 12, flags="dNh2"))), [(30, "t13")])

    def test_every_form_of_the_flags(self):
        for flags in "d.h2", "dNs3", "dnH4", "d.Z1", "d.z1", "d.h2.", "D.s31", "d..h2..", "dNLs211", "..s.":
            self.assertEqual(wakers(around(wakeup(30, 11, 12, flags=flags))), [(30, INTERRUPT)], flags)
        for flags in "d..2", "D..21", "b..1.", "dN.d.", "dB.2.", "d...2..", "....", "":
            self.assertEqual(wakers(around(wakeup(30, 11, 12, flags=flags))), [(30, "t12")], flags)

    def test_an_idle_thread_wakes_for_an_interrupt(self):
        self.assertEqual(wakers(around(wakeup(30, 11, 0, cpu=1, task="<idle>"))), [(30, INTERRUPT)])
        self.assertEqual(wakers(around(wakeup(30, 11, 158, cpu=1, task="tppmgr-idle-1", flags="...."))),
                         [(30, INTERRUPT)])

    def test_the_innermost_open_interrupt_is_the_waker(self):
        for flags in "d.H2", "d..2", "....":
            nested = softirq(25, "entry") + irq(28, "entry") + wakeup(30, 11, 12, flags=flags) + irq(32, "exit")
            self.assertEqual(wakers(around(nested + softirq(35, "exit"))), [(30, "IRQ 7 (disk) on CPU 0")])
        for flags, waker in ("d.s2", "softirq TIMER on CPU 0"), ("d.H2", INTERRUPT):
            alone = softirq(25, "entry") + wakeup(30, 11, 12, flags=flags) + softirq(35, "exit")
            self.assertEqual(wakers(around(alone)), [(30, waker)])

    def test_an_interrupt_that_has_ended_or_is_on_another_cpu_is_not(self):
        self.assertEqual(wakers(around(irq(25, "entry") + irq(28, "exit") + wakeup(30, 11, 12, flags="...."))),
                         [(30, "t12")])
        self.assertEqual(wakers(around(irq(25, "entry") + wakeup(30, 11, 13, cpu=1, flags="....") + irq(35, "exit"))),
                         [(30, "t13")])

    def test_a_waking_before_the_thread_has_left_its_cpu(self):
        start, end = switch(10, 0, "R", 11) + waking(19, 11, 13, cpu=1), switch(90, 12, "S", 11)
        sleep = switch(20, 11, "S", 12)
        self.assertEqual(wakers(start + sleep + wakeup(22, 11, 12, flags="d.h2") + end), [(22, "t13")])
        self.assertEqual(wakers(start + sleep + waking(50, 11, 12) + wakeup(52, 11, 12) + end), [(50, "t12")])
        # This one was completed while the thread ran, so it has nothing to do with the wait.
        self.assertEqual(wakers(start + wakeup(19, 11, 13, cpu=1) + sleep + wakeup(50, 11, 12) + end), [(50, "t12")])

    def test_a_loss_leaves_no_wrong_waker(self):
        elsewhere = switch(5, 0, "R", 13, cpu=1)
        seen_again = lost(1) + line(50, "C|10|n|1", pid=13, cpu=1)
        self.assertEqual(wakers(elsewhere + around(line(25, "C|10|n|1", pid=13, cpu=1) + seen_again)), [])
        # The waking is lost, and the IPI that completes it is not the waker.
        known = waking(22, 14, 13, cpu=1) + seen_again
        self.assertEqual(wakers(elsewhere + around(known + wakeup(55, 11, 12, flags="d.h2"))), [])
        self.assertEqual(wakers(elsewhere + around(known + waking(55, 11, 12))), [(55, "t12")])
        # The early waking may have been completed in the loss, and the thread may have slept again.
        self.assertEqual(wakers(elsewhere + switch(10, 0, "R", 11) + waking(19, 11, 13, cpu=1) + switch(20, 11, "S", 12)
                                + seen_again + wakeup(55, 11, 12, flags="d.h2") + switch(90, 12, "S", 11)), [])

    def test_selections_keep_a_waker_that_is_outside_them(self):
        content = around(wakeup(30, 11, 12))
        self.assertEqual(wakers(content, "--from=+30us"), [(40, "t12")])
        self.assertEqual(wakers(content, "--track=t11"), [(30, "t12")])


class HongMeng(unittest.TestCase):
    @staticmethod
    def switch(ts_us, previous, state, following, cpu=0):
        """The thread that runs next writes the record."""
        return line(ts_us, switch(0, previous, state, following).split("sched_switch: ")[1].strip(), cpu=cpu,
                    name="sched_switch", pid=following or 99, task=None if following else "tppmgr-idle-0")

    def call(self, inside):
        """Thread 12 lends its CPU to the server 13 from 31 us to 61 us."""
        def binder(ts_us, tid, number, suffix=""):
            return line(ts_us, f"transaction={number} dest_node=1 dest_proc=10 dest_thread=0 reply={number - 1} "
                               "flags=0x10 code=0x1" if not suffix else f"transaction={number}",
                        pid=tid, name="binder_transaction" + suffix)
        return (self.switch(10, 13, "S", 11) + self.switch(20, 11, "S", 12) + binder(30, 12, 1)
                + binder(31, 13, 1, "_received") + inside + binder(60, 13, 2) + binder(61, 12, 2, "_received"))

    def test_the_borrower_of_a_cpu_is_the_waker(self):
        end = self.switch(90, 12, "S", 11)
        self.assertEqual(wakers(self.call(wakeup(40, 11, 12, flags="....")) + end), [(40, "t13")])
        self.assertEqual(wakers(self.call("") + wakeup(70, 11, 12, flags="....") + end), [(70, "t12")])

    def test_a_clients_wait_for_a_hand_over_is_the_servers_time(self):
        content = self.call("").replace(self.switch(20, 11, "S", 12),
                                        self.switch(20, 11, "S", 12) + line(21, "B|10|ask", pid=12))
        path = saved(content + line(71, "E|10", pid=12) + self.switch(90, 12, "S", 11))
        answer = json.loads(mtrace("why", path, "ask", "--format=json").stdout)
        self.assertEqual([(cause["kind"], cause["track"], cause["dur_ns"]) for cause in answer["causes"]],
                         [("running", "t13", 30000), ("running", "t12", 20000)])

    def test_only_an_interrupt_wakes_a_handler_thread(self):
        content = (self.switch(20, 11, "S", 12) + wakeup(30, 11, 12, flags="....", comm="udk-irq-0")
                   + self.switch(90, 12, "S", 11))
        self.assertEqual(wakers(content), [(30, INTERRUPT)])


class Reasons(unittest.TestCase):
    WAIT = [(20, "io_schedule+0x1c/0x40", 1)]

    def test_before_between_and_after_the_wakeups(self):
        for records in (reason(21, 11, by=11) + wakeup(30, 11, 12), wakeup(30, 11, 12) + reason(31, 11),
                        waking(30, 11, 12) + reason(31, 11) + wakeup(32, 11, 12)):
            self.assertEqual(reasons(around(records)), self.WAIT)

    def test_before_the_wait_begins(self):
        start, block, end = switch(10, 0, "R", 11), switch(20, 11, "D", 12), switch(90, 12, "S", 11)
        early = waking(18, 11, 13, cpu=1) + reason(19, 11, by=13, cpu=1)
        self.assertEqual(reasons(start + reason(19, 11, by=11) + block + wakeup(30, 11, 12) + end), self.WAIT)
        self.assertEqual(reasons(start + early + block + wakeup(22, 11, 13, cpu=1) + end), self.WAIT)
        self.assertEqual(reasons(start + early + block + end), self.WAIT)
        # These were woken without having waited, so the wait that follows is another.
        self.assertEqual(reasons(start + early + block + waking(50, 11, 12) + end), [])
        self.assertEqual(reasons(start + early + wakeup(19, 11, 13, cpu=1) + block + end), [])

    def test_a_wait_that_was_not_seen_has_none(self):
        self.assertEqual(reasons(around(wakeup(30, 14, 12) + reason(31, 14) + reason(32, 15))), [])
        hidden = line(25, "C|10|n|1", pid=13, cpu=1) + reason(40, 11) + lost(1) + line(50, "C|10|n|1", pid=13, cpu=1)
        self.assertEqual(reasons(around(hidden)), [])

    def test_forms_of_the_caller(self):
        for caller, function in (("lock_slow+0xc/0x58[devhost.elf] delay=94", "lock_slow+0xc/0x58[devhost.elf]"),
                                 ("flush+0x8/0x20 [nvme]", "flush+0x8/0x20"), ("0x0", None), ("17", None),
                                 ("0xffffffc010203040 cnode_idx=0 delay=3", "0xffffffc010203040")):
            self.assertEqual(reasons(around(reason(30, 11, caller=caller, iowait=0))), [(20, function, 0)])

    def test_a_window_inside_a_wait_has_its_reason(self):
        for records in reason(21, 11, by=11) + wakeup(80, 11, 12), wakeup(80, 11, 12) + reason(81, 11):
            self.assertEqual(reasons(around(records), "--from=+30us", "--to=+50us"), [(40, *self.WAIT[0][1:])])
        later = around(wakeup(80, 11, 12)).replace(switch(99, 11, "R", 0), switch(95, 11, "D", 12) + reason(97, 11))
        self.assertEqual(reasons(later, "--to=+50us"), [])


class Binary(unittest.TestCase):
    def capture(self, flags):
        formats = (FORMATS + sysfile.format_block("sched_waking", 7, [("int pid", 4, 1)],
                                                  '"comm=t%d pid=%d prio=120 target_cpu=000", REC->pid, REC->pid')
                   + sysfile.format_block("sched_blocked_reason", 8,
                                          [("void* caller", 8, 0), ("pid_t pid", 4, 1), ("bool io_wait", 1, 0)],
                                          '"pid=%d iowait=%d caller=%pS", REC->pid, REC->io_wait, REC->caller'))
        payloads = {20: sysfile.payload(6, 11, struct.pack("<iic", 11, 12, b"D")),
                    30: sysfile.payload(7, 12, struct.pack("<i", 11), flags=flags),
                    31: sysfile.payload(8, 12, struct.pack("<Qi?", 0xffffffc010001020, 11, True)),
                    90: sysfile.payload(6, 12, struct.pack("<iic", 12, 11, b"S"))}
        return sysfile.capture(formats, [sysfile.Event(us * 1000, 0, data, 0) for us, data in payloads.items()],
                               [(11, 10, "t11"), (12, 10, "t12")], word_size=8,
                               extra=sysfile.segment(32, "ffffffc010001000 T submit_bio_wait\n"
                                                         "ffffffc010002000 T next\n"))

    def test_the_common_flags(self):
        irqs_off, hard, soft, nmi, bh_off = 1, 8, 16, 64, 128
        for flags, waker in (0, "t12"), (bh_off, "t12"), (hard, INTERRUPT), (soft, INTERRUPT), (nmi, INTERRUPT):
            self.assertEqual(wakers(self.capture(irqs_off | flags)), [(30, waker)], flags)

    def test_a_callers_address_is_looked_up(self):
        self.assertEqual(reasons(self.capture(1)), [(20, "submit_bio_wait+0x20", 1)])


class CutCaptures(unittest.TestCase):
    def test_what_is_left_after_losses_agrees_with_the_whole_capture(self):
        text = gzip.decompress(corpus("hitrace/hongmeng.official.txt.gz").read_bytes()).decode(errors="replace")
        records = [one + "\n" for one in text.splitlines() if re.search(r"\d: (sched|binder)_", one[:100])][:4000]
        sql = """select thread.tid, ts, waker.tid as waker, irq_context, blocked_function
                 from thread_state join thread using (utid) left join thread waker on waker.utid = waker_utid
                 where irq_context is not null or (blocked_function is not null and quality = 'valid')"""
        whole = set(rows(saved("".join(records)), sql))
        for seed in range(5):
            draw, cut = random.Random(seed), list(records)
            for _ in range(20):
                first = draw.randrange(len(records) - 40)
                cpu = re.search(r"\[\d{3}\]", records[first])[0]
                for at in range(first, first + draw.randrange(1, 40)):
                    if cpu in records[at]:
                        cut[at] = lost(int(cpu[1:-1])) if at == first else ""
            left = set(rows(saved("".join(cut)), sql))
            self.assertEqual(left - whole, set(), seed)
            self.assertGreater(len(left), len(whole) / 2)


class Perfetto(unittest.TestCase):
    WAKERS = """select thread.tid, ts, waker.tid as waker, irq_context from thread_state join thread using (utid)
                left join thread waker on waker.utid = waker_utid
                where state = 'R' and (waker_utid is not null or irq_context)"""
    REASONS = """select tid, ts, blocked_function, io_wait from thread_state join thread using (utid)
                 where io_wait is not null"""

    def compare(self, path, text):
        """Checks the wakers, and returns our reasons and Perfetto's by thread and microsecond."""
        def by_start(table):
            return {(tid, (int(ts) + 500) // 1000): tuple(rest) for tid, ts, *rest in table}

        records = [one for one in text.splitlines() if re.search(r"\d: sched_\w+: ", one[:100])]
        # This version takes wakeups only from sched_waking, which neither capture has.
        copy = saved("# tracer: nop\n" + "\n".join(records).replace(": sched_wakeup:", ": sched_waking:") + "\n")
        theirs, their_reasons = (by_start(table) for _, table in
                                 trace_processor.queries(copy, [self.WAKERS, self.REASONS]))
        ours = by_start(rows(path, self.WAKERS))
        self.assertEqual(ours.keys(), theirs.keys())

        # For a wakeup from an interrupt, Perfetto names the thread that was interrupted.
        interrupts = set()
        for record in records:
            found = re.search(r"(\d+)\.(\d{6}): sched_wakeup: .* pid=(\d+)", record)
            if found and re.search(r"<idle>-0 |^ *tppmgr-idle-|\] ..[hHs]|comm=(udk-irq|dh-irq-bind)-", record):
                interrupts.add((int(found[3]), int(found[1] + found[2])))
        self.assertEqual(ours, {start: (None, 1) if start in interrupts else (waker, 0)
                                for start, (waker, _) in theirs.items()})
        self.assertGreater(len(ours.keys() - interrupts), 150)
        return by_start(rows(path, self.REASONS)), their_reasons

    def test_android(self):
        path = corpus("hitrace/systrace.html")
        ours, theirs = self.compare(path, path.read_text(errors="replace"))
        self.assertEqual((ours, len(ours)), (theirs, 29))

    def test_hongmeng(self):
        text = gzip.decompress(corpus("hitrace/hongmeng.official.txt.gz").read_bytes()).decode(errors="replace")
        ours, theirs = self.compare(corpus("hitrace/hongmeng.sys"), text)
        self.assertEqual({start: ours.get(start) for start in theirs}, theirs)
        # Perfetto drops a reason that is written just before its thread leaves the CPU.
        self.assertEqual((len(theirs), len(ours)), (842, 844))
