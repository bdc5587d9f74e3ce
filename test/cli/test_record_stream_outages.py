"""Which closed connections damage the capture of a stream, and how its events are counted."""
import unittest

from live import Recorder, Server
from support import mtrace, report
from test_capture_streams import stream


class Outages(unittest.TestCase):
    def setUp(self):
        self.recording = stream(200, FORM="RAM_TRACE_TEXT")
        self.lines = self.recording.log.read_bytes().splitlines(keepends=True)

    def check(self, parts, outages):
        """Sends each part over a connection of its own."""
        with Server() as server, Recorder(server.path, "--elf", self.recording.elf, "--checkpoint=20ms") as recorder:
            sent = 0
            for count, part in enumerate(parts, 1):
                with server.accept() as connection:
                    connection.write(b"".join(part))
                    sent += sum(map(len, part))
                    recorder.wait_for(received_bytes=sent)
                recorder.wait_until(lambda: recorder.said().count("lost at") >= count, "the loss")
            self.assertEqual(recorder.interrupt().info()["outages"], outages)
        self.assertEqual([note["kind"] for note in report(recorder.folder).get("annotations", [])],
                         ["outage"] * outages)
        return recorder.folder

    def test_a_close_after_the_end_is_no_damage(self):
        mtrace("report", self.check([self.lines], 0), "--strict")

    def test_nor_is_one_that_loses_no_block(self):
        mtrace("report", self.check([self.lines[:20], self.lines[20:]], 0), "--strict")

    def test_one_that_loses_blocks_counts(self):
        folder = self.check([self.lines[:20], self.lines[23:]], 1)
        self.assertIn(f"about {report(*self.recording.args)['events']:,} events sent",
                      mtrace("capture", "info", folder).stdout)

    def test_one_before_the_end_counts(self):
        self.check([self.lines[:20]], 1)

    def test_one_between_streams_counts(self):
        self.check([self.lines, self.lines], 1)
