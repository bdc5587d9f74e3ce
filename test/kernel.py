"""One scenario of kernel events, which the tests write as ftrace text and as .sys."""
import struct

import sysfile
from support import saved

FORMATS = (
    sysfile.format_block("print", 5, [("unsigned long ip", 8, 0), ("char buf[]", 0, 1)],
                         '"%ps: %s", (void *)REC->ip, REC->buf')
    + sysfile.format_block("sched_switch", 6, [("int prev_pid", 4, 1), ("int next_pid", 4, 1),
                                               ("char state", 1, 0)],
                           '"prev_comm=t%d prev_pid=%d prev_prio=120 prev_state=%c ==> next_comm=t%d '
                           'next_pid=%d next_prio=120", REC->prev_pid, REC->prev_pid, REC->state, '
                           'REC->next_pid, REC->next_pid'))


def line(ts_us, content, pid=11, tgid=10, cpu=0, name="tracing_mark_write", task=None):
    return (f"{task or f't{pid}':>16}-{pid:<6}({tgid:>5}) [{cpu:03}] .... "
            f"{ts_us // 1000000:>5}.{ts_us % 1000000:06}: {name}: {content}\n")


def switch(ts_us, previous, state, following, cpu=0):
    return line(ts_us, f"prev_comm=t{previous} prev_pid={previous} prev_prio=120 prev_state={state} ==> "
                       f"next_comm=t{following} next_pid={following} next_prio=120",
                pid=previous, cpu=cpu, name="sched_switch")


def waking(ts_us, pid, by, cpu=0):
    return line(ts_us, f"comm=t{pid} pid={pid} prio=120 target_cpu=000", by, cpu=cpu, name="sched_waking")


def disk_read():
    """t11 waits 40 us for the disk, whose interrupt takes 10 us of t12's 45. Then it wakes t12."""
    return saved("".join([
        switch(10, 12, "R", 11), line(15, "B|10|load"), switch(20, 11, "D", 12), line(21, "B|10|spin", 12),
        line(55, "irq=7 name=disk", 12, name="irq_handler_entry"), waking(60, 11, 12).replace("....", "d.h."),
        line(60, "pid=11 iowait=1 caller=read_page+0x10/0x40", 12, name="sched_blocked_reason"),
        line(65, "irq=7 ret=handled", 12, name="irq_handler_exit"), line(66, "E|10", 12), switch(70, 12, "S", 11),
        waking(75, 12, 11), line(80, "E|10"), line(85, "B|10|unfinished"), switch(90, 11, "S", 12)]), "trace.txt")


def raw_mark(ts_ns, text, pid=11, cpu=0, lost=0, **common):
    body = struct.pack("<Q", 0) + text.encode() + b"\n\0"
    return sysfile.Event(ts_ns, cpu, sysfile.payload(5, pid, body, **common), lost)
