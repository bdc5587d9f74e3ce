"""Seeds for `postmortem`, from real faults in QEMU.

A target changes either the dump or the ELF file. The other is kept in build/fuzz/fixed, which a command sees as
`fixed`."""
import base64
import functools
import re
import shutil
import struct

import faults
from support import BUILD
from test_ring_memory import intel_hex

FIXED = BUILD / "fuzz" / "fixed"
PROCESSORS = {"arm": "m4f", "rv32": "rv32"}
RAM = {"arm": 0x20000000, "rv32": 0x80080000}
# The system control block from ICSR to BFAR, after a precise bus error.
FAULT_STATUS = 0xE000ED04, struct.pack("<14I", 3, *[0] * 8, 0x8200, 1 << 30, 0, 0, faults.BAD_ADDRESS)


@functools.cache
def crashes(name, tracer=False):
    firmware = faults.build(PROCESSORS[name], tracer=tracer)
    cases = [faults.Case(fault, on_task_stack=tracer and name == "arm", recorded=tracer) for fault in faults.FAULTS]
    found = {crash.case.fault: crash for crash in faults.cause(firmware, cases)}
    FIXED.mkdir(parents=True, exist_ok=True)
    shutil.copy(firmware.path, FIXED / f"{name}{'-tracer' * tracer}.elf")
    if not tracer:
        shutil.copy(found["in_interrupt" if name == "arm" else "bad_store"].core, FIXED / f"{name}.core")
    return found


def ram_of(name, crash):
    """Joins the segments of a core that are in RAM."""
    core, ram = crash.core.read_bytes(), bytearray()
    table, count = struct.unpack_from("<I12xH", core, 28)
    for kind, offset, address, size in (struct.unpack_from("<3I4xI", core, table + 32 * i) for i in range(count)):
        if kind == 1 and 0 <= (start := address - RAM[name]) < 0x20000:
            ram.extend(bytes(max(0, start - len(ram))))
            ram[start:start + size] = core[offset:offset + size]
    return bytes(ram)


def cores():
    for name in PROCESSORS:
        for crash in crashes(name).values():
            yield (crash.core.read_bytes(),)


def ram_dumps():
    for name in PROCESSORS:
        ram = ram_of(name, crashes(name)["in_interrupt"])
        yield (ram,)
        yield (intel_hex((RAM[name], ram), FAULT_STATUS),)
        yield (intel_hex((RAM[name] + 0x300, ram[0x300:0x480])),)


def printouts():
    for name, status in (("arm", "CFSR = 0x8200 HFSR = 0x40000000\nBFAR: 90000004\n"),
                         ("rv32", "MCAUSE  : 0x00000007  MTVAL   : 0x90000004\n")):
        for fault in ("bad_store", "in_interrupt", "overflow"):
            crash = crashes(name)[fault]
            registers = {"mepc" if (name, key) == ("rv32", "pc") else key: value
                         for key, value in crash.registers.items()}
            start = max(0, registers["sp"] - RAM[name])
            words = [word for word, in struct.iter_unpack("<I", ram_of(name, crash)[start:1024])]
            rows = [(RAM[name] + start + 4 * at, " ".join(f"{word:08x}" for word in words[at:at + 8]))
                    for at in range(0, len(words), 8)]
            listed = "".join(f"{key.upper():4}: {value:#010x}\n" for key, value in registers.items())
            yield ("HardFault\n" + listed + status + "".join(f"{at:08x}: {row}\n" for at, row in rows),)
            yield ("[ 1.5] " + " ".join(f"{key}={value:x}" for key, value in registers.items())
                   + "\nBus fault is caused by precise data access violation\nStack:\n"
                   + "".join(f"  {row}\r\n" for _, row in rows),)


def records():
    for name in PROCESSORS:
        for crash in crashes(name, tracer=True).values():
            blocks = re.findall(rb"RTRACE:\d+:(\S+)", crash.log.read_bytes())
            yield (b"".join(b"\xb7R" + base64.b64decode(text) for text in blocks),)
        yield (crash.log.read_bytes(),)
        yield (ram_of(name, crash),)


def expressions():
    for name in PROCESSORS:
        crashes(name)
    for text in (*faults.EXPRESSIONS, "&channels[0x1]", "(*config.channels).samples[steps[0]]", "config.unit[-1]",
                 "*(struct channel *)0x20000430", "'application.c'::plan", "channels[0].samples[0]@3"):
        yield (text,)


def programs():
    """The first build for each processor is that of its core. The others give other forms of DWARF."""
    for name, processor in PROCESSORS.items():
        crashes(name)
        for compiler, level, *flags in (("gcc", "-O2"), ("gcc", "-O2", "-gdwarf-2"), ("clang", "-O2"),
                                        ("gcc", "-O2", "-gdwarf-4", "-fdebug-types-section"), ("gcc", "-O0")):
            yield (faults.build(processor, compiler, level, tuple(flags), tracer=False).path.read_bytes(),)
