"""The vector table, instrumented handlers and a timestamp that stops in WFI, in QEMU."""
import functools
import unittest

from scripted import FIRMWARE
from support import by_name, mtrace, report, saved, scratch
from target import SOURCES, Emulator, build

WAITS = 12
TICKS = 1 + 4 * WAITS


@functools.cache
def recorded(board="stm32f4", *flags):
    elf = build(board, traced=[SOURCES / "handlers.c"], flags=flags)
    with Emulator(board, elf) as emulator:
        return emulator.wait_for("ready\n"), "--elf", elf


def stacks(*arguments):
    return {line.rsplit(" ", 1)[0] for line in mtrace("export", *arguments, "--format=folded").stdout.splitlines()}


def interrupts(*arguments):
    return {row["name"]: (row["number"], row["count"]) for row in report(*arguments)["interrupts"]}


class Handlers(unittest.TestCase):
    def test_cortex_m(self):
        self.assertEqual(interrupts(*recorded()), {"SysTick": (-1, TICKS), "IRQ0": (0, WAITS)})
        self.assertEqual(stacks(*recorded()), {
            "main;doze", "main;raise_interrupt", "main;compute", "main;wait_ticks", "main;wait_ticks;doze",
            "SysTick;SysTick;SysTick_Handler", "SysTick;SysTick;SysTick_Handler;count_tick",
            "IRQ0;IRQ0;IRQ0_Handler", "IRQ0;IRQ0;IRQ0_Handler;compute", "IRQ0;IRQ0;IRQ0_Handler;yield_from_isr"})
        self.assertNotIn("handler", mtrace("report", *recorded()).stderr)

    def test_the_number_still_selects_the_track(self):
        self.assertEqual({stack.split(";")[0] for stack in stacks(*recorded(), "--track=irq -1")}, {"SysTick"})

    def test_the_number_still_selects_the_runs(self):
        self.assertEqual({stack.split(";")[0] for stack in stacks(*recorded(), "--focus=irq -1")}, {"SysTick"})

    def test_a_report_without_the_name_is_compared_with_one_that_has_it(self):
        named, unnamed = recorded()[0], saved(mtrace("report", recorded()[0], "--format=json").stdout)
        for old, new, name, other in ((unnamed, named, "irq 0", "IRQ0"), (named, unnamed, "IRQ0", "irq 0")):
            text = mtrace("diff", old, new, *recorded()[1:], "--format=json").stdout
            self.assertIn(f'"{name}"', text)
            self.assertNotIn(f'"{other}"', text)

    def test_without_the_elf_file_only_the_calls_of_the_tracer_tell(self):
        self.assertEqual(interrupts(recorded()[0]), {"irq 0": (0, WAITS)})

    def test_rv32(self):
        self.assertEqual(interrupts(*recorded("rv32_virt")), {"irq 7": (7, TICKS)})
        self.assertEqual({stack for stack in stacks(*recorded("rv32_virt")) if "trap" in stack or "yield" in stack},
                         {"irq 7;irq 7;trap", "irq 7;irq 7;trap;count_tick", "irq 7;irq 7;trap;yield_from_isr"})

    def test_a_handler_that_is_also_called_is_no_interrupt_by_itself(self):
        for flags in ((), ("-O0",), ("-mpure-code",)):
            arguments = recorded("stm32f4", "-DPOLLED", "-DREADINGS=0", *flags)
            self.assertEqual(set(interrupts(*arguments)), {"IRQ0"})
            self.assertIn("SysTick_Handler is the handler of interrupt -1, but may also be called",
                          mtrace("report", *arguments).stderr)

    def test_other_numbers_than_those_of_the_table_get_no_names(self):
        arguments = recorded("stm32f4", "-DNUMBER=16")
        self.assertEqual(set(interrupts(*arguments)), {"SysTick", "irq 16"})
        self.assertIn("handler of interrupt 0, but passes 16", mtrace("report", *arguments).stderr)


class Sleep(unittest.TestCase):
    def test_restored_waits_equal_those_by_the_timer_that_runs_on(self):
        for board, error_ns in (("stm32f4", 32000 + 5000), ("rv32_virt", 5000)):
            document = report(*recorded(board))
            waits, truth = by_name(document["spans"])["wait_ticks"], by_name(document["counters"])["true_ns"]
            self.assertAlmostEqual(waits["min_ns"], truth["min"], delta=error_ns)
            self.assertAlmostEqual(waits["max_ns"], truth["max"], delta=error_ns)
            self.assertEqual(by_name(document["spans"])["compute"]["estimated_calls"], 0)

    def test_it_is_noticed_without_readings(self):
        self.assertIn("the timestamp seems to stop", mtrace("report", *recorded("stm32f4", "-DREADINGS=0")).stderr)


# The program enters interrupts -2 to 5 by hand. `vectors` is placed and named as each case says.
TABLE = r"""
#include "board.h"
extern uint32_t stack_top[];
void Reset_Handler(void);
static RamTraceEvent_t ring[64];
static volatile int sink;
#define FUNCTION(name, n) void name(void) { sink = n; }
FUNCTION(Default_Handler, 1) FUNCTION(USART1_IRQHandler, 2) FUNCTION(tim2_isr, 3) FUNCTION(EXTI0, 4)
FUNCTION(xPortSysTickHandler, 5) FUNCTION(not_a_handler, 6) FUNCTION(_isr_wrapper, 7) FUNCTION(rtc_isr, 8)
void WWDG_IRQHandler(void) __attribute__((weak, alias("Default_Handler")));
const struct { void *argument; void (*handler)(void); } _sw_isr_table[5] = {[4] = {ring, rtc_isr}};
__asm__(".section .vectors, \"a\"\n" LABEL ".word stack_top, Reset_Handler, Default_Handler\n"
        ".fill 12, 4, 0\n.word xPortSysTickHandler\n"
        ".word WWDG_IRQHandler, USART1_IRQHandler, tim2_isr, EXTI0, _isr_wrapper\n" END
        ".word not_a_handler\n.text\n");
int main(void)
{
    RamTraceConfig_t config = {.buffer = ring, .buffer_size = sizeof ring};
    board_init(&config);
    ram_trace_service_init(&config);
    ram_trace_service_register_sink(&console_sink);
    ram_trace_isr_name(-2, "switcher");
    ram_trace_service_start(1);
    for (int number = -2; number <= 5; number++) {
        ram_trace_isr_enter(number);
        ram_trace_isr_exit();
    }
    ram_trace_service_stop();
    ram_trace_service_save("uart");
    console_print("ready\n");
    return 0;
}
"""


class Names(unittest.TestCase):
    def test_tables_with_and_without_a_name_or_a_size(self):
        for label, end in (("g_pfnVectors:", ".size g_pfnVectors, . - g_pfnVectors"),
                           ("__Vectors: .size __Vectors, 4", "__Vectors_End:"), ("", "callbacks:")):
            with self.subTest(label=label):
                source = scratch() / "table.c"
                source.write_text(f'#define LABEL "{label}\\n"\n#define END "{end}\\n"\n{TABLE}')
                # As the first file, it puts its table in front of the board's own.
                elf = build("stm32f4", [FIRMWARE / "ram_trace.c"], pair=source)
                with Emulator("stm32f4", elf) as emulator:
                    found = interrupts(emulator.wait_for("ready\n"), "--elf", elf)
                self.assertEqual({number: name for name, (number, _) in found.items()},
                                 {-2: "switcher", -1: "SysTick", 0: "irq 0", 1: "USART1", 2: "tim2",
                                  3: "EXTI0 (irq 3)", 4: "rtc", 5: "irq 5"})
