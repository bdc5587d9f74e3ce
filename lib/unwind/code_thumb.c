/* The encodings are those of the Armv7-M Architecture Reference Manual, chapter A5. */
#include "base/bits.h"
#include "unwind/code_effects.h"

enum { SP = 13, LR = 14, PC = 15, ZERO = MT_OPERAND_ZERO };

static void clobber(struct mt_instruction *out, unsigned reg)
{
    if (reg != PC)
        out->clobbers |= 1U << reg;
}

static void branch(struct mt_instruction *out, uint32_t target, bool is_conditional)
{
    mt_flow_set(out, MT_FLOW_JUMP, ZERO, target);
    out->is_conditional = is_conditional;
}

static uint32_t literal_base(uint32_t address)
{
    return (address + 4) & ~3U;
}

static void transfer(struct mt_instruction *out, bool loads, unsigned reg, unsigned base,
                     uint32_t offset)
{
    if (reg != PC)
        mt_effect_add(out, loads ? MT_EFFECT_LOAD : MT_EFFECT_STORE, reg, base, offset);
    else if (loads)
        out->flow = base == SP ? MT_FLOW_RETURN : MT_FLOW_TABLE;
}

static void transfer_list(struct mt_instruction *out, bool loads, unsigned base, uint32_t list,
                          bool descends, bool writes_back)
{
    uint32_t size = 4 * (uint32_t)__builtin_popcount(list);
    uint32_t offset = descends ? -size : 0;
    bool loads_base = loads && list >> base & 1;
    for (unsigned reg = 0; reg <= PC; reg++) {
        if (!(list >> reg & 1))
            continue;
        if (loads_base && reg == base)
            clobber(out, reg);
        else
            transfer(out, loads, reg, base, offset);
        offset += 4;
    }
    if (writes_back && !loads_base)
        mt_effect_add(out, MT_EFFECT_ADD, base, base, descends ? -size : size);
}

/* ADD, CMP, MOV, BX and BLX, which can name any register. */
static void decode_special(uint32_t half, struct mt_instruction *out)
{
    unsigned to = mt_bits_to(half, 7, 7, 3) | mt_bits(half, 2, 0);
    unsigned from = mt_bits(half, 6, 3);
    unsigned operation = mt_bits(half, 9, 8);
    if (operation == 1)
        return;
    if (operation == 3 && half & 0x80)
        mt_flow_set(out, MT_FLOW_CALL, from, 0);
    else if (operation == 3 || (operation == 2 && to == PC))
        mt_flow_set(out, from == LR ? MT_FLOW_RETURN : MT_FLOW_JUMP, from, 0);
    else if (to == PC)
        out->flow = MT_FLOW_TABLE;
    else if (from == PC)
        clobber(out, to);
    else
        mt_effect_combine(out, MT_EFFECT_ADD, to, from, operation ? ZERO : to);
}

static void decode_miscellaneous(uint32_t half, uint32_t address, struct mt_instruction *out)
{
    uint32_t list = mt_bits(half, 7, 0);
    uint32_t size = mt_bits_to(half, 6, 0, 2);
    if ((half & 0xFF00) == 0xB000)
        mt_effect_add(out, MT_EFFECT_ADD, SP, SP, half & 0x80 ? -size : size);
    else if ((half & 0xF500) == 0xB100) /* CBZ and CBNZ */
        branch(out, address + 4 + (mt_bits_to(half, 9, 9, 6) | mt_bits_to(half, 7, 3, 1)), true);
    else if ((half & 0xFE00) == 0xB400)
        transfer_list(out, false, SP, list | mt_bits_to(half, 8, 8, LR), true, true);
    else if ((half & 0xFE00) == 0xBC00)
        transfer_list(out, true, SP, list | mt_bits_to(half, 8, 8, PC), false, true);
    else if ((half & 0xF700) == 0xB200) /* extensions and reversals */
        clobber(out, half & 7);
    else if ((half & 0xFF00) == 0xBF00 && half & 0xF)
        out->makes_conditional = 4 - (unsigned)__builtin_ctz(half);
}

static void decode_arithmetic(uint32_t half, struct mt_instruction *out)
{
    unsigned low = mt_bits(half, 2, 0), middle = mt_bits(half, 5, 3), high = mt_bits(half, 10, 8);
    unsigned third = mt_bits(half, 8, 6);
    uint32_t byte = mt_bits(half, 7, 0);
    switch (half >> 11) {
    case 0:
        mt_effect_add(out, MT_EFFECT_SHIFT, low, middle, mt_bits(half, 10, 6));
        break;
    case 3:
        if (half & 0x400)
            mt_effect_add(out, MT_EFFECT_ADD, low, middle, half & 0x200 ? -third : third);
        else
            mt_effect_combine(out, half & 0x200 ? MT_EFFECT_SUBTRACT : MT_EFFECT_ADD, low, middle,
                              third);
        break;
    case 4:
        mt_effect_add(out, MT_EFFECT_ADD, high, ZERO, byte);
        break;
    case 5: /* CMP */
        break;
    case 6:
    case 7:
        mt_effect_add(out, MT_EFFECT_ADD, high, high, half & 0x800 ? -byte : byte);
        break;
    default:
        clobber(out, low);
    }
}

static void decode_narrow(uint32_t half, uint32_t address, struct mt_instruction *out)
{
    unsigned low = mt_bits(half, 2, 0), middle = mt_bits(half, 5, 3), high = mt_bits(half, 10, 8);
    uint32_t byte = mt_bits(half, 7, 0);
    bool loads = half & 0x800;
    if (half < 0x4000) {
        decode_arithmetic(half, out);
    } else if (half < 0x4400) {
        unsigned operation = mt_bits(half, 9, 6);
        if (operation == 9) /* NEG */
            mt_effect_combine(out, MT_EFFECT_SUBTRACT, low, ZERO, middle);
        else if (operation != 8 && operation != 10 && operation != 11) /* TST, CMP and CMN */
            clobber(out, low);
    } else if (half < 0x4800) {
        decode_special(half, out);
    } else if (half < 0x5000) {
        transfer(out, true, high, ZERO, literal_base(address) + byte * 4);
    } else if (half >> 12 == 6) {
        transfer(out, loads, low, middle, mt_bits_to(half, 10, 6, 2));
    } else if (half < 0x9000) {
        if (half < 0x6000 ? half >= 0x5600 : loads)
            clobber(out, low);
    } else if (half < 0xA000) {
        transfer(out, loads, high, SP, byte * 4);
    } else if (half < 0xA800) {
        mt_effect_add(out, MT_EFFECT_ADD, high, ZERO, literal_base(address) + byte * 4);
    } else if (half < 0xB000) {
        mt_effect_add(out, MT_EFFECT_ADD, high, SP, byte * 4);
    } else if (half < 0xC000) {
        decode_miscellaneous(half, address, out);
    } else if (half < 0xD000) {
        transfer_list(out, loads, high, byte, false, true);
    } else if (half < 0xDE00) {
        branch(out, address + 4 + mt_signed_bits(byte << 1, 9), true);
    } else if (half < 0xDF00) {
        out->flow = MT_FLOW_STOP;
    } else if (half >= 0xE000) {
        branch(out, address + 4 + mt_signed_bits(mt_bits_to(half, 10, 0, 1), 12), false);
    }
}

/* Lists, pairs, exclusive accesses and table branches. */
static void decode_multiple(uint32_t first, uint32_t second, struct mt_instruction *out)
{
    unsigned base = first & 0xF, one = second >> 12, two = mt_bits(second, 11, 8);
    bool loads = first & 0x10, writes_back = first & 0x20, before = first & 0x100;
    if (!(first & 0x40)) {
        transfer_list(out, loads, base, second, before, writes_back);
    } else if ((first & 0xFFF0) == 0xE8D0 && (second & 0xFFE0) == 0xF000) {
        out->flow = MT_FLOW_TABLE;
    } else if (!before && !writes_back) {
        clobber(out, loads ? one : first & 0x80 ? second & 0xF : two);
    } else if (base == PC || (loads && one == base)) {
        clobber(out, one);
        clobber(out, two);
    } else {
        uint32_t offset = mt_bits_to(second, 7, 0, 2);
        offset = first & 0x80 ? offset : -offset;
        transfer(out, loads, one, base, before ? offset : 0);
        transfer(out, loads, two, base, (before ? offset : 0) + 4);
        if (writes_back)
            mt_effect_add(out, MT_EFFECT_ADD, base, base, offset);
    }
}

static void decode_single(uint32_t first, uint32_t second, uint32_t address,
                          struct mt_instruction *out)
{
    unsigned base = first & 0xF, reg = second >> 12;
    bool loads = first & 0x10, is_word = mt_bits(first, 6, 5) == 2;
    bool is_short = base != PC && !(first & 0x80);
    bool has_index = is_short && !(second & 0x800);
    uint32_t offset = second & (is_short ? 0xFF : 0xFFF);
    if (is_short ? !(second & 0x200) : !(first & 0x80))
        offset = -offset;
    if (!is_word || has_index) {
        if (loads && is_word && reg == PC)
            out->flow = MT_FLOW_TABLE;
        else if (loads)
            clobber(out, reg);
    } else if (base == PC) {
        transfer(out, loads, reg, ZERO, literal_base(address) + offset);
    } else {
        transfer(out, loads, reg, base, is_short && !(second & 0x400) ? 0 : offset);
    }
    if (is_short && !has_index && second & 0x100)
        mt_effect_add(out, MT_EFFECT_ADD, base, base, offset);
}

static uint32_t expand_immediate(uint32_t bits)
{
    static const uint32_t patterns[] = {1, 0x00010001, 0x01000100, 0x01010101};
    if (bits < 0x400)
        return (bits & 0xFF) * patterns[bits >> 8];
    return (0x80 | (bits & 0x7F)) << (32 - (bits >> 7));
}

static void decode_immediate(uint32_t first, uint32_t second, struct mt_instruction *out)
{
    unsigned from = first & 0xF, to = mt_bits(second, 11, 8);
    uint32_t bits =
        mt_bits_to(first, 10, 10, 11) | mt_bits_to(second, 14, 12, 8) | mt_bits(second, 7, 0);
    bool is_plain = first & 0x200;
    uint32_t number = is_plain ? bits : expand_immediate(bits);
    unsigned operation = mt_bits(first, 8, 5);
    if (to == PC)
        return;
    if (operation == 2 && (is_plain || from == PC)) /* MOVW and MOV */
        mt_effect_add(out, MT_EFFECT_ADD, to, ZERO, is_plain ? from << 12 | bits : number);
    else if (from != PC && operation == (is_plain ? 0 : 8))
        mt_effect_add(out, MT_EFFECT_ADD, to, from, number);
    else if (from != PC && operation == (is_plain ? 5 : 13))
        mt_effect_add(out, MT_EFFECT_ADD, to, from, -number);
    else
        clobber(out, to);
}

static void decode_shifted(uint32_t first, uint32_t second, struct mt_instruction *out)
{
    unsigned from = first & 0xF, to = mt_bits(second, 11, 8), other = second & 0xF;
    unsigned operation = mt_bits(first, 8, 5);
    bool is_simple = !(second & 0x70F0) && to != PC;
    if (is_simple && operation == 2 && from == PC)
        mt_effect_add(out, MT_EFFECT_ADD, to, other, 0);
    else if (is_simple && (operation == 8 || operation == 13))
        mt_effect_combine(out, operation == 8 ? MT_EFFECT_ADD : MT_EFFECT_SUBTRACT, to, from,
                          other);
    else
        clobber(out, to);
}

static void decode_control(uint32_t first, uint32_t second, uint32_t address,
                           struct mt_instruction *out)
{
    enum { MSP = 8, PSP = 9 };
    unsigned to = mt_bits(second, 11, 8);
    if (second & 0x1000) {
        uint32_t flipped = first & 0x400 ? second : ~second;
        uint32_t offset = mt_bits_to(first, 10, 10, 24) | mt_bits_to(flipped, 13, 13, 23) |
                          mt_bits_to(flipped, 11, 11, 22) | mt_bits_to(first, 9, 0, 12) |
                          mt_bits_to(second, 10, 0, 1);
        mt_flow_set(out, second & 0x4000 ? MT_FLOW_CALL : MT_FLOW_JUMP, ZERO,
                    address + 4 + mt_signed_bits(offset, 25));
    } else if (second & 0x4000) { /* the loop instructions of Armv8.1-M */
        clobber(out, LR);
    } else if (mt_bits(first, 9, 7) != 7) {
        uint32_t offset = mt_bits_to(first, 10, 10, 20) | mt_bits_to(second, 11, 11, 19) |
                          mt_bits_to(second, 13, 13, 18) | mt_bits_to(first, 5, 0, 12) |
                          mt_bits_to(second, 10, 0, 1);
        branch(out, address + 4 + mt_signed_bits(offset, 21), true);
    } else if (first == 0xF3EF && (second & 0xFF) == MSP) { /* only handlers ask for it */
        mt_effect_add(out, MT_EFFECT_ADD, to, SP, 0);
    } else if (first == 0xF3EF && (second & 0xFF) == PSP) {
        mt_effect_add(out, MT_EFFECT_ADD, to, MT_OPERAND_PSP, 0);
    } else if (first == 0xF3EF) {
        clobber(out, to);
    } else if ((first & 0xFFF0) == 0xF380 && (second & 0xFF) == MSP) {
        mt_effect_add(out, MT_EFFECT_ADD, SP, first & 0xF, 0);
    } else if ((first & 0xFFF0) == 0xF7F0) {
        out->flow = MT_FLOW_STOP;
    }
}

static void decode_coprocessor(uint32_t first, uint32_t second, struct mt_instruction *out)
{
    unsigned base = first & 0xF;
    uint32_t size = mt_bits_to(second, 7, 0, 2);
    out->uses_fpu = true;
    if ((first & 0xEFF0) == 0xEC50) { /* into two registers */
        clobber(out, base);
        clobber(out, second >> 12);
    } else if ((first & 0xEE20) == 0xEC20) { /* VPUSH, VPOP and others that write back */
        mt_effect_add(out, MT_EFFECT_ADD, base, base, first & 0x80 ? size : -size);
    } else if ((first & 0xEF10) == 0xEE10 && second & 0x10) {
        clobber(out, second >> 12);
    }
}

void mt_thumb_decode(uint32_t bits, uint32_t address, struct mt_instruction *instruction)
{
    uint32_t first = bits & 0xFFFF, second = bits >> 16;
    *instruction = (struct mt_instruction){.size = first < 0xE800 ? 2 : 4};
    if (first < 0xE800) {
        decode_narrow(first, address, instruction);
    } else if ((first & 0xEC00) == 0xEC00) {
        decode_coprocessor(first, second, instruction);
    } else if (first < 0xEA00) {
        decode_multiple(first, second, instruction);
    } else if (first < 0xF000) {
        decode_shifted(first, second, instruction);
    } else if (first < 0xF800 && second & 0x8000) {
        decode_control(first, second, address, instruction);
    } else if (first < 0xF800) {
        decode_immediate(first, second, instruction);
    } else if (first < 0xFA00) {
        decode_single(first, second, address, instruction);
    } else {
        clobber(instruction, mt_bits(second, 11, 8));
        if (first >= 0xFB80) /* a long multiplication */
            clobber(instruction, second >> 12);
    }
}
