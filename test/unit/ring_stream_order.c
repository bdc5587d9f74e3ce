/* Tests the window in which the blocks of a stream are put in order. */
#include "ring/stream_order.h"
#include "unit.h"

enum { WINDOW = 4, BLOCK_BYTES = 16 };

struct run {
    struct mt_stream_order order;
    struct mt_buf taken; /* the low bytes of the numbers, with "-N" for N that were given up */
};

static void take_held(struct run *run, bool ending)
{
    struct mt_ring_block block;
    for (uint32_t missed; mt_stream_order_take(&run->order, ending, &block, &missed);) {
        if (missed)
            mt_buf_printf(&run->taken, "-%u ", missed);
        mt_buf_printf(&run->taken, "%u ", block.number & 0xFF);
    }
}

/* `content` stands in for the CRC, which has been checked by the time that a block is ordered. */
static enum mt_stream_fit arrive(struct run *run, uint32_t number, char content)
{
    char bytes[BLOCK_BYTES] = {BLOCK_BYTES, 0x21};
    for (unsigned i = 0; i < 5; i++)
        bytes[5 + i] = (char)((number >> 7 * i & 0x7F) | (i < 4 ? 0x80 : 0));
    bytes[BLOCK_BYTES - 1] = content;
    struct mt_ring_block block;
    ck_assert(mt_ring_block_read((struct mt_str){bytes, sizeof bytes}, &block));
    enum mt_stream_fit fit = mt_stream_order_fit(&run->order, &block);
    if (fit == MT_STREAM_DUE) {
        mt_stream_order_pass(&run->order, &block);
        mt_buf_printf(&run->taken, "%u ", number & 0xFF);
    } else if (fit == MT_STREAM_EARLY) {
        assert_ok(mt_stream_order_hold(&run->order, &block));
    }
    take_held(run, false);
    return fit;
}

static void finish(struct run *run, const char *expected)
{
    take_held(run, true);
    assert_text(mt_buf_str(&run->taken), expected);
    mt_buf_deinit(&run->taken);
    MT_VEC_FREE(&run->order.held);
}

UNIT_TEST(a_block_may_be_overtaken_by_as_many_as_the_window_holds)
{
    struct run run = {.order.window = WINDOW};
    const uint32_t numbers[] = {2, 4, 1, 3, 0, 6, 7, 8, 9, 10};
    for (size_t i = 0; i < MT_COUNT(numbers); i++)
        arrive(&run, numbers[i], 'a');
    ck_assert_int_eq(arrive(&run, 5, 'a'), MT_STREAM_LATE);
    arrive(&run, 14, 'a');
    finish(&run, "0 1 2 3 4 -1 6 7 8 9 10 -3 14 ");
}

UNIT_TEST(a_repeat_is_told_from_another_block_with_the_same_number)
{
    struct run run = {.order.window = WINDOW};
    for (uint32_t number = 0; number <= 2; number += 2) {
        arrive(&run, number, 'a');
        ck_assert_int_eq(arrive(&run, number, 'a'), MT_STREAM_REPEATED);
        ck_assert_int_eq(arrive(&run, number, 'b'), MT_STREAM_FOREIGN);
    }
    finish(&run, "0 -1 2 ");
}

UNIT_TEST(the_numbers_wrap_at_32_bits)
{
    struct run run = {.order.window = WINDOW};
    const uint32_t numbers[] = {UINT32_MAX - 1, 1, 0, UINT32_MAX};
    for (size_t i = 0; i < MT_COUNT(numbers); i++)
        arrive(&run, numbers[i], 'a');
    ck_assert_int_eq(arrive(&run, UINT32_MAX, 'a'), MT_STREAM_REPEATED);
    ck_assert_int_eq(arrive(&run, UINT32_MAX - 5000, 'a'), MT_STREAM_FOREIGN);
    finish(&run, "254 255 0 1 ");
}
