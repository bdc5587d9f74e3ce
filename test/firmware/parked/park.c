#include "park.h"

#include "board.h"

struct registers {
    uint32_t sp;
    uint32_t pc;
    uint32_t kept[12]; /* r4 to r11, or s0 to s11 */
};

__attribute__((aligned(16))) uint32_t stacks[MOST_TASKS][STACK_WORDS];
struct registers parked[MOST_TASKS];
static struct registers of_main;

/* Saves the caller's registers, and goes on with others. */
void swap(struct registers *from, const struct registers *to, unsigned argument);

#ifdef __riscv
__asm__(".text\nswap: sw sp, 0(a0); sw ra, 4(a0); lw sp, 0(a1); lw t0, 4(a1)\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11\nsw s\\n, 8+4*\\n(a0); lw s\\n, 8+4*\\n(a1)\n.endr\n"
        "mv a0, a2; li ra, 0; jr t0");
#else
__asm__(".text\n.thumb_func\nswap: mov r3, sp; str r3, [r0]; str lr, [r0, #4]\n"
        "add r0, #8; stmia r0, {r4-r11}; ldmia r1!, {r3, r12}; mov sp, r3; ldmia r1, {r4-r11}\n"
        "mov r0, r2; mov lr, #0; bx r12");
#endif

static void park(unsigned index)
{
    swap(&parked[index], &of_main, 0);
}

static void step(unsigned index)
{
    park(index);
}

static void entry(unsigned index)
{
    step(index);
}

void start(unsigned index, uint32_t fill)
{
    static struct registers first;
    for (unsigned i = 0; i < STACK_WORDS; i++)
        stacks[index][i] = fill;
    first.sp = (uintptr_t)(stacks[index] + STACK_WORDS);
    first.pc = (uintptr_t)entry;
    swap(&of_main, &first, index);
}

void finish(void)
{
    static RamTraceConfig_t config;
    board_init(&config);
    for (const char *text = "ready\n"; *text; text++)
        board_put((uint8_t)*text);
    for (;;)
        continue;
}
