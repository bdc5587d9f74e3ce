/* line.h: a record as a line of ftrace text:
 *     TASK-PID [(TGID)] [CPU] [FLAGS] TIMESTAMP: NAME[: CONTENT] */
#ifndef MT_HITRACE_LINE_H
#define MT_HITRACE_LINE_H

#include "base/number.h"
#include "hitrace/record.h"

/* Where a line has its columns. Neighbouring lines mostly share them. */
struct mt_line_layout {
    size_t tgid_open; /* 0 without that column */
    size_t cpu_open;
    size_t cpu_close;
    bool whole_timestamp; /* it has no decimal point */
};

/* False if the line is no record. The layout is set only on success. */
bool mt_line_parse(struct mt_str line, struct mt_record *record, struct mt_line_layout *layout);

/* The same for a "CPU:n [LOST n EVENTS]" line. */
bool mt_line_parse_loss(struct mt_str line, struct mt_record *record);

/* Whether a line that is no record has the look of a damaged one. */
bool mt_line_is_broken_record(struct mt_str line);

enum { MT_LINE_THREADS = 1024, MT_LINE_HEAD_BYTES = 40 };

/* The columns from a line's start to its CPU. */
struct mt_line_head {
    int64_t pid, tgid;
    uint32_t task_size, size;
    char text[MT_LINE_HEAD_BYTES];
};

/* What earlier lines have already formatted. Starts zeroed. */
struct mt_line_cache {
    struct mt_line_head heads[MT_LINE_THREADS]; /* by the low bits of the pid */
    uint64_t second;
    size_t second_size;
    char second_text[MT_NUMBER_SIZE];
};

/* Appends a record or a loss, without a line end, in the columns that hitrace uses. */
void mt_line_add(struct mt_buf *buf, const struct mt_record *record, bool nanoseconds,
                 struct mt_line_cache *cache);

#endif
