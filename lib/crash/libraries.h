/* libraries.h: the ELF files at hand, and which of them a native frame belongs to. Each is looked
 * at, opened and indexed at most once. */
#ifndef MT_CRASH_LIBRARIES_H
#define MT_CRASH_LIBRARIES_H

#include "base/buf.h"
#include "base/intern.h"
#include "crash/frame.h"
#include "symbol/image.h"

struct mt_library_file {
    const char *path;
    uint32_t same_name; /* the next file with this base name; an index + 1 */
    bool named_by_user;
    bool looked_at;
    struct mt_error *problem; /* why it cannot be used */
    struct mt_image_summary summary;
    struct mt_image *image;
};

struct mt_library_match {
    struct mt_image *image; /* NULL if none fits */
    bool mismatch;
    struct mt_str note; /* may be empty; lives as long as the libraries */
};

/* The caller sets the first two members and zeroes the rest. */
struct mt_libraries {
    struct mt_context *context;
    bool ignore_build_id;
    struct mt_intern texts;
    MT_VEC(struct mt_library_file) files;
    struct mt_map by_name;  /* a text's number to an index + 1 */
    struct mt_map match_of; /* likewise, for "name, ID" */
    MT_VEC(struct mt_library_match) matches;
    struct mt_buf scratch;
};

/* A file that the user named is tried whatever its name, and said if it cannot be read. */
struct mt_error *mt_libraries_add(struct mt_libraries *libraries, const char *path,
                                  bool named_by_user);

/* Says a match's note the first time. */
struct mt_error *mt_libraries_match(struct mt_libraries *libraries, const struct mt_frame *frame,
                                    struct mt_library_match *match);

void mt_libraries_deinit(struct mt_libraries *libraries);

#endif
