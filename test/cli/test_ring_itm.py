"""Captures of the SWO pin. The packets are built as the Armv7-M Architecture Reference Manual gives them."""
import random
import unittest

import live
from scripted import EXPECTED, WORKLOAD, record, workload
from support import mtrace, report, saved

SYNC = bytes(5) + b"\x80"
OTHER_PACKETS = [
    SYNC, b"\x70",                                     # overflow
    b"\x30", b"\xC0\x0B", b"\xD0\x8B\x8B\x8B\x0B",     # local timestamps
    b"\x94\x8B\x0B", b"\xB4\x8B\x8B\x8B\x8B\x8B\x03",  # global timestamps
    b"\x08", b"\x8C\x8B\x0B",                          # extensions
    b"\x05\x0B", b"\x0E\x0B\x10", b"\x17\x0B\x0B\x00\x08",  # DWT: counter, exception, PC sample
    b"\x11R", b"\x13RTRA", b"\xF2\xB7R",               # ports 2 and 30
]


def packets(data, port=1, sizes=(4,), seed=None):
    """With a seed, other packets come between those of the port."""
    chance = random.Random(seed or 0)
    result, at = [], 0
    while at < len(data):
        size = chance.choice(sizes)
        size = size if at + size <= len(data) else 1
        result.append(bytes([port << 3 | min(size, 3)]) + data[at:at + size])
        at += size
        while seed and chance.random() < 0.4:
            result.append(chance.choice(OTHER_PACKETS))
    return b"".join(result)


def binary():
    return record(WORKLOAD + "void scenario(void) { loop(); ram_trace_stop(); ram_trace_export_binary(print, NULL); }")


def calls(document):
    return {row["name"]: (row["calls"], row["total_ns"]) for row in document["spans"]}


class Swo(unittest.TestCase):
    WHOLE = {name: (row.calls, row.total_ns) for name, row in EXPECTED.items()}

    def test_any_port_packet_size_and_company(self):
        for recording in (workload(), binary()):
            for seed, (port, sizes) in enumerate([(1, (4,)), (0, (1,)), (31, (1, 2, 4)), (15, (4,)), (4, (2,))]):
                with self.subTest(port=port):
                    # The capture begins inside a packet.
                    capture = b"\x0B\xC0\x8B"[:seed] + packets(recording.log.read_bytes(), port, sizes, seed)
                    document = report("--elf", recording.elf, "--strict", stdin=capture)
                    self.assertEqual(calls(document), self.WHOLE)

    def test_a_lost_byte_costs_one_block(self):
        for recording in (workload(), binary()):
            capture = packets(recording.log.read_bytes())
            middle = len(capture) // 10 * 5
            plain = recording.log.read_bytes()
            expected = report("--elf", recording.elf, stdin=plain[:middle // 5 * 4] + plain[middle // 5 * 4 + 4:])
            document = report("--elf", recording.elf, stdin=capture[:middle] + capture[middle + 1:])
            self.assertEqual(calls(document), calls(expected))
            self.assertEqual(document["health"]["bad_blocks"], 1)

    def test_record_stores_what_the_port_carried(self):
        recording = binary()
        dump = recording.log.read_bytes()
        idle = b"\x17\x52\x0B\x00\x08" * 100_000  # PC samples, for longer than a file is searched
        with live.Device() as device, live.Recorder(device.path, "--elf", recording.elf, "--dumps", 1) as recorder:
            recorder.wait_for(received_bytes=0)
            device.write(idle + packets(dump, seed=1).rstrip(b"\0"))
            recorder.finish()
        self.assertTrue(recorder.raw().endswith(dump))
        self.assertEqual(calls(report(recorder.folder, "--strict")), self.WHOLE)

    def test_packets_without_a_trace(self):
        done = mtrace("report", saved(packets(b"RTRACE:0:is not a block\n" * 50)), status=1)
        self.assertIn("input", done.stderr)
