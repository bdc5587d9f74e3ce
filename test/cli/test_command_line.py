"""What all commands share: options, help, exit status and output files."""
import os
import re
import subprocess
import unittest

from scripted import WORKLOAD, record, workload
from support import ENVIRONMENT, MTRACE, ROOT, commands, mtrace, saved, scratch


class Version(unittest.TestCase):
    def test_it_stands_alone(self):
        for words in (["-v"], ["--version"], ["report", "--version"]):
            self.assertRegex(mtrace(*words).stdout, r"^mtrace \d")
        for words in (["report", "-v"], ["report", "trace.json", "--strict", "-v"], ["-v", "diff", "a", "b"],
                      ["report", "--budget=f:max<=1us", "--version"]):
            done = mtrace(*words, status=2)
            self.assertEqual(done.stdout, "")
            self.assertIn("take no other arguments", done.stderr)


class Usage(unittest.TestCase):
    def test_every_help_ends_with_examples(self):
        self.assertIn("report", commands())
        for command in commands():
            text = mtrace(*command.split(), "--help").stdout
            self.assertIn(f"mtrace {command}", text.split("Examples:\n")[1])

    def test_every_option_is_in_the_manual(self):
        shared = "".join(re.findall(r"^\.It Fl .*\n", (ROOT / "man" / "mtrace.1").read_text(), re.M))
        for command in commands():
            page = (ROOT / "man" / f"mtrace-{command.split()[0]}.1").read_text().replace("\\", "") + shared
            for option in re.findall(r"^ +(?:-\w, )?--(?!help)([\w-]+)",
                                     mtrace(*command.split(), "--help").stdout, re.M):
                with self.subTest(command=command, option=option):
                    self.assertTrue(re.search(rf"Fl -{option}(?![\w-])", page))

    def test_mistakes(self):
        for words, hint in (([], "--help"), (["reprot"], "did you mean 'report'"),
                            (["report", "--fromat=json"], "did you mean --format"),
                            (["report", "--format", "jsno"], "did you mean json"),
                            (["report", "--elf"], "needs a value"),
                            (["report", "--top=0"], "1 or more"),
                            (["report", "--strict=no"], "takes no value"),
                            (["report", "--dump=last"], "'all'"),
                            (["postmortem", "core"], "--elf FILE"),
                            (["postmortem", "--base=ram"], "hexadecimal address"),
                            (["postmortem", "--base=0x100000000"], "hexadecimal address"),
                            (["__complete"], "needs the words"),
                            (["decode", "a", "b"], "one too many")):
            with self.subTest(words):
                done = mtrace(*words, status=2)
                self.assertIn(hint, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_options_go_anywhere(self):
        log, elf = workload().log, workload().elf
        self.assertEqual(mtrace("report", f"--elf={elf}", "--", log).stdout,
                         mtrace("report", "-", "--elf", elf, stdin=log.read_bytes()).stdout)

    def test_standard_input_that_does_not_block(self):
        reading, writing = os.pipe()
        os.set_blocking(reading, False)
        with subprocess.Popen([MTRACE, "report", "--format=csv"], stdin=reading, stdout=subprocess.PIPE,
                              env=ENVIRONMENT) as process, open(writing, "wb", buffering=0) as pipe:
            pipe.write(b"[" + b" " * 200000)
            pipe.write(b'{"ph":"X","name":null,"ts":1,"dur":2,"pid":1}]')
            pipe.close()
            self.assertEqual(process.stdout.read().split(b"\n")[1].split(b",")[:3], [b"", b"1", b"2000"])
        os.close(reading)
        self.assertEqual(process.returncode, 0)

    def test_a_missing_file(self):
        self.assertRegex(mtrace("report", "no-such.log", status=1).stderr,
                         "no-such.log: cannot open.*check the path")


class Completion(unittest.TestCase):
    def offers(self, *words):
        paths, *lines = mtrace("__complete", *words).stdout.splitlines()
        return paths, [line.split("\t")[0] for line in lines]

    def test_it_agrees_with_help(self):
        found = [f"{first} {second}".strip() for first in self.offers("")[1]
                 for second in self.offers(first, "")[1] or [""]]
        self.assertEqual(found, commands())
        for command in found:
            text = mtrace(*command.split(), "--help").stdout.split("Examples:")[0]
            options = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.M)
            self.assertEqual(self.offers(*command.split(), "-"), ("words", options))

    def test_what_comes_next(self):
        presets = sorted(path.stem for path in (ROOT / "share/queries").iterdir())
        for line, paths, words in (("--v", "words", ["--version"]),
                                   ("help hitrace f", "words", ["filter"]),
                                   ("hitrace-filter --tg", "words", ["--tgid"]),
                                   ("report --format ", "words", ["text", "json", "csv", "markdown", "junit"]),
                                   ("report a --format=js", "words", ["--format=json"]),
                                   ("report --dump ", "words", ["all"]),
                                   ("query --preset ", "words", presets),
                                   ("report --top ", "words", []),
                                   ("report --strict ", "files", []),
                                   ("report --focus --top ", "files", []),
                                   ("report --elf=", "files", []),
                                   ("report -o ", "files", []),
                                   ("report -- --f", "files", []),
                                   ("capture verify ", "folders", []),
                                   ("report --absent=", "words", []),
                                   ("absent a ", "words", [])):
            with self.subTest(line):
                self.assertEqual(self.offers(*line.split(" ")), (paths, words))


class Output(unittest.TestCase):
    def test_the_input_is_never_replaced(self):
        log = saved(workload().log.read_bytes())
        link = log.with_name("link")
        link.symlink_to(log)
        for target in (log, link, workload().elf):
            done = mtrace("decode", log, "--elf", workload().elf, "-o", target, status=1)
            self.assertIn("is an input", done.stderr)
        self.assertEqual(log.read_bytes(), workload().log.read_bytes())

    def test_a_failure_keeps_the_old_file(self):
        old = saved("old")
        deep = record(WORKLOAD + "void scenario(void) { descend(70000); SAVE(); }", SLOTS=150000)
        mtrace("decode", *deep.args, "-o", old, status=1)
        self.assertEqual((old.read_text(), os.listdir(old.parent)), ("old", [old.name]))

    def test_a_full_disk(self):
        self.assertIn("free some space",
                      mtrace("decode", *workload().args, "-o", "/dev/full", status=1).stderr)

    def test_a_missing_folder(self):
        target = scratch() / "absent" / "out.txt"
        self.assertIn(str(target), mtrace("report", *workload().args, "-o", target, status=1).stderr)

    def test_a_closed_pipe_is_quiet(self):
        reading, writing = os.pipe()
        os.close(reading)
        done = subprocess.run([MTRACE, "decode", *workload().args], stdout=writing,
                              stderr=subprocess.PIPE, env=ENVIRONMENT)
        os.close(writing)
        self.assertEqual((done.returncode, done.stderr), (0, b""))

    def test_names_stay_text(self):
        recording = record(r"""void scenario(void) {
            ram_trace_mark("=1+1,\"x\""); ram_trace_mark("\033[2J\xff\n"); SAVE(); }""")
        self.assertIn('''"'=1+1,""x"""''', mtrace("decode", *recording.args, "--format=csv").stdout)
        self.assertIn("\\x1b[2J\ufffd\\x0a", mtrace("decode", *recording.args).stdout)
        self.assertIn("\\u001b[2J\ufffd\\n", mtrace("decode", *recording.args, "--format=json").stdout)
