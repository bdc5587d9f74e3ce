"""A full disk, a closed pipe, a signal or a bad folder leaves nothing half-written."""
import fcntl
import gzip
import json
import os
import resource
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import faults
from kernel import line
from support import DATA, ENVIRONMENT, MTRACE, mtrace, saved, scratch

TRACE = saved(json.dumps([{"ph": "X", "name": f"function_{i}", "ts": 2 * i, "dur": 1, "pid": 1, "tid": i % 3}
                          for i in range(1500)]))
KERNEL = saved(line(1, "B|10|H:a") + line(2, "E|10|"))
TASK = saved(line(1, "B|10|H:FFRT::[decode]|17 ") + line(2, "E|10|"))
REVOKED = saved(line(1, "revoke_id=7", name="checkpoint_revoked"))
CRASH = saved("#00 pc 0000000000001234 /system/lib64/libabsent.so\n")
COMMANDS = [
    ["ffrt-agg", TASK], ["backtrack", REVOKED], ["symbolize", CRASH], ["hitrace", "index", KERNEL],
    ["capture", "info", DATA / "capture-v1-raw"],
    ["decode", TRACE], ["report", TRACE], ["report", TRACE, TRACE, "--format=json"], ["diff", TRACE, TRACE],
    ["why", TRACE, "*", "--top=2"], ["why", KERNEL, "*", "--format=json"],
    ["query", TRACE, "select * from slice"], ["hitrace", "parse", KERNEL], ["hitrace", "filter", KERNEL],
    *(["export", TRACE, "--format", name]
      for name in ("chrome", "perfetto", "speedscope", "callgrind", "folded", "flamegraph", "html", "sqlite"))]
FOREVER = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"


def every_command():
    """The last ones need a cross compiler. Without it, a test is skipped after it has tried the others."""
    yield from COMMANDS
    elf, crash = faults.sample()
    for option in "--format=text", "--format=json", "--format=csv", "--group":
        yield ["postmortem", crash.log, "--elf", elf, option]


def files_up_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def start(*arguments, **options):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen([MTRACE, *map(str, arguments)], env=ENVIRONMENT,
                            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options)


def wait_until_writing(process, folder):
    while process.poll() is None:
        try:
            targets = [os.readlink(path) for path in Path(f"/proc/{process.pid}/fd").iterdir()]
        except OSError:
            continue
        if any(target.startswith(str(folder.resolve())) for target in targets):
            return
        time.sleep(0.005)
    raise AssertionError(f"it ended first: {process.stderr.read()}")


class FullDisk(unittest.TestCase):
    def test_the_old_file_stays(self):
        for command in every_command():
            with self.subTest(command=command):
                old = saved("old")
                done = mtrace(*command, "-o", old, status=1, preexec_fn=files_up_to(16))
                self.assertRegex(done.stderr, "free some space|a directory with free space")
                self.assertEqual(contents(old.parent), {"input": b"old"})

    def test_a_full_device(self):
        for command in every_command():
            with self.subTest(command=command):
                self.assertIn("No space left", mtrace(*command, "-o", "/dev/full", status=1).stderr)

    def test_a_folder_changes_whole_or_not_at_all(self):
        folder = scratch() / "out"
        mtrace("export", TRACE, "-o", folder)
        sizes = sorted(map(len, contents(folder).values()))
        mtrace("export", DATA / "ring-v1.log", "-o", folder)
        before = contents(folder)
        for size in (sizes[0], sizes[-3], sizes[-1]):
            mtrace("export", TRACE, "-o", folder, status=1, preexec_fn=files_up_to(size - 1))
            self.assertEqual(contents(folder), before)

    def test_a_new_folder_is_taken_back(self):
        home = scratch()
        mtrace("export", TRACE, "-o", home / "out", status=1, preexec_fn=files_up_to(16))
        self.assertEqual(contents(home), {})

    def test_no_room_for_temporary_files(self):
        for place, limit in ((scratch(), files_up_to(8192)), (scratch() / "absent", None)):
            done = mtrace("export", TRACE, "--format=sqlite", status=1, preexec_fn=limit,
                          env=dict(ENVIRONMENT, TMPDIR=str(place)))
            self.assertEqual(done.stdout, "")
            self.assertIn("TMPDIR", done.stderr)
            self.assertEqual(list(place.glob("*")), [])

    def test_no_room_to_sort(self):
        home = scratch()
        samples = gzip.compress(b"a 1 2.5: 9 cycles: 10 f (/x)\n" * 100000) * 6
        done = mtrace("report", "-o", home / "out", stdin=samples, status=1, preexec_fn=files_up_to(65536),
                      env=dict(ENVIRONMENT, TMPDIR=str(home)))
        self.assertIn("TMPDIR", done.stderr)
        self.assertEqual(contents(home), {})


class Places(unittest.TestCase):
    def test_places_that_cannot_be_written(self):
        file = saved("old")
        for path, cause in ((file / "x", "Not a directory"), (file.parent / "absent/x", "check the path"),
                            (file.parent, "name a file"), (file.parent / ("x" * 300), "too long"),
                            ("/proc/x", "cannot create")):
            with self.subTest(cause):
                self.assertIn(cause, mtrace("report", TRACE, "-o", path, status=1).stderr)
        self.assertIn("not a directory", mtrace("export", TRACE, "-o", file, status=1).stderr)
        self.assertEqual(contents(file.parent), {"input": b"old"})

    def test_a_folder_without_permission(self):
        user = {"user": 65534} if os.geteuid() == 0 else {}
        with tempfile.TemporaryDirectory() as folder:
            os.chmod(folder, 0o555)
            for command in (["export", "-o", folder], ["export", "-o", f"{folder}/new"],
                            ["report", "-o", f"{folder}/report"]):
                try:
                    done = mtrace(*command, stdin="a;b 1\n", status=1, **user)
                except PermissionError:
                    self.skipTest("another user cannot run this mtrace")
                self.assertIn("check the permissions", done.stderr)
            self.assertEqual(os.listdir(folder), [])

    def test_a_descriptor_is_appended_to_and_not_replaced(self):
        for name in ("/dev/stderr", "/dev/fd/2"):
            log = saved("old\n")
            with log.open("a") as file, start("export", "--format=folded", "-o", name, stderr=file) as process:
                process.communicate(b"a;b 1\n")
            self.assertEqual(log.read_text(), "old\na;b 1\n")


class Pipes(unittest.TestCase):
    def test_a_closed_pipe_is_quiet(self):
        for command in every_command():
            with self.subTest(command=command):
                reader, writer = os.pipe()
                os.close(reader)
                with start(*command, stdout=writer) as process:
                    os.close(writer)
                    self.assertEqual((process.communicate()[1], process.returncode), (b"", 0))

    def test_a_pipe_that_does_not_block(self):
        reader, writer = os.pipe()
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
        os.set_blocking(writer, False)
        with start("decode", TRACE, stdout=writer) as process, open(reader) as file:
            os.close(writer)
            self.assertEqual(file.read(), mtrace("decode", TRACE).stdout)
            self.assertEqual(process.wait(60), 0)


class Signals(unittest.TestCase):
    def check(self, arguments, number, fed=b""):
        old = saved("old")
        with start(*arguments, "-o", old) as process:
            process.stdin.write(fed)
            process.stdin.flush()
            wait_until_writing(process, old.parent)
            process.send_signal(number)
            try:
                process.communicate(timeout=60)
            finally:
                process.kill()
        self.assertEqual((process.returncode, contents(old.parent)), (-number, {"input": b"old"}))

    def test_while_reading(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            self.check(["export", "--format=html"], number, b"a;b 1\n" * 200000)

    def test_with_nothing_to_write(self):
        self.check(["hitrace", "filter", "--tgid=7"], signal.SIGINT, KERNEL.read_bytes() * 10000)

    def test_in_sql(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            self.check(["query", TRACE, FOREVER], number)

    def test_in_data_that_unpacks_to_terabytes(self):
        bomb = gzip.compress(gzip.compress(b"a;b 1\n" * 500000) * 1000) * 1000
        self.check(["export", "--format=folded", saved(bomb)], signal.SIGTERM)

    def test_while_a_writer_finishes(self):
        with start("export", TRACE, "--format=speedscope", stdout=subprocess.PIPE) as process:
            process.stdout.read(1)  # the rest is more than a pipe holds
            process.terminate()
            process.communicate()
        self.assertEqual(process.returncode, -signal.SIGTERM)

    def test_while_filling_a_folder(self):
        home = scratch()
        with start("export", "-o", home / "out") as process:
            process.stdin.write(b"a;b 1\n" * 200000)
            process.stdin.flush()
            wait_until_writing(process, home)
            process.send_signal(signal.SIGINT)
            process.communicate()
        self.assertEqual((process.returncode, contents(home)), (-signal.SIGINT, {}))
