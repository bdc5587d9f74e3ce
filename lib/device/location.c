/* Sections 2.5 and 2.6 of DWARF 5 define the operations. */
#include "device/location.h"

#include <assert.h>
#include <dwarf.h>

#include "base/cursor.h"

enum { MOST_STEPS = 10000, MOST_DEPTH = 64, BRANCH_BYTES = 3, ARM_PC = 15, ARM_D0 = 256 };

/* Where a variable, or one piece of it, is. */
struct place {
    enum mt_value_lack lack;
    enum { IN_MEMORY, IN_REGISTER, IN_NUMBER, IN_BLOCK } kind;
    uint64_t number; /* the address, the register or the value itself */
    unsigned number_bits;
    struct mt_str block;
};

/* Arithmetic has 32 bits. Clang also gives a 64-bit constant as a plain operand. */
struct entry {
    uint64_t value;
    bool is_constant;
    bool is_converted; /* arithmetic on it would follow its type, and is not done */
};

/* It remembers its first failure. */
struct machine {
    const struct mt_dwarf_frame *frame;
    struct place frame_base;
    struct entry stack[MOST_DEPTH];
    size_t depth;
    enum mt_value_lack lack;
};

static void fail(struct machine *machine, enum mt_value_lack lack)
{
    if (!machine->lack)
        machine->lack = lack;
}

static void push_entry(struct machine *machine, struct entry entry)
{
    if (machine->depth < MOST_DEPTH)
        machine->stack[machine->depth++] = entry;
    else
        fail(machine, MT_OPTIMIZED_OUT);
}

static void push(struct machine *machine, uint64_t value)
{
    push_entry(machine, (struct entry){.value = (uint32_t)value});
}

static struct entry peek(struct machine *machine, uint64_t index)
{
    if (index < machine->depth)
        return machine->stack[machine->depth - 1 - index];
    fail(machine, MT_OPTIMIZED_OUT);
    return (struct entry){0};
}

static uint32_t pop(struct machine *machine)
{
    struct entry top = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    if (top.is_converted)
        fail(machine, MT_OPTIMIZED_OUT);
    return (uint32_t)top.value;
}

/* Clang describes a bool, or a member of a struct in a register, by a conversion of the register.
 */
static void convert(struct machine *machine, uint64_t bits, uint64_t encoding)
{
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    bool is_unsigned = encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char;
    uint64_t value = peek(machine, 0).value;
    if (machine->lack || !bits || bits > 32 || !(is_signed || is_unsigned)) {
        fail(machine, MT_OPTIMIZED_OUT);
        return;
    }
    value &= UINT32_MAX >> (32 - bits);
    if (is_signed)
        value = (uint32_t)mt_sign_extend(value, (unsigned)bits);
    machine->stack[machine->depth - 1] = (struct entry){.value = value, .is_converted = true};
}

/* Moves the top of the stack below the entries under it, which makes `count` in all. */
static void rotate(struct machine *machine, size_t count)
{
    peek(machine, count - 1);
    if (machine->lack)
        return;
    struct entry top = peek(machine, 0);
    struct entry *lowest = &machine->stack[machine->depth - count];
    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
}

/* Only Arm's d registers have a second word. */
static bool register_word(const struct mt_dwarf_frame *frame, uint64_t number, uint64_t index,
                          uint32_t *word)
{
    bool is_arm = frame->device->program->processor == MT_CORTEX_M;
    *word = 0;
    if (is_arm && number >= ARM_D0 && number < ARM_D0 + 16 && index < 2)
        number = MT_ARM_S0 + 2 * (number - ARM_D0) + index;
    else if (index || number >= MT_DWARF_REGISTERS)
        return false;
    else if (is_arm && number == ARM_PC)
        number = MT_PC;
    else if (!is_arm && number == 0)
        return true;
    if (!frame->registers || !frame->registers->known[number])
        return false;
    *word = frame->registers->values[number];
    return true;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    uint32_t word;
    if (!register_word(machine->frame, number, 0, &word))
        fail(machine, MT_OPTIMIZED_OUT);
    push(machine, word + offset);
}

static void dereference(struct machine *machine, uint64_t size)
{
    char bytes[4] = {0};
    uint32_t address = pop(machine);
    if (!size || size > sizeof bytes)
        fail(machine, MT_OPTIMIZED_OUT);
    else if (!mt_device_read(machine->frame->device, address, bytes, size))
        fail(machine, MT_NOT_IN_DUMP);
    push(machine, mt_cursor_u32(&(struct mt_cursor){.rest = {bytes, sizeof bytes}}));
}

/* Returns false for a division by zero, and for a code that is not a binary operation. */
static bool combine(uint8_t code, uint64_t a, uint64_t b, uint64_t *result)
{
    int64_t signed_a = mt_sign_extend(a, 32), signed_b = mt_sign_extend(b, 32);
    uint64_t shift = MT_MIN(b, 32);
    switch (code) {
    case DW_OP_and:
        *result = a & b;
        return true;
    case DW_OP_or:
        *result = a | b;
        return true;
    case DW_OP_xor:
        *result = a ^ b;
        return true;
    case DW_OP_plus:
        *result = a + b;
        return true;
    case DW_OP_minus:
        *result = a - b;
        return true;
    case DW_OP_mul:
        *result = a * b;
        return true;
    case DW_OP_div:
        *result = b ? (uint64_t)(signed_a / signed_b) : 0;
        return b != 0;
    case DW_OP_mod:
        *result = b ? a % b : 0;
        return b != 0;
    case DW_OP_shl:
        *result = a << shift;
        return true;
    case DW_OP_shr:
        *result = a >> shift;
        return true;
    case DW_OP_shra:
        *result = (uint64_t)signed_a >> shift;
        return true;
    case DW_OP_eq:
        *result = a == b;
        return true;
    case DW_OP_ne:
        *result = a != b;
        return true;
    case DW_OP_lt:
        *result = signed_a < signed_b;
        return true;
    case DW_OP_le:
        *result = signed_a <= signed_b;
        return true;
    case DW_OP_gt:
        *result = signed_a > signed_b;
        return true;
    case DW_OP_ge:
        *result = signed_a >= signed_b;
        return true;
    default:
        return false;
    }
}

static bool find_constant(const struct mt_dwarf_op *op, uint64_t *value)
{
    *value = op->operands[0];
    if (op->code >= DW_OP_lit0 && op->code <= DW_OP_lit31)
        *value = op->code - (unsigned)DW_OP_lit0;
    else if (op->code == DW_OP_const1s)
        *value = (uint64_t)mt_sign_extend(*value, 8);
    else if (op->code == DW_OP_const2s)
        *value = (uint64_t)mt_sign_extend(*value, 16);
    else if (op->code == DW_OP_const4s)
        *value = (uint64_t)mt_sign_extend(*value, 32);
    else
        return op->code >= DW_OP_const1u && op->code <= DW_OP_consts;
    return true;
}

/* Runs an operation that only changes the stack. */
static void operate(struct machine *machine, const struct mt_dwarf_op *op)
{
    uint64_t operand = op->operands[0], result = 0;
    if (find_constant(op, &result)) {
        push_entry(machine, (struct entry){.value = result, .is_constant = true});
        return;
    }
    if (op->code >= DW_OP_breg0 && op->code <= DW_OP_breg31) {
        push_register(machine, op->code - (unsigned)DW_OP_breg0, operand);
        return;
    }
    switch (op->code) {
    case DW_OP_nop:
        break;
    case DW_OP_addr:
        push(machine, operand);
        break;
    case DW_OP_bregx:
        push_register(machine, operand, op->operands[1]);
        break;
    case DW_OP_fbreg:
        fail(machine, machine->frame_base.lack);
        push(machine, machine->frame_base.number + operand);
        break;
    case DW_OP_call_frame_cfa:
        fail(machine, machine->frame->has_cfa ? MT_HAS_VALUE : MT_OPTIMIZED_OUT);
        push(machine, machine->frame->cfa);
        break;
    case DW_OP_deref:
        dereference(machine, 4);
        break;
    case DW_OP_deref_size:
        dereference(machine, operand);
        break;
    case DW_OP_convert:
        convert(machine, operand, op->operands[1]);
        break;
    case DW_OP_dup:
        push_entry(machine, peek(machine, 0));
        break;
    case DW_OP_over:
        push_entry(machine, peek(machine, 1));
        break;
    case DW_OP_pick:
        push_entry(machine, peek(machine, operand));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
        rotate(machine, 2);
        break;
    case DW_OP_rot:
        rotate(machine, 3);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + operand);
        break;
    case DW_OP_neg:
        push(machine, 0 - pop(machine));
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    case DW_OP_abs:
        result = pop(machine);
        push(machine, result > INT32_MAX ? 0 - result : result);
        break;
    default:
        operand = pop(machine);
        if (!combine(op->code, pop(machine), operand, &result))
            fail(machine, MT_OPTIMIZED_OUT);
        push(machine, result);
    }
}

/* Returns the index of a branch's target. `end` is the offset that follows the last operation, or 0
 * if that is not known. */
static size_t follow_branch(struct machine *machine, struct mt_dwarf_expression expression,
                            uint64_t end, const struct mt_dwarf_op *branch)
{
    int64_t target =
        (int64_t)(uint32_t)branch->offset + BRANCH_BYTES + mt_sign_extend(branch->operands[0], 16);
    for (size_t i = 0; i < expression.count; i++)
        if ((int64_t)expression.ops[i].offset == target)
            return i;
    int64_t last = (int64_t)expression.ops[expression.count - 1].offset;
    if (end ? target != (int64_t)end : target < last)
        fail(machine, MT_OPTIMIZED_OUT);
    return expression.count;
}

/* Returns whether the operation ends a location by saying that it is not in memory. */
static bool find_place(struct machine *machine, const struct mt_dwarf_op *op, struct place *place)
{
    if (op->code >= DW_OP_reg0 && op->code <= DW_OP_reg31) {
        *place = (struct place){.kind = IN_REGISTER, .number = op->code - (unsigned)DW_OP_reg0};
    } else if (op->code == DW_OP_regx) {
        *place = (struct place){.kind = IN_REGISTER, .number = op->operands[0]};
    } else if (op->code == DW_OP_implicit_value) {
        *place = (struct place){.kind = IN_BLOCK, .block = op->block};
    } else if (op->code == DW_OP_stack_value) {
        struct entry top = peek(machine, 0);
        *place = (struct place){
            .kind = IN_NUMBER, .number = top.value, .number_bits = top.is_constant ? 64 : 32};
    }
    return place->kind != IN_MEMORY;
}

/* Runs an expression that has no pieces. */
static struct place run(struct machine *machine, struct mt_dwarf_expression expression,
                        uint64_t end)
{
    struct place place = {.kind = IN_MEMORY};
    for (size_t at = 0, steps = 0; at < expression.count && !machine->lack; steps++) {
        const struct mt_dwarf_op *op = &expression.ops[at++];
        if (steps == MOST_STEPS || place.kind != IN_MEMORY) {
            fail(machine, MT_OPTIMIZED_OUT);
        } else if (op->code == DW_OP_skip || op->code == DW_OP_bra) {
            if (op->code == DW_OP_skip || pop(machine))
                at = follow_branch(machine, expression, end, op);
        } else if (!find_place(machine, op, &place)) {
            operate(machine, op);
        }
    }
    if (place.kind == IN_MEMORY)
        place.number = pop(machine);
    place.lack = machine->lack;
    return place;
}

static struct place find_frame_base(const struct mt_dwarf_frame *frame)
{
    struct machine machine = {.frame = frame, .frame_base.lack = MT_OPTIMIZED_OUT};
    struct place base = run(&machine, frame->frame_base, 0);
    if (base.lack || base.kind == IN_MEMORY)
        return base;
    uint32_t word;
    if (base.kind != IN_REGISTER || !register_word(frame, base.number, 0, &word))
        return (struct place){.lack = MT_OPTIMIZED_OUT};
    return (struct place){.number = word};
}

static struct place evaluate(const struct mt_dwarf_frame *frame,
                             struct mt_dwarf_expression expression, uint64_t end)
{
    struct machine machine = {.frame = frame, .frame_base = find_frame_base(frame)};
    return run(&machine, expression, end);
}

bool mt_dwarf_compute(const struct mt_dwarf_frame *frame, struct mt_dwarf_expression expression,
                      uint32_t *result)
{
    struct machine machine = {.frame = frame, .frame_base.lack = MT_OPTIMIZED_OUT};
    if (frame->has_cfa)
        push(&machine, frame->cfa);
    struct place place = run(&machine, expression, 0);
    if (!expression.count || place.lack || place.kind == IN_BLOCK)
        return false;
    if (place.kind == IN_REGISTER)
        return register_word(frame, place.number, 0, result);
    *result = (uint32_t)place.number;
    return true;
}

static enum mt_value_lack read_byte(const struct mt_dwarf_frame *frame, const struct place *place,
                                    uint64_t index, uint8_t *byte)
{
    uint32_t word;
    if (place->lack)
        return place->lack;
    if (place->kind == IN_MEMORY)
        return mt_device_read(frame->device, place->number + index, byte, 1) ? MT_HAS_VALUE
                                                                             : MT_NOT_IN_DUMP;
    if (place->kind == IN_REGISTER && register_word(frame, place->number, index / 4, &word))
        *byte = (uint8_t)(word >> index % 4 * 8);
    else if (place->kind == IN_NUMBER && index < place->number_bits / 8)
        *byte = (uint8_t)(place->number >> index * 8);
    else if (place->kind == IN_BLOCK && index < place->block.size)
        *byte = (uint8_t)place->block.data[index];
    else
        return MT_OPTIMIZED_OUT;
    return MT_HAS_VALUE;
}

static enum mt_value_lack read_bits(const struct mt_dwarf_frame *frame, const struct place *place,
                                    uint64_t offset, unsigned count, uint64_t *bits)
{
    *bits = 0;
    for (unsigned done = 0; done < count;) {
        uint8_t byte = 0;
        enum mt_value_lack lack = read_byte(frame, place, (offset + done) / 8, &byte);
        if (lack)
            return lack;
        unsigned skipped = (offset + done) % 8, taken = MT_MIN(8 - skipped, count - done);
        *bits |= (uint64_t)((unsigned)byte >> skipped & ((1U << taken) - 1)) << done;
        done += taken;
    }
    return MT_HAS_VALUE;
}

static bool is_piece(const struct mt_dwarf_op *op)
{
    return op->code == DW_OP_piece || op->code == DW_OP_bit_piece;
}

static bool has_pieces(struct mt_dwarf_expression expression)
{
    for (size_t i = 0; i < expression.count; i++)
        if (is_piece(&expression.ops[i]))
            return true;
    return false;
}

/* Each piece is evaluated by itself, so that one that is optimized out leaves the others. */
static enum mt_value_lack read_pieces(const struct mt_device_value *value, unsigned count,
                                      uint64_t *bits)
{
    const struct mt_dwarf_op *ops = value->location.ops;
    uint64_t skipped = value->bit_offset;
    unsigned done = 0;
    *bits = 0;
    for (size_t first = 0, at = 0; at < value->location.count && done < count; at++) {
        if (!is_piece(&ops[at]))
            continue;
        struct mt_dwarf_expression piece = {ops + first, at - first};
        first = at + 1;
        bool in_bits = ops[at].code == DW_OP_bit_piece;
        uint64_t size = MT_MIN(ops[at].operands[0], UINT32_MAX) * (in_bits ? 1 : 8);
        if (skipped >= size) {
            skipped -= size;
            continue;
        }
        struct place place = evaluate(&value->frame, piece, ops[at].offset);
        uint64_t offset = skipped + (in_bits ? MT_MIN(ops[at].operands[1], UINT32_MAX) : 0), part;
        unsigned taken = (unsigned)MT_MIN(size - skipped, count - done);
        enum mt_value_lack lack = read_bits(&value->frame, &place, offset, taken, &part);
        if (lack)
            return lack;
        *bits |= part << done;
        done += taken;
        skipped = 0;
    }
    return done == count ? MT_HAS_VALUE : MT_OPTIMIZED_OUT;
}

enum mt_value_lack mt_dwarf_read(const struct mt_device *device,
                                 const struct mt_device_value *value, unsigned count,
                                 uint64_t *bits)
{
    assert(count <= 64);
    struct mt_dwarf_frame frame = value->frame;
    frame.device = device;
    struct place place = {.kind = IN_NUMBER, .number = (uint64_t)value->number, .number_bits = 64};
    if (value->in_memory)
        place = (struct place){.kind = IN_MEMORY, .number = value->address};
    else if (has_pieces(value->location))
        return read_pieces(value, count, bits);
    else if (value->location.count)
        place = evaluate(&frame, value->location, 0);
    return read_bits(&frame, &place, value->bit_offset, count, bits);
}

struct mt_device_value mt_dwarf_variable(const struct mt_dwarf_frame *frame,
                                         const struct mt_variable *variable)
{
    struct mt_device_value value = {
        .type = variable->type, .location = variable->location, .frame = *frame};
    if (!value.type)
        return (struct mt_device_value){.lack = MT_WRONG_TYPE};
    if (has_pieces(value.location))
        return value;
    struct place place = evaluate(frame, value.location, 0);
    if (!place.lack && place.kind == IN_MEMORY)
        return (struct mt_device_value){
            .type = value.type, .in_memory = true, .address = (uint32_t)place.number};
    uint8_t byte;
    value.lack = read_byte(frame, &place, 0, &byte);
    return value;
}
