/* perf_line.h: the lines that `perf script` prints, and the names of the functions in them. */
#ifndef MT_IMPORT_PERF_LINE_H
#define MT_IMPORT_PERF_LINE_H

#include "base/buf.h"

/* COMM [[PID/]TID] [[CPU]] [SECONDS:] [PERIOD] [EVENT[:MODIFIERS]:] REST */
struct mt_perf_header {
    struct mt_str comm;
    struct mt_str event; /* without modifiers; a tracepoint's has a colon */
    struct mt_str rest;  /* with the spaces before it */
    int64_t pid;
    int64_t tid;
    int64_t ts_ns;
    int64_t period; /* 1 if there is none */
    bool has_tid;
    bool has_cpu;
    bool has_time;
};

/* ADDRESS [SYMBOL[+0xOFFSET]] [(MODULE)] */
struct mt_perf_frame {
    struct mt_str symbol; /* without the offset */
    struct mt_str module;
};

/* False unless the line has a time or a thread's id. */
bool mt_perf_parse_header(struct mt_str line, struct mt_perf_header *header);
bool mt_perf_parse_frame(struct mt_str line, struct mt_perf_frame *frame);

/* The frame that a sample without a call chain has among the fields of its header. */
bool mt_perf_parse_own_frame(const struct mt_perf_header *header, struct mt_perf_frame *frame);

static inline bool mt_perf_is_tracepoint(const struct mt_perf_header *header)
{
    return mt_str_has(header->event, ":");
}

/* Appends the name without its parameters, or the module's in brackets if it is unknown. */
void mt_perf_add_name(struct mt_buf *buf, struct mt_perf_frame frame);

#endif
