/* perf_data.h: fills a dump from a binary perf.data, as dump_text.h does from text. */
#ifndef MT_HIPERF_PERF_DATA_H
#define MT_HIPERF_PERF_DATA_H

#include "hiperf/dump.h"
#include "hitrace/record.h"
#include "perf/file.h"

/* Tells whether the file's samples are better read as kernel records than as a plain profile. */
bool mt_hiperf_has_payloads(const struct mt_perf_file *file);

/* Takes all the samples of the file, and names their frames. The event formats that the file holds
 * are added to the registry of `records`. Afterwards the file is no longer needed. */
struct mt_error *mt_hiperf_load(struct mt_hiperf_dump *dump, struct mt_perf_file *file,
                                struct mt_record_reader *records);

#endif
