"""Capture folders: what they keep, how they are read, and how they are checked."""
import gzip
import hashlib
import json
import random
import shutil
import signal
import subprocess
import time
import unittest

from kernel import line
from live import Recorder, info
from scripted import DURATION_NS, EXPECTED, WORKLOAD, record, repeated, workload
from support import DATA, MTRACE, SHIPPED, by_name, corpus, json_lines, mtrace, report, run, saved, scratch

# Dumps that differ, with two tasks, an interrupt, subnames, a counter, and a ring that wraps.
VARIED = WORKLOAD + r"""
void job(int n) { RAM_TRACE_SPAN("job", "fast"); WORK(n); step(n); }
void scenario(void) {
    for (int dump = 0; dump < DUMPS; dump++) {
        ram_trace_task_name(1, "a\xff"); ram_trace_task_name(2, "b");
        for (int i = 0; i < 20 + rand() % 60; i++) {
            ram_trace_task_switch(1 + i % 2); job(rand() % 300); ram_trace_counter("depth", i);
            ram_trace_isr_enter(7); WORK(rand() % 9); leaf(); ram_trace_isr_exit(); WORK(rand() % 50);
        }
        if (dump == DUMPS / 2) {
            ram_trace_span_begin("hang", NULL); WORK(900000); leaf(); ram_trace_span_end("hang", NULL);
        }
        ram_trace_stop(); CHECK(!EXPORT(print, NULL)); ram_trace_start(1);
    }
}"""


# Two calls stay open through all dumps, and a third from each dump to the next.
ENDLESS = WORKLOAD + r"""
void report(void) { WORK(4); SAVE(); WORK(1000); ram_trace_start(RESET); WORK(2); }
void server(void) {
    RAM_TRACE_SPAN("batch", "night");
    step(0); ram_trace_isr_enter(1); ram_trace_isr_exit(); SAVE(); ram_trace_start(RESET);
    for (int dump = 0; dump < 150; dump++) {
        for (int i = 0; i < 20; i++) { step(i); WORK(rand() % 50); }
        report();
    }
    WORK(5); leaf(); SAVE(); exit(0);
}
void scenario(void) { server(); }"""


def varied(dumps=40, export="ram_trace_export"):
    return record(VARIED, DUMPS=dumps, EXPORT=export, SLOTS=1024)


def captured(content, *options, program=MTRACE):
    folder = scratch() / "run"
    run(program, "record", "-o", folder, *options, stdin=content)
    return folder


def fed(content, *options):
    """A recorder on a pipe, which has checkpointed `content`."""
    recorder = Recorder("--checkpoint=10ms", *options, stdin=subprocess.PIPE)
    recorder.write(content)
    recorder.wait_for(received_bytes=len(content))
    return recorder


class Raw(unittest.TestCase):
    def test_every_byte_and_receipt(self):
        for size in (0, 1, 55, 56, 63, 64, 119, 300000):
            content = random.Random(size).randbytes(size)
            folder = captured(content)
            self.assertEqual(gzip.decompress((folder / "raw.gz").read_bytes()), content)
            for receipt in (folder / "SHA256SUMS").read_text().splitlines():
                digest, name = receipt.split()
                self.assertEqual(digest, hashlib.sha256((folder / name).read_bytes()).hexdigest())

    def test_it_is_read_without_the_elf(self):
        elf = saved(repeated(3).elf.read_bytes())
        folder = captured(repeated(3).log.read_bytes(), "--elf", elf)
        elf.unlink()
        spans = by_name(report(folder)["spans"])
        for name, row in EXPECTED.items():
            self.assertEqual((spans[name]["calls"], spans[name]["total_ns"]), (3 * row.calls, 3 * row.total_ns))
        self.assertEqual(by_name(report(folder, "--dump=2")["spans"])["leaf"]["calls"], EXPECTED["leaf"].calls)
        self.assertEqual(json_lines("query", folder, "select count(*) n from slice where name = 'rare'"), [{"n": 12}])
        self.assertIn("leaf", mtrace("decode", folder).stdout)
        mtrace("diff", folder, folder, "--fail-over=1%")

    def test_dumps_lie_where_they_arrived(self):
        log, later = (b"RTRACE:0:" + dump for dump in repeated(2).log.read_bytes().split(b"RTRACE:0:")[1:])
        recorder = fed(b"", "--elf", repeated(2).elf)
        time.sleep(0.1)
        recorder.write(log)
        recorder.wait_for(received_bytes=len(log))
        time.sleep(0.2)
        folder = recorder.end_with(later).folder
        first, second = (json.loads(row)["host_ns"] for row in (folder / "arrivals.jsonl").read_text().splitlines())
        figures = report(folder)
        begin = max(first - DURATION_NS, 0)
        self.assertEqual((figures["begin_ns"], figures["duration_ns"]), (begin, second - begin))
        self.assertEqual(figures["missing_ns"], figures["duration_ns"] - 2 * DURATION_NS)
        self.assertGreater(figures["missing_ns"], 190e6)
        self.assertIn("estimated", " ".join(figures["notes"]))

    def test_dumps_are_found_however_the_bytes_are_cut(self):
        for export in ("ram_trace_export", "ram_trace_export_binary"):
            log = varied(3, export).log.read_bytes()
            recorder = fed(b"")
            draw = random.Random(8)
            at = 0
            while at < len(log):
                size = draw.choice((1, 2, 7, 90))
                recorder.write(log[at:at + size])
                at += size
                time.sleep(0.0002)
            folder = recorder.end_with().folder
            self.assertEqual((info(folder)["dumps"], info(folder)["damaged_dumps"]), (3, 0))
            self.assertEqual(gzip.decompress((folder / "raw.gz").read_bytes()), log)

    def test_it_stops_after_so_many_dumps(self):
        log = workload().log.read_bytes()
        folder = captured(log * 5, "--dumps=2")
        self.assertEqual(gzip.decompress((folder / "raw.gz").read_bytes()), log * 2)
        self.assertEqual(info(folder)["stopped_by"], "--dumps")

    def test_dumps_in_utf_16_are_counted(self):
        text = "\ufeff" + repeated(3).log.read_text().replace("\n", "\r\n")
        for encoding in ("utf-16-le", "utf-16-be"):
            with self.subTest(encoding):
                content = text.encode(encoding)
                recorder = fed(content[:3], "--dumps=2", "--elf", repeated(3).elf)
                recorder.write(content[3:1001])
                recorder.wait_for(received_bytes=1001)
                folder = recorder.end_with(content[1001:]).folder
                self.assertEqual((info(folder)["dumps"], info(folder)["stopped_by"]), (2, "--dumps"))
                self.assertEqual(recorder.raw(), text[:text.rindex("RTRACE:0:")].encode(encoding))
                self.assertEqual(by_name(report(folder, "--strict")["spans"])["loop"]["calls"], 2)

    def test_a_signal_waits_for_the_end_of_a_dump(self):
        log = workload().log.read_bytes()
        recorder = fed(log[:1000])
        recorder.write(log[1000:1100])
        recorder.process.send_signal(signal.SIGINT)
        time.sleep(0.1)
        self.assertIn("is ready", recorder.end_with(log[1100:]).said())
        self.assertEqual(report(recorder.folder)["quality"], "valid")

    def test_max_size(self):
        for content, whole in ((varied().log.read_bytes(), True), (random.Random(1).randbytes(200000), False)):
            folder = captured(content, "--max-size=60K")
            self.assertTrue(40 * 1024 < sum(path.stat().st_size for path in folder.iterdir()) <= 60 * 1024)
            self.assertTrue(content.startswith(gzip.decompress((folder / "raw.gz").read_bytes())))
            self.assertEqual(info(folder)["stopped_by"], "--max-size")
            if whole:
                self.assertEqual(report(folder)["quality"], "valid")

    def test_max_size_ends_text_with_a_whole_line(self):
        draw = random.Random(2)
        folder = captured("".join(line(i, f"C|10|n|{draw.random()}") for i in range(9000)), "--max-size=30K")
        self.assertEqual(gzip.decompress((folder / "raw.gz").read_bytes())[-1:], b"\n")

    def test_a_save_under_way_is_not_one_of_the_dumps(self):
        log = workload().log.read_bytes()
        folder = captured(log[1000:] + log * 2, "--dumps=1")
        self.assertEqual(gzip.decompress((folder / "raw.gz").read_bytes()), log[1000:] + log)

    def test_an_interrupted_writer_may_flush(self):
        recorder = fed(b"early")
        recorder.process.send_signal(signal.SIGINT)
        time.sleep(0.4)
        folder = recorder.end_with(b" late").folder
        self.assertEqual(gzip.decompress((folder / "raw.gz").read_bytes()), b"early late")

    def test_a_failed_source_is_remembered(self):
        folder = scratch() / "run"
        mtrace("record", "-o", folder, "--", "sh", "-c", 'cat "$0"; exit 1', workload().log, status=1)
        self.assertIn("source failed", mtrace("report", folder, "--elf", workload().elf, "--strict", status=3).stderr)

    def test_a_source_that_stops_answering(self):
        folder = scratch() / "run"
        done = mtrace("record", "-o", folder, "--send=save", "--every=100ms", "--duration=4s", "--",
                      "sh", "-c", 'read -r line; cat "$0"; exec sleep 60', workload().log)
        self.assertIn("stopped answering", done.stderr)
        figures = report(folder)
        self.assertEqual(figures["quality"], "degraded")
        self.assertEqual([row["kind"] for row in figures["annotations"]], ["outage"])

    def test_an_outage_in_kernel_text_is_missing(self):
        before = line(1000000, "B|10|work") + line(1000100, "I|10|mark")
        recorder = fed(before.encode())
        folder = recorder.end_with((line(3000100, "I|10|mark") + line(3000200, "E|10|")).encode()).folder
        manifest = json.loads((folder / "manifest.json").read_text())
        manifest["clock_offset_ns"] = 2 * 10**9
        manifest["files"].append({"role": "journal", "name": "journal.jsonl", "bytes": 0, "sha256": ""})
        (folder / "manifest.json").write_text(json.dumps(manifest))
        (folder / "journal.jsonl").write_text('{"kind":"lost","host_ns":0}\n{"kind":"back","host_ns":1000}\n')
        figures = report(folder)
        self.assertEqual((figures["missing_ns"], figures["spans"][0]["total_ns"]), (2 * 10**9, 200000))

    def test_a_reboot_is_said(self):
        before = line(5000 * 10**6, "I|10|mark")
        recorder = fed(before.encode())
        folder = recorder.end_with(line(3 * 10**6, "I|10|mark").encode()).folder
        self.assertEqual(report(folder)["health"]["clock_faults"], 1)

    def test_kernel_text(self):
        text = line(10, "B|10|work") + line(30, "E|10|")
        folder = captured(text)
        self.assertEqual(report(folder)["spans"], report(saved(text))["spans"])
        self.assertEqual(mtrace("hitrace", "filter", folder).stdout, mtrace("hitrace", "filter", saved(text)).stdout)
        self.assertEqual(mtrace("symbolize", folder).stdout, text)


class Derived(unittest.TestCase):
    def same_figures(self, content, *options, folding=(), program=MTRACE):
        """From a file, both captures lay their dumps end to end."""
        path = saved(content)
        raw = captured(b"", path, *options, program=program)
        derived = captured(b"", path, "--keep=derived", *options, *folding, program=program)
        self.assertEqual(info(derived)["received_bytes"], len(content))
        self.assertEqual(sorted(path.name for path in derived.iterdir()), ["SHA256SUMS", "manifest.json", "summary.gz"])
        ours, theirs = (json.loads(run(program, "report", folder, "--format=json", "--callers=leaf").stdout)
                        for folder in (derived, raw))
        self.assertEqual({**ours, "notes": None}, {**theirs, "notes": None})
        for form in ("folded", "callgrind"):
            self.assertEqual(*(run(program, "export", folder, "--format", form).stdout for folder in (derived, raw)))
        return derived

    def test_folded_in_pieces(self):
        for export in ("ram_trace_export", "ram_trace_export_binary"):
            recording = varied(60, export)
            tight = recording.elf.stat().st_size + 90000
            self.same_figures(recording.log.read_bytes(), "--elf", recording.elf, folding=[f"--max-size={tight}"])

    def test_damaged_and_without_names(self):
        draw = random.Random(3)
        lines = varied(60).log.read_bytes().splitlines(keepends=True)
        content = b"".join(text * draw.choices((0, 1, 2), (2, 200, 1))[0] for text in lines)
        self.same_figures(content, folding=["--max-size=90000"])

    def test_utf_16_in_pieces(self):
        text = "\ufeff" + varied(60).log.read_text()
        for encoding in ("utf-16-le", "utf-16-be"):
            self.same_figures(text.encode(encoding), folding=["--max-size=120000"])

    def test_calls_and_overlaps_reach_across_pieces(self):
        for reset, slots in ((0, 1024), (1, 1024), (1, 200)):
            with self.subTest(reset=reset, slots=slots):
                recording = record(ENDLESS, RESET=reset, SLOTS=slots)
                tight = recording.elf.stat().st_size + 40000
                derived = self.same_figures(recording.log.read_bytes(), "--elf", recording.elf,
                                            folding=[f"--max-size={tight}"])
                self.assertGreater(info(derived)["received_bytes"], 4 * 40000)
                spans = by_name(report(derived)["spans"])
                self.assertEqual((spans["server"]["calls"], spans["batch"]["calls"]), (1, 1))
                if slots > 200:
                    self.assertEqual((spans["step"]["calls"], spans["report"]["calls"]), (150 * 20 + 1, 150))
                longest = json_lines("query", derived, "select max(total_ns) ns from slice where name = 'server'")
                self.assertEqual(longest, [{"ns": spans["server"]["total_ns"]}])

    def test_a_long_run(self):
        recording = varied(2500)
        derived = self.same_figures(recording.log.read_bytes(), "--elf", recording.elf, program=SHIPPED)
        self.assertGreater(info(derived)["received_bytes"], 2 * 8 * 2**20)

    def test_the_real_capture(self):
        for path in corpus("").glob("**/*.sys"):
            self.same_figures(path.read_bytes())

    def test_the_slowest_calls_are_whole(self):
        folder = captured(workload().log.read_bytes(), "--elf", workload().elf, "--keep=derived")
        counts = json_lines("query", folder, "select name, count(*) n from slice group by name")
        self.assertEqual({row["name"]: row["n"] for row in counts}, {name: row.calls for name, row in EXPECTED.items()})

        folder = captured(varied().log.read_bytes(), "--elf", varied().elf, "--keep=derived")
        done = mtrace("query", folder, "--format=json",
                      "select a.dur, b.name from slice a join slice b on b.parent_id = a.id where a.name = 'hang'")
        self.assertEqual(json.loads(done.stdout), {"dur": 900003000, "name": "leaf"})
        self.assertIn("only the slowest", done.stderr)
        self.assertIn("[missing]", mtrace("export", folder, "--format=chrome").stdout)
        mtrace("report", folder, "--budget=hang:max<=900ms", status=3)
        mtrace("report", folder, "--budget=leaf:p99<=3us")
        self.assertIn("--keep raw", mtrace("report", folder, "--from=+1ms", status=1).stderr)

    def test_bytes_that_give_no_summary_are_kept(self):
        for content, options in ((b"wrong baud rate\n", ()), (workload().log.read_bytes(), ("--elf", varied().elf))):
            folder = scratch() / "run"
            done = mtrace("record", "-o", folder, "--keep=derived", *options, stdin=content)
            self.assertIn("every byte is kept", done.stderr)
            self.assertEqual(gzip.decompress((folder / "raw.gz").read_bytes()), content)

    def test_a_damaged_summary(self):
        folder = captured(varied(3).log.read_bytes(), "--elf", varied(3).elf, "--keep=derived")
        content = gzip.decompress((folder / "summary.gz").read_bytes())
        draw = random.Random(5)
        for _ in range(30):
            changed = bytearray(content)
            changed[draw.randrange(len(changed))] ^= 1 << draw.randrange(8)
            (folder / "summary.gz").write_bytes(gzip.compress(changed))
            mtrace("export", folder, "--strict", "-o", scratch(), status=(1, 3))


class Folder(unittest.TestCase):
    def test_a_folder_with_content_is_refused(self):
        kept = saved("mine", ".hidden")
        marker = scratch() / "ran"
        done = mtrace("record", "-o", kept.parent, "--", "touch", marker, status=1)
        self.assertIn("already has content", done.stderr)
        self.assertEqual((list(kept.parent.iterdir()), marker.exists()), ([kept], False))
        self.assertIn("already has content",
                      mtrace("capture", "recover", captured(b"x"), "-o", kept.parent, status=1).stderr)
        mtrace("record", "-o", scratch())

    def test_no_output_goes_into_a_capture(self):
        folder = captured(workload().log.read_bytes())
        for command in ("capture info", "capture verify", "report"):
            self.assertIn("is an input", mtrace(*command.split(), folder, "-o", folder / "raw.gz", status=1).stderr)
        mtrace("export", folder, "-o", folder, status=1)
        mtrace("capture", "verify", folder)

    def test_a_failed_start_leaves_nothing(self):
        folder = scratch() / "run"
        for options in ([folder.parent / "no-port"], ["--elf", saved("text")], ["--", folder.parent / "no-program"]):
            mtrace("record", "-o", folder, *options, status=1)
            self.assertFalse(folder.exists())

    def test_verify_names_each_file(self):
        original = captured(workload().log.read_bytes(), "--elf", workload().elf)
        mtrace("capture", "note", original, "still sealed")
        mtrace("capture", "verify", original)
        changes = {"changed": lambda path: path.write_bytes(path.read_bytes().replace(b"e", b"f", 1)),
                   "lost": lambda path: path.unlink(), "added": lambda path: path.touch()}
        for name, state in (("raw.gz", "changed"), ("firmware.elf", "changed"), ("arrivals.jsonl", "lost"),
                            ("SHA256SUMS", "changed"), ("SHA256SUMS", "lost"), (".extra", "added")):
            folder = shutil.copytree(original, scratch() / "run")
            changes[state](folder / name)
            rows = json_lines("capture", "verify", folder, status=1)
            self.assertEqual([row for row in rows if row["state"] != "intact"], [{"file": name, "state": state}])
        manifest = original / "manifest.json"
        manifest.write_text(manifest.read_text().replace('"dumps": 1', '"dumps": 2'))
        self.assertEqual(mtrace("capture", "verify", original, status=1).stdout.split(), ["changed", "manifest.json"])
        self.assertEqual(report(original)["quality"], "degraded")

    def test_a_manifest_cannot_point_outside(self):
        original = captured(workload().log.read_bytes())
        for name in ("../raw.gz", str(original / "raw.gz"), "..", "a/../../raw.gz", "..\\raw.gz", "link"):
            folder = shutil.copytree(original, scratch() / "run")
            shutil.copy(folder / "raw.gz", folder.parent)
            (folder / "link").symlink_to(folder.parent / "raw.gz")
            manifest = folder / "manifest.json"
            manifest.write_text(manifest.read_text().replace('"raw.gz"', json.dumps(name)))
            for command in (["report"], ["symbolize"], ["capture", "verify"], ["capture", "recover", "-o", scratch()]):
                self.assertRegex(mtrace(*command, folder, status=1).stderr, "outside the directory|is a link")

    def test_an_unfinished_capture_names_its_remedy(self):
        recorder = fed(b"RTRA")
        folder = recorder.folder
        self.assertIn("still being recorded", mtrace("report", folder, status=1).stderr)
        recorder.process.kill()
        recorder.process.communicate()
        for command in ("report", "export", "decode", "symbolize", "ffrt-agg", "capture verify"):
            self.assertIn(f"mtrace capture recover {folder} -o", mtrace(*command.split(), folder, status=1).stderr)
        self.assertIn("inside", mtrace("capture", "recover", folder, "-o", folder / "a" / "b", status=1).stderr)

    def test_frozen_samples(self):
        expected = by_name(report(DATA / "ring-v1.log", "--dump=all")["spans"])
        # Both were given that dump twice, and the summary was made when each copy counted.
        for name, copies in (("capture-v1-raw", 1), ("capture-v1-derived", 2)):
            mtrace("capture", "verify", DATA / name)
            figures = report(DATA / name)
            self.assertEqual({row["name"]: (row["calls"], row["total_ns"]) for row in figures["spans"]},
                             {name: (copies * row["calls"], copies * row["total_ns"])
                              for name, row in expected.items()})
            self.assertEqual(sorted(row["kind"] for row in figures["annotations"]), ["phase", "picture", "remark"])

    def test_the_frozen_sample_of_an_unfinished_summary(self):
        """Its recorder was killed after 40 dumps, with a summary of the first ones. In each, one function that never
        returns makes 20 steps and saves, and `control` waits 50 us for `bus`, allocates once and fails to send."""
        folder = scratch() / "recovered"
        mtrace("capture", "recover", DATA / "capture-v1-carry-v1", "-o", folder)
        document = report(folder)
        spans = by_name(document["spans"])
        serve, step, saves = (spans[address]["calls"] for address in ("0x0040153c", "0x00401381", "0x00401476"))
        self.assertEqual((serve, step, saves), (1, 40 * 20, 40))
        self.assertEqual((by_name(document["objects"])["bus"]["wait_ns"], document["heap"]["allocations"],
                          by_name(document["tracks"])["control"]["job"]["count"], document["findings"][0]["count"]),
                         (40 * 50000, 40, 40, 40))

    def test_a_capture_without_raw_bytes_has_no_kernel_records(self):
        for command in ("ffrt-agg", "backtrack", "hitrace parse", "hitrace filter"):
            refusal = mtrace(*command.split(), DATA / "capture-v1-derived", status=1)
            self.assertIn("has no kernel records", refusal.stderr)
