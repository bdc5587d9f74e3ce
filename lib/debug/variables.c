#include "debug/variables.h"

#include "debug/expressions.h"

enum { MAX_NUMBER_BYTES = 16 };

/* Gives a constant as its bytes in the target's order, which suits a type of any size. */
static struct mt_error *express_constant(struct mt_dies *dies, struct mt_die_number constant,
                                         uint64_t size, struct mt_dwarf_expression *out)
{
    struct mt_str bytes = constant.block;
    if (constant.form != MT_NUMBER_BLOCK) {
        if (constant.form == MT_NUMBER_OTHER || !size || size > MAX_NUMBER_BYTES)
            return NULL;
        unsigned char *number = mt_arena_alloc(&dies->arena, size);
        if (!number)
            return mt_error_no_memory();
        bool negative = constant.form == MT_NUMBER_SIGNED && (int64_t)constant.value < 0;
        memset(number, negative ? 0xFF : 0, size);
        for (size_t i = 0; i < MT_MIN(size, sizeof constant.value); i++)
            number[mt_library_is_big_endian(&dies->main) ? size - 1 - i : i] =
                (unsigned char)(constant.value >> 8 * i);
        bytes = (struct mt_str){(const char *)number, size};
    }
    struct mt_dwarf_op op = {
        .code = DW_OP_implicit_value, .operands = {bytes.size}, .block = bytes};
    return mt_expression_of_op(op, &dies->arena, out);
}

struct mt_error *mt_variable_read(struct mt_types *types, const struct mt_die *die,
                                  uint64_t address, struct mt_variable *variable)
{
    *variable = (struct mt_variable){.name = die->name, .file = MT_STR("")};
    MT_TRY(mt_types_get_object(types, die->type, &variable->type));
    if (die->has_location)
        return mt_die_expression(types->dies, die->key, DW_AT_location, address,
                                 &variable->location);
    if (die->constant.form)
        return express_constant(types->dies, die->constant, variable->type->size,
                                &variable->location);
    return NULL;
}

/* How much a DIE says about a variable's value. */
enum standing {
    IGNORED,
    OPTIMIZED_OUT,
    BY_SYMBOL, /* it is only declared, and the symbol table has its address */
    DEFINED,
};

struct candidate {
    const struct mt_named *item;
    struct mt_die die;
    struct mt_dwarf_expression location; /* empty for a constant */
    enum mt_name_fit fit;
    enum standing standing;
};

struct search {
    struct mt_types *types;
    const struct mt_functions *symbols;
    struct mt_str scope;
    MT_VEC(struct candidate) best; /* different variables of the same rank */
};

/* With LTO, the declaration is in the unit of the source file. After dwz, its unit has no name. */
struct mt_str mt_variable_file(const struct mt_name_index *names, const struct mt_named *item)
{
    const char *own = mt_name_index_item(names, item->unit)->name;
    const struct mt_named *declared = mt_name_index_item(names, item->declared);
    const char *name = mt_name_index_item(names, declared->unit)->name;
    return mt_str_of(*name ? name : own);
}

static bool is_path_of(struct mt_str path, struct mt_str file)
{
    if (path.size < file.size || !mt_str_equal(mt_str_tail(path, path.size - file.size), file))
        return false;
    struct mt_str directory = mt_str_head(path, path.size - file.size);
    return !mt_str_base_name(directory).size;
}

/* Clang 14 gives no name to a function that it inlined everywhere, but the symbol of a static
 * variable in it is "function.variable". */
static struct mt_error *fit_by_symbol(const struct search *search, const struct mt_named *item,
                                      enum mt_name_fit *fit)
{
    struct mt_dwarf_expression place;
    MT_TRY(mt_die_expression(search->types->dies, item->key, DW_AT_location, 0, &place));
    for (size_t i = 0; place.count && i < search->symbols->variables.count; i++) {
        const struct mt_data_symbol *symbol = &search->symbols->variables.items[i];
        struct mt_str name = mt_str_of(symbol->name);
        if (symbol->address == place.ops->operands[0] &&
            mt_str_equal(mt_str_split(&name, '.'), search->scope))
            *fit = MT_NAME_ENDS_ALIKE;
    }
    return NULL;
}

static enum mt_name_fit fit_of(const struct search *search, const struct mt_named *item,
                               struct mt_str name)
{
    const struct mt_name_index *names = search->types->names;
    enum mt_name_fit fit = mt_name_index_fit(names, item, name);
    if (!fit || !search->scope.size || is_path_of(mt_variable_file(names, item), search->scope))
        return fit;
    const struct mt_named *function = mt_name_index_function(names, item);
    return function ? mt_name_index_fit(names, function, search->scope) : MT_NAME_DIFFERS;
}

/* An optimizer may split a static struct into pieces, or leave only its value. */
static bool needs_no_frame(struct mt_dwarf_expression location)
{
    for (size_t i = 0; i < location.count; i++) {
        uint8_t code = location.ops[i].code;
        if ((code >= DW_OP_reg0 && code <= DW_OP_bregx) || code == DW_OP_call_frame_cfa)
            return false;
    }
    return true;
}

/* A linker gives a variable that it removed the address 0, -1 or -2. Vectors may really be at 0. */
static bool was_removed(const struct search *search, const struct candidate *candidate)
{
    const struct mt_dwarf_op *first = candidate->location.ops;
    uint64_t top = UINT64_MAX >> (64 - 8 * mt_library_address_size(&search->types->dies->main));
    if (first->code != DW_OP_addr || (first->operands[0] && first->operands[0] < top - 1))
        return false;
    for (size_t i = 0; i < search->symbols->variables.count && !first->operands[0]; i++) {
        const struct mt_data_symbol *symbol = &search->symbols->variables.items[i];
        struct mt_str name = mt_str_of(symbol->name);
        if (!symbol->address && (mt_str_starts(name, "_Z")
                                     ? mt_str_find(name, candidate->die.name) != MT_STR_NOWHERE
                                     : mt_str_equal(mt_str_split(&name, '.'), candidate->die.name)))
            return false;
    }
    return true;
}

static struct mt_error *weigh_declaration(struct search *search, struct candidate *candidate)
{
    const struct mt_die *die = &candidate->die;
    const struct mt_data_symbol *symbol = mt_functions_find_data(
        search->symbols, die->linkage_name ? die->linkage_name : candidate->item->name);
    bool is_global = die->linkage_name || candidate->item->tag == DW_TAG_variable;
    if (!symbol || symbol->local || !is_global)
        return NULL;
    candidate->standing = BY_SYMBOL;
    struct mt_dwarf_op op = {.code = DW_OP_addr, .operands = {symbol->address}};
    return mt_expression_of_op(op, &search->types->dies->arena, &candidate->location);
}

/* No location list covers this address, so only a location that holds everywhere is found. */
static const uint64_t NOWHERE = UINT64_MAX;

static struct mt_error *weigh(struct search *search, struct candidate *candidate)
{
    struct mt_dies *dies = search->types->dies;
    const struct mt_die *die = &candidate->die;
    bool is_local = mt_name_index_function(search->types->names, candidate->item);
    mt_die_read_inherited(dies, candidate->item->key, &candidate->die);
    if (die->has_location) {
        MT_TRY(mt_die_expression(dies, die->key, DW_AT_location, NOWHERE, &candidate->location));
        if (candidate->location.count && needs_no_frame(candidate->location) &&
            (!is_local || candidate->location.ops->code == DW_OP_addr))
            candidate->standing = was_removed(search, candidate) ? OPTIMIZED_OUT : DEFINED;
        else if (!is_local)
            candidate->standing = OPTIMIZED_OUT;
    } else if (die->constant.form) {
        /* A local variable may be a constant in one inlined copy of its function only. */
        if (!is_local || (search->scope.size && !die->abstract_origin))
            candidate->standing = DEFINED;
    } else if (die->is_declaration) {
        MT_TRY(weigh_declaration(search, candidate));
    } else if (die->tag == DW_TAG_variable && !is_local) {
        candidate->standing = OPTIMIZED_OUT;
    }
    return NULL;
}

static bool same_place(struct mt_dwarf_expression a, struct mt_dwarf_expression b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (a.ops[i].code != b.ops[i].code || a.ops[i].operands[0] != b.ops[i].operands[0] ||
            !mt_str_equal(a.ops[i].block, b.ops[i].block))
            return false;
    return a.count == b.count;
}

/* Each file that includes a header may describe the same variable or constant again. */
static bool is_repeated(const struct search *search, const struct candidate *candidate)
{
    for (size_t i = 0; i < search->best.count; i++) {
        const struct candidate *other = &search->best.items[i];
        if (candidate->standing == OPTIMIZED_OUT ||
            (same_place(other->location, candidate->location) &&
             other->die.constant.value == candidate->die.constant.value &&
             mt_str_equal(other->die.constant.block, candidate->die.constant.block)))
            return true;
    }
    return false;
}

static struct mt_error *consider(struct search *search, struct candidate *candidate)
{
    const struct candidate *best = search->best.count ? search->best.items : NULL;
    if (best && candidate->fit < best->fit)
        return NULL;
    MT_TRY(weigh(search, candidate));
    if (!candidate->standing)
        return NULL;
    if (best && (candidate->fit > best->fit || candidate->standing > best->standing))
        search->best.count = 0;
    else if (best && (candidate->standing < best->standing || is_repeated(search, candidate)))
        return NULL;
    return MT_VEC_PUSH(&search->best, *candidate);
}

static struct mt_error *find(struct search *search, struct mt_str name,
                             const struct mt_variable **out)
{
    struct mt_name_index *names = search->types->names;
    MT_TRY(mt_name_index_build(names));
    for (const struct mt_named *item = NULL; (item = mt_name_index_next(names, name, item));) {
        if (item->tag != DW_TAG_variable && item->tag != DW_TAG_member)
            continue;
        struct candidate candidate = {.item = item, .fit = fit_of(search, item, name)};
        const struct mt_named *function = mt_name_index_function(names, item);
        if (function && !*function->name) {
            candidate.fit = MT_MIN(candidate.fit, MT_NAME_ENDS_ALIKE);
            if (search->scope.size)
                MT_TRY(fit_by_symbol(search, item, &candidate.fit));
        }
        if (candidate.fit)
            MT_TRY(consider(search, &candidate));
    }
    if (!search->best.count)
        return NULL;
    const struct candidate *best = search->best.items;
    struct mt_variable *variable = mt_arena_alloc(&search->types->dies->arena, sizeof *variable);
    if (!variable)
        return mt_error_no_memory();
    MT_TRY(mt_variable_read(search->types, &best->die, NOWHERE, variable));
    variable->file = mt_variable_file(names, best->item);
    if (best->standing == OPTIMIZED_OUT)
        variable->location = (struct mt_dwarf_expression){0};
    else if (best->standing == BY_SYMBOL)
        variable->location = best->location;
    *out = variable;
    return NULL;
}

struct mt_error *mt_variables_find(struct mt_types *types, const struct mt_functions *symbols,
                                   struct mt_str scope, struct mt_str name,
                                   const struct mt_variable **variable, size_t *count)
{
    struct search search = {.types = types, .symbols = symbols, .scope = scope};
    *variable = NULL;
    struct mt_error *error = find(&search, name, variable);
    *count = *variable ? search.best.count : 0;
    MT_VEC_FREE(&search.best);
    return error;
}

struct mt_error *mt_variables_next(struct mt_types *types, const struct mt_functions *symbols,
                                   size_t *at, struct mt_str *name, const struct mt_type **type,
                                   uint64_t *address)
{
    struct search search = {.types = types, .symbols = symbols};
    MT_TRY(mt_name_index_build(types->names));
    while (*at < types->names->all.count) {
        struct candidate candidate = {.item = &types->names->all.items[(*at)++]};
        if (candidate.item->tag != DW_TAG_variable)
            continue;
        MT_TRY(weigh(&search, &candidate));
        if (candidate.standing == DEFINED && candidate.location.count == 1 &&
            candidate.location.ops->code == DW_OP_addr) {
            *name = mt_str_of(candidate.item->name);
            *address = candidate.location.ops->operands[0];
            return mt_types_get_object(types, candidate.die.type, type);
        }
    }
    return NULL;
}
