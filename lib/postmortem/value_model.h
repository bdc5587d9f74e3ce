/* value_model.h: a typed value in a device's memory or registers, or why it cannot be had. */
#ifndef MT_POSTMORTEM_VALUE_MODEL_H
#define MT_POSTMORTEM_VALUE_MODEL_H

#include "debug/model.h"

enum mt_value_lack {
    MT_HAS_VALUE,
    MT_NO_SUCH_NAME, /* of a variable, a member or a type */
    MT_WRONG_TYPE,
    MT_OUT_OF_BOUNDS,
    MT_NULL_POINTER,
    MT_NOT_IN_DUMP,
    MT_OPTIMIZED_OUT,
    MT_NO_MEMORY,
};

enum { MT_MOST_VALUE_BYTES = 32 };

struct mt_device_value {
    enum mt_value_lack lack;
    const struct mt_type *type;
    bool in_memory;
    uint32_t address;
    uint32_t bit_offset; /* of a bit field, from `address` */
    uint32_t bit_size;
    unsigned char bytes[MT_MOST_VALUE_BYTES]; /* of a value that is not in memory */
    uint32_t known_bytes;                     /* a bit for each of them */
};

#endif
