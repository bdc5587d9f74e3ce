"""A seeded .sys capture of a busy Linux device, whose switches follow from one another."""
import random
import struct
from collections import Counter

import sysfile

COMM, INT = (16, 1), (4, 1)
STATE = ('REC->prev_state & 255 ? __print_flags(REC->prev_state & 255, "|", { 1, "S" }, { 2, "D" }, { 4, "T" }) '
         ': "R", REC->prev_state & 256 ? "+" : ""')
FORMATS = "".join(sysfile.format_block(*block) for block in (
    ("sched_switch", 1,
     [("char prev_comm[16]", *COMM), ("pid_t prev_pid", *INT), ("int prev_prio", *INT), ("long prev_state", 8, 1),
      ("char next_comm[16]", *COMM), ("pid_t next_pid", *INT), ("int next_prio", *INT)],
     '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s next_pid=%d next_prio=%d", '
     f"REC->prev_comm, REC->prev_pid, REC->prev_prio, {STATE}, REC->next_comm, REC->next_pid, REC->next_prio"),
    ("sched_wakeup", 2, [("char comm[16]", *COMM), ("pid_t pid", *INT), ("int prio", *INT), ("int target_cpu", *INT)],
     '"comm=%s pid=%d prio=%d target_cpu=%03d", REC->comm, REC->pid, REC->prio, REC->target_cpu'),
    ("print", 3, [("unsigned long ip", 8, 0), ("char buf[]", 0, 1)], '"%ps: %s", (void *)REC->ip, REC->buf'),
    ("cpu_idle", 4, [("u32 state", 4, 0), ("u32 cpu_id", 4, 0)],
     '"state=%lu cpu_id=%lu", (unsigned long)REC->state, (unsigned long)REC->cpu_id'),
    ("sched_blocked_reason", 5, [("pid_t pid", *INT), ("int io_wait", *INT), ("void * caller", 8, 0)],
     '"pid=%d iowait=%d caller=%pS", REC->pid, REC->io_wait, REC->caller')))
TASKS = [(1000 + i, 1000 + i // 10 * 10, f"worker {i}") for i in range(60)]
CPUS = 4
START_NS, STEP_NS = 2500 * 10 ** 9, 2000


def capture(count, seed=1, loss_rate=0.0):
    """Returns the bytes of about `count` events, and how many times each thread ID was switched in."""
    choose, events, switched_in = random.Random(seed), [], Counter()
    running, waiting, depths = TASKS[:CPUS], TASKS[CPUS:], Counter()

    def add(number, body):
        lost = choose.randrange(1, 50) if choose.random() < loss_rate else 0
        events.append(sysfile.Event(START_NS + STEP_NS * len(events), cpu,
                                    sysfile.payload(number, tid, body, flags=1), lost))

    while len(events) < count:
        cpu, roll = choose.randrange(CPUS), choose.random()
        tid, tgid, name = running[cpu]
        if roll < 0.4:
            other, _, other_name = following = waiting.pop(choose.randrange(len(waiting)))
            add(2, struct.pack("<16siii", other_name.encode(), other, 120, cpu))
            if roll < 0.02:
                add(5, struct.pack("<iiQ", other, roll < 0.01, 0xffffffc000123456))
            add(1, struct.pack("<16siiq16sii", name.encode(), tid, 120, choose.choice((1, 1, 2)),
                               other_name.encode(), other, choose.choice((120, 120, 98))))
            waiting.append(running[cpu])
            running[cpu] = following
            switched_in[other] += 1
        elif roll < 0.5:
            add(4, struct.pack("<II", choose.choice((0, 1, 2 ** 32 - 1)), cpu))
        else:
            begins = choose.randrange(4) >= depths[tid]
            depths[tid] += 1 if begins else -1
            mark = f"B|{tgid}|H:Step {choose.randrange(20)}|I30" if begins else f"E|{tgid}|I30"
            add(3, bytes(8) + mark.encode() + b"\n\0")
    return sysfile.capture(FORMATS, events, TASKS, word_size=8), switched_in
