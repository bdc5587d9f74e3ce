/* libraries.h: the available ELF files, and which of them a native frame belongs to. Each file is
 * inspected, opened and indexed at most once. */
#ifndef MT_SYMBOL_LIBRARIES_H
#define MT_SYMBOL_LIBRARIES_H

#include "base/buf.h"
#include "base/text_index.h"
#include "symbol/symbol.h"

struct mt_build_id {
    char bytes[64];
    size_t size;
};

/* Parses hexadecimal in either case, with or without dashes, 0x or "BuildId:". Returns false and
 * leaves *id unchanged if the text is not a build ID. */
bool mt_build_id_parse(struct mt_str text, struct mt_build_id *id);

/* What a crash report or a profile says about the file of a frame. */
struct mt_library_query {
    struct mt_str path;    /* on the device */
    struct mt_str library; /* the base name of the ELF file */
    struct mt_build_id build_id;
    bool several_ids; /* the frame has no build ID, and the report gives several for its path */
    bool is_dart;
};

struct mt_library_choice {
    struct mt_library_file *file;
    bool several_builds;
};

struct mt_library_file {
    const char *path;
    bool named_by_user;
    bool inspected;
    struct mt_error *problem; /* why it cannot be used */
    struct mt_image_summary summary;
    struct mt_image *image;
    struct mt_library_file *other_build; /* the program of its name, which it was not split from */
    /* Only the first file of each library name uses these. They cache the best file of that name,
     * and the best one for arm64. */
    bool name_ranked;
    struct mt_library_choice best;
    struct mt_library_choice best_arm64;
};

struct mt_library_match {
    struct mt_image *image; /* NULL if none fits */
    bool mismatch;
    struct mt_str note; /* may be empty; lives as long as the libraries */
};

/* The caller sets the first three members and zeroes the rest. */
struct mt_libraries {
    struct mt_context *context;
    bool ignore_build_id;
    bool for_profile;       /* notes speak of a recording, and the caller shows those of matches */
    struct mt_intern paths; /* path number n belongs to files.items[n - 1] */
    MT_VEC(struct mt_library_file) files;
    struct mt_text_index index; /* of the files */
    bool finished;
    bool inspected_all;
    struct mt_intern queries; /* a frame's path and build ID; number n is matches.items[n - 1] */
    MT_VEC(struct mt_library_match) matches;
    struct mt_intern notes;
    struct mt_buf scratch;
};

/* Adds a file that may be a library. One that the user named is inspected whatever its name, and
 * causes a warning if it cannot be used. */
struct mt_error *mt_libraries_add(struct mt_libraries *libraries, const char *path,
                                  bool named_by_user);

/* Call this once, after the last mt_libraries_add() and before the first mt_libraries_match(). */
struct mt_error *mt_libraries_finish(struct mt_libraries *libraries);

/* Finds the library of a native frame. Each distinct note is also given once as a warning. After an
 * error, only mt_libraries_deinit() is allowed. */
struct mt_error *mt_libraries_match(struct mt_libraries *libraries, struct mt_library_query query,
                                    struct mt_library_match *match);

/* Opens the next file that has debug information, and gives the name of its library. With a name in
 * `only`, other libraries are passed over. *at is the iterator, and starts at 0. *image is NULL if
 * there is no further file. */
struct mt_error *mt_libraries_next(struct mt_libraries *libraries, struct mt_str only, size_t *at,
                                   struct mt_image **image, struct mt_str *name);

void mt_libraries_deinit(struct mt_libraries *libraries);

#endif
