"""Builds firmware, and asks lib/debug about it through describe.c."""
import functools
import json
import re
import struct

from support import BUILD, MTRACE, need, run, saved, scratch, skip

GCC_M4 = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
GCC_M0 = "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb"
GCC_RV32 = "riscv64-unknown-elf-gcc -march=rv32imafc -mabi=ilp32f"
CLANG_M4 = "clang --target=thumbv7em-none-eabihf -mcpu=cortex-m4 -fuse-ld=lld"
CLANG_RV32 = "clang --target=riscv32-unknown-elf -march=rv32imafc -mabi=ilp32f -mno-relax -fuse-ld=lld"
# The driver of clang 14 has no LTO for a bare-metal target.
CLANG_WITH_LTO = "clang --target=armv7-linux-gnueabihf -mthumb -fuse-ld=lld -static -fno-pic"

FOLDER = BUILD / "obj" if MTRACE.parent == BUILD else MTRACE.parent


@functools.cache
def programs():
    """The second is linked with libdwarf 2. It exists if scripts/setup could install that."""
    if not (FOLDER / "describe").exists():
        skip(f"{FOLDER / 'describe'} is not built")
    return [path for path in (FOLDER / "describe", FOLDER / "describe-libdwarf2") if path.exists()]


def ask_one(program, path, questions):
    done = run(program, path, stdin="".join(f"{question}\n" for question in questions), timeout=60)
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]], done.stderr


def ask(path, questions, warning=""):
    """Returns the answers, on which the versions of libdwarf must agree."""
    questions = list(questions)
    results = [ask_one(program, path, questions) for program in programs()]
    for answers, messages in results:
        assert messages.count("\n") == bool(warning) and warning in messages, messages
        for question, one, other in zip(questions, answers, results[0][0], strict=True):
            assert one == other, (question, one, other)
    return results[0][0]


@functools.cache
def build(compiler, flags, *sources, base=0x8000000):
    """Each source is a pair of a file name and its text. Only what `start` uses is linked."""
    need(compiler.split()[0], "ld.lld", "readelf")
    folder = scratch()
    for name, text in sources:
        (folder / name).write_text(text)
    run(*compiler.split(), "-g", "-w", "-nostdlib", "-ffreestanding", "-fno-exceptions", "-ffunction-sections",
        "-fdata-sections", f"-Wl,--gc-sections,-e,start,-Ttext={base:#x},--unresolved-symbols=ignore-all",
        *(name for name, _ in sources), *flags.split(), "-o", "fw.elf", cwd=folder)
    return folder / "fw.elf"


def sections(path):
    """Maps each name to the address, the offset and the size."""
    rows = re.findall(r"\] (\.\S+) +\S+ +(\w+) (\w+) (\w+) ", run("readelf", "-SW", path).stdout)
    return {name: tuple(int(number, 16) for number in numbers) for name, *numbers in rows}


def symbols(path, kind):
    """Maps each name to the address, without the Thumb bit, and the size."""
    rows = re.findall(rf": (\w+) +(\d+) {kind} .* (\S+)\n", run("readelf", "-sW", path).stdout)
    return {name: (int(address, 16) & ~(kind == "FUNC"), int(size)) for address, size, name in rows}


def code_addresses(path):
    return sorted({at for start, size in symbols(path, "FUNC").values() for at in range(start, start + size, 2)})


def initial_bytes(path, address, size):
    data = path.read_bytes()
    order = ">" if data[5] == 2 else "<"
    table, count = struct.unpack_from(order + "I", data, 28)[0], struct.unpack_from(order + "H", data, 44)[0]
    for kind, offset, start, _, length in struct.iter_unpack(order + "5I12x", data[table:table + 32 * count]):
        if kind == 1 and start <= address and address + size <= start + length:
            return data[offset + address - start:][:size]
    return bytes(size)


def patched(path, section, offset, content):
    data = bytearray(path.read_bytes())
    at = sections(path)[section][1] + offset
    data[at:at + len(content)] = content
    return saved(bytes(data), "fw.elf")


# Functions that keep arguments in registers, on the stack and nowhere, and that are inlined and cloned.
CALLS = ("calls.c", """
struct pair { int low, high; };
volatile int port;
volatile float level;
__attribute__((noinline)) void sink(int value) { port = value; }
static inline __attribute__((always_inline)) int inner(int depth, int unused, const char *label)
{
    sink(depth + *label);
    return port * depth;
}
static inline __attribute__((always_inline)) int outer(int first, int second)
{
    int result = inner(first + second, 7, (const char *)port);
    sink(result + second);
    return result;
}
static __attribute__((noinline)) int cloned(int fixed, int ignored, int varying)
{
    for (int i = 0; i < varying; i++)
        sink(fixed + i);
    return port;
}
__attribute__((noinline)) float scale(float gain, long long wide, struct pair range)
{
    sink(range.low);
    level = level * gain;
    sink(range.high + (int)wide);
    return gain * level;
}
__attribute__((noinline)) int many(int a, int b, int c, int d, int e, int f, int g, int h, int i)
{
    volatile char buffer[a];
    if (!b)
        return c;
    buffer[b] = outer(c, d);
    sink(e + f + g + h + i);
    return buffer[0] + cloned(-5, a, e) + cloned(-5, b, f);
}
int removed(int x, int y)
{
    volatile int big[300];
    for (int i = 0; i < x; i++)
        big[i] = many(x, y, i, x, y, i, big[1], big[2], big[3]) + outer(x, i) + outer(y, i) + outer(i, i);
    return big[y];
}
void start(void)
{
    for (;;)
        level = scale(level, port, (struct pair){port, port}) +
                many(port, port, port, port, port, port, port, port, port);
}
""")
