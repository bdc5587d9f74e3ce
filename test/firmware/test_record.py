"""`record` drives the bare-metal example's shell, in QEMU, over a pseudo-terminal."""
import json
import re
import subprocess
import unittest

from live import record
from support import by_name, mtrace, need, report, saved, scratch
from target import BOARDS, EXAMPLES, build

DUMPS = 3


class Record(unittest.TestCase):
    def test_the_example_is_recorded_and_read_without_its_elf(self):
        need("qemu-system-arm")
        elf = build("stm32f4", plain=[EXAMPLES / "bare-metal" / "main.c"], traced=[EXAMPLES / "workload.c"])
        with subprocess.Popen([*BOARDS["stm32f4"].qemu, "-icount", "shift=3,sleep=off", "-display", "none",
                               "-monitor", "none", "-serial", "pty", "-kernel", elf],
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as qemu:
            try:
                port = next(found[0] for line in qemu.stdout if (found := re.search(r"/dev/pts/\d+", line)))
                recorder = record(port, "--send", "trace stop", "--send", "trace save uart", "--send", "trace start",
                                  "--every", "2s", "--dumps", DUMPS, "--elf", elf)
            finally:
                qemu.kill()
        from_log = report(saved(recorder.raw()), "--elf", elf, "--dump", "all")
        elf.unlink()
        info = recorder.info()
        self.assertEqual((info["state"], info["stopped_by"], info["outages"]), ("ready", "--dumps", 0))
        self.assertGreaterEqual(info["dumps"], DUMPS)
        self.assertIn(b"> trace start\n", recorder.raw())
        mtrace("capture", "verify", recorder.folder)

        output = scratch()
        mtrace("export", recorder.folder, "-o", output)
        document = json.loads((output / "trace.report.json").read_text())
        self.assertEqual((document["health"]["elf"], document["health"]["unresolved_addresses"]), ("match", 0))
        # A turn reads two channels. How many turns a dump holds depends on the emulator's speed.
        calls = {name: row["calls"] for name, row in by_name(document["spans"]).items()}
        self.assertEqual(calls, {row["name"]: row["calls"] for row in from_log["spans"]})
        self.assertAlmostEqual(calls["read_channel"], 2 * calls["control_step"], delta=2 * info["dumps"])
        self.assertRegex((output / "trace.folded").read_text(), r"control_step;.*read_channel")
