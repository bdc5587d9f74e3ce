"""Several inputs on one timeline, for export, query and why. All expected times are arithmetic."""
import csv
import gzip
import itertools
import json
import struct
import unittest

import hiperf
import kernel
import page_model
import perf_file
import proto_ftrace
import scripted
import sysfile
import trace_processor
from kernel import line, switch, waking
from support import corpus, mtrace, report, saved, scratch

SECOND = 1_000_000


def rows(*arguments, **options):
    text = mtrace("query", "--format=csv", *arguments, **options).stdout
    return [tuple(int(cell) if cell.lstrip("-").isdigit() else cell for cell in row)
            for row in list(csv.reader(text.splitlines()))[1:]]


def why(*arguments):
    return json.loads(mtrace("why", "--format=json", *arguments).stdout)


def exported(*arguments):
    folder = scratch() / "out"
    mtrace("export", *arguments, "-o", folder)
    return folder


def profile(*samples, event="cycles"):
    """Each sample is (microseconds, thread, innermost function)."""
    return saved("".join(f"t{tid} 10/{tid} {ts_us // SECOND}.{ts_us % SECOND:06}: 1000000 {event}:\n"
                         f"\t401000 {leaf}+0x10 (/bin/app)\n\t402000 frame+0x20 (/bin/app)\n\n"
                         for ts_us, tid, leaf in samples), "perf.txt")


def chrome(*spans, name="host.json"):
    return saved(json.dumps([{"name": span, "ph": "X", "ts": ts, "dur": dur, "pid": 10, "tid": tid}
                             for span, ts, dur, tid in spans]), name)


# t11 runs `frame` from 110 to 200 and from 400 to 490. In between, it waits for t12, and t13 runs elsewhere.
TRACE = saved("".join([
    switch(SECOND + 100, 0, "R", 11), switch(SECOND + 100, 0, "R", 13, cpu=1), line(SECOND + 110, "B|10|frame"),
    switch(SECOND + 200, 11, "S", 12), waking(SECOND + 400, 11, 12), switch(SECOND + 400, 12, "S", 11),
    line(SECOND + 490, "E|10"), switch(SECOND + 500, 11, "S", 0),
    switch(SECOND + 500, 13, "S", 0, cpu=1)]), "trace.txt")
SAMPLES = [(105, 11, "before"), (120, 11, "layout"), (150, 11, "layout"), (250, 12, "decode"), (260, 13, "other"),
           (300, 12, "decode"), (350, 12, "decode"), (450, 11, "paint"), (495, 11, "after")]
PROFILE = profile(*[(SECOND + ts_us, tid, leaf) for ts_us, tid, leaf in SAMPLES])
IN_FRAME = [("decode", 12, 3, 3), ("layout", 11, 2, 2), ("paint", 11, 1, 1), ("frame", 11, 0, 3), ("frame", 12, 0, 3)]


def functions(answer):
    return [(row["name"], row["tid"], row["self"], row["total"]) for row in answer["samples"]["functions"]]


class TraceAndProfile(unittest.TestCase):
    def test_samples_lie_on_the_tracks_of_the_trace(self):
        for inputs in (TRACE, PROFILE), (PROFILE, TRACE):
            self.assertEqual(rows(*inputs, "select tid, (select count(*) from sample where track_id = utid), "
                                           "(select count(*) from slice where track_id = utid) from thread order by 1"),
                             [(11, 5, 1), (12, 3, 0), (13, 1, 0)])
            self.assertEqual(rows(*inputs, "select cpu_ns, quality from slice"), [(180000, "valid")])

    def test_why_counts_the_samples_of_the_threads_that_ran(self):
        answer = why(TRACE, PROFILE, "frame")
        self.assertEqual((answer["samples"]["count"], answer["samples"]["quality"]), (6, "valid"))
        self.assertEqual(functions(answer), IN_FRAME)
        self.assertEqual(answer["causes"], why(TRACE, "frame")["causes"])
        self.assertRegex(mtrace("why", TRACE, PROFILE, "frame").stdout,
                         r"6 samples while running\n.*\n +3 +50\.0% +3 +t12 +decode\n")

    def test_why_explains_a_stretch_without_a_name(self):
        answer = why(TRACE, PROFILE, "--track=11", "--from=1.0004", "--to=1.0005")
        self.assertEqual([row[0] for row in functions(answer)], ["after", "paint", "frame"])

    def test_why_keeps_the_samples_of_an_early_call_in_a_long_trace(self):
        later = range(2 * SECOND, 3 * SECOND, 50)
        trace = saved(TRACE.read_text() + "".join(line(at, "B|10|frame") + line(at + 9, "E|10") for at in later))
        samples = saved(PROFILE.read_text() + profile(*[(at + 1, 11, "late") for at in later]).read_text())
        self.assertEqual(functions(why(trace, samples, "frame")), IN_FRAME)

    def test_a_hiperf_dump_and_kernel_records(self):
        dump = saved(hiperf.dump(*[hiperf.sample((SECOND + ts_us) * 1000, b"", pid=10, tid=tid, chain=(0x1010,),
                                                 symbols=(leaf,)) for ts_us, tid, leaf in SAMPLES]))
        self.assertEqual(functions(why(TRACE, dump, "frame")), IN_FRAME[:3])
        sql = "select ts, e.name, tid from ftrace_event e join thread using (utid) where e.name like 'sched%'"
        self.assertEqual(rows(dump, TRACE, sql), rows(TRACE, sql))

    def test_times_and_weights_are_never_added(self):
        both, alone = exported(TRACE, PROFILE, "--callers=frame"), exported(TRACE, "--callers=frame")
        self.assertEqual((both / "trace.folded").read_text(), "t11;frame 180000\n")
        self.assertIn("totals: 180000\n", (both / "trace.callgrind").read_text())
        for key in "spans", "unit", "share_of_ns":
            self.assertEqual(*[json.loads((folder / "trace.report.json").read_text())[key] for folder in (both, alone)])
        profiles = json.loads((both / "trace.speedscope.json").read_text())["profiles"]
        self.assertEqual([(one["name"], one["endValue"]) for one in profiles if one["type"] == "sampled"],
                         [("t11 (samples)", 5000000), ("t13 (samples)", 1000000), ("t12 (samples)", 3000000)])
        self.assertIn("leave out its samples", mtrace("export", TRACE, PROFILE, "--format=folded").stderr)
        self.assertEqual(mtrace("export", both / "trace.chrome.json", "--format=folded").stdout, "t11;frame 180000\n")

    def test_the_page_adds_no_weight_to_a_range(self):
        whole, part = page_model.ask("figures", exported(TRACE, PROFILE) / "trace.html", [(0, 200_000)])
        self.assertEqual([(row["name"], row["calls"], row["self_ns"]) for row in whole["rows"] + part["rows"]],
                         [("frame", 1, 380_000), ("frame", 1, 190_000)])

    def test_perfetto_has_one_thread_for_both(self):
        path = saved(mtrace("export", TRACE, PROFILE, "--format=perfetto", text=False).stdout)
        errors, slices = trace_processor.queries(path, [
            trace_processor.ERRORS, "select count(distinct utid), count(*) from slice join thread_track t "
                                    "on t.id = track_id join thread using (utid) "
                                    "where tid = 11 and category is not 'mtrace.state'"])
        self.assertEqual((errors[1], slices[1]), ([], [(1, 6)]))

    def test_time_that_only_the_profile_covers_is_missing(self):
        longer = profile((SECOND, 11, "a"), (SECOND + 800, 11, "b"))
        self.assertEqual(rows(TRACE, longer, "select ts, dur, missing_source_id from missing"),
                         [(1_000_000_000, 100_000, 0), (1_000_500_000, 300_000, 0)])
        sql = "select ts, dur, state, quality from thread_state order by 1, 2, 3"
        self.assertEqual(rows(TRACE, longer, sql), rows(TRACE, sql))

    def test_a_copy_of_an_input_is_said(self):
        self.assertIn("counts it twice", mtrace("query", TRACE, PROFILE, PROFILE, "select 1").stderr)
        self.assertNotIn("counts it twice", mtrace("query", TRACE, PROFILE, "select 1").stderr)

    def test_what_is_assumed_is_said(self):
        self.assertIn("taken to have the clock of", mtrace("why", TRACE, PROFILE, "frame").stderr)
        done = mtrace("why", TRACE, profile((3 * SECOND + 500, 77, "f")), "frame")
        self.assertRegex(done.stderr, r"does not overlap .* is 2\.000 s away")
        self.assertIn("none of its threads is in", done.stderr)
        self.assertIn("No sample was taken", done.stdout)

    def test_an_offset_moves_the_profile_and_keeps_its_threads(self):
        late = profile(*[(3 * SECOND + ts_us, tid, leaf) for ts_us, tid, leaf in SAMPLES])
        answer = why(TRACE, late, "frame", "--offset", "perf.txt=-2s")
        self.assertEqual((functions(answer), answer["samples"]["quality"], answer["quality"]),
                         (IN_FRAME, "estimated", "valid"))

    def test_a_selection_applies_to_all(self):
        self.assertEqual(rows(TRACE, PROFILE, "--from=+100us", "--to=+300us", "--track=12",
                              "select count(*) from sample"),
                         [(3,)])

    def test_a_pipe_and_gzip(self):
        done = mtrace("why", "-", saved(gzip.compress(PROFILE.read_bytes())), "frame", "--format=json",
                      stdin=TRACE.read_text())
        self.assertEqual(functions(json.loads(done.stdout)), IN_FRAME)

    def test_profiles_of_different_events_are_refused(self):
        other = profile((SECOND, 11, "f"), event="cache-misses")
        self.assertIn("--event", mtrace("export", PROFILE, other, "--format=folded", status=1).stderr)


def perf_data(clock=None, early_ns=0):
    """SAMPLES, each at an address that is its thread's ID. The clock is a number of clock_gettime()."""
    event = perf_file.Event()
    data = perf_file.file([event], *[event.sample((SECOND + ts_us) * 1000 - early_ns, (tid,), tid=tid, pid=10)
                                     for ts_us, tid, _ in SAMPLES])
    attr = bytearray(event.attr())
    if clock is not None:
        attr[43] |= 2  # use_clockid is bit 25 of the flags
        struct.pack_into("<i", attr, 92, clock)
    return data.replace(event.attr(), attr)


def smartperf(**header):
    marks = [proto_ftrace.smartperf_event((SECOND + ts_us) * 1000, 1109, [0, text])
             for ts_us, text in ((110, "B|10|frame\n"), (490, "E|10\n"))]
    return proto_ftrace.htrace(proto_ftrace.cpu_stats(False, [0]), proto_ftrace.cpu_events(0, *marks), **header)


class BinaryProfiles(unittest.TestCase):
    def test_perf_data_beside_a_trace(self):
        self.assertEqual([row[1:3] for row in functions(why(TRACE, saved(perf_data()), "frame"))], [(11, 3), (12, 3)])

    def test_one_file_gives_two_sources(self):
        data = smartperf() + proto_ftrace.section(perf_data(clock=7), kind=1)
        done = mtrace("why", "-", "frame", "--format=json", stdin=data)
        self.assertEqual(json.loads(done.stdout)["samples"]["count"], 3)
        self.assertNotIn("clock", done.stderr)
        self.assertEqual(rows(saved(data), "select machine_id, events from source"), [(0, 2), (0, 9)])
        self.assertEqual(report(saved(data))["spans"][0]["total_ns"], 380000)
        self.assertIn("left out its perf.data", mtrace("hitrace", "parse", saved(data)).stderr)
        self.assertEqual(rows(HOST, saved(data, "both"), "--offset=both=-1s", "select min(ts) from sample"),
                         [(105000,)])

    def test_report_and_diff_say_that_they_leave_out_the_samples(self):
        profile = proto_ftrace.section(perf_data(clock=7), kind=1)
        both = saved(smartperf() + profile)
        for command in ("report", both), ("diff", both, both):
            self.assertRegex(mtrace(*command).stderr, "samples are left out; .*--preset top-samples")
        self.assertIn("[unknown]", mtrace("query", both, "--preset", "top-samples").stdout)
        for alone in smartperf(), profile:
            self.assertNotIn("samples are left out", mtrace("report", saved(alone)).stderr)

    def test_a_file_with_only_a_profile(self):
        self.assertEqual(report(saved(proto_ftrace.section(perf_data(), kind=1)))["weight"], 9)

    def test_clocks_that_differ_are_converted_or_refused(self):
        slept = 7 * 10**8
        samples = saved(perf_data(clock=1, early_ns=slept))
        converted = saved(smartperf(boot=10**9, mono=10**9 - slept))
        for inputs in (converted, samples), (samples, converted):
            self.assertEqual(rows(*inputs, "select min(ts), quality from sample"), [(1_000_105_000, "valid")])
        self.assertIn("its clock is 'mono'", mtrace("why", saved(smartperf()), samples, "frame", status=1).stderr)


def sys_file(turns, name, lost_at=None):
    """Each turn is a millisecond, in which t11 runs `work` for 300 us and t12 writes two equal marks at once."""
    def change(ts_ns, previous, following):
        return sysfile.Event(ts_ns, 0, sysfile.payload(6, previous, struct.pack("<iic", previous, following, b"S")))

    events = []
    for turn in turns:
        at = 10**9 + turn * 10**6
        events += [change(at, 0, 11), kernel.raw_mark(at + 100_000, "B|10|work", lost=5 * (turn == lost_at)),
                   *[kernel.raw_mark(at + 200_000, "tick", pid=12, cpu=1)] * 2,
                   kernel.raw_mark(at + 400_000, "E|10"), change(at + 500_000, 11, 0)]
    return saved(sysfile.capture(kernel.FORMATS, events, [(11, 10, "t11"), (12, 10, "t12")], word_size=8), name)


class ConsecutiveFiles(unittest.TestCase):
    SLICES = "select ts, dur, name, cpu_ns, quality from slice order by ts"

    def test_any_order_gives_one_set_of_tracks_and_the_gaps(self):
        files = sys_file(range(3), "a.sys"), sys_file(range(10, 13), "b.sys"), sys_file(range(20, 22), "c.sys")
        for order in itertools.permutations(files):
            self.assertEqual(rows(*order, "select tid from thread order by 1"), [(11,), (12,)])
            self.assertEqual(rows(*order, "select count(*), sum(dur) from slice where name = 'work'"), [(8, 2400000)])
            self.assertEqual(rows(*order, "select ts, dur, count(*) from missing group by 1, 2"),
                             [(1_002_500_000, 7_500_000, 2), (1_012_500_000, 7_500_000, 2)])
        summary = json.loads((exported(*files) / "trace.report.json").read_text())
        self.assertEqual((summary["events"], summary["missing_ns"], summary["partly_missing_ns"]), (48, 15_000_000, 0))
        self.assertEqual([source["events"] for source in summary["sources"]], [18, 18, 12])
        self.assertIn("--whole failed", mtrace("export", *files, "--whole", "--format=folded", status=3).stderr)

    def test_overlapping_files_count_each_event_once(self):
        whole = sys_file(range(10), "whole.sys")
        for parts in ((range(6), range(4, 10)), (range(4, 10), range(6)), (range(10), range(3, 5)),
                      (range(10), range(10)), (range(5), range(3, 8), range(4, 10))):
            files = [sys_file(part, "part.sys") for part in parts]
            for sql in self.SLICES, "select count(*) from ftrace_event", "select count(*) from missing":
                self.assertEqual(rows(*files, sql), rows(whole, sql), parts)

    def test_a_call_across_the_gap_loses_that_time(self):
        first = saved(switch(10, 0, "R", 11) + line(20, "B|10|long") + line(50, "tick"))
        second = saved(line(1000, "tick") + line(1040, "E|10") + switch(1050, 11, "S", 0))
        self.assertEqual(rows(second, first, "select total_ns, quality from slice where name = 'long'"),
                         [(70000, "degraded")])

    def test_each_file_has_its_own_health(self):
        files = sys_file(range(3), "a.sys"), sys_file(range(10, 13), "b.sys", lost_at=11)
        self.assertEqual(rows(*files, "select source_id, count from source_health where name = 'lost_events'"),
                         [(1, 5)])
        self.assertEqual(rows(*files, "select quality, machine_id from source"), [("valid", 0), ("degraded", 0)])

    def test_files_of_two_machines_are_not_mixed(self):
        other = saved(switch(SECOND + 150, 0, "R", 11) + line(SECOND + 160, "B|10|frame")
                      + line(SECOND + 170, "E|10"), "b")
        self.assertIn("--offset", mtrace("export", TRACE, other, "--format=folded", status=1).stderr)
        sql = "select source_id, ts, dur, upid from slice join track on track.id = track_id order by 1"
        self.assertEqual(rows(TRACE, other, "--offset=b=0", sql),
                         [(0, 1_000_110_000, 380_000, 1), (1, 1_000_160_000, 10_000, 2)])
        self.assertEqual(rows(TRACE, other, "--align=frame", sql)[1][:2], (1, 1_000_110_000))

    def test_a_real_trace_in_overlapping_parts(self):
        path = corpus("hitrace/hongmeng.sys")
        lines = mtrace("hitrace", "parse", path, "--nanoseconds").stdout.splitlines(keepends=True)
        parts = saved("".join(lines[len(lines) // 3:])), saved("".join(lines[:len(lines) // 2]))
        for sql in ("select count(*), sum(dur), sum(cpu_ns) from slice", "select count(*), sum(dur) from sched",
                    "select count(*) from thread"):
            self.assertEqual(rows(*parts, sql), rows(saved("".join(lines)), sql))
            self.assertEqual(rows(path, path, sql), rows(path, sql))


def firmware(function):
    """`sync` begins at 100 us, and the function at 110 us."""
    return scripted.record(f"void sync(void) {{ WORK(10); }} void {function}(void) {{ WORK(30); }}"
                           f"void scenario(void) {{ WORK(100); sync(); {function}(); SAVE(); }}")


# The threads are not in order of time.
HOST = chrome(("reply", 5200, 50, 2), ("sync", 5000, 20, 1), ("log", 5300, 100, 1))


class SeveralMachines(unittest.TestCase):
    SLICES = "select slice.name, ts, dur, quality, source_id from slice join track on track.id = track_id order by 2, 5"

    def test_a_mark_aligns_an_mcu_with_its_host(self):
        mcu = firmware("motor")
        self.assertEqual(rows(HOST, *mcu.args, "--align=sync", self.SLICES), [
            ("sync", 5_000_000, 20_000, "valid", 0), ("sync", 5_000_000, 10_000, "estimated", 1),
            ("motor", 5_010_000, 30_000, "estimated", 1), ("reply", 5_200_000, 50_000, "valid", 0),
            ("log", 5_300_000, 100_000, "valid", 0)])
        self.assertEqual(rows(HOST, *mcu.args, "--align=sync", "select aligned_by, quality, elf from source"),
                         [("clock", "valid", "unchecked"), ("mark", "estimated", "match")])

    def test_why_gives_a_firmware_the_causes_that_it_has_alone(self):
        causes = why(HOST, *firmware("motor").args, "--align=sync", "motor")["causes"]
        self.assertEqual([(cause["kind"], cause["dur_ns"]) for cause in causes], [("running", 30_000)])

    def test_the_events_of_the_host_do_not_size_the_ring(self):
        folder = exported(HOST, *firmware("motor").args, "--align=sync")
        self.assertEqual(json.loads((folder / "trace.report.json").read_text())["buffer_advice"], [])
        self.assertNotIn("Ring size", (folder / "trace.report.txt").read_text())

    def test_each_firmware_has_its_own_elf(self):
        one, other = firmware("motor"), firmware("radio")
        for first_elf in one.elf, f"{one.log}={one.elf}":
            found = rows(one.log, other.log, f"--elf={other.log}={other.elf}", f"--elf={first_elf}", "--align=sync",
                         "select slice.name, source_id from slice join track on track.id = track_id "
                         "where slice.name != 'sync' order by 1")
            self.assertEqual(found, [("motor", 0), ("radio", 1)])

    def test_a_capture_is_moved_with_its_notes(self):
        mcu, capture = firmware("motor"), scratch() / "run"
        mtrace("record", *mcu.args, "-o", capture)
        mtrace("capture", "note", capture, "hello", "--at", "+5us")
        (alone,), = rows(capture, "select ts from annotation")
        self.assertEqual(rows(HOST, f"{capture}/", "--offset=run=5ms", "select ts from annotation"),
                         [(alone + 5_000_000,)])

    def test_every_format_names_the_input_of_a_track(self):
        other = chrome(("sync", 10, 5, 1), name="board.json")
        arguments = HOST, other, "--align=sync"
        folder = exported(*arguments)
        self.assertEqual([text.split(":")[0] for text in (folder / "trace.folded").read_text().splitlines()],
                         ["board.json"] + ["host.json"] * 3)
        for name in "trace.callgrind", "trace.speedscope.json", "trace.flamegraph.svg":
            self.assertIn("board.json: ", (folder / name).read_text())
        for kind in "chrome", "perfetto":
            path = saved(mtrace("export", *arguments, "--format", kind, text=False).stdout)
            _, found = trace_processor.query(path, """
                select process.name, ts, dur from slice join thread_track t on t.id = track_id join thread using (utid)
                join process using (upid) where slice.name = 'sync' order by 1""")
            self.assertEqual(found, [("board.json", 5_000_000, 5000), ("host.json", 5_000_000, 20_000)])

    def test_a_gap_of_one_machine_takes_no_time_from_another(self):
        parts = saved(line(4000, "tick") + line(5100, "tick")), saved(line(5350, "tick") + line(6000, "tick"))
        page = exported(*parts, HOST, "--offset=host.json=0") / "trace.html"
        for figures in page_model.ask("figures", page, [(0, 1_900_000)]):
            self.assertEqual({row["name"]: row["total_ns"] for row in figures["rows"]},
                             {"sync": 20_000, "reply": 50_000, "log": 100_000})

    def test_a_call_that_is_open_ends_with_its_own_input(self):
        other = saved(json.dumps([{"name": name, "ph": phase, "ts": ts, "pid": 1, "tid": 1}
                                  for name, phase, ts in (("open", "B", 0), ("last", "i", 7))]), "b.json")
        self.assertEqual(rows(HOST, other, "--offset=b.json=5ms", "select total_ns from slice where name = 'open'"),
                         [(7000,)])

    def test_losses_are_repaired_as_for_one_input(self):
        for name in "ring-v1.log", "ring-v1-kernel.log", "ring-v1-stream.bin", "crash-v1.log":
            path = scripted.ROOT / "test" / "data" / name
            sql = ("select ts, dur, total_ns, cpu_ns, slice.name from slice join track on track.id = track_id "
                   "where source_id = 0 order by ts, depth, slice.name")
            self.assertEqual(rows(path, HOST, "--offset=host.json=0", sql), rows(path, sql), name)

    def test_marks_that_do_not_pair_up_are_said(self):
        twice = chrome(("sync", 0, 1, 1), ("sync", 100, 1, 1), name="a.json")
        self.assertIn("may not be the same event", mtrace("why", HOST, twice, "log", "--align=sync").stderr)
        drifting = chrome(("sync", 0, 1, 1), ("sync", 103, 1, 1), name="b.json")
        self.assertIn("3.000 us after", mtrace("why", twice, drifting, "sync", "--align=sync").stderr)


class CommandLines(unittest.TestCase):
    def test_errors_give_the_remedy(self):
        for arguments, status, words in (
                ((TRACE, HOST), 1, "shares no clock with"), ((TRACE, HOST), 1, "--align MARK"),
                ((TRACE, HOST, "--align=frame"), 1, "host.json: it has no span or instant 'frame'"),
                ((TRACE, PROFILE, "--align=frame"), 2, "no input to move"),
                ((TRACE, HOST, "--offset=nobody=1s"), 2, "names none of the inputs"),
                ((TRACE, HOST, "--offset=host.json=soon"), 2, "takes a time"),
                ((HOST, chrome(("f", 0, 1, 1)), "--offset=host.json=1s"), 2, "fits several inputs"),
                ((TRACE, HOST, "--offset=host.json=1s", "--offset=host.json=2s"), 2, "twice"),
                ((TRACE, HOST, "--elf=a.elf", "--elf=b.elf"), 2, "say which input"),
                ((TRACE, "--offset=trace.txt=1s"), 2, "two or more"), (("-", "-"), 2, "only one input"),
                ((TRACE, saved("a;b 1\n")), 1, "no timestamps"),
                ((TRACE, scripted.ROOT / "test/data/report-v1.json"), 1, "cannot be joined"),
                ((TRACE, scripted.ROOT / "test/data/capture-v1-derived"), 1, "--keep raw"),
                ((TRACE, saved("nothing of use\n", "notes")), 1, "notes: ")):
            with self.subTest(words):
                self.assertIn(words, mtrace("export", "--format=folded", *arguments, status=status).stderr)

    def test_the_last_operand_is_the_name_or_the_sql(self):
        folder = scratch()
        (folder / "frame").write_text("a program with the name of a call")
        self.assertIn("frame", mtrace("why", TRACE, "frame", "--at=1.0002", cwd=folder).stdout)
        self.assertIn("add a NAME after it", mtrace("why", TRACE, PROFILE, status=1).stderr)
        self.assertEqual(rows(TRACE, PROFILE, "--preset=top-samples")[0][0], "decode")
        mtrace("query", TRACE, "select 1", "--preset=top-spans", status=2)

    def test_a_database_keeps_the_inputs(self):
        database = saved(mtrace("export", TRACE, PROFILE, "--format=sqlite", text=False).stdout)
        self.assertEqual(rows(database, "select path, machine_id, events from source"),
                         [(str(TRACE), 0, 9), (str(PROFILE), 0, 9)])
