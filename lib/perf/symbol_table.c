#include "perf/symbol_table.h"

#include "base/number.h"
#include "io/input.h"

/* An address this far past a symbol without a size lies in a gap between images. */
enum { LARGEST_FUNCTION_BYTES = 1024 * 1024 };

static int compare_symbols(const void *left, const void *right)
{
    const struct mt_perf_symbol *a = left, *b = right;
    if (a->address != b->address)
        return MT_COMPARE(a->address, b->address);
    return a->precedence != b->precedence ? MT_COMPARE(a->precedence, b->precedence)
                                          : mt_str_compare(b->name, a->name);
}

void mt_perf_symbol_table_sort(struct mt_perf_symbol_table *table)
{
    MT_VEC_SORT(&table->symbols, compare_symbols);
}

static struct mt_str take_word(struct mt_str *line)
{
    struct mt_str word = mt_str_take(line, mt_is_not_space);
    mt_str_take(line, mt_is_space);
    return word;
}

/* "ffffffc010081000 T name". An unprivileged reader gets 0 for every address, and Arm's $x and $d
 * only mark code and data. Of several names for one address, perf script prints the last. */
static bool parse_kallsyms(struct mt_str line, struct mt_perf_symbol *symbol)
{
    if (!mt_parse_hex(take_word(&line), &symbol->address) || !symbol->address)
        return false;
    struct mt_str type = take_word(&line);
    symbol->name = line;
    return type.size == 1 && type.data[0] && strchr("TtWw", type.data[0]) && line.size &&
           line.data[0] != '$';
}

/* "START SIZE name". Of several for one address, the last is of the newest code. */
static bool parse_jit_map(struct mt_str line, struct mt_perf_symbol *symbol)
{
    uint64_t size;
    if (!mt_parse_hex(take_word(&line), &symbol->address) ||
        !mt_parse_hex(take_word(&line), &size) || !size || size > UINT32_MAX)
        return false;
    symbol->size = (uint32_t)size;
    symbol->name = line;
    return line.size;
}

typedef bool parse_fn(struct mt_str line, struct mt_perf_symbol *symbol);

static struct mt_error *read_lines(struct mt_input *input, parse_fn *parse,
                                   struct mt_perf_symbol_table *table)
{
    for (;;) {
        struct mt_str line;
        MT_TRY(mt_input_line(input, &line));
        if (!line.data)
            return NULL;
        struct mt_perf_symbol symbol = {.precedence = (uint32_t)table->symbols.count};
        if (!parse(mt_str_trim(line), &symbol))
            continue;
        symbol.name.data = mt_arena_copy(&table->texts, symbol.name);
        MT_TRY(symbol.name.data ? MT_VEC_PUSH(&table->symbols, symbol) : mt_error_no_memory());
    }
}

static struct mt_error *read_text(struct mt_context *context, const char *path, parse_fn *parse,
                                  struct mt_perf_symbol_table *table)
{
    struct mt_input *input;
    MT_TRY(mt_input_open(context, path, &input));
    struct mt_error *error = read_lines(input, parse, table);
    mt_input_close(input);
    mt_perf_symbol_table_sort(table);
    return error;
}

struct mt_error *mt_perf_read_kallsyms(struct mt_context *context, const char *path,
                                       struct mt_perf_symbol_table *table)
{
    return read_text(context, path, parse_kallsyms, table);
}

struct mt_error *mt_perf_read_jit_map(struct mt_context *context, const char *path,
                                      struct mt_perf_symbol_table *table)
{
    return read_text(context, path, parse_jit_map, table);
}

const struct mt_perf_symbol *mt_perf_symbol_at(const struct mt_perf_symbol_table *table,
                                               uint64_t address)
{
    size_t low = 0;
    for (size_t high = table->symbols.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    const struct mt_perf_symbol *symbol = &table->symbols.items[low - 1];
    return address - symbol->address < (symbol->size ? symbol->size : LARGEST_FUNCTION_BYTES)
               ? symbol
               : NULL;
}

const struct mt_perf_symbol *mt_perf_symbol_named(const struct mt_perf_symbol_table *table,
                                                  struct mt_str name)
{
    for (size_t i = 0; i < table->symbols.count; i++)
        if (mt_str_equal(table->symbols.items[i].name, name))
            return &table->symbols.items[i];
    return NULL;
}

void mt_perf_symbol_table_deinit(struct mt_perf_symbol_table *table)
{
    MT_VEC_FREE(&table->symbols);
    mt_arena_deinit(&table->texts);
}
