/* import.h: reads the text formats of sampling profilers. mtrace-inputs(7) describes them.
 *
 * Each format is a row of the table in open/formats.c, and is used only through that row: its probe
 * recognizes the text, and its open function returns a reader. The reader emits one MT_EVENT_SAMPLE
 * for each stack, with the outermost frame first. Lines that it cannot parse are skipped, and
 * counted in the source's health.
 *
 * event_choice.h chooses among the events of a profile, for hiperf's reader too. The other headers
 * are private to this directory. */
#ifndef MT_IMPORT_IMPORT_H
#define MT_IMPORT_IMPORT_H

#include "event/format.h"

/* The output of `perf script`. The reader reads all of it before the first event, in order to sort
 * the samples by time. */
extern const struct mt_format mt_perf_script_format;

/* Folded stacks, such as "main;work 42". They have no timestamps, and are read line by line. */
extern const struct mt_format mt_folded_format;

/* A .cpuprofile, as V8 and ArkTS write it. The reader reads all of it before the first event. */
extern const struct mt_format mt_cpuprofile_format;

#endif
