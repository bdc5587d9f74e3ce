"""The inputs of postmortem: real cores and dumps from QEMU and GDB, printouts, and the wrong ELF file."""
import functools
import gzip
import json
import re
import shlex
import struct
import unittest
from collections import namedtuple

from scripted import FIRMWARE
from support import json_lines, mtrace, need, run, saved, scratch
from target import BOARDS, Emulator, build

PROGRAM = """#include "board.h"
#define APART __attribute__((noipa))
#ifdef WITH_RING
static uint64_t events[32];
#endif
#ifdef WITH_TABLE
volatile uint32_t table[6] = {0x10203040, 0x51617181, 0x92a2b2c2, 0xd3e3f304, 0x15263748, 0x59606b7c};
#endif
#ifdef WITH_STATIC
static int hidden[7];
int *volatile handle = &hidden[2];
#endif
volatile int depth;
__attribute__((aligned(4))) APART void HardFault_Handler(void) { for (;;) continue; }
APART int store(int x) { CHANGE; *(volatile int *)0x90000004 = x; return depth; }
APART int inner(int x) { depth++; return store(x + 1) + 1; }
APART int middle(int x) { volatile int pad[3] = {x}; depth++; return inner(pad[0] + 1) + 1; }
APART int outer(int x) { depth++; return middle(x + 1) + 1; }
int main(void)
{
    RamTraceConfig_t config;
    for (unsigned i = 0; i < sizeof config; i++) ((volatile char *)&config)[i] = 0;
    board_init(&config);
#ifdef WITH_RING
    config.buffer = events;
    config.buffer_size = sizeof events;
    ram_trace_init(&config);
#endif
#ifdef __riscv
    __asm__ volatile(".option arch, +zicsr\\ncsrw mtvec, %0" : : "r"(HardFault_Handler));
#endif
    console_print("ready\\n");
    return outer(1) + 1;
}
"""
CALLS = ["store", "inner", "middle", "outer", "main"]
RAM = {"stm32f4": 0x20000000, "rv32_virt": 0x80080000}
RAM_SIZE = 128 << 10
LONGER = "depth += depth * 77 + 1000"
Halted = namedtuple("Halted", "elf core ram hex registers")


@functools.cache
def tracer(board):
    need(BOARDS[board].compiler)
    path = scratch() / "ram_trace.o"
    run(BOARDS[board].compiler, *BOARDS[board].flags, "-Og", "-ffreestanding", "-c", FIRMWARE / "ram_trace.c",
        "-o", path)
    return path


@functools.cache
def firmware(board, *flags, change=""):
    return build(board, [saved(PROGRAM, "chain.c")], flags=(f"-DCHANGE={change}", *flags), pair=tracer(board))


def without_build_id(elf):
    """Returns a copy that cannot be told from another build by its ID."""
    copy = scratch() / "fw.elf"
    tool = "arm-none-eabi-objcopy" if elf.read_bytes()[18] == 40 else "riscv64-unknown-elf-objcopy"
    run(tool, "--remove-section=.note.gnu.build-id", elf, copy)
    return copy


@functools.cache
def halted(board, *flags):
    """Runs the firmware into its fault handler, and has GDB save it in every way."""
    need("gdb-multiarch", BOARDS[board].qemu[0])
    elf, folder, low = firmware(board, *flags), scratch(), RAM[board]
    qemu = shlex.join([*BOARDS[board].qemu, "-display", "none", "-monitor", "none", "-serial", "null",
                       "-kernel", str(elf), "-S", "-gdb", "stdio"])
    status = (["info registers mepc mcause mtval"] if board == "rv32_virt" else
              ["dump ihex memory scb.hex 0xE000ED00 0xE000ED40"])
    commands = ["set osabi none", f"target remote | exec timeout 60 {qemu}",
                "break *HardFault_Handler", "continue", "gcore core",
                f"dump binary memory ram.bin {low} {low + RAM_SIZE}",
                f"dump ihex memory ram.hex {low} {low + RAM_SIZE}", "info registers", *status, "kill"]
    printed = run("gdb-multiarch", "-nx", "-batch", elf, *(word for text in commands for word in ("-ex", text)),
                  cwd=folder, status=(0, 1)).stdout
    registers = {name: int(value, 16) for name, value in re.findall(r"(?m)^(\w+) +(0x\w+)", printed)}
    return Halted(elf, folder / "core", folder / "ram.bin", folder / "ram.hex", registers)


def examined(path, elf, *options, **rest):
    return json.loads(mtrace("postmortem", path, "--elf", elf, "--format=json", *options, **rest).stdout)


def refusal(path, elf, *options, status=1):
    return mtrace("postmortem", path, "--elf", elf, *options, status=status).stderr


def calls(result):
    return [frame["function"] for frame in result["threads"][0]["frames"] if not frame["guess"]][:len(CALLS)]


def depth(path, elf, *options, **rest):
    result = examined(path, elf, "--print", "depth", *options, **rest)
    return result["values"][0]["value"], " ".join(result["notes"])


class Cores(unittest.TestCase):
    def test_the_core_of_gdb_gives_the_registers_and_the_variables(self):
        for board in RAM:
            with self.subTest(board):
                device = halted(board)
                result = examined(device.core, device.elf, "--print", "depth")
                self.assertEqual((result["input_kind"], calls(result)), ("core", CALLS))
                self.assertEqual(result["values"][0]["value"], 3)

    def test_the_core_of_qemu_gives_them_too(self):
        results = {}
        for board, options in [("stm32f4", ()), ("rv32_virt", ("-m", "4M"))]:
            with Emulator(board, firmware(board), options) as emulator:
                emulator.wait_for("ready")
                emulator.save_memory(RAM[board], 4)
                results[board] = examined(emulator.save_core(), firmware(board), "--print", "depth")
            self.assertEqual((results[board]["values"][0]["value"], results[board]["elf_proven"]), (3, True))
        self.assertEqual(calls(results["stm32f4"]), CALLS)
        self.assertEqual(calls(results["rv32_virt"])[0], "HardFault_Handler")
        self.assertIn("lacks mepc", " ".join(results["rv32_virt"]["notes"]))

    def test_a_compressed_pipe_gives_the_same(self):
        device = halted("stm32f4")
        piped = examined("-", device.elf, stdin=gzip.compress(device.core.read_bytes()))
        self.assertEqual(piped["threads"], examined(device.core, device.elf)["threads"])

    def test_a_false_stack_from_address_0_is_left_out(self):
        device = halted("stm32f4")
        core = bytearray(device.core.read_bytes())
        start, count = struct.unpack_from("<I", core, 28)[0], struct.unpack_from("<H", core, 44)[0]
        size = 0x08010000  # It covers the flash.
        headers = core[start:start + 32 * count]
        headers += struct.pack("<8I", 1, len(core) + len(headers) + 32, 0, 0, size, size, 6, 1)
        struct.pack_into("<I", core, 28, len(core))
        struct.pack_into("<H", core, 44, count + 1)
        path = saved(bytes(core + headers))
        with path.open("r+b") as file:
            file.truncate(len(core + headers) + size)
        result = examined(path, device.elf)
        self.assertEqual((calls(result), result["elf_proven"]), (CALLS, True))
        self.assertIn("left out", " ".join(result["notes"]))

    def test_what_is_no_dump_is_named(self):
        device = halted("stm32f4")
        for content, words in [(b"", "is empty"), (device.elf.read_bytes(), "is not a core file"),
                               (device.core.read_bytes()[:30], "cut off"), (b"hello\n", "neither a crash record"),
                               (bytes(52) + device.core.read_bytes()[52:400], "cut off"),
                               (b"boot\nprofiler: PC=08000100 LR=08000121\n", "nothing in the log shows a fault")]:
            with self.subTest(words):
                self.assertIn(words, refusal(saved(content), device.elf))
        self.assertIn("leave out --base", refusal(device.core, device.elf, "--base=0x20000000", status=2))


class Dumps(unittest.TestCase):
    def test_the_content_shows_where_a_raw_dump_starts(self):
        for board, flag in [("stm32f4", "-DWITH_TABLE"), ("rv32_virt", "-DWITH_TABLE"), ("stm32f4", "-DWITH_RING")]:
            with self.subTest(board=board, flag=flag):
                device = halted(board, flag)
                value, notes = depth(saved(bytes(0x140) + device.ram.read_bytes()), device.elf)
                self.assertEqual(value, 3)
                self.assertNotIn("assumed", notes)

    def test_the_empty_lists_of_a_kernel_show_it_too(self):
        device = halted("stm32f4")
        for kernel, before, offset in [("FreeRTOS", 0xFFFFFFFF, 0), ("Zephyr", 0, 4)]:
            with self.subTest(kernel):
                ram = bytearray(device.ram.read_bytes())
                for at in range(0x8000, 0x8050, 20):
                    struct.pack_into("<3I", ram, at, before, *[0x20000000 + at + offset] * 2)
                self.assertEqual(depth(saved(bytes(0x400) + ram), device.elf)[0], 3)

    def test_an_assumed_address_is_said(self):
        device = halted("stm32f4")
        value, notes = depth(device.ram, device.elf)
        self.assertEqual(value, 3)
        self.assertIn("assumed to be a dump of RAM from 0x20000000", notes)
        value, notes = depth(saved(bytes(8) + device.ram.read_bytes()), device.elf, "--base=0x1ffffff8")
        self.assertEqual(value, 3)
        self.assertNotIn("assumed", notes)

    def test_an_address_that_the_content_contradicts_is_not_assumed(self):
        device = halted("stm32f4", "-DWITH_TABLE")
        self.assertIn("give --base", refusal(saved(device.ram.read_bytes()[4096:]), device.elf))
        self.assertIn("starts at 0x20000000", refusal(device.ram, device.elf, "--base=0x20000010"))

    def test_intel_hex_may_hold_the_fault_registers(self):
        device = halted("stm32f4")
        text = device.hex.read_text() + device.hex.with_name("scb.hex").read_text()
        for encoding in ("ascii", "utf-8-sig", "utf-16"):
            with self.subTest(encoding):
                result = examined(saved(text.encode(encoding)), device.elf, "--print", "depth")
                self.assertEqual((result["input_kind"], result["values"][0]["value"]), ("hex", 3))
                self.assertEqual((result["fault"]["reason"], result["fault"]["address"]),
                                 ("precise bus error", "0x90000004"))


def words_at(board, address):
    rest = halted(board).ram.read_bytes()[address - RAM[board]:]
    return struct.unpack(f"<{len(rest) // 4}I", rest)


def rows(board, address, layout, word="{:08x}", width=8):
    words = words_at(board, address)
    return "".join(layout.format(address + 4 * at, " ".join(map(word.format, words[at:at + width]))) + "\n"
                   for at in range(0, len(words), width))


def arm_printouts():
    """Returns the state of the Cortex-M as several handlers print it."""
    frame = halted("stm32f4").registers["sp"]
    r0, r1, r2, r3, r12, lr, pc, xpsr = words_at("stm32f4", frame)[:8]
    sp = frame + 32 + (4 if xpsr & 0x200 else 0)
    plain = f"HardFault!\nR0 = {r0:x}\nLR [R14] = {lr:x}\nPC [R15] = {pc:x}\nPSR = {xpsr:x}\n"
    status = "BFAR = 90000004\nCFSR = 8200\n"
    return {
        "CmBacktrace": "Firmware name: fw, hardware version: 1, software version: 1\n"
        + rows("stm32f4", sp, "  addr: {:08x}    data: {}", width=1)
        + f"  R0 : {r0:08x}  R1 : {r1:08x}  R2 : {r2:08x}  R3 : {r3:08x}\n"
        f"  R12: {r12:08x}  LR : {lr:08x}  PC : {pc:08x}  PSR: {xpsr:08x}\n"
        "Bus fault is caused by precise data access violation\nThe bus fault occurred address is 90000004\n",
        "NuttX": "arm_busfault: \tCFSR: 00008200 HFSR: 00000000 DFSR: 00000000 BFAR: 90000004\n"
        f"up_dump_register: IP: {r12:08x} SP: {sp:08x} LR: {lr:08x}  PC: {pc:08x}\n"
        + rows("stm32f4", sp - 32, "stack_dump: {:#x}: {}"),
        "from the frame": plain + f"SP = {frame:x}\n" + status + rows("stm32f4", frame, "{:#x} = {}", "{:#010x}"),
        "from the handler": plain + status + rows("stm32f4", frame - 24, "{:08X}: {}", "{:08X}", 4),
        "above the frame": plain + f"SP = {frame:x}\n" + status + rows("stm32f4", frame + 32, "{:08x}: {}"),
        "no addresses": plain + f"SP = {frame:x}\n" + status + "Stack:\n" + rows("stm32f4", frame, "  {1}"),
    }


def esp_printout():
    registers = halted("rv32_virt").registers
    return ("Guru Meditation Error: Core  0 panic'ed (Store access fault). Exception was unhandled.\n\n"
            "Core  0 register dump:\n"
            + "".join(f"{name.upper():8}: {registers[name]:#010x}  " for name in "mepc ra sp mcause mtval".split())
            + "\n\nStack memory:\n" + rows("rv32_virt", registers["sp"], "{:08x}: {}", "{:#010x}"))


def logged(text):
    return "".join(f"[12:00:01.{at:03}] \033[0;31m{line}\033[0m\r\n" for at, line in enumerate(text.splitlines()))


class Printouts(unittest.TestCase):
    def test_each_layout_gives_the_whole_stack(self):
        cases = [("stm32f4", *item) for item in arm_printouts().items()] + [("rv32_virt", "ESP-IDF", esp_printout())]
        for board, name, text in cases:
            for log in (text.encode(), bytes(200) + b"\xff\xfe\n" + logged(text).encode(), text.encode("utf-16")):
                with self.subTest(name, log=log[:8]):
                    result = examined(saved(log), halted(board).elf)
                    self.assertEqual((result["input_kind"], calls(result)), ("printout", CALLS))
                    self.assertEqual(result["fault"]["address"], "0x90000004")

    def test_the_stack_shows_a_frame_with_the_registers_of_the_fpu(self):
        frame = halted("stm32f4").registers["sp"]
        words = words_at("stm32f4", frame)
        words = (*words[:8], *[0x3F800000] * 18, *words[8:])
        text = f"PC={words[6]:08x} LR={words[5]:08x}\n" + "".join(
            f"{frame - 72 + 4 * at:08x}: {word:08x}\n" for at, word in enumerate(words))
        result = examined(saved(text), halted("stm32f4").elf)
        self.assertEqual((calls(result), result["elf_proven"]), (CALLS, False))
        self.assertIn("taken to hold the FPU's registers", " ".join(result["notes"]))

    def test_an_impossible_frame_is_noted(self):
        pc = halted("stm32f4").registers["pc"]
        result = examined(saved(f"PC={pc | 1:08x} xPSR=20007e00\n"), halted("stm32f4").elf)
        self.assertIn("a damaged frame", " ".join(result["notes"]))

    def test_the_last_of_several_faults_is_shown(self):
        text = arm_printouts()["from the frame"]
        earlier = "R0 = 0\nPC = 8000100\nCFSR = 2000000\n"
        result = examined(saved(earlier * 2 + "boot\n" + text), halted("stm32f4").elf)
        self.assertEqual((calls(result), result["fault"]["reason"]), (CALLS, "precise bus error"))
        self.assertRegex(" ".join(result["notes"]), "3 fault printouts, and this is the last, from line 9; .* line 1,")

    def test_the_first_of_an_unbroken_run_is_shown(self):
        text, elf = arm_printouts()["from the frame"], halted("stm32f4").elf
        other = "R0 = 0\nPC = 8000100\nCFSR = 2000000\n"
        trailer = "E: \nE: call trace:\nE: >>> ZEPHYR FATAL ERROR 0: CPU exception on CPU 0\n"
        result = examined(saved(other + "*** Booting Zephyr\n" + text + (trailer + other) * 2), elf)
        self.assertEqual((calls(result), result["fault"]["reason"]), (CALLS, "precise bus error"))
        self.assertRegex(" ".join(result["notes"]), "4 fault printouts, and the last 3 .* from line 6,")
        result = examined(saved(text + trailer + "sensor ready\n" + other), elf)
        self.assertEqual(result["fault"]["reason"], "division by zero")

    def test_the_task_is_named_as_printed(self):
        text, elf = arm_printouts()["from the frame"], halted("stm32f4").elf
        for log, name in ((text + "E: Current thread: 0x20000100 (rx (fast))\x1b[0m\r\n", "rx (fast)"),
                          (text + "hard fault on thread: worker\n", "worker"),
                          ("Fault on thread shell\n" + text, "shell"),
                          ("在线程(shell)中发生错误异常\n" + text, "shell"),
                          (text + "Current thread: 0x20000100 (unknown)\n", "main"),
                          (text + "Current thread: 0x20000100 (\x16)\n", "main"),
                          (text + "hard fault on thread: old\nRebooting\n" + text, "main")):
            with self.subTest(name):
                result = examined(saved(log), elf)
                self.assertEqual(result["threads"][0]["name"], name)
                self.assertEqual(f"in task '{name}'" in result["fault"]["text"], name != "main")

    def test_a_frame_that_no_processor_saves_is_a_guess(self):
        device = halted("stm32f4")
        pc = int(examined(device.core, device.elf)["threads"][0]["frames"][0]["address"], 16)
        result = examined(saved(f"PC={pc | 1:08x} xPSR=20007e00 CFSR=00008200\n"), device.elf)
        self.assertEqual([frame["guess"] for frame in result["threads"][0]["frames"]], [True])
        self.assertIn("possibly in store", result["fault"]["text"])


class Symbols(unittest.TestCase):
    def test_a_static_that_gcc_gives_no_type(self):
        device = halted("stm32f4", "-O0", "-DWITH_STATIC")
        self.assertIn("<hidden+8>", examined(device.core, device.elf, "--print", "handle")["values"][0]["text"])


class WrongProgram(unittest.TestCase):
    def test_a_core_shows_a_change_of_one_line(self):
        for board in RAM:
            with self.subTest(board):
                core, other = halted(board).core, firmware(board, change="x++")
                self.assertIn("is not the firmware that ran", refusal(core, other))
                self.assertIn("code and constants differ", refusal(core, without_build_id(other)))
                self.assertIn("is not the firmware", " ".join(examined(core, other, "--ignore-build-id")["notes"]))
                self.assertEqual(calls(examined(core, without_build_id(halted(board).elf))), CALLS)

    def test_the_ring_shows_it_in_a_dump_of_ram(self):
        device = halted("stm32f4", "-DWITH_RING")
        for dump in (device.ram, device.hex):
            other = firmware("stm32f4", "-DWITH_RING", change="x++")
            self.assertIn("checksum in the dump's ring", refusal(dump, other))

    def test_return_addresses_show_it_in_a_dump_of_ram(self):
        device = halted("stm32f4")
        self.assertIn("follow no call", refusal(device.hex, firmware("stm32f4", "-O0", change=LONGER)))

    def test_a_lack_of_proof_is_said_once_for_a_group(self):
        device = halted("stm32f4")
        self.assertIn("nothing proves", depth(device.hex, device.elf)[1])
        self.assertNotIn("nothing proves", depth(device.core, device.elf)[1])
        logs = [saved(text) for text in arm_printouts().values()]
        warnings = mtrace("postmortem", *logs, "--elf", device.elf, "--group").stderr
        self.assertEqual(re.findall(r"nothing proves.*\((\d+) inputs", warnings), [str(len(logs))])

    def test_return_addresses_show_it_in_a_printout(self):
        for board, text in [("stm32f4", arm_printouts()["NuttX"]), ("rv32_virt", esp_printout())]:
            with self.subTest(board):
                self.assertIn("follow no call", refusal(saved(text), firmware(board, change=LONGER)))
        self.assertIn("neither the PC", refusal(saved("PC=00012000 LR=00012345\n"), firmware("stm32f4")))

    def test_a_wild_pc_is_no_reason_to_refuse(self):
        for text in ("PC=41414140 LR=41414141\n", re.sub(r"PC: \w+", "PC: 00000000", arm_printouts()["NuttX"])):
            self.assertEqual(examined(saved(text), firmware("stm32f4"))["input_kind"], "printout")

    def test_the_sizes_in_a_heap_are_no_return_addresses(self):
        sizes = " ".join(f"{0x80000100 + 48 * at:08x}" for at in range(12))
        text = esp_printout() + f"800a0000: {sizes}\n"
        self.assertEqual(calls(examined(saved(text), firmware("rv32_virt"))), CALLS)

    def test_another_processor_is_refused(self):
        self.assertIn("is of an Arm processor", refusal(halted("stm32f4").core, firmware("rv32_virt")))
        self.assertIn("is of a RISC-V processor", refusal(halted("rv32_virt").core, firmware("stm32f4")))
        self.assertIn("Cortex-M or RV32", refusal(halted("stm32f4").core, "/bin/sh"))
        self.assertIn("RISC-V", refusal(saved(esp_printout()), firmware("stm32f4")))
        self.assertIn("Cortex-M", refusal(saved(arm_printouts()["from the frame"]), firmware("rv32_virt")))


class FaultInWords(unittest.TestCase):
    """symbolize --elf. The bits are those of the Armv7-M and the RISC-V privileged manuals."""

    def symbolized(self, board, text):
        once = mtrace("symbolize", "--elf", firmware(board), stdin=text).stdout
        self.assertEqual(mtrace("symbolize", "--elf", firmware(board), stdin=once).stdout, once)
        self.assertEqual(re.sub(" <[^>]*>", "", once), text)
        return once, json_lines("symbolize", "--elf", firmware(board), stdin=text)[0]["fault"]

    def test_cortex_m(self):
        text, fault = self.symbolized("stm32f4", "CFSR = 8200\r\nHFSR: 0x40000000\r\nMMFAR=e000edf8 BFAR=30000000\r\n")
        self.assertRegex(text, r"8200 <precise bus error \(PRECISERR\)>\r\n.*\(FORCED\)>\r\n"
                               r"MMFAR=e000edf8 BFAR=30000000 <the address that faulted>\r\n")
        self.assertEqual((fault["reason"], fault["address"]), ("precise bus error", "0x30000000"))

    def test_each_part_of_cfsr_has_its_own_words(self):
        text, _ = self.symbolized("stm32f4", "MMFSR: 0x0, BFSR: 0x4, UFSR: 0x200\n")
        self.assertEqual(text, "MMFSR: 0x0, BFSR: 0x4 <imprecise bus error (IMPRECISERR)>, "
                               "UFSR: 0x200 <division by zero (DIVBYZERO)>\n")

    def test_the_names_of_px4_and_nuttx(self):
        for text in ("cfsr:0x00008200 hfsr:0x40000000 dfsr:0x00000000 mmfsr:0x00000030 bfsr:0x00000030\n",
                     "CFAULTS: 00008200 HFAULTS: 40000000 DFAULTS: 00000000 BFAULTADDR: 00000030\n",
                     "CFSR=00008200 MMFSR=00 BFSR=82 UFSR=0000 BFAR=00000030\n"):
            _, fault = self.symbolized("stm32f4", text)
            self.assertEqual(fault["text"], "precise bus error accessing 0x00000030", text)

    def test_an_mtval_of_0_is_no_address(self):
        text, fault = self.symbolized("rv32_virt", "mcause=0x00000005 mtval=0x00000000\n")
        self.assertIn("0, or not recorded", text)
        self.assertEqual(fault["text"], "load access fault")

    def test_risc_v(self):
        text, fault = self.symbolized("rv32_virt", "MCAUSE  : 0x00000005  MTVAL   : 0x00000010\n")
        self.assertIn("0x00000005 <load access fault>", text)
        self.assertEqual(fault["text"], "load access fault reading 0x00000010")

    def test_no_fault_is_null(self):
        self.assertIsNone(self.symbolized("stm32f4", "CFSR: 0x00000000 BFAR: 0xe000ed38\n")[1])


if __name__ == "__main__":
    unittest.main()
