"""Reading Chrome JSON against jq and Node, and writing it against uftrace."""
import json
import random

from measure import SCALES, Figure, Job, cached, enlarged, megabytes, race, timings
from support import ROOT, SHIPPED, need, run, saved, scratch

SIZE_BYTES = 200 * 10 ** 6
# Every timestamp starts with "10", so that a copy is moved later by changing one digit.
START_NS = 10 ** 11
LAST_EVENT = '{"ph":"M","name":"process_name","pid":1,"args":{"name":"bench"}}]\n'
NAMES = [f"{module}::{verb}" for module in ("machine", "borrow_tracker", "layout", "provenance", "data_race")
         for verb in ("before_read", "before_write", "retag", "resolve", "visit", "push_frame")]
COUNT_SPANS = '[.[] | select(.ph == "B" or .ph == "X")] | group_by(.name) | map({(.[0].name): length}) | add'
PARSE = "JSON.parse(require('fs').readFileSync(process.argv[1], 'utf8'))"

FIB = {1: 29, 10: 34}
WORKLOAD = r"""
#include <stdio.h>
#include "ram_trace.h"
int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
#ifdef RAM_TRACE_PORT
static RamTraceEvent_t ring[FIB < 30 ? 1 << 22 : 40000000];
RAM_TRACE_QUIET static RamTraceResult_t print(void *file, const uint8_t *data, size_t length)
{
    return fwrite(data, 1, length, file) == length ? RAM_TRACE_OK : RAM_TRACE_ERROR_IO;
}
RAM_TRACE_QUIET int main(void)
{
    RamTraceConfig_t config = {ring, sizeof ring, 10000000};
    if (ram_trace_init(&config) || ram_trace_start(1) || !fib(FIB))
        return 1;
    ram_trace_stop();
    return ram_trace_export(print, stdout) != RAM_TRACE_OK;
}
#else
RAM_TRACE_QUIET int main(void) { return !fib(FIB); }
#endif
"""


def pair(name, begin_ns, end_ns, inside):
    """As Miri writes a span."""
    common = (f'{{".file":"src/machine.rs",".line":{len(name) * 37},"args":{{"{name}":"step_{begin_ns % 7}"}},'
              f'"cat":"miri::machine","name":"{name}","ph":')
    return (f'{common}"B","pid":1,"tid":0,"ts":{begin_ns / 1000:.3f}}},\n{inside}'
            f'{common}"E","pid":1,"tid":0,"ts":{end_ns / 1000:.3f}}},\n')


def complete(name, begin_ns, end_ns, inside):
    """As clang does: after its children, so that the file has to be sorted."""
    return (f'{inside}{{"pid":4242,"tid":4242,"ph":"X","ts":{begin_ns},"dur":{end_ns - begin_ns},"name":"{name}",'
            f'"args":{{"detail":"std::vector<item_{begin_ns % 997}>::push_back"}}}},\n')


def make_trace(path, write_span):
    choose, now = random.Random(1), START_NS

    def call(level):
        nonlocal now
        begin = now = now + choose.randrange(400)
        inside = "".join([call(level + 1) for _ in range(choose.randrange(4) if level < 4 else 0)])
        now += choose.randrange(1, 900)
        return write_span(NAMES[6 * level + choose.randrange(6)], begin, now, inside)

    with path.open("w") as out:
        size = out.write("[")
        while size < SIZE_BYTES:
            size += out.write(call(0))
        out.write(LAST_EVENT)


def later_copies(content, count):
    events = content[1:-len(LAST_EVENT)]
    yield b"["
    yield from (events.replace(b'"ts":10', b'"ts":%d' % (10 + copy)) for copy in range(count))
    yield LAST_EVENT.encode()


def calls(*arguments):
    spans = json.loads(run(SHIPPED, "report", "--format=json", *arguments).stdout)["spans"]
    return {row["name"]: row["calls"] for row in spans}


def inputs(name, write_span):
    usual = cached(f"{name}-{START_NS}.json", lambda path: make_trace(path, write_span))
    return [(scale, enlarged(usual, scale, later_copies)) for scale in SCALES]


def reading(what, scale, path, with_jq):
    ours = SHIPPED, "report", path
    if scale > 1:  # Node's longest string has 512 MiB, and jq needs some 10 bytes of memory for each of JSON
        yield Job(what, megabytes(path), *timings(ours, runs=1), "Node, JSON.parse", "too large")
        return
    job = race(what, megabytes(path), ours, "Node, JSON.parse", ("node", "-e", PARSE, path), speedup=5)
    yield job
    yield Figure(f"{what}: Node's memory over ours", job.theirs.peak_bytes / job.ours.peak_bytes, "times", at_least=10)
    if with_jq:
        counts = scratch() / "counts"
        jq, = timings(("sh", "-c", 'exec jq "$0" "$1" > "$2"', COUNT_SPANS, path, counts), runs=1)
        if json.loads(counts.read_text()) != calls(path):
            raise RuntimeError("mtrace and jq counted different spans")
        yield job._replace(peer="jq, counting spans", theirs=jq, speedup=20)


def writing(scale):
    folder, firmware = scratch(), ROOT / "firmware"
    build = "cc", "-g", "-finstrument-functions", f"-DFIB={FIB[scale]}", "-I", firmware, saved(WORKLOAD, "fib.c")
    run(*build, "-o", folder / "plain")
    run(*build, '-DRAM_TRACE_PORT="ports/posix.h"', firmware / "ram_trace.c", "-o", folder / "ring")
    run("uftrace", "record", "--no-libcall", "--no-event", "-d", folder / "data", folder / "plain")
    ring = saved(run(folder / "ring", text=False).stdout), "--elf", folder / "ring"
    count = calls(*ring)["fib"]
    theirs = run("uftrace", "report", "-d", folder / "data", "-f", "call").stdout.split()
    if theirs[-2:] != [str(count), "fib"]:
        raise RuntimeError("the ring and uftrace recorded different calls")
    return race("ring log to Chrome JSON", f"{2 * count / 1e6:.1f} M events",
                (SHIPPED, "export", "--format=chrome", *ring),
                "uftrace dump", ("uftrace", "dump", "--chrome", "-d", folder / "data"), speedup=5,
                runs=3 if scale == 1 else 1)


def figures():
    need("jq", "node", "uftrace", "cc")
    for scale, path in inputs("pairs", pair):
        yield from reading("report, JSON of B and E", scale, path, with_jq=True)
    for scale, path in inputs("completes", complete):
        yield from reading("report, JSON of X", scale, path, with_jq=False)
    yield from map(writing, SCALES)
