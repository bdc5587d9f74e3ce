"""The advice for a stream that dropped events. The real firmware streams through a simulated link, and then again
with the advice applied."""
import json
import unittest

import scripted
from live import record
from support import mtrace, report, saved

# A tick is a microsecond. The link has a buffer of 512 bytes, and sends RATE bytes a second. A step takes 1 ms, and has
# 2 * (1 + 4 + 20) events; only every EVERY-th step calls ram_trace_stream(). After BURST steps, QUIET ms pass.
FIRMWARE = r"""
static uint64_t sent_until_ns;
RAM_TRACE_QUIET static RamTraceResult_t link(void *context, const uint8_t *data, size_t length)
{
    uint64_t from_ns = sent_until_ns > ticks * 1000 ? sent_until_ns : ticks * 1000;
    uint64_t until_ns = from_ns + length * 1000000000ULL / RATE;
    if (until_ns - ticks * 1000 > 512 * 1000000000ULL / RATE)
        return RAM_TRACE_ERROR_BUSY;
    sent_until_ns = until_ns;
    return print(context, data, length);
}
RAM_TRACE_QUIET static void serve(void)
{
    static unsigned calls;
    if (++calls % EVERY == 0)
        ram_trace_stream(link, NULL, ENCODING);
}
void get_bit(void) { WORK(2); }
void read_word(void) { for (int i = 0; i < 5; i++) get_bit(); WORK(40); }
void control(void) { for (int i = 0; i < 4; i++) read_word(); WORK(800); }
void scenario(void)
{
    for (int step = 1; step <= 4000; step++) {
        control();
        serve();
        for (int i = 0; step % BURST == 0 && i < QUIET; i++) {
            WORK(1000);
            serve();
        }
    }
    ram_trace_stop();
    for (int i = 0; i < 2; i++)
        while (ram_trace_stream(link, NULL, ENCODING) != RAM_TRACE_OK)
            WORK(1000);
}
"""
EVENTS_PER_SECOND = 50_000
EVENTS = 4000 * 50
SLOW = 50_000


def stream(*flags, source=FIRMWARE, **settings):
    defaults = dict(MODE="RAM_TRACE_MODE_STREAM", SLOTS=2048, RATE=SLOW, EVERY=1, BURST=1, QUIET=0,
                    ENCODING="RAM_TRACE_BINARY")
    return scripted.record(source, *flags, **{**defaults, **settings}).args


class LinkAdvice(unittest.TestCase):
    def advice(self, arguments, cause):
        document = report(*arguments)
        self.assertEqual(document["events"] + document["health"]["dropped_events"], EVENTS)
        self.assertEqual(document["stream"]["dropped_events"], document["health"]["dropped_events"])
        self.assertEqual(document["link_advice"]["cause"], cause)
        return document["link_advice"]

    def assert_whole(self, arguments, events=EVENTS):
        document = report(*arguments)
        self.assertEqual((document["events"], document["health"]["dropped_events"], document["link_advice"]),
                         (events, 0, None))

    def assert_near(self, value, expected, share=0.05):
        self.assertAlmostEqual(value, expected, delta=expected * share)

    def test_the_figures(self):
        advice = self.advice(stream(), "slow_link")
        self.assert_near(advice["mean_events_per_second"], EVENTS_PER_SECOND)
        self.assert_near(advice["carried_bytes_per_second"], SLOW)
        event_bytes = stream()[0].stat().st_size / report(*stream())["events"]
        self.assert_near(advice["needed_bytes_per_second"], EVENTS_PER_SECOND * event_bytes * 1.25)
        self.assertEqual(advice["needed_baud"], 10 * advice["needed_bytes_per_second"])
        self.assertEqual((advice["binary_baud"], advice["needed_ring_bytes"]), (None, None))
        doubled = report(*stream(), "--buffer-safety-factor", 2.5)["link_advice"]
        self.assert_near(doubled["needed_baud"], 2 * advice["needed_baud"], 0.001)
        text = mtrace("report", *stream()).stdout
        self.assertIn(f"Use a link of {advice['needed_bytes_per_second']:,} bytes a second "
                      f"({advice['needed_baud']:,} baud)", text)
        self.assertIn(f"    {advice['flag']}\n", text)

    def test_the_advised_speed_ends_the_drops_and_is_not_lavish(self):
        speed = self.advice(stream(), "slow_link")["needed_bytes_per_second"]
        self.assert_whole(stream(RATE=speed))
        self.advice(stream(RATE=speed * 2 // 3), "slow_link")

    def test_the_advised_flag_ends_the_drops(self):
        for rate, names, events in (SLOW, ["get_bit"], 4000 * 10), (20_000, ["get_bit", "read_word"], 4000 * 2):
            with self.subTest(rate):
                advice = self.advice(stream(RATE=rate), "slow_link")
                self.assertEqual([function["name"] for function in advice["functions"]], names)
                self.assertTrue(advice["exclusions_suffice"])
                self.assert_whole(stream(advice["flag"], RATE=rate), events)

    def test_excluding_is_not_enough_if_other_events_fill_the_link(self):
        interrupt = "ram_trace_isr_enter(1); WORK(2); ram_trace_isr_exit();"
        arguments = stream(source=FIRMWARE.replace("WORK(2);", interrupt))
        advice = report(*arguments)["link_advice"]
        self.assertFalse(advice["exclusions_suffice"])
        self.assertIn("is not enough for this link", mtrace("report", *arguments).stdout)

    def test_text_is_advised_to_become_binary(self):
        text = dict(ENCODING="RAM_TRACE_TEXT")
        advice = self.advice(stream(**text), "slow_link")
        self.assertLess(advice["binary_baud"], advice["needed_baud"] * 3 / 4)  # base64 alone adds a third
        self.assert_whole(stream(RATE=advice["needed_bytes_per_second"], **text))
        self.assert_whole(stream(RATE=advice["binary_bytes_per_second"]))
        self.assertIn("binary instead of text", mtrace("report", *stream(**text)).stdout)

    def test_bursts_need_their_own_speed_or_a_larger_ring(self):
        bursts = dict(BURST=200, QUIET=2000)
        advice = self.advice(stream(**bursts), "bursts")
        self.assert_near(advice["peak_events_per_second"], EVENTS_PER_SECOND)
        self.assert_whole(stream(RATE=advice["needed_bytes_per_second"], **bursts))
        self.assert_whole(stream(SLOTS=advice["needed_ring_bytes"] // 8, **bursts))
        self.assertLessEqual(advice["needed_ring_bytes"], 200 * 50 * 8 * 1.25)

    def test_an_idle_link_needs_more_calls_or_a_larger_ring(self):
        fast = dict(RATE=10_000_000, source=FIRMWARE.replace("512 *", "65536 *"))
        advice = self.advice(stream(EVERY=100, **fast), "seldom_sent")
        self.assertEqual(advice["functions"], [])
        self.assert_near(advice["call_every_ns"], 2048 / EVENTS_PER_SECOND / 1.25 * 1e9, 0.1)
        self.assert_whole(stream(EVERY=advice["call_every_ns"] // 1_000_000, **fast))
        self.assert_whole(stream(EVERY=100, SLOTS=advice["needed_ring_bytes"] // 8, **fast))
        text = mtrace("report", *stream(EVERY=100, **fast)).stdout
        self.assertIn("Call ram_trace_stream() at least every", text)
        self.assertNotIn("Use a link", text)

    def test_ring_sizes_are_for_the_true_rate(self):
        sizes = report(*stream(), "--recommend-window-ms", 100)["buffer_advice"]
        self.assert_near(sizes[0]["bytes"], EVENTS_PER_SECOND / 10 * 8 * 1.25)

    def test_blocks_lost_on_the_way_do_not_change_the_rates(self):
        log, *elf = stream()
        content = log.read_bytes()
        advice = report(saved(content[30_000:60_000] + content[120_000:]), *elf)["link_advice"]
        self.assert_near(advice["peak_events_per_second"], EVENTS_PER_SECOND)
        self.assert_near(advice["carried_bytes_per_second"], SLOW, 0.15)

    def test_a_selection_names_no_functions(self):
        advice = report(*stream(), "--to", "+1s")["link_advice"]
        self.assertEqual((advice["functions"], advice["cause"]), ([], "slow_link"))

    def test_saved_reports_and_captures_keep_it(self):
        document = report(*stream())
        path = saved(json.dumps(document), "report.json")
        self.assertEqual(report(path)["link_advice"], document["link_advice"])
        twice = report(path, saved(json.dumps(document), "again.json"))["link_advice"]
        for key in "needed_baud", "flag":
            self.assertEqual(twice[key], document["link_advice"][key])
        for keep in "raw", "derived":
            with self.subTest(keep):
                self.assertEqual(report(record(*stream(), "--keep", keep).folder)["link_advice"],
                                 document["link_advice"])

    def test_a_dump_has_none(self):
        document = report(*scripted.workload(SLOTS=64, MODE="RAM_TRACE_MODE_STOP_WHEN_FULL").args)
        self.assertGreater(document["health"]["dropped_events"], 0)
        self.assertEqual((document["stream"], document["link_advice"]), (None, None))
