#include "base/vec.h"

#include <assert.h>
#include <stdint.h>
#include <string.h>

struct mt_error *mt_vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted > SIZE_MAX / 2 / item_size)
        return mt_error_no_memory();
    size_t grown = *capacity + *capacity / 2 + 4;
    if (grown < wanted)
        grown = wanted;

    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = realloc(memory, grown * item_size);
    if (!memory)
        return mt_error_no_memory();
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return NULL;
}

struct mt_error *mt_vec_extend(void *items, size_t *count, size_t *capacity, size_t wanted,
                               size_t item_size)
{
    assert(wanted >= *count);
    if (wanted > *capacity)
        MT_TRY(mt_vec_grow(items, capacity, wanted, item_size));
    char *memory;
    memcpy(&memory, items, sizeof memory);
    memset(memory + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return NULL;
}

struct mt_error *mt_vec_copy(void *items, size_t *count, size_t *capacity, const void *from,
                             size_t from_count, size_t item_size)
{
    *count = 0;
    if (!from_count)
        return NULL;
    MT_TRY(mt_vec_extend(items, count, capacity, from_count, item_size));
    void *to;
    memcpy((void *)&to, items, sizeof to);
    memcpy(to, from, from_count * item_size);
    return NULL;
}
