#include "analysis/analysis.h"
#include "export/diff_graph.h"
#include "hitrace/options.h"
#include "input_report.h"
#include "print/print.h"

struct args {
    struct cli_trace_args trace;
    struct mt_text_list runs[2]; /* old and new */
    const char *old_elf;
    const char *time;
    const char *output;
    enum mt_diff_format format;
    size_t top;
    struct mt_diff_options diff;
};

static const char *format_name(size_t index)
{
    static const char *const names[] = {"text", "json", "csv", "markdown", "junit", "flamegraph"};
    return index < MT_COUNT(names) ? names[index] : NULL;
}

static const char *gate_name(size_t index)
{
    static const char *const names[] = {"both", "per-call", "total"};
    return index < MT_COUNT(names) ? names[index] : NULL;
}

static const char *time_name(size_t index)
{
    static const char *const names[] = {"wall", "cpu"};
    return index < MT_COUNT(names) ? names[index] : NULL;
}

static struct mt_error *parse_percent(struct mt_option_env *env, const struct mt_option *option,
                                      const char *text, void *field)
{
    (void)env;
    struct mt_diff_options *diff = field;
    struct mt_str number = mt_str_of(text);
    number.size -= mt_str_ends(number, "%");
    diff->gated = true;
    if (!mt_parse_double(number, &diff->percent) || diff->percent < 0)
        return mt_error_usage("--%s cannot be '%s'; it takes a percentage such as 10%%",
                              option->name, text);
    return NULL;
}

#define FIELD(name) offsetof(struct args, name)

static const struct mt_option options[] = {
    {"old", "FILE", mt_option_paths, FIELD(runs[MT_OLD]),
     "one or more runs of the old version, instead of OLD", NULL, 0},
    {"new", "FILE", mt_option_paths, FIELD(runs[MT_NEW]),
     "one or more runs of the new version, instead of NEW", NULL, 0},
    {"fail-over", "PERCENT", parse_percent, FIELD(diff),
     "exit with 3 if the time of any span grew by more than this", NULL, 0},
    {"gate", "WHAT", mt_option_choice, FIELD(diff.gate), "which time --fail-over checks", gate_name,
     0},
    {"time", "BASIS", mt_option_text, FIELD(time), "the kind of time to compare (default: wall)",
     time_name, 0},
    {"min-time", "DURATION", mt_option_duration, FIELD(diff.min_time),
     "leave out spans whose total time is below this in both inputs", NULL, 0},
    {"kernel-spans", NULL, mt_option_flag, FIELD(diff.kernel_spans),
     "also compare and check binder calls, interrupts and the other spans of a kernel", NULL, 0},
    {"old-elf", "FILE", mt_option_text, FIELD(old_elf),
     "the ELF file for OLD; --elf then applies only to NEW", NULL, 0},
    {"top", "N", mt_option_count, FIELD(top),
     "the number of rows in text and Markdown (default: 20)", NULL, 0},
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    {"format", "FORMAT", mt_option_choice, FIELD(format), "the output format", format_name, 0},
    {0},
};

struct input {
    const char *path;
    enum mt_diff_which which;
    struct cli_input_report input;
    struct mt_calltree tree;
};

static const struct mt_report_options report_options;

static struct mt_error *note_event(void *tree, const struct mt_event *event,
                                   const struct mt_span *span)
{
    (void)span;
    return mt_calltree_note(tree, event);
}

static struct mt_error *read_input(struct cli *cli, const struct args *args, struct input *run)
{
    const char *path = run->path;
    bool drawn = args->format == MT_DIFF_FLAMEGRAPH;
    MT_TRY(cli_input_report_read(
        cli, path, &report_options,
        (struct cli_extra_sinks){.any = {drawn ? note_event : NULL, &run->tree}}, &run->input));
    const struct mt_trace *trace = run->input.report->trace;
    if (drawn && run->input.saved)
        return mt_error_new(
            "%s: a saved report has no stacks to draw; give the trace, or its folded stacks", path);
    if (mt_trace_quality(trace) != MT_VALID)
        mt_warn(&cli->context, "%s: the trace is %s, so the comparison may mislead", path,
                mt_quality_name(mt_trace_quality(trace)));
    /* Unresolved addresses differ between builds, so they would have no counterpart, and their
     * changes would pass any gate. */
    if (args->diff.gated && mt_trace_health(trace).elf == MT_ELF_MISMATCH &&
        !run->input.trace.read.ignore_build_id)
        return mt_error_new("%s: the ELF does not match the trace; give the ELF file of OLD with "
                            "--old-elf, and that of NEW with --elf",
                            path);
    return NULL;
}

static void close_input(struct input *input)
{
    mt_calltree_deinit(&input->tree);
    cli_input_report_close(&input->input);
    *input = (struct input){0};
}

static void init_input(const struct args *args, size_t index, struct input *run)
{
    size_t old_runs = args->runs[MT_OLD].count;
    run->which = index < old_runs ? MT_OLD : MT_NEW;
    run->path = args->runs[run->which].items[index < old_runs ? index : index - old_runs];
    run->input.renames_rows = true;
    struct cli_trace_args *trace = &run->input.trace;
    *trace = args->trace;
    trace->gated = args->diff.gated;
    if (args->old_elf) {
        trace->read.elf_path = run->which == MT_OLD ? args->old_elf : trace->read.elf_path;
        trace->other_inputs_option = run->which == MT_OLD ? "elf" : "old-elf";
    }
}

/* Nested calls that get one name count once if their events are renamed, and twice if their rows
 * are. So if a saved report lacks the renaming, the traces too have their rows renamed. */
static struct mt_error *choose_renaming(struct cli *cli, struct input *runs, size_t count)
{
    bool by_rows = false;
    for (size_t i = 0; i < count; i++) {
        MT_TRY(cli_input_report_open(cli, runs[i].path, &report_options, &runs[i].input));
        by_rows |= runs[i].input.lacks_renaming;
    }
    for (size_t i = 0; by_rows && i < count; i++) {
        if (runs[i].input.saved)
            continue;
        runs[i].input.input.trace.selection.renaming = (struct mt_renaming){0};
        runs[i].input.lacks_renaming = true;
    }
    return NULL;
}

/* Only the first run of a side stays open. */
static struct mt_error *add_run(struct cli *cli, const struct args *args, struct input *run,
                                struct mt_diff *diff)
{
    MT_TRY(read_input(cli, args, run));
    MT_TRY(mt_diff_add_run(diff, run->which, run->input.report,
                           run->input.lacks_renaming ? &args->trace.selection.renaming : NULL));
    struct mt_diff_side *side = &diff->sides[run->which];
    side->fails[MT_DIFF_STRICT] |= run->input.fails_strict;
    side->fails[MT_DIFF_WHOLE] |= run->input.fails_whole;
    if (side->runs > 1)
        close_input(run);
    return NULL;
}

static void warn(struct cli *cli, const struct mt_diff *diff)
{
    struct mt_buf text = {0};
    mt_diff_add_notes(&text, diff, true);
    for (struct mt_str rest = mt_buf_str(&text); rest.size;) {
        struct mt_str note = mt_str_split(&rest, '\n');
        mt_warn(&cli->context, "%.*s", MT_STR_ARG(note));
    }
    if (mt_diff_fails(diff)) {
        text.size = 0;
        mt_diff_describe_verdict(&text, diff);
        if (diff->outcome.rows[MT_DIFF_OVER])
            mt_buf_printf(&text, ", such as %s", diff->rows.items[0].name.data);
        mt_warn(&cli->context, "--fail-over failed: %s", mt_buf_c_str(&text));
    }
    mt_buf_deinit(&text);
}

static struct mt_error *compare(struct cli *cli, const struct args *args, struct input *runs,
                                size_t count, struct mt_diff *diff)
{
    for (size_t i = 0; i < count; i++)
        init_input(args, i, &runs[i]);
    if (mt_renames(&args->trace.selection.renaming))
        MT_TRY(choose_renaming(cli, runs, count));
    for (size_t i = 0; i < count; i++)
        MT_TRY(add_run(cli, args, &runs[i], diff));
    MT_TRY(mt_diff_compare(diff));
    warn(cli, diff);
    cli->gate_failed |= mt_diff_fails(diff);
    struct mt_output *output;
    MT_TRY(mt_output_open(&cli->context, args->output, &output));
    if (args->format != MT_DIFF_FLAMEGRAPH)
        return mt_output_end(output, mt_diff_print(diff, args->format, args->top, output));
    enum mt_time_basis time = args->time && !args->diff.by_cpu ? MT_TIME_WALL : MT_TIME_DEFAULT;
    return mt_output_end(output,
                         mt_diff_draw(diff, &runs[MT_OLD].tree, &runs[MT_NEW].tree, time, output));
}

/* Makes each of two operands the only run of its side. */
static struct mt_error *find_runs(struct cli *cli, struct args *args)
{
    size_t old_runs = args->runs[MT_OLD].count;
    size_t new_runs = args->runs[MT_NEW].count;
    args->diff.as_runs = old_runs || new_runs;
    if (!args->diff.as_runs) {
        if (cli->operands.count != 2)
            return mt_error_usage("diff takes OLD and NEW; see 'mtrace diff --help'");
        for (size_t i = 0; i < 2; i++)
            MT_TRY(
                mt_text_list_add(&cli->arena, &args->runs[i], mt_str_of(cli->operands.items[i])));
        return NULL;
    }
    if (cli->operands.count)
        return mt_error_usage("'%s' belongs to neither --old nor --new; put it right after one",
                              cli_file(cli));
    if (!old_runs || !new_runs)
        return mt_error_usage("--%s needs --%s, with the runs to compare", old_runs ? "old" : "new",
                              old_runs ? "new" : "old");
    if (args->format == MT_DIFF_FLAMEGRAPH && old_runs + new_runs > 2)
        return mt_error_usage("a flame graph shows one run of each side; give OLD and NEW");
    return NULL;
}

/* A trace is read without the spans that are not compared, so that its stacks and depths are those
 * of the program's spans alone. */
static struct mt_error *choose_kernel_spans(struct cli *cli, struct args *args)
{
    struct mt_kernel_options *kernel =
        mt_option_values_add(&args->trace.read.of_formats, &cli->arena, &mt_kernel_option_group);
    if (!kernel)
        return mt_error_no_memory();
    if (kernel->no_kernel_spans && args->diff.kernel_spans)
        return mt_error_usage("give either --kernel-spans or --no-kernel-spans");
    kernel->no_kernel_spans = !args->diff.kernel_spans;
    return NULL;
}

static struct mt_error *run(struct cli *cli, void *state)
{
    struct args *args = state;
    MT_TRY(find_runs(cli, args));
    MT_TRY(choose_kernel_spans(cli, args));
    args->diff.by_cpu = args->time && strcmp(args->time, "cpu") == 0;
    args->diff.selects = mt_selection_narrows(&args->trace.selection);
    size_t count = args->runs[MT_OLD].count + args->runs[MT_NEW].count;
    struct input *runs = calloc(MT_MAX(count, 2), sizeof *runs);
    if (!runs)
        return mt_error_no_memory();
    struct mt_diff diff = {.options = args->diff};
    struct mt_error *error = compare(cli, args, runs, count, &diff);
    mt_diff_deinit(&diff);
    for (size_t i = 0; i < count; i++)
        close_input(&runs[i]);
    free(runs);
    return error;
}

const struct cli_command cli_diff_command = {
    .name = "diff",
    .operands = "OLD NEW",
    .max_operands = 2,
    .summary = "compare two traces and show what became slower",
    .description =
        "Compares two traces or saved reports. Spans are matched by name, and their "
        "time is compared both per call and in total. With repeated runs of each version, "
        "a span fails only if it also grew by more than the spread of the runs explains.",
    .examples =
        "  mtrace diff old.log new.log --old-elf old.elf --elf new.elf\n"
        "  mtrace diff baseline.json new.json --fail-over 10% --min-time 1ms --format markdown\n"
        "  mtrace diff --old old.log serial.log --new new.log --old-elf old.elf --elf new.elf\n"
        "  mtrace diff old.json new.json --format flamegraph -o change.svg\n",
    .options = options,
    .shared = {CLI_SELECTION_OPTIONS(struct args), CLI_TRACE_OPTIONS(struct args)},
    .args_size = sizeof(struct args),
    .run = run,
};
