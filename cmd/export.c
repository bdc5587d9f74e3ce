#include "export/export.h"
#include "input.h"

struct args {
    struct cli_trace_args trace;
    struct mt_report_options report;
    struct mt_record_observer observer;
    const char *output;
    const char *format;
    const char *time;
    bool no_task_files;
};

static const char *time_name(size_t index)
{
    static const char *const names[] = {"wall", "cpu"};
    return index < MT_COUNT(names) ? names[index] : NULL;
}

static const struct mt_option options[] = {
    CLI_OUTPUT_OPTION(
        struct args,
        "write to this directory (default: trace-output), or to this file with --format"),
    {"format", "FORMAT", mt_option_text, offsetof(struct args, format),
     "write a single file in this format", mt_export_format_name, 0},
    {"time", "BASIS", mt_option_text, offsetof(struct args, time),
     "weight profiles by this kind of time (default: CPU time if the trace has it)", time_name, 0},
    {"no-task-files", NULL, mt_option_flag, offsetof(struct args, no_task_files),
     "leave the Callgrind file of each task out of the directory", NULL, 0},
    {"show-subnames", "NAME[=ARG],...", cli_parse_subnames,
     offsetof(struct args, trace.selection.by_subname),
     "show each call of these spans under its subname, or the value of its argument ARG", NULL, 0},
    {0},
};

static struct mt_error *write_files(struct cli *cli, struct cli_input *input, void *state)
{
    struct args *args = state;
    struct mt_export_options export = {.format = args->format,
                                       .path = args->output,
                                       .no_task_files = args->no_task_files,
                                       .report = args->report,
                                       .summary_report = cli_summary_report(input),
                                       .observer = &args->observer};
    if (args->format && args->no_task_files)
        mt_warn(&cli->context,
                "--no-task-files has no effect with --format, which writes one file");
    if (args->time)
        export.time = strcmp(args->time, "cpu") == 0 ? MT_TIME_CPU : MT_TIME_WALL;
    input->trace.selection.split = args->report.subnames;
    MT_TRY(mt_export(input->reader, &input->trace, &export));
    if (!args->format)
        mt_warn(&cli->context,
                "wrote %s; the trace is %s. Open trace.html, or read trace.report.txt",
                args->output ? args->output : "trace-output",
                mt_quality_name(mt_trace_quality(&input->trace)));
    return NULL;
}

static struct mt_error *run(struct cli *cli, void *state)
{
    struct args *args = state;
    if (mt_export_needs_records(args->format))
        args->trace.read.record_observer = &args->observer;
    return cli_with_trace(cli, &args->trace, (struct cli_work){.on_events = write_files}, args);
}

const struct cli_command cli_export_command = {
    .name = "export",
    .operands = "[FILE]...",
    .max_operands = SIZE_MAX,
    .summary = "write files for Perfetto, Speedscope, KCachegrind and a browser",
    .description =
        "Writes a directory that holds a web page, a report, a flame graph, and files "
        "for Perfetto, Speedscope and KCachegrind. With --format, writes only that "
        "format, to standard output or to a file. Several inputs are put on one timeline.",
    .examples = "  mtrace export serial.log --elf fw.elf\n"
                "  mtrace export serial.log --elf fw.elf --format flamegraph -o profile.svg\n"
                "  mtrace export part-1.sys part-2.sys\n",
    .options = options,
    .shared = {CLI_SELECTION_OPTIONS(struct args), CLI_REPORT_OPTIONS(struct args),
               CLI_TIMELINE_OPTIONS(struct args), CLI_TRACE_OPTIONS(struct args)},
    .args_size = sizeof(struct args),
    .run = run,
};
