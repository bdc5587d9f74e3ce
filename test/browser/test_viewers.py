"""Our files in Chromium: in the real Speedscope, and the flame graph's own script."""
import re
import unittest

import scripted
from chromium import MARKUP, drive
from scripted import DURATION_NS, EXPECTED
from support import mtrace, scratch

GRAPH_WIDTH = 1168
UNITS_NS = {"": 1, "ns": 1, "µs": 1000, "ms": 1000000}


def exported(recording, name, file_name):
    path = scratch() / file_name
    mtrace("export", *recording.args, "--format", name, "-o", path)
    return str(path)


class Speedscope(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        whole = scripted.workload()
        lines = scripted.lines_of(whole)
        del lines[len(lines) // 2]
        empty = scripted.record("void scenario(void) { SAVE(); }")
        cls.shown = drive("speedscope", {
            "speedscope": exported(whole, "speedscope", "trace.speedscope.json"),
            "chrome": exported(whole, "chrome", "trace.json"),
            "folded": exported(whole, "folded", "trace.folded"),
            "callgrind": exported(whole, "callgrind", "trace.callgrind"),
            "damaged": exported(scripted.edited(whole, lines), "speedscope", "a.speedscope.json"),
            "empty": exported(empty, "speedscope", "a.speedscope.json"),
        })

    @staticmethod
    def read(cell):
        """A time as Speedscope shows it, and how far its rounding can be off."""
        number, unit = re.match(r"([\d,.]+)(\w*) ", cell).groups()
        return float(number.replace(",", "")) * UNITS_NS[unit], UNITS_NS[unit] * 0.00501

    def test_totals_and_self_times_agree(self):
        for name in "speedscope", "chrome", "folded", "callgrind":
            for function, expected in EXPECTED.items():
                with self.subTest(name=name, function=function):
                    for cell, wanted in zip(self.shown[name]["rows"][function], expected[1:]):
                        value, rounding = self.read(cell)
                        self.assertAlmostEqual(value, wanted, delta=rounding)

    def test_the_title_gives_time_basis_and_quality(self):
        self.assertIn("serial.log (wall time, valid, 0 estimated calls)",
                      self.shown["speedscope"]["title"])
        self.assertIn("degraded", self.shown["damaged"]["title"])

    def test_missing_time_is_a_frame_of_its_own(self):
        rows = self.shown["damaged"]["rows"]
        (missing, error), (loop, other) = (self.read(rows[name][0])
                                           for name in ("[missing]", "loop"))
        self.assertGreater(missing, error + other)
        self.assertAlmostEqual(missing + loop, DURATION_NS, delta=error + other)

    def test_an_empty_trace_opens(self):
        self.assertIn("missing", self.shown["empty"]["title"])
        self.assertEqual(self.shown["empty"]["rows"], {})


class FlameGraph(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        graph = exported(scripted.workload(), "flamegraph", "graph.svg")
        markup = scripted.record(
            f'void scenario(void) {{ {{ RAM_TRACE_SPAN("{MARKUP}", NULL); WORK(1); }} SAVE(); }}')
        zoom = ["click", '[data-name="filter"]']
        signatures = scratch() / "signatures.svg"
        mtrace("export", "--format=flamegraph", "-o", signatures,
               stdin="t;void space::Box<a::b>::resize(long) 9\nt;space::a_very_long_own_name() 9\n"
                     "t;a::b(unsigned long, int) 9\nt;\u7a7a\u95f4\u7a7a\u95f4\u7a7a::r\u00e9duire() 9\nt;z 64\n")
        cls.shown = drive("flamegraph", {
            "zoom": {"file": graph, "steps": [zoom, ["click", "#reset"]]},
            "search": {"file": graph, "steps": [["press", "/"], ["type", "DESC"], zoom,
                                                ["press", "Escape"]]},
            "markup": {"file": exported(markup, "flamegraph", "graph.svg"),
                       "steps": [["click", ".call"]]},
            "labels": {"file": signatures, "steps": [["click", ".track"], ["click", "#reset"]]},
        })

    def test_the_script_shortens_labels_as_they_were_drawn(self):
        first, _, reset = ([frame["label"] for frame in state["frames"]] for state in self.shown["labels"])
        self.assertIn("\u2026::b>::resize", first)
        self.assertEqual(reset, first)

    def test_zoom_and_reset(self):
        first, zoomed, reset = self.shown["zoom"]
        widths = {frame["name"]: frame["width"] for frame in zoomed["frames"]}
        self.assertEqual(widths, {"all": GRAPH_WIDTH, "main": GRAPH_WIDTH, "loop": GRAPH_WIDTH,
                                  "step": GRAPH_WIDTH, "filter": GRAPH_WIDTH,
                                  "leaf": GRAPH_WIDTH / 2})
        self.assertIn("40 calls", zoomed["details"])
        self.assertEqual(reset["frames"], first["frames"])

    def test_widths_are_shares_and_labels_fit(self):
        frames = self.shown["zoom"][0]["frames"]
        [rare] = [frame for frame in frames if frame["name"] == "rare"]
        self.assertAlmostEqual(rare["width"], GRAPH_WIDTH * EXPECTED["rare"].total_ns / DURATION_NS,
                               delta=0.01)
        self.assertEqual([frame for frame in frames if frame["overflow"]], [])

    def test_search_counts_recursion_once(self):
        first, _, found, _, cleared = self.shown["search"]
        self.assertEqual([frame["name"] for frame in found["frames"] if frame["match"]],
                         ["descend"] * 3)
        self.assertIn(f"{100 * EXPECTED['descend'].total_ns / DURATION_NS:.2f}%", found["matched"])
        self.assertEqual((cleared["frames"], cleared["matched"]), (first["frames"], ""))

    def test_markup_in_a_name_stays_text(self):
        for state in self.shown["markup"]:
            self.assertEqual(state["frames"][-1]["label"], MARKUP)
            self.assertNotIn("img", state["tags"])
