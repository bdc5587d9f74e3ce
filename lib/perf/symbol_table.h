/* symbol_table.h: function names by address, from a list that is not in an ELF file. A zeroed table
 * is empty. Add the symbols, sort once, and then look up. */
#ifndef MT_PERF_SYMBOL_TABLE_H
#define MT_PERF_SYMBOL_TABLE_H

#include "base/arena.h"
#include "base/context.h"
#include "base/str.h"

struct mt_perf_symbol {
    uint64_t address;
    struct mt_str name;  /* it may be mangled; in kallsyms, "\t[module]" follows a module's */
    uint32_t size;       /* 0 if it reaches to the next symbol */
    uint32_t precedence; /* of several at one address, the highest is used */
};

struct mt_perf_symbol_table {
    MT_VEC(struct mt_perf_symbol) symbols;
    struct mt_arena texts; /* the names that were read from a text file */
};

void mt_perf_symbol_table_sort(struct mt_perf_symbol_table *table);

/* Each fills and sorts the table from a text file, and skips the lines that it cannot read. The
 * first reads a copy of /proc/kallsyms. The second reads the perf-PID.map of a JIT compiler. */
struct mt_error *mt_perf_read_kallsyms(struct mt_context *context, const char *path,
                                       struct mt_perf_symbol_table *table);
struct mt_error *mt_perf_read_jit_map(struct mt_context *context, const char *path,
                                      struct mt_perf_symbol_table *table);

/* Returns the symbol that holds an address, or NULL. */
const struct mt_perf_symbol *mt_perf_symbol_at(const struct mt_perf_symbol_table *table,
                                               uint64_t address);

/* Returns the first symbol of this name, or NULL. It looks through the whole table. */
const struct mt_perf_symbol *mt_perf_symbol_named(const struct mt_perf_symbol_table *table,
                                                  struct mt_str name);

void mt_perf_symbol_table_deinit(struct mt_perf_symbol_table *table);

#endif
