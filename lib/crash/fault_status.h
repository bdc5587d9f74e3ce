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

#endif
