"""Limits refuse within bounded memory, and output does not grow with the square of the input."""
import functools
import gzip
import json
import struct
import unittest

from support import DATA, by_name, confined, mtrace, report, saved, scratch

MIB = 1024 * 1024
DATABASE = gzip.decompress((DATA / "sqlite-v1.db.gz").read_bytes())
COUNT = ["select count(*) > 0 as some from slice", "--format=csv"]


@functools.cache
def gigabytes(filler):
    return gzip.compress(gzip.compress(filler * 4 * MIB) * 64) * 16


def bomb(head, filler):
    """A few kilobytes that unpack twice, to `head` and 4 GiB of `filler`."""
    return saved(gzip.compress(gzip.compress(head, 0), 0) + gigabytes(filler))


def span(name, ts, dur, tid=1):
    return {"ph": "X", "name": name, "ts": ts, "dur": dur, "pid": 1, "tid": tid}


def nest(depth):
    return json.dumps([span("f", i, 2 * (depth - i)) for i in range(depth)])


class Refusals(unittest.TestCase):
    def test_an_endless_line(self):
        for head, filler in ((b"", b" "), (b"", b"\0"), ((DATA / "ring-v1.log").read_bytes(), b" "),
                             (b":020000040000FA\n", b" "), (b"a 1 2.5: 9 cycles:\n\t 10 f (/x)\n", b" "),
                             (b"a;b 1\n" * 20000, b" ")):
            with self.subTest(head=head[:20], filler=filler):
                self.assertIn("limit of 64 MiB", confined("report", bomb(head, filler), status=1).stderr)

    def test_endless_budgets_and_sql(self):
        path = bomb(b"", b" ")
        trace = DATA / "ring-v1.log"
        self.assertIn("limit of 64 MiB", confined("report", trace, f"--budget=@{path}", status=1).stderr)
        self.assertIn("under 16 MiB", confined("query", trace, "--file", path, status=1).stderr)

    def test_inputs_that_are_held_whole(self):
        for head in ((DATA / "ring-v1.ram").read_bytes(), b'{"schema":"mtrace-report/1",'):
            path = bomb(head, b" ")
            self.assertIn(f"{path}: out of memory", confined("report", DATA / "ring-v1.log", path, status=1).stderr)
            self.assertIn("limit of 1 GiB", confined("report", path, mib=4096, status=1).stderr)
        path = bomb((DATA / "ring-v1.ram").read_bytes(), b" ")
        self.assertIn(f"{path}: out of memory", confined("decode", path, status=1).stderr)

    def test_deep_json(self):
        self.assertIn("512", confined("report", stdin='[{"ph":"i","ts":1,"args":{"a":' + "[" * 600, status=1).stderr)
        self.assertIn("depth", confined("report", stdin='{"schema":"mtrace-report/1","a":' + "[" * 100000,
                                        status=1).stderr)

    def test_deep_stacks(self):
        for text in (nest(65537), "a 1 2.5: 9 cycles:\n" + "\t 10 f (/x)\n" * 65537, "a;" * 65537 + "b 1\n"):
            self.assertRegex(confined("report", stdin=text, status=1).stderr, "65,?536")

    def test_a_database_is_read_as_far_as_its_header_says(self):
        self.assertEqual(confined("query", bomb(DATABASE, b" "), *COUNT).stdout, "some\n1\n")
        self.assertIn("not from", confined("query", bomb(DATABASE[:16], b" "), *COUNT, status=1).stderr)
        liar = DATABASE[:28] + struct.pack(">I", 2 ** 32 - 1) + DATABASE[32:]
        self.assertIn("cut short", confined("query", saved(liar), *COUNT, status=1).stderr)

    def test_a_ring_that_claims_gigabytes(self):
        ram = bytearray((DATA / "ring-v1.ram").read_bytes())
        struct.pack_into("<I", ram, ram.index(b"TR\xb7") + 11, 0xF0000000)
        self.assertIn("not all in the dump", confined("report", saved(bytes(ram)), status=1).stderr)

    def test_a_report_whose_figures_do_not_agree(self):
        for key, value in (("histogram", [[1000, 1]]), ("histogram", [[1000, 2], [2000, 2]]),
                           ("total_ns", None), ("valid_sum", "2e3")):
            with self.subTest(key):
                document = report(stdin=json.dumps([span("f", 0, 1), span("f", 2, 1)]))
                document["spans"][0][key] = value
                self.assertIn(key, mtrace("report", stdin=json.dumps(document), status=1).stderr)


class Growth(unittest.TestCase):
    def test_only_the_busiest_tracks_get_a_file(self):
        folder = scratch()
        done = mtrace("export", "-o", folder, stdin=json.dumps([span("f", 0, i, i) for i in range(1, 301)]))
        self.assertIn("256 busiest of 300", done.stderr)
        self.assertEqual({int(path.stem.rsplit("-", 1)[1]) for path in folder.glob("trace.*.callgrind")},
                         set(range(45, 301)))
        self.assertIn(f"totals: {sum(range(301)) * 1000}\n", (folder / "trace.callgrind").read_text())

    def test_deep_stacks_are_summed_in_a_folder_only(self):
        folder = scratch()
        self.assertIn("[deeper]", mtrace("export", "-o", folder, stdin=nest(1800)).stderr)
        lines = (folder / "trace.folded").read_text().splitlines()
        self.assertEqual(len(lines), 1025)
        self.assertEqual(sum(text.endswith(";f" * 1024 + f";[deeper] {776 * 2000}") for text in lines), 1)
        self.assertEqual(mtrace("export", "--format=folded", stdin=nest(1800)).stdout.count("\n"), 1800)

    def test_many_gaps_are_not_repeated_on_every_idle_track(self):
        gaps = [{"ph": phase, "name": "[missing]", "cat": "mtrace.missing", "pid": 2, "tid": 9999, "ts": 4 * i + at}
                for i in range(400) for phase, at in (("B", 2), ("E", 3))]
        events = [span("long", 0, 1600, 1000), *(span("f", 4 * i, 1, i + 1) for i in range(400)), *gaps]
        text = json.dumps({"traceEvents": events, "otherData": {"creator": "mtrace 0.1.0"}})
        document = json.loads(mtrace("export", "--format=speedscope", stdin=text).stdout)
        missing = document["shared"]["frames"].index({"name": "[missing]"})
        drawn = [sum(event["frame"] == missing for event in profile["events"]) // 2
                 for profile in document["profiles"]]
        self.assertIn("only inside calls", document["name"])
        self.assertEqual(max(drawn), 400)
        self.assertLess(sum(drawn), 100000 + 400)

    def test_one_wide_cell_does_not_pad_the_other_rows(self):
        done = mtrace("query", DATA / "ring-v1.log", "select hex(zeroblob(500)) a, 1 b union all select 'x', 2")
        self.assertEqual(done.stdout, f"  a  b\n  {'0' * 1000}  1\n  x  2\n")

    def test_each_of_many_budgets_gets_its_own_calls(self):
        trace = saved(json.dumps([span(f"f{i}", i * 1000, i) for i in range(1, 300)]))
        budgets = saved("".join(f"f{i}:max<={i}us\nf{i}:max<{i}us\n" for i in range(1, 300)))
        for inputs in ([trace], [trace, trace]):
            document = report(*inputs, f"--budget=@{budgets}", status=3)
            self.assertEqual([row["verdict"] for row in document["budgets"]], ["met", "broken"] * 299)
            self.assertEqual(by_name(document["spans"])["f7"]["calls"], len(inputs))
