#include "event/heap.h"

#include "base/list.h"
#include "base/number.h"

bool mt_is_allocator(const char *name)
{
    /* The "alloc" in other places of a name says too little: alloc_frame() may be the leak. */
    static const char *const patterns[] = {
        "*[Aa]lloc",
        "*[Aa]lloc.*",
        "*[Aa]lloc(*",
        "*[Mm]alloc*",
        "*[Cc]alloc*",
        "*[Rr]ealloc*",
        "*[Aa]lloc_r",
        "*[Aa]lloc_align*",
        "*AllocAlign",
        "*memalign*",
        "*strdup*",
        "*strndup*",
        "operator new*",
        "_tx*_allocate",
        "ram_trace_*",
        "*alloc_helper*",
        "*allocator<*>::allocate(*",
        /* These kernel functions allocate a task or an object for their caller. */
        "xQueueGenericCreate*",
        "xQueueCreate*",
        "xTaskCreate*",
        "prvCreateTask*",
        "xTimerCreate*",
        "xEventGroupCreate*",
        "xStreamBufferGenericCreate*",
        "os[A-Z]*New",
        "rt_object_allocate",
        "rt_*_create",
        "LOS_*Create",
        "LOS_TaskCreateOnly",
    };
    for (size_t i = 0; i < MT_COUNT(patterns); i++)
        if (mt_name_matches(patterns[i], name))
            return true;
    return false;
}

struct mt_error *mt_heap_add(struct mt_heap *heap, struct mt_block block)
{
    block.number = heap->allocations++;
    MT_TRY(MT_VEC_PUSH(&heap->blocks, block));
    heap->bytes += block.size;
    return mt_map_put(&heap->by_address, block.address, (uint32_t)heap->blocks.count);
}

static void note_place(struct mt_heap *heap, size_t index)
{
    mt_map_slot(&heap->by_address, heap->blocks.items[index].address)->value = (uint32_t)index + 1;
}

bool mt_heap_remove(struct mt_heap *heap, uint32_t address, struct mt_block *block)
{
    size_t number = mt_map_get(&heap->by_address, address);
    if (!number)
        return false;
    *block = heap->blocks.items[number - 1];
    heap->blocks.items[number - 1] = heap->blocks.items[--heap->blocks.count];
    note_place(heap, number - 1);
    mt_map_remove(&heap->by_address, address);
    heap->bytes -= block->size;
    return true;
}

static int compare_newest_first(const void *left, const void *right)
{
    return MT_COMPARE(((const struct mt_block *)right)->number,
                      ((const struct mt_block *)left)->number);
}

void mt_heap_sort(struct mt_heap *heap)
{
    MT_VEC_SORT(&heap->blocks, compare_newest_first);
    for (size_t i = 0; i < heap->blocks.count; i++)
        note_place(heap, i);
}

void mt_heap_deinit(struct mt_heap *heap)
{
    MT_VEC_FREE(&heap->blocks);
    mt_map_deinit(&heap->by_address);
}
