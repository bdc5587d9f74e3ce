"""postmortem against GDB, on a core of a small firmware and of one with several MB of DWARF. Both print the
backtrace with its arguments, and the same variables."""
import json
import re

import faults
from bench_symbolize import dwarf_bytes
from measure import Figure, race
from support import SHIPPED, run, scratch

EXPRESSIONS = ("config", "config.channels->next->samples[2]")
UNITS = 400


def driver_source():
    """As in a chip maker's library, every unit has the types of all the peripherals."""
    types = "".join(f"struct block{i} {{ {' '.join(f'volatile unsigned register{i}_{k};' for k in range(12))} }};\n"
                    for i in range(40))
    functions = "".join(f"""
struct block{i} *copy0000_block{i};
static inline unsigned field{i}(struct block{i} *block, unsigned shift) {{ return block->register{i}_3 >> shift; }}
unsigned copy0000_poll{i}(unsigned shift) {{ return field{i}(copy0000_block{i}, shift + {i}); }}
""" for i in range(40))
    return types + functions


def drivers():
    """One unit is compiled, and linked many times with its symbols renamed."""
    folder = scratch()
    (folder / "driver.c").write_text(driver_source())
    unit = faults.compiled("m4", "gcc", [folder / "driver.c"], "-O2")[0].read_bytes()
    for number in range(UNITS):
        (folder / f"{number:04}.o").write_bytes(unit.replace(b"copy0000", b"copy%04d" % number))
    return tuple(sorted(folder.glob("*.o")))


def compare(firmware):
    crash, = faults.cause(firmware, [faults.Case("in_interrupt")])
    ours = [SHIPPED, "postmortem", crash.core, "--elf", firmware.path, *(f"--print={text}" for text in EXPRESSIONS)]
    peer = ["gdb-multiarch", "-nx", "-batch", firmware.path, crash.core, "-ex", "backtrace",
            *(word for text in EXPRESSIONS for word in ("-ex", f"print {text}"))]
    thread = json.loads(run(*ours, "--format=json").stdout)["threads"][0]
    mine = [frame["function"] for frame in thread["handler_frames"] + thread["frames"]]
    theirs = re.findall(r"(?m)^#\d+ +(?:0x\w+ in )?(\w+) \(", run(*peer).stdout)[1:]  # it prints the first twice
    if "main" not in theirs or mine[:len(theirs)] != theirs:
        raise RuntimeError(f"the two did different work: {mine} and {theirs}")
    return race("postmortem", f"{dwarf_bytes(firmware.path) / 1e6:.1f} MB of DWARF", ours, "gdb -batch", peer,
                speedup=5, runs=10)


def figures():
    yield compare(faults.build("m4"))
    large = faults.build("m4", objects=drivers())
    yield Figure("the large firmware's DWARF", dwarf_bytes(large.path) / 1e6, "MB", at_least=5)
    yield compare(large)
