/* frames.h: the call frame information of one section, .debug_frame or .eh_frame. */
#ifndef MT_DEBUG_FRAMES_H
#define MT_DEBUG_FRAMES_H

#include "base/arena.h"
#include "debug/library.h"
#include "debug/model.h"
#include "symbol/functions.h"

/* The caller sets the first four members, which are borrowed, and zeroes the rest. The section is
 * read at the first lookup. */
struct mt_frame_table {
    struct mt_elf_file *file;
    bool is_eh_frame;
    const struct mt_functions *symbols;
    struct mt_arena *arena; /* for expressions */
    bool opened;
    struct mt_library library;
    Dwarf_Cie *cies;
    Dwarf_Fde *fdes;
    Dwarf_Signed cie_count;
    Dwarf_Signed fde_count;
    struct mt_ranges code; /* `first` is an index of `fdes` */
};

struct mt_error *mt_frame_table_find(struct mt_frame_table *table, uint64_t address,
                                     struct mt_frame_rules *rules, bool *found);
void mt_frame_table_deinit(struct mt_frame_table *table);

#endif
