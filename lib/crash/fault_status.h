/* fault_status.h: says in words what the fault registers of a Cortex-M or RISC-V processor mean. */
#ifndef MT_CRASH_FAULT_STATUS_H
#define MT_CRASH_FAULT_STATUS_H

#include "base/buf.h"

enum mt_fault_register {
    MT_CFSR,
    MT_HFSR,
    MT_MMFAR,
    MT_BFAR,
    MT_IPSR, /* the number of the exception that the fault raised */
    MT_MCAUSE,
    MT_MTVAL,
    MT_FAULT_REGISTERS
};

/* A zeroed struct knows none. */
struct mt_fault_status {
    uint32_t values[MT_FAULT_REGISTERS];
    bool known[MT_FAULT_REGISTERS];
};

static inline void mt_fault_status_set(struct mt_fault_status *status,
                                       enum mt_fault_register number, uint32_t value)
{
    status->values[number] = value;
    status->known[number] = true;
}

/* Returns the register's name in the architecture's manual, such as "CFSR" or "mcause". */
const char *mt_fault_register_name(enum mt_fault_register number);

enum mt_access { MT_NO_ACCESS, MT_ACCESSES, MT_READS, MT_WRITES, MT_FETCHES };

enum mt_fault_trait {
    MT_FAULT_IMPRECISE = 1 << 0, /* the instruction that caused it ran before the saved PC */
    MT_FAULT_STACKING = 1 << 1,  /* the processor could not push an exception frame */
    MT_FAULT_STACK_LIMIT = 1 << 2,
    MT_FAULT_VAGUE = 1 << 3, /* only the kind of exception is known, and not its cause */
};

struct mt_fault_meaning {
    const char *reason; /* such as "precise bus error"; NULL if the registers show no fault */
    enum mt_access access;
    bool has_address;
    uint32_t address;
    unsigned traits; /* those of every cause that the registers show */
};

/* Of several causes, the reason is the one that is most likely to have come first. */
struct mt_fault_meaning mt_fault_status_explain(const struct mt_fault_status *status);

/* Appends words such as "precise bus error writing 0x30000000". There must be a reason. */
void mt_fault_meaning_put(struct mt_buf *text, struct mt_fault_meaning meaning);

/* Appends what one known register says, such as "precise bus error (PRECISERR)". It appends nothing
 * if the register says nothing, as a CFSR of 0 does. */
void mt_fault_register_put(struct mt_buf *text, const struct mt_fault_status *status,
                           enum mt_fault_register number);

#endif
