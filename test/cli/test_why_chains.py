"""`mtrace why` on very long chains of wakeups, and on cycles."""
import json
import unittest

from chains import FIRST, START, chain, ping_pong, wakeup
from kernel import line, switch
from schedules import schedule
from support import mtrace, saved

LENGTH = 10_000
MOST_NAMES = 32


def why(*arguments):
    """The text must be written too."""
    mtrace("why", *arguments)
    return json.loads(mtrace("why", "--format=json", *arguments).stdout)


def request(lines):
    return why(saved("".join(lines)), "request")


def causes(answer):
    return {(row["kind"], row["track"]): row["dur_ns"] // 1000 for row in answer["causes"]}


class Chains(unittest.TestCase):
    def test_through_ten_thousand_threads(self):
        answer = request(chain(LENGTH))
        self.assertEqual(causes(answer), {("running", f"t{FIRST + i}"): 2 for i in range(LENGTH + 1)})
        hops = [0, *range(LENGTH, -1, -1)]
        self.assertEqual([piece["track"] for piece in answer["path"]], [f"t{FIRST + hop}" for hop in hops])
        for piece, hop in zip(answer["path"], hops):
            self.assertEqual((len(piece["via"]), piece.get("via_omitted", 0)),
                             (min(hop, MOST_NAMES), max(hop - MOST_NAMES, 0)))
        self.assertEqual(answer["path"][-3]["via"], [f"t{FIRST + 1}", f"t{FIRST + 2}"])

    def test_ten_thousand_between_two_threads(self):
        answer = request(ping_pong(LENGTH))
        first, second = f"t{FIRST}", f"t{FIRST + 1}"
        self.assertEqual(causes(answer), {("running", first): LENGTH + 2, ("running", second): LENGTH})
        self.assertEqual([piece["via"] for piece in answer["path"]], [[], [second]] * (LENGTH // 2) + [[]])


class Cycles(unittest.TestCase):
    def test_a_deadlock(self):
        answer = why(*schedule("""START_TASK(LOW); TAKE(BUS); WORK(10); START_TASK(HIGH);
            ram_trace_span_begin("transfer", NULL); TAKE(LOG); WORK(20); WAIT(BUS, LOW); WORK(30); WAIT(LOG, IDLE);
            WORK(5000);""").args, "transfer")
        self.assertEqual(causes(answer), {("running", "control"): 20, ("waiting", "control"): 5030})
        self.assertEqual(answer["quality"], "estimated")
        self.assertIn("deadlock", [finding["kind"] for finding in answer["findings"]])

    def test_sleeping_threads_wake_each_other_at_one_instant(self):
        """No kernel does this, but a trace that was filtered, or has a coarse clock, can say so."""
        for count in 1, 2, 3, 50:
            with self.subTest(count):
                threads = list(enumerate(range(FIRST, FIRST + count)))
                answer = request([
                    *(switch(START - 1, 0, "R", thread, cpu) for cpu, thread in threads),
                    line(START, "B|10|request", FIRST),
                    *(switch(START + 10, thread, "S", 0, cpu) for cpu, thread in threads),
                    *(wakeup(START + 100, thread, FIRST + (cpu + 1) % count, cpu) for cpu, thread in threads),
                    *(switch(START + 100, 0, "R", thread, cpu) for cpu, thread in threads),
                    line(START + 110, "E|10", FIRST)])
                found = causes(answer)
                self.assertEqual(found.pop(("running", f"t{FIRST}")), 20)
                self.assertEqual(sum(found.values()), 90)
                self.assertLessEqual({kind for kind, _ in found}, {"waiting", "missing"})
