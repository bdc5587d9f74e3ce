/* cli.h: the commands and their options.
 *
 * main.c calls cli_run(), which finds the command that the first words name (commands.c), parses
 * the other words into the command's argument struct (options.c), and calls its `run` function.
 * Each command is one file that defines a struct cli_command: it calls lib and prints the result.
 * The same option tables give --help (help.c) and shell completion (complete.c). */
#ifndef MT_CMD_CLI_H
#define MT_CMD_CLI_H

#include "base/option.h"
#include "unused_options.h"

struct cli {
    struct mt_context context;
    struct mt_arena arena; /* holds the items of lists */
    struct mt_text_list operands;
    size_t operands_after_dashes; /* how many of the operands came after "--" */
    struct cli_given_options given;
    bool gate_failed; /* makes the exit status 3 */
};

/* Options that a command shares with other commands. */
struct cli_option_group {
    const struct mt_option_group *group; /* NULL to stand for the groups of the input formats */
    /* The offset in the arguments of the group's struct, or of a struct mt_option_values. */
    size_t offset;
    enum { CLI_NO_FORMATS, CLI_RECORD_FORMATS, CLI_ALL_FORMATS } formats;
};

enum { CLI_MAX_SHARED_GROUPS = 8, CLI_MAX_OPTIONS = 64 };

struct cli_command {
    const char *name; /* may be two words */
    const char *operands;
    size_t max_operands;
    const char *summary;
    const char *description;
    const char *examples;
    const struct mt_option *options; /* its own, which --help lists first */
    struct cli_option_group shared[CLI_MAX_SHARED_GROUPS];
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
extern const struct cli_command cli_postmortem_command;
extern const struct cli_command cli_query_command;
extern const struct cli_command cli_record_command;
extern const struct cli_command cli_report_command;
extern const struct cli_command cli_symbolize_command;
extern const struct cli_command cli_why_command;

/* Runs a command line. `words` excludes the program's name, and ends with NULL. */
struct mt_error *cli_run(struct cli *cli, char **words);

/* Returns how many of the first words name the command, or 0 if they do not name it. A name such as
 * "capture info" may be typed as two words, or as "capture-info". */
size_t cli_words_of_name(const struct cli_command *command, char **words);

struct cli_commands {
    const struct cli_command *const *items;
    size_t count;
};

/* Prints the completions of the last of `words`. The first line is "files" or "folders" if the
 * shell should also offer files or directories, and otherwise "words". Installed completion scripts
 * depend on those three words. Each further line has a completion, optionally followed by a tab and
 * its help. */
struct mt_error *cli_complete(struct cli *cli, struct cli_commands commands, char **words);

/* Fills `args` and cli->operands from the words after the command's name. */
struct mt_error *cli_parse(struct cli *cli, const struct cli_command *command, char **words,
                           void *args);

/* All the options of one command, in the order of its --help. */
struct cli_options {
    struct cli_listed_option {
        const struct mt_option *option;
        const char *heading;                     /* set on the first option under each heading */
        const struct mt_option_group *of_format; /* set if an input format declares the option */
        size_t offset;                           /* as in struct cli_option_group */
    } items[CLI_MAX_OPTIONS];
    size_t count;
    size_t own_count; /* the command's own options come first */
};

void cli_list_options(const struct cli_command *command, struct cli_options *options);

/* Returns the first operand, or NULL if there is none. */
const char *cli_file(const struct cli *cli);

/* Appends the text of the command's --help. */
void cli_add_help(struct mt_buf *buf, const struct cli_command *command);

#endif
