/* input.h: opens a command's input, whether it is a file or a capture, and applies --strict
 * and --whole. */
#ifndef MT_CMD_INPUT_H
#define MT_CMD_INPUT_H

#include "capture/input.h"
#include "open/inputs.h"
#include "shared_options.h"

/* An open input, or several on one timeline. It starts zeroed, and must not be moved because its
 * members point to each other. */
struct cli_input {
    struct mt_trace trace;
    struct mt_inputs inputs;
    struct mt_source_input *opened;  /* the first of them */
    struct mt_reader *reader;        /* after cli_input_open_events() */
    struct mt_capture_input capture; /* of the first */
    MT_VEC(struct mt_capture_input *) later_captures;
    struct mt_buf name; /* of several */
    const struct cli_trace_args *args;
    unsigned lacks; /* features of its format that it turned out not to have */
};

/* Returns a usage error if the command would wait for a person to type its input. */
struct mt_error *cli_refuse_terminal(const char *path);

/* Opens a file, a capture directory, or standard input if `path` is NULL. The input borrows `args`.
 * Close it even if this fails. */
struct mt_error *cli_input_open(struct cli *cli, const char *path, struct cli_trace_args *args,
                                struct cli_input *input);

/* Does the same for all the command's operands. */
struct mt_error *cli_input_open_all(struct cli *cli, struct cli_trace_args *args,
                                    struct cli_input *input);

struct mt_error *cli_input_open_events(struct cli_input *input);

/* Also marks the options that applied to the input; see unused_options.h. */
void cli_input_close(struct cli_input *input);

/* Returns the unfinished report of a capture that kept only a summary, or else NULL. */
struct mt_report *cli_summary_report(struct cli_input *input);

typedef struct mt_error *cli_trace_fn(struct cli *cli, struct cli_input *input, void *args);

/* Either function may be NULL. If both are set, an input that has records is read as records. */
struct cli_work {
    cli_trace_fn *on_events;
    cli_trace_fn *on_records;
};

/* Opens the command's operands, or only the first if it may be read as records. Then it calls one
 * of the functions in `work` with `args`, applies the gates, and closes the input. */
struct mt_error *cli_with_trace(struct cli *cli, struct cli_trace_args *trace, struct cli_work work,
                                void *args);

/* Applies --strict and --whole, if they were given. A gate that fails warns with its reasons and
 * sets cli->gate_failed. */
void cli_apply_gates(struct cli *cli, const struct cli_trace_args *args,
                     const struct mt_trace *trace, bool has_events);

#endif
