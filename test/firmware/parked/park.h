/* Runs functions on stacks of their own until they park, and keeps their registers. The tests then
 * write those to the stacks as one port or another would. */
#ifndef PARK_H
#define PARK_H

#include <stdint.h>

enum { MOST_TASKS = 16, STACK_WORDS = 128 };

extern uint32_t stacks[MOST_TASKS][STACK_WORDS];

/* Fills stack number `index`, and leaves entry(), step() and park() on it. */
void start(unsigned index, uint32_t fill);

/* Prints "ready", and never returns. */
__attribute__((noreturn)) void finish(void);

#endif
