/* instruction.h: what the instruction that faulted was about to do. The fault registers do not say
 * whether an access was a read or a write, and a Cortex-M0 or a core file has none of them. */
#ifndef MT_POSTMORTEM_INSTRUCTION_H
#define MT_POSTMORTEM_INSTRUCTION_H

#include "device/device.h"

struct mt_operation {
    enum mt_access access; /* MT_NO_ACCESS, MT_READS or MT_WRITES */
    bool has_address;      /* the registers that form the address are known */
    uint32_t address;      /* the lowest that it accesses */
    uint32_t alignment;    /* the size of each unit that it moves */
    bool uses_stack;       /* the address is relative to the stack pointer */
    bool divides_by_zero;  /* only on a Cortex-M, since RISC-V has no such fault */
    bool is_trap;          /* its only purpose is to stop the program */
    /* Only mt_operation_at() sets these. */
    bool is_wild;    /* the PC is not in the program */
    bool is_suspect; /* the address is misaligned, or in neither RAM nor the program */
};

/* `code` holds the four bytes at the PC, the first one lowest. */
struct mt_operation mt_operation_decode(enum mt_processor processor, uint32_t code,
                                        const struct mt_registers *registers);

/* Decodes the instruction at the PC of these registers. */
struct mt_operation mt_operation_at(const struct mt_device *device,
                                    const struct mt_registers *registers);

#endif
