/* variables.h: reads variables, and finds the global and static ones by name. */
#ifndef MT_DEBUG_VARIABLES_H
#define MT_DEBUG_VARIABLES_H

#include "debug/types.h"
#include "symbol/functions.h"

/* Reads a variable or a parameter, with its location at a code address. `die` must come from
 * mt_die_read_inherited(). */
struct mt_error *mt_variable_read(struct mt_types *types, const struct mt_die *die,
                                  uint64_t address, struct mt_variable *variable);

struct mt_str mt_variable_file(const struct mt_name_index *names, const struct mt_named *item);

/* Works as mt_debug_variable() does. */
struct mt_error *mt_variables_find(struct mt_types *types, const struct mt_functions *symbols,
                                   struct mt_str scope, struct mt_str name,
                                   const struct mt_variable **variable, size_t *count);

/* Works as mt_debug_next_static() does. */
struct mt_error *mt_variables_next(struct mt_types *types, const struct mt_functions *symbols,
                                   size_t *at, struct mt_str *name, const struct mt_type **type,
                                   uint64_t *address);

#endif
