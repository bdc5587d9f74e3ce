"""Text from an input cannot act on a terminal, and reaches a pipe or a file as it was."""
import contextlib
import json
import os
import subprocess
import tty
import unicodedata
import unittest

import faults
from kernel import line
from support import ENVIRONMENT, MTRACE, json_lines, mtrace, saved, scratch

# A window title, a C1 control, a right-to-left override, an isolate and a backspace.
NAME = "a\x1b]0;TITLE\x07\x9b31m\u202e\u2066\b渲"
SHOWN = "a\\x1b]0;TITLE\\x07\\x9b31m\\u202e\\u2066\\x08渲"
KERNEL = (line(1, f"B|10|H:FFRT{NAME}|7 ", task=NAME) + line(5, "E|10|", task=NAME))


def on_terminal(*arguments):
    """Returns what mtrace writes to a terminal that is both its standard output and its standard error."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    with subprocess.Popen([MTRACE, *arguments], stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs,
                          env=dict(ENVIRONMENT, TERM="dumb")) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # EIO, when mtrace has closed its side
            while piece := os.read(ours, 65536):
                shown += piece
    os.close(ours)
    if process.returncode:
        raise AssertionError(f"{arguments} exited {process.returncode}: {shown}")
    return shown.decode()


class Terminal(unittest.TestCase):
    def assert_harmless(self, text):
        self.assertIn("TITLE", text)
        self.assertEqual([character for character in text if unicodedata.category(character) in ("Cc", "Cf")
                          and character not in "\t\n"], [])

    def test_a_kernel_record(self):
        self.assertEqual(on_terminal("decode", saved(KERNEL)), KERNEL.replace(NAME, SHOWN))

    def test_every_command_and_format(self):
        kernel = saved(KERNEL)
        chrome = saved(json.dumps([{"ph": "X", "name": NAME, "ts": 1, "dur": 2, "pid": 1, "tid": 1}]))
        commands = [[*command, f"--format={form}"] for form in ("text", "json", "csv") for command in (
            ["decode", kernel], ["decode", chrome], ["hitrace", "parse", kernel], ["ffrt-agg", kernel],
            ["report", kernel], ["report", chrome], ["query", chrome, "select name from slice"])]
        commands += [["export", chrome, f"--format={form}"] for form in ("chrome", "folded", "callgrind", "speedscope")]
        commands += [["hitrace", "index", kernel], ["diff", kernel, chrome],
                     ["symbolize", "--symbols", scratch(),
                      saved(f"Reason:{NAME}\n#00 pc 0000000000001000 /system/lib64/libc.so\n")]]
        for command in commands:
            with self.subTest(command):
                self.assert_harmless(on_terminal(*command))

    def test_a_postmortem(self):
        elf, crash = faults.sample()
        core = crash.core.read_bytes().replace(b"adc2\0\0\0\0", b"\x1bTITLE\a\0")
        dumps = [saved(core, NAME.replace("/", "")), saved(core)]
        for option in "--format=text", "--format=json", "--format=csv", "--group":
            with self.subTest(option):
                self.assert_harmless(on_terminal("postmortem", *dumps, "--elf", elf, "--print=config", option))

    def test_json_keeps_its_values(self):
        shown = on_terminal("decode", "--format=json", saved(KERNEL))
        self.assertEqual([json.loads(row) for row in shown.splitlines()], json_lines("decode", stdin=KERNEL))

    def test_bytes_that_are_not_utf8_and_line_ends(self):
        path = saved(line(1, "I|10|a#b\rc").encode().replace(b"#", b"\x9b"))
        self.assertTrue(on_terminal("hitrace", "parse", "--line-ending=crlf", path).endswith("a\\x9bb\\x0dc\r\n"))

    def test_characters_survive_the_ends_of_buffers(self):
        text = line(1, "I|10|" + "渲" * 1000) * 200
        self.assertEqual(on_terminal("hitrace", "parse", saved(text), saved(text)), text * 2)

    def test_pipes_and_files_get_the_original(self):
        self.assertEqual(mtrace("decode", stdin=KERNEL).stdout, KERNEL)
        path = scratch() / "out"
        self.assertEqual(on_terminal("decode", saved(KERNEL), "-o", path), "")
        self.assertEqual(path.read_text(), KERNEL)

    def test_messages_and_tables_are_escaped_in_a_pipe_too(self):
        self.assertIn(SHOWN, mtrace("decode", stdin=KERNEL + NAME + "\n").stderr)
        self.assertIn(SHOWN, mtrace("decode", scratch() / NAME, status=1).stderr)
        self.assertIn(SHOWN, mtrace("ffrt-agg", stdin=KERNEL).stdout)
