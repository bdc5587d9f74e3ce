/* die.h: reads debugging information entries (DIEs) through libdwarf, as plain values. Whatever
 * cannot be read comes out empty, and raises mt_dies_faults(). */
#ifndef MT_DEBUG_DIE_H
#define MT_DEBUG_DIE_H

#include "base/arena.h"
#include "debug/library.h"
#include "debug/model.h"

/* A DIE is known by a key: its offset in its section, with these bits. No DIE has the key 0. */
#define MT_DIE_IN_SUPPLEMENT (UINT64_C(1) << 63) /* the file that dwz -m wrote */
#define MT_DIE_IN_TYPES (UINT64_C(1) << 62)      /* .debug_types, of DWARF 4 */

struct mt_dies {
    struct mt_library main;
    struct mt_library supplement;
    struct mt_arena arena; /* holds all answers */
};

struct mt_die_number {
    enum {
        MT_NUMBER_ABSENT,
        MT_NUMBER_UNSIGNED,
        MT_NUMBER_SIGNED,
        MT_NUMBER_BLOCK, /* an expression, or the bytes of a constant */
        MT_NUMBER_OTHER, /* it is only known at run time */
    } form;
    uint64_t value;
    struct mt_str block;
};

struct mt_die {
    uint64_t key;
    unsigned tag; /* 0 if it cannot be read */
    struct mt_str name;
    uint64_t type; /* these four are keys, or 0 */
    uint64_t abstract_origin;
    uint64_t specification;
    uint64_t signature; /* the definition in a type unit */
    const char *linkage_name;
    bool is_declaration;
    bool is_external;
    bool has_location;
    struct mt_die_number byte_size;
    struct mt_die_number encoding;
    struct mt_die_number constant;
    struct mt_die_number member_location;
    struct mt_die_number bit_size;
    struct mt_die_number bit_offset;
    struct mt_die_number data_bit_offset;
    struct mt_die_number lower_bound;
    struct mt_die_number upper_bound;
    struct mt_die_number count;
    struct mt_die_number decl_line, decl_column;
    struct mt_die_number call_line, call_column;
};

struct mt_die_keys {
    MT_VEC(uint64_t) all;
};

/* `supplement` may be NULL. *dies must not move afterwards. */
void mt_dies_open(struct mt_dies *dies, struct mt_elf_file *file, struct mt_elf_file *supplement);
void mt_dies_close(struct mt_dies *dies);

size_t mt_dies_faults(const struct mt_dies *dies);
void mt_dies_add_fault(struct mt_dies *dies);

void mt_die_read(struct mt_dies *dies, uint64_t key, struct mt_die *die);

/* The same, with the name, type, constant, line and linkage that it inherits from its abstract
 * origin or its declaration. `abstract_origin` is then the last in the chain of origins. */
void mt_die_read_inherited(struct mt_dies *dies, uint64_t key, struct mt_die *die);

/* Appends the keys of its children. */
struct mt_error *mt_die_children(struct mt_dies *dies, uint64_t key, struct mt_die_keys *children);

/* Reads an attribute that is an expression, or a location list in which `address` is looked up. */
struct mt_error *mt_die_expression(struct mt_dies *dies, uint64_t key, Dwarf_Half name,
                                   uint64_t address, struct mt_dwarf_expression *out);

#endif
