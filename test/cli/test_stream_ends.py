"""Streams that end during a drop, or whose firmware calls ram_trace_stream() too seldom."""
import unittest

import streamed
from support import mtrace, report

# A tick is a microsecond. A step takes 1 ms and makes 2 events. The link sends RATE bytes a second, or any number if
# that is 0. The firmware pauses for AFTER ticks after the stop, and drains the ring only with DRAIN.
FIRMWARE = r"""
RAM_TRACE_QUIET static RamTraceResult_t link(void *context, const uint8_t *data, size_t length)
{
#if RATE
    static uint64_t free_at;
    if (free_at > ticks + 2000)
        return RAM_TRACE_ERROR_BUSY;
    free_at = (free_at > ticks ? free_at : ticks) + length * 1000000 / RATE;
#endif
    return print(context, data, length);
}
void step(void) { WORK(1000); }
void scenario(void)
{
    for (int i = 1; i <= 4000; i++) {
        step();
        if (i % EVERY == 0)
            ram_trace_stream(link, NULL, ENCODING);
    }
    ram_trace_stop();
    WORK(AFTER);
    while (DRAIN && ram_trace_stream(link, NULL, ENCODING) != RAM_TRACE_OK)
        WORK(100);
}
"""
EVENTS = 8000
NEVER = 5000
WRAPS = "may be longer by whole wraps"


def stream(**settings):
    return streamed.record(FIRMWARE, **{**dict(SLOTS=64, RATE=0, EVERY=1, AFTER=0, DRAIN=1), **settings}).args


class StreamEnds(unittest.TestCase):
    def test_a_drop_is_told_ahead_of_the_backlog(self):
        arguments = stream(RATE=1000, SLOTS=2048, DRAIN=0)
        document = report(*arguments)
        self.assertLess(document["events"], 2048)
        self.assertIn("Health: degraded", mtrace("report", *arguments).stdout)
        # The ring is full after 1.2 s, and the link tells of the drop about once a second.
        self.assertTrue(3000 < document["health"]["dropped_events"] < EVENTS - 2048, document["health"])
        self.assertEqual(document["stream"]["dropped_events"], document["health"]["dropped_events"])
        self.assertEqual(document["link_advice"]["cause"], "slow_link")
        self.assertAlmostEqual(document["link_advice"]["peak_events_per_second"], 2000, delta=20)

    def test_a_drop_that_was_told_ahead_is_counted_once(self):
        document = report(*stream(RATE=1000, SLOTS=2048))
        self.assertEqual(document["events"] + document["health"]["dropped_events"], EVENTS)
        self.assertAlmostEqual(document["stream"]["duration_ns"], 4e9, delta=1e6)
        self.assertAlmostEqual(document["link_advice"]["carried_bytes_per_second"], 1000, delta=50)

    def test_a_stream_ends_at_the_stop(self):
        for every in NEVER, 300:
            with self.subTest(every):
                arguments = stream(EVERY=every, AFTER=3_000_000)
                document = report(*arguments)
                self.assertAlmostEqual(document["duration_ns"], 4e9, delta=1e4)
                self.assertEqual(document["link_advice"]["mean_events_per_second"], 2000)
                self.assertEqual(document["link_advice"]["cause"], "seldom_sent")
                self.assertNotIn(WRAPS, mtrace("report", *arguments).stdout)

    def test_the_stop_is_kept_by_a_tracer_that_can_recover(self):
        source = FIRMWARE.replace("    WORK(AFTER);", "    WORK(AFTER);\n    ram_trace_stop();")
        recording = streamed.record(source, pair_flags=("-DRAM_TRACE_NOINIT=1",), SLOTS=64, RATE=0, EVERY=NEVER,
                                    AFTER=3_000_000, DRAIN=1)
        self.assertAlmostEqual(report(*recording.args)["duration_ns"], 4e9, delta=1e4)

    def test_calls_more_than_a_wrap_apart(self):
        for every in NEVER, 200:
            with self.subTest(every):
                arguments = stream(EVERY=every, BITS=16)
                self.assertEqual(report(*arguments)["link_advice"]["cause"], "seldom_sent")
                self.assertIn(WRAPS, mtrace("report", *arguments).stdout)

    def test_frequent_calls_count_the_wraps_of_a_drop(self):
        arguments = stream(RATE=1000, BITS=16)
        self.assertAlmostEqual(report(*arguments)["duration_ns"], 4e9, delta=1e4)
        self.assertNotIn(WRAPS, mtrace("report", *arguments).stdout)
