"""What `postmortem` concludes from a stack. Each firmware is a few lines, which give the expected values."""
import json
import struct
import unittest

from mock_kernel import BOARD
from support import mtrace, run, saved
from target import Emulator, build

PRELUDE = """#include "board.h"
#define CALLED __attribute__((noipa))
#define HALT console_print("ready\\n"); for (;;) continue
#define START static RamTraceConfig_t config; board_init(&config)
volatile int sink;
#line 1
"""


def firmware(source, *flags):
    return build(BOARD, flags=("-Os", "-Wno-return-type", "-ffunction-sections", "-Wl,--gc-sections", *flags),
                 plain=[saved(PRELUDE + source, "app.c")], pair=saved("", "no_tracer.c"))


def examine(path, elf, *options):
    return json.loads(mtrace("postmortem", path, "--elf", elf, "--format=json", *options).stdout)


def stopped(source, *flags):
    elf = firmware(source, *flags)
    with Emulator(BOARD, elf) as emulator:
        emulator.wait_for("ready\n")
        return examine(emulator.save_core(), elf)


def address_of(elf, name):
    return next(int(line.split()[0], 16) for line in run("nm", elf).stdout.splitlines() if line.endswith(f" {name}"))


class Failures(unittest.TestCase):
    def test_an_assertion_gives_its_own_line_and_expression(self):
        source = """CALLED void assert_failed(const char *file, int line, const char *expr)
            { (void)file, (void)line, (void)expr; HALT; }
            int main(void) { START; assert_failed(WHERE, 77, "a < b"); }"""
        for where in ("app.c", "other.h"):
            text = stopped(source, "-O0", f'-DWHERE="{where}"')["fault"]["text"]
            self.assertIn(f"assertion 'a < b' failed in main ({where}:77).", text)
            self.assertIn("The backtrace has line 3", text)

    def test_overflows_that_the_kernel_noticed_differ_by_the_code_of_the_task(self):
        source = """CALLED void vApplicationStackOverflowHook(void) { HALT; }
            CALLED void vTaskSwitchContext(void) { vApplicationStackOverflowHook(); sink++; }
            CALLED void vPortYield(void) { vTaskSwitchContext(); sink++; }
            CALLED void vTaskDelay(void) { vPortYield(); sink++; }
            CALLED void WORK(void) { vTaskDelay(); sink++; }
            int main(void) { START; WORK(); sink++; }"""
        parse, draw = (stopped(source, f"-DWORK={name}") for name in ("parse", "draw"))
        self.assertEqual(parse["fault"]["reason"], "stack overflow")
        self.assertNotEqual(parse["signature"], draw["signature"])

    def test_an_exception_frame_below_ram_is_an_overflow(self):
        source = """CALLED void handler(void) { HALT; }
            int main(void) { START; handler(); }"""
        elf = firmware(source)
        text = (f"PC={address_of(elf, 'handler'):08x} LR=fffffffd SP=2001ff00 PSP=1fffff90\n"
                "2001ff00: 00000000 00000000 00000000 00000000\n")
        fault = examine(saved(text), elf)["fault"]
        self.assertEqual(fault["reason"], "stack overflow")
        self.assertIn("0x1fffff90, is below RAM", fault["text"])


class Printouts(unittest.TestCase):
    def test_rt_thread_on_a_cortex_m0_cannot_tell_a_fault_in_a_handler(self):
        elf = firmware("int _object_container; int main(void) { START; return _object_container; }")
        for more, is_unsure in (("", True), ("r04: 0x00000001\n", False)):
            text = f"psr: 0x01000000\n pc: 0x{address_of(elf, 'main'):08x}\n{more}hard fault on thread: worker\n"
            fault = examine(saved(text), elf)["fault"]
            self.assertEqual("even if an interrupt handler faulted" in fault["text"], is_unsure)

    def test_frames_are_guesses_if_both_sizes_of_the_exception_frame_fit(self):
        """Each call of walk() takes 8 bytes, so the 72 bytes for the FPU can hold 9 that have returned."""
        source = """CALLED void stop(void) { HALT; }
            CALLED void walk(int depth) { if (depth) walk(depth - 1); else stop(); sink++; }
            int main(void) { START; walk(11); sink++; }"""
        for flags, is_sure in (((), True), (("-mfloat-abi=softfp", "-mfpu=fpv4-sp-d16"), False)):
            elf = firmware(source, *flags)
            with Emulator(BOARD, elf) as emulator:
                emulator.wait_for("ready\n")
                top = struct.unpack("<64I", emulator.save_memory(0x20020000 - 256, 256).read_bytes())
            pc = next(word for word in top if top.count(word) == 11 and word & 1) - 1  # where walk() returns to
            above = top[top.index(pc | 1) + 1:]
            words = (0, 0, 0, 0, 0, 0, pc, 0x01000000, *above)
            text = f"PC={pc:08x} xPSR=01000000\n" + "".join(
                f"{0x20020000 - 4 * (len(words) - at):08x}: {word:08x}\n" for at, word in enumerate(words))
            walks = [frame["guess"] for frame in examine(saved(text), elf)["threads"][0]["frames"]
                     if frame["function"] in ("walk", "main")]
            self.assertEqual(walks, [False] * 12 if is_sure else [False, False, True])
