"""The names of a perf.data's frames, and its tracepoints as kernel records."""
import os
import re
import shutil
import struct
import subprocess
import unittest
from collections import Counter
from functools import cache

import hiperf
import kernel
import perf_file as perf
import sysfile
from perf_file import HIPERF, KERNEL, USER, Event, padded, words
from support import corpus, json_lines, mtrace, need, report, run, saved, scratch

CLOCK = Event()
BASE = 0x7F0000000000
TEXT = 0xFFFFFFFF81000000
NONE = 2 ** 64 - 1


def folded(content, *options):
    """Returns the weight of each stack, without its thread, and the warnings."""
    source = {"stdin": content} if isinstance(content, bytes) else {}
    done = mtrace("export", "--format=folded", *options, *([] if source else [content]), **source)
    stacks = Counter()
    for line in done.stdout.splitlines():
        stack, weight = line.split(";", 1)[1].rsplit(" ", 1)
        stacks[stack] += int(weight)
    return stacks, done.stderr


def leaves(stacks):
    result = Counter()
    for stack, weight in stacks.items():
        result[stack.rsplit(";", 1)[-1]] += weight
    return result


def mapping(path, start, size=0x1000, offset=0, pid=perf.PID, misc=2, protection=5, time=0):
    body = struct.pack("<IIQQQ24xII", pid, pid, start, size, offset, protection, 2) + padded(path)
    return CLOCK.other(10, body, time, pid, pid, misc)


def kernel_map(path, start, size, offset=0):
    return mapping(path, start, size, offset, pid=2 ** 32 - 1, misc=1)


def samples(*addresses, space=USER):
    """The weights are 1, 2, 4 and so on."""
    return b"".join(CLOCK.sample(10 + at, [space, address], period=1 << at, misc=2 if space == USER else 1)
                    for at, address in enumerate(addresses))


def build_ids(path, build_id):
    return {2: perf.record(0, struct.pack("<i20sI", -1, build_id, len(build_id)) + padded(path), 0x8002)}


def hiperf_files(*files):
    def text(value):
        return struct.pack("<I", len(value) + 1) + value.encode() + b"\0"
    return {192: struct.pack("<I", len(files)) + b"".join(
        text(path) + struct.pack("<IQQ", kind, address, offset) + text("") + struct.pack("<I", len(symbols))
        + b"".join(struct.pack("<QI", at, size) + text(name) for at, size, name in symbols)
        for path, kind, address, offset, symbols in files)}


def sized(entries):
    return b"".join(struct.pack("<I", len(entry)) + entry for entry in entries)


def simpleperf_files(*files):
    return {128: sized(path.encode() + struct.pack("<xIQI", kind, lowest, len(symbols))
                       + b"".join(struct.pack("<QI", at, size) + name.encode() + b"\0" for at, size, name in symbols)
                       + {0: b"", 3: bytes(4)}.get(kind, words(offset))
                       for path, kind, lowest, offset, symbols in files)}


def message(*fields):
    def varint(value):
        return bytes([value & 127 | 128]) + varint(value >> 7) if value > 127 else bytes([value])
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int)
                    else varint(number << 3 | 2) + varint(len(value)) + value for number, value in fields)


def simpleperf_messages(*files):
    return {132: sized(message((1, path.encode()), (2, kind), (3, lowest),
                               *((4, message((1, at), (2, size), (3, name.encode()))) for at, size, name in symbols),
                               *([({1: 7, 2: 6}[kind], message((1, offset)))] if kind in (1, 2) else []))
                       for path, kind, lowest, offset, symbols in files)}


class Stored(unittest.TestCase):
    def test_hiperf(self):
        files = hiperf_files(("/lib/a.so", 3, 0x5000, 0x4000, [(0x5100, 0x10, "_ZN1a1fEi")]),
                             ("[kernel.kallsyms]", 0, NONE, 0, [(TEXT, 0, "first"), (TEXT + 0x100, 0, "second")]),
                             ("/vendor/wifi.ko", 1, NONE, 0, [(0x20, 8, "send")]),
                             ("/app/entry.hap", 6, NONE, 0, [(BASE + 0x9010, 7777, "onClick")]))
        maps = (CLOCK.comm("app"), mapping("/lib/a.so", BASE, offset=0x4000), mapping("/app/entry.hap", BASE + 0x9000),
                kernel_map("[kernel.kallsyms]", 0, NONE), kernel_map("wifi", TEXT + 0x8000, 0x1000))
        user = samples(BASE + 0x10F, BASE + 0x110, BASE + 0x9010, BASE + 0x9011, 0x77)
        stacks, warnings = folded(perf.file([CLOCK], *maps, user, features=files))
        self.assertEqual(stacks, {"a::f(int)": 1, "/lib/a.so+0x5110": 2, "onClick": 4,
                                  f"/app/entry.hap+{BASE + 0x9011:#x}": 8, "app@0x77": 16})
        self.assertRegex(warnings, "2 addresses have no name in a.so, entry.hap; .*--symbols")
        in_kernel = samples(TEXT + 0xFF, TEXT + 0x100, TEXT + 0x8027, space=KERNEL)
        self.assertEqual(folded(perf.file([CLOCK], *maps, in_kernel, features=files))[0],
                         {"first": 1, "second": 2, "send": 4})

    def test_simpleperf_in_both_layouts(self):
        files = (("/lib/a.so", 2, 0x5000, 0x4000, [(0x5100, 0x10, "_ZN1a1fEi")]),
                 ("/base.vdex", 3, 0, 0, [(0x2010, 4, "App.dex")]), ("cache:1-2", 2, 0, 0, [(0x9000, 4, "App.jit")]),
                 ("[kernel.kallsyms]", 0, 0, 0, [(TEXT, 16, "schedule")]),
                 ("/wifi.ko", 1, 0x10, 0x40, [(0x20, 8, "send")]))
        records = (mapping("/lib/a.so", BASE, offset=0x4000), mapping("cache:1-2", 0x9000, offset=1, protection=0x4005),
                   mapping("/base.vdex", 0x20000, offset=0x2000, protection=1, misc=0x2002),
                   kernel_map("[kernel.kallsyms]_stext", TEXT, 0x1000), kernel_map("/wifi.ko", TEXT + 0x8000, 0x1000),
                   CLOCK.sample(1, [KERNEL, TEXT + 0x8050, TEXT + 1, USER, BASE + 0x100, BASE, 0x9001, 0x20011],
                                misc=1))
        for write in simpleperf_files, simpleperf_messages:
            content = perf.file([CLOCK], *records, features=perf.meta_info(a="b") | write(*files))
            self.assertEqual(folded(content)[0], {"App.dex;App.jit;[a.so];a::f;schedule;send": 1})
            self.assertEqual(report(stdin=content)["health"]["unresolved_addresses"], 1)

    def test_a_cut_section_is_counted(self):
        file = "/lib/a.so", 2, 0, 0, [(0, 16, "f"), (16, 16, "g")]
        for features in hiperf_files(file), simpleperf_files(file), simpleperf_messages(file), build_ids("/a", b"1"):
            (number, section), = features.items()
            for size in range(1, len(section), 9):
                content = perf.file([CLOCK], mapping("/lib/a.so", BASE), samples(BASE),
                                    features={number: section[:size]})
                self.assertIn(f"feature section {number} are damaged", folded(content)[1])


class Maps(unittest.TestCase):
    def test_a_map_splits_the_one_beneath_it(self):
        files = hiperf_files(("/a", 3, 0, 0, [(0, 1, "low"), (0x2000, 1, "high")]), ("/b", 3, 0, 0, [(0, 1, "new")]))
        content = perf.file([CLOCK], mapping("/a", BASE, 0x3000), mapping("/b", BASE + 0x1000),
                            samples(BASE, BASE + 0x1000, BASE + 0x2000), features=files)
        self.assertEqual(folded(content)[0], {"low": 1, "new": 2, "high": 4})

    def test_fork_copies_and_exec_empties(self):
        def sample(time, pid, *chain):
            return CLOCK.sample(time, chain or [USER, BASE], period=time, pid=pid, tid=pid, misc=1 if chain else 2)
        content = perf.file(
            [CLOCK], mapping("/none/old", BASE), CLOCK.fork(20, 1, pid=20), mapping("/none/new", BASE, time=2),
            sample(100, 10), sample(200, 20),
            CLOCK.other(3, struct.pack("<II", 20, 20) + padded("x"), 300, 20, 20, 0x2002),
            sample(400, 20, KERNEL, TEXT, USER, BASE), sample(800, 20))
        self.assertEqual(folded(content)[0], {"[new]": 100, "[old]": 200, "[old];[unknown]": 400, "[unknown]": 800})


SOURCE = """#include <sys/wait.h>
#include <unistd.h>
#define INLINE static inline __attribute__((always_inline))
volatile unsigned sink;
INLINE void mix(void) { for (int i = 0; i < 20000000; i++) sink = sink * 31 + 1; }
__attribute__((noinline)) void hash(void) { mix(); sink += BUILD; }
INLINE void step(void) { hash(); }
int main(int count, char **words) {
    if (count == 1 && !fork()) { step(); execl(words[0], words[0], "again", (char *)0); }
    step();
    usleep(1000);
    wait(0);
    return 0;
}
"""


@cache
def program(build=1, *flags):
    need("gcc", "addr2line", "readelf", "objdump", "objcopy", "nm")
    path = scratch() / "program"
    run("gcc", "-O1", "-g", "-fno-omit-frame-pointer", f"-DBUILD={build}",
        f"-Wl,--build-id=0x{bytes([build] * 16).hex()}",
        *flags, "-o", path, saved(SOURCE, "program.c"))
    return path


def recording_of(path, device_path="/device/program", features=None):
    """Returns a sample at each byte of hash(), whose callers addr2line names too, and the expected stacks."""
    segment = re.search(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R E", run("readelf", "-lW", path).stdout)
    offset, address, size = (int(value, 16) for value in segment.groups())
    symbol = re.search(r"(\w+) (\w+) T hash", run("nm", "-S", path).stdout)
    start, length = (int(value, 16) for value in symbol.groups())
    call, after = (int(value, 16) for value in re.search(r"(\w+):.*<hash>\n *(\w+):", run(
        "objdump", "-d", "--no-show-raw-insn", path).stdout).groups())

    def names(at):
        return run("addr2line", "-fie", path, hex(at)).stdout.splitlines()[::2][::-1]
    expected = Counter(";".join(names(call) + names(at)) for at in range(start, start + length, 4))
    records = [CLOCK.sample(at, [USER, BASE + at, BASE + after]) for at in range(start, start + length, 4)]
    page = address & ~4095
    code = mapping(device_path, BASE + page, (address + size + 4095 & ~4095) - page, offset & ~4095)
    features = build_ids(device_path, bytes([1] * 16)) if features is None else features
    return perf.file([CLOCK], code, *records, features=features), expected


class Files(unittest.TestCase):
    def test_by_build_id_with_inlined_frames(self):
        for flags in (), ("-no-pie",), ("-Wl,-z,noseparate-code",):
            content, expected = recording_of(program(1, *flags))
            self.assertIn("main;step;hash;mix", expected)
            renamed, split = scratch(), scratch()
            shutil.copy(program(1, *flags), renamed / "other")
            run("objcopy", "--only-keep-debug", program(1, *flags), split / "program.debug")
            for folder in renamed, split:
                self.assertEqual(folded(content, "--symbols", scratch(), "--symbols", folder), (expected, ""))

    def test_the_build_id_finds_a_file_of_any_name(self):
        content, expected = recording_of(program())
        for name in "program.full", "program-1.2", "notes.txt":
            folder = scratch()
            shutil.copy(program(), folder / name)
            (folder / "empty.c").touch()
            run("objcopy", "--strip-all", program(), folder / "program")
            self.assertEqual(folded(content, "--symbols", folder), (expected, ""))

    def test_another_build_is_used_only_on_request(self):
        content, expected = recording_of(program())
        stacks, warnings = folded(content, "--symbols", program(2).parent)
        self.assertEqual(list(stacks), ["[program];[program]"])
        self.assertRegex(warnings, "build ID (01){16} in the recording, but .* has (02){16}; .*--ignore-build-id")
        stacks, warnings = folded(content, "--symbols", program(2), "--ignore-build-id")
        self.assertEqual(stacks, expected)
        self.assertRegex(warnings, "^[^\n]*may give wrong names\n$")

    def test_without_a_build_id_the_name_decides_with_a_warning(self):
        content, expected = recording_of(program(), features={})
        stacks, warnings = folded(content, "--symbols", program().parent)
        self.assertEqual(stacks, expected)
        self.assertIn("matched by name only", warnings)

    def test_the_recorded_path_needs_the_build_id(self):
        content, expected = recording_of(program(), str(program()))
        self.assertEqual(folded(content), (expected, ""))
        for content, _ in recording_of(program(), str(program(2))), recording_of(program(), str(program()), {}):
            self.assertEqual(list(folded(content)[0]), ["[program];[program]"])
            mtrace("report", "--strict", stdin=content, status=3)

    def test_a_recording_of_this_host_needs_no_build_id(self):
        host = padded(os.uname().nodename)
        content, expected = recording_of(program(), str(program()), {3: struct.pack("<I", len(host)) + host})
        stacks, warnings = folded(content)
        self.assertEqual(stacks, expected)
        self.assertIn("no build IDs for 1 file of this machine", warnings)

    def test_a_missing_directory(self):
        self.assertIn("cannot search", mtrace("report", "--symbols", scratch() / "none",
                                              stdin=recording_of(program())[0], status=1).stderr)

    def test_kallsyms(self):
        def content(text):
            return perf.file([CLOCK], kernel_map("[kernel.kallsyms]_text", text, 0x1000, text),
                             kernel_map("/lib/my-wifi.ko.xz", TEXT + 0x9000, 0x1000),
                             samples(text + 0x11, TEXT + 0x9001, space=KERNEL))
        path = saved(f"{TEXT:x} T _text\r\n{TEXT + 16:x} t schedule\r\n{TEXT + 17:x} D data\r\n"
                     f"{TEXT + 0x9000:x} t send\t[my_wifi]\r\n", "kallsyms")
        stacks, warnings = folded(content(TEXT), "--symbols", path.parent)
        self.assertEqual(stacks, {"schedule": 1, "send": 2})
        self.assertIn("no build ID shows", warnings)
        self.assertEqual(folded(content(TEXT + 0x200000), "--symbols", path)[0], {"schedule": 1, "[my-wifi.ko.xz]": 2})
        self.assertRegex(folded(content(TEXT))[1],
                         r"no name in \[kernel.kallsyms\], my-wifi.ko.xz; copy /proc/kallsyms")

    def test_vmlinux_is_moved_to_where_the_kernel_was(self):
        text = int(re.search(r"\.text +PROGBITS +(\w+)", run("readelf", "-SW", program()).stdout)[1], 16)
        start = int(re.search(r"(\w+) T main", run("nm", program()).stdout)[1], 16)
        content = perf.file([CLOCK], kernel_map("[kernel.kallsyms]_stext", TEXT, 0x10000),
                            samples(TEXT + start - text, space=KERNEL),
                            features=build_ids("[kernel.kallsyms]", bytes([1] * 16)))
        self.assertEqual(folded(content, "--symbols", program()), ({"main": 1}, ""))

    def test_a_jit_compiler_s_map(self):
        content = perf.file([CLOCK], mapping("//anon", BASE), samples(BASE + 15, BASE + 16))
        path = saved(f"{BASE:x} 10 old\n{BASE:x} 10 JS:*run app.js:1\n", "perf-10.map")
        self.assertEqual(folded(content, "--symbols", path.parent)[0], {"JS:*run app.js:1": 1, "[perf-10.map]": 2})


POKE = Event("test:poke", 1, perf.TRACEPOINT, 701, perf.USUAL | perf.RAW)
FORMAT = sysfile.format_block("poke", 701, [("int n", 4, 1)], '"n=%d", REC->n')
TRACING_DATA = (b"\x17\x08Dtracing0.6\0\0\x08" + struct.pack("<I", 4096) + b"header_page\0" + words(0)
                + b"header_event\0" + words(0) + struct.pack("<II", 0, 1) + b"test\0"
                + struct.pack("<IQ", 1, len(FORMAT)) + FORMAT.encode() + bytes(16))


def poke(n):
    return sysfile.payload(701, 11, struct.pack("<i", n))


def pokes(features):
    return perf.file([POKE], POKE.comm("app", tid=11), POKE.map("/a", BASE), features=features,
                     *(POKE.sample(1000 * n, [USER, BASE, BASE + 16], tid=11, cpu=1, raw=poke(n)) for n in (1, 2)))


class Tracepoints(unittest.TestCase):
    def test_every_command_gives_what_the_dump_gives(self):
        binary = pokes(hiperf_files(("/a", 3, 0, 0, [(0, 16, "f(int)"), (16, 16, "main")])))
        text = hiperf.dump(hiperf.comm("app"), attrs=[(hiperf.TRACEPOINT, 701, [1], "test:poke")], *(
            hiperf.sample(1000 * n, poke(n), cpu=1, symbols=["f(int)", "main"], counter=1) for n in (1, 2)))
        sidecar = saved("".join(kernel.line(n, f"n={7 * n}", name="poke") for n in (1, 2)))
        formats = "--formats", saved(FORMAT)
        for options, values in (formats, [1, 2]), (("--sidecar", sidecar, "--merge=overlay", *formats), [7, 14]):
            rows = json_lines("hitrace", "parse", *options, stdin=binary)
            self.assertEqual([row["fields"]["n"] for row in rows], values)
            for command in (("hitrace", "parse", "--format=json"), ("hitrace", "filter", "--where", "n>1"), ("decode",),
                            ("backtrack",), ("export", "--format=folded"),
                            ("query", "-", "select * from ftrace_event")):
                with self.subTest(command=command, option=options[0]):
                    self.assertEqual(*(mtrace(*command, *options, stdin=data).stdout for data in (binary, text)))

    def test_without_formats(self):
        self.assertRegex(mtrace("hitrace", "parse", stdin=pokes(HIPERF), status=1).stderr,
                         "input: sample 1 cannot be decoded: .*701.*--formats")
        self.assertEqual(report(stdin=pokes(HIPERF))["events"], 2)

    def test_tracing_data(self):
        rows = json_lines("hitrace", "parse", stdin=pokes({1: TRACING_DATA}))
        self.assertEqual([row["content"] for row in rows], ["n=1", "n=2"])
        self.assertIn("event formats are damaged", mtrace("report", stdin=pokes({1: TRACING_DATA[:-30]})).stderr)


class Recorded(unittest.TestCase):
    def record(self, *options):
        need("perf")
        path = scratch() / "perf.data"
        command = "perf", "record", "-N", "-g", "-o", path, *options, program()
        if subprocess.run(command, capture_output=True).returncode:
            self.skipTest(f"perf cannot record here with {options}")
        return path

    def test_the_leaves_are_perf_s_addresses_as_addr2line_names_them(self):
        path = self.record("-e", "cpu-clock:u")
        text = run("perf", "script", "-F", "period,ip,dso", "--max-stack=1", "--no-inline", "-i", path).stdout
        periods = Counter()
        for period, address in re.findall(rf"(\d+) *\n\s+(\w+) \({program()}\)", text):
            periods[address] += int(period)
        expected = Counter()
        for address, period in periods.items():
            expected[run("addr2line", "-fie", program(), address).stdout.splitlines()[0]] += period
        found = leaves(folded(path)[0])
        self.assertIn("mix", expected)
        self.assertEqual({name: found[name] for name in expected}, expected)

    def test_tracepoints_have_the_text_of_perf_script(self):
        path = self.record("-e", "sched:sched_process_exec,sched:sched_process_fork,sched:sched_switch")
        rows = json_lines("hitrace", "parse", path)
        text = run("perf", "script", "--ns", "-G", "-F", "tid,time,event,trace", "-i", path).stdout
        theirs = re.findall(r"(\d+) +(\d+)\.(\d+): +sched:(\w+): (.*)", text)
        self.assertEqual([(row["pid"], row["ts_ns"], row["name"]) for row in rows],
                         [(int(tid), int(s + ns), name) for tid, s, ns, name, _ in theirs])
        self.assertEqual([row["content"] for row in rows if row["name"] != "sched_switch"],
                         [row[4] for row in theirs if row[3] != "sched_switch"])


class Corpus(unittest.TestCase):
    def expected(self, name):
        """Returns the lists of self periods, one for each event."""
        text = corpus(f"binary/{name}.data.expected.txt").read_text()
        return [{symbol: int(weight) for weight, symbol in re.findall(r"^ +(\d+)  (.*)", part, re.M)}
                for part in text.split("by symbol")[1:]]

    def test_hiperf(self):
        for name in "small", "fp", "dwarf", "dedup", "dedup-old":
            found = leaves(folded(corpus(f"binary/hiperf-{name}.data"))[0])
            expected, = self.expected(f"hiperf-{name}")
            self.assertEqual({symbol: found[symbol] for symbol in expected}, expected)

    def test_simpleperf(self):
        """Its names lose their parameters, as those of its text do. The first figure is left out, since the script
        behind it adds the callees of that function to it."""
        found = leaves(folded(corpus("binary/simpleperf-app.data"))[0])
        for symbol, weight in list(self.expected("simpleperf-app")[0].items())[1:]:
            self.assertEqual(found[re.sub(r"\([^()]*\)$", "", symbol)], weight, symbol)
        self.assertEqual((found["art::mirror::Class::FindClassMethod"], found["MterpInvokeVirtual"]),
                         (3000000, 2500000))

    def test_linux(self):
        """The figures are by symbol, so an inlined function counts for the one around it."""
        for name in "pipe", "zstd", "two-events":
            for event, expected in zip(("cpu-clock", "page-faults"), self.expected(f"linux-{name}")):
                stacks, _ = folded(corpus(f"binary/linux-{name}.data"), "--symbols", corpus("binary/shop.elf"),
                                   "--event", event)
                found = Counter()
                for stack, weight in stacks.items():
                    found[[frame for frame in stack.split(";") if frame in expected][-1]] += weight
                self.assertEqual(found, expected)


if __name__ == "__main__":
    unittest.main()
