/* text_index.h: a multimap from text to pointers. A zeroed index is empty. One index can hold
 * several independent tables, which the caller numbers. */
#ifndef MT_BASE_TEXT_INDEX_H
#define MT_BASE_TEXT_INDEX_H

#include "base/intern.h"

struct mt_indexed {
    void *item;
    uint32_t next; /* 1 + the index of the next link with this text, or 0 */
    uint32_t last; /* in the first link of a chain: 1 + the index of its last link */
};

struct mt_text_index {
    struct mt_intern texts;
    struct mt_map first;
    MT_VEC(struct mt_indexed) links;
};

/* Adds an item, which must not be NULL, under a copy of the text. Does nothing for empty text. */
struct mt_error *mt_text_index_add(struct mt_text_index *index, uint32_t table, struct mt_str text,
                                   void *item);

struct mt_text_matches {
    const struct mt_text_index *index;
    uint32_t next;
};

struct mt_text_matches mt_text_index_find(const struct mt_text_index *index, uint32_t table,
                                          struct mt_str text);

/* Returns the items in the order in which they were added, and then NULL. */
void *mt_text_matches_next(struct mt_text_matches *matches);

/* Leaves an empty index. */
void mt_text_index_deinit(struct mt_text_index *index);

#endif
