#include "debug/name_index.h"

#include "base/intern.h"
#include "debug/die.h"

/* Real chains are far shorter; a damaged one may be a cycle. */
enum { MAX_ORIGIN_LINKS = 16, MAX_NESTING = 64 };

struct scan {
    struct mt_name_index *index;
    struct mt_units type_units;
    struct mt_units type_section;
    MT_VEC(uint32_t) parents; /* one for each level of nesting */
};

static bool is_searched(uint32_t tag)
{
    return tag == DW_TAG_variable || tag == DW_TAG_typedef || tag == DW_TAG_structure_type ||
           tag == DW_TAG_class_type || tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type ||
           tag == DW_TAG_base_type || tag == DW_TAG_member;
}

/* Before DWARF 5, and with clang, a static member of a class is declared as a DW_TAG_member. */
static bool may_have_static_members(uint64_t language)
{
    return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
           language != DW_LANG_C11;
}

static uint64_t origin_of(const struct mt_unit *unit, uint64_t place, struct mt_form_value value)
{
    switch (value.form) {
    case 0:
    case DW_FORM_ref_sig8:
        return 0;
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        return value.number | MT_DIE_IN_SUPPLEMENT;
    case DW_FORM_ref_addr:
        return value.number | (place & MT_DIE_IN_SUPPLEMENT);
    default:
        return (unit->offset + value.number) | place;
    }
}

static struct mt_error *scan_unit(struct scan *scan, struct mt_unit *unit, uint64_t place)
{
    struct mt_name_index *index = scan->index;
    struct mt_entry entry;
    MT_TRY(mt_unit_open(unit));
    MT_TRY(mt_unit_root(unit, &entry));
    bool with_members = may_have_static_members(entry.at[MT_AT_LANGUAGE].number);
    index->has_split_units |= entry.at[MT_AT_DWO_NAME].form != 0;
    uint32_t root = (uint32_t)index->all.count + 1;
    struct mt_cursor cursor = mt_cursor_at(unit->bytes, unit->root_offset);
    scan->parents.count = 0;
    do {
        uint64_t offset = unit->bytes.size - cursor.rest.size;
        uint32_t parent = scan->parents.count ? *MT_VEC_LAST(&scan->parents) : 0;
        const struct mt_abbreviation *abbrev = mt_unit_next(unit, &cursor);
        if (!abbrev) {
            scan->parents.count -= scan->parents.count > 0;
            continue;
        }
        uint32_t tag = abbrev->tag;
        if (offset == unit->root_offset || tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
            (is_searched(tag) && (with_members || tag != DW_TAG_member))) {
            mt_unit_read(unit, &cursor, abbrev, &entry);
            if (cursor.failed)
                break;
            struct mt_named item = {.key = (unit->offset + offset) | place,
                                    .origin = origin_of(unit, place, entry.at[MT_AT_ORIGIN]),
                                    .name = mt_unit_string(unit, entry.at[MT_AT_NAME]),
                                    .tag = tag,
                                    .parent = parent,
                                    .unit = root};
            MT_TRY(MT_VEC_PUSH(&index->all, item));
            parent = offset == unit->root_offset ? 0 : (uint32_t)index->all.count;
        } else {
            mt_unit_skip(unit, &cursor, abbrev);
        }
        if (abbrev->has_children)
            MT_TRY(MT_VEC_PUSH(&scan->parents, parent));
    } while (scan->parents.count && cursor.rest.size && !cursor.failed);
    unit->file->damaged |= cursor.failed;
    return mt_context_check(index->context);
}

static struct mt_error *scan_file(struct scan *scan, struct mt_units *units, uint64_t place)
{
    for (size_t i = 0; units && i < units->all.count; i++)
        MT_TRY(scan_unit(scan, &units->all.items[i], place));
    return NULL;
}

/* Visits the units in the order of their keys. Type units lie between the others. */
static struct mt_error *scan_all(struct scan *scan)
{
    struct mt_units *units = scan->index->units;
    struct mt_units *types = &scan->type_units;
    *types = (struct mt_units){.sections = units->sections, .choice = MT_TYPE_UNITS};
    scan->type_section = (struct mt_units){.sections = units->sections, .choice = MT_TYPE_SECTION};
    scan->type_section.sections.of[MT_DEBUG_INFO] = scan->index->type_section;
    MT_TRY(mt_units_read(types, NULL));
    MT_TRY(mt_units_read(&scan->type_section, NULL));
    for (size_t i = 0, j = 0; i < units->all.count || j < types->all.count;) {
        bool type_is_next =
            i == units->all.count ||
            (j < types->all.count && types->all.items[j].offset < units->all.items[i].offset);
        MT_TRY(scan_unit(scan, type_is_next ? &types->all.items[j++] : &units->all.items[i++], 0));
    }
    MT_TRY(scan_file(scan, &scan->type_section, MT_DIE_IN_TYPES));
    units->damaged |= types->damaged || scan->type_section.damaged;
    return scan_file(scan, units->supplement, MT_DIE_IN_SUPPLEMENT);
}

static void inherit(struct mt_name_index *index, struct mt_named *item)
{
    const struct mt_named *last = item;
    for (int links = 0; last->origin && links < MAX_ORIGIN_LINKS; links++) {
        const struct mt_named *origin = mt_name_index_at(index, last->origin);
        if (!origin)
            break;
        last = origin;
        item->name = *item->name ? item->name : origin->name;
    }
    item->declared = (uint32_t)(last - index->all.items) + 1;
}

static struct mt_error *link_names(struct mt_name_index *index)
{
    for (size_t number = index->all.count; number; number--) {
        struct mt_named *item = &index->all.items[number - 1];
        inherit(index, item);
        if (!*item->name || !is_searched(item->tag))
            continue;
        uint64_t hash = mt_hash_text(mt_str_of(item->name));
        item->next = mt_map_get(&index->by_hash, hash);
        MT_TRY(mt_map_put(&index->by_hash, hash, (uint32_t)number));
    }
    return NULL;
}

struct mt_error *mt_name_index_build(struct mt_name_index *index)
{
    if (index->built)
        return NULL;
    index->built = true;
    struct scan scan = {.index = index};
    struct mt_error *error = scan_all(&scan);
    mt_units_deinit(&scan.type_units);
    mt_units_deinit(&scan.type_section);
    MT_VEC_FREE(&scan.parents);
    if (!error)
        error = link_names(index);
    if (error)
        mt_name_index_deinit(index);
    return error;
}

void mt_name_index_deinit(struct mt_name_index *index)
{
    MT_VEC_FREE(&index->all);
    mt_map_deinit(&index->by_hash);
    index->built = false;
}

const struct mt_named *mt_name_index_item(const struct mt_name_index *index, uint32_t number)
{
    return number ? &index->all.items[number - 1] : NULL;
}

static int compare_key(const void *key, const void *item)
{
    return MT_COMPARE(*(const uint64_t *)key, ((const struct mt_named *)item)->key);
}

const struct mt_named *mt_name_index_at(const struct mt_name_index *index, uint64_t key)
{
    if (!index->all.count)
        return NULL;
    return bsearch(&key, index->all.items, index->all.count, sizeof *index->all.items, compare_key);
}

/* Removes and returns what follows the last "::" that is not among a template's arguments. */
static struct mt_str take_last_part(struct mt_str *name)
{
    int depth = 0;
    for (size_t at = name->size; at >= 2; at--) {
        depth += (name->data[at - 1] == '>') - (name->data[at - 1] == '<');
        if (!depth && name->data[at - 1] == ':' && name->data[at - 2] == ':') {
            struct mt_str part = mt_str_tail(*name, at);
            name->size = at - 2;
            return part;
        }
    }
    struct mt_str part = *name;
    name->size = 0;
    return part;
}

const struct mt_named *mt_name_index_next(const struct mt_name_index *index, struct mt_str name,
                                          const struct mt_named *previous)
{
    struct mt_str part = take_last_part(&name);
    const struct mt_named *item = mt_name_index_item(
        index, previous ? previous->next : mt_map_get(&index->by_hash, mt_hash_text(part)));
    while (item && !mt_str_is(part, item->name))
        item = mt_name_index_item(index, item->next);
    return item;
}

/* Returns the scope that an item is declared in, or NULL. */
static const struct mt_named *scope_of(const struct mt_name_index *index,
                                       const struct mt_named *item)
{
    return mt_name_index_item(index, mt_name_index_item(index, item->declared)->parent);
}

/* Lists an item and the named scopes around it, from the inside out, and returns their number. */
static size_t list_scopes(const struct mt_name_index *index, const struct mt_named *item,
                          const struct mt_named *scopes[MAX_NESTING])
{
    size_t count = 0;
    for (int level = 0; item && level < MAX_NESTING; level++, item = scope_of(index, item))
        if (*item->name)
            scopes[count++] = item;
    return count;
}

const struct mt_named *mt_name_index_function(const struct mt_name_index *index,
                                              const struct mt_named *item)
{
    const struct mt_named *scope = scope_of(index, item);
    return scope && scope->tag == DW_TAG_subprogram ? scope : NULL;
}

enum mt_name_fit mt_name_index_fit(const struct mt_name_index *index, const struct mt_named *item,
                                   struct mt_str name)
{
    const struct mt_named *scopes[MAX_NESTING];
    size_t count = list_scopes(index, item, scopes);
    bool from_the_top = mt_str_eat(&name, "::");
    size_t at = 0;
    while (name.size)
        if (at == count || !mt_str_is(take_last_part(&name), scopes[at++]->name))
            return MT_NAME_DIFFERS;
    return at == count ? MT_NAME_EQUALS : from_the_top ? MT_NAME_DIFFERS : MT_NAME_ENDS_ALIKE;
}

void mt_name_index_qualify(const struct mt_name_index *index, const struct mt_named *item,
                           struct mt_buf *name)
{
    const struct mt_named *scopes[MAX_NESTING];
    for (size_t at = list_scopes(index, item, scopes); at--;) {
        mt_buf_puts(name, "::");
        mt_buf_puts(name, scopes[at]->name);
    }
}
