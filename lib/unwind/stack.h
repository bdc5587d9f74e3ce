/* stack.h: the frames that were found on one stack. */
#ifndef MT_UNWIND_STACK_H
#define MT_UNWIND_STACK_H

#include "base/buf.h"
#include "base/vec.h"
#include "crash/registers.h"

enum mt_found_by {
    MT_BY_REGISTERS,       /* the first frame */
    MT_BY_CFI,             /* the call frame information of the frame before it */
    MT_BY_EXCEPTION_FRAME, /* what the processor or a handler saved */
    MT_BY_LINK_REGISTER,   /* the frame before it is at no code, or in a leaf without CFI */
    MT_BY_SCAN,            /* a guess: an address that follows a call, found without CFI */
    MT_BY_TAIL_CALL, /* the frame after it called it, and it jumped on; it is not on the stack */
};

const char *mt_found_by_name(enum mt_found_by found_by);

/* A function that was called, and that jumped to another instead of returning. */
struct mt_tail_call {
    bool is_known;
    bool at_jump;     /* only one jump leaves the function */
    uint32_t address; /* of that jump, or else of the function */
};

/* One real frame, which may hold inlined calls. */
struct mt_stack_frame {
    struct mt_registers registers;
    uint32_t lookup; /* the pc, or for a return address an address inside the call */
    enum mt_found_by found_by;
    bool is_guess;                 /* it was found by a scan, or through a frame that was */
    struct mt_tail_call tail_call; /* between this frame and the one before it */
    bool has_cfa;
    uint32_t cfa;
    /* For MT_BY_EXCEPTION_FRAME: the exception that stopped it, as in IPSR or mcause, or -1. */
    int64_t exception;
    bool in_handler; /* it runs in an interrupt or a fault, and not in a task */
};

/* The memory of a stack, where it is known. Both are 0 otherwise. */
struct mt_stack_bounds {
    uint32_t low;
    uint32_t high;
};

/* A zeroed struct is empty. */
struct mt_stack {
    MT_VEC(struct mt_stack_frame) frames; /* the innermost first */
    /* Where frames are missing, and why the walk ended before the stack's first function. */
    struct mt_buf note;
    /* An exception frame belongs at `lost_frame_at`, but could not be stacked or is absent. */
    bool lost_frame;
    uint32_t lost_frame_at;
};

void mt_stack_deinit(struct mt_stack *stack);

#endif
