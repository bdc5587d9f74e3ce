/* The command `hitrace index`, which writes the events of a kernel trace by thread. */
#include "input.h"
#include "print/thread_index.h"

struct args {
    struct cli_trace_args trace;
    const char *output;
    bool include_unknown;
};

static const struct mt_option options[] = {
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    {"include-unknown", NULL, mt_option_flag, offsetof(struct args, include_unknown),
     "keep events that have no format, with empty fields", NULL, 0},
    {0},
};

static struct mt_error *print_index(struct cli *cli, struct cli_input *input, void *state)
{
    const struct args *args = state;
    struct mt_output *output;
    MT_TRY(mt_output_open(&cli->context, args->output, &output));
    return mt_output_end(
        output, mt_thread_index_print(input->opened->records, args->include_unknown, output));
}

static struct mt_error *run(struct cli *cli, void *state)
{
    struct args *args = state;
    return cli_with_trace(cli, &args->trace, (struct cli_work){.on_records = print_index}, args);
}

const struct cli_command cli_hitrace_index_command = {
    .name = "hitrace index",
    .operands = "[FILE]",
    .max_operands = 1,
    .summary = "index a kernel trace by thread, as a sidecar for hiperf dumps",
    .description = "Writes a JSON index of a kernel trace, which lists each thread's events in "
                   "time order under the key \"tgid:pid\". Give the index to --sidecar to fill in "
                   "the samples of a hiperf dump.",
    .examples = "  mtrace hitrace index trace.sys -o trace.index.json\n"
                "  mtrace hitrace parse perf.txt --sidecar trace.index.json\n",
    .options = options,
    .shared = {CLI_RECORD_OPTIONS(struct args)},
    .args_size = sizeof(struct args),
    .run = run,
};
