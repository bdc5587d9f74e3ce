#include "event/heap.h"
#include "unit.h"

enum { ADDRESSES = 40 };

UNIT_TEST(the_heap_agrees_with_a_plain_table_and_gives_its_oldest_block_first)
{
    struct mt_heap heap = {0};
    uint32_t sizes[ADDRESSES] = {0};
    int64_t bytes = 0;
    struct mt_block block;
    for (uint32_t step = 0, seed = 1; step < 5000; step++) {
        uint32_t address = next_random(&seed) % ADDRESSES;
        ck_assert_int_eq(mt_heap_remove(&heap, address, &block), sizes[address] != 0);
        if (sizes[address]) {
            ck_assert_uint_eq(block.size, sizes[address]);
            bytes -= sizes[address];
            sizes[address] = 0;
        } else {
            sizes[address] = step + 1;
            bytes += sizes[address];
            assert_ok(mt_heap_add(&heap, (struct mt_block){.address = address, .size = step + 1}));
        }
        ck_assert_int_eq(heap.bytes, bytes);
    }
    mt_heap_sort(&heap);
    for (uint32_t previous = 0; heap.blocks.count; previous = block.size) {
        ck_assert(mt_heap_remove(&heap, MT_VEC_LAST(&heap.blocks)->address, &block));
        ck_assert_uint_gt(block.size, previous);
    }
    ck_assert_int_eq(heap.bytes, 0);
    mt_heap_deinit(&heap);
}

UNIT_TEST(allocators_are_told_from_their_users)
{
    static const char *const allocators[] = {"malloc",
                                             "_malloc_r",
                                             "pvPortMalloc",
                                             "rt_calloc",
                                             "k_heap_alloc",
                                             "LOS_MemAlloc",
                                             "_tx_byte_allocate",
                                             "operator new(unsigned int)",
                                             "strdup",
                                             "xQueueGenericCreate",
                                             "prvCreateTask",
                                             "rt_mutex_create",
                                             "osThreadNew",
                                             "pool_alloc.constprop.0"};
    static const char *const users[] = {"parse", "alloc_frame", "leaky_allocator", "local_clock",
                                        "vCreateTasks"};
    for (size_t i = 0; i < sizeof allocators / sizeof *allocators; i++)
        ck_assert_msg(mt_is_allocator(allocators[i]), "%s", allocators[i]);
    for (size_t i = 0; i < sizeof users / sizeof *users; i++)
        ck_assert_msg(!mt_is_allocator(users[i]), "%s", users[i]);
}
