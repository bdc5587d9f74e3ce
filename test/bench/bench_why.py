"""`why` against `report` on the same capture, and how its time grows with the capture and with a chain of wakeups."""
import shutil

import chains
import scripted
import seeded
from measure import Figure, cached, megabytes, timings
from simulated_traces import FIRST_US, Ftrace
from simulator import Simulation
from support import SHIPPED

MIB = 2 ** 20
TICKS = 100_000


def kernel(times):
    """One schedule of eight CPUs so many times over, each time one second later."""
    def make(path):
        text = Ftrace(Simulation(1, cpus=8, ticks=TICKS, binder=True), reasons=True).args[0].read_text()
        with path.open("w") as out:
            out.writelines(text.replace(f" {FIRST_US // 10 ** 6}.", f" {second}.") for second in range(1, times + 1))
    return [cached(f"why-{times}.ftrace", make)]


def firmware(times):
    """Four tasks that share a mutex and a queue."""
    source = seeded.KERNEL.replace("++steps == 400", f"++steps == {10_000 * times}")

    def make(path):
        path.mkdir(exist_ok=True)
        recording = scripted.record(source, SEED=1, SLOTS=150_000 * times)
        for each in recording.log, recording.elf:
            shutil.copy(each, path)
    folder = cached(f"why-ring-{times}", make)
    return [folder / "serial.log", "--elf", folder / "program.elf"]


def figures():
    for what, capture in ("kernel", kernel), ("firmware", firmware):
        small, large = capture(2), capture(20)
        plain, exact, glob, shorter = timings((SHIPPED, "report", *large), (SHIPPED, "why", *large, "step"),
                                              (SHIPPED, "why", *large, "*"), (SHIPPED, "why", *small, "step"))
        label = f"{what}, {megabytes(large[0])}"
        yield Figure(f"{label}: time", exact.seconds, "s")
        yield Figure(f"{label}: a name, against report", exact.seconds / plain.seconds, "times", at_most=1.5)
        yield Figure(f"{label}: every name, against report", glob.seconds / plain.seconds, "times", at_most=1.5)
        yield Figure(f"{label}: peak RSS", max(exact.peak_bytes, glob.peak_bytes) / MIB, "MiB")
        yield Figure(f"{label}: peak RSS of report", plain.peak_bytes / MIB, "MiB")
        yield Figure(f"{label}: against a tenth of it", exact.seconds / shorter.seconds, "times", at_most=14)
    for what, lines in ("a chain of threads", chains.chain), ("two threads in turn", chains.ping_pong):
        paths = (cached(f"why-{lines.__name__}-{count}.ftrace", lambda path: path.write_text("".join(lines(count))))
                 for count in (10_000, 100_000))
        few, many = timings(*((SHIPPED, "why", "--format=json", path, "request") for path in paths))
        yield Figure(f"{what}, 10,000 wakeups: time", few.seconds, "s")
        yield Figure(f"{what}: 100,000 against 10,000", many.seconds / few.seconds, "times", at_most=14)
