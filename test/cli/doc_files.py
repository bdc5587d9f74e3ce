"""The files that the documentation's commands name. Their clocks are scripted, so what
mtrace prints about them is the same on every machine."""
import functools
import json
import shutil
import struct
import zlib

import hiperf
import kernel
import schedules
import scripted
import sysfile
from support import DATA, mtrace, need, run, scratch

# Ticks are microseconds. FILTER_US is what a change makes slower; SLOW_TURN takes the long way.
FIRMWARE = r"""
void read_sensor(int turn) { WORK(20 + turn % 4); }
void filter(void) { WORK(FILTER_US); }
void recalibrate(void) { WORK(600); }
void step(int turn) { WORK(8); filter(); if (turn == SLOW_TURN) recalibrate(); }
void control_loop(int turn) { WORK(5); read_sensor(turn); step(turn); }
void scenario(void)
{
    for (int turn = 0; turn < 200; turn++) { control_loop(turn); WORK(150); }
    SAVE();
}
/* The three functions that the sample RAM dump names. */
#define AT(offset, name) ".org " #offset "; .type " #name ", %function; " #name ": .skip 16; .size " #name ", 16;"
__asm__(".pushsection .boot, \"ax\";" AT(0, worker) AT(0x102, poll_bus) AT(0x200, read_byte) ".popsection");
"""
BUILD_ID = "5f3a9c0de1b24786"
# Assembly, so that no compiler chooses the addresses and lines.
LIBRARY = """
.file 1 "/src/shop/cart.c"
.text
.type add_item, %function
add_item: .loc 1 42 9
    nop
    .balign 64
.size add_item, . - add_item
.type checkout, %function
checkout: .loc 1 87 5
    nop
    .balign 64
.size checkout, . - checkout
"""
ARKTS_KEY = "entry|entry|1.0.0|src/main/ets/a/b.ts"
ARKTS_SOURCE = "entry/src/main/ets/shop/Cart.ets"
OPERATION, REVOCATION = 33220, 32945
FORMATS = kernel.FORMATS + sysfile.format_block(
    "vfs_snapshot_dump_monitor", OPERATION, [("char name[16]", 16, 1), ("int revoke_id", 4, 1), ("int op_flag", 4, 0)],
    '"name=%s revoke_id=%d op_flag=%x", REC->name, REC->revoke_id, REC->op_flag') + sysfile.format_block(
    "checkpoint_revoked", REVOCATION, [("int type", 4, 1), ("char revoke_reason[32]", 32, 1)],
    '"type=%d revoke_reason=%s", REC->type, REC->revoke_reason')
THREADS = [(952, 952, "camera"), (1000, 1000, "gallery"), (1010, 1000, "OS_FFRT_2_0")]


def firmware(filter_us=40, slow_turn=70, **settings):
    """Its code lies where an STM32's flash does."""
    return scripted.record(FIRMWARE, "-no-pie", "-Wl,-Ttext=0x08001000,--section-start=.boot=0x08000100",
                           FILTER_US=filter_us, SLOW_TURN=slow_turn, **settings)


def kernel_events():
    def at(ts_us):
        return (100_000_000 + ts_us) * 1000

    def mark(ts_us, pid, text):
        return kernel.raw_mark(at(ts_us), text, pid)

    def event(ts_us, number, pid, layout, *values):
        return sysfile.Event(at(ts_us), 0, sysfile.payload(number, pid, struct.pack(layout, *values)))

    def switch(ts_us, previous, state, following):
        return event(ts_us, 6, previous, "<iic", previous, following, state)

    def task(ts_us, gid, label, wait_us, run_us):
        start, end = ts_us + wait_us, ts_us + wait_us + run_us
        return [mark(ts_us, 1000, f"F|1000|H:P {gid}"), mark(ts_us, 1000, f"F|1000|H:R {gid}"),
                switch(start - 5, 1000, b"S", 1010), mark(start, 1010, f"B|1000|H:FFRT{label}|{gid} "),
                switch(start + 10, 1010, b"R", 1000), switch(start + 20, 1000, b"S", 1010),
                mark(end, 1010, f"F|1000|H:F {gid}"), mark(end, 1010, "E|1000|"), switch(end + 5, 1010, b"S", 1000)]

    return [switch(0, 1000, b"S", 952), mark(10, 952, "B|952|H:SavePhoto"),
            event(200, OPERATION, 952, "<16sii", b"photos.db", 7, 0x21), mark(900, 952, "E|952|"),
            switch(950, 952, b"D", 1000), event(1400, REVOCATION, 1000, "<i32s", 0, b"revoke_id:7, reason:20"),
            *task(2000, 17, "decode", 4200, 900), *task(1_500_000, 18, "thumbnail", 40, 2500)]


def one_pixel():
    chunks = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0), b"IDAT" + zlib.compress(b"\0\0"), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)


def add_firmware(folder):
    old, new = firmware(), firmware(filter_us=52)
    for recording, log, elf in ((old, "serial.log", "fw.elf"), (old, "old.log", "old.elf"), (new, "new.log", "new.elf"),
                                (schedules.contended(), "rtos.log", "rtos.elf")):
        shutil.copy(recording.log, folder / log)
        shutil.copy(recording.elf, folder / elf)
    for recording, name in (old, "old.json"), (new, "new.json"):
        mtrace("export", *recording.args, "--format=chrome", "-o", folder / name)
    mtrace("report", *new.args, "--format=json", "-o", folder / "baseline.json")
    steady = firmware(slow_turn=-1)
    for board, recording in ("a", steady), ("b", old), ("c", steady):
        shutil.copy(recording.log, place(folder / "logs" / f"board-{board}.log"))
    # A slow clock stretches the capture over the minutes that the examples of phases name.
    slow = firmware(HZ=100)
    mtrace("record", *slow.args, "-o", folder / "run1")
    shutil.copy(DATA / "ring-v1.ram", folder / "ram.bin")
    (folder / "screen.png").write_bytes(one_pixel())


def add_other_traces(folder):
    def span(name, ts, dur, **args):
        return {"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": ts, "dur": dur, "args": args}

    trace = [span("load", 0, 1500), span("parse", 100, 1200, parse="header"), span("filter", 2000, 50),
             span("load", 3000, 400), span("parse", 3100, 250, parse="body")]
    write(folder / "trace.json", json.dumps(trace))
    build = [span("Source", 0, 900, detail="a.h"), span("Source", 9, 70, detail="b.h")]
    write(folder / "build.json", json.dumps(build))
    for side in "old", "new":
        for run_number in range(10):
            write(folder / f"{side}-{run_number}.json", json.dumps([span("Source", 0, 90000 + 100 * run_number)]))
    write(folder / "late.sql", "select name, dur from slice where dur > :limit_ns")
    mtrace("export", folder / "trace.json", "--format=sqlite", "-o", folder / "trace.db")
    mtrace("report", folder / "trace.json", "--format=json", "-o", place(folder / "reports" / "trace.json"))
    write(folder / "perf.data", "".join(
        f"app 7 1.{at:06}: 1000 cycles:\n\t401000 {leaf}+0x10 (/bin/app)\n\t402000 main+0x20 (/bin/app)\n\n"
        for at, leaf in enumerate(["parse", "parse", "parse", "render"])))


def add_kernel_traces(folder):
    events = kernel_events()
    (folder / "trace.sys").write_bytes(sysfile.capture(FORMATS, events, THREADS))
    mtrace("hitrace", "parse", folder / "trace.sys", "--header", "-o", folder / "trace.ftrace")
    for number, part in enumerate((events[:15], events[15:]), 1):
        (folder / f"part-{number}.sys").write_bytes(sysfile.capture(FORMATS, part, THREADS))
    for phone in "ab":
        shutil.copy(folder / "trace.sys", place(folder / "phones" / f"phone-{phone}.sys"))
    samples = [hiperf.sample(event.ts_ns, event.payload, pid=thread, tid=thread, chain=(0x7f001010,), symbols=("save",))
               for event, thread in ((events[2], 952), (events[5], 1000))]
    for name in "perf.txt", "perf-dump.txt":
        write(folder / name, hiperf.dump(*samples))


def add_frames(folder):
    text = ""
    for frame, work_us in enumerate((4000, 30000, 5000, 4500, 6000, 4200)):
        ts_us = 2_500_750_000 + 50_000 * frame
        text += (kernel.switch(ts_us, 0, "R", 4711)
                 + kernel.line(ts_us + 10, "B|4711|H:ReceiveVsync", pid=4711, tgid=4711)
                 + kernel.line(ts_us + work_us, "E|4711|", pid=4711, tgid=4711)
                 + kernel.switch(ts_us + work_us + 10, 4711, "S", 0))
    write(folder / "shop.ftrace", text)
    write(folder / "shop.data", "".join(
        f"shop 4711/4711 2500.{801000 + 2000 * at}: 1000 cycles:\n\t401000 {leaf}+0x10 (/bin/shop)\n"
        "\t402000 Layout+0x20 (/bin/shop)\n\n" for at, leaf in enumerate(["DecodeImage"] * 11 + ["MeasureText"] * 3)))


def add_crashes(folder):
    library = place(folder / "build" / "libshop.so")
    run("cc", "-g", "-shared", "-nostdlib", f"-Wl,--build-id=0x{BUILD_ID},-Ttext=0x6f00", "-x", "assembler", "-",
        "-o", library, stdin=LIBRARY)
    for copy in "builds/1.0", "MyApp/build":
        shutil.copy(library, place(folder / copy / library.name))
    write(folder / "MyApp" / "shop" / "cart.c", "".join(f"/* line {n} */\n" for n in range(1, 100)))

    def crash(*addresses):
        return "Reason:Signal:SIGSEGV(SEGV_MAPERR)\n" + "".join(
            f"#{at:02} pc {address:08x} /data/libs/libshop.so({BUILD_ID})\n" for at, address in enumerate(addresses))

    write(folder / "cppcrash.log", crash(0x6f00, 0x6f40))
    for name in "crashes", "reports":
        for at, addresses in enumerate([(0x6f00, 0x6f40), (0x6f40,), (0x6f00, 0x6f40)]):
            write(folder / name / f"cppcrash-{at + 1}.log", crash(*addresses))
    write(folder / "jscrash.log", f"Stacktrace:\n    at k ({ARKTS_KEY}:1:1)\n")
    source_map = {"version": 3, "sources": [ARKTS_SOURCE], "mappings": "AASA", "entry-package-info": "entry|1.0.0"}
    write(folder / "sourceMaps.map", json.dumps({ARKTS_KEY: source_map}))
    write(folder / "nameCache.json", json.dumps({
        ARKTS_SOURCE: {"MemberMethodCache": {"total:9:12": "k"}}, "entryPackageInfo": "entry|1.0.0"}))


def add_postmortem(folder):
    need("cmake", "arm-none-eabi-gcc", "qemu-system-arm")
    built = scratch()
    run(scripted.FIRMWARE / "examples" / "run-in-qemu", "crash", built)
    shutil.copy(built / "fw.elf", folder / "crash.elf")
    for name in "crash.log", "dumps/board-a.log", "dumps/board-b.log":
        shutil.copy(built / "serial.log", place(folder / name))


def place(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write(path, text):
    place(path).write_text(text)


@functools.cache
def originals():
    folder = scratch()
    for add in add_firmware, add_other_traces, add_kernel_traces, add_frames, add_crashes, add_postmortem:
        add(folder)
    return folder


def fresh_folder():
    return shutil.copytree(originals(), scratch() / "work")
