/* model.h: what lib/debug says about a program. */
#ifndef MT_DEBUG_MODEL_H
#define MT_DEBUG_MODEL_H

#include <stdint.h>

#include "base/str.h"

struct mt_debug;

/* One operation of a DWARF expression. An index into .debug_addr has become a DW_OP_addr. The
 * operands of DW_OP_convert are the bits and the encoding of its type, or 0 if it names none. */
struct mt_dwarf_op {
    uint8_t code;
    uint64_t operands[2];
    struct mt_str block; /* of DW_OP_implicit_value, DW_OP_entry_value or DW_OP_const_type */
    uint64_t offset;     /* in the expression, for branches */
};

struct mt_dwarf_expression {
    const struct mt_dwarf_op *ops;
    size_t count; /* 0 if there is none */
};

enum mt_type_kind {
    MT_TYPE_UNKNOWN, /* also a struct that is only declared */
    MT_TYPE_SIGNED,
    MT_TYPE_UNSIGNED,
    MT_TYPE_BOOL,
    MT_TYPE_FLOAT,
    MT_TYPE_ENUM,
    MT_TYPE_POINTER, /* also a reference */
    MT_TYPE_ARRAY,
    MT_TYPE_STRUCT, /* also a class */
    MT_TYPE_UNION,
    MT_TYPE_FUNCTION,
};

struct mt_member {
    struct mt_str name; /* empty for an anonymous member or a base class */
    const struct mt_type *type;
    uint64_t bit_offset;
    uint32_t bit_size; /* 0 unless it is a bit field */
};

struct mt_enumerator {
    struct mt_str name;
    int64_t value;
};

/* Typedefs and qualifiers are already resolved. No type contains itself. */
struct mt_type {
    enum mt_type_kind kind;
    struct mt_str name; /* the outermost typedef's, or else its own; may be empty */
    uint64_t size;
    bool is_char;
    bool is_text;                  /* a plain char or a char8_t, and not a byte such as uint8_t */
    bool is_signed;                /* of an enum */
    const struct mt_type *element; /* of an array; each dimension is an array of its own */
    uint64_t count;                /* of its elements, members or enumerators */
    const struct mt_member *members;
    const struct mt_enumerator *enumerators;
    uint64_t pointee; /* private; see mt_debug_pointee() */
};

struct mt_variable {
    struct mt_str name;
    struct mt_str file; /* of a global or a static */
    const struct mt_type *type;
    /* A constant has an expression that gives its value. One that is optimized out has none. */
    struct mt_dwarf_expression location;
};

struct mt_scope {
    const struct mt_variable *parameters; /* in the order of the source */
    size_t count;
    bool is_called_at_name; /* it was inlined for a call at the line and column of its own name */
};

struct mt_scopes {
    const struct mt_scope *items;
    size_t count; /* 0 without debug information */
    struct mt_dwarf_expression frame_base;
};

/* How to find one value of the caller. */
struct mt_frame_rule {
    enum {
        MT_RULE_NONE, /* the ABI says whether the register is kept */
        MT_RULE_UNDEFINED,
        MT_RULE_SAME,
        MT_RULE_AT_OFFSET,     /* it is stored at the CFA + offset */
        MT_RULE_IS_OFFSET,     /* it is the CFA + offset */
        MT_RULE_IN_REGISTER,   /* it is `reg` + offset */
        MT_RULE_AT_EXPRESSION, /* it is stored where the expression says */
        MT_RULE_IS_EXPRESSION,
    } kind;
    unsigned reg;
    int64_t offset;
    struct mt_dwarf_expression expression;
};

/* Registers have their DWARF numbers. This covers Arm's s0 to s31 at 64, and RISC-V's f0 to f31 at
 * 32. A rule for one of Arm's d0 to d15 is given for its two halves. */
enum { MT_DWARF_REGISTERS = 96 };

struct mt_frame_rules {
    struct mt_frame_rule cfa; /* the canonical frame address: IN_REGISTER or IS_EXPRESSION */
    struct mt_frame_rule registers[MT_DWARF_REGISTERS];
    unsigned return_register;
    uint64_t function_begin; /* the code that the entry covers */
    uint64_t function_end;
};

#endif
