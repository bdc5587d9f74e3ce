"""Starting up, and what threads give on many files and on a compressed one."""
import gzip
import os

from bench_chrome import inputs, pair
from measure import SCALES, Figure, cached, enlarged, megabytes, race, timings
from support import DATA, SHIPPED

PIECE_BYTES = 2 * 10 ** 6


def against_one_thread(what, size, *words):
    return race(what, size, (SHIPPED, *words), "mtrace --jobs=1", (SHIPPED, *words, "--jobs=1"), runs=2)


def figures():
    nothing, version, small = timings(("true",), (SHIPPED, "--version"), (SHIPPED, "report", DATA / "ring-v1.log"),
                                      runs=50)
    for what, timing in ("--version", version), ("report of a 22 KB ring log", small):
        yield Figure(f"start-up, {what}, less true(1)'s", (timing.seconds - nothing.seconds) * 1e3, "ms", at_most=5)
    yield Figure("cores", len(os.sched_getaffinity(0)), "")

    with inputs("pairs", pair)[0][1].open("rb") as whole:
        head = whole.read(10 * PIECE_BYTES)
    piece = cached("piece.json", lambda path: path.write_bytes(head[:head.rindex(b"\n", 0, PIECE_BYTES)]))
    for scale in SCALES:
        yield against_one_thread("report, many files", f"{20 * scale} x 2 MB", "report", *[piece] * 20 * scale)
    events = head[1:head.rindex(b"\n") + 1]
    packed = cached("events.gz", lambda path: path.write_bytes(gzip.compress(events, 6)))
    for scale in SCALES:
        path = enlarged(packed, 2 * scale, lambda content, count: [gzip.compress(b"["), *[content] * count])
        yield against_one_thread("report, gzipped JSON", f"{megabytes(path)} packed", "report", path)
