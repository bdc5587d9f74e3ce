/* line_program.h: runs one program of .debug_line (DWARF 5, section 6.2; versions 2 to 5).
 * libdwarf 20210528 cannot do this for us: it starts a version 5 sequence in file 0 rather than 1,
 * which puts functions in the wrong file, and its rows do not show when that has happened. */
#ifndef MT_SYMBOL_LINE_PROGRAM_H
#define MT_SYMBOL_LINE_PROGRAM_H

#include "base/str.h"
#include "symbol/lines.h"

struct mt_line_program {
    struct mt_str bytes; /* from the program's header to the end of the section */
    bool big_endian;
    const uint32_t *files; /* the caller's numbers for the header's files, in their order */
    size_t file_count;
    const struct mt_ranges *functions; /* for mt_lines_end_sequence() */
};

/* Fills and finishes `lines`. A damaged program gives the sequences before the damage. */
struct mt_error *mt_line_program_run(const struct mt_line_program *program, struct mt_lines *lines,
                                     bool *damaged);

#endif
