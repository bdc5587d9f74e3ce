"""Kernel traces with very long chains of wakeups. Times are microseconds, and the call to explain is `request`."""
from kernel import line, switch

START, FIRST = 1_000_000, 100


def wakeup(ts_us, waker, woken, cpu=0):
    return line(ts_us, f"comm=t{woken} pid={woken} prio=120 target_cpu={cpu:03}", waker, cpu=cpu, name="sched_wakeup")


def chain(length):
    """Thread FIRST waits for the next one, and so on. The last one starts the wakeups, and each runs for 2 us."""
    threads = range(FIRST, FIRST + length + 1)
    yield switch(START - length - 2, 0, "R", threads[1])
    for at, (thread, following) in enumerate(zip(threads[1:-1], threads[2:])):
        yield switch(START - length + at, thread, "S", following)
    yield switch(START - 1, threads[-1], "R", FIRST)
    yield line(START, "B|10|request", FIRST)
    yield switch(START + 1, FIRST, "S", threads[-1])
    for at, thread in enumerate(reversed(threads[1:])):
        yield wakeup(START + 3 + 2 * at, thread, thread - 1)
        yield switch(START + 3 + 2 * at, thread, "S", thread - 1)
    yield line(START + 2 * length + 2, "E|10", FIRST)


def ping_pong(count):
    """FIRST and the next thread wake each other so many times, an even number. Each runs for 2 us."""
    yield switch(START - 2, 0, "R", FIRST + 1)
    yield switch(START - 1, FIRST + 1, "S", FIRST)
    yield line(START, "B|10|request", FIRST)
    for at in range(count):
        waker, woken = FIRST + at % 2, FIRST + 1 - at % 2
        yield wakeup(START + 2 + 2 * at, waker, woken)
        yield switch(START + 2 + 2 * at, waker, "S", woken)
    yield line(START + 2 * count + 2, "E|10", FIRST)
