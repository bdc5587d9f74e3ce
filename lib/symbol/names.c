#include "symbol/names.h"

#include <inttypes.h>

#include "base/intern.h"
#include "symbol/demangle.h"

enum { MAX_JOINED_NAMES = 3 };

/* The naming state of one symbol. `plain`, `label` and `file` are numbers in `texts`, or 0. */
struct alias {
    uint32_t plain;    /* demangled; 0 if another symbol at the same address is used instead */
    uint32_t label;    /* unique in the file, once it has been needed */
    uint32_t file;     /* distinguishes it from other functions of the same name */
    uint32_t namesake; /* 1 + the index of the previous alias with this plain name */
};

struct mt_names {
    const struct mt_functions *functions;
    struct mt_dwarf *dwarf;
    struct alias *aliases;
    struct mt_intern texts;
    struct mt_map last_alias; /* plain name -> 1 + index */
    MT_VEC(struct mt_str) labels;
    struct mt_buf scratch;
};

static struct mt_error *keep_scratch(struct mt_names *names, uint32_t *number)
{
    MT_TRY(mt_buf_error(&names->scratch));
    return mt_intern_add(&names->texts, mt_buf_str(&names->scratch), number);
}

static struct mt_error *add_aliases(struct mt_names *names, const struct mt_range *function)
{
    const struct mt_symbol *symbols = names->functions->symbols.items;
    uint32_t end = function->first + function->count;
    bool any_strong = false;
    for (uint32_t i = function->first; i < end; i++)
        any_strong |= !symbols[i].weak;

    for (uint32_t i = function->first; i < end; i++) {
        if (symbols[i].weak && any_strong)
            continue;
        uint32_t plain;
        MT_TRY(mt_demangle(symbols[i].name, &names->scratch));
        MT_TRY(keep_scratch(names, &plain));
        uint32_t namesake = mt_map_get(&names->last_alias, plain);
        if (namesake > function->first)
            continue; /* same name and address, like the variants of a constructor */
        names->aliases[i] = (struct alias){.plain = plain, .namesake = namesake};
        MT_TRY(mt_map_put(&names->last_alias, plain, i + 1));
    }
    return NULL;
}

struct mt_error *mt_names_create(const struct mt_functions *functions, struct mt_dwarf *dwarf,
                                 struct mt_names **out)
{
    *out = NULL;
    struct mt_names *names = calloc(1, sizeof *names);
    if (!names)
        return mt_error_no_memory();
    names->functions = functions;
    names->dwarf = dwarf;
    names->aliases = calloc(functions->symbols.count + 1, sizeof *names->aliases);
    struct mt_error *error = names->aliases ? NULL : mt_error_no_memory();
    for (size_t i = 0; !error && i < functions->ranges.all.count; i++)
        error = add_aliases(names, &functions->ranges.all.items[i]);
    if (error)
        mt_names_destroy(names);
    else
        *out = names;
    return error;
}

static bool has_several_names(const struct mt_names *names, uint64_t address)
{
    const struct mt_range *function = mt_ranges_find(&names->functions->ranges, address);
    size_t count = 0;
    for (uint32_t i = 0; function && i < function->count; i++)
        count += names->aliases[function->first + i].plain != 0;
    return count > 1;
}

/* The symbol table's file name is preferred, because it distinguishes the copies of a function that
 * is defined in a header. The line table is not used for functions that the linker folded into one,
 * because it may describe any of them. */
static struct mt_error *find_file(struct mt_names *names, uint32_t index)
{
    const struct mt_symbol *symbol = &names->functions->symbols.items[index];
    struct mt_position position = {.file = mt_str_of(symbol->file ? symbol->file : "")};
    if (!symbol->file && !has_several_names(names, symbol->address))
        MT_TRY(mt_dwarf_entry_position(names->dwarf, symbol->address, &position));
    return mt_intern_add(&names->texts, mt_str_base_name(position.file),
                         &names->aliases[index].file);
}

static struct mt_error *set_label(struct mt_names *names, uint32_t index, bool by_file)
{
    struct alias *alias = &names->aliases[index];
    names->scratch.size = 0;
    mt_buf_add(&names->scratch, mt_intern_text(&names->texts, alias->plain));
    if (by_file)
        mt_buf_printf(&names->scratch, " (%s)", mt_intern_text(&names->texts, alias->file).data);
    else
        mt_buf_printf(&names->scratch, " (0x%" PRIx64 ")",
                      names->functions->symbols.items[index].address);
    return keep_scratch(names, &alias->label);
}

/* Labels the aliases of the chain that ends at `last`: each with its file name if no other in the
 * chain has that file name, and otherwise with its address. `uses` is an empty map for counting. */
static struct mt_error *label_by_file(struct mt_names *names, uint32_t last, struct mt_map *uses)
{
    const struct alias *aliases = names->aliases;
    for (uint32_t at = last; at; at = aliases[at - 1].namesake) {
        MT_TRY(find_file(names, at - 1));
        uint32_t file = aliases[at - 1].file;
        MT_TRY(mt_map_put(uses, file, mt_map_get(uses, file) + 1));
    }
    for (uint32_t at = last; at; at = aliases[at - 1].namesake) {
        uint32_t file = aliases[at - 1].file;
        MT_TRY(set_label(names, at - 1, file && mt_map_get(uses, file) == 1));
    }
    return NULL;
}

/* The tracer's own functions are never traced, and differ between its versions. So a program's
 * function keeps its plain name if only they share it. */
static void ignore_tracer(struct mt_names *names, uint32_t last)
{
    struct alias *only = NULL;
    for (uint32_t at = last; at; at = names->aliases[at - 1].namesake) {
        struct alias *alias = &names->aliases[at - 1];
        if (mt_str_is(mt_intern_text(&names->texts, alias->file), "ram_trace.c"))
            continue;
        if (only)
            return;
        only = alias;
    }
    if (only)
        only->label = only->plain;
}

/* Labels all the aliases that have one plain name. */
static struct mt_error *label_namesakes(struct mt_names *names, uint32_t plain)
{
    struct alias *aliases = names->aliases;
    uint32_t last = mt_map_get(&names->last_alias, plain);
    if (!aliases[last - 1].namesake) {
        aliases[last - 1].label = plain;
        return NULL;
    }
    struct mt_map uses = {0};
    struct mt_error *error = label_by_file(names, last, &uses);
    mt_map_deinit(&uses);
    ignore_tracer(names, last);
    return error;
}

static int compare_labels(const void *left, const void *right)
{
    return mt_str_compare(*(const struct mt_str *)left, *(const struct mt_str *)right);
}

struct mt_error *mt_names_get(struct mt_names *names, const struct mt_range *function,
                              struct mt_str *name)
{
    names->labels.count = 0;
    for (uint32_t i = 0; i < function->count; i++) {
        const struct alias *alias = &names->aliases[function->first + i];
        if (!alias->plain)
            continue;
        if (!alias->label)
            MT_TRY(label_namesakes(names, alias->plain));
        MT_TRY(MT_VEC_PUSH(&names->labels, mt_intern_text(&names->texts, alias->label)));
    }
    if (names->labels.count == 1) {
        *name = names->labels.items[0];
        return NULL;
    }

    MT_VEC_SORT(&names->labels, compare_labels);
    names->scratch.size = 0;
    for (size_t i = 0; i < names->labels.count && i <= MAX_JOINED_NAMES; i++) {
        mt_buf_puts(&names->scratch, i ? " | " : "");
        mt_buf_add(&names->scratch, i < MAX_JOINED_NAMES ? names->labels.items[i] : MT_STR("..."));
    }
    uint32_t joined;
    MT_TRY(keep_scratch(names, &joined));
    *name = mt_intern_text(&names->texts, joined);
    return NULL;
}

void mt_names_destroy(struct mt_names *names)
{
    if (!names)
        return;
    free(names->aliases);
    mt_intern_deinit(&names->texts);
    mt_map_deinit(&names->last_alias);
    MT_VEC_FREE(&names->labels);
    mt_buf_deinit(&names->scratch);
    free(names);
}
