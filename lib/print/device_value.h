/* device_value.h: writes a value of a dead device. */
#ifndef MT_PRINT_DEVICE_VALUE_H
#define MT_PRINT_DEVICE_VALUE_H

#include "device/value.h"
#include "io/json_writer.h"

/* Appends one printable line in the manner of C, or why there is no value, as "<optimized out>".
 * A `brief` one, for an argument, abbreviates structs and arrays. */
void mt_device_value_put_text(struct mt_buf *buf, const struct mt_device *device,
                              struct mt_device_value value, bool brief);

/* Writes the members "value", "type", "text", "lack" and "truncated" of an open object. The value
 * is a number, a boolean, a string, an array or an object. It, or any part of it, is null if it is
 * not known. "lack" is null unless the whole value is, and then says why. */
void mt_device_value_put_json(struct mt_json *json, const struct mt_device *device,
                              struct mt_device_value value);

#endif
