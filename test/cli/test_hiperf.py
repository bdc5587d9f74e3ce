"""hiperf dumps, the thread index, and the sidecar that joins them."""
import json
import random
import struct
import unittest

import kernel
import sysfile
from hiperf import HARDWARE, KERNEL, TRACEPOINT, USER, comm, dump, lost, record, sample
from support import DATA, by_name, json_lines, mtrace, report, saved

TOUCH, POKE = 700, 701
FORMATS = (
    sysfile.format_block("touch", TOUCH, [("u64 mask", 8, 0), ("__data_loc char[] path", 4, 0)],
                         '"mask=%llx path=%s", REC->mask, __get_str(path)')
    + sysfile.format_block("poke", POKE, [("int n", 4, 1)], '"n=%d", REC->n'))
WITH_FORMATS = ("--formats", saved(FORMATS))


def touch(mask, path="a.db"):
    data = path.encode() + b"\0"
    return sysfile.payload(TOUCH, 11, struct.pack("<QHH", mask, 20, len(data)) + data)


def poke(n):
    return sysfile.payload(POKE, 11, struct.pack("<i", n))


def only_id(number):
    return struct.pack("<I", number)


def pokes(*times_us, **thread):
    return "".join(kernel.line(ts, f"n={n}", name="poke", **thread) for n, ts in enumerate(times_us))


def parse(text, *options):
    return json_lines("hitrace", "parse", *options, stdin=text)


def fields(text, *options):
    return [row["fields"] for row in parse(text, *options)]


def folded(text):
    lines = mtrace("export", "--format=folded", stdin=text).stdout.splitlines()
    return sorted(line.split(";", 1)[1] for line in lines)


class Dumps(unittest.TestCase):
    def test_a_sample_becomes_a_record(self):
        text = dump(sample(5000123000, touch(0x20), 952, 960, 2, chain=[KERNEL, 0xA1, USER, 0xB2]))
        self.assertEqual(parse(text.replace("\n", "\r\n"), *WITH_FORMATS), [{
            "task": "960", "pid": 960, "tgid": 952, "cpu": 2, "flags": None, "ts_ns": 5000123000,
            "name": "touch", "content": "mask=20 path=a.db", "fields": {"mask": 32, "path": "a.db"},
            "callchain": ["0xa1", "0xb2"]}])
        as_text = mtrace("hitrace", "parse", *WITH_FORMATS, stdin=text).stdout
        self.assertEqual(fields(as_text, *WITH_FORMATS), [{"mask": 32, "path": "a.db"}])

    def test_task_names(self):
        names = saved("".join(kernel.line(1, "E|10", pid=pid, task=task) for pid, task in
                              ((11, "loses"), (12, "<...>"), (12, "first"), (12, "second"))))
        text = dump(sample(1, poke(0)), comm("sh"), sample(2, poke(0)), comm("a, b"),
                    *(sample(3, poke(0), tid=tid) for tid in (11, 12, 13)))
        self.assertEqual([row["task"] for row in parse(text, *WITH_FORMATS, "--task-names", names)],
                         ["sh", "sh", "a, b", "first", "13"])

    def test_every_spelling_of_a_frame(self):
        text = record("sample", 9, "pid 1, tid 1", "time 5", "callchain: 5",
                      "05:0x01 : operator[](int)[0x01:0x02][+0x3]@/lib/a@1.0.so:0",
                      "04:va: 0x02(7f02) : ns::f@plt@/lib/a@1.0.so:4", "03: 0x03 : g@[kernel.kallsyms]",
                      "02:ip: 0x04 : h@b.so", "01:0x05 : @:0")
        self.assertEqual(folded(text), ["0x5;h;g;ns::f@plt;operator[](int) 1"])
        self.assertEqual(folded(sample(1, chain=[1, 2], symbols=["in", "out"], period=7)),
                         ["out;in 7"])

    def test_undecodable_samples(self):
        for bad, cause in ((sample(2), "no raw payload"), (sample(2, only_id(9)), "ID, 9.*--formats"),
                           (sample(2, only_id(POKE)), "4 raw bytes are shorter than .* poke"),
                           (sample(2, touch(1, "long-name")[:24]), "shorter than .* touch")):
            with self.subTest(cause):
                text = sample(1, poke(1)) + bad
                line = sample(1, poke(1)).count("\n") + 2
                command = ("hitrace", "parse", *WITH_FORMATS)
                self.assertRegex(mtrace(*command, stdin=text, status=1).stderr,
                                 f":{line}: sample 2 .*{cause}.*--skip-undecoded")
                done = mtrace(*command, "--skip-undecoded", "--strict", stdin=text, status=3)
                self.assertIn("left out 1 sample ", done.stderr)
                self.assertEqual(done.stdout.count("\n"), 1)
                self.assertEqual(report("--strict", stdin=text)["events"], 2)

    def test_losses(self):
        result = report(stdin=dump(sample(1), lost(5), record("lostSamples", 13, "lost 2")))
        self.assertEqual((result["quality"], result["health"]["lost_events"]), ("degraded", 7))

    def test_a_cut_never_gives_another_value(self):
        text = sample(1, poke(0x12345678))
        for size in range(text.index("pid"), len(text), 7):
            rows = fields(text[:size], *WITH_FORMATS, "--skip-undecoded")
            self.assertEqual(rows, [{"n": 0x12345678}] if "0x12345678" in text[:size]
                             and not text[:size].endswith("x") else [])

    def test_a_lost_header_does_not_mix_two_samples(self):
        text = sample(1, poke(1)) + sample(2, poke(2), tid=12).replace("record", "rec#rd")
        self.assertEqual([(row["pid"], row["fields"]) for row in parse(text, *WITH_FORMATS)],
                         [(11, {"n": 1})])
        self.assertEqual(report(stdin=text)["quality"], "degraded")

    def test_report(self):
        text = dump(sample(1, symbols=["f", "g", "f", "main"], period=1000),
                    sample(2, symbols=["g", "f", "main"], period=200),
                    sample(3, symbols=["f", "main"], period=50, tid=12))
        result = report(stdin=text)
        self.assertEqual((result["input"], result["unit"], result["weight"]), ("hiperf", "weight", 1250))
        self.assertEqual({name: (row["self_ns"], row["total_ns"], row["calls"], row["p50_ns"])
                          for name, row in by_name(result["spans"]).items()},
                         {"f": (1050, 1250, 2, None), "g": (200, 1200, 1, None),
                          "main": (0, 1250, 0, None)})
        self.assertRegex(mtrace("report", stdin=text).stdout, r"1,050 +84.0% +1,250 +100.0% +2 +f\n")
        self.assertIn("self_weight\nf,2,1250,1050\n", mtrace("report", "--format=csv", stdin=text).stdout)
        self.assertEqual(report(stdin=pokes(1))["unit"], "ns")


class Index(unittest.TestCase):
    def test_threads_order_and_unknown_events(self):
        text = pokes(30, 10, 10) + pokes(5, pid=12, tgid="-----") + kernel.line(40, "a=1", name="odd")
        done = mtrace("hitrace", "index", *WITH_FORMATS, stdin=text)
        index = json.loads(done.stdout)
        self.assertEqual(index["schema"], "mtrace-index/1")
        self.assertEqual({key: [(event["ts_ns"], event["fields"]["n"]) for event in events]
                          for key, events in index["threads"].items()},
                         {"10:11": [(10000, 1), (10000, 2), (30000, 0)], "-1:12": [(5000, 0)]})
        self.assertIn("left out 1 event without a format", done.stderr)
        index = json.loads(mtrace("hitrace-index", "--include-unknown", stdin=text).stdout)
        self.assertEqual(index["threads"]["10:11"][-1],
                         {"ts_ns": 40000, "name": "odd", "content": "a=1", "fields": {}})

    def test_version_1_stays_readable(self):
        text = sample(1000000) + sample(2000000, tid=12) + sample(9000000)
        self.assertEqual(fields(text, "--sidecar", DATA / "index-v1.json", "--skip-undecoded"),
                         [{"mask": 32, "path": "0x10"},
                          {"mask": 2 ** 64 - 1, "path": 'é😀"\n', "ok": True, "n": -1}])

    def test_bad_indexes(self):
        good = (DATA / "index-v1.json").read_bytes().rstrip()
        cases = [(good.replace(b"index/1", b"index/2"), "'mtrace-index/2'"), (b"{}", '"schema"'),
                 (good.replace(b"10:11", b"11"), ":4: expected a key"), (good + good, "end of the file"),
                 (good.replace(b"32", b"1.5"), "integer"), (b'{"a":' + b"[" * 600, "512")]
        for index, message in cases + [(good[:size], "cut off") for size in range(9, len(good), 23)]:
            done = mtrace("hitrace", "parse", "--sidecar", saved(index), stdin=sample(1), status=1)
            self.assertIn(message, done.stderr)


class Sidecar(unittest.TestCase):
    def matches(self, samples, capture, *options):
        rows = parse(samples, *WITH_FORMATS, "--skip-undecoded", "--sidecar", saved(capture), *options)
        return [(row["ts_ns"], row["fields"].get("n", "touch")) for row in rows]

    def test_a_capture_and_its_index_agree(self):
        raw = sysfile.capture(FORMATS, [sysfile.Event(1000, 0, touch(0x20, "0x10"))], [(11, 10, "t")])
        text = kernel.line(1, "mask=20 path=0x10", name="touch")
        for capture, options in ((raw, ()), (text, WITH_FORMATS)):
            index = mtrace("hitrace", "index", *options, stdin=capture).stdout
            for sidecar in (capture, index):
                row, = parse(sample(1200, only_id(TOUCH)), *options, "--sidecar", saved(sidecar))
                self.assertEqual((row["name"], row["content"], row["fields"]),
                                 ("touch", "mask=20 path=0x10", {"mask": 32, "path": "0x10"}))

    def test_merge(self):
        text, capture = sample(1000, poke(77)) + sample(2000, only_id(POKE)), pokes(1, 2)
        for merge, values in (("fallback", [77, 1]), ("overlay", [0, 1]), ("off", [77])):
            self.assertEqual([n for _, n in self.matches(text, capture, "--merge", merge)], values)
        self.assertEqual(self.matches(text, pokes(1)), [(1000, 77)])
        self.assertIn("1 matched, 1 unmatched", mtrace(
            "report", *WITH_FORMATS, "--sidecar", saved(pokes(2)), stdin=text).stderr)

    def test_thread_and_tolerance(self):
        text = sample(0, only_id(POKE))
        for capture, options, count in ((pokes(1000), (), 1), (pokes(1001), (), 0),
                                        (pokes(1001), ("--tolerance=2ms",), 1),
                                        (pokes(1), ("--tolerance=0",), 0), (pokes(0, pid=12), (), 0),
                                        (pokes(0, tgid=9), (), 0), (pokes(0, tgid="-----"), (), 1)):
            self.assertEqual(len(self.matches(text, capture, *options)), count, capture)

    def test_where_the_event_comes_from(self):
        capture = kernel.line(1, "mask=1 path=a", name="touch") + pokes(9)
        other = (HARDWARE, 0, [4], "hw-cpu-cycles")
        for attr, counter, expected in (((TRACEPOINT, POKE, [5, 6], None), 6, [0]),
                                        ((TRACEPOINT, 9, [5, 6], "fs:poke"), 6, [0]),
                                        ((TRACEPOINT, POKE, [5], None), 4, []),
                                        ((TRACEPOINT, 9, [5], None), 5, ["touch"])):
            text = dump(sample(1000, counter=counter), attrs=[other, attr])
            self.assertEqual([n for _, n in self.matches(text, capture)], expected)
        self.assertIn("any event", mtrace("decode", *WITH_FORMATS, "--sidecar", saved(capture),
                                          stdin=sample(1000)).stderr)

    def test_an_exact_match_is_not_stolen(self):
        for raw in (only_id(POKE), None):
            self.assertEqual(self.matches(sample(1000, only_id(POKE)) + sample(9000, raw), pokes(9)),
                             [(9000, 0)])

    def test_equal_and_rounded_times_keep_their_order(self):
        for times in ([600, 900], [1000] * 30000):
            text = "".join(sample(ts, only_id(POKE)) for ts in times)
            self.assertEqual(self.matches(text, pokes(*[1] * len(times))), list(zip(times, range(30000))))

    def test_against_trying_every_pair(self):
        for seed in range(10):
            chance = random.Random(seed)
            samples, records = (chance.sample(range(0, 20000000, step), 60) for step in (1, 1000))
            taken = {}
            for gap, ts, n in sorted((abs(ts - at), ts, n) for ts in samples
                                     for n, at in enumerate(records)):
                if gap <= 1000000 and ts not in taken and n not in taken.values():
                    taken[ts] = n
            text = "".join(sample(ts, only_id(POKE)) for ts in samples)
            self.assertEqual(dict(self.matches(text, pokes(*(at // 1000 for at in records)))), taken)
