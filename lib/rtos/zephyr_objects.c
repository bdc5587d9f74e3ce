#include "rtos/zephyr_objects.h"

#include <inttypes.h>

enum { MOST_DEPTH = 32, MOST_STEPS = 4 << 20, MOST_PARTS = 1 << 16 };

struct search {
    const struct mt_device *device;
    struct mt_zephyr_parts *parts;
    struct mt_buf path;
    struct mt_device_value object; /* the kernel object around the value that is searched */
    size_t object_path_size;
    size_t steps;
    size_t fits; /* values of a type that is sought */
};

static bool is_struct(const struct mt_type *type, const char *name)
{
    return type && type->kind == MT_TYPE_STRUCT && mt_str_is(type->name, name);
}

static bool is_exhausted(const struct search *search)
{
    return search->steps > MOST_STEPS || search->parts->list.count >= MOST_PARTS;
}

static struct mt_error *add(struct search *search, enum mt_zephyr_part_kind kind,
                            struct mt_device_value value)
{
    search->fits++;
    MT_TRY(MT_VEC_COVER(&search->parts->list, search->parts->list.count));
    struct mt_zephyr_part *part = MT_VEC_LAST(&search->parts->list);
    struct mt_str path = mt_buf_str(&search->path);
    *part = (struct mt_zephyr_part){.kind = kind, .value = value};
    if (kind == MT_ZEPHYR_WAIT_QUEUE && search->object.type) {
        part->object = search->object;
        path = mt_str_head(path, search->object_path_size);
    }
    mt_buf_add(&part->path, path);
    return mt_buf_error(&part->path);
}

static struct mt_error *visit(struct search *search, struct mt_device_value value, unsigned depth);

static struct mt_error *visit_array(struct search *search, struct mt_device_value array,
                                    unsigned depth)
{
    size_t path_size = search->path.size, fits = search->fits;
    /* If the first element has nothing that is sought, no other has. */
    for (uint64_t i = 0; i < array.type->count && (!i || search->fits > fits); i++) {
        mt_buf_printf(&search->path, "[%" PRIu64 "]", i);
        MT_TRY(visit(search, mt_value_index(search->device, array, (int64_t)i), depth + 1));
        search->path.size = path_size;
        if (is_exhausted(search))
            break;
    }
    return NULL;
}

static struct mt_error *visit_struct(struct search *search, struct mt_device_value value,
                                     unsigned depth)
{
    const struct mt_type *type = value.type;
    if (is_struct(type, "k_thread"))
        return add(search, MT_ZEPHYR_THREAD, value);
    if (is_struct(type, "_static_thread_data"))
        return add(search, MT_ZEPHYR_THREAD_DATA, value);
    if (type->count == 1 && mt_str_is(type->members->name, "waitq"))
        return add(search, MT_ZEPHYR_WAIT_QUEUE, value);

    struct mt_device_value outer = search->object;
    size_t path_size = search->path.size, outer_path_size = search->object_path_size;
    /* A FIFO or a LIFO is a k_queue under another name. */
    if (mt_str_starts(type->name, "k_") && !(outer.type && is_struct(type, "k_queue"))) {
        search->object = value;
        search->object_path_size = path_size;
    }
    for (size_t i = 0; i < type->count && !is_exhausted(search); i++) {
        if (type->members[i].name.size)
            mt_buf_printf(&search->path, ".%.*s", MT_STR_ARG(type->members[i].name));
        MT_TRY(visit(search, mt_value_field(value, i), depth + 1));
        search->path.size = path_size;
    }
    search->object = outer;
    search->object_path_size = outer_path_size;
    return NULL;
}

static struct mt_error *visit(struct search *search, struct mt_device_value value, unsigned depth)
{
    search->steps++;
    if (value.lack || depth > MOST_DEPTH)
        return NULL;
    if (value.type->kind == MT_TYPE_ARRAY)
        return visit_array(search, value, depth);
    if (value.type->kind == MT_TYPE_STRUCT)
        return visit_struct(search, value, depth);
    /* Following the pointers of members too would read most types of the program. */
    if (value.type->kind == MT_TYPE_POINTER && (!depth || search->object.type) &&
        is_struct(mt_value_pointee(search->device, value).type, "k_thread"))
        return add(search, MT_ZEPHYR_THREAD_ID, value);
    return NULL;
}

struct mt_error *mt_zephyr_parts_find(struct mt_device *device, struct mt_zephyr_parts *parts)
{
    struct search search = {.device = device, .parts = parts};
    struct mt_error *error = NULL;
    for (size_t at = 0; !error && !is_exhausted(&search);) {
        struct mt_str name;
        const struct mt_type *type;
        uint64_t address;
        error = mt_debug_next_static(device->program->debug, &at, &name, &type, &address);
        if (error || !type)
            break;
        search.path.size = 0;
        mt_buf_add(&search.path, name);
        struct mt_device_value value = {
            .type = type, .in_memory = true, .address = (uint32_t)address};
        error = visit(&search, value, 0);
    }
    if (!error)
        error = mt_buf_error(&search.path);
    if (!error && is_exhausted(&search))
        error = mt_device_note(device, "the program has too many variables to search them all for "
                                       "Zephyr's threads and objects");
    mt_buf_deinit(&search.path);
    return error;
}

const struct mt_zephyr_part *mt_zephyr_part_at(const struct mt_zephyr_parts *parts,
                                               enum mt_zephyr_part_kind kind, uint32_t address)
{
    for (size_t i = 0; i < parts->list.count; i++)
        if (parts->list.items[i].kind == kind && parts->list.items[i].value.address == address)
            return &parts->list.items[i];
    return NULL;
}

void mt_zephyr_parts_deinit(struct mt_zephyr_parts *parts)
{
    for (size_t i = 0; i < parts->list.count; i++)
        mt_buf_deinit(&parts->list.items[i].path);
    MT_VEC_FREE(&parts->list);
}
