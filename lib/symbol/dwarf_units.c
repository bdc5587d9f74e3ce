#include "symbol/dwarf_units.h"

#include <dwarf.h>

/* Real chains of references have three or four links; a damaged one may be a cycle. */
enum { MAX_ORIGIN_LINKS = 16 };

/* This much of each unit is always loaded. It holds the header, and most often the first entry. */
enum { HEAD_BYTES = 256 };

/* Returns false for a damaged unit, and for one of a kind that was not chosen. */
static bool read_header(struct mt_unit *unit, struct mt_cursor *body)
{
    struct mt_encoding *encoding = &unit->encoding;
    uint8_t type = unit->file->choice == MT_TYPE_SECTION ? DW_UT_type : DW_UT_compile;
    encoding->version = (uint16_t)mt_form_uint(encoding, body, 2);
    if (encoding->version >= 5) {
        type = mt_cursor_u8(body);
        encoding->address_size = mt_cursor_u8(body);
    }
    unit->abbreviations_offset = mt_form_uint(encoding, body, encoding->offset_size);
    if (encoding->version < 5)
        encoding->address_size = mt_cursor_u8(body);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit->dwo_id = mt_form_uint(encoding, body, 8);
    bool is_type = type == DW_UT_type || type == DW_UT_split_type;
    if (is_type)
        mt_cursor_bytes(body, 8U + encoding->offset_size); /* the type's signature and offset */
    unit->root_offset = unit->bytes.size - body->rest.size;
    body->failed |= encoding->version < 2 || encoding->version > 5 || encoding->address_size < 2 ||
                    encoding->address_size > 8 || type < DW_UT_compile || type > DW_UT_split_type;
    return !body->failed && is_type == (unit->file->choice != MT_CODE_UNITS);
}

/* A split unit has no base attributes: its tables start right after their section headers. */
static void inherit(struct mt_unit *unit, const struct mt_unit *skeleton)
{
    unit->skeleton = skeleton;
    unit->base_address = skeleton->base_address;
    unit->addr_base = skeleton->addr_base;
    if (unit->encoding.version >= 5) {
        unit->str_offsets_base = unit->encoding.offset_size == 8 ? 16 : 8;
        unit->rnglists_base = unit->str_offsets_base + 4;
    }
}

struct mt_error *mt_units_read(struct mt_units *units, const struct mt_unit *skeleton)
{
    struct mt_str info = units->sections.of[MT_DEBUG_INFO];
    struct mt_cursor section = mt_cursor_at(info, 0);
    while (section.rest.size) {
        mt_units_load(units, &section, HEAD_BYTES);
        struct mt_unit unit = {.file = units,
                               .encoding.big_endian = units->sections.big_endian,
                               .offset = info.size - section.rest.size};
        struct mt_cursor body = mt_form_contribution(&unit.encoding, &section);
        if (!body.failed && !body.rest.size)
            continue; /* padding */
        unit.bytes = mt_str_between(info.data + unit.offset, section.rest.data);
        bool wanted = read_header(&unit, &body);
        units->damaged |= body.failed;
        if (skeleton)
            inherit(&unit, skeleton);
        if (wanted)
            MT_TRY(MT_VEC_PUSH(&units->all, unit));
    }
    return NULL;
}

void mt_units_deinit(struct mt_units *units)
{
    for (size_t i = 0; i < units->all.count; i++)
        mt_abbreviations_deinit(&units->all.items[i].abbreviations);
    MT_VEC_FREE(&units->all);
}

void mt_unit_read(const struct mt_unit *unit, struct mt_cursor *cursor,
                  const struct mt_abbreviation *abbrev, struct mt_entry *entry)
{
    /* This takes a fraction of the time of the string instruction that zeroes a whole struct. */
    for (size_t i = 0; i < MT_COUNT(entry->at); i++) {
        entry->at[i].form = 0;
        entry->at[i].number = 0;
    }
    entry->tag = abbrev->tag;
    for (uint32_t i = 0; i < abbrev->field_count; i++) {
        const struct mt_attr_spec *field =
            &unit->abbreviations.fields.items[abbrev->first_field + i];
        struct mt_form_value value = {.form = field->form, .number = field->constant};
        if (field->size == MT_FORM_VARIABLE)
            value = mt_form_read(&unit->encoding, cursor, field->form);
        else if (field->size)
            value.number = mt_form_uint(&unit->encoding, cursor, (size_t)field->size);
        if (field->attribute != MT_AT_OTHER)
            entry->at[field->attribute] = value;
    }
}

static bool try_entry(const struct mt_unit *unit, struct mt_cursor cursor, struct mt_entry *entry)
{
    const struct mt_abbreviation *abbrev = mt_unit_next(unit, &cursor);
    if (abbrev)
        mt_unit_read(unit, &cursor, abbrev, entry);
    return abbrev && !cursor.failed;
}

static void read_entry_at(const struct mt_unit *unit, uint64_t offset, struct mt_entry *entry)
{
    if (!try_entry(unit, mt_cursor_at(unit->bytes, offset), entry)) {
        *entry = (struct mt_entry){0};
        unit->file->damaged = true;
    }
}

static struct mt_error *read_abbreviations(struct mt_unit *unit, uint64_t only_code)
{
    struct mt_str section = unit->file->sections.of[MT_DEBUG_ABBREV];
    return mt_abbreviations_read(&unit->abbreviations,
                                 mt_str_tail(section, unit->abbreviations_offset), &unit->encoding,
                                 only_code);
}

static void take_number(const struct mt_entry *entry, enum mt_attribute attribute, uint64_t *number)
{
    if (entry->at[attribute].form)
        *number = entry->at[attribute].number;
}

struct mt_error *mt_unit_root(struct mt_unit *unit, struct mt_entry *root)
{
    bool is_open = unit->abbreviations.all.count;
    struct mt_cursor cursor = mt_cursor_at(unit->bytes, unit->root_offset);
    struct mt_error *error = is_open ? NULL : read_abbreviations(unit, mt_form_uleb128(&cursor));
    struct mt_str head = mt_str_head(unit->bytes, HEAD_BYTES);
    if (!try_entry(unit, mt_cursor_at(head, unit->root_offset), root)) {
        mt_paged_file_load(unit->file->sections.paged, unit->bytes);
        read_entry_at(unit, unit->root_offset, root);
    }
    if (!is_open)
        mt_abbreviations_deinit(&unit->abbreviations);
    take_number(root, MT_AT_DWO_ID, &unit->dwo_id);
    if (!unit->skeleton) {
        take_number(root, MT_AT_ADDR_BASE, &unit->addr_base);
        take_number(root, MT_AT_STR_OFFSETS_BASE, &unit->str_offsets_base);
        take_number(root, MT_AT_RNGLISTS_BASE, &unit->rnglists_base);
        take_number(root, MT_AT_GNU_RANGES_BASE, &unit->gnu_ranges_base);
        unit->base_address = mt_unit_address(unit, root->at[MT_AT_LOW_PC]);
    }
    return error;
}

struct mt_error *mt_unit_open(struct mt_unit *unit)
{
    if (unit->abbreviations.all.count)
        return NULL;
    mt_paged_file_load(unit->file->sections.paged, unit->bytes);
    return read_abbreviations(unit, 0);
}

uint64_t mt_unit_table_item(const struct mt_unit *unit, enum mt_debug_section section,
                            uint64_t base, uint64_t index, size_t size)
{
    /* The addresses of a split unit stay in the linked file. */
    const struct mt_units *file =
        unit->skeleton && section == MT_DEBUG_ADDR ? unit->skeleton->file : unit->file;
    struct mt_cursor cursor = mt_cursor_at(file->sections.of[section], base);
    mt_cursor_bytes(&cursor, index <= cursor.rest.size ? index * size : SIZE_MAX);
    mt_units_load(file, &cursor, size);
    uint64_t item = mt_form_uint(&unit->encoding, &cursor, size);
    unit->file->damaged |= cursor.failed;
    return cursor.failed ? UINT64_MAX : item;
}

static const char *string_at(struct mt_units *file, enum mt_debug_section section, uint64_t offset)
{
    struct mt_str rest = mt_str_tail(file->sections.of[section], offset);
    if (mt_paged_file_load_string(file->sections.paged, rest) != MT_STR_NOWHERE)
        return rest.data;
    file->damaged = true;
    return "";
}

const char *mt_unit_string(const struct mt_unit *unit, struct mt_form_value value)
{
    switch (value.form) {
    case 0:
        return "";
    case DW_FORM_string:
        return value.text;
    case DW_FORM_strp:
        return string_at(unit->file, MT_DEBUG_STR, value.number);
    case DW_FORM_line_strp:
        return string_at(unit->file, MT_DEBUG_LINE_STR, value.number);
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return string_at(unit->file, MT_DEBUG_STR,
                         mt_unit_table_item(unit, MT_DEBUG_STR_OFFSETS, unit->str_offsets_base,
                                            value.number, unit->encoding.offset_size));
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        if (unit->file->supplement)
            return string_at(unit->file->supplement, MT_DEBUG_STR, value.number);
        unit->file->needs_supplement = true;
        return "";
    default:
        unit->file->damaged = true;
        return "";
    }
}

uint64_t mt_unit_indexed_address(const struct mt_unit *unit, uint64_t index)
{
    return mt_unit_table_item(unit, MT_DEBUG_ADDR, unit->addr_base, index,
                              unit->encoding.address_size);
}

uint64_t mt_unit_address(const struct mt_unit *unit, struct mt_form_value value)
{
    if (value.form == MT_FORM_ADDRX_OFFSET) {
        uint64_t base = mt_unit_indexed_address(unit, value.number >> 32);
        /* The tombstone address of removed code, -1 or -2, must not wrap around to live code. */
        return base >= UINT64_MAX - 1 ? base : base + (uint32_t)value.number;
    }
    return !value.form || value.form == DW_FORM_addr ? value.number
                                                     : mt_unit_indexed_address(unit, value.number);
}

static int compare_offset(const void *key, const void *item)
{
    uint64_t offset = *(const uint64_t *)key;
    const struct mt_unit *unit = item;
    return offset < unit->offset ? -1 : offset - unit->offset >= unit->bytes.size;
}

struct mt_unit *mt_units_find(const struct mt_units *units, uint64_t offset)
{
    if (!units->all.count)
        return NULL;
    return bsearch(&offset, units->all.items, units->all.count, sizeof *units->all.items,
                   compare_offset);
}

/* Finds the unit at an offset of the section, and makes the offset relative to that unit. */
static struct mt_unit *unit_at(struct mt_units *file, uint64_t *offset)
{
    struct mt_unit *unit = mt_units_find(file, *offset);
    file->damaged |= !unit;
    *offset -= unit ? unit->offset : 0;
    return unit;
}

/* The unit that a reference leads to, or NULL. */
static struct mt_unit *follow(struct mt_unit *unit, struct mt_form_value value, uint64_t *offset)
{
    struct mt_units *file = unit->file;
    *offset = value.number;
    switch (value.form) {
    case 0:
    case DW_FORM_ref_sig8:
        return NULL;
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        file->needs_supplement |= !file->supplement;
        return file->supplement ? unit_at(file->supplement, offset) : NULL;
    case DW_FORM_ref_addr:
        return unit_at(file, offset);
    default:
        return unit;
    }
}

struct mt_error *mt_unit_function_name(struct mt_unit *unit, uint64_t offset,
                                       struct mt_entry_name *name)
{
    *name = (struct mt_entry_name){.text = ""};
    for (int links = 0; unit && links < MAX_ORIGIN_LINKS; links++) {
        struct mt_entry entry;
        MT_TRY(mt_unit_open(unit));
        read_entry_at(unit, offset, &entry);
        const char *linkage = mt_unit_string(unit, entry.at[MT_AT_LINKAGE_NAME]);
        if (*linkage || !name->size) {
            const char *text = *linkage ? linkage : mt_unit_string(unit, entry.at[MT_AT_NAME]);
            *name = (struct mt_entry_name){text, (uint32_t)strlen(text), *linkage != 0};
        }
        if (*linkage)
            return NULL;
        unit = follow(unit, entry.at[MT_AT_ORIGIN], &offset);
    }
    if (unit)
        unit->file->damaged = true;
    return NULL;
}
