/* value.h: typed values in a device's memory and registers.
 *
 * A value that cannot be had is not an error. It has a `lack`, and so has everything that is
 * derived from it, so a caller takes many steps and checks once. It keeps its type, so a name
 * that is wrong for the program is found whatever the dump holds. */
#ifndef MT_DEVICE_VALUE_H
#define MT_DEVICE_VALUE_H

#include "device/device.h"
#include "device/value_model.h"

struct mt_device_value mt_value_global(const struct mt_device *device, const char *name);
struct mt_device_value mt_value_at(const struct mt_device *device, const char *type_name,
                                   uint32_t address);

/* `path` is names joined by dots. Anonymous members are searched, and pointers are followed. */
struct mt_device_value mt_value_member(const struct mt_device *device, struct mt_device_value value,
                                       const char *path);

/* Gives a member by its number in the type. */
struct mt_device_value mt_value_field(struct mt_device_value value, size_t number);

/* Gives an element of an array or at a pointer. An array of no elements has no upper bound. */
struct mt_device_value mt_value_index(const struct mt_device *device, struct mt_device_value value,
                                      int64_t index);
struct mt_device_value mt_value_pointee(const struct mt_device *device,
                                        struct mt_device_value value);

/* Returns the struct of this type whose member `path` is at this address. */
struct mt_device_value mt_value_container(const struct mt_device *device, const char *type_name,
                                          const char *path, uint32_t address);

static inline bool mt_type_has_members(const struct mt_type *type)
{
    return type->kind == MT_TYPE_STRUCT || type->kind == MT_TYPE_UNION;
}

static inline bool mt_type_is_signed(const struct mt_type *type)
{
    return type->kind == MT_TYPE_SIGNED || (type->kind == MT_TYPE_ENUM && type->is_signed);
}

/* Whether a value is in memory and has bytes, of which the device has none. */
bool mt_value_is_absent(const struct mt_device *device, struct mt_device_value value);

/* Reads a number of any kind, or a pointer, of up to 64 bits, and extends its sign if it has one.
 */
enum mt_value_lack mt_value_bits(const struct mt_device *device, struct mt_device_value value,
                                 uint64_t *bits);

/* Reads an integer, a bit field, an enum or a pointer. */
bool mt_value_integer(const struct mt_device *device, struct mt_device_value value,
                      int64_t *number);

/* Appends the string in an array of characters, or at a pointer to them, up to `most` bytes.
 * Returns false, and appends nothing, if any of it is absent. */
bool mt_value_string(const struct mt_device *device, struct mt_device_value value, size_t most,
                     struct mt_buf *text);

#endif
