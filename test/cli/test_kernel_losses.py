"""Lost kernel records, binder hand-overs, windows and pid namespaces, against arithmetic and the uncut trace."""
import collections
import json
import random
import re
import unittest

from kernel import line, switch
from support import DATA, ROOT, by_name, corpus, json_lines, mtrace, report, saved

CASES = ROOT / "test" / "cases"
STATES = ("cpu_ns", "runnable_ns", "sleeping_ns", "blocked_ns")
MS = 10 ** 6


def lost(cpu=0):
    return f"CPU:{cpu} [LOST 9 EVENTS]\n"


def wakeup(ts_us, tid, by=11, cpu=0):
    return line(ts_us, f"comm=t{tid} pid={tid} prio=120 target_cpu={cpu:03}", pid=by, cpu=cpu, name="sched_wakeup")


def binder(ts_us, tid, number, received=False):
    return line(ts_us, f"transaction={number}", pid=tid, name="binder_transaction" + "_received" * received)


def hongmeng_switch(ts_us, previous, state, following, writer=None):
    """On HongMeng, the thread that runs next writes the record."""
    return line(ts_us, switch(0, previous, state, following).split("sched_switch: ")[1].strip(), name="sched_switch",
                pid=writer or following or 99, task=None if following else "tppmgr-idle-0")


def totals(document):
    return {row["name"]: row["total_ns"] // 1000 for row in document["spans"]}


def states(document, name):
    """Returns a thread's running, runnable, sleeping, blocked and missing microseconds."""
    return tuple(by_name(document["tracks"])[name][key] // 1000 for key in (*STATES, "missing_ns"))


def rows(path, sql, *options):
    return [tuple(row.values()) for row in json_lines("query", path, sql, *options)]


class Losses(unittest.TestCase):
    def test_a_loss_is_missing_time_for_what_ran_there(self):
        document = report(CASES / "lost.ftrace")
        self.assertEqual((document["missing_ns"], document["partly_missing_ns"]), (8200 * MS, 0))
        self.assertEqual(totals(document), {"f": 800000})
        self.assertEqual(states(document, "a"), (0, 0, 800000, 0, 8200000))

    def test_a_window_inside_the_loss_and_an_export_agree(self):
        window = report(CASES / "lost.ftrace", "--from=1.3s", "--to=5s")
        self.assertEqual((window["missing_ns"], totals(window)), (3600 * MS, {"f": 100000}))
        again = report(stdin=mtrace("export", "--format=chrome", CASES / "lost.ftrace").stdout)
        self.assertEqual((again["missing_ns"], totals(again)), (8200 * MS, {"f": 800000}))

    def test_another_cpu_keeps_its_data(self):
        text = (switch(0, 0, "R", 11) + switch(0, 0, "R", 12, cpu=1) + line(10, "B|10|elsewhere", pid=12, cpu=1)
                + line(20, "I|10|x") + lost() + line(80, "I|10|x") + line(100, "E|10", pid=12, cpu=1))
        document = report(stdin=text)
        self.assertEqual((document["missing_ns"], document["partly_missing_ns"], document["share_of_ns"]),
                         (60000, 60000, 100000))
        self.assertEqual((totals(document), document["spans"][0]["estimated_calls"]), ({"elsewhere": 90}, 0))
        self.assertEqual((states(document, "t11"), states(document, "t12")), ((40, 0, 0, 0, 60), (100, 0, 0, 0, 0)))
        merged = report(*[saved(json.dumps(document))] * 2)
        self.assertEqual((merged["partly_missing_ns"], states(merged, "t11")), (120000, (80, 0, 0, 0, 120)))

    def test_losses_that_overlap_count_once(self):
        text = (line(0, "I|10|x") + line(30, "I|10|x", pid=12, cpu=1) + lost() + line(50, "I|10|x") + lost(1)
                + line(90, "I|10|x", pid=12, cpu=1) + line(100, "I|10|x"))
        document = report(stdin=text)
        self.assertEqual((document["missing_ns"], document["partly_missing_ns"]), (90000, 70000))

    def test_a_call_whose_end_was_lost_absorbs_nothing(self):
        before = line(0, "B|10|parse") + line(5, "I|10|x") + lost()
        for after, expected in ((line(50, "B|10|draw") + line(60, "E|10") + line(900, "I|10|x"), {"draw": 10}),
                                (line(50, "E|10") + line(60, "B|10|draw") + line(70, "E|10"), {"draw": 10}),
                                (line(50, "I|10|x") + line(60, "E|10") + line(70, "E|10"), {})):
            self.assertEqual(totals(report(stdin=before + after)), {"parse": 5, **expected})

    def test_async_spans(self):
        text = (line(0, "S|10|once|1") + line(1, "S|10|unfinished|1") + line(2, "S|10|reused|0") + line(10, "I|10|x")
                + lost() + line(50, "F|10|once|1") + line(60, "F|10|reused|0") + line(70, "S|10|reused|0")
                + line(75, "F|10|reused|0"))
        self.assertEqual(totals(report(stdin=text)), {"once": 50, "unfinished": 9, "reused": 8 + 5})

    def test_the_state_after_a_loss_follows_from_the_next_record(self):
        text = (switch(0, 12, "S", 13) + switch(0, 13, "S", 14) + switch(0, 14, "D", 11) + line(10, "I|10|x") + lost()
                + line(60, "I|10|x") + wakeup(80, 12) + wakeup(80, 14) + switch(100, 11, "S", 13))
        document = report(stdin=text)
        self.assertEqual([states(document, name) for name in ("t12", "t13", "t14")],
                         [(0, 20, 10 + 20, 0, 50), (0, 40, 10, 0, 50), (0, 20, 0, 10, 70)])

    def test_an_absent_switch_lies_between_the_records_of_its_threads(self):
        text = (switch(0, 0, "R", 11) + wakeup(10, 5) + wakeup(300, 6, by=12) + wakeup(400, 7, by=12)
                + switch(900, 12, "S", 0))
        document = report(stdin=text)
        self.assertEqual((document["missing_ns"], states(document, "t11")[0], states(document, "t12")[0]),
                         (290000, 10, 600))

    def test_an_overwritten_buffer_is_missing_before_each_cpus_first_record(self):
        header, marker = "# entries-in-buffer/entries-written: 7/90   #P:2\n", "##### CPU 1 buffer started ####\n"
        first = switch(0, 0, "R", 11) + line(1, "B|10|frame") + switch(2, 11, "R", 0)
        second = switch(900, 0, "R", 11, cpu=1) + "".join(
            line(ts, mark, cpu=1) for ts, mark in ((901, "E|10"), (902, "B|10|frame"), (905, "E|10")))
        passed_on = mtrace("hitrace", "parse", stdin=header + first + marker + second).stdout
        for text in (header + first + second, first + marker + second, passed_on):
            document = report("--strict", stdin=text)
            self.assertEqual((document["missing_ns"], document["spans"][0]["max_ns"], states(document, "t11")[1]),
                             (900000, 3000, 0))
            self.assertGreater(document["health"]["overwritten_events"], 0)
        busy = "".join(line(ts, "I|10|x") for ts in range(1000))
        self.assertEqual(report(stdin=header + busy + marker + line(1000, "I|10|x", cpu=1))["missing_ns"], 0)

    def test_cpu_time_before_the_first_switch_is_said(self):
        text = wakeup(0, 5) + wakeup(400000, 6) + switch(800000, 11, "S", 0)
        self.assertIn("threads ran for about 800.000 ms before the first sched_switch", report(stdin=text)["notes"][0])

    def test_the_frozen_summary(self):
        """It holds the text of test_another_cpu_keeps_its_data, and a thread that runs 3 us after its wake-up."""
        mtrace("capture", "verify", DATA / "capture-v1-summary-v2")
        document = report(DATA / "capture-v1-summary-v2")
        self.assertEqual((document["partly_missing_ns"], totals(document), states(document, "t11")),
                         (60000, {"elsewhere": 90}, (40, 0, 0, 0, 60)))
        self.assertEqual(by_name(document["tracks"])["t13"]["latency"]["max_ns"], 3000)


def simulated(seed):
    """Returns (time, CPU, line) for five threads that run, call and wait at random on two CPUs."""
    dice = random.Random(seed)
    running, ready, waiting, depth, lines = [0, 0], [11, 12, 13, 14, 15], [], collections.Counter(), []
    for now in range(0, 6000, 10):
        cpu = dice.randrange(2)
        tid, choice = running[cpu], dice.random()
        if choice < 0.15 and waiting:
            ready.append(waiting.pop(dice.randrange(len(waiting))))
            text = wakeup(now, ready[-1], by=tid, cpu=cpu)
        elif choice < 0.4 or not tid:
            running[cpu] = ready.pop(0) if ready else 0
            if not tid and not running[cpu]:
                continue
            state = dice.choice("RSS" if tid else "R")
            (ready if state == "R" else waiting).extend([tid] * bool(tid))
            text = switch(now, tid, state, running[cpu], cpu=cpu)
        elif depth[tid] and (choice < 0.75 or depth[tid] == 3):
            depth[tid] -= 1
            text = line(now, "E|10", pid=tid, cpu=cpu)
        else:
            depth[tid] += 1
            text = line(now, f"B|10|f{tid}.{depth[tid]}.{dice.randrange(3) if tid > 12 else 0}", pid=tid, cpu=cpu)
        lines.append((now, cpu, text))
    return lines


def without(lines, cuts):
    """Returns the text of the lines, with each (CPU, from, to) replaced by the kernel's line about a loss."""
    kept = (lost(cpu) if any(cpu == which and start < now < end for which, start, end in cuts) else text
            for now, cpu, text in lines)
    return "".join(kept)


class LowerBounds(unittest.TestCase):
    def check(self, whole, text):
        path = saved(text)
        document = report(path)
        self.assertGreater(document["missing_ns"], 0)
        truth = by_name(whole["spans"])
        for row in document["spans"]:
            for key in ("calls", "total_ns", "cpu_ns"):
                self.assertLessEqual(row[key] or 0, truth[row["name"]][key] or 0, (row["name"], key))
        truth = {row["id"]: row for row in whole["tracks"]}
        for row in document["tracks"]:
            self.assertEqual(sum(row[key] for key in (*STATES, "missing_ns")), document["duration_ns"])
            for key in STATES:
                self.assertLessEqual(row[key], truth[row["id"]][key], (row["name"], key))
        self.assertEqual(rows(path, "select ts, dur, utid from sched where dur order by 1, 3"),
                         rows(path, "select ts, dur, utid from thread_state where state = 'Running' and dur "
                                    "order by 1, 3"))

    def test_simulated_threads(self):
        for seed in range(12):
            lines, dice = simulated(seed), random.Random(seed)
            cuts = [(dice.randrange(2), start, start + dice.choice((150, 600)))
                    for start in dice.sample(range(500, 5000), 1 + seed % 3)]
            with self.subTest(seed=seed):
                self.check(report(stdin=without(lines, [])), without(lines, cuts))

    def test_70_ms_of_a_real_capture(self):
        text = mtrace("hitrace", "parse", corpus("hitrace/hongmeng.sys"), "--nanoseconds").stdout
        heads = ((re.search(r"\[(\d+)\] \S+ +([\d.]+): ", one), one) for one in text.splitlines(keepends=True))
        lines = [(float(head[2]), int(head[1]), one) for head, one in heads if head]
        whole = report(stdin=text)
        for now, cpu, _ in [one for one in lines if "H:ParseResHex" in one[2]][:2] + lines[5000::15000]:
            with self.subTest(now=now):
                self.check(whole, without(lines, [(cpu, now, now + 0.07)]))


class HandOver(unittest.TestCase):
    def test_to_the_server_and_back(self):
        path = CASES / "ipc-handoff.ftrace"
        document = report(path, "--strict")
        self.assertEqual([states(document, name)[0] for name in ("client", "OS_IPC_1_201")], [6900, 3100])
        self.assertIn("estimated", document["notes"][0])
        expected = [(10000 * MS, 1010000, "estimated"), (10001010000, 3100000, "estimated"),
                    (10004110000, 5890000, "estimated")]
        self.assertEqual(rows(path, "select ts, dur, quality from sched"), expected)
        self.assertEqual(rows(path, "select ts, dur, quality from thread_state where state = 'Running'"), expected)

    def test_the_server_blocks_under_the_name_of_its_client(self):
        text = (hongmeng_switch(0, 0, "R", 11) + binder(9, 11, 1) + binder(10, 12, 1, True)
                + hongmeng_switch(30, 11, "D", 13) + wakeup(70, 11, by=13) + hongmeng_switch(75, 13, "S", 11, writer=12)
                + binder(89, 12, 2) + binder(90, 11, 2, True) + hongmeng_switch(100, 11, "S", 0))
        document = report("--strict", stdin=text)
        self.assertEqual((states(document, "t11"), states(document, "t12")), ((20, 0, 80, 0, 0), (35, 5, 10, 40, 10)))

    def test_the_server_calls_another_one(self):
        text = hongmeng_switch(0, 0, "R", 11)
        for number, (now, sender, receiver) in enumerate(((10, 11, 12), (30, 12, 13), (70, 13, 12), (75, 12, 11))):
            text += binder(now, sender, number) + binder(now, receiver, number, True)
        document = report("--strict", stdin=text + hongmeng_switch(100, 11, "S", 0))
        self.assertEqual([states(document, name)[0] for name in ("t11", "t12", "t13")], [35, 25, 40])

    def test_a_transaction_from_elsewhere_is_no_hand_over(self):
        document = report(stdin=switch(0, 0, "R", 11) + binder(10, 12, 7, True) + switch(100, 11, "S", 0))
        self.assertEqual((states(document, "t11")[0], [note for note in document["notes"] if "CPU" in note]), (100, []))


class Windows(unittest.TestCase):
    def test_a_state_that_covers_the_window(self):
        document = report(CASES / "window-state.ftrace", "--from=1.2s", "--to=1.8s")
        self.assertEqual((states(document, "app"), states(document, "bg")),
                         ((0, 0, 0, 600000, 0), (600000, 0, 0, 0, 0)))

    def test_a_window_after_the_last_event(self):
        text = switch(0, 11, "S", 12) + line(900, "x=1", pid=12, name="other")
        document = report("--from=100us", "--to=300us", stdin=text)
        self.assertEqual((states(document, "t11")[2], states(document, "t12")[0]), (200, 200))

    def test_a_counter_keeps_its_value(self):
        path = saved(line(0, "C|10|level|3") + line(50, "C|10|level|4") + line(900, "C|10|level|5"))
        for start in (50, 100):
            self.assertEqual(rows(path, "select ts, value from counter", f"--from={start}us", "--to=300us"),
                             [(start * 1000, 4)])

    def test_records_that_give_no_event(self):
        text = line(0, "x=1", name="other") + line(900, "x=1", name="other")
        self.assertEqual(report("--from=100us", "--to=300us", stdin=text)["duration_ns"], 200000)


class Namespaces(unittest.TestCase):
    def test_a_counter_belongs_to_its_writer(self):
        self.assertEqual(rows(CASES / "container-pid.ftrace", "select count(*) from counter", "--track=17267"), [(1,)])

    def test_two_containers_use_one_pid(self):
        text = "".join(line(ts + tid, mark, pid=tid, tgid=tid) for tid in (20, 30) for ts, mark in (
            (0, "B|1|main"), (100, "S|1|job|0"), (200, f"C|1|level|{tid}"), (tid * 20, "F|1|job|0"), (900, "E|1")))
        for tid in (20, 30):
            self.assertEqual(rows(saved(text), "select value from counter", f"--track={tid}"), [(tid,)])
            self.assertEqual(totals(report(f"--track={tid}", stdin=text))["job"], tid * 20 - 100)

    def test_an_ffrt_task_belongs_to_its_writer(self):
        text = (ROOT / "test" / "cases" / "container-pid.ftrace").read_text().splitlines(keepends=True)[0] + "".join(
            line(10 ** 7 + ts, mark, pid=17267, tgid=17267) for ts, mark in (
                (10, "F|37722|H:R 5"), (20, "B|37722|H:FFRT::[job]|5"), (30, "E|37722"), (40, "F|37722|H:F 5")))
        self.assertEqual(totals(report("--track=17267", stdin=text))["job"], 30)

    def test_a_driver_writes_one_counter_from_any_process(self):
        text = line(0, "C|7|bandwidth|1", pid=20, tgid=20) + line(5, "C|7|bandwidth|2", pid=30, tgid=30)
        self.assertEqual(rows(saved(text), "select count(*), count(distinct track_id) from counter"), [(2, 1)])
