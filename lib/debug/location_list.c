#include "debug/location_list.h"

/* GCC writes this before an entry with -gvariable-location-views=incompat5. */
enum { VIEW_PAIR = 9 };

struct walk {
    const struct mt_expression_source *source;
    struct mt_cursor cursor;
    uint64_t base;
    bool ended;
    struct mt_str fallback; /* for the addresses that no entry holds */
};

struct entry {
    uint64_t begin;
    uint64_t end;
    struct mt_str expression;
};

static uint64_t largest_address(const struct walk *walk)
{
    return UINT64_MAX >> (64 - 8 * walk->source->encoding.address_size);
}

static uint64_t take_address(struct walk *walk)
{
    const struct mt_encoding *encoding = &walk->source->encoding;
    return mt_form_uint(encoding, &walk->cursor, encoding->address_size);
}

/* .debug_loc, of DWARF 2 to 4. */
static struct entry take_pair(struct walk *walk)
{
    uint64_t first = take_address(walk);
    uint64_t second = take_address(walk);
    walk->ended = !first && !second;
    if (first == largest_address(walk))
        walk->base = second;
    if (walk->ended || first == largest_address(walk))
        return (struct entry){0};
    size_t size = mt_form_uint(&walk->source->encoding, &walk->cursor, 2);
    return (struct entry){walk->base + first, walk->base + second,
                          mt_cursor_bytes(&walk->cursor, size)};
}

/* .debug_loclists (DWARF 5, section 2.6.2). */
static struct entry take_entry(struct walk *walk)
{
    struct mt_cursor *cursor = &walk->cursor;
    struct entry entry = {0};
    uint8_t kind = mt_cursor_u8(cursor);
    switch (kind) {
    case DW_LLE_end_of_list:
        walk->ended = true;
        return entry;
    case DW_LLE_base_addressx:
        walk->base = mt_expression_take_indexed(walk->source, cursor);
        return entry;
    case DW_LLE_base_address:
        walk->base = take_address(walk);
        return entry;
    case VIEW_PAIR:
        mt_form_uleb128(cursor);
        mt_form_uleb128(cursor);
        return entry;
    case DW_LLE_offset_pair:
        entry.begin = walk->base + mt_form_uleb128(cursor);
        entry.end = walk->base + mt_form_uleb128(cursor);
        break;
    case DW_LLE_startx_endx:
        entry.begin = mt_expression_take_indexed(walk->source, cursor);
        entry.end = mt_expression_take_indexed(walk->source, cursor);
        break;
    case DW_LLE_start_end:
        entry.begin = take_address(walk);
        entry.end = take_address(walk);
        break;
    case DW_LLE_startx_length:
    case DW_LLE_start_length:
        entry.begin = kind == DW_LLE_start_length
                          ? take_address(walk)
                          : mt_expression_take_indexed(walk->source, cursor);
        entry.end = entry.begin + mt_form_uleb128(cursor);
        break;
    default:
        cursor->failed |= kind != DW_LLE_default_location;
    }
    entry.expression = mt_cursor_bytes(cursor, mt_form_uleb128(cursor));
    if (kind == DW_LLE_default_location)
        walk->fallback = entry.expression;
    return entry;
}

static struct mt_cursor find_list(const struct mt_expression_source *source,
                                  const struct mt_location_list *list)
{
    const struct mt_encoding *encoding = &source->encoding;
    struct mt_str section =
        mt_library_load(source->library, encoding->version < 5 ? ".debug_loc" : ".debug_loclists");
    if (!list->is_indexed)
        return mt_cursor_at(section, list->place);
    struct mt_cursor table = mt_cursor_at(section, list->table);
    mt_cursor_bytes(&table,
                    list->place < section.size ? list->place * encoding->offset_size : SIZE_MAX);
    uint64_t offset = mt_form_uint(encoding, &table, encoding->offset_size);
    return table.failed ? table : mt_cursor_at(section, list->table + offset);
}

struct mt_str mt_location_list_find(const struct mt_expression_source *source,
                                    const struct mt_location_list *list, uint64_t address)
{
    struct walk walk = {
        .source = source, .cursor = find_list(source, list), .base = list->base_address};
    while (!walk.ended) {
        struct entry entry = source->encoding.version < 5 ? take_pair(&walk) : take_entry(&walk);
        if (!mt_library_expect(source->library, !walk.cursor.failed))
            return MT_STR("");
        if (entry.begin <= address && address < entry.end)
            return entry.expression;
    }
    return walk.fallback;
}
