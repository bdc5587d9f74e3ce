"""perf.data to folded stacks against `perf script` alone, on a recording that the installed perf makes."""
import subprocess

from measure import Figure, cached, megabytes, race
from support import SHIPPED, need, run, saved

MIB = 2 ** 20
FUNCTIONS = 200
# Threads that take pseudo-random paths, up to 24 calls deep, through many functions.
PROGRAM = "#include <pthread.h>\nextern void (*const table[])(unsigned, int);\n" + "".join(
    f"static void step_{n}(unsigned seed, int depth) {{ for (volatile int i = 0; i < 300; i++) {{}}\n"
    f"if (depth) table[(seed * {2 * n + 1} + depth) % {FUNCTIONS}](seed, depth - 1); }}\n" for n in range(FUNCTIONS)
) + f"""void (*const table[])(unsigned, int) = {{{", ".join(f"step_{n}" for n in range(FUNCTIONS))}}};
static void *work(void *none) {{ for (unsigned i = 0;; i++) step_0(i % 500, 24); return none; }}
int main(void) {{ pthread_t thread; pthread_create(&thread, 0, work, 0); work(0); }}
"""


def recording():
    need("perf", "gcc")
    program = cached("perf-program",
                     lambda path: run("gcc", "-O0", "-pthread", "-o", path, saved(PROGRAM, "program.c")))

    def make(path):
        # perf ends the program when the file has that size, and then exits with the program's signal.
        subprocess.run(["perf", "record", "-N", "-q", "-e", "cpu-clock:u", "-F", "max", "-g", "--max-size", "200M",
                        "-o", path, program], timeout=3600)
        if not path.exists() or path.stat().st_size < 200 * MIB:
            raise RuntimeError("perf could not record; see /proc/sys/kernel/perf_event_paranoid")
    return cached("perf-200.data", make)


def figures():
    path = recording()
    job = race("`export`, perf.data to folded stacks", megabytes(path), (SHIPPED, "export", path, "--format=folded"),
               "`perf script`", ("perf", "script", "-i", path), speedup=5)
    yield job
    yield Figure(f"perf.data, {megabytes(path)}: peak RSS", job.ours.peak_bytes / 1e6, "MB", at_most=64)
