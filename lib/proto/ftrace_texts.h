/* ftrace_texts.h: how the kernel prints the events that a timeline uses. A trace in protobuf keeps
 * their fields, but not their formats. */
#ifndef MT_PROTO_FTRACE_TEXTS_H
#define MT_PROTO_FTRACE_TEXTS_H

#include "base/str.h"

struct mt_proto_text {
    const char *event;
    const char *needs; /* a field that the event must have, or NULL */
    /* The arguments of a `print fmt`, in which $NAME stands for a field's value. The conversion %F
     * prints a kernel function, whether its field is a name or an address. */
    const char *print;
};

/* Returns the first text of this event after `after`, which may be NULL; or NULL if none is left.
 * The first text whose needs are met applies. */
const struct mt_proto_text *mt_proto_text_next(struct mt_str event,
                                               const struct mt_proto_text *after);

#endif
