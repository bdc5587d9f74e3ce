"""A real HongMeng capture, against the text that OpenHarmony's converter made of it."""
import gzip
import re
import unittest

import support

# How the converter's text is changed before it is compared: (pattern, replacement, lines).
DIFFERENCES = [
    # The header, whose counts the converter leaves as %lu.
    (r"(?m)^#.*\n", "", 11),
    # It keeps the line end of a mark, which leaves an empty line.
    (r"\n\n", "\n", 2),
    # It keeps the format's name, `print`. Trace viewers look for the name that Linux shows.
    (r"(?m)^(.*?\.\d{6}): print: ", r"\1: tracing_mark_write: ", 4776),
    # Its renderer of these two events adds a 0x that their print fmt does not have.
    (r"(_page_cache: dev \d+:\d+ ino )0x", r"\1", 618),
]


class RealCapture(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.capture = support.corpus("hitrace/hongmeng.sys")
        cls.converted = support.mtrace("hitrace", "parse", cls.capture)

    def test_counts(self):
        self.assertEqual(self.converted.stdout.count("\n"), 38108)
        self.assertIn(" 3 events without a format", self.converted.stderr)

    def test_text_is_the_converters(self):
        official = support.corpus("hitrace/hongmeng.official.txt.gz").read_bytes()
        text = gzip.decompress(official).decode()
        for pattern, replacement, lines in DIFFERENCES:
            text, count = re.subn(pattern, replacement, text)
            self.assertEqual(count, lines, pattern)
        for ours, theirs in zip(self.converted.stdout.split("\n"), text.split("\n"), strict=True):
            self.assertEqual(ours, theirs)

    def test_text_gives_the_same_fields_as_bytes(self):
        direct = support.json_lines("hitrace", "parse", self.capture)
        by_text = support.json_lines("hitrace", "parse", stdin=self.converted.stdout)
        self.assertEqual(len(direct), 38108)
        for first, second in zip(direct, by_text, strict=True):
            self.assertEqual(first["fields"], second["fields"], first["content"])
            self.assertTrue(first["fields"] or first["name"] == "tracing_mark_write", first)
