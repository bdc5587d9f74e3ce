"""Instrumented interrupt handlers, with a scripted clock."""
import unittest

from scripted import record
from support import by_name, mtrace, report

# Each turn of 100 us: `work` has 20 + 58, and the handler 2 + 10 + 6 + 3 + 1 with its callees.
PLAIN = """
    void receive(void) { WORK(10); }
    void yield(void) { WORK(3); SWITCH; }
    void %(name)s(void) {
        WORK(2); BEFORE;
        ram_trace_isr_enter(37); receive(); INSIDE; WORK(6); ram_trace_isr_exit();
        yield(); WORK(1);
    }
    RAM_TRACE_QUIET void raise_it(void) { %(name)s(); }
    void work(int i) { WORK(20); raise_it(); WORK(58); }
    void scenario(void) {
        ram_trace_task_switch(1); ram_trace_start(1);
        for (turn = 0; turn < 10; turn++) { work(turn); ram_trace_task_switch(1); }
        SAVE();
    }"""
NESTED = """
    int turn;
    RAM_TRACE_QUIET void quiet_handler(void) { ram_trace_isr_enter(5); WORK(7); ram_trace_isr_exit(); }
    void TIM2_IRQHandler(void) { WORK(1); ram_trace_isr_enter(28); WORK(5); ram_trace_isr_exit(); WORK(1); }"""


def plain(name="USART1_IRQHandler", **settings):
    return record(NESTED + PLAIN % {"name": name}, **{"BEFORE": "", "INSIDE": "", "SWITCH": "", **settings})


def weights(*arguments):
    folded = mtrace("export", *arguments, "--format=folded").stdout
    return {stack: int(ns) // 1000 for stack, ns in (line.rsplit(" ", 1) for line in folded.splitlines())}


def stacks(name="USART1_IRQHandler"):
    handler = "irq 37;irq 37;" + name
    return {"task-1;work": 780, handler: 90, handler + ";receive": 100, handler + ";yield": 30}


class PlainHandler(unittest.TestCase):
    def test_it_belongs_to_its_interrupt_with_what_it_calls_afterwards(self):
        recording = plain()
        self.assertEqual(weights(*recording.args), stacks())
        document = report(*recording.args, "--strict")
        self.assertEqual([(row["name"], row["count"], row["mean_ns"], row["period_ns"])
                          for row in document["interrupts"]], [("irq 37", 10, 22000, 100000)])
        self.assertEqual(document["events"], 10 * (4 * 2 + 2))
        self.assertEqual(mtrace("report", *recording.args).stderr, "")

    def test_without_a_telling_name_it_is_a_guess(self):
        recording = plain("serial")
        self.assertEqual(weights(*recording.args), stacks("serial"))
        self.assertIn("serial is taken for an interrupt handler", mtrace("report", *recording.args).stderr)

    def test_without_an_elf_file(self):
        self.assertEqual(sorted((stack.split(";")[0], us) for stack, us in weights(plain().log).items()),
                         [("irq 37", 30), ("irq 37", 90), ("irq 37", 100), ("task-1", 780)])

    def test_nested_interrupts_anywhere_in_it(self):
        inner = {"quiet_handler": "irq 5;irq 5", "TIM2_IRQHandler": "irq 28;irq 28;TIM2_IRQHandler"}
        for name in ("USART1_IRQHandler", "serial"):
            for place in ("BEFORE", "INSIDE", "SWITCH"):
                for nested, stack in inner.items():
                    with self.subTest(name=name, place=place, nested=nested):
                        recording = plain(name, **{place: f"if (turn % 5 == 3) {nested}()"})
                        self.assertEqual(weights(*recording.args), {**stacks(name), stack: 14})

    def test_a_task_switch_in_it(self):
        for place in ("INSIDE", "SWITCH"):
            recording = record("""
                void other(void) { WORK(50); }
                void yield(void) { WORK(3); SWITCH; }
                void serial(void) { ram_trace_isr_enter(37); WORK(6); INSIDE; ram_trace_isr_exit(); yield(); }
                void work(void) { WORK(20); serial(); other(); ram_trace_task_switch(1); WORK(21); }
                void scenario(void) {
                    ram_trace_task_switch(1); ram_trace_start(1);
                    for (int i = 0; i < 10; i++) work();
                    SAVE();
                }""", **{"INSIDE": "", "SWITCH": "", place: "ram_trace_task_switch(2)"})
            self.assertEqual(weights(*recording.args), {"task-1;work": 410, "task-2;other": 500,
                                                        "irq 37;irq 37;serial": 60,
                                                        "irq 37;irq 37;serial;yield": 30})

    def test_entering_twice_counts_once(self):
        recording = plain(INSIDE="ram_trace_isr_enter(37); ram_trace_isr_exit()")
        self.assertEqual(weights(*recording.args), stacks())
        document = report(*recording.args, "--strict")
        self.assertEqual(by_name(document["spans"])["irq 37"]["calls"], 10)
        self.assertEqual(document["events"], 10 * (4 * 2 + 4))

    def test_wrappers_may_enter_and_leave_for_it(self):
        recording = record("""
            void begin(void) { ram_trace_isr_enter(3); WORK(1); }
            void end_isr(void) { WORK(2); ram_trace_isr_exit(); }
            void serial(void) { begin(); WORK(5); end_isr(); }
            void work(void) { WORK(20); serial(); WORK(20); }
            void scenario(void) { for (int i = 0; i < 4; i++) work(); SAVE(); }""")
        self.assertEqual(weights(*recording.args),
                         {"main;work": 160, "irq 3;irq 3;serial": 20, "irq 3;irq 3;serial;begin": 4,
                          "irq 3;irq 3;serial;end_isr": 8})

    def test_a_ring_that_wraps_anywhere_in_it(self):
        for slots in range(40, 53):
            with self.subTest(slots=slots):
                found = weights(*plain("serial", SLOTS=slots, BEFORE="if (turn == 6) quiet_handler()").args)
                self.assertEqual([stack for stack in found if stack.startswith("task-1;")], ["task-1;work"])
                self.assertEqual([stack for stack in found if "work" in stack], ["task-1;work"])

    def test_overlapping_dumps_count_each_event_once(self):
        recording = record("""
            void UART_IRQHandler(void) { ram_trace_isr_enter(1); WORK(5); ram_trace_isr_exit(); WORK(1); }
            void work(void) { WORK(20); UART_IRQHandler(); }
            void scenario(void) { for (int i = 0; i < 3; i++) { work(); work(); SAVE(); ram_trace_start(0); } }""")
        self.assertEqual(weights(*recording.args, "--dump=all"),
                         {"main;work": 120, "irq 1;irq 1;UART_IRQHandler": 36})
        self.assertEqual(report(*recording.args, "--dump=all")["events"], 6 * 6 + 2)


class OrdinaryFunction(unittest.TestCase):
    TICK = "RAM_TRACE_QUIET void tick(void) { ram_trace_isr_enter(-1); WORK(5); ram_trace_isr_exit(); }"

    def stays(self, body, calls, us):
        recording = record(self.TICK + "void f(int i) { %s } void scenario(void) { %s SAVE(); }" % (body, calls))
        self.assertEqual(weights(*recording.args)["main;f"], us)
        self.assertEqual(mtrace("report", *recording.args).stderr, "")

    def test_some_calls_are_interrupted_at_their_start(self):
        self.stays("if (i % 2) tick(); WORK(1);", "for (int i = 0; i < 6; i++) f(i);", 6)

    def test_its_only_call_is_interrupted_at_its_start(self):
        self.stays("tick(); WORK(30);", "f(0);", 30)

    def test_the_interrupt_comes_elsewhere_too(self):
        self.stays("tick(); WORK(1);", "f(0); f(1); tick(); f(2);", 3)

    def test_it_waits_for_the_interrupt(self):
        self.stays("WORK(900); tick();", "f(0); f(1); f(2);", 2700)
