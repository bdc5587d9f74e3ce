/* The command `ffrt-agg`, which summarizes the FFRT tasks of a kernel trace. */
#include "input.h"
#include "print/tasks.h"

struct args {
    struct cli_trace_args trace;
    const char *output;
    enum mt_text_format format;
    enum { BY_TASK, BY_LABEL } grouping;
    struct mt_task_style style;
    struct mt_ffrt ffrt;
    struct mt_record_filter companions;
};

static const char *grouping_name(size_t index)
{
    static const char *const names[] = {"task", "label"};
    return index < MT_COUNT(names) ? names[index] : NULL;
}

static const char *order_name(size_t index)
{
    static const char *const names[] = {"wait", "run", "blocked", "slices", "gid"};
    return index < MT_COUNT(names) ? names[index] : NULL;
}

static struct mt_error *parse_order(struct mt_option_env *env, const struct mt_option *option,
                                    const char *text, void *field)
{
    unsigned index = 0;
    MT_TRY(mt_option_choice(env, option, text, &index));
    *(enum mt_ffrt_order *)field = MT_BY_WAIT + index;
    return NULL;
}

#define FIELD(name) offsetof(struct args, name)

static const struct mt_option options[] = {
    {"tgid", "N,...", mt_option_ids, FIELD(ffrt.tgids), "keep only the tasks of these processes",
     NULL, 0},
    {"gid", "N,...", mt_option_ids, FIELD(ffrt.gids), "keep only the tasks with these IDs", NULL,
     0},
    {"event", "GLOB,...", mt_option_texts, FIELD(companions.events),
     "in JSON, list only these events as companions, which are the other records of a worker "
     "thread during a task's run",
     NULL, 0},
    {"exclude-event", "GLOB,...", mt_option_texts, FIELD(companions.excluded_events),
     "in JSON, leave these events out of the companions", NULL, 0},
    {"by", "WHAT", mt_option_choice, FIELD(grouping), "what each row stands for", grouping_name, 0},
    {"sort", "COLUMN", parse_order, FIELD(style.order), "the column to sort by", order_name, 0},
    {"top", "N", mt_option_count, FIELD(style.top),
     "print at most this many rows (default: 20 in text, otherwise all)", NULL, 0},
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    CLI_FORMAT_OPTION(struct args),
    {0},
};

static struct mt_error *print_tasks(struct cli *cli, struct cli_input *input, void *state)
{
    struct args *args = state;
    args->style.format = args->format;
    args->style.by_label = args->grouping == BY_LABEL;
    args->ffrt.companion_filter =
        mt_task_style_has_records(&args->style) ? &args->companions : NULL;
    struct mt_output *output;
    MT_TRY(mt_output_open(&cli->context, args->output, &output));
    struct mt_error *error = mt_ffrt_read_tasks(&args->ffrt, input->opened->records);
    if (!error)
        error = mt_tasks_print(&args->ffrt, input->opened->records, &args->style, output);
    mt_ffrt_deinit(&args->ffrt);
    mt_filter_deinit(&args->companions);
    return mt_output_end(output, error);
}

static struct mt_error *run(struct cli *cli, void *args)
{
    return cli_with_trace(cli, &((struct args *)args)->trace,
                          (struct cli_work){.on_records = print_tasks}, args);
}

const struct cli_command cli_ffrt_agg_command = {
    .name = "ffrt-agg",
    .operands = "[FILE]",
    .max_operands = 1,
    .summary = "show how long FFRT tasks waited, ran and were blocked",
    .description =
        "Groups the trace marks of FFRT, OpenHarmony's task runtime, by process and task ID (gid). "
        "The table shows how long each task was queued, running and blocked. JSON output adds each "
        "task's marks, its runs, and the other events during those runs.",
    .examples =
        "  mtrace ffrt-agg trace.sys --by label --sort run\n"
        "  mtrace ffrt-agg trace.sys --tgid 1000 --gid 17 --event sched_switch --format json\n",
    .options = options,
    .shared = {CLI_RECORD_OPTIONS(struct args)},
    .args_size = sizeof(struct args),
    .run = run,
};
