"""Call frame information, compared with readelf's reading of it."""
import re
import unittest

from described import (CALLS, CLANG_M4, CLANG_RV32, GCC_M0, GCC_M4, GCC_RV32, ask, build, code_addresses, patched,
                       sections, symbols)
from support import run

RISCV = ("zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6 "
         "ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fs0 fs1 fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7 "
         "fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11 ft8 ft9 ft10 ft11").split()
DAMAGED = "cannot read the debug information"


def number(name):
    return RISCV.index(name) if name in RISCV else int(name[1:])


def readelf_entries(path):
    """Yields the range, the return register and the rows of each entry. A row maps columns to readelf's words."""
    cies = {}
    for block in run("readelf", "--debug-dump=frames-interp,no-follow-links", path).stdout.split("\n\n"):
        head, *lines = re.sub(r" \(\w+\)", "", block).strip().split("\n")
        rows = [dict(zip(lines[0].split(), line.split())) for line in lines[1:]]
        if cie := re.match(r"(\w+) .* CIE .* ra=(\d+)", head):
            cies[cie[1]] = int(cie[2]), rows
        elif fde := re.search(r"FDE cie=(\w+) pc=(\w+)\.\.(\w+)", head):
            return_register, initial = cies[fde[1]]
            yield int(fde[2], 16), int(fde[3], 16), return_register, rows or [{**initial[0], "LOC": fde[2]}]


def expected_rules(row, return_register):
    rules = {}
    for name, word in row.items():
        if name in ("LOC", "CFA") or word == "u":
            continue
        column = return_register if name == "ra" else number(name)
        if column >= 256:  # one of Arm's d registers
            rules[64 + 2 * (column - 256)], rules[65 + 2 * (column - 256)] = word, f"c{int(word[1:]) + 4:+}"
        else:
            rules[column] = word
    register, offset = re.fullmatch(r"(\w+)([-+]\d+)", row["CFA"]).groups()
    return f"r{number(register)}{offset}", rules


def in_readelf_words(answer):
    words = {"at_offset": "c{1:+}", "is_offset": "v{1:+}", "same": "s", "in_register": "r{0}"}
    return "r{1}{2:+}".format(*answer["cfa"]), {int(column): words[kind].format(*rest) for column, (kind, *rest)
                                                in answer["registers"].items() if kind != "undefined"}


def assembly(body, name="start"):
    return (f"{name}.S", f""".syntax unified; .thumb; .cfi_sections .debug_frame; .section .text.{name},"ax"
        .global {name}; .type {name}, %function; {name}: .cfi_startproc
        {body}
        .cfi_endproc; .size {name}, . - {name}\n""")


class FrameRules(unittest.TestCase):
    def agree(self, path, at_least=100):
        live = {start: start + size for start, size in symbols(path, "FUNC").values()}
        expected = {}
        for begin, end, return_register, rows in readelf_entries(path):
            if begin or live.get(0) == end:
                for row in rows:
                    for address in range(int(row["LOC"], 16), end, 2):
                        expected[address] = begin, end, return_register, expected_rules(row, return_register)
        addresses = code_addresses(path)
        for address, answer in zip(addresses, ask(path, (f"frame {address}" for address in addresses))):
            ours = answer and (answer["begin"], answer["end"], answer["return_register"], in_readelf_words(answer))
            self.assertEqual(ours or None, expected.get(address), hex(address))
        self.assertGreater(len(expected), at_least)

    def test_every_address_of_each_compiler(self):
        for compiler in (GCC_M4, GCC_M0, GCC_RV32, CLANG_M4, CLANG_RV32):
            for flags in ("-O0 -gdwarf-2", "-Os -gdwarf-4", "-O2 -gdwarf-5"):
                with self.subTest(compiler=compiler, flags=flags):
                    self.agree(build(compiler, flags, CALLS))

    def test_the_c_library(self):
        source = ("main.c", 'double x; char text[99]; void start(void) { sprintf(text, "%f", sin(x) / x); }')
        self.agree(build(GCC_M4, "-O2 -lm -lc -lgcc", source), at_least=5000)

    def test_eh_frame(self):
        for compiler in (GCC_RV32, CLANG_RV32):
            with self.subTest(compiler):
                path = build(compiler, "-O2 -g0 -fasynchronous-unwind-tables", CALLS, base=0x80000000)
                self.assertEqual(sections(path).keys() & {".eh_frame", ".debug_frame"}, {".eh_frame"})
                self.agree(path)

    def test_removed_functions_overlap_the_code_at_0(self):
        for compiler in (GCC_M4, GCC_RV32, CLANG_M4):
            with self.subTest(compiler):
                path = build(compiler, "-O1", CALLS, base=0)
                self.assertGreater(sum(not begin for begin, *_ in readelf_entries(path)), 1)
                self.agree(path, at_least=50)

    def test_a_removed_function_of_the_same_size_leaves_only_the_rows_that_agree(self):
        live, removed = (assembly(f"nop; .cfi_def_cfa_offset {size}; nop", name)[1]
                         for size, name in ((8, "start"), (16, "removed")))
        path = build(GCC_M4, "", ("both.S", removed + live), base=0)
        first, second = ask(path, ["frame 0", "frame 2"])
        self.assertEqual((first["cfa"], second), (["in_register", 13, 0, []], {}))

    def test_each_kind_of_rule(self):
        """DWARF 5, section 6.4.2. 0x0f, 0x10 and 0x16 take an expression; 0x7d is DW_OP_breg13."""
        path = build(GCC_M4, "", assembly("""
            .cfi_undefined 0; .cfi_same_value 1; .cfi_register 2, 12; .cfi_val_offset 3, -8; .cfi_offset 287, -64
            .cfi_escape 0x10, 4, 2, 0x7d, 0x7c; .cfi_escape 0x16, 5, 1, 0x35; .cfi_offset 265, -16
            .cfi_remember_state; nop; .cfi_escape 0x0f, 3, 0x7d, 8, 0x06; nop; .cfi_restore_state; nop"""))
        first, second, third = ask(path, [f"frame {0x8000000 + at}" for at in (0, 2, 4)])
        self.assertEqual(first["registers"], {
            "0": ["undefined", 0, 0, []], "1": ["same", 0, 0, []], "2": ["in_register", 12, 0, []],
            "3": ["is_offset", 0, -8, []], "4": ["at_expression", 0, 0, [["DW_OP_breg13", -4, 0, ""]]],
            "5": ["is_expression", 0, 0, [["DW_OP_lit5", 5, 0, ""]]],
            "82": ["at_offset", 0, -16, []], "83": ["at_offset", 0, -12, []]})
        self.assertEqual(second["cfa"],
                         ["is_expression", 0, 0, [["DW_OP_breg13", 8, 0, ""], ["DW_OP_deref", 0, 0, ""]]])
        self.assertEqual(third, first)

    def test_the_augmentation_of_armcc(self):
        path = build(GCC_M4, "", ("start.S", """.syntax unified; .thumb; .global start; .type start, %function
            start: 0: push {r4, lr}; pop {r4, pc}; .size start, 4
            .section .debug_frame; 1: .word 3f - 2f; 2: .word -1; .byte 3; .asciz "armcc+"
            .byte 2, 0x7c, 14, 0x0c, 13, 0; .balign 4, 0
            3: .word 5f - 4f; 4: .word 1b, 0b, 4; .byte 0x41, 0x0e, 8, 0x84, 2, 0x8e, 1; .balign 4, 0; 5:\n"""))
        self.assertEqual(in_readelf_words(ask(path, ["frame 0x8000002"])[0]), ("r13+8", {4: "c-8", 14: "c-4"}))

    def test_instructions_that_would_never_end(self):
        back_to_the_start = "0xf5, " + "0xff, " * 8 + "0x01"  # a length of -11
        for name, body in (("a negative length", f".cfi_escape 0x0f, {back_to_the_start}"),
                           ("endless saved states", ".rept 200000; .cfi_escape 0x0a; .endr")):
            with self.subTest(name):
                path = build(GCC_M4, "", assembly(f"{body}; nop"))
                self.assertEqual(ask(path, ["frame 0x8000000"] * 2, warning=DAMAGED), [{}, {}])

    def test_a_damaged_length(self):
        path = build(GCC_M4, "-O2", CALLS)
        questions = [f"frame {address}" for address in code_addresses(path)]
        self.assertFalse(any(ask(patched(path, ".debug_frame", 0, b"\xf0\xff\xff\x7f"), questions, warning=DAMAGED)))
