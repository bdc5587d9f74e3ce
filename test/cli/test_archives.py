"""xz, zstd and zip inputs. The oracle is the same command on the files before they were packed."""
import gzip
import io
import lzma
import resource
import shutil
import struct
import unittest
import warnings
import zipfile
import zlib
from random import Random

from support import DATA, confined, json_lines, mtrace, need, need_feature, report, run, saved, scratch
from test_postmortem_inputs import halted

STACKS = "".join(f"main;{Random(i).randbytes(100).hex()};g{i} {i + 1}\n" for i in range(2000)).encode()
CRASH = "Error message:x\nStacktrace:\n    at b (entry/src/main/ets/a.ts:1:1)\n"
MAPS = ('{"entry/src/main/ets/a.ts": {"version": 3, "sources": ["entry/src/main/ets/a.ets"], "names": [],'
        '"mappings": "AAIA"}}')
NAMES = '{"entry/src/main/ets/a.ets": {"IdentifierCache": {"#pay:1:9": "b"}}, "compileSdkVersion": "5"}'


def folded(*arguments, **options):
    return mtrace("export", "--format=folded", *arguments, **options)


def through(data, *command, **options):
    need(command[0])
    return run(*command, stdin=data, text=False, **options).stdout


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of names that repeat
        for name, content in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, content)
    return packed.getvalue()


def info_zip(folder, *options):
    need("zip")
    path = scratch() / "x.zip"
    run("zip", "-qr", *options, path, ".", cwd=folder)
    return path


def tree(files):
    folder = scratch()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


class Case(unittest.TestCase):
    def same(self, packed, plain=STACKS):
        expected = folded(stdin=plain)
        for result in folded(stdin=packed), folded(saved(packed)):
            self.assertEqual(result.stdout, expected.stdout)
            self.assertEqual(result.stderr.count("\n"), expected.stderr.count("\n"))

    def partly_read(self, packed, words):
        self.assertIn(words, mtrace("report", "--strict", stdin=packed, status=3).stderr)
        lines = folded(saved(packed)).stdout.splitlines()
        self.assertGreater(len(lines), 500)
        self.assertLessEqual(len(set(lines) - set(STACKS.decode().splitlines())), 1)  # the line that was cut


class Compression(Case):
    def setUp(self):
        need_feature("LZMA")
        need_feature("ZSTD")
        self.packers = {"xz": lzma.compress, "zstd": lambda data: through(data, "zstd")}

    def test_whole_joined_and_twice(self):
        for name, pack in self.packers.items():
            with self.subTest(name):
                self.same(pack(STACKS))
                self.same(pack(STACKS[:1001]) + pack(b"") + bytes(8) + pack(STACKS[1001:]) + b"\n")
                self.same(pack(gzip.compress(STACKS)))

    def test_the_largest_levels_and_pzstd(self):
        for command in ("xz", "-9"), ("zstd", "--long=27"), ("pzstd", "-p1"):
            self.same(through(STACKS, *command))

    def test_a_binary_input(self):
        for pack in self.packers.values():
            ram = (DATA / "ring-v1.ram").read_bytes()
            self.same(pack(ram), ram)

    def test_damage_is_said(self):
        for name, pack in self.packers.items():
            with self.subTest(name):
                packed = pack(STACKS)
                self.partly_read(packed[:len(packed) * 3 // 4], "cut off")
                self.partly_read(packed[:-1], "cut off")
                self.partly_read(packed + b"more", "other data follows")
                self.partly_read(packed[:-1] + bytes([packed[-1] ^ 1]), "corrupt")
                self.assertIn("cut off", folded(stdin=packed[:8], status=1).stderr)

    def test_a_huge_window_is_refused(self):
        xz = bytearray(lzma.compress(STACKS))
        xz[16] = 38  # a dictionary of 2 GiB, in the first block's header
        xz[20:24] = struct.pack("<I", zlib.crc32(xz[12:20]))
        for packed in bytes(xz), through(STACKS, "zstd", "--long=30"):
            self.assertIn("limit of 128 MiB", confined("report", stdin=packed, status=1).stderr)

    def test_memory_does_not_follow_the_length(self):
        for pack in self.packers.values():
            self.assertIn("limit of 64 MiB", confined("report", stdin=pack(b"a" * 1000000) * 5000, status=1).stderr)


class OneTrace(Case):
    def setUp(self):
        need_feature("ZIP")

    def test_what_info_zip_writes(self):
        folder = tree({"logs/a.folded": STACKS})
        for options in (), ("-0",), ("-fz",), ("-fd",), ("-Z", "bzip2"):
            with self.subTest(options):
                self.same(info_zip(folder, *options).read_bytes())
        self.same(through(STACKS, "zip", "-q", "-", "-"))

    def test_zip64_that_python_streams(self):
        script = ("import sys, zipfile\nzipfile.ZIP64_LIMIT = 1\n"
                  "with zipfile.ZipFile(sys.stdout.buffer, 'w', 8) as z, z.open('a', 'w', force_zip64=True) as a:\n"
                  "    a.write(sys.stdin.buffer.read())")
        self.same(through(STACKS, "python3", "-c", script))

    def test_clutter_and_other_compression(self):
        self.same(zipped({"d/": "", "__MACOSX/d/._a": "x", "d/.DS_Store": "x", "d/a": STACKS, "Thumbs.db": "x"}))
        self.same(zipped({"a.gz": gzip.compress(STACKS)}))
        self.same(gzip.compress(zipped({"a": STACKS})))
        self.same(zipped({"a.zip": zipped({"a": STACKS})}))

    def test_a_large_one_on_several_threads(self):
        packed = zipped({"a": STACKS * 4})
        for arguments in ("-",), (saved(packed),), (saved(packed) / "a",):
            self.assertEqual(report(*arguments, "--jobs=2", stdin=packed)["events"], 8000)

    def test_several_files_are_listed_and_can_be_chosen(self):
        path = saved(zipped({"a/one": STACKS, "b/two": "m;x 1\n", "b/three": "m;y 1\n"}), "x.zip")
        self.assertIn(f"3 files: a/one, b/two, b/three; choose one with a path such as '{path}/a/one'",
                      folded(path, status=1).stderr)
        self.assertIn("save it as a file", folded(stdin=path.read_bytes(), status=1).stderr)
        self.assertEqual(folded(path / "b/two").stdout, "m;x 1\n")
        self.assertIn("2 files in b: b/two, b/three;", folded(path / "b", status=1).stderr)
        self.assertIn("no file 'c'; choose one of: a/one", folded(path / "c", status=1).stderr)
        many = zipped({f"\033[2J{i}": "" for i in range(1010)})
        self.assertRegex(folded(stdin=many, status=1).stderr, "^[^\033]* and 1,000 more[^\033]*$")

    def test_the_archive_is_not_overwritten(self):
        path = saved(zipped({"a": STACKS}))
        folded(path / "a", "-o", path, status=(1, 2))
        self.assertTrue(zipfile.is_zipfile(path))

    def test_refusals(self):
        self.assertIn("x.zip/a: the file is encrypted",
                      folded(info_zip(tree({"a": STACKS}), "-P", "word"), status=1).stderr)
        self.assertIn("has no files", folded(stdin=zipped({}), status=1).stderr)
        self.assertIn("cut off", folded(stdin=b"PK\3\4abc", status=1).stderr)
        deflate64 = bytearray(zipped({"a": STACKS}))
        deflate64[8] = deflate64[deflate64.rindex(b"PK\1\2") + 10] = 9
        self.assertIn("method 9", folded(stdin=bytes(deflate64), status=1).stderr)

    def test_damage_is_said(self):
        folder = tree({"logs/a.folded": STACKS})
        for options in (), ("-0",), ("-fz",), ("-fd",):
            packed = info_zip(folder, *options).read_bytes()
            with self.subTest(options):
                self.partly_read(packed[:len(packed) // 2], "cut off")
                self.partly_read(packed[:-10], "cut off")
        changed = zipped({"a": STACKS}, zipfile.ZIP_STORED).replace(b";g77 ", b";h77 ")
        self.partly_read(changed, "corrupt")


class Searches(unittest.TestCase):
    def setUp(self):
        need_feature("ZIP")

    def same_as_directory(self, folder, command):
        path = info_zip(folder)
        expected, found = mtrace(*command(folder)), mtrace(*command(path))
        self.assertEqual(found.stdout.replace(str(path), str(folder)), expected.stdout)
        self.assertEqual(found.stderr.replace(str(path), str(folder)), expected.stderr)
        return found.stdout

    def test_reports(self):
        folder = tree({**{f"d{i % 3}/{i}.log": CRASH for i in range(40)}, "d0.log": CRASH, ".git/a": CRASH,
                       "z.gz": gzip.compress(CRASH.encode()), "_old.log": CRASH})
        text = self.same_as_directory(folder, lambda path: ("symbolize", path, "--jobs=2"))
        self.assertEqual(text.count("x.zip/"), 42)
        self.assertIn("x.zip/d1/1.log", self.same_as_directory(folder, lambda path: ("symbolize", path / "d1")))
        self.same_as_directory(folder, lambda path: ("symbolize", path, "--group", "--format=json"))

    def test_an_event_finds_its_log(self):
        event = '{"name": "APP_CRASH", "params": {"external_log": ["/data/log/a.log"]}}'
        self.assertIn("at b", self.same_as_directory(tree({"e.json": event, "a.log": CRASH}),
                                                     lambda path: ("symbolize", path / "e.json")))

    def test_maps_and_names(self):
        folder = tree({"out/sourceMaps.map": MAPS, "out/nameCache.json": NAMES})
        for command in (lambda path: ("symbolize", saved(CRASH), "--symbols", path),
                        lambda path: ("symbolize", saved(CRASH), "-s", path, "-n", path)):
            self.assertRegex(mtrace(*command(info_zip(folder))).stdout, r"at pay .*a\.ets:5:1")
        self.assertIn("a.ets:5:1", mtrace("symbolize", "-s", saved(zipped({"any.json": MAPS})), stdin=CRASH).stdout)

    def test_libraries_and_their_debug_files(self):
        need("cc", "objcopy", "nm")
        folder = tree({"README": "text", "lib/a.c": "\nint pay(int x) { return x + 1; }\n"})
        library = folder / "lib/liba.so"
        run("cc", "-g", "-shared", "-Wl,--build-id=none", "a.c", "-o", library, cwd=library.parent)
        address = next(row for row in run("nm", library).stdout.splitlines() if row.endswith(" pay")).split()[0]
        run("objcopy", "--only-keep-debug", library, folder / "lib/split.dbg")
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/lib/split.dbg", library)
        crash = saved(f"#00 pc {address} /data/liba.so\n")
        for option in "--symbols", "--so":
            self.assertIn("a.c:2", self.same_as_directory(folder, lambda path: ("symbolize", crash, option, path)))
        self.assertIn("a.c:2", mtrace("symbolize", "--elf", info_zip(folder) / "lib/liba.so", "0x" + address).stdout)

    def test_dumps(self):
        device, folder = halted("stm32f4"), scratch()
        for source, name in (device.core, "a.core"), (device.core, "b.core"), (device.elf, "firmware.elf"):
            shutil.copy(source, folder / name)
        text = self.same_as_directory(folder, lambda path: ("postmortem", path, "--elf", device.elf))
        self.assertIn("x.zip/b.core <==", text)
        path = info_zip(folder)
        self.assertEqual(len(json_lines("postmortem", path, "--elf", path / "firmware.elf")), 2)

    def test_results_stay_in_their_directory(self):
        top = scratch()
        (top / "in").mkdir()
        path = top / "in/x.zip"
        names = ["../up", "a/../../../far", f"{top}/absolute", "..\\back", "same", "same", "./same"]
        path.write_bytes(zipped([(name, CRASH) for name in names]))
        mtrace("symbolize", path, "-o", top / "out")
        mtrace("symbolize", "-i", path)
        results = [file for file in top.rglob("*") if file.is_file() and file != path]
        for directory in top / "out", top / "in/_x.zip":
            self.assertEqual(sum(directory in file.parents for file in results), len(names))
        self.assertEqual(len(results), 2 * len(names))

    def test_archives_in_a_directory(self):
        two = zipped({"a": CRASH, "b": CRASH})
        folder = tree({**{f"{i}.zip": two for i in range(100)}, "app.hap": two, "cut.zip": two[:-30]})
        result = mtrace("symbolize", folder, "--jobs=2",
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
        self.assertEqual(result.stdout.count(".zip/"), 200)
        self.assertRegex(result.stderr, r"(?s)not searched: \S*cut.zip.*not searched: \S*app.hap")

    def test_what_cannot_be_searched_is_said(self):
        folder = tree({"a": CRASH, "b": CRASH})
        self.assertIn("encrypted", mtrace("symbolize", info_zip(folder, "-P", "word"), status=1).stderr)
        self.assertIn("cut off", mtrace("symbolize", saved(info_zip(folder).read_bytes()[:-30]), status=1).stderr)
        (folder / "c").symlink_to("a")
        self.assertIn("1 symbolic link skipped", mtrace("symbolize", info_zip(folder, "-y")).stderr)
