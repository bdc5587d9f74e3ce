"""The kernel's events in a Perfetto trace."""
import re
import unittest

import trace_processor
from proto_ftrace import bundle, every_event, message, perfetto_event, pftrace
from support import ROOT, corpus, mtrace, report, saved
from test_htrace import lines, rows, words


def mark(us, text="I|10|a", tid=11):
    return perfetto_event(us * 1000, 3, {2: text + "\n"}, tid=tid)


def contents(*fields):
    """Returns the thread, the time in microseconds and the text of each record, or the line of a loss."""
    found = [(line, re.match(r" *(\S+) .*? (\d+\.\d+): (.*)", line)) for line in lines(saved(pftrace(*fields)))]
    return [(match[1], int(match[2].replace(".", "")), match[3]) if match else line for line, match in found]


def compact(switches, wakings=()):
    """Takes rows of (delta in us, state, next tid, name) and of (delta in us, tid, name)."""
    names = sorted({row[-1] for row in [*switches, *wakings]})
    return 4, message((1, [row[0] * 1000 for row in switches]), (2, [row[1] for row in switches]),
                      (3, [row[2] for row in switches]), (4, [100 + row[2] for row in switches]),
                      (6, [names.index(row[3]) for row in switches]),
                      (7, [row[0] * 1000 for row in wakings]), (8, [row[1] for row in wakings]),
                      (9, [2] * len(wakings)), (10, [120] * len(wakings)),
                      (11, [names.index(row[2]) for row in wakings]), *((5, name) for name in names))


class Bundles(unittest.TestCase):
    def test_events_read_as_the_kernel_prints_them(self):
        text, _, binary = (saved(content) for content in every_event())
        self.assertEqual(words(lines(binary)), words(text.read_text().splitlines()))
        sql = "select ts, dur, name from slice order by 1, 3"
        self.assertEqual(rows(binary, sql), rows(text, sql))

    def test_every_kind_has_its_name(self):
        kinds = re.findall(r"^(\d+) (\w+)", (ROOT / "share/schemas/perfetto").read_text(), re.M)
        path = saved(pftrace(bundle(0, *(perfetto_event(5, int(number), {2: "x"}) for number, _ in kinds))))
        done = mtrace("hitrace", "filter", path)
        self.assertEqual(re.findall(r"\d{6}: (\w+)", done.stdout),
                         [name if name != "print" else "tracing_mark_write" for _, name in kinds])
        self.assertEqual(done.stderr, "")

    def test_compact_events_get_their_thread_from_the_last_switch(self):
        self.assertEqual(
            contents(bundle(1, more=[compact([(10, 0, 1, "a"), (10, 1, 2, "b")], [(5, 9, "early"), (10, 2, "b")])]),
                     bundle(1, more=[compact([(30, 2, 1, "a")])])),
            [("a-1", 15, "sched_waking: comm=b pid=2 prio=120 target_cpu=002"),
             ("a-1", 20, "sched_switch: prev_comm=a prev_pid=1 prev_prio=101 prev_state=S ==> next_comm=b next_pid=2 "
              "next_prio=102"),
             ("b-2", 30, "sched_switch: prev_comm=b prev_pid=2 prev_prio=102 prev_state=D ==> next_comm=a next_pid=1 "
              "next_prio=101")])

    def test_no_switch_is_made_up_across_a_loss(self):
        found = contents(bundle(0, more=[compact([(10, 0, 1, "a"), (10, 1, 2, "b")])]),
                         bundle(0, more=[(3, 1), compact([(50, 1, 3, "c"), (10, 1, 1, "a")])]))
        self.assertEqual([row[:2] for row in found], [("a-1", 20), "CP", ("c-3", 60)])

    def test_arrays_that_do_not_match(self):
        path = saved(pftrace(bundle(0, mark(1), more=[(4, message((1, [5000, 5]), (2, [0]), (6, [7])))])))
        self.assertEqual(report(path)["health"]["bad_blocks"], 1)

    def test_losses(self):
        def stats(phase, overrun):
            return 34, message((1, phase), (2, message((1, 0), (3, overrun))))

        def health(*fields):
            figures = report(saved(pftrace(*fields)))["health"]
            return figures["lost_events"], figures["overwritten_events"]

        self.assertEqual(health(stats(1, 3), bundle(0, mark(1)), bundle(0, mark(9), more=[(3, 1)]), stats(2, 33)),
                         (30, 0))
        for end, lost in (1000, 0), (5000, 1):
            self.assertEqual(health(bundle(0, mark(1)), bundle(0, mark(9), more=[(10, end)])), (lost, 0))
        self.assertEqual(health(bundle(0, mark(9), more=[(10, 5000)])), (0, 1))

    def test_a_clock_other_than_boot(self):
        self.assertEqual([row[1] for row in contents(
            bundle(1, mark(1), more=[(5, 3)]), bundle(0, mark(2), more=[(5, 3), (6, 9000), (7, 109000)]),
            bundle(0, mark(3), more=[(5, 3), (6, 9000), (7, 10**9 + 109000)]))], [101, 102, 1000103])

    def test_generic_events(self):
        fields = [(2, message((1, "vector"), (4, -236))), (2, message((1, 'a"%s'), (3, "text"))),
                  (2, message((1, "big"), (5, 2**63)))]
        generic = message((1, 1000), (2, 11), (327, message((1, "my event\n"), *fields)))
        descriptor = message((1, "dense"), (2, message((1, "n"), (3, 1), (5, 3))),
                             (2, message((1, "s"), (3, 2), (5, 9))))
        self.assertEqual([row[2] for row in contents(
            bundle(0, generic, perfetto_event(2000, 65536, [-1, "x"]), perfetto_event(3000, 65536, {2: "y"}),
                   more=[(11, message((1, 65536), (2, descriptor)))]))],
            [f"my_event_: vector=-236 a__s=text big={2**63}", "dense: n=-1 s=x", "dense: s=y"])

    def test_threads_from_the_tree_and_from_new_tasks(self):
        tree = message((1, message((1, 10), (3, "app"), (3, "--flag"))), (2, message((1, 11), (2, "worker"), (3, 10))))
        path = saved(pftrace(bundle(0, perfetto_event(1000, 235, [12, "worker", 0x10000]),
                                    perfetto_event(2000, 236, [12, "worker", "io"], tid=12),
                                    perfetto_event(3000, 235, [20, "child", 0]), mark(4, tid=20), mark(5, tid=10)),
                             (2, tree)))
        self.assertEqual([re.match(r" *(\S+) +\( *(\d+)", line).groups() for line in lines(path)],
                         [("worker-11", "10"), ("io-12", "10"), ("worker-11", "10"), ("child-20", "20"),
                          ("app-10", "10")])

    def test_the_kernels_version_decides_one_state(self):
        for release, state in ("4.9.1", "x"), ("5.10.0", "P"):
            found = contents((45, message((1, message((3, release))))),
                             bundle(0, perfetto_event(1, 4, ["t", 11, 1, 64])))
            self.assertIn(f"prev_state={state} ", found[0][2])

    def test_a_real_trace_agrees_with_perfetto(self):
        path = corpus("binary/android-startup.pftrace")
        statements = ["select iif(name = 'print', 'tracing_mark_write', name), count(*), sum(ts % 1000003), sum(cpu) "
                      "from ftrace_event group by 1 order by 1",
                      "select ts, cpu, coalesce(tid, 0) from ftrace_event left join thread using (utid) "
                      "where ftrace_event.name like 'sched_%' order by 1, 2, 3"]
        for sql, (_, expected) in zip(statements, trace_processor.queries(path, statements)):
            self.assertTrue(rows(path, sql) == expected, sql)
