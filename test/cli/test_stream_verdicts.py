"""What the gates and the live analysis make of streams that overflow, break off or restart."""
import unittest

import streamed
from live import record
from streamed import SYNC, blocks_of, changed, sent
from support import by_name, mtrace, report, saved

# The ring overflows in every hundred rounds, unless EVERY is small.
SOURCE = r"""
void leaf(void) { WORK(100); }
void work(void) { WORK(10); leaf(); WORK(10); leaf(); WORK(10); }
void scenario(void) {
    for (int i = 0; i < ROUNDS; i++) { work(); WORK(770); if (i % EVERY == EVERY - 1) SEND(); }
    FINISH();
}"""


def overflowing():
    return streamed.record(SOURCE, ROUNDS=20000, EVERY=100, SLOTS=256)


class Overflows(unittest.TestCase):
    def test_a_derived_capture_has_the_times_of_the_raw_bytes(self):
        recording = overflowing()
        folder = record(recording.log, "--elf", recording.elf, "--keep=derived").folder
        derived, raw = (by_name(report(*args)["spans"])["leaf"] for args in ([folder], recording.args))
        self.assertEqual((derived["calls"], derived["total_ns"]), (raw["calls"], raw["total_ns"]))
        self.assertLessEqual(derived["total_ns"], derived["calls"] * 100000)

    def test_the_dropped_events_are_given_once(self):
        dropped = report(*overflowing().args)["health"]["dropped_events"]
        done = mtrace("decode", *overflowing().args)
        self.assertEqual(done.stderr.count("the device dropped"), 1)
        self.assertIn(f"the device dropped {dropped:,} events", done.stderr)


class Parts(unittest.TestCase):
    def setUp(self):
        self.recording = streamed.record(SOURCE, ROUNDS=2000, EVERY=5)
        self.blocks = blocks_of(self.recording)
        self.middle = next(block.index for block in self.blocks[60:] if block.type == SYNC)

    def test_a_stream_that_breaks_off_is_not_the_whole_run(self):
        cut = sent(self.recording, self.blocks[:self.middle])
        folder = record(cut.log, "--elf", cut.elf, "--keep=derived").folder
        document = saved(mtrace("report", *cut.args, "--format=json", text=False).stdout, "report.json")
        exported = saved(mtrace("export", *cut.args, "--format=chrome", text=False).stdout, "trace.json")
        for args in (cut.args, [folder], [document], [exported]):
            with self.subTest(args[0]):
                result = report(*args, "--strict")
                self.assertEqual((result["quality"], result["coverage"]["whole"]), ("valid", False))
                said = mtrace("report", *args, "--whole", status=3).stderr
                self.assertRegex(said, r"only up to where the stream breaks off.*ram_trace_stop")

    def test_restarts_are_counted_and_fail_strict(self):
        for step in (0, 1):
            runs = [self.blocks[:self.middle]] * 2 + [self.blocks]
            args = sent(self.recording, [changed(block, id=block.id ^ step * number)
                                         for number, run in enumerate(runs) for block in run]).args
            self.assertEqual(report(*args)["health"]["restarts"], 2)
            done = mtrace("report", *args, "--strict", status=3)
            self.assertIn("restart 2: the stream breaks off at", done.stdout + done.stderr)
        self.assertEqual(report(*sent(self.recording, self.blocks * 2).args, "--strict")["health"]["restarts"], 0)

    def test_a_late_join_is_not_blamed_on_the_buffer(self):
        done = mtrace("report", *sent(self.recording, self.blocks[self.middle:]).args, "--whole", status=3)
        self.assertIn("before the stream was joined", done.stderr)
        self.assertNotRegex(done.stdout + done.stderr, "overwritten|larger buffer")
