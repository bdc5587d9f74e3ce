/* dwarf.h: looks up source positions in DWARF 2 to 5. Nothing is read before the first lookup, and
 * then only the units that contain the requested addresses are parsed. The parser is our own,
 * because libdwarf 20210528 frees memory twice on damaged range lists and starts version 5 line
 * sequences in the wrong file. */
#ifndef MT_SYMBOL_DWARF_H
#define MT_SYMBOL_DWARF_H

#include "symbol/functions.h"
#include "symbol/location.h"

struct mt_dwarf;
struct mt_units;

/* Borrows every argument. `path` is the program's, and `file` is the program or its debug file.
 * `functions` is used to tell live code from code that the linker removed,
 * whose debug information remains in the file. */
struct mt_error *mt_dwarf_create(struct mt_elf_owner *owner, const char *path,
                                 struct mt_elf_file *file, const struct mt_functions *functions,
                                 struct mt_dwarf **out);

/* Finds the source position of the function that starts at `address`. The file is empty if the
 * position is unknown. */
struct mt_error *mt_dwarf_entry_position(struct mt_dwarf *dwarf, uint64_t address,
                                         struct mt_position *position);

/* Appends the locations of an address, from the innermost inlined function outwards, or nothing if
 * it has no debug information. Function names are still mangled, end in a NUL, and stay valid until
 * mt_dwarf_destroy(). *linkage tells whether the outermost name is a linkage name. */
struct mt_error *mt_dwarf_locate(struct mt_dwarf *dwarf, uint64_t address,
                                 struct mt_locations *locations, bool *linkage);

struct mt_dwarf_entries {
    MT_VEC(uint64_t) offsets; /* in .debug_info; the caller frees them */
    bool are_split;           /* they are in a .dwo or .dwp file, and so `offsets` is empty */
};

/* Replaces `entries` with those of the functions that mt_dwarf_locate() gives, in the same order.
 */
struct mt_error *mt_dwarf_entries_at(struct mt_dwarf *dwarf, uint64_t address,
                                     struct mt_dwarf_entries *entries);

/* Lends the units, and the file to which dwz -m moved a part of them, or NULL. */
struct mt_error *mt_dwarf_units(struct mt_dwarf *dwarf, struct mt_units **units,
                                struct mt_elf_file **supplement);

/* Returns true only once, so that a file with unreadable debug information causes one warning. */
bool mt_dwarf_may_warn(struct mt_dwarf *dwarf);

void mt_dwarf_destroy(struct mt_dwarf *dwarf);

#endif
