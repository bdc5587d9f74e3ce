"""Writes what simulator.py recorded as ftrace text, or plays it to the real firmware tracer.

A tick is a microsecond. Each kind of trace says what it calls the simulation's threads, interrupts and objects."""
import random

from scripted import record
from simulator import FUNCTIONS, INTERRUPTS, Interrupt, Object, Thread
from support import run, saved

FIRST_US = 5_000_000


class Trace:
    """`skipped` has the ranges of ticks that are not on the trace's timeline at all."""
    sees_interrupts, skipped = True, ()

    def tick(self, ts_ns):
        tick = ts_ns // 1000 - FIRST_US
        for ticks in self.skipped:
            tick += len(ticks) * (tick >= ticks.start)
        return tick


class Ftrace(Trace):
    """`wakeups` names the events that report one. Without `irq_events`, only the flags show an interrupt.
    `lost` has a CPU and a range of ticks for each loss."""

    def __init__(self, simulation, wakeups=("sched_wakeup",), irq_events=True, reasons=False, lost=()):
        self.simulation, self.wakeups, self.sees_interrupts, self.reasons = simulation, wakeups, irq_events, reasons
        lines, dropped = ["# tracer: nop\n"], [0] * len(simulation.cpus)
        for cpu in simulation.cpus:
            lines.append(self.line(0, cpu.number, None, [], "cpu_idle", f"state=0 cpu_id={cpu.number}"))
        for each in simulation.records:
            for event in self.events(each):
                if any(cpu == each.cpu and each.tick in ticks for cpu, ticks in lost):
                    dropped[each.cpu] += 1
                    continue
                if dropped[each.cpu]:
                    lines.append(f"CPU:{each.cpu} [LOST {dropped[each.cpu]} EVENTS]\n")
                    dropped[each.cpu] = 0
                lines.append(self.line(*each[:4], *event))
        self.args = [saved("".join(lines), "trace.txt")]

    @staticmethod
    def line(tick, cpu, thread, interrupts, event, text):
        task = f"{thread.name}-{thread.number} (   10)" if thread else "<idle>-0 (-----)"
        seconds, micros = divmod(FIRST_US + tick, 1_000_000)
        return f"{task:>24} [{cpu:03}] {'d.h1' if interrupts else '....'} {seconds}.{micros:06}: {event}: {text}\n"

    def events(self, each):
        def fields(side, thread):
            name, number, priority = (thread.name, thread.number, 100 - thread.priority) if thread else (
                f"swapper/{each.cpu}", 0, 120)
            return f"{side}comm={name} {side}pid={number} {side}prio={priority}"

        def is_uninterruptible(wait):
            return self.reasons and isinstance(wait.target, Object) and wait.target.kind == "mutex"

        kind, what = each.kind, each.what
        if kind == "switch":
            state = "R" if not what[1] else "D" if is_uninterruptible(what[1]) else "S"
            yield "sched_switch", f"{fields('prev_', each.thread)} prev_state={state} ==> {fields('next_', what[0])}"
        elif kind in ("waking", "ready"):
            event = "sched_waking" if kind == "waking" else "sched_wakeup"
            if kind == "ready" and is_uninterruptible(what[1]):
                yield "sched_blocked_reason", f"pid={what[0].number} iowait=0 caller=mutex_lock+0x18/0x24"
            if event in self.wakeups:
                yield event, f"{fields('', what[0])} target_cpu={each.cpu:03}"
        elif kind == "interrupt" and self.sees_interrupts:
            yield "irq_handler_entry", f"irq={what[0]} name={INTERRUPTS[what[0]]}"
        elif kind == "return" and self.sees_interrupts:
            yield "irq_handler_exit", f"irq={what[0]} ret=handled"
        elif kind in ("enter", "leave") and not each.interrupts:
            yield "tracing_mark_write", f"B|10|{what[0]}" if kind == "enter" else "E|10"
        elif kind == "send":
            number, receiver, is_reply = what
            yield "binder_transaction", (f"transaction={number} dest_node={0 if is_reply else 7} dest_proc=10 "
                                         f"dest_thread={receiver.number * is_reply} reply={is_reply:d} "
                                         "flags=0x10 code=0x3")
        elif kind == "receive":
            yield "binder_transaction_received", f"transaction={what[0]}"
        elif kind == "end":
            yield "cpu_frequency", f"state=1000000 cpu_id={each.cpu}"

    def name(self, who):
        if isinstance(who, Interrupt):
            return f"IRQ {who.number} ({INTERRUPTS[who.number]}) on CPU {who.cpu}"
        return who.name if isinstance(who, Thread) else None

    def span(self, cause):
        return f"IRQ ({INTERRUPTS[cause.who.number]})" if cause.kind == "interrupted" else cause.span


# Each line of its input is a time, a core, an action, two numbers and a name.
PLAYER = "".join(f"void {name}(void) {{}}\n" for name in FUNCTIONS) + r"""
#include <string.h>
void __cyg_profile_func_enter(void *, void *), __cyg_profile_func_exit(void *, void *);
unsigned core;
#define IS(word) (!strcmp(action, word))
void scenario(void)
{
    static void (*const functions[])(void) = {""" + ", ".join(FUNCTIONS) + r"""};
    char action[16], name[16];
    unsigned a, b;
    for (unsigned long long time; scanf("%llu %u %15s %u %u %15s", &time, &core, action, &a, &b, name) == 6;) {
        ticks = time;
        if IS("ring") {
            ram_trace_stop();
            config.buffer_size = a * sizeof *ring;
            config.mode = b ? RAM_TRACE_MODE_STREAM : RAM_TRACE_MODE_WRAP;
            CHECK(!ram_trace_init(&config));
        }
        if IS("start") ram_trace_start(1);
        if IS("stop") ram_trace_stop();
        if IS("save") SAVE();
        if IS("stream") CHECK(!ram_trace_stream(print, NULL, RAM_TRACE_TEXT));
        if IS("task") ram_trace_task_name(a, name), ram_trace_task_priority(a, b);
        if IS("idle") ram_trace_task_role(a, RAM_TRACE_IDLE_TASK);
        if IS("vector") ram_trace_isr_name(a, name);
        if IS("mutex") ram_trace_object_name(a, RAM_TRACE_MUTEX, name);
        if IS("semaphore") ram_trace_object_name(a, RAM_TRACE_SEMAPHORE, name);
        if IS("queue") ram_trace_object_name(a, RAM_TRACE_QUEUE, name);
        if IS("switch") ram_trace_task_switch(a);
        if IS("ready") ram_trace_task_ready(a);
        if IS("wait") ram_trace_task_wait(a);
        if IS("take") ram_trace_object_take(a, b);
        if IS("give") ram_trace_object_give(a, b);
        if IS("interrupt") ram_trace_isr_enter(a);
        if IS("return") ram_trace_isr_exit();
        if IS("end") ram_trace_tick();
        if IS("enter") __cyg_profile_func_enter((void *)functions[a], NULL);
        if IS("leave") __cyg_profile_func_exit((void *)functions[a], NULL);
    }
}
"""
SLOTS = 1 << 16


class Ring(Trace):
    """`pauses` has ranges of ticks: a dump is saved at the start of each, and recording starts again at its end.
    With `stream`, what is new is sent in every tick outside those ranges instead. A small ring then drops events."""

    def __init__(self, simulation, slots=SLOTS, pauses=(), stream=False):
        self.simulation, self.lines = simulation, []
        cores = len(simulation.cpus)
        flags = f"-DRAM_TRACE_CORES={cores}", "-DRAM_TRACE_CORE_ID()=({ extern unsigned core; core; })"
        elf = record(PLAYER, "-no-pie", pair_flags=flags if cores > 1 else (), SLOTS=SLOTS).elf
        self.boot(slots, stream)
        now = -1
        for each in simulation.records:
            for now in range(now + 1, each.tick + 1):
                if stream and not any(now in pause for pause in pauses):
                    self.add(now, 0, "stream")
                for pause in () if stream else pauses:
                    if now in (pause.start, pause.stop):
                        self.add(now, 0, "save" if now == pause.start else "start")
            self.play(each)
        for action in ("stop", "stream", "stream") if stream else ("save",):
            self.add(now, 0, action)
        log = saved(run(elf, stdin="".join(self.lines), text=False).stdout, "serial.log")
        self.args = [log, "--elf", elf]
        if pauses and not stream:
            # A dump begins with its first event. With several cores, that is a tick when recording starts.
            ticks = [each.tick for each in simulation.records]
            self.skipped = pauses if cores > 1 else [
                range(pause.start, min(tick for tick in ticks if tick >= pause.stop)) for pause in pauses]
            self.args += "--dump", "all"

    def add(self, tick, core, action, first=0, second=0, name="-"):
        self.lines.append(f"{FIRST_US + tick} {core} {action} {first} {second} {name}\n")

    def boot(self, slots, stream):
        simulation = self.simulation
        self.add(0, 0, "ring", slots, int(stream))
        for thread in simulation.threads:
            self.add(0, 0, "task", thread.number, thread.priority, thread.name)
        for number, name in INTERRUPTS.items():
            self.add(0, 0, "vector", number, name=name)
        for each in simulation.mutexes + simulation.channels:
            self.add(0, 0, each.kind, each.number, name=each.name)
        for cpu in simulation.cpus:
            self.add(0, 0, "task", 1 + cpu.number, 0, f"rest{cpu.number}")
            self.add(0, 0, "idle", 1 + cpu.number)
            self.add(0, cpu.number, "switch", 1 + cpu.number)
        self.add(0, 0, "start")
        for cpu in simulation.cpus:
            self.add(0, cpu.number, "end")

    def play(self, each):
        kind, what = each.kind, each.what
        if kind in ("switch", "ready", "wait"):
            numbers = [what[0].number if what[0] else 1 + each.cpu if kind == "switch" else 0]
        elif kind in ("take", "give"):
            numbers = what[0].number, what[1]
        else:
            numbers = [FUNCTIONS.index(what[0])] if kind in ("enter", "leave") else what
        if kind != "waking":
            self.add(each.tick, each.cpu, kind, *numbers)

    def name(self, who):
        if isinstance(who, Interrupt):
            return INTERRUPTS[who.number] + f" (core {who.cpu})" * bool(who.cpu)
        return who and who.name

    def span(self, cause):
        return cause.span or (self.name(cause.who) if cause.kind == "interrupted" else None)


def stretches(simulation, seed, count, longest):
    """So many ranges of ticks that do not touch, among the calls."""
    choose, first = random.Random(seed), min(call.begin for call in simulation.calls)
    room = (simulation.end - first) // count
    starts = (first + i * room + choose.randrange(room - longest - 1) for i in range(count))
    return [range(start, start + choose.randint(1, longest)) for start in starts]
