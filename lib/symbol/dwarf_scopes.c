#include "symbol/dwarf_scopes.h"

#include <assert.h>
#include <dwarf.h>

#include "symbol/dwarf_range_list.h"

struct mt_scoped_function {
    uint32_t offset;
    uint32_t first_span;
    uint32_t span_count;
    bool read;
};

struct mt_scope_span {
    uint64_t begin;
    uint32_t size;
    uint32_t scope;
};

/* Marks the nesting levels inside a nested function, which is indexed separately. */
static const uint32_t IN_NESTED_FUNCTION = UINT32_MAX;

/* Linkers leave removed functions at address 0, and gold at their section offsets from 0, where
 * there may be live code too. A live function has a symbol with the same range and name. */
static struct mt_error *has_symbol(const struct mt_code_scopes *scopes, uint64_t offset,
                                   uint64_t begin, uint64_t end, bool *live)
{
    *live = false;
    const struct mt_functions *symbols = scopes->symbols;
    const struct mt_range *function = mt_ranges_find(&symbols->ranges, begin);
    if (!function || function->begin != begin || function->end != end)
        return NULL;
    struct mt_entry_name name;
    MT_TRY(mt_unit_function_name(scopes->unit, offset, &name));
    for (uint32_t i = 0; i < function->count; i++) {
        struct mt_str symbol = mt_str_of(symbols->symbols.items[function->first + i].name);
        *live |=
            !name.linkage && mt_str_starts(symbol, "_Z")
                ? mt_str_has(symbol, name.text)
                : mt_str_is(symbol, name.text) || mt_str_is(mt_str_split(&symbol, '.'), name.text);
    }
    return NULL;
}

static struct mt_error *add_function(struct mt_code_scopes *scopes, uint32_t offset,
                                     const struct mt_entry *entry)
{
    size_t count = scopes->code.all.count;
    struct mt_range_list list = mt_range_list_of(scopes->unit, entry);
    while (mt_range_list_next(&list)) {
        bool live = true;
        if (!list.begin)
            MT_TRY(has_symbol(scopes, offset, 0, list.end, &live));
        if (live)
            MT_TRY(mt_ranges_add(&scopes->code, list.begin, list.end, scopes->functions.count, 1));
    }
    if (count == scopes->code.all.count)
        return NULL;
    return MT_VEC_PUSH(&scopes->functions, (struct mt_scoped_function){.offset = offset});
}

struct mt_error *mt_code_scopes_read(struct mt_code_scopes *scopes, struct mt_unit *unit,
                                     const struct mt_functions *symbols)
{
    assert(!scopes->unit);
    scopes->unit = unit;
    scopes->symbols = symbols;
    MT_TRY(mt_unit_open(unit));
    struct mt_str bytes = mt_str_head(unit->bytes, UINT32_MAX);
    struct mt_cursor cursor = mt_cursor_at(bytes, unit->root_offset);
    struct mt_error *error = NULL;
    while (cursor.rest.size && !cursor.failed && !error) {
        uint32_t offset = (uint32_t)(bytes.size - cursor.rest.size);
        const struct mt_abbreviation *abbrev = mt_unit_next(unit, &cursor);
        if (abbrev && abbrev->has_code && abbrev->tag == DW_TAG_subprogram) {
            struct mt_entry entry;
            mt_unit_read(unit, &cursor, abbrev, &entry);
            error = cursor.failed ? NULL : add_function(scopes, offset, &entry);
        } else if (abbrev) {
            mt_unit_skip(unit, &cursor, abbrev);
        }
    }
    unit->file->damaged |= cursor.failed;
    mt_ranges_sort(&scopes->code);
    return error;
}

static struct mt_error *add_scope(struct mt_code_scopes *scopes, uint32_t offset, uint32_t caller,
                                  const struct mt_entry *entry)
{
    uint32_t index = (uint32_t)scopes->all.count;
    struct mt_code_scope scope = {
        .offset = offset,
        .caller = caller,
        .call_file = (uint32_t)entry->at[MT_AT_CALL_FILE].number,
        .call_line = (uint32_t)entry->at[MT_AT_CALL_LINE].number,
        .call_column = (uint32_t)entry->at[MT_AT_CALL_COLUMN].number,
    };
    if (!entry->at[MT_AT_CALL_FILE].form)
        scope.call_file = UINT32_MAX;
    MT_TRY(MT_VEC_PUSH(&scopes->all, scope));
    struct mt_range_list list = mt_range_list_of(scopes->unit, entry);
    while (mt_range_list_next(&list)) {
        uint32_t size = (uint32_t)MT_MIN(list.end - list.begin, UINT32_MAX);
        MT_TRY(MT_VEC_PUSH(&scopes->spans, (struct mt_scope_span){list.begin, size, index}));
    }
    return NULL;
}

static struct mt_error *read_function(struct mt_code_scopes *scopes,
                                      struct mt_scoped_function *function)
{
    const struct mt_unit *unit = scopes->unit;
    struct mt_cursor cursor = mt_cursor_at(unit->bytes, function->offset);
    function->read = true;
    function->first_span = (uint32_t)scopes->spans.count;
    scopes->open.count = 0;
    do {
        uint32_t offset = (uint32_t)(unit->bytes.size - cursor.rest.size);
        uint32_t scope = scopes->open.count ? *MT_VEC_LAST(&scopes->open) : 0;
        const struct mt_abbreviation *abbrev = mt_unit_next(unit, &cursor);
        if (!abbrev) {
            scopes->open.count -= scopes->open.count > 0;
            continue;
        }
        if (!scope || (scope != IN_NESTED_FUNCTION && abbrev->tag == DW_TAG_inlined_subroutine)) {
            struct mt_entry entry;
            mt_unit_read(unit, &cursor, abbrev, &entry);
            MT_TRY(add_scope(scopes, offset, scope, &entry));
            scope = (uint32_t)scopes->all.count;
        } else {
            mt_unit_skip(unit, &cursor, abbrev);
            scope = abbrev->tag == DW_TAG_subprogram ? IN_NESTED_FUNCTION : scope;
        }
        if (abbrev->has_children)
            MT_TRY(MT_VEC_PUSH(&scopes->open, scope));
    } while (scopes->open.count && !cursor.failed);
    unit->file->damaged |= cursor.failed;
    if (!cursor.failed)
        function->span_count = (uint32_t)(scopes->spans.count - function->first_span);
    return NULL;
}

static struct mt_error *name_chain(struct mt_code_scopes *scopes, uint32_t index)
{
    for (uint32_t at = index + 1; at && !scopes->all.items[at - 1].name.text;) {
        struct mt_code_scope *scope = &scopes->all.items[at - 1];
        MT_TRY(mt_unit_function_name(scopes->unit, scope->offset, &scope->name));
        at = scope->caller;
    }
    return NULL;
}

/* Finds the function range that contains an address, or NULL. If several do, the symbol table
 * decides. */
static struct mt_error *find_code(const struct mt_code_scopes *scopes, uint64_t address,
                                  const struct mt_range **code)
{
    *code = mt_ranges_find(&scopes->code, address);
    if (!*code || !mt_ranges_next(&scopes->code, address, *code))
        return NULL;
    const struct mt_range *symbol = mt_ranges_find(&scopes->symbols->ranges, address);
    bool live = false;
    for (const struct mt_range *range = *code; symbol && range && !live;
         range = mt_ranges_next(&scopes->code, address, range)) {
        if (range->begin != symbol->begin)
            continue;
        MT_TRY(has_symbol(scopes, scopes->functions.items[range->first].offset, range->begin,
                          range->end, &live));
        if (live || (*code)->begin != symbol->begin)
            *code = range;
    }
    return NULL;
}

struct mt_error *mt_code_scopes_find(struct mt_code_scopes *scopes, uint64_t address,
                                     const struct mt_code_scope **scope)
{
    *scope = NULL;
    const struct mt_range *range;
    MT_TRY(find_code(scopes, address, &range));
    if (!range)
        return NULL;
    struct mt_scoped_function *function = &scopes->functions.items[range->first];
    if (!function->read)
        MT_TRY(read_function(scopes, function));
    /* Inner scopes are stored after outer ones, so the last match is the innermost. */
    for (uint32_t i = function->span_count; i--;) {
        const struct mt_scope_span *span = &scopes->spans.items[function->first_span + i];
        if (address - span->begin < span->size) {
            *scope = &scopes->all.items[span->scope];
            return name_chain(scopes, span->scope);
        }
    }
    return NULL;
}

void mt_code_scopes_deinit(struct mt_code_scopes *scopes)
{
    mt_ranges_deinit(&scopes->code);
    MT_VEC_FREE(&scopes->functions);
    MT_VEC_FREE(&scopes->all);
    MT_VEC_FREE(&scopes->spans);
    MT_VEC_FREE(&scopes->open);
}
