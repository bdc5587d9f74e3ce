"""Inputs as editors, shells and other tools save them: the same result, or the cause."""
import bz2
import gzip
import json
import lzma
import struct
import unittest
import zlib
from xml.etree import ElementTree

import faults
from kernel import line
from support import DATA, mtrace, report, saved
from test_ring_memory import intel_hex

LOG = DATA / "ring-v1.log"
PERF = "a 1 2.5: 9 cycles:\n\t 10 f (/x)\n\t 20 g (/x)\n\na 1 2.6: 3 cycles:\n\t 20 g (/x)\n"
FOLDED = "a;g 3\na;g;f 9\n"
CHROME = '[\n{"ph":"X","name":"f","ts":1,"dur":2,"pid":1},\n{"ph":"X","name":"g","ts":0,"dur":5,"pid":1}\n]\n'
# What hitrace logs on standard output, around the trace.
STARTED = (b"2025/06/04 10:19:46 hitrace enter, running_state is RECORDING_SHORT_TEXT\n"
           b"2025/06/04 10:19:46 start capture, please wait 10s ...\n")
FINISHED = b"2025/06/04 10:19:57 TraceFinish done.\n"
SAVINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank lines around": lambda text: f"\n\n{text}\n\n",
    "spaces at line ends": lambda text: text.replace("\n", "  \n"),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "padded gzip members": lambda text: (gzip.compress(text[:9].encode()) + bytes(2000)
                                         + gzip.compress(text[9:].encode()) + b"\n"),
}


def folded(content):
    return mtrace("export", "--format=folded", stdin=content)


class ByteOrderMarks(unittest.TestCase):
    RAM = (DATA / "ring-v1.ram").read_bytes()

    def test_ram_is_never_taken_for_text(self):
        expected = mtrace("report", "--format=csv", stdin=self.RAM).stdout
        samples = struct.pack("<512H", *(10 + i % 110 for i in range(512)))  # as UTF-16, lines of ASCII
        far = samples * 1500 + bytes(4096)
        for start in (samples, samples[1:] + b"\0", b"\xff\xfe" + samples + b"\0\0", b"\xfe\xff\0\0" + samples,
                      b"\xef\xbb\xbf\0" + samples, b"\xff\xfe\0\0" + samples, b"\xff\xfeA\0" + bytes(8) + far):
            for options in ((), ("--input-format=ram",)):
                with self.subTest(start=start[:8], options=options):
                    self.assertEqual(mtrace("report", "--format=csv", *options, stdin=start + self.RAM).stdout,
                                     expected)

    def test_a_binary_dump_after_noise_that_looks_like_a_mark(self):
        dump = (DATA / "ring-v1.bin").read_bytes()
        self.assertEqual(folded(b"\xff\xfeo\0k\0" + dump).stdout, folded(dump).stdout)

    def test_utf16_without_a_mark_is_refused_with_the_remedy(self):
        for text in (CHROME, PERF, FOLDED):
            for encoding in ("utf-16-le", "utf-16-be"):
                for command in (["report"], ["report", "--input-format=perf"], ["hitrace", "parse"], ["symbolize"]):
                    self.assertIn(f"iconv -f UTF-16{encoding[-2:].upper()} -t UTF-8",
                                  mtrace(*command, stdin=text.encode(encoding), status=1).stderr)

    def test_every_plane_of_unicode_across_reads(self):
        text = "".join(f"\u4e3b{i};\U0001F600\u00e9{chr(0x20000 + i)} {i + 1}\n" for i in range(20000))
        for encoding in ("utf-16-le", "utf-16-be"):
            self.assertEqual(folded(("\ufeff" + text).encode(encoding)).stdout, folded(text).stdout)

    def test_a_surrogate_without_its_pair_becomes_the_replacement_character(self):
        damaged = "a\ud83db;\ude00c 3\n".encode("utf-16", "surrogatepass")
        self.assertEqual(folded(damaged).stdout, "a\ufffdb;\ufffdc 3\n")


class EveryKind(unittest.TestCase):
    def same(self, text, *command):
        expected = mtrace(*command, stdin=text).stdout
        for name, save in SAVINGS.items():
            with self.subTest(name, text=text[:20]):
                self.assertEqual(mtrace(*command, stdin=save(text)).stdout, expected)

    def test_traces(self):
        for text in (LOG.read_text(), intel_hex((0, (DATA / "ring-v1.ram").read_bytes())).replace("\r", ""),
                     CHROME, PERF, FOLDED, (DATA / "report-v1.json").read_text()):
            self.same(text, "report", "--format=csv")

    def test_a_crash_record(self):
        elf, crash = faults.sample()
        self.same(crash.log.read_text(), "postmortem", "--elf", elf, "--print=config")

    def test_a_fault_printout(self):
        elf, crash = faults.sample()
        text = "HardFault\n" + "".join(f"{name} = {value:#010x}\n" for name, value in crash.registers.items())
        self.assertIn("put_word", mtrace("postmortem", "--elf", elf, stdin=text).stdout)
        self.same(text, "postmortem", "--elf", elf)

    def test_sql(self):
        self.same("select count(*) -- of all\nfrom slice\nwhere depth = 0;\n", "query", LOG, "--file=-")

    def test_budgets(self):
        self.same("# limits\nf:max<=2us\t# tight\ng:calls<=1\n", "report", saved(CHROME), "--budget=@-")

    def test_files_that_are_something_else(self):
        data, kept = FOLDED.encode(), (DATA / "report-v1.json").read_text()
        ours = {"Speedscope": mtrace("export", "--format=speedscope", stdin=CHROME, text=False).stdout}
        for cause, content in {"UTF-32": FOLDED.encode("utf-32"),
                               "xz -d": lzma.compress(lzma.compress(lzma.compress(data))),
                               "bzip2 -d": bz2.compress(data), "rich text": rb"{\rtf1\ansi a;b 1}",
                               "Markdown fence": f"```json\n{kept}```\n", "comment": "// run 7\n" + kept,
                               "gzip -d": gzip.compress(gzip.compress(gzip.compress(data))), **ours}.items():
            with self.subTest(cause):
                self.assertIn(cause, mtrace("report", stdin=content, status=1).stderr)

    def test_hitrace_logs_around_its_compressed_stream(self):
        text = "".join(line(i * i, f"I|10|{i}") for i in range(500))
        for level in 0, 2, 6:
            packed = STARTED + zlib.compress(text.encode(), level)
            self.assertEqual(mtrace("hitrace", "parse", "--strict", stdin=packed + FINISHED).stdout, text)
        for cause, content in (("other data follows", packed + FINISHED + b"more\n"), ("cut off", packed[:-9]),
                               ("other data follows", packed + b"2025/06/04 10:19:57 error: read failed\n")):
            self.assertIn(cause, mtrace("hitrace", "parse", "--strict", stdin=content, status=3).stderr)

    def test_text_that_starts_like_zlib(self):
        text = "x^2;f 5\nx^2;g 7\n"
        self.assertTrue(zlib.decompressobj().decompress(text.encode()))
        self.assertEqual(folded(text).stdout, text)

    def test_a_cut_is_said(self):
        for text in "a;b 250\n", "a 1 2.5: 9 cycles:\n\t 10 f (/x)\n\t 20 main (/x)\n":
            self.assertEqual(folded(text).stderr, "")
            self.assertIn("may be cut off", folded(text[:-2]).stderr)
        self.assertIn("UTF-16 text is cut off", folded(FOLDED.encode("utf-16")[:-1] + b"\0x").stderr)
        budgets = gzip.compress(b"f:max<=2us\n")[:-8]
        self.assertIn("cut off", mtrace("report", saved(CHROME), "--budget=@-", stdin=budgets, status=1).stderr)


class Profiles(unittest.TestCase):
    def test_perf_fields(self):
        for header in ("a 1 U     2.5: 9 cycles:", "a 1 [002] K     2.5: 9 cycles:", "a 1 2.5: 9 cycles:ppR:",
                       "a 1 [002] 2020-08-05 12:30:01.500000 2.5: 9 cycles:", "a 1 2.5: 9 cycles:  7ffd5e8c"):
            with self.subTest(header):
                self.assertEqual(folded(PERF.replace("a 1 2.5: 9 cycles:", header)).stdout, FOLDED)

    def test_a_title_is_left_out_and_said(self):
        for text in ("$ perf script\nRun 12\n" + PERF, "My profile\n" + FOLDED):
            done = folded(text)
            self.assertEqual(done.stdout, FOLDED)
            self.assertIn("line 1 is left out", done.stderr)

    def test_folded_stacks(self):
        for text in ("a;g\t3\na;g;f\t9\n", "  a;g 3\na;g;f   9\n", "\ufeffa;g 3\n\ufeffa;g;f 9\n"):
            self.assertEqual(folded(text).stdout, FOLDED)
        self.assertIn("two numbers", folded("a;g 3 4\na;g;f 9 7\n").stderr)
        self.assertEqual(folded("a;g 3 4\na;g;f 9\n").stderr, "")

    def test_labels_keep_the_own_name_of_a_function(self):
        for name, label in (("void space::Box<a::b>::resize(unsigned long) const", "…::b>::resize"),
                            ("org/mozilla/Context.call", "…Context.call"),
                            ("space::a_very_long_own_name()", "a_very_long_…"),
                            ("a::b(unsigned long, int)", "a::b(unsigne…"),
                            ("a_long_function.part.0", "a_long_funct…"),
                            ("reading the file a.txt", "reading the …")):
            # 9% of 1,168 pixels has room for 13 columns.
            svg = mtrace("export", "--format=flamegraph", stdin=f"t;{name} 9\nt;z 91\n").stdout
            frame = next(group for group in ElementTree.fromstring(svg).iter() if group.get("data-name") == name)
            self.assertEqual(frame[-1].text, label)


class Others(unittest.TestCase):
    def test_a_report_with_its_schema_last(self):
        document = report(LOG)
        moved = {"zzz": "x" * 5000, **{key: document[key] for key in sorted(document)}}
        self.assertEqual(report(stdin=json.dumps(moved, indent=4))["spans"], document["spans"])

    def test_a_report_whose_numbers_have_a_point(self):
        text = mtrace("report", LOG, "--format=json").stdout
        self.assertEqual(report(stdin=json.dumps(json.loads(text, parse_int=float))), report(stdin=text))

    def test_a_trace_that_mentions_the_schema(self):
        text = '{"traceEvents":' + CHROME.replace('"f"', '"mtrace-report/1"') + "}"
        self.assertEqual(report(stdin=text)["input"], "chrome")

    def test_hex_files_joined_or_from_dos(self):
        ram = (DATA / "ring-v1.ram").read_bytes()
        rows = [row for row in intel_hex((0, ram)).splitlines(True) if not row.startswith(":02000004")]
        text = "".join([*rows[:0x40], intel_hex((0x30000000, bytes(16))), "\ufeff", *rows[0x40:]]).rstrip() + "\x1a"
        self.assertEqual(report(stdin=text)["stacks"], report(stdin=ram)["stacks"])

    def test_sql_from_a_word_processor(self):
        for sql, cause in (("select\u00a01", "no-break space"), ("select \u2018a\u2019", "curly")):
            self.assertIn(cause, mtrace("query", LOG, sql, status=1).stderr)

    def test_a_database_that_was_put_in_wal_mode(self):
        data = gzip.decompress((DATA / "sqlite-v1.db.gz").read_bytes())
        sql = "select count(*) from slice"
        self.assertEqual(mtrace("query", saved(data[:18] + b"\2\2" + data[20:]), sql).stdout,
                         mtrace("query", saved(data), sql).stdout)

    def test_an_empty_text_alone_is_still_a_row_of_csv(self):
        self.assertEqual(mtrace("query", LOG, "select '' a", "--format=csv").stdout, 'a\n""\n')
