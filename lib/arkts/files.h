/* files.h: loads the JSON files of an ArkTS build, and compares the paths in them. */
#ifndef MT_ARKTS_FILES_H
#define MT_ARKTS_FILES_H

#include "base/buf.h"
#include "base/context.h"
#include "base/text_index.h"
#include "io/json_value.h"

/* The build mode, taken from the names of the directories above a file. Later values are
 * preferred. */
enum mt_build_mode { MT_BUILD_DEBUG, MT_BUILD_UNKNOWN, MT_BUILD_RELEASE };

struct mt_arkts_file {
    const char *path;
    enum mt_build_mode mode;
    json_t *root;               /* an object; NULL before reading, and if the file cannot be used */
    struct mt_text_index index; /* filled by name_cache.c */
};

/* A zeroed list is empty. */
struct mt_arkts_files {
    MT_VEC(struct mt_arkts_file) list;
    size_t read_count;
    const char *unusable; /* the first path that could not be used */
    struct mt_intern paths;
};

/* Adds a copy of the path, unless the list already has it. */
struct mt_error *mt_arkts_files_add(struct mt_arkts_files *files, const char *path);

/* Parses the file at index `read_count`, which must exist, and increments that. If the file cannot
 * be used, its `root` stays NULL and a warning is given. `kind` is the noun for messages, such as
 * "source map". */
struct mt_error *mt_arkts_files_read_next(struct mt_arkts_files *files, struct mt_context *context,
                                          const char *kind);

/* Replaces an out-of-memory error with one that names the file. Returns anything else unchanged. */
struct mt_error *mt_arkts_explain_no_memory(struct mt_error *error, const char *path,
                                            const char *kind);

/* Warns that the file that was read last cannot be used, and frees its content. */
void mt_arkts_files_reject(struct mt_arkts_files *files, struct mt_context *context,
                           const char *why);

void mt_arkts_files_deinit(struct mt_arkts_files *files);

/* The key of an entry in sourceMaps.map is MODULE|PACKAGE|VERSION|PATH. MODULE is the module that
 * was built, and PACKAGE is that module or a library that it uses. */
struct mt_arkts_key {
    struct mt_str module;
    struct mt_str package;
    struct mt_str version;
    struct mt_str path;
};

/* Returns false for the keys of older builds, which are only a path. */
bool mt_arkts_key_parse(struct mt_str text, struct mt_arkts_key *key);

/* How many trailing components two paths share. Both / and \ are separators, and empty and "."
 * components are ignored. */
struct mt_path_overlap {
    size_t parts;
    bool nested; /* one path is a suffix of the other */
    bool equal;
};

struct mt_path_overlap mt_path_overlap(struct mt_str a, struct mt_str b);

/* Returns the last component. Paths that overlap share it, so it can serve as an index key. */
struct mt_str mt_path_last_part(struct mt_str path);

/* Returns the path without its extension. */
struct mt_str mt_path_stem(struct mt_str path);

/* Appends a remark to a frame's note, after a semicolon if it is not the first. */
void mt_arkts_note(struct mt_buf *note, const char *format, ...) MT_PRINTF(2, 3);

#endif
