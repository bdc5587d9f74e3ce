"""Notes in a capture, and annotations in every output."""
import concurrent.futures
import contextlib
import csv
import fcntl
import gzip
import hashlib
import io
import json
import os
import resource
import time
import unittest

import trace_processor
from support import by_name, json_lines, mtrace, report, saved, scratch

S = 10**9
ODD = '=1+1 "<b>\\ é\n\x1b[31m'
# `step` runs for the first half of each second from 100 to 109.
STEPS = [{"ph": "X", "name": "step", "pid": 1, "tid": 1, "ts": second * 10**6, "dur": 500000}
         for second in range(100, 110)]


def capture(**changes):
    """Written as mtrace-capture(5) describes it, so that its clocks are known exactly."""
    folder = scratch()
    raw = gzip.compress(json.dumps(STEPS).encode())
    counts = ("duration_ns received_bytes dumps damaged_dumps outages pictures pictures_bad "
              "pictures_dropped helper_deaths left_out_bytes").split()
    manifest = {"schema": "mtrace-capture/1", "state": "ready", "keep": "raw", "source": "a test",
                "started_unix_ns": 0, **dict.fromkeys(counts, 0), **changes,
                "files": [{"role": "raw", "name": "raw.gz", "bytes": len(raw),
                           "sha256": hashlib.sha256(raw).hexdigest()}]}
    files = {"raw.gz": raw, "manifest.json": json.dumps(manifest).encode()}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    (folder / "SHA256SUMS").write_text("".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n"
                                               for name, content in files.items()))
    return folder


@contextlib.contextmanager
def being_recorded(folder):
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def note(folder, *words, **options):
    return mtrace("capture", "note", folder, *words, **options)


def listed(folder, *keys):
    return [tuple(row[key] for key in keys) for row in json_lines("capture", "note", folder)]


def annotations(*words):
    return [tuple(row[key] for key in ("kind", "text", "ts_ns", "dur_ns", "quality"))
            for row in report(*words)["annotations"]]


class Notes(unittest.TestCase):
    def test_add_replace_and_remove(self):
        folder = capture()
        before = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.assertIn("no notes", note(folder).stderr)
        self.assertIn("no note 1", note(folder, "--remove=1", status=1).stderr)
        self.assertFalse((folder / "notes.jsonl").exists())
        note(folder, "first")
        note(folder, "--phase=boot", "--from=+1s", "--to=103")
        note(folder, "second", "--at=101.5")
        keys = "id", "kind", "text", "from_ns", "from_relative", "to_ns", "to_relative"
        self.assertEqual(listed(folder, *keys),
                         [(1, "remark", "first", 0, True, 0, True),
                          (2, "phase", "boot", S, True, 103 * S, False),
                          (3, "remark", "second", 101.5 * S, False, 101.5 * S, False)])
        self.assertIn("replaces the earlier phase 'boot', note 2",
                      note(folder, "--phase=boot", "--from=1", "--to=2").stderr)
        self.assertEqual(listed(folder, "id"), [(1,), (3,), (4,)])
        note(folder, "--remove=4")
        self.assertEqual(note(folder, "--phase=boot", "--from=1", "--to=2").stderr, "")
        note(folder, "--remove=1")
        self.assertEqual(listed(folder, "id"), [(3,), (5,)])
        (folder / "notes.jsonl").unlink()
        self.assertEqual({path.name: path.read_bytes() for path in folder.iterdir()}, before)

    def test_text_stays_text(self):
        folder = capture()
        note(folder, ODD)
        self.assertEqual(listed(folder, "text"), [(ODD,)])
        row, = csv.DictReader(io.StringIO(note(folder, "--format=csv").stdout))
        self.assertEqual(row["text"], "'" + ODD)
        self.assertIn("é\\x0a\\x1b[31m", note(folder).stdout.replace("\\x0A\\x1B", "\\x0a\\x1b"))

    def test_now_is_a_host_time(self):
        started = time.time_ns() - 5 * S
        folder = capture(started_unix_ns=started, clock_offset_ns=100 * S)
        with being_recorded(folder):
            note(folder, "seen")
            note(folder, "--phase=so far", "--from=101")
            note(folder, "--phase=never", "--from=1000000", status=2)
        latest = 100 * S + time.time_ns() - started
        rows = listed(folder, "to_ns", "to_relative", "quality")
        self.assertEqual([row[1:] for row in rows], [(False, "estimated")] * 2)
        self.assertTrue(105 * S <= rows[0][0] <= rows[1][0] <= latest, rows)

    def test_mistakes(self):
        folder = capture()
        for words, hint in ((["x", "--at=now"], "not being recorded"), (["--at=1"], "its text"),
                            (["--phase=p", "--from=1"], "--to"), (["--phase=p"], "--from"),
                            (["--phase=p", "--from=2", "--to=1"], "end after"), ([""], "empty"),
                            (["x", "--from=1"], "--phase"), (["x", "--remove=1"], "only one"),
                            (["x", "--format=json"], "list"), (["x", "--at=soon"], "timestamp")):
            with self.subTest(words):
                self.assertIn(hint, note(folder, *words, status=2).stderr)
        self.assertFalse((folder / "notes.jsonl").exists())
        self.assertIn("no capture", note(scratch(), "x", status=1).stderr)

    def test_a_bad_line_loses_no_other(self):
        folder = capture()
        for text in "abcde":
            note(folder, text)
        path = folder / "notes.jsonl"
        lines = path.read_text().splitlines()
        lines[1] = lines[1].replace("notes/1", "notes/2")
        lines[2] = lines[2].replace("first_event", "sundial")
        path.write_text("\ufeff" + "\r\n".join(lines)[:-9])
        said = note(folder, "f").stderr
        for hint in ("line 2 .*newer", "line 3 .*from_clock", "line 5 .*JSON"):
            self.assertRegex(said, hint)
        self.assertEqual(listed(folder, "text"), [("a",), ("d",), ("f",)])

    def test_a_failed_write_leaves_the_file_as_it_was(self):
        folder = capture()
        note(folder, "kept")
        before = (folder / "notes.jsonl").read_bytes()
        limit = (len(before) + 20,) * 2
        done = note(folder, "lost", status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
        self.assertIn("notes.jsonl: cannot write", done.stderr)
        self.assertEqual((folder / "notes.jsonl").read_bytes(), before)

    def test_many_writers(self):
        folder = capture()
        texts = [f"writer {number:02}" for number in range(24)]
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda text: note(folder, text), texts))
        ids, found = zip(*listed(folder, "id", "text"))
        self.assertEqual((list(ids), sorted(found)), (list(range(1, 25)), texts))

    def test_links_are_refused(self):
        for link in os.symlink, os.link:
            folder, outside = capture(), saved("")
            link(outside, folder / "notes.jsonl")
            self.assertIn("link", note(folder, "x", status=1).stderr)
            self.assertEqual(outside.read_bytes(), b"")


class Outputs(unittest.TestCase):
    EXPECTED = [("phase", "early", -S, 101 * S, "valid"),
                ("remark", "start", 100 * S, 0, "valid"),
                ("phase", "load", 102 * S, 3 * S, "valid"),
                ("remark", ODD, 103 * S, 0, "estimated"),
                ("phase", "save", 104 * S, 3 * S, "valid")]
    DRAWN = [("phase", "early", 0, 100 * S, "estimated"), *EXPECTED[1:]]

    @classmethod
    def setUpClass(cls):
        cls.folder = capture(clock_offset_ns=100 * S)
        note(cls.folder, "--phase=save", "--from=104", "--to=+7s")
        note(cls.folder, "--phase=load", "--from=+2s", "--to=+5s")
        note(cls.folder, "--phase=early", "--from=-1", "--to=100")
        note(cls.folder, "start")
        with open(cls.folder / "notes.jsonl", "a") as file:
            print(json.dumps({"schema": "mtrace-notes/1", "id": 9, "kind": "remark", "text": ODD,
                              "from_ns": 3 * S, "from_clock": "host"}), file=file)

    def exported(self, kind):
        path = scratch() / "trace"
        mtrace("export", self.folder, "--format", kind, "-o", path)
        return path

    def test_report(self):
        self.assertEqual(annotations(self.folder), self.EXPECTED)
        text = mtrace("report", self.folder, "--top=4").stdout
        self.assertIn("Notes (first 4 of 5)", text)
        self.assertRegex(text, r"102.000000000 +3.000 s +phase +valid +load")
        self.assertNotIn("\x1b", text)
        self.assertNotIn("Notes", mtrace("report", capture()).stdout)

    def test_a_phase_is_its_range(self):
        phase = report(self.folder, "--phase=load")
        self.assertEqual(phase["selection"], "--phase load")
        self.assertEqual(by_name(phase["spans"])["step"]["total_ns"], 1.5 * S)
        self.assertEqual(phase["spans"], report(self.folder, "--from=102", "--to=105")["spans"])
        self.assertEqual(annotations(self.folder, "--phase=load"),
                         [*self.EXPECTED[2:4], ("phase", "save", 104 * S, S, "estimated")])
        self.assertEqual(annotations(self.folder, "--from=+5s"),
                         [("phase", "save", 105 * S, 2 * S, "estimated")])

    def test_phases_that_cannot_be_selected(self):
        self.assertIn("no phase 'lod'; the phases are 'save', 'load', 'early'",
                      mtrace("report", self.folder, "--phase=lod", status=1).stderr)
        self.assertIn("has none",
                      mtrace("report", "--phase=load", stdin=json.dumps(STEPS), status=1).stderr)
        mtrace("report", self.folder, "--phase=load", "--to=103", status=2)
        mtrace("report", "--phase=load", stdin=json.dumps(report(self.folder)), status=1)

    def test_a_phase_that_turns_out_backwards_is_said(self):
        folder = capture()
        note(folder, "--phase=odd", "--from=+5s", "--to=101")
        found = report(folder)
        self.assertEqual(found["annotations"], [])
        self.assertIn("'odd' is left out", " ".join(found["notes"]))

    def test_sql(self):
        sql = "select kind, text, ts, dur, quality from annotation order by id"
        for source in self.folder, self.exported("sqlite"):
            self.assertEqual([tuple(row.values()) for row in json_lines("query", source, sql)],
                             self.EXPECTED)

    def test_chrome_json_reads_back(self):
        path = self.exported("chrome")
        self.assertEqual(annotations(path), self.DRAWN)
        for words in [], ["--phase=save"]:
            first, second = report(self.folder, *words), report(path, *words)
            for key in "duration_ns", "spans", "tracks", "quality":
                self.assertEqual(first[key], second[key], key)

    def test_outages_read_back_and_pictures_do_not(self):
        own = [{"ph": phase, "name": name, "cat": f"mtrace.{kind}", "pid": 9, "tid": 9, "ts": ts,
                "args": {"quality": "estimated"}}
               for phase, name, kind, ts in (("B", "lost", "outage", 1), ("E", "lost", "outage", 3),
                                             ("i", "image/png", "picture", 4))]
        self.assertEqual(annotations(saved(json.dumps(STEPS + own))),
                         [("outage", "lost", 1000, 2000, "estimated")])
        for broken in own[:1], own[1:]:
            self.assertEqual(report(saved(json.dumps(STEPS + broken)))["health"]["skipped_lines"], 1)

    def test_perfetto_shows_them(self):
        trace_processor.need()
        for kind in "chrome", "perfetto":
            with self.subTest(kind):
                (_, rows), (_, faults) = trace_processor.queries(self.exported(kind), [
                    """select substr(category, 8) kind, name, ts, dur,
                         coalesce(extract_arg(arg_set_id, 'args.quality'),
                                  extract_arg(arg_set_id, 'debug.quality'), 'valid') quality
                       from slice where category glob 'mtrace.*' and depth = 0 order by ts""",
                    trace_processor.ERRORS])
                self.assertEqual(rows, self.DRAWN)
                self.assertEqual(faults, [])
