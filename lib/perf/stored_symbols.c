/* The layouts and the rules for addresses are those of src/perf_file_format.cpp and
 * src/symbols_file.cpp in OpenHarmony's developtools_hiperf, and of record_file_reader.cpp and
 * dso.cpp in Android's simpleperf. */
#include "perf/stored_symbols.h"

#include "base/number.h"
#include "io/protobuf_reader.h"

enum {
    FEATURE_SIMPLEPERF_FILES = 128,
    FEATURE_SIMPLEPERF_FILES_2 = 132,
    FEATURE_HIPERF_FILES = 192
};

enum { BUILD_ID_BYTES = 20, BUILD_ID_HAS_SIZE = 1 << 15, CPU_MODE_MASK = 7, CPU_MODE_GUEST = 4 };

/* hiperf has renumbered its other kinds. */
enum { HIPERF_MODULE = 1, HIPERF_ARKTS = 6, HIPERF_JSVM = 8, HIPERF_ARKWEB = 9 };
enum { SIMPLEPERF_KERNEL, SIMPLEPERF_MODULE, SIMPLEPERF_ELF, SIMPLEPERF_DEX };

#define UNKNOWN UINT64_MAX

struct mt_str mt_perf_kernel_module_name(struct mt_str path)
{
    struct mt_str name = mt_str_base_name(path);
    size_t end = mt_str_ends(name, ".ko") ? name.size - 3 : mt_str_find(name, MT_STR(".ko."));
    return mt_str_head(name, end == MT_STR_NOWHERE ? 0 : end);
}

/* The maps of a kernel module may give only its name, and the kernel's may have a suffix. */
static struct mt_str key_of(struct mt_str path)
{
    struct mt_str module = mt_perf_kernel_module_name(path);
    if (module.size)
        return module;
    return mt_str_starts(path, MT_PERF_KERNEL_PATH) ? MT_STR(MT_PERF_KERNEL_PATH) : path;
}

static struct mt_error *add_file(struct mt_perf_stored *stored, struct mt_str path,
                                 struct mt_perf_stored_file **file)
{
    uint32_t number;
    MT_TRY(mt_intern_add(&stored->paths, key_of(path), &number));
    MT_TRY(MT_VEC_COVER(&stored->files, number));
    *file = &stored->files.items[number];
    return NULL;
}

static struct mt_str before_nul(struct mt_str text)
{
    return mt_str_split(&text, '\0');
}

/* Reads a record of type 67. Without a size of its own, a short ID is padded with zeros. */
static struct mt_error *read_build_id(struct mt_perf_stored *stored, struct mt_cursor *section)
{
    mt_cursor_u32(section);
    uint16_t misc = mt_cursor_u16(section);
    uint16_t size = mt_cursor_u16(section);
    struct mt_cursor body = {.rest = mt_cursor_bytes(section, size < 8 ? 0 : size - 8U)};
    mt_cursor_u32(&body); /* a process ID */
    struct mt_str id = mt_cursor_bytes(&body, BUILD_ID_BYTES);
    uint8_t id_size = (uint8_t)mt_cursor_u32(&body);
    section->failed |= body.failed;
    if (section->failed || (misc & CPU_MODE_MASK) >= CPU_MODE_GUEST)
        return NULL;
    if (misc & BUILD_ID_HAS_SIZE)
        id = mt_str_head(id, id_size);
    struct mt_perf_stored_file *file;
    MT_TRY(add_file(stored, before_nul(body.rest), &file));
    memcpy(file->build_id.bytes, id.data, id.size);
    file->build_id.size = id.size;
    return NULL;
}

static struct mt_str take_sized_string(struct mt_cursor *cursor)
{
    return before_nul(mt_cursor_bytes(cursor, mt_cursor_u32(cursor)));
}

static struct mt_str take_c_string(struct mt_cursor *cursor)
{
    struct mt_str text = before_nul(cursor->rest);
    mt_cursor_bytes(cursor, text.size + 1);
    return text;
}

static struct mt_error *read_symbols(struct mt_cursor *cursor,
                                     struct mt_str (*take_name)(struct mt_cursor *),
                                     struct mt_perf_symbol_table *table)
{
    for (uint32_t count = mt_cursor_u32(cursor); count && !cursor->failed; count--) {
        struct mt_perf_symbol symbol = {.address = mt_cursor_uint(cursor, 8)};
        symbol.size = mt_cursor_u32(cursor);
        symbol.name = take_name(cursor);
        if (!cursor->failed)
            MT_TRY(MT_VEC_PUSH(&table->symbols, symbol));
    }
    return NULL;
}

static struct mt_error *read_hiperf_file(struct mt_perf_stored *stored, struct mt_cursor *section)
{
    struct mt_str path = take_sized_string(section);
    uint32_t kind = mt_cursor_u32(section);
    uint64_t text_address = mt_cursor_uint(section, 8);
    uint64_t text_offset = mt_cursor_uint(section, 8);
    struct mt_str id = take_sized_string(section);
    if (section->failed)
        return NULL;
    struct mt_perf_stored_file *file;
    MT_TRY(add_file(stored, path, &file));
    mt_build_id_parse(id, &file->build_id);
    size_t first = file->table.symbols.count;
    MT_TRY(read_symbols(section, take_sized_string, &file->table));

    /* A script has one symbol for each address that was sampled, and its size means nothing. */
    bool is_script = kind == HIPERF_ARKTS || kind == HIPERF_JSVM || kind == HIPERF_ARKWEB;
    for (size_t i = first; is_script && i < file->table.symbols.count; i++)
        file->table.symbols.items[i].size = 1;
    if (kind == HIPERF_MODULE) {
        file->origin = MT_FROM_MAP;
    } else if (kind && !is_script && text_address != UNKNOWN) {
        file->origin = MT_FROM_FILE;
        file->bias = text_address - text_offset;
    }
    return NULL;
}

/* `offset` is that of the lowest address: in the file, or for a kernel module in the map. */
static void place_simpleperf_file(struct mt_perf_stored_file *file, uint64_t kind, uint64_t lowest,
                                  uint64_t offset)
{
    if (kind == SIMPLEPERF_DEX) {
        file->origin = MT_FROM_FILE;
    } else if (kind == SIMPLEPERF_ELF || kind == SIMPLEPERF_MODULE) {
        file->origin = kind == SIMPLEPERF_ELF && offset != UNKNOWN ? MT_FROM_FILE : MT_FROM_MAP;
        file->bias = lowest - (offset == UNKNOWN ? 0 : offset);
    }
}

static struct mt_error *read_simpleperf_file(struct mt_perf_stored *stored,
                                             struct mt_cursor *section)
{
    struct mt_cursor entry = {.rest = mt_cursor_bytes(section, mt_cursor_u32(section))};
    struct mt_perf_stored_file *file;
    MT_TRY(add_file(stored, take_c_string(&entry), &file));
    uint32_t kind = mt_cursor_u32(&entry);
    uint64_t lowest = mt_cursor_uint(&entry, 8);
    MT_TRY(read_symbols(&entry, take_c_string, &file->table));
    uint64_t offset = entry.rest.size >= 8 ? mt_cursor_uint(&entry, 8) : UNKNOWN;
    place_simpleperf_file(file, kind, lowest, offset);
    section->failed |= entry.failed;
    return NULL;
}

/* Returns the last field of this number, or a zeroed one. */
static struct mt_protobuf_field field_of(struct mt_str bytes, uint32_t number)
{
    struct mt_protobuf_field found = {.bytes = MT_STR("")};
    struct mt_cursor message = {.rest = bytes};
    for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);)
        if (field.number == number)
            found = field;
    return found;
}

static struct mt_error *read_simpleperf_message(struct mt_perf_stored *stored,
                                                struct mt_cursor *section)
{
    enum { PATH = 1, KIND, LOWEST, SYMBOL, ELF_FILE = 6, KERNEL_MODULE };
    enum { ADDRESS = 1, SIZE, NAME };
    struct mt_str bytes = mt_cursor_bytes(section, mt_cursor_u32(section));
    struct mt_perf_stored_file *file;
    MT_TRY(add_file(stored, field_of(bytes, PATH).bytes, &file));
    uint64_t offset = UNKNOWN;
    struct mt_cursor message = {.rest = bytes};
    for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);) {
        if (field.number == ELF_FILE || field.number == KERNEL_MODULE)
            offset = field_of(field.bytes, 1).value;
        if (field.number != SYMBOL)
            continue;
        struct mt_perf_symbol symbol = {.address = field_of(field.bytes, ADDRESS).value,
                                        .size = (uint32_t)field_of(field.bytes, SIZE).value,
                                        .name = field_of(field.bytes, NAME).bytes};
        MT_TRY(MT_VEC_PUSH(&file->table.symbols, symbol));
    }
    place_simpleperf_file(file, field_of(bytes, KIND).value, field_of(bytes, LOWEST).value, offset);
    section->failed |= message.failed;
    return NULL;
}

static const struct section {
    unsigned feature;
    bool has_count; /* otherwise the entries fill the section */
    struct mt_error *(*read_entry)(struct mt_perf_stored *stored, struct mt_cursor *section);
    const char *content;
} sections[] = {
    {MT_PERF_FEATURE_BUILD_IDS, false, read_build_id, "build IDs"},
    {FEATURE_SIMPLEPERF_FILES, false, read_simpleperf_file, "symbols"},
    {FEATURE_SIMPLEPERF_FILES_2, false, read_simpleperf_message, "symbols"},
    {FEATURE_HIPERF_FILES, true, read_hiperf_file, "symbols"},
};

static struct mt_error *read_section(struct mt_perf_stored *stored, struct mt_perf_file *file,
                                     const struct section *section)
{
    struct mt_cursor cursor = {0};
    MT_TRY(mt_perf_file_feature(file, section->feature, &cursor.rest));
    if (!cursor.rest.size)
        return NULL;
    uint32_t count = section->has_count ? mt_cursor_u32(&cursor) : 0;
    uint32_t entry = 0;
    for (; !cursor.failed && (section->has_count ? entry < count : cursor.rest.size > 0); entry++)
        MT_TRY(section->read_entry(stored, &cursor));
    mt_source_count(file->source, MT_BAD_BLOCKS, cursor.failed,
                    "the %s in feature section %u are damaged from entry %u on; copy the file "
                    "again",
                    section->content, section->feature, (unsigned)MT_MAX(entry, 1));
    return NULL;
}

struct mt_error *mt_perf_stored_read(struct mt_perf_stored *stored, struct mt_perf_file *file)
{
    for (size_t i = 0; i < MT_COUNT(sections); i++)
        MT_TRY(read_section(stored, file, &sections[i]));
    for (size_t i = 0; i < stored->files.count; i++)
        mt_perf_symbol_table_sort(&stored->files.items[i].table);
    return NULL;
}

const struct mt_perf_stored_file *mt_perf_stored_find(const struct mt_perf_stored *stored,
                                                      struct mt_str path)
{
    static const struct mt_perf_stored_file nothing;
    uint32_t number = mt_intern_find(&stored->paths, key_of(path));
    return number ? &stored->files.items[number] : &nothing;
}

void mt_perf_stored_deinit(struct mt_perf_stored *stored)
{
    for (size_t i = 0; i < stored->files.count; i++)
        mt_perf_symbol_table_deinit(&stored->files.items[i].table);
    MT_VEC_FREE(&stored->files);
    mt_intern_deinit(&stored->paths);
}
