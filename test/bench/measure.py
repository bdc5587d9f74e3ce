"""What benchmarks share: rows of the table, timing against a peer, and inputs that are made once."""
import os
import subprocess
import time
from collections import namedtuple

from support import BUILD, need, scratch

Timing = namedtuple("Timing", "seconds peak_bytes")
# Each job runs at its usual size and at ten times that.
SCALES = [int(scale) for scale in os.environ.get("BENCH_SCALES", "1,10").split(",")]


class Job(namedtuple("Job", "what size ours peer theirs speedup", defaults=(None,))):
    """A row of the table of jobs. `theirs` is a Timing, or says why there is none.
    `speedup` is the target for the peer's time over ours."""

    def ratio(self):
        return self.theirs.seconds / self.ours.seconds if isinstance(self.theirs, Timing) else None

    def is_short(self):
        return bool(self.speedup and self.ratio() and self.ratio() < self.speedup)


class Figure(namedtuple("Figure", "what value unit at_most at_least", defaults=(None, None))):
    """A figure that is no race. Without a target it is for information."""

    def is_short(self):
        return (self.at_most is not None and self.value > self.at_most or
                self.at_least is not None and self.value < self.at_least)


def _run_once(command):
    # A child of this process would inherit Python's peak RSS, so GNU time starts the command.
    peak = scratch() / "peak"
    words = ["time", "-f", "%M", "-o", str(peak), *map(str, command)]
    started = time.perf_counter()
    done = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    seconds = time.perf_counter() - started
    if done.returncode:
        raise RuntimeError(f"{command} exited {done.returncode}:\n{done.stderr[-2000:].decode('latin-1')}")
    return Timing(seconds, int(peak.read_text()) * 1024)


def timings(*commands, runs=3):
    """For each command, its best wall time and its highest peak RSS. Output is discarded.
    The commands take turns, so that a busy machine slows them alike."""
    need("time", *(str(command[0]) for command in commands))
    rounds = [[_run_once(command) for command in commands] for _ in range(runs)]
    return [Timing(min(one.seconds for one in results), max(one.peak_bytes for one in results))
            for results in zip(*rounds)]


def race(what, size, ours, peer_name, peer, speedup=None, runs=3):
    mine, theirs = timings(ours, peer, runs=runs)
    return Job(what, size, mine, peer_name, theirs, speedup)


def megabytes(path):
    return f"{path.stat().st_size / 1e6:,.0f} MB"


def cached(name, make):
    """The path of build/bench/NAME, which make(path) writes if it is not there yet.
    Put whatever the content depends on in the name."""
    path = BUILD / "bench" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name("partial-" + path.name)
        make(partial)
        partial.rename(path)
    return path


def enlarged(path, scale, pieces):
    """A cached file of what pieces(content, scale) yields; at the usual size, the file itself."""
    def make(target):
        with target.open("wb") as out:
            out.writelines(pieces(path.read_bytes(), scale))
    return path if scale == 1 else cached(f"{scale}x-{path.name}", make)
