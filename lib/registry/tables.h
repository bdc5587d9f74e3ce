/* tables.h: what addresses and thread IDs stand for. Zeroed tables are empty.
 * Private to lib/registry. */
#ifndef MT_REGISTRY_TABLES_H
#define MT_REGISTRY_TABLES_H

#include "base/map.h"
#include "registry/registry.h"

struct mt_kernel_symbol {
    uint64_t address;
    struct mt_str name;
    size_t order;
};

struct mt_tables {
    struct mt_arena arena;
    MT_VEC(struct mt_kernel_symbol) symbols; /* by address */
    MT_VEC(struct mt_str) texts;
    struct mt_map strings; /* these two give an index into `texts`, plus 1 */
    struct mt_map tasks;
};

struct mt_error *mt_tables_add(struct mt_tables *tables, enum mt_registry_table table,
                               struct mt_str text);

/* The symbol that holds the address, or NULL. */
const struct mt_kernel_symbol *mt_tables_symbol(const struct mt_tables *tables, uint64_t address);

/* The data is NULL if the table has no such string. */
struct mt_str mt_tables_string(const struct mt_tables *tables, uint64_t address);

/* Empty if unknown. */
struct mt_str mt_tables_task(const struct mt_tables *tables, int64_t pid);

void mt_tables_deinit(struct mt_tables *tables);

#endif
