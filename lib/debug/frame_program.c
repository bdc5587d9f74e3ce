#include "debug/frame_program.h"

#include <dwarf.h>

#include "symbol/dwarf_forms.h"

/* Compilers save one state at a time. */
enum { MAX_SAVED_STATES = 256 };

/* Three instructions have an operand in their low six bits. */
enum { SHORT_FORM_BITS = 0xC0 };

/* The operands of each instruction (DWARF 5, table 7.29): n is a LEB128 number, b a block, a an
 * address, and a digit so many bytes. libdwarf stops at an instruction that it does not know. */
static const char OPERANDS[UINT8_MAX + 1][3] = {
    [DW_CFA_offset] = "n",
    [DW_CFA_set_loc] = "a",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "nn",
    [DW_CFA_restore_extended] = "n",
    [DW_CFA_undefined] = "n",
    [DW_CFA_register] = "nn",
    [DW_CFA_def_cfa] = "nn",
    [DW_CFA_def_cfa_register] = "n",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "nb",
    [DW_CFA_offset_extended_sf] = "nn",
    [DW_CFA_def_cfa_sf] = "nn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "nn",
    [DW_CFA_val_offset_sf] = "nn",
    [DW_CFA_val_expression] = "nb",
    [DW_CFA_MIPS_advance_loc8] = "8",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_METAWARE_info] = "n",
};

static void skip_operand(struct mt_cursor *cursor, char kind, size_t address_size)
{
    if (kind == 'n')
        mt_form_uleb128(cursor);
    else if (kind == 'b')
        mt_cursor_bytes(cursor, mt_form_uleb128(cursor));
    else
        mt_cursor_bytes(cursor, kind == 'a' ? address_size : (size_t)(kind - '0'));
}

bool mt_frame_program_check(struct mt_str instructions, size_t address_size,
                            bool declared_same[MT_FRAME_COLUMNS])
{
    struct mt_cursor cursor = mt_cursor_at(instructions, 0);
    int saved = 0;
    while (cursor.rest.size && !cursor.failed) {
        uint8_t code = mt_cursor_u8(&cursor);
        code = code & SHORT_FORM_BITS ? code & SHORT_FORM_BITS : code;
        if (code == DW_CFA_same_value) {
            uint64_t column = mt_form_uleb128(&cursor);
            if (column < MT_FRAME_COLUMNS)
                declared_same[column] = true;
            continue;
        }
        for (const char *kind = OPERANDS[code]; *kind; kind++)
            skip_operand(&cursor, *kind, address_size);
        saved += (code == DW_CFA_remember_state) - (code == DW_CFA_restore_state && saved);
        cursor.failed |= saved > MAX_SAVED_STATES;
    }
    return !cursor.failed;
}
