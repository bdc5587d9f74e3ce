"""trace.dat, against what trace-cmd reports for the same files."""
import gzip
import re
import struct
import unittest
import zlib
from random import Random

import datfile as dat
from support import by_name, corpus, json_lines, mtrace, need, report, run, saved, scratch
from sysfile import Event

LINE = re.compile(r"(\S+)-(\d+) +(?:\(.*?\) )?\[(\d+)\] +(?:\S{4,5} +)?(\d+\.\d{9}): (\w+): +(.*)")


def busy(word=8, count=900):
    """Each of two CPUs switches between threads of its own, with pauses that need an extended time."""
    choose, now, running, events = Random(1), 5 * 10 ** 9, [1, 2], []
    for at in range(count):
        now += choose.choice((30, 900, 2 ** 28))
        cpu = choose.randrange(2)
        tid = running[cpu]
        if at % 3 == 0:
            running[cpu] = (tid + 1) % 8 + 1
        events.append(Event(now, cpu, (dat.switch(tid, running[cpu], word), dat.wakeup(tid, 9),
                                       dat.printk(tid, -at, "x" * (at % 150), word))[at % 3]))
    return events


def records(text):
    return [found.groups() for found in map(LINE.search, text.splitlines()) if found]


def ours(path, **options):
    return records(mtrace("hitrace", "parse", "--nanoseconds", path, **options).stdout)


def theirs(path):
    need("trace-cmd")
    return records(run("trace-cmd", "report", "-N", "-t", "-i", path).stdout)


def converted(path, compression):
    need("trace-cmd")
    target = scratch() / "v7.dat"
    run("trace-cmd", "convert", "--file-version", 7, "--compression", compression, "-i", path, "-o", target)
    return target


def health(path):
    return {key: count for key, count in report(path)["health"].items() if type(count) is int and count}


def rows(path, sql):
    return [tuple(row.values()) for row in json_lines("query", path, sql)]


class Case(unittest.TestCase):
    def same(self, found, expected):
        """unittest takes minutes to describe how two long lists differ."""
        for one, other in zip(found, expected):
            self.assertEqual(one, other)
        self.assertEqual(len(found), len(expected))


class Agreement(Case):
    def agree(self, path, count=900):
        expected = theirs(path)
        self.assertEqual(len(expected), count)
        self.same(ours(path), expected)

    def test_word_and_page_sizes_in_both_versions(self):
        for word, page in (8, 4096), (4, 4096), (8, 16384), (4, 65536):
            with self.subTest(word=word, page=page):
                path = saved(dat.trace(busy(word), word, page))
                self.agree(path)
                for compression in ("none", "zstd") if page == 4096 else ():
                    self.agree(converted(path, compression))

    def test_zlib(self):
        """Debian's trace-cmd lacks zlib, so this packs the pages of a plain file's one CPU."""
        events = [event for event in busy() if event.cpu == 0]
        plain = converted(saved(dat.trace(events)), "none")
        pages = dat.cpu_pages(events)[0]
        content = bytearray(plain.read_bytes().replace(b"none\0", b"zlib\0", 1))
        start, packed = content.index(pages), zlib.compress(pages)
        content[start:start + 12 + len(packed)] = struct.pack("<III", 1, len(packed), len(pages)) + packed
        listed = content.index(struct.pack("<QQ", start, len(pages)))
        struct.pack_into("<Q", content, listed + 8, 8 + len(packed))
        section, = struct.unpack_from("<Q", content, content.rindex(b"\0local\0", 0, listed) - 8)
        content[section + 2] |= 1
        self.same(ours(saved(bytes(content))), theirs(plain))

    def test_options_that_change_times(self):
        samples = struct.pack("<I9Q", 3, 0, 10 ** 10, 10 ** 12, 100, 900, 5000, 1, 1, 1)
        for options in ([(dat.DATE, b"0x5af3107a4000\0")], [(dat.OFFSET, b"-1234\0"), (dat.OFFSET, b"5\0")],
                        [(dat.TSC, struct.pack("<IIQ", 715827882, 31, 0))],
                        *([(dat.TIME_SHIFT, struct.pack("<QII", 1, flags, 2) + samples * 2)] for flags in (0, 1))):
            with self.subTest(options=options):
                self.agree(saved(dat.trace(busy(), options=options)))

    def test_instances_are_merged(self):
        events = busy()
        path = saved(dat.assembled({"": dat.cpu_pages(events[::2]), "other": dat.cpu_pages(events[1::2])}))
        self.agree(path)
        self.assertEqual(report(path)["tracks"], report(saved(dat.trace(events)))["tracks"])


class Reading(Case):
    def test_a_pipe_and_gzip(self):
        content = dat.trace(busy())
        expected = ours(saved(content))
        self.assertEqual(len(expected), 900)
        self.same(ours("-", stdin=content), expected)
        self.same(ours(saved(gzip.compress(content))), expected)

    def test_marks_give_spans_and_processes(self):
        path = saved(dat.trace([Event(1000, 0, dat.mark(3, "B|2|draw")), Event(4500, 1, dat.mark(3, "E|2"))]))
        self.assertEqual(by_name(report(path)["spans"])["draw"]["total_ns"], 3500)

    def test_an_event_in_two_instances_counts_once(self):
        events = busy()
        again = [event._replace(ts_ns=event.ts_ns + 5) for event in events[::3]]
        path = saved(dat.assembled({"": dat.cpu_pages(events), "other": dat.cpu_pages(again)}))
        self.assertEqual(health(path), {"repeated_lines": 300})
        self.assertEqual(report(path)["tracks"], report(saved(dat.trace(events)))["tracks"])

    def test_losses(self):
        for lost, stats, expected in ((40, dat.stats(0, 40), {"lost_events": 40}),
                                      (True, dat.stats(0, 70), {"lost_events": 70}),
                                      (0, dat.stats(0, 25), {"overwritten_events": 25}),
                                      (0, dat.stats(1, dropped=9), {"lost_events": 9})):
            events = [Event(1000 * at, 0, dat.wakeup(1, 2), lost if at == 5 else 0) for at in range(1, 9)]
            self.assertEqual(health(saved(dat.trace(events, options=[stats]))), expected)

    def test_a_clock_that_is_not_time(self):
        self.assertIn("'x86-tsc' does not count nanoseconds",
                      mtrace("report", saved(dat.trace(busy(), clock="x86-tsc"))).stderr)

    def test_a_cut_file_gives_its_whole_events(self):
        whole = saved(dat.trace(busy(count=6000)))
        expected = set(ours(whole))
        for path in whole, converted(whole, "none"), converted(whole, "zstd"):
            content = path.read_bytes()
            cut = saved(content[:len(content) * 4 // 5])
            found = ours(cut)
            self.assertTrue(set(found) < expected)
            self.assertGreater(len(found), 3300)
            self.assertEqual(health(cut)["damaged_inputs"], 1)
            self.assertIn("cut off", mtrace("report", saved(content[:300]), status=1).stderr)

    def test_a_damaged_block_costs_only_its_events(self):
        content = bytearray(converted(saved(dat.trace(busy(count=6000))), "zstd").read_bytes())
        content[content.index(b"\x28\xb5\x2f\xfd", len(content) // 2)] = 0
        self.assertEqual(health(saved(bytes(content)))["bad_blocks"], 1)
        self.assertIn(len(ours(saved(bytes(content)))), range(5400, 6000))

    def test_refusals(self):
        content = dat.trace(busy())
        for words, old, new in (("big-endian", b"6\0\0", b"6\0\1"), ("version 8", b"g6\0", b"g8\0"),
                                ("latency tracer", b"flyrecord", b"latency  ")):
            self.assertIn(words, mtrace("report", saved(content.replace(old, new, 1)), status=1).stderr)


class Corpus(Case):
    def test_expected_figures_and_outputs(self):
        for name in "v6", "v7", "v7-zstd":
            path = corpus(f"binary/trace-cmd-{name}.dat")
            expected = path.with_name(path.name + ".expected.txt").read_text()
            count, first, last = map(int, re.search(r"(\d+) events from (\d+) to (\d+)", expected).groups())
            result = report(path)
            self.assertEqual((result["events"], result["duration_ns"]), (count, last - first))
            for ns, tid in re.findall(r"^ +(\d+) +(\d+)$", expected, re.M):
                self.assertEqual(rows(path, f"select sum(dur) from sched join thread using (utid) "
                                            f"where tid = {tid} and dur > 0"), [(int(ns),)])
            self.same([record[:5] for record in ours(path)], [record[:5] for record in theirs(path)])
            folder = scratch() / "out"
            mtrace("export", path, "-o", folder)
            self.assertTrue((folder / "trace.html").stat().st_size)
            mtrace("diff", path, corpus("binary/trace-cmd-v6.dat"))
