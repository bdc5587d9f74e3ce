#include "symbol/line_program.h"

#include <dwarf.h>

#include "base/cursor.h"

struct registers {
    uint64_t address;
    uint64_t file;
    uint64_t line;
    uint64_t column;
    bool statement;
};

struct machine {
    const struct mt_line_program *program;
    struct mt_lines *lines;
    struct mt_cursor code;
    uint64_t version;
    uint8_t instruction_size;
    int64_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    struct mt_str operand_counts; /* of the standard opcodes, from 1 */
    struct registers initial;
    struct registers now;
};

static uint64_t read_uint(const struct machine *machine, struct mt_cursor *cursor, size_t size)
{
    uint64_t value = mt_cursor_uint(cursor, size);
    if (machine->program->big_endian && size >= 1 && size <= sizeof value)
        return __builtin_bswap64(value) >> (64 - 8 * size);
    return value;
}

static uint64_t read_leb128(struct mt_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned bits = 7; bits <= 70; bits += 7) {
        uint8_t byte = mt_cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7F) << (bits - 7);
        if (!(byte & 0x80))
            return is_signed && bits < 64 ? (uint64_t)mt_sign_extend(value, bits) : value;
    }
    cursor->failed = true;
    return 0;
}

static bool read_header(struct machine *machine)
{
    struct mt_cursor section = mt_cursor_at(machine->program->bytes, 0);
    size_t offset_size = 4;
    uint64_t length = read_uint(machine, &section, offset_size);
    if (length == UINT32_MAX) {
        offset_size = 8;
        length = read_uint(machine, &section, offset_size);
    }
    struct mt_cursor *code = &machine->code;
    *code = mt_cursor_at(mt_cursor_bytes(&section, length), 0);
    machine->version = read_uint(machine, code, 2);
    if (machine->version >= 5)
        mt_cursor_bytes(code, 2); /* the sizes of an address and a segment selector */
    struct mt_cursor header =
        mt_cursor_at(mt_cursor_bytes(code, read_uint(machine, code, offset_size)), 0);

    machine->instruction_size = mt_cursor_u8(&header);
    bool vliw = machine->version >= 4 && mt_cursor_u8(&header) > 1;
    machine->initial =
        (struct registers){.file = 1, .line = 1, .statement = mt_cursor_u8(&header) != 0};
    machine->now = machine->initial;
    machine->line_base = mt_sign_extend(mt_cursor_u8(&header), 8);
    machine->line_range = mt_cursor_u8(&header);
    machine->opcode_base = mt_cursor_u8(&header);
    machine->operand_counts = mt_cursor_bytes(&header, (size_t)machine->opcode_base - 1);
    return !header.failed && !vliw && machine->line_range && machine->version >= 2 &&
           machine->version <= 5;
}

static struct mt_error *add_row(struct machine *machine)
{
    const struct registers *now = &machine->now;
    uint64_t file = machine->version >= 5 ? now->file : now->file - 1;
    struct mt_line row = {
        .file = file < machine->program->file_count ? machine->program->files[file] : 0,
        .line = now->line <= UINT32_MAX ? (uint32_t)now->line : 0,
        .column = now->column <= UINT16_MAX ? (uint16_t)now->column : 0,
        .statement = now->statement,
    };
    return mt_lines_add(machine->lines, now->address, row);
}

static void advance(struct machine *machine, uint64_t instructions)
{
    machine->now.address += instructions * machine->instruction_size;
}

static struct mt_error *run_special(struct machine *machine, uint8_t opcode)
{
    unsigned step = (unsigned)opcode - machine->opcode_base;
    advance(machine, step / machine->line_range);
    machine->now.line += (uint64_t)(machine->line_base + step % machine->line_range);
    return add_row(machine);
}

static struct mt_error *run_extended(struct machine *machine)
{
    struct mt_cursor operands =
        mt_cursor_at(mt_cursor_bytes(&machine->code, read_leb128(&machine->code, false)), 0);
    uint8_t opcode = mt_cursor_u8(&operands);
    if (opcode == DW_LNE_set_address) {
        machine->now.address = read_uint(machine, &operands, operands.rest.size);
    } else if (opcode == DW_LNE_end_sequence) {
        uint64_t end = machine->now.address;
        machine->now = machine->initial;
        return mt_lines_end_sequence(machine->lines, end, machine->program->functions);
    }
    return NULL;
}

static struct mt_error *run_standard(struct machine *machine, uint8_t opcode)
{
    struct mt_cursor *code = &machine->code;
    switch (opcode) {
    case DW_LNS_copy:
        return add_row(machine);
    case DW_LNS_advance_pc:
        advance(machine, read_leb128(code, false));
        break;
    case DW_LNS_advance_line:
        machine->now.line += read_leb128(code, true);
        break;
    case DW_LNS_set_file:
        machine->now.file = read_leb128(code, false);
        break;
    case DW_LNS_set_column:
        machine->now.column = read_leb128(code, false);
        break;
    case DW_LNS_negate_stmt:
        machine->now.statement = !machine->now.statement;
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (255U - machine->opcode_base) / machine->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->now.address += read_uint(machine, code, 2);
        break;
    default:
        for (uint8_t left = (uint8_t)machine->operand_counts.data[opcode - 1]; left; left--)
            read_leb128(code, false);
    }
    return NULL;
}

struct mt_error *mt_line_program_run(const struct mt_line_program *program, struct mt_lines *lines,
                                     bool *damaged)
{
    struct machine machine = {.program = program, .lines = lines};
    bool readable = read_header(&machine);
    struct mt_error *error = NULL;
    while (readable && !error && machine.code.rest.size && !machine.code.failed) {
        uint8_t opcode = mt_cursor_u8(&machine.code);
        if (opcode >= machine.opcode_base)
            error = run_special(&machine, opcode);
        else
            error = opcode ? run_standard(&machine, opcode) : run_extended(&machine);
    }
    *damaged = !readable || machine.code.failed;
    mt_lines_finish(lines);
    return error;
}
