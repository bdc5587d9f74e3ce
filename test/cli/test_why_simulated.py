"""`mtrace why` against a simulated kernel, which knows the cause of every instant.
MTRACE_SEED gives other schedules."""
import functools
import json
import os
import random
import unittest
from collections import Counter

from simulated_traces import FIRST_US, Ftrace, Ring, stretches
from simulator import Simulation
from support import by_name, mtrace, report, saved

FIRST_SEED = 4 * int(os.environ.get("MTRACE_SEED", 0))
# Four seeds in a row have one to four CPUs.
SEEDS = range(FIRST_SEED, FIRST_SEED + 4)
ALL = 1000
simulate = functools.cache(Simulation)


def why(trace, *arguments):
    answer = json.loads(mtrace("why", "--format=json", *trace.args, *arguments).stdout)
    assert answer["schema"] == "mtrace-why/1"
    return answer


def ns(tick):
    return (FIRST_US + tick) * 1000


def time(tick):
    return f"{FIRST_US + tick}us"


def truth(trace, thread, tick):
    cause = trace.simulation.cause(thread, tick, trace.sees_interrupts)
    return cause and {"kind": cause.kind, "track": trace.name(cause.who), "span": trace.span(cause),
                      "via": [name for name in map(trace.name, cause.via) if name], "object": trace.name(cause.target)}


def calls(simulation, name="step"):
    return [call for call in simulation.calls if call.name == name]


class Answers(unittest.TestCase):
    def check_sums(self, answer):
        now, sums = answer["ts_ns"], Counter()
        for piece in answer["path"]:
            self.assertEqual(piece["ts_ns"], now)
            self.assertGreater(piece["dur_ns"], 0)
            now += piece["dur_ns"]
            sums[piece["kind"], piece["track"]] += piece["dur_ns"]
        self.assertEqual(now, answer["ts_ns"] + answer["dur_ns"])
        self.assertCountEqual([((row["kind"], row["track"]), row["dur_ns"]) for row in answer["causes"]], sums.items())
        durations = [row["dur_ns"] for row in answer["causes"]]
        self.assertEqual(durations, sorted(durations, reverse=True))

    def instants(self, trace, answer):
        """Yields each tick of the answer, with the piece of the path that has it, and the truth."""
        self.check_sums(answer)
        thread, = (thread for thread in trace.simulation.threads if thread.name == answer["track"])
        for piece in answer["path"]:
            for ts_ns in range(piece["ts_ns"], piece["ts_ns"] + piece["dur_ns"], 1000):
                tick = trace.tick(ts_ns)
                yield tick, piece, truth(trace, thread, tick)

    def check_exact(self, trace, answer, thread, begin, end):
        self.assertEqual((answer["track"], answer["ts_ns"], answer["dur_ns"]),
                         (thread.name, ns(begin), (end - begin) * 1000))
        for tick, piece, true in self.instants(trace, answer):
            if true and {key: piece.get(key) for key in true} != true:
                self.fail(f"{thread.name} at {time(tick)}: {piece} is not {true}")

    def check_all_calls(self, trace, name="step"):
        """Returns the kinds of cause that were found."""
        expected = {(call.thread.name, ns(call.begin)): call for call in calls(trace.simulation, name)}
        answers = why(trace, name, "--top", ALL)["calls"]
        self.assertCountEqual([(answer["track"], answer["ts_ns"]) for answer in answers], expected)
        for answer in answers:
            self.check_exact(trace, answer, *expected[answer["track"], answer["ts_ns"]][1:])
            self.assertEqual((answer["name"], answer["quality"]), (name, "valid"))
        return {row["kind"] for answer in answers for row in answer["causes"]}

    def check_variant(self, write, kinds=("running", "interrupted", "preempted", "waiting"), tied_cpus=None,
                      **settings):
        found = set()
        for seed in SEEDS:
            for ties in False, True:
                with self.subTest(seed=seed, ties=ties):
                    simulation = simulate(seed, tied_cpus if ties else None, 1000, ties, **settings)
                    found |= self.check_all_calls(write(simulation))
        self.assertCountEqual(found, kinds)


class Complete(Answers):
    def test_a_firmware(self):
        # Each core has its own ring, so the order of two cores' events in one tick is not recorded.
        self.check_variant(Ring, tied_cpus=1)

    def test_a_stream(self):
        self.check_variant(lambda simulation: Ring(simulation, slots=256, stream=True), tied_cpus=1)

    def test_a_kernel_with_sched_wakeup(self):
        self.check_variant(Ftrace)

    def test_a_kernel_with_sched_waking(self):
        self.check_variant(lambda simulation: Ftrace(simulation, wakeups=("sched_waking",)))

    def test_the_waker_is_not_the_ipi_that_completes_a_wakeup(self):
        self.check_variant(lambda simulation: Ftrace(simulation, wakeups=("sched_waking", "sched_wakeup")), remote=True)

    def test_only_the_flags_show_interrupts(self):
        self.check_variant(lambda simulation: Ftrace(simulation, irq_events=False), ("running", "preempted", "waiting"))

    def test_blocked_reasons(self):
        self.check_variant(lambda simulation: Ftrace(simulation, reasons=True))

    def test_binder_calls(self):
        self.check_variant(Ftrace, binder=True)

    def test_marks_alone_give_the_spans_but_no_cause(self):
        trace = Ftrace(simulate(FIRST_SEED + 1))
        lines = trace.args[0].read_text().splitlines(keepends=True)
        trace.args = [saved("".join(line for line in lines if "tracing_mark_write" in line))]
        answers = why(trace, "step", "--top", ALL)["calls"]
        self.assertEqual(len(answers), len(calls(trace.simulation)))
        for answer in answers:
            thread, = (thread for thread in trace.simulation.threads if thread.name == answer["track"])
            for tick, piece, _ in self.instants(trace, answer):
                *_, span = trace.simulation.history[tick][0][thread]
                self.assertEqual((piece["kind"], piece["track"], piece["span"]), ("missing", None, span))


class Choices(Answers):
    @classmethod
    def setUpClass(cls):
        cls.traces = [write(simulate(seed)) for write, seed in zip((Ring, Ftrace, Ring, Ftrace), SEEDS)]

    def test_the_slowest_call_of_a_name_or_a_glob(self):
        for trace in self.traces:
            spans = by_name(report(*trace.args)["spans"])
            for pattern, names in ("step", ["step"]), ("[pd]*", ["parse", "draw"]):
                answer = why(trace, pattern)
                candidates = [call for name in names for call in calls(trace.simulation, name)]
                call, = (call for call in candidates if ns(call.begin) == answer["ts_ns"])
                self.assertEqual(call.end - call.begin, max(each.end - each.begin for each in candidates))
                self.check_exact(trace, answer, *call[1:])
                self.assertEqual((answer["name"], answer["typical_ns"]), (call.name, spans[call.name]["p50_ns"]))

    def test_the_slowest_three(self):
        for trace in self.traces:
            answers = why(trace, "step", "--top", 3)["calls"]
            durations = sorted(((call.end - call.begin) * 1000 for call in calls(trace.simulation)), reverse=True)
            self.assertEqual([answer["dur_ns"] for answer in answers], durations[:3])

    def test_the_call_that_is_open_at_a_time(self):
        choose = random.Random(FIRST_SEED)
        for trace in self.traces:
            for call in choose.sample(calls(trace.simulation), 3):
                tick = choose.choice((call.begin, call.end - 1, choose.randrange(call.begin, call.end)))
                self.check_exact(trace, why(trace, "step", "--at", time(tick), "--track", call.thread.name), *call[1:])
                answer = why(trace, "step", "--at", time(tick))
                call, = (each for each in calls(trace.simulation)
                         if each.begin <= tick < each.end and each.thread.name == answer["track"])
                self.check_exact(trace, answer, *call[1:])

    def test_a_stretch_of_a_thread(self):
        for trace in self.traces:
            for thread, ticks in zip(trace.simulation.threads, stretches(trace.simulation, FIRST_SEED, 3, 200)):
                answer = why(trace, "--track", thread.name, "--from", time(ticks.start), "--to", time(ticks.stop))
                self.check_exact(trace, answer, thread, ticks.start, ticks.stop)


class Losses(Answers):
    """Whatever is given as valid is true, and most of what was recorded is still explained."""

    def check_losses(self, write, **settings):
        """`write` returns a trace, and the ranges of ticks in which it lacks something."""
        tally = Counter()
        for seed in SEEDS:
            with self.subTest(seed=seed):
                simulation = simulate(seed, ticks=3000, **settings)
                trace, lost = write(simulation, seed)
                whole = report(*trace.args)
                edges = "--from", f"{whole['begin_ns']}ns", "--to", f"{whole['begin_ns'] + whole['duration_ns']}ns"
                answers = why(trace, "step", "--top", ALL)["calls"]
                answers += [why(trace, "--track", thread.name, *edges) for thread in simulation.threads[-2:]]
                for answer in answers:
                    self.count_instants(trace, answer, lost, tally)
        self.assertGreater(tally["explained"], 0.7 * tally["recorded"])

    def count_instants(self, trace, answer, lost, tally):
        for tick, piece, true in self.instants(trace, answer):
            # A wait that a dump ends on is taken to begin at once, although the task may keep its CPU a little longer.
            if not true or any(0 < ticks.start - tick < 30 for ticks in trace.skipped):
                continue
            is_right = all(piece[key] == true[key] for key in ("kind", "track"))
            if piece["kind"] == "missing":
                self.assertIsNone(piece["track"])
            elif piece["quality"] == "valid" and not (is_right and piece["via"] == true["via"]):
                self.fail(f"{answer['track']} at {time(tick)}: {piece} is not {true}; lost {lost}")
            if not any(tick in ticks for ticks in lost):
                tally.update(recorded=1, explained=is_right)

    def test_a_kernel_loses_events(self):
        def write(simulation, seed):
            lost = stretches(simulation, seed, 3, 80)
            cpus = random.Random(seed).choices(range(len(simulation.cpus)), k=3)
            return Ftrace(simulation, lost=list(zip(cpus, lost))), lost
        self.check_losses(write)

    def test_several_dumps(self):
        def write(simulation, seed):
            pauses = stretches(simulation, seed, 2, 80)
            return Ring(simulation, pauses=pauses), pauses
        self.check_losses(write)

    def test_a_ring_that_wrapped(self):
        self.check_losses(lambda simulation, _: (Ring(simulation, slots=1500), []))

    def test_a_stream_drops_events(self):
        def write(simulation, seed):
            pauses = stretches(simulation, seed, 2, 400)
            return Ring(simulation, slots=64 * len(simulation.cpus), pauses=pauses, stream=True), pauses
        self.check_losses(write)
