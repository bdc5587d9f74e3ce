"""A recorder that runs while a test plays the device at its other end."""
import gzip
import json
import os
import select
import signal
import socket
import subprocess
import time
import tty
from pathlib import Path

from support import ENVIRONMENT, MTRACE, mtrace, scratch

PATIENCE_SECONDS = 120


def wait_until(done, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not done():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def pids_in(path):
    """Waits for a line of process ids."""
    wait_until(lambda: path.exists() and path.read_text().endswith("\n"), path.name)
    return [int(word) for word in path.read_text().split()]


def info(folder):
    return json.loads(mtrace("capture", "info", folder, "--format=json").stdout)


class Recorder:
    """`mtrace record` for the length of a `with` block, in a process group as a shell's job is."""

    def __init__(self, *arguments, stdin=subprocess.DEVNULL, program=MTRACE, env=ENVIRONMENT):
        self.folder = scratch() / "capture"
        self.log = scratch() / "stderr"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [str(word) for word in (program, "record", "-o", self.folder, *arguments)],
                stdin=stdin, stdout=log, stderr=log, env=env, start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        assert self.process.wait() in (0, 1, 2, 3, -signal.SIGKILL), f"status {self.process.returncode}:\n{self.said()}"

    def said(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, done, what):
        wait_until(lambda: self.process.poll() is not None or done(), what)
        assert self.process.poll() is None, f"it ended before {what}:\n{self.said()}"

    def wait_for(self, **least):
        """Until a checkpoint has at least these counts."""
        def reached():
            done = mtrace("capture", "info", self.folder, "--format=json", status=(0, 1))
            return done.stdout and all(json.loads(done.stdout)[key] >= least[key] for key in least)
        self.wait_until(reached, str(least))

    def write(self, content):
        self.process.stdin.write(content)
        self.process.stdin.flush()

    def end_with(self, content=b""):
        self.process.communicate(content)
        return self.finish()

    def finish(self, status=0):
        assert self.process.wait(PATIENCE_SECONDS) == status, f"status {self.process.returncode}:\n{self.said()}"
        return self

    def interrupt(self):
        """As Ctrl-C does."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.finish()

    def info(self):
        return info(self.folder)

    def raw(self):
        return gzip.decompress((self.folder / "raw.gz").read_bytes())


def record(*arguments, status=0, **options):
    """Records until the source ends."""
    with Recorder(*arguments, **options) as recorder:
        return recorder.finish(status)


class Device:
    """The far end of a pseudo-terminal, whose near end is `path`."""

    def __init__(self, raw=False):
        self.far, self.near = os.openpty()
        self.path = os.ttyname(self.near)
        os.set_blocking(self.far, False)
        if raw:
            tty.setraw(self.near)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.far)
        os.close(self.near)

    def write(self, data):
        while data:
            assert select.select([], [self.far], [], PATIENCE_SECONDS)[1], "nobody reads the port"
            data = data[os.write(self.far, data):]

    def has_input(self, seconds=0):
        return bool(select.select([self.far], [], [], seconds)[0])

    def read_line(self):
        line = b""
        while not line.endswith(b"\n"):
            assert self.has_input(PATIENCE_SECONDS), f"nothing follows {line}"
            line += os.read(self.far, 1)
        return line


class Server:
    """A TCP port on loopback. It is ours from the start, but refuses connections until `listen`."""

    def __init__(self, host="127.0.0.1", listening=True):
        self.socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        self.socket.settimeout(PATIENCE_SECONDS)
        self.socket.bind((host, 0))
        self.port = self.socket.getsockname()[1]
        self.path = f"tcp://[{host}]:{self.port}" if ":" in host else f"tcp://{host}:{self.port}"
        if listening:
            self.listen()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def listen(self):
        self.socket.listen()

    def accept(self):
        connection = self.socket.accept()[0]
        connection.settimeout(PATIENCE_SECONDS)
        return Connection(connection)


class Connection:
    """The server's end of a connection, with the methods of a Device."""

    def __init__(self, connected):
        self.socket = connected
        self.write = connected.sendall

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def read(self, size):
        content = b""
        while len(content) < size:
            content += (part := self.socket.recv(size - len(content)))
            assert part, f"nothing follows {content}"
        return content

    def read_line(self):
        line = b""
        while not line.endswith(b"\n"):
            line += self.read(1)
        return line
