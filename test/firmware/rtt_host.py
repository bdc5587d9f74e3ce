"""What a debug probe does to read RTT, on the memory of an STM32F4 that runs in QEMU."""
import socket
import struct
import time

from live import PATIENCE_SECONDS
from target import Emulator

ID = b"SEGGER RTT".ljust(16, b"\0")
RAM, RAM_BYTES = 0x20000000, 128 * 1024
FLASH, FLASH_BYTES = 0x08000000, 64 * 1024


class Probe(Emulator):
    """Reads and writes memory while the firmware runs, through QEMU's qtest protocol."""

    def __init__(self, elf):
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.settimeout(PATIENCE_SECONDS)
            super().__init__("stm32f4", elf, ("-accel", "tcg", "-qtest-log", "none",
                                              "-qtest", f"tcp:127.0.0.1:{server.getsockname()[1]},nodelay=on"))
            with server.accept()[0] as connection:
                connection.settimeout(PATIENCE_SECONDS)
                self.channel = connection.makefile("rw")

    def __exit__(self, *_):
        super().__exit__()
        self.channel.close()

    def ask(self, command):
        print(command, file=self.channel, flush=True)
        answer = self.channel.readline()
        assert answer.startswith("OK"), f"{command}: {answer}"
        return answer[len("OK 0x"):]

    def read(self, address, size):
        return bytes.fromhex(self.ask(f"read {address} {size}")) if size else b""

    def word(self, address):
        return int(self.ask(f"readl {address}"), 16)

    def find_control_block(self):
        self._wait(lambda: ID in self.read(RAM, RAM_BYTES), "RTT control block")
        return RAM + self.read(RAM, RAM_BYTES).index(ID)

    def read_channel_until(self, text):
        """Returns all that up channel 0 carried until the firmware printed `text` to the UART.

        The ID is followed by the numbers of up and down channels, and then by six words for each
        channel: name, buffer, size, write offset, read offset and flags."""
        channel = self.find_control_block() + len(ID) + 8
        buffer, size = struct.unpack("<4x2I", self.read(channel, 12))
        received = bytearray()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            finished = text.encode() in self.log.read_bytes()
            write, read = self.word(channel + 12), self.word(channel + 16)
            assert write < size and read < size
            if write != read:
                end = write if write > read else size
                received += self.read(buffer + read, end - read)
                self.ask(f"writel {channel + 16} {end % size}")
            elif finished:
                return bytes(received)
            else:
                time.sleep(0.001)
        raise AssertionError(f"no {text!r}; the log ends {self.log.read_bytes()[-500:]}")
