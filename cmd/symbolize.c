#include "export/symbolize.h"
#include "shared.h"

struct args {
    struct mt_symbolize_options job;
    struct mt_text_list inputs;
    const char *output;
    enum mt_text_format format;
    bool strict;
};

#define FIELD(name) offsetof(struct args, name)

static const struct cli_option options[] = {
    {"symbols", "PATH", cli_whole_texts, FIELD(job.symbols.anything),
     "search here for libraries, source maps and name caches", NULL, 0},
    {"elf", "FILE", cli_text, FIELD(job.symbols.elf),
     "the ELF for bare addresses and fault printouts", NULL, 0},
    {"ignore-build-id", NULL, cli_flag, FIELD(job.symbols.ignore_build_id),
     "use a library of the right name even if it is another build", NULL, 0},
    {"source-dir", "DIR", cli_whole_texts, FIELD(job.symbols.sources),
     "show the source around the top frame of your own code", NULL, 0},
    {"group", NULL, cli_flag, FIELD(job.group), "count the reports of each distinct crash", NULL,
     0},
    CLI_OUTPUT_OPTION(struct args, "write to this file, or several reports to this folder"),
    CLI_FORMAT_OPTION(struct args),
    {"strict", NULL, cli_flag, FIELD(strict),
     "exit with 3 if any frame is unresolved or mismatched", NULL, 0},
    {"input", "PATH", cli_whole_texts, FIELD(inputs),
     "as in hstack: reports, whose results go beside them as _NAME", NULL, 'i'},
    {"crash", "TEXT", cli_whole_texts, FIELD(job.stacks), "as in hstack: one stack", NULL, 'c'},
    {"sourcemapDir", "PATH", cli_whole_texts, FIELD(job.symbols.source_maps),
     "as in hstack: source maps", NULL, 's'},
    {"nameObfuscation", "PATH", cli_whole_texts, FIELD(job.symbols.name_caches),
     "as in hstack: name caches", NULL, 'n'},
    {"soDir", "PATH", cli_whole_texts, FIELD(job.symbols.libraries), "as in hstack: libraries",
     NULL, 0},
    {"so", "PATH", cli_whole_texts, FIELD(job.symbols.libraries), "the same", NULL, 0},
    {0},
};

static struct mt_error *run(struct cli *cli, void *state)
{
    struct args *args = state;
    for (size_t i = 0; i < args->inputs.count; i++)
        MT_TRY(cli_list_add(cli, &cli->operands, mt_str_of(args->inputs.items[i])));
    if (!args->job.stacks.count)
        MT_TRY(cli_refuse_terminal(args->job.symbols.elf ? "-" : cli_file(cli)));
    args->job.operands = cli->operands;
    args->job.beside_inputs = args->inputs.count > 0;
    args->job.output = args->output;
    args->job.format = args->format;
    bool complete = false;
    MT_TRY(mt_symbolize(&cli->context, &args->job, &complete));
    cli->gate_failed = args->strict && !complete;
    if (cli->gate_failed)
        mt_context_say(&cli->context,
                       "--strict failed: some frame is unresolved or mismatched, or there is none");
    return NULL;
}

const struct cli_command cli_symbolize_command = {
    .name = "symbolize",
    .operands = "[FILE|ADDRESS]...",
    .max_operands = SIZE_MAX,
    .summary = "crash reports and addresses back to source",
    .description =
        "Prints crash reports with their native and ArkTS frames resolved and all else unchanged. "
        "A FILE may be a folder of reports. With --elf, it answers addresses and annotates fault "
        "printouts.",
    .examples = "  mtrace symbolize cppcrash.log --symbols build/\n"
                "  mtrace symbolize jscrash.log -s sourceMaps.map -n nameCache.json\n"
                "  mtrace symbolize reports/ --symbols builds/ --group\n"
                "  mtrace symbolize --elf fw.elf 0x08001234\n",
    .options = options,
    .args_size = sizeof(struct args),
    .run = run,
};
