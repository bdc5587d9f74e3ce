/* Real stacks for a mock kernel. Each thread runs until it pauses, and the mock then stores its
 * registers in the way of the kernel that it imitates. */
#include <stddef.h>

#include "board.h"

#define APART __attribute__((noipa))

enum { STACK_WORDS = 256 };

struct context {
    uint32_t pc, sp, link;
    uint32_t kept[12]; /* r4 to r11, or s0 to s11 */
};

static struct context scheduler, paused;
volatile int work;

__attribute__((naked)) static void swap(struct context *from __attribute__((unused)),
                                        struct context *to __attribute__((unused)))
{
#ifdef __riscv
    __asm__(
        "sw ra, 0(a0); sw sp, 4(a0); sw ra, 8(a0)\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11; sw s\\n, 12+4*\\n(a0); lw s\\n, 12+4*\\n(a1); .endr\n"
        "lw t0, 0(a1); lw sp, 4(a1); lw ra, 8(a1); jr t0");
#else
    __asm__("mov r2, lr; mov r3, sp; stmia r0!, {r2, r3}; stmia r0, {r2, r4-r11}\n"
            "ldmia r1!, {r0, r2, lr}; ldmia r1, {r4-r11}; mov sp, r2; bx r0");
#endif
}

APART static void pause(int ticket)
{
    swap(&paused, &scheduler);
    work += ticket;
}

APART static void thread_exit(void)
{
    for (;;)
        continue;
}

/* `ticket` stays in a register that the switch saves. */
#define THREAD(name, ticket)                                                                       \
    APART static void name##_main(void)                                                            \
    {                                                                                              \
        pause(ticket);                                                                             \
        work++;                                                                                    \
    }

APART static void spin(void)
{
    for (const char *text = "ready\n"; *text; text++)
        board_put((uint8_t)*text);
    for (;;)
        work++;
}

APART static void worker_main(void)
{
    spin();
    work++;
}

/* Runs a function on a stack, and returns its registers when it pauses. */
static struct context *run(void (*function)(void), uint32_t *stack)
{
    static struct context start;
    start.pc = (uint32_t)function;
    start.sp = (uint32_t)(stack + STACK_WORDS);
    start.link = (uint32_t)thread_exit;
    swap(&scheduler, &start);
    return &paused;
}

/* Leaves a mark that makes `used` bytes the stack's high-water mark. */
static void fill(uint32_t *stack, uint32_t word, unsigned used)
{
    for (unsigned i = 0; i < STACK_WORDS; i++)
        ((volatile uint32_t *)stack)[i] = i == STACK_WORDS - used / 4 ? 0 : word;
}

static void copy_name(volatile char *to, const char *name, size_t size)
{
    for (size_t i = 0; i < size && name[i]; i++)
        to[i] = name[i];
}

#ifndef __riscv
/* Returns the address of the frame that the processor would have stacked. */
static uint32_t *stack_exception(const struct context *context, int has_fpu)
{
    uint32_t *frame = (uint32_t *)context->sp - (has_fpu ? 26 : 8);
    frame[5] = context->link;
    frame[6] = context->pc & ~1U;
    frame[7] = 1 << 24;
    return frame;
}
#endif
