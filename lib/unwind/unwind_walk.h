/* unwind_walk.h: the state of one walk, which the files of the unwinder share. */
#ifndef MT_UNWIND_UNWIND_WALK_H
#define MT_UNWIND_UNWIND_WALK_H

#include "unwind/exception_frame.h"
#include "unwind/frame_entry.h"
#include "unwind/stack.h"

/* From the worst to the best. */
enum mt_walk_end {
    MT_WALK_GOES_ON,
    MT_WALK_BROKEN, /* the stack contradicts the program */
    MT_WALK_OPEN,   /* something is not known */
    MT_WALK_WHOLE,  /* it reached the stack's first function, or a trial went far enough */
};

/* What a walk does when it starts from a doubtful frame, and neither scans nor searches. */
struct mt_trial {
    enum mt_walk_end end;
    bool left_handler;
    size_t frames;
};

struct mt_walk {
    const struct mt_device *device;
    struct mt_frame_sites *sites;
    struct mt_stack_bounds task;
    const struct mt_registers *first; /* those of the innermost frame */
    struct mt_stack *stack;
    const struct mt_frame_site *site; /* of the last frame */
    struct mt_registers arguments;    /* those with which it called the frame before it */
    enum mt_walk_end end;

    /* NULL in a trial. */
    struct mt_error *(*try)(struct mt_walk *walk, const struct mt_stack_frame *frame,
                            struct mt_trial *trial);
    size_t tried_frames;

    unsigned handlers;  /* how many it has left */
    int64_t exception;  /* on a Cortex-M, that of the last frame: 0 in a thread, -1 if unknown */
    bool may_use_fpu;   /* the code of the frames in the innermost handler */
    bool has_fpu_frame; /* an exception frame so far had floats */
};

static inline bool mt_walk_in_task(const struct mt_walk *walk, uint32_t sp)
{
    return walk->task.high && sp >= walk->task.low && sp <= walk->task.high;
}

/* Adds a sentence to the stack's note, and ends the walk unless `end` is MT_WALK_GOES_ON. */
void mt_walk_note(struct mt_walk *walk, enum mt_walk_end end, const char *format, ...)
    MT_PRINTF(3, 4);

/* Adds a frame of which `registers`, `found_by`, `is_guess` and `exception` are set. */
struct mt_error *mt_walk_add(struct mt_walk *walk, const struct mt_stack_frame *frame);

/* Returns the frame to which a return address leads. `registers` are those at the call. */
struct mt_stack_frame mt_walk_caller(const struct mt_walk *walk,
                                     const struct mt_registers *registers, uint32_t return_address,
                                     enum mt_found_by found_by);

/* Marks all frames so far as those of a handler. */
void mt_walk_leave_handler(struct mt_walk *walk);

/* Adds the first return address from `sp` upwards that can be that of `callee`, which may be NULL,
 * and from which the walk can go on. If there is none, it ends the walk. */
struct mt_error *mt_walk_scan(struct mt_walk *walk, uint32_t sp,
                              const struct mt_frame_site *callee);

/* If the last frame's function is entered by an exception or a trap, these set *is_handler, and
 * either add the frame that was interrupted or end the walk. */
struct mt_error *mt_walk_cortex_m_handler(struct mt_walk *walk, const struct mt_frame_entry *entry,
                                          bool *is_handler);
struct mt_error *mt_walk_rv32_handler(struct mt_walk *walk, const struct mt_frame_entry *entry,
                                      bool *is_handler);

/* Whether the vector table gives this stack pointer to a reset. */
bool mt_cortex_m_is_initial_sp(const struct mt_device *device, uint32_t sp);

#endif
