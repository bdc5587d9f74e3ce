#include "postmortem/variable.h"

struct mt_error *mt_variable_find(const struct mt_program *program, struct mt_str scope,
                                  struct mt_str name, const struct mt_variable **variable)
{
    size_t count = 0;
    MT_TRY(mt_debug_variable(program->debug, scope, name, variable, &count));
    size_t colon = mt_str_find_last(name, ':');
    if (!count && !scope.size && colon != MT_STR_NOWHERE)
        MT_TRY(mt_debug_variable(program->debug, mt_str_head(name, colon - 1),
                                 mt_str_tail(name, colon + 1), variable, &count));
    if (!count)
        return mt_error_new("%s has no global or static variable '%.*s'", program->path,
                            MT_STR_ARG(name));
    if (count > 1)
        return mt_error_new("%zu variables are named '%.*s'; name the file or function, as in "
                            "%.*s::%.*s",
                            count, MT_STR_ARG(name),
                            MT_STR_ARG(mt_str_base_name((*variable)->file)), MT_STR_ARG(name));
    return NULL;
}

struct mt_error *mt_type_find(const struct mt_program *program, struct mt_str name,
                              const struct mt_type **type)
{
    MT_TRY(mt_debug_type(program->debug, name, type));
    if (!*type)
        return mt_error_new("%s has no type '%.*s'; give a tag or typedef name that the program "
                            "uses",
                            program->path, MT_STR_ARG(name));
    return NULL;
}
