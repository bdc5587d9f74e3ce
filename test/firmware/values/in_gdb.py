"""Runs inside GDB, for test_values.py: saves cores, and writes down the values that GDB sees."""
import json
import math
import os
import re
from pathlib import Path

import gdb

JOB = json.loads(os.environ["VALUES_JOB"])
# We do not work a value out from the caller, and GDB's core of an RV32 lacks the registers above x16.
BEYOND_US = re.compile(r"entry_value|\$(a7|s[2-9]|s1[01]|t[3-6])\b" if "riscv" in
                       gdb.selected_inferior().architecture().name() else "entry_value")


def is_text(kind):
    return kind.target().unqualified().name == "char"


def members(value, kind):
    for field in kind.fields():
        if field.name and hasattr(field, "bitpos"):
            yield field.name.rpartition("::")[2], plain(value[field])
        elif not field.name:
            yield from members(value[field], field.type)


def plain(value):
    """Converts a value to the form that mtrace-postmortem(5) describes."""
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        return dict(members(value, kind))
    if kind.code == gdb.TYPE_CODE_ARRAY and not is_text(kind):
        return [plain(value[i]) for i in range(kind.range()[1] + 1)]
    if value.is_optimized_out:
        return None
    if kind.code == gdb.TYPE_CODE_REF:
        return hex(int(value.referenced_value().address))
    if kind.code in (gdb.TYPE_CODE_ARRAY, gdb.TYPE_CODE_PTR):
        return value.string().partition("\0")[0] if is_text(kind) else hex(int(value))
    if kind.code == gdb.TYPE_CODE_FLT:
        return float(value) if math.isfinite(float(value)) else str(float(value))
    if kind.code == gdb.TYPE_CODE_ENUM:
        names = {field.enumval: field.name.rpartition("::")[2] for field in kind.fields()}
        return names.get(int(value), int(value))
    return bool(value) if kind.code == gdb.TYPE_CODE_BOOL else int(value)


def argument(frame, symbol):
    """Gives the value, and whether GDB may have it in a way that we cannot."""
    frame.select()
    beyond_us = bool(BEYOND_US.search(gdb.execute(f"info address {symbol.name}", to_string=True)))
    try:
        return plain(symbol.value(frame)), beyond_us
    except gdb.error:
        return None, beyond_us


def frames():
    frame = gdb.newest_frame()
    while frame.name() != "main":
        block = frame.block()
        while not block.function:
            block = block.superblock
        yield {symbol.name: argument(frame, symbol) for symbol in block if symbol.is_argument}
        frame = frame.older()


for place, core in (("integers", "entry.core"), ("&here", "core")):
    gdb.execute(f"tbreak *{place}")
    gdb.execute("continue")
    gdb.execute(f"gcore {JOB['folder']}/{core}")
seen = {"frames": list(frames()), "values": {}, "texts": {}}
gdb.execute("set language c++")
for expression in JOB["expressions"]:
    found = gdb.parse_and_eval(expression)
    seen["values"][expression], seen["texts"][expression] = plain(found), str(found)
Path(JOB["folder"], "seen.json").write_text(json.dumps(seen))
