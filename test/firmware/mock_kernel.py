"""Runs a mock kernel in QEMU."""
import functools

from scripted import FIRMWARE
from support import json_lines, need, run, scratch
from target import BOARDS, Emulator, build

BOARD = "stm32f4"


@functools.cache
def tracer():
    """The tracer's object file. It takes longer to compile than a mock kernel, so the tests share one."""
    board, path = BOARDS[BOARD], scratch() / "ram_trace.o"
    need(board.compiler)
    run(board.compiler, *board.flags, "-O2", "-g", "-ffreestanding", "-c", FIRMWARE / "ram_trace.c", "-o", path)
    return path


def record(sources, flags, pair=None):
    """Runs the firmware until it has written its dump, and returns the arguments that give it to mtrace."""
    elf = build(BOARD, sources, flags=flags, pair=pair or tracer())
    with Emulator(BOARD, elf) as emulator:
        return emulator.wait_for("ready\n"), "--elf", elf, "--strict"


def marks(arguments):
    """Returns the name and the track of each mark."""
    return [(event["name"], event["track"]) for event in json_lines("decode", *arguments) if event["kind"] == "instant"]
