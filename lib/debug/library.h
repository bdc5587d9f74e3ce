/* library.h: opens libdwarf on the sections of an ELF file, and hides the differences between its
 * version 20210528 and the versions from 0.4 on.
 *
 * libdwarf never reads the file itself. It is given only the sections that this module needs, after
 * lib/symbol has checked their headers and decompressed them. */
#ifndef MT_DEBUG_LIBRARY_H
#define MT_DEBUG_LIBRARY_H

#include <dwarf.h>
#include <libdwarf.h>

#include "symbol/elf_file.h"

#ifndef DW_LIBDWARF_VERSION
#define dwarf_dealloc_fde_cie_list dwarf_fde_cie_list_dealloc
typedef Dwarf_Obj_Access_Interface mt_object_access;
typedef Dwarf_Ptr mt_library_bytes;
#else
typedef Dwarf_Obj_Access_Interface_a mt_object_access;
typedef Dwarf_Small *mt_library_bytes;
#endif

enum { MT_LIBRARY_SECTIONS = 12 };

struct mt_library_section {
    const char *name;
    uint64_t address;
    struct mt_str content;
};

/* A zeroed one is closed. An open one must not move. */
struct mt_library {
    Dwarf_Debug handle; /* NULL if the file has none of the sections */
    Dwarf_Error error;  /* for each call to fill; see mt_library_ok() */
    size_t faults;      /* how often something could not be read */
    struct mt_elf_file *file;
    struct mt_library_section sections[MT_LIBRARY_SECTIONS]; /* as in ELF, the first is empty */
    size_t section_count;
    mt_object_access access;
};

/* `names` ends with NULL. A section that cannot be read counts as a fault, and is left out. */
void mt_library_open(struct mt_library *library, struct mt_elf_file *file,
                     const char *const *names);
void mt_library_close(struct mt_library *library);

void mt_library_drop_error(struct mt_library *library);

/* Returns the condition, which counts as a fault if it is false. */
static inline bool mt_library_expect(struct mt_library *library, bool condition)
{
    library->faults += !condition;
    return condition;
}

/* Takes the result of a call that was given &library->error. An error counts as a fault. */
static inline bool mt_library_ok(struct mt_library *library, int result)
{
    if (!mt_library_expect(library, result != DW_DLV_ERROR))
        mt_library_drop_error(library);
    return result == DW_DLV_OK;
}

/* The same for a call that must find what it looks for. */
static inline bool mt_library_found(struct mt_library *library, int result)
{
    return mt_library_expect(library, result != DW_DLV_NO_ENTRY) && mt_library_ok(library, result);
}

/* Returns any section of the file, loaded, or nothing. */
struct mt_str mt_library_load(struct mt_library *library, const char *name);

/* Returns a section that libdwarf was given, or nothing. It may not be loaded yet. */
struct mt_str mt_library_content(const struct mt_library *library, const char *name);

/* Whether a block that libdwarf gave lies within one section. It does not check all of them. */
bool mt_library_holds(const struct mt_library *library, struct mt_str block);

bool mt_library_is_big_endian(const struct mt_library *library);
uint8_t mt_library_address_size(const struct mt_library *library);

/* The operand of a rule for a register: an offset, or an expression. */
int64_t mt_library_rule_offset(const Dwarf_Regtable_Entry3 *rule);
struct mt_str mt_library_rule_block(const Dwarf_Regtable_Entry3 *rule);

#endif
