/* register_names.h: the names that fault printouts give to the registers of a Cortex-M or a RISC-V
 * processor. */
#ifndef MT_CRASH_REGISTER_NAMES_H
#define MT_CRASH_REGISTER_NAMES_H

#include "crash/fault_status.h"
#include "crash/registers.h"

enum mt_name_kind {
    MT_NAMES_NOTHING,
    MT_NAMES_REGISTER,      /* `number` is an enum mt_register */
    MT_NAMES_FRAME_POINTER, /* which register that is depends on the compiler */
    MT_NAMES_STATUS,        /* `number` is an enum mt_fault_register */
};

struct mt_register_name {
    enum mt_name_kind kind;
    unsigned number;
    uint32_t part; /* for MMFSR, BFSR and UFSR, their bits in CFSR; otherwise 0 */
};

/* `previous` is the word before `word`. */
struct mt_register_name mt_register_named(enum mt_processor processor, struct mt_str previous,
                                          struct mt_str word);

#endif
