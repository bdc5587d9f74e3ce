#include "ring/block.h"

#include "base/base64.h"
#include "base/crc32.h"
#include "base/cursor.h"

bool mt_ring_block_read(struct mt_str bytes, struct mt_ring_block *block)
{
    struct mt_cursor cursor = mt_cursor_at(mt_str_head(bytes, bytes.size - 4), 1);
    uint8_t version_and_type = mt_cursor_u8(&cursor);
    *block = (struct mt_ring_block){
        .bytes = bytes, .version = version_and_type >> 4, .type = version_and_type & 15};
    block->id = (uint32_t)mt_cursor_uint(&cursor, 3);
    block->number = mt_cursor_varint(&cursor);
    block->flags = mt_cursor_varint(&cursor);
    block->frequency = mt_cursor_varint(&cursor);
    block->body = cursor.rest;
    return block->version > MT_RING_VERSION ||
           (block->version == MT_RING_VERSION && !cursor.failed && block->frequency);
}

uint32_t mt_ring_block_crc(uint32_t crc, struct mt_str block)
{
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

struct mt_str mt_ring_save_block(const struct mt_ring_save *save, size_t index)
{
    const char *at = save->bytes.data + save->blocks.items[index].offset;
    return (struct mt_str){at, (unsigned char)*at};
}

/* Its index + 1, or 0. */
static uint32_t find_block(const struct mt_ring_save *save, uint32_t number)
{
    return number < save->in_order ? number + 1 : mt_map_get(&save->by_number, number);
}

bool mt_ring_save_accepts(const struct mt_ring_save *save, const struct mt_ring_block *block)
{
    if (!save->blocks.count || block->id != save->id ||
        (save->length == save->blocks.count && block->number == 0))
        return false;
    uint32_t twin = find_block(save, block->number);
    return !twin || mt_str_equal(mt_ring_save_block(save, twin - 1), block->bytes);
}

struct mt_error *mt_ring_save_add(struct mt_ring_save *save, const struct mt_ring_block *block)
{
    if (find_block(save, block->number)) {
        save->repeated_lines++;
        return NULL;
    }
    save->id = block->id;
    if (block->type == MT_RING_BLOCK_END)
        save->length = (uint64_t)block->number + 1;
    save->repaired_lines += block->repaired;
    size_t offset = save->bytes.size;
    mt_buf_add(&save->bytes, block->bytes);
    MT_TRY(mt_buf_error(&save->bytes));
    MT_TRY(MT_VEC_PUSH(&save->blocks, (struct mt_ring_stored){block->number, offset}));
    if (block->number == save->in_order && save->blocks.count == save->in_order + 1) {
        save->in_order++;
        return NULL;
    }
    return mt_map_put(&save->by_number, block->number, (uint32_t)save->blocks.count);
}

void mt_ring_save_deinit(struct mt_ring_save *save)
{
    mt_buf_deinit(&save->bytes);
    MT_VEC_FREE(&save->blocks);
    mt_map_deinit(&save->by_number);
    *save = (struct mt_ring_save){0};
}
