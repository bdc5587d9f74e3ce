/* printed_frame.h: a stack frame as a crash report prints it. */
#ifndef MT_CRASH_PRINTED_FRAME_H
#define MT_CRASH_PRINTED_FRAME_H

#include "arkts/arkts.h"
#include "crash/crash.h"
#include "symbol/libraries.h"

/* Separates a frame from the annotation that mtrace appends to it. */
#define MT_ANNOTATION_MARK " => "

/* Dart's frames name no file, so this stands for it in messages and signatures. */
#define MT_DART_MODULE "Dart code"

enum mt_pc_kind {
    MT_PC_ADJUSTED, /* the report's writer has moved return addresses back into the call */
    MT_PC_RETURN,   /* a return address, unless a signal interrupted the function */
    MT_PC_EITHER,   /* writers of this shape differ */
};

/* Its text points into the line. */
struct mt_frame {
    enum mt_frame_kind kind;
    struct mt_str text;
    int64_t number; /* the N of "#N", or -1 */
    bool annotated; /* an earlier run of mtrace has annotated the frame */

    uint64_t pc;
    enum mt_pc_kind pc_kind;
    bool pc_from_symbol; /* `pc` is an offset from `symbol` */
    uint64_t absolute;   /* the address in the process, or 0 */
    struct mt_str path;
    struct mt_str library; /* the base name of the ELF file that holds the pc */
    struct mt_str symbol;  /* the function name that the device printed */
    struct mt_build_id build_id;
    bool several_ids; /* the frame has no build ID, and the report gives several for its path */
    bool is_dart;
    uint64_t dart_unit;
    struct mt_position position; /* set if the report gives the source position instead of a pc */

    struct mt_arkts_frame arkts;
    struct mt_str call; /* the part of `text` from "at" on */
};

/* Sets `path` and `library`. */
void mt_frame_set_path(struct mt_frame *frame, struct mt_str path);

static inline struct mt_library_query mt_frame_library(const struct mt_frame *frame)
{
    return (struct mt_library_query){frame->path, frame->library, frame->build_id,
                                     frame->several_ids, frame->is_dart};
}

/* Removes ":LINE" or ":LINE:COLUMN" from the end of the text, or returns false if it has neither. A
 * number that is missing or written as "?" gives 0. */
bool mt_take_line_and_column(struct mt_str *text, uint32_t *line, uint32_t *column);

/* Whether a frame cannot reach into this text, which starts with an annotation, a terminal's escape
 * sequence or a line end that a logger has escaped. */
static inline bool mt_ends_frame(struct mt_str text)
{
    if (text.data[0] != '\\')
        return text.data[0] == '\033' || mt_str_starts(text, MT_ANNOTATION_MARK);
    return mt_str_starts(text, "\\n ") || mt_str_starts(text, "\\n#") ||
           mt_str_starts(text, "\\n\"") || mt_str_starts(text, "\\n\\t") ||
           mt_str_starts(text, "\\r\\n");
}

#endif
