#include "device/variable.h"

#include "base/suggest.h"

/* Each try reads every variable of the name, and a name such as `i` has thousands. */
enum { MOST_LISTED = 8, MOST_TRIES = 200 };

static struct mt_str last_part(struct mt_str name)
{
    size_t colon = mt_str_find_last(name, ':');
    return colon == MT_STR_NOWHERE ? name : mt_str_tail(name, colon + 1);
}

/* A function's constants are found only if the function is given as the scope. */
static struct mt_error *look_up(struct mt_debug *debug, struct mt_str scope, struct mt_str name,
                                const struct mt_variable **variable, size_t *count)
{
    MT_TRY(mt_debug_variable(debug, scope, name, variable, count));
    struct mt_str last = last_part(name);
    if (*count || scope.size || name.size <= last.size + strlen("::"))
        return NULL;
    return mt_debug_variable(debug, mt_str_head(name, name.size - last.size - strlen("::")), last,
                             variable, count);
}

/* Appends the first spelling of a name that fits only one variable, if there is such a spelling.
 * `qualified` starts with "::". */
static struct mt_error *spell(struct mt_debug *debug, struct mt_str file, struct mt_str qualified,
                              struct mt_buf *text)
{
    const struct mt_str scopes[] = {MT_STR(""), mt_str_base_name(file), file};
    for (size_t i = 0; i < MT_COUNT(scopes); i++) {
        const struct mt_variable *variable;
        size_t count;
        struct mt_str name = mt_str_tail(qualified, strlen("::"));
        MT_TRY(mt_debug_variable(debug, scopes[i], name, &variable, &count));
        if (count == 1) {
            mt_buf_add(text, scopes[i]);
            mt_buf_add(text, scopes[i].size ? qualified : name);
        }
        if (count <= 1)
            break;
    }
    return mt_buf_error(text);
}

/* Collects a spelling for each of the variables whose name ends in `last`. */
static struct mt_error *find_spellings(struct mt_debug *debug, struct mt_str last,
                                       struct mt_intern *spellings)
{
    struct mt_buf qualified = {0}, text = {0};
    struct mt_error *error = NULL;
    const char *name;
    for (size_t at = 0, tries = 0; !error && tries < MOST_TRIES;) {
        error = mt_debug_next_variable(debug, &at, &name);
        if (error || !*name)
            break;
        if (!mt_str_is(last, name))
            continue;
        tries++;
        qualified.size = text.size = 0;
        struct mt_str file = mt_debug_qualify_variable(debug, at, &qualified);
        error = spell(debug, file, mt_buf_str(&qualified), &text);
        uint32_t number;
        if (!error)
            error = mt_intern_add(spellings, mt_buf_str(&text), &number);
    }
    mt_buf_deinit(&qualified);
    mt_buf_deinit(&text);
    return error;
}

/* Appends "'a', 'b' or 'c'", or nothing if none is found. At least `known` variables have the
 * name. */
static struct mt_error *list_spellings(struct mt_debug *debug, struct mt_str last, size_t known,
                                       struct mt_buf *text)
{
    struct mt_intern spellings = {0};
    struct mt_error *error = find_spellings(debug, last, &spellings);
    size_t count = spellings.strings.count;
    for (size_t i = 0; i < MT_MIN(count, MOST_LISTED); i++) {
        if (i)
            mt_buf_puts(text, i + 1 < count ? ", " : " or ");
        mt_buf_printf(text, "'%s'", spellings.strings.items[i].data);
    }
    if (count && (count > MOST_LISTED || count < known))
        mt_buf_puts(text, " or another file or function");
    mt_intern_deinit(&spellings);
    return mt_error_first(error, mt_buf_error(text));
}

/* Finds the nearest name of a global or static variable. *is_local tells whether a variable has
 * exactly this name, but is neither. */
static struct mt_error *find_nearest(struct mt_debug *debug, struct mt_suggestion *nearest,
                                     bool *is_local)
{
    struct mt_intern tried = {0};
    struct mt_error *error = NULL;
    const char *name;
    for (size_t at = 0; !error && !(error = mt_debug_next_variable(debug, &at, &name)) && *name;) {
        struct mt_suggestion trial = *nearest;
        mt_suggest(&trial, name);
        if (trial.best == nearest->best || mt_intern_find(&tried, mt_str_of(name)))
            continue;
        const struct mt_variable *variable;
        size_t count;
        uint32_t number;
        error = mt_debug_variable(debug, MT_STR(""), mt_str_of(name), &variable, &count);
        error = mt_error_first(error, mt_intern_add(&tried, mt_str_of(name), &number));
        if (count)
            *nearest = trial;
        else
            *is_local |= mt_str_is(nearest->typed, name);
    }
    mt_intern_deinit(&tried);
    return error;
}

static struct mt_error *explain_absence(const struct mt_program *program, struct mt_str scope,
                                        struct mt_str name, struct mt_buf *text)
{
    if (!mt_image_has_dwarf(program->image))
        return mt_error_new("%s has no debug information; build it with -g, and give the file "
                            "from before it was stripped",
                            program->path);
    uint64_t address, size;
    mt_buf_add(text, name);
    if (mt_image_find_function(program->image, mt_buf_c_str(text), &address))
        return mt_error_new("'%.*s' is a function; name a variable", MT_STR_ARG(name));
    if (!scope.size && mt_image_find_data(program->image, mt_buf_c_str(text), &address, &size) &&
        !mt_str_starts(name, "_Z"))
        return mt_error_new("the debug information does not describe '%.*s'; compile its file "
                            "with -g, or read it as *(uint32_t *)%#llx",
                            MT_STR_ARG(name), (unsigned long long)address);
    const struct mt_type *type;
    MT_TRY(mt_debug_type(program->debug, name, &type));
    text->size = 0;
    struct mt_suggestion nearest = {.typed = last_part(name)};
    bool is_local = false;
    MT_TRY(find_nearest(program->debug, &nearest, &is_local));
    if (type && !(nearest.best && mt_str_is(name, nearest.best)))
        return mt_error_new("'%.*s' is a type; name a variable, or cast with exactly one *, as in "
                            "*(%.*s *)0x20000000",
                            MT_STR_ARG(name), MT_STR_ARG(name));
    if (nearest.best)
        MT_TRY(list_spellings(program->debug, mt_str_of(nearest.best), 1, text));
    return mt_error_new("%s has no global or static variable '%.*s'%s%.*s; %s%s%s", program->path,
                        MT_STR_ARG(name), scope.size ? " in " : "", MT_STR_ARG(scope),
                        text->size ? "did you mean "
                        : is_local ? "a local variable cannot be printed"
                                   : "check the name, and that this is the right ELF file",
                        mt_buf_c_str(text), text->size ? "?" : "");
}

static struct mt_error *explain_ambiguity(const struct mt_program *program, struct mt_str name,
                                          size_t count, struct mt_buf *text)
{
    MT_TRY(list_spellings(program->debug, last_part(name), count, text));
    return mt_error_new("%zu variables are named '%.*s'; write %s", count, MT_STR_ARG(name),
                        text->size ? mt_buf_c_str(text)
                                   : "the file or the function and :: before it");
}

struct mt_error *mt_variable_find(const struct mt_program *program, struct mt_str scope,
                                  struct mt_str name, const struct mt_variable **variable)
{
    size_t count;
    MT_TRY(look_up(program->debug, scope, name, variable, &count));
    if (count == 1)
        return NULL;
    struct mt_buf text = {0};
    struct mt_error *error = count ? explain_ambiguity(program, name, count, &text)
                                   : explain_absence(program, scope, name, &text);
    mt_buf_deinit(&text);
    return error;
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
