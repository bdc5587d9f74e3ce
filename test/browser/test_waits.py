"""Findings, task states and holds on trace.html, in Chromium. The times are those of planted.py."""
import functools
import unittest

import planted
import scripted
from chromium import drive
from kernel import disk_read
from support import mtrace, report, scratch

# A firmware's names are short.
TAG = "<img src=x>"


def page_of(source):
    path = scratch() / "trace.html"
    mtrace("export", *source, "--format=html", "-o", path)
    return path


def keep(label):
    return ["keep", label, "state"]


def follow(number):
    return ["viewAfter", "click", f"#finding-list li:nth-child({number}) a"]


@functools.cache
def shown():
    steps = {
        "planted": (planted.inversion(), [
            keep("first"), ["findView"], ["pick", "held by logger", 0.5], keep("hold"),
            ["pick", "ready", 0.5], keep("ready"), ["hover", "blocked on bus", 0.5], keep("tip"),
            follow(2), keep("full"), follow(1), keep("inversion")]),
        "markup": (planted.inversion(TAG, TAG), [["findView"], ["pick", f"blocked on {TAG}", 0.5], keep("wait")]),
        "kernel": ([disk_read()], [keep("first"), ["findView"], ["hoverThin", "blocked", 0.4], keep("blocked"),
                                   ["hoverThin", "runnable", 0.95], keep("runnable")]),
        "plain": (scripted.workload().args, [keep("first")]),
    }
    return drive("page", {key: {"file": page_of(source), "steps": steps} for key, (source, steps) in steps.items()},
                 "browser/page.js")


class Waits(unittest.TestCase):
    def assert_details(self, state, expected):
        self.assertEqual({term: state["details"].get(term) for term in expected}, expected)

    def test_the_findings_are_those_of_the_report(self):
        self.assertEqual(shown()["planted"]["first"]["findings"],
                         [finding["text"] for finding in report(*planted.inversion())["findings"]])
        self.assertIn("findings", shown()["planted"]["first"]["visible"])
        self.assertNotIn("findings", shown()["plain"]["first"]["visible"])

    def test_a_finding_leads_to_its_time(self):
        full, inversion = (shown()["planted"][label] for label in ("full", "inversion"))
        self.assertEqual(full["fragment"]["view"], "6720000_6880000")
        self.assert_details(full, {"Track": "rx", "Sender": "control"})
        self.assert_details(inversion, {"Track": "control", "Length": "6.390 ms", "Object": "bus"})

    def test_a_kernels_wait_names_its_waker_and_reason(self):
        self.assertEqual(shown()["kernel"]["blocked"]["text"]["#tip"],
                         "blocked\n40.000 µs\nIn function: load\nWoken by: IRQ 7 (disk) on CPU 0\n"
                         "In kernel function: read_page+0x10/0x40\nWaits for I/O: yes")
        self.assertIn("Woken by: t11", shown()["kernel"]["runnable"]["text"]["#tip"])

    def test_a_kernels_interrupt_is_not_in_the_flame_graph(self):
        frames = [name for name, _ in shown()["kernel"]["first"]["frames"]]
        self.assertIn("spin", frames)
        self.assertEqual([name for name in frames if "disk" in name], [])

    def test_a_wait_names_its_object_function_and_waker(self):
        self.assertEqual(shown()["planted"]["tip"]["text"]["#tip"],
                         "blocked on bus\n6.390 ms\nIn function: read_sensor\nWoken by: logger")
        self.assert_details(shown()["planted"]["ready"],
                            {"Track": "logger", "Length": "6.000 ms", "In function": "flash_write"})

    def test_a_hold_names_its_function(self):
        self.assert_details(shown()["planted"]["hold"],
                            {"Track": "bus", "Length": "6.470 ms", "In function": "flash_write"})

    def test_names_stay_text(self):
        wait = shown()["markup"]["wait"]
        self.assert_details(wait, {"Object": TAG, "Woken by": TAG})
        self.assertIn(TAG, wait["findings"][0])
        self.assertEqual(wait["images"], [])
