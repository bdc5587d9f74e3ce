/* parameters.h: reads the parameters of a function, or of one inlined call of it. */
#ifndef MT_DEBUG_PARAMETERS_H
#define MT_DEBUG_PARAMETERS_H

#include "debug/types.h"

/* `key` is the DIE that has the code at `address`. A parameter that the compiler dropped from this
 * copy of the function is listed too, without a location. */
struct mt_error *mt_parameters_read(struct mt_types *types, uint64_t key, uint64_t address,
                                    struct mt_scope *scope);

#endif
