/* tracedat.h: reads trace-cmd's trace.dat, versions 6 and 7, as kernel records (hitrace/record.h).
 *
 * header.c reads the event formats, the kernel's tables and the options, which say where each CPU's
 * pages are. clock.c applies the options that change times, block.c decompresses, and salvage.c
 * finds the pages of a file that is cut off. reader.c
 * gives the pages to hitrace/page_records.h, which merges them.
 *
 * Callers reach the format through open/open.h. */
#ifndef MT_TRACEDAT_TRACEDAT_H
#define MT_TRACEDAT_TRACEDAT_H

#include "event/format.h"

extern const struct mt_format mt_tracedat_format;

#endif
