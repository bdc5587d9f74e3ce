#include "device/value.h"

#include "base/cursor.h"
#include "device/location.h"

/* Bounds the search through anonymous members and base classes, which may share their types. */
enum { MOST_SEARCHED_TYPES = 1000 };

static struct mt_device_value lacking(enum mt_value_lack lack)
{
    return (struct mt_device_value){.lack = lack};
}

/* lib/debug fails only for want of memory. */
static struct mt_device_value failed(struct mt_error *error)
{
    mt_error_destroy(error);
    return lacking(MT_NO_MEMORY);
}

struct mt_device_value mt_value_global(const struct mt_device *device, const char *name)
{
    const struct mt_variable *variable = NULL;
    size_t count = 0;
    struct mt_error *error =
        mt_debug_variable(device->program->debug, MT_STR(""), mt_str_of(name), &variable, &count);
    if (error)
        return failed(error);
    if (!variable)
        return lacking(MT_NO_SUCH_NAME);
    return mt_dwarf_variable(&(struct mt_dwarf_frame){.device = device}, variable);
}

struct mt_device_value mt_value_at(const struct mt_device *device, const char *type_name,
                                   uint32_t address)
{
    const struct mt_type *type = NULL;
    struct mt_error *error = mt_debug_type(device->program->debug, mt_str_of(type_name), &type);
    if (error)
        return failed(error);
    if (!type)
        return lacking(MT_NO_SUCH_NAME);
    return (struct mt_device_value){.type = type, .in_memory = true, .address = address};
}

/* Returns the value of this type that starts a number of bytes after another. */
static struct mt_device_value part_at(struct mt_device_value value, const struct mt_type *type,
                                      int64_t offset)
{
    if (!type)
        return lacking(MT_WRONG_TYPE);
    value.type = type;
    value.bit_size = 0;
    value.target = NULL;
    if (value.lack)
        return value;
    int64_t start = value.in_memory ? value.address : (int64_t)(value.bit_offset / 8);
    if (offset < -start || offset > UINT32_MAX - start)
        value.lack = MT_OUT_OF_BOUNDS;
    else if (value.in_memory)
        value.address = (uint32_t)(start + offset);
    else
        value.bit_offset = (uint64_t)(start + offset) * 8;
    return value;
}

struct mt_device_value mt_value_field(struct mt_device_value value, size_t number)
{
    const struct mt_member *member = &value.type->members[number];
    value = part_at(value, member->type, (int64_t)(member->bit_offset / 8));
    value.bit_offset += member->bit_offset % 8;
    value.bit_size = member->bit_size;
    return value;
}

/* As in C++, a class's own member hides those of its bases. A base is also a member by its name. */
static struct mt_device_value find_member(struct mt_device_value value, struct mt_str name,
                                          size_t *searched)
{
    const struct mt_type *type = value.type;
    for (size_t i = 0; i < type->count; i++)
        if (mt_str_equal(type->members[i].name, name))
            return mt_value_field(value, i);
    struct mt_device_value found = lacking(MT_NO_SUCH_NAME);
    for (size_t i = 0; i < type->count && *searched < MOST_SEARCHED_TYPES; i++) {
        if (type->members[i].name.size)
            continue;
        struct mt_device_value inner = mt_value_field(value, i);
        if (!inner.type || !mt_type_has_members(inner.type))
            continue;
        ++*searched;
        if (!mt_str_equal(inner.type->name, name))
            inner = find_member(inner, name, searched);
        if (inner.lack == MT_NO_SUCH_NAME)
            continue;
        if (found.lack != MT_NO_SUCH_NAME)
            return lacking(MT_AMBIGUOUS_NAME);
        found = inner;
    }
    return found;
}

struct mt_device_value mt_value_member(const struct mt_device *device, struct mt_device_value value,
                                       const char *path)
{
    for (struct mt_str rest = mt_str_of(path); rest.size && value.type;) {
        struct mt_str name = mt_str_split(&rest, '.');
        if (value.type->kind == MT_TYPE_POINTER)
            value = mt_value_pointee(device, value);
        size_t searched = 0;
        if (value.type)
            value = name.size && mt_type_has_members(value.type)
                        ? find_member(value, name, &searched)
                        : lacking(MT_WRONG_TYPE);
    }
    return value;
}

struct mt_device_value mt_value_pointee(const struct mt_device *device,
                                        struct mt_device_value value)
{
    if (!value.type)
        return value;
    if (value.type->kind == MT_TYPE_ARRAY)
        return part_at(value, value.type->element, 0);
    if (value.type->kind != MT_TYPE_POINTER)
        return lacking(MT_WRONG_TYPE);
    const struct mt_type *target = value.target;
    struct mt_error *error = NULL;
    if (!target && value.type->pointee)
        error = mt_debug_pointee(device->program->debug, value.type, &target);
    if (error)
        return failed(error);
    if (!target)
        return lacking(MT_WRONG_TYPE);
    uint64_t address;
    enum mt_value_lack lack = mt_value_bits(device, value, &address);
    /* An address that the user gave may be 0: many devices have their flash there. */
    if (!lack && !address && (value.in_memory || value.location.count))
        lack = MT_NULL_POINTER;
    return (struct mt_device_value){
        .lack = lack, .type = target, .in_memory = !lack, .address = (uint32_t)address};
}

struct mt_device_value mt_value_index(const struct mt_device *device, struct mt_device_value value,
                                      int64_t index)
{
    struct mt_device_value first = mt_value_pointee(device, value);
    if (!first.type)
        return first;
    if (index && !first.type->size)
        return lacking(MT_WRONG_TYPE);
    int64_t offset;
    bool is_outside = value.type->kind == MT_TYPE_ARRAY &&
                      (index < 0 || (value.type->count && (uint64_t)index >= value.type->count));
    if (is_outside || __builtin_mul_overflow(index, first.type->size, &offset))
        return (struct mt_device_value){.lack = MT_OUT_OF_BOUNDS, .type = first.type};
    return part_at(first, first.type, offset);
}

struct mt_device_value mt_value_container(const struct mt_device *device, const char *type_name,
                                          const char *path, uint32_t address)
{
    struct mt_device_value whole = mt_value_at(device, type_name, 0);
    struct mt_device_value member = mt_value_member(device, whole, path);
    if (member.lack)
        return lacking(member.lack);
    if (!address)
        return (struct mt_device_value){.lack = MT_NULL_POINTER, .type = whole.type};
    whole.address = address;
    return part_at(whole, whole.type, -(int64_t)member.address);
}

static bool has_byte_of(const struct mt_device *device, struct mt_device_value value,
                        uint64_t address)
{
    char byte;
    return address - value.address < value.type->size && mt_device_read(device, address, &byte, 1);
}

/* Memory that overlaps the value has the value's first byte, or else starts inside it. */
bool mt_value_is_absent(const struct mt_device *device, struct mt_device_value value)
{
    if (!value.in_memory || !value.type->size || has_byte_of(device, value, value.address))
        return false;
    for (size_t i = 0; i < device->memory.regions.count; i++)
        if (has_byte_of(device, value, device->memory.regions.items[i].address))
            return false;
    struct mt_loaded_section section;
    for (size_t at = 0; mt_image_next_section(device->program->image, &at, &section);)
        if (has_byte_of(device, value, section.address))
            return false;
    return true;
}

enum mt_value_lack mt_value_bits(const struct mt_device *device, struct mt_device_value value,
                                 uint64_t *bits)
{
    *bits = 0;
    if (value.lack)
        return value.lack;
    const struct mt_type *type = value.type;
    if (!type || type->kind == MT_TYPE_UNKNOWN || type->kind == MT_TYPE_ARRAY ||
        type->kind == MT_TYPE_FUNCTION || mt_type_has_members(type) || !type->size ||
        type->size > 8 || value.bit_size > 64)
        return MT_WRONG_TYPE;
    unsigned count = value.bit_size ? value.bit_size : (unsigned)type->size * 8;
    uint64_t read;
    enum mt_value_lack lack = mt_dwarf_read(device, &value, count, &read);
    if (!lack)
        *bits = mt_type_is_signed(type) ? (uint64_t)mt_sign_extend(read, count) : read;
    return lack;
}

bool mt_value_integer(const struct mt_device *device, struct mt_device_value value, int64_t *number)
{
    uint64_t bits;
    if (mt_value_bits(device, value, &bits) || value.type->kind == MT_TYPE_FLOAT)
        return false;
    *number = (int64_t)bits;
    return true;
}

bool mt_value_string(const struct mt_device *device, struct mt_device_value value, size_t most,
                     struct mt_buf *text)
{
    struct mt_device_value first = mt_value_pointee(device, value);
    if (first.lack || first.type->size != 1)
        return false;
    if (value.type->kind == MT_TYPE_ARRAY && value.type->count)
        most = MT_MIN(most, value.type->count);
    size_t start = text->size;
    for (size_t i = 0; i < most; i++) {
        uint64_t byte;
        if (mt_value_bits(device, part_at(first, first.type, (int64_t)i), &byte)) {
            text->size = start;
            return false;
        }
        if (!byte)
            break;
        mt_buf_char(text, (char)byte);
    }
    return true;
}
