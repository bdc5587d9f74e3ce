/* helpers.h: the kernel's functions and constants that `print fmt` refers to.
 * Private to lib/registry. */
#ifndef MT_REGISTRY_HELPERS_H
#define MT_REGISTRY_HELPERS_H

#include "registry/expression.h"

/* A function sets `result`, or appends to `text`. */
struct mt_call {
    struct mt_machine *machine;
    struct mt_value operands[MT_MAX_OPERANDS];
    const struct mt_named_value *names;
    struct mt_buf *text;
    struct mt_value result;
};

struct mt_helper {
    const char *name;
    bool (*run)(struct mt_call *call); /* NULL gives the first operand as it is */
    uint8_t operand_count;             /* further ones are ignored */
    uint8_t result_size;               /* of an unsigned integer; 0 for a text */
    bool takes_member;                 /* by its bare name */
};

/* NULL if we do not have it. */
const struct mt_helper *mt_helper_find(struct mt_str name);

bool mt_helper_constant(struct mt_str name, uint64_t *value);

/* Appends "{0x1,0x2}". */
void mt_helper_put_array(struct mt_buf *out, struct mt_str bytes, unsigned item_size);

#endif
