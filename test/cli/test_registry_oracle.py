"""Every format block of the corpus, rendered on generated events and compared with libtraceevent.

Set MTRACE_VERBOSE to see the counts and each disagreement.
"""
import collections
import functools
import gzip
import os
import random
import re
import struct
import sys
import unittest
from pathlib import Path

import support
import sysfile

EVENTS_PER_BLOCK = 4
FIELD = re.compile(r"field:([^;]*?)(\w+)(\[[^;]*\])?;\s*offset:(\d+);\s*size:(\d+);")
# Every generated pointer falls within a symbol, and every `char *` is in the printk formats.
CODE, STRINGS = 0x10000000, 0x20000000
KALLSYMS = "".join(f"{CODE + 0x100 * i:016x} T function_{i}\n" for i in range(9))
PRINTK = "".join(f'0x{STRINGS + 16 * i:x} : "string {i}"\n' for i in range(8))
# Variables and enumerators whose values are not in the format. libtraceevent takes them for 0.
KERNEL_ONLY = re.compile(r", (ret|flags)$|\b(jiffies|mem_map|NL80211_BAND_2GHZ|SND_SOC_DAPM_DIR_OUT|"
                         r"BH_Mapped)\b|REC->sysctl_mem\[", re.MULTILINE)
# What libtraceevent writes in place of a conversion that it lacks.
GAVE_UP = re.compile(r">c<|ARG TYPE NOT FIELD")
# The reasons why both render a block but disagree. Each key is a pattern that the block matches.
KNOWN_DIFFERENCES = {
    r"__print_array\(": "we write {0x1,0x2} as the kernel does, libtraceevent 1 2",
    r"^name: (b?print|function|funcgraph_entry|funcgraph_exit)$": "the kernel does not print these by their print fmt",
    r"^name: kernel_stack$": "libtraceevent reads zeros from an array of size 0",
    r"^name: kvm_irq_line$": "libtraceevent takes the wrong arm of a chain of ?:",
    r"^name: timer_start$": "libtraceevent names flags that are not set",
}


@functools.cache
def oracle():
    support.need("cc")
    if not Path("/usr/include/traceevent/event-parse.h").exists():
        support.skip("libtraceevent-dev is not installed")
    program = support.scratch() / "traceevent"
    support.run("cc", "-o", program, support.ROOT / "test/oracle/traceevent.c", "-ltraceevent")
    return program


def corpus_formats(name):
    data = support.corpus(f"hitrace/{name}").read_bytes()
    if name.endswith(".gz"):
        return gzip.decompress(data).decode()
    at = 12
    while data[at] != 1:
        at += 8 + struct.unpack_from("<I", data, at + 4)[0]
    return data[at + 8:at + 8 + struct.unpack_from("<I", data, at + 4)[0]].decode()


def scalar(rng, block, kind, name, size):
    """Returns a value for an integer field, avoiding those that libtraceevent prints differently.

    It prints zero as the C library does and not as the kernel does, it does not extend the sign of
    a negative value, and it does not truncate a value that is cast to a 32-bit long.
    test/unit/print_fmt.c checks those cases.
    """
    table = re.search(rf"__print_symbolic\(REC->{name}, ((\{{ ?\d+, [^}}]*\}},? ?)+)", block)
    if table:
        return int(rng.choice(re.findall(r"\{ ?(\d+),", table[1]))) % 256 ** size
    if re.search(rf"<< \(?REC->{name}\b", block):
        return rng.randrange(1, 8)
    if re.search(rf"\(unsigned long\) ?REC->{name}\b", block):
        size = min(size, 4)
    if "char *" in kind:
        return STRINGS + 16 * rng.randrange(8)
    if "*" in kind or re.fullmatch("ip|parent_ip|call_site|caller|func", name):
        return CODE + rng.randrange(0x800)
    if kind.strip() == "char":
        return rng.randrange(65, 91)
    if kind.strip() == "bool":
        return 1
    if re.search("len|num|size|count", name):
        return rng.randrange(1, 5)
    return rng.randrange(1, 2 ** rng.choice([2, 3, 7, 8 * size - 1]))


def generate(rng, block, number):
    fields = [(kind, name, array, int(offset), int(size))
              for kind, name, array, offset, size in FIELD.findall(block)]
    data = bytearray(max(offset + size for *_, offset, size in fields))
    for kind, name, array, offset, size in fields:
        word = bytes(rng.choices(b"abcdefgh", k=rng.randrange(1, 12))) + b"\0"
        if name.startswith("common_"):
            continue
        if "__data_loc" in kind:
            content = word if " char[" in kind else rng.randbytes(32)
            data[offset:offset + size] = struct.pack("<HH", len(data), len(content))
            data += content
        elif size == 0:
            data[offset:] = word.ljust(64, b"\0")
        elif array and "char" in kind:
            data[offset:offset + size] = word[:size - 1].ljust(size, b"\0")
        elif "sockaddr" in array:
            data[offset:offset + size] = b"\2\0" + rng.randbytes(size - 2)
        elif array or size > 8:
            data[offset:offset + size] = bytes(rng.randrange(1, 128) for _ in range(size))
        else:
            value = scalar(rng, block, kind, name, size)
            data[offset:offset + size] = value.to_bytes(size, "little")
    return struct.pack("<H", number) + bytes(data[2:])


def item(kind, content):
    data = content.encode() if isinstance(content, str) else content
    return kind + struct.pack("<I", len(data)) + data


def render_both(name, word_size):
    """Returns each block's text, with its events as mtrace and libtraceevent render them."""
    rng = random.Random(name)
    blocks = [re.sub(r"(?m)^ID: \d+", f"ID: {number}", block) for number, block in
              enumerate(re.split(r"(?m)^(?=name: )", corpus_formats(name))[1:], 1)]
    payloads = [[generate(rng, block, number) for _ in range(EVENTS_PER_BLOCK)]
                for number, block in enumerate(blocks, 1)]
    cases = item(b"K", KALLSYMS) + item(b"P", PRINTK) + b"".join(
        item(b"F", block) + b"".join(item(b"E", data) for data in events)
        for block, events in zip(blocks, payloads))
    theirs = [None if line == "-" else bytes.fromhex(line).decode(errors="replace").rstrip("\n")
              for line in support.run(oracle(), word_size, stdin=cases).stdout.splitlines()]
    events = [sysfile.Event(at + 1, 0, data) for at, data in enumerate(sum(payloads, []))]
    capture = sysfile.capture("".join(blocks), events, word_size=word_size,
                              extra=sysfile.segment(31, PRINTK) + sysfile.segment(32, KALLSYMS))
    ours = [record["content"]
            for record in support.json_lines("hitrace", "parse", support.saved(capture))]
    assert len(ours) == len(theirs) == len(events), (len(ours), len(theirs), len(events))
    pairs = list(zip(ours, theirs))
    return [(block, pairs[at * EVENTS_PER_BLOCK:(at + 1) * EVENTS_PER_BLOCK])
            for at, block in enumerate(blocks)]


def fell_back(block, text):
    names = [name for _, name, *_ in FIELD.findall(block) if not name.startswith("common_")]
    pattern = " ".join(f"{name}=[^ ]*" for name in names)
    return bool(re.fullmatch(pattern, text)) and not re.search(f'print fmt: "{pattern}"', block)


def verdict(block, pairs):
    if all(ours == theirs for ours, theirs in pairs):
        return "agree"
    if KERNEL_ONLY.search(block) or any(theirs is None or GAVE_UP.search(theirs)
                                        for _, theirs in pairs):
        fell = any(fell_back(block, ours) for ours, _ in pairs)
        return "neither renders" if fell else "only we render"
    return "differ"


class Corpus(unittest.TestCase):
    def test_agreement(self):
        counts = collections.Counter()
        for name, word_size in [("formats-arm64-5.10.txt.gz", 8), ("formats-arm32-3.4.txt.gz", 4),
                                ("hongmeng.sys", 8)]:
            for block, pairs in render_both(name, word_size):
                outcome = verdict(block, pairs)
                counts[outcome] += 1
                if outcome != "agree" and os.environ.get("MTRACE_VERBOSE"):
                    ours, theirs = next(pair for pair in pairs if pair[0] != pair[1])
                    print(f"{outcome}: {name} {block.split()[1]}\n  {ours!r}\n  {theirs!r}",
                          file=sys.stderr)
                if outcome == "differ":
                    with self.subTest(block.split()[1]):
                        self.assertRegex(block, "(?m)" + "|".join(KNOWN_DIFFERENCES), pairs)
                self.assertTrue(all(ours or theirs == "" for ours, theirs in pairs), block)
        if os.environ.get("MTRACE_VERBOSE"):
            print(dict(counts), file=sys.stderr)
        self.assertGreater(counts["agree"], 1800, counts)
        self.assertGreaterEqual(counts["agree"], 0.99 * (counts["agree"] + counts["differ"]), counts)
