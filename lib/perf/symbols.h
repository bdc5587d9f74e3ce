/* symbols.h: names the frames of a perf.data's samples. Give it the file's records in order. */
#ifndef MT_PERF_SYMBOLS_H
#define MT_PERF_SYMBOLS_H

#include "event/format.h"
#include "perf/file.h"

struct mt_perf_symbols;

/* Borrows the file and the options. The caller closes *out even after an error. */
struct mt_error *mt_perf_symbols_open(struct mt_perf_file *file,
                                      const struct mt_read_options *options,
                                      struct mt_perf_symbols **out);

/* Takes a record that is not a sample, such as a map or a fork. */
struct mt_error *mt_perf_symbols_follow(struct mt_perf_symbols *symbols,
                                        const struct mt_perf_record *record);

/* Gives the names of a sample's frames, outermost first, in the trace of the file's source. They
 * are valid until the next call. An address in inlined code has several names. */
struct mt_error *mt_perf_symbols_name(struct mt_perf_symbols *symbols,
                                      const struct mt_perf_sample *sample, const mt_name_id **names,
                                      size_t *count);

/* Counts and explains the addresses that got no name, and the stacks that lack their callers. Call
 * it after the last sample. */
struct mt_error *mt_perf_symbols_finish(struct mt_perf_symbols *symbols);

/* Accepts NULL. */
void mt_perf_symbols_close(struct mt_perf_symbols *symbols);

#endif
