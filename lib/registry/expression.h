/* expression.h: the arguments of `print fmt` as typed trees (expression.c), and their values for
 * one event (evaluate.c). Private to lib/registry. */
#ifndef MT_REGISTRY_EXPRESSION_H
#define MT_REGISTRY_EXPRESSION_H

#include "registry/block.h"
#include "registry/tables.h"

enum { MT_MAX_OPERANDS = 3, MT_SCRATCH_BYTES = 64 * 1024 };

/* An integer, or a pointer to bytes that we have: in the event, a literal or a helper's text.
 * `bytes` is then all that may be read through it; for an integer, its data is NULL. */
struct mt_value {
    uint64_t bits;
    struct mt_str bytes;
};

enum mt_operation {
    MT_OP_UNKNOWN, /* only the kernel could evaluate it */
    MT_OP_CONSTANT,
    MT_OP_RECORD,
    MT_OP_SCALAR,
    MT_OP_BYTES, /* of a member */
    MT_OP_CALL,
    MT_OP_CHOICE,
    MT_OP_AND_THEN,
    MT_OP_OR_ELSE,
    MT_OP_CAST,
    MT_OP_LOAD,
    MT_OP_ADVANCE, /* a pointer plus an integer */
    MT_OP_ADD,
    MT_OP_SUBTRACT,
    MT_OP_MULTIPLY,
    MT_OP_DIVIDE,
    MT_OP_REMAINDER,
    MT_OP_AND,
    MT_OP_OR,
    MT_OP_XOR,
    MT_OP_SHIFT_LEFT,
    MT_OP_SHIFT_RIGHT,
    MT_OP_EQUAL, /* comparisons come last */
    MT_OP_UNEQUAL,
    MT_OP_LESS,
    MT_OP_GREATER,
    MT_OP_AT_MOST,
    MT_OP_AT_LEAST,
};

/* A { value, "name" } of __print_flags or __print_symbolic. */
struct mt_named_value {
    uint64_t value;
    struct mt_str name;
    struct mt_named_value *next;
};

struct mt_node {
    enum mt_operation operation;
    struct mt_ctype type;
    struct mt_ctype operand_type; /* in which a binary operator works */
    unsigned height;
    const struct mt_member *member;
    const struct mt_node *operands[MT_MAX_OPERANDS];
    struct mt_value constant;
    const struct mt_helper *helper;
    struct mt_named_value *names;
};

/* What an evaluation may look at, and room for its texts. */
struct mt_machine {
    struct mt_str payload;
    unsigned word_size;
    int cpu; /* -1 if unknown */
    struct mt_tables tables;
    struct mt_buf work; /* the text of the helper that is running */
    size_t scratch_used;
    char scratch[MT_SCRATCH_BYTES]; /* finished texts, which must not move */
};

/* What cannot be understood gives an MT_OP_UNKNOWN node, not an error. */
struct mt_error *mt_expression_parse(struct mt_str text, const struct mt_event_format *format,
                                     unsigned word_size, struct mt_arena *arena,
                                     const struct mt_node **out);

/* False if the value cannot be known. Operators over constants need no machine. */
bool mt_evaluate(const struct mt_node *node, struct mt_machine *machine, struct mt_value *value);

#endif
