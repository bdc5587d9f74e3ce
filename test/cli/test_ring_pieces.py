"""A stream is read in pieces, and gives the events that one dump gives. Through a pipe, `decode` takes a piece
for each block, so the times at which the stream is sent decide where it is cut."""
import unittest

from support import json_lines
from test_ring_cores import STREAM, Kernel, actions_of, play, player, setUpModule  # noqa: F401


def decoded(actions, cores=1):
    return json_lines("decode", "--elf", player(cores), stdin=play(player(cores), actions).encode())


def measured(events):
    """What is inferred depends on how far the reader looks ahead."""
    keys = "ts_ns", "track", "kind", "name", "dur_ns", "args"
    return [[event.get(key) for key in keys if key != "dur_ns" or event["kind"] == "end"]
            for event in events if event["ts_ns"] >= 200000]


def streamed(script):
    return decoded(actions_of(f"0 mode {STREAM}, 0 ring 256, 0 start 1, {script}, 99 stop, 99 send"))


class Pieces(unittest.TestCase):
    def test_any_cuts_give_the_events_of_one_dump(self):
        for seed in range(6):
            with self.subTest(seed=seed):
                cores = 1 + seed % 2
                kernel = Kernel(seed, cores)
                cuts = [0, *sorted(kernel.random.sample(range(kernel.now), 20 + 100 * (seed // 2)))]
                whole = measured(decoded(kernel.script(one_tracer=True), cores) if cores == 1 else
                                 decoded(kernel.script([8192], STREAM, [[0, 1]], True), cores))
                self.assertGreater(len(whole), 800)
                self.assertEqual(measured(decoded(kernel.script([8192], STREAM, [cuts], True), cores)), whole)

    def test_a_late_name_renames_its_track(self):
        events = streamed("0 switch 1, 1 enter 0, 2 send, 3 tick, 4 send, 5 task 1, 6 send, 7 tick, 8 send, 9 exit 0")
        self.assertEqual([(event["track"], event["dur_ns"], event["quality"])
                          for event in events if event["kind"] == "end"], [("t1", 8000, "valid")])

    def test_the_next_task_with_an_id_gets_a_track_of_its_own(self):
        events = streamed("0 task 1, 0 switch 1, 2 send, 3 end 1, 4 send, 5 switch 2, 6 send, 7 other 1,"
                          "8 send, 9 switch 1, 10 enter 1, 11 send, 12 exit 1")
        self.assertEqual([(event["track"], event["name"], event["dur_ns"])
                          for event in events if event["kind"] == "end"], [("other1", "f1", 2000)])
