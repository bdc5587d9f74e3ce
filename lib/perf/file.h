/* file.h: an open perf.data. Opening reads all of it, and counts its losses and damage in the
 * source's health. So its events and features are known before the first record, also in the
 * format that perf writes to a pipe. */
#ifndef MT_PERF_FILE_H
#define MT_PERF_FILE_H

#include "event/source.h"
#include "perf/record.h"

struct mt_perf_file {
    struct mt_source *source;
    enum mt_perf_writer writer;
    struct mt_perf_attr_list attrs; /* in the order of the file; there is at least one */
    bool off_cpu; /* hiperf's --offcpu or simpleperf's --trace-offcpu recorded it */
};

/* Consumes the input, and borrows the source. The caller closes *out even after an error. */
struct mt_error *mt_perf_file_open(struct mt_input *input, struct mt_source *source,
                                   struct mt_perf_file **out);

/* Gives the bytes of a feature section, which are valid until the file is closed. They are empty if
 * the file lacks it. Tracing data and build IDs that came as records are given here too. */
struct mt_error *mt_perf_file_feature(struct mt_perf_file *file, unsigned feature,
                                      struct mt_str *bytes);

/* Gives the next record in time order, which is valid until the next call, or NULL at the end. A
 * record without a time comes before every sample that follows it in the file. */
struct mt_error *mt_perf_file_next(struct mt_perf_file *file, const struct mt_perf_record **record);

/* Lets the records be read again from the first. */
void mt_perf_file_rewind(struct mt_perf_file *file);

/* Accepts NULL. */
void mt_perf_file_close(struct mt_perf_file *file);

#endif
