"""Helpers for the Python tests: running mtrace, temporary files, and skipping when a tool is missing."""
import functools
import json
import os
import resource
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "test" / "data"
BUILD = Path(os.environ.get("MTRACE_BUILD", ROOT / "build"))
# Tests run the build with sanitizers. Those that cannot use it run SHIPPED, the release build.
MTRACE = Path(os.environ.get("MTRACE", BUILD / "asan" / "mtrace"))
# When this is set, MTRACE is a script that runs the release build for another processor in an emulator.
EMULATED = bool(os.environ.get("MTRACE_EMULATED"))
SHIPPED = MTRACE if EMULATED else BUILD / "mtrace"
NODE_MODULES = BUILD / "node" / "node_modules"
# By default a sanitizer exits with 1, which could be mistaken for one of mtrace's own errors.
SANITIZER_OPTIONS = {name: f"{os.environ.get(name, '')}:exitcode=99" for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS")}
ENVIRONMENT = dict(os.environ, **SANITIZER_OPTIONS, NODE_PATH=str(NODE_MODULES))


def run(*command, status=0, stdin=b"", text=True, **options):
    """Runs a program and checks its exit status. With `text`, its output must be valid UTF-8.

    `status` is the expected status, or a tuple or set of the allowed ones. There is no way to allow
    every status: death by signal N (-N) and a sanitizer's finding (99) pass only if they are named."""
    if status is None:
        raise TypeError("name the allowed exit statuses, as in status=(0, 1)")
    allowed = [status] if isinstance(status, int) else sorted(status)
    options["env"] = {**SANITIZER_OPTIONS, **options.get("env", ENVIRONMENT)}
    options.setdefault("timeout", 300)
    data = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run([str(word) for word in command], input=data, capture_output=True,
                          **options)
    done.stderr = done.stderr.decode(errors="replace")
    if "no emulation under ulimit -v" in done.stderr:
        need_native("ulimit -v")
    if done.returncode not in allowed:
        raise AssertionError(f"{done.args} exited {done.returncode}, not {' or '.join(map(str, allowed))}:\n"
                             f"{done.stderr[-4000:]}")
    if text:
        done.stdout = done.stdout.decode()
    return done


def mtrace(*arguments, **options):
    return run(MTRACE, *arguments, **options)


def confined(*arguments, mib=400, **options):
    """Runs mtrace in `mib` MiB of address space. It uses the release build, since the sanitizers need more."""
    return run(SHIPPED, *arguments, timeout=120,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (mib << 20,) * 2), **options)


def report(*arguments, **options):
    return json.loads(mtrace("report", "--format=json", *arguments, **options).stdout)


def json_lines(*arguments, **options):
    output = mtrace(*arguments, "--format=json", **options).stdout
    return [json.loads(line) for line in output.split("\n") if line]


def commands():
    """Returns the commands that --help lists, such as "hitrace filter"."""
    listing = mtrace("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.strip().split("  ")[0] for line in listing.splitlines()]


def by_name(rows):
    return {row["name"]: row for row in rows}


def skip(reason):
    """Skips a test whose tool is missing, or fails it if MTRACE_NO_SKIPS is set, as it is in CI."""
    if os.environ.get("MTRACE_NO_SKIPS"):
        raise AssertionError(f"would be skipped: {reason}")
    raise unittest.SkipTest(reason)


def need_native(feature):
    """Skips a test under emulation, where a feature such as LD_PRELOAD would act on the emulator."""
    if EMULATED:
        raise unittest.SkipTest(f"{feature} cannot work under emulation")


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            skip(f"{program} is not installed")


def need_feature(name):
    """Skips a test that needs an optional library, named as in the macro MT_HAVE_NAME."""
    if EMULATED and name == "ZIP":
        raise unittest.SkipTest("the emulated build is static, and Debian has no static libzip")
    if f"-DMT_HAVE_{name}" not in (BUILD / "config.mk").read_text():
        skip(f"this build has no {name.lower()}")


def need_node_module(*names):
    need("node")
    for name in names:
        if not (NODE_MODULES / name).is_dir():
            skip(f"the npm package {name} is not installed; run make setup check")


def corpus(path):
    """Returns the path of a real trace in the directory MTRACE_CORPUS. Skips the test if that is not set."""
    directory = os.environ.get("MTRACE_CORPUS")
    if not directory:
        raise unittest.SkipTest("the tests that read real traces, because MTRACE_CORPUS is not set")
    return Path(directory) / path


@functools.cache
def _scratch_root():
    return tempfile.TemporaryDirectory(prefix="mtrace-test-")


def scratch():
    """Returns a new directory that lasts until the test program ends."""
    return Path(tempfile.mkdtemp(dir=_scratch_root().name))


def saved(content, name="input"):
    path = scratch() / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
