/* The encodings are those of the RISC-V Instruction Set Manual: RV32I and the extensions C and F.
 */
#include "base/bits.h"
#include "unwind/code_effects.h"

enum { RA = 1, SP = 2, ZERO = MT_OPERAND_ZERO };

static unsigned source(unsigned reg)
{
    return reg ? reg : ZERO;
}

static void add(struct mt_instruction *out, unsigned to, unsigned from, uint32_t number)
{
    mt_effect_add(out, MT_EFFECT_ADD, to, source(from), number);
}

/* A jump that links to another register than ra goes to code that is part of a prologue. */
static void jump(struct mt_instruction *out, unsigned link, unsigned base, uint32_t target,
                 uint32_t address)
{
    enum mt_flow flow = base == RA && !link ? MT_FLOW_RETURN : MT_FLOW_JUMP;
    mt_flow_set(out, link == RA ? MT_FLOW_CALL : flow, source(base), target);
    if (link > RA)
        add(out, link, 0, address + out->size);
}

static void branch(struct mt_instruction *out, uint32_t target)
{
    mt_flow_set(out, MT_FLOW_JUMP, ZERO, target);
    out->is_conditional = true;
}

static void decode_system(uint32_t word, struct mt_instruction *out)
{
    enum { MRET = 0x30200073, MSCRATCH = 0x340, MEPC = 0x341, CSRRW = 1 };
    unsigned to = mt_bits(word, 11, 7);
    if (word == MRET) {
        out->flow = MT_FLOW_TRAP_RETURN;
    } else if (word == 0xC0001073) { /* UNIMP */
        out->flow = MT_FLOW_STOP;
    } else if (word >> 20 == MEPC) {
        add(out, to, MT_OPERAND_MEPC, 0);
    } else if (word >> 20 == MSCRATCH) { /* a handler swaps stacks through it */
        add(out, MT_OPERAND_SPARE, MT_OPERAND_MSCRATCH, 0);
        if (mt_bits(word, 14, 12) == CSRRW)
            add(out, MT_OPERAND_MSCRATCH, mt_bits(word, 19, 15), 0);
        add(out, to, MT_OPERAND_SPARE, 0);
    } else {
        out->clobbers = 1U << to;
    }
}

static void decode_wide(uint32_t word, uint32_t address, struct mt_instruction *out)
{
    unsigned to = mt_bits(word, 11, 7), from = mt_bits(word, 19, 15), other = mt_bits(word, 24, 20);
    unsigned function = mt_bits(word, 14, 12), opcode = word & 0x7F;
    uint32_t number = mt_signed_bits(word >> 20, 12);
    if (opcode == 0x37 || opcode == 0x17) { /* LUI and AUIPC */
        add(out, to, 0, (word & 0xFFFFF000) + (opcode == 0x17 ? address : 0));
    } else if (opcode == 0x6F) {
        uint32_t offset = mt_bits_to(word, 31, 31, 20) | mt_bits_to(word, 30, 21, 1) |
                          mt_bits_to(word, 20, 20, 11) | mt_bits_to(word, 19, 12, 12);
        jump(out, to, 0, address + mt_signed_bits(offset, 21), address);
    } else if (opcode == 0x67) {
        jump(out, to, from, number, address);
    } else if (opcode == 0x63) {
        uint32_t offset = mt_bits_to(word, 31, 31, 12) | mt_bits_to(word, 30, 25, 5) |
                          mt_bits_to(word, 11, 8, 1) | mt_bits_to(word, 7, 7, 11);
        branch(out, address + mt_signed_bits(offset, 13));
    } else if (opcode == 0x03 && function == 2) {
        mt_effect_add(out, MT_EFFECT_LOAD, to, source(from), number);
    } else if (opcode == 0x23) {
        if (function == 2)
            mt_effect_add(out, MT_EFFECT_STORE, source(other), source(from), (number & ~31U) | to);
    } else if (opcode == 0x13 && (function == 0 || (function == 6 && number == 1))) {
        /* An ORI of 1 sets the mode in the aligned address that goes into mtvec. */
        add(out, to, from, number);
    } else if (opcode == 0x33 && function == 0 && !(word & 0xBE000000)) {
        mt_effect_combine(out, word >> 30 ? MT_EFFECT_SUBTRACT : MT_EFFECT_ADD, to, source(from),
                          source(other));
    } else if (opcode == 0x73) {
        decode_system(word, out);
    } else if (opcode == 0x07 || opcode == 0x27 || (opcode >= 0x43 && opcode <= 0x53)) {
        unsigned operation = word >> 27; /* a comparison, a conversion or a move gives an integer */
        out->uses_fpu = true;
        if (opcode == 0x53 && (operation == 0x14 || operation == 0x18 || operation == 0x1C))
            out->clobbers = 1U << to;
    } else {
        out->clobbers = 1U << to;
    }
}

static void decode_quadrant_0(uint32_t half, struct mt_instruction *out)
{
    unsigned reg = 8 + mt_bits(half, 4, 2), base = 8 + mt_bits(half, 9, 7);
    uint32_t offset =
        mt_bits_to(half, 12, 10, 3) | mt_bits_to(half, 6, 6, 2) | mt_bits_to(half, 5, 5, 6);
    if (!half)
        out->flow = MT_FLOW_STOP;
    else if (half >> 13 == 0)
        add(out, reg, SP,
            mt_bits_to(half, 12, 11, 4) | mt_bits_to(half, 10, 7, 6) | mt_bits_to(half, 6, 6, 2) |
                mt_bits_to(half, 5, 5, 3));
    else if (half >> 13 == 2 || half >> 13 == 6)
        mt_effect_add(out, half >> 15 ? MT_EFFECT_STORE : MT_EFFECT_LOAD, reg, base, offset);
    else if (half >> 13 == 4)
        out->clobbers = half & 0x800 ? 0 : 1U << reg;
    else
        out->uses_fpu = true;
}

static void decode_quadrant_1(uint32_t half, uint32_t address, struct mt_instruction *out)
{
    unsigned to = mt_bits(half, 11, 7), function = half >> 13;
    uint32_t number = mt_signed_bits(mt_bits_to(half, 12, 12, 5) | mt_bits(half, 6, 2), 6);
    if (function == 0 || function == 2) {
        add(out, to, function ? 0 : to, number);
    } else if (function == 1 || function == 5) {
        uint32_t offset = mt_bits_to(half, 12, 12, 11) | mt_bits_to(half, 11, 11, 4) |
                          mt_bits_to(half, 10, 9, 8) | mt_bits_to(half, 8, 8, 10) |
                          mt_bits_to(half, 7, 7, 6) | mt_bits_to(half, 6, 6, 7) |
                          mt_bits_to(half, 5, 3, 1) | mt_bits_to(half, 2, 2, 5);
        jump(out, function == 1 ? RA : 0, 0, address + mt_signed_bits(offset, 12), address);
    } else if (function == 3 && to == SP) {
        uint32_t size = mt_bits_to(half, 12, 12, 9) | mt_bits_to(half, 6, 6, 4) |
                        mt_bits_to(half, 5, 5, 6) | mt_bits_to(half, 4, 3, 7) |
                        mt_bits_to(half, 2, 2, 5);
        add(out, SP, SP, mt_signed_bits(size, 10));
    } else if (function == 3) {
        add(out, to, 0, number << 12);
    } else if (function == 4) {
        out->clobbers = 1U << (8 + (to & 7));
    } else {
        uint32_t offset = mt_bits_to(half, 12, 12, 8) | mt_bits_to(half, 11, 10, 3) |
                          mt_bits_to(half, 6, 5, 6) | mt_bits_to(half, 4, 3, 1) |
                          mt_bits_to(half, 2, 2, 5);
        branch(out, address + mt_signed_bits(offset, 9));
    }
}

static void decode_quadrant_2(uint32_t half, uint32_t address, struct mt_instruction *out)
{
    unsigned to = mt_bits(half, 11, 7), from = mt_bits(half, 6, 2), function = half >> 13;
    bool bit_12 = half & 0x1000;
    if (function == 0)
        out->clobbers = 1U << to;
    else if (function == 2)
        mt_effect_add(out, MT_EFFECT_LOAD, to, SP,
                      mt_bits_to(half, 12, 12, 5) | mt_bits_to(half, 6, 4, 2) |
                          mt_bits_to(half, 3, 2, 6));
    else if (function == 6)
        mt_effect_add(out, MT_EFFECT_STORE, source(from), SP,
                      mt_bits_to(half, 12, 9, 2) | mt_bits_to(half, 8, 7, 6));
    else if (function != 4)
        out->uses_fpu = true;
    else if (from)
        mt_effect_combine(out, MT_EFFECT_ADD, to, from, bit_12 ? source(to) : ZERO);
    else if (to)
        jump(out, bit_12 ? RA : 0, to, 0, address);
}

void mt_rv32_decode(uint32_t bits, uint32_t address, struct mt_instruction *instruction)
{
    *instruction = (struct mt_instruction){.size = (bits & 3) == 3 ? 4 : 2};
    if ((bits & 3) == 3)
        decode_wide(bits, address, instruction);
    else if ((bits & 3) == 2)
        decode_quadrant_2(bits & 0xFFFF, address, instruction);
    else if ((bits & 3) == 1)
        decode_quadrant_1(bits & 0xFFFF, address, instruction);
    else
        decode_quadrant_0(bits & 0xFFFF, instruction);
}
