#include "analysis/analysis.h"
#include "base/jobs.h"
#include "input_report.h"
#include "origin.h"
#include "print/print.h"

enum format { TEXT, JSON, CSV, MARKDOWN, JUNIT };

static const char *format_name(size_t index)
{
    static const char *const names[] = {"text", "json", "csv", "markdown", "junit"};
    return index < MT_COUNT(names) ? names[index] : NULL;
}

struct args {
    struct cli_trace_args trace;
    struct mt_report_options report;
    const char *output;
    enum format format;
    struct mt_text_list budget_texts;
    struct mt_budgets budgets;
};

static const struct mt_option options[] = {
    {"budget", "BUDGET|@FILE", mt_option_whole_texts, offsetof(struct args, budget_texts),
     "exit with 3 unless the budget NAME:METRIC<=LIMIT (or >=), or each one in FILE, is met; NAME "
     "may be a glob; METRIC is max, pNN, mean, total, self, cpu, self_cpu, max_cpu, calls, period "
     "or jitter for a span, load, latency, response, job or stack for a task, late or fps for the "
     "frames of a thread or of 'all', value for a counter, "
     "peak for 'heap', or findings for 'all' or a kind of finding",
     NULL, 0},
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    {"format", "FORMAT", mt_option_choice, offsetof(struct args, format), "the output format",
     format_name, 0},
    {0},
};

static void warn_unknown_names(struct cli *cli, const struct mt_report *report, const char *option,
                               struct mt_text_list names)
{
    for (size_t i = 0; i < names.count; i++) {
        size_t at = 0;
        while (at < report->spans.rows.count &&
               !mt_names_match_with(names, i, report->spans.rows.items[at].text.data))
            at++;
        if (at == report->spans.rows.count)
            mt_warn(&cli->context, "--%s '%s' matches no span", option, names.items[i]);
    }
}

/* Only a budget that is met in a run without any loss passes in silence. */
static void warn_about_budgets(struct cli *cli, const struct mt_report *report)
{
    bool whole = mt_coverage_of(report->trace).whole;
    struct mt_buf line = {0};
    for (size_t i = 0; i < report->budgets->list.count; i++) {
        const struct mt_budget *budget = &report->budgets->list.items[i];
        cli->gate_failed |= budget->verdict != MT_MET;
        if (budget->verdict == MT_MET && whole && mt_trace_quality(report->trace) == MT_VALID)
            continue;
        line.size = 0;
        mt_budget_describe(&line, report, budget);
        if (mt_budget_blames_slowest(budget) && budget->rule->metric->unit == MT_UNIT_NS &&
            budget->slowest_input)
            mt_buf_printf(&line, "; the slowest call is in %s", budget->slowest_input);
        mt_warn(&cli->context, "budget %s", mt_buf_c_str(&line));
        if (!mt_budget_has_case(budget))
            continue;
        line.size = 0;
        mt_budget_add_why_hint(&line, budget);
        mt_warn(&cli->context, "%s", mt_buf_c_str(&line));
    }
    for (int activity = 0; activity < MT_CALLED; activity++) {
        if (!report->quiet.names[activity].strings.count)
            continue;
        line.size = 0;
        mt_report_describe_quiet_tasks(&line, report, activity);
        mt_warn(&cli->context, "the budgets say nothing about %s", mt_buf_c_str(&line));
    }
    mt_buf_deinit(&line);
}

/* Returns the options that judge the input itself, or NULL if there are none. */
static const char *input_gates(const struct cli_trace_args *trace)
{
    if (trace->strict)
        return trace->whole ? "--strict --whole" : "--strict";
    return trace->whole ? "--whole" : NULL;
}

static struct mt_error *print(struct cli *cli, const struct args *args, struct mt_budgets *budgets,
                              struct mt_report *report)
{
    warn_unknown_names(cli, report, "subnames", args->report.subnames);
    warn_unknown_names(cli, report, "callers", args->report.callers);
    MT_TRY(mt_budgets_judge(budgets, report));
    report->budgets = budgets;
    report->input_gates = input_gates(&args->trace);
    report->input_failed = cli->gate_failed;
    if (budgets->list.count)
        warn_about_budgets(cli, report);
    struct mt_output *output;
    MT_TRY(mt_output_open(&cli->context, args->output, &output));
    static struct mt_error *(*const printers[])(const struct mt_report *, struct mt_output *) = {
        [TEXT] = mt_report_print_text,
        [JSON] = mt_report_print_json,
        [CSV] = mt_report_print_csv,
        [MARKDOWN] = mt_report_print_markdown,
        [JUNIT] = mt_report_print_junit};
    return mt_output_end(output, printers[args->format](report, output));
}

/* An origin with the text that it borrows. */
struct place {
    struct mt_origin origin;
    struct mt_buf options;
};

static struct mt_error *read_one(struct cli *cli, const struct args *args, const char *path,
                                 struct place *place, struct mt_budgets *budgets,
                                 struct cli_input_report *result)
{
    struct cli_extra_sinks sinks = {0};
    if (budgets->rules.list.count)
        sinks.counting = mt_budgets_sink(budgets, &result->input.trace);
    result->trace = args->trace;
    MT_TRY(cli_input_report_open(cli, path, &args->report, result));
    if (budgets->rules.list.count && cli_summary_report(&result->input))
        sinks.any = mt_kept_cases_sink(&budgets->kept, &result->input.trace);
    MT_TRY(cli_input_report_read(cli, path, &args->report, sinks, result));
    MT_TRY(cli_origin_of(result, path, &place->options, &place->origin));
    budgets->origin = &place->origin;
    if (result->saved || cli_summary_report(&result->input))
        MT_TRY(mt_budgets_count_saved(budgets, result->report));
    if (result->saved && args->report.callers.count && !result->report->callers.rows.count)
        mt_warn(&cli->context,
                "%s: the report was saved without --callers, so it adds no callers or callees",
                result->input.trace.name);
    return NULL;
}

/* Several inputs are read in parallel, and added up in the order of the command line. */
struct batch {
    struct cli *cli;
    const struct args *args;
    struct place *places; /* one for each input */
    struct mt_budgets sum;
    struct mt_report_sum merged;
};

/* The result of reading one of the inputs. */
struct part {
    struct mt_report_sum report; /* a compact copy, which outlives the input */
    struct mt_budgets budgets;
    bool gate_failed;
};

static struct mt_error *keep_report(const struct batch *batch, const struct mt_report *report,
                                    struct part *part)
{
    const char *name = report->trace->name;
    MT_TRY(mt_budgets_set_input(&part->budgets, report));
    MT_TRY(mt_report_sum_init(&part->report, &batch->cli->context, name, &batch->args->report));
    return mt_report_sum_add(&part->report, report, false);
}

static struct mt_error *read_part(void *state, size_t index, struct mt_context *context,
                                  void *result)
{
    const struct batch *batch = state;
    struct part *part = result;
    struct cli cli = {.context = *context};
    struct cli_input_report input = {0};
    struct mt_error *error =
        mt_budget_rules_copy(&part->budgets.rules, &batch->args->budgets.rules);
    if (!error)
        error = read_one(&cli, batch->args, batch->cli->operands.items[index],
                         &batch->places[index], &part->budgets, &input);
    if (!error)
        error = keep_report(batch, input.report, part);
    cli_suggest_postmortem(&cli, &input, batch->cli->operands.items[index]);
    cli_input_report_close(&input);
    part->gate_failed = cli.gate_failed;
    *context = cli.context;
    return error;
}

static struct mt_error *add_part(void *state, size_t index, void *result)
{
    (void)index;
    struct batch *batch = state;
    const struct part *part = result;
    batch->cli->gate_failed |= part->gate_failed;
    MT_TRY(mt_budgets_add_counts(&batch->sum, &part->budgets));
    return mt_report_sum_add(&batch->merged, &part->report.report, true);
}

static void release_part(void *result)
{
    struct part *part = result;
    mt_report_sum_deinit(&part->report);
    mt_budgets_deinit(&part->budgets);
}

static struct mt_error *add_up_and_print(struct batch *batch)
{
    struct cli *cli = batch->cli;
    MT_TRY(mt_report_sum_init(&batch->merged, &cli->context, "the inputs", &batch->args->report));
    MT_TRY(mt_budget_rules_copy(&batch->sum.rules, &batch->args->budgets.rules));
    MT_TRY(
        mt_batch_run(&cli->context, (struct mt_batch){cli->operands.count, sizeof(struct part),
                                                      read_part, add_part, release_part, batch}));
    MT_TRY(mt_report_finish(&batch->merged.report));
    return print(cli, batch->args, &batch->sum, &batch->merged.report);
}

static struct mt_error *report_many(struct cli *cli, struct args *args)
{
    struct batch batch = {.cli = cli, .args = args};
    batch.places = calloc(cli->operands.count, sizeof *batch.places);
    if (!batch.places)
        return mt_error_no_memory();
    struct mt_error *error = add_up_and_print(&batch);
    for (size_t i = 0; i < cli->operands.count; i++)
        mt_buf_deinit(&batch.places[i].options);
    free(batch.places);
    mt_budgets_deinit(&batch.sum);
    mt_report_sum_deinit(&batch.merged);
    return error;
}

static struct mt_error *read_all(struct cli *cli, struct args *args)
{
    for (size_t i = 0; i < args->budget_texts.count; i++)
        MT_TRY(
            mt_budget_rules_add(&args->budgets.rules, &cli->context, args->budget_texts.items[i]));
    args->trace.gated = args->budgets.rules.list.count > 0;
    if (args->format == JUNIT && !args->trace.gated && !input_gates(&args->trace))
        return mt_error_usage("--format junit lists verdicts; add --budget, --strict or --whole");
    if (cli->operands.count > 1)
        return report_many(cli, args);
    struct cli_input_report result = {0};
    struct place place = {0};
    struct mt_error *error = read_one(cli, args, cli_file(cli), &place, &args->budgets, &result);
    if (!error)
        error = print(cli, args, &args->budgets, result.report);
    cli_suggest_postmortem(cli, &result, cli_file(cli));
    cli_input_report_close(&result);
    mt_buf_deinit(&place.options);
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
    .summary = "show whether a trace is intact and where the time went",
    .description = "Prints the health of a trace, and then its spans in order of self time. JSON "
                   "and CSV list every "
                   "span, while text shows only the top ones. If several traces or saved reports "
                   "are given, they are added up.",
    .examples = "  mtrace report serial.log --elf fw.elf\n"
                "  mtrace report trace.json --callers parse --gaps\n"
                "  mtrace report serial.log --elf fw.elf --budget 'control_loop:p99<=200us'\n"
                "  mtrace report reports/*.json --format json -o fleet.json\n",
    .options = options,
    .shared = {CLI_REPORT_OPTIONS(struct args), CLI_SELECTION_OPTIONS(struct args),
               CLI_TRACE_OPTIONS(struct args)},
    .args_size = sizeof(struct args),
    .run = run,
};
