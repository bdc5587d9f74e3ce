/* types.h: turns the DIEs of types into the model's types. Each is read once. */
#ifndef MT_DEBUG_TYPES_H
#define MT_DEBUG_TYPES_H

#include "debug/die.h"
#include "debug/name_index.h"

/* The caller sets the first two members, which are borrowed, and zeroes the rest. */
struct mt_types {
    struct mt_dies *dies;
    struct mt_name_index *names;
    struct mt_map by_key; /* 1 + an index of `all` */
    MT_VEC(const struct mt_type *) all;
    unsigned depth;
};

/* Gives the type that a DIE describes, or NULL for void. A damaged type is MT_TYPE_UNKNOWN. */
struct mt_error *mt_types_get(struct mt_types *types, uint64_t key, const struct mt_type **type);

/* The same for the type of a variable or a member, which is never NULL. */
struct mt_error *mt_types_get_object(struct mt_types *types, uint64_t key,
                                     const struct mt_type **type);

/* Finds a complete type by its name, or sets *type to NULL. */
struct mt_error *mt_types_find(struct mt_types *types, struct mt_str name,
                               const struct mt_type **type);

void mt_types_deinit(struct mt_types *types);

#endif
