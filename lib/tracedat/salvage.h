/* salvage.h: finds the CPUs' data in a version 7 file that is cut off. The list of CPUs follows
 * their data, so it is lost first. */
#ifndef MT_TRACEDAT_SALVAGE_H
#define MT_TRACEDAT_SALVAGE_H

#include "tracedat/block.h"

/* Gives the offset at which the data of the CPU that starts at `start` ends, which is beyond the
 * end of the file if the CPU's data may go on. Plain pages are taken for one CPU's as long as their
 * times rise. */
struct mt_error *mt_tracedat_find_cpu_end(const struct mt_file *file, bool is_packed,
                                          uint32_t page_size, uint64_t start, uint64_t limit,
                                          uint64_t *end);

#endif
