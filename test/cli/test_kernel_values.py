"""A timeline is the same whether a record's fields come from its payload, from its text or from an odd format."""
import json
import unittest

import busy_capture
from support import json_lines, mtrace, report, saved


def events(content, *options):
    return json.loads(mtrace("export", "--format=chrome", *options, saved(content)).stdout)["traceEvents"]


def text_of(raw):
    return mtrace("hitrace", "parse", saved(raw)).stdout


class Values(unittest.TestCase):
    def test_the_switches_are_those_that_were_written(self):
        raw, switched_in = busy_capture.capture(1500)
        rows = json_lines("query", saved(raw),
                          "select tid, count(*) n from sched join thread using (utid) group by 1")
        shown = {row["tid"]: row["n"] for row in rows}
        # The first threads were running already.
        for tid, _, _ in busy_capture.TASKS[busy_capture.CPUS:]:
            self.assertEqual(shown.get(tid, 0), switched_in[tid], tid)

    def test_a_payload_and_its_text_give_the_same_events(self):
        for loss_rate in 0, 0.005:
            raw, _ = busy_capture.capture(1500, loss_rate=loss_rate)
            self.assertEqual(events(raw), events(text_of(raw)))

    def test_fields_that_cannot_be_picked_give_the_same_events(self):
        raw, _ = busy_capture.capture(1500, loss_rate=0.005)
        profile = saved("event sched_switch\nevent sched_wakeup\nevent cpu_idle\n", "profile")
        self.assertEqual(events(raw, "--profile", profile), events(raw))

    def test_the_order_of_the_cpus_does_not_matter(self):
        lines = [line for line in text_of(busy_capture.capture(1500)[0]).splitlines(True) if line[0] != "#"]
        by_cpu = sorted(lines, key=lambda line: line.split("[")[1][:3])
        self.assertEqual(report(saved("".join(by_cpu)))["tracks"], report(saved("".join(lines)))["tracks"])
