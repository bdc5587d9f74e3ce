"""Firmware that crashes and saves its crash records, and a reader of them that follows ram_trace(5)."""
import base64
import functools
import re
import zlib
from collections import namedtuple

from faults import compiler_command
from scripted import FIRMWARE
from support import run, scratch
from target import BOARDS, BOARDS_FOLDER, SOURCES, Emulator

OWN_SOURCES = SOURCES / "record"
RAM = {"m4": (0x20000000, 0x20000), "m4f": (0x20000000, 0x20000), "m0": (0x20000000, 0x4000),
       "m33": (0x38000000, 0x20000), "rv32": (0x80080000, 0x20000)}
BOARD_OF = {"m4": "stm32f4", "m4f": "stm32f4", "m33": "stm32f4", "m0": "microbit", "rv32": "rv32_virt"}
ARM_REGISTERS = (*(f"r{n}" for n in range(4, 12)),
                 *"sp lr pc xpsr msp psp control primask msplim psplim cfsr hfsr mmfar bfar".split(),
                 *(f"s{n}" for n in range(32)))
RV32_REGISTERS = ("pc", *(f"x{n}" for n in range(1, 32)), "mepc", "mstatus", "mcause", "mtval", "mtvec")
ROOM = 2048
HANDLER, HOOK, CALL = 1, 2, 3
FINISHED, FULL, UNPRIVILEGED, OVERRUN = 0x01, 0x02, 0x10, 0x80

Firmware = namedtuple("Firmware", "elf processor")
Record = namedtuple("Record", "entry flags registers memory")  # `memory` maps addresses to words


@functools.cache
def build(processor, compiler="gcc", flags=("-O2",), more_ram=""):
    folder = scratch()
    board = BOARDS[BOARD_OF[processor]]
    sources, script = [BOARDS_FOLDER / name for name in (*board.sources, "console.c")], board.script

    def command(compiler):
        if processor != "m33":
            return compiler_command(processor, compiler)
        return (*compiler_command("m4f", compiler), "-mcpu=cortex-m33", "-mfpu=fpv5-sp-d16")

    if processor == "m33":
        sources[0], script = OWN_SOURCES / "mps2_an505.c", OWN_SOURCES / "mps2_an505.ld"
    common = (*command(compiler), "-g", "-Wall", "-Wextra", "-Werror", "-ffreestanding", "-I", FIRMWARE,
              "-I", BOARDS_FOLDER, f"-DRAM_TRACE_CRASH_BYTES={ROOM}",
              "-DRAM_TRACE_RAM={:#x},{:#x}".format(*RAM[processor]) + more_ram, *flags)
    run(*common, "-c", *sources, cwd=folder)
    run(*common, "-std=c99", "-finstrument-functions", "-c", FIRMWARE / "ram_trace.c",
        OWN_SOURCES / "crashes.c", cwd=folder)
    linker = ("ld.lld", "--build-id=sha1") if compiler == "clang" else (*common, "-nostdlib", "-Wl,--build-id")
    run(*linker, "-L", BOARDS_FOLDER, "-T", script, *sorted(folder.glob("*.o")), "-o", folder / "fw.elf")
    return Firmware(folder / "fw.elf", processor)


def emulator(firmware):
    return Emulator(BOARD_OF[firmware.processor], firmware.elf,
                    ("-M", "mps2-an505", "-nic", "none") if firmware.processor == "m33" else ())


@functools.cache
def saves(firmware):
    """Runs the firmware through all its boots, and returns what it saved after each crash."""
    with emulator(firmware) as board:
        log = board.wait_for("end\nready\n").read_bytes()
    return {name.decode(): save for name, save in re.findall(rb"begin (\w+)\n(.*?)end\n", log, re.DOTALL)}


def numbers_in(data):
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield number
            number = shift = 0


def block_of(line):
    """Returns the type of a line's block, and the numbers of its body."""
    block = base64.b64decode(line.split(b":")[2])
    block = block[:block[0]]
    assert zlib.crc32(block[:-4]).to_bytes(4, "little") == block[-4:]
    return block[1] & 15, list(numbers_in(block[5:-4]))[3:]


def pieces_in(numbers):
    while numbers:
        address, (count, repeats) = numbers[0] * 4, divmod(numbers[1], 2)
        words = numbers[2:3 if repeats else 2 + count]
        yield from ((address + 4 * at, words[0 if repeats else at]) for at in range(count))
        numbers = numbers[2 + len(words):]


def record_in(save):
    """Returns the Record of a text save, or None."""
    header, memory, sent = {}, {}, 0
    for kind, numbers in map(block_of, save.splitlines()):
        if kind == 6:
            sent = numbers[0]
            header.update(enumerate(numbers[3:], numbers[2]))
        elif kind == 7:
            memory.update(pieces_in(numbers))
    if not header:
        return None
    assert (header[0], header[1], len(memory)) == (1, len(header), sent)
    names = ARM_REGISTERS if header[2] == 1 else RV32_REGISTERS
    return Record(header[3], header[4], dict(zip(names, (header[at] for at in range(14, len(header))))), memory)


def address_of(firmware, name):
    return int(re.search(rf"^(\w+) \w {name}$", run("nm", firmware.elf).stdout, re.MULTILINE)[1], 16)
