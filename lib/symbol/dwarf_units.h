/* dwarf_units.h: the units of .debug_info and their entries (DWARF 2 to 5). Every offset and count
 * is checked. If something cannot be read, the result is empty and `damaged` is set in the unit's
 * struct mt_units. */
#ifndef MT_SYMBOL_DWARF_UNITS_H
#define MT_SYMBOL_DWARF_UNITS_H

#include "symbol/dwarf_abbreviations.h"
#include "symbol/dwarf_sections.h"

struct mt_entry {
    uint32_t tag;
    struct mt_form_value at[MT_AT_OTHER];
};

struct mt_unit {
    struct mt_units *file;
    const struct mt_unit *skeleton; /* of a split unit */
    struct mt_encoding encoding;
    uint64_t offset;     /* of the header in the section */
    struct mt_str bytes; /* from the header on; offsets of entries count from here */
    uint64_t root_offset;
    uint64_t abbreviations_offset;
    uint64_t dwo_id;
    uint64_t base_address;
    uint64_t addr_base;
    uint64_t str_offsets_base;
    uint64_t rnglists_base;
    uint64_t gnu_ranges_base;
    struct mt_abbreviations abbreviations; /* empty until mt_unit_open() */
};

enum mt_unit_choice {
    MT_CODE_UNITS,   /* all but type units */
    MT_TYPE_UNITS,   /* those of DWARF 5 */
    MT_TYPE_SECTION, /* those of DWARF 4; the caller puts .debug_types in the place of .debug_info
                      */
};

/* The units of one file. The caller sets `sections` and `choice`, and zeroes the rest. Each unit
 * points back to this struct, so it must stay at the same address after mt_units_read(). */
struct mt_units {
    struct mt_debug_sections sections;
    enum mt_unit_choice choice;
    MT_VEC(struct mt_unit) all;  /* by offset */
    struct mt_units *supplement; /* what dwz -m moved to another file; NULL if that is not open */
    bool damaged;
    bool needs_supplement; /* a name is in that file, and it is not open */
};

/* Loads up to `size` bytes from a cursor's position in one of the sections. */
static inline void mt_units_load(const struct mt_units *units, const struct mt_cursor *cursor,
                                 size_t size)
{
    mt_paged_file_load(units->sections.paged, mt_str_head(cursor->rest, size));
}

/* Reads the unit headers. For a split file, `skeleton` is its unit in the linked file; otherwise it
 * is NULL. */
struct mt_error *mt_units_read(struct mt_units *units, const struct mt_unit *skeleton);
void mt_units_deinit(struct mt_units *units);

/* Returns the unit that contains an offset of .debug_info, or NULL. */
struct mt_unit *mt_units_find(const struct mt_units *units, uint64_t offset);

/* Reads the unit's first entry, and stores in the unit the base offsets that it gives for the
 * address, string and range tables. */
struct mt_error *mt_unit_root(struct mt_unit *unit, struct mt_entry *root);

/* Loads the other entries, and the abbreviations that are needed to read them. Later calls do
 * nothing. */
struct mt_error *mt_unit_open(struct mt_unit *unit);

/* Reads the abbreviation code that starts an entry. Returns NULL at the end of a list of children,
 * or if the cursor fails. */
static inline const struct mt_abbreviation *mt_unit_next(const struct mt_unit *unit,
                                                         struct mt_cursor *cursor)
{
    uint64_t code = mt_form_uleb128(cursor);
    if (!code)
        return NULL;
    const struct mt_abbreviation *abbrev = mt_abbreviations_find(&unit->abbreviations, code);
    cursor->failed |= !abbrev;
    return abbrev;
}

/* After mt_unit_next(), call mt_unit_read() or mt_unit_skip() to consume the entry's attributes. */
void mt_unit_read(const struct mt_unit *unit, struct mt_cursor *cursor,
                  const struct mt_abbreviation *abbrev, struct mt_entry *entry);

static inline void mt_unit_skip(const struct mt_unit *unit, struct mt_cursor *cursor,
                                const struct mt_abbreviation *abbrev)
{
    if (abbrev->size != MT_FORM_VARIABLE) {
        mt_cursor_bytes(cursor, (size_t)abbrev->size);
        return;
    }
    const struct mt_attr_spec *field = &unit->abbreviations.fields.items[abbrev->first_field];
    for (const struct mt_attr_spec *end = field + abbrev->field_count; field < end; field++) {
        if (field->size == MT_FORM_VARIABLE)
            mt_form_read(&unit->encoding, cursor, field->form);
        else
            mt_cursor_bytes(cursor, (size_t)field->size);
    }
}

/* Returns the text of a string attribute, or "" if it is absent or cannot be read. */
const char *mt_unit_string(const struct mt_unit *unit, struct mt_form_value value);

uint64_t mt_unit_address(const struct mt_unit *unit, struct mt_form_value value);
uint64_t mt_unit_indexed_address(const struct mt_unit *unit, uint64_t index);

/* Returns item `index` of a table of `size`-byte numbers that starts at `base` in a section, or
 * UINT64_MAX if it is outside the section. */
uint64_t mt_unit_table_item(const struct mt_unit *unit, enum mt_debug_section section,
                            uint64_t base, uint64_t index, size_t size);

struct mt_entry_name {
    const char *text; /* empty if unknown */
    uint32_t size;
    bool linkage;
};

/* Finds the linkage name of the function whose entry is at `offset`, or else its plain name.
 * Follows references to abstract instances and declarations, also into other units. */
struct mt_error *mt_unit_function_name(struct mt_unit *unit, uint64_t offset,
                                       struct mt_entry_name *name);

#endif
