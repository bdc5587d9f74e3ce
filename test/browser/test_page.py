"""trace.html in Chromium. Figures come from arithmetic, or from `mtrace report` for the same range.
MTRACE_SEED gives other traces and ranges, and MTRACE_RANGES more of them."""
import csv
import functools
import io
import json
import os
import re
import unittest

import seeded
import scripted
from chromium import MARKUP, visits
from kernel import line, switch
from scripted import DURATION_NS, EXPECTED
from support import DATA, MTRACE, SHIPPED, corpus, mtrace, run, saved, scratch

SEED = int(os.environ.get("MTRACE_SEED", 1))
RANGES = int(os.environ.get("MTRACE_RANGES", 30))
# The pointer is placed to a pixel, of about a thousand.
PIXEL_NS = DURATION_NS / 1000
LONG_TURNS = 210_000

# `frame` runs on thread 11 for 0-30 and 60-100 us, then for 110-120 and 130-330.
SCHEDULED = [(0, "B|10|H:frame|I30|pass=2,why=resize"), (30, (11, 0)), (60, (0, 11)), (100, "E|10|I30"),
             (110, "B|10|H:frame"), (120, "E|10"), (130, "B|10|H:frame"), (330, "E|10")]


def page_of(*source, program=MTRACE):
    path = scratch() / "trace.html"
    run(program, "export", *source, "--format=html", "-o", path)
    return path


def cells(text):
    """The heading, and the rows in order of name."""
    heading, *rows = csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""))
    return [heading, *sorted(rows)]


def reported(*arguments):
    return cells(run(SHIPPED, "report", "--format=csv", *arguments).stdout)


def state(label):
    return ["keep", label, "state"]


def view(label, *step):
    return ["keep", label, "viewAfter", *step]


def download(label):
    return ["keep", label, "download"]


def row(name):
    return f'#table tbody [data-key="{name}"]'


def heading(key):
    return f'#table thead [data-key="{key}"]'


@functools.cache
def compared():
    """By name, the inputs on which many ranges are compared."""
    sources = {make.__name__: make(SEED) for make in (seeded.damaged_ring, seeded.capture,
                                                      seeded.chrome, seeded.ftrace, seeded.perf)}
    if os.environ.get("MTRACE_CORPUS"):
        sources["sys"] = [corpus("hitrace/hongmeng.sys")]
    return sources


@functools.cache
def markup_capture():
    """A file's name cannot hold a slash, so the markup is a folder and a name in it."""
    names = [{"ph": "M", "name": kind, "pid": 1, "tid": 1, "args": {"name": MARKUP}}
             for kind in ("thread_name", "process_name")]
    spans = [{"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": ts, "dur": dur, "args": {MARKUP: MARKUP}}
             for name, ts, dur in ((MARKUP, 0, 100), ("=1+1", 10, 5), ('é,"\n', 20, 5))]
    folder = scratch() / "<" / MARKUP.removeprefix("</")
    folder.parent.mkdir()
    mtrace("record", "-o", folder, stdin=json.dumps(names + spans))
    mtrace("capture", "note", folder, "--at=50us", MARKUP)
    return folder


@functools.cache
def pdf_path():
    return scratch() / "page.pdf"


def workload_requests():
    file = page_of(*scripted.workload().args)
    steps = {
        "zoom": [["findView"], ["keep", "colours", "colours"], ["move", "#lanes", 0.25], view("wheel", "wheel", -300),
                 view("w", "press", "w"), view("s", "press", "s"), view("d", "press", "d"), view("a", "press", "a"),
                 view("drag", "drag", "#lanes", 0.5, 0.25), view("all", "press", "0"),
                 view("minimap", "drag", "#minimap", 0.2, 0.4), view("moved", "drag", "#minimap", 0.3, 0.8)],
        "range": [["findView"], ["drag", "#axis", 0.2, 0.6], state("axis"), download("axis csv"),
                  ["drag", "#lanes", 0.9, 0.5, "Shift"], state("lanes"), download("lanes csv"),
                  ["click", "#from", 3], ["type", "35 us"], ["click", "#to", 3], ["type", "0.075ms"],
                  ["press", "Enter"], state("form"), download("form csv"),
                  ["click", "#to", 3], ["type", "soon"], ["press", "Enter"], state("refused"),
                  ["move", "#lanes", 0.5], view("zoomed", "wheel", -300),
                  view("all", "click", "#whole"), state("whole"), download("whole csv")],
        "functions": [state("first"), ["click", heading("calls")], state("by calls"), ["click", heading("calls")],
                      state("reversed"), ["click", heading("name")], state("by name"),
                      ["click", row("leaf")], state("leaf"), ["click", row("descend")], state("descend"),
                      ["click", row("step")], state("step"), view("view", "click", "#slowest"), state("slowest"),
                      ["click", '#flame [title^="filter"]', 2], state("flame"),
                      ["press", "/"], ["type", "LE"], state("search"), ["print", pdf_path()]],
    }
    requests = {key: {"file": file, "steps": value} for key, value in steps.items()}
    link = "range=35000_75000&view=30000_80000&name=leaf&search=l"
    requests["fragment"] = {"file": file, "fragment": link, "steps": [
        state("given"), ["click", "#slowest"], view("view", "press", "0"),
        state("before"), ["reload"], state("after"),
        ["open", "range=9_x&view=5_1&item=99_0_99&note=7&track=-1&root=1e9&name=%"], state("nonsense"),
        ["openDuringClick", "range=35000_75000", row("leaf")], state("raced")]}
    return requests


def scheduled():
    return saved("".join(line(ts, what) if isinstance(what, str) else
                         switch(ts, what[0], "S", what[1]) for ts, what in SCHEDULED))


@functools.cache
def results():
    """One browser does it all."""
    requests = workload_requests()
    for name, source in compared().items():
        ranges = seeded.ranges(source, SEED, RANGES // 2 if name == "sys" else RANGES)
        requests[name] = {"file": page_of(*source), "steps": [state("first"), ["keep", "ranges", "ranges", ranges]]}
    requests["span"] = {"file": page_of(scheduled()), "steps": [
        ["findView"], ["pick", "frame", 0.25], state("picked"), ["press", "ArrowRight"], state("next")]}
    requests["markup"] = {"file": page_of(markup_capture()), "steps": [
        ["findView"], ["pick", MARKUP, 0.4], state("span"), download("csv"), ["open", "note=0"], state("note")]}
    empty = scripted.record("void scenario(void) { SAVE(); }")
    requests["empty"] = {"file": page_of(*empty.args), "steps": [state("first")]}
    for name, path in (("folded", saved("a;b 30\na;c 10\n")), ("raw", DATA / "capture-v1-raw"),
                       ("derived", DATA / "capture-v1-derived")):
        requests[name] = {"file": page_of(path), "steps": [state("first"), download("csv")]}
    requests["long"] = {"file": page_of(*seeded.long_ring(LONG_TURNS), program=SHIPPED), "steps": [
        state("first"), download("csv"), ["open", "range=1000000_9000000"], state("range"), download("range csv")]}
    return visits("browser/page.js", "page", requests)


class PageTest(unittest.TestCase):
    maxDiff = None

    def shown(self, key):
        """A request, a breach of the security policy, a dialog or an error fails each test of the visit."""
        self.assertEqual(results()[key]["problems"], [])
        return results()[key]["shown"]

    def assert_near(self, stretch, expected, delta=PIXEL_NS):
        for value, wanted in zip(stretch, expected, strict=True):
            self.assertAlmostEqual(value, wanted, delta=delta)


class Timeline(PageTest):
    def test_spans_are_drawn(self):
        # Halfway, the background has at least `loop` on it.
        self.assertGreater(self.shown("zoom")["colours"], 2)

    def test_zoom_keeps_the_time_under_the_pointer(self):
        shown = self.shown("zoom")
        for label, factor in ("wheel", 2), ("w", 2.8), ("s", 2):
            length = DURATION_NS / factor
            self.assert_near(shown[label], (DURATION_NS / 4 - length / 4, DURATION_NS / 4 + 3 * length / 4))
        self.assertIsNone(shown["all"])

    def test_keys_and_dragging_pan(self):
        shown = self.shown("zoom")
        for label, share in ("d", 0.15), ("a", 0), ("drag", 0.25):
            self.assert_near(shown[label], [time + share * DURATION_NS / 2 for time in shown["s"]])

    def test_the_minimap_picks_a_view_and_moves_it(self):
        self.assert_near(self.shown("zoom")["minimap"], (0.2 * DURATION_NS, 0.4 * DURATION_NS))
        self.assert_near(self.shown("zoom")["moved"], (0.7 * DURATION_NS, 0.9 * DURATION_NS), 2 * PIXEL_NS)

    def test_a_span_shows_its_arguments_times_and_rank(self):
        picked, following = (self.shown("span")[label]["details"] for label in ("picked", "next"))
        terms = "Wall time", "CPU time", "Rank, slowest first", "pass", "why"
        self.assertEqual([picked.get(term) for term in terms], ["100.000 µs", "70.000 µs", "2 of 3", "2", "resize"])
        self.assertEqual([following.get(term) for term in terms], ["10.000 µs", "10.000 µs", "3 of 3", None, None])


class Ranges(PageTest):
    def test_dragging_selects_a_range(self):
        shown = self.shown("range")
        for label, shares in ("axis", (0.2, 0.6)), ("lanes", (0.5, 0.9)):
            begin, end = map(int, shown[label]["fragment"]["range"].split("_"))
            self.assert_near((begin, end), [share * DURATION_NS for share in shares])
            self.assertEqual(cells(shown[f"{label} csv"]["csv"]),
                             reported(*scripted.workload().args, f"--from=+{begin}ns", f"--to=+{end}ns"))

    def test_the_form_selects_a_range(self):
        shown = self.shown("range")
        self.assertEqual([shown[label]["fragment"].get("range") for label in ("form", "refused", "whole")],
                         ["35000_75000", "35000_75000", None])
        self.assertEqual(cells(shown["form csv"]["csv"]),
                         reported(*scripted.workload().args, "--from=+35us", "--to=+75us"))
        self.assertEqual(cells(shown["whole csv"]["csv"]), reported(*scripted.workload().args))
        # The second step runs from 35 to 60 us, and the third begins at 70.
        self.assertNotIn("rare", shown["form"]["table"])
        self.assertAlmostEqual(dict(shown["form"]["frames"])["step"], 30 / 40, delta=0.002)

    def compare(self, name):
        shown = self.shown(name)
        rows = 0
        for result in shown["ranges"]:
            with self.subTest(result["command"]):
                expected = reported(*compared()[name], *result["command"].split()[2:])
                self.assertEqual(cells(result["csv"]), expected)
                rows += len(expected) - 1
        self.assertGreater(rows, len(shown["ranges"]))
        return shown["first"]["text"]

    def test_a_ring_with_tasks_interrupts_and_a_lost_block(self):
        self.assertIn("degraded", self.compare("damaged_ring")["#verdict"])

    def test_a_capture_of_several_dumps(self):
        self.compare("capture")

    def test_chrome_json_with_ties(self):
        self.compare("chrome")

    def test_ftrace_text_with_switches(self):
        self.compare("ftrace")

    def test_a_perf_profile(self):
        self.compare("perf")

    def test_a_real_sys(self):
        corpus("hitrace/hongmeng.sys")
        self.compare("sys")


class Functions(PageTest):
    def test_sorting_and_searching(self):
        shown = self.shown("functions")
        for label, key in (("first", lambda name: -EXPECTED[name].self_ns),
                           ("by calls", lambda name: -EXPECTED[name].calls),
                           ("reversed", lambda name: EXPECTED[name].calls), ("by name", str)):
            self.assertEqual(shown[label]["table"], sorted(sorted(EXPECTED), key=key), label)
        self.assertEqual(shown["search"]["table"], ["leaf"])

    def test_callers_and_callees(self):
        def calls(label, side):
            return {name: int(figures.split("×")[0]) for name, figures in self.shown("functions")[label][side]}

        self.assertEqual((calls("leaf", "callers"), calls("leaf", "callees")), ({"filter": 80, "rare": 4}, {}))
        self.assertEqual(calls("descend", "callers"), {"step": 40, "descend": 80})
        self.assertEqual(calls("step", "callees"), {"filter": 40, "rare": 4, "descend": 40})

    def test_the_slowest_call(self):
        # The tenth step is the first to call `rare`: it begins at 9 * 35 us, and takes 25 + 403.
        shown = self.shown("functions")
        begin, end = shown["view"]
        self.assertTrue(0 < begin < 315_000 and 743_000 < end < DURATION_NS / 2, shown["view"])
        details = shown["slowest"]["details"]
        self.assertEqual((details["Wall time"], details["Self time"], details["Rank, slowest first"]),
                         ("428.000 µs", "7.000 µs", "1 of 40"))
        source = scripted.PRELUDE + scripted.WORKLOAD
        number = source[:source.index("void step(")].count("\n") + 1
        self.assertRegex(details["Source"], rf"main\.c:{number}$")

    def test_flame_widths_are_shares_with_the_heaviest_first(self):
        totals_us = [("all", 3012), ("main", 3012), ("loop", 3012), ("step", 2612), ("rare", 1612), ("filter", 480),
                     ("descend", 240), ("leaf", 12), ("leaf", 240), ("descend", 160), ("descend", 80)]
        zoomed = [*((name, 480) for name in ("all", "main", "loop", "step", "filter")), ("leaf", 240)]
        for label, expected in ("first", totals_us), ("flame", zoomed):
            names, shares = zip(*self.shown("functions")[label]["frames"])
            self.assertEqual(list(names), [name for name, _ in expected])
            self.assert_near(shares, [total / expected[0][1] for _, total in expected], 0.002)

    def test_printing(self):
        self.shown("functions")
        pdf = pdf_path().read_bytes()
        self.assertTrue(pdf.startswith(b"%PDF-"))
        self.assertIn(len(re.findall(rb"/Type /Page\b", pdf)), (1, 2))
        # A title is in parentheses if it is ASCII, and otherwise UTF-16 in hexadecimal.
        outline = "\n".join(bytes.fromhex(digits).decode("utf-16") or plain for plain, digits in
                            re.findall(r"/Title (?:\((.*)\)|<(\w+)>)", pdf.decode("latin-1")))
        for words in "serial.log", "The trace is sound", "Timeline", "Functions", "filter", "Flame graph":
            self.assertIn(words, outline)


class Fragment(PageTest):
    def test_a_link_gives_its_selection(self):
        given = self.shown("fragment")["given"]
        self.assertEqual([given["fields"][key] for key in ("from", "to", "search")], ["35 µs", "75 µs", "l"])
        self.assertEqual(sorted(given["table"]), ["filter", "leaf", "loop"])
        self.assertEqual(given["text"]["#function-name"], "leaf")

    def test_reloading_keeps_the_selection(self):
        shown = self.shown("fragment")
        self.assertEqual(shown["before"]["text"]["#details h3"], "leaf")
        self.assertEqual(shown["after"], shown["before"])

    def test_a_new_address_is_not_overwritten_by_the_selection_before_it(self):
        self.assertEqual(self.shown("fragment")["raced"]["fragment"], {"range": "35000_75000"})

    def test_nonsense_selects_nothing(self):
        shown = self.shown("fragment")["nonsense"]
        self.assertEqual((sorted(shown["table"]), shown["details"]), (sorted(EXPECTED), {}))


class Text(PageTest):
    def test_markup_is_shown_as_written(self):
        span, note = (self.shown("markup")[label] for label in ("span", "note"))
        self.assertEqual((span["text"]["#details h3"], span["details"][MARKUP], note["text"]["#details h3"]),
                         (MARKUP,) * 3)
        for text in (span["details"]["Track"], span["text"]["#flame-track"], span["text"]["#tip"], span["table"],
                     dict(span["frames"]), dict(span["callers"]).popitem()[0]):
            self.assertIn(MARKUP, text)
        for title in span["title"], span["text"]["#title"]:
            self.assertIn(markup_capture().name, title)
        self.assertEqual(span["images"] + note["images"], [])

    def test_a_formula_stays_text_in_the_csv(self):
        table = cells(self.shown("markup")["csv"]["csv"])
        self.assertEqual([one[0] for one in table[1:]], ["'=1+1", MARKUP, 'é,"\n'])
        self.assertEqual(table, reported(markup_capture()))


class Inputs(PageTest):
    def test_an_empty_trace(self):
        first = self.shown("empty")["first"]
        self.assertIn("empty", first["text"]["#verdict"])
        self.assertNotIn("table", first["visible"])

    def test_folded_stacks_have_no_timeline(self):
        first = self.shown("folded")["first"]
        self.assertNotIn("timeline", first["visible"])
        self.assert_near([dict(first["frames"])[name] for name in "bc"], (0.75, 0.25), 0.002)

    def test_captures_of_the_first_version(self):
        for keep in "raw", "derived":
            shown = self.shown(keep)
            self.assertIn("timeline", shown["first"]["visible"])
            self.assertEqual(cells(shown["csv"]["csv"]), reported(DATA / f"capture-v1-{keep}"))

    def test_a_long_trace_is_summarised_and_its_totals_are_exact(self):
        shown = self.shown("long")
        self.assertIn("summarised", shown["first"]["text"]["#health-text"])
        self.assertNotIn("summarised", self.shown("functions")["first"]["text"]["#health-text"])
        table = cells(shown["csv"]["csv"])
        self.assertEqual(table, reported(*seeded.long_ring(LONG_TURNS)))
        self.assertEqual(sum(int(one[1]) for one in table[1:]), 10 * LONG_TURNS)

    def test_a_range_of_a_summary_says_what_it_leaves_out(self):
        shown = self.shown("long")
        self.assertRegex(shown["range"]["text"]["#scope"], r"[\d,]+ short ones are merged")
        self.assertIn("partial", shown["range csv"]["name"])

    def test_the_policy_allows_no_source_but_the_page(self):
        [policy] = re.findall(r'Content-Security-Policy" content="([^"]*)', page_of(scheduled()).read_text())
        self.assertIn("default-src 'none'", policy)
        sources = {source for directive in policy.split(";") for source in directive.split()[1:]}
        self.assertLessEqual({source for source in sources if not source.startswith("'sha256-")},
                             {"'none'", "blob:", "data:"})

    def test_the_same_input_gives_the_same_bytes(self):
        for name, source in compared().items():
            self.assertEqual(page_of(*source).read_bytes(), page_of(*source, program=SHIPPED).read_bytes(), name)
