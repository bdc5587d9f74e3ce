"""Frames that optimization hides or doubles, from printouts of a program that is only compiled."""
import json
import re
import unittest

from support import mtrace, need, run, saved, scratch

PROGRAM = """#define APART __attribute__((noipa))
volatile int v, *volatile p;
APART void leaf(int x) { *p = x; }
APART void other(int x) { v = x; }
APART void one(int x) { v++;
    leaf(x); }
APART void two(int x) { if (v) leaf(x); else other(x); }
APART void saver(int x) { other(x); other(x); v = x; }
APART void _start(void) { one(1); __asm__ volatile("after_one:"); two(2); __asm__ volatile("after_two:");
    saver(3); __asm__ volatile("after_saver:"); for (;;) v++; }
"""
SELF_INLINED = """volatile int v, w;
void split(void) {
    if (v == 17) { w = 1; w = 2; w = 3; w = 4; w = 5; w = 6; w = 7; w = 8; w = 9; w = 10; w = 11; w = 12; } }
static inline void down(int n) { if (n) { w = n; down(n - 1); v = n; } }
void _start(void) { down(v); for (;;) v++; }
void (*pointer)(void) = split;
"""
ARM = ("arm-none-eabi-", "-mcpu=cortex-m4", "-mthumb", "-O2")
RV32 = ("riscv64-unknown-elf-", "-march=rv32imac", "-mabi=ilp32", "-Os", "-msave-restore")


def built(prefix, *flags):
    """Returns the ELF file and its symbols."""
    need(prefix + "gcc")
    elf = scratch() / "fw.elf"
    run(prefix + "gcc", *flags, "-g", "-nostdlib", saved(PROGRAM, "fw.c"), "-lgcc", "-o", elf)
    return elf, {name: int(at, 16) for at, name in re.findall(r"(\w+) \w (\S+)", run(prefix + "nm", elf).stdout)}


def thread(elf, text):
    return json.loads(mtrace("postmortem", saved(text), "--elf", elf, "--format=json").stdout)["threads"][0]


class Frames(unittest.TestCase):
    def test_a_tail_call_has_a_line_only_if_one_jump_leaves_the_function(self):
        elf, symbols = built(*ARM)
        for name, line in ("one", 6), ("two", None):
            frames = thread(elf, f"PC={symbols['leaf']:08x} LR={symbols['after_' + name] + 1:08x}\n")["frames"]
            self.assertEqual([frame["function"] for frame in frames], ["leaf", name, "_start"])
            self.assertEqual((frames[1]["found_by"], frames[1]["line"]), ("tail_call", line))

    def test_the_epilogue_routine_of_risc_v(self):
        elf, symbols = built(*RV32)
        start, link = symbols["__riscv_restore_0"], symbols["after_saver"]
        # It has four loads, an addition and a return, of 2 bytes each.
        for pc, ra, saved_ra in (start + 2, 0, link), (start + 10, link, 0):
            text = f"mepc={pc:08x} ra={ra:08x} sp=80100000\n80100000: {'00000000 ' * 3}{saved_ra:08x}\n"
            self.assertEqual([frame["function"] for frame in thread(elf, text)["frames"][1:3]], ["saver", "_start"])

    def test_a_part_that_is_inlined_back_is_no_recursion(self):
        need("arm-none-eabi-gcc")
        elf = scratch() / "fw.elf"
        run("arm-none-eabi-gcc", *ARM[1:], "-g", "-nostdlib", saved(SELF_INLINED, "fw.c"), "-o", elf)
        addresses = re.findall(r"(?m)^ +(\w+):\t", run("arm-none-eabi-objdump", "-d", elf).stdout)
        places = run("arm-none-eabi-addr2line", "-afie", elf, *addresses).stdout.split("0x")[1:]
        for name in ("split", "down"):
            address, *chain = next(words for words in map(str.split, places) if words.count(name) > 1)
            frames = [frame["function"] for frame in thread(elf, f"PC={address}\n")["frames"]]
            self.assertEqual(frames.count(name), 1 if name == "split" else chain.count(name))
