"""Seeded traces whose events often share a time, and ranges whose edges often fall on them."""
import json
import random

import scripted
from kernel import line, switch
from support import json_lines, mtrace, saved, scratch

# Each task's calls stay open while the others run. A call may take no time at all.
TASKS = r"""
static uint32_t seed = SEED;
RAM_TRACE_QUIET static int choose(int n) { seed = seed * 1664525 + 1013904223; return (seed >> 16) % n; }
RAM_TRACE_QUIET static uint32_t slow_clock(void) { return (uint32_t)(ticks += COST); }
void leaf(void) { WORK(choose(3)); }
void handler(void) { WORK(choose(2)); leaf(); }
void interrupt(int number) {
    ram_trace_isr_enter(number); handler();
    if (number < 2 && !choose(3)) interrupt(number + 1);
    ram_trace_isr_exit();
}
void descend(int n, int task) {
    WORK(choose(4));
    if (!choose(5)) interrupt(1);
    if (task < 3 && !choose(4)) {
        ram_trace_task_switch(task + 1); descend(choose(3), task + 1); ram_trace_task_switch(task);
    }
    if (n) descend(n - 1, task); else leaf();
    WORK(choose(2));
}
void turn(void) { RAM_TRACE_SPAN("turn span", NULL); descend(choose(5), 1); ram_trace_mark("done"); }
void scenario(void) {
    if (COST) {
        ram_trace_stop(); config.platform.timestamp = slow_clock; ram_trace_init(&config);
        CHECK(ram_trace_bench(print, NULL) == RAM_TRACE_OK);
    }
    ram_trace_task_name(1, "a"); ram_trace_task_name(2, "b"); ram_trace_task_name(3, "c");
    for (int dump = 0; dump < DUMPS; dump++) {
        ram_trace_task_switch(1);
        ram_trace_start(1);
        for (int i = 0; i < 30; i++) { turn(); WORK(choose(3)); }
        SAVE();
        WORK(100);
    }
}"""

# A preemptive kernel whose tasks are coroutines. They share a mutex, a queue and a heap.
KERNEL = r"""
#include <ucontext.h>
enum { IDLE = 1, LAST = 5, BUS = 0x100, QUEUE = 0x200, ROOM = 2, DELAY = 1 };
static struct { ucontext_t context; char stack[65536]; uint32_t awaits; int priority; } tasks[LAST + 1];
static ucontext_t outside;
static uint32_t seed = SEED, blocks[8], next_address = 0x1000;
static int current, holder, level, steps;
RAM_TRACE_QUIET static int choose(int n) { seed = seed * 1664525 + 1013904223; return (seed >> 16) % n; }
RAM_TRACE_QUIET static void schedule(void) {
    int from = current, to = IDLE;
    for (int id = IDLE; id <= LAST; id++) if (!tasks[id].awaits && tasks[id].priority > tasks[to].priority) to = id;
    if (to == from) return;
    WORK(choose(2));
    ram_trace_task_switch(current = to);
    swapcontext(from ? &tasks[from].context : &outside, &tasks[to].context);
}
RAM_TRACE_QUIET static void block(uint32_t object) {
    ram_trace_task_wait(object == DELAY ? 0 : object); tasks[current].awaits = object; schedule();
}
RAM_TRACE_QUIET static void wake(uint32_t object) {
    for (int id = LAST; id > IDLE; id--)
        if (tasks[id].awaits == object && (object != DELAY || choose(2))) {
            tasks[id].awaits = 0; ram_trace_task_ready(id);
        }
}
RAM_TRACE_QUIET static void lend(int id, int priority) {
    if (tasks[id].priority != priority) ram_trace_task_inherit(id, tasks[id].priority = priority);
}
RAM_TRACE_QUIET static void send(void) {
    if (level == ROOM) ram_trace_object_full(QUEUE); else { ram_trace_object_give(QUEUE, ++level); wake(QUEUE); }
}
void on_tick(void) { WORK(choose(2)); wake(DELAY); if (!choose(3)) send(); }
void compute(void) {
    WORK(choose(4) * choose(9));
    if (++steps == 400) swapcontext(&tasks[current].context, &outside);
    if (current == IDLE || !choose(3)) { ram_trace_isr_enter(3); on_tick(); ram_trace_isr_exit(); schedule(); }
}
void transfer(void) {
    while (holder) {
        if (holder == 2 && tasks[holder].priority < current) lend(holder, current);
        block(BUS);
    }
    holder = current; ram_trace_object_take(BUS, 0);
    do compute(); while (choose(3));
    holder = 0; ram_trace_object_give(BUS, 1); lend(current, current); wake(BUS); schedule();
}
void receive(void) { while (!level) block(QUEUE); ram_trace_object_take(QUEUE, --level); }
void parse(uint32_t *block) { ram_trace_alloc(*block = choose(9) ? next_address += 64 : 0, 1 + choose(64)); }
void store(uint32_t *block) { ram_trace_alloc(*block = next_address += 64, 8); }
void step(void) {
    uint32_t *slot = &blocks[choose(8)];
    if (*slot) { ram_trace_free(*slot); *slot = 0; } else (choose(2) ? parse : store)(slot);
    compute();
    if (choose(2)) transfer();
    if (current == 4) receive(); else if (!choose(3)) { send(); schedule(); }
    if (current > 2 || !choose(4)) block(DELAY);
}
RAM_TRACE_QUIET static void task(void) { for (;;) (current == IDLE ? compute : step)(); }
void scenario(void) {
    static const char *const names[] = {"", "idle", "logger", "ui", "parser", "control"};
    ram_trace_object_name(BUS, RAM_TRACE_MUTEX, "bus");
    ram_trace_object_name(QUEUE, RAM_TRACE_QUEUE, "rx"); ram_trace_object_capacity(QUEUE, ROOM);
    ram_trace_object_name(0x300, RAM_TRACE_SEMAPHORE, "unused");
    ram_trace_task_role(IDLE, RAM_TRACE_IDLE_TASK);
    for (int id = IDLE; id <= LAST; id++) {
        ram_trace_task_name(id, names[id]); ram_trace_task_priority(id, tasks[id].priority = id);
        ram_trace_task_ready(id);
        getcontext(&tasks[id].context);
        tasks[id].context.uc_stack = (stack_t){.ss_sp = tasks[id].stack, .ss_size = sizeof tasks[id].stack};
        makecontext(&tasks[id].context, task, 0);
    }
    schedule();
    SAVE();
}"""


def without_a_block(whole):
    lines = scripted.lines_of(whole)
    del lines[len(lines) // 2]
    return scripted.edited(whole, lines).args


def kernel(seed):
    return scripted.record(KERNEL, SEED=seed, SLOTS=16384).args


def damaged_kernel(seed):
    """A ring that wrapped, and then lost a block."""
    return without_a_block(scripted.record(KERNEL, SEED=seed, SLOTS=2048))


def damaged_ring(seed):
    return without_a_block(scripted.record(TASKS, SEED=seed, COST=0, DUMPS=1))


def corrected_ring(seed):
    """A ring that wrapped, with a clock that takes time to read."""
    return *scripted.record(TASKS, SEED=seed, COST=2, DUMPS=1, SLOTS=512).args, "--subtract-overhead"


def capture(seed):
    """Three dumps of a ring that wrapped."""
    recording, folder = scripted.record(TASKS, SEED=seed, COST=0, DUMPS=3, SLOTS=256), scratch() / "capture"
    mtrace("record", "-o", folder, stdin=recording.log.read_bytes())
    return folder, "--elf", recording.elf


def chrome(seed):
    choose, events = random.Random(seed), []

    def call(tid, now, depth):
        name, begin, as_pair = choose.choice("fghij"), now, choose.random() < 0.5
        first = {"ph": "B" if as_pair else "X", "name": name, "pid": 1, "tid": tid, "ts": begin,
                 "args": {name: choose.choice("xy")} if name == "f" else {}}
        events.append(first)
        for _ in range(choose.randrange(3) if depth < 4 else 0):
            now = call(tid, now + choose.randrange(2), depth + 1)
        now += choose.choice((0, 0, 1, 2, 150))
        if as_pair:
            events.append({**first, "ph": "E", "ts": now})
        else:
            first["dur"] = now - begin
        return now

    for tid in 1, 2, 3:
        now = 1000
        while now < 3000:
            now = call(tid, now + choose.randrange(3), 0)
    times = [event["ts"] for event in events]
    for number in range(30):
        begin = choose.choice(times)
        common = {"name": choose.choice(("f", "fetch")), "cat": "net", "id": number, "pid": 1, "tid": 1}
        events += [{**common, "ph": "b", "ts": begin}, {**common, "ph": "e", "ts": begin + choose.choice((0, 1, 300))}]
    events += [{"ph": "i", "name": "g", "pid": 1, "tid": 2, "ts": choose.choice(times)} for _ in range(10)]
    # These overlap each other without nesting, and the last never ends.
    events += [{"ph": "X", "name": choose.choice("hk"), "pid": 1, "tid": 4, "ts": choose.choice(times),
                "dur": choose.choice((0, 20, 150))} for _ in range(25)]
    events.append({"ph": "B", "name": "k", "pid": 1, "tid": 5, "ts": choose.choice(times)})
    return [saved(json.dumps(events), "trace.json")]


def ftrace(seed):
    """Five threads take turns on two CPUs, and wake each other. Each CPU loses the events of one stretch."""
    choose, now, lines = random.Random(seed), 5_000_000, []
    running, depths, asleep, requests = [11, 12], dict.fromkeys(range(11, 16), 0), set(), []
    losses = [range(first, first + choose.randrange(1, 80)) for first in choose.sample(range(100, 700), 2)]
    for step in range(900):
        now += choose.choice((0, 0, 1, 3))
        lines += [f"CPU:{cpu} [LOST 7 EVENTS]\n" for cpu, lost in enumerate(losses) if step == lost.stop]
        cpu = next((cpu for cpu, lost in enumerate(losses) if step == lost.stop), choose.randrange(2))
        pid, dice = running[cpu], choose.random()
        ready = [0] * bool(pid) + sorted(depths.keys() - asleep - set(running))
        if asleep and (dice < 0.15 or not ready):
            woken = choose.choice(sorted(asleep))
            asleep.remove(woken)
            text = line(now, f"comm=t{woken} pid={woken} prio=120 target_cpu=000", pid, cpu=cpu, name="sched_wakeup")
        elif not pid or dice < 0.35:
            state, running[cpu] = choose.choice("RSD") if pid else "R", choose.choice(ready)
            asleep |= {pid} if state != "R" else set()
            text = switch(now, pid, state, running[cpu], cpu)
        elif dice < 0.39:
            text = line(now, f"F|10|fetch|{requests.pop()}" if requests else f"S|10|fetch|{step}", pid=pid, cpu=cpu)
            requests += [step] * ("S|" in text)
        else:
            begins = choose.randrange(5) >= depths[pid]
            depths[pid] += 1 if begins else -1
            text = line(now, f"B|10|{choose.choice('fghij')}" if begins else "E|10", pid=pid, cpu=cpu)
        if step not in losses[cpu]:
            lines.append(text)
    return [saved("".join(lines), "trace.txt")]


def ftrace_with_long_calls(seed):
    """Two threads stay in one call while a CPU loses events, so their calls continue across the losses."""
    choose, now, lines = random.Random(seed), 5_000_000, []

    def add(pid, *marks):
        nonlocal now
        lines.append(switch(now, 0, "R", pid, pid % 2))
        for mark in marks:
            now += choose.randrange(4)
            lines.append(line(now, mark, pid=pid, cpu=pid % 2))
        now += choose.randrange(4)
        lines.append(switch(now, pid, choose.choice("SD"), 0, pid % 2))

    for turn in range(60):
        for pid in 11, 12:
            add(pid, "B|10|serve", "B|10|wait")
        if turn % 7 == 3:
            now += choose.randrange(40)
            lines += [f"CPU:{cpu} [LOST 3 EVENTS]\n" for cpu in choose.choice(([0], [1], [0, 1]))]
        for pid in 11, 12:
            add(pid, "E|10", "E|10")
    return [saved("".join(lines), "trace.txt")]


def folded(seed):
    """Stacks that begin with a function instead of a thread. Some have only that frame."""
    choose = random.Random(seed)
    stacks = ([choose.choice("abc"), *choose.choices("fghij", k=choose.randrange(6))] for _ in range(200))
    return [saved("".join(f"{';'.join(stack)} {choose.randrange(1, 999)}\n" for stack in stacks), "stacks.folded")]


def perf(seed):
    choose, now, samples = random.Random(seed), 0, []
    for _ in range(300):
        now += choose.randrange(3)
        frames = "".join(f"\t  4005d0 {choose.choice('fghij')} (/bin/a.out)\n" for _ in range(choose.randrange(6)))
        tid, weight = choose.choice((11, 12)), choose.randrange(1, 999)
        samples.append(f"app 10/{tid} [000] 5.{now:06}: {weight} cycles:\n{frames}")
    return [saved("\n".join(samples), "perf.txt")]


def long_ring(turns):
    """Ten calls in each turn."""
    source = scripted.WORKLOAD + f"""
        void scenario(void) {{
            for (int i = 0; i < {turns}; i++) {{ step(0); leaf(); leaf(); leaf(); WORK(i % 7); }}
            SAVE();
        }}"""
    return scripted.record(source, SLOTS=21 * turns).args


def ranges(source, seed, count):
    """In nanoseconds from the trace's start: some short, some long, and some that reach past an end."""
    times = sorted({event["ts_ns"] for event in json_lines("decode", *source)})
    times = [time - times[0] for time in times]
    choose = random.Random(seed)
    found = {(0, times[-1]), (-5, times[1]), (times[-2], times[-1] + 5), (times[-1], times[-1] + 5), (-5, 0)}
    while len(found) < count:
        first = choose.randrange(len(times))
        last = min(first + choose.choice((0, 1, 2, 10, len(times) // 8, len(times) // 2)), len(times) - 1)
        begin, end = (times[index] + choose.choice((0, 0, 0, 0, -1, 1, 337)) for index in (first, last))
        if begin < end:
            found.add((begin, end))
    return sorted(found)
