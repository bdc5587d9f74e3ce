"""A seeded kernel that knows the true state of every task, and the holder of every mutex. Whatever the
ring loses, mtrace may leave a state unknown, but must never claim a wrong one."""
import random
import unittest
from collections import defaultdict

from scripted import edited, lines_of
from test_ring_kernel import rows, scripted, setUpModule  # noqa: F401

MUTEXES = {0x200 + i: f"m{i}" for i in range(3)}
SIGNAL = 0x300
OBJECTS = {**MUTEXES, SIGNAL: "signal"}


class Kernel:
    """Writes one C statement for each microsecond, and notes what is true during it."""

    def __init__(self, seed, pauses):
        self.random = random.Random(seed)
        self.script = []
        self.states = defaultdict(dict)  # by name and time
        self.holders = defaultdict(dict)
        self.names = {task: f"t{task}" for task in range(1, 7)}
        self.waits = {}  # the object of each task that is not ready, or 0
        self.held = {}
        self.current = 1
        self.in_isr = False
        self.set_up = "".join(["ram_trace_stop();",
                               *(f'TASK({task}, "{name}", 1);' for task, name in self.names.items()),
                               *(f'ram_trace_object_name({at}, {1 if at in MUTEXES else 2}, "{name}");'
                                 for at, name in OBJECTS.items()), "SWITCH(1); ram_trace_start(1); ram_trace_tick();"])
        actions = [self.preempt, self.delay, self.lock, self.lock, self.unlock, self.wake, self.wake, self.interrupt,
                   self.suspend, self.canceled_wait, self.replace, lambda: self.call("ram_trace_tick()")]
        for step in range(400):
            self.random.choice(actions)()
            if pauses and step % 100 in (50, 60):
                self.call("ram_trace_stop()" if step % 100 == 50 else "ram_trace_start(0)")

    def call(self, statement):
        now = len(self.script)
        self.script.append(statement + "; WORK(1);\n")
        for task, name in self.names.items():
            self.states[name][now] = (("R" if self.in_isr else "Running", None) if task == self.current
                                      else ("R", None) if task not in self.waits
                                      else ("D", self.waits[task]) if self.waits[task] else ("S", None))
        for mutex, task in self.held.items():
            self.holders[mutex][now] = self.names[task]

    def others(self):
        return [task for task in self.names if task not in (1, self.current)]

    def preempt(self):
        self.current = self.random.choice([task for task in self.names if task not in self.waits])
        self.call(f"SWITCH({self.current})")

    def wait(self, target):
        if self.current == 1:  # It never waits, so that there is always a task to run.
            return
        self.waits[self.current] = target
        self.call(f"WAIT({target})")
        if self.random.random() < 0.3:
            self.script[-1] = self.script[-1].replace("; WORK", "; WAIT(0); WORK")
        self.preempt()

    def delay(self):
        self.wait(self.random.choice((0, SIGNAL)))

    def lock(self):
        mutex = self.random.choice(list(MUTEXES))
        if mutex not in self.held:
            self.held[mutex] = self.current
            self.call(f"TAKE({mutex}, 0)")
        elif self.held[mutex] != self.current:
            self.wait(mutex)

    def unlock(self):
        for mutex in [mutex for mutex, task in self.held.items() if task == self.current]:
            del self.held[mutex]
            self.call(f"GIVE({mutex}, 1)")

    def wake(self):
        task = self.random.choice(self.others())
        self.waits.pop(task, None)
        self.call(f"READY({task})")

    def interrupt(self):
        self.in_isr = True
        self.call("ENTER()")
        self.call(f"GIVE({SIGNAL}, 1)")
        self.wake()
        if self.random.random() < 0.5:
            self.preempt()
        self.in_isr = False
        self.call("LEAVE()")

    def suspend(self):
        task = self.random.choice(self.others())
        self.waits[task] = 0
        self.call(f"SUSPEND({task})")

    def canceled_wait(self):
        self.call(f"WAIT({SIGNAL})")
        self.call(self.random.choice((f"TAKE({SIGNAL}, 0)", f"READY({self.current})")))

    def replace(self):
        task = self.random.choice(self.others())
        if task in self.held.values() or self.random.random() < 0.7:
            return
        del self.names[task]
        self.waits.pop(task, None)
        self.call(f"END({task})")
        task += 10  # If its end is lost, a task cannot be told from the next one with its id.
        self.names[task] = f"t{task}"
        self.call(f'TASK({task}, "t{task}", 1)')


def name_of(text):
    """A task whose end was lost has lost its name too."""
    return text.replace("task-", "t")


class Simulated(unittest.TestCase):
    def check(self, kernel, args):
        """Returns the share of the true states within the trace's time that mtrace gives."""
        claimed = 0
        for name, begin, length, *state in rows(args, """
                SELECT thread.name, ts / 1000, dur / 1000, state, handle
                FROM thread_state JOIN thread USING (utid) LEFT JOIN object ON object.id = object_id"""):
            for now in range(begin, begin + length):
                self.assertEqual(tuple(state), kernel.states[name_of(name)].get(now), f"{name} at {now}")
            claimed += length
        for mutex, name, begin, length in rows(args, """
                SELECT handle, thread.name, ts / 1000, dur / 1000
                FROM hold JOIN thread USING (utid) JOIN object ON object.id = object_id"""):
            for now in range(begin, begin + length):
                self.assertEqual(name_of(name), kernel.holders[mutex].get(now), f"{mutex} at {now}")
        (seen,), = rows(args, "SELECT sum(dur) / 1000 FROM sched")
        return claimed / (6 * seen)

    def test_no_state_is_wrong(self):
        for seed in range(8):
            kernel = Kernel(seed, pauses=seed % 2)
            for slots, share in ((4096, 0.8), (150 + 7 * seed, 0.5)):
                with self.subTest(seed=seed, slots=slots):
                    recording = scripted("".join(kernel.script), set_up=kernel.set_up, SLOTS=slots)
                    self.assertGreater(self.check(kernel, recording.args), share)
                    lines = lines_of(recording)
                    for _ in range(3):
                        lost = kernel.random.sample(range(1, len(lines)), len(lines) // 8)
                        kept = [line for at, line in enumerate(lines) if at not in lost]
                        self.check(kernel, edited(recording, kept).args)
