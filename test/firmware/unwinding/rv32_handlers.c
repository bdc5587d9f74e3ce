#include "unwinding.h"

/* As in the ports of kernels, the label has no type and no size. */
#define LABEL(name, code) __asm__(".text\n.align 2\n.global " #name "\n" #name ":\n" code)

#define SAVE_CONTEXT                                                                               \
    "addi sp, sp, -128\n"                                                                          \
    ".irp n, 1,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"      \
    "sw x\\n, 4 * \\n(sp)\n.endr\n"
#define SOFTWARE_INTERRUPT REGISTER(0x02000000U)

__attribute__((aligned(16))) uint32_t handler_stack[256];
uint32_t control_block[2], *current_task = control_block;
uint32_t *const handler_stack_top = handler_stack + 256;

LABEL(copy_word,
      ".type copy_word, @function\naddi sp, sp, -16\nsw s0, 0(sp)\nli s0, 1\n"
      "sw s0, 0(a0)\nlw s0, 0(sp)\naddi sp, sp, 16\nret\n.size copy_word, . - copy_word");

CALLED void on_trap(void)
{
    int32_t cause;
    __asm__ volatile("csrr %0, mcause" : "=r"(cause));
    if (cause >= 0)
        halt();
    SOFTWARE_INTERRUPT = 0;
    store(7, 0);
    progress++;
}

#if defined HANDLER_PLAIN
__attribute__((aligned(4))) void trap_entry(void)
{
    on_trap();
    progress++;
}
#elif defined HANDLER_ATTRIBUTE
__attribute__((interrupt, aligned(4))) void trap_entry(void)
{
    on_trap();
    progress++;
}
#elif defined HANDLER_JUMPS
LABEL(trap_entry, SAVE_CONTEXT "mv a0, sp\nj on_trap");
#elif defined HANDLER_SAVES
LABEL(trap_entry, SAVE_CONTEXT "csrr a1, mepc\naddi a1, a1, 4\nsw a1, 0(sp)\nli s0, 0\n"
                               "call on_trap\nmret");
#elif defined HANDLER_MOVES
LABEL(trap_entry, SAVE_CONTEXT "lw t0, current_task\nsw sp, 0(t0)\ncsrr a1, mepc\nsw a1, 0(sp)\n"
                               "lw sp, handler_stack_top\ncall on_trap\nmret");
#elif defined HANDLER_PASSES
CALLED void report(uint32_t pc)
{
    halt();
    progress = pc;
}
LABEL(trap_entry, SAVE_CONTEXT "csrr a0, mepc\ncall report\nmret");
#elif defined HANDLER_SWAPS
LABEL(trap_entry, "csrrw sp, mscratch, sp\n" SAVE_CONTEXT "call on_trap\nmret");
#endif
void trap_entry(void);

CALLED void await_interrupt(uint32_t rounds, float gain)
{
    __asm__ volatile("csrw mie, %0" ::"r"(8));
    SOFTWARE_INTERRUPT = 1;
    __asm__ volatile("csrsi mstatus, 8\nj ." ::: "memory");
    progress += rounds + (uint32_t)gain;
}

void prepare_processor(void)
{
    __asm__ volatile("csrw mtvec, %0\ncsrw mscratch, %1" ::"r"(trap_entry), "r"(handler_stack_top));
}
