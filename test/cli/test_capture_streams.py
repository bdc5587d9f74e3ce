"""Captures of streams: raw, summarized, recovered, and with the moments in which budgets broke."""
import itertools
import json
import shutil
import subprocess
import unittest

import scripted
from live import Device, Recorder, info, record
from support import DATA, mtrace, report, saved, scratch
from test_ring_cores import STREAM, Kernel, play, player

# A tick is a microsecond. A round takes 1 ms, and the stream is sent after each. `control` waits for
# a mutex that `logger` holds. SLOW(round) is the extra time of its step, which is 20 us otherwise.
FIRMWARE = r"""
#ifndef FORM
#define FORM RAM_TRACE_BINARY
#endif
#ifndef SLOW
#define SLOW(round) 0
#endif
enum { LOGGER = 1, CONTROL, BUS = 9 };
RAM_TRACE_QUIET static void send(void)
{
    for (int i = 0; i < 8; i++)
        ram_trace_stream(print, NULL, FORM);
}
void sense(void) { WORK(5); }
void control_step(int round) {
    sense();
    for (int i = 0; i < SLOW(round) / 5; i++) { sense(); if (i % 100 == 99) send(); }
    WORK(15);
}
void keep_sample(int round) { ram_trace_alloc(4096 + 16 * round, 16); }
void write_log(int round) {
    ram_trace_object_take(BUS, 0); WORK(10);
    ram_trace_task_ready(CONTROL); WORK(2); ram_trace_task_switch(CONTROL); WORK(3);
    ram_trace_task_wait(BUS); ram_trace_task_switch(LOGGER); WORK(30);
    ram_trace_alloc(64, 24); WORK(1); ram_trace_free(64);
    if (round % 50 == 0) keep_sample(round);
    ram_trace_object_give(BUS, 1); ram_trace_task_ready(CONTROL); ram_trace_task_switch(CONTROL);
    control_step(round);
    ram_trace_task_wait(0); ram_trace_task_switch(LOGGER);
}
void serve(void) {
    for (int round = 0; round < ROUNDS; round++) { write_log(round); WORK(934); send(); }
}
void scenario(void) {
    ram_trace_task_name(LOGGER, "logger"); ram_trace_task_priority(LOGGER, 1);
    ram_trace_task_name(CONTROL, "control"); ram_trace_task_priority(CONTROL, 2);
    ram_trace_object_name(BUS, RAM_TRACE_MUTEX, "bus");
    ram_trace_task_switch(CONTROL); ram_trace_task_wait(0); ram_trace_task_switch(LOGGER);
    ram_trace_start(1);
    serve();
    ram_trace_stop();
    for (int i = 0; i < 8; i++) send();
}"""
BUDGET = "control_step:max<=100us"
PLANTED = "(round == 300 ? 200 : round == 9000 ? 30000 : round == 19500 ? 500 : 0)"


def stream(rounds=2000, **settings):
    slow = settings.pop("SLOW", 0)
    return scripted.record(f"#define SLOW(round) ({slow})\n" + FIRMWARE, "-no-pie", ROUNDS=rounds,
                           MODE="RAM_TRACE_MODE_STREAM", **settings)


def capture(recording, *options, status=0):
    return record(recording.log, "--elf", recording.elf, *options, status=status)


def hunt(recording, *options):
    return capture(recording, "--keep=derived", "--budget", BUDGET, *options, status=3).folder


def figures(*arguments):
    """A report without what tells of the input rather than of the run."""
    result = report(*arguments)
    for key in ("input", "annotations", "notes"):
        result.pop(key, None)
    return result


def notes(folder, kind):
    return [note for note in report(folder)["annotations"] if note["kind"] == kind]


def events(*arguments):
    return [json.loads(line) for line in mtrace("decode", *arguments, "--format=json").stdout.splitlines()]


def rows(source, sql):
    return mtrace("query", *source, sql, "--format=csv").stdout.splitlines()[1:]


def calls(result, name):
    return next(row["calls"] for row in result["spans"] if row["name"] == name)


def size(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


class Raw(unittest.TestCase):
    def test_counts_and_format(self):
        for form, name in (("RAM_TRACE_BINARY", "ring-binary"), ("RAM_TRACE_TEXT", "ring")):
            with self.subTest(form):
                recording = stream(FORM=form)
                recorder = capture(recording)
                facts = recorder.info()
                self.assertEqual([facts[key] for key in ("input_format", "streams", "dumps", "lost_blocks")],
                                 [name, 1, 0, 0])
                self.assertEqual(facts["streamed_events"], report(*recording.args)["events"])
                self.assertEqual(figures(recorder.folder), figures(*recording.args))

    def test_lost_blocks_are_counted(self):
        recording = stream(FORM="RAM_TRACE_TEXT")
        lines = scripted.lines_of(recording)
        self.assertEqual(capture(scripted.edited(recording, lines[:100] + lines[103:])).info()["lost_blocks"], 3)

    def test_one_arrival_for_each_stream(self):
        folder = Recorder(stdin=subprocess.PIPE).end_with(2 * stream().log.read_bytes()).folder
        self.assertEqual(info(folder)["streams"], 2)
        self.assertEqual(len((folder / "arrivals.jsonl").read_text().splitlines()), 2)

    def test_a_stream_that_is_joined_late_is_on_the_hosts_clock(self):
        content = stream(20000).log.read_bytes()
        recorder = Recorder(stdin=subprocess.PIPE).end_with(content[-100000:])
        arrival = json.loads((recorder.folder / "arrivals.jsonl").read_text())
        self.assertEqual(report(recorder.folder)["begin_ns"], arrival["host_ns"])

    def test_a_port_stops_at_once_and_gets_its_lines_in_the_middle_of_a_stream(self):
        content = stream().log.read_bytes()[:20000]
        with Device(raw=True) as device, Recorder(device.path, "--send=ping", "--every=20ms",
                                                  "--checkpoint=10ms") as recorder:
            device.read_line()
            device.write(content)
            recorder.wait_for(received_bytes=len(content))
            self.assertIn(b"ping", device.read_line())
            recorder.interrupt()
            self.assertEqual([recorder.info()[key] for key in ("streams", "damaged_dumps")], [1, 0])
            self.assertNotIn("no trace", recorder.said())

    def test_dumps_counts_the_end_of_a_stream(self):
        content = stream().log.read_bytes()
        recorder = record(saved(2 * content, "two.bin"), "--dumps=1")
        self.assertEqual(recorder.raw(), content)

    def test_max_size_stops_between_blocks(self):
        recording = stream()
        recorder = capture(recording, f"--max-size={recording.elf.stat().st_size + 20000}")
        self.assertLessEqual(size(recorder.folder), recording.elf.stat().st_size + 20000)
        self.assertEqual(recorder.info()["stopped_by"], "--max-size")
        self.assertTrue(recording.log.read_bytes()[len(recorder.raw()):].startswith(b"\xb7R"))


class Derived(unittest.TestCase):
    def test_report_equals_that_of_the_bytes(self):
        for form in ("RAM_TRACE_BINARY", "RAM_TRACE_TEXT"):
            with self.subTest(form):
                recording = stream(FORM=form)
                expected = figures(*recording.args)
                self.assertTrue(expected["findings"] and expected["objects"] and expected["heap"]["live_bytes"])
                folder = capture(recording, "--keep=derived").folder
                self.assertEqual([file["role"] for file in info(folder)["files"]], ["summary"])
                self.assertEqual(figures(folder), expected)

    def test_snapshots_keep_it_within_its_size_and_change_nothing(self):
        recording = stream(20000)
        limit = recording.elf.stat().st_size + 40000
        self.assertEqual(capture(recording, f"--max-size={limit}").info()["stopped_by"], "--max-size")
        recorder = capture(recording, "--keep=derived", f"--max-size={limit}")
        self.assertEqual(recorder.info()["stopped_by"], "the end of input")
        self.assertEqual(figures(recorder.folder), figures(*recording.args))

    def test_recovery_after_a_kill(self):
        recording = stream(20000, SLOW=PLANTED)
        content = recording.log.read_bytes()
        content = content[:len(content) * 3 // 4]
        with Recorder("--keep=derived", "--elf", recording.elf, "--budget", BUDGET, "--checkpoint=10ms",
                      stdin=subprocess.PIPE) as recorder:
            recorder.write(content[:-50000])
            recorder.wait_for(moments=2)
            recorder.write(content[-50000:])
            recorder.wait_for(received_bytes=len(content))
        folder = scratch() / "recovered"
        mtrace("capture", "recover", recorder.folder, "-o", folder)
        mtrace("capture", "verify", folder)
        self.assertEqual(len(notes(folder, "phase")), 2)
        whole, recovered = report("-", "--elf", recording.elf, stdin=content), report(folder)
        self.assertEqual(recovered["duration_ns"], whole["duration_ns"])
        # Only the rounds up to the next sync block are lost, and their time is missing.
        lost = calls(whole, "control_step") - calls(recovered, "control_step")
        self.assertIn(lost, range(200))
        self.assertAlmostEqual(recovered["missing_ns"] / 1e6, lost, delta=1.5)
        self.assertNotIn("joined", " ".join(recovered["notes"]))


class Moments(unittest.TestCase):
    def test_three_slow_calls(self):
        recording = stream(20000, SLOW=PLANTED)
        folder = hunt(recording)
        self.assertLess(size(folder), recording.log.stat().st_size / 20)
        self.assertEqual([info(folder)[key] for key in ("moments", "broken_limits")], [3, 3])
        self.assertEqual(figures(folder), figures(*recording.args))

        slow = "select ts, dur from slice where name = 'control_step' and dur > 100000"
        planted = [[int(word) for word in row.split(",")] for row in rows(recording.args, slow)]
        self.assertEqual([dur for _, dur in planted], [220000, 30020000, 520000])
        self.assertEqual(rows([folder], slow), rows(recording.args, slow))
        marks = notes(folder, "remark")
        self.assertEqual([mark["ts_ns"] for mark in marks], [ts for ts, _ in planted])
        self.assertTrue(all(BUDGET in mark["text"] for mark in marks))

        moments = [(note["ts_ns"], note["ts_ns"] + note["dur_ns"]) for note in notes(folder, "phase")]
        self.assertEqual(moments, [(ts - max(dur, 10**7), ts + dur + max(dur, 10**7)) for ts, dur in planted])
        keys = ("ts_ns", "kind", "track", "name")
        expected = [[event.get(key) for key in keys] for event in events(*recording.args)
                    if any(start <= event["ts_ns"] <= end for start, end in moments)]
        listed = events(folder)
        self.assertEqual([[event.get(key) for key in keys] for event in listed if event["kind"] != "gap"], expected)
        self.assertEqual(sum(event["kind"] == "gap" for event in listed), 4)

    def test_a_range_is_measured_as_in_the_stream(self):
        recording = stream(20000, SLOW=PLANTED)
        folder = hunt(recording)
        for note in notes(folder, "phase"):
            window = (f"--from={note['ts_ns'] + 1020000}ns", f"--to={note['ts_ns'] + note['dur_ns'] - 1000}ns")
            kept, whole = report(folder, *window), report(*recording.args, *window)
            for key in ("spans", "tracks", "objects", "heap", "duration_ns", "missing_ns"):
                self.assertEqual(kept[key], whole[key], key)
        self.assertEqual(calls(report(folder, "--phase=moment 1"), "control_step"), 21)
        self.assertIn("--phase", mtrace("report", folder, "--focus=sense", status=1).stderr)

    def test_exports_have_the_marks_and_the_whole_run(self):
        recording = stream(20000, SLOW=PLANTED)
        folder, output = hunt(recording), scratch() / "out"
        mtrace("export", folder, "-o", output)
        self.assertIn("BROKEN by a call of 220", (output / "trace.report.txt").read_text())
        # Each mark is there once for Perfetto, and once among the events that mtrace reads back.
        self.assertEqual(mtrace("export", folder, "--format=perfetto", text=False).stdout.count(b"BROKEN by"), 2 * 3)
        self.assertEqual(mtrace("export", folder, "--format=chrome").stdout.count("BROKEN by"), 3)
        self.assertEqual(mtrace("decode", folder).stderr.count("BROKEN by"), 3)
        self.assertEqual(mtrace("export", folder, "--format=folded").stdout,
                         mtrace("export", *recording.args, "--format=folded").stdout)

    def test_the_first_and_the_worst_are_kept(self):
        # 40 slow calls, of which the 20th is the slowest and the first is the fastest.
        folder = hunt(stream(4000, SLOW="(round % 100 == 50 ? 2100 - abs(round - 1950) + (round > 1950) * 5 : 0) "
                                        "* (round < 3900) + (round == 3950) * 300"))
        self.assertEqual([info(folder)[key] for key in ("moments", "broken_limits")], [16, 40])
        kept = rows([folder], "select dur / 1000 - 20 from slice where name = 'control_step' and dur > 100000")
        self.assertEqual([int(row) for row in kept], [200, *range(1400, 2101, 100), *range(2005, 1404, -100)])
        self.assertIn("24 of the 40 cases", mtrace("report", folder).stderr)

    def test_calls_close_together_share_a_moment(self):
        recording = stream(SLOW="(round == 500 || round == 505 ? 200 : round == 530 ? 40000 : 0)")
        folder = hunt(recording)
        moment, = notes(folder, "phase")
        self.assertEqual(len(notes(folder, "remark")), 3)
        inside = (f"select ts, dur, name from slice where ts > {moment['ts_ns']} "
                  f"and ts + dur < {moment['ts_ns'] + moment['dur_ns']} order by ts, depth")
        self.assertEqual(rows([folder], inside), rows(recording.args, inside))

    def test_a_call_too_long_to_keep_has_its_start_and_its_end(self):
        folder = hunt(stream(SLOW="(round == 500) * 500000"))
        start, end = notes(folder, "remark")
        self.assertIn("still open", start["text"])
        self.assertIn("took 500", end["text"])
        self.assertEqual([info(folder)[key] for key in ("moments", "broken_limits")], [2, 1])

    def test_dumps(self):
        recording = scripted.record(
            scripted.WORKLOAD + "void control_step(int i) { WORK(i == 3 ? 300 : 20); }\n"
            "void scenario(void) { for (int i = 0; i < 6; i++) {"
            " ram_trace_start(1); for (int k = 0; k < 3; k++) loop(); control_step(i); loop(); SAVE(); } }")
        folder = hunt(recording)
        slow = "select ts, dur from slice where name = 'control_step' and dur > 100000"
        self.assertEqual(rows([folder], slow), rows([*recording.args, "--dump=all"], slow))
        self.assertEqual(report(folder)["spans"], report(*recording.args, "--dump=all")["spans"])

    def test_frozen_sample(self):
        folder = shutil.copytree(DATA / "capture-v1-moments", scratch() / "capture")
        mtrace("capture", "verify", folder)
        self.assertEqual(calls(report(folder), "control_step"), 2000)
        self.assertEqual(rows([folder], "select dur from slice where name = 'control_step' and dur > 100000"),
                         ["220000", "520000"])


class SeveralCores(unittest.TestCase):
    def recording(self, seed, cores, slots=None):
        kernel = Kernel(seed, cores, 4000)
        sends = [range(50, kernel.now, 50 if slots is None else 400)] * cores
        script = kernel.script(slots, STREAM, sends, one_tracer=True)
        log = saved(play(player(cores), script), "serial.log")
        return scripted.Recording(log, player(cores), (log, "--elf", player(cores)))

    def test_the_report_equals_that_of_the_bytes(self):
        for seed, cores in enumerate((1, 2, 3)):
            with self.subTest(cores=cores):
                recording = self.recording(seed, cores)
                recorder = capture(recording, "--keep=derived")
                self.assertEqual(recorder.info()["streams"], 1)
                self.assertEqual(figures(recorder.folder), figures(*recording.args))

    def test_a_moment_has_all_events_with_and_without_losses(self):
        for seed, (cores, slots) in enumerate(((1, None), (2, None), (1, [128]), (3, [256]))):
            with self.subTest(cores=cores, slots=slots):
                recording = self.recording(seed, cores, slots)
                folder = capture(recording, "--keep=derived", "--budget=f*:max<=40us", status=3).folder
                everything = ("--from=+0s", "--to=+1s")
                kept, whole = report(folder, *everything), report(folder)
                for row in kept["spans"] + whole["spans"]:  # this depends on whether a range was given
                    del row["partial_period_ns"]
                for key in ("spans", "tracks", "objects", "missing_ns", "partly_missing_ns"):
                    self.assertEqual(kept[key], whole[key], key)
                if not slots:
                    slices = "select ts, dur, name from slice where name like 'f%' order by ts, name"
                    self.assertEqual(rows([folder], slices), rows(recording.args, slices))

    def test_interleaved_dumps_are_whole(self):
        script = Kernel(0, 3).script(one_tracer=True)
        lines = play(player(3), script).splitlines(keepends=True)
        starts = [at for at, line in enumerate(lines) if line.startswith("RTRACE:0:")]
        dumps = [lines[start:end] for start, end in zip(starts, [*starts[1:], None])]
        mixed = "".join("".join(together) for together in itertools.zip_longest(*dumps, fillvalue=""))
        facts = record(saved(mixed, "serial.log")).info()
        self.assertEqual((facts["dumps"], facts["damaged_dumps"]), (3, 0))
