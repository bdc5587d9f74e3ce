/* DWARF expressions, typed values and their text, on a device that is made up here. The expected
 * numbers follow from sections 2.5 and 2.6 of DWARF 5. */
#include <dwarf.h>

#include "device/location.h"
#include "postmortem/expression.h"
#include "print/device_value.h"
#include "unit.h"

enum { RAM = 0x20000000, ABSENT = 0x30000000 };

static struct mt_context context;
static struct mt_program program = {.path = "fw.elf", .processor = MT_CORTEX_M};
static struct mt_device device = {.context = &context, .program = &program, .name = "dump"};
static struct mt_registers registers;
static struct mt_dwarf_frame frame = {.device = &device, .registers = &registers};
static struct mt_buf output;

#define TYPE(type_kind, type_size, ...)                                                            \
    (&(const struct mt_type){.kind = MT_TYPE_##type_kind, .size = type_size, __VA_ARGS__})
#define INT32 TYPE(SIGNED, 4, .name = MT_STR("int"))
#define UINT64 TYPE(UNSIGNED, 8, .name = MT_STR("uint64_t"))
#define CHAR TYPE(UNSIGNED, 1, .name = MT_STR("char"), .is_text = true)
#define ARRAY(type, length) TYPE(ARRAY, (type)->size *(length), .element = type, .count = length)
#define LIST(type, ...) (const type[]){__VA_ARGS__}, MT_COUNT(((const type[]){__VA_ARGS__}))
#define OP(name, ...)                                                                              \
    {                                                                                              \
        .code = DW_OP_##name, .operands = { __VA_ARGS__ }                                          \
    }
#define AT(place, name, ...)                                                                       \
    {                                                                                              \
        .code = DW_OP_##name, .operands = {__VA_ARGS__}, .offset = place                           \
    }
#define OPS(...) ((struct mt_dwarf_expression){LIST(struct mt_dwarf_op, __VA_ARGS__)})

/* The program is this test, which has nothing at the device's addresses. */
static void start(struct mt_str ram)
{
    if (!program.image) {
        assert_ok(mt_image_open(&context, "/proc/self/exe", &program.image));
        assert_ok(mt_debug_open(&context, program.image, &program.debug));
    }
    mt_memory_deinit(&device.memory);
    device.memory = (struct mt_memory){0};
    assert_ok(mt_memory_add(&device.memory, RAM, ram));
    mt_memory_finish(&device.memory);
    program.processor = MT_CORTEX_M;
    registers = (struct mt_registers){0};
    frame = (struct mt_dwarf_frame){.device = &device, .registers = &registers};
}

static const char *text_of(struct mt_device_value value, bool brief)
{
    output.size = 0;
    mt_device_value_put_text(&output, &device, value, brief);
    return mt_buf_c_str(&output);
}

static struct mt_str json_of(struct mt_device_value value)
{
    output.size = 0;
    mt_device_value_put_json(&(struct mt_json){.buf = &output}, &device, value);
    return mt_buf_str(&output);
}

static const char *located(const struct mt_type *type, struct mt_dwarf_expression location)
{
    struct mt_variable variable = {.type = type, .location = location};
    return text_of(mt_dwarf_variable(&frame, &variable), false);
}

static struct mt_device_value in_ram(const struct mt_type *type, uint32_t offset)
{
    return (struct mt_device_value){.type = type, .in_memory = true, .address = RAM + offset};
}

#define assert_int(text, ...) ck_assert_str_eq(located(INT32, OPS(__VA_ARGS__)), text)
#define assert_computes(text, ...) assert_int(text, __VA_ARGS__, OP(stack_value))
#define assert_shown(value, text) ck_assert_str_eq(text_of(value, false), text)
#define assert_json(value, part)                                                                   \
    ck_assert_msg(mt_str_has(json_of(value), part), "%.300s", mt_buf_c_str(&output))
#define GONE "<optimized out>"

UNIT_TEST(arithmetic_has_32_bits)
{
    static const struct {
        int64_t a, b;
        uint8_t code;
        const char *result;
    } cases[] = {
        {INT32_MAX, 1, DW_OP_plus, "-2147483648"},
        {3, 5, DW_OP_minus, "-2"},
        {65536, 65537, DW_OP_mul, "65536"},
        {-7, 2, DW_OP_div, "-3"},
        {INT32_MIN, -1, DW_OP_div, "-2147483648"},
        {1, 0, DW_OP_div, GONE},
        {-1, 10, DW_OP_mod, "5"},
        {1, 0, DW_OP_mod, GONE},
        {12, 10, DW_OP_and, "8"},
        {12, 10, DW_OP_or, "14"},
        {12, 10, DW_OP_xor, "6"},
        {3, 31, DW_OP_shl, "-2147483648"},
        {3, 64, DW_OP_shl, "0"},
        {-16, 28, DW_OP_shr, "15"},
        {-16, 2, DW_OP_shra, "-4"},
        {-16, 99, DW_OP_shra, "-1"},
        {-1, 1, DW_OP_lt, "1"},
        {-1, 1, DW_OP_gt, "0"},
        {1, 1, DW_OP_le, "1"},
        {-1, 1, DW_OP_ge, "0"},
        {-1, UINT32_MAX, DW_OP_eq, "1"},
        {1, 2, DW_OP_ne, "1"},
    };
    start(MT_STR("x"));
    for (size_t i = 0; i < MT_COUNT(cases); i++)
        assert_computes(cases[i].result, OP(consts, cases[i].a), OP(consts, cases[i].b),
                        {.code = cases[i].code});
    assert_computes("128", OP(const1s, 0x80), OP(abs));
    assert_computes("-6", OP(lit5), OP(not ));
    assert_computes("2", OP(lit5), OP(neg), OP(plus_uconst, 7));
}

UNIT_TEST(the_stack_is_rearranged)
{
    start(MT_STR("x"));
    assert_computes("1", OP(lit1), OP(lit2), OP(swap), OP(minus));
    assert_computes("1", OP(lit1), OP(lit2), OP(over));
    assert_computes("1", OP(lit1), OP(lit2), OP(lit3), OP(pick, 2));
    assert_computes("9", OP(lit3), OP(dup), OP(mul));
    assert_computes("2", OP(lit1), OP(lit2), OP(lit3), OP(rot));
    assert_computes("1", OP(lit1), OP(lit2), OP(lit3), OP(rot), OP(drop));
    assert_computes("3", OP(lit1), OP(lit2), OP(lit3), OP(rot), OP(drop), OP(drop));
    assert_computes(GONE, OP(lit1), OP(plus));
    assert_computes(GONE, OP(lit1), OP(lit2), OP(rot));
    assert_computes(GONE, OP(lit1), OP(pick, UINT64_MAX));
}

UNIT_TEST(branches_are_followed_and_bounded)
{
    start(MT_STR("x"));
    /* This doubles 1 five times. */
    assert_int("32", AT(0, lit1), AT(1, lit5), AT(2, swap), AT(3, lit2), AT(4, mul), AT(5, swap),
               AT(6, lit1), AT(7, minus), AT(8, dup), AT(9, bra, -10), AT(12, drop),
               AT(13, stack_value));
    assert_int("1", AT(0, lit1), AT(1, skip, 1), AT(4, lit2), AT(5, stack_value));
    assert_int(GONE, AT(0, skip, -3));
    assert_int(GONE, AT(0, lit1), AT(1, skip, -4));
    assert_int(GONE, AT(0, lit1), AT(1, skip, -2), AT(4, stack_value));
}

UNIT_TEST(registers_and_frames_give_values_only_if_they_are_known)
{
    start(MT_STR("\x07\0\0\0\xFE\xFF\xFF\xFF"));
    mt_register_set(&registers, 4, RAM + 8);
    assert_int("536870920", OP(reg4));
    assert_int("7", OP(breg4, -8));
    assert_int("-2", OP(bregx, 4, -4));
    assert_computes("254", OP(breg4, -4), OP(deref_size, 1));
    assert_int(GONE, OP(reg0));
    assert_int(GONE, OP(breg5, 0));
    assert_int(GONE, OP(regx, MT_PC));
    assert_computes(GONE, OP(entry_value));
    assert_int(GONE, OP(reg4), OP(GNU_uninit));
    assert_int("<not in the dump>", OP(breg4, -2));
    assert_computes("<not in the dump>", OP(addr, ABSENT), OP(deref));

    assert_int(GONE, OP(fbreg, 0));
    frame.frame_base = OPS(OP(reg4));
    assert_int("-2", OP(fbreg, -4));
    frame.frame_base = OPS(OP(fbreg, 0));
    assert_int(GONE, OP(fbreg, 0));
    frame.frame_base = OPS(OP(call_frame_cfa));
    assert_int(GONE, OP(fbreg, 0));
    frame.has_cfa = true;
    frame.cfa = RAM + 16;
    assert_int("7", OP(fbreg, -16));
    uint32_t result = 0;
    ck_assert(mt_dwarf_compute(&frame, OPS(OP(lit16), OP(minus), OP(deref)), &result));
    ck_assert_uint_eq(result, 7);
    ck_assert(!mt_dwarf_compute(&frame, OPS(OP(deref)), &result));

    program.processor = MT_RV32;
    assert_int("0", OP(reg0));
}

UNIT_TEST(pieces_are_joined_and_a_missing_one_leaves_the_others)
{
    start(MT_STR("\x07\0\0\0"));
    mt_register_set(&registers, 0, 1);
    mt_register_set(&registers, 1, 2);
    mt_register_set(&registers, MT_ARM_S0 + 2, 0);
    mt_register_set(&registers, MT_ARM_S0 + 3, 0x3FF80000);
    ck_assert_str_eq(located(UINT64, OPS(OP(reg0), OP(piece, 4), OP(reg1), OP(piece, 4))),
                     "8589934593");
    ck_assert_str_eq(located(UINT64, OPS(OP(reg0), OP(piece, 4))), GONE);
    ck_assert_str_eq(located(UINT64, OPS(OP(reg0))), GONE);
    ck_assert_str_eq(located(UINT64, OPS(OP(breg0, 1), OP(stack_value))), GONE);
    ck_assert_str_eq(located(UINT64, OPS(OP(constu, 1ULL << 40), OP(stack_value))),
                     "1099511627776");
    ck_assert_str_eq(located(TYPE(FLOAT, 8), OPS(OP(regx, 257))), "1.5");
    ck_assert_str_eq(located(TYPE(FLOAT, 4), OPS(OP(regx, 257), OP(bit_piece, 32, 32))), "1.9375");
    assert_int("9", OP(reg0), OP(bit_piece, 3, 0), OP(reg1), OP(bit_piece, 29, 1));
    ck_assert_str_eq(
        located(ARRAY(INT32, 6),
                OPS(OP(addr, RAM), OP(piece, 4), OP(piece, 4), OP(entry_value), OP(stack_value),
                    OP(piece, 4), {DW_OP_implicit_value, .block = MT_STR("\x09\0\0\0")},
                    OP(piece, 4), OP(addr, ABSENT), OP(piece, 4))),
        "{7, " GONE ", " GONE ", 9, <not in the dump>, " GONE "}");
}

UNIT_TEST(numbers_are_exact)
{
    start(MT_STR(
        "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xCD\xCC\xCC\x3D\0\0\x80\xFF\0\0\0\x80\x01\0\x80\x4B"));
    assert_shown(in_ram(UINT64, 0), "18446744073709551615");
    assert_json(in_ram(UINT64, 0), "18446744073709551615,");
    assert_shown(in_ram(TYPE(SIGNED, 2), 0), "-1");
    assert_shown(in_ram(TYPE(BOOL, 1), 0), "255");
    assert_shown(in_ram(ARRAY(TYPE(FLOAT, 4), 5), 4), "{nan, 0.1, -inf, -0, 16777218}");
    assert_json(in_ram(TYPE(FLOAT, 8), 0), "\"nan\"");
    assert_shown(in_ram(TYPE(FLOAT, 16), 0), "<unknown type>");
}

UNIT_TEST(a_bit_field_may_span_nine_bytes)
{
    start(MT_STR("\x1D\0\0\0\0\0\0\0\x04"));
    const struct mt_member members[] = {{MT_STR("small"), INT32, 0, 3},
                                        {MT_STR("wide"), UINT64, 3, 64}};
    assert_shown(in_ram(TYPE(STRUCT, 9, .members = members, .count = 2), 0),
                 "{small = -3, wide = 9223372036854775811}");
}

UNIT_TEST(strings_are_escaped_and_say_where_they_end)
{
    start(MT_STR("a\"\\\n\x1B[m\xFF\xC3\xA9\0zz"));
    assert_shown(in_ram(ARRAY(CHAR, 13), 0), "\"a\\\"\\\\\\n\\x1b[m\\xff\xC3\xA9\"");
    assert_shown(in_ram(ARRAY(CHAR, 1), 11), "\"z\"");
    assert_shown(in_ram(ARRAY(CHAR, 8), 11), "\"zz\"<not in the dump>");
    struct mt_buf text = {0};
    ck_assert(!mt_value_string(&device, in_ram(ARRAY(CHAR, 8), 11), 8, &text));
    ck_assert_uint_eq(text.size, 0);
    mt_buf_deinit(&text);
}

UNIT_TEST(long_values_say_what_is_left_out)
{
    static char ram[1000];
    start((struct mt_str){ram, sizeof ram});
    ck_assert_str_eq(text_of(in_ram(ARRAY(INT32, 250), 0), true), "{0, 0, 0, 0, ... 246 more}");
    ck_assert(mt_str_ends(mt_str_of(text_of(in_ram(ARRAY(INT32, 250), 0), false)), "... 50 more}"));
    assert_json(in_ram(ARRAY(INT32, 250), 0), "false");
    assert_json(in_ram(ARRAY(INT32, 100000000), 0), "true");
    assert_shown(in_ram(ARRAY(INT32, 1000), 1000), "<not in the dump>");
}

static struct mt_error *evaluate(const char *expression)
{
    struct mt_device_value value;
    struct mt_error *error = mt_expression_value(&device, expression, &value);
    if (!error)
        text_of(value, false);
    return error;
}

UNIT_TEST(a_syntax_error_names_its_column)
{
    static const char *const cases[][2] = {
        {"", "column 1: expected the name of a variable"},
        {" * ", "column 4: expected the name of a variable"},
        {"(1", "column 3: expected ')'"},
        {"1[2", "column 4: expected ']'"},
        {"1 -> ", "column 6: expected the name of a member"},
        {"1 + 2", "column 3: expected the end"},
        {"a::", "column 4: expected the name of a variable"},
        {"a.c::", "column 6: expected the name of a variable"},
        {"09", "column 1: expected an integer"},
        {"9223372036854775808", "column 1: expected an integer"},
    };
    start(MT_STR("x"));
    for (size_t i = 0; i < MT_COUNT(cases); i++) {
        struct mt_error *error = evaluate(cases[i][0]);
        ck_assert_msg(error && error->kind == MT_ERROR_USAGE && strstr(error->message, cases[i][1]),
                      "%s: %s", cases[i][0], error ? error->message : "no error");
        mt_error_destroy(error);
    }
    assert_ok(evaluate(" ( (-0x10) ) "));
    assert_text(mt_buf_str(&output), "-16");

    static char deep[100000];
    memset(deep, '(', sizeof deep - 1);
    struct mt_error *error = evaluate(deep);
    ck_assert(error && strstr(error->message, "column 65: it is nested"));
    mt_error_destroy(error);
}
