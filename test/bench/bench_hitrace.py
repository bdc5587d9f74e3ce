"""Filtering ftrace text against ripgrep and grep, and converting and reporting on a .sys capture against mawk."""
import os
import random
import shlex
import struct

import sysfile
from measure import SCALES, Figure, cached, enlarged, megabytes, race, timings
from support import SHIPPED, corpus, need, run, saved

SWITCH = [("char prev_comm[16]", 16, 1), ("int prev_pid", 4, 1), ("int prev_prio", 4, 1), ("long state", 8, 1),
          ("char next_comm[16]", 16, 1), ("int next_pid", 4, 1), ("int next_prio", 4, 1)]
FORMATS = (
    sysfile.format_block("sched_switch", 1, SWITCH,
                         '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s" " ==> next_comm=%s next_pid=%d '
                         'next_prio=%d", REC->prev_comm, REC->prev_pid, REC->prev_prio, '
                         'hm_trace_tcb_state2str(REC->state), REC->next_comm, REC->next_pid, REC->next_prio')
    + sysfile.format_block("sched_wakeup", 2, SWITCH[:3] + [("int cpu", 4, 1)],
                           '"comm=%s pid=%d prio=%d target_cpu=%03d", REC->prev_comm, REC->prev_pid, '
                           'REC->prev_prio, REC->cpu')
    + sysfile.format_block("print", 3, [("__data_loc char[] buffer", 4, 1)],
                           '"%s", ((void *)((char *)REC + (REC->__data_loc_buffer & 0xffff)))'))
TASKS = [(1000 + i, 940 + i % 20, f"worker_{i}") for i in range(200)]


def make_sys(path):
    """Two million events: a tenth as many, ten times over with later times."""
    choose, payloads = random.Random(1), []
    for _ in range(200000):
        (tid, tgid, name), (other, _, other_name) = choose.sample(TASKS, 2)
        mark = choose.choice((f"B|{tgid}|H:HandleRequest {other}|I30", f"E|{tgid}|I30")).encode() + b"\0"
        payloads.append(choose.choice((
            sysfile.payload(1, tid, struct.pack("<16siiq16sii", name.encode(), tid, 20, 1,
                                                other_name.encode(), other, 20)),
            sysfile.payload(2, tid, struct.pack("<16siii", other_name.encode(), other, 20, 3)),
            sysfile.payload(3, tid, struct.pack("<I", len(mark) << 16 | 12) + mark))))
    events = [sysfile.Event(2500 * 10 ** 9 + 1700 * i, choose.randrange(8), payloads[i % len(payloads)])
              for i in range(10 * len(payloads))]
    path.write_bytes(sysfile.capture(FORMATS, events, TASKS))


def piped(*command):
    """GNU grep stops at the first match when it writes to /dev/null, so the output goes through a pipe."""
    return "bash", "-o", "pipefail", "-c", shlex.join(map(str, command)) + " | cat"


def later_pages(content, count):
    """The capture with each segment of pages so many times, and each time 10 s later."""
    yield content[:12]
    at = 12
    while at < len(content):
        kind, size = struct.unpack_from("<B3xI", content, at)
        data = bytearray(content[at + 8:at + 8 + size])
        at += 8 + size
        for _ in range(count if kind == 4 else 1):
            yield sysfile.segment(kind, bytes(data))
            for page in range(0, size if kind == 4 else 0, sysfile.PAGE):
                struct.pack_into("<Q", data, page, struct.unpack_from("<Q", data, page)[0] + 10 ** 10)


def inputs(scale):
    raw = cached("two-million.sys", make_sys)
    text = cached("two-million.ftrace", lambda path: run(SHIPPED, "hitrace", "parse", raw, "-o", path))
    return (enlarged(raw, scale, later_pages),
            *(enlarged(text, times * scale, lambda content, count: [content] * count) for times in (1, 2)))


def filtering(scale):
    text = inputs(scale)[2]
    ours = SHIPPED, "hitrace", "filter", "--tgid", "952", text
    if scale == 1 and run(*ours, text=False).stdout != run("grep", "-F", "(  952)", text, text=False).stdout:
        raise RuntimeError("mtrace and grep picked different lines")
    runs = 7 if scale == 1 else 3
    for options, peer, speedup in ((), "rg", 1), (("--jobs=1",), "rg", None), ((), "grep", 1):
        yield race(" ".join(("filter --tgid", *options)), megabytes(text), piped(*ours, *options),
                   f"{peer} -F", piped(peer, "-F", "(  952)", text), speedup, runs)
    yield Figure(f"filter --tgid, {megabytes(text)}: peak RSS", timings(ours, runs=1)[0].peak_bytes / 1e6, "MB",
                 at_most=32)


def figures():
    need("grep", "rg", "mawk")
    for scale in SCALES:
        yield from filtering(scale)
    for scale in SCALES:
        raw, text, _ = inputs(scale)
        yield race(".sys to text", megabytes(raw), (SHIPPED, "hitrace", "parse", raw), "mawk, on the text",
                   ("mawk", "{ $1 = $1; print }", text), speedup=2.5, runs=5 if scale == 1 else 2)
    raw, text, _ = inputs(1)
    for what, path in ("report on a .sys", raw), ("report on its text", text):
        yield race(what, megabytes(path), (SHIPPED, "report", path), "mawk, on the text",
                   ("mawk", "{ $1 = $1; print }", text), speedup=2)
    if os.environ.get("MTRACE_CORPUS"):
        raw = corpus("hitrace/hongmeng.sys")
        text = saved(run(SHIPPED, "hitrace", "parse", raw, text=False).stdout)
        yield race(".sys to text, a real capture", megabytes(raw), (SHIPPED, "hitrace", "parse", raw),
                   "mawk, on the text", ("mawk", "{ $1 = $1; print }", text), speedup=2.5, runs=30)
