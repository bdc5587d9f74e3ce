"""Variables and their types. The test decodes each variable's initial bytes by the type that lib/debug gives, and
compares the result with the source, so the compiler's own layout is the reference."""
import random
import shutil
import struct
import unittest

from described import (CALLS, CLANG_M4, CLANG_RV32, CLANG_WITH_LTO, GCC_M0, GCC_M4, GCC_RV32, ask, ask_one, build,
                       code_addresses, initial_bytes, patched, programs, sections, symbols)
from support import BUILD, need, run, saved, scratch, skip

DAMAGED = "cannot read the debug information"
SHARED = """
struct hidden;
struct twice;
typedef unsigned short rate_t;
enum mode { OFF = -2, ON = 200, HUGE = 0x7FFFFFFF };
enum __attribute__((packed)) small { LOW = 1, HIGH = 255 };
typedef struct {
    char letter;
    const volatile rate_t rate;
    unsigned ready : 1, level : 5;
    int delta : 7;
    unsigned long long wide : 40;
    _Bool flag;
    float gain;
    double exact;
    enum mode mode;
    enum small small;
    short grid[2][3];
    union { unsigned word; struct { char tag; }; };
    struct __attribute__((packed)) { char pad; unsigned straddles : 30; long long big; } packed;
    struct hidden *hidden;
    struct twice *twice;
    void *anything;
    int (*call)(int);
    int none[0];
    char rest[];
} config_t;
extern config_t config;
extern int from_assembly;
void keep(const volatile void *);
void other(void);
"""
MAIN = ("main.c", SHARED + """
config_t config = {'q', 48000, 1, 21, -37, 0x987654321, 1, 1.5f, -2.25, OFF, HIGH, {{1, 2, 3}, {-4, 5, 6}},
                   {0x41414141}, {9, 0x2AAAAAAB, -5}};
const unsigned config_size = sizeof(config_t);
static int count = 11;
static const int folded = -123456;
static const long long folded_wide = 0x123456789;
int unused = 5;
int shadowed = 31;
struct twice { int one; } one;
__attribute__((noinline)) void keep(const volatile void *p) { __asm__ volatile("" : : "r"(p) : "memory"); }
__attribute__((noinline)) void tick(int shadowed)
{
    static int calls = 21;
    int automatic = shadowed;
    keep(&calls), keep(&automatic);
}
void start(void)
{
    keep(&config), keep(&config_size), keep(&count), keep(&shadowed), keep(&from_assembly), keep(&one);
    tick(count + folded + (int)(folded_wide * count >> 7));
    other();
}
""")
OTHER = ("other.c", SHARED + """
struct hidden { short secret; } hidden = {7};
struct twice { int one, two; } two;
static int count = 12;
__attribute__((noinline)) void other(void)
{
    static int calls = 22, shadowed = 32;
    struct twice *volatile unknown = config.twice;
    keep(&count), keep(&calls), keep(&hidden), keep(&shadowed), keep(&two);
}
""")
THIRD = ("third.c", "struct twice; struct twice *ambiguous; __attribute__((used)) void *user = &ambiguous;")
ASSEMBLY = ("data.s", ".data; .balign 4; .global from_assembly; .type from_assembly, %object\n"
                      "from_assembly: .word 77; .size from_assembly, 4\n")
CONFIG = {"letter": ord("q"), "rate": 48000, "ready": 1, "level": 21, "delta": -37, "wide": 0x987654321, "flag": 1,
          "gain": 1.5, "exact": -2.25, "mode": "OFF", "small": "HIGH", "grid": [[1, 2, 3], [-4, 5, 6]],
          "word": 0x41414141, "tag": 0x41, "packed": {"pad": 9, "straddles": 0x2AAAAAAB, "big": -5},
          "hidden": 0, "twice": 0, "anything": 0, "call": 0, "none": [], "rest": []}

CLASSES = ("classes.cpp", """
void keep(const volatile void *p) { __asm__ volatile("" : : "r"(p) : "memory"); }
struct Base { int id; static int made; static constexpr int LIMIT = 64; };
struct Named { char name[2]; };
struct Empty {};
int Base::made = 3;
namespace shop {
enum class Size : unsigned char { SMALL = 1, LARGE = 200 };
template <class T> struct Box { T content; static T spare; };
template <class T> T Box<T>::spare = T(4);
struct Cart : Empty, Base, Named { Size size; Box<short> box; } cart = {{}, {5}, {{6, 7}}, Size::LARGE, {-8}};
int total = 1;
namespace detail { int total = 2, only = 9; struct Cart { char other; } cart; }
namespace { int unnamed = 10; }
int count() { static int calls = 13; keep(&calls); return Base::LIMIT; }
}
int total = 0x30;
struct Shared : virtual Base { int own = 1; };
Shared *shared;
extern "C" void start()
{
    using namespace shop;
    keep(&cart), keep(&::total), keep(&shop::total), keep(&detail::total), keep(&detail::only), keep(&unnamed);
    keep(&Base::made), keep(&Box<shop::Size>::spare), keep(&detail::cart), count();
    Shared local;
    keep(shared = &local);
}
""")


def firmware(compiler, flags):
    return build(compiler, f"{flags} -Wl,-u,user", MAIN, OTHER, THIRD, ASSEMBLY)


def decode(kind, data, order, bit_offset=0, bit_size=0):
    if kind["kind"] == "array":
        step = 8 * kind["element"]["size"]
        return [decode(kind["element"], data, order, bit_offset + at * step) for at in range(kind["count"])]
    if kind["kind"] in ("struct", "union"):
        members = {}
        for part in kind["parts"]:
            value = decode(part["type"], data, order, bit_offset + part["bit_offset"], part["bit_size"])
            members.update({part["name"]: value} if part["name"] else value)
        return members
    bits = bit_size or 8 * kind["size"]
    shift = bit_offset if order == "little" else 8 * len(data) - bit_offset - bits
    value = int.from_bytes(data, order) >> shift & (1 << bits) - 1
    if kind["kind"] == "float":
        return struct.unpack("<f" if bits == 32 else "<d", value.to_bytes(bits // 8, "little"))[0]
    if kind["kind"] == "signed" or kind["is_signed"]:
        value -= value >> (bits - 1) << bits
    return {part["value"]: part["name"] for part in kind["parts"]}.get(value, value)


def value_of(path, answer):
    """Returns None for no such variable, a word for one that has no single value, or else the value."""
    if answer["count"] != 1:
        return f"one of {answer['count']}" if answer["count"] else None
    if not answer["location"]:
        return "optimized out"
    (name, operand, _, block), *rest = answer["location"]
    if rest:
        assert rest == [["DW_OP_stack_value", 0, 0, ""]], rest
        return operand
    data = initial_bytes(path, operand, answer["type"]["size"]) if name == "DW_OP_addr" else bytes.fromhex(block)
    return decode(answer["type"], data, "big" if path.read_bytes()[5] == 2 else "little")


class Checks(unittest.TestCase):
    def check_values(self, path, expected):
        answers = ask(path, (f"variable {name}" for name in expected))
        for (name, value), answer in zip(expected.items(), answers):
            self.assertEqual(value_of(path, answer), value, name)

    def check_program(self, path):
        size = ask(path, ["type config_t"])[0]["type"]["size"]
        self.check_values(path, {
            "config": CONFIG, "config_size": size, "count": "one of 2", "count main.c": 11, "count other.c": 12,
            "count ain.c": None, "calls": "one of 2", "calls tick": 21, "calls other": 22, "calls other.c": 22,
            "shadowed": 31, "shadowed other": 32, "automatic": None, "automatic tick": None, "nothing": None})


class Variables(Checks):
    def test_each_version_of_dwarf(self):
        for compiler in (GCC_M4, CLANG_M4):
            for version in ("2 -gstrict-dwarf", "3", "4", "5"):
                with self.subTest(compiler=compiler, version=version):
                    self.check_program(firmware(compiler, f"-O1 -gdwarf-{version}"))

    def test_other_processors(self):
        for compiler, flags in ((GCC_M0, "-O0"), (GCC_RV32, "-Os"), (CLANG_RV32, "-O0"),
                                (GCC_M4, "-mbig-endian -gdwarf-3"), (GCC_M4, "-mbig-endian -gdwarf-5")):
            with self.subTest(compiler=compiler, flags=flags):
                self.check_program(firmware(compiler, flags))

    def test_link_time_optimization(self):
        for compiler in (GCC_M4, CLANG_WITH_LTO):
            with self.subTest(compiler):
                self.check_program(firmware(compiler, "-O2 -flto"))

    def test_type_units(self):
        for version in (4, 5):
            with self.subTest(version):
                path = firmware(GCC_M4, f"-fdebug-types-section -gdwarf-{version}")
                self.check_program(path)
                self.check_pointers(path)

    def test_constants_and_removed_variables(self):
        for compiler in (GCC_M4, GCC_RV32, CLANG_M4):
            with self.subTest(compiler):
                self.check_values(firmware(compiler, "-O2"),
                                  {"folded": -123456, "folded_wide": 0x123456789, "unused": "optimized out"})

    def test_a_variable_that_is_only_declared_is_found_by_its_symbol(self):
        """clang describes no declarations."""
        self.check_values(firmware(GCC_M4, "-O2"), {"from_assembly": 77})

    def test_a_variable_that_really_is_at_0(self):
        source = ("vectors.c", 'int dead = 1; __attribute__((section(".text"))) const int start = 44;')
        for compiler in (GCC_M4, CLANG_M4):
            with self.subTest(compiler):
                path = build(compiler, "-Wl,-N", source, base=0)
                self.check_values(path, {"start": 44, "dead": "optimized out"})

    def check_pointers(self, path):
        config, ambiguous, hidden = ask(path, ["variable config", "variable ambiguous", "type hidden"])
        members = {part["name"]: part["type"] for part in config["type"]["parts"]}
        self.assertEqual((config["type"]["name"], config["file"], members["rate"]["name"]),
                         ("config_t", "main.c", "rate_t"))
        self.assertEqual([part["name"] for part in members["hidden"]["target"]["parts"]], ["secret"])
        self.assertEqual(members["hidden"]["target"], hidden["type"])
        self.assertEqual((members["anything"]["target"], members["call"]["target"]["kind"]), (None, "function"))
        self.assertEqual((members["letter"]["is_char"], members["rate"]["is_char"]), (True, False))
        self.assertEqual(ambiguous["type"]["target"]["kind"], "unknown")

    def test_a_declared_struct_gets_its_definition_unless_there_are_two(self):
        for compiler in (GCC_M4, CLANG_M4):
            with self.subTest(compiler):
                self.check_pointers(firmware(compiler, "-O0"))

    def test_namespaces_and_classes(self):
        for compiler, flags in ((GCC_M4, "-gdwarf-2"), (GCC_M4, "-gdwarf-4"), (GCC_M4, "-O1 -flto"), (GCC_RV32, ""),
                                (CLANG_M4, "-gdwarf-5 -fstandalone-debug"),
                                (GCC_M4, "-gdwarf-4 -fdebug-types-section")):
            with self.subTest(compiler=compiler, flags=flags):
                path = build(compiler, f"-std=c++17 -fno-rtti {flags}", CLASSES)
                self.check_values(path, {
                    "shop::cart": {"id": 5, "name": [6, 7], "size": "LARGE", "box": {"content": -8}},
                    "cart": "one of 2", "total": 0x30, "::total": 0x30, "shop::total": 1, "detail::total": 2,
                    "shop::detail::total": 2, "only": 9, "::only": None, "shop::only": None, "shop::unnamed": 10,
                    "Base::made": 3, "Base::LIMIT": 64, "shop::Box<shop::Size>::spare": 4, "calls count": 13,
                    "calls shop::count": 13, "shop::count::calls": 13, "id": None})
                inner, shared = ask(path, ["type shop::detail::Cart", "variable shared"])
                self.assertEqual([part["name"] for part in inner["type"]["parts"]], ["other"])
                base = shared["type"]["target"]["parts"][0]["type"]
                self.assertEqual((base["name"], base["kind"]), ("Base", "unknown"))


class Files(Checks):
    def converted(self, path, *options):
        run("arm-none-eabi-objcopy", *options, path, result := scratch() / "fw.elf")
        return result

    def test_compressed_sections(self):
        path = firmware(GCC_M4, "-O1")
        frames = [f"frame {address}" for address in code_addresses(path)]
        for method in ("zlib", "zlib-gnu", "zstd"):
            with self.subTest(method):
                if method == "zstd" and "-DMT_HAVE_ZSTD" not in (BUILD / "config.mk").read_text():
                    skip("this build has no zstd")
                packed = self.converted(path, f"--compress-debug-sections={method}")
                self.assertLess(packed.stat().st_size, path.stat().st_size)
                self.check_program(packed)
                self.assertEqual(ask(packed, frames), ask(path, frames))

    def test_a_separate_debug_file(self):
        path = firmware(GCC_M4, "-O1")
        debug = self.converted(path, "--only-keep-debug")
        stripped = self.converted(path, "--strip-all", f"--add-gnu-debuglink={debug.rename(debug.with_name('fw.dbg'))}")
        shutil.copy(debug.with_name("fw.dbg"), stripped.parent)
        self.check_program(stripped)
        questions = [f"{kind} {address}" for address in code_addresses(path) for kind in ("frame", "scopes")]
        self.assertEqual(ask(stripped, questions), ask(path, questions))

    def test_dwz(self):
        need("dwz")
        path = firmware(GCC_M4, "-O1")
        questions = [f"scopes {address}" for address in code_addresses(path)]
        for options in ((), ("-m", "common"), ("--dwarf-5", "-m", "common")):
            with self.subTest(options):
                folder = scratch()
                copies = [shutil.copy(path, folder / name) for name in ("a.elf", "b.elf")]
                run("dwz", *options, *copies, cwd=folder)
                self.check_program(copies[0])
                self.assertEqual(ask(copies[0], questions), ask(path, questions))

    def test_no_debug_information(self):
        path = self.converted(firmware(GCC_M4, "-O1"), "--strip-debug")
        start = symbols(path, "FUNC")["start"][0]
        self.assertEqual(ask(path, ["variable config", "type config_t", f"frame {start}", f"scopes {start}"]),
                         [{"count": 0}, {"type": None}, {}, {"frame_base": [], "scopes": []}])

    def test_split_dwarf_is_said_to_be_left_out(self):
        path = firmware(GCC_M4, "-O1 -gsplit-dwarf")
        self.assertEqual(ask(path, ["variable config", "variable count"], warning="-gsplit-dwarf"), [{"count": 0}] * 2)


def with_types(*dies):
    """Returns a program whose variable `x` has the type at the label 1. A reference is `.word Nb - 0b`."""
    return build(GCC_M4, "-g0", ("types.s", """.data; .global start; start: .word 0
        .section .debug_abbrev
        .byte 1, 0x11, 1, 0, 0                                        /* unit */
        .byte 2, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0, 0                /* variable: name, type */
        .byte 3, 0x16, 0, 0x49, 0x13, 0, 0                            /* typedef: type */
        .byte 4, 0x13, 1, 0x0b, 0x0b, 0, 0                            /* struct: size */
        .byte 5, 0x0d, 0, 0x49, 0x13, 0x38, 0x0b, 0, 0                /* member: type, offset */
        .byte 6, 0x01, 1, 0x49, 0x13, 0, 0                            /* array: type */
        .byte 7, 0x21, 0, 0x37, 0x07, 0, 0                            /* dimension: count */
        .byte 9, 0x34, 0, 0x03, 0x08, 0x02, 0x18, 0, 0                /* variable: name, expression */
        .byte 10, 0x34, 0, 0x03, 0x08, 0x02, 0x17, 0, 0               /* variable: name, location list */
        .byte 8, 0x24, 0, 0x0b, 0x21, 4, 0x3e, 0x21, 5, 0, 0, 0       /* int, with implicit constants */
        .section .debug_info
        0: .word 9f - 0b - 4; .short 5; .byte 1, 4; .word 0; .byte 1, 2; .asciz "x"; .word 1f - 0b
        8: .byte 8
        1: """ + "\n".join(dies) + "\n.byte 0; 9:\n"))


class Damage(Checks):
    def test_the_sound_type_that_the_next_test_damages(self):
        kind = ask(with_types(".byte 6; .word 8b - 0b; .byte 7; .quad 3; .byte 0"), ["variable x"])[0]["type"]
        self.assertEqual((kind["size"], kind["element"]["kind"]), (12, "signed"))

    def test_impossible_types(self):
        for name, dies in {
            "a typedef of itself": [".byte 3; .word 1b - 0b"],
            "a struct in itself": [".byte 4, 4, 5; .word 1b - 0b; .byte 0, 0"],
            "an array of itself": [".byte 6; .word 1b - 0b; .byte 7; .quad 1; .byte 0"],
            "a member outside its struct": [".byte 4, 4, 5; .word 8b - 0b; .byte 1, 0"],
            "a size that overflows": [".byte 6; .word 8b - 0b; .byte 7; .quad 1 << 62; .byte 0"],
            "a reference outside the unit": [".byte 3; .word 0x7000"],
            "endless nesting": [".rept 100000; .byte 3; .word . + 4 - 0b; .endr; .byte 8"],
        }.items():
            with self.subTest(name):
                answers = ask(with_types(*dies), ["variable x"] * 2, warning=DAMAGED)
                self.assertEqual([answer["type"]["kind"] for answer in answers], ["unknown"] * 2)

    def test_damaged_headers_of_lists(self):
        """libdwarf 20210528 frees memory twice on these."""
        path = build(GCC_M4, "-O2 -gdwarf-5 -Wl,-z,muldefs", CALLS, ("again.c", CALLS[1]))
        for section in (".debug_rnglists", ".debug_loclists"):
            _, offset, _ = sections(path)[section]
            second = 4 + struct.unpack_from("<I", path.read_bytes(), offset)[0]
            for program in programs():
                with self.subTest(section=section, program=program.name):
                    (answer,), _ = ask_one(program, patched(path, section, second + 4, b"\x09"), ["variable port"])
                    self.assertEqual(answer["type"]["size"], 4)

    def test_lengths_that_wrap_around(self):
        """On these, libdwarf 20210528 loops or reads far outside the section."""
        minus_11 = "0xf5, " + "0xff, " * 8 + "0x01"
        for location in (f'.byte 9; .asciz "x"; .byte 11, 0x9e, {minus_11}', '.byte 10; .asciz "x"; .word 12'):
            with self.subTest(location):
                path = with_types(".byte 8", location, '.pushsection .debug_loclists; .word 17; .short 5, 4; .word 0',
                                  ".byte 4, 0, 2, 0xff, 0xff, 0xff, 0xff, 7, 0; .popsection")
                self.assertEqual(ask(path, ["variable x"], warning=DAMAGED)[0]["location"], [])

    def test_random_damage_causes_at_most_one_warning(self):
        chance = random.Random(1)
        for path in (firmware(GCC_M4, "-O1 -gdwarf-5"), build(GCC_RV32, "-O2 -gdwarf-4", CALLS),
                     build(CLANG_M4, "-O2 -gdwarf-5", CALLS)):
            questions = [f"{kind} {address}" for address in code_addresses(path)[::8] for kind in ("frame", "scopes")]
            questions += ["variable config", "variable calls", "variable port", "type pair"]
            places = [place[1:] for name, place in sections(path).items() if name.startswith(".debug_")]
            warned = 0
            for _ in range(25):
                data = bytearray(path.read_bytes())
                for offset, size in chance.choices(places, k=4):
                    data[offset + chance.randrange(size)] = chance.randrange(256)
                for program in programs():
                    answers, messages = ask_one(program, saved(bytes(data)), questions)
                    self.assertEqual(len(answers), len(questions))
                    self.assertLessEqual(messages.count("\n"), 1)
                    warned += bool(messages)
            self.assertGreater(warned, 5)
