"""Runs fuzz targets and prints their figures. Corpora, logs and findings stay in build/fuzz/NAME."""
import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path[1:1] = [str(Path(__file__).resolve().parent.parent / name) for name in ("", "cli")]
import seeds  # noqa: E402
from support import BUILD, run  # noqa: E402

HARNESS = BUILD / "fuzz" / "harness"
DIVIDER = b"\n--8<--\n"
# For speed. Repeating a finding without these gives its whole story.
ASAN_OPTIONS = "quarantine_size_mb=16:malloc_context_size=2:symbolize=0"
OPTIONS = ["-fork=1", "-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1", "-timeout=25",
           "-rss_limit_mb=2048", "-print_funcs=0", "-entropic_scale_per_exec_time=1"]
MOST_BYTES = {"dwarf": 65536}


def sow(name, commands):
    """Each seed goes with each command."""
    folder = BUILD / "fuzz" / name / "corpus"
    folder.mkdir(parents=True, exist_ok=True)
    for number, files in enumerate(getattr(seeds, name)()):
        content = DIVIDER.join(file.encode() if isinstance(file, str) else file for file in files)
        for command in range(commands):
            (folder / f"seed-{number}-{command}").write_bytes(content + bytes([command]))


def fuzz(name, seconds):
    """Prints the target's row, and says whether it ran and found nothing."""
    folder = (BUILD / "fuzz" / name).resolve()
    findings = folder / "findings"
    findings.mkdir(exist_ok=True)
    earlier = {path: path.stat().st_mtime_ns for path in findings.iterdir()}
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch, open(folder / "log", "wb") as log:
        env = dict(os.environ, FUZZ_TARGET=name, TMPDIR=scratch, ASAN_OPTIONS=ASAN_OPTIONS)
        places = [f"-max_len={MOST_BYTES.get(name, 32768)}", f"-artifact_prefix={findings}/", folder / "corpus"]
        cpu = runs = 0
        # libFuzzer counts wall time, of which a busy machine gives it only a part.
        while cpu < seconds:
            logged = log.tell()
            child = subprocess.Popen([HARNESS, *OPTIONS, f"-max_total_time={math.ceil(seconds - cpu)}", *places],
                                     stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env)
            usage = os.wait4(child.pid, 0)[2]
            cpu += usage.ru_utime + usage.ru_stime
            counts = re.findall(r"^#(\d+): cov", (folder / "log").read_bytes()[logged:].decode("latin-1"), re.M)
            if not counts:
                break
            runs += int(counts[-1])
        wall = time.monotonic() - started
        # Fork mode overstates coverage, so one pass over the corpus measures it.
        replay = run(HARNESS, "-runs=0", "-timeout=25", *places, env=env, timeout=None,
                     status=(0, 1, 70, 71, 77))  # the others are those of a finding, which is counted below
    edges = ["-", *re.findall(r"INITED cov: (\d+)", replay.stderr)][-1]
    found = [path for path in findings.iterdir()
             if earlier.get(path) != path.stat().st_mtime_ns and not path.name.startswith("slow-unit")]
    print(f"{name:10}{runs:10}{edges:>8}{wall:8.0f}{cpu:8.0f}{len(found):10}", flush=True)
    if found:
        print(f"  to repeat one: FUZZ_VERBOSE=1 FUZZ_TARGET={name} {HARNESS} {found[0]}", flush=True)
    if not runs:
        print(f"  it did not run; see {folder / 'log'}", flush=True)
    return runs and not found


def main():
    listing = run(HARNESS, env={}).stdout.splitlines()
    commands = {name: int(count) for name, count in map(str.split, listing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("names", nargs="*", help=", ".join(commands))
    args = parser.parse_args()
    names = " ".join(args.names).replace(",", " ").split() or list(commands)
    for name in names:
        if name not in commands:
            parser.error(f"{name} is not a target; choose from {', '.join(commands)}")
        sow(name, commands[name])
    print(f"{'target':10}{'runs':>10}{'edges':>8}{'wall s':>8}{'CPU s':>8}{'findings':>10}", flush=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        return not all(list(pool.map(lambda name: fuzz(name, args.seconds), names)))


if __name__ == "__main__":
    sys.exit(main())
