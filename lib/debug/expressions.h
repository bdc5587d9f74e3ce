/* expressions.h: decodes DWARF expressions into operations. libdwarf 20210528 does not check the
 * lengths of their blocks, and may loop until memory runs out. */
#ifndef MT_DEBUG_EXPRESSIONS_H
#define MT_DEBUG_EXPRESSIONS_H

#include "base/arena.h"
#include "debug/library.h"
#include "debug/model.h"
#include "symbol/dwarf_forms.h"

/* Where an expression or a location list comes from. */
struct mt_expression_source {
    struct mt_library *library;
    struct mt_encoding encoding;
    Dwarf_Die die; /* NULL in call frame information */
};

/* Reads an index, and returns that item of .debug_addr. Fails the cursor if there is none. */
uint64_t mt_expression_take_indexed(const struct mt_expression_source *source,
                                    struct mt_cursor *cursor);

/* A damaged expression comes out empty, and counts as a fault of the library. */
struct mt_error *mt_expression_decode(const struct mt_expression_source *source,
                                      struct mt_str bytes, struct mt_arena *arena,
                                      struct mt_dwarf_expression *out);

/* Makes an expression of one operation. */
struct mt_error *mt_expression_of_op(struct mt_dwarf_op op, struct mt_arena *arena,
                                     struct mt_dwarf_expression *out);

#endif
