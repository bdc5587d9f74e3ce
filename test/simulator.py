"""A seeded kernel that runs threads tick by tick, and so knows why each one was where it was.

It notes what a tracer could record, which simulated_traces.py writes as traces. Apart from that it notes the
whole machine's state in every tick. The true causes come from those notes alone, and never from the records."""
import random
from collections import namedtuple

FUNCTIONS = ("step", "parse", "store", "draw", "flush", "serve", "handle")
INTERRUPTS = {1: "timer", 2: "uart", 3: "dma", 4: "ipi"}
TIMER, IPI = 1, 4
# No call begins before every thread has run, so that a complete trace shows all that a call depends on.
WARM_UP = 150

# `thread` and `interrupts` are what had the CPU, and `thread` is None on an idle one.
Record = namedtuple("Record", "tick cpu thread interrupts kind what")
Call = namedtuple("Call", "name thread begin end")
# `who` is a Thread, an Interrupt or None. `via` has the Objects and Threads that were passed, and
# `target` is the Object, if any, of a wait at which the chain ends.
Cause = namedtuple("Cause", "kind who span via target", defaults=[None])
Interrupt = namedtuple("Interrupt", "number cpu")


class Object:
    def __init__(self, number, kind, name, level, room):
        self.number, self.kind, self.name, self.level, self.room = number, kind, name, level, room


class Wait:
    """`waker` stays None if an interrupt ends the wait."""

    def __init__(self, target, deadline):
        self.target, self.deadline, self.waker, self.is_ending = target, deadline, None, False


class Turn:
    """A thread's next or present stay on a CPU. Which CPU that is becomes known when it starts."""
    cpu = None


class Thread:
    def __init__(self, number, priority):
        self.number, self.name, self.priority = number, f"t{number}", priority
        self.stack, self.wait, self.turn, self.program = [], None, Turn(), None


class Cpu:
    def __init__(self, number):
        self.number, self.thread, self.handlers, self.remote = number, None, [], []


class Simulation:
    """With `ties`, many things happen in one tick. With `remote`, a wakeup may be completed later by an IPI.
    With `binder`, some threads are servers that the others call."""

    def __init__(self, seed, cpus=None, ticks=1500, ties=False, remote=False, binder=False):
        self.choose = choose = random.Random(seed)
        self.remote, self.tick, self.records, self.calls, self.history = remote, 0, [], [], []
        self.cpus = [Cpu(number) for number in range(cpus or 1 + seed % 4)]
        self.threads = [Thread(11 + i, choose.randint(1, 4)) for i in range(len(self.cpus) + choose.randint(2, 5))]
        self.mutexes = [Object(0x100 + i, "mutex", name, 1, 1) for i, name in enumerate(("bus", "log", "flash"))]
        self.channels = [Object(0x200, "semaphore", "done", 0, 9), Object(0x201, "queue", "jobs", 0, 2)]
        self.servers = self.threads[:2] if binder else []
        self.free_servers, self.requests, self.transactions = [], {}, 0
        self.last_start = ticks
        for thread in self.threads:
            thread.program = self.serve(thread) if thread in self.servers else self.live(thread)
        while self.tick < ticks or any(thread.stack for thread in self.threads):
            for _ in range(choose.choice((1, 1, 2, 4)) if ties else len(self.cpus)):
                self.pass_tick(ties)
                if not ties:
                    self.remember()
            if ties:
                self.remember()
        self.end = self.tick
        while self.tick < self.end + 100 or any(cpu.handlers for cpu in self.cpus):
            self.pass_tick(ties)
            self.remember()
        for self.cpu in self.cpus:
            if self.cpu.thread:
                self.switch(self.cpu, None)
            self.note("end")

    def pass_tick(self, ties):
        count = len(self.cpus)
        for self.cpu in self.choose.sample(self.cpus, count) if ties else [self.cpus[self.tick % count]]:
            self.step(self.cpu)

    def remember(self):
        def top(stack):
            return stack[-1][0] if stack else None

        def wait(thread):
            """As in Perfetto, a thread is ready from when its wakeup starts."""
            return None if thread.wait and thread.wait.is_ending else thread.wait
        self.history.append((
            {thread: (wait(thread), thread.turn, top(thread.stack)) for thread in self.threads},
            [(cpu.thread, cpu.handlers and (cpu.handlers[-1][0], top(cpu.handlers[-1][2]))) for cpu in self.cpus]))
        self.tick += 1

    def note(self, kind, *what):
        cpu = self.cpu
        self.records.append(Record(self.tick, cpu.number, cpu.thread, [each[0] for each in cpu.handlers], kind, what))

    # The kernel

    def step(self, cpu):
        dice, thread = self.choose.random(), cpu.thread
        active = cpu.handlers[-1][0] if cpu.handlers else 0
        is_due = any(each.wait and not each.wait.is_ending and each.wait.deadline <= self.tick for each in self.threads)
        number = IPI if cpu.remote else TIMER if is_due and dice < 0.3 else self.choose.choice((2, 3))
        if number > active and (number in (IPI, TIMER) or dice < (0.1 if active else 0.02)):
            stack = []
            cpu.handlers.append((number, self.handle(cpu, number, stack), stack))
            self.note("interrupt", number)
        elif active:
            if next(cpu.handlers[-1][1], "done") == "done":
                self.note("return", active)
                cpu.handlers.pop()
        else:
            ready = [each for each in self.threads if not each.wait and each.turn.cpu is None]
            best = max(ready, key=lambda each: (each.priority, self.choose.random()), default=None)
            if thread and thread.wait:
                self.switch(cpu, best)
            elif best and dice > 0.4 and (not thread or best.priority > thread.priority or dice > 0.97):
                self.switch(cpu, best)
            elif thread:
                next(thread.program)

    def switch(self, cpu, following):
        self.note("switch", following, cpu.thread and cpu.thread.wait)
        if cpu.thread:
            cpu.thread.turn = Turn()
        if following:
            following.turn.cpu = cpu.number
        cpu.thread = following

    def block(self, thread, target, timeout=float("inf")):
        """The thread keeps its CPU for a moment, so it may be woken before it has slept."""
        thread.wait = Wait(target, self.tick + timeout)
        self.note("wait", target)
        yield

    def wake(self, thread):
        wait = thread.wait
        wait.waker, wait.is_ending = None if self.cpu.handlers else self.cpu.thread, True
        self.note("waking", thread)
        others = [cpu for cpu in self.cpus if cpu is not self.cpu]
        if self.remote and others and thread.turn.cpu is None and self.choose.random() < 0.6:
            self.choose.choice(others).remote.append(thread)
        else:
            self.make_ready(thread)

    def make_ready(self, thread):
        self.note("ready", thread, thread.wait)
        thread.wait = None

    def sleepers(self):
        return [thread for thread in self.threads if thread.wait and not thread.wait.is_ending]

    def signal(self, target):
        waiters = [thread for thread in self.sleepers() if thread.wait.target is target]
        if waiters:
            self.wake(max(waiters, key=lambda thread: thread.priority))

    def give(self, target):
        if target.level < target.room:
            target.level += 1
            self.note("give", target, target.level)
            self.signal(target)

    def take(self, thread, target, timeout=float("inf")):
        deadline = self.tick + timeout
        while not target.level and self.tick < deadline:
            yield from self.block(thread, target, deadline - self.tick)
        if target.level:
            target.level -= 1
            self.note("take", target, target.level)

    # What threads and interrupts do. Each `yield` lets time pass.

    def work(self, most):
        yield from range(self.choose.randint(1, most))

    def enter(self, stack, name, kind="enter", *what):
        stack.append((name, self.tick))
        self.note(kind, *what or [name])

    def leave(self, stack, kind="leave", *what):
        name, begin = stack.pop()
        self.note(kind, *what or [name])
        if not self.cpu.handlers:
            self.calls.append(Call(name, self.cpu.thread, begin, self.tick))

    def handle(self, cpu, number, stack):
        self.enter(stack, "handle")
        yield from self.work(2)
        if number == IPI:
            while cpu.remote:
                self.make_ready(cpu.remote.pop(0))
        elif number == TIMER:
            for thread in self.sleepers():
                if thread.wait.deadline <= self.tick:
                    self.wake(thread)
        else:
            self.give(self.choose.choice(self.channels))
        yield
        self.leave(stack)
        yield

    def live(self, thread):
        while True:
            yield from self.work(3)
            yield from self.block(thread, None, self.choose.randint(1, 40 * len(self.threads)))
            if WARM_UP * len(self.cpus) <= self.tick < self.last_start:
                yield from self.call(thread, "step", self.mutexes)

    def call(self, thread, name, mutexes):
        """Mutexes are taken in one order, so there is no deadlock."""
        self.enter(thread.stack, name)
        yield
        for _ in range(self.choose.randint(1, 3) if len(thread.stack) < 4 else 0):
            dice, inner = self.choose.random(), self.choose.choice(FUNCTIONS[1:5])
            if dice < 0.4 and mutexes:
                mutex, *rest = mutexes[self.choose.randrange(len(mutexes)):]
                yield from self.take(thread, mutex)
                yield from self.call(thread, inner, rest)
                self.give(mutex)
            elif dice < 0.5:
                yield from self.take(thread, self.choose.choice(self.channels), timeout=60)
            elif dice < 0.65:
                self.give(self.choose.choice(self.channels))
            elif dice < 0.7:
                yield from self.block(thread, None, self.choose.randint(1, 15))
            elif dice < 0.85 and self.free_servers and thread not in self.servers:
                yield from self.transact(thread, self.free_servers.pop())
            elif dice < 0.9:
                yield from self.call(thread, inner, mutexes)
            yield from self.work(4)
        self.leave(thread.stack)
        yield

    def transact(self, thread, server):
        self.transactions += 2
        number = self.transactions
        self.requests[server] = thread, number
        self.enter(thread.stack, "binder transaction", "send", number, server, False)
        yield
        self.wake(server)
        yield
        while server in self.requests and self.requests[server][1] == number:
            yield from self.block(thread, server)
        self.leave(thread.stack, "receive", number + 1)

    def serve(self, thread):
        while True:
            self.free_servers.append(thread)
            yield from self.block(thread, thread)
            client, number = self.requests[thread]
            self.enter(thread.stack, "binder reply", "receive", number)
            yield
            yield from self.call(thread, "serve", [])
            self.leave(thread.stack, "send", number + 1, client, True)
            del self.requests[thread]
            if client.wait and client.wait.target is thread:
                self.wake(client)
            yield

    # The truth

    def cause(self, thread, tick, sees_interrupts=True):
        """Why the thread was held up in a tick, or None if the simulation ended too early to tell."""
        threads, cpus = self.history[tick]
        via = []
        while True:
            wait, turn, span = threads[thread]
            has_cpu = turn.cpu is not None and cpus[turn.cpu][0] is thread
            if has_cpu or not wait:
                break
            if not wait.is_ending:
                return None
            target = wait.target if isinstance(wait.target, Object) else None
            if not wait.waker:
                return Cause("waiting", thread, span, via, target)
            thread = wait.waker
            via += [target, thread] if target else [thread]
        if turn.cpu is None:
            return None
        other, handler = cpus[turn.cpu]
        if handler and sees_interrupts:
            return Cause("interrupted", Interrupt(handler[0], turn.cpu), handler[1], via)
        if has_cpu:
            return Cause("running", thread, span, via)
        return Cause("preempted", other, other and threads[other][2], via)
