/* code_effects.h: decodes Thumb and RV32 instructions as far as unwinding needs: where control
 * goes, what happens to the stack pointer, and where registers are copied. */
#ifndef MT_UNWIND_CODE_EFFECTS_H
#define MT_UNWIND_CODE_EFFECTS_H

#include <stdbool.h>
#include <stdint.h>

/* Operands are the integer registers by number, and these. */
enum {
    MT_OPERAND_ZERO = 32,
    MT_OPERAND_PSP,
    MT_OPERAND_MEPC,
    MT_OPERAND_MSCRATCH,
    MT_OPERAND_SPARE,
    MT_OPERANDS
};

struct mt_effect {
    enum mt_effect_kind {
        MT_EFFECT_ADD,      /* reg = base + other + number */
        MT_EFFECT_SUBTRACT, /* reg = base - other */
        MT_EFFECT_SHIFT,    /* reg = base << number */
        MT_EFFECT_LOAD,     /* reg = the word at base + number */
        MT_EFFECT_STORE,    /* the word at base + number = reg */
    } kind;
    uint8_t reg, base, other;
    uint32_t number;
};

enum mt_flow {
    MT_FLOW_NEXT,
    MT_FLOW_JUMP,  /* to `base` + `target` */
    MT_FLOW_CALL,  /* likewise */
    MT_FLOW_TABLE, /* a jump to an address that is in no register */
    MT_FLOW_RETURN,
    MT_FLOW_TRAP_RETURN,
    MT_FLOW_STOP, /* an undefined instruction */
};

enum { MT_MOST_EFFECTS = 17 };

struct mt_instruction {
    unsigned size;
    enum mt_flow flow;
    bool is_conditional;
    uint8_t base;
    uint32_t target;
    unsigned makes_conditional; /* how many of the next instructions an IT covers */
    bool uses_fpu;
    uint32_t clobbers; /* a bit for each register that it changes in some other way */
    unsigned count;
    struct mt_effect effects[MT_MOST_EFFECTS];
};

/* `bits` are the four bytes at `address`, read as a little-endian word. */
void mt_thumb_decode(uint32_t bits, uint32_t address, struct mt_instruction *instruction);
void mt_rv32_decode(uint32_t bits, uint32_t address, struct mt_instruction *instruction);

static inline void mt_effect_add(struct mt_instruction *instruction, enum mt_effect_kind kind,
                                 unsigned reg, unsigned base, uint32_t number)
{
    instruction->effects[instruction->count++] =
        (struct mt_effect){kind, (uint8_t)reg, (uint8_t)base, MT_OPERAND_ZERO, number};
}

static inline void mt_effect_combine(struct mt_instruction *instruction, enum mt_effect_kind kind,
                                     unsigned reg, unsigned base, unsigned other)
{
    instruction->effects[instruction->count++] =
        (struct mt_effect){kind, (uint8_t)reg, (uint8_t)base, (uint8_t)other, 0};
}

static inline void mt_flow_set(struct mt_instruction *instruction, enum mt_flow flow, unsigned base,
                               uint32_t target)
{
    instruction->flow = flow;
    instruction->base = (uint8_t)base;
    instruction->target = target;
}

#endif
