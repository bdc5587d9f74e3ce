"""Runs inside GDB, for test/faults.py: causes each fault of a job, and writes down what GDB sees."""
import functools
import json
import os
import re
from pathlib import Path

import gdb

JOB = json.loads(os.environ["FAULTS_JOB"])
# The function from whose first instruction each fault is approached one step at a time.
LAST_CALLS = {"bad_store": "*store", "null_call": "*notify", "division": "*divide", "in_interrupt": "*store",
              "overflow": "*descend if (unsigned)$sp < (unsigned)&stack + 160", "assert": "*assert_failed"}
MOST_STEPS = 500


def do(command):
    return gdb.execute(command, to_string=True)


def behind_gdb(command):
    """Does something that changes the target without GDB's knowledge."""
    do(command)
    do("maintenance flush register-cache")
    do("maintenance flush dcache")


def number(expression):
    return int(gdb.parse_and_eval(f"(unsigned)({expression})"))


def run_to(place):
    do(f"tbreak {place}")
    do("continue")


def step():
    """Executes one instruction, with interrupts held off, and returns the new pc. On an RV32, `stepi` sets a
    breakpoint on the next instruction instead, and so would run through a trap."""
    behind_gdb("maintenance packet s")
    return number("$pc")


def plain(value):
    """Converts a value to the form that mtrace-postmortem(5) specifies. Whatever is optimized out is None."""
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_STRUCT:
        members = {field.name: plain(value[field]) for field in kind.fields()}
        return members if any(member is not None for member in members.values()) else None
    if kind.code == gdb.TYPE_CODE_ARRAY and kind.target().name == "char":
        return value.string().partition("\0")[0]
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return [plain(value[i]) for i in range(kind.range()[1] + 1)]
    if value.is_optimized_out:
        return None
    if kind.code == gdb.TYPE_CODE_PTR:
        return value.string() if kind.target().unqualified().name == "char" else hex(int(value))
    return {gdb.TYPE_CODE_FLT: float, gdb.TYPE_CODE_BOOL: bool, gdb.TYPE_CODE_ENUM: str}.get(kind.code, int)(value)


def described(value):
    try:
        return {"value": plain(value), "text": str(value)}
    except (gdb.MemoryError, UnicodeError):
        return {"value": None, "text": "<unreadable>"}


@functools.cache
def location_of(name, address, function):
    """Returns GDB's words for where an argument of the selected frame is. `function` is only a key of the cache."""
    location = do(f"info address {name}")
    ranges = re.findall(r"(?s)Range (0x\w+)-(0x\w+):(.*?)(?=Range |$)", location)
    here = [text for low, high, text in ranges if int(low, 16) <= address < int(high, 16)] if ranges else [location]
    return " ".join(" ".join(here).split())


def arguments(frame):
    if not frame.function():
        return []
    block = frame.block()
    while not block.function:
        block = block.superblock
    frame.select()
    callee = frame.newer()
    while callee and callee.type() == gdb.INLINE_FRAME:
        callee = callee.newer()
    address = frame.pc() - bool(callee and callee.type() == gdb.NORMAL_FRAME)
    return [{"name": symbol.name, **described(symbol.value(frame)),
             "location": location_of(symbol.name, address, frame.name())}
            for symbol in block if symbol.is_argument]


def backtrace(last="main"):
    """Returns the frames up to the function `last`, or up to where GDB stops."""
    frames = []
    frame = gdb.newest_frame()
    while frame and len(frames) < 64:
        if frame.type() != gdb.SIGTRAMP_FRAME:
            place = frame.find_sal()
            frames.append({"function": frame.name(), "file": place.symtab and place.symtab.fullname(),
                           "line": place.line or None, "address": frame.pc(),
                           "inlined": frame.type() == gdb.INLINE_FRAME, "arguments": arguments(frame)})
        if frame.name() == last:
            break
        frame = frame.older()
    gdb.newest_frame().select()
    return frames


def approach(case):
    """Resets the board, and runs to the last call before the fault. Returns the frames of the code that an
    interrupt stopped on the way."""
    behind_gdb("monitor system_reset")
    run_to("*main")
    do(f"set var plan.fault = {case['fault'].upper()}")
    do(f"set var plan.on_task_stack = {int(case['on_task_stack'])}")
    do(f"set var plan.recorded = {int(case['recorded'])}")
    interrupted = []
    if case["fault"] == "in_interrupt":
        run_to("*await_interrupt")
        while number("$pc") != step():
            pass
        interrupted = backtrace(JOB["first_function"])
    run_to(LAST_CALLS[case["fault"]])
    return interrupted


def count_steps(case):
    """Returns how many instructions of the last call succeed. A call of 0 counts as the one that fails."""
    approach({**case, "recorded": False})
    ends = (0, number(JOB["vector"]) & ~1)
    return next(count for count in range(MOST_STEPS) if step() in ends)


def step_to_fault(steps, last):
    """Returns the frames at the instruction that is about to fault."""
    callers = None
    for _ in range(steps):
        if JOB["divides_in_software"] and gdb.newest_frame().name() == "divide":
            callers = backtrace(last)
        step()
    frames = backtrace(last)
    # GDB cannot pass libgcc's division for the Cortex-M0, whose call frame information is wrong. So the frames
    # above it are those from the instruction that called it.
    if callers:
        callers[0]["address"] += 4
        frames[2:] = callers
    return frames


def observe(case, steps):
    interrupted = approach(case)
    seen = {"before": step_to_fault(steps, JOB["interrupt_handler"] if interrupted else JOB["first_function"]),
            "interrupted": interrupted,
            "at_entry": number("$pc") == number(LAST_CALLS[case["fault"]].split()[0][1:]) & ~1,
            "registers": {register.name: number(f"${register.name}")
                          for register in gdb.newest_frame().architecture().registers("general")},
            "values": {text: described(gdb.parse_and_eval(text)) for text in JOB["expressions"]}}
    # The plain handler cannot run on a stack that has overflowed, so it is stopped at its first instruction.
    stuck = case["fault"] == "overflow" and not case["on_task_stack"]
    run_to("*board_reset" if case["recorded"] else "*fault_handler" if stuck else "halt")
    seen["after"] = backtrace(JOB["first_function"])
    # gcore also saves everything between the first frame and the last, which is 512 MB if that is at 0.
    limit = 1 if case["fault"] == "overflow" or case["recorded"] else 3
    do(f"with backtrace limit {limit} -- gcore {case['core']}")
    if case["recorded"]:
        serial = Path(JOB["serial"])
        start = serial.stat().st_size
        run_to("halt")
        Path(case["log"]).write_bytes(serial.read_bytes()[start:])
    return seen


def main():
    do("maintenance set dwarf always-disassemble on")  # GDB has no other name for a register of the FPU
    steps = {}
    results = []
    for case in JOB["cases"]:
        if case["fault"] not in steps:
            steps[case["fault"]] = count_steps(case)
        results.append(observe(case, steps[case["fault"]]))
    Path(JOB["output"]).write_text(json.dumps(results))


main()
