#include "debug/parameters.h"

#include "debug/variables.h"

struct parameters {
    MT_VEC(struct mt_die) all;
};

/* Appends the parameters among the children of a DIE, and those in a pack of a variadic template.
 */
static struct mt_error *list_parameters(struct mt_dies *dies, uint64_t key, bool in_pack,
                                        struct parameters *parameters)
{
    struct mt_die_keys children = {0};
    struct mt_error *error = mt_die_children(dies, key, &children);
    for (size_t i = 0; i < children.all.count && !error; i++) {
        struct mt_die child;
        mt_die_read(dies, children.all.items[i], &child);
        if (child.tag == DW_TAG_formal_parameter) {
            mt_die_read_inherited(dies, child.key, &child);
            error = MT_VEC_PUSH(&parameters->all, child);
        } else if (child.tag == DW_TAG_GNU_formal_parameter_pack && !in_pack) {
            error = list_parameters(dies, child.key, true, parameters);
        }
    }
    MT_VEC_FREE(&children.all);
    return error;
}

/* Replaces each parameter of the source by the DIE that places it in this copy of the function. GCC
 * lists those in any order. */
static struct mt_error *match(struct parameters *source, const struct parameters *concrete)
{
    size_t declared = source->all.count;
    for (size_t i = 0; i < concrete->all.count; i++) {
        const struct mt_die *die = &concrete->all.items[i];
        size_t at = 0;
        while (at < declared && source->all.items[at].key != die->abstract_origin &&
               (!die->abstract_origin ||
                source->all.items[at].abstract_origin != die->abstract_origin))
            at++;
        if (at == declared)
            MT_TRY(MT_VEC_PUSH(&source->all, *die));
        else if (die->has_location || !source->all.items[at].has_location)
            source->all.items[at] = *die;
    }
    return NULL;
}

static struct mt_error *read_all(struct mt_types *types, uint64_t key, uint64_t address,
                                 struct parameters *source, struct parameters *concrete,
                                 struct mt_scope *scope)
{
    struct mt_dies *dies = types->dies;
    size_t faults = mt_dies_faults(dies);
    struct mt_die function;
    mt_die_read_inherited(dies, key, &function);
    scope->is_called_at_name = function.call_column.value &&
                               function.call_column.value == function.decl_column.value &&
                               function.call_line.value == function.decl_line.value;
    if (function.abstract_origin)
        MT_TRY(list_parameters(dies, function.abstract_origin, false, source));
    /* The origin of a cloned function may have code of its own, to which its locations belong. */
    for (size_t i = 0; i < source->all.count; i++)
        source->all.items[i].has_location = false;
    MT_TRY(list_parameters(dies, key, false, concrete));
    MT_TRY(match(source, concrete));
    if (!source->all.count || mt_dies_faults(dies) != faults)
        return NULL;
    struct mt_variable *variables =
        mt_arena_alloc(&dies->arena, source->all.count * sizeof *variables);
    if (!variables)
        return mt_error_no_memory();
    for (size_t i = 0; i < source->all.count; i++)
        MT_TRY(mt_variable_read(types, &source->all.items[i], address, &variables[i]));
    scope->parameters = variables;
    scope->count = source->all.count;
    return NULL;
}

struct mt_error *mt_parameters_read(struct mt_types *types, uint64_t key, uint64_t address,
                                    struct mt_scope *scope)
{
    *scope = (struct mt_scope){0};
    struct parameters source = {0};
    struct parameters concrete = {0};
    struct mt_error *error = read_all(types, key, address, &source, &concrete, scope);
    MT_VEC_FREE(&source.all);
    MT_VEC_FREE(&concrete.all);
    return error;
}
