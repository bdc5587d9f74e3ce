#include "ring/block.h"

#include <assert.h>

#include "base/base64.h"
#include "base/crc32.h"
#include "base/cursor.h"
#include "base/number.h"

bool mt_ring_block_read(struct mt_str bytes, struct mt_ring_block *block)
{
    assert(bytes.size >= MT_RING_BLOCK_MIN && bytes.size <= MT_RING_BLOCK_MAX);
    struct mt_cursor cursor = mt_cursor_at(mt_str_head(bytes, bytes.size - 4), 1);
    uint8_t version_and_type = mt_cursor_u8(&cursor);
    *block = (struct mt_ring_block){
        .bytes = bytes, .version = version_and_type >> 4, .type = version_and_type & 15};
    block->id = (uint32_t)mt_cursor_uint(&cursor, 3);
    block->number = mt_cursor_varint(&cursor);
    if (mt_ring_block_is_streamed(block)) {
        block->flags = (uint32_t)mt_cursor_u8(&cursor) << 8;
        return !cursor.failed;
    }
    block->flags = mt_cursor_varint(&cursor);
    block->frequency = mt_cursor_varint(&cursor);
    block->body = cursor.rest;
    return block->version > MT_RING_VERSION ||
           (block->version == MT_RING_VERSION && !cursor.failed && block->frequency);
}

enum mt_ring_scan mt_ring_take_line(struct mt_str *rest, char *decoded, struct mt_ring_block *block)
{
    const struct mt_str marker = MT_STR(MT_RING_LINE_MARKER);
    if (!mt_str_eat(rest, marker.data))
        return mt_str_equal(*rest, mt_str_head(marker, rest->size)) ? MT_RING_CUT_SHORT
                                                                    : MT_RING_NO_BLOCK;
    if (mt_str_take(rest, mt_is_digit).size > MT_RING_INDEX_DIGITS)
        return MT_RING_NO_BLOCK;
    if (!mt_str_eat(rest, ":"))
        return rest->size ? MT_RING_NO_BLOCK : MT_RING_CUT_SHORT;
    struct mt_str text = mt_str_head(*rest, MT_RING_LINE_CHARS);
    text = mt_str_take(&text, mt_is_base64);
    size_t stated = text.size < 2 ? 2 : mt_ring_stated_length(text.data[0], text.data[1]);
    /* Without padding, only what follows shows that the text has ended. */
    if (text.size == rest->size && text.size < stated)
        return MT_RING_CUT_SHORT;
    if (!mt_ring_block_decode(text, decoded, block))
        return MT_RING_NO_BLOCK;
    *rest = mt_str_tail(*rest, MT_MIN(stated, text.size));
    return MT_RING_WHOLE_BLOCK;
}

uint32_t mt_ring_block_crc(uint32_t crc, struct mt_str block)
{
    assert(block.size >= MT_RING_BLOCK_MIN);
    return mt_crc32(crc, mt_str_head(block, block.size - 4));
}

bool mt_ring_block_parse(struct mt_str bytes, struct mt_ring_block *block)
{
    size_t size = bytes.size ? (unsigned char)bytes.data[0] : 0;
    if (size < MT_RING_BLOCK_MIN || size > bytes.size)
        return false;
    bytes.size = size;
    struct mt_cursor crc = mt_cursor_at(bytes, size - 4);
    return mt_cursor_u32(&crc) == mt_ring_block_crc(0, bytes) && mt_ring_block_read(bytes, block);
}

size_t mt_ring_stated_length(char first, char second)
{
    size_t bytes =
        ((size_t)mt_base64_value(first) << 2 | (size_t)mt_base64_value(second) >> 4) & 255;
    return (bytes + 2) / 3 * 4;
}

bool mt_ring_block_decode(struct mt_str text, char *decoded, struct mt_ring_block *block)
{
    if (text.size < 2)
        return false;
    text = mt_str_head(text, mt_ring_stated_length(text.data[0], text.data[1]));
    return mt_base64_decode(text, decoded) &&
           mt_ring_block_parse((struct mt_str){decoded, text.size * 3 / 4}, block);
}

struct mt_str mt_block_set_at(const struct mt_block_set *set, size_t index)
{
    assert(index < set->blocks.count);
    const char *at = set->bytes.data + set->blocks.items[index].offset;
    return (struct mt_str){at, (unsigned char)*at};
}

/* Returns the index + 1 of the block with this number, or 0 if there is none. */
static uint32_t find_block(const struct mt_block_set *set, uint32_t number)
{
    return number < set->in_order ? number + 1 : mt_map_get(&set->by_number, number);
}

bool mt_block_set_accepts(const struct mt_block_set *set, const struct mt_ring_block *block)
{
    if (!set->blocks.count || block->id != set->id || mt_ring_block_core(block) != set->core ||
        (set->length == set->blocks.count && block->number == 0))
        return false;
    uint32_t existing = find_block(set, block->number);
    return !existing || mt_str_equal(mt_block_set_at(set, existing - 1), block->bytes);
}

struct mt_error *mt_block_set_add(struct mt_block_set *set, const struct mt_ring_block *block)
{
    assert(block->version == MT_RING_VERSION && (!set->blocks.count || block->id == set->id));
    if (find_block(set, block->number)) {
        set->repeated_lines++;
        return NULL;
    }
    set->id = block->id;
    set->core = mt_ring_block_core(block);
    if (block->type == MT_RING_BLOCK_END)
        set->length = (uint64_t)block->number + 1;
    set->repaired_lines += block->repaired;
    size_t offset = set->bytes.size;
    mt_buf_add(&set->bytes, block->bytes);
    MT_TRY(mt_buf_error(&set->bytes));
    MT_TRY(MT_VEC_PUSH(&set->blocks, (struct mt_stored_block){block->number, offset}));
    if (block->number == set->in_order && set->blocks.count == set->in_order + 1) {
        set->in_order++;
        return NULL;
    }
    return mt_map_put(&set->by_number, block->number, (uint32_t)set->blocks.count);
}

void mt_block_set_deinit(struct mt_block_set *set)
{
    mt_buf_deinit(&set->bytes);
    MT_VEC_FREE(&set->blocks);
    mt_map_deinit(&set->by_number);
    *set = (struct mt_block_set){0};
}
