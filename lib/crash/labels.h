/* labels.h: what the words before a number in a fault printout say about that number. */
#ifndef MT_CRASH_LABELS_H
#define MT_CRASH_LABELS_H

#include <stdint.h>

#include "base/str.h"

enum mt_label_role {
    MT_ROLE_UNKNOWN,
    MT_ROLE_QUANTITY,  /* a status or the like, which may hold an address */
    MT_ROLE_COUNT,     /* a size, a time or the like, which never does */
    MT_ROLE_REGISTER,  /* the content of a register that holds data */
    MT_ROLE_PLACE,     /* probably an address of code */
    MT_ROLE_BACKTRACE, /* the first of a list of frames */
    MT_ROLE_FUNCTION,  /* a pointer to a function */
    MT_ROLE_RETURN,    /* a return address */
    MT_ROLE_PC,        /* the instruction that faulted */
};

/* Returns the role of the next number, from its role so far, the latest word and the word before
 * that. `machine` is the ELF file's e_machine. */
enum mt_label_role mt_role_after(enum mt_label_role role, struct mt_str previous,
                                 struct mt_str word, uint16_t machine);

/* Whether the words spell out the program counter, as "instruction address" does. */
bool mt_says_pc(struct mt_str previous, struct mt_str word);

/* Whether a line shows that the firmware starts again. */
bool mt_is_restart(struct mt_str line);

#endif
