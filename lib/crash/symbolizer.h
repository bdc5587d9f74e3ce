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
    struct mt_buf new_line; /* how a line that is added to a report starts */
};

/* Borrows both. Release it whether or not this succeeds. */
struct mt_error *mt_symbolizer_init(struct mt_symbolizer *symbolizer, struct mt_context *context,
                                    const struct mt_symbol_paths *paths);
void mt_symbolizer_deinit(struct mt_symbolizer *symbolizer);

/* Each appends a frame to the crash. */
struct mt_error *mt_resolve_frame(struct mt_symbolizer *symbolizer, const struct mt_frame *frame,
                                  struct mt_crash *crash);
struct mt_error *mt_resolve_address(struct mt_symbolizer *symbolizer, struct mt_str text,
                                    uint64_t address, struct mt_crash *crash);

#endif
