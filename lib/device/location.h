/* location.h: evaluates a DWARF expression in one frame of a device. */
#ifndef MT_DEVICE_LOCATION_H
#define MT_DEVICE_LOCATION_H

#include "device/value_model.h"

/* Computes the number that an expression of the call frame information gives. The frame's CFA, if
 * it has one, is pushed first, as the rule of a register needs. Returns false if the expression is
 * damaged, or needs a register or memory that is not known. */
bool mt_dwarf_compute(const struct mt_dwarf_frame *frame, struct mt_dwarf_expression expression,
                      uint32_t *result);

/* Finds a variable by its location. It is optimized out if that needs an unknown register, a
 * register's value at the function's entry, or arithmetic on other types than 32-bit integers. */
struct mt_device_value mt_dwarf_variable(const struct mt_dwarf_frame *frame,
                                         const struct mt_variable *variable);

/* Reads the first `count` bits, at most 64, of a value that has no lack. */
enum mt_value_lack mt_dwarf_read(const struct mt_device *device,
                                 const struct mt_device_value *value, unsigned count,
                                 uint64_t *bits);

#endif
