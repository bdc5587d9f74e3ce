"""The records of perf.data: generated files, recordings by the installed perf, and the corpus."""
import csv
import gzip
import io
import random
import re
import struct
import subprocess
import unittest
from collections import Counter

import perf_file as perf
from perf_file import HIPERF, KERNEL, USER, USUAL, Event, record, words
from support import corpus, mtrace, need, report, run, saved, scratch

CLOCK = Event()
FAULTS = Event("page-faults", 2, config=2)
SWITCH = Event("sched:sched_switch", 3, perf.TRACEPOINT, 91)
# Each function is a file that does not exist, so that its frames are named after the file.
MAIN, WORK, WAIT = 0x1100, 0x2100, 0x3100


def start(event=CLOCK):
    return event.comm("app") + b"".join(event.map(f"/absent/{name}", 0x1000 * at)
                                        for at, name in enumerate(("main", "work", "wait"), 1))


def folded(content, *options, **how):
    path = saved(content) if isinstance(content, bytes) else content
    lines = mtrace("export", path, "--format=folded", *options, **how).stdout.splitlines()
    return {re.sub(r"\[(\w+)\]|/absent/(\w+)\+0x\w+", r"\1\2", stack): int(weight)
            for stack, _, weight in (line.rpartition(" ") for line in lines)}


def health(content):
    return report(saved(content))["health"]


def warnings(content, *options, status=0):
    return mtrace("report", saved(content), *options, status=status).stderr


def rows(path, sql, *options):
    return list(csv.reader(io.StringIO(mtrace("query", path, sql, "--format=csv", *options).stdout)))[1:]


def two_stacks(event=CLOCK):
    return start(event) + event.sample(10, [USER, WORK, MAIN], 5) + event.sample(20, [USER, MAIN], 7)


TWO_STACKS = {"app;main;work": 5, "app;main": 7}


class Container(unittest.TestCase):
    def test_files_pipes_and_gzip(self):
        for content in perf.file([CLOCK], two_stacks()), perf.pipe([CLOCK], two_stacks()):
            for data in content, gzip.compress(content):
                self.assertEqual(folded(data), TWO_STACKS)
                self.assertEqual(folded("-", stdin=data), TWO_STACKS)

    def test_zstd_pieces_may_end_anywhere(self):
        for kind, size in (81, 7), (81, 5000), (83, 13):
            content = perf.file([CLOCK], perf.compressed(two_stacks(), size, kind))
            if "without libzstd" in warnings(content, status=(0, 1)):
                self.skipTest("mtrace was built without libzstd")
            self.assertEqual(folded(content), TWO_STACKS)

    def test_any_set_of_fields(self):
        optional = perf.ADDR, perf.STREAM, perf.CPU, perf.RAW, perf.BRANCHES, perf.REGISTERS, perf.STACK, perf.TIME
        chance = random.Random(1)
        for _ in range(20):
            fields = (perf.IP | perf.TID | perf.CHAIN | perf.PERIOD | chance.choice((perf.ID, perf.IDENTIFIER)) |
                      sum(chance.sample(optional, chance.randrange(8))))
            first, second = (event._replace(fields=fields) for event in (CLOCK, FAULTS))
            with self.subTest(hex(fields)):
                self.assertEqual(folded(perf.file([first, second], two_stacks(second)), "--event=faults"), TWO_STACKS)

    def test_a_fixed_period_and_no_chain(self):
        event = Event(fields=perf.IP | perf.TID | perf.TIME, period=30)
        self.assertEqual(folded(perf.file([event], two_stacks(event))), {"app;work": 30, "app;main": 30})

    def test_data_that_follows_a_record_is_skipped(self):
        trace = record(71, words(24, 0, 0, 0, 0)) + bytes(24)
        content = perf.pipe([CLOCK], record(66, words(16)) + bytes(16), trace, two_stacks())
        self.assertEqual(folded(content), TWO_STACKS)
        self.assertIn("24 bytes of a hardware trace", warnings(content))

    def test_simpleperf_splits_records_and_adds_ids(self):
        late = FAULTS._replace(id=77)
        sample = late.sample(5, [WORK], 3)
        content = perf.file([CLOCK, FAULTS], start(), record(32774, words(1, 1, 77), 0), record(32772, sample[:20], 0),
                            record(32772, sample[20:], 0), record(32773, b"", 0), features=perf.meta_info())
        self.assertEqual(folded(content, "--event=page-faults"), {"app;work": 3})

    def test_a_file_that_was_never_finished(self):
        content = perf.file([CLOCK], two_stacks(), CLOCK.sample(30, [MAIN])[:-3], finished=False)
        self.assertEqual(folded(content), TWO_STACKS)
        self.assertEqual(health(content)["damaged_inputs"], 1)
        self.assertIn("did not finish", warnings(content))

    def test_every_cut_is_an_error_or_counted(self):
        whole = perf.file([CLOCK], two_stacks())
        first_end = whole.index(CLOCK.sample(20, [USER, MAIN], 7))
        for size in *range(8, len(whole), 23), first_end - 1, first_end:
            with self.subTest(size):
                if size < first_end:
                    self.assertRegex(warnings(whole[:size], status=1), "cut off")
                else:
                    self.assertEqual(health(whole[:size])["damaged_inputs"], 1)
                    self.assertEqual(folded(whole[:size])["app;main;work"], 5)
        self.assertEqual(health(perf.pipe([CLOCK], two_stacks())[:-1])["damaged_inputs"], 1)

    def test_damaged_records(self):
        long_chain = CLOCK.sample(1, [MAIN]).replace(words(1, MAIN), words(2 ** 61, MAIN))
        for damage, item in ((long_chain, "bad_blocks"), (FAULTS._replace(id=9).sample(1), "undecoded_samples"),
                             (bytes(8), "damaged_inputs")):
            content = perf.file([CLOCK, FAULTS], two_stacks(), damage)
            self.assertEqual((folded(content), health(content)[item]), (TWO_STACKS, 1))

    def test_refusals_have_a_remedy(self):
        for content, message in ((b"2ELIFREP" + bytes(200), "big-endian.*perf script"),
                                 (perf.file([CLOCK], start(), features={24: words(1)}), "--threads.*perf script"),
                                 (perf.file([CLOCK], start()), "no samples; record"),
                                 (b"PERFILE2" + words(16), "before it describes any event")):
            self.assertRegex(warnings(content, status=1), message)


class Threads(unittest.TestCase):
    def test_names_follow_fork_and_exec_in_time_order(self):
        content = perf.file([CLOCK], start(),
                            CLOCK.sample(30, [MAIN], 1, tid=11), CLOCK.sample(50, [MAIN], 2, tid=11),
                            CLOCK.sample(70, [MAIN], 4, tid=11), CLOCK.sample(80, [MAIN], 8, tid=12),
                            CLOCK.fork(11, 20), CLOCK.comm("child", 40, tid=11), CLOCK.fork(11, 60, kind=4))
        self.assertEqual(folded(content), {"app;main": 1, "child;main": 6, ":12;main": 8})

    def test_names_are_the_same_beside_a_tracepoint(self):
        clock, switch = (event._replace(fields=event.fields | perf.RAW) for event in (CLOCK, SWITCH))
        records = (start(clock), clock.sample(10, [MAIN], 1), clock.comm("other", 20), clock.sample(30, [MAIN], 2),
                   clock.comm("app", 40), clock.sample(50, [MAIN], 4), clock.comm("last", 60),
                   clock.sample(70, [MAIN], 8))
        for more in b"", switch.sample(80, [MAIN], raw=struct.pack("<H10x", 91)):
            content = perf.file([clock, switch], *records, more)
            self.assertEqual(folded(content), {"app;main": 5, "other;main": 2, "last;main": 8})
            self.assertEqual(folded(content, "--track=last"), {"last;main": 8})

    def test_names_and_maps_at_the_end_of_the_file(self):
        self.assertEqual(folded(perf.file([CLOCK], CLOCK.sample(20, [USER, MAIN], 7),
                                          CLOCK.sample(10, [USER, WORK, MAIN], 5), start())), TWO_STACKS)
        execs = CLOCK.other(3, struct.pack("<II", perf.PID, perf.PID) + perf.padded("new"), 20, perf.PID, perf.PID,
                            0x2002)
        content = perf.file([CLOCK], CLOCK.sample(10, [MAIN], 1), execs, CLOCK.sample(30, [MAIN], 2),
                            CLOCK.comm("app", 40), CLOCK.sample(50, [MAIN], 4), start())
        self.assertEqual(folded(content), {f":{perf.PID};unknown": 1, "new;main": 2, "app;main": 4})

    def test_a_record_without_a_time_precedes_the_samples_after_it(self):
        event = Event(id_all=False)
        content = perf.file([event], start(event), event.sample(10, [MAIN], 1), event.sample(50, [MAIN], 2, tid=11),
                            event.comm("later"), event.sample(60, [MAIN], 4), event.sample(20, [MAIN], 8),
                            features=HIPERF)
        self.assertEqual(folded(content), {"app;main": 1, "11;main": 2, "later;main": 12})
        self.assertEqual(rows(saved(content), "select ts from sample"), [["10"], ["20"], ["50"], ["60"]])


class Stacks(unittest.TestCase):
    def test_hiperf_takes_stacks_from_its_table(self):
        for bits, feature, others in (20, 196, {}), (23, 196, {}), (23, 197, {196: b"\3\0\0\0" b"12\0"}):
            table, ids = perf.stack_table([[USER, WORK, MAIN], [USER, MAIN]], bits)
            records = start(), CLOCK.sample(1, [], 5, ip=WORK, tail=ids[0]), CLOCK.sample(2, [], 7, tail=ids[1])
            content = perf.file([CLOCK], *records, features=HIPERF | others | {feature: table})
            self.assertEqual(folded(content), TWO_STACKS)
        self.assertIn("callers of 2 samples are missing", warnings(perf.file([CLOCK], *records, features=HIPERF)))

    def test_hongmeng_servers_have_their_own_maps(self):
        event = Event(fields=USUAL | perf.SERVERS)
        content = perf.file([event], start(event), event.map("/absent/server", 0x1000, pid=2),
                            event.sample(1, [USER, MAIN, USER, MAIN], servers=[2, perf.PID]), features=HIPERF)
        self.assertEqual(folded(content), {"app;main;server": 1})

    def test_calls_from_branch_records(self):
        event = Event(fields=USUAL | perf.BRANCHES, branch_type=1 << 11)
        content = perf.file([event], start(event), event.sample(1, [USER, WAIT], branches=[(WORK, WAIT), (MAIN, WORK)]))
        self.assertEqual(folded(content), {"app;main;work;wait": 1})

    def test_raw_stacks_get_each_recorder_s_remedy(self):
        event = Event(fields=USUAL | perf.REGISTERS | perf.STACK)
        records = start(event), event.sample(1, ip=WORK, stack=bytes(64)), event.sample(2, [KERNEL, 2 ** 63], misc=1)
        for features, remedy in ({}, "perf script"), (HIPERF, "--disable-unwind"), (perf.meta_info(), "--no-unwind"):
            content = perf.file([event], *records, features=features)
            self.assertRegex(warnings(content, "--strict", status=3), f"1 sample were never unwound.*{remedy}")
            self.assertEqual(folded(content)["app;work"], 1)


class Weights(unittest.TestCase):
    def test_the_first_declared_event_is_the_default(self):
        content = perf.file([Event("dummy", 9, config=9), CLOCK, FAULTS], FAULTS.sample(1, [WAIT], 3), two_stacks())
        self.assertEqual(folded(content), TWO_STACKS)
        self.assertIn("left out: 1 of 'page-faults'", warnings(content))
        self.assertIn("one of 'cpu-clock', 'page-faults'", warnings(content, "--event=cycles", status=1))

    def test_a_group_gives_the_increase_of_each_counter(self):
        leader, member = (event._replace(fields=USUAL | perf.READ, read_format=0b1101) for event in (CLOCK, FAULTS))
        content = perf.file([leader, member], start(leader),
                            leader.sample(1, [MAIN], read=words(2, 0, 100, 1, 3, 2)),
                            leader.sample(2, [WORK], read=words(2, 0, 250, 1, 3, 2)),
                            leader.sample(3, [WAIT], read=words(2, 0, 300, 1, 10, 2)))
        self.assertEqual(folded(content), {"app;main": 100, "app;work": 150, "app;wait": 50})
        self.assertEqual(folded(content, "--event=faults"), {"app;main": 3, "app;wait": 7})

    def off_cpu(self, features):
        return perf.file([CLOCK, SWITCH], start(), CLOCK.sample(100, [WORK], 25), SWITCH.sample(130, [WAIT]),
                         CLOCK.other(14, b"", 131, misc=1 << 13), CLOCK.other(14, b"", 1130),
                         CLOCK.sample(1150, [MAIN], 25), features=features)

    def test_hiperf_off_cpu_weighs_the_time_to_the_next_sample(self):
        content = self.off_cpu(HIPERF | {195: words(1)})
        self.assertEqual(folded(content), {"app;work": 30, "app;wait": 1020, "app;main": 1})
        self.assertEqual(folded(content, "--event=sched_switch"), {"app;wait": 1020})

    def test_simpleperf_off_cpu_weighs_the_time_until_the_thread_runs(self):
        content = self.off_cpu(perf.meta_info(trace_offcpu="true"))
        self.assertEqual(folded(content), {"app;work": 25, "app;wait": 1000, "app;main": 25})

    def test_perf_off_cpu_time(self):
        old = Event("offcpu-time", 5, config=10)
        new = old._replace(fields=USUAL | perf.RAW)
        payload = struct.pack("<II", perf.PID, perf.PID) + words(900, 3, USER, WAIT, MAIN, 0) + bytes(4)
        for event, sample in ((old, old.sample(2 ** 64 - 2 ** 32, [USER, WAIT, MAIN], 900)),
                              (new, new.sample(20, tid=0, pid=0, raw=payload))):
            path = saved(perf.file([CLOCK, event], two_stacks(), sample))
            self.assertEqual(folded(path), TWO_STACKS)
            self.assertEqual(folded(path, "--event=offcpu-time"), {"app;main;wait": 900})
            self.assertEqual(rows(path, "select ts from sample", "--event=offcpu-time"), [["20"]])

    def test_losses_count_once(self):
        lost, summary = CLOCK.other(2, words(1, 40), 15), CLOCK.other(13, words(43))
        hardware, filtered = CLOCK.other(13, words(5), 16), CLOCK.other(13, words(1000), misc=1 << 15)
        throttle = CLOCK.other(5, words(17, 1, 1), 17) + CLOCK.other(6, words(18, 1, 1), 18)
        for records, count in (b"", 0), (lost, 40), (lost + summary + hardware + filtered, 48), (throttle * 2, 2):
            self.assertEqual(health(perf.file([CLOCK], two_stacks(), records))["lost_events"], count)
        statistics = perf.meta_info(record_stat="sample_record_count=9,kernelspace_lost_records=2,"
                                                "userspace_lost_samples=4,userspace_truncated_stack_samples=1")
        self.assertEqual(health(perf.file([CLOCK], two_stacks(), features=statistics))["lost_events"], 6)


PROGRAM = r"""
#include <sys/prctl.h>
#include <sys/wait.h>
#include <stdlib.h>
#include <unistd.h>
static void spin(int count) { for (volatile int i = 0; i < count; i++) {} }
static void touch(void) { for (int i = 0; i < 2000; i++) { *(char *)malloc(4096) = 1; spin(5000); } }
int main(void) { touch(); if (!fork()) { spin(1e7); prctl(PR_SET_NAME, "a child"); touch(); _exit(0); } wait(0); }
"""


class Recorded(unittest.TestCase):
    def test_the_stacks_are_those_of_perf_script(self):
        need("perf", "gcc")
        folder = scratch()
        run("gcc", "-O0", "-no-pie", "-o", folder / "program", saved(PROGRAM, "program.c"))
        for options, event in (("-e cpu-clock:u -g", "cpu-clock"), ("-e cpu-clock:u -z -g", "cpu-clock"),
                               ("-e cpu-clock:u", "cpu-clock"), ("-e cpu-clock:u,faults:u -g -d -o -", "faults"),
                               ("-e {cpu-clock:u,faults:u}:S -g", "faults")):
            done = subprocess.run(["perf", "record", "-N", "-o", "perf.data", *options.split(), "./program"],
                                  cwd=folder, capture_output=True)
            if done.returncode:
                self.skipTest(f"perf cannot record here with {options}")
            path = saved(done.stdout) if "-o" in options else folder / "perf.data"
            text = run("perf", "script", "-F", "comm,tid,time,period,event,ip,sym,dso", "-i", path).stdout
            with self.subTest(options):
                ours, theirs = (self.own_frames(source, event) for source in (path, saved(text)))
                self.assertEqual(ours, theirs)
                # perf does not follow children when it reads a group's counters.
                self.assertIn("program" if ":S" in options else "a child", {stack[0] for stack in ours})

    @staticmethod
    def own_frames(path, event):
        """The frames in other files depend on which debug files are installed."""
        sums = Counter()
        for stack, weight in folded(path, "--event", event).items():
            thread, *frames = stack.split(";")
            sums[(thread, *(name for name in frames if name in ("main", "spin", "touch")))] += weight
        return sums


class Corpus(unittest.TestCase):
    def files(self):
        paths = sorted(corpus("binary").glob("*.data"))
        self.assertGreaterEqual(len(paths), 11)
        return paths

    def test_samples_and_periods(self):
        for path in self.files():
            expected = path.with_suffix(".data.expected.txt").read_text()
            events = re.findall(r"^event ([\w-]+)\S*(?: \(.*\))?: (\d+) samples, period sum (\d+)", expected, re.M)
            self.assertTrue(events or "offcpu" in path.name)
            for event, samples, weight in events:
                with self.subTest(f"{path.name}: {event}"):
                    self.assertEqual(rows(path, "select count(*), sum(weight) from sample", "--event", event),
                                     [[samples, weight]])
                    self.assertEqual(sum(folded(path, "--event", event).values()), int(weight))
                    self.assertIn((event, int(samples), int(weight)),
                                  [(row["name"], row["samples"], row["weight"])
                                   for row in report(path)["sampled_events"]])
            if by_thread := re.search(r"period by tid:\n((?: +\d+ +\d+\n)+)", expected):
                sums = rows(path, "select sum(weight), tid from sample join thread_track t on track_id = t.id "
                                  "join thread using (utid) group by tid order by 1 desc limit 3")
                self.assertEqual(sums, [line.split() for line in by_thread[1].splitlines()])

    def test_the_switches_of_simpleperf_weigh_times_instead_of_their_periods(self):
        path = corpus("binary/simpleperf-offcpu.data")
        total = "select count(*), sum(weight) from sample"
        [both], [switches] = rows(path, total), rows(path, total, "--event=sched_switch")
        self.assertEqual((both[0], switches[0], int(both[1]) - int(switches[1])), (str(208 + 96), "96", 52_000_000))

    def test_every_stack_is_in_its_table(self):
        for name in "hiperf-dedup.data", "hiperf-dedup-old.data":
            done = mtrace("export", corpus(f"binary/{name}"), "--format=folded")
            self.assertNotIn("missing from", done.stderr)
            # A system call enters the kernel of these devices in one way.
            calls = [line for line in done.stdout.splitlines() if ";el0_svc_common" in line]
            self.assertGreater(len(calls), 5)
            self.assertEqual([line for line in calls if ";el0_sync_compat_handler;" not in line], [])

    def test_export_and_diff(self):
        for path in self.files():
            with self.subTest(path.name):
                folder = scratch() / "out"
                mtrace("export", path, "-o", f"{folder}/")
                self.assertIn("<html", (folder / "trace.html").read_text())
                mtrace("diff", path, path)
