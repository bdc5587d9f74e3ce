"""`record` over TCP, from servers that the tests start on loopback; and a serial port's modem lines."""
import ctypes
import fcntl
import functools
import os
import random
import signal
import socket
import struct
import termios
import unittest

from live import Device, Recorder, Server, record
from support import DATA, ENVIRONMENT, ROOT, SHIPPED, mtrace, need, need_native, report, run, saved, scratch, skip

EVERY_BYTE = bytes(range(256)) + b"\r\0\xff\xff\xff\xfb\x01\xff\xfa" + random.Random(1).randbytes(200_000)
DUMP = (DATA / "ring-v1.log").read_bytes()
OFTEN = ("--checkpoint", "20ms")
QEMU_GREETING = bytes.fromhex("fffb01 fffb03 fffb00 fffd00")
SER2NET_GREETING = bytes.fromhex("fffb03 fffd03 fffb01 fffe01 fffd00 fffb00")
TIOCGEXCL = 0x80045440  # on x86, Arm and RISC-V
SO_ATTACH_FILTER = 26


@functools.cache
def shim():
    need("cc", "readelf")
    need_native("LD_PRELOAD")
    if "INTERP" not in run("readelf", "-l", SHIPPED).stdout:
        skip("a static mtrace does not heed LD_PRELOAD")
    library = scratch() / "link.so"
    run("cc", "-std=c11", "-D_GNU_SOURCE", "-shared", "-fPIC", ROOT / "test/shim/link.c", "-o", library, "-ldl")
    return library


class Shimmed(Recorder):
    def __init__(self, *arguments, hosts=""):
        self.link_log = saved("")
        super().__init__(*arguments, program=SHIPPED,
                         env=dict(ENVIRONMENT, LD_PRELOAD=str(shim()), LINK_LOG=str(self.link_log), LINK_HOSTS=hosts))

    def calls(self):
        return self.link_log.read_text().splitlines()


def recorded(sent, expected):
    """Returns a finished recorder whose server sent these bytes."""
    with Server() as server, Recorder(server.path, *OFTEN) as recorder, server.accept() as connection:
        connection.write(sent)
        recorder.wait_for(received_bytes=len(expected))
        assert recorder.interrupt().raw() == expected, "the bytes differ"
        return recorder


class Servers(unittest.TestCase):
    def test_every_byte_passes(self):
        recorder = recorded(EVERY_BYTE, EVERY_BYTE)
        self.assertEqual(recorder.info()["outages"], 0)
        self.assertNotIn("Telnet", recorder.said())

    def test_ipv6(self):
        try:
            server = Server("::1")
        except OSError:
            raise unittest.SkipTest("this machine has no IPv6 loopback")
        with server, Recorder(server.path, "--dumps", 1) as recorder, server.accept() as connection:
            connection.write(DUMP)
            self.assertEqual(recorder.finish().info()["source"], server.path)

    def test_each_address_of_a_name_is_tried(self):
        with Server() as server, socket.socket() as refusing:
            refusing.bind(("127.0.0.2", server.port))
            with (Shimmed(f"tcp://board.test:{server.port}", "--dumps", 1, hosts="127.0.0.2 127.0.0.1") as recorder,
                  server.accept() as connection):
                connection.write(DUMP)
                self.assertEqual(recorder.finish().calls(), ["lookup board.test"])
                self.assertNotIn("refused", recorder.said())

    def test_an_unknown_name_is_not_waited_for(self):
        with Shimmed("tcp://board.test:9090", "--wait", "1h") as recorder:
            self.assertIn("tcp://board.test:9090: cannot find the host", recorder.finish(1).said())

    def test_a_lookup_can_be_interrupted(self):
        with Shimmed("tcp://board.test:9090", "--wait", "1h", hosts="hang") as recorder:
            recorder.wait_until(recorder.calls, "the lookup")
            os.killpg(recorder.process.pid, signal.SIGINT)
            self.assertIn("interrupted before the server answered", recorder.finish(1).said())
            self.assertFalse(recorder.folder.exists())

    def test_a_late_server_is_no_outage(self):
        with Server(listening=False) as server, Recorder(server.path, "--wait", "1h", "--dumps", 1) as recorder:
            recorder.wait_until(lambda: "Connection refused; waiting up to" in recorder.said(), "the message")
            server.listen()
            with server.accept() as connection:
                connection.write(DUMP)
                self.assertEqual(recorder.finish().info()["outages"], 0)

    def test_a_server_that_never_starts(self):
        for wait in "0", "300ms":
            with self.subTest(wait), Server(listening=False) as server:
                recorder = record(server.path, "--wait", wait, status=1)
                self.assertIn(f"{server.path}: cannot connect: Connection refused", recorder.said())
                self.assertFalse(recorder.folder.exists())

    def test_a_closed_connection_is_one_outage_however_often_the_server_turns_us_away(self):
        with Server() as server, Recorder(server.path, *OFTEN) as recorder:
            for content in DUMP, b"", b"Port already in use\r\n", b"Device open failure: Value or file not found\r\n":
                with server.accept() as connection:
                    connection.write(content)
            with server.accept() as connection:
                connection.write(DUMP)
                recorder.wait_for(dumps=2)
                self.assertEqual(recorder.interrupt().raw(), DUMP * 2)
        self.assertEqual(report(recorder.folder)["health"]["outages"], 1)

    def test_a_refusal_is_quoted(self):
        with Server() as server, Recorder(server.path, "--wait", "0") as recorder:
            with server.accept() as connection:
                connection.write(b"Port already in use\r\n")
            self.assertIn('cannot connect: the server says "Port already in use"', recorder.finish(1).said())

    def test_a_peer_that_falls_silent_is_noticed(self):
        with Server() as server, Recorder(server.path, *OFTEN) as recorder, server.accept() as connection:
            connection.write(b"one\n")
            recorder.wait_for(received_bytes=4)
            # This filter drops every packet for the server's socket, as a pulled cable does.
            drop = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0))
            connection.socket.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER,
                                         struct.pack("HP", 1, ctypes.addressof(drop)))
            with server.accept() as second:
                second.write(b"two\n")
                recorder.wait_for(received_bytes=8)
                self.assertEqual(recorder.interrupt().info()["outages"], 1)

    def test_it_stops_during_an_outage(self):
        with Server() as server, Recorder(server.path, *OFTEN) as recorder:
            with server.accept() as connection:
                connection.write(b"one\n")
                server.socket.shutdown(socket.SHUT_RDWR)
            recorder.wait_for(outages=1)
            self.assertEqual(recorder.interrupt().raw(), b"one\n")

    def test_lines_are_sent_on_each_connection(self):
        with Server() as server, Recorder(server.path, "--send", "a", "--send", "b", "--every", "300ms"):
            for _ in range(2):
                with server.accept() as connection:
                    self.assertEqual([connection.read_line() for _ in range(4)], [b"a\r\n", b"b\r\n"] * 2)

    def test_wrong_addresses(self):
        for address, text in (
                ("tcp://board", "the port is missing"), ("tcp://board:", "the port is missing"),
                ("tcp://[::1]", "the port is missing"), ("tcp://:9090", "the host is missing"),
                ("tcp://board:0", "from 1 to 65535"), ("tcp://board:65536", "from 1 to 65535"),
                ("tcp://board:http", "from 1 to 65535"), ("tcp://board:9090,server", "from 1 to 65535"),
                ("tcp://::1:9090", "needs square brackets"), ("tcp://[::1:9090", "closing bracket"),
                ("tcp://[board]:9090", "IPv6 address is not valid"), ("tcp://127.1:9090", "IPv4 address is not valid"),
                ("tcp://me@board:9090", "name is not valid"), (f"tcp://{'a' * 256}:9090", "too long"),
                ("telnet://board:9090", "neither a file nor"), ("tcp:board:9090", "neither a file nor"),
                ("board:9090", "neither a file nor")):
            with self.subTest(address), Shimmed(address) as recorder:
                self.assertRegex(recorder.finish(2).said(), f"{text}.*; write tcp://HOST:PORT")
                self.assertEqual(recorder.calls(), [])

    def test_wrong_options_and_commands(self):
        with Server(listening=False) as server:
            for option in ("--baud", 9600), ("--dtr", "on"), ("--rts", "off"), ("--no-hangup",), ("--exclusive",):
                self.assertIn(f"{option[0]} is for a serial port", record(server.path, *option, status=2).said())
            for command in ("report",), ("decode",), ("export",), ("diff", saved(DUMP)):
                with self.subTest(command):
                    self.assertIn(f"run 'mtrace record {server.path} -o DIR'",
                                  mtrace(*command, server.path, status=2).stderr)
        self.assertIn("--wait is for a TCP server", record(saved(DUMP), "--wait", "1s", status=2).said())


class Telnet(unittest.TestCase):
    def test_ser2net_escapes_its_data(self):
        recorder = recorded(SER2NET_GREETING + EVERY_BYTE.replace(b"\xff", b"\xff\xff"), EVERY_BYTE)
        self.assertEqual(recorder.said().count("Telnet"), 1)

    def test_qemu_does_not(self):
        self.assertIn("speaks Telnet", recorded(QEMU_GREETING + EVERY_BYTE, EVERY_BYTE).said())

    def test_a_server_that_may_damage_data_draws_a_warning(self):
        self.assertIn("refuses binary mode", recorded(b"\xff\xfb\x03\xff\xfc\x00a\r\0b", b"a\rb").said())
        self.assertIn("does not escape its data", recorded(b"\xff\xfb\x03a\xffb", b"a\xffb").said())

    def test_answers_and_sent_lines(self):
        with (Server() as server, Recorder(server.path, "--send", os.fsdecode(b"a\xff")),
              server.accept() as connection):
            connection.write(bytes.fromhex("fffd2c"))  # DO the option of RFC 2217
            self.assertEqual(connection.read_line(), bytes.fromhex("fffc2c fffd00") + b"a\xff\xff\r\n")


def hangs_up(device):
    return bool(termios.tcgetattr(device.near)[2] & termios.HUPCL)


def is_exclusive(device):
    return fcntl.ioctl(device.near, TIOCGEXCL, bytes(4)) != bytes(4)


def port():
    """Returns a Device that is set to hang up on close, as a real port is."""
    device = Device(raw=True)
    settings = termios.tcgetattr(device.near)
    settings[2] |= termios.HUPCL
    termios.tcsetattr(device.near, termios.TCSANOW, settings)
    return device


class ModemLines(unittest.TestCase):
    def test_rts_is_never_on_alone_on_the_way(self):
        for options, calls in (("", []), ("--dtr off", ["DTR off"]), ("--rts on --dtr default", ["RTS on"]),
                               ("--dtr off --rts off", ["RTS off", "DTR off"]),
                               ("--rts on --dtr on", ["DTR on", "RTS on"]),
                               ("--dtr on --rts off", ["RTS off", "DTR on"])):
            with (self.subTest(options), port() as device,
                  Shimmed(device.path, "--duration", "1ms", *options.split()) as recorder):
                self.assertEqual(recorder.finish().calls(), calls)
                self.assertTrue(hangs_up(device))

    def test_the_options_apply_again_after_an_outage(self):
        link = scratch() / "ttyUSB0"
        first = port()
        link.symlink_to(first.path)
        with Shimmed(link, "--dtr", "off", "--no-hangup", "--exclusive", *OFTEN) as recorder, port() as second:
            with first:
                recorder.wait_until(lambda: is_exclusive(first), "exclusive mode")
                self.assertFalse(hangs_up(first))
                link.unlink()
            recorder.wait_for(outages=1)
            link.symlink_to(second.path)
            recorder.wait_until(lambda: is_exclusive(second), "exclusive mode")
            self.assertEqual(recorder.interrupt().calls(), ["DTR off", "exclusive on", "exclusive off"] * 2)
            self.assertEqual((hangs_up(second), is_exclusive(second)), (False, False))

    def test_a_refused_recorder_leaves_the_port_exclusive(self):
        need_native("TIOCGEXCL")
        with port() as device, Recorder(device.path, "--exclusive") as first:
            first.wait_until(lambda: is_exclusive(device), "exclusive mode")
            self.assertIn("another program has", record(device.path, "--exclusive", status=1).said())
            self.assertTrue(is_exclusive(device))

    def test_a_port_without_lines(self):
        with port() as device:
            self.assertIn("cannot set RTS: the port has no such line; leave out --rts",
                          record(device.path, "--rts", "off", status=1).said())
