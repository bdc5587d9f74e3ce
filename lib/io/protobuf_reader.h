/* protobuf_reader.h: reads the fields of a message in the Protocol Buffers wire format.
 *
 *     struct mt_cursor message = {.rest = bytes};
 *     for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);)
 *         ...
 *     if (message.failed)
 *         ...                  the fields so far were whole, and the rest is damaged or cut off
 */
#ifndef MT_IO_PROTOBUF_READER_H
#define MT_IO_PROTOBUF_READER_H

#include "base/cursor.h"

enum mt_wire_type {
    MT_WIRE_VARINT = 0,
    MT_WIRE_FIXED64 = 1,
    MT_WIRE_BYTES = 2,
    MT_WIRE_FIXED32 = 5
};

/* A field of an unexpected type is harmless: it has the value 0, or no bytes. */
struct mt_protobuf_field {
    uint32_t number;
    enum mt_wire_type type;
    uint64_t value;      /* of an integer, or the bits of a float or a double */
    struct mt_str bytes; /* of a string, a nested message or a packed array */
};

/* Reads a varint of up to 64 bits, such as the next item of a packed array. */
static inline uint64_t mt_protobuf_varint(struct mt_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->rest.size; shift += 7) {
        unsigned char byte = (unsigned char)*cursor->rest.data++;
        cursor->rest.size--;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor->failed = true;
    return 0;
}

/* Returns false at the end of the message, or if the next field is not whole. */
static inline bool mt_protobuf_next(struct mt_cursor *message, struct mt_protobuf_field *field)
{
    if (!message->rest.size || message->failed)
        return false;
    uint64_t tag = mt_protobuf_varint(message);
    *field = (struct mt_protobuf_field){(uint32_t)(tag >> 3), (enum mt_wire_type)(tag & 7), 0,
                                        MT_STR("")};
    message->failed |= !field->number || tag > UINT32_MAX;
    if (field->type == MT_WIRE_VARINT)
        field->value = mt_protobuf_varint(message);
    else if (field->type == MT_WIRE_BYTES)
        field->bytes = mt_cursor_bytes(message, mt_protobuf_varint(message));
    else if (field->type == MT_WIRE_FIXED64)
        field->value = mt_cursor_uint(message, sizeof(uint64_t));
    else if (field->type == MT_WIRE_FIXED32)
        field->value = mt_cursor_u32(message);
    else
        message->failed = true;
    return !message->failed;
}

/* Works like mt_protobuf_next(), but also gives a last field of bytes that is cut off, as far as it
 * goes. The message has then failed. */
static inline bool mt_protobuf_next_or_cut(struct mt_cursor *message,
                                           struct mt_protobuf_field *field)
{
    struct mt_cursor start = *message;
    if (mt_protobuf_next(message, field))
        return true;
    uint64_t tag = mt_protobuf_varint(&start);
    mt_protobuf_varint(&start);
    *field = (struct mt_protobuf_field){(uint32_t)(tag >> 3), MT_WIRE_BYTES, 0, start.rest};
    return !start.failed && (tag & 7) == MT_WIRE_BYTES && tag <= UINT32_MAX && field->number;
}

#endif
