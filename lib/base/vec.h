/* vec.h: typed growable arrays. A zeroed vector is empty. Growing may move the items. The macros
 * take a pointer to the vector and may evaluate it more than once. */
#ifndef MT_BASE_VEC_H
#define MT_BASE_VEC_H

#include <stddef.h>
#include <stdlib.h>

#include "base/error.h"

#define MT_VEC(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* These implement the macros below. `items` is the address of the vector's pointer. */
struct mt_error *mt_vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
struct mt_error *mt_vec_extend(void *items, size_t *count, size_t *capacity, size_t wanted,
                               size_t item_size);
struct mt_error *mt_vec_copy(void *items, size_t *count, size_t *capacity, const void *from,
                             size_t from_count, size_t item_size);

/* MT_VEC_RESERVE, MT_VEC_PUSH and MT_VEC_COVER evaluate to an error, or NULL on success. */
#define MT_VEC_RESERVE(vec, wanted)                                                                \
    ((wanted) <= (vec)->capacity                                                                   \
         ? NULL                                                                                    \
         : mt_vec_grow(&(vec)->items, &(vec)->capacity, (wanted), sizeof *(vec)->items))

#define MT_VEC_PUSH(vec, ...)                                                                      \
    (MT_VEC_RESERVE(vec, (vec)->count + 1)                                                         \
         ? mt_error_no_memory()                                                                    \
         : ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, (struct mt_error *)NULL))

/* Appends zeroed items until `index` is a valid one. */
#define MT_VEC_COVER(vec, index)                                                                   \
    ((size_t)(index) < (vec)->count                                                                \
         ? NULL                                                                                    \
         : mt_vec_extend(&(vec)->items, &(vec)->count, &(vec)->capacity, (size_t)(index) + 1,      \
                         sizeof *(vec)->items))

/* Replaces the items with a bytewise copy of another vector's, and evaluates to an error. */
#define MT_VEC_COPY(vec, from)                                                                     \
    mt_vec_copy(&(vec)->items, &(vec)->count, &(vec)->capacity, (from)->items, (from)->count,      \
                sizeof *(vec)->items)

#define MT_VEC_LAST(vec) (&(vec)->items[(vec)->count - 1])

#define MT_VEC_SORT(vec, compare)                                                                  \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

#define MT_VEC_FREE(vec)                                                                           \
    (free((void *)(vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#endif
