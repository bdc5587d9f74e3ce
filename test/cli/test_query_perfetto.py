"""Queries that were written for Perfetto, against arithmetic and its trace processor."""
import gzip
import json
import random
import sqlite3
import statistics
import unittest
from contextlib import closing

import trace_processor
from kernel import line, switch
from support import DATA, corpus, json_lines, mtrace, saved, scratch, skip


def setUpModule():
    if "built without SQLite" in mtrace("query", "--list", status=(0, 1)).stderr:
        skip("this build has no SQLite")


def rows(*arguments):
    return [tuple(row.values()) for row in json_lines("query", *arguments)]


def exported(*arguments):
    return saved(mtrace("export", "--format=sqlite", *arguments, text=False).stdout)


def wake(ts_us, waker, woken, cpu=0):
    return line(ts_us, f"comm=t{woken} pid={woken} prio=120 target_cpu=001", pid=waker, cpu=cpu, name="sched_waking")


def reason(ts_us, waker, woken, io_wait, caller):
    return line(ts_us, f"pid={woken} iowait={io_wait} caller={caller}", pid=waker, name="sched_blocked_reason")


def kernel():
    """Thread 11 waits three times, and runs on both CPUs."""
    return saved("# tracer: nop\n" + "".join([
        switch(10, 0, "R", 12), switch(10, 0, "R", 11, cpu=1), line(15, "B|10|load", cpu=1),
        switch(20, 11, "D", 0, cpu=1),
        wake(30, 12, 11), reason(31, 12, 11, 1, "read_page"),  # after the wait
        switch(35, 0, "R", 11, cpu=1), switch(40, 11, "D", 0, cpu=1),
        reason(49, 12, 11, 0, "take_lock"), wake(50, 12, 11),  # before its end
        switch(55, 12, "R+", 11), switch(60, 11, "S", 12),
        wake(70, 12, 11).replace("....", "d.h1"),
        switch(75, 0, "R", 11, cpu=1), line(78, "E|10", cpu=1), switch(80, 11, "S", 0, cpu=1), switch(80, 12, "S", 0)]))


def arrows():
    def event(phase, name, ts, tid, **more):
        return {"ph": phase, "name": name, "cat": "c", "ts": ts, "pid": 1, "tid": tid, **more}

    return saved(json.dumps([
        event("X", "outer", 0, 1, dur=8), event("X", "before", 1, 1, dur=1), event("X", "send", 3, 1, dur=2),
        event("s", "to the next", 4, 1, id=1), event("s", "from the caller", 6, 1, id=2),
        event("s", "from nowhere", 9, 1, id=3), event("f", "to the next", 10, 2, id=1),
        event("X", "receive", 11, 2, dur=5), event("f", "from the caller", 12, 2, id=2, bp="e"),
        event("f", "from nowhere", 13, 2, id=3, bp="e"),
        event("i", "ping", 20, 1), event("s", "instants", 20, 1, id=4), event("X", "loop", 21, 2, dur=3),
        event("i", "pong", 22, 2), event("f", "instants", 22, 2, id=4, bp="e"),
        event("X", "post", 30, 1, dur=5, bind_id="0x5", flow_out=True), event("s", "to nowhere", 35, 1, id=6),
        event("f", "to nowhere", 38, 2, id=6, bp="e"), event("X", "run", 40, 2, dur=5, bind_id="0x5", flow_in=True)]))


class States(unittest.TestCase):
    def test_each_column_is_on_its_own_rows(self):
        self.assertEqual(
            rows(kernel(), "select ts / 1000, state, cpu, io_wait, blocked_function, waker.tid, irq_context "
                           "from thread_state join thread using (utid) left join thread waker "
                           "on waker.utid = waker_utid where thread.tid = 11 and dur > 0 order by ts"),
            [(10, "Running", 1, None, None, None, None), (20, "D", None, 1, "read_page", None, None),
             (30, "R", None, None, None, 12, 0), (35, "Running", 1, None, None, None, None),
             (40, "D", None, 0, "take_lock", None, None), (50, "R", None, None, None, 12, 0),
             (55, "Running", 0, None, None, None, None), (60, "S", None, None, None, None, None),
             (70, "R", None, None, None, None, 1), (75, "Running", 1, None, None, None, None)])

    def test_a_waker_id_is_the_row_in_which_the_waker_ran(self):
        self.assertEqual(rows(kernel(), "select woken.ts / 1000, waker.ts / 1000, waker.state from thread_state woken "
                                        "join thread_state waker on waker.id = woken.waker_id"),
                         [(30, 10, "Running"), (50, 10, "Running")])

    def test_an_interrupt_is_a_waker_but_its_spans_are_a_cpus(self):
        path = saved("# tracer: nop\n" + "".join([
            switch(10, 11, "S", 12, cpu=2), line(20, "irq=11 name=disk", pid=12, cpu=2, name="irq_handler_entry"),
            wake(21, 12, 11, cpu=2).replace("....", "d.h1"),
            line(25, "irq=11 ret=handled", pid=12, cpu=2, name="irq_handler_exit"), switch(30, 12, "S", 11, cpu=2)]))
        self.assertEqual(rows(path, "select name glob '*disk*', tid, irq_context from thread_state "
                                    "join thread on thread.utid = waker_utid"), [(1, None, 1)])
        self.assertEqual(rows(path, "select cpu, dur, (select count(*) from thread_slice) from slice "
                                    "join cpu_track on cpu_track.id = track_id"), [(2, 5000, 0)])


class Flows(unittest.TestCase):
    def test_each_end_is_in_the_innermost_slice_or_in_none(self):
        self.assertEqual(
            rows(arrows(), "select ts_out / 1000, ts_in / 1000, a.name, b.name from flow "
                           "left join slice a on a.id = slice_out left join slice b on b.id = slice_in"),
            [(4, 11, "send", "receive"), (6, 12, "outer", "receive"), (9, 13, None, "receive"),
             (20, 22, "ping", "pong"), (30, 40, "post", "run"), (35, 38, "post", None)])

    def test_a_selection_leaves_no_link_to_an_absent_slice(self):
        sql = "select a.name from flow join slice a on a.id = slice_out where ts_out = 4000"
        self.assertEqual(rows(arrows(), sql, "--exclude=send"), [("outer",)])
        self.assertEqual(rows(arrows(), "select count(*) from flow", "--track=2"), [(0,)])


class KernelEvents(unittest.TestCase):
    def test_records_have_their_fields(self):
        sql = ("select ts / 1000, ftrace_event.name, cpu, tid, common_flags, extract_arg(arg_set_id, 'pid'), "
               "extract_arg(arg_set_id, 'prev_state'), extract_arg(arg_set_id, 'prev_state_text'), "
               "extract_arg(arg_set_id, 'buf') from ftrace_event left join thread using (utid) where ts >= 60000 "
               "and ts < 80000")
        for source in kernel(), exported(kernel()):
            self.assertEqual(rows(source, sql), [(60, "sched_switch", 0, 11, 0, None, 1, "S", None),
                                                 (70, "sched_waking", 0, 12, 9, 11, None, None, None),
                                                 (75, "sched_switch", 1, None, 0, None, 0, "R", None),
                                                 (78, "tracing_mark_write", 1, 11, 0, None, None, None, "E|10")])

    def test_they_follow_the_selection(self):
        for selection, times in ((["--from=+20us", "--to=+30us"], [30, 31, 35, 40]), (["--from=9s"], []),
                                 (["--track=t12"], [30, 31, 49, 50, 55, 70, 80]),
                                 (["--track=11", "--to=+10us"], [15, 20])):
            for arguments in (kernel(), *selection), (exported(kernel(), *selection),):
                self.assertEqual([ts for ts, in rows(*arguments, "select ts / 1000 from RAW")], times, selection)

    def test_they_are_collected_only_for_a_query_that_names_them(self):
        self.assertEqual(rows(kernel(), "select count(*) as drawn from args"), [(0,)])

    def test_a_summary_says_that_it_has_none(self):
        capture = scratch() / "capture"
        mtrace("record", "-", "--keep=derived", "-o", capture, stdin=kernel().read_bytes())
        self.assertIn("no rows for the table 'raw'", mtrace("query", capture, "select * from raw").stderr)
        self.assertNotIn("no rows", mtrace("query", capture, "select * from frame_summary").stderr)

    def test_a_loss_repeats_no_record(self):
        lines = kernel().read_text().splitlines(keepends=True)
        lossy = saved("".join(lines[:8]) + "CPU:1 [LOST 5 EVENTS]\n" + "".join(lines[8:]))
        self.assertEqual(rows(lossy, "select count(*) from raw"), [(len(lines) - 1,)])

    def test_they_are_the_records_that_hitrace_parse_prints(self):
        for name in "hongmeng.sys", "systrace.html", "trace-cmd.txt", "compressed.htrace":
            path = corpus(f"hitrace/{name}")
            self.assertEqual(sorted(rows(path, "select ts, name, cpu from ftrace_event")),
                             sorted((record["ts_ns"], record["name"], record["cpu"])
                                    for record in json_lines("hitrace", "parse", path)))


class Functions(unittest.TestCase):
    def value(self, expression, values="(1), (NULL), (10), (4), (2.5)"):
        return rows(arrows(), f"with t(x) as (values {values}) select {expression} from t")

    def test_percentiles_interpolate_and_skip_nulls(self):
        self.assertEqual(self.value("median(x), percentile(x, 0), percentile(x, 100), percentile(x, '75'), "
                                    "percentile_cont(x, 0.75), percentile_disc(x, 0.75)"), [(3.25, 1, 10, 5.5, 5.5, 4)])
        self.assertEqual(self.value("median(x), median(x) filter (where 0)", "(NULL)"), [(None, None)])

    def test_percentiles_in_a_window(self):
        generator = random.Random(1)
        numbers = [generator.choice([None, *range(12)]) for _ in range(200)]
        values = ", ".join(f"({'NULL' if number is None else number})" for number in numbers)
        windows = ([number for number in numbers[max(at - 3, 0):at + 3] if number is not None] for at in range(200))
        self.assertEqual(self.value("median(x) over (rows between 3 preceding and 2 following)", values),
                         [(statistics.median(window) if window else None,) for window in windows])

    def test_regexp(self):
        self.assertEqual(
            rows(arrows(), r"select 'a 12' regexp '^\w\s\d+$', 'A' regexp 'a', 'A' regexp '(?i)a', 12 regexp '2|3', "
                           r"NULL regexp 'a', 'a' regexp NULL, 'a_' not regexp '^[\w]+$', 'D' regexp '^\d', "
                           r"'1' regexp '\D', 'a.b' regexp '^a\.b'"), [(1, 0, 1, 1, None, None, 0, 0, 0, 1)])
        self.assertEqual(self.value("'ab' regexp x", "('^a'), ('^b'), ('b$')"), [(1,), (0,), (1,)])

    def test_mistakes(self):
        for sql, hint in (("select percentile(dur, 101) from slice", "from 0 to 100"),
                          ("select percentile(dur, -1) from slice", "from 0 to 100"),
                          ("select percentile(dur, NULL) from slice", "from 0 to 100"),
                          ("select percentile(dur, id) from slice", "the same for all rows"),
                          ("select percentile_cont(dur, 50) from slice", "from 0 to 1,"),
                          ("select median(name) from slice", "finite numbers"), ("select median(9e999)", "finite"),
                          ("select 'a' regexp '('", "grep -E"), (r"select 'a' regexp '[\D]'", "grep -E"),
                          ("\ninclude perfetto module android.binder; select 1", "2:25: at 'android.binder"),
                          ("create perfetto function f() returns int as select 1", "plain SQL"),
                          ("create perfetto table t as select nothing_here", "no such column")):
            self.assertIn(hint, mtrace("query", arrows(), sql, status=1).stderr)


class Databases(unittest.TestCase):
    def test_every_table_and_view_can_be_read_without_mtrace(self):
        with closing(sqlite3.connect(exported(kernel()))) as db:
            names = [name for name, in db.execute("select name from sqlite_master where type != 'index'")]
            counts = {name: len(db.execute(f"select * from {name}").fetchall()) for name in names}
        self.assertEqual((counts["thread_slice"], counts["raw"]), (1, 17))

    def test_an_older_one_says_what_it_lacks(self):
        old = DATA / "sqlite-v1.db.gz"
        for sql, lacks in (("select count(*) from flow", "flow"), ("select count(*) from raw", "ftrace_event"),
                           ("select count(cpu) from thread_state", "thread_state.cpu"),
                           ("select count(*) from frame", "frame"), ("select count(ts) from startup", "startup")):
            done = mtrace("query", old, sql, "--format=csv")
            self.assertEqual(done.stdout.split()[-1], "0")
            self.assertRegex(done.stderr, f"saved without {lacks}, .*export it again")
        done = mtrace("query", old, "create temp view flow as select name from thread_slice; select * from flow",
                      "--format=csv")
        self.assertEqual((done.stdout.split(), done.stderr), (["name", "draw", "layout", "open"], ""))
        self.assertEqual(rows(old, "select distinct ucpu from sched_slice"), [(0,)])
        self.assertIn("cannot change", mtrace("query", old, "delete from slice", status=1).stderr)


STATES = ("select tid, ts, dur, substr(state, 1, 1), cpu, io_wait, blocked_function from thread_state "
          "join thread using (utid) where dur > 0 and tid != 0 and ts + dur < trace_end()")
SWITCHES = ("select ts, cpu, key, display_value from ftrace_event join args using (arg_set_id) "
            "where name = 'sched_switch' and key != 'prev_state_text'")


class AgainstPerfetto(unittest.TestCase):
    def compare(self, path, *statements):
        for sql, (_, theirs) in zip(statements, trace_processor.queries(path, statements)):
            self.assertTrue(theirs, sql)
            self.assertEqual(sorted(rows(path, sql), key=repr), sorted(theirs, key=repr), sql)

    def test_a_kernel_trace(self):
        self.compare(kernel(), STATES, SWITCHES,
                     "INCLUDE PERFETTO MODULE slices.with_context;\nCREATE PERFETTO TABLE calls AS "
                     "SELECT * FROM thread_slice; create or replace perfetto view own as select * from calls;"
                     "select ts, dur, name, thread_name, tid, is_main_thread, pid, depth, parent_id from own",
                     "select trace_start(), trace_end(), trace_dur()",
                     "select ts, dur, ucpu, end_state from sched_slice "
                     "join thread using (utid) where tid != 0 and dur > 0")

    def test_flows(self):
        # Perfetto links an arrow to the slice that began last, even if that has ended, so those cases are left out.
        events = [event for event in json.loads(arrows().read_text()) if event.get("id") in (None, 1, 4)]
        self.compare(saved(json.dumps(events)),
                     "select a.name, b.name from flow join slice a on a.id = slice_out "
                     "join slice b on b.id = slice_in",
                     "select extract_arg(flow.arg_set_id, 'name'), extract_arg(flow.arg_set_id, 'cat') from flow "
                     "join slice on slice.id = slice_out where name = 'send'")

    def test_percentiles(self):
        self.compare(arrows(), *(f"select cast(round(1000 * percentile(dur, {rank})) as int) from slice"
                                 for rank in (0, 12.5, 33, 50, 99, 100)))

    def test_a_real_capture(self):
        text = gzip.decompress(corpus("hitrace/hongmeng.official.txt.gz").read_bytes())
        self.compare(saved(text), SWITCHES,
                     "select a.ts, a.name, b.ts, b.name from flow join slice a on a.id = slice_out "
                     "join slice b on b.id = slice_in where a.name glob 'binder*'")
