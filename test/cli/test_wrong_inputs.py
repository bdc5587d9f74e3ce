"""Options that do not apply to an input, and inputs that are no trace."""
import io
import re
import tarfile
import unittest
import zipfile
from random import Random

import faults
import hiperf
from kernel import line
from scripted import workload
from support import DATA, commands, corpus, mtrace, saved, scratch

CHROME = '[{"ph":"X","name":"f","ts":1,"dur":2,"pid":1}]'
FTRACE = line(0, "B|10|f") + line(4, "E|10")


def inputs():
    return {"ring": DATA / "ring-v1.log", "ram": DATA / "ring-v1.ram", "binary": DATA / "ring-v1.bin",
            "ftrace": saved(FTRACE), "hiperf": saved(hiperf.dump(hiperf.sample(5, chain=(16,), symbols=("f",)))),
            "chrome": saved(CHROME), "perf": saved("a 1 2.5: 9 cycles:\n\t 10 f (/x)\n\n"), "folded": saved("a;f 3\n"),
            "report": saved(mtrace("report", "--format=json", stdin=CHROME).stdout)}


def unused(*arguments):
    return re.findall(r"(--[\w-]+) does not apply", mtrace(*arguments).stderr)


def options_under(heading, *command):
    section = mtrace(*command, "--help").stdout.split(f"\n{heading}:\n")[1].split("\n\n")[0]
    return re.findall(r"^      (--[\w-]+)( \S)?", section, re.M)


class Options(unittest.TestCase):
    def test_each_option_with_each_input(self):
        firmware, kernel = {"ring", "ram", "binary"}, {"ftrace", "hiperf"}
        calls = firmware | {"ftrace", "chrome", "report"}
        applies = {"--dump=all": firmware, f"--elf={workload().elf}": firmware, "--ignore-build-id": firmware,
                   "--buffer-safety-factor=2": firmware, "--recommend-window-ms=5": firmware,
                   "--profile=rls": kernel, "--no-readable": kernel, "--tolerance=1ms": {"hiperf"},
                   "--gaps": calls, "--stacks": calls, "--subnames=f": calls}
        for kind, path in inputs().items():
            with self.subTest(kind):
                self.assertEqual(unused("report", path, *applies, "--top=3", "--callers=f", "--jobs=1"),
                                 [option.split("=")[0] for option, kinds in applies.items() if kind not in kinds])

    def test_every_option_of_a_format_in_every_command(self):
        values = {"--dump": "1", "--merge": "off", "--tolerance": "1ms"}
        chrome, ftrace = saved(CHROME), saved(FTRACE)
        operands = {"diff": [chrome, chrome], "query": [chrome, "select 1"], "export": [chrome, "--format=folded"],
                    "why": [chrome, "*"]}
        checked = set()
        for command in commands():
            text = mtrace(*command.split(), "--help").stdout
            reads_events = "\nFirmware traces:\n" in text
            headings = ["hiperf dumps and perf.data"] + ["Firmware traces", "Kernel traces"] * reads_events
            if "\nhiperf dumps and perf.data:\n" not in text:
                continue
            options = [option for heading in headings for option in options_under(heading, *command.split())]
            words = [f"{name}={values.get(name, 'x')}" if takes_value else name for name, takes_value in options]
            files = operands.get(command, [chrome if reads_events else ftrace])
            self.assertEqual(unused(*command.split(), *files, *words), [name for name, _ in options], command)
            checked.add(command)
        self.assertLessEqual({"decode", "export", "report", "diff", "query", "hitrace filter", "ffrt-agg"}, checked)

    def test_options_of_one_command(self):
        files = inputs()
        self.assertEqual(unused("export", files["folded"], "--format=folded", "--to=+1s", "--time=wall",
                                "--show-subnames=f"), ["--to", "--time", "--show-subnames"])
        self.assertEqual(unused("export", files["perf"], "--format=folded", "--to=+1s"), [])
        self.assertEqual(unused("hitrace", "parse", files["ftrace"], "--nanoseconds"), ["--nanoseconds"])
        self.assertEqual(unused("decode", files["ftrace"], "--ignore-numbers"), ["--ignore-numbers"])
        self.assertEqual(unused("report", files["ftrace"], "--ignore-numbers"), [])

    def test_the_warning_names_the_file_and_the_reason_once(self):
        path = saved(CHROME)
        done = mtrace("report", path, "--dump=1", "--dump=2", "--strict")
        self.assertEqual(done.stderr, f"mtrace: {path}: --dump does not apply to a Chrome JSON trace, only to a "
                                      "firmware trace; leave the option out\n")
        self.assertEqual(done.stdout, mtrace("report", path).stdout)

    def test_one_input_that_it_applies_to_is_enough(self):
        log, elf = workload().log, workload().elf
        baseline = saved(mtrace("report", *workload().args, "--format=json").stdout)
        self.assertEqual(unused("diff", baseline, log, "--elf", elf), [])
        self.assertEqual(unused("diff", baseline, log, "--elf", elf, "--old-elf", elf), ["--old-elf"])
        self.assertEqual(unused("diff", log, baseline, "--elf", elf, "--old-elf", elf), ["--elf"])
        for jobs in "-j1", "-j3":
            self.assertEqual(unused("report", baseline, log, baseline, "--elf", elf, "--no-readable", jobs),
                             ["--no-readable"])
        self.assertEqual(unused("report", baseline, "--buffer-safety-factor=2"), [])

    def test_captures(self):
        for capture in "capture-v1-raw", "capture-v1-derived":
            self.assertEqual(unused("report", DATA / capture, "--gaps", "--profile=rls"), ["--profile"])


class Unknown(unittest.TestCase):
    def check(self, path, words):
        """Every command must fail with one message, which has these words."""
        with self.subTest(words):
            messages = {mtrace(*command, status=1, text=False).stderr.splitlines()[-1] for command in (
                ("report", path), ("decode", path), ("export", path, "--format=folded"), ("diff", path, path),
                ("query", path, "select 1"), ("hitrace", "parse", path), ("hitrace", "filter", path, "--tgid=1"),
                ("hitrace", "index", path), ("ffrt-agg", path), ("backtrack", path), ("why", path, "*"))}
            self.assertEqual(len(messages), 1, messages)
            self.assertRegex(messages.pop(), f"{re.escape(str(path))}.*{words}")

    def test_text(self):
        for words, content in {
            "crash report.*symbolize": "Reason:Signal:SIGSEGV\n#00 pc 0000a1b0 /data/libshop.so\n",
            "a crash report": "usage fault\n  LR : 08000231  PC : 08000204\n",
            "HTML page": "<!DOCTYPE html>\n<html><title>mtrace at main</title><svg></svg></html>\n",
            "XML": '<?xml version="1.0"?>\n<testsuite></testsuite>\n',
            "JSON without trace events": '{"name": "shop", "version": "1.0"}\n',
            "like JSON without": "[1, 2, 3]\n",
            "into one array": '{"events": [{"ph": "X", "ts": 1}]}',
            "JSON after a banner": "building, please wait\n" * 4000 + CHROME,
            "source map": '{"version": 3, "sources": ["a.ts"], "mappings": "AAAA"}',
            "CSV": 'name,ms\n"a, b",3\nc,4\n',
            "git lfs pull": "version https://git-lfs.github.com/spec/v1\noid sha256:00ff\nsize 12\n",
            "perf script": "# Samples: 4K of event 'cycles'\n# Overhead  Command  Symbol\n  61.20%  app  [.] f\n",
            "--formats": "name: print\nID: 5\nformat:\n\tfield:char buf[];\toffset:16;\tsize:0;\n",
            "--input-format folded": "main 12\nidle 30\n",
            "in this text.*RTRACE": "[  0.10] boot\n[  0.25] ready, waiting [ok]\n",
        }.items():
            self.check(saved(content), words)

    def test_binary_files(self):
        packed, tarred = io.BytesIO(), io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("trace.ftrace", FTRACE)
            archive.writestr("other.ftrace", FTRACE)
        with tarfile.open(fileobj=tarred, mode="w:gz") as archive:
            archive.add(saved(FTRACE), "trace.ftrace")
        for words, content in {"zip archive": packed.getvalue(), "tar archive": tarred.getvalue(),
                               "JPEG image": (DATA / "picture.jpg").read_bytes(),
                               "ELF file": workload().elf.read_bytes(),
                               "PDF": b"%PDF-1.7\n%\xe2\xe3\n", "every byte is the same": b"\xff" * 4096,
                               "binary data.*RAM dump": Random(1).randbytes(5000)}.items():
            self.check(saved(content), words)

    def test_our_own_outputs(self):
        for form, words in ("html", "page for a browser"), ("flamegraph", "SVG image"), \
                           ("callgrind", "Callgrind"), ("speedscope", "Speedscope"):
            self.check(saved(mtrace("export", f"--format={form}", stdin=CHROME, text=False).stdout), words)
        self.check(saved(mtrace("report", stdin=CHROME).stdout), "text report")
        self.check(saved(mtrace("diff", saved(CHROME), saved(CHROME), "--format=json").stdout), "result in JSON")
        self.check(DATA / "capture-v1-raw" / "manifest.json", "capture's directory")

    def test_the_corpus(self):
        kinds = {".elf": "ELF file"}
        files = [path for path in corpus("binary").iterdir() if path.suffix in kinds]
        self.assertEqual({path.suffix for path in files}, set(kinds))
        for path in files:
            self.check(path, kinds[path.suffix])
        for path in *corpus("crash").glob("*.log"), *corpus("crash").glob("*.txt"):
            self.check(path, "crash report")

    def test_wrapped_lines(self):
        text = "".join(line(i, f"I|10|mark {i}") for i in range(20))
        wrapped = "".join(part + "\n" for part in re.findall(".{1,40}", text))
        for content in wrapped, "# tracer: nop\n" + wrapped:
            self.check(saved(content), "wrapped at 40 columns")

    def test_an_empty_file(self):
        self.check(saved("\n"), "it is empty")
        self.assertIn("it is empty", mtrace("report", stdin="", status=1).stderr)
        self.assertIn("it is empty", mtrace("hitrace", "parse", stdin="").stderr)

    def test_symbolize_says_it_too(self):
        for path in DATA / "picture.jpg", saved("<html><p>Not found</p></html>"):
            self.assertIn(mtrace("report", path, status=1).stderr, mtrace("symbolize", path, text=False).stderr)
        self.assertIn("looks like a Chrome JSON trace", mtrace("symbolize", saved(CHROME)).stderr)
        self.assertEqual(mtrace("symbolize", saved("hello\n")).stderr.count("\n"), 1)

    def test_postmortem_refuses_what_is_not_of_a_device(self):
        elf, _ = faults.sample()
        for path in (DATA / "picture.jpg", saved("<html><p>Not found</p></html>"),
                     saved(CHROME), saved(FTRACE), saved(b"%PDF-1.7\n%\xe2\xe3\n" + bytes(4096)),
                     saved(b"\xff" * 4096), saved("\n"), DATA / "sqlite-v1.db.gz", DATA / "report-v1.json"):
            with self.subTest(path.read_bytes()[:12]):
                done = mtrace("postmortem", path, "--elf", elf, status=1)
                self.assertEqual(done.stdout, "")
                self.assertRegex(done.stderr, f"{re.escape(str(path))}: .*; ")

    def test_postmortem_says_that_it_takes_other_bytes_for_ram(self):
        done = mtrace("postmortem", "--elf", faults.sample()[0], stdin=b"PERFILE2" + bytes(96))
        self.assertIn("nothing in it proves that", " ".join(done.stdout.split()))

    def test_postmortem_refuses_what_is_not_a_firmware(self):
        _, crash = faults.sample()
        for path in DATA / "picture.jpg", saved(""), crash.log, crash.core, workload().elf, scratch():
            with self.subTest(path):
                self.assertRegex(mtrace("postmortem", crash.log, "--elf", path, status=1).stderr,
                                 f"{re.escape(str(path))}.*; ")

    def test_a_wrong_input_format(self):
        self.assertIn("--input-format matches", mtrace("report", "--input-format=ring", stdin=CHROME, status=1).stderr)

    def test_a_trace_of_the_other_kind(self):
        for path in DATA / "ring-v1.log", DATA / "ring-v1.bin":
            self.assertIn("firmware trace, which has no kernel records", mtrace("ffrt-agg", path, status=1).stderr)

    def test_a_trace_after_bytes_that_look_like_something_else(self):
        for name in "ring-v1.ram", "ring-v1.log":
            data = (DATA / name).read_bytes()
            expected = mtrace("report", "--format=csv", stdin=data).stdout
            for start in b"\x89PNG\r\n\x1a\n", b"%PDF-1.\n", b"<html>\n\n", b"\n\n\n\n":
                self.assertEqual(mtrace("report", "--format=csv", stdin=start + data).stdout, expected)
