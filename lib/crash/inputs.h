/* inputs.h: the reports and texts that operands stand for, in order. */
#ifndef MT_CRASH_INPUTS_H
#define MT_CRASH_INPUTS_H

#include "base/context.h"
#include "base/intern.h"

enum mt_crash_input_kind {
    MT_NAMED_REPORT,
    MT_FOUND_REPORT, /* in a folder, so it may turn out to be something else */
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
    struct mt_context *context; /* learns of each file now, before any output is opened */
    bool has_elf;
    MT_VEC(struct mt_crash_input) list;
    size_t file_count;
    const char *folder; /* the last that was searched, or NULL */
    struct mt_intern texts;
};

/* Copies the text. An attached log that is there already is ignored. */
struct mt_error *mt_crash_inputs_add(struct mt_crash_inputs *inputs, struct mt_crash_input input);

/* A file, a folder, "-", a frame's text, or with an ELF, an address. Borrows a folder's path. */
struct mt_error *mt_crash_inputs_add_operand(struct mt_crash_inputs *inputs, const char *operand);

void mt_crash_inputs_deinit(struct mt_crash_inputs *inputs);

#endif
