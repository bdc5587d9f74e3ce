/* perf.h: reads perf.data, as Linux perf, hiperf and simpleperf write it.
 *
 * file.h opens a recording and gives its records (record.h) in time order, with the names of their
 * threads and with whole call chains. symbols.h follows the maps among those records, and names the
 * frames of a sample. samples.c chooses the samples of one event, weighs them, and makes events of
 * them.
 *
 * Callers reach the format through open/open.h. Its row is in hiperf/hiperf.h, because a recording
 * of tracepoints is read as kernel records. */
#ifndef MT_PERF_PERF_H
#define MT_PERF_PERF_H

#include "event/format.h"

/* Tells whether the input starts as a perf.data does. */
struct mt_error *mt_perf_data_probe(struct mt_input *input, bool *matches);

struct mt_perf_file;

/* Makes a reader of the samples of an open file. The reader owns the file, which is closed even if
 * this fails. The caller closes *out even after an error. */
struct mt_error *mt_perf_samples_open(struct mt_perf_file *file,
                                      const struct mt_read_options *options,
                                      struct mt_reader **out);

#endif
