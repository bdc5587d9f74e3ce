"""Real faults, and what GDB says about them.

    elf = build("m4f", "clang", "-Os")
    for crash in cause(elf, [Case("bad_store"), Case("overflow", on_task_stack=True)]):
        mtrace("postmortem", crash.core, "--elf", elf.path)

The firmware is in test/firmware/faults. It runs in QEMU, which GDB starts and talks to through a pipe."""
import functools
import json
import shlex
from collections import namedtuple

from scripted import FIRMWARE
from support import ENVIRONMENT, ROOT, need, run, scratch
from target import BOARDS, BOARDS_FOLDER

SOURCES = ROOT / "test" / "firmware" / "faults"

Processor = namedtuple("Processor", "board triple flags")
PROCESSORS = {
    "m4": Processor("stm32f4", "thumbv7em-none-eabi", ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=soft")),
    "m4f": Processor("stm32f4", "thumbv7em-none-eabihf",
                     ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")),
    "m0": Processor("microbit", "thumbv6m-none-eabi", ("-mcpu=cortex-m0", "-mthumb")),
    "rv32": Processor("rv32_virt", "riscv32-unknown-elf", ("-march=rv32imac", "-mabi=ilp32")),
}
RAM = {"stm32f4": "0x20000000,0x20000", "microbit": "0x20000000,0x4000", "rv32_virt": "0x80080000,0x20000"}
COMPILERS = ("gcc", "clang")
LEVELS = ("-O0", "-Os", "-O2")
FAULTS = ("bad_store", "null_call", "division", "overflow", "in_interrupt", "assert")
BAD_ADDRESS = 0x90000004  # of "bad_store" and "in_interrupt"
EXPRESSIONS = ("config", "config.rate", "config.mode", "config.limits.low", "config.trim", "config.gain",
               "config.offset", "config.name", "config.unit", "config.channels->next->samples[2]",
               "*config.channels", "channels[1].samples", "steps[3]", "level")

Firmware = namedtuple("Firmware", "path processor compiler level")
Case = namedtuple("Case", "fault on_task_stack recorded", defaults=(False, False))
# `core` is GDB's gcore, taken in the fault handler. For a recorded case, the core is taken after the crash
# record, and `log` is the serial log in which the next boot saves that record.
# `before` is GDB's backtrace at the instruction that faults; in an interrupt it ends at the handler, and
# `interrupted` is the backtrace from just before that interrupt. `after` is the one at the time of the core.
# A frame has function, file, line, address, inlined and arguments, each of which has name, value, text and
# location.
# `at_entry` says that the fault struck the first instruction of a function, and `registers` are those at that time.
# `values` has the value and text of each expression.
Crash = namedtuple("Crash", "case core log before interrupted after at_entry registers values")


def compiler_command(processor, compiler):
    processor = PROCESSORS[processor]
    gcc = BOARDS[processor.board].compiler
    need(gcc, *(("clang", "ld.lld") if compiler == "clang" else ()))
    if compiler == "gcc":
        # In this version of the specification, the base instructions include those for CSRs.
        return (gcc, *processor.flags, *(("-misa-spec=2.2",) if "riscv" in gcc else ()))
    # This version of lld cannot relax RISC-V code.
    return ("clang", f"--target={processor.triple}", *processor.flags, *(("-mno-relax",) if "riscv" in gcc else ()))


def compiled(processor, compiler, sources, *flags):
    folder = scratch()
    run(*compiler_command(processor, compiler), "-g", "-Wall", "-Wextra", "-Werror", "-ffreestanding",
        f"-fdebug-prefix-map={folder}=.", f"-DRAM_TRACE_RAM={RAM[PROCESSORS[processor].board]}",
        "-I", FIRMWARE, "-I", BOARDS_FOLDER, *flags, "-c", *sources, cwd=folder)
    return sorted(folder.glob("*.o"))


@functools.cache
def board_objects(processor, compiler, tracer):
    """Compiles what the builds at all levels share."""
    names = (*BOARDS[PROCESSORS[processor].board].sources, "console.c")
    return compiled(processor, compiler, (FIRMWARE / "ram_trace.c", *(BOARDS_FOLDER / name for name in names)),
                    "-Og", f"-DRAM_TRACE_ENABLED={tracer:d}")


@functools.cache
def build(processor="m4", compiler="gcc", level="-O2", flags=(), objects=(), tracer=True):
    """Builds the firmware. `flags` are for the compiler, and `objects` are linked too. Without the tracer it is a
    tenth of the size, and has no crash record."""
    board = BOARDS[PROCESSORS[processor].board]
    folder = scratch()
    script = folder / "fw.ld"
    script.write_text((BOARDS_FOLDER / board.script).read_text().replace("sections.ld", "stacks.ld"))
    if processor == "rv32":
        flags = ("-fsanitize=integer-divide-by-zero", "-fsanitize-undefined-trap-on-error", *flags)
    libgcc = run(*compiler_command(processor, "gcc"), "-print-libgcc-file-name").stdout.strip()
    linker = ("ld.lld", "--build-id=sha1") if compiler == "clang" else (
        *compiler_command(processor, "gcc"), "-nostdlib", "-Wl,--build-id")
    run(*linker, "-n", "-L", BOARDS_FOLDER, "-L", SOURCES, "-T", script,
        *compiled(processor, compiler, sorted(SOURCES.glob("*.c")), level, *flags,
                  f"-DRAM_TRACE_ENABLED={tracer:d}"),
        *board_objects(processor, compiler, tracer), *objects, libgcc, "-o", folder / "fw.elf")
    return Firmware(folder / "fw.elf", processor, compiler, level)


def cause(firmware, cases, expressions=EXPRESSIONS, osabi="default"):
    """Makes the firmware fault once for each Case, and returns a Crash for each. GDB's `osabi` decides the layout
    of a core: gdb-multiarch assumes Linux, and a GDB for bare metal "none"."""
    qemu = BOARDS[PROCESSORS[firmware.processor].board].qemu
    need("gdb-multiarch", qemu[0])
    folder = scratch()
    is_rv32 = firmware.processor == "rv32"
    cores = [folder / f"{index}-{case.fault}.core" for index, case in enumerate(cases)]
    logs = [core.with_suffix(".log") if case.recorded else None for case, core in zip(cases, cores)]
    job = {"cases": [{**case._asdict(), "core": str(core), "log": str(log)}
                     for case, core, log in zip(cases, cores, logs)],
           "serial": str(folder / "serial.log"),
           "expressions": expressions, "output": str(folder / "seen.json"),
           "divides_in_software": firmware.processor == "m0",
           "vector": "halting_vectors" if is_rv32 else "HardFault_Handler",
           "interrupt_handler": "interrupt_handler" if is_rv32 else "PendSV_Handler",
           "first_function": "board_start" if is_rv32 else "Reset_Handler"}
    emulator = shlex.join([*qemu, "-display", "none", "-monitor", "none", "-serial", f"file:{job['serial']}",
                           "-kernel", str(firmware.path), "-S", "-gdb", "stdio"])
    done = run("gdb-multiarch", "-nx", "-batch", firmware.path, "-ex", f"set osabi {osabi}",
               "-ex", "set backtrace past-main", "-ex", "set backtrace past-entry",
               "-ex", "set trust-readonly-sections on",
               "-ex", f"target remote | exec timeout 280 {emulator}", "-x", SOURCES / "in_gdb.py", "-ex", "kill",
               env={**ENVIRONMENT, "FAULTS_JOB": json.dumps(job)}, status=(0, 1), timeout=300)
    if not (folder / "seen.json").exists():
        raise AssertionError(f"GDB did not finish:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    seen = json.loads((folder / "seen.json").read_text())
    return [Crash(case, core, log, **rest) for case, core, log, rest in zip(cases, cores, logs, seen)]


@functools.cache
def sample():
    """Returns the ELF file and the Crash of one recorded fault, for tests that need any."""
    firmware = build()
    return firmware.path, cause(firmware, [Case("bad_store", recorded=True)])[0]
