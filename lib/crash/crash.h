/* crash.h: the resolved frames of one report, which is all that a writer knows of it. */
#ifndef MT_CRASH_CRASH_H
#define MT_CRASH_CRASH_H

#include "base/arena.h"
#include "io/output.h"
#include "symbol/location.h"

enum mt_frame_kind { MT_FRAME_NATIVE, MT_FRAME_ARKTS };

struct mt_resolved_frame {
    enum mt_frame_kind kind;
    enum mt_frame_status status;
    struct mt_str text;
    struct mt_str note;
    struct mt_str module; /* the library or script, without what changes from build to build */
    struct mt_str symbol; /* as the device gave it */
    uint64_t place;       /* the pc or the line */
    bool is_own;          /* the user's code, and not the system's */
    uint32_t stack;       /* 0 is the first in the report, which is the one that crashed */
    const struct mt_location *locations;
    size_t location_count;
};

/* Starts zeroed, and owns all its text. */
struct mt_crash {
    MT_VEC(struct mt_resolved_frame) frames;
    struct mt_buf source; /* the lines around the top frame of the user's code, or empty */
    MT_VEC(struct mt_str) external_logs;
    struct mt_arena arena;
    const char *damage; /* why frames may be missing, or NULL */
    bool has_frames;    /* dropped ones count */
    uint32_t last_stack;
    int64_t last_number;
    bool stack_ended; /* something else came after the last frame */
};

/* Appends a copy of the frame, with all its text. */
struct mt_error *mt_crash_add(struct mt_crash *crash, struct mt_resolved_frame frame);

/* Replaces the text with a copy that the crash owns. */
struct mt_error *mt_crash_keep(struct mt_crash *crash, struct mt_str *text);

/* Frees the frames and logs so far. Later frames are numbered as if they were still there. */
void mt_crash_drop_frames(struct mt_crash *crash);

/* Leaves a zeroed crash. */
void mt_crash_deinit(struct mt_crash *crash);

/* The next location from the innermost that is not in a standard library's header, or NULL. */
const struct mt_location *mt_own_location(const struct mt_resolved_frame *frame, size_t *from);

/* Where a report comes from. */
struct mt_crash_origin {
    const char *name; /* for people */
    const char *path; /* NULL for text from the command line */
    size_t name_at;   /* in the path, where its name below the folder that was searched starts */
    bool attached;    /* another report named it */
};

/* Takes reports one by one. Each `begin` that succeeds gets an `end`, which is given the error so
 * far and returns the first. Between them come the report's crash, or one for each address. */
struct mt_crash_sink {
    /* The reader flushes `output` before it waits, and if `wants_text`, rewrites the report there.
     * A crash may then lack its earlier frames. */
    struct mt_error *(*begin)(void *state, struct mt_crash_origin origin,
                              struct mt_output **output);
    struct mt_error *(*add)(void *state, const struct mt_crash *crash, const char *name);
    struct mt_error *(*end)(void *state, struct mt_error *error);
    void *state;
    bool wants_text;
    bool counts_crashes; /* so an event and the log that it names must come as one */
};

#endif
