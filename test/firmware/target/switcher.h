/* switcher.h: two tasks that take turns at every SysTick, on QEMU's STM32F4. */
#ifndef SWITCHER_H
#define SWITCHER_H

#include "board.h"

/* Tasks 1 and 2 must not return. The tick comes every `tick_us`, and every second one is itself
 * interrupted by IRQ 0, which spins for 2000 instructions. */
__attribute__((noreturn)) void switcher_run(void (*first)(void), void (*second)(void),
                                            uint32_t tick_us);

/* Takes exactly this even number of instructions, and a few for the call. */
void burn(uint32_t instructions);

#endif
