"""Streams of the real firmware on the scripted clock, and tools to take them apart and damage them."""
import base64
import re
import zlib
from collections import namedtuple

import scripted

SYNC, EVENTS, NAMES, IMAGE, END, ENTRY = range(6)

SENDING = r"""
#ifndef ENCODING
#define ENCODING RAM_TRACE_BINARY
#endif
#define SEND() CHECK(ram_trace_stream(print, NULL, ENCODING) == RAM_TRACE_OK)
#define FINISH() do { ram_trace_stop(); SEND(); SEND(); } while (0)
"""

# `content` is the block without its length and CRC. `events` is the count of those in earlier blocks.
Block = namedtuple("Block", "type id index core events body content")


def record(source, **settings):
    return scripted.record(SENDING + source, **{"MODE": "RAM_TRACE_MODE_STREAM", **settings})


def take_number(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def number(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + number(value >> 7)


def parse(content):
    index, at = take_number(content, 4)
    events, body = take_number(content, at + 1)
    return Block(content[0] & 15, int.from_bytes(content[1:4], "little"), index, content[at], events,
                 content[body:], content)


def changed(block, **fields):
    block = block._replace(**fields)
    return parse(bytes([0x20 + block.type]) + block.id.to_bytes(3, "little") + number(block.index)
                 + bytes([block.core]) + number(block.events) + block.body)


def blocks_of(recording):
    data = recording.log.read_bytes()
    if data.startswith(b"RTRACE:"):
        return [parse(base64.b64decode(text)[1:-4]) for text in re.findall(rb"RTRACE:\d+:(\S+)", data)]
    blocks, at = [], 0
    while at < len(data):
        blocks.append(parse(data[at + 3:at + data[at + 2] - 2]))
        at += 2 + data[at + 2]
    return blocks


def sealed(block):
    head = bytes([len(block.content) + 5]) + block.content
    return head + zlib.crc32(head).to_bytes(4, "little")


def frame(block):
    return b"\xb7R" + sealed(block)


def line(block):
    return b"RTRACE:%d:%s\n" % (block.index, base64.b64encode(sealed(block)))


def sent(recording, parts):
    """The recording with another log, made of blocks, which are sent as frames, and of bytes."""
    return scripted.edited(recording, b"".join(frame(part) if isinstance(part, Block) else part for part in parts))
