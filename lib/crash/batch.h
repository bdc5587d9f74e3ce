/* batch.h: many reports through one set of symbols. Threads read the files and find their frames.
 * The caller's thread resolves them in order, so each library is loaded once, and neither results
 * nor messages depend on the number of threads. */
#ifndef MT_CRASH_BATCH_H
#define MT_CRASH_BATCH_H

#include "crash/inputs.h"
#include "crash/symbolizer.h"
#include "crash/tally.h"

/* Adds to `inputs` the logs that events name, and reads those too. */
struct mt_error *mt_symbolize_all(struct mt_symbolizer *symbolizer, struct mt_crash_inputs *inputs,
                                  struct mt_crash_sink sink, struct mt_tally *tally);

#endif
