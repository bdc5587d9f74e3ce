"""symbolize against llvm-symbolizer, on C++ libraries with more than 100 MB of DWARF."""
import random
import re
import shlex

from measure import SCALES, Figure, cached, race
from support import SHIPPED, need, run, scratch

DWARF_BYTES = 120_000_000
SOURCE = """
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace copy0000 {
template <int N> struct Order {
    std::string customer;
    std::vector<int> items;
    bool operator<(const Order &other) const { return customer < other.customer; }
};

template <int N> struct Shop {
    std::map<std::string, std::shared_ptr<Order<N>>> by_customer;
    std::unordered_map<int, Order<N>> by_item;
    std::deque<std::function<void(Order<N> &)>> hooks;

    size_t take(std::vector<Order<N>> orders) {
        std::sort(orders.begin(), orders.end());
        hooks.push_back([this](Order<N> &order) { by_item[order.items.at(N)] = order; });
        for (auto &order : orders) {
            by_customer[order.customer] = std::make_shared<Order<N>>(order);
            for (auto &hook : hooks)
                hook(order);
        }
        return by_item.size();
    }
};

template <int N> size_t serve(const char *name) {
    return Shop<N>().take({{name, {1, 2, N}}, {name + 1, {N}}});
}

size_t open(const char *name) { return serve<1>(name) + serve<2>(name); }
}
"""


def sections(path):
    """Name, address and size."""
    rows = re.findall(r"\] (\S+) +\S+ +(\w+) \w+ (\w+) ", run("readelf", "-SW", path).stdout)
    return {name: (int(address, 16), int(size, 16)) for name, address, size in rows if name[0] == "."}


def dwarf_bytes(path):
    return sum(size for name, (_, size) in sections(path).items() if name.startswith(".debug_"))


def make_library(compiler, path):
    """One unit is compiled, and linked many times with its namespace renamed."""
    folder = scratch()
    (folder / "shop.cpp").write_text(SOURCE)
    run(compiler, "-O2", "-g", "-fPIC", "-c", "shop.cpp", cwd=folder)
    unit = (folder / "shop.o").read_bytes()
    copies = []
    while not copies or dwarf_bytes(path) < DWARF_BYTES:
        wanted = len(copies) * DWARF_BYTES // dwarf_bytes(path) + 1 if copies else 8
        for number in range(len(copies), wanted):
            copies.append(folder / f"{number}.o")
            copies[-1].write_bytes(unit.replace(b"copy0000", b"copy%04d" % number))
        run("ld.lld", "-shared", "--build-id", "-o", path, *copies)
    for copy in copies:
        copy.unlink()


def reading(addresses, *command):
    return ["sh", "-c", f"exec {shlex.join(map(str, command))} < {shlex.quote(str(addresses))}"]


def compare(what, library, count):
    start, size = sections(library)[".text"]
    chance = random.Random(count)
    addresses = scratch() / "addresses"
    addresses.write_text("".join(f"{start + chance.randrange(size):#x}\n" for _ in range(count)))
    job = race(f"symbolize, {what}", f"{count:,} addresses", reading(addresses, SHIPPED, "symbolize", "--elf", library),
               "llvm-symbolizer", reading(addresses, "llvm-symbolizer", "--obj", library), speedup=2,
               runs=3 if count < 1000 else 1)
    yield job
    yield Figure(f"{what}, {job.size}: memory over llvm-symbolizer's", job.ours.peak_bytes / job.theirs.peak_bytes,
                 "times", at_most=1)


def figures():
    need("clang++", "g++", "ld.lld", "readelf", "llvm-symbolizer")
    for compiler in ("clang++", "g++"):
        library = cached(f"libshop-{compiler}-{DWARF_BYTES}.so", lambda path: make_library(compiler, path))
        yield Figure(f"{compiler}: DWARF", dwarf_bytes(library) / 1e6, "MB", at_least=100)
        for count in (size * scale for size in (30, 10_000) for scale in SCALES):
            yield from compare(compiler, library, count)
