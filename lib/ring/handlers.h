/* handlers.h: moves the calls of instrumented interrupt handlers into their interrupts.
 *
 * A handler's entry hook runs before its ram_trace_isr_enter(), and its exit hook after its
 * ram_trace_isr_exit(). This rewrites a dump's records so that the interrupt begins just before the
 * handler's entry and ends just after its exit. An interrupt that is entered again while it is the
 * innermost one counts once. The dump's counts of events and slots stay those of the device, so
 * call this after overlap.h has seen the dump. */
#ifndef MT_RING_HANDLERS_H
#define MT_RING_HANDLERS_H

#include "ring/handler_calls.h"

/* Whether some record enters or leaves an interrupt. */
bool mt_ring_has_interrupts(const struct mt_ring_records *records);

/* One reason why an interrupt is active. Neighbors with the same code are one run of it. */
struct mt_handler_level {
    uint32_t code;
    bool is_call;  /* a handler's call, and not a ram_trace_isr_enter() */
    uint32_t word; /* of that handler */
    size_t age;    /* the count of records in the pieces that the call has outlasted */
};

/* Goes from one piece of a core's stream to the next. A zeroed struct precedes the first. */
struct mt_handler_carry {
    struct mt_handler_finder *finder;
    MT_VEC(struct mt_handler_level) levels; /* outermost first */
    bool rewritten;
};

/* Frees the carry's memory and zeroes it. */
void mt_handler_carry_deinit(struct mt_handler_carry *carry);

/* Rewrites the dump's records, and appends to `remarks` what the user should know. */
struct mt_error *mt_ring_move_handlers(struct mt_handler_carry *carry, struct mt_ring_dump *dump,
                                       const struct mt_handler_program *program,
                                       struct mt_handler_remarks *remarks);

#endif
