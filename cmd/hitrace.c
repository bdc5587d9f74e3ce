/* The commands `hitrace parse` and `hitrace filter`, which differ only in their options. */
#include <unistd.h>

#include "base/jobs.h"
#include "input.h"
#include "io/directory.h"
#include "print/records.h"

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

static const struct mt_option filter_options[] = {
    {"tgid", "N,...", mt_option_ids, FIELD(filter.tgids), "keep these processes", NULL, 0},
    {"pid", "N,...", mt_option_ids, FIELD(filter.pids), "keep these threads", NULL, 0},
    {"cpu", "N,...", mt_option_ids, FIELD(filter.cpus), "keep these CPUs", NULL, 0},
    {"task", "GLOB,...", mt_option_texts, FIELD(filter.tasks), "keep threads with these names",
     NULL, 0},
    {"event", "GLOB,...", mt_option_texts, FIELD(filter.events), "keep these events", NULL, 0},
    {"exclude-event", "GLOB,...", mt_option_texts, FIELD(filter.excluded_events),
     "leave out these events", NULL, 0},
    {"from", "TIME", mt_option_time, FIELD(filter.from),
     "keep records from this time on: a timestamp such as 2500.81, or a time after the first "
     "record such as +1.5s",
     NULL, 0},
    {"to", "TIME", mt_option_time, FIELD(filter.to), "keep records up to and including this time",
     NULL, 0},
    {"where", "TEST", mt_option_whole_texts, FIELD(filter.conditions),
     "keep records for which FIELD OP VALUE holds; OP is == != < <= > >=, ~ or !~ for 'contains', "
     "or & for bits",
     NULL, 0},
    {"count", NULL, mt_option_flag, FIELD(style.count_only), "print only how many records are kept",
     NULL, 0},
    {0},
};

static const struct mt_option output_options[] = {
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    CLI_FORMAT_OPTION(struct args),
    {"header", NULL, mt_option_flag, FIELD(style.header),
     "start text output with the ftrace header that Perfetto and SmartPerf expect", NULL, 0},
    {"line-ending", "END", mt_option_choice, FIELD(line_ending), "the line ending to write",
     line_ending_name, 0},
    {"nanoseconds", NULL, mt_option_flag, FIELD(style.nanoseconds),
     "print the timestamps of binary input with nine decimals instead of six", NULL, 0},
    {0},
};

/* `hitrace filter` shares the options of `hitrace parse`, and lists them after its own. */
static const struct mt_option_group output_group = {"Output", output_options, sizeof(struct args)};

/* The work on one input. */
struct job {
    struct args args;
    struct mt_output *output;
    int64_t count;
    bool gate_failed;
    /* If there are several inputs, the output is held here until the earlier ones are printed. */
    struct mt_output spooled;
    struct mt_file spool;
};

/* The work on all inputs. */
struct batch {
    struct cli *cli;
    const struct args *args;
    struct mt_output *output;
    int64_t count;
};

static struct mt_error *print_records(struct cli *cli, struct cli_input *input, void *state)
{
    (void)cli;
    struct job *job = state;
    return mt_records_print(input->opened->records, &job->args.filter, &job->args.style,
                            job->output, &job->count);
}

static struct mt_error *print_input(struct cli *cli, struct job *job)
{
    struct mt_error *error = mt_filter_compile(&job->args.filter);
    if (!error)
        error = cli_with_trace(cli, &job->args.trace,
                               (struct cli_work){.on_records = print_records}, job);
    mt_filter_deinit(&job->args.filter);
    return error;
}

static struct mt_error *spool_job(void *state, size_t index, struct mt_context *context,
                                  void *result)
{
    const struct batch *batch = state;
    struct job *job = result;
    *job = (struct job){*batch->args, &job->spooled, .spooled.spool = &job->spool};
    struct cli cli = {.context = *context, .operands = {batch->cli->operands.items + index, 1}};
    struct mt_error *error = print_input(&cli, job);
    job->gate_failed = cli.gate_failed;
    *context = cli.context;
    return error;
}

static struct mt_error *append_job(void *state, size_t index, void *result)
{
    (void)index;
    struct batch *batch = state;
    const struct job *job = result;
    batch->count += job->count;
    batch->cli->gate_failed |= job->gate_failed;
    return mt_output_add_spooled(batch->output, &job->spooled);
}

static void release_job(void *result)
{
    struct job *job = result;
    mt_buf_deinit(&job->spooled.buf);
    mt_file_close(&job->spool);
}

static struct mt_error *print_all_inputs(struct batch *batch)
{
    struct cli *cli = batch->cli;
    mt_records_print_head(&batch->args->style, &batch->output->buf);
    if (cli->operands.count > 1) {
        MT_TRY(mt_batch_run(&cli->context,
                            (struct mt_batch){cli->operands.count, sizeof(struct job), spool_job,
                                              append_job, release_job, batch}));
    } else {
        struct job job = {.args = *batch->args, .output = batch->output};
        MT_TRY(print_input(cli, &job));
        batch->count = job.count;
    }
    mt_records_print_foot(&batch->args->style, batch->count, &batch->output->buf);
    return NULL;
}

static struct mt_error *run(struct cli *cli, void *state)
{
    struct args *args = state;
    args->style.format = args->format;
    args->style.crlf = args->line_ending == CRLF;
    /* Register the inputs first, so that opening the output can refuse to overwrite one. */
    for (size_t i = 0; i < MT_MAX(cli->operands.count, 1); i++) {
        struct stat file;
        if (cli->operands.count ? mt_path_status(&cli->context, cli->operands.items[i], &file)
                                : !fstat(STDIN_FILENO, &file))
            MT_TRY(mt_context_add_input(&cli->context, &file));
    }
    struct batch batch = {.cli = cli, .args = args};
    MT_TRY(mt_output_open(&cli->context, args->output, &batch.output));
    return mt_output_end(batch.output, print_all_inputs(&batch));
}

const struct cli_command cli_hitrace_parse_command = {
    .name = "hitrace parse",
    .operands = "[FILE]...",
    .max_operands = SIZE_MAX,
    .summary = "print a kernel trace's records as ftrace text, JSON or CSV",
    .description = "Prints the records of a kernel trace, which may be ftrace text or a binary "
                   ".sys file. JSON and CSV output also have each event's fields as typed values.",
    .examples = "  mtrace hitrace parse trace.sys --header -o trace.ftrace\n"
                "  mtrace hitrace parse trace.ftrace --format json\n",
    .options = output_options,
    .shared = {CLI_RECORD_OPTIONS(struct args)},
    .args_size = sizeof(struct args),
    .run = run,
};

const struct cli_command cli_hitrace_filter_command = {
    .name = "hitrace filter",
    .operands = "[FILE]...",
    .max_operands = SIZE_MAX,
    .summary = "select a kernel trace's records by process, event or time",
    .description = "Prints the records of a kernel trace that pass all the given tests. If both "
                   "the input and the output are text, the lines are copied unchanged.",
    .examples =
        "  mtrace hitrace filter --tgid 952 --header trace.sys > app.ftrace\n"
        "  mtrace hitrace filter --event sched_switch --where 'prev_state == D' trace.ftrace\n"
        "  mtrace hitrace filter --task 'OS_FFRT*' --from +1s --to +2s --count trace.sys\n",
    .options = filter_options,
    .shared = {{.group = &output_group}, CLI_RECORD_OPTIONS(struct args)},
    .args_size = sizeof(struct args),
    .run = run,
};
