"""Writes perf.data files, by Linux's perf_event.h and tools/perf/Documentation/perf.data-file-format.txt."""
import struct
from collections import namedtuple

IP, TID, TIME, ADDR, READ, CHAIN, ID, CPU, PERIOD, STREAM, RAW, BRANCHES, REGISTERS, STACK = (1 << n for n in range(14))
IDENTIFIER, SERVERS = 1 << 16, 1 << 31
USUAL = IP | TID | TIME | CHAIN | ID | CPU | PERIOD
KERNEL, USER = 2 ** 64 - 128, 2 ** 64 - 512
HARDWARE, SOFTWARE, TRACEPOINT = range(3)
PID = 10
HIPERF = {192: bytes(4)}  # its list of symbol files, empty


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def counted(values):
    return words(len(values), *values)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def record(kind, body, misc=2):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class Event(namedtuple("Event", "name id type config fields period id_all read_format branch_type",
                       defaults=("cpu-clock", 1, SOFTWARE, 0, USUAL, 1, True, 0, 0))):
    """An event, which writes its own records."""

    def attr(self):
        return struct.pack("<IIQQQQQ24xQQ40x", self.type, 128, self.config, self.period, self.fields, self.read_format,
                           self.id_all << 18, self.branch_type, 0b111)

    def _fields(self, *pairs):
        return b"".join(value for bit, value in pairs if self.fields & bit)

    def sample(self, time, chain=(), period=1, tid=PID, pid=PID, ip=None, cpu=0, read=b"", raw=bytes(4), branches=(),
               servers=(), stack=b"", tail=b"", misc=2):
        ip = next((address for address in chain if address < USER), 0) if ip is None else ip
        return record(9, self._fields(
            (IDENTIFIER, words(self.id)), (IP, words(ip)), (TID, struct.pack("<II", pid, tid)), (TIME, words(time)),
            (ADDR, words(7)), (ID, words(self.id)), (STREAM, words(99)), (CPU, words(cpu)), (PERIOD, words(period)),
            (READ, read), (CHAIN, counted(chain)), (RAW, struct.pack("<I", len(raw)) + raw),
            (BRANCHES, words(len(branches)) + b"".join(words(*branch, 0) for branch in branches)),
            (REGISTERS, words(2, 11, 12, 13)), (SERVERS, counted(servers)),
            (STACK, words(len(stack)) + (stack and stack + words(len(stack))))) + tail, misc)

    def other(self, kind, body, time=0, tid=PID, pid=PID, misc=2):
        ending = self._fields((TID, struct.pack("<II", pid, tid)), (TIME, words(time)), (ID, words(self.id)),
                              (STREAM, words(99)), (CPU, words(0)), (IDENTIFIER, words(self.id)))
        return record(kind, body + (ending if self.id_all else b""), misc)

    def comm(self, name, time=0, tid=PID, pid=PID):
        return self.other(3, struct.pack("<II", pid, tid) + padded(name), time, tid, pid)

    def map(self, path, start, size=0x1000, offset=0, time=0, pid=PID):
        return self.other(10, struct.pack("<IIQQQ24xII", pid, pid, start, size, offset, 5, 2) + padded(path), time,
                          pid, pid)

    def fork(self, tid, time, pid=PID, parent=PID, kind=7):
        return self.other(kind, struct.pack("<IIIIQ", pid, parent, tid, parent, time), time, tid, pid)


def descriptions(events):
    return struct.pack("<II", len(events), 128) + b"".join(
        event.attr() + struct.pack("<II", 1, len(padded(event.name))) + padded(event.name) + words(event.id)
        for event in events)


def meta_info(**values):
    """simpleperf's feature."""
    return {129: "".join(f"{key}\0{value}\0" for key, value in values.items()).encode()}


def file(events, *records, features=None, finished=True):
    features = dict(sorted({12: descriptions(events), **(features or {})}.items()))
    data = b"".join(records)
    ids = words(*(event.id for event in events))
    attrs = b"".join(event.attr() + words(104 + 8 * at, 8) for at, event in enumerate(events))
    start = 104 + len(ids) + len(attrs)
    head = b"PERFILE2" + words(104, 144, 104 + len(ids), len(attrs), start, len(data) * finished, 0, 0)
    head += sum(1 << bit for bit in features).to_bytes(32, "little")
    table, offset = b"", start + len(data) + 16 * len(features)
    for section in features.values():
        table += words(offset, len(section))
        offset += len(section)
    return head + ids + attrs + data + (table + b"".join(features.values()) if finished else b"")


def pipe(events, *records):
    return b"".join([b"PERFILE2", words(16), *(record(64, event.attr() + words(event.id)) for event in events),
                     record(80, words(12) + descriptions(events)), *records])


def stack_table(stacks, bits=23, pid=PID):
    """Returns hiperf's table for --dedup_stack, and the word that ends a sample of each stack."""
    nodes, ids = [], []
    for stack in stacks:
        outer = 0
        for address in reversed(stack):
            node = address % 2 ** 40 | outer << 40 | address >> 63 << 40 + bits
            nodes.append(struct.pack("<IQ", 3 * len(nodes) + 3, node))
            outer = 3 * len(nodes)
        ids.append(words(outer | len(stack) << bits))
    return struct.pack("<IIII", 1, pid, 1 << 22, len(nodes)) + b"".join(nodes), ids


def compressed(data, size, kind=81):
    """Returns records with pieces of one zstd stream, whose blocks are stored as they are (RFC 8878)."""
    blocks = (data[at:at + 1000] for at in range(0, len(data), 1000))
    stream = b"\x28\xb5\x2f\xfd\x00\x38" + b"".join((len(block) << 3).to_bytes(3, "little") + block for block in blocks)
    pieces = (stream[at:at + size] for at in range(0, len(stream), size))
    return b"".join(record(kind, piece if kind == 81 else words(len(piece)) + piece + bytes(-len(piece) % 8))
                    for piece in pieces)
