/* two_cores.h: a second core, traps and timers for QEMU's RV32 machine `virt` with -smp 2. */
#ifndef TWO_CORES_H
#define TWO_CORES_H

#include "board.h"

enum { CORES = 2, FRAME_WORDS = 32, TIMER_INTERRUPT = 7 };

uint32_t core_id(void);

/* Core 0 calls this once. Core 1 runs `entry`, which must not return, from the next take_turns().
 */
void start_second_core(void (*entry)(void));

/* QEMU runs one core at a time, and decides when to change. To make every run the same, one core
 * always sleeps in one of these calls. So call take_turns() often, and in every loop that waits for
 * the other core. With -DFREE_RUNNING, they do nothing, for an emulator with a thread per core. */
void take_turns(void);
void await_turn(void);

/* Runs about this many instructions, and takes turns meanwhile. */
void burn(uint32_t instructions);

/* A trap saves a frame of registers on the task's stack, and calls `handler` on the core's own
 * stack. That returns the frame to continue with. The first trap is made at once. */
typedef uint32_t *(*TrapHandler)(uint32_t *frame, uint32_t cause);
__attribute__((noreturn)) void run_tasks(TrapHandler handler);
uint32_t *first_frame(uint32_t *stack_top, void (*entry)(void));

/* Sets the timestamp at which this core is interrupted. */
void set_alarm(uint32_t timestamp);

/* Prints a line with a name and a number. */
void print_figure(const char *name, const char *figure, uint32_t value);

#endif
