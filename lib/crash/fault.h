/* fault.h: annotates the code addresses in a microcontroller's fault printout. Such printouts have
 * no common format, so the words before a number decide whether it is a code address. */
#ifndef MT_CRASH_FAULT_H
#define MT_CRASH_FAULT_H

#include "crash/symbolizer.h"

/* Appends `line`, which excludes its line end, to `out` with "<function at file:line>" after each
 * code address, and with the meaning of each fault register. Adds a frame to `crash` for each such
 * address. The symbolizer must have an ELF file. */
struct mt_error *mt_rewrite_fault(struct mt_symbolizer *symbolizer, struct mt_str line,
                                  struct mt_crash *crash, struct mt_buf *out);

#endif
