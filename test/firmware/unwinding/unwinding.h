/* Firmware that stops with a stack which is hard to unwind. test_unwinding.py sets `scenario` and
 * `on_psp` at main(), and chooses the fault handler with -DHANDLER_... */
#ifndef UNWINDING_H
#define UNWINDING_H

#include <stdint.h>

#define CALLED __attribute__((noipa, used))
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UNMAPPED 0x90000000U

enum scenario {
    STORE,
    IN_ASSEMBLY,
    NULL_TAIL_CALL,
    WILD_CALL,
    SMASHED,
    ZEROED,
    SMASHED_RETURN,
    DEEP,
    NESTED,
};

extern volatile enum scenario scenario;
extern volatile uint32_t on_psp, progress;

void halt(void);
void store(uint32_t word, float scale);
void copy_word(uint32_t address); /* in assembly, without CFI */

void prepare_processor(void);
void await_interrupt(uint32_t rounds, float gain);

#endif
