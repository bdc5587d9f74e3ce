#include "base/text_index.h"

#include <assert.h>

struct mt_error *mt_text_index_add(struct mt_text_index *index, uint32_t table, struct mt_str text,
                                   void *item)
{
    assert(item);
    if (!text.size)
        return NULL;
    uint32_t number;
    MT_TRY(mt_intern_add(&index->texts, text, &number));
    uint32_t added = (uint32_t)index->links.count + 1;
    MT_TRY(MT_VEC_PUSH(&index->links, (struct mt_indexed){item, 0, added}));
    uint32_t first = mt_map_get(&index->first, mt_map_key(table, number));
    if (!first)
        return mt_map_put(&index->first, mt_map_key(table, number), added);
    struct mt_indexed *links = index->links.items;
    links[links[first - 1].last - 1].next = added;
    links[first - 1].last = added;
    return NULL;
}

struct mt_text_matches mt_text_index_find(const struct mt_text_index *index, uint32_t table,
                                          struct mt_str text)
{
    uint64_t key = mt_map_key(table, mt_intern_find(&index->texts, text));
    return (struct mt_text_matches){index, mt_map_get(&index->first, key)};
}

void *mt_text_matches_next(struct mt_text_matches *matches)
{
    if (!matches->next)
        return NULL;
    const struct mt_indexed *link = &matches->index->links.items[matches->next - 1];
    matches->next = link->next;
    return link->item;
}

void mt_text_index_deinit(struct mt_text_index *index)
{
    mt_intern_deinit(&index->texts);
    mt_map_deinit(&index->first);
    MT_VEC_FREE(&index->links);
    *index = (struct mt_text_index){0};
}
