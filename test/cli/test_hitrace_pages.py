"""Linux ring buffer pages with every kind of entry, against libtraceevent's kbuffer."""
import ctypes
import random
import struct
import unittest

import sysfile
from support import json_lines, report, saved, skip

PADDING, TIME_EXTEND, TIME_STAMP = 29, 30, 31
FORMATS = sysfile.format_block("e", 7, [("unsigned int n", 4, 0)], '"%u", REC->n')


def head(kind, delta, *words):
    return struct.pack(f"<{1 + len(words)}I", kind | delta % 2 ** 27 << 5, *words)


def entry(choose, now_ns):
    """The bytes of one, and the time after it."""
    delta, size = choose.choice((1, 900, 2 ** 27 - 1)), choose.choice((12, 112, 116, 400))
    data = sysfile.payload(7, 11, choose.randbytes(size - 8))
    later = now_ns + 2 ** 27 + delta
    return choose.choice(((head(0, delta, size + 4) + data, now_ns + delta),
                          (head(3, delta) + data[:12], now_ns + delta),
                          (head(28, 0) + data[:112].ljust(112), now_ns),
                          (head(PADDING, delta, size) + data[4:], now_ns + delta),
                          (head(TIME_EXTEND, delta, 1), later),
                          (head(TIME_STAMP, later, later >> 27), later)))


def page(choose, start_ns, word_size):
    """Ends as the kernel's do: with padding, with the count of missed events, or with neither."""
    data, now_ns, room = head(3, 0) + sysfile.payload(7, 11, bytes(4)), start_ns, sysfile.PAGE - 8 - word_size
    while len(data) < room - 500:
        more, now_ns = entry(choose, now_ns)
        data += more
    left = room - len(data)
    padding, flags, count = choose.choice(((b"", 0, 0), (b"", -2 ** 31, 0), (b"", -2 ** 30, choose.randrange(2, 999)),
                                           (head(PADDING, 1, left - 4).ljust(left), 0, 0), (head(PADDING, 0), 0, 0)))
    commit = (len(data + padding) + flags).to_bytes(word_size, "little", signed=True)
    whole = struct.pack("<Q", start_ns) + commit + data + padding + count.to_bytes(word_size, "little")
    return whole.ljust(sysfile.PAGE, b"\0")[:sysfile.PAGE]


def read_with_kbuffer(pages, word_size):
    """The events as (time, text), and the number lost, where an unknown number counts as 1."""
    try:
        library = ctypes.CDLL("libtraceevent.so.1")
    except OSError:
        skip("libtraceevent is not installed")
    for function in library.kbuffer_alloc, library.kbuffer_read_event, library.kbuffer_next_event:
        function.restype = ctypes.c_void_p
    little_endian = 1
    reader = ctypes.c_void_p(library.kbuffer_alloc(word_size == 8, little_endian))
    events, lost, ts_ns = [], 0, ctypes.c_uint64()
    for content in pages:
        library.kbuffer_load_subbuffer(reader, content)
        data = library.kbuffer_read_event(reader, ctypes.byref(ts_ns))
        lost += abs(library.kbuffer_missed_events(reader))
        while data:
            events.append((ts_ns.value, str(int.from_bytes(ctypes.string_at(data + 8, 4), "little"))))
            data = library.kbuffer_next_event(reader, ctypes.byref(ts_ns))
    library.kbuffer_free(reader)
    return events, lost


class AgainstKbuffer(unittest.TestCase):
    def test_events_and_their_times(self):
        for word_size in 4, 8:
            with self.subTest(word_size):
                choose = random.Random(word_size)
                pages = [page(choose, 10 ** 12 * (i + 1), word_size) for i in range(40)]
                events, lost = read_with_kbuffer(pages, word_size)
                self.assertGreater(len(events), 500)
                path = saved(sysfile.capture(FORMATS, [], [(11, 10, "t")], word_size,
                                             extra=sysfile.segment(4, b"".join(pages))))
                self.assertEqual([(record["ts_ns"], record["content"])
                                  for record in json_lines("hitrace", "parse", path) if "content" in record], events)
                health = report(path)["health"]
                self.assertEqual((health["lost_events"], health["bad_blocks"]), (lost, 0))
