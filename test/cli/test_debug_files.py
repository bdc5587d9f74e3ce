"""Debug information that was moved out of a program or compressed, and files that change while they are open.

The unsplit library is the oracle: llvm-symbolizer reads it, and mtrace must give the same for the split one."""
import functools
import json
import lzma
import os
import re
import resource
import shutil
import subprocess
import unittest
from pathlib import Path

from support import (BUILD, ENVIRONMENT, MTRACE, ROOT, mtrace, need, need_feature, need_native, run, saved, scratch,
                     skip)
from test_native import (CLANG_ARM32, CLANG_ARM64, Case, addresses_in, as_input, converted, library, llvm, messages_of,
                         plain_names, positions, sections, symbolize)

BIG_ENDIAN = CLANG_ARM64.replace("aarch64", "aarch64_be")
NO_ID = "-Wl,--build-id=none"


def placed(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


def split(whole, name="info.dbg"):
    """Returns a stripped copy with a link to its debug file, and that file, in different directories."""
    debug = placed(converted(whole, "--only-keep-debug"), scratch() / name)
    return converted(whole, "--strip-all", f"--add-gnu-debuglink={debug}"), debug


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def with_debugdata(whole, compress=lzma.compress):
    """Follows the recipe in GDB's manual: the embedded table has only the functions that are not exported."""
    def names(*options):
        return set(re.findall(r"(?m)^\w+ [TtWw] (\S+)", run("llvm-nm", "--defined-only", *options, whole).stdout))
    need("llvm-nm")
    kept = saved("\n".join(names() - names("-D")))
    small = converted(converted(whole, "--only-keep-debug"), "--strip-all", f"--keep-symbols={kept}")
    return converted(whole, "--strip-all", f"--add-section=.gnu_debugdata={saved(compress(small.read_bytes()))}")


def with_zstd(whole):
    need("objcopy")
    packed = scratch() / "zstd.so"
    if run("objcopy", "--compress-debug-sections=zstd", whole, packed, status=(0, 1)).returncode:
        skip("this objcopy has no zstd")
    return packed


def crash_in(path, address, identity=""):
    return f"#00 pc {address:016x} /data/storage/el1/bundle/libs/arm64/{path.name}{identity}\n"


class DebugLink(Case):
    def test_every_place(self):
        whole = library(CLANG_ARM64, NO_ID)
        stripped, debug = split(whole)
        for place in ("opt/lib", "opt/lib/.debug", "usr/lib/debug/opt/lib"):
            with self.subTest(place):
                root = scratch()
                placed(debug, root / place / debug.name)
                self.agree(placed(stripped, root / "opt/lib/lib.so"), oracle=whole)

    def test_through_a_symbolic_link_and_in_either_byte_order(self):
        for compiler, name in ((CLANG_ARM32, "abc"), (BIG_ENDIAN, "abcd")):
            with self.subTest(compiler):
                whole = library(compiler, NO_ID)
                stripped, debug = split(whole, name)
                placed(debug, stripped.with_name(name))
                (scratch_link := scratch() / "link.so").symlink_to(stripped)
                self.agree(scratch_link, oracle=whole)

    def test_an_unpacked_debug_package_is_found_by_build_id(self):
        whole = library(CLANG_ARM64, "-Wl,--build-id")
        root, identity = scratch(), build_id(whole)
        placed(converted(whole, "--only-keep-debug", "--compress-debug-sections"),
               root / f"usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
        self.agree(placed(converted(whole, "--strip-all"), root / "usr/lib/lib.so"), oracle=whole)

    def test_a_file_of_another_build_is_refused(self):
        whole = library(CLANG_ARM64, NO_ID)
        stripped, debug = split(whole)
        addresses = addresses_in(whole, 200)
        bare, messages = symbolize(stripped, addresses)
        self.assertRegex(messages, r"converted\.so: its debug file info\.dbg is missing; put")
        self.assertFalse(any(map(positions, bare)))

        placed(split(library(CLANG_ARM64, NO_ID + " -O1"))[1], stripped.with_name(debug.name))
        chains, messages = symbolize(stripped, addresses)
        self.assertRegex(messages, r"info\.dbg: its CRC differs.*; find")
        self.assertEqual(chains, bare)

        placed(debug, stripped.parent / ".debug" / debug.name)
        self.agree(stripped, oracle=whole)

    def test_a_crash_report_with_a_directory_of_symbols(self):
        whole = library(CLANG_ARM64, NO_ID)
        address = sections(whole)[".text"].address + 8
        for name in ("info.dbg", "converted.so.debug"):
            stripped, debug = split(whole, name)
            placed(debug, stripped.with_name(name))
            done = mtrace("symbolize", "--symbols", stripped.parent, "--format=json", stdin=crash_in(stripped, address))
            self.assertEqual([one["line"] for one in json.loads(done.stdout)["frames"][0]["locations"]],
                             [one[2] for one in llvm(whole, [address])[0]])

    def test_no_output_replaces_the_debug_file(self):
        stripped, debug = split(library(CLANG_ARM64, NO_ID))
        beside = placed(debug, stripped.with_name(debug.name))
        mtrace("symbolize", "--elf", stripped, "-o", beside, stdin="0x10\n", status=(1, 2))
        self.assertEqual(beside.read_bytes(), debug.read_bytes())


class DebugData(unittest.TestCase):
    def setUp(self):
        need_feature("LZMA")

    def test_hidden_and_exported_functions_have_names(self):
        need("xz")

        def in_blocks(content):  # as Android's build writes it
            return run("xz", "--block-size=1024", stdin=content, text=False).stdout

        for compiler, compress in ((CLANG_ARM64, lzma.compress), (CLANG_ARM32, in_blocks), (BIG_ENDIAN, lzma.compress)):
            with self.subTest(compiler):
                whole = library(compiler, "-fvisibility=hidden")
                addresses = addresses_in(whole, 500)
                theirs = llvm(converted(whole, "--strip-debug"), addresses)
                plain = plain_names(theirs)
                chains, messages = symbolize(with_debugdata(whole, compress), addresses)
                self.assertEqual(messages, "")
                self.assertEqual([chain[0][0] if chain else "" for chain in chains],
                                 [plain[chain[0][0]] for chain in theirs])
                self.assertNotEqual(chains, symbolize(converted(whole, "--strip-all"), addresses)[0])

    def test_damage_leaves_the_exported_names(self):
        whole = library(CLANG_ARM64, "-fvisibility=hidden")
        addresses = addresses_in(whole, 200)
        exported = symbolize(converted(whole, "--strip-all"), addresses)[0]
        for spoil in (lambda content: lzma.compress(content)[:-40], lambda content: lzma.compress(content[:200]),
                      lambda content: lzma.compress(b""), lambda content: content):
            chains, messages = symbolize(with_debugdata(whole, spoil), addresses)
            self.assertRegex(messages, r"converted\.so: cannot read \.gnu_debugdata .*damaged")
            self.assertEqual(chains, exported)


class Zstd(Case):
    def setUp(self):
        need_feature("ZSTD")

    def test_a_library_and_its_debug_file(self):
        whole = library("g++", "-gdwarf-5")
        self.agree(with_zstd(whole), oracle=whole)
        debug = with_zstd(converted(whole, "--only-keep-debug"))
        stripped = converted(whole, "--strip-all", f"--add-gnu-debuglink={debug}")
        placed(debug, stripped.with_name(debug.name))
        self.agree(stripped, oracle=whole)

    def test_32_bits(self):
        whole = library("g++", "-m32")
        self.agree(with_zstd(whole), oracle=whole)

    def test_a_wrong_size(self):
        packed = with_zstd(library("g++", "-gdwarf-5"))
        at = sections(packed)[".debug_info"].offset + 8  # Elf64_Chdr.ch_size
        content = packed.read_bytes()
        for size, cause in ((10, "damaged"), (1 << 20, "damaged"), (1 << 40, "64 MiB")):
            path = saved(content[:at] + size.to_bytes(8, "little") + content[at + 8:])
            self.assertIn(cause, symbolize(path, addresses_in(packed, 5))[1])


class Dwz(Case):
    def shrink(self, version, *options, common="common.debug", directory=None):
        """Returns a library whose names dwz has moved to the file `common`, and the original."""
        need("dwz")
        whole = library("g++", f"-gdwarf-{version} -Wl,--build-id")
        directory = directory or scratch()
        first, second = (placed(whole, directory / name) for name in ("a.so", "b.so"))
        (directory / common).parent.mkdir(parents=True, exist_ok=True)
        run("dwz", "-m", common, *options, first.name, second.name, cwd=directory)
        return first, whole

    def test_gnu_and_standard_links(self):
        for version, options, section in ((4, (), ".gnu_debugaltlink"), (5, (), ".gnu_debugaltlink"),
                                          (5, ("--dwarf-5",), ".debug_sup")):
            with self.subTest(version=version, options=options):
                path, whole = self.shrink(version, *options, common="../.dwz/all", directory=scratch() / "lib")
                self.assertIn(section, sections(path))
                self.agree(path, oracle=whole)

    def test_an_unpacked_debug_package(self):
        """The link is absolute, and every file is compressed, as in Debian's packages."""
        root, name = scratch(), "/usr/lib/debug/.dwz/x86_64-linux-gnu/mtrace-test.debug"
        path, whole = self.shrink(5, "-M", name)
        identity = build_id(whole)
        for source, target in ((path.with_name("common.debug"), name),
                               (path, f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")):
            run("objcopy", "--compress-debug-sections", placed(source, root / target[1:]))
        self.agree(placed(converted(whole, "--strip-all"), root / "usr/lib/lib.so"), oracle=whole)

    def test_missing_stale_and_moved(self):
        for options in ((), ("--dwarf-5",)):
            with self.subTest(options=options):
                path, whole = self.shrink(5, *options, "-M", "/nowhere/common.debug")
                self.agree(path, oracle=whole)
                addresses = addresses_in(whole, 100)
                path.with_name("common.debug").unlink()
                alone = symbolize(path, addresses)
                self.assertRegex(alone[1], r"\A[^\n]*a\.so: dwz moved .* /nowhere/common\.debug, .*beside it\n\Z")
                placed(self.shrink(4, *options)[0].with_name("common.debug"), path.with_name("common.debug"))
                self.assertEqual(symbolize(path, addresses), alone)


class WithoutLibraries(unittest.TestCase):
    def test_each_says_what_to_install(self):
        need("cc")
        need_native("linking")
        settings = dict(re.findall(r"(?m)^(\w+) = ?(.*)", (BUILD / "config.mk").read_text()))
        rebuilt = [path for path in ROOT.glob("lib/*/*.c")
                   if re.search("MT_HAVE_(LZMA|ZSTD|ZIP|LIBIB)", path.read_text())]
        sources = {*ROOT.glob("lib/*/*.c"), *ROOT.glob("cmd/*.c"), ROOT / "embedded.c"} - set(rebuilt)
        program = scratch() / "mtrace"
        run("cc", "-std=c11", "-D_GNU_SOURCE", "-I", ROOT / "lib", "-o", program, *rebuilt,
            *(BUILD / "obj" / path.relative_to(ROOT).with_suffix(".o") for path in sources),
            *(word for word in settings["LIBS"].split() if word not in ("-llzma", "-lzstd", "-lzip", "-liberty")))
        for start, package in (b"\xfd7zXZ\0", "liblzma"), (b"\x28\xb5\x2f\xfd", "libzstd"), (b"PK\3\4", "libzip"):
            self.assertIn(f"install {package}-dev", run(program, "report", stdin=start, status=1).stderr)
        whole = library("g++", "-gdwarf-5")
        address = sections(whole)[".text"].address
        for path, package in ((with_debugdata(whole), "liblzma-dev"), (with_zstd(whole), "libzstd-dev"),
                              *((converted(whole, f"--add-symbol={name}=.text:0,function"), "libiberty-dev")
                                for name in ("_RNvCs1_4shop3pay", "_ZN4shop3pay17h0123456789abcdefE"))):
            self.assertIn(f"install {package}", run(program, "symbolize", "--elf", path, stdin=hex(address)).stderr)
        self.assertEqual(messages_of(run(program, "symbolize", "--elf", whole, stdin=hex(address))), "")


@functools.cache
def padded(whole):
    """A file this large is read in parts."""
    return converted(whole, f"--add-section=.padding={saved(bytes(2 << 20))}")


class ChangingFiles(unittest.TestCase):
    def setUp(self):
        self.whole = library(CLANG_ARM64, "-gdwarf-5")
        self.addresses = addresses_in(self.whole, 100)

    def lines_after(self, path, change):
        """Calls change() once mtrace has opened the file, and before it gets the addresses."""
        pipe = scratch() / "addresses"
        os.mkfifo(pipe)
        with subprocess.Popen([MTRACE, "symbolize", "--elf", path, "--format=json", pipe], env=ENVIRONMENT, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            with open(pipe, "w") as addresses:
                change()
                addresses.write(as_input(self.addresses))
            output, messages = process.communicate(timeout=60)
        return process.returncode, [[one["line"] or 0 for one in json.loads(line)["frames"][0]["locations"]]
                                    for line in output.splitlines()], messages

    def right_lines(self):
        return [[one[2] for one in chain] for chain in llvm(self.whole, self.addresses)]

    def overwrites(self, path):
        def keeping_size_and_time():
            before = path.stat()
            with open(path, "r+b") as file:
                file.write(bytes(before.st_size))
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        other = padded(library(CLANG_ARM64, "-O1"))
        return {"emptied": lambda: os.truncate(path, 0), "cut": lambda: os.truncate(path, 4096),
                "another build": lambda: shutil.copy(other, path), "size and time kept": keeping_size_and_time}

    def test_a_small_file_keeps_its_answers(self):
        path = scratch() / "lib.so"
        for name, change in self.overwrites(path).items():
            with self.subTest(name):
                placed(self.whole, path)
                self.assertEqual(self.lines_after(path, change)[:2], (0, self.right_lines()))

    def test_a_large_file_gives_an_error(self):
        debug = placed(converted(padded(self.whole), "--keep-section=.padding"), scratch() / "lib.debug")
        stripped = placed(converted(self.whole, "--strip-all", f"--add-gnu-debuglink={debug}"), debug.with_name("a.so"))
        content = debug.read_bytes()
        for path in (debug, stripped):
            for name, change in self.overwrites(debug).items():
                with self.subTest(name, path=path.name):
                    debug.write_bytes(content)
                    status, lines, messages = self.lines_after(path, change)
                    self.assertEqual((status, lines), (1, []))
                    self.assertRegex(messages, r"\A[^\n]*lib\.debug: the file changed while it was being read; .*\n\Z")

    def test_a_large_file_may_be_removed_or_replaced(self):
        """Linkers remove their output before they write it."""
        path = scratch() / "lib.so"
        for change in (path.unlink, lambda: path.rename(path.with_name("old")), lambda: path.chmod(0o700),
                       lambda: saved("new").rename(path)):
            placed(padded(self.whole), path)
            self.assertEqual(self.lines_after(path, change)[:2], (0, self.right_lines()))

    def test_more_large_files_than_descriptors(self):
        directory = scratch()
        paths = [directory / f"lib{number}.so" for number in range(40)]
        for path in paths:
            os.link(padded(self.whole), path)
        done = mtrace("symbolize", "--symbols", directory, "--format=json",
                      stdin="".join(crash_in(path, self.addresses[0]) for path in paths),
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)))
        self.assertEqual([[one["line"] or 0 for one in frame["locations"]]
                          for line in done.stdout.splitlines() for frame in json.loads(line)["frames"]],
                         self.right_lines()[:1] * len(paths))


class ReadInParts(Case):
    def test_every_kind_of_table(self):
        for compiler, flags in ((CLANG_ARM64, "-gdwarf-5 -ffunction-sections"), (CLANG_ARM32, "-gdwarf-4"),
                                ("g++", "-flto"), ("g++", "-gdwarf-2 -gstrict-dwarf -ffunction-sections")):
            with self.subTest(compiler=compiler, flags=flags):
                self.agree(padded(library(compiler, flags)), inlined="strict" not in flags)
