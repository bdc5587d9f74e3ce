"""Several cores on one timeline. A seeded kernel moves tasks between them, and knows the true calls, states
and holders. Whatever a core loses, mtrace may leave something unknown, but must never claim what is wrong."""
import random
import unittest
from collections import Counter, defaultdict

from scripted import record
from support import by_name, json_lines, mtrace, report, run, saved
from test_ring_kernel import rows, setUpModule  # noqa: F401

# Each line of its input is a time in microseconds, a core, an action and a number.
PLAYER = r"""
#include <string.h>
void f0(void) {} void f1(void) {} void f2(void) {} void f3(void) {} void f4(void) {}
void __cyg_profile_func_enter(void *, void *), __cyg_profile_func_exit(void *, void *);
unsigned core;
#define IS(word) (!strcmp(action, word))
void scenario(void)
{
    static void (*const functions[])(void) = {f0, f1, f2, f3, f4};
    char action[16], name[16];
    for (unsigned long long time; scanf("%llu %u %15s", &time, &core, action) == 3;) {
        unsigned n;
        CHECK(scanf("%u", &n) == 1);
        ticks = time;
        if IS("ring") config.buffer_size = n * sizeof *ring, ram_trace_stop(), ram_trace_init(&config);
        if IS("mode") config.mode = n;
        if IS("hz") config.timestamp_frequency = n;
        if IS("start") ram_trace_start(n);
        if IS("stop") ram_trace_stop();
        if IS("save") SAVE();
        if IS("send") CHECK(!ram_trace_stream(print, NULL, RAM_TRACE_TEXT));
        if IS("task") sprintf(name, "t%u", n), ram_trace_task_name(n, name), ram_trace_task_priority(n, 1);
        if IS("priority") ram_trace_task_priority(n / 100, n % 100);
        if IS("other") sprintf(name, "other%u", n), ram_trace_task_name(n, name);
        if IS("mutex") sprintf(name, "m%u", n), ram_trace_object_name(n, RAM_TRACE_MUTEX, name);
        if IS("switch") ram_trace_task_switch(n);
        if IS("ready") ram_trace_task_ready(n);
        if IS("wait") ram_trace_task_wait(n);
        if IS("end") ram_trace_task_end(n);
        if IS("take") ram_trace_object_take(n, 0);
        if IS("give") ram_trace_object_give(n, 1);
        if IS("isr") ram_trace_isr_enter(n);
        if IS("return") ram_trace_isr_exit();
        if IS("tick") ram_trace_tick();
        if IS("enter") __cyg_profile_func_enter((void *)functions[n], NULL);
        if IS("exit") __cyg_profile_func_exit((void *)functions[n], NULL);
    }
}
"""
MUTEXES = (512, 513)
TASKS = range(1, 8)
STREAM = 2


def player(cores):
    """Returns the program in which one tracer records so many cores."""
    flags = f"-DRAM_TRACE_CORES={cores}", "-DRAM_TRACE_CORE_ID()=({ extern unsigned core; core; })"
    return record(PLAYER, "-no-pie", pair_flags=flags, SLOTS=65536).elf


def copy(core, alignment=4096):
    """Returns the program of a core that has a tracer of its own. The alignment gives all the same addresses."""
    flags = f"-DRAM_TRACE_CORE={core}", f"-falign-functions={alignment}"
    return record(PLAYER, "-no-pie", pair_flags=flags, SLOTS=65536).elf


def play(elf, actions):
    return run(elf, stdin="".join("%d %d %s %d\n" % action for action in actions).encode()).stdout


def logs_of(actions, cores):
    return [play(copy(core), [action for action in actions if action[1] == core]) for core in range(cores)]


def args_of(*logs):
    return saved("".join(logs), "serial.log"), "--elf", copy(0)


def shared(actions, cores=2):
    return saved(play(player(cores), actions), "serial.log"), "--elf", player(cores)


def actions_of(*scripts):
    """Each script is that of a core, such as "0 switch 1, 5 enter 2"."""
    return sorted(((int(words[0]), core, words[1], int((words + [0])[2])) for core, script in enumerate(scripts)
                   for words in map(str.split, script.split(","))), key=lambda action: action[0])


def on_copies(*scripts):
    return args_of(*logs_of(actions_of(*(f"{script}, {script.split(',')[-1].split()[0]} save" for script in scripts)),
                            len(scripts)))


def on_one_tracer(*scripts):
    actions = actions_of(*scripts)
    return shared(actions + [(actions[-1][0], 0, "save", 0)])


class Kernel:
    """Makes one event in each microsecond, on any core."""

    def __init__(self, seed, cores, steps=1500):
        self.random = random.Random(seed)
        self.cores = range(cores)
        self.actions = []
        self.now = 0
        self.running = [core + 1 for core in self.cores]
        self.in_isr = [False] * cores
        self.stacks = defaultdict(list)
        self.waits = {}
        self.held = {}
        self.calls = set()
        self.states = defaultdict(dict)  # by name and time
        self.holders = defaultdict(dict)
        self.wakers = {}
        self.cpu = Counter()
        self.note()
        for _ in range(steps):
            core = self.random.choice(self.cores)
            choices = ([self.wake, self.leave] if self.in_isr[core] else
                       [self.enter, self.exit] * 3 + [self.preempt, self.delay, self.lock, self.unlock, self.wake,
                                                      self.wake, self.interrupt])
            self.random.choice(choices)(core)
        self.now += 1

    def script(self, slots=None, mode=0, send=None, one_tracer=False):
        """`send` gives the times at which each core's stream is sent."""
        tracers = [0] if one_tracer else self.cores
        first = [(0, core, *action) for core in tracers for action in [
            ("mode", mode), ("ring", slots[core] if slots else 16384), *(("task", task) for task in TASKS),
            *(("mutex", mutex) for mutex in MUTEXES)]]
        first += [(0, core, "switch", core + 1) for core in self.cores] + [(0, core, "start", 1) for core in tracers]
        first += [(0, core, "tick", 0) for core in self.cores]
        sends = [(time, core, "send", 0) for core in tracers for time in send[core]] if send else []
        last = [(self.now, core, "tick", 0) for core in self.cores]
        last += [(self.now, core, action, 0) for core in tracers for action in (["stop", "send"] if send else ["save"])]
        return first + sorted(self.actions + sends, key=lambda action: action[0]) + last

    def note(self):
        for task in TASKS:
            core = self.running.index(task) if task in self.running else None
            self.states[f"t{task}"][self.now] = (
                ("R" if self.in_isr[core] else "Running", None) if core is not None
                else ("R", None) if task not in self.waits
                else ("D", self.waits[task]) if self.waits[task] else ("S", None))
        for mutex, task in self.held.items():
            self.holders[mutex][self.now] = f"t{task}"
        self.cpu.update(self.actor(core) for core in self.cores)

    def actor(self, core):
        return f"t{self.running[core]}" if not self.in_isr[core] else "irq 5" + (f" (core {core})" if core else "")

    def do(self, core, action, number=0):
        self.now += 1
        self.actions.append((self.now, core, action, number))
        self.note()

    def enter(self, core):
        stack = self.stacks[self.running[core]]
        if len(stack) < 5:
            self.do(core, "enter", len(stack))
            stack.append(self.now)

    def exit(self, core):
        stack = self.stacks[self.running[core]]
        if stack:
            begin = stack.pop()
            self.do(core, "exit", len(stack))
            self.calls.add((f"t{self.running[core]}", f"f{len(stack)}", begin, self.now))

    def ready(self):
        return [task for task in TASKS if task not in self.waits and task not in self.running]

    def preempt(self, core):
        if self.ready():
            self.running[core] = self.random.choice(self.ready())
            self.do(core, "switch", self.running[core])

    def wait(self, core, target):
        if self.ready():
            self.waits[self.running[core]] = target
            self.do(core, "wait", target)
            self.preempt(core)

    def delay(self, core):
        self.wait(core, 0)

    def lock(self, core):
        mutex = self.random.choice(MUTEXES)
        if mutex not in self.held:
            self.held[mutex] = self.running[core]
            self.do(core, "take", mutex)
        elif self.held[mutex] != self.running[core]:
            self.wait(core, mutex)

    def unlock(self, core):
        for mutex in [mutex for mutex, task in self.held.items() if task == self.running[core]]:
            del self.held[mutex]
            self.do(core, "give", mutex)

    def wake(self, core):
        if self.waits:
            task = self.random.choice(list(self.waits))
            del self.waits[task]
            self.do(core, "ready", task)
            self.wakers[f"t{task}", self.now] = self.actor(core)

    def interrupt(self, core):
        self.in_isr[core] = True
        self.do(core, "isr", 5)

    def leave(self, core):
        self.in_isr[core] = False
        self.do(core, "return")


class Simulated(unittest.TestCase):
    def check(self, kernel, args):
        """Returns the shares of the true calls and states that mtrace gives."""
        calls = rows(args, """SELECT thread.name AS task, slice.name, ts / 1000, (ts + dur) / 1000
                              FROM slice JOIN thread_track ON track_id = thread_track.id JOIN thread USING (utid)
                              WHERE quality = 'valid' AND dur AND slice.name LIKE 'f_'""")
        self.assertEqual(set(calls) - kernel.calls, set())
        claimed = 0
        for name, begin, length, *state in rows(args, """
                SELECT thread.name, ts / 1000, dur / 1000, state, handle
                FROM thread_state JOIN thread USING (utid) LEFT JOIN object ON object.id = object_id"""):
            for now in range(begin, begin + length):
                self.assertEqual(tuple(state), kernel.states[name].get(now), f"{name} at {now}")
            claimed += length
        for mutex, name, begin, length in rows(args, """
                SELECT handle, thread.name, ts / 1000, dur / 1000
                FROM hold JOIN thread USING (utid) JOIN object ON object.id = object_id"""):
            for now in range(begin, begin + length):
                self.assertEqual(name, kernel.holders[mutex].get(now), f"{mutex} at {now}")
        return len(calls) / len(kernel.calls), claimed / (len(TASKS) * kernel.now)

    def check_whole(self, kernel, args):
        calls, states = self.check(kernel, args)
        self.assertEqual(calls, 1)
        self.assertGreater(states, 0.95)
        result = report(*args)
        self.assertEqual(result["missing_ns"], 0)
        self.assertEqual({row["name"]: row["cpu_ns"] // 1000 for row in result["tracks"] if row["cpu_ns"]}, kernel.cpu)
        wakers = rows(args, """SELECT thread.name, ts / 1000, waker.name FROM thread_state JOIN thread USING (utid)
                               JOIN thread waker ON waker.utid = waker_utid""")
        self.assertEqual({(name, time): waker for name, time, waker in wakers}, kernel.wakers)

    def test_dumps_give_everything_in_any_order(self):
        for seed, cores in enumerate((2, 2, 3)):
            with self.subTest(seed=seed):
                kernel = Kernel(seed, cores)
                logs = logs_of(kernel.script(), cores)
                self.check_whole(kernel, args_of(*(logs[::-1] if seed else logs)))

    def test_one_tracer_gives_everything(self):
        for seed, cores in enumerate((2, 3)):
            with self.subTest(seed=seed):
                kernel = Kernel(seed, cores)
                self.check_whole(kernel, shared(kernel.script(one_tracer=True), cores))
                self.check_whole(kernel, shared(kernel.script([512], STREAM, [range(0, kernel.now, 50)], True), cores))

    def test_streams_give_everything(self):
        for seed, cores in enumerate((2, 3)):
            with self.subTest(seed=seed):
                kernel = Kernel(seed, cores)
                send = [range(0, kernel.now, 40 + 13 * core) for core in range(cores)]
                self.check_whole(kernel, args_of(*logs_of(kernel.script([256] * cores, STREAM, send), cores)))

    def test_a_ring_that_wraps_or_fills_makes_nothing_wrong(self):
        for seed in range(4):
            with self.subTest(seed=seed):
                kernel = Kernel(seed, 2)
                args = args_of(*logs_of(kernel.script([8192, 500][::(-1) ** seed], mode=seed // 2), 2))
                self.assertGreater(min(self.check(kernel, args)), 0.4)
                result = report(*args)
                self.assertEqual(result["partly_missing_ns"], result["missing_ns"])
                self.assertEqual(sum(row["cpu_ns"] for row in result["tracks"]),
                                 2 * result["duration_ns"] - result["missing_ns"])

    def test_lost_lines_make_nothing_wrong(self):
        for seed in range(6):
            with self.subTest(seed=seed):
                kernel = Kernel(seed, 2 + seed % 2)
                log, *elf = shared(kernel.script(one_tracer=True), len(kernel.cores))
                lines = log.read_text().splitlines(keepends=True)
                lost = kernel.random.sample(range(len(lines)), len(lines) // 12)
                args = saved("".join(line for at, line in enumerate(lines) if at not in lost)), *elf
                self.assertGreater(min(self.check(kernel, args)), 0.3)

    def test_a_stream_that_overflows_makes_nothing_wrong(self):
        for seed in range(4):
            with self.subTest(seed=seed):
                kernel = Kernel(seed, 2)
                send = [sorted(kernel.random.sample(range(kernel.now), 25))]
                args = shared(kernel.script([160], STREAM, send, one_tracer=True))
                self.assertGreater(min(self.check(kernel, args)), 0.2)
                self.assertGreater(report(*args)["partly_missing_ns"], 0)
                self.assertEqual(report(*args)["quality"], "degraded")


def cpu_times(*args):
    return {row["name"]: row["cpu_ns"] // 1000 for row in report(*args)["tracks"] if row["cpu_ns"]}


class Rules(unittest.TestCase):
    def test_each_core_has_its_own_main_and_interrupts(self):
        script = "0 switch 1, 0 switch 0, 10 isr 5, %d return, 100 tick"
        self.assertEqual(cpu_times(*on_copies(script % 20, script % 40)),
                         {"main": 90, "irq 5": 10, "main (core 1)": 70, "irq 5 (core 1)": 30})

    def test_an_id_that_runs_on_both_cores_at_once_is_two_tasks(self):
        args = on_one_tracer("0 task 1, 0 switch 1, 50 switch 2, 100 tick",
                             "0 task 1, 0 switch 1, 80 switch 3, 100 tick")
        self.assertEqual(cpu_times(*args), {"t1": 50, "task-2": 50, "t1 (core 1)": 80, "task-3": 20})

    def test_a_task_moves_at_one_timestamp(self):
        first, second = "0 switch 1, 0 enter 0, 10 switch 2, 30 tick", "0 switch 3, 10 switch 1, 20 exit 0, 30 tick"
        for scripts in ((first, second), (second, first)):
            args = on_one_tracer(*scripts)
            self.assertEqual(rows(args, "SELECT name, dur, quality FROM slice WHERE dur"), [("f0", 20000, "valid")])

    def test_a_task_that_another_core_ends_runs_until_its_switch(self):
        args = on_one_tracer("0 switch 1, 10 end 2, 40 tick", "0 switch 2, 5 enter 0, 15 exit 0, 20 switch 3, 40 tick")
        self.assertEqual(rows(args, "SELECT name, dur, quality FROM slice WHERE dur"),
                         [("f0", 10000, "valid")])
        self.assertEqual(cpu_times(*args), {"task-1": 40, "task-2": 20, "task-3": 20})

    def test_only_a_task_on_the_holders_core_causes_an_inversion(self):
        def findings(rival):
            args = on_one_tracer(
                "0 task 1, 0 task 2, 0 task 3, 0 task 4, 0 priority 202, 0 priority 305, 0 priority 409, 0 mutex 512,"
                f"0 switch 1, 1 take 512, 2 ready 3, 2 switch 3, 3 wait 512, 3 switch {rival}, 9000 switch 1,"
                "9001 give 512, 9001 ready 3, 9002 switch 3, 9003 take 512, 9010 tick",
                f"0 switch {6 - rival}, 9010 tick")
            return [finding["kind"] for finding in report(*args)["findings"]]
        self.assertIn("priority_inversion", findings(rival=2))
        self.assertNotIn("priority_inversion", findings(rival=4))

    def test_a_deadlock_lasts_although_one_core_ends_earlier(self):
        for end in (199990, 150000):
            args = on_copies(
                "0 task 1, 0 task 2, 0 mutex 512, 0 mutex 513, 0 switch 1, 1 take 512, 5 wait 513, 5 switch 8,"
                "200000 tick", f"0 switch 2, 2 take 513, 6 wait 512, 6 switch 9, {end} tick")
            text, = [finding["text"] for finding in report(*args)["findings"] if finding["kind"] == "deadlock"]
            self.assertNotIn("broken", text)
            self.assertEqual(report(*args)["missing_ns"], 50000000 if end == 150000 else 0)

    def test_a_load_is_a_share_of_one_core(self):
        args = on_one_tracer("0 task 1, 0 switch 1, 30 switch 2, 100 tick", "0 switch 3, 70 switch 1, 100 tick")
        self.assertEqual(by_name(report(*args)["tracks"])["t1"]["cpu_percent"], 60)

    def test_a_stream_that_is_piped_after_another_loses_no_event(self):
        script = "0 mode 2, 0 ring 64, 0 start 1, 0 switch {}, 0 enter 0, 5 send, 10 exit 0, 10 stop, 10 send"
        log = "".join(logs_of(actions_of(script.format(1), script.format(2)), 2))
        ends = [row["track"] for row in json_lines("decode", stdin=log.encode()) if row["kind"] == "end"]
        self.assertEqual(ends, ["task-1", "task-2"])

    def test_timestamps_are_aligned_across_a_wrap(self):
        wrap = 1 << 32
        args = on_copies(f"{wrap - 10} switch 1, {wrap + 90} tick", f"{wrap + 10} switch 2, {wrap + 90} tick")
        self.assertEqual(cpu_times(*args), {"task-1": 100, "task-2": 80})
        self.assertEqual(report(*args)["partly_missing_ns"], 20000)

    def test_frequencies_are_converted(self):
        args = on_copies("0 switch 1, 100 tick", "0 hz 2000000, 0 ring 64, 0 start 1, 0 switch 2, 200 tick")
        self.assertEqual(cpu_times(*args), {"task-1": 100, "task-2": 100})
        self.assertIn("differ in frequency", mtrace("report", *args).stderr)

    def test_cores_that_do_not_overlap_are_reported(self):
        args = on_copies("0 switch 1, 100 tick", "500 switch 2, 600 tick")
        self.assertIn("do not overlap in time", mtrace("report", *args).stderr)

    def test_the_last_dump_of_each_core_is_the_default(self):
        script = "0 switch {0}, 0 enter 0, 10 exit 0, 10 save, 100 start 1, 100 enter 1, 130 exit 1"
        args = on_copies(script.format(1), script.format(2))
        for options, calls in (((), {"f1": 2}), (("--dump", "all"), {"f0": 2, "f1": 2}), (("--dump", 3), {"f0": 1})):
            self.assertEqual({row["name"]: row["calls"] for row in report(*args, *options)["spans"]}, calls)
        self.assertEqual(cpu_times(*args, "--dump", "all"), {"task-1": 40, "task-2": 40})

    def test_another_image_has_its_own_tasks_and_no_names_from_the_elf(self):
        ours, theirs = copy(0), copy(1, alignment=16)
        logs = [play(ours, [(0, 0, "task", 1), (0, 0, "switch", 1), (0, 0, "enter", 0), (10, 0, "switch", 2),
                            (90, 0, "switch", 1), (100, 0, "exit", 0), (100, 0, "save", 0)]),
                play(theirs, [(20, 1, "other", 1), (20, 1, "switch", 1), (20, 1, "enter", 0), (50, 1, "exit", 0),
                              (50, 1, "save", 0)])]
        args = saved("".join(logs)), "--elf", ours
        self.assertEqual(cpu_times(*args), {"t1": 20, "task-2": 80, "other1": 30})
        functions = by_name(report(*args)["spans"])
        self.assertEqual((len(functions), functions["f0"]["calls"], functions["f0"]["max_ns"]), (2, 1, 100000))
        self.assertIn("is not the firmware of core 1", mtrace("report", *args).stderr)


class TrackCounts(unittest.TestCase):
    """Under the sanitizers, one of these counts fills the table of tracks exactly."""
    SOURCE = """
        void work(void) { WORK(10); }
        void scenario(void) {
            ram_trace_stop();
            for (int id = 1; id <= atoi(getenv("TASKS") ? getenv("TASKS") : "1"); id++) {
                ram_trace_task_priority(id, id);
                ram_trace_task_ready(id);
            }
            ram_trace_task_switch(100 + CORE);
            WORK(5 * CORE);
            ram_trace_start(1);
            work();
            SAVE();
        }"""

    def test_any_number_of_tasks_while_a_core_has_no_data(self):
        cores = [record(self.SOURCE, pair_flags=(f"-DRAM_TRACE_CORE={core}",), CORE=core) for core in (0, 1)]
        for tasks in range(1, 15):
            log = "".join(run(core.elf, env={"TASKS": str(tasks)}).stdout for core in cores)
            self.assertEqual(sum(row["calls"] for row in report(saved(log))["spans"]), 2)
