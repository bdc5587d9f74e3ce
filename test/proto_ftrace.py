"""Writes ftrace events in protobuf, for SmartPerf and for Perfetto."""
import struct

from summary import varint


def message(*fields):
    """Takes (number, value) pairs. A list is a packed array."""
    out = b""
    for number, value in fields:
        if isinstance(value, int):
            out += varint(number << 3) + varint(value % 2**64)
            continue
        if isinstance(value, list):
            value = b"".join(varint(item % 2**64) for item in value)
        value = value.encode() if isinstance(value, str) else value
        out += varint(number << 3 | 2) + varint(len(value)) + value
    return out


def proto3(*fields):
    return message(*((number, value) for number, value in fields if value))


def numbered(values):
    return list(values.items() if isinstance(values, dict) else enumerate(values, 1))


def smartperf_event(ns, number, values, tid=11, tgid=10, comm="t", flags=0):
    return proto3((1, ns), (2, tgid), (3, comm), (50, proto3((2, flags), (4, tid)))) + \
        message((number, proto3(*numbered(values))))


def cpu_events(cpu, *events, overwrite=0):
    return message((2, proto3((1, cpu), *((2, event) for event in events), (3, overwrite))))


def cpu_stats(is_end, overruns, clock="boot"):
    return message((1, proto3((1, is_end), *((2, proto3((1, cpu), (2, 1), (3, lost)))
                                             for cpu, lost in enumerate(overruns)), (3, clock))))


def packet(payload, plugin="ftrace-plugin"):
    body = proto3((1, plugin), (3, payload), (7, "1.02"))
    return struct.pack("<I", len(body)) + body


def section(body, kind=0, length=None, boot=0, mono=0, plugin=""):
    header = struct.pack("<8sQII32sI6Q", b"OHOSPROF", 1024 + len(body) if length is None else length, 0x10000, 0,
                         b"", kind, boot, 0, 0, mono, 0, 0) + plugin.encode()
    return header.ljust(1024, b"\0") + body


def htrace(*payloads, **header):
    return section(b"".join(map(packet, payloads)), **header)


def perfetto_event(ns, number, values, tid=11):
    return message((1, ns), (2, tid), (number, message(*numbered(values))))


def bundle(cpu, *events, more=()):
    """Returns a field of a TracePacket."""
    return 1, message((1, cpu), *((2, event) for event in events), *more)


def pftrace(*fields):
    return message(*((1, message(field, (10, 2))) for field in fields))


FUNCTION = 0xffffffc010001000
DEVICE = 8 << 20 | 16
# The kernel's name and text of each event, then its number and fields in SmartPerf's schema, and in Perfetto's.
# Fields of None are the same as SmartPerf's. Perfetto's function is the number of an interned symbol.
EVENTS = [
    ("sched_switch", "prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=t next_pid=11 "
     "next_prio=-1", 2417, ["swapper/0", 0, 120, 0, "t", 11, -1], 4, None),
    ("tracing_mark_write", "B|10|draw", 1109, [FUNCTION, "B|10|draw\n"], 3, None),
    ("sched_waking", "comm=u pid=12 prio=100 target_cpu=000", 2422, ["u", 12, 100, 1, 0], 20, None),
    ("sched_wakeup", "comm=u pid=12 prio=100 target_cpu=001", 2420, ["u", 12, 100, 1, 1], 17, None),
    ("sched_wakeup_new", "comm=v pid=13 prio=120 target_cpu=002", 2421, ["v", 13, 120, 1, 2], 114, None),
    ("sched_blocked_reason", "pid=12 iowait=1 caller=flush", 4002, [12, FUNCTION, 1], 18, [12, 7, 1]),
    ("sched_pi_setprio", "comm=t pid=11 oldprio=120 newprio=98", 2404, ["t", 11, 120, 98], 353, ["t", 98, 120, 11]),
    ("sched_process_fork", "comm=t pid=11 child_comm=v child_pid=13", 2407, ["t", 11, "v", 13], 239, None),
    ("sched_process_exit", "comm=v pid=13 prio=120", 2406, ["v", 13, 120], 238, ["v", 13, 10, 120]),
    ("task_newtask", "pid=13 comm=v clone_flags=3d0f00 oom_score_adj=-1000", 2700, [13, "v", 0x3d0f00, -1000],
     235, None),
    ("task_rename", "pid=13 oldcomm=v newcomm=w x oom_score_adj=0", 2701, [13, "v", "w x", 0], 236, None),
    ("cpu_frequency", "state=1800000 cpu_id=0", 2003, [1800000, 0], 11, None),
    ("cpu_idle", "state=4294967295 cpu_id=1", 2005, [2**32 - 1, 1], 13, None),
    ("clock_set_rate", "ddr state=5000000000 cpu_id=0", 2002, ["ddr", 5 * 10**9, 0], 16, None),
    ("irq_handler_entry", "irq=5 name=uart", 1500, [5, "uart"], 36, None),
    ("irq_handler_exit", "irq=5 ret=handled", 1501, [5, 1], 37, None),
    ("softirq_entry", "vec=0 [action=HI]", 1502, [0], 24, None),
    ("softirq_exit", "vec=0 [action=HI]", 1503, [0], 25, None),
    ("ipi_entry", "(Rescheduling interrupts)", 1400, ["Rescheduling interrupts"], 21, None),
    ("ipi_exit", "(Rescheduling interrupts)", 1401, ["Rescheduling interrupts"], 22, None),
    ("workqueue_queue_work", "work struct=0xffffff8000000040 function=flush req_cpu=8 cpu=-1", 3103,
     {1: 0xffffff8000000040, 2: FUNCTION, 4: 8, 5: -1}, 59, {1: 0xffffff8000000040, 2: 7, 4: 8, 5: -1}),
    ("workqueue_execute_start", "work struct 0xffffff8000000040: function flush", 3102, [0xffffff8000000040, FUNCTION],
     58, [0xffffff8000000040, 7]),
    ("workqueue_execute_end", "work struct 0xffffff8000000040", 3101, [0xffffff8000000040], 57, None),
    ("block_rq_issue", "8,16 WS 4096 () 2048 + 8 [t]", 211, [DEVICE, 2048, 8, 4096, "WS", "t"], 45, None),
    ("block_rq_requeue", "8,16 WS () 2048 + 8 [0]", 213, [DEVICE, 2048, 8, "WS"], 129, [DEVICE, 2048, 8, 0, "WS"]),
    ("block_rq_issue", "8,16 WS 4096 () 2048 + 8 [t]", 211, [DEVICE, 2048, 8, 4096, "WS", "t"], 45, None),
    ("block_rq_complete", "8,16 WS () 2048 + 8 [-5]", 209, [DEVICE, 2048, 8, -5, "WS"],
     125, {1: DEVICE, 2: 2048, 3: 8, 5: "WS", 7: -5}),
    ("funcgraph_entry", "func=flush depth=0", 1103, [FUNCTION, 0], 437, [0, 7]),
    ("funcgraph_exit", "func=flush depth=0 calltime=1027000000 rettime=1028000000", 1104,
     [FUNCTION, 1027000000, 1028000000, 0, 0], 438, [1027000000, 0, 7, 0, 1028000000]),
    ("binder_command", "cmd=0x40406300", 104, [0x40406300], 485, None),
    ("binder_transaction", "transaction=9 dest_node=3 dest_proc=20 dest_thread=0 reply=0 flags=0x11 code=0x1f",
     113, [9, 3, 20, 0, 0, 0x1f, 0x11], 50, None),
    ("binder_transaction_received", "transaction=9", 119, [9], 51, None),
    ("binder_return", "cmd=0x7206", 112, [0x7206], 486, None),
    ("tracing_mark_write", "E|10", 1109, [0, "E|10\n"], 3, None),
    ("sched_switch", "prev_comm=t prev_pid=11 prev_prio=98 prev_state=D ==> next_comm=swapper/0 next_pid=0 "
     "next_prio=120", 2417, ["t", 11, 98, 2, "swapper/0", 0, 120], 4, None),
]


def every_event():
    """Returns EVENTS, 1 ms apart on CPU 0, as text, as a .htrace and as a Perfetto trace."""
    text, smartperf, perfetto = "", [], []
    for i, (name, content, number, values, perfetto_number, perfetto_values) in enumerate(EVENTS):
        ns, tid = 10**9 + i * 10**6, 11 if i else 0
        text += ("t-11 (10)" if tid else "<idle>-0 (-----)") + f" [000] .... {ns / 1e9:.6f}: {name}: {content}\n"
        smartperf.append(smartperf_event(ns, number, values, tid=tid, tgid=tid and 10))
        perfetto.append(perfetto_event(ns, perfetto_number, perfetto_values or values, tid=tid))
    symbols = message((5, message((1, FUNCTION), (2, "flush"))), (5, message((1, FUNCTION + 64), (2, "next"))))
    return (text, htrace(cpu_events(0, *smartperf), symbols),
            pftrace((12, message((26, message((1, 7), (2, "flush"))))), bundle(0, *perfetto),
                    (2, message((2, message((1, 11), (3, 10)))))))
