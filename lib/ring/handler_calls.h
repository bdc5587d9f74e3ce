/* handler_calls.h: finds the calls in a dump that are runs of an interrupt handler.
 *
 * A call *claims* an interrupt that is entered while it is the innermost call. That is either its
 * own ram_trace_isr_enter(), or another handler that interrupts it. A function is a handler if the
 * vector table or its code says so, or if every call of it claims an interrupt before it does
 * anything else, and nothing but such functions claims that interrupt. */
#ifndef MT_RING_HANDLER_CALLS_H
#define MT_RING_HANDLER_CALLS_H

#include "ring/dump.h"
#include "ring/isr_code.h"

/* Says what the program tells about a function, apart from its vector table. */
enum mt_handler_sign {
    MT_HANDLER_UNKNOWN, /* only the records can tell */
    MT_HANDLER_NOT,
    MT_HANDLER_BY_NAME,
    MT_HANDLER_BY_CODE, /* it calls ram_trace_isr_enter() itself */
};

struct mt_handler_vector {
    uint32_t code;    /* of the one interrupt whose vector the function is, or 0 */
    bool also_called; /* it may be called as a plain function too */
    bool may_stay;    /* it may leave without returning, as a handler that switches tasks does */
};

/* Answers questions about the functions of one dump. `word` is as in an MT_RING_ENTER record. */
struct mt_handler_program {
    struct mt_handler_vector (*vector)(void *state, uint32_t word);
    struct mt_error *(*sign)(void *state, uint32_t word, enum mt_handler_sign *sign);
    void *state;
};

enum mt_handler_remark_kind {
    MT_HANDLER_GUESSED,     /* only the order and the times of its records make it a handler */
    MT_HANDLER_LEFT,        /* it has a vector, but some calls could not be taken for interrupts */
    MT_HANDLER_MISNUMBERED, /* it passes another number than that of its vector */
};

struct mt_handler_remark {
    enum mt_handler_remark_kind kind;
    uint32_t word;
    uint32_t code; /* the one that it passes, or else that of its vector */
};

struct mt_handler_remarks {
    MT_VEC(struct mt_handler_remark) list;
};

/* Says that a record is the entry or the exit of a handler. */
struct mt_handler_edge {
    size_t index; /* of the record */
    uint32_t code;
    bool unmatched; /* it is an exit whose entry is before the latest gap, or in an earlier piece */
};

struct mt_handler_calls {
    MT_VEC(struct mt_handler_edge) edges; /* in the order of the records */
    bool enters_twice;                    /* some interrupt is entered or left inside itself */
};

/* Keeps what the pieces of a stream have shown about its functions. */
struct mt_handler_finder;

/* Fills `calls`, which starts zeroed and which the caller frees, and appends to `remarks`. Creates
 * `*finder` if it is NULL, and otherwise takes the dump for the piece after that of the previous
 * call. */
struct mt_error *mt_ring_find_handler_calls(struct mt_handler_finder **finder,
                                            const struct mt_ring_dump *dump,
                                            const struct mt_handler_program *program,
                                            struct mt_handler_calls *calls,
                                            struct mt_handler_remarks *remarks);

/* Accepts NULL. */
void mt_handler_finder_destroy(struct mt_handler_finder *finder);

#endif
