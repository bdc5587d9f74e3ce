"""trace.html with a million spans, in Chromium: opening against Speedscope, redrawing, and size."""
import math
import random
import statistics

from chromium import drive
from measure import Figure, cached
from support import SHIPPED, run, scratch

SPANS = 1_000_000
THREADS = 6
DEPTH = 10
RUNS = 3
PATIENCE_SECONDS = 30
NAMES = [f"{module}::{verb}_{noun}" for module in ("net", "render", "layout", "store", "script", "audio")
         for verb in ("parse", "update", "flush", "resolve", "visit", "encode", "find", "commit", "load", "measure")
         for noun in ("node", "buffer", "frame", "entry", "queue")]


def make_trace(path):
    """A program of ten layers: each function calls three of the next layer, some more often than others.
    Its own time is log-normal, around a median of its own."""
    choose = random.Random(1)
    names = choose.sample(NAMES, len(NAMES))
    layers = [names[level::DEPTH] for level in range(DEPTH)]
    callees = {name: choose.sample(below, 3) for layer, below in zip(layers, layers[1:]) for name in layer}
    medians_ns = {name: 10 ** choose.uniform(2.3, 4.3) for name in names}
    left = now = 0

    def call(out, tid, name):
        nonlocal left, now
        left -= 1
        begin = now
        for _ in range(choose.choice((0, 1, 1, 2, 3)) if name in callees else 0):
            now += 1 + int(medians_ns[name] * choose.lognormvariate(-1, 0.6))
            if left:
                call(out, tid, choose.choices(callees[name], (12, 3, 1))[0])
        now += 1 + int(medians_ns[name] * choose.lognormvariate(0, 0.6))
        out.write(f'{{"ph":"X","name":"{name}","pid":1,"tid":{tid},"ts":{begin / 1000:.3f},'
                  f'"dur":{(now - begin) / 1000:.3f}}},\n')

    with path.open("w") as out:
        out.write("[")
        for tid in range(THREADS):
            left, now = (SPANS + tid) // THREADS, 0
            roots = choose.sample(layers[0], 3)
            while left:
                now += int(choose.expovariate(1 / 200_000))
                call(out, tid + 1, choose.choice(roots))
        out.write('{"ph":"M","name":"process_name","pid":1,"args":{"name":"bench"}}]\n')


def timed(requests):
    return drive("time", requests, "bench/page.js", timeout=1800)


def opening_seconds(page, own, trace):
    """The best time of each, in turns. Speedscope's is infinite if it was given up."""
    requests = {}
    for turn in range(RUNS):
        requests[f"ours {turn}"] = {"what": "firstScreen", "file": page}
        requests[f"own {turn}"] = {"what": "speedscope", "file": own, "limit": 1000 * PATIENCE_SECONDS}
    requests["chrome 0"] = {"what": "speedscope", "file": trace, "limit": 1000 * PATIENCE_SECONDS}
    times = timed(requests)
    return [min(ms or math.inf for key, ms in times.items() if key.startswith(label)) / 1000
            for label in ("ours", "own", "chrome")]


def figures():
    trace, folder = cached("million-spans.json", make_trace), scratch()
    page, own = folder / "trace.html", folder / "trace.speedscope.json"
    for name, path in ("html", page), ("speedscope", own):
        run(SHIPPED, "export", trace, "--format", name, "-o", path)
    yield Figure("size of the page", page.stat().st_size / 1e6, "MB")
    yield Figure("size of the Chrome JSON", trace.stat().st_size / 1e6, "MB")
    yield Figure("size against the Chrome JSON", 100 * page.stat().st_size / trace.stat().st_size, "%", at_most=10)

    ours, *theirs = opening_seconds(page, own, trace)
    yield Figure("first screen", ours, "s", at_most=1.3)
    for label, seconds in zip(("its own format", "Chrome JSON"), theirs):
        yield Figure(f"Speedscope, {label}{': given up after' * math.isinf(seconds)}",
                     min(seconds, PATIENCE_SECONDS), "s")
    yield Figure("first screen: speed against Speedscope", min(*theirs, PATIENCE_SECONDS) / ours, "times", at_least=1)

    redraws = timed({"all": {"what": "redraws", "file": page}})["all"]
    for label, event in ("cursor", "pointermove"), ("zoom", "wheel"):
        yield Figure(f"{label} redraw: median", statistics.median(redraws[event]), "ms")
        yield Figure(f"{label} redraw: 95th percentile", statistics.quantiles(redraws[event], n=20)[-1], "ms",
                     at_most=10)
        yield Figure(f"{label} redraw: slowest", float(max(redraws[event])), "ms")
