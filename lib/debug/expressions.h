/* expressions.h: copies DWARF expressions out of libdwarf. One that cannot be read comes out empty,
 * and counts as a fault of the library. */
#ifndef MT_DEBUG_EXPRESSIONS_H
#define MT_DEBUG_EXPRESSIONS_H

#include "base/arena.h"
#include "debug/library.h"
#include "debug/model.h"

/* Decodes an expression of the call frame information. `bytes` must lie in one of the sections. */
struct mt_error *mt_expression_of_bytes(struct mt_library *library, struct mt_str bytes,
                                        struct mt_arena *arena, struct mt_dwarf_expression *out);

/* Decodes an attribute of `die` that is an expression or a location list. From a list, it takes the
 * entry that holds `address`. */
struct mt_error *mt_expression_of_attribute(struct mt_library *library, Dwarf_Die die,
                                            Dwarf_Attribute attribute, uint64_t address,
                                            struct mt_arena *arena,
                                            struct mt_dwarf_expression *out);

/* Makes an expression of one operation. */
struct mt_error *mt_expression_of_op(struct mt_dwarf_op op, struct mt_arena *arena,
                                     struct mt_dwarf_expression *out);

#endif
