/* fault_phrases.h: Zephyr and CmBacktrace print a Cortex-M's fault registers only as sentences.
 * This turns those back into the registers' bits. */
#ifndef MT_CRASH_FAULT_PHRASES_H
#define MT_CRASH_FAULT_PHRASES_H

#include "crash/fault_status.h"

/* Whether a line is the first of a fault printout of a known system. */
bool mt_is_fault_title(struct mt_str line);

/* Returns the number of the exception that a line names, such as 3 for a hard fault, or 0. */
uint32_t mt_exception_named(struct mt_str line);

/* Adds what a line says to the status, and returns whether it said anything. `exception` is the
 * latest that was named, since Zephyr has one sentence for two kinds of fault. */
bool mt_fault_phrase_read(struct mt_str line, uint32_t exception, struct mt_fault_status *status);

#endif
