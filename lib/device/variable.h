/* variable.h: finds the variable or type that a user names, or says what to write instead. */
#ifndef MT_DEVICE_VARIABLE_H
#define MT_DEVICE_VARIABLE_H

#include "device/device.h"

/* `scope` is a source file or a function, and may be empty. Then `name` may start with a function.
 * It fails unless exactly one variable fits. */
struct mt_error *mt_variable_find(const struct mt_program *program, struct mt_str scope,
                                  struct mt_str name, const struct mt_variable **variable);

struct mt_error *mt_type_find(const struct mt_program *program, struct mt_str name,
                              const struct mt_type **type);

#endif
