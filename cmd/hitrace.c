/* hitrace parse and hitrace filter, which differ only in their options. */
#include "export/records.h"
#include "shared.h"

struct args {
    struct cli_trace_args trace;
    const char *output;
    enum mt_text_format format;
    enum { LF, CRLF } line_ending;
    struct mt_record_style style;
    struct mt_record_filter filter;
};

static const char *line_ending_name(size_t index)
{
    static const char *const names[] = {"lf", "crlf"};
    return index < MT_COUNT(names) ? names[index] : NULL;
}

#define FIELD(name) offsetof(struct args, name)

/* parse has the ones from FILTER_OPTIONS on. */
enum { FILTER_OPTIONS = 10 };

static const struct cli_option options[] = {
    {"tgid", "N,...", cli_ids, FIELD(filter.tgids), "keep these processes", NULL, 0},
    {"pid", "N,...", cli_ids, FIELD(filter.pids), "keep these threads", NULL, 0},
    {"cpu", "N,...", cli_ids, FIELD(filter.cpus), "keep these CPUs", NULL, 0},
    {"task", "GLOB,...", cli_texts, FIELD(filter.tasks), "keep threads with these names", NULL, 0},
    {"event", "GLOB,...", cli_texts, FIELD(filter.events), "keep these events", NULL, 0},
    {"exclude-event", "GLOB,...", cli_texts, FIELD(filter.excluded_events),
     "leave out these events", NULL, 0},
    {"from", "TIME", cli_time, FIELD(filter.from),
     "keep records from this timestamp, such as 2500.81, or +1.5s after the first record", NULL, 0},
    {"to", "TIME", cli_time, FIELD(filter.to), "and up to this one", NULL, 0},
    {"where", "TEST", cli_whole_texts, FIELD(filter.conditions),
     "keep records for which FIELD OP VALUE holds; OP is == != < <= > >=, ~ or !~ for 'contains', "
     "or & for bits",
     NULL, 0},
    {"count", NULL, cli_flag, FIELD(style.count_only), "print only how many records are kept", NULL,
     0},
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    CLI_FORMAT_OPTION(struct args),
    {"header", NULL, cli_flag, FIELD(style.header),
     "start text with a header, for Perfetto and SmartPerf", NULL, 0},
    {"line-ending", "END", cli_choice_index, FIELD(line_ending), "end lines with", line_ending_name,
     0},
    {"nanoseconds", NULL, cli_flag, FIELD(style.nanoseconds),
     "give text made from binary input nine decimals, not six", NULL, 0},
    CLI_RECORD_OPTIONS(struct args),
    {0},
};

static struct mt_error *print_records(struct cli *cli, struct mt_opened *opened, void *state)
{
    struct args *args = state;
    args->style.format = args->format;
    args->style.crlf = args->line_ending == CRLF;
    struct mt_output *output;
    MT_TRY(mt_output_open(&cli->context, args->output, &output));
    return mt_output_end(output,
                         mt_records_print(opened->records, &args->filter, &args->style, output));
}

static struct mt_error *run(struct cli *cli, void *state)
{
    struct args *args = state;
    struct mt_error *error = mt_filter_compile(&args->filter);
    if (!error)
        error =
            cli_with_trace(cli, &args->trace, (struct cli_work){.on_records = print_records}, args);
    mt_filter_deinit(&args->filter);
    return error;
}

const struct cli_command cli_hitrace_parse_command = {
    .name = "hitrace parse",
    .operands = "[FILE]",
    .max_operands = 1,
    .summary = "a capture's records as ftrace text, JSON or CSV",
    .description = "Prints the records of ftrace text or of a raw .sys capture. JSON and CSV have "
                   "each event's fields, typed.",
    .examples = "  mtrace hitrace parse trace.sys --header -o trace.ftrace\n"
                "  mtrace hitrace parse trace.ftrace --format json\n",
    .options = options + FILTER_OPTIONS,
    .args_size = sizeof(struct args),
    .run = run,
};

const struct cli_command cli_hitrace_filter_command = {
    .name = "hitrace filter",
    .operands = "[FILE]",
    .max_operands = 1,
    .summary = "the records of one process, event or stretch of time",
    .description =
        "Prints the records that pass every test given. From text to text, the lines are "
        "copied as they are.",
    .examples =
        "  mtrace hitrace filter --tgid 952 trace.sys > app.ftrace\n"
        "  mtrace hitrace filter --event sched_switch --where 'prev_state == D' trace.ftrace\n"
        "  mtrace hitrace filter --task 'OS_FFRT*' --from +1s --to +2s --count trace.sys\n",
    .options = options,
    .args_size = sizeof(struct args),
    .run = run,
};
