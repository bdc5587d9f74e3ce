/* shared_options.h: the options that several commands have. Each macro takes the command's argument
 * struct, which must have the member that the macro's comment names. */
#ifndef MT_CMD_SHARED_OPTIONS_H
#define MT_CMD_SHARED_OPTIONS_H

#include "analysis/analysis.h"
#include "cli.h"
#include "event/format.h"
#include "timeline_options.h"

struct cli_trace_args {
    struct mt_read_options read;
    struct mt_selection selection;
    struct cli_timeline_args timeline;
    bool strict;
    bool whole;
    bool gated; /* another option, such as --budget, makes the exit status depend on the trace */
    struct cli_given_options given;  /* the parser sets it */
    const char *other_inputs_option; /* one of those that is not meant for this input, or NULL */
};

extern const struct mt_option_group cli_input_options;     /* fills a struct cli_trace_args */
extern const struct mt_option_group cli_elf_options;       /* fills a struct mt_read_options */
extern const struct mt_option_group cli_selection_options; /* fills a struct mt_selection */
extern const struct mt_option_group cli_renaming_options;  /* fills a struct mt_renaming */
extern const struct mt_option_group cli_report_options;    /* fills a struct mt_report_options */

const char *cli_text_format_name(size_t index);
mt_option_fn cli_parse_subnames; /* like mt_option_names(), but a name may end in =ARGUMENT */
mt_option_fn cli_parse_jobs;     /* has no field, and sets the context's number of threads */

/* clang-format off */

/* These are rows for a command's own table. */

/* const char *output */
#define CLI_OUTPUT_OPTION(args, help) \
    {"output", "PATH", mt_option_text, offsetof(args, output), help, NULL, 'o'}

/* enum mt_text_format format */
#define CLI_FORMAT_OPTION(args) \
    {"format", "FORMAT", mt_option_choice, offsetof(args, format), "the output format", \
     cli_text_format_name, 0}

#define CLI_JOBS_OPTION \
    {"jobs", "N", cli_parse_jobs, 0, "use at most N threads (default: one for each core)", NULL, 'j'}

/* These are items for a command's `shared` list. */

/* struct cli_trace_args trace; for a command that reads only kernel records */
#define CLI_RECORD_OPTIONS(args) \
    {&cli_input_options, offsetof(args, trace), CLI_NO_FORMATS}, \
    {NULL, offsetof(args, trace.read.of_formats), CLI_RECORD_FORMATS}

/* struct cli_trace_args trace; for a command that reads every kind of trace */
#define CLI_TRACE_OPTIONS(args) \
    {&cli_renaming_options, offsetof(args, trace.selection.renaming), CLI_NO_FORMATS}, \
    {&cli_input_options, offsetof(args, trace), CLI_NO_FORMATS}, \
    {&cli_elf_options, offsetof(args, trace.read), CLI_NO_FORMATS}, \
    {NULL, offsetof(args, trace.read.of_formats), CLI_ALL_FORMATS}

/* struct cli_trace_args trace */
#define CLI_SELECTION_OPTIONS(args) \
    {&cli_selection_options, offsetof(args, trace.selection), CLI_NO_FORMATS}

/* struct cli_trace_args trace; for a command that puts several inputs on one timeline */
#define CLI_TIMELINE_OPTIONS(args) \
    {&cli_timeline_options, offsetof(args, trace.timeline), CLI_NO_FORMATS}

/* struct mt_report_options report */
#define CLI_REPORT_OPTIONS(args) {&cli_report_options, offsetof(args, report), CLI_NO_FORMATS}

/* clang-format on */

#endif
