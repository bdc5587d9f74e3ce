/* Tests the protobuf reader with encodings that follow from the wire format's specification. */
#include "io/protobuf_reader.h"
#include "unit.h"

/* 1: 150; 2: "testing"; 3: -2; 4: fixed32 1; 2000: fixed64 2 */
#define MESSAGE                                                                                    \
    "\x08\x96\x01\x12\x07testing\x18\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01\x25\1\0\0\0"          \
    "\x81\x7D\2\0\0\0\0\0\0\0"

UNIT_TEST(each_wire_type_gives_its_value)
{
    static const int64_t expected[][2] = {{1, 150}, {2, 0}, {3, -2}, {4, 1}, {2000, 2}};
    struct mt_cursor message = {.rest = MT_STR(MESSAGE)};
    struct mt_protobuf_field field;
    for (size_t i = 0; i < MT_COUNT(expected); i++) {
        ck_assert(mt_protobuf_next(&message, &field));
        ck_assert_int_eq(field.number, expected[i][0]);
        ck_assert_int_eq((int64_t)field.value, expected[i][1]);
        ck_assert(mt_str_is(field.bytes, i == 1 ? "testing" : ""));
    }
    ck_assert(!mt_protobuf_next(&message, &field) && !message.failed);
}

UNIT_TEST(a_cut_message_gives_only_its_whole_fields)
{
    static const size_t ends[] = {3, 12, 23, 28, 38};
    for (size_t size = 1; size < sizeof MESSAGE; size++) {
        struct mt_cursor message = {.rest = {MESSAGE, size}};
        size_t count = 0, whole = 0;
        for (struct mt_protobuf_field field; mt_protobuf_next(&message, &field);)
            count++;
        while (whole < MT_COUNT(ends) && ends[whole] <= size)
            whole++;
        ck_assert_uint_eq(count, whole);
        ck_assert(message.failed == (!whole || ends[whole - 1] != size));
    }
}
