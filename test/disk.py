"""Runs the shipped mtrace with shim/disk.c preloaded, which logs and spoils changes to a folder."""
import functools
import os
import subprocess
from collections import namedtuple

from support import ENVIRONMENT, ROOT, SHIPPED, need, need_native, run, scratch, skip

Call = namedtuple("Call", "kind name result start_ns end_ns detail")
Run = namedtuple("Run", "folder status stderr calls bytes_read")


@functools.cache
def shim():
    need("cc")
    library = scratch() / "disk.so"
    run("cc", "-O1", "-std=c11", "-D_GNU_SOURCE", "-shared", "-fPIC", ROOT / "test/shim/disk.c",
        "-o", library, "-ldl")
    return library


def watched(*arguments, source="/dev/null", **settings):
    """Runs `cat SOURCE | mtrace ARGUMENTS -o NEW`. The settings are the shim's, without DISK_."""
    need_native("LD_PRELOAD")
    home = scratch().resolve()
    settings.update(folder=home / "capture", log=home / "calls")
    environment = dict(ENVIRONMENT, LD_PRELOAD=str(shim()),
                       **{f"DISK_{key.upper()}": str(value) for key, value in settings.items()})
    with subprocess.Popen(["cat", source], stdout=subprocess.PIPE) as cat:
        done = subprocess.run([SHIPPED, *map(str, arguments), "-o", settings["folder"]], stdin=cat.stdout,
                              capture_output=True, text=True, env=environment, timeout=300)
        os.set_blocking(cat.stdout.fileno(), True)
        bytes_read = os.path.getsize(source) - len(cat.stdout.read())
    if not settings["log"].exists():
        skip("this build of mtrace does not heed LD_PRELOAD")
    lines = (line.split(" ", 5) for line in settings["log"].read_text().splitlines())
    calls = [Call(kind, name, *map(int, numbers), detail) for kind, name, *numbers, detail in lines]
    return Run(settings["folder"], done.returncode, done.stderr, calls, bytes_read)
