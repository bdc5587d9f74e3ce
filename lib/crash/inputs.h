/* inputs.h: expands the command's operands into an ordered list of reports. */
#ifndef MT_CRASH_INPUTS_H
#define MT_CRASH_INPUTS_H

#include "base/context.h"
#include "base/intern.h"

enum mt_crash_input_kind {
    MT_NAMED_REPORT,
    MT_FOUND_REPORT, /* found in a directory, so it may not be a report at all */
    MT_ATTACHED_LOG,
    MT_GIVEN_TEXT, /* a stack or an address */
};

struct mt_crash_input {
    enum mt_crash_input_kind kind;
    const char *text; /* the path, or the text itself */
    size_t name_at;   /* as in struct mt_crash_origin */
};

/* The caller sets the first two members and zeroes the rest. */
struct mt_crash_inputs {
    struct mt_context *context; /* records each input file, so that no output replaces it */
    bool has_elf;
    MT_VEC(struct mt_crash_input) list;
    size_t file_count;
    int64_t skipped_archives; /* those in a directory that could not be searched */
    const char *directory;    /* the last directory or archive that was searched, or NULL */
    struct mt_intern texts;
};

/* Adds the input with a copy of its text. An attached log that is already listed is ignored. */
struct mt_error *mt_crash_inputs_add(struct mt_crash_inputs *inputs, struct mt_crash_input input);

/* The path may be a file, a directory, a zip archive or "-". The path of a directory is borrowed.
 */
struct mt_error *mt_crash_inputs_add_path(struct mt_crash_inputs *inputs, const char *path);

/* The operand may be a file, a directory, "-", the text of a frame, or, if `has_elf` is set, an
 * address. The path of a directory is borrowed. */
struct mt_error *mt_crash_inputs_add_operand(struct mt_crash_inputs *inputs, const char *operand);

void mt_crash_inputs_deinit(struct mt_crash_inputs *inputs);

#endif
