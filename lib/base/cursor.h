/* cursor.h: checked reading of little-endian binary data. A read past the end gives zero and sets
 * `failed`, so a caller reads a whole structure and checks once. */
#ifndef MT_BASE_CURSOR_H
#define MT_BASE_CURSOR_H

#include <stdint.h>

#include "base/str.h"

struct mt_cursor {
    struct mt_str rest;
    bool failed;
};

static inline struct mt_cursor mt_cursor_at(struct mt_str bytes, size_t offset)
{
    return (struct mt_cursor){mt_str_tail(bytes, offset), offset > bytes.size};
}

static inline struct mt_str mt_cursor_bytes(struct mt_cursor *cursor, size_t size)
{
    bool fits = size <= cursor->rest.size;
    struct mt_str bytes = mt_str_head(cursor->rest, fits ? size : 0);
    cursor->failed |= !fits;
    cursor->rest = mt_str_tail(cursor->rest, size);
    return bytes;
}

/* Reads `count` items of `size` bytes each. `size` must not be 0. */
static inline struct mt_str mt_cursor_array(struct mt_cursor *cursor, uint64_t count, size_t size)
{
    return mt_cursor_bytes(cursor, count <= cursor->rest.size / size ? count * size : SIZE_MAX);
}

/* Reads an unsigned integer of 1 to 8 bytes. */
static inline uint64_t mt_cursor_uint(struct mt_cursor *cursor, size_t size)
{
    struct mt_str bytes = mt_cursor_bytes(cursor, size);
    uint64_t value = 0;
    if (bytes.size != size || size > sizeof value)
        return 0;
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    if (__builtin_constant_p(size)) {
        memcpy(&value, bytes.data, size);
        return value;
    }
#endif
    while (size--)
        value = value << 8 | (unsigned char)bytes.data[size];
    return value;
}

static inline uint8_t mt_cursor_u8(struct mt_cursor *cursor)
{
    return (uint8_t)mt_cursor_uint(cursor, 1);
}

static inline uint16_t mt_cursor_u16(struct mt_cursor *cursor)
{
    return (uint16_t)mt_cursor_uint(cursor, 2);
}

static inline uint32_t mt_cursor_u32(struct mt_cursor *cursor)
{
    return (uint32_t)mt_cursor_uint(cursor, 4);
}

static inline uint64_t mt_cursor_u64(struct mt_cursor *cursor)
{
    return mt_cursor_uint(cursor, 8);
}

/* Reads an unsigned LEB128 number of up to 32 bits. */
static inline uint32_t mt_cursor_varint(struct mt_cursor *cursor)
{
    if (cursor->rest.size && !(cursor->rest.data[0] & 0x80)) {
        cursor->rest.size--;
        return (unsigned char)*cursor->rest.data++;
    }
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint8_t byte = mt_cursor_u8(cursor);
        value |= (uint32_t)(byte & 0x7F) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor->failed = true;
    return 0;
}

/* Returns the value of up to four bytes in big-endian order. */
static inline uint32_t mt_big_endian(struct mt_str bytes)
{
    uint32_t value = 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8 | (unsigned char)bytes.data[i];
    return value;
}

/* Interprets the low `bits` bits, 1 to 64, as a two's complement number. */
static inline int64_t mt_sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (int64_t)(((value & (sign | (sign - 1))) ^ sign) - sign);
}

#endif
