/* vectors.h: the vector table of a Cortex-M program, which gives the handler of each exception. */
#ifndef MT_SYMBOL_VECTORS_H
#define MT_SYMBOL_VECTORS_H

#include "base/vec.h"
#include "symbol/image.h"

/* These are exception numbers. External interrupt N is exception MT_FIRST_EXTERNAL + N. */
enum { MT_RESET = 1, MT_SVCALL = 11, MT_PENDSV = 14, MT_SYSTICK = 15, MT_FIRST_EXTERNAL = 16 };

struct mt_vector {
    uint32_t handler; /* without the Thumb bit; 0 if there is none, or if it serves several */
    bool dispatched;  /* the processor enters the kernel, which calls this handler */
    bool referenced;  /* other code or data has its address, so it may be a plain function too */
};

/* A zeroed struct describes a program for another processor. */
struct mt_vectors {
    bool is_cortex_m;
    MT_VEC(struct mt_vector) table; /* by exception number; empty if no table was found */
};

/* Finds the table in the ELF file at `path`, from which `image` was opened. */
struct mt_error *mt_vectors_read(struct mt_context *context, const char *path,
                                 struct mt_image *image, struct mt_vectors *vectors);

/* Returns false if the build attributes say that the program has no instructions for the FPU. */
bool mt_cortex_m_may_use_fpu(struct mt_image *image);

/* Returns the name that the architecture gives a system exception, or NULL if it is reserved. */
const char *mt_system_exception_name(unsigned exception);

/* Returns a handler's name without an ending such as "_IRQHandler". The result is empty for the
 * names that start-up files give to the handler of unused interrupts. */
struct mt_str mt_handler_stem(struct mt_str function);

/* Whether a function's name has an ending that is reserved for interrupt handlers by custom. */
bool mt_is_handler_name(struct mt_str function);

void mt_vectors_deinit(struct mt_vectors *vectors);

#endif
