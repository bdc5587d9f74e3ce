"""Inputs to start from. Each function yields, for its target, tuples of the files' contents."""
import base64
import gzip
import shutil
import json
import lzma
import os
import re
import struct
import zlib

import datfile
import devices
import hiperf as perf
import kernel
import pftrace
import proto_ftrace as proto
import perf_file
import scripted
import streamed
import sysfile
import test_archives
import test_cpuprofile
import test_ffrt
import test_function_graph
import test_hiperf
import test_perf_data
import test_perf_symbols
import test_rls
from summary import summary
from support import DATA, ROOT, corpus, run, saved, scratch
from test_ring_memory import intel_hex

TASKS = r"""
void leaf(void) { WORK(3); }
void step(int i) { RAM_TRACE_SPAN("span", "part"); leaf(); ram_trace_counter("n", -i); WORK(70000); }
void scenario(void)
{
    ram_trace_task_name(1, "a");
    ram_trace_task_name(2, "another");
    for (int i = 0; i < 6; i++) {
        ram_trace_task_switch(1 + i % 2);
        step(i);
        ram_trace_isr_enter(15); leaf(); ram_trace_isr_exit();
        ram_trace_mark("mark");
    }
    SAVE();
}
"""
LIBRARY = """
namespace n { struct S { static inline __attribute__((always_inline)) int twice(volatile int *p) {
    if (__builtin_expect(*p < 0, 0)) __builtin_trap();
    return *p + *p; } int f(volatile int *); };
int S::f(volatile int *p) { return twice(p) + (*p ? twice(p + 1) : 1); } }
"""


def data(name):
    return (DATA / name).read_bytes()


def heads(*patterns, size=3000):
    """The first lines of real files, where there are any."""
    for pattern in patterns if os.environ.get("MTRACE_CORPUS") else ():
        for path in sorted(corpus("").glob(pattern)):
            with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
                head = file.read(size)
            yield (head[:head.rfind(b"\n") + 1] or head,)


def logs():
    return [scripted.record(TASKS, **settings).log.read_bytes() for settings in ({}, {"SLOTS": 32, "BITS": 16})]


def ring():
    whole, wrapped = logs()
    ram = data("ring-v1.ram")
    for content in (whole, wrapped + b"boot\r\n" + wrapped, gzip.compress(wrapped), zlib.compress(wrapped),
                    wrapped.decode().encode("utf-16"), data("ring-v1.log")[:2000], ram, intel_hex((0x20000000, ram)),
                    data("ring-v1-kernel.log"), data("ring-v1-kernel.ram"), data("ring-v1-stream.log")):
        yield (content,)


def blocks():
    yield (data("ring-v1.bin"),)
    yield (data("ring-v1-kernel.bin"),)
    yield (data("ring-v1-stream.bin"),)
    for log in logs():
        yield (b"".join(b"\xb7R" + base64.b64decode(text) for text in re.findall(rb"RTRACE:\d+:(\S+)", log)),)


STREAM = r"""
void leaf(void) { WORK(3); }
void handler(void) { ram_trace_isr_enter(15); ram_trace_clock(ticks / 1000, 1000); leaf(); ram_trace_isr_exit(); }
void scenario(void)
{
    ram_trace_task_name(1, "idle");
    ram_trace_task_name(2, "another");
    for (int i = 0; i < 12; i++) {
        ram_trace_task_priority(2, i);
        ram_trace_task_ready(1 + i % 2);
        ram_trace_task_switch(1 + i % 2);
        leaf(); WORK(70000); handler();
        ram_trace_task_wait(7);
        if (i % 4 == 0 || SLOTS > 32) SEND();
    }
    ram_trace_task_end(2);
    FINISH();
}
"""


def streams():
    whole, dropping = (streamed.blocks_of(streamed.record(STREAM, SLOTS=slots)) for slots in (256, 32))
    two_cores = [streamed.changed(block, core=core) for block in whole for core in (0, 1)]
    for blocks in (whole, dropping, whole[3:] + dropping, whole[:4] + whole[:4:-1], two_cores):
        yield (b"".join(map(streamed.frame, blocks)),)
    yield (data("ring-v1.bin") + b"".join(map(streamed.frame, whole)),)


RLS = [test_rls.operation(1, "a.db", 7, 0x21), test_rls.revocation(2, "revoke_id:7, reason:21, devid:1, fs:f, index:2")]
RLS_TEXT = "".join(kernel.line(ts_us, content, pid=pid, name=name) for ts_us, pid, name, content, _ in RLS)
MARKS = ["B|10|H:a|I13|k=v", "C|10|n|5", "S|10|job|1", "B|10|H:[a1,b2,c3]#inner ", "E|10", "F|10|job|1", "E|10|",
         "I|10|now", "G|10|track|x|2", "H|10|track|2", "trace_event_clock_sync: parent_ts=1.5"]


def ftrace():
    marks = "".join(kernel.line(at, mark) for at, mark in enumerate(MARKS))
    others = (kernel.switch(20, 11, "D", 12) + "CPU:0 [LOST 3 EVENTS]\n" + kernel.switch(30, 12, "R+", 11)
              + kernel.line(31, "state=1000 cpu_id=0", name="cpu_frequency")
              + kernel.line(32, "comm=t pid=12 prio=1 target_cpu=000", name="sched_wakeup"))
    yield marks + others, "prev_state == D"
    yield RLS_TEXT, "op_flag & 0x20"
    for generation in test_ffrt.GENERATIONS:
        yield test_ffrt.scenario(generation), "n >= 2"
    yield from heads("hitrace/*trace", "hitrace/*trace*.*", "hitrace/unsorted.txt", "hitrace/*.official.*", size=2000)


def htrace():
    whole = proto.every_event()[1]
    events = proto.cpu_events(1, proto.smartperf_event(5, 4004, [7, 0, -1, 9]), overwrite=1)
    yield (whole,)
    yield (proto.htrace(proto.cpu_stats(0, [0, 1]), events, proto.cpu_stats(1, [0, 9], "mono"), boot=9, mono=5) +
           proto.section(b"body", kind=1000, plugin="other") + proto.section(proto.packet(b"x", "cpu-plugin")) +
           proto.section(b"PERFILE2" + struct.pack("<Q", 16), kind=1),)


def bundles():
    message = proto.message
    compact = message((1, [5, 5, 5]), (2, [0, 1, 2]), (3, [1, 2, 0]), (4, [120] * 3), (6, [0, 1, 0]), (7, [7]),
                      (8, [2]), (9, [0]), (10, [120]), (11, [1]), (12, [9]), (5, "a"), (5, "b"))
    descriptor = message((1, 65536), (2, message((1, "dense"), (2, message((1, "n"), (3, 1), (5, 3))))))
    generic = proto.perfetto_event(8, 327, ["event", message((1, "key"), (4, 1))])
    yield (proto.every_event()[2],)
    yield (proto.pftrace((45, message((1, message((3, "5.10"))))),
                         proto.bundle(0, generic, proto.perfetto_event(9, 65536, [1]),
                                      more=[(3, 1), (4, compact), (5, 3), (6, 1), (7, 9), (10, 2), (11, descriptor)]),
                         (34, message((1, 2), (2, message((1, 0), (3, 4)))))),)


def perfetto():
    for packets in pftrace.SAMPLES.values():
        yield (b"".join(packets),)
    yield (pftrace.deflated(*pftrace.SAMPLES["slices"]),)
    yield (data("export-v1.pftrace"),)


def sys():
    fields = [("int a", 4, 1), ("u64 b", 8, 0), ("u8 c[16]", 16, 0), ("__data_loc char[] d", 4, 0)]
    body = struct.pack("<iQ16sHH", -5, 0x41, bytes(range(16)), 40, 3) + b"hi\0"
    profile = (ROOT / "share/profiles/rls").read_text()
    for print_fmt in (
            '"a=%-5d b=%#llx d=%.*s", REC->a * 2 / (1 + REC->c[1]) % 7, (u64)REC->b << 3 >> 1, 2, __get_str(d)',
            '"a=%s b=%s", __print_symbolic(REC->a, {1, "x"}, {-5, "y"}), '
            'REC->b & ~1 ? __print_flags(REC->b, "|", {1UL, "A"}, {0x40, "B"}) : "none"',
            '"%pI4 %pI6c %pM %pU %*ph %pS %c", REC->c, REC->c, REC->c, REC->c, 4, REC->c, (void *)REC->b, \'a\'',
            '"%s %s %s %lu", __print_hex(REC->c, 4), __print_array(REC->c, 2, sizeof(int)), __get_bitmask(d), '
            '__get_dynamic_array_len(d)'):
        formats = sysfile.format_block("probe", 9, fields, print_fmt)
        yield (sysfile.capture(formats, [sysfile.Event(1, 0, sysfile.payload(9, 7, body))]), formats,
               kernel.line(1, "a=-5 b=0x41 d=hi", name="probe"))
    events = [kernel.raw_mark(at << 26, mark, lost=3 * (at == 9)) for at, mark in enumerate(MARKS)]
    for word_size in (None, 4, 8):
        yield (sysfile.capture(kernel.FORMATS, events, [(11, 10, "app")], word_size),)
    events = [sysfile.Event(ts_us * 1000, 0, raw) for ts_us, *_, raw in RLS]
    yield (sysfile.capture(test_rls.formats(), events), test_rls.formats(), RLS_TEXT, profile,
           "| 2 | READ |\nSYNC 0x8\n")
    yield "", "", RLS_TEXT, profile, "3 THIRD\n"


def tracedat():
    payloads = (datfile.entry(1, "copy", 0), datfile.switch(1, 2), datfile.printk(2, 5, "x"), datfile.mark(2, "B|2|a"),
                datfile.leave(1, "copy", 0, 10, 400))
    events = [sysfile.Event(100 * at, at % 2, payload, at == 3) for at, payload in enumerate(payloads)]
    pages = datfile.cpu_pages(events, page=256)
    options = [datfile.stats(0, 5, 2), (datfile.DATE, b"0x10\0"), (datfile.TSC, struct.pack("<IIQ", 3, 1, 0)),
               (datfile.TIME_SHIFT, struct.pack("<QIII6Q", 1, 1, 1, 2, 0, 900, 5, 9, 1, 1))]
    yield (datfile.assembled({"": pages, "other": pages}, page=256, options=options),)
    plain = saved(datfile.trace([sysfile.Event(100 * at, 0, payload) for at, payload in enumerate(payloads)]))
    for compression in ("none", "zstd") if shutil.which("trace-cmd") else ():
        run("trace-cmd", "convert", "--file-version", 7, "--compression", compression, "-i", plain, "-o", f"{plain}7")
        yield (plain.with_name(plain.name + "7").read_bytes(),)


def funcgraph():
    for time in True, False:
        yield (test_function_graph.kernel_text(time=time, proc=time) + "CPU:0 [LOST 3 EVENTS]\n",)
    yield ("".join(f" a-{tid} [000] 1.{us:06}: funcgraph_{'exit' if '}' in body else 'entry'}: {duration} |  {body}\n"
                   for us, tid, duration, body in test_function_graph.LINES),)


def hiperf():
    raw = perf.dump(perf.comm("app"), perf.sample(1000, test_hiperf.poke(1), counter=4), perf.lost(2),
                    perf.sample(2000, test_hiperf.only_id(test_hiperf.POKE)), perf.sample(3000, test_hiperf.touch(3)),
                    attrs=[(perf.TRACEPOINT, test_hiperf.POKE, [4], "x:poke")])
    yield raw, test_hiperf.FORMATS, test_hiperf.pokes(1, 2, 3)
    yield raw, "", data("index-v1.json")
    yield (perf.dump(*(perf.sample(at, chain=[perf.KERNEL, 0xA1, perf.USER, 0xB2], symbols=["f", "main"], counter=1)
                       for at in (1, 2)), attrs=[(perf.HARDWARE, 0, [1], "hw-cpu-cycles")]),)


def perf_data():
    clock, switch, records = test_perf_data.CLOCK, test_perf_data.SWITCH, test_perf_data.two_stacks()
    records += switch.sample(30, [0x3100]) + clock.fork(11, 31) + clock.other(2, perf_file.words(1, 4), 32)
    table, (stack,) = perf_file.stack_table([[perf_file.USER, 0x2100, 0x1100]])
    full = clock._replace(fields=2 ** 14 - 1 | perf_file.IDENTIFIER, read_format=0b1101, branch_type=1 << 11)
    yield (perf_file.pipe([clock, switch], perf_file.compressed(records, 100)),)
    yield (perf_file.file([clock, switch], records, features=perf_file.meta_info(trace_offcpu="true")),)
    yield (perf_file.file([clock, switch], records, clock.sample(40, tail=stack),
                          features=perf_file.HIPERF | {195: bytes(8), 197: table}),)
    yield (perf_file.file([full], test_perf_data.start(full),
                          full.sample(1, [0x1100], read=perf_file.words(1, 0, 5, 1), branches=[(1, 2)],
                                      stack=bytes(8))),)
    stored = "/a", 2, 0, 0, [(0, 16, "_ZN1a1fEi"), (16, 0, "main")]
    for write in (test_perf_symbols.hiperf_files, test_perf_symbols.simpleperf_files,
                  test_perf_symbols.simpleperf_messages):
        yield (test_perf_symbols.pokes(write(stored) | test_perf_symbols.build_ids("/a", bytes(range(20)))
                                       | {1: test_perf_symbols.TRACING_DATA}),)
    yield from heads("binary/hiperf-small.data", "binary/linux-zstd.data", "binary/simpleperf-two-events.data",
                     size=24000)


def chrome():
    events = [{"ph": phase, "name": "a\u00e9\U0001f600", "cat": "c", "ts": at + 0.5, "pid": 1, "tid": 2, "id": "0x1",
               **({"dur": 3, "tdur": 2, "tts": 1} if phase == "X" else {}), "args": {"n": at, "o": {"k": [1e3, None]}}}
              for at, phase in enumerate("BXEiCbnestfSTFPRNOD")]
    names = [{"ph": "M", "name": kind, "pid": 1, "tid": 2, "args": {"name": "n"}}
             for kind in ("thread_name", "process_name")]
    yield (json.dumps(names + events[:5]),)
    yield (json.dumps(events[5:12])[:-1],)
    yield (json.dumps({"traceEvents": events[:11:-1], "displayTimeUnit": "ns", "systemTraceEvents": RLS_TEXT,
                       "stackFrames": {"1": {"name": "f"}, "2": {"name": "g", "parent": "1"}},
                       "samples": [{"ts": 1, "tid": 2, "sf": 2, "weight": 1}]}),)
    yield from heads("traces/*.json.gz", size=1500)


def profiles():
    yield "main;f 3\nmain;g_[k] 4.5\n", "main;f 9\n"
    yield ("app 10/11 [000] 1.000001: 250 cycles:u:\n\t 4a0 f+0x10 (/bin/app)\n\t 4b0 [unknown] (/lib/c.so)\n\n" * 2,)
    report = json.dumps(json.loads(data("report-v1.json")))
    yield report, report, "# limits\nstep:p99.9 <= 25us\n*:calls<9\nleaf:self<=1.5ms\n"
    yield re.sub(r'("(calls|events|\w*_ns)": )\d+', r"\g<1>72057594037927935", report), report
    yield from heads("traces/*.folded", "traces/*.perf.txt*", size=1000)


def cpuprofile():
    yield test_cpuprofile.changed(),
    yield test_cpuprofile.ARKTS,


def archives():
    stacks = b"main;f 3\nmain;g 4\n"
    one = test_archives.zipped({"d/": "", "d/a": stacks})
    several = test_archives.zipped({"d/a": test_archives.CRASH, "../b": stacks,
                                    "sourceMaps.map": test_archives.MAPS}, 0)
    for content in one, one[:-30], several, lzma.compress(stacks) * 2, test_archives.through(stacks, "zstd") * 2:
        yield content,


def crash():
    key, source = "entry|entry|1.0.0|src/main/ets/a.ts", "entry/src/main/ets/a.ets"
    report = (f"Error message:x\nStacktrace:\n    at b ({key}:1:2)\n    at c entry ({source}:2:1)\n"
              "#00 pc 0000000000001000 /data/lib.so(f(int)+8)(0123456789abcdef)\n"
              "  #01 pc 00001004  /system/lib/c.so (_Z1fi+4) (BuildId: 01ab)\nPC = 0x08000100 LR = 0x08000201\n")
    maps = {key: {"version": 3, "file": "a.ets", "sources": [source], "names": ["x"], "sourceRoot": "",
                  "mappings": "AAAA,CAACA;AACA,gBAAD;;", "entry-package-info": "entry|1.0.0"}}
    names = {source: {"IdentifierCache": {"#run:1:5": "b"}, "MemberMethodCache": {"go:2:3": "c"}, "obfName": source},
             "PropertyCache": {"size": "d"}, "FileNameCache": {"page": "a"}, "entryPackageInfo": "entry|1.0.0"}
    frames = [{"symbol": "f", "file": "/data/lib.so", "buildId": "01ab", "pc": "1000", "offset": 8}]
    event = {"name": "APP_CRASH", "params": {"exception": {"stack": report, "frames": frames}}}
    for text in (report, json.dumps(event), *(head for head, in heads("crash/*.log", "crash/*.txt"))):
        yield text, json.dumps(maps), json.dumps(names)


def elf():
    source, log = saved(LIBRARY, "a.cpp"), logs()[1]
    for compiler, *flags in (("g++", "-gdwarf-5"), ("g++", "-gdwarf-2"), ("g++", "-gdwarf-4", "-gz"),
                             ("clang++", "-gdwarf-5", "-ffunction-sections"), ("clang++", "-gdwarf-5", "-gdwarf64"),
                             ("g++", "-gdwarf-5", "-gsplit-dwarf"), ("g++", "-gdwarf-4", "-gsplit-dwarf")):
        folder = scratch()
        run(compiler, "-O2", "-fPIC", f"-fdebug-prefix-map={folder}=.", *flags, "-c", source, "-o", "lib.o", cwd=folder)
        run("cc", "-shared", "-nostdlib", "-Wl,-N,--build-id,-Ttext=0x1000", *flags, "lib.o", "-o", "lib.so",
            cwd=folder)
        report = "".join(f"#{at:02} pc {0x1000 + 5 * at:016x} /data/lib.so\n" for at in range(8)) + "PC = 0x00001004\n"
        yield (folder / "lib.so").read_bytes(), report, log, b"".join(dwo.read_bytes() for dwo in folder.glob("*.dwo"))


def capture():
    names = ("manifest.json", "summary.gz", "raw.gz", "journal.jsonl", "notes.jsonl", "arrivals.jsonl", "SHA256SUMS",
             "pictures.bin")
    png, jpeg = data("capture-v1-raw/pictures.bin"), data("picture.jpg")
    frames = struct.pack(">I", len(jpeg)) + jpeg
    for number in (1, 3):
        head = b"MTFRAME1" + struct.pack(">II", number, len(png))
        frames += head + struct.pack(">I", zlib.crc32(head + png)) + png
    for kind in ("capture-v1-raw", "capture-v1-derived"):
        files = {name: path.read_bytes() if (path := DATA / kind / name).exists() else b"" for name in names}
        # Unpacked, they are open to changes. As they are, they match their receipts and can be recovered.
        yield tuple({**files, "raw.gz": files["raw.gz"] and logs()[1] * 2,
                     "summary.gz": gzip.decompress(files["summary.gz"])}.values())
        yield tuple({**files, "manifest.json": files["manifest.json"].replace(b'"ready"', b'"recording"'),
                     "pictures.bin": png + frames}.values())
    yield data("capture-v1-derived/manifest.json"), summary(), "", data("capture-v1-derived/journal.jsonl")


core, hex, printout = devices.cores, devices.ram_dumps, devices.printouts
record, expression, dwarf = devices.records, devices.expressions, devices.programs
