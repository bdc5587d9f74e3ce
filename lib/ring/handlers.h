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

/* Rewrites the dump's records, and appends to `remarks` what the user should know. */
struct mt_error *mt_ring_move_handlers(struct mt_ring_dump *dump,
                                       const struct mt_handler_program *program,
                                       struct mt_handler_remarks *remarks);

#endif
