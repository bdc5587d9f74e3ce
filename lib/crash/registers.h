/* registers.h: the registers of a 32-bit Cortex-M or RISC-V processor, each known or not. */
#ifndef MT_CRASH_REGISTERS_H
#define MT_CRASH_REGISTERS_H

#include "debug/model.h"

enum mt_processor { MT_CORTEX_M, MT_RV32 };

/* The first are DWARF's numbers. Arm's r15 is never used: both processors have MT_PC. */
enum mt_register {
    MT_RV_RA = 1,
    MT_RV_SP = 2,
    MT_ARM_SP = 13,
    MT_ARM_LR = 14,
    MT_RV_F0 = 32,
    MT_ARM_S0 = 64,
    MT_PC = MT_DWARF_REGISTERS, /* without the Thumb bit */
    MT_XPSR,
    MT_MSP,
    MT_PSP,
    MT_CONTROL,
    MT_EXC_RETURN, /* of the exception that stopped this code, if its frame is already unstacked */
    MT_MEPC,
    MT_MSTATUS,
    MT_MTVEC,
    MT_MSCRATCH,
    MT_REGISTERS
};

/* A zeroed struct knows none. */
struct mt_registers {
    uint32_t values[MT_REGISTERS];
    bool known[MT_REGISTERS];
};

static inline void mt_register_set(struct mt_registers *registers, unsigned number, uint32_t value)
{
    registers->values[number] = value;
    registers->known[number] = true;
}

static inline unsigned mt_stack_pointer(enum mt_processor processor)
{
    return processor == MT_CORTEX_M ? MT_ARM_SP : MT_RV_SP;
}

#endif
