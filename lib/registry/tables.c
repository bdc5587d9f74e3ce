#include "registry/tables.h"

#include "base/number.h"
#include "registry/lexer.h"

/* kallsyms has no sizes. An address this far past a symbol lies in a gap between images. */
enum { LARGEST_SYMBOL_BYTES = 1024 * 1024 };

static struct mt_error *add_text(struct mt_tables *tables, struct mt_map *map, uint64_t key,
                                 struct mt_str text)
{
    if (!text.data)
        return mt_error_no_memory();
    MT_TRY(MT_VEC_PUSH(&tables->texts, text));
    return mt_map_put(map, key, (uint32_t)tables->texts.count);
}

/* Reads a line such as: 0xffffffc010a01234 : "text\n" */
static struct mt_error *add_string(struct mt_tables *tables, struct mt_str line)
{
    uint64_t address;
    if (!mt_parse_hex(mt_str_trim(mt_str_split(&line, ':')), &address))
        return NULL;
    line = mt_str_trim(line);
    if (!mt_str_starts(line, "\""))
        return NULL;
    return add_text(tables, &tables->strings, address, mt_lexer_unquote(line, &tables->arena));
}

/* Reads a line such as "ffffffc010081000 T name [module]". An address of 0 is skipped, because the
 * kernel shows every address as 0 to an unprivileged reader. */
static struct mt_error *add_symbol(struct mt_tables *tables, struct mt_str line)
{
    struct mt_kernel_symbol symbol = {.order = tables->symbols.count};
    if (!mt_parse_hex(mt_str_take(&line, mt_is_not_space), &symbol.address) || !symbol.address)
        return NULL;
    mt_str_take(&line, mt_is_space);
    struct mt_str type = mt_str_take(&line, mt_is_not_space);
    mt_str_take(&line, mt_is_space);
    struct mt_str name = mt_str_take(&line, mt_is_not_space);
    /* Absolute symbols are not addresses, and ARM's $x and $d only mark code and data. */
    if (!name.size || name.data[0] == '$' || mt_str_is(type, "A") || mt_str_is(type, "a"))
        return NULL;
    symbol.name = (struct mt_str){mt_arena_copy(&tables->arena, name), name.size};
    return symbol.name.data ? MT_VEC_PUSH(&tables->symbols, symbol) : mt_error_no_memory();
}

static struct mt_error *add_task(struct mt_tables *tables, struct mt_str line)
{
    int64_t pid;
    mt_str_take(&line, mt_is_space);
    if (!mt_take_int(&line, &pid) || !mt_str_eat(&line, " "))
        return NULL;
    line = mt_str_take(&line, mt_is_within_line);
    struct mt_str name = {mt_arena_copy(&tables->arena, line), line.size};
    return add_text(tables, &tables->tasks, (uint64_t)pid, name);
}

/* The kernel shows the first of several names for one address. That name sorts last, which is where
 * mt_tables_symbol() looks. */
static int compare_symbols(const void *left, const void *right)
{
    const struct mt_kernel_symbol *a = left, *b = right;
    return a->address != b->address ? MT_COMPARE(a->address, b->address)
                                    : MT_COMPARE(b->order, a->order);
}

struct mt_error *mt_tables_add_printk_formats(struct mt_tables *tables, struct mt_str text)
{
    while (text.size)
        MT_TRY(add_string(tables, mt_str_split(&text, '\n')));
    return NULL;
}

struct mt_error *mt_tables_add_kallsyms(struct mt_tables *tables, struct mt_str text)
{
    while (text.size)
        MT_TRY(add_symbol(tables, mt_str_split(&text, '\n')));
    MT_VEC_SORT(&tables->symbols, compare_symbols);
    return NULL;
}

struct mt_error *mt_tables_add_cmdlines(struct mt_tables *tables, struct mt_str text)
{
    while (text.size)
        MT_TRY(add_task(tables, mt_str_split(&text, '\n')));
    return NULL;
}

const struct mt_kernel_symbol *mt_tables_symbol(const struct mt_tables *tables, uint64_t address)
{
    size_t low = 0, high = tables->symbols.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (tables->symbols.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    const struct mt_kernel_symbol *symbol = &tables->symbols.items[low - 1];
    uint64_t reach = low < tables->symbols.count ? LARGEST_SYMBOL_BYTES : 1;
    return address - symbol->address < reach ? symbol : NULL;
}

struct mt_str mt_tables_string(const struct mt_tables *tables, uint64_t address)
{
    uint32_t number = mt_map_get(&tables->strings, address);
    return number ? tables->texts.items[number - 1] : (struct mt_str){0};
}

static struct mt_error *borrow_texts(struct mt_tables *tables, struct mt_map *map,
                                     const struct mt_tables *other, const struct mt_map *from)
{
    for (size_t i = 0; from->slots && i <= from->mask; i++) {
        const struct mt_map_slot *slot = &from->slots[i];
        if (slot->value && !mt_map_get(map, slot->key))
            MT_TRY(add_text(tables, map, slot->key, other->texts.items[slot->value - 1]));
    }
    return NULL;
}

struct mt_error *mt_tables_borrow(struct mt_tables *tables, const struct mt_tables *other)
{
    if (!tables->symbols.count)
        MT_TRY(MT_VEC_COPY(&tables->symbols, &other->symbols));
    MT_TRY(borrow_texts(tables, &tables->strings, other, &other->strings));
    return borrow_texts(tables, &tables->tasks, other, &other->tasks);
}

struct mt_str mt_tables_task(const struct mt_tables *tables, int64_t pid)
{
    uint32_t number = mt_map_get(&tables->tasks, (uint64_t)pid);
    return number ? tables->texts.items[number - 1] : MT_STR("");
}

void mt_tables_deinit(struct mt_tables *tables)
{
    mt_arena_deinit(&tables->arena);
    MT_VEC_FREE(&tables->symbols);
    MT_VEC_FREE(&tables->texts);
    mt_map_deinit(&tables->strings);
    mt_map_deinit(&tables->tasks);
}
