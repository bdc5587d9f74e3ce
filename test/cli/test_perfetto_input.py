"""Reading Perfetto's protobuf: traces that are made here, real ones, and our own exports."""
import gzip
import json
import unittest

import pftrace as pf
import seeded
import trace_processor
from proto_ftrace import bundle, message
from support import DATA, by_name, corpus, json_lines, mtrace, need, report, run, saved, scratch

ALL_ROWS = "--top=1000000"
# These describe the original file and its ring, and not its events.
NOT_EXPORTED = {"input", "notes", "ring_bytes", "buffer_advice", "exclude_advice", "overhead_percent",
                "overhead_subtracted", "bench", "tasks_that_never_ran", "tasks_without_calls"}


def sample(name):
    return saved(b"".join(pf.SAMPLES[name]))


def totals(document):
    return {row["name"]: (row["calls"], row["total_ns"]) for row in document["spans"]}


def problems(document):
    return {key: count for key, count in document["health"].items() if type(count) is int and count}


def rows(path, sql):
    return [tuple(row.values()) for row in json_lines("query", path, sql)]


class TrackEvents(unittest.TestCase):
    SLICES = {"outer": (1, 8000), "inner": (1, 1000), "job": (1, 2000), "fetch": (1, 8000), "load page": (2, 400)}

    def test_slices_of_several_writers_nest(self):
        document = report(sample("slices"))
        self.assertEqual(document["input"], "perfetto")
        self.assertEqual(totals(document), self.SLICES)
        self.assertEqual(by_name(document["spans"])["outer"]["self_ns"], 7000)

    def test_arguments_counters_and_flows(self):
        path = sample("slices")
        inner = next(event for event in json_lines("decode", path) if event.get("name") == "inner")
        self.assertEqual(inner["args"], {"count": -3, "ratio": 0.5, "on": True, "at": "0xab", "big": str(2**64 - 1),
                                         "o.k[0]": "x", "o.k[1]": 7, "old.a": 1, "old.b[0]": "y"})
        self.assertEqual(rows(path, "select category from slice where name = 'inner'"), [("a,b",)])
        self.assertEqual(rows(path, "select name, ts, value from counter c join counter_track t on t.id = track_id "
                                    "order by ts"), [("bytes", 1100, 40), ("bytes", 1200, 50), ("load", 1300, 0.25)])
        self.assertEqual(rows(path, "select a.name x, b.name y from flow join slice a on a.id = slice_out "
                                    "join slice b on b.id = slice_in"), [("inner", "job")])

    def test_descriptors_may_come_last(self):
        packets = pf.SAMPLES["slices"]
        early, late = (report(saved(b"".join(order))) for order in (packets, packets[3:] + packets[:3]))
        self.assertEqual((late["spans"], late["tracks"]), (early["spans"], early["tracks"]))

    def test_clocks_and_interning(self):
        self.assertEqual(rows(sample("clocks"), "select ts, dur, name from slice order by ts"),
                         [(5_000_000, 700, "other"), (5_010_000, 20_000, "first"), (5_015_000, 0, "second"),
                          (9_030_000, 5000, "second")])

    def test_a_clock_without_a_snapshot(self):
        done = mtrace("report", "--format=json", "--strict", status=3, stdin=b"".join(pf.SAMPLES["slices"]) +
                      pf.event(5, pf.INSTANT, 2, "nowhen", outer=[(58, 70)]))
        self.assertIn("1 track event without a time", done.stderr)
        self.assertEqual(problems(json.loads(done.stdout))["clock_faults"], 1)

    def test_legacy_phases(self):
        self.assertEqual(totals(report(sample("legacy"))),
                         {"whole": (1, 8000), "pair": (1, 1000), "async": (1, 4000), "elsewhere": (1, 2000)})

    def test_a_phase_on_track_0_belongs_to_its_writer(self):
        def phase(ns, letter, sequence):
            return pf.event(ns, 0, 0, "state", (22, "cat"), (6, message((2, ord(letter)), (10, 7))), sequence=sequence)
        threads = [pf.thread(2, 10, 11, "a"), pf.thread(3, 20, 21, "b")]
        by_defaults = [pf.packet(pf.CLEARED, pf.defaults(uuid), sequence=uuid) for uuid in (2, 3)]
        by_old_packets = [pf.packet((44, message((1, pid), (2, pid + 1))), sequence=n) for n, pid in ((2, 10), (3, 20))]
        for begin, end in "be", "SF":
            events = [phase(1000, begin, 2), phase(2000, begin, 3), phase(3000, end, 2), phase(7000, end, 3)]
            for packets in threads + by_defaults + events, by_defaults + events + threads, by_old_packets + events:
                self.assertEqual(rows(saved(b"".join(packets)), "select pid, dur, depth from process_slice order by 1"),
                                 [(10, 2000, 0), (20, 5000, 0)])

    def test_a_local_id_links_the_tracks_of_one_process(self):
        path = saved(b"".join([*pf.APP, pf.legacy(1000, "b", 1, "load", (10, 7)),
                               pf.legacy(3000, "e", 2, "load", (10, 7))]))
        self.assertEqual(rows(path, "select pid, dur from process_slice"), [(10, 2000)])

    def test_global_instants_have_a_track(self):
        sql = "select s.name, t.type, upid from slice s join track t on t.id = track_id"
        for content in (b"".join(pf.APP) + pf.event(1000, pf.INSTANT, 0, "state"),
                        b"".join(pf.APP) + pf.legacy(1000, "I", 2, "state", (14, 1)),
                        b'[{"ph": "i", "s": "g", "name": "state", "ts": 1, "pid": 1, "tid": 1}]'):
            self.assertEqual(rows(saved(content), sql), [("state", "track", None)])
        self.assertEqual(rows(sample("slices"), "select id from track where kind = 'global'"), [])

    def test_perfetto_reads_the_same_slices(self):
        sql = "select ts, dur, name from slice order by 1, 3"
        for name in "slices", "clocks", "mixed":
            with self.subTest(name):
                self.assertEqual(rows(sample(name), sql), trace_processor.query(sample(name), sql)[1])

    def test_compression_and_pipes(self):
        packets = pf.SAMPLES["slices"]
        for content in (pf.deflated(*packets[:9]) + pf.deflated(*packets[9:]), gzip.compress(b"".join(packets)),
                        pf.packet((33, b"x" * 200_000)) + b"".join(packets)):
            self.assertEqual(totals(report(stdin=content)), self.SLICES)

    def test_zstd_packets(self):
        need("zstd")
        packed = run("zstd", stdin=b"".join(pf.SAMPLES["slices"]), text=False).stdout
        done = mtrace("report", "--format=json", stdin=pf.packet((133, packed)), status=(0, 1))
        if "built without libzstd" in done.stderr:
            self.skipTest("this build has no zstd")
        self.assertEqual(totals(json.loads(done.stdout)), self.SLICES)


class Losses(unittest.TestCase):
    def test_lost_packets_cut_the_open_slices(self):
        document = report(sample("loss"))
        self.assertEqual(totals(document), {"outer": (1, 1500), "inner": (1, 500), "later": (1, 400)})
        self.assertEqual([row["name"] for row in document["spans"] if row["estimated_calls"]], ["outer"])
        self.assertEqual((problems(document)["lost_events"], document["quality"]), (3, "degraded"))

    def test_the_buffers_counters(self):
        for field, key in (3, "overwritten_events"), (18, "dropped_events"), (19, "lost_events"):
            stats = pf.packet((35, message((1, message((field, 1))))))
            self.assertEqual(problems(report(stdin=b"".join(pf.SAMPLES["slices"]) + stats * 2))[key], 1)

    def test_a_cut_file_gives_its_whole_packets(self):
        done = mtrace("report", "--format=json", stdin=b"".join(pf.SAMPLES["slices"])[:-3])
        self.assertIn("cut off", done.stderr)
        self.assertEqual(totals(json.loads(done.stdout)), TrackEvents.SLICES)

    def test_a_damaged_packet_is_left_out(self):
        for bad in message((1, b"\x5a\x7f")), pf.packet((50, b"not deflated")), pf.deflated(pf.deflated()):
            packets = pf.SAMPLES["slices"]
            document = report(stdin=b"".join([*packets[:9], bad, *packets[9:]]))
            self.assertEqual((totals(document), problems(document)["bad_blocks"]), (TrackEvents.SLICES, 1))


class WithKernelEvents(unittest.TestCase):
    def test_one_thread_has_both(self):
        path = sample("mixed")
        self.assertEqual(rows(path, "select s.name, ts, dur, thread_dur, depth, t.name thread from slice s join "
                                    "thread_track k on k.id = track_id join thread t using (utid) order by ts"),
                         [("marked", 102_000, 7000, 4000, 0, "a thread with a long name"),
                          ("traced", 103_000, 5000, 2000, 1, "a thread with a long name")])
        self.assertIn("android_log (2), other kinds (1)", mtrace("report", path).stderr)

    def test_the_process_tree_names_a_process(self):
        def tree(name):
            return pf.packet((2, message((1, message((1, 11), (3, name), (3, "--flag"))))))
        kernel = pf.packet(bundle(0, pf.switch(1000, 0, 0, 11), pf.mark(2000, "B|11|marked"), pf.mark(3000, "E|11"),
                                  pf.switch(4000, 11, 1, 0)))
        name = "com.example.a.long.name"
        for packets in ([tree(name), kernel], [tree("zygote"), kernel, tree(name)],
                        [tree(name), pf.process(1, 11, "described"), kernel]):
            path = saved(b"".join(packets))
            self.assertEqual(rows(path, "select pid, p.name, t.name thread from process p join thread t using (upid)"),
                             [(11, name, "t11")])
            self.assertEqual(totals(report(path, f"--track={name}")), {"marked": (1, 1000)})

    def test_another_input_is_placed_by_the_snapshot(self):
        other = saved(pf.packet(pf.snapshot((pf.MONOTONIC, 1000), primary=pf.MONOTONIC)) + pf.thread(2, 20, 21, "b") +
                      pf.event(4000, pf.INSTANT, 2, "beside", outer=[(58, pf.MONOTONIC)]))
        found = json_lines("query", sample("mixed"), other, "select ts from slice where name = 'beside'")
        self.assertEqual(found, [{"ts": 104_000}])

    def test_kernel_records(self):
        done = mtrace("hitrace", "parse", sample("mixed"))
        self.assertEqual(done.stdout.count("sched_switch"), 4)
        self.assertIn("track_event (2)", done.stderr)
        self.assertEqual(mtrace("hitrace", "filter", sample("mixed"), "--tgid=10").stdout.count("B|10|marked"), 1)


class OwnExports(unittest.TestCase):
    def figures(self, *source):
        document = report(ALL_ROWS, "--stacks", "--gaps", *source)
        return {key: value for key, value in document.items() if key not in NOT_EXPORTED}

    def check(self, *source):
        path = scratch() / "trace.pftrace"
        mtrace("export", *source, "--format=perfetto", "-o", path)
        copy, original = self.figures(path), self.figures(*source)
        self.assertEqual([key for key in original if copy[key] != original[key]], [])
        return path

    def test_seeded_traces(self):
        for make in (seeded.kernel, seeded.damaged_kernel, seeded.damaged_ring, seeded.corrected_ring, seeded.capture,
                     seeded.chrome, seeded.ftrace, seeded.ftrace_with_long_calls, seeded.folded, seeded.perf):
            with self.subTest(make.__name__):
                self.check(*make(1))

    def test_real_traces(self):
        for name in "binary/android-startup.pftrace", "binary/chromium.pftrace", "hitrace/arkui-launch.ftrace":
            with self.subTest(name):
                self.check(corpus(name))

    def test_version_1_still_opens(self):
        self.assertEqual(self.figures(DATA / "export-v1.pftrace"), self.figures(DATA / "ring-v1-kernel.log"))

    def test_a_cut_export_says_so(self):
        content = self.check(*seeded.kernel(1)).read_bytes()
        document = report(stdin=content[:len(content) * 3 // 4])
        self.assertEqual(problems(document)["damaged_inputs"], 1)
        self.assertTrue(document["spans"])

    def test_an_export_does_not_name_what_was_left_out(self):
        content = mtrace("export", sample("slices"), "--track=worker", "--format=perfetto", text=False).stdout
        self.assertEqual(totals(report(stdin=content)), {"job": (1, 2000)})
        self.assertNotIn(b"outer", content)

    def test_another_trace_after_it_is_refused(self):
        content = (DATA / "export-v1.pftrace").read_bytes() + b"".join(pf.SAMPLES["slices"])
        self.assertIn("another trace follows", mtrace("report", stdin=content, status=1).stderr)


class RealTraces(unittest.TestCase):
    """The figures are those of Perfetto's trace processor, v47."""

    def both(self, path, *statements):
        theirs = trace_processor.queries(path, statements)
        return [(set(rows(path, sql)), set(table)) for sql, (_, table) in zip(statements, theirs)]

    def check_outputs(self, path, name):
        folder = scratch() / "out"
        mtrace("export", path, "-o", folder)
        self.assertTrue((folder / "trace.html").stat().st_size)
        mtrace("diff", path, path, "--fail-over=1%")
        return mtrace("why", path, name).stdout

    def test_android(self):
        path = corpus("binary/android-startup.pftrace")
        document = report(path, ALL_ROWS)
        expected = {"nts:standalone:checkTaskEligibility": (889, 6909107), "generateTokenForPredictions": (225, 935178),
                    "HIDL::IMapper::get::passthrough": (180, 1055375), "setTransactionState": (68, 2022136),
                    "activityStart": (1, 10195231), "activityResume": (1, 106506104)}
        self.assertEqual({name: totals(document)[name] for name in expected}, expected)
        # Perfetto gives no duration to a stretch that lasts until the end of the trace.
        self.assertEqual(rows(path, "select tid, sum(dur) from sched join thread using (utid) where tid != 0 and "
                                    "ts + dur < 157481465920686 group by 1 order by 2 desc limit 3"),
                         [(1178, 311327272), (84, 174667155), (7547, 65683062)])
        self.assertIn("Frames by thread", mtrace("report", path).stdout)
        self.assertIn("106.506 ms", self.check_outputs(path, "activityResume"))

    def test_android_row_by_row(self):
        ended = "dur >= 0 and ts + dur < 157481465920686"
        started = 157479560000000  # before it, mtrace has three waits for a CPU that Perfetto lacks
        slices, sched, states, wakers = self.both(
            corpus("binary/android-startup.pftrace"),
            "select ts, dur, name from slice where name != '[unnamed]'",
            f"select ts, dur, cpu, tid from sched join thread using (utid) where tid != 0 and {ended}",
            "select ts, dur, tid, replace(replace(state, '+', ''), 'I', 'S') s from thread_state "
            f"join thread using (utid) where tid != 0 and {ended} and (state not like 'R%' or ts > {started})",
            "select ts, t.tid, w.tid waker from thread_state join thread t using (utid) "
            "join thread w on w.utid = waker_utid where w.tid != 0")
        self.assertEqual(*sched)
        # Perfetto also makes slices of vendors' marks and of the frame timeline. It takes a new thread to be runnable
        # from its task_newtask, with its parent as the waker. The trace has 45 such threads.
        for (ours, theirs), count, only_theirs in (slices, 7163, 2724), (states, 21_000, 45), (wakers, 5690, 45):
            self.assertEqual(ours - theirs, set())
            self.assertGreaterEqual(len(ours), count)
            self.assertLessEqual(len(theirs - ours), only_theirs)

    def test_chromium_row_by_row(self):
        for ours, theirs in self.both(corpus("binary/chromium.pftrace"), "select ts, dur, name from slice",
                                      "select a.ts, b.ts other from flow join slice a on a.id = slice_out "
                                      "join slice b on b.id = slice_in"):
            self.assertGreater(len(ours), 500)
            self.assertEqual(ours, theirs)

    def test_chromium(self):
        path = corpus("binary/chromium.pftrace")
        self.assertEqual(rows(path, "select count(*) from slice"), [(4267,)])
        self.assertEqual(rows(path, "select name, count(*), sum(dur) from slice where name in ('Layout', 'fill list', "
                                    "'LocalFrameView::performLayout') group by 1 order by 1"),
                         [("Layout", 112, 54425000), ("LocalFrameView::performLayout", 112, 36790000),
                          ("fill list", 5, 79206000)])
        self.assertIn("23.781 ms", self.check_outputs(path, "fill list"))
