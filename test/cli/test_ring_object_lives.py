"""Objects and tasks that are created or deleted while a firmware runs. Times are in microseconds."""
import unittest

from support import by_name, report
from test_ring_kernel import holds, quality, scripted, setUpModule, values  # noqa: F401

NEW = "#define NEW(kind, n) (ram_trace_object_name(0x900, RAM_TRACE_##kind, 0), ram_trace_object_capacity(0x900, n))\n"
DELETE = "ram_trace_object_end(0x900);"


class Lives(unittest.TestCase):
    def test_the_give_that_creates_a_mutex_ends_no_hold(self):
        for before, earlier in (("ram_trace_alloc(0x8f8, 80);", []), (DELETE, []),
                                ("ram_trace_alloc(0x8f8, 8);", [(0, 5)])):
            with self.subTest(before):
                args = scripted(f"""WORK(5); {before} NEW(MUTEX, 1); GIVE(0x900, 1);
                                    WORK(1); TAKE(0x900, 0); WORK(2); GIVE(0x900, 1);""", NEW).args
                self.assertEqual([hold[2:] for hold in holds(args)], earlier + [(6, 8)])

    def test_startup_code_gives_new_mutexes(self):
        args = scripted("WORK(5); NEW(MUTEX, 1); GIVE(0x900, 1); WORK(1);", NEW, set_up="ram_trace_tick();").args
        self.assertEqual(holds(args), [])

    def test_unlike_objects_at_one_address(self):
        args = scripted(f"""NEW(QUEUE, 5); GIVE(0x900, 5); WORK(1); {DELETE} NEW(QUEUE, 1); GIVE(0x900, 1); WORK(1);
                            {DELETE} NEW(MUTEX, 1); TAKE(0x900, 0); WORK(3); GIVE(0x900, 1);""", NEW).args
        found = {row["name"]: row["max_level"] for row in report(*args)["objects"] if "queue 0x900" in row["name"]}
        self.assertEqual(found, {"queue 0x900": 5, "queue 0x900 (capacity 1)": 1})
        self.assertEqual(holds(args), [("mutex 0x900", "a", 2, 5)])

    def test_a_new_queue_is_empty(self):
        args = scripted(f"""NEW(QUEUE, 2); GIVE(0x900, 2); WORK(1); {DELETE} NEW(QUEUE, 2);
                            WAIT(0x900); SWITCH(B); WORK(50000);""", NEW).args
        self.assertEqual(values(args, "queue 0x900 level"), [(0, 2), (1, 0)])
        self.assertNotIn("full_queue", [finding["kind"] for finding in report(*args)["findings"]])

    def test_a_holder_that_ended_before_a_wrap(self):
        args = scripted("TAKE(BUS, 0); END(A); SWITCH(B); WAIT(BUS); SWITCH(C); WRAP(); WORK(900000);", SLOTS=64).args
        self.assertIn("has ended without giving it", str(report(*args)["findings"]))

    def test_running_at_an_interrupts_return_is_a_guess(self):
        args = scripted("WORK(1); WAIT(0); WORK(9); ENTER(); READY(A); WORK(1); LEAVE(); WORK(4); leaf();"
                        "SWITCH(B); WORK(1);").args
        self.assertEqual(quality(args, "a", 11), "estimated")
        self.assertEqual(by_name(report(*args)["tracks"])["a"]["latency"]["count"], 0)
