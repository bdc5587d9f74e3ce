"""Shapes that would take minutes if the pairing or the Chrome reader searched a stack or a list for each event."""
import json
import unittest

from support import SHIPPED, run, saved

DEPTH, STRAYS = 60000, 400000


def health_and_calls(events):
    done = run(SHIPPED, "report", "--format=json", saved(json.dumps(events)), timeout=60)
    figures = json.loads(done.stdout)
    return figures["health"], sum(row["calls"] for row in figures["spans"])


def event(phase, name, ts, **others):
    return {"ph": phase, "name": name, "ts": ts, "pid": 1, "tid": 1, **others}


class Growth(unittest.TestCase):
    def test_stray_ends_in_a_deep_stack(self):
        deep = [event("B", "deep", at) for at in range(DEPTH)]
        strays = [event("E", "stray", DEPTH + at) for at in range(STRAYS)]
        for first in event("B", "stray", 0, tid=2), event("X", "before", -2, dur=1):
            health, calls = health_and_calls([first, *deep, *strays])
            self.assertEqual((health["unmatched_ends"], calls), (STRAYS, DEPTH + 1))

    def test_spans_that_all_overlap(self):
        health, calls = health_and_calls([event("X", "stair", at, dur=10 ** 6) for at in range(150000)])
        self.assertEqual((health["overlapping_spans"], calls), (149999, 150000))
