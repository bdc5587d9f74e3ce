"""Runs test/bench/bench_*.py, and prints the table of jobs and then the other figures, as Markdown.
Arguments choose modules by name.

A module has a function figures(), which yields measure.Job and measure.Figure rows. The exit status is 1 if
a row is short of its target, and 2 if no module has the name."""
import importlib
import sys
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(1, str(HERE.parent))

from measure import Job  # noqa: E402 (it needs that path)

JOB_HEAD = ("job", "size", "mtrace", "MiB", "peer", "time", "MiB", "ratio", "target", "")
FIGURE_HEAD = ("bench", "what", "figure", "unit", "target", "")


def number(value):
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


def timing_cells(timing):
    if isinstance(timing, str):
        return timing, ""
    return f"{timing.seconds:.{3 if timing.seconds < 1 else 2}f} s", f"{timing.peak_bytes / 2 ** 20:,.0f}"


def job_cells(job):
    return (job.what, job.size, *timing_cells(job.ours), job.peer, *timing_cells(job.theirs),
            f"{job.ratio():.{2 if job.ratio() < 10 else 0}f}" if job.ratio() else "",
            f"{job.speedup:g}" if job.speedup else "", "short" if job.is_short() else "")


def figure_cells(name, figure):
    target = ("" if figure.at_most is None else f"<= {number(figure.at_most)}") + \
             ("" if figure.at_least is None else f">= {number(figure.at_least)}")
    return name, figure.what, number(figure.value), figure.unit, target, "short" if figure.is_short() else ""


def print_table(head, rows, words):
    """Columns are numbers, and set to the right, but for those in `words`."""
    widths = [max(3, *map(len, column)) for column in zip(head, *rows)]
    rule = ["-" * (width - 1) + ("-" if column in words else ":") for column, width in enumerate(widths)]
    for row in (head, rule, *rows) if rows else ():
        print("|", " | ".join(cell.ljust(width) if column in words else cell.rjust(width)
                              for column, (cell, width) in enumerate(zip(row, widths))), "|")
    print(end="\n" * bool(rows))


def main(chosen):
    names = [path.stem.removeprefix("bench_") for path in sorted(HERE.glob("bench_*.py"))]
    for name in chosen:
        if name not in names:
            print(f"bench: there is no '{name}'; choose from {', '.join(names)}", file=sys.stderr)
            return 2
    jobs, figures = [], []
    for name in chosen or names:
        print(f"bench: {name}", file=sys.stderr)
        try:
            for row in importlib.import_module(f"bench_{name}").figures():
                if isinstance(row, Job):
                    jobs.append(job_cells(row))
                else:
                    figures.append(figure_cells(name, row))
        except unittest.SkipTest as reason:
            figures.append((name, str(reason), "", "", "", "skipped"))
    print_table(JOB_HEAD, jobs, words=(0, 4, 9))
    print_table(FIGURE_HEAD, figures, words=(0, 1, 3, 5))
    return int(any(row[-1] == "short" for row in jobs + figures))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
