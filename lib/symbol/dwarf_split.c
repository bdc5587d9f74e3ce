#include "symbol/dwarf_split.h"

#include <dwarf.h>

#include "base/buf.h"
#include "io/directory.h"

struct mt_split_file {
    struct mt_split_file *next;
    struct mt_elf_file *elf; /* NULL for a part of the package */
    struct mt_units units;
};

struct search {
    struct mt_split *split;
    const struct mt_unit *skeleton;
    struct mt_buf path;
    struct mt_unit *found;
    const char *problem;
    const struct mt_unreadable *unreadable; /* takes the place of `problem` */
};

/* Opens search->path, or sets *elf to NULL if that fails. */
static struct mt_error *open_elf(struct search *search, struct mt_elf_file **elf,
                                 struct mt_debug_sections *sections)
{
    *elf = NULL;
    const char *path = mt_buf_c_str(&search->path);
    MT_TRY(mt_buf_error(&search->path));
    struct stat file;
    if (!mt_path_status(search->split->owner->context, path, &file) || !S_ISREG(file.st_mode))
        return NULL;
    search->problem = "is unreadable, damaged or of another build";
    struct mt_error *error = mt_elf_file_open(search->split->owner, path, elf);
    if (!error)
        error = mt_elf_file_keep(*elf);
    const struct mt_unreadable *problem =
        error ? NULL : mt_debug_sections_load(sections, *elf, true);
    if (problem)
        search->unreadable = problem;
    if (error || problem) {
        mt_elf_file_close(*elf);
        *elf = NULL;
    }
    mt_error_destroy(error);
    return NULL;
}

static void destroy_file(struct mt_split_file *file)
{
    mt_units_deinit(&file->units);
    mt_elf_file_close(file->elf);
    free(file);
}

/* Looks for the unit in these sections. Takes ownership of `elf`. */
static struct mt_error *try_sections(struct search *search, struct mt_elf_file *elf,
                                     const struct mt_debug_sections *sections)
{
    struct mt_split_file *file = malloc(sizeof *file);
    if (!file) {
        mt_elf_file_close(elf);
        return mt_error_no_memory();
    }
    *file = (struct mt_split_file){search->split->files, elf, {.sections = *sections}};
    struct mt_error *error = mt_units_read(&file->units, search->skeleton);
    for (size_t i = 0; i < file->units.all.count && !error && !search->found; i++) {
        struct mt_unit *unit = &file->units.all.items[i];
        struct mt_entry root;
        error = mt_unit_root(unit, &root);
        if (!error && unit->dwo_id == search->skeleton->dwo_id)
            search->found = unit;
    }
    if (search->found)
        search->split->files = file;
    else
        destroy_file(file);
    return error;
}

static struct mt_error *try_file(struct search *search, struct mt_str directory, struct mt_str name)
{
    if (search->found)
        return NULL;
    search->path.size = 0;
    if (directory.size && !mt_str_starts(name, "/")) {
        mt_buf_add(&search->path, directory);
        mt_buf_char(&search->path, '/');
    }
    mt_buf_add(&search->path, name);
    struct mt_elf_file *elf;
    struct mt_debug_sections sections;
    MT_TRY(open_elf(search, &elf, &sections));
    return elf ? try_sections(search, elf, &sections) : NULL;
}

static struct mt_str *column_section(struct mt_debug_sections *sections, uint64_t column,
                                     bool version_5)
{
    switch (column) {
    case DW_SECT_INFO:
        return &sections->of[MT_DEBUG_INFO];
    case DW_SECT_ABBREV:
        return &sections->of[MT_DEBUG_ABBREV];
    case DW_SECT_STR_OFFSETS:
        return &sections->of[MT_DEBUG_STR_OFFSETS];
    case DW_SECT_RNGLISTS:
        return version_5 ? &sections->of[MT_DEBUG_RNGLISTS] : NULL;
    default:
        return NULL;
    }
}

/* Narrows a package's sections to one unit's parts (DWARF 5, section 7.3.5.3). */
static bool select_unit(struct mt_debug_sections *sections, uint64_t id)
{
    struct mt_encoding order = {.big_endian = sections->big_endian};
    struct mt_cursor index = mt_cursor_at(sections->of[MT_DEBUG_CU_INDEX], 0);
    bool version_5 = mt_form_uint(&order, &index, 4) != 2;
    uint64_t columns = mt_form_uint(&order, &index, 4);
    uint64_t rows = mt_form_uint(&order, &index, 4);
    uint64_t slots = mt_form_uint(&order, &index, 4);
    struct mt_str ids = mt_cursor_bytes(&index, slots * 8);
    struct mt_str slot_rows = mt_cursor_bytes(&index, slots * 4);
    uint64_t row = 0;
    for (uint64_t tries = 0; tries < slots && !index.failed && !row; tries++) {
        uint64_t slot = (id + tries * (id >> 32 | 1)) & (slots - 1);
        struct mt_cursor slot_id = mt_cursor_at(ids, slot * 8);
        struct mt_cursor slot_row = mt_cursor_at(slot_rows, slot * 4);
        uint64_t held = mt_form_uint(&order, &slot_row, 4);
        if (!held) /* an unused slot ends the search */
            break;
        if (mt_form_uint(&order, &slot_id, 8) == id)
            row = held;
    }
    if (!row || row > rows || columns > UINT8_MAX)
        return false;
    struct mt_cursor offsets = mt_cursor_at(index.rest, row * columns * 4);
    struct mt_cursor sizes = mt_cursor_at(index.rest, (rows + row) * columns * 4);
    while (columns--) {
        struct mt_str *section =
            column_section(sections, mt_form_uint(&order, &index, 4), version_5);
        uint64_t offset = mt_form_uint(&order, &offsets, 4);
        uint64_t size = mt_form_uint(&order, &sizes, 4);
        if (section)
            *section = mt_str_head(mt_str_tail(*section, offset), size);
    }
    return !sizes.failed;
}

static struct mt_error *try_package(struct search *search)
{
    struct mt_split *split = search->split;
    if (!split->package_tried) {
        split->package_tried = true;
        mt_buf_printf(&search->path, "%s.dwp", split->path);
        MT_TRY(open_elf(search, &split->package, &split->package_sections));
    }
    struct mt_debug_sections sections = split->package_sections;
    return select_unit(&sections, search->skeleton->dwo_id) ? try_sections(search, NULL, &sections)
                                                            : NULL;
}

static struct mt_error *try_places(struct search *search, struct mt_str compiled_in,
                                   struct mt_str name)
{
    struct mt_str path = mt_str_of(search->split->path);
    size_t slash = mt_str_find_last(path, '/');
    struct mt_str beside = slash == MT_STR_NOWHERE ? MT_STR(".") : mt_str_head(path, slash + 1);
    MT_TRY(try_package(search));
    MT_TRY(try_file(search, compiled_in, name));
    MT_TRY(try_file(search, beside, name));
    return try_file(search, beside, mt_str_base_name(name));
}

struct mt_error *mt_split_find(struct mt_split *split, const struct mt_unit *skeleton,
                               const struct mt_entry *root, struct mt_unit **unit)
{
    struct search search = {.split = split, .skeleton = skeleton, .problem = "is missing"};
    const char *name = mt_unit_string(skeleton, root->at[MT_AT_DWO_NAME]);
    struct mt_error *error = try_places(
        &search, mt_str_of(mt_unit_string(skeleton, root->at[MT_AT_COMP_DIR])), mt_str_of(name));
    mt_buf_deinit(&search.path);
    *unit = search.found;
    if (error || *unit || split->warned || split->owner->failure)
        return error;
    split->warned = true;
    if (search.unreadable)
        mt_warn(split->owner->context,
                "%s: cannot read its split debug information in %s (%s), so inlined calls will "
                "be missing; %s",
                split->path, name, search.unreadable->reason, search.unreadable->remedy);
    else
        mt_warn(split->owner->context,
                "%s: its split debug information in %s %s, so inlined calls will be "
                "missing; put the build's .dwo files or %s.dwp beside it",
                split->path, name, search.problem, split->path);
    return NULL;
}

void mt_split_deinit(struct mt_split *split)
{
    while (split->files) {
        struct mt_split_file *file = split->files;
        split->files = file->next;
        destroy_file(file);
    }
    mt_elf_file_close(split->package);
}
