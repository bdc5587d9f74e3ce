/* heap.h: the blocks of a heap that are in use. The pairing keeps one for each source. */
#ifndef MT_EVENT_HEAP_H
#define MT_EVENT_HEAP_H

#include "base/map.h"
#include "base/vec.h"
#include "event/event.h"

struct mt_block {
    struct mt_span life;
    uint64_t number; /* in the order of allocation */
    uint32_t address;
    uint32_t size;
};

/* A zeroed heap is empty. */
struct mt_heap {
    MT_VEC(struct mt_block) blocks;
    struct mt_map by_address; /* to index + 1 */
    uint64_t allocations;
    int64_t bytes;
};

/* Tells whether a function only allocates on behalf of its caller, as malloc() does. */
bool mt_is_allocator(const char *name);

/* No block may be at that address. */
struct mt_error *mt_heap_add(struct mt_heap *heap, struct mt_block block);

/* Takes the block at this address out of the heap. Returns false if there is none. */
bool mt_heap_remove(struct mt_heap *heap, uint32_t address, struct mt_block *block);

/* Sorts the blocks so that the oldest is last, and stays so while the last ones are removed. */
void mt_heap_sort(struct mt_heap *heap);

void mt_heap_deinit(struct mt_heap *heap);

#endif
