#include "unwind/unwind_walk.h"

#include <inttypes.h>

enum {
    SCAN_REACH = 16 << 10,
    POINTER_REACH = 1024, /* for a call that does not name its callee */
    MOST_TRIED_FRAMES = 100000,
    MOST_HANDLERS = 256,
    LONG_CHAIN = 4, /* frames that fit each other, even if the stack is damaged above them */
};

void mt_walk_note(struct mt_walk *walk, enum mt_walk_end end, const char *format, ...)
{
    struct mt_buf *note = &walk->stack->note;
    if (note->size)
        mt_buf_puts(note, "; ");
    va_list args;
    va_start(args, format);
    mt_buf_vprintf(note, format, args);
    va_end(args);
    walk->end = end;
}

/* The stack pointer falls only from a handler to the code that it interrupted. */
static bool is_repeated(const struct mt_walk *walk, const struct mt_stack_frame *frame)
{
    unsigned sp = mt_stack_pointer(walk->device->program->processor);
    for (size_t i = walk->stack->frames.count; i--;) {
        const struct mt_registers *earlier = &walk->stack->frames.items[i].registers;
        bool is_level = earlier->values[sp] == frame->registers.values[sp];
        if (is_level && earlier->values[MT_PC] == frame->registers.values[MT_PC])
            return true;
        if (!is_level && frame->found_by != MT_BY_EXCEPTION_FRAME)
            break;
    }
    return false;
}

struct mt_error *mt_walk_add(struct mt_walk *walk, const struct mt_stack_frame *frame)
{
    if (is_repeated(walk, frame) || walk->handlers > MOST_HANDLERS) {
        mt_walk_note(walk, MT_WALK_BROKEN,
                     "the stack is damaged: its frames lead round in a circle");
        return NULL;
    }
    bool returns = frame->found_by != MT_BY_REGISTERS && frame->found_by != MT_BY_EXCEPTION_FRAME;
    MT_TRY(mt_frame_site_at(walk->sites, frame->registers.values[MT_PC], returns, &walk->site));
    MT_TRY(MT_VEC_PUSH(&walk->stack->frames, *frame));
    struct mt_stack_frame *added = MT_VEC_LAST(&walk->stack->frames);
    added->lookup = walk->site->lookup;
    added->is_guess |= walk->stack->frames.count > 1 && added[-1].is_guess;
    if (frame->registers.known[MT_XPSR])
        walk->exception = frame->registers.values[MT_XPSR] & MT_EXCEPTION_NUMBER_MASK;
    added->in_handler = walk->exception > 0;
    if (!walk->handlers && walk->first->known[MT_MSCRATCH] && returns) /* calls leave it alone */
        mt_register_set(&added->registers, MT_MSCRATCH, walk->first->values[MT_MSCRATCH]);
    return NULL;
}

struct mt_stack_frame mt_walk_caller(const struct mt_walk *walk,
                                     const struct mt_registers *registers, uint32_t return_address,
                                     enum mt_found_by found_by)
{
    struct mt_stack_frame frame = {.registers = *registers,
                                   .found_by = found_by,
                                   .is_guess = found_by == MT_BY_SCAN,
                                   .exception = -1};
    mt_keep_preserved(walk->device->program->processor, &frame.registers);
    mt_register_set(&frame.registers, MT_PC, return_address & ~1U);
    return frame;
}

void mt_walk_leave_handler(struct mt_walk *walk)
{
    for (size_t i = 0; i < walk->stack->frames.count; i++)
        walk->stack->frames.items[i].in_handler = true;
    walk->handlers++;
    walk->exception = -1;
}

/* Both processors' compilers put the return address at the top of a frame. */
static struct mt_stack_frame frame_above(const struct mt_walk *walk, uint32_t slot, uint32_t word)
{
    struct mt_registers registers = {0};
    mt_register_set(&registers, mt_stack_pointer(walk->device->program->processor), slot + 4);
    return mt_walk_caller(walk, &registers, word, MT_BY_SCAN);
}

/* A call that has ended leaves its return address behind, but seldom those of all its callers. */
struct mt_error *mt_walk_scan(struct mt_walk *walk, uint32_t sp, const struct mt_frame_site *callee)
{
    uint64_t end = mt_walk_in_task(walk, sp) ? walk->task.high : (uint64_t)sp + SCAN_REACH;
    struct mt_stack_frame second_best = {0};
    bool has_read = false;
    for (uint64_t at = sp & ~3U; at < end && walk->try && walk->tried_frames < MOST_TRIED_FRAMES;
         at += 4) {
        uint32_t word;
        enum mt_link link;
        if (!mt_device_word(walk->device, at, &word)) {
            if (has_read || callee)
                break;
            continue; /* a stack that has overflowed ends outside of the memory */
        }
        has_read = true;
        MT_TRY(mt_link_rate(walk->sites, word, callee, &link));
        if (link < (callee && at - sp > POINTER_REACH ? MT_LINK_CERTAIN : MT_LINK_POSSIBLE))
            continue;
        struct mt_stack_frame frame = frame_above(walk, (uint32_t)at, word);
        struct mt_trial trial;
        MT_TRY(walk->try(walk, &frame, &trial));
        if (trial.end != MT_WALK_BROKEN)
            return mt_walk_add(walk, &frame);
        if ((link == MT_LINK_CERTAIN || (!callee && trial.frames >= LONG_CHAIN)) &&
            !second_best.is_guess)
            second_best = frame;
    }
    if (second_best.is_guess)
        return mt_walk_add(walk, &second_best);
    if (has_read)
        mt_walk_note(walk, MT_WALK_OPEN,
                     "a scan of the stack from 0x%" PRIx32 " finds no further caller", sp);
    else
        mt_walk_note(walk, MT_WALK_OPEN, "the input lacks the stack at 0x%" PRIx32, sp);
    return NULL;
}
