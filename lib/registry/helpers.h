/* helpers.h: the kernel's functions and constants that `print fmt` refers to.
 * Private to lib/registry. */
#ifndef MT_REGISTRY_HELPERS_H
#define MT_REGISTRY_HELPERS_H

#include "registry/environment.h"
#include "registry/value.h"

enum { MT_MAX_OPERANDS = 3 };

/* One { value, "name" } entry of __print_flags or __print_symbolic. */
struct mt_named_value {
    uint64_t value;
    struct mt_str name;
    struct mt_named_value *next;
};

/* One call of a helper, which either sets `result` or appends to `text`. */
struct mt_call {
    struct mt_environment *env;
    struct mt_value operands[MT_MAX_OPERANDS];
    const struct mt_named_value *names;
    struct mt_buf *text;
    struct mt_value result;
};

/* `run` returns false if the operands are not valid. */
struct mt_helper {
    const char *name;
    bool (*run)(struct mt_call *call); /* if NULL, the result is the first operand */
    uint8_t operand_count;             /* further operands are ignored */
    uint8_t result_size;               /* of an unsigned integer, or 0 for a string */
    bool takes_member;                 /* the operand is a member's name, without REC-> */
};

/* Returns the helper of that name, or NULL if it is not implemented. */
const struct mt_helper *mt_helper_find(struct mt_str name);

/* Tells whether the helper is known to read nothing but its operands and names. */
bool mt_helper_is_pure(const struct mt_helper *helper);

/* Looks up one of the kernel's named constants. Returns false if it is unknown. */
bool mt_helper_constant(struct mt_str name, uint64_t *value);

/* Appends an array as __print_array does, as in "{0x1,0x2}". Items have 1 to 8 bytes. */
void mt_helper_put_array(struct mt_buf *out, struct mt_str bytes, unsigned item_size);

#endif
