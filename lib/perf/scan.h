/* scan.h: cuts the data of a perf.data into records, and unpacks those that hold others. */
#ifndef MT_PERF_SCAN_H
#define MT_PERF_SCAN_H

#include "perf/container.h"

/* Gets a record whose type, misc and body are set. It is at `offset` in the file, or inside the
 * record there. */
typedef struct mt_error *mt_perf_scan_fn(void *state, struct mt_perf_record *record,
                                         uint64_t offset);

/* Visits the records in the order of the file. Those that describe events or hold features go to
 * the container instead. Damage ends the scan, and is counted. */
struct mt_error *mt_perf_scan(struct mt_perf_container *container, mt_perf_scan_fn *visit,
                              void *state);

#endif
