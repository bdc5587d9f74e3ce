#include "symbol/dwarf.h"

#include <dwarf.h>

#include "symbol/debug_files.h"
#include "symbol/dwarf_index.h"
#include "symbol/dwarf_line_program.h"
#include "symbol/dwarf_scopes.h"
#include "symbol/dwarf_split.h"

/* The tables of one unit, each of which is read when it is first needed. */
struct tables {
    bool lines_read;
    bool scopes_read;
    struct mt_lines lines;
    struct mt_code_scopes scopes;
};

struct mt_dwarf {
    struct mt_elf_owner *owner;
    struct mt_elf_file *file;
    const struct mt_functions *functions;
    bool opened;
    bool warned;
    struct mt_units units;
    struct tables *tables; /* one for each unit */
    struct mt_unit_index index;
    bool unstated_read;
    struct mt_ranges unstated; /* what units may cover without saying so */
    struct mt_split split;
    struct mt_str supplement_name;
    struct mt_elf_file *supplement_file;
    struct mt_units supplement;
    struct mt_intern paths;
};

/* A file that has changed looks damaged too, but the caller returns an error for that. */
bool mt_dwarf_may_warn(struct mt_dwarf *dwarf)
{
    bool first = !dwarf->warned;
    dwarf->warned = true;
    return first && !dwarf->owner->failure;
}

static void warn(struct mt_dwarf *dwarf, const char *path, struct mt_unreadable problem)
{
    if (mt_dwarf_may_warn(dwarf))
        mt_warn(dwarf->owner->context,
                "%s: cannot read the debug information (%s), so source positions may be "
                "missing or wrong; %s",
                path, problem.reason, problem.remedy);
}

static void warn_of_damage(struct mt_dwarf *dwarf, const struct mt_units *units)
{
    struct mt_unreadable damage = MT_UNREADABLE_DAMAGED;
    if (units != &dwarf->units)
        damage.reason = "a .dwo or .dwp file is damaged";
    if (units->damaged || (units->needs_supplement && !dwarf->supplement_name.size))
        warn(dwarf, dwarf->file->path, damage);
    if (dwarf->supplement.damaged)
        warn(dwarf, dwarf->supplement_file->path, MT_UNREADABLE_DAMAGED);
    if (units->needs_supplement && mt_dwarf_may_warn(dwarf))
        mt_warn(dwarf->owner->context,
                "%s: dwz moved a part of its debug information to %s, which is missing or of "
                "another build, so names and directories will be missing; put that file beside it",
                dwarf->file->path, dwarf->supplement_name.data);
}

/* The supplement may have only strings, and its units describe no code. */
static struct mt_error *open_supplement(struct mt_dwarf *dwarf)
{
    MT_TRY(mt_supplement_find(dwarf->owner, dwarf->file, &dwarf->supplement_name,
                              &dwarf->supplement_file));
    if (!dwarf->supplement_file)
        return NULL;
    const struct mt_unreadable *problem =
        mt_debug_sections_load(&dwarf->supplement.sections, dwarf->supplement_file, false);
    if (problem) {
        warn(dwarf, dwarf->supplement_file->path, *problem);
        return NULL;
    }
    dwarf->units.supplement = &dwarf->supplement;
    return mt_units_read(&dwarf->supplement, NULL);
}

static struct mt_error *open_debug(struct mt_dwarf *dwarf)
{
    if (dwarf->opened)
        return NULL;
    dwarf->opened = true;
    const struct mt_unreadable *problem =
        mt_debug_sections_load(&dwarf->units.sections, dwarf->file, false);
    if (problem)
        warn(dwarf, dwarf->file->path, *problem);
    MT_TRY(mt_units_read(&dwarf->units, NULL));
    dwarf->tables = calloc(dwarf->units.all.count + 1, sizeof *dwarf->tables);
    if (!dwarf->tables)
        return mt_error_no_memory();
    MT_TRY(open_supplement(dwarf));
    MT_TRY(mt_unit_index_read(&dwarf->index));
    warn_of_damage(dwarf, &dwarf->units);
    return NULL;
}

static struct mt_error *load_lines(struct mt_dwarf *dwarf, size_t index)
{
    struct tables *tables = &dwarf->tables[index];
    if (tables->lines_read)
        return NULL;
    tables->lines_read = true;
    struct mt_unit *unit = &dwarf->units.all.items[index];
    struct mt_entry root;
    MT_TRY(mt_unit_root(unit, &root));
    struct mt_line_program program = {
        .unit = unit,
        .offset = root.at[MT_AT_STMT_LIST].number,
        .directory = mt_unit_string(unit, root.at[MT_AT_COMP_DIR]),
        .paths = &dwarf->paths,
        .functions = dwarf->functions,
        .assembly = root.at[MT_AT_LANGUAGE].number == DW_LANG_Mips_Assembler, /* of any processor */
    };
    if (root.at[MT_AT_STMT_LIST].form)
        MT_TRY(mt_line_program_run(&program, &tables->lines));
    warn_of_damage(dwarf, &dwarf->units);
    return NULL;
}

static struct mt_error *load_scopes(struct mt_dwarf *dwarf, size_t index)
{
    struct tables *tables = &dwarf->tables[index];
    if (tables->scopes_read)
        return NULL;
    tables->scopes_read = true;
    struct mt_unit *unit = &dwarf->units.all.items[index];
    struct mt_unit *split = NULL;
    struct mt_entry root;
    MT_TRY(mt_unit_root(unit, &root));
    if (root.at[MT_AT_DWO_NAME].form)
        MT_TRY(mt_split_find(&dwarf->split, unit, &root, &split));
    return mt_code_scopes_read(&tables->scopes, split ? split : unit, dwarf->functions);
}

/* The line table stands in for the ranges of a unit that gives none. */
static struct mt_error *add_sequences(struct mt_dwarf *dwarf, size_t index)
{
    struct mt_entry root;
    MT_TRY(mt_unit_root(&dwarf->units.all.items[index], &root));
    if (root.tag != DW_TAG_compile_unit)
        return NULL;
    MT_TRY(load_lines(dwarf, index));
    const struct mt_ranges *sequences = &dwarf->tables[index].lines.sequences;
    for (size_t i = 0; i < sequences->all.count; i++)
        MT_TRY(mt_ranges_add(&dwarf->unstated, sequences->all.items[i].begin,
                             sequences->all.items[i].end, index, 1));
    return mt_context_check(dwarf->owner->context);
}

/* Reading these ranges takes time, so it waits until a function turns out to be in no unit. */
static struct mt_error *read_unstated(struct mt_dwarf *dwarf)
{
    if (dwarf->unstated_read)
        return NULL;
    dwarf->unstated_read = true;
    struct mt_error *error = mt_unit_index_find_hidden(&dwarf->index, &dwarf->unstated);
    for (size_t i = 0; i < dwarf->units.all.count && !error; i++)
        if (!dwarf->index.has_ranges[i])
            error = add_sequences(dwarf, i);
    mt_ranges_sort(&dwarf->unstated);
    return error;
}

static bool is_function_without_unit(const struct mt_dwarf *dwarf, uint64_t address)
{
    return dwarf->index.has_ranges && !mt_unit_index_covers(&dwarf->index, address) &&
           mt_ranges_find(&dwarf->functions->ranges, address);
}

struct mt_error *mt_dwarf_create(struct mt_elf_owner *owner, const char *path,
                                 struct mt_elf_file *file, const struct mt_functions *functions,
                                 struct mt_dwarf **out)
{
    struct mt_dwarf *dwarf = malloc(sizeof *dwarf);
    *out = dwarf;
    if (!dwarf)
        return mt_error_no_memory();
    *dwarf = (struct mt_dwarf){
        .owner = owner,
        .file = file,
        .functions = functions,
        .index = {.context = owner->context, .units = &dwarf->units, .functions = functions},
        .split = {.owner = owner, .path = path}};
    return NULL;
}

typedef const struct mt_line *row_finder(const struct mt_lines *lines,
                                         const struct mt_range *sequence, uint64_t address);

struct row_search {
    const struct mt_line *row;
    bool certain;
    bool ambiguous;
};

static void search_rows(struct row_search *search, const struct mt_lines *lines, uint64_t address,
                        row_finder *find)
{
    for (const struct mt_range *sequence = mt_ranges_find(&lines->sequences, address);
         sequence && !search->certain;
         sequence = mt_ranges_next(&lines->sequences, address, sequence)) {
        const struct mt_line *row = find(lines, sequence, address);
        if (!row || !row->file)
            continue;
        /* A sequence at 0 may describe removed code that has exactly the size of the live code
         * there. If two such sequences disagree, either may be the real one. */
        search->certain = sequence->begin != 0;
        search->ambiguous |=
            search->row && (row->file != search->row->file || row->line != search->row->line);
        search->ambiguous &= !search->certain;
        search->row = row;
    }
}

static struct mt_position position_of(const struct mt_dwarf *dwarf, const struct row_search *search)
{
    const struct mt_line *row = search->row;
    if (!row || search->ambiguous)
        return (struct mt_position){.file = MT_STR("")};
    return (struct mt_position){mt_intern_text(&dwarf->paths, row->file), row->line, row->column};
}

static struct mt_error *find_entry(struct mt_dwarf *dwarf, const struct mt_ranges *units,
                                   uint64_t address, struct row_search *search)
{
    for (const struct mt_range *range = mt_ranges_find(units, address); range && !search->certain;
         range = mt_ranges_next(units, address, range)) {
        MT_TRY(load_lines(dwarf, range->first));
        search_rows(search, &dwarf->tables[range->first].lines, address, mt_lines_entry);
    }
    return NULL;
}

struct mt_error *mt_dwarf_entry_position(struct mt_dwarf *dwarf, uint64_t address,
                                         struct mt_position *position)
{
    *position = (struct mt_position){.file = MT_STR("")};
    MT_TRY(open_debug(dwarf));
    struct row_search search = {0};
    MT_TRY(find_entry(dwarf, &dwarf->index.stated, address, &search));
    if (!search.row && is_function_without_unit(dwarf, address)) {
        MT_TRY(read_unstated(dwarf));
        MT_TRY(find_entry(dwarf, &dwarf->unstated, address, &search));
    }
    *position = position_of(dwarf, &search);
    return NULL;
}

/* What the debug information says about an address. */
struct place {
    const struct tables *tables;
    const struct mt_code_scope *scope; /* NULL outside any function's entry, as in assembly */
    struct mt_position position;
};

static struct mt_error *locate_in(struct mt_dwarf *dwarf, const struct mt_ranges *units,
                                  uint64_t address, struct place *place)
{
    struct row_search anywhere = {0};
    for (const struct mt_range *range = mt_ranges_find(units, address); range;
         range = mt_ranges_next(units, address, range)) {
        struct tables *tables = &dwarf->tables[range->first];
        const struct mt_code_scope *scope;
        MT_TRY(load_lines(dwarf, range->first));
        MT_TRY(load_scopes(dwarf, range->first));
        MT_TRY(mt_code_scopes_find(&tables->scopes, address, &scope));
        if (tables->scopes.unit)
            warn_of_damage(dwarf, tables->scopes.unit->file);
        struct row_search here = {0};
        search_rows(&here, &tables->lines, address, mt_lines_at);
        /* gold leaves a removed function at its section offset, counted from address 0. Only its
         * lack of line rows shows that it was removed. */
        if (scope &&
            (here.row || (range->begin && !mt_ranges_find(&dwarf->functions->ranges, address)))) {
            *place = (struct place){tables, scope, position_of(dwarf, &here)};
            return NULL;
        }
        search_rows(&anywhere, &tables->lines, address, mt_lines_at);
        if (anywhere.certain)
            break;
    }
    *place = (struct place){.position = position_of(dwarf, &anywhere)};
    return NULL;
}

static struct mt_error *find_place(struct mt_dwarf *dwarf, uint64_t address, struct place *place)
{
    MT_TRY(open_debug(dwarf));
    MT_TRY(locate_in(dwarf, &dwarf->index.stated, address, place));
    if (place->scope || place->position.file.size || !is_function_without_unit(dwarf, address))
        return NULL;
    MT_TRY(read_unstated(dwarf));
    return locate_in(dwarf, &dwarf->unstated, address, place);
}

static const struct mt_code_scope *caller_of(const struct tables *tables,
                                             const struct mt_code_scope *scope)
{
    return scope->caller ? &tables->scopes.all.items[scope->caller - 1] : NULL;
}

struct mt_error *mt_dwarf_locate(struct mt_dwarf *dwarf, uint64_t address,
                                 struct mt_locations *locations, bool *linkage)
{
    *linkage = false;
    struct place place;
    MT_TRY(find_place(dwarf, address, &place));
    struct mt_location location = {MT_STR(""), place.position.file, place.position.line,
                                   place.position.column};
    if (!place.scope)
        return location.file.size ? MT_VEC_PUSH(&locations->list, location) : NULL;
    for (const struct mt_code_scope *scope = place.scope; scope;
         scope = caller_of(place.tables, scope)) {
        location.function = (struct mt_str){scope->name.text, scope->name.size};
        MT_TRY(MT_VEC_PUSH(&locations->list, location));
        *linkage = scope->name.linkage;
        uint32_t file = mt_lines_file(&place.tables->lines, scope->call_file);
        location = (struct mt_location){MT_STR(""), mt_intern_text(&dwarf->paths, file),
                                        scope->call_line, scope->call_column};
    }
    return NULL;
}

struct mt_error *mt_dwarf_entries_at(struct mt_dwarf *dwarf, uint64_t address,
                                     struct mt_dwarf_entries *entries)
{
    entries->offsets.count = 0;
    struct place place;
    MT_TRY(find_place(dwarf, address, &place));
    entries->are_split = place.scope && place.tables->scopes.unit->skeleton;
    if (!place.scope || entries->are_split)
        return NULL;
    for (const struct mt_code_scope *scope = place.scope; scope;
         scope = caller_of(place.tables, scope))
        MT_TRY(MT_VEC_PUSH(&entries->offsets, place.tables->scopes.unit->offset + scope->offset));
    return NULL;
}

struct mt_error *mt_dwarf_units(struct mt_dwarf *dwarf, struct mt_units **units,
                                struct mt_elf_file **supplement)
{
    MT_TRY(open_debug(dwarf));
    *units = &dwarf->units;
    *supplement = dwarf->supplement_file;
    return NULL;
}

void mt_dwarf_destroy(struct mt_dwarf *dwarf)
{
    if (!dwarf)
        return;
    for (size_t i = 0; dwarf->tables && i < dwarf->units.all.count; i++) {
        mt_lines_deinit(&dwarf->tables[i].lines);
        mt_code_scopes_deinit(&dwarf->tables[i].scopes);
    }
    free(dwarf->tables);
    mt_split_deinit(&dwarf->split);
    mt_units_deinit(&dwarf->units);
    mt_units_deinit(&dwarf->supplement);
    mt_elf_file_close(dwarf->supplement_file);
    mt_unit_index_deinit(&dwarf->index);
    mt_ranges_deinit(&dwarf->unstated);
    mt_intern_deinit(&dwarf->paths);
    free(dwarf);
}
