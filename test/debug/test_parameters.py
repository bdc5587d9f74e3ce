"""The parameters of functions and inlined calls, compared with the source and with llvm-dwarfdump."""
import re
import unittest
from collections import defaultdict

from described import (CALLS, CLANG_M4, CLANG_RV32, CLANG_WITH_LTO, GCC_M0, GCC_M4, GCC_RV32, ask, build,
                       code_addresses, symbols)
from support import need, run

DECLARED = {"sink": "value", "inner": "depth unused label", "outer": "first second", "start": "", "removed": "x y",
            "cloned": "fixed ignored varying", "scale": "gain wide range", "many": "a b c d e f g h i"}


def read_dies(path):
    """Returns the functions in llvm-dwarfdump's listing. Each is a dict of attributes, with "children"."""
    need("llvm-dwarfdump")
    listing = run("llvm-dwarfdump", "--debug-info", path).stdout
    last_at = defaultdict(lambda: {"children": []})
    functions = []
    for indent, tag, body in re.findall(r"(?m)^0x\w+: ( *)DW_TAG_(\w+)\n((?:.+\n)*)", listing):
        die = dict(re.findall(r"(?s)DW_AT_(\w+)\t\((.*?)\)\n(?= +DW_AT_|\Z)", body), tag=tag, children=[])
        last_at[len(indent) - 2]["children"].append(die)
        last_at[len(indent)] = die
        functions += [die] * (tag == "subprogram")
    return functions


def name_of(die):
    return re.search(r'"(.*)"', die.get("name") or die["abstract_origin"])[1]


def entry_at(text, address):
    for begin, end, rest in re.findall(r"\[(\w+), (\w+)\):? ?(.*)", text):
        if int(begin, 16) <= address < int(end, 16):
            return rest
    return None


def covers(die, address):
    if "ranges" in die:
        return entry_at(die["ranges"], address) is not None
    return die.get("low_pc", "")[:2] == "0x" and int(die["low_pc"], 16) <= address < int(die.get("high_pc", "0"), 16)


def chain_in(dies, address):
    """Returns the functions at an address, from the innermost outwards."""
    for die in dies:
        if die["tag"] == "lexical_block" and (chain := chain_in(die["children"], address)):
            return chain
        if die["tag"] in ("subprogram", "inlined_subroutine") and covers(die, address):
            return [*chain_in(die["children"], address), die]
    return []


def their_ops(text, address):
    """Returns the name of each operation, with its operand if that is an offset or a size."""
    if "\n" in text:
        text = entry_at(text, address) or ""
    found = re.findall(r"(DW_OP_\w+)([^,]*)", re.sub(r"entry_value\(.*?\)", "entry_value", text))
    return [(name, int(re.search(r"[-+]?(0x)?\w+$", rest)[0], 0)) if has_number(name) else name
            for name, rest in found]


def has_number(name):
    return re.fullmatch(r"DW_OP_(fbreg|breg\d+|piece|plus_uconst|const(s|u|[124][su])|addr)", name)


def our_ops(expression):
    return [(name, first) if has_number(name) else name for name, first, *_ in expression]


class Parameters(unittest.TestCase):
    def compare(self, ours, die, address):
        theirs = {name_of(child): child for child in die["children"] if child["tag"] == "formal_parameter"}
        self.assertEqual([one["name"] for one in ours], DECLARED[name_of(die)].split())
        for one in ours:
            other = theirs.get(one["name"], {})
            if "const_value" in other:
                (name, _, _, block), = one["location"]
                self.assertEqual((name, int.from_bytes(bytes.fromhex(block), "little", signed=True)),
                                 ("DW_OP_implicit_value", int(other["const_value"], 0)))
            elif "<decoding error>" not in other.get("location", ""):
                self.assertEqual(our_ops(one["location"]), their_ops(other.get("location", ""), address),
                                 (hex(address), one["name"]))

    def agree(self, path):
        functions = [die for die in read_dies(path) if "low_pc" in die or "ranges" in die]
        if "removed" not in symbols(path, "FUNC"):
            functions = [die for die in functions if name_of(die) != "removed"]
        addresses = code_addresses(path)
        deepest = located = 0
        for address, answer in zip(addresses, ask(path, (f"scopes {address}" for address in addresses))):
            chain = chain_in(functions, address)
            self.assertEqual(len(answer["scopes"]), len(chain), hex(address))
            for ours, die in zip(answer["scopes"], chain):
                self.compare(ours, die, address)
                located += sum(bool(one["location"]) for one in ours)
            if chain:
                self.assertEqual(our_ops(answer["frame_base"]), their_ops(chain[-1]["frame_base"], address))
            deepest = max(deepest, len(chain))
        self.assertEqual(deepest, 3)
        self.assertGreater(located, 200)

    def test_each_version_of_dwarf(self):
        for compiler in (GCC_M4, CLANG_M4):
            for version in (2, 3, 4, 5):
                with self.subTest(compiler=compiler, version=version):
                    self.agree(build(compiler, f"-O2 -gdwarf-{version}", CALLS))

    def test_each_compiler(self):
        for compiler in (GCC_M4, GCC_M0, GCC_RV32, CLANG_M4, CLANG_RV32):
            for flags in ("-O0", "-Os", "-O3 -fno-function-sections"):
                with self.subTest(compiler=compiler, flags=flags):
                    self.agree(build(compiler, flags, CALLS))

    def test_link_time_optimization(self):
        for compiler in (GCC_M4, GCC_RV32, CLANG_WITH_LTO):
            with self.subTest(compiler):
                self.agree(build(compiler, "-O2 -flto", CALLS))

    def test_removed_functions_overlap_the_code_at_0(self):
        for compiler in (GCC_M4, GCC_RV32, CLANG_M4):
            with self.subTest(compiler):
                self.agree(build(compiler, "-O1", CALLS, base=0))

    def test_a_conversion_names_the_bits_and_encoding_of_its_type(self):
        """llvm-dwarfdump shows two conversions, each to a type of one byte. 7 is DW_ATE_unsigned."""
        source = ("flag.c", "volatile int port; __attribute__((noinline)) void set(_Bool on) { port = on ? 3 : 9; }\n"
                            "void start(void) { set(port); }")
        path = build(CLANG_M4, "-O2 -gdwarf-5", source)
        (on,), = ask(path, [f"scopes {symbols(path, 'FUNC')['set'][0]}"])[0]["scopes"]
        self.assertEqual([op[1:3] for op in on["location"] if op[0] == "DW_OP_convert"], [[8, 7], [8, 7]])

    def test_methods_constructors_and_parameter_packs(self):
        source = ("shop.cpp", """
            volatile int port;
            struct Cart { Cart(int slots); int add(short item, bool gift); int count; };
            __attribute__((noinline)) Cart::Cart(int slots) : count(slots) { port = slots; }
            __attribute__((noinline)) int Cart::add(short item, bool gift) { return port = count + item + gift; }
            template <class... T> __attribute__((noinline)) int sum(char first, T... rest) {
                return port = (first + ... + rest);
            }
            extern "C" void start() { Cart(port).add(port, port); sum(port, (short)port, (long long)port); }""")
        for compiler in (GCC_M4, CLANG_M4):
            with self.subTest(compiler):
                path = build(compiler, "-O0 -std=c++17", source)
                answers = ask(path, (f"scopes {address}" for address in code_addresses(path)))
                found = [answer["scopes"][0] for answer in answers if answer["scopes"]]
                self.assertTrue(all(one["location"] for scope in found for one in scope))
                # GCC leaves the members of a pack without names.
                self.assertEqual({" ".join(f"{one['name'] or 'rest'}:{one['type']['size']}" for one in scope)
                                  for scope in found},
                                 {"", "this:4 slots:4", "this:4 item:2 gift:1", "first:1 rest:2 rest:8"})
