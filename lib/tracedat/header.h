/* header.h: reads everything in a trace.dat but its pages. The layout is that of the manual pages
 * trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5). */
#ifndef MT_TRACEDAT_HEADER_H
#define MT_TRACEDAT_HEADER_H

#include "base/intern.h"
#include "hitrace/page.h"
#include "hitrace/record.h"
#include "tracedat/block.h"
#include "tracedat/clock.h"

#define MT_TRACEDAT_MAGIC "\x17\x08\x44tracing"

/* The pages of one CPU in one buffer instance. The range may lie beyond the end of the file. */
struct mt_tracedat_cpu {
    uint32_t instance; /* these two are numbers in `names`, or 0 for the empty name */
    uint32_t clock;
    uint32_t cpu;
    uint32_t page_size;
    bool is_packed;
    uint64_t offset, size;
};

/* What the kernel had counted on one CPU when the recording ended. */
struct mt_tracedat_losses {
    uint32_t instance;
    int64_t cpu;
    int64_t overwritten;
    int64_t dropped; /* new events that found no room */
};

struct mt_tracedat_header {
    struct mt_file file;
    enum mt_tracedat_packing packing;
    enum mt_page_kind page_kind;
    struct mt_tracedat_clock clock;
    struct mt_intern names;
    MT_VEC(struct mt_tracedat_cpu) cpus; /* only those with data */
    MT_VEC(struct mt_tracedat_losses) losses;
    bool is_cut_off; /* and this has been reported */
};

/* Takes the reader's input, and adds the formats and tables to its registry. `header` must start
 * zeroed, and needs mt_tracedat_header_deinit() even after an error. */
struct mt_error *mt_tracedat_header_read(struct mt_tracedat_header *header,
                                         struct mt_record_reader *records);

/* Adds the formats and tables in the tracing data of a perf.data, which is laid out as the start of
 * a trace.dat. Damage is counted in the source's health. */
struct mt_error *mt_tracedat_add_formats(struct mt_record_reader *records, struct mt_str bytes);

void mt_tracedat_header_deinit(struct mt_tracedat_header *header);

#endif
