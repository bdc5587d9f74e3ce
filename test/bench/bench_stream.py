"""How fast, and in how much memory, the host reads a stream."""
import json
import os
import subprocess

import streamed
from measure import SCALES, Figure, cached
from support import SHIPPED, need, run, scratch

EVENTS = 4_000_000
FUNCTIONS = 25

# Each function calls the next, 300 ticks apart. With INTERRUPTS, a handler runs once in each round.
CHAIN = "".join(f"void f{n}(void) {{ WORK(300); {f'f{n - 1}(); WORK(300);' if n else ''} }}\n"
                for n in range(FUNCTIONS)) + f"""
void handler(void) {{ ram_trace_isr_enter(5); WORK(300); ram_trace_isr_exit(); }}
void scenario(void) {{
    for (long left = getenv("EVENTS") ? atol(getenv("EVENTS")) : 0; left > 0; left -= {2 * FUNCTIONS}) {{
        f{FUNCTIONS - 1}(); WORK(300);
        if (INTERRUPTS) handler();
        SEND();
    }}
    FINISH();
}}"""


def stream(encoding, interrupts, events):
    elf = streamed.record(CHAIN, HZ=100_000_000, ENCODING="RAM_TRACE_" + encoding.upper(), INTERRUPTS=interrupts).elf

    def make(path):
        with path.open("wb") as out:
            subprocess.run([elf], stdout=out, env={**os.environ, "EVENTS": str(events)}, check=True)
    return cached(f"stream-{encoding}-{interrupts}-{events}", make), "--elf", elf, "--ignore-build-id"


def cpu_and_peak(*arguments):
    figures = scratch() / "figures"
    subprocess.run(["time", "-f", "%U %S %M", "-o", figures, SHIPPED, *arguments],
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    user, system, kib = map(float, figures.read_text().split())
    return user + system, kib * 1024


def figures():
    need("time")
    for encoding, interrupts in (("binary", 0), ("text", 0), ("binary", 1)):
        for scale in SCALES:
            arguments = stream(encoding, interrupts, EVENTS * scale)
            events = json.loads(run(SHIPPED, "report", *arguments, "--whole", "--format=json").stdout)["events"]
            seconds, peak = min(cpu_and_peak("report", *arguments) for _ in range(3))
            what = f"report on a {encoding} stream of {events / 1e6:.0f} million events" + (
                ", with interrupts" if interrupts else "")
            yield Figure(what, events / seconds / 1e6, "million events a second of CPU time", at_least=10)
            yield Figure(what + ": peak memory", peak / 1e6, "MB", at_most=32)
