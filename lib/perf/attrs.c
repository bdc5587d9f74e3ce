#include "perf/attrs.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/cursor.h"
#include "base/number.h"

enum {
    EXCLUDE_USER = 1 << 4,
    EXCLUDE_KERNEL = 1 << 5,
    BY_FREQUENCY = 1 << 10,
    SAMPLE_ID_ALL = 1 << 18,
    USE_CLOCK_ID = 1 << 25,
};

/* A field that an older, shorter struct lacks is zero. */
static uint64_t field_at(struct mt_str bytes, size_t offset, size_t size)
{
    struct mt_cursor cursor = mt_cursor_at(bytes, offset);
    return mt_cursor_uint(&cursor, size);
}

struct mt_error *mt_perf_attrs_add(struct mt_perf_attrs *attrs, struct mt_str bytes,
                                   struct mt_str ids)
{
    uint64_t flags = field_at(bytes, 40, 8);
    struct mt_perf_attr attr = {
        .name = MT_STR(""),
        .type = (uint32_t)field_at(bytes, 0, 4),
        .config = field_at(bytes, 8, 8),
        .period = flags & BY_FREQUENCY ? 1 : field_at(bytes, 16, 8),
        .sample_type = field_at(bytes, 24, 8),
        .read_format = field_at(bytes, 32, 8),
        .branch_sample_type = field_at(bytes, 72, 8),
        .user_registers = field_at(bytes, 80, 8),
        .excludes_user = flags & EXCLUDE_USER,
        .excludes_kernel = flags & EXCLUDE_KERNEL,
        .sample_id_all = flags & SAMPLE_ID_ALL,
        .has_clock = flags & USE_CLOCK_ID,
        .clock_id = (int32_t)field_at(bytes, 92, 4),
    };
    MT_TRY(MT_VEC_PUSH(&attrs->list, attr));
    for (size_t at = 0; at + 8 <= ids.size; at += 8)
        MT_TRY(mt_map_put(&attrs->number_of_id, field_at(ids, at, 8), (uint32_t)attrs->list.count));
    return NULL;
}

struct mt_error *mt_perf_attrs_add_ids(struct mt_perf_attrs *attrs, struct mt_str body)
{
    struct mt_cursor cursor = {body, false};
    for (uint64_t left = mt_cursor_u64(&cursor); left && !cursor.failed; left--) {
        uint64_t index = mt_cursor_u64(&cursor);
        uint64_t id = mt_cursor_u64(&cursor);
        if (!cursor.failed && index < attrs->list.count)
            MT_TRY(mt_map_put(&attrs->number_of_id, id, (uint32_t)index + 1));
    }
    return NULL;
}

static struct mt_error *set_name(struct mt_perf_attrs *attrs, struct mt_perf_attr *attr,
                                 struct mt_str name)
{
    name = mt_str_head(name, mt_str_find_char(name, '\0'));
    if (!attr || attr->name.size || !name.size)
        return NULL;
    const char *copy = mt_arena_copy(&attrs->names, name);
    if (!copy)
        return mt_error_no_memory();
    attr->name = (struct mt_str){copy, name.size};
    return NULL;
}

struct mt_error *mt_perf_attrs_update(struct mt_perf_attrs *attrs, struct mt_str body)
{
    enum { UPDATE_OF_NAME = 2 };
    if (field_at(body, 0, 8) != UPDATE_OF_NAME)
        return NULL;
    return set_name(attrs, mt_perf_attrs_find(attrs, field_at(body, 8, 8)), mt_str_tail(body, 16));
}

static struct mt_error *read_descriptions(struct mt_perf_attrs *attrs, struct mt_str bytes)
{
    struct mt_cursor cursor = {bytes, false};
    uint32_t count = mt_cursor_u32(&cursor);
    uint32_t attr_size = mt_cursor_u32(&cursor);
    for (uint32_t i = 0; i < count; i++) {
        mt_cursor_bytes(&cursor, attr_size);
        uint32_t id_count = mt_cursor_u32(&cursor);
        struct mt_str name = mt_cursor_bytes(&cursor, mt_cursor_u32(&cursor));
        struct mt_str ids = mt_cursor_array(&cursor, id_count, 8);
        if (cursor.failed)
            break;
        struct mt_perf_attr *attr = mt_perf_attrs_find(attrs, field_at(ids, 0, 8));
        if (!attr && i < attrs->list.count)
            attr = &attrs->list.items[i];
        MT_TRY(set_name(attrs, attr, name));
    }
    return NULL;
}

static struct mt_str find_type(struct mt_str types, const struct mt_perf_attr *attr)
{
    enum { MAX_SEARCHED = 64 * 1024 };
    char ending[2 * MT_NUMBER_SIZE + 3];
    snprintf(ending, sizeof ending, ",%" PRIu32 ",%" PRIu64, attr->type, attr->config);
    for (types = mt_str_head(types, MAX_SEARCHED); types.size;) {
        struct mt_str line = mt_str_split(&types, '\n');
        if (mt_str_ends(line, ending))
            return mt_str_head(line, line.size - strlen(ending));
    }
    return MT_STR("");
}

static void add_counted(struct mt_buf *name, const struct mt_perf_attr *attr,
                        enum mt_perf_writer writer)
{
    static const char *const hardware[] = {"cpu-cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branch-instructions",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles"};
    static const char *const software[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"};
    bool hiperf = writer == MT_WRITER_HIPERF;
    if (attr->type == MT_PERF_TYPE_HARDWARE && !attr->config && writer == MT_WRITER_PERF)
        mt_buf_puts(name, "cycles");
    else if (attr->type == MT_PERF_TYPE_HARDWARE && attr->config < MT_COUNT(hardware))
        mt_buf_printf(name, "%s%s", hiperf ? "hw-" : "", hardware[attr->config]);
    else if (attr->type == MT_PERF_TYPE_SOFTWARE && attr->config < MT_COUNT(software))
        mt_buf_printf(name, "%s%s", hiperf ? "sw-" : "", software[attr->config]);
    else if (attr->type == MT_PERF_TYPE_TRACEPOINT)
        mt_buf_printf(name, "tracepoint-%" PRIu64, attr->config);
    else
        mt_buf_printf(name, "event-%" PRIu32 "-0x%" PRIx64, attr->type, attr->config);
}

struct mt_error *mt_perf_attrs_name(struct mt_perf_attrs *attrs, struct mt_str descriptions,
                                    struct mt_str types, enum mt_perf_writer writer)
{
    struct mt_error *error = read_descriptions(attrs, descriptions);
    struct mt_buf name = {0};
    for (size_t i = 0; i < attrs->list.count && !error; i++) {
        struct mt_perf_attr *attr = &attrs->list.items[i];
        name.size = 0;
        mt_buf_add(&name, find_type(types, attr));
        if (!name.size)
            add_counted(&name, attr, writer);
        if (attr->excludes_user != attr->excludes_kernel && attr->type != MT_PERF_TYPE_TRACEPOINT)
            mt_buf_puts(&name, attr->excludes_user ? ":k" : ":u");
        error = mt_error_first(mt_buf_error(&name), set_name(attrs, attr, mt_buf_str(&name)));
    }
    mt_buf_deinit(&name);
    return error;
}

void mt_perf_attrs_deinit(struct mt_perf_attrs *attrs)
{
    MT_VEC_FREE(&attrs->list);
    mt_map_deinit(&attrs->number_of_id);
    mt_arena_deinit(&attrs->names);
}
