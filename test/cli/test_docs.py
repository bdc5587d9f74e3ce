"""Runs the commands that the README, the guides, the man pages and --help show, and compares the output
where they show one. Each page's commands run in order, in a fresh copy of the files that doc_files.py makes."""
import functools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import doc_commands
import doc_files
import support
from live import PATIENCE_SECONDS, Device, Server, wait_until
from support import DATA, EMULATED, ENVIRONMENT, MTRACE, ROOT, mtrace, need, report, run, scratch

PAGES_NOT_RUN = {
    "benchmarks.md": "its commands are the benchmarks, which take minutes",
    "architecture.md": "its commands build and test mtrace",
    "contributing.md": "its commands build and test mtrace",
}
COMMANDS_NOT_RUN = {
    r"(sudo )?make\b|\./configure\b": "builds, tests or installs mtrace itself",
    r"cc -DRAM_TRACE_PORT=": "needs a user's cross compiler; the tests of the ports build each one",
    r"firmware/examples/run-in-qemu freertos |mtrace report build/freertos/":
        "needs the FreeRTOS kernel, which is not included; test_rtos runs the example with it",
    r"(openocd|JLinkRTTLogger|probe-rs) ": "needs a debug probe and a board",
    r"sqlite3 trace\.db \.schema$": "needs SQLite's shell, which make setup does not install",
    r"head = struct|crc = struct|sys\.stdout\.buffer": "is Python, not a command",
}
# The example on these pages is the content of a file. Each maps to a command that reads that file.
EXAMPLE_FILES = {
    # The firmware has no Motor::step(), so budgets that parse correctly fail with status 3.
    "mtrace-budget.5": doc_commands.Command("mtrace report serial.log --elf fw.elf --budget @example  # exits with 3",
                                            "...\nBudgets\n..."),
}
# Where a page shows no output, any other message means that the example went wrong.
HARMLESS = (
    r"wrote .*; the trace is valid", r" is ready", r"sidecar: \d+ matched, 0 unmatched",
    r"wrote \d+ (results|pictures)", r"revocations?, 0 with no operation",
    r"it is taken to have the clock of", r"and that time is missing; the two",
    # One example expects saved reports in reports/ and another expects crashes there, so it holds both.
    r"reports/trace.json: no stack frames",
)
# A command that starts any other program fails without being run.
PROGRAMS = {"mtrace", "parallel", "jq", "find", "mkdir", "sort", "uniq", "perf"}
STAND_INS = {
    "hdc": "cat trace.ftrace",
    "perf": "cat perf.data",
    "fswebcam": f"cat {shlex.quote(str(DATA / 'picture.jpg'))}",
}
PORT = "/dev/ttyUSB0"
SERVER = r"tcp://\S+"  # every address in an example is replaced by that of the test's own server
SEND_PICTURES = ROOT / "share" / "examples" / "send-pictures"


@functools.cache
def environment():
    folder = scratch()
    (folder / "mtrace").symlink_to(MTRACE.resolve())
    (folder / "send-pictures").symlink_to(SEND_PICTURES)
    for name, script in STAND_INS.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    kept = {name: value for name, value in ENVIRONMENT.items() if not name.startswith("PARALLEL")}
    return dict(kept, PATH=f"{folder}{os.pathsep}{kept['PATH']}", HOME=str(scratch()), LC_ALL="C",
                GITHUB_STEP_SUMMARY="summary.md")


subcommands = functools.cache(support.commands)


@functools.cache
def help_of(subcommand):
    return mtrace(*subcommand.split(), "--help").stdout


def markdown_pages():
    paths = ROOT / "README.md", *sorted(ROOT.glob("share/doc/*.md"))
    return [path for path in paths if path.name not in PAGES_NOT_RUN]


@functools.cache
def pages():
    """Maps each page's name to its commands and to the files that it shows."""
    found = {}
    for path in markdown_pages():
        text = path.read_text()
        found[path.name] = doc_commands.in_markdown(text, subcommands()), doc_commands.files_in_markdown(text)
    for path in sorted(ROOT.glob("man/*.[1-9]")):
        shown = doc_commands.in_man_page(path.read_text())
        if path.name in EXAMPLE_FILES:
            found[path.name] = [EXAMPLE_FILES[path.name]], {"example": "".join(f"{line}\n" for line, _ in shown)}
        else:
            found[path.name] = shown, {}
    for name in "", *subcommands():
        found[f"{name} --help"] = doc_commands.in_help(help_of(name)), {}
    found["send-pictures --help"] = doc_commands.in_help(run(sys.executable, SEND_PICTURES, "--help").stdout), {}
    return {name: (list(commands), files) for name, (commands, files) in found.items()}


def words_of(text):
    lexer = shlex.shlex(text.replace("\\\n", " "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    return list(lexer)


def programs_of(words):
    return {word for before, word in zip(["|", *words], words) if before in ("|", "||", "&&", ";", "(", "<(")}


def pattern_of(output):
    def of_line(line):  # the compiler chooses addresses, and the checkout the start of a path
        return re.sub("0x[0-9a-f]+", "0x[0-9a-f]+", re.escape(line)).replace(r"\.\.\./", ".*/") + "\n"
    return "".join(r"(?:.*\n)*" if line.strip() == "..." else of_line(line) for line in output.splitlines())


def shell(text, folder):
    return subprocess.Popen(["bash", "-o", "pipefail", "-c", text], cwd=folder, env=environment(), text=True,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            start_new_session=True)


def play_board(device, process, words, capture):
    """Acts as the board: sends one dump, waiting for the request if there is --send, then stops the recording."""
    def has(key):
        done = mtrace("capture", "info", capture, "--format=json", status=(0, 1))
        return process.poll() is not None or done.stdout and json.loads(done.stdout)[key]

    wait_until(lambda: has("live"), "the recording")
    if process.poll() is not None:
        return
    while "--send" in words and not device.read_line().startswith(b"trace save"):
        pass
    device.write(doc_files.firmware().log.read_bytes())
    if "--images" in words:
        wait_until(lambda: has("pictures"), "a picture")
    os.killpg(process.pid, signal.SIGTERM)


def execute(text, words, folder):
    """Returns the exit status and all that was printed."""
    capture = folder / words[words.index("-o") + 1] if words[:2] == ["mtrace", "record"] else None
    if capture:
        shutil.rmtree(capture, ignore_errors=True)
    with (Device(raw=True) as device, Server() as server,
          shell(re.sub(SERVER, server.path, text).replace(PORT, device.path), folder) as process):
        try:
            if PORT in words:
                play_board(device, process, words, capture)
            elif capture and re.search(SERVER, text):
                with server.accept() as connection:
                    play_board(connection, process, words, capture)
                    process.wait(PATIENCE_SECONDS)
            printed = process.communicate(timeout=PATIENCE_SECONDS)[0].replace(device.path, PORT)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    if capture and process.returncode == 0:
        assert report(capture)["events"] > 0, f"{text} recorded nothing"
    return process.returncode, printed


class Case(unittest.TestCase):
    maxDiff = None

    def check(self, command, folder):
        words = words_of(command.text)
        unknown = programs_of(words) - PROGRAMS | {word for word in words if word.startswith("/") and word != PORT}
        self.assertFalse(unknown, "teach this test the command, or give a reason in COMMANDS_NOT_RUN")
        need(*programs_of(words) - {"mtrace", *STAND_INS})
        # qemu-user does not support baud rates above 460,800.
        text = command.text.replace("--baud 921600", "--baud 460800") if EMULATED else command.text
        status, printed = execute(text, words, folder)
        said = re.search(r"# exits with (\d+)", command.text)
        self.assertEqual(status, int(said[1]) if said else 0, printed)
        if command.output is None:
            for message in re.findall(r"^mtrace: .*", printed, re.M):
                self.assertRegex(message, "|".join(HARMLESS), "the example draws a warning")
        elif not re.fullmatch(pattern_of(command.output), printed):
            self.assertEqual(command.output + "\n", printed)


class Examples(Case):
    def faults_of(self, commands, files):
        folder, faults = doc_files.fresh_folder(), []
        for file, text in files.items():
            (folder / file).write_text(text)
        for command in commands:
            try:
                if not any(re.match(pattern, command.text) for pattern in COMMANDS_NOT_RUN):
                    self.check(command, folder)
            except AssertionError as fault:
                faults.append((command, fault))
            except unittest.SkipTest as skip:  # the rest of the page may need what this command makes
                return [*faults, (command, skip)]
        return faults

    def test_every_command_does_what_its_page_shows(self):
        doc_files.originals()
        # Recordings mostly wait, so pages run in parallel.
        with ThreadPoolExecutor(4) as pool:
            results = {name: pool.submit(self.faults_of, *page) for name, page in pages().items() if page[0]}
        for name, result in results.items():
            for command, fault in result.result():
                with self.subTest(page=name, command=command.text):
                    raise fault

    def test_no_kind_of_page_is_overlooked(self):
        for name in "README.md", "fleets.md", "mtrace.1", "mtrace-query.1", " --help", "capture note --help":
            self.assertTrue(pages()[name][0], name)

    def test_every_exception_is_needed(self):
        shown = [command.text for commands, _ in pages().values() for command in commands]
        for pattern in COMMANDS_NOT_RUN:
            self.assertTrue(any(re.match(pattern, text) for text in shown), pattern)

    def test_every_option_in_a_sentence_exists(self):
        known = set(re.findall(r"--[\w-]+", "".join(map(help_of, subcommands()))))
        for path in markdown_pages():
            text = path.read_text()
            if path.name == "migrating.md":  # the first column of its tables has other tools' options
                text = re.sub(r"^\|[^|]*", "", text, flags=re.M)
            for found in doc_commands.BLOCK.finditer(text):
                if (found["inline"] or "").startswith(("--", *subcommands())):
                    self.assertFalse(set(re.findall(r"--[\w-]+", found["inline"])) - known, path.name)

    def test_links_lead_to_files_and_the_readme_lists_every_guide(self):
        for path in ROOT / "README.md", *ROOT.glob("share/doc/*.md"):
            for link in re.findall(r"\]\((?!https?:)([^)#]+)", path.read_text()):
                self.assertTrue((path.parent / link).exists(), f"{path.name}: {link}")
        for path in ROOT.glob("share/doc/*.md"):
            self.assertIn(f"(share/doc/{path.name})", (ROOT / "README.md").read_text())


class WrongPages(Case):
    def test_each_fault_fails(self):
        folder = doc_files.fresh_folder()
        for page, complaint in {"    touch made\n": "teach this test",
                                "```sh\nmtrace report trace.json | wc\n```\n": "teach this test",
                                "    mtrace record /dev/absent -o run\n": "teach this test",
                                "    mtrace report trace.json --exclude absent\n": "draws a warning",
                                "Try `mtrace report absent.log`.\n": "1 != 0",
                                "    mtrace report trace.json \\\n        --no-such-option\n": "2 != 0",
                                "    mtrace report trace.json  # exits with 3\n": "0 != 3",
                                "    $ mtrace report trace.json\n    Health: fine\n    ...\n": "Health: valid"}.items():
            (command,) = doc_commands.in_markdown("Title\n\n" + page, subcommands())
            with self.subTest(page), self.assertRaisesRegex(AssertionError, complaint):
                self.check(command, folder)
