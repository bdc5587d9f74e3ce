#include "analysis/budget.h"
#include "export/report_print.h"
#include "reported.h"

struct args {
    struct cli_trace_args trace;
    struct mt_report_options report;
    const char *output;
    enum mt_text_format format;
    struct mt_text_list budget_texts;
    struct mt_budgets budgets;
};

static const struct cli_option options[] = {
    {"budget", "LIMIT|@FILE", cli_whole_texts, offsetof(struct args, budget_texts),
     "exit with 3 unless NAME:FIGURE<=LIMIT holds; FIGURE is max, pNN, mean, total, self, cpu, "
     "self_cpu or calls",
     NULL, 0},
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    CLI_FORMAT_OPTION(struct args),
    CLI_REPORT_OPTIONS(struct args),
    CLI_SELECTION_OPTIONS(struct args),
    CLI_TRACE_OPTIONS(struct args),
    {0},
};

static void say_unknown_names(struct cli *cli, const struct mt_report *report, const char *option,
                              struct mt_text_list names)
{
    for (size_t i = 0; i < names.count; i++) {
        size_t at = 0;
        while (at < report->spans.rows.count &&
               !mt_name_matches(names.items[i], report->spans.rows.items[at].text.data))
            at++;
        if (at == report->spans.rows.count)
            mt_context_say(&cli->context, "--%s '%s' matches no span", option, names.items[i]);
    }
}

static struct mt_error *print(struct cli *cli, struct args *args, struct mt_report *report)
{
    say_unknown_names(cli, report, "subnames", args->report.subnames);
    say_unknown_names(cli, report, "callers", args->report.callers);
    cli->gate_failed |= !mt_budgets_judge(&args->budgets, report);
    report->budgets = &args->budgets;
    for (size_t i = 0; i < args->budgets.list.count; i++) {
        struct mt_buf line = {0};
        mt_budget_describe(&line, report, &args->budgets.list.items[i]);
        if (args->budgets.list.items[i].verdict != MT_MET ||
            mt_trace_quality(report->trace) != MT_VALID)
            mt_context_say(&cli->context, "budget %s", mt_buf_c_str(&line));
        mt_buf_deinit(&line);
    }
    struct mt_output *output;
    MT_TRY(mt_output_open(&cli->context, args->output, &output));
    return mt_output_end(output, args->format == MT_AS_TEXT ? mt_report_print_text(report, output)
                                 : args->format == MT_AS_JSON
                                     ? mt_report_print_json(report, output)
                                     : mt_report_print_csv(report, output));
}

/* Prints the input's report, or with `merged`, adds it there. */
static struct mt_error *read_one(struct cli *cli, struct args *args, const char *path,
                                 struct mt_merged *merged)
{
    struct cli_reported reported = {0};
    struct mt_sink sink = args->budgets.list.count
                              ? mt_budgets_sink(&args->budgets, &reported.opened.trace)
                              : (struct mt_sink){0};
    struct mt_error *error =
        cli_reported_read(cli, path, &args->trace, &args->report, sink, &reported);
    if (!error && (reported.saved || reported.opened.trace.gathered))
        mt_budgets_count_saved(&args->budgets, reported.report);
    if (!error && reported.saved && args->report.callers.count &&
        !reported.report->callers.rows.count)
        mt_context_say(&cli->context, "%s: it was saved without --callers, so it adds none",
                       mt_input_name(reported.opened.input));
    struct mt_output memory = {0};
    if (!error)
        error = merged ? mt_report_print_json(reported.report, &memory)
                       : print(cli, args, reported.report);
    if (!error && merged)
        error = mt_merged_add(merged, mt_buf_str(&memory.buf), mt_input_name(reported.opened.input),
                              true);
    mt_buf_deinit(&memory.buf);
    cli_reported_close(&reported);
    return error;
}

static struct mt_error *read_all(struct cli *cli, struct args *args)
{
    for (size_t i = 0; i < args->budget_texts.count; i++)
        MT_TRY(mt_budgets_add(&args->budgets, &cli->context, args->budget_texts.items[i]));
    args->trace.gated = args->budgets.list.count > 0;
    if (cli->operands.count <= 1)
        return read_one(cli, args, cli_file(cli), NULL);

    struct mt_merged merged;
    mt_merged_init(&merged, &cli->context, "the inputs", &args->report);
    struct mt_error *error = NULL;
    for (size_t i = 0; i < cli->operands.count && !error; i++)
        error = read_one(cli, args, cli->operands.items[i], &merged);
    error = error ? error : mt_report_finish(&merged.report);
    error = error ? error : print(cli, args, &merged.report);
    mt_merged_deinit(&merged);
    return error;
}

static struct mt_error *run(struct cli *cli, void *state)
{
    struct args *args = state;
    struct mt_error *error = read_all(cli, args);
    mt_budgets_deinit(&args->budgets);
    return error;
}

const struct cli_command cli_report_command = {
    .name = "report",
    .operands = "[FILE]...",
    .max_operands = SIZE_MAX,
    .summary = "is the trace sound, and where did the time go",
    .description = "Prints a trace's health, then its spans by self time. JSON and CSV hold every "
                   "span; text shows the top ones. Several traces or saved reports are added up.",
    .examples = "  mtrace report serial.log --elf fw.elf\n"
                "  mtrace report trace.json --callers parse --gaps\n"
                "  mtrace report serial.log --elf fw.elf --budget 'control_loop:p99<=200us'\n"
                "  mtrace report reports/*.json --format json -o fleet.json\n",
    .options = options,
    .args_size = sizeof(struct args),
    .run = run,
};
