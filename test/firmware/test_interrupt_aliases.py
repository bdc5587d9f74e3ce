"""An interrupt that the vector table names still answers to its number, in budgets and in sums."""
import json
import unittest

from support import by_name, mtrace, report, saved, scratch
from target import SOURCES, Emulator, build

BUDGETS = ("--budget=irq 0:p99<1s", "--budget=irq 0:load<100%", "--budget=irq ?:max<1ns", "--budget=IRQ0:p50<1ns")


def verdicts(*arguments):
    return [(row["name"], row["verdict"]) for row in report(*arguments, *BUDGETS, status=3)["budgets"]]


class Aliases(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.elf = build("stm32f4", traced=[SOURCES / "handlers.c"])
        with Emulator("stm32f4", cls.elf) as emulator:
            cls.log = emulator.wait_for("ready\n")
        cls.named = saved(json.dumps(report(cls.log, "--elf", cls.elf)))
        cls.numbered = saved(json.dumps(report(cls.log)))

    def test_budgets(self):
        derived = scratch() / "run"
        mtrace("record", "-o", derived, self.log, "--elf", self.elf, "--keep=derived")
        for inputs in ((self.log, "--elf", self.elf), (self.named,), (derived,), (self.numbered, self.named)):
            self.assertEqual(verdicts(*inputs), [("IRQ0", verdict) for verdict in ("met", "met", "broken", "broken")])

    def test_a_sum_has_one_name_in_either_order(self):
        for inputs in ((self.numbered, self.named), (self.named, self.numbered)):
            total = report(*inputs)
            self.assertEqual([(row["name"], row["alias"], row["count"]) for row in total["interrupts"]
                              if row["number"] == 0], [("IRQ0", "irq 0", 2 * 12)])
            self.assertEqual((by_name(total["spans"])["IRQ0"]["calls"], total["inputs"]), (2 * 12, 2))
            self.assertNotIn("irq 0", by_name(total["spans"]))
