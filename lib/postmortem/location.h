/* location.h: evaluates a DWARF expression in one frame of a device. */
#ifndef MT_POSTMORTEM_LOCATION_H
#define MT_POSTMORTEM_LOCATION_H

#include "postmortem/device.h"
#include "postmortem/value_model.h"

/* What an expression may refer to. Only `device` is required. */
struct mt_dwarf_frame {
    const struct mt_device *device;
    const struct mt_registers *registers;
    bool has_cfa;
    uint32_t cfa;
    struct mt_dwarf_expression frame_base;
};

/* Computes the number that an expression of the call frame information gives. The frame's CFA, if
 * it has one, is pushed first, as the rule of a register needs. Returns false if the expression is
 * damaged, or needs a register or memory that is not known. */
bool mt_dwarf_compute(const struct mt_dwarf_frame *frame, struct mt_dwarf_expression expression,
                      uint32_t *result);

/* Finds a variable by its location. It is optimized out if that needs an unknown register. */
struct mt_device_value mt_dwarf_locate(const struct mt_dwarf_frame *frame,
                                       const struct mt_variable *variable);

#endif
