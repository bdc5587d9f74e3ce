#include "debug/expressions.h"

/* The operands of an operation (DWARF 5, table 7.9), one character for each:
 *   1 2 4 8  an unsigned number of so many bytes    u  an unsigned LEB128 number
 *   B H W    a signed number of 1, 2 or 4 bytes     s  a signed LEB128 number
 *   a        an address                             x  an index into .debug_addr
 *   o        an offset of a DIE                     +  as many bytes as the last number says
 * Returns NULL for an unknown operation. */
static const char *operands_of(uint8_t code)
{
    static const char *const OPERANDS[UINT8_MAX + 1] = {
        [DW_OP_addr] = "a",
        [DW_OP_const1u] = "1",
        [DW_OP_const1s] = "B",
        [DW_OP_const2u] = "2",
        [DW_OP_const2s] = "H",
        [DW_OP_const4u] = "4",
        [DW_OP_const4s] = "W",
        [DW_OP_const8u] = "8",
        [DW_OP_const8s] = "8",
        [DW_OP_constu] = "u",
        [DW_OP_consts] = "s",
        [DW_OP_pick] = "1",
        [DW_OP_plus_uconst] = "u",
        [DW_OP_bra] = "H",
        [DW_OP_skip] = "H",
        [DW_OP_regx] = "u",
        [DW_OP_fbreg] = "s",
        [DW_OP_bregx] = "us",
        [DW_OP_piece] = "u",
        [DW_OP_deref_size] = "1",
        [DW_OP_xderef_size] = "1",
        [DW_OP_call2] = "2",
        [DW_OP_call4] = "4",
        [DW_OP_call_ref] = "o",
        [DW_OP_bit_piece] = "uu",
        [DW_OP_implicit_value] = "u+",
        [DW_OP_implicit_pointer] = "os",
        [DW_OP_addrx] = "x",
        [DW_OP_constx] = "x",
        [DW_OP_entry_value] = "u+",
        [DW_OP_const_type] = "u1+",
        [DW_OP_regval_type] = "uu",
        [DW_OP_deref_type] = "1u",
        [DW_OP_xderef_type] = "1u",
        [DW_OP_convert] = "u",
        [DW_OP_reinterpret] = "u",
        [DW_OP_GNU_push_tls_address] = "",
        [DW_OP_GNU_uninit] = "",
        [DW_OP_GNU_implicit_pointer] = "os",
        [DW_OP_GNU_entry_value] = "u+",
        [DW_OP_GNU_const_type] = "u1+",
        [DW_OP_GNU_regval_type] = "uu",
        [DW_OP_GNU_deref_type] = "1u",
        [DW_OP_GNU_convert] = "u",
        [DW_OP_GNU_reinterpret] = "u",
        [DW_OP_GNU_parameter_ref] = "4",
        [DW_OP_GNU_addr_index] = "x",
        [DW_OP_GNU_const_index] = "x",
        [DW_OP_GNU_variable_value] = "o",
    };
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
        return "s";
    if (!OPERANDS[code] && code >= DW_OP_deref && code <= DW_OP_stack_value)
        return "";
    return OPERANDS[code];
}

uint64_t mt_expression_take_indexed(const struct mt_expression_source *source,
                                    struct mt_cursor *cursor)
{
    struct mt_library *library = source->library;
    uint64_t index = mt_form_uleb128(cursor);
    Dwarf_Addr address = 0;
    cursor->failed = cursor->failed || !source->die || index > UINT32_MAX ||
                     !mt_library_found(library, dwarf_debug_addr_index_to_addr(
                                                    source->die, index, &address, &library->error));
    return address;
}

static uint64_t take_operand(const struct mt_expression_source *source, struct mt_cursor *cursor,
                             char kind)
{
    const struct mt_encoding *encoding = &source->encoding;
    switch (kind) {
    case 'u':
    case 's':
        return mt_form_leb128(cursor, kind == 's');
    case 'B':
    case 'H':
    case 'W': {
        unsigned size = kind == 'B' ? 1 : kind == 'H' ? 2 : 4;
        return (uint64_t)mt_sign_extend(mt_form_uint(encoding, cursor, size), 8 * size);
    }
    case 'a':
        return mt_form_uint(encoding, cursor, encoding->address_size);
    case 'o':
        return mt_form_read(encoding, cursor, DW_FORM_ref_addr).number;
    case 'x':
        return mt_expression_take_indexed(source, cursor);
    default:
        return mt_form_uint(encoding, cursor, (size_t)(kind - '0'));
    }
}

/* `offset` is that of a base type in the unit of `die`. */
static bool read_conversion(struct mt_library *library, Dwarf_Die die, Dwarf_Unsigned offset,
                            struct mt_dwarf_op *op)
{
    Dwarf_Error *error = &library->error;
    Dwarf_Off unit, unit_size;
    Dwarf_Die type;
    if (!die ||
        !mt_library_found(library, dwarf_die_CU_offset_range(die, &unit, &unit_size, error)) ||
        offset >= unit_size ||
        !mt_library_found(library,
                          dwarf_offdie_b(library->handle, unit + offset, true, &type, error)))
        return false;
    Dwarf_Attribute attribute;
    Dwarf_Signed encoding = 0;
    Dwarf_Unsigned size = 0;
    if (mt_library_ok(library, dwarf_attr(type, DW_AT_encoding, &attribute, error))) {
        mt_library_ok(library, dwarf_formsdata(attribute, &encoding, error));
        dwarf_dealloc_attribute(attribute);
    }
    /* A type of no bytes is taken to have one bit. */
    bool has_size = mt_library_ok(library, dwarf_bytesize(type, &size, error)) && size <= 8;
    dwarf_dealloc_die(type);
    op->operands[0] = has_size ? MT_MAX(8 * size, 1) : 0;
    op->operands[1] = (uint64_t)encoding;
    return true;
}

/* An unknown operation takes the rest of the expression, and is left for the evaluator to refuse.
 */
static void take_op(const struct mt_expression_source *source, struct mt_cursor *cursor,
                    struct mt_dwarf_op *op)
{
    op->code = mt_cursor_u8(cursor);
    const char *kinds = operands_of(op->code);
    if (!kinds) {
        mt_cursor_bytes(cursor, cursor->rest.size);
        return;
    }
    uint64_t last = 0;
    for (size_t i = 0; kinds[i]; i++) {
        if (kinds[i] == '+')
            op->block = mt_cursor_bytes(cursor, last);
        else
            op->operands[i] = last = take_operand(source, cursor, kinds[i]);
    }
    if (op->code >= DW_OP_lit0 && op->code <= DW_OP_lit31)
        op->operands[0] = op->code - (unsigned)DW_OP_lit0;
    else if (op->code == DW_OP_addrx || op->code == DW_OP_GNU_addr_index)
        op->code = DW_OP_addr;
    else if (op->code == DW_OP_constx || op->code == DW_OP_GNU_const_index)
        op->code = DW_OP_constu;
    else if (op->code == DW_OP_GNU_convert)
        op->code = DW_OP_convert;
    if (op->code == DW_OP_convert && op->operands[0] && !cursor->failed)
        cursor->failed = !read_conversion(source->library, source->die, op->operands[0], op);
}

struct mt_error *mt_expression_decode(const struct mt_expression_source *source,
                                      struct mt_str bytes, struct mt_arena *arena,
                                      struct mt_dwarf_expression *out)
{
    enum { MAX_BYTES = UINT16_MAX }; /* as in a location list of DWARF 4 */
    *out = (struct mt_dwarf_expression){0};
    if (!bytes.size || !mt_library_expect(source->library, bytes.size <= MAX_BYTES))
        return NULL;
    struct mt_dwarf_op *ops = mt_arena_alloc(arena, bytes.size * sizeof *ops);
    if (!ops)
        return mt_error_no_memory();
    struct mt_cursor cursor = mt_cursor_at(bytes, 0);
    size_t count = 0;
    for (; cursor.rest.size && !cursor.failed; count++) {
        ops[count].offset = bytes.size - cursor.rest.size;
        take_op(source, &cursor, &ops[count]);
    }
    if (mt_library_expect(source->library, !cursor.failed))
        *out = (struct mt_dwarf_expression){ops, count};
    return NULL;
}

struct mt_error *mt_expression_of_op(struct mt_dwarf_op op, struct mt_arena *arena,
                                     struct mt_dwarf_expression *out)
{
    struct mt_dwarf_op *copy = mt_arena_alloc(arena, sizeof *copy);
    if (!copy)
        return mt_error_no_memory();
    *copy = op;
    *out = (struct mt_dwarf_expression){copy, 1};
    return NULL;
}
