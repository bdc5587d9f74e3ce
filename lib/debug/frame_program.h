/* frame_program.h: looks through the instructions of call frame information before libdwarf runs
 * them. */
#ifndef MT_DEBUG_FRAME_PROGRAM_H
#define MT_DEBUG_FRAME_PROGRAM_H

#include "base/str.h"

/* libdwarf refuses an entry that names a register beyond its table. IAR's name all of Arm's. */
enum { MT_FRAME_COLUMNS = 400 };

/* Returns false for instructions that are not safe to run. libdwarf 20210528 loops forever on a
 * block whose length wraps around, and every version copies its whole table for each saved state.
 *
 * Also marks each register that they declare unchanged. libdwarf does not tell those from the ones
 * that have no rule. */
bool mt_frame_program_check(struct mt_str instructions, size_t address_size,
                            bool declared_same[MT_FRAME_COLUMNS]);

#endif
