/* value.h: typed values in a device's memory and registers.
 *
 * A value that cannot be had is not an error. It has a `lack`, and so has everything that is
 * derived from it, so a caller takes many steps and checks once. */
#ifndef MT_POSTMORTEM_VALUE_H
#define MT_POSTMORTEM_VALUE_H

#include "postmortem/device.h"
#include "postmortem/value_model.h"

struct mt_device_value mt_value_global(const struct mt_device *device, const char *name);
struct mt_device_value mt_value_at(const struct mt_device *device, const char *type_name,
                                   uint32_t address);

/* `path` is names joined by dots. Anonymous members are searched, and pointers are followed. */
struct mt_device_value mt_value_member(const struct mt_device *device, struct mt_device_value value,
                                       const char *path);
struct mt_device_value mt_value_index(const struct mt_device *device, struct mt_device_value value,
                                      int64_t index);
struct mt_device_value mt_value_pointee(const struct mt_device *device,
                                        struct mt_device_value value);

/* Returns the struct of this type whose member `path` is at this address. */
struct mt_device_value mt_value_container(const struct mt_device *device, const char *type_name,
                                          const char *path, uint32_t address);

/* Reads an integer, a bit field, an enum or a pointer. */
bool mt_value_integer(const struct mt_device *device, struct mt_device_value value,
                      int64_t *number);

/* Appends the string in an array of characters, or at a pointer to them, up to `most` bytes. */
bool mt_value_string(const struct mt_device *device, struct mt_device_value value, size_t most,
                     struct mt_buf *text);

#endif
