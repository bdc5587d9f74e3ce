"""Each kind of fault that the targets in test/fuzz have shown, on a small input made by hand."""
import gzip
import json
import shutil
import unittest

from support import DATA, by_name, mtrace, saved, scratch

LARGEST = 2 ** 63 - 1


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


class SavedFigures(unittest.TestCase):
    def setUp(self):
        self.document = json.loads((DATA / "report-v1.json").read_text())
        self.step = by_name(self.document["spans"])["step"]

    def read(self, copies=1, **options):
        return mtrace("report", *(saved(json.dumps(self.document)) for _ in range(copies)), **options)

    def test_more_calls_than_any_trace_holds(self):
        self.step.update(calls=2 ** 56, estimated_calls=2 ** 56 - 40)
        self.assertIn(f"{2 ** 56:,}", self.read().stdout)
        self.assertIn("a value of calls cannot be right", self.read(copies=2, status=1).stderr)
        self.step.update(calls=LARGEST, estimated_calls=LARGEST - 40)
        self.assertIn("a value of calls cannot be right", self.read(status=1).stderr)

    def test_a_summary_with_more_events_than_any_trace_holds(self):
        folder = shutil.copytree(DATA / "capture-v1-derived", scratch() / "capture")
        events = json.loads(mtrace("report", folder, "--format=json").stdout)["events"]
        summary = gzip.decompress((folder / "summary.gz").read_bytes())
        (folder / "summary.gz").write_bytes(summary.replace(varint(events), varint(LARGEST), 1))
        self.assertIn("its summary is damaged", mtrace("report", folder, status=1).stderr)
