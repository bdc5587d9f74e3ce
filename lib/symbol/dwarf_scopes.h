/* dwarf_scopes.h: the functions of one unit and the calls that were inlined into them; each is a
 * scope. A zeroed table is empty. The inlined calls of a function are read when an address in it is
 * first looked up. */
#ifndef MT_SYMBOL_DWARF_SCOPES_H
#define MT_SYMBOL_DWARF_SCOPES_H

#include "symbol/dwarf_units.h"
#include "symbol/functions.h"

struct mt_code_scope {
    struct mt_entry_name name; /* set when it is first found */
    uint32_t offset;           /* of its entry in the unit */
    uint32_t caller; /* 1 + the index of the scope that it was inlined into; 0 for a function */
    uint32_t call_file;
    uint32_t call_line;
    uint32_t call_column;
};

struct mt_code_scopes {
    struct mt_unit *unit;
    const struct mt_functions *symbols;
    struct mt_ranges code; /* `first` is an index of `functions` */
    MT_VEC(struct mt_scoped_function) functions;
    MT_VEC(struct mt_code_scope) all;
    MT_VEC(struct mt_scope_span) spans;
    MT_VEC(uint32_t) open; /* the enclosing scope of each nesting level, encoded like `caller` */
};

/* Indexes the unit's functions by address. Call it once, before mt_code_scopes_find(). It borrows
 * `symbols`, which is used to tell live code from code that the linker removed. */
struct mt_error *mt_code_scopes_read(struct mt_code_scopes *scopes, struct mt_unit *unit,
                                     const struct mt_functions *symbols);

/* Sets *scope to the innermost scope at an address, or to NULL. The names of that scope and its
 * callers are filled in. The pointer is valid until the next call. */
struct mt_error *mt_code_scopes_find(struct mt_code_scopes *scopes, uint64_t address,
                                     const struct mt_code_scope **scope);

void mt_code_scopes_deinit(struct mt_code_scopes *scopes);

#endif
