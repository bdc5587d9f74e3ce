"""The RTT and ITM sinks, with dumps. test_streaming.py streams through them."""
import struct
import unittest

from rtt_host import FLASH, FLASH_BYTES, ID, RAM, RAM_BYTES, Probe
from scripted import FIRMWARE, record
from support import by_name, need, report, run, saved, scratch
from target import BOARDS, EXAMPLES, SOURCES, Emulator, build

# Only the three functions of SEGGER's library that the sink calls. Its buffer takes two writes.
LIBRARY = r"""
#define SEGGER_RTT_MODE_NO_BLOCK_SKIP 0
static unsigned room;
RAM_TRACE_QUIET static int SEGGER_RTT_ConfigUpBuffer(unsigned channel, const char *name, void *buffer,
                                                     unsigned size, unsigned flags)
{ room = size - 1; return channel == 2 ? 0 : -1; }
RAM_TRACE_QUIET static unsigned SEGGER_RTT_GetAvailWriteSpace(unsigned channel) { return room; }
RAM_TRACE_QUIET static unsigned SEGGER_RTT_WriteNoLock(unsigned channel, const void *data, unsigned size)
{ CHECK(channel == 2 && size <= room); room -= size; return fwrite(data, 1, size, stdout); }
"""


def firmware(*flags):
    return build("stm32f4", [SOURCES / "probe_sinks.c"], [EXAMPLES / "workload.c"], flags)


class Rtt(unittest.TestCase):
    def test_a_probe_finds_the_block_and_reads_a_dump(self):
        elf = firmware("-DRAM_TRACE_RTT_POLLS=UINT32_MAX")
        with Probe(elf) as probe:
            probe.wait_for("saving\n")
            address = probe.find_control_block()
            up, down, name = struct.unpack("<3I", probe.read(address + len(ID), 12))
            self.assertEqual((up, down, probe.read(name, 7)), (1, 0, b"mtrace\0"))
            memory = probe.read(FLASH, FLASH_BYTES) + probe.read(RAM, RAM_BYTES)
            self.assertEqual(memory.count(b"SEGGER RTT"), 1)
            dump = probe.read_channel_until("done\n")
            self.assertEqual(probe.log.read_text().count(": ok\n"), 6, probe.log.read_text())
        self.assertRegex(run("nm", elf).stdout, f"{address:08x} [BD] _SEGGER_RTT\n")
        self.assertGreater(len(dump), 5 * 509)
        spans = by_name(report(saved(dump), "--elf", elf, "--strict")["spans"])
        self.assertEqual((spans["control_step"]["calls"], spans["read_channel"]["calls"]), (16, 32))

    def test_a_dump_gives_up_without_a_probe(self):
        with Emulator("stm32f4", firmware("-DRAM_TRACE_RTT_POLLS=1000")) as emulator:
            self.assertIn("dump: wrong\n", emulator.wait_for("done\n").read_text())

    def test_a_channel_of_seggers_library(self):
        folder = saved(LIBRARY, "SEGGER_RTT.h").parent
        recording = record(r"""
            #include "ports/rtt.h"
            void scenario(void) {
                static uint8_t buffer[128];
                CHECK(ram_trace_rtt_init(buffer, sizeof buffer) == RAM_TRACE_OK);
                CHECK(ram_trace_rtt_write(NULL, (const uint8_t *)"whole", 5) == RAM_TRACE_OK);
                CHECK(ram_trace_rtt_write(NULL, buffer, 123) == RAM_TRACE_ERROR_BUSY);
            }""", f"-I{folder}", RAM_TRACE_RTT_CHANNEL=2)
        self.assertEqual(recording.log.read_bytes(), b"whole")
        self.assertNotIn("_SEGGER_RTT", run("nm", recording.elf).stdout)


class Builds(unittest.TestCase):
    def test_they_need_no_library_and_call_no_hook(self):
        need("clang", *(board.compiler for board in BOARDS.values()))
        compilers = {(board.compiler, *board.flags): ("rtt", "itm") if name == "stm32f4" else ("rtt",)
                     for name, board in BOARDS.items()}
        compilers["clang", "--target=arm-none-eabi", "-mcpu=cortex-m33"] = ("rtt", "itm")
        target = scratch() / "out.o"
        for compiler, sinks in compilers.items():
            source = saved("".join(f'#include "ports/{sink}.h"\n' for sink in sinks) + f"""
                RAM_TRACE_QUIET const RamTraceSink_t *use(void *buffer, int which) {{
                    ram_trace_rtt_init(buffer, 256);
                    return which ? &ram_trace_{sinks[-1]}_sink : &ram_trace_rtt_waiting_sink;
                }}\n""", "use.c")
            for options in (("-std=c99", "-O0"), ("-std=c99", "-Os"), ("-x", "c++", "-fno-exceptions", "-O3")):
                run(*compiler, *options, "-ffreestanding", "-finstrument-functions", "-Wall", "-Wextra",
                    "-Wconversion", "-pedantic", "-Werror", "-I", FIRMWARE, "-c", source, "-o", target)
                self.assertEqual(run("nm", "-u", target).stdout, "", (compiler, options))
                self.assertIn(" _SEGGER_RTT\n", run("nm", "-g", target).stdout)
                self.assertNotIn(b"GGER RT", target.read_bytes())
