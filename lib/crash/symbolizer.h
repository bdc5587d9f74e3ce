/* symbolizer.h: the symbols at hand, and the frames of one report as they are resolved. */
#ifndef MT_CRASH_SYMBOLIZER_H
#define MT_CRASH_SYMBOLIZER_H

#include "base/list.h"
#include "crash/libraries.h"

/* Each path is a file or a folder to search. */
struct mt_symbol_paths {
    struct mt_text_list anything;
    struct mt_text_list libraries;
    struct mt_text_list source_maps;
    struct mt_text_list name_caches;
    struct mt_text_list sources;
    const char *elf; /* for bare addresses, and as a library */
    bool ignore_build_id;
};

struct mt_symbolizer {
    struct mt_context *context;
    const struct mt_symbol_paths *paths;
    struct mt_libraries libraries;
    struct mt_arkts *arkts;
    struct mt_image *elf;
    struct mt_locations found;
};

/* Borrows both. Release it whether or not this succeeds. */
struct mt_error *mt_symbolizer_init(struct mt_symbolizer *symbolizer, struct mt_context *context,
                                    const struct mt_symbol_paths *paths);
void mt_symbolizer_deinit(struct mt_symbolizer *symbolizer);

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
    struct mt_str source; /* the lines around the top frame of the user's code, or empty */
    MT_VEC(struct mt_str) external_logs;
    struct mt_arena arena;
    int64_t last_number;
    bool stack_ended; /* something else came after the last frame */
};

/* Each appends a frame to the crash. */
struct mt_error *mt_resolve_frame(struct mt_symbolizer *symbolizer, const struct mt_frame *frame,
                                  struct mt_crash *crash);
struct mt_error *mt_resolve_address(struct mt_symbolizer *symbolizer, struct mt_str text,
                                    uint64_t address, struct mt_crash *crash);

/* The innermost location that is not in a standard library's header, or NULL. */
const struct mt_location *mt_own_location(const struct mt_resolved_frame *frame, size_t *from);

/* Replaces the text with a copy that the crash owns. */
struct mt_error *mt_crash_keep(struct mt_crash *crash, struct mt_str *text);

/* Leaves a zeroed crash. */
void mt_crash_deinit(struct mt_crash *crash);

#endif
