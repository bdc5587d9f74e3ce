/* A firmware that can fault in several ways. The debugger chooses one by writing `plan` when main()
 * begins. test/faults.py builds and runs it. */
#ifndef FAULTS_H
#define FAULTS_H

#include <stdbool.h>
#include <stdint.h>

#define CALLED __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

enum fault {
    NO_FAULT,
    BAD_STORE,
    NULL_CALL,
    DIVISION,
    OVERFLOW,
    IN_INTERRUPT,
    ASSERT,
};

struct plan {
    enum fault fault;
    bool on_task_stack; /* a Cortex-M runs on the PSP, and its handlers on another stack */
    bool recorded;      /* the handler keeps a crash record, instead of halting */
};

extern volatile struct plan plan;
extern volatile uint32_t progress;

/* processor.c */
void prepare_processor(void);
void await_interrupt(uint32_t rounds);
void halt(uint32_t code);

/* application.c */
void on_interrupt(uint32_t line);

/* It is in a header, so that its frame has another file than the function that holds it. */
INLINED void put_word(volatile uint32_t *target, uint32_t word)
{
    *target = word;
    progress += word;
}

#endif
