/* cli.h: commands and their options. One table for each command gives parsing and --help. */
#ifndef MT_CMD_CLI_H
#define MT_CMD_CLI_H

#include <stddef.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/context.h"
#include "base/list.h"

struct cli {
    struct mt_context context;
    struct mt_arena arena; /* holds the items of lists */
    struct mt_text_list operands;
    size_t operands_after_dashes; /* the last ones, that follow "--" */
    bool gate_failed;             /* exit status 3 */
};

struct cli_option;

/* Stores an option's value in its field. `text` is NULL for an option without a value. */
typedef struct mt_error *cli_parse_fn(struct cli *cli, const struct cli_option *option,
                                      const char *text, void *field);

struct cli_option {
    const char *name;  /* without dashes; NULL ends a table */
    const char *value; /* its name in --help, or NULL if it takes none */
    cli_parse_fn *parse;
    size_t offset; /* of the field in the command's arguments */
    const char *help;
    const char *(*choice)(size_t index); /* the allowed values; NULL past the last */
    char letter;
};

cli_parse_fn cli_flag;         /* bool */
cli_parse_fn cli_text;         /* const char *; one of the choices, if there are any */
cli_parse_fn cli_choice_index; /* an enum */
cli_parse_fn cli_count;        /* size_t, 1 or more */
cli_parse_fn cli_size;         /* size_t, in bytes, 1 or more */
cli_parse_fn cli_jobs;         /* has no field: it sets the context's */
cli_parse_fn cli_positive;     /* double, more than 0 */
cli_parse_fn cli_texts;        /* struct mt_text_list: repeated or comma-separated */

cli_parse_fn cli_whole_texts; /* the same, but only repeated */
cli_parse_fn cli_names;       /* the same, but a comma within brackets is part of a name */
cli_parse_fn cli_ids;         /* struct mt_id_list */
cli_parse_fn cli_time;        /* struct mt_time_bound */
cli_parse_fn cli_duration;    /* struct mt_time_bound, whose `relative` stays false */

struct cli_command {
    const char *name; /* may be two words */
    const char *operands;
    size_t max_operands;
    const char *summary;
    const char *description;
    const char *examples;
    const struct cli_option *options;
    size_t args_size; /* `run` gets that many bytes, zeroed and then filled from the options */
    struct mt_error *(*run)(struct cli *cli, void *args);
};

extern const struct cli_command cli_backtrack_command;
extern const struct cli_command cli_capture_note_command;
extern const struct cli_command cli_capture_info_command;
extern const struct cli_command cli_capture_pictures_command;
extern const struct cli_command cli_capture_recover_command;
extern const struct cli_command cli_capture_verify_command;
extern const struct cli_command cli_decode_command;
extern const struct cli_command cli_diff_command;
extern const struct cli_command cli_export_command;
extern const struct cli_command cli_ffrt_agg_command;
extern const struct cli_command cli_hitrace_filter_command;
extern const struct cli_command cli_hitrace_index_command;
extern const struct cli_command cli_hitrace_parse_command;
extern const struct cli_command cli_query_command;
extern const struct cli_command cli_record_command;
extern const struct cli_command cli_report_command;
extern const struct cli_command cli_symbolize_command;

/* Runs a command line, less the program's name. NULL ends the words. */
struct mt_error *cli_run(struct cli *cli, char **words);

/* How many words name the command: "a b" may be typed as two, or as "a-b". 0 if they do not. */
size_t cli_words_of_name(const struct cli_command *command, char **words);

struct cli_commands {
    const struct cli_command *const *items;
    size_t count;
};

/* Prints what the last of `words` may become. The first line is "files" or "folders" if the shell
 * should offer those too, or else "words". Each other line has a word, and maybe a tab and help. */
struct mt_error *cli_complete(struct cli *cli, struct cli_commands commands, char **words);

/* Fills `args` and cli->operands from the words after the command's name. */
struct mt_error *cli_parse(struct cli *cli, const struct cli_command *command, char **words,
                           void *args);

struct mt_error *cli_list_add(struct cli *cli, struct mt_text_list *list, struct mt_str item);

/* The first operand, or NULL. */
const char *cli_file(const struct cli *cli);

/* The closest of some candidates to a mistyped word. Set `typed` and zero the rest. */
struct cli_nearest {
    struct mt_str typed;
    const char *best; /* NULL if none is close */
    size_t distance;
};

void cli_consider(struct cli_nearest *nearest, const char *candidate);

void cli_add_choices(struct mt_buf *buf, const struct cli_option *option);
void cli_add_help(struct mt_buf *buf, const struct cli_command *command);

#endif
