/* tables.h: the kernel's tables of symbols, constant strings and thread names. A zeroed struct is
 * empty. Private to lib/registry. */
#ifndef MT_REGISTRY_TABLES_H
#define MT_REGISTRY_TABLES_H

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

struct mt_kernel_symbol {
    uint64_t address;
    struct mt_str name;
    size_t order; /* its position in kallsyms */
};

struct mt_tables {
    struct mt_arena arena;
    MT_VEC(struct mt_kernel_symbol) symbols; /* by address */
    MT_VEC(struct mt_str) texts;
    struct mt_map strings; /* these two map an address or a pid to an index into `texts` plus 1 */
    struct mt_map tasks;
};

/* Each of these copies the entries of one kernel file, and skips the lines that it cannot read. */
struct mt_error *mt_tables_add_printk_formats(struct mt_tables *tables, struct mt_str text);
struct mt_error *mt_tables_add_kallsyms(struct mt_tables *tables, struct mt_str text);
struct mt_error *mt_tables_add_cmdlines(struct mt_tables *tables, struct mt_str text);

/* Adds the entries that only `other` has. Their texts stay in `other`. */
struct mt_error *mt_tables_borrow(struct mt_tables *tables, const struct mt_tables *other);

/* Returns the symbol that contains the address, or NULL. */
const struct mt_kernel_symbol *mt_tables_symbol(const struct mt_tables *tables, uint64_t address);

/* Returns the string at a kernel address. Its data is NULL if printk_formats does not list it. */
struct mt_str mt_tables_string(const struct mt_tables *tables, uint64_t address);

/* Returns a thread's name, or an empty string if it is unknown. */
struct mt_str mt_tables_task(const struct mt_tables *tables, int64_t pid);

void mt_tables_deinit(struct mt_tables *tables);

#endif
