/* location_list.h: finds the expression for an address in .debug_loc or .debug_loclists. libdwarf
 * 20210528 crashes on a damaged list, and frees memory twice on a damaged header, so it is not
 * given these sections. */
#ifndef MT_DEBUG_LOCATION_LIST_H
#define MT_DEBUG_LOCATION_LIST_H

#include "debug/expressions.h"

struct mt_location_list {
    uint64_t place; /* an offset in the section, or an index into the unit's table of offsets */
    bool is_indexed;
    uint64_t table;        /* the unit's DW_AT_loclists_base */
    uint64_t base_address; /* the unit's DW_AT_low_pc */
};

/* Returns nothing if no entry holds the address. A damaged list also counts as a fault. */
struct mt_str mt_location_list_find(const struct mt_expression_source *source,
                                    const struct mt_location_list *list, uint64_t address);

#endif
