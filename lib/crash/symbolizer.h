/* symbolizer.h: collects the libraries, source maps and name caches, and resolves frames with
 * them. */
#ifndef MT_CRASH_SYMBOLIZER_H
#define MT_CRASH_SYMBOLIZER_H

#include "base/list.h"
#include "crash/printed_frame.h"
#include "symbol/libraries.h"

/* Each path is a file, or a directory to search. */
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
    struct mt_buf linker_name;
    struct mt_buf name;
    struct mt_intern module_queries; /* number n is answered by modules.items[n - 1] */
    MT_VEC(struct mt_str) modules;
    /* If set, this is called where a further report begins, and leaves the crash empty. */
    struct mt_error *(*end_report)(void *state);
    void *end_report_state;
};

/* Borrows the context and the paths. Call mt_symbolizer_deinit() whether or not this succeeds. */
struct mt_error *mt_symbolizer_init(struct mt_symbolizer *symbolizer, struct mt_context *context,
                                    const struct mt_symbol_paths *paths);
void mt_symbolizer_deinit(struct mt_symbolizer *symbolizer);

/* Each appends one frame to the crash, even if it stays unresolved. mt_resolve_address() requires
 * that the symbolizer has an ELF file. */
struct mt_error *mt_resolve_frame(struct mt_symbolizer *symbolizer, const struct mt_frame *frame,
                                  struct mt_crash *crash);
struct mt_error *mt_resolve_address(struct mt_symbolizer *symbolizer, struct mt_str text,
                                    uint64_t address, enum mt_frame_use use,
                                    struct mt_crash *crash);

#endif
