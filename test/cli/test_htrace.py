"""SmartPerf's .htrace."""
import gzip
import re
import unittest
import zlib

from proto_ftrace import (cpu_events, cpu_stats, every_event, htrace, message, packet, section,
                          smartperf_event)
from support import ROOT, corpus, json_lines, mtrace, report, saved, scratch


def mark(ms, text, **thread):
    return smartperf_event(ms * 10**6, 1109, [0, text + "\n"], **thread)


def call(ms, name="a", **thread):
    return mark(ms, f"B|10|{name}", **thread), mark(ms + 1, "E|10", **thread)


def lines(path, *options):
    return mtrace("hitrace", "filter", path, *options).stdout.splitlines()


def rows(path, sql):
    return [tuple(row.values()) for row in json_lines("query", path, sql)]


def words(text):
    return [" ".join(line.replace("(", " ( ").split()) for line in text]


class Events(unittest.TestCase):
    def test_events_read_as_the_kernel_prints_them(self):
        text, binary, _ = (saved(content) for content in every_event())
        self.assertEqual(words(lines(binary)), words(text.read_text().splitlines()))
        for sql in ("select ts, dur, name from slice order by 1, 3", "select ts, value from counter order by 1",
                    "select ts, dur, state from thread_state order by 1, 2, 3"):
            self.assertEqual(rows(binary, sql), rows(text, sql))
        self.assertLessEqual({"draw", "flush", "block write"},
                             {name for name, in rows(binary, "select name from slice")})

    def test_every_kind_has_its_name(self):
        kinds = re.findall(r"^(\d+) (\w+)", (ROOT / "share/schemas/smartperf").read_text(), re.M)
        path = saved(htrace(cpu_events(0, *(smartperf_event(5, int(number), {2: "x"}) for number, _ in kinds))))
        done = mtrace("hitrace", "filter", path)
        self.assertEqual(re.findall(r"\d: (\w+):", done.stdout),
                         [name if name != "print" else "tracing_mark_write" for _, name in kinds])
        self.assertEqual(done.stderr, "")

    def test_other_events_show_their_fields(self):
        path = saved(htrace(cpu_events(3, smartperf_event(5000, 4004, [7, 0, -1, 2**40], flags=9))))
        self.assertRegex(lines(path)[0], r"\[003\] d\.h\. .* rss_stat: mm_id=7 curr=0 member=-1 size=1099511627776$")

    def test_a_caller_that_the_recorder_named(self):
        event = smartperf_event(5, 4002, [1, 99, 0, "io_schedule+0x10/0x20"])
        self.assertIn("caller=io_schedule+0x10/0x20", lines(saved(htrace(cpu_events(0, event))))[0])

    def test_states(self):
        states = {0: "R", 1: "S", 2: "D", 0x10: "X", 0x20: "Z", 0x40: "P", 0x80: "I", 0x82: "D|K", 0x100: "R+",
                  0x402: "I", 0x800: "R+", 2**63: "?"}
        path = saved(htrace(cpu_events(0, *(smartperf_event(5, 2417, ["t", 11, 1, bits]) for bits in states))))
        self.assertEqual(re.findall(r"prev_state=(\S+)", "\n".join(lines(path))), list(states.values()))

    def test_cpus_are_sorted_and_names_may_come_last(self):
        path = saved(htrace(cpu_events(1, mark(3, "E|10", comm="")), cpu_events(0, mark(1, "B|10|a", comm="")),
                            message((8, message((1, 11), (2, "late"))), (8, message((1, 10), (2, "app"))))))
        self.assertEqual(rows(path, "select s.dur, t.name, p.name from slice s join thread_track k "
                              "on s.track_id = k.id join thread t using (utid) join process p using (upid)"),
                         [(2 * 10**6, "late", "app")])
        self.assertEqual(report(path)["health"]["reordered_events"], 0)

    def test_unknown_kinds_and_long_texts(self):
        path = saved(htrace(cpu_events(0, smartperf_event(5, 9999, [1]), mark(1, "B|10|" + "x" * 70000), *call(2))))
        self.assertEqual(report(path)["health"]["unknown_events"], 1)
        self.assertRegex(mtrace("report", path).stderr, r"field number 9999(.|\n)*cut the text of 1 kernel event")


class Losses(unittest.TestCase):
    def test_the_flag_places_a_loss_and_the_counters_size_it(self):
        for flags, overruns, lost in ((1, 0), 0, 1), ((1, 0), 40, 40), ((2**31, 2**31), 40, 40), ((0, 0), 40, 40):
            path = saved(htrace(cpu_stats(0, [0, 5]), cpu_events(1, *call(1)),
                                cpu_events(1, *call(10), overwrite=flags[0]),
                                cpu_events(1, *call(20), overwrite=flags[1]), cpu_stats(1, [0, 5 + overruns])))
            self.assertEqual(report(path)["health"]["lost_events"], lost)
            self.assertEqual([i for i, line in enumerate(lines(path)) if "CPU:1 [LOST" in line],
                             [2, 5][:sum(map(bool, flags))])
            mtrace("report", "--strict", path, status=(1, 2, 3))


class Container(unittest.TestCase):
    def test_several_sections_and_other_plugins(self):
        content = (section(packet(b"x", "ftrace-plugin_config") + packet(b"\xff", "cpu-plugin") * 2 +
                           packet(cpu_events(0, *call(1)))) +
                   section(b"OHOSPROF" * 9, kind=1000, plugin="hiebpf-plugin") +
                   section(packet(cpu_events(0, *call(5)), "/data/local/tmp/libftrace_plugin.z.so")))
        for done in (mtrace("hitrace", "filter", saved(content)), mtrace("hitrace", "filter", stdin=content),
                     mtrace("hitrace", "filter", stdin=gzip.compress(content))):
            self.assertEqual(len(done.stdout.splitlines()), 4)
            self.assertRegex(done.stderr,
                             r"^.*left out the data of cpu-plugin \(2 packets\), hiebpf-plugin \(1 packet\)\n$")

    def test_a_recorder_that_did_not_finish(self):
        done = mtrace("hitrace", "filter", stdin=htrace(cpu_events(0, *call(1)), length=1024))
        self.assertEqual(len(done.stdout.splitlines()), 2)
        self.assertIn("did not finish", done.stderr)

    def test_a_cut_file_gives_its_whole_events(self):
        events = [*call(1, "one"), *call(3, "two"), *call(5, "three", tid=12)]
        whole = htrace(cpu_events(0, *events[:2]), cpu_events(1, *events[2:]))
        ends = [whole.index(event) + len(event) for event in events]
        for size in range(ends[0], len(whole), 7):
            done = mtrace("hitrace", "filter", stdin=whole[:size])
            self.assertEqual(done.stdout.count("tracing_mark_write"), sum(end <= size for end in ends))
            self.assertIn(f"cut off at offset {size}", done.stderr)
        self.assertIn("cut off in its header", mtrace("report", stdin=whole[:500], status=1).stderr)

    def test_sizes_are_not_trusted(self):
        good = htrace(cpu_events(0, *call(1)))
        for rest in b"\xff" * 64, bytes(64), b"\0\0\0\x08" + bytes(9), section(b"x", kind=1000, length=2**64 - 1):
            figures = report(saved(good + rest))
            self.assertEqual((figures["health"]["damaged_inputs"], figures["spans"][0]["calls"]), (1, 1))

    def test_compressed_text_of_the_same_suffix(self):
        text = every_event()[0]
        self.assertEqual(lines(saved(zlib.compress(text.encode()), "a.htrace")), text.splitlines())


class Corpus(unittest.TestCase):
    def test_expected_figures(self):
        path = corpus("binary/made-ftrace.htrace")
        self.assertEqual(rows(path, "select count(*), min(ts), max(ts) from ftrace_event"),
                         [(20396, 2500809373000, 2509105235000)])
        self.assertEqual([count for count, in rows(path, "select count(*) from ftrace_event group by name order by 1")],
                         [332, 4776, 5729, 9559])
        threads = sorted((track for track in report(path)["tracks"] if track["kind"] == "thread"),
                         key=lambda track: -(track.get("cpu_ns") or 0))
        self.assertEqual([(track["id"], track["cpu_ns"]) for track in threads[:3]],
                         [(2192, 148872000), (3326, 112503000), (524, 103412000)])

    def test_it_agrees_with_the_capture_that_it_was_made_from(self):
        """The file has whole microseconds, so events of different CPUs can tie and change places."""
        path = corpus("binary/made-ftrace.htrace")
        kept = [line for line in lines(corpus("hitrace/hongmeng.sys"))
                if re.search(r"\d: (sched_switch|sched_wakeup|tracing_mark_write|cpu_frequency): ", line)]
        self.assertEqual(sorted(lines(path)), sorted(kept))
        text = saved("\n".join(kept) + "\n")
        for sql in ("select ts, dur, name from slice order by 1, 2, 3",
                    "select ts, dur, cpu from sched order by 1, 2, 3"):
            self.assertTrue(rows(path, sql) == rows(text, sql), sql)

    def test_other_commands(self):
        path, folder = corpus("binary/made-ftrace.htrace"), scratch() / "out"
        mtrace("export", path, "-o", folder)
        self.assertTrue((folder / "trace.html").exists())
        name = report(path)["spans"][0]["name"]
        self.assertIn(name[:20], mtrace("why", path, name).stdout)
        mtrace("diff", path, path)

    def test_files_without_kernel_events(self):
        for name in "smartperf-ability.htrace", "smartperf-ffrt.htrace":
            expected = re.findall(r"(\d+)  ([\w-]+)$", corpus(f"binary/{name}.expected.txt").read_text(), re.M)
            error = mtrace("report", corpus("binary/" + name), status=1).stderr
            self.assertEqual({*re.findall(r"([\w-]+) \((\d+) packets\)", error)},
                             {(plugin, count) for count, plugin in expected if not plugin.endswith("_config")})
