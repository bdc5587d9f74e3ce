/* interrupts.h: what the ELF file tells about a ring's interrupts: their names and their handlers.
 */
#ifndef MT_RING_INTERRUPTS_H
#define MT_RING_INTERRUPTS_H

#include "ring/facts.h"
#include "ring/handlers.h"
#include "ring/symbols.h"
#include "symbol/vectors.h"

struct mt_ring_interrupts {
    const struct mt_ring_symbols *symbols;
    struct mt_vectors vectors;
    struct mt_map exception_of; /* by the address of a handler */
    /* The firmware numbers its system exceptions, or its other interrupts, in its own way. */
    bool misnumbered_system;
    bool misnumbered_external;
    /* These go from one piece of a core's stream to the next. The symbols share the image. */
    struct mt_handler_carry carries[MT_RING_CORES];
    struct mt_ring_symbols bound[MT_RING_CORES];
};

/* Reads the vector table, if there is one. Borrows the symbols, which must be open. */
struct mt_error *mt_ring_interrupts_open(struct mt_ring_interrupts *interrupts,
                                         const struct mt_ring_symbols *symbols);

/* Applies handlers.h to a dump, which need not be the current one, and warns of what is guessed.
 * The pieces of each core must come in order. */
struct mt_error *mt_ring_interrupts_move_handlers(struct mt_ring_interrupts *interrupts,
                                                  struct mt_ring_dump *dump);

/* Replaces *name with the name that the ELF file gives to the interrupt with this code in the
 * current dump. Leaves it alone if there is none. */
struct mt_error *mt_ring_interrupt_name(const struct mt_ring_interrupts *interrupts, uint32_t code,
                                        mt_name_id *name);

void mt_ring_interrupts_deinit(struct mt_ring_interrupts *interrupts);

#endif
