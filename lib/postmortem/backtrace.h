/* backtrace.h: turns the frames of a stack into calls, with their source lines and arguments. */
#ifndef MT_POSTMORTEM_BACKTRACE_H
#define MT_POSTMORTEM_BACKTRACE_H

#include "device/value_model.h"
#include "unwind/unwind.h"

struct mt_argument {
    struct mt_str name;
    struct mt_device_value value;
};

/* One function that was running, whether it had a frame of its own or was inlined. */
struct mt_call_frame {
    struct mt_location location;
    const struct mt_stack_frame *frame;
    bool inlined; /* into the next call, with which it shares its frame */
    const struct mt_argument *arguments;
    size_t argument_count;
};

/* A zeroed struct is empty. The caller frees `list`. */
struct mt_call_frames {
    MT_VEC(struct mt_call_frame) list; /* the innermost first */
};

/* Appends the calls of one frame, which is borrowed. The arena holds their text and arguments. */
struct mt_error *mt_call_frames_add(struct mt_call_frames *calls, const struct mt_device *device,
                                    const struct mt_stack_frame *frame, struct mt_arena *arena);

#endif
