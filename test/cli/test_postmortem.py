"""The command `postmortem` on the example that crashes. Expected values come from the example's source."""
import csv
import functools
import gzip
import io
import json
import shutil
import unittest

import faults
from scripted import FIRMWARE
from support import json_lines, mtrace, need, run, saved, scratch

EXAMPLE = FIRMWARE / "examples" / "crash"
STACK = ["store_word", "settings_write", "handle_packet", "poll_radio", "main", "Reset_Handler"]


@functools.cache
def example(*options):
    need("cmake", "arm-none-eabi-gcc", "qemu-system-arm")
    folder = scratch()
    run(EXAMPLE.parent / "run-in-qemu", "crash", folder, *options)
    return folder / "serial.log", folder / "fw.elf"


def explain(*arguments, **options):
    return json_lines("postmortem", *arguments, "--format=json", **options)


def functions(thread):
    return [frame["function"] for frame in thread["frames"]]


class Story(unittest.TestCase):
    def setUp(self):
        self.log, self.elf = example()

    def test_the_fault_the_stack_and_the_last_calls(self):
        [answer] = explain(self.log, "--elf", self.elf, "--last=3", "--print=config.gain")
        symbols = run("arm-none-eabi-nm", self.elf).stdout.splitlines()
        config = next(line for line in symbols if line.endswith(" config"))
        self.assertEqual(answer["schema"], "mtrace-postmortem/1")
        self.assertEqual((answer["fault"]["reason"], answer["fault"]["access"], answer["fault"]["address"]),
                         ("precise bus error", "write", hex(int(config.split()[0], 16) + 4 * 0x04000000)))
        self.assertEqual(functions(answer["threads"][0]), STACK)
        self.assertEqual(answer["values"][0]["value"], 4)
        self.assertEqual([(event["kind"], event["name"]) for event in answer["last_events"]],
                         [("begin", "handle_packet"), ("begin", "is_intact"), ("end", "is_intact")])

    def test_source_lines_mark_the_line_that_faulted(self):
        text = mtrace("postmortem", self.log, "--elf", self.elf, "--source-dir", EXAMPLE).stdout
        self.assertRegex(text, r"> +\d+ \| +\*address = value;")

    def test_csv_has_the_same_frames(self):
        text = mtrace("postmortem", self.log, "--elf", self.elf, "--format=csv").stdout
        self.assertEqual([row["function"] for row in csv.DictReader(io.StringIO(text))], STACK)

    def test_a_pipe_and_the_forms_in_which_people_save_a_log(self):
        expected = mtrace("postmortem", self.log, "--elf", self.elf).stdout
        text = self.log.read_text()
        for data in (text.encode(), gzip.compress(text.encode()), text.replace("\n", "\r\n").encode("utf-16"),
                     "".join(f"[12:00:01.5] {line}\n" for line in text.splitlines()).encode()):
            self.assertEqual(mtrace("postmortem", "--elf", self.elf, stdin=data).stdout, expected)

    def test_a_capture_is_read_as_its_log(self):
        capture = scratch() / "run"
        mtrace("record", self.log, "--elf", self.elf, "-o", capture)
        self.assertEqual(functions(explain(capture, "--elf", self.elf)[0]["threads"][0]), STACK)

    def test_the_last_events_are_the_crashs_although_an_ordinary_dump_follows(self):
        later = (FIRMWARE.parent / "test" / "data" / "ring-v1.log").read_bytes()
        [answer] = explain(saved(self.log.read_bytes() + later), "--elf", self.elf, "--last=1")
        self.assertEqual(answer["last_events"][0]["name"], "is_intact")

    def test_a_printout_without_fault_registers_is_still_a_fault(self):
        symbols = run("arm-none-eabi-nm", self.elf).stdout.splitlines()
        pc = next(line.split()[0] for line in symbols if line.endswith(" settings_write"))
        [answer] = explain("--elf", self.elf, stdin=f"r0: 0x00000001\nr1: 0x00000002\nxpsr: 0x01000000\npc: 0x{pc}\n")
        self.assertEqual(answer["fault"]["reason"], "unspecified fatal error")

    def test_zephyrs_handler_of_fatal_errors_is_a_fault(self):
        firmware = faults.build()
        [crash] = faults.cause(firmware, [faults.Case("assert")])
        renamed = saved(firmware.path.read_bytes().replace(b"assert_failed", b"z_fatal_error"))
        self.assertIn("fatal error in check_sample", explain(crash.core, "--elf", renamed)[0]["fault"]["text"])

    def test_without_an_elf_file_the_remedy_is_named(self):
        self.assertIn("--elf", mtrace("postmortem", self.log, status=2).stderr)


class Several(unittest.TestCase):
    def test_groups_span_builds_and_skip_the_elf_files(self):
        builds = example(), example("-DCMAKE_BUILD_TYPE=MinSizeRel")
        folder = scratch()
        for number, (log, elf) in enumerate(builds):
            shutil.copy(log, folder / f"{number}.log")
            shutil.copy(elf, folder / f"{number}.elf")
        [group] = explain(folder, "--group", *(f"--elf={elf}" for _, elf in builds))
        self.assertEqual((group["count"], group["functions"], group["message"]), (2, STACK[:3], "precise bus error"))

    def test_different_faults_are_different_groups(self):
        firmware = faults.build()
        cases = [faults.Case("bad_store"), faults.Case("assert"), faults.Case("bad_store", on_task_stack=True)]
        cores = [crash.core for crash in faults.cause(firmware, cases)]
        groups = explain(*cores, "--elf", firmware.path, "--group")
        self.assertEqual([group["members"] for group in groups], [[str(cores[0]), str(cores[2])], [str(cores[1])]])

    def test_an_input_that_cannot_be_read_does_not_stop_the_others(self):
        log, elf = example()
        done = mtrace("postmortem", saved(b"", "empty.log"), log, "--elf", elf, "--format=json", status=1)
        self.assertEqual(json.loads(done.stdout)["input"], str(log))
        self.assertRegex(done.stderr, r"empty.log: .*empty(.|\n)*1 of 2 inputs")
