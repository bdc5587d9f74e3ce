/* container.h: the header of a perf.data, with its events and its feature sections. */
#ifndef MT_PERF_CONTAINER_H
#define MT_PERF_CONTAINER_H

#include "event/source.h"
#include "perf/attrs.h"

struct mt_perf_feature {
    uint64_t offset; /* of the bytes that are not loaded yet */
    uint64_t size;
    struct mt_buf bytes;
};

/* The caller sets the first member and zeroes the rest. */
struct mt_perf_container {
    struct mt_source *source;
    enum mt_perf_writer writer;
    struct mt_perf_attrs attrs;
    struct mt_file file;
    uint64_t data_offset;
    uint64_t data_end;
    bool is_pipe;
    bool is_incomplete; /* that has been counted */
    uint8_t feature_bits[MT_PERF_FEATURES / 8];
    struct mt_perf_feature features[MT_PERF_FEATURES];
};

/* Consumes the input, and reads all that does not come as records. */
struct mt_error *mt_perf_container_open(struct mt_perf_container *container,
                                        struct mt_input *input);

/* Tells whether the header announces the feature, even if the file ends before it. */
static inline bool mt_perf_container_has(const struct mt_perf_container *container,
                                         unsigned feature)
{
    return container->feature_bits[feature / 8] >> feature % 8 & 1;
}

/* Works as mt_perf_file_feature() does. */
struct mt_error *mt_perf_container_feature(struct mt_perf_container *container, unsigned feature,
                                           struct mt_str *bytes);

/* Counts the file as damaged, unless it has been, with a warning that starts with the cause. */
void mt_perf_container_incomplete(struct mt_perf_container *container, const char *cause);

void mt_perf_container_deinit(struct mt_perf_container *container);

#endif
