"""Compares the CPU time of hand-written routines with that of libraries. plumbing.c does the timing."""
from bench_symbolize import DWARF_BYTES, make_library, sections
from measure import Figure, cached
from support import BUILD, ROOT, need, run, scratch

# benchmarks.md explains why these rows need not beat their peers.
WITHOUT_TARGET = {"CRC-32 of 64 KiB pieces", "SHA-256", "reading lines one at a time"}


def build_program():
    """Links the objects of the shipped build, so that the code measured is the code that ships."""
    sources = [path for module in ("base", "io", "symbol") for path in sorted((ROOT / "lib" / module).glob("*.c"))]
    objects = [BUILD / "obj" / path.relative_to(ROOT).with_suffix(".o") for path in sources]
    program = scratch() / "plumbing"
    run("cc", "-std=c11", "-O2", "-D_GNU_SOURCE", "-D_FILE_OFFSET_BITS=64", "-I", ROOT / "lib",
        "-isystem", "/usr/include/libdwarf", "-o", program, ROOT / "test" / "bench" / "plumbing.c", *objects,
        "-ldwarf", "-lcrypto", "-lelf", "-lz", "-ljansson", "-lsupc++", "-llzma", "-lzstd", "-lzip",
        "-liberty", "-lm",
        "-pthread")
    return program


def figures():
    need("cc", "g++", "ld.lld", "readelf")
    library = cached(f"libshop-g++-{DWARF_BYTES}.so", lambda path: make_library("g++", path))
    output = run(build_program(), scratch() / "lines", library, *sections(library)[".text"], timeout=1200).stdout
    for line in output.splitlines():
        job, peer, ours, theirs = line.split("\t")
        yield Figure(f"{job}: {float(ours) * 1e3:.2f} ms; {peer}: {float(theirs) * 1e3:.2f} ms",
                     float(theirs) / float(ours), "times", at_least=None if job in WITHOUT_TARGET else 1)
