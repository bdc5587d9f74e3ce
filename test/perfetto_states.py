"""The tables sched and thread_state in a form in which ours and Perfetto's can be compared."""
import trace_processor
from support import json_lines, mtrace, scratch

SCHED = """select utid, ts, dur, name, cpu, end_state, priority from sched join thread using (utid)
           where dur > 0 and utid != 0 and name != '[missing]' order by utid, ts"""
STATES = """select s.utid, ts, dur, t.name, state, cpu, w.name as waker, blocked_function, io_wait
            from thread_state s join thread t using (utid) left join thread w on w.utid = nullif(waker_utid, 0)
            where dur > 0 and state != 'N' and t.name != '[missing]' order by s.utid, ts"""


def exported(args):
    path = scratch() / "trace.pftrace"
    mtrace("export", *args, "--format=perfetto", "-o", path)
    return path


def ours(args, sql):
    return [tuple(row.values()) for row in json_lines("query", *args, sql)]


def theirs(path, *statements):
    """Fails if Perfetto has any complaint about the file."""
    (_, errors), *tables = trace_processor.queries(path, [trace_processor.ERRORS, *statements])
    assert not errors, errors
    return [rows for _, rows in tables]


def joined(rows, same):
    """Joins the rows of a thread that follow each other and agree in the first `same` further columns."""
    result = []
    for utid, ts, dur, *rest in rows:
        last = result[-1] if result else None
        if last and last[0] == utid and last[2] == ts and last[3:3 + same] == rest[:same]:
            last[2] += dur
        else:
            result.append([utid, ts, ts + dur, *rest])
    return sorted((tuple(row[1:]) for row in result), key=lambda row: (row[2], row[0]))


def in_our_letters(rows):
    """Our table has four states, and Perfetto's has the kernel's letters."""
    def letter(state):
        return state if state == "Running" else state[0] if state[0] in "RD" else "S"
    return [(*row[:4], letter(row[4]), *row[5:]) for row in rows]
