#include "ring/stream_order.h"

#include "base/cursor.h"

/* Never returns 0. */
static uint32_t crc_of(struct mt_str bytes)
{
    struct mt_cursor cursor = mt_cursor_at(bytes, bytes.size - 4);
    return mt_cursor_u32(&cursor) | 1;
}

void mt_held_block_set(struct mt_held_block *held, const struct mt_ring_block *block)
{
    held->number = block->number;
    held->repaired = block->repaired;
    memcpy(held->bytes, block->bytes.data, block->bytes.size);
}

struct mt_ring_block mt_held_block_get(const struct mt_held_block *held)
{
    struct mt_ring_block block;
    mt_ring_block_read((struct mt_str){held->bytes, (unsigned char)held->bytes[0]}, &block);
    block.repaired = held->repaired;
    return block;
}

enum mt_stream_fit mt_stream_order_fit(struct mt_stream_order *order,
                                       const struct mt_ring_block *block)
{
    if (!order->started) /* Near the start, the first blocks may still come. */
        order->next = block->number <= order->window ? 0 : block->number;
    order->started = true;
    uint32_t behind = order->next - block->number;
    if (!behind)
        return MT_STREAM_DUE;
    if (behind <= MT_STREAM_REMEMBERED) {
        uint32_t crc = order->crcs[block->number % MT_STREAM_REMEMBERED];
        if (behind > order->passed || !crc)
            return behind > order->passed + order->window ? MT_STREAM_FOREIGN : MT_STREAM_LATE;
        return crc == crc_of(block->bytes) ? MT_STREAM_REPEATED : MT_STREAM_FOREIGN;
    }
    if (behind <= INT32_MAX)
        return MT_STREAM_FOREIGN;
    for (size_t i = 0; i < order->held.count; i++)
        if (order->held.items[i].number == block->number)
            return mt_str_equal(mt_held_block_get(&order->held.items[i]).bytes, block->bytes)
                       ? MT_STREAM_REPEATED
                       : MT_STREAM_FOREIGN;
    return MT_STREAM_EARLY;
}

void mt_stream_order_pass(struct mt_stream_order *order, const struct mt_ring_block *block)
{
    order->crcs[order->next++ % MT_STREAM_REMEMBERED] = crc_of(block->bytes);
    order->passed++;
}

struct mt_error *mt_stream_order_hold(struct mt_stream_order *order,
                                      const struct mt_ring_block *block)
{
    size_t at = order->held.count;
    MT_TRY(MT_VEC_COVER(&order->held, at));
    struct mt_held_block *held = order->held.items;
    for (; at && held[at - 1].number - order->next < block->number - order->next; at--)
        held[at] = held[at - 1];
    mt_held_block_set(&held[at], block);
    return NULL;
}

bool mt_stream_order_take(struct mt_stream_order *order, bool ending, struct mt_ring_block *block,
                          uint32_t *missed)
{
    if (!order->held.count)
        return false;
    *missed = MT_VEC_LAST(&order->held)->number - order->next;
    if (*missed && !ending && order->held.count <= order->window)
        return false;
    for (uint32_t i = 0; i < MT_MIN(*missed, MT_STREAM_REMEMBERED); i++)
        order->crcs[(order->next + i) % MT_STREAM_REMEMBERED] = 0;
    order->next += *missed;
    order->passed += *missed;
    *block = mt_held_block_get(&order->held.items[--order->held.count]);
    mt_stream_order_pass(order, block);
    return true;
}
