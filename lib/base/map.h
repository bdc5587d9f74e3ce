/* map.h: a hash map from 64-bit keys to nonzero 32-bit values, usually indexes into a vector.
 * A zeroed map is empty. */
#ifndef MT_BASE_MAP_H
#define MT_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct mt_map_slot {
    uint64_t key;
    uint32_t value; /* 0 marks a free slot */
};

struct mt_map {
    struct mt_map_slot *slots;
    size_t mask;
    size_t count;
};

static inline uint64_t mt_map_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint64_t mt_hash_mix(uint64_t key)
{
    key = (key ^ key >> 32) * 0x9E3779B97F4A7C15U;
    return key ^ key >> 29;
}

/* Returns the slot that holds the key, or the free slot where it would go. The map must have
 * allocated its slots. */
static inline struct mt_map_slot *mt_map_slot(const struct mt_map *map, uint64_t key)
{
    size_t at = mt_hash_mix(key) & map->mask;
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & map->mask;
    return &map->slots[at];
}

/* Returns the key's value, or 0 if the key is absent. */
static inline uint32_t mt_map_get(const struct mt_map *map, uint64_t key)
{
    return map->slots ? mt_map_slot(map, key)->value : 0;
}

struct mt_error *mt_map_put(struct mt_map *map, uint64_t key, uint32_t value);
void mt_map_remove(struct mt_map *map, uint64_t key);

/* These treat the values as counts. An absent key has the count 0. */
struct mt_error *mt_map_count_up(struct mt_map *map, uint64_t key);
void mt_map_count_down(struct mt_map *map, uint64_t key);

/* Frees the slots, and leaves an empty map that can be used again. */
/* Puts all entries of another map. */
struct mt_error *mt_map_copy(struct mt_map *map, const struct mt_map *from);

void mt_map_deinit(struct mt_map *map);

#endif
