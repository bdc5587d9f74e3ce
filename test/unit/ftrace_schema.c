/* Tests the packing of protobuf events into payloads, and the reading of a cut-off field. */
#include "proto/ftrace_schema.h"
#include "io/protobuf_reader.h"
#include "unit.h"

static void check_text(bool omits_zeros, struct mt_str message, const char *expected)
{
    struct mt_context context = {0};
    struct mt_proto_kinds kinds = {.omits_zeros = omits_zeros};
    const struct mt_proto_kind *kind;
    const struct mt_event_format *format;
    struct mt_proto_values values;
    struct mt_buf payload = {0}, text = {0};
    ck_assert_ptr_null(mt_registry_create(&context, &kinds.registry));
    ck_assert_ptr_null(mt_proto_kind_add(&kinds, 7, MT_STR("event a:d 4=b:s c:U"), &kind));
    ck_assert(mt_proto_values_read(&values, message));
    ck_assert_ptr_null(
        mt_proto_pack(&kinds, kind, (struct mt_common_fields){.pid = 42}, &values, &payload));
    ck_assert_ptr_null(mt_registry_find(kinds.registry, mt_buf_str(&payload), &format));
    ck_assert_int_eq(mt_event_format_common(format, mt_buf_str(&payload)).pid, 42);
    ck_assert_ptr_null(
        mt_registry_render(kinds.registry, format, mt_buf_str(&payload), &text, NULL));
    ck_assert_str_eq(mt_buf_c_str(&text), expected);
    mt_buf_deinit(&payload);
    mt_buf_deinit(&text);
    mt_registry_destroy(kinds.registry);
    mt_proto_kinds_deinit(&kinds);
}

UNIT_TEST(an_absent_field_is_zero_only_in_proto3)
{
    check_text(true, MT_STR("\x22\x02hi\x28\xAC\x02"), "a=0 b=hi c=300");
    check_text(false, MT_STR("\x22\x02hi\x28\xAC\x02"), "b=hi c=300");
}

UNIT_TEST(a_cut_field_is_given_once)
{
    struct mt_cursor message = {.rest = MT_STR("\x08\x01\x12\x09xyz")};
    struct mt_protobuf_field field;
    ck_assert(mt_protobuf_next_or_cut(&message, &field) && field.value == 1 && !message.failed);
    ck_assert(mt_protobuf_next_or_cut(&message, &field) && message.failed);
    ck_assert(field.number == 2 && mt_str_is(field.bytes, "xyz"));
    ck_assert(!mt_protobuf_next_or_cut(&message, &field));
}
