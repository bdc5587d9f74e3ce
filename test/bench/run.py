"""Runs test/bench/bench_*.py and prints one table. Arguments choose modules by name.

A module has a function figures(), which yields measure.Figure rows. The exit status is 1 if a figure
is short of its target, and 2 if no module has the name."""
import importlib
import sys
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(1, str(HERE.parent))


def number(value):
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


def cells(name, figure):
    target = ("" if figure.at_most is None else f"<= {number(figure.at_most)}") + \
             ("" if figure.at_least is None else f">= {number(figure.at_least)}")
    verdict = "" if not target else "short" if figure.is_short() else "met"
    return name, figure.what, number(figure.value), figure.unit, target, verdict


def print_table(rows):
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(cell.rjust(width) if column == 2 else cell.ljust(width)
                        for column, (cell, width) in enumerate(zip(row, widths))).rstrip())


def main(chosen):
    names = [path.stem.removeprefix("bench_") for path in sorted(HERE.glob("bench_*.py"))]
    for name in chosen:
        if name not in names:
            print(f"bench: there is no '{name}'; choose from {', '.join(names)}", file=sys.stderr)
            return 2
    rows = [("bench", "what", "figure", "unit", "target", "")]
    for name in chosen or names:
        try:
            for figure in importlib.import_module(f"bench_{name}").figures():
                rows.append(cells(name, figure))
        except unittest.SkipTest as reason:
            rows.append((name, str(reason), "", "", "", "skipped"))
    print_table(rows)
    return int(any(row[-1] == "short" for row in rows))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
