/* line.h: parses and formats the lines of ftrace text. A record has this form:
 *
 *     TASK-PID [(TGID)] [CPU] [FLAGS] TIMESTAMP: NAME[: CONTENT]
 *
 * The brackets around CPU are literal, and the others mark optional parts. trace-cmd report -l
 * writes TASK-PID CPUFLAGS before the timestamp instead, and --ts-diff adds (+N) after it. */
#ifndef MT_HITRACE_LINE_H
#define MT_HITRACE_LINE_H

#include "base/number.h"
#include "hitrace/record.h"

/* A record's CPU column must lie within this many bytes. The kernel's task names have 15, but tools
 * that know longer ones print them, and a logger's prefix may precede them. */
enum { MT_LINE_MAX_HEAD = 512 };

/* The offsets of a line's brackets, or of the ends of a CPU's number that has none. Neighboring
 * lines usually have the same ones. */
struct mt_line_layout {
    size_t tgid_open; /* 0 if the line has no TGID column */
    size_t cpu_open;
    size_t cpu_close;
    bool whole_timestamp; /* the timestamp has no decimal point */
    bool cuts_names;      /* it is that of trace-cmd report -l */
};

/* Parses a line without its line end. The strings of the record point into the line. If the line is
 * not a record, returns false, leaves `layout` unchanged, and leaves `record` partly written. */
bool mt_line_parse(struct mt_str line, struct mt_record *record, struct mt_line_layout *layout);

/* Parses a line that reports lost events, such as "CPU:2 [LOST 40 EVENTS]", whatever precedes
 * that. Returns false for any other line. It overwrites `record` in either case. */
bool mt_line_parse_loss(struct mt_str line, struct mt_record *record);

/* Tells whether a line that mt_line_parse() refused looks like a damaged record, because it has
 * something like a PID, a CPU or a timestamp. */
bool mt_line_is_broken_record(struct mt_str line);

enum { MT_LINE_THREADS = 1024, MT_LINE_HEAD_BYTES = 40 };

/* The formatted start of one thread's lines, up to the CPU's number. */
struct mt_line_head {
    int64_t pid, tgid;
    uint32_t task_size, size;
    char text[MT_LINE_HEAD_BYTES];
};

/* Text that was formatted for earlier lines, and that later lines can reuse. It starts zeroed. */
struct mt_line_cache {
    struct mt_line_head heads[MT_LINE_THREADS]; /* by the low bits of the pid */
    uint64_t second;
    size_t second_size;
    char second_text[MT_NUMBER_SIZE];
};

/* Appends a record or a loss in the columns that hitrace uses, without a line end. The timestamp is
 * rounded to microseconds unless `nanoseconds` is set. */
void mt_line_add(struct mt_buf *buf, const struct mt_record *record, bool nanoseconds,
                 struct mt_line_cache *cache);

#endif
