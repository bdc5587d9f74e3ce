"""What the pair costs a firmware. share/doc/benchmarks.md describes the method."""
import re
from collections import defaultdict
from pathlib import Path

from measure import Figure
from scripted import FIRMWARE
from support import run, scratch
from target import BOARDS, Emulator, build, port

PROGRAMS = Path(__file__).resolve().parent / "target"
HOOKS = ("__cyg_profile_func_enter", "__cyg_profile_func_exit")
NAMES_HEADER_BYTES = 8  # from ram_trace(5)
M4 = BOARDS["stm32f4"]
SECTIONS = ("-ffunction-sections", "-fdata-sections")
PLAIN_OWN_RAM = 32 + 36 + 20  # the buffer, configuration and sink in plain.c
# linked_size() of plain.c with GCC 12.2 and the tracer of commit e064c47, which has no kernel calls.
WITHOUT_KERNEL = (7589, 576)


def executed(board, flags, program="hooks.c"):
    """For each instruction that the program runs, the function that it is in."""
    log = scratch() / "instructions.log"
    elf = build(board, [PROGRAMS / program], flags=flags)
    # -icount again, since QEMU warns when a processor halts under sleep=off.
    options = ("-icount", "sleep=on", "-singlestep", "-d", "exec,nochain", "-D", str(log))
    with Emulator(board, elf, options) as emulator:
        emulator.wait_for("ready\n")
    functions = []
    for line in log.read_text().splitlines():
        if line.startswith("Trace "):
            functions.append(line.rpartition("]")[2].strip())
        elif line.startswith(("Stopped execution", "cpu_io_recompile")):
            functions.pop()  # it did not run, and is logged again when it does
    return functions


def hook_figures(label, board, flags, recording=None, stopped=None):
    functions = executed(board, flags)
    counts = [functions.index("probe", at) - at for at in range(1, len(functions))
              if functions[at] in HOOKS and functions[at - 1] == "probe"]
    if len(counts) != 8 or counts[:2] != counts[2:4]:
        raise RuntimeError(f"{label}: expected four pairs of calls, the first two alike, and saw {counts}")
    for what, count, target in (("entry hook, recording", counts[0], recording),
                                ("exit hook, recording", counts[1], recording),
                                ("either hook, stopped", max(counts[6:]), stopped),
                                ("the hook that wraps the ring", counts[4], None)):
        yield Figure(f"{label}: {what}", count, "instructions", target)


def kernel_figures():
    """The most instructions that each call takes, for any of the tasks and objects."""
    functions = executed("stm32f4", (*M4.port, *SECTIONS), "kernel.c")
    counts = defaultdict(list)
    for at in range(1, len(functions)):
        if functions[at].startswith("ram_trace_") and functions[at - 1] == "probe":
            counts[functions[at]].append(functions.index("probe", at) - at)
    if len(counts) != 14:
        raise RuntimeError(f"expected 14 different calls, and saw {list(counts)}")
    for name, each in counts.items():
        yield Figure(f"Cortex-M4: {name}", max(each), "instructions",
                     None if name == "ram_trace_task_switch" else 45)


def stream_figures():
    """Everything between the two marks counts, but the loop that stands for the traced program."""
    flags = (*port("cortex_m", COUNTER=0x20010000), *SECTIONS)
    functions = executed("stm32f4", flags, "stream.c")
    measured = functions[functions.index("begin_measuring"):functions.index("end_measuring")]
    with Emulator("stm32f4", build("stm32f4", [PROGRAMS / "stream.c"], flags=flags)) as emulator:
        sent = printed_values(emulator)
    label = "Cortex-M4, streaming"
    own = measured.count("main") + measured.count("call")
    yield Figure(f"{label}: recording and sending an event", (len(measured) - own) / sent["events"],
                 "instructions", 100)
    yield Figure(f"{label}: an event on the wire", sent["bytes"] / sent["events"], "bytes", 3.5)
    plain = linked_size(PROGRAMS / "plain.c")
    streaming = linked_size(PROGRAMS / "plain.c", "-Wl,--undefined=ram_trace_stream")
    yield Figure(f"{label}: added flash", streaming[0] - plain[0], "bytes")
    yield Figure(f"{label}: added RAM", streaming[1] - plain[1], "bytes")


def printed_values(emulator):
    text = emulator.wait_for("ready\n").read_text()
    return {name: int(digits, 16) for name, digits in re.findall(r"(\w+)=(\w{8})", text)}


def linked_size(program, *flags):
    """The bytes of flash and of RAM that a program and the pair take, without unused sections."""
    path = scratch() / "size.elf"
    run(M4.compiler, *M4.flags, *M4.port, "-O2", "-ffreestanding", "-nostdlib", *SECTIONS, *flags,
        "-Wl,--gc-sections,--entry=main,-Tdata=0x20000000", "-I", FIRMWARE, FIRMWARE / "ram_trace.c", program,
        "-o", path)
    text, data, bss = map(int, run("arm-none-eabi-size", path).stdout.splitlines()[1].split()[:3])
    return text + data, data + bss


def static_ram(names):
    """That of a firmware that makes none of the kernel's calls."""
    return linked_size(PROGRAMS / "plain.c", f"-DRAM_TRACE_MAX_NAMES={names}")[1] - PLAIN_OWN_RAM


def growth_figures():
    flash, ram = linked_size(PROGRAMS / "plain.c")
    label = "Cortex-M4: cost of the kernel's calls and of streaming if unused"
    yield Figure(f"{label}, flash", flash - WITHOUT_KERNEL[0], "bytes", 199)
    yield Figure(f"{label}, RAM", ram - WITHOUT_KERNEL[1], "bytes", 0)
    whole = linked_size(PROGRAMS / "plain.c", "-Wl,--undefined=ram_trace_task_ready")[1]
    yield Figure("Cortex-M4: the kernel's table, its snapshot and its index", whole - ram, "bytes")


def crash_figures():
    common = (PROGRAMS / "plain.c", "-Os", "-DRAM_TRACE_NOINIT=1", "-Wl,--undefined=ram_trace_recover")
    without = linked_size(*common)
    whole = linked_size(*common, "-DRAM_TRACE_RAM=0x20000000,0x20000",
                        "-Wl,--undefined=ram_trace_crash,--undefined=ram_trace_crash_keep")
    yield Figure("Cortex-M4, -Os: flash that the crash record adds", whole[0] - without[0], "bytes")
    yield Figure("Cortex-M4, -Os: RAM that the crash record adds", whole[1] - without[1], "bytes")


def memory_figures():
    with Emulator("stm32f4", build("stm32f4", [PROGRAMS / "memory.c"], flags=M4.port)) as emulator:
        used = printed_values(emulator)
    yield Figure("Cortex-M4: a function event", used["ring"] / used["events"], "bytes", 8)
    whole = static_ram(16)
    table = NAMES_HEADER_BYTES + 16 * (static_ram(17) - whole)
    yield Figure("Cortex-M4: static RAM, less the names table", whole - table, "bytes", 96)
    yield Figure("Cortex-M4: the names table, with its header", table, "bytes")
    yield Figure("Cortex-M4: stack in ram_trace_export", used["export"], "bytes", 256)
    yield Figure("Cortex-M4: stack in ram_trace_service_save", used["service"], "bytes", 256)
    yield Figure("Cortex-M4: stack in a save with the kernel's table", used["kernel"], "bytes")


def figures():
    yield from hook_figures("Cortex-M4", "stm32f4", M4.port, recording=20, stopped=5)
    yield from kernel_figures()
    yield from memory_figures()
    yield from growth_figures()
    yield from stream_figures()
    yield from crash_figures()
    yield from hook_figures("Cortex-M4, callbacks", "stm32f4", ())
    yield from hook_figures("Cortex-M0", "microbit", BOARDS["microbit"].port)
    yield from hook_figures("RV32", "rv32_virt", BOARDS["rv32_virt"].port)
