#include "base/map.h"

#include <assert.h>
#include <stdlib.h>

static struct mt_error *grow(struct mt_map *map)
{
    size_t size = map->slots ? (map->mask + 1) * 2 : 16;
    struct mt_map grown = {calloc(size, sizeof *grown.slots), size - 1, map->count};
    if (!grown.slots)
        return mt_error_no_memory();
    for (size_t i = 0; map->slots && i <= map->mask; i++)
        if (map->slots[i].value)
            *mt_map_slot(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
    return NULL;
}

struct mt_error *mt_map_put(struct mt_map *map, uint64_t key, uint32_t value)
{
    if (!map->slots || map->count * 2 >= map->mask)
        MT_TRY(grow(map));
    assert(map->slots);
    struct mt_map_slot *slot = mt_map_slot(map, key);
    map->count += !slot->value;
    *slot = (struct mt_map_slot){key, value};
    return NULL;
}

void mt_map_remove(struct mt_map *map, uint64_t key)
{
    if (!mt_map_get(map, key))
        return;
    /* Later entries of the run move back into the hole unless that would put them before the
     * slot where their search starts. So no tombstones are needed. */
    size_t hole = (size_t)(mt_map_slot(map, key) - map->slots);
    for (size_t at = (hole + 1) & map->mask; map->slots[at].value; at = (at + 1) & map->mask) {
        size_t home = mt_hash_mix(map->slots[at].key) & map->mask;
        if (((at - home) & map->mask) >= ((at - hole) & map->mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
}

struct mt_error *mt_map_count_up(struct mt_map *map, uint64_t key)
{
    return mt_map_put(map, key, mt_map_get(map, key) + 1);
}

void mt_map_count_down(struct mt_map *map, uint64_t key)
{
    if (mt_map_get(map, key) > 1)
        mt_map_slot(map, key)->value--;
    else
        mt_map_remove(map, key);
}

struct mt_error *mt_map_copy(struct mt_map *map, const struct mt_map *from)
{
    for (size_t i = 0; from->count && i <= from->mask; i++)
        if (from->slots[i].value)
            MT_TRY(mt_map_put(map, from->slots[i].key, from->slots[i].value));
    return NULL;
}

void mt_map_deinit(struct mt_map *map)
{
    free(map->slots);
    *map = (struct mt_map){0};
}
