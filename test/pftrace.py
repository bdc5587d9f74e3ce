"""Writes Perfetto's packets and track events, with the field numbers of its schema."""
import struct
import zlib

from proto_ftrace import bundle, message, perfetto_event
from summary import varint

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
MONOTONIC, BOOT = 3, 6
CLEARED, NEEDS_STATE, AFTER_LOSS = (13, 1), (13, 2), (42, 1)


def packet(*fields, sequence=1):
    return message((1, message((10, sequence), *fields)))


def deflated(*packets):
    return message((1, message((50, zlib.compress(b"".join(packets))))))


def real(number, value):
    return varint(number << 3 | 1) + struct.pack("<d", value)


def flow(number, identity):
    return varint(number << 3 | 1) + struct.pack("<Q", identity)


def track(uuid, *fields):
    return packet((60, message((1, uuid), *fields)))


def process(uuid, pid, name):
    return track(uuid, (3, message((1, pid), (6, name))))


def thread(uuid, pid, tid, name):
    return track(uuid, (4, message((1, pid), (2, tid), (5, name))))


def event(ns, kind, uuid=None, name=None, *fields, raw=b"", outer=(), sequence=1):
    """A name that is a number is interned. `outer` has further fields of the packet."""
    body = [(9, kind)] * bool(kind) + [(11, uuid)] * (uuid is not None)
    body += [(10 if isinstance(name, int) else 23, name)] * (name is not None)
    return packet((8, ns), (11, message(*body, *fields) + raw), *outer, sequence=sequence)


def legacy(ns, phase, uuid, name, *fields):
    return event(ns, 0, uuid, name, (22, "cat"), (6, message((2, ord(phase)), *fields)))


def interned(table, *texts):
    return 12, message(*((table, message((1, iid), (2, text))) for iid, text in enumerate(texts, 1)))


def snapshot(*clocks, primary=None):
    """A clock is its id and value, and perhaps whether it is incremental and its unit."""
    return 6, message(*((1, message(*enumerate(clock, 1))) for clock in clocks), *[(2, primary)] * bool(primary))


def defaults(uuid, clock=None):
    return 59, message((11, message((11, uuid))), *[(58, clock)] * bool(clock))


def switch(ns, previous, state, following):
    return perfetto_event(ns, 4, [f"t{previous}", previous, 120, state, f"t{following}", following, 120], tid=previous)


def mark(ns, text, tid=11):
    return perfetto_event(ns, 3, {2: text + "\n"}, tid=tid)


APP = [process(1, 10, "app"), thread(2, 10, 11, "a thread with a long name"), thread(3, 10, 12, "worker")]
ANNOTATIONS = [(4, message((10, "count"), (4, -3))), (4, message((10, "ratio")) + real(5, 0.5)),
               (4, message((10, "on"), (2, 1))), (4, message((10, "at"), (7, 0xab))),
               (4, message((10, "big"), (3, 2**64 - 1))),
               (4, message((10, "o"), (11, message((10, "k"), (12, message((6, "x"))), (12, message((4, 7))))))),
               (4, message((10, "old"), (8, message((1, 1), (2, "a"), (2, "b"), (3, message((5, 1))),
                                                    (3, message((1, 2), (4, message((8, "y")))))))))]
SAMPLES = {
    "slices": [
        *APP, track(4, (5, 1), (2, "network")), track(5, (5, 1)), track(6, (5, 1)),
        track(7, (5, 1), (2, "bytes"), (8, message((4, 10), (5, 1)))), track(8, (5, 1), (2, "load"), (8, b"")),
        event(2000, BEGIN, 2, "inner", (22, "a"), (22, "b"), *ANNOTATIONS, raw=flow(47, 9), sequence=2),
        event(3000, END, 2, sequence=2), event(1000, BEGIN, 2, "outer"), event(9000, END, 2),
        event(4000, BEGIN, 3, "job", raw=flow(48, 9)), event(4500, INSTANT, 3, "tick"), event(6000, END, 3),
        event(1500, BEGIN, 4, "fetch"), event(9500, END, 4),
        event(2000, BEGIN, 5, "load page"), event(2100, END, 5), event(2200, BEGIN, 6, "load page"),
        event(2500, END, 6), event(1100, COUNTER, 7, None, (30, 4)), event(1200, COUNTER, 7, None, (30, 1)),
        event(1300, COUNTER, 8, raw=real(44, 0.25))],
    "clocks": [
        *APP, packet(snapshot((MONOTONIC, 1_000_000), (BOOT, 5_000_000), primary=BOOT)),
        packet(snapshot((MONOTONIC, 2_000_000), (BOOT, 9_000_000))),
        packet(CLEARED, defaults(2, clock=64), snapshot((MONOTONIC, 1_000_000), (64, 1000, 1, 1000)),
               interned(2, "first", "second")),
        event(10, BEGIN, None, 1, outer=[NEEDS_STATE]),
        event(1_015_000, INSTANT, None, 2, outer=[NEEDS_STATE, (58, MONOTONIC)]),
        event(20, END, outer=[NEEDS_STATE]), event(1000, BEGIN, None, 2, outer=[NEEDS_STATE]),
        event(5, END, outer=[NEEDS_STATE]),
        packet(CLEARED, defaults(3), interned(2, "other"), sequence=2),
        event(5_000_000, BEGIN, None, 1, outer=[NEEDS_STATE], sequence=2),
        event(5_000_700, END, outer=[NEEDS_STATE], sequence=2)],
    "legacy": [
        *APP, legacy(1000, "X", 2, "whole", (3, 8)), legacy(2000, "B", 2, "pair"), legacy(3000, "E", 2, "pair"),
        legacy(4000, "b", 2, "async", (6, 7)), legacy(8000, "e", 3, "async", (6, 7)),
        legacy(5000, "X", 2, "elsewhere", (3, 2), (19, 13)), legacy(5000, "I", 2, "mark")],
    "loss": [
        *APP, packet(AFTER_LOSS, sequence=2), packet(CLEARED, interned(2, "outer", "inner")),
        event(1000, BEGIN, 2, 1, outer=[NEEDS_STATE]), event(2000, BEGIN, 2, 2, outer=[NEEDS_STATE]),
        event(2500, END, 2, outer=[NEEDS_STATE]),
        event(5000, BEGIN, 2, 2, outer=[NEEDS_STATE, AFTER_LOSS]), event(5500, END, 2, outer=[NEEDS_STATE]),
        event(7000, BEGIN, 2, 1, outer=[(13, 3), interned(2, "later")]), event(7400, END, 2, outer=[NEEDS_STATE]),
        event(8000, END, 2, outer=[NEEDS_STATE])],
    "mixed": [
        *APP, packet(snapshot((MONOTONIC, 1000), (BOOT, 101_000), primary=BOOT)),
        packet(bundle(0, switch(101_000, 0, 0, 11), mark(102_000, "B|10|marked"), switch(104_000, 11, 1, 0),
                      switch(107_000, 0, 0, 11), mark(109_000, "E|10"), switch(110_000, 11, 1, 0)), sequence=3),
        event(3000, BEGIN, 2, "traced", outer=[(58, MONOTONIC)]), event(8000, END, 2, outer=[(58, MONOTONIC)]),
        packet((39, b"")), packet((39, b"")), packet((900, b""))],
}
