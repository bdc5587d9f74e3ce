"""Runs test/*/test_*.py, one file for each core at a time. Arguments choose files by name."""
import io
import os
import sys
import time
import unittest
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

HERE = Path(__file__).resolve().parent


def run_file(path):
    started = time.monotonic()
    sys.path.insert(0, str(path.parent))
    suite = unittest.TestLoader().loadTestsFromName(path.stem)
    result = unittest.TextTestRunner(stream=io.StringIO()).run(suite)
    problems = result.failures + result.errors
    lines = [f"{'FAIL' if problems else 'ok  '} {path.relative_to(HERE)}: "
             f"{result.testsRun} tests, {time.monotonic() - started:.1f} s"]
    lines += [f"     skipped: {why}" for why in sorted({why for _, why in result.skipped})]
    lines += [f"---- {test}\n{trace}" for test, trace in problems]
    passed = max(0, result.testsRun - len(problems) - len(result.skipped))
    return "\n".join(lines), (passed, len(problems), len(result.skipped))


def main():
    files = [path for path in sorted(HERE.glob("*/test_*.py"))
             if not sys.argv[1:] or any(word in str(path.relative_to(HERE))
                                        for word in sys.argv[1:])]
    totals = [0, 0, 0]
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for job in as_completed([pool.submit(run_file, path) for path in files]):
            text, counts = job.result()
            print(text, flush=True)
            totals = [total + count for total, count in zip(totals, counts)]
    print("{} passed, {} failed, {} skipped".format(*totals))
    return 1 if totals[1] or not files else 0


if __name__ == "__main__":
    sys.exit(main())
