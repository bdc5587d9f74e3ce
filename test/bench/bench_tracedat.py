"""Converting a trace.dat to text, against trace-cmd report."""
import random
import struct

import datfile as dat
from measure import Figure, cached, megabytes, race
from support import SHIPPED, need, run
from sysfile import PAGE, Event

CPUS, EVENTS, COPIES, TIDS = 8, 100000, 45, range(1000, 1200)


def make(path):
    """Switches, wakeups and marks, repeated with later times."""
    choose, events = random.Random(1), []
    for at in range(EVENTS):
        tid, other = choose.sample(TIDS, 2)
        payload = choose.choice((dat.switch(tid, other), dat.wakeup(tid, other), dat.mark(tid, f"B|{tid}|Job {other}")))
        events.append(Event(10 ** 12 + 1700 * at, choose.randrange(CPUS), payload))
    cpus = []
    for pages in dat.cpu_pages(events, CPUS):
        data = bytearray(pages * COPIES)
        for at in range(0, len(data), PAGE):
            struct.pack_into("<Q", data, at, struct.unpack_from("<Q", data, at)[0] + at // len(pages) * 1700 * EVENTS)
        cpus.append(data)
    path.write_bytes(dat.assembled({"": cpus}, tids=TIDS))


def figures():
    need("trace-cmd")
    plain = cached(f"{COPIES}-copies.dat", make)
    packed = cached(f"{COPIES}-copies-zstd.dat", lambda path: run(
        "trace-cmd", "convert", "--file-version", 7, "--compression", "zstd", "-i", plain, "-o", path))
    for what, path in ("trace.dat to text", plain), ("trace.dat with zstd to text", packed):
        job = race(what, megabytes(plain), (SHIPPED, "hitrace", "parse", path), "trace-cmd report",
                   ("trace-cmd", "report", "-i", path), speedup=3, runs=2)
        yield job
        yield Figure(f"{what}: peak RSS", job.ours.peak_bytes / 1e6, "MB", at_most=64)
