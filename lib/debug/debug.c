#include "debug/debug.h"

#include "debug/frames.h"
#include "debug/parameters.h"
#include "debug/variables.h"
#include "symbol/dwarf.h"

struct mt_debug {
    struct mt_context *context;
    struct mt_image *image;
    struct mt_image_parts parts;
    struct mt_frame_table frames[2]; /* in the order in which they are searched */
    bool warned_of_split;
    bool dies_opened;
    struct mt_dies dies;
    struct mt_name_index names;
    struct mt_types types;
    struct mt_dwarf_entries entries; /* of the last address */
    struct mt_map scopes_by_address; /* 1 + an index of `scopes` */
    MT_VEC(struct mt_scopes) scopes;
};

struct mt_error *mt_debug_open(struct mt_context *context, struct mt_image *image,
                               struct mt_debug **out)
{
    struct mt_debug *debug = calloc(1, sizeof *debug);
    *out = debug;
    if (!debug)
        return mt_error_no_memory();
    debug->context = context;
    debug->image = image;
    debug->parts = mt_image_parts(image);
    for (size_t i = 0; i < MT_COUNT(debug->frames); i++)
        debug->frames[i] =
            (struct mt_frame_table){.file = i ? debug->parts.code_file : debug->parts.debug_file,
                                    .is_eh_frame = i,
                                    .symbols = debug->parts.symbols,
                                    .arena = &debug->dies.arena};
    debug->names.context = context;
    debug->types = (struct mt_types){.dies = &debug->dies, .names = &debug->names};
    return NULL;
}

void mt_debug_close(struct mt_debug *debug)
{
    if (!debug)
        return;
    for (size_t i = 0; i < MT_COUNT(debug->frames); i++)
        mt_frame_table_deinit(&debug->frames[i]);
    mt_types_deinit(&debug->types);
    mt_name_index_deinit(&debug->names);
    mt_dies_close(&debug->dies);
    MT_VEC_FREE(&debug->entries.offsets);
    mt_map_deinit(&debug->scopes_by_address);
    MT_VEC_FREE(&debug->scopes);
    free(debug);
}

static bool is_damaged(const struct mt_debug *debug)
{
    const struct mt_units *units = debug->names.units;
    return mt_dies_faults(&debug->dies) || debug->frames[0].library.faults ||
           debug->frames[1].library.faults || (units && units->damaged) ||
           (units && units->supplement && units->supplement->damaged);
}

/* Ends every question: warns of damage, and fails if a file has changed in the meantime. */
static struct mt_error *conclude(struct mt_debug *debug, struct mt_error *error)
{
    if (is_damaged(debug) && mt_dwarf_may_warn(debug->parts.dwarf))
        mt_warn(debug->context,
                "%s: cannot read the debug information (%s), so frames and values may be missing; "
                "%s",
                debug->parts.debug_file->path, MT_UNREADABLE_DAMAGED.reason,
                MT_UNREADABLE_DAMAGED.remedy);
    if ((debug->names.has_split_units || debug->entries.are_split) && !debug->warned_of_split) {
        debug->warned_of_split = true;
        mt_warn(
            debug->context,
            "%s: variables and types are not read from .dwo or .dwp files, so values and tasks may "
            "be missing; build without -gsplit-dwarf",
            debug->parts.debug_file->path);
    }
    return mt_image_unless_changed(debug->image, error);
}

static struct mt_error *open_dies(struct mt_debug *debug)
{
    if (debug->dies_opened)
        return NULL;
    struct mt_elf_file *supplement;
    MT_TRY(mt_dwarf_units(debug->parts.dwarf, &debug->names.units, &supplement));
    mt_dies_open(&debug->dies, debug->parts.debug_file, supplement);
    debug->names.type_section = mt_library_content(&debug->dies.main, ".debug_types");
    debug->dies_opened = true;
    return NULL;
}

struct mt_error *mt_debug_frame_rules(struct mt_debug *debug, uint64_t address,
                                      struct mt_frame_rules *rules, bool *found)
{
    *found = false;
    struct mt_error *error = NULL;
    for (size_t i = 0; i < MT_COUNT(debug->frames) && !*found && !error; i++)
        error = mt_frame_table_find(&debug->frames[i], address, rules, found);
    return conclude(debug, error);
}

struct mt_error *mt_debug_variable(struct mt_debug *debug, struct mt_str scope, struct mt_str name,
                                   const struct mt_variable **variable, size_t *count)
{
    *variable = NULL;
    *count = 0;
    MT_TRY(open_dies(debug));
    return conclude(debug, mt_variables_find(&debug->types, debug->parts.symbols, scope, name,
                                             variable, count));
}

struct mt_error *mt_debug_next_variable(struct mt_debug *debug, size_t *at, const char **name)
{
    *name = "";
    MT_TRY(open_dies(debug));
    MT_TRY(mt_name_index_build(&debug->names));
    while (!**name && *at < debug->names.all.count) {
        const struct mt_named *item = &debug->names.all.items[(*at)++];
        if (item->tag == DW_TAG_variable)
            *name = item->name;
    }
    return NULL;
}

struct mt_str mt_debug_qualify_variable(const struct mt_debug *debug, size_t at,
                                        struct mt_buf *name)
{
    const struct mt_named *item = mt_name_index_item(&debug->names, (uint32_t)at);
    mt_name_index_qualify(&debug->names, item, name);
    return mt_variable_file(&debug->names, item);
}

struct mt_error *mt_debug_next_static(struct mt_debug *debug, size_t *at, struct mt_str *name,
                                      const struct mt_type **type, uint64_t *address)
{
    *type = NULL;
    MT_TRY(open_dies(debug));
    return conclude(
        debug, mt_variables_next(&debug->types, debug->parts.symbols, at, name, type, address));
}

struct mt_error *mt_debug_type(struct mt_debug *debug, struct mt_str name,
                               const struct mt_type **type)
{
    *type = NULL;
    MT_TRY(open_dies(debug));
    return conclude(debug, mt_types_find(&debug->types, name, type));
}

struct mt_error *mt_debug_pointee(struct mt_debug *debug, const struct mt_type *pointer,
                                  const struct mt_type **target)
{
    return conclude(debug, mt_types_get(&debug->types, pointer->pointee, target));
}

static struct mt_error *read_scopes(struct mt_debug *debug, uint64_t address,
                                    struct mt_scopes *scopes)
{
    if (!mt_image_is_code(debug->image, address))
        return NULL;
    uint64_t code = mt_image_machine(debug->image) == EM_ARM ? address & ~UINT64_C(1) : address;
    MT_TRY(mt_dwarf_entries_at(debug->parts.dwarf, code, &debug->entries));
    const uint64_t *keys = debug->entries.offsets.items;
    size_t count = debug->entries.offsets.count;
    if (!count)
        return NULL;
    MT_TRY(open_dies(debug));
    struct mt_scope *items = mt_arena_alloc(&debug->dies.arena, count * sizeof *items);
    if (!items)
        return mt_error_no_memory();
    for (size_t i = 0; i < count; i++)
        MT_TRY(mt_parameters_read(&debug->types, keys[i], address, &items[i]));
    *scopes = (struct mt_scopes){.items = items, .count = count};
    return mt_die_expression(&debug->dies, keys[count - 1], DW_AT_frame_base, address,
                             &scopes->frame_base);
}

/* A runaway recursion asks for the same address thousands of times. */
struct mt_error *mt_debug_scopes(struct mt_debug *debug, uint64_t address, struct mt_scopes *scopes)
{
    uint32_t number = mt_map_get(&debug->scopes_by_address, address);
    *scopes = number ? debug->scopes.items[number - 1] : (struct mt_scopes){0};
    if (number)
        return NULL;
    MT_TRY(conclude(debug, read_scopes(debug, address, scopes)));
    MT_TRY(MT_VEC_PUSH(&debug->scopes, *scopes));
    return mt_map_put(&debug->scopes_by_address, address, (uint32_t)debug->scopes.count);
}
