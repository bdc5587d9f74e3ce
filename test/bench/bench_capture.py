"""What checkpoints cost, how small a derived capture is, memory over a day, and loss at 12 Mbaud."""
import gzip
import json
import os
import shutil
import signal
import subprocess
import time
import tty

import disk
import scripted
from measure import Figure, cached, timings
from support import ROOT, SHIPPED, need, run, saved, scratch

MIB = 2 ** 20
LARGE_BYTES = 300 * MIB
HOUR, DAY = 3600, 86400  # dumps, at one a second
ROUNDS = 3
FRAME_SECONDS, FRAME_BYTES, FRAMES = 0.001, 1200, 20000  # 12 Mbaud at 10 bits a byte
DRIVER_BYTES = 64 * 1024

# Each of 48 functions takes a random time and calls up to three of the next layer.
WORKLOAD = r"""
static uint32_t seed = 1;
RAM_TRACE_QUIET static uint32_t draw(uint32_t below)
{
    seed = seed * 1664525u + 1013904223u;
    return (seed >> 8) % below;
}
static void (*const functions[48])(void);
static int calls;
#define BODY(n) { calls++; WORK(20 + n + draw(draw(50) ? 200 : 20000)); \
    for (uint32_t left = n < 40 ? draw(4) : 0; left; left--) { \
        functions[n / 8 * 8 + 8 + (n + draw(3)) % 8](); WORK(draw(60)); } }
""" + "".join(f"void work_{n}(void) BODY({n})\n" for n in range(48)) + f"""
static void (*const functions[48])(void) = {{{", ".join(f"work_{n}" for n in range(48))}}};
""" + r"""
void scenario(void)
{
    for (int dumps = atoi(getenv("DUMPS")); dumps; dumps--) {
        for (calls = 0; calls < 400;)
            functions[draw(8)]();
        SAVE();
        CHECK(ram_trace_start(1) == RAM_TRACE_OK);
    }
}
"""


def make_firmware(path):
    need("cc")
    firmware, pair = ROOT / "firmware", scratch() / "ram_trace.o"
    run("cc", "-O2", "-c", firmware / "ram_trace.c", "-o", pair)
    run("cc", "-O1", "-g", "-no-pie", "-finstrument-functions", "-DHZ=64000000", "-I", firmware,
        saved(scripted.PRELUDE + WORKLOAD, "main.c"), pair, "-o", path)


def firmware():
    return cached("capture-firmware.elf", make_firmware)


def log_of(dumps):
    def make(path):
        with path.open("wb") as out:
            subprocess.run([firmware()], stdout=out, env={"DUMPS": str(dumps)}, check=True)
    return cached(f"capture-{dumps}-dumps.log", make)


def make_large(path):
    shutil.copyfile(log_of(DAY), path)
    assert path.stat().st_size >= LARGE_BYTES
    os.truncate(path, LARGE_BYTES)


def seconds_in(calls, kind):
    return sum(call.end_ns - call.start_ns for call in calls if call.kind == kind) / 1e9


def checkpoints():
    """Wall times on a shared machine differ by more than the target, so what checkpoints add is
    timed too: their threads, and any time that they add to writes."""
    log = cached("capture-300MiB.log", make_large)
    os.sync()
    walls, writes, threads = ({"1s": [], "0": []} for _ in range(3))
    for turn in range(ROUNDS):
        for period in sorted(walls, reverse=turn % 2):
            started = time.perf_counter()
            done = disk.watched("record", "--checkpoint", period, source=log)
            walls[period].append(time.perf_counter() - started)
            assert done.status == 0, done.stderr
            shutil.rmtree(done.folder)
            writes[period].append(seconds_in(done.calls, "write"))
            threads[period].append(seconds_in(done.calls, "thread"))
    for period, seconds in walls.items():
        yield Figure(f"300 MiB, --checkpoint {period}: best time", min(seconds), "s")
        yield Figure(f"300 MiB, --checkpoint {period}: worst time", max(seconds), "s")
    assert min(threads["1s"]) > 0
    own, in_writes = min(threads["1s"]), max(0.0, min(writes["1s"]) - min(writes["0"]))
    yield Figure("checkpoints: time of their threads", 1000 * own, "ms")
    yield Figure("checkpoints: time added to writes", 1000 * in_writes, "ms")
    yield Figure("checkpoints: cost", 100 * (own + in_writes) / min(walls["0"]), "%", at_most=1.35)


def long_runs():
    for keep in ("raw", "derived"):
        peaks = {}
        for dumps in (HOUR, DAY):
            folder = scratch() / "capture"
            timing, = timings((SHIPPED, "record", "--elf", firmware(), "--keep", keep, "-o", folder,
                               "--", "cat", log_of(dumps)), runs=1)
            manifest = json.loads((folder / "manifest.json").read_text())
            assert (manifest["keep"], manifest["dumps"]) == (keep, dumps)
            stored = sum(path.stat().st_size for path in folder.iterdir())
            shutil.rmtree(folder)
            peaks[dumps] = timing.peak_bytes
            what = f"{keep}, {dumps:,} dumps"
            yield Figure(f"{what}: received", manifest["received_bytes"] / MIB, "MiB")
            yield Figure(f"{what}: stored", stored / MIB, "MiB")
            yield Figure(f"{what}: smaller by", 100 * (1 - stored / manifest["received_bytes"]), "%",
                         at_least=98 if (keep, dumps) == ("derived", DAY) else None)
            yield Figure(f"{what}: peak RSS", timing.peak_bytes / MIB, "MiB")
        yield Figure(f"{keep}: peak RSS of a day over an hour's", peaks[DAY] / peaks[HOUR], "times", at_most=1.1)


def offer(port, data):
    try:
        return os.write(port, data)
    except BlockingIOError:
        return 0


def transmit(port, data, buffer_bytes):
    """Offers a frame each millisecond, and never waits for the reader: what fits in neither the pty
    nor the buffer is lost. Returns the bytes that went, the most that waited, and the seconds."""
    sent, waiting, most = bytearray(), b"", 0
    started = last = time.perf_counter()
    for frame in range(FRAMES):
        # A wire makes no bursts, so a writer that was kept waiting catches up at twice the rate.
        due = max(started + frame * FRAME_SECONDS, last + FRAME_SECONDS / 2)
        time.sleep(max(0, due - time.perf_counter()))
        last = time.perf_counter()
        waiting += data[frame * FRAME_BYTES:(frame + 1) * FRAME_BYTES]
        taken = offer(port, waiting)
        sent += waiting[:taken]
        most = max(most, len(waiting) - taken)
        waiting = waiting[taken:taken + buffer_bytes]
    seconds = time.perf_counter() - started
    os.set_blocking(port, True)
    return sent + waiting[:os.write(port, waiting)], most, seconds


def open_pty():
    port, device = os.openpty()
    tty.setraw(device)
    os.set_blocking(port, False)
    return port, device


def pty_capacity():
    port, device = open_pty()
    held = 0
    while taken := offer(port, bytes(FRAME_BYTES)):
        held += taken
        time.sleep(FRAME_SECONDS)
    os.close(port)
    os.close(device)
    return held


def serial(what, keep, buffer_bytes, at_most):
    with log_of(DAY).open("rb") as log:
        data = log.read(FRAMES * FRAME_BYTES)
    port, device = open_pty()
    folder = scratch() / "capture"
    with subprocess.Popen([SHIPPED, "record", os.ttyname(device), "--baud", "12000000", "--keep", keep,
                           "--elf", firmware(), "-o", folder], stderr=subprocess.PIPE) as recorder:
        try:
            while not (folder / "manifest.json").exists() and recorder.poll() is None:
                time.sleep(0.01)
            sent, most, seconds = transmit(port, data, buffer_bytes)
        finally:
            recorder.send_signal(signal.SIGINT)
        messages = recorder.communicate()[1]
    os.close(port)
    os.close(device)
    assert recorder.returncode == 0, messages
    received = json.loads((folder / "manifest.json").read_text())["received_bytes"]
    assert received == len(sent)
    assert keep != "raw" or gzip.decompress((folder / "raw.gz").read_bytes()) == sent
    yield Figure(f"{what}: rate", len(data) * 10 / seconds / 1e6, "Mbaud", at_least=11.9)
    if buffer_bytes:
        yield Figure(f"{what}: most that waited", most, "bytes")
    yield Figure(f"{what}: lost", len(data) - received, "bytes", at_most=at_most)


def figures():
    yield from checkpoints()
    yield from long_runs()
    yield Figure("a pty holds", pty_capacity(), "bytes")
    for keep in ("raw", "derived"):
        yield from serial(f"pty and 64 KiB, {keep}", keep, DRIVER_BYTES, 0)
    yield from serial("pty alone, raw", "raw", 0, None)
