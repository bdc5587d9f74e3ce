/* register_dump.h: reads the registers, the fault status and the words of memory that the fault
 * handler of a Cortex-M or RISC-V device printed. Such printouts have no common format, so a value
 * belongs to the name before it, and a fault ends where a register comes a second time. */
#ifndef MT_CRASH_REGISTER_DUMP_H
#define MT_CRASH_REGISTER_DUMP_H

#include "base/vec.h"
#include "crash/register_names.h"

struct mt_printed_word {
    uint32_t address;
    uint32_t value;
    size_t order; /* in the printout */
};

/* What one fault printed. */
struct mt_register_dump {
    int64_t first_line; /* 0 while it is empty */
    int64_t last_line;
    struct mt_registers registers;
    struct mt_fault_status status;
    bool from_phrases;       /* some of the status was printed as words */
    bool starts_with_memory; /* words came before the PC */
    MT_VEC(struct mt_printed_word) words;
    MT_VEC(uint32_t) stack; /* words without addresses, below a heading such as "Stack:" */

    /* The rest is private. */
    uint32_t cfsr_parts;
    int64_t cfsr_line;  /* where all of CFSR was printed, or 0 */
    uint32_t exception; /* the latest that was named */
    bool pc_may_repeat;
};

/* The value of a fault register in the latest line. */
struct mt_status_mark {
    size_t rest_size; /* of the line after it */
    struct mt_register_name name;
};

enum { MT_MOST_MARKS = 12, MT_MOST_HEADINGS = 32 };

/* The caller zeroes this, and may set `keeps_memory`. Only then does it need to be released. */
struct mt_register_scan {
    bool keeps_memory;
    struct mt_register_dump last; /* the latest that has ended and has a PC */
    int64_t count;                /* of those */
    int64_t first_line;           /* of the first of them */
    int64_t later_line;           /* where a fault without a PC begins after it, or 0 */
    struct mt_status_mark marks[MT_MOST_MARKS];
    size_t mark_count;

    /* The rest is private. */
    enum mt_processor processor;
    struct mt_register_dump current;
    struct mt_fault_status first_status;
    bool has_first;
    int64_t line;
    int64_t title_line;
    uint32_t exception; /* that a line named before any register came */
    int64_t exception_line;
    bool in_other_core;
    bool in_trace;
    bool under_stack_heading;
    struct mt_register_name headings[MT_MOST_HEADINGS]; /* from a line of names alone */
    size_t heading_count;
};

/* `machine` is the ELF file's e_machine; the lines of other processors are ignored. */
struct mt_error *mt_register_scan_line(struct mt_register_scan *scan, uint16_t machine,
                                       struct mt_str line);

/* Ends the fault that is being read. Call it after the last line. */
void mt_register_scan_end(struct mt_register_scan *scan);

/* Returns the status of the first fault so far, which may know nothing. */
const struct mt_fault_status *mt_register_scan_first_status(const struct mt_register_scan *scan);

/* Appends what a marked value means, if anything. */
void mt_status_mark_put(struct mt_buf *text, const struct mt_register_scan *scan,
                        const struct mt_status_mark *mark);

void mt_register_scan_deinit(struct mt_register_scan *scan);

#endif
