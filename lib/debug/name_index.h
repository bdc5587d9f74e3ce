/* name_index.h: finds the DIEs of variables and types by name.
 *
 * Every DIE of the file must be visited for this, so it uses the reader of lib/symbol, which skips
 * them many times faster than libdwarf. Only the DIEs that match are then read in full. */
#ifndef MT_DEBUG_NAME_INDEX_H
#define MT_DEBUG_NAME_INDEX_H

#include "base/buf.h"
#include "base/context.h"
#include "symbol/dwarf_units.h"

/* `parent`, `unit`, `declared` and `next` are numbers of other items, counted from 1, or 0. */
struct mt_named {
    uint64_t key;     /* as in die.h */
    uint64_t origin;  /* the key of its abstract origin or its declaration, or 0 */
    const char *name; /* its own or its origin's; empty if there is none */
    uint32_t tag;
    uint32_t parent;   /* the namespace, class or function around it */
    uint32_t unit;     /* whose name is that of the source file */
    uint32_t declared; /* the last of its origins, or itself */
    uint32_t next;     /* with the same hash of the name */
};

/* The caller sets the first three members, which are borrowed, and zeroes the rest. */
struct mt_name_index {
    const struct mt_context *context;
    struct mt_units *units;
    struct mt_str type_section; /* .debug_types */
    bool built;
    bool has_split_units;        /* whose DIEs are in .dwo or .dwp files, and are left out */
    MT_VEC(struct mt_named) all; /* by key */
    struct mt_map by_hash;
};

/* Builds the index, unless that is done. Damage is marked in the units. */
struct mt_error *mt_name_index_build(struct mt_name_index *index);
void mt_name_index_deinit(struct mt_name_index *index);

/* Returns an item by its number, or NULL for 0. */
const struct mt_named *mt_name_index_item(const struct mt_name_index *index, uint32_t number);

/* Returns the item of a DIE, or NULL. */
const struct mt_named *mt_name_index_at(const struct mt_name_index *index, uint64_t key);

/* Iterates over the variables and types that have the last part of a qualified name, in the order
 * of the file. `previous` is NULL at first. Returns NULL at the end. */
const struct mt_named *mt_name_index_next(const struct mt_name_index *index, struct mt_str name,
                                          const struct mt_named *previous);

/* Returns the function that an item is declared in, or NULL. */
const struct mt_named *mt_name_index_function(const struct mt_name_index *index,
                                              const struct mt_named *item);

enum mt_name_fit {
    MT_NAME_DIFFERS,
    MT_NAME_ENDS_ALIKE, /* the name leaves out some of the scopes around the item */
    MT_NAME_EQUALS,
};

enum mt_name_fit mt_name_index_fit(const struct mt_name_index *index, const struct mt_named *item,
                                   struct mt_str name);

/* Appends the name with the names of the scopes around it. */
void mt_name_index_qualify(const struct mt_name_index *index, const struct mt_named *item,
                           struct mt_buf *name);

#endif
