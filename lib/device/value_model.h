/* value_model.h: a typed value in a device's memory or registers, or why it cannot be had. */
#ifndef MT_DEVICE_VALUE_MODEL_H
#define MT_DEVICE_VALUE_MODEL_H

#include "device/device.h"

enum mt_value_lack {
    MT_HAS_VALUE,
    MT_NO_SUCH_NAME, /* of a variable, a member or a type */
    MT_AMBIGUOUS_NAME,
    MT_WRONG_TYPE,
    MT_OUT_OF_BOUNDS,
    MT_NULL_POINTER,
    MT_NOT_IN_DUMP,
    MT_OPTIMIZED_OUT,
    MT_NOT_STORED_YET, /* an argument of a function that stopped in its prologue */
    MT_NO_MEMORY,
};

/* What a DWARF expression may refer to. Only `device` is required. */
struct mt_dwarf_frame {
    const struct mt_device *device;
    const struct mt_registers *registers;
    bool has_cfa;
    uint32_t cfa;
    struct mt_dwarf_expression frame_base;
};

/* A value says where its bits are. Whether the dump has them shows only when they are read, since
 * it may have one member of a struct and not another. */
struct mt_device_value {
    enum mt_value_lack lack;
    const struct mt_type *type; /* NULL only with a lack */
    bool in_memory;
    uint32_t address;
    uint64_t bit_offset; /* from `address`, or from the start of `location` */
    uint32_t bit_size;   /* 0 unless it is a bit field */

    /* A value that is not in memory has a location, in a frame whose registers it borrows. */
    struct mt_dwarf_expression location;
    struct mt_dwarf_frame frame;
    /* Otherwise it is a number that an expression gave. If that is a pointer, this is its target.
     */
    int64_t number;
    const struct mt_type *target;
};

#endif
