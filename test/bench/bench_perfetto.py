"""Reading Perfetto's protobuf against its trace processor, which only loads the file and adds up the slices."""
import json
import random

import pftrace as pf
import trace_processor
from measure import Figure, cached, megabytes, race
from proto_ftrace import bundle, message
from support import ROOT, SHIPPED, saved

SIZE_BYTES = 200 * 10 ** 6
SPEEDUP, MEMORY_MB = 5, 64
THREADS, CPUS = 16, 4
NAMES = [f"{module}::{verb}" for module in ("layout", "paint", "style", "net", "input")
         for verb in ("update", "resolve", "visit", "commit", "flush", "schedule")]
# A round lasts less than 2^28 ns and starts at a multiple of that, so its copies differ only in the last two of the
# six bytes of each time.
START_NS = 0x7E << 35 | 0x7D << 28
TOTALS = "select name, count(*), sum(dur) from slice group by 1"


def track_events(choose: random.Random) -> bytes:
    """As Perfetto's SDK writes them: interned names, a sequence for each thread, and some arguments."""
    packets: list[bytes] = []
    for tid in range(100, 100 + THREADS):
        now = START_NS

        def call(level: int, tid: int = tid) -> None:
            nonlocal now
            now += choose.randrange(1, 4000)
            args = [(4, message((1, 1), (4, choose.randrange(1000))))] * (level == 2)
            packets.append(pf.event(now, pf.BEGIN, None, 1 + 6 * level + choose.randrange(6), (3, 1), *args,
                                    outer=[pf.NEEDS_STATE], sequence=tid))
            for _ in range(choose.randrange(4) if level < 4 else 0):
                call(level + 1)
            now += choose.randrange(1, 9000)
            packets.append(pf.event(now, pf.END, outer=[pf.NEEDS_STATE], sequence=tid))

        for _ in range(100):
            call(0)
    return b"".join(packets)


def kernel_events(choose: random.Random) -> bytes:
    """Switches and trace marks, in bundles of one CPU."""
    packets = []
    for cpu in range(CPUS):
        now = START_NS
        for _ in range(20):
            events = []
            for _ in range(25):
                tid = 100 + cpu + CPUS * choose.randrange(THREADS // CPUS)
                times = [now + ns for ns in sorted(choose.sample(range(1, 120_000), 6))]
                now = times[-1]
                events += [pf.switch(times[0], 0, 0, tid),
                           *(pf.mark(ns, f"B|10|{choose.choice(NAMES)}", tid) for ns in times[1:3]),
                           *(pf.mark(ns, "E|10", tid) for ns in times[3:5]), pf.switch(times[5], tid, 1, 0)]
            packets.append(pf.packet(bundle(cpu, *events), sequence=2))
    return b"".join(packets)


def write_trace(path, one_round: bytes, size_bytes: int = SIZE_BYTES) -> None:
    with path.open("wb") as out:
        out.write(pf.process(1, 10, "bench"))
        for tid in range(100, 100 + THREADS):
            out.write(pf.thread(tid, 10, tid, f"t{tid}"))
            out.write(pf.packet(pf.CLEARED, pf.defaults(tid), (12, b"".join(
                pf.interned(table, *texts)[1] for table, texts in ((1, ["app"]), (2, NAMES), (3, ["id"])))),
                sequence=tid))
        for number in range(size_bytes // len(one_round) + 1):
            out.write(one_round.replace(b"\xfd\x7e", bytes([0x80 | number & 0x7F, 1 + (number >> 7)])))


def figures():
    engine = trace_processor.need()
    queries = saved(json.dumps([TOTALS]))
    for make in track_events, kernel_events:
        path = cached(f"{make.__name__}-{SIZE_BYTES}.pftrace",
                      lambda target, make=make: write_trace(target, make(random.Random(1))))
        what = f"Perfetto's {make.__name__.replace('_', ' ')} to a report"
        peer = ["sh", "-c", 'node "$0" "$1" "$2" < "$3"', ROOT / "test" / "trace_processor.js", engine, path, queries]
        job = race(what, megabytes(path), [SHIPPED, "report", path], "trace processor", peer, SPEEDUP, runs=1)
        yield job
        yield Figure(f"{what}, memory", job.ours.peak_bytes / 1e6, "MB", at_most=MEMORY_MB)
