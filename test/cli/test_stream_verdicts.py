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
