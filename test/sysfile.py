"""Writes raw .sys captures, from the layout in mtrace-hitrace(1)."""
import struct
from collections import namedtuple

PAGE = 4096
# `lost` events were dropped before this one; True where the page does not say how many.
Event = namedtuple("Event", "ts_ns cpu payload lost", defaults=(0,))


def format_block(name, number, fields, print_fmt):
    """`fields` are (declaration, size, signed), laid out one after another from offset 8."""
    common = [("unsigned short common_type", 2, 0), ("unsigned char common_flags", 1, 0),
              ("unsigned char common_preempt_count", 1, 0), ("int common_pid", 4, 1)]
    lines, offset = [f"name: {name}", f"ID: {number}", "format:"], 0
    for declaration, size, signed in common + list(fields):
        lines.append(f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};")
        offset += size
    return "\n".join(lines) + f"\n\nprint fmt: {print_fmt}\n"


def payload(number, pid, body=b"", flags=0, preempt_count=0):
    return struct.pack("<HBBi", number, flags, preempt_count, pid) + body


def _padded(data):
    return data + bytes(-len(data) % 4)


def _hongmeng_event(event, page_ns, _):
    if event.ts_ns - page_ns < 2 ** 32:
        return struct.pack("<IH", event.ts_ns - page_ns, len(event.payload)) + _padded(event.payload)
    return bytes(PAGE)


def _linux_event(event, _, last_ns):
    delta, data, extend = event.ts_ns - last_ns, _padded(event.payload), b""
    if delta >= 2 ** 27:
        delta, extend = 0, struct.pack("<II", 30 | delta % 2 ** 27 << 5, delta >> 27)
    if len(data) <= 112:
        return extend + struct.pack("<I", len(data) // 4 | delta << 5) + data
    return extend + struct.pack("<II", delta << 5, len(data) + 4) + data


def pages(events, word_size=None, size=PAGE):
    """One CPU's pages: Linux's with a word size, HongMeng's without."""
    encode, groups = _linux_event if word_size else _hongmeng_event, []
    for at, event in enumerate(events):
        data = encode(event, groups[-1][0].ts_ns, events[at - 1].ts_ns) if groups else b""
        if not groups or event.lost or len(groups[-1][1]) + len(data) > size - 32:
            groups.append([event, b""])
            data = encode(event, event.ts_ns, event.ts_ns)
        groups[-1][1] += data
    for first, data in groups:
        if word_size:
            stored = first.lost is not True and first.lost > 0
            commit = len(data) | bool(first.lost) << 31 | stored << 30
            head = commit.to_bytes(word_size, "little")
            data += int(first.lost).to_bytes(word_size, "little")
        else:
            head = struct.pack("<QB", 4046, first.cpu)
        yield (struct.pack("<Q", first.ts_ns) + head + data).ljust(size, b"\0")


def segment(kind, content):
    data = content.encode() if isinstance(content, str) else content
    return struct.pack("<B3sI", kind, b"\xa5\x5a\xff", len(data)) + data


def capture(formats, events, tasks=(), word_size=None, header_page=True, extra=b""):
    """`tasks` are (tid, tgid, name); `extra` is further segments. Events keep their order."""
    parts = [struct.pack("<HBxHxxI", 0xDF49, 0 if word_size else 1, 1, 8), segment(1, formats)]
    for cpu in sorted({event.cpu for event in events}):
        content = b"".join(pages([event for event in events if event.cpu == cpu], word_size))
        parts.append(segment(4 + (cpu if word_size else 0), content))
    parts.append(segment(2, "".join(f"{tid} {name}\n" for tid, _, name in tasks)))
    parts.append(segment(3, "".join(f"{tid} {tgid}\n" for tid, tgid, _ in tasks)))
    if word_size and header_page:
        parts.append(segment(30, f"\tfield: local_t commit;\toffset:8;\tsize:{word_size};\tsigned:1;\n"))
    return b"".join(parts) + extra
