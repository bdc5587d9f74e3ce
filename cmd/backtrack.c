/* The command `backtrack`, which finds the file operations that revoked each checkpoint. */
#include "input.h"
#include "print/revocations.h"

struct args {
    struct cli_trace_args trace;
    const char *output;
    enum mt_text_format format;
    struct mt_backtrack_options pairing;
};

static const char *strategy_name(size_t index)
{
    static const char *const names[] = {"rls", "legacy"};
    return index < MT_COUNT(names) ? names[index] : NULL;
}

static const struct mt_option options[] = {
    {"strategy", "NAME", mt_option_choice, offsetof(struct args, pairing.strategy),
     "pair events by an ID (rls, the default), or by their devid, fs and index fields (legacy)",
     strategy_name, 0},
    {"key", "FIELD", mt_option_text, offsetof(struct args, pairing.key),
     "the field that holds the ID (default: revoke_id)", NULL, 0},
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    CLI_FORMAT_OPTION(struct args),
    {0},
};

static struct mt_error *print_pairs(struct cli *cli, struct cli_input *input, void *state)
{
    const struct args *args = state;
    struct mt_output *output;
    MT_TRY(mt_output_open(&cli->context, args->output, &output));
    return mt_output_end(
        output, mt_revocations_print(input->opened->records, &args->pairing, args->format, output));
}

static struct mt_error *run(struct cli *cli, void *state)
{
    struct args *args = state;
    if (args->pairing.key && args->pairing.strategy == MT_BACKTRACK_BY_FILE)
        return mt_error_usage("--key cannot be used with --strategy legacy, which always pairs by "
                              "devid, fs and index; remove one of the two options");
    return cli_with_trace(cli, &args->trace, (struct cli_work){.on_records = print_pairs}, args);
}

const struct cli_command cli_backtrack_command = {
    .name = "backtrack",
    .operands = "[FILE]",
    .max_operands = 1,
    .summary = "show which file operations revoked a checkpoint",
    .description =
        "Pairs each checkpoint_revoked event of the file system with the vfs_snapshot_dump_monitor "
        "events that led to it, and shows which thread performed which operation on which file.",
    .examples = "  mtrace backtrack trace.sys\n"
                "  mtrace backtrack perf-dump.txt --sidecar trace.ftrace --format json\n",
    .options = options,
    .shared = {CLI_RECORD_OPTIONS(struct args)},
    .args_size = sizeof(struct args),
    .run = run,
};
