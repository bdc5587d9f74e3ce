#include "export/report_print.h"
#include "shared.h"

struct args {
    struct cli_trace_args trace;
    struct mt_report_options report;
    const char *output;
    enum mt_text_format format;
};

static const struct cli_option options[] = {
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    CLI_FORMAT_OPTION(struct args),
    CLI_TRACE_OPTIONS(struct args),
    CLI_REPORT_OPTIONS(struct args),
    {0},
};

static struct mt_error *gather_and_print(struct mt_opened *opened, struct mt_report *report,
                                         enum mt_text_format format, struct mt_output *output)
{
    struct mt_sink sink = mt_report_sink(report);
    MT_TRY(mt_pair_events(&opened->reader, &opened->trace, &sink, 1));
    mt_health_sum_up(&opened->trace.health);
    MT_TRY(mt_report_finish(report));
    if (format == MT_AS_TEXT)
        return mt_report_print_text(report, output);
    return format == MT_AS_JSON ? mt_report_print_json(report, output)
                                : mt_report_print_csv(report, output);
}

static struct mt_error *make_report(struct cli *cli, struct mt_opened *opened, void *state)
{
    const struct args *args = state;
    struct mt_output *output;
    MT_TRY(mt_output_open(&cli->context, args->output, &output));
    struct mt_report report;
    mt_report_init(&report, &opened->trace, &args->report);
    struct mt_error *error = gather_and_print(opened, &report, args->format, output);
    mt_report_deinit(&report);
    return mt_output_end(output, error);
}

static struct mt_error *run(struct cli *cli, void *args)
{
    return cli_with_trace(cli, &((struct args *)args)->trace,
                          (struct cli_work){.on_events = make_report}, args);
}

const struct cli_command cli_report_command = {
    .name = "report",
    .operands = "[FILE]",
    .max_operands = 1,
    .summary = "is the trace sound, and where did the time go",
    .description = "Prints a trace's health, then its spans by self time. JSON and CSV hold every "
                   "span; text shows the top ones.",
    .examples = "  mtrace report serial.log --elf fw.elf\n"
                "  mtrace report serial.log --elf fw.elf --recommend-window-ms 200\n"
                "  mtrace report serial.log --elf fw.elf --strict --format json -o report.json\n",
    .options = options,
    .args_size = sizeof(struct args),
    .run = run,
};
