"""Holds every output of a trace to every other, on seeded traces with losses and selections, and on the corpus.

The exported database lists each call, stretch and sample. This file adds those up by the manual's definitions, and
compares each output with the sums. MTRACE_SEED gives other traces and selections."""
import csv
import io
import json
import os
import random
import re
import sqlite3
import unittest
from collections import Counter, defaultdict
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property

import output_readers
import page_model
import seeded
import trace_processor
from support import by_name, corpus, json_lines, mtrace, need, report, scratch, skip

SEED = int(os.environ.get("MTRACE_SEED", 1))
ALL_ROWS = "--top=1000000"
FIGURES = "calls", "estimated_calls", "total_ns", "self_ns", "cpu_ns", "self_cpu_ns", "min_ns", "max_ns", "mean_ns"
STATES = {"R": "runnable_ns", "S": "sleeping_ns", "D": "blocked_ns"}

TITLES = {"Running": "Running", "R": "Ready", "S": "Sleeping", "D": "Blocked"}
DELAYS = "latency", "response", "job"


def setUpModule():
    need("node")
    if "built without SQLite" in mtrace("query", "--list", status=(0, 1)).stderr:
        skip("this build has no SQLite")


def rounded(dividend, divisor, digits):
    return (Decimal(dividend) / divisor).quantize(Decimal(digits), ROUND_HALF_UP)


def duration(ns):
    if ns is None or ns < 1000:
        return "-" if ns is None else f"{ns} ns"
    return next(f"{rounded(ns, size, '.001')} {unit}" for unit, size in (("us", 10**3), ("ms", 10**6), ("s", 10**9))
                if rounded(ns, size, ".001") < 1000 or unit == "s")


def share(part, whole):
    return f"{rounded(100 * part, whole, '.1')}%" if part is not None and whole else "-"


def printable(name):
    """How the formats that have a name on a line write it."""
    return re.sub(r"[\0-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", name) if name.strip() else "[unnamed]"


def respelled(stacks, spell):
    weights = Counter()
    for stack, weight in stacks.items():
        weights[tuple(map(spell, stack))] += weight
    return +weights


def totals_of(stacks, parts):
    """Adds each stack's weight once to each of its different parts, such as names or edges."""
    totals = Counter()
    for stack, weight in stacks.items():
        totals.update(dict.fromkeys(parts(stack), weight))
    return +totals


def sums(pairs):
    totals = Counter()
    for key, amount in pairs:
        totals[key] += amount
    return +totals


def edges_of(stack):
    return zip(stack, stack[1:])


def joined(stretches):
    """Joins the (start, length) that touch into [start, end]."""
    result = []
    for ts, dur in sorted(stretch for stretch in stretches if stretch[1]):
        if result and result[-1][1] == ts:
            result[-1][1] += dur
        else:
            result.append([ts, ts + dur])
    return result


class Outputs:
    """The outputs of one trace with one selection."""

    def __init__(self, source, selection):
        self.arguments, self.selected, self.folder = (*source, *selection), bool(selection), scratch()
        mtrace("export", *self.arguments, ALL_ROWS, "--callers=*", "-o", self.folder)
        self.report = json.loads(self.read("report.json"))
        self.rows = by_name(self.report["spans"])
        self.weighed = self.report["unit"] == "weight"
        self.db = sqlite3.connect(self.exported("sqlite"))
        self.db.row_factory = sqlite3.Row

    def read(self, suffix):
        return (self.folder / f"trace.{suffix}").read_bytes().decode()

    def exported(self, kind, *options):
        path = self.folder / "".join((kind, *options))
        mtrace("export", *self.arguments, f"--format={kind}", *options, "-o", path)
        return path

    def in_both_times(self, kind, suffix):
        """Yields (by CPU time, text) for each kind of time that the trace has."""
        yield self.by_cpu, self.read(suffix)
        if self.by_cpu:
            yield False, self.exported(kind, "--time=wall").read_text()

    def preset(self, preset, **parameters):
        return json_lines("query", self.folder / "sqlite", f"--preset={preset}",
                          *(f"--param={key}='{value}'" for key, value in parameters.items()))

    @cached_property
    def calls(self):
        """Each row of `slice` that is a call, with its stack, and whether its track runs on a CPU."""
        calls = {}
        for row in self.db.execute("select slice.*, type = 'thread_track' as runs from slice "
                                   "join track on track.id = track_id where not is_instant order by slice.id"):
            above = () if row["parent_id"] is None else calls[row["parent_id"]]["stack"]
            calls[row["id"]] = dict(row, name=row["name"] or "", stack=(*above, row["name"] or ""))
        return list(calls.values())

    @cached_property
    def samples(self):
        """The track's name, the stack below it, and the weight of each sample."""
        stacks = {None: ()}
        for key, parent, name in self.db.execute("select id, parent_id, name from callsite order by id"):
            stacks[key] = (*stacks[parent], name or "")
        return [(track, stacks[key], weight) for track, key, weight in self.db.execute(
            "select track.name, callsite_id, weight from sample join track on track.id = track_id")]

    @cached_property
    def states(self):
        """Each row of `thread_state`, with the names of its thread and object, and its name on a timeline."""
        return [dict(row, title=TITLES[row["state"]] + (f" on {row['object']}" if row["object"] else ""))
                for row in self.db.execute(
                    "select thread_state.*, thread.name as thread, object.name as object from thread_state "
                    "join thread using (utid) left join object on object.id = object_id order by thread_state.id")]

    @cached_property
    def holds(self):
        return self.db.execute("select hold.*, thread.name as thread, object.name as object from hold "
                               "join thread using (utid) join object on object.id = object_id").fetchall()

    @cached_property
    def allocations(self):
        return self.db.execute("select * from allocation").fetchall()

    @cached_property
    def has_waits(self):
        return self.report["input"] == "ring" and bool(self.states)

    @cached_property
    def by_cpu(self):
        return not self.weighed and any(track["cpu_ns"] is not None for track in self.report["tracks"])

    def stacks(self, by_cpu=False, with_async=True, alone=None):
        """The self time or weight of each stack. `alone` gives the stack for a track's own weight, from its name."""
        weights = Counter()
        for call in self.calls:
            if call["runs"] or with_async:
                weights[call["stack"]] += call["self_cpu_ns" if by_cpu and call["runs"] else "self_ns"]
        for track, stack, weight in self.samples:
            weights[alone(track) if alone and not stack else stack] += weight
        return +weights

    def reported_stacks(self):
        """If a stack has only its track's name, the report takes every track for a function."""
        if all(stack for _, stack, _ in self.samples):
            return self.stacks()
        weights = Counter()
        for track, stack, weight in self.samples:
            weights[(track, *stack)] += weight
        return weights


class Agreement(unittest.TestCase):
    """Each method whose name starts with `check_` compares one output."""
    maxDiff = 2000

    def same(self, found, expected):
        """Like assertEqual() for dictionaries, but quick to say how large ones differ."""
        different = [f"{key!r}: {found.get(key)} is not {expected.get(key)}"
                     for key in {**found, **expected} if found.get(key) != expected.get(key)]
        if different:
            self.fail("\n".join([f"{len(different)} differ:", *different[:4]]))

    def same_figures(self, found, expected, keys):
        self.same(*({(name, key): row[key] for name, row in rows.items() for key in keys}
                    for rows in (found, expected)))

    def check_report_of_calls(self, out):
        if out.weighed:
            return
        groups, expected = defaultdict(list), {}
        for call in out.calls:
            groups[call["name"]].append(call)
        for name, calls in groups.items():
            outermost = [call for call in calls if name not in call["stack"][:-1]]
            whole = [call["total_ns"] for call in calls if call["is_whole"]]
            timed = all(call["cpu_ns"] is not None for call in calls)
            expected[name] = dict(zip(FIGURES, (
                len(calls), sum(call["quality"] != "valid" for call in calls),
                sum(call["total_ns"] for call in outermost),
                sum(call["self_ns"] for call in calls), sum(call["cpu_ns"] for call in outermost) if timed else None,
                sum(call["self_cpu_ns"] for call in calls) if timed else None,
                min(whole, default=None), max(whole, default=None), sum(whole) // len(whole) if whole else None)))
        self.same_figures(out.rows, expected, FIGURES)

    def check_report_of_stacks(self, out):
        stacks = out.reported_stacks()
        for key, parts in ("self_ns", lambda stack: stack[-1:]), ("total_ns", set):
            self.same(+Counter({name: row[key] for name, row in out.rows.items()}), totals_of(stacks, parts))
        self.same(+Counter({(name, callee["name"]): callee["total_ns"] for name, row in out.rows.items()
                            for callee in row["callees"]}), totals_of(stacks, edges_of))

    def check_every_weight_is_in_a_row(self, out):
        if out.weighed:
            self.assertEqual(sum(row["self_ns"] for row in out.rows.values()), out.report["weight"])
            self.assertEqual(sum(track["weight"] for track in out.report["tracks"]), out.report["weight"])
        for call in out.calls:
            self.assertTrue(0 <= (call["self_cpu_ns"] or 0) <= call["self_ns"] <= call["total_ns"], call)

    def check_one_thread_runs_on_a_cpu_at_a_time(self, out):
        for table, owner in ("sched", "cpu"), ("sched", "utid"), ("thread_state", "utid"):
            overlaps = out.db.execute(f"select * from (select *, lag(ts + dur) over (partition by {owner} order by ts) "
                                      f"as earlier_end from {table} where dur > 0) where ts < earlier_end")
            self.assertEqual([dict(row) for row in overlaps][:2], [], f"{table} by {owner}")

    def check_every_nanosecond_of_a_thread_is_in_one_state(self, out):
        stretches, sums = defaultdict(list), Counter()
        for utid, state, ts, dur in out.db.execute("select utid, state, ts, dur from thread_state union all "
                                                   "select utid, 'on a CPU', ts, dur from sched"):
            stretches[utid, state].append((ts, dur))
        tracks = out.report["tracks"]
        has_states = any(track["runnable_ns"] is not None for track in tracks)
        for utid, tid, kind in out.db.execute("select utid, tid, kind from thread join track using (id)"):
            if has_states and kind != "interrupt":
                self.assertEqual(joined(stretches[utid, "Running"]), joined(stretches[utid, "on a CPU"]), tid)
            for state, key in {**STATES, "on a CPU": "cpu_ns"}.items():
                sums[tid, key] += sum(dur for _, dur in stretches[utid, state])
        reported = Counter()
        for track in tracks:
            reported.update({(track["id"], key): track[key] or 0 for key in ("cpu_ns", *STATES.values())})
            if has_states and track["kind"] != "interrupt":
                parts = [track[key] for key in ("cpu_ns", "missing_ns", *STATES.values())]
                absent = out.report["duration_ns"] - sum(parts)  # before a task's creation, and after its end
                self.assertTrue(min(parts) >= 0 and (absent >= 0 if out.has_waits else absent == 0), track)
        self.same(+reported, +sums)

    def check_objects(self, out):
        uses = out.db.execute("select name, object_use.kind from object_use join object on object.id = object_id")
        uses = Counter(map(tuple, uses))
        names = Counter(row["name"] for row in out.report["objects"])
        for row in (row for row in out.report["objects"] if names[row["name"]] == 1):
            name = row["name"]
            for key, stretches in ("wait", out.states), ("hold", out.holds):
                own = [stretch for stretch in stretches if stretch["object"] == name]
                longest = max(own, key=lambda stretch: stretch["dur"], default={"dur": None})
                self.assertEqual((row[f"{key}s"], row[f"{key}_ns"], row[f"max_{key}_ns"]),
                                 (len(own), sum(stretch["dur"] for stretch in own), longest["dur"]), (name, key))
                if own:
                    self.assertIn([row[f"longest_{key}"][part] for part in ("ts_ns", "dur_ns", "track", "function")],
                                  [[one[part] for part in ("ts", "dur", "thread", "function")] for one in own])
            self.assertEqual([row[key] for key in ("takes", "gives", "failed_sends")],
                             [uses[name, kind] for kind in ("take", "give", "full")], name)
        if out.report["objects"]:
            self.same(sums((row["object"], row["wait_ns"]) for row in out.preset("waits") if row["object"]),
                      sums((row["name"], row["wait_ns"]) for row in out.report["objects"]))

    def check_object_summaries(self, out):
        keys = ("name", "kind", "takes", "gives", "failed_sends", "waits", "wait_ns", "max_wait_ns", "holds", "hold_ns",
                "max_hold_ns", "max_level")
        self.assertEqual([tuple(row) for row in out.db.execute(f"select {', '.join(keys)} from object_summary")],
                         [tuple(row[key] for key in keys) for row in out.report["objects"]])

    def check_a_running_thread_has_the_cpu_of_its_stretch(self, out):
        cpus = {(utid, ts): cpu for utid, ts, cpu in out.db.execute("select utid, ts, cpu from sched where dur > 0")}
        running = {(row["utid"], row["ts"]): row["cpu"]
                   for row in out.states if row["dur"] and row["state"] == "Running"}
        self.same({key: running[key] for key in running.keys() & cpus},
                  {key: cpus[key] for key in running.keys() & cpus})

    def check_frames_and_starts(self, out):
        keys = "kind", "count", "late", "fps", "p50_ns", "p99_ns", "max_ns"
        self.assertEqual([tuple(row) for row in out.db.execute(f"select {', '.join(keys)} from frame_summary")],
                         [tuple(row[key] for key in keys) for row in out.report["frames"]])
        self.assertEqual(*([tuple(row) for row in out.db.execute(f"{sql} order by utid, kind")] for sql in (
            "select utid, kind, count, late, cut, max_ns from frame_summary",
            "select utid, kind, sum(is_whole), sum(is_whole and is_late), sum(not is_whole), "
            "max(dur) filter (where is_whole) from frame where slice_id is not null group by utid, kind")))
        phases = "select name, dur from startup_phase where startup_id = ? order by rowid"
        self.assertEqual([(name, ts, dur, [tuple(phase) for phase in out.db.execute(phases, (key,))])
                          for key, name, ts, dur in out.db.execute("select id, name, ts, dur from startup").fetchall()],
                         [(row["name"], row["ts_ns"], row["dur_ns"],
                           [(one["name"], one["dur_ns"]) for one in row["phases"]])
                          for row in out.report["startups"]])

    def check_heap(self, out):
        heap = out.report["heap"]
        if not out.allocations:
            return
        blocks = [block for block in out.allocations if block["address"]]
        self.assertEqual((heap["allocations"], heap["failed_allocations"], heap["frees"] - heap["unmatched_frees"]),
                         (len(blocks), len(out.allocations) - len(blocks),
                          sum(block["free_ts"] is not None for block in blocks)))
        peak, = out.db.execute("select total(value) from (select max(value) as value from counter "
                               "join track on track.id = track_id where name = 'heap bytes')").fetchone()
        self.assertEqual(heap["peak_bytes"], peak)
        functions = out.preset("allocations")
        for key, prefix in ("allocated", ""), ("live", "live_"):
            self.same({row["function"]: (row["count"], row["bytes"]) for row in heap[key]},
                      {row["function"]: (row[f"{prefix}blocks"], row[f"{prefix}bytes"])
                       for row in functions if row[f"{prefix}blocks"]})

    def check_timings_and_findings(self, out):
        keys = "count", "min_ns", "mean_ns", "p99_ns", "max_ns"
        self.assertEqual(sorted(map(tuple, out.db.execute(
                             f"select tid, kind, {', '.join(keys)} from thread_timing join thread using (utid)"))),
                         sorted((track["id"], kind, *map(track[kind].get, keys)) for track in out.report["tracks"]
                                for kind in DELAYS if track.get(kind) and track[kind]["count"]))
        self.assertEqual([dict(row) for row in out.db.execute(
            "select kind, track, object, function, count, ts as ts_ns, dur as dur_ns, quality, text from finding")],
            out.report["findings"])

    def check_missing_time(self, out):
        lost, reach = 0, None
        for ts, dur in out.db.execute("select ts, dur from missing order by ts"):
            reach = ts if reach is None else max(reach, ts)
            lost, reach = lost + max(ts + dur - reach, 0), max(reach, ts + dur)
        self.assertEqual(lost, out.report["missing_ns"])
        self.assertIn(f"desc: Missing time: {lost} ns", out.read("callgrind"))

    def check_csv(self, out):
        text = mtrace("report", *out.arguments, "--format=csv").stdout.removeprefix("\ufeff")
        for cells, row in zip(csv.DictReader(io.StringIO(text, newline="")), out.report["spans"], strict=True):
            self.assertIn(cells.pop("name"), (row["name"], "'" + row["name"]))
            values = {key: row[key.replace("_weight", "_ns")] for key in cells}
            self.assertEqual(cells, {key: "" if value is None else str(value) for key, value in values.items()})

    def check_text(self, out):
        text, document = out.read("report.txt"), out.report
        own = "self_cpu_ns" if out.by_cpu else "self_ns"
        columns = {"self": "self_ns", "total": "total_ns", "self cpu": "self_cpu_ns", "cpu": "cpu_ns",
                   "wall": "total_ns", "p50": "p50_ns", "p99": "p99_ns", "max": "max_ns"}
        table = output_readers.text_table(text, "Functions by" if out.weighed else "Spans by")
        for cells, row in zip(table, document["spans"], strict=True):
            for heading in columns.keys() & cells.keys():
                value = row[columns[heading]]
                self.assertEqual(cells[heading], f"{value:,}" if out.weighed else duration(value), cells)
            self.assertEqual(cells["share"], share(row[own], document["share_of_ns"] or document["weight"]), cells)
        if table and not out.weighed:
            self.assertIn(f"Shares are of the {duration(document['share_of_ns'])} ", text)

    def check_shares(self, out):
        document = out.report
        seen = document["duration_ns"] - document["missing_ns"] + document["partly_missing_ns"]
        if not out.weighed:
            own = sum(row["self_cpu_ns" if out.by_cpu else "self_ns"] or 0 for row in document["spans"])
            self.assertEqual(document["share_of_ns"], max(seen, own))
        for track in document["tracks"]:
            if track["cpu_percent"] is not None:
                self.assertAlmostEqual(track["cpu_percent"], 100 * track["cpu_ns"] / seen, delta=0.00051)
                self.assertLessEqual(track["cpu_percent"], 100)
        self.assertLessEqual(max((row["percent"] or 0 for row in document["top_level"]), default=0), 100)

    def check_presets(self, out):
        if out.weighed:
            self.same({row["name"]: row["weight"] for row in out.preset("top-samples") if row["weight"]},
                      {name: row["self_ns"] for name, row in out.rows.items() if row["self_ns"]})
            return
        self.same_figures({row["name"] or "": row for row in out.preset("top-spans")}, out.rows,
                          ("calls", "estimated_calls", "total_ns", "self_ns", "cpu_ns"))
        self.assertEqual(sorted((row["tid"], row["cpu_ns"]) for row in out.preset("cpu-by-thread") if row["cpu_ns"]),
                         sorted((row["id"], row["cpu_ns"]) for row in out.report["tracks"] if row["cpu_ns"]))
        if out.rows:
            row = max(out.rows.values(), key=lambda row: (len(row["subnames"]), row["calls"]))
            slowest = out.preset("slowest-calls", name=row["name"])
            self.assertEqual((len(slowest), slowest[0]["total_ns"]), (min(row["calls"], 20), row["slowest"]["dur_ns"]))
            subnames = {one["subname"]: one for one in out.preset("subnames", name=row["name"]) if one["subname"]}
            self.same_figures(subnames, by_name(row["subnames"]), set(FIGURES) - {"cpu_ns", "self_cpu_ns"})

    def check_gaps_preset(self, out):
        # The tables do not tell whether a loss of no length came before or after a call at the same time.
        ties = {ts for ts, in out.db.execute("select ts from missing where dur = 0")}
        gaps = [gap for gap in out.report["gaps"] if not ties & {gap["ts_ns"], gap["ts_ns"] + gap["dur_ns"]}][:20]
        listed = [{key: "" if value is None else value for key, value in row.items()} for row in out.preset("gaps")]
        self.assertEqual(listed, gaps)

    def check_folded(self, out):
        def spell(name):
            return printable(name).replace(";", ":")

        for by_cpu, text in out.in_both_times("folded", "folded"):
            if out.report["input"] == "folded" and all(track == "[all]" or track in "abc" for track, *_ in out.samples):
                text = re.sub(r"(?m)^(?!\[all\];|$)", "[all];", text)  # these stacks start with a function
            found = output_readers.folded_stacks(text)
            found[()] -= out.report["missing_ns"]
            self.same(+found, respelled(out.stacks(by_cpu, with_async=False), spell))

    def check_speedscope(self, out):
        for by_cpu, text in out.in_both_times("speedscope", "speedscope.json"):
            self.same(+output_readers.speedscope_stacks(text), out.stacks(by_cpu, alone=lambda track: (track,)))

    def check_callgrind(self, out):
        own, edges = output_readers.callgrind_graph(out.read("callgrind"))
        stacks = respelled(out.stacks(out.by_cpu, with_async=False, alone=lambda track: (f"[{track}]",)), printable)
        self.assertEqual(sum(own.values()), sum(stacks.values()))
        self.same(+own, totals_of(stacks, lambda stack: stack[-1:]))
        callees = {callee for _, callee in edges}
        self.same({edge: cost for edge, (_, cost) in edges.items() if cost and edge[0] in callees},
                  {edge: total for edge, total in totals_of(stacks, edges_of).items() if edge[0] != edge[1]})
        if not out.weighed:
            counts = Counter()
            for (_, callee), (count, _) in edges.items():
                counts[callee] += count
            self.same(counts, Counter(printable(call["name"]) for call in out.calls if call["runs"]))

    def check_flame_graph(self, out):
        text, drawn = out.read("flamegraph.svg"), Counter()
        for stack, own, total, tooltip in output_readers.flamegraph_frames(text):
            drawn[stack] += own
            whole = out.report["share_of_ns"] or out.report["weight"]
            self.assertEqual(tooltip.split(", ")[0],
                             f"{f'{total:,}' if out.weighed else duration(total)} ({share(total, whole)})")
        stacks = respelled(out.stacks(out.by_cpu, with_async=False), printable)
        del stacks[()]  # a track's own weight has no frame of a call
        if 'data-pruned="0"' in text:
            self.same(+drawn, stacks)
        self.assertEqual(drawn - stacks, {})

    def check_chrome_json_read_back(self, out):
        again = report(out.folder / "trace.chrome.json")
        # The format knows threads on a CPU only by name, and mtrace says so if that is not enough.
        lacks_cpu = any("CPU time is unknown" in note for note in again["notes"])
        keys = [key for key in FIGURES if not (lacks_cpu and "cpu" in key)]
        if out.report["input"] == "folded":  # each line becomes one sample
            keys.remove("calls")
        if "--subtract-overhead" in out.arguments:  # the file tells only that each call is estimated
            keys = [key for key in keys if key not in ("min_ns", "max_ns", "mean_ns")]
        self.same_figures(by_name(again["spans"]), out.rows, keys)
        self.assertEqual(again["missing_ns"], out.report["missing_ns"])
        if out.has_waits:
            for key in "objects", "heap", "findings":
                self.assertEqual(again[key], out.report[key], key)
            self.same_figures(*(by_name(track for track in document["tracks"] if track["kind"] == "thread")
                                for document in (again, out.report)), (*STATES.values(), *DELAYS, "priority"))

    def check_diff_against_itself(self, out):
        saved = out.folder / "trace.report.json"
        comparison = json.loads(mtrace("diff", saved, *([saved] if out.selected else out.arguments),
                                       "--kernel-spans", "--format=json").stdout)
        self.assertEqual({row["status"] for row in comparison["spans"]} - {"same"}, set())
        for side in "old", "new":
            self.same({(row["name"], key): row[f"{side}_{key}"] for row in comparison["spans"]
                       for key in ("total_ns", "self_ns")},
                      {(name, key): row[key] for name, row in out.rows.items() for key in ("total_ns", "self_ns")})

    def check_decode(self, out):
        # decode takes no selection, and lists the records of a kernel trace instead of its calls.
        if out.selected or out.report["input"] == "hitrace":
            return
        events = json_lines("decode", *out.arguments)
        listed = Counter((event["name"] or "", event["dur_ns"], event["quality"])
                         for event in events if event["kind"] == "end" and event.get("dur_ns") is not None)
        calls = Counter((call["name"], call["total_ns"], call["quality"]) for call in out.calls)
        self.assertEqual(listed - calls, {})
        # An end that was inferred is not listed.
        self.assertEqual([call for call in calls - listed if call[2] == "valid"], [])
        self.assertEqual(sum(event["kind"] == "sample" for event in events), len(out.samples))

    def compare_page(self, figures, out):
        self.same_figures(by_name(figures["rows"]), out.rows, (*FIGURES, "p50_ns", "p99_ns", "stddev_ns"))
        self.same({(name, callee["name"]): callee["total"] for name, (_, callees) in figures["neighbours"].items()
                   for callee in callees if callee["total"]}, totals_of(out.reported_stacks(), edges_of))
        self.assertEqual(figures["missing"], out.report["missing_ns"])
        if figures["byCpu"] != out.by_cpu:  # the page ranks async spans by wall time if there is nothing else
            return
        own = "self_cpu_ns" if out.by_cpu else "self_ns"
        whole = out.report["share_of_ns"] or out.report["weight"] or 0
        self.assertEqual(figures["whole"], whole)
        self.assertLessEqual({name for name, row in out.rows.items() if out.weighed or row["self_cpu_ns"]},
                             set(figures["shares"]))
        for name, text in figures["shares"].items():
            self.assertEqual(text.replace("–", "-"), share(out.rows[name][own], whole), name)

    def compare_page_states(self, figures, out):
        """The page draws each wait. What it draws as unknown is in no state."""
        drawn, expected = Counter(figures["waits"]), Counter()
        unknown = drawn.pop("state unknown", 0)
        self.assertLessEqual(unknown, sum(track["missing_ns"] or 0 for track in out.report["tracks"]))
        self.assertEqual(unknown > 0, out.report["missing_ns"] > 0 and bool(out.states))
        for state in out.states:
            if out.has_waits:
                expected[state["title"][0].lower() + state["title"][1:]] += state["dur"]
            elif state["state"] in "RD":
                expected[STATES[state["state"]].removesuffix("_ns")] += state["dur"]
        self.same(+drawn, +expected)
        self.same(+Counter(figures["holds"]), sums((f"held by {hold['thread']}", hold["dur"]) for hold in out.holds))
        if out.allocations:
            self.assertEqual(figures["peaks"]["heap bytes"], out.report["heap"]["peak_bytes"])

    def compare_perfetto(self, out):
        """Perfetto's own reader finds the same calls. It takes a call that is still open to end with the trace."""
        _, rows = trace_processor.query(
            out.exported("perfetto"), "select coalesce(name, ''), ts, dur from slice where dur > 0 and "
            "coalesce(category, '') not in ('mtrace.cpu', 'mtrace.state', 'mtrace.hold', 'mtrace.missing', "
            "'mtrace.unseen')")
        self.same(Counter((name, ts) for name, ts, _ in rows),
                  Counter((call["name"], call["ts"]) for call in out.calls if call["dur"] > 0 or call["total_ns"]))
        self.assertEqual(Counter((call["name"], call["ts"], call["dur"]) for call in out.calls if call["dur"] > 0)
                         - Counter(rows), {})

    def compare_perfetto_waits(self, out):
        """Perfetto's own reader finds the same states, holds and marks in both of its formats."""
        expected = Counter(
            [("state", f"{row['thread']} (state)", row["title"], row["ts"], row["dur"]) for row in out.states] +
            [("hold", row["object"], row["thread"], row["ts"], row["dur"]) for row in out.holds] +
            [("finding", "Findings", row["kind"], row["ts_ns"], 0) for row in out.report["findings"]])
        marks, = out.db.execute("select (select count(*) from object_use where kind = 'full') + "
                                "(select count(*) from allocation where address is null)").fetchone()
        for path in out.folder / "trace.chrome.json", out.exported("perfetto"):
            (_, errors), (_, slices), (_, counts) = trace_processor.queries(path, [
                trace_processor.ERRORS,
                "select substr(category, 8), coalesce(track.name, thread.name), slice.name, ts, dur from slice "
                "join track on track.id = track_id left join thread_track on thread_track.id = track_id "
                "left join thread using (utid) where category in ('mtrace.state', 'mtrace.hold', 'mtrace.finding')",
                "select count(*), (select count(*) from flow join slice on slice.id = slice_in where name != 'Ready') "
                "from slice where category = 'mtrace.failure'"])
            self.assertEqual((errors, counts), ([], [(marks, 0)]), path)
            self.same(Counter(slices), expected)

    def hold(self, source, *selection):
        out = Outputs(source, selection)
        self.addCleanup(out.db.close)
        for name in sorted(name for name in dir(self) if name.startswith("check_")):
            with self.subTest(name, arguments=" ".join(map(str, out.arguments))):
                getattr(self, name)(out)
        return out

    def hold_with_selections(self, source, shapes):
        """Holds the whole trace, two windows that split it, and up to this many other selections."""
        choose = random.Random(SEED)
        whole = self.hold(source)
        length = whole.report["duration_ns"]
        middle = choose.randrange(length // 4, 3 * length // 4 + 1)
        ranges = [(0, middle), (middle, length)] if length > 4 else []
        parts = [self.hold(source, f"--from=+{begin}ns", f"--to=+{end}ns") for begin, end in ranges]
        for figures, out in zip(page_model.ask("figures", whole.folder / "trace.html", ranges), (whole, *parts)):
            with self.subTest("page", arguments=" ".join(map(str, out.arguments))):
                self.compare_page(figures, out)
                if out is whole:
                    self.compare_page_states(figures, out)
                elif out.has_waits:
                    self.compare_page_states(*page_model.ask("figures", out.folder / "trace.html", []), out)
        if parts and not whole.weighed:  # a sample on the border is in both windows
            with self.subTest("windows add up", arguments=" ".join(map(str, parts[0].arguments))):
                self.same(parts[0].stacks(whole.by_cpu) + parts[1].stacks(whole.by_cpu), whole.stacks(whole.by_cpu))

        names = [name for name in whole.rows if re.fullmatch(r"[\w:]+", name)]
        selections = [["--depth=2"]] if names else []
        selections += [[f"--{option}={choose.choice(names)}"] for option in ("focus", "exclude") if names]
        selections += [[f"--track={track['id']}"] for track in whole.report["tracks"][-1:]]
        selections += [] if whole.weighed else [["--min-time=3us"]]
        for selection in choose.sample(selections, min(shapes, len(selections))):
            self.hold(source, *selection, *choose.choice(([], [f"--from=+{middle}ns"] if ranges else [])))
        return whole

    def hold_seeded(self, make):
        whole = self.hold_with_selections(make(SEED), shapes=3)
        self.assertGreater(len(whole.calls) + len(whole.samples), 100)
        if not whole.weighed:
            self.compare_perfetto(whole)
        return whole

    def test_a_ring_with_a_lost_block(self):
        self.hold_seeded(seeded.damaged_ring)

    def test_a_ring_without_its_overhead(self):
        self.hold_seeded(seeded.corrected_ring)

    def hold_kernel(self, make):
        whole = self.hold_seeded(make)
        self.assertTrue(whole.holds and whole.allocations and whole.report["findings"])
        self.compare_perfetto_waits(whole)
        self.compare_perfetto_waits(self.hold(whole.arguments, "--track=control,logger",
                                              f"--from=+{whole.report['duration_ns'] // 3}ns"))

    def test_an_rtos(self):
        self.hold_kernel(seeded.kernel)

    def test_an_rtos_with_a_lost_block(self):
        self.hold_kernel(seeded.damaged_kernel)

    def test_a_capture_of_several_dumps(self):
        self.hold_seeded(seeded.capture)

    def test_ftrace_with_scheduler_events_and_losses(self):
        self.hold_seeded(seeded.ftrace)

    def test_ftrace_with_calls_across_losses(self):
        whole = self.hold_seeded(seeded.ftrace_with_long_calls)
        self.assertTrue([call for call in whole.calls if call["total_ns"] < call["dur"]])

    def test_folded_stacks(self):
        self.hold_seeded(seeded.folded)

    def test_chrome_json(self):
        self.hold_seeded(seeded.chrome)

    def test_a_perf_profile(self):
        self.hold_seeded(seeded.perf)

    def test_real_kernel_traces(self):
        for name in "hongmeng.sys", "systrace.html", "trace-cmd.txt", "arkui-launch.ftrace", "bytrace.txt":
            self.hold_with_selections([corpus(f"hitrace/{name}")], shapes=1)

    def test_real_timelines_and_profiles(self):
        for name in ("chrome-65.json.gz", "chrome-116.json.gz", "clang-19.json.gz", "node-20.json.gz",
                     "uftrace.json.gz", "cpp.perf.txt", "system-wide.perf.txt.gz", "rust.folded"):
            self.hold_with_selections([corpus(f"traces/{name}")], shapes=1)
