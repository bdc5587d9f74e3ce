#include "capture/verify.h"
#include "crash/batch.h"
#include "input.h"
#include "print/symbolized.h"

struct args {
    struct mt_symbol_paths symbols;
    struct mt_text_list stacks;
    struct mt_text_list inputs;
    const char *output;
    enum mt_text_format format;
    bool group;
    bool strict;
};

#define FIELD(name) offsetof(struct args, name)

static const struct mt_option options[] = {
    {"symbols", "PATH", mt_option_whole_texts, FIELD(symbols.anything),
     "search here for libraries, source maps and name caches", NULL, 0},
    {"elf", "FILE", mt_option_text, FIELD(symbols.elf),
     "the ELF file that resolves bare addresses and fault printouts", NULL, 0},
    {"ignore-build-id", NULL, mt_option_flag, FIELD(symbols.ignore_build_id),
     "use a library whose name matches even if its build id differs", NULL, 0},
    {"source-dir", "DIR", mt_option_whole_texts, FIELD(symbols.sources),
     "show source lines from DIR around the top frame of your own code", NULL, 0},
    {"group", NULL, mt_option_flag, FIELD(group), "count the reports of each distinct crash", NULL,
     0},
    CLI_OUTPUT_OPTION(struct args,
                      "write to this file, or to this directory if there are several reports"),
    CLI_FORMAT_OPTION(struct args),
    CLI_JOBS_OPTION,
    {"strict", NULL, mt_option_flag, FIELD(strict),
     "exit with status 3 if any frame is unresolved, mismatched or not understood", NULL, 0},
    {"input", "PATH", mt_option_whole_texts, FIELD(inputs),
     "read these reports, and write each result beside its report as _NAME (as in hstack)", NULL,
     'i'},
    {"crash", "TEXT", mt_option_whole_texts, FIELD(stacks),
     "symbolize the stack given as TEXT (as in hstack)", NULL, 'c'},
    {"sourcemapDir", "PATH", mt_option_whole_texts, FIELD(symbols.source_maps),
     "search here for source maps (as in hstack)", NULL, 's'},
    {"nameObfuscation", "PATH", mt_option_whole_texts, FIELD(symbols.name_caches),
     "search here for name caches (as in hstack)", NULL, 'n'},
    {"soDir", "PATH", mt_option_whole_texts, FIELD(symbols.libraries),
     "search here for libraries (as in hstack)", NULL, 0},
    {"so", "PATH", mt_option_whole_texts, FIELD(symbols.libraries), "the same as --soDir", NULL, 0},
    {0},
};

struct work {
    struct mt_symbolizer symbolizer;
    struct mt_crash_inputs inputs;
    struct mt_tally tally;
    struct mt_symbolized writer;
    struct mt_capture capture; /* the capture that is being added */
};

static struct mt_error *warn_if_damaged(void *state, const char *name, enum mt_file_state finding)
{
    struct work *work = state;
    if (finding != MT_FILE_CHANGED && finding != MT_FILE_LOST)
        return NULL;
    mt_warn(work->capture.context,
            "%s: %s was %s after the capture was sealed; restore it from a copy",
            work->capture.directory, name, mt_file_state_name(finding));
    work->tally.damaged = true;
    return NULL;
}

/* The caller closes work->capture, even after an error. */
static struct mt_error *add_capture(struct cli *cli, struct work *work, const char *path)
{
    MT_TRY(mt_capture_open(&cli->context, path, &work->capture));
    MT_TRY(mt_capture_raw_path(&work->capture, &path));
    MT_TRY(mt_capture_verify(&work->capture, warn_if_damaged, work));
    return mt_crash_inputs_add_operand(&work->inputs, path);
}

/* Adds an input. For a capture, that is its raw data, which contains any fault printout. */
static struct mt_error *add_operand(struct cli *cli, struct work *work, const char *path)
{
    if (!mt_is_capture(path))
        return mt_crash_inputs_add_operand(&work->inputs, path);
    struct mt_error *error = add_capture(cli, work, path);
    mt_capture_close(&work->capture);
    return error;
}

static void explain_no_frames(struct cli *cli, const struct mt_tally *tally)
{
    for (size_t i = 0; i < MT_COUNT(tally->frames); i++)
        if (tally->frames[i])
            return;
    for (size_t i = 0; i < cli->operands.count; i++)
        mt_warn_what_file_is(&cli->context, cli->operands.items[i]);
}

static struct mt_error *symbolize(struct cli *cli, const struct args *args, struct work *work)
{
    struct mt_crash_inputs *inputs = &work->inputs;
    MT_TRY(mt_symbolizer_init(&work->symbolizer, &cli->context, &args->symbols));
    for (size_t i = 0; i < args->stacks.count; i++)
        MT_TRY(mt_crash_inputs_add(
            inputs, (struct mt_crash_input){MT_GIVEN_TEXT, args->stacks.items[i], 0}));
    for (size_t i = 0; i < cli->operands.count; i++)
        MT_TRY(add_operand(cli, work, cli->operands.items[i]));
    if (!cli->operands.count && !args->stacks.count)
        MT_TRY(add_operand(cli, work, "-"));

    struct mt_symbolized_options output_options = {
        .output = args->output,
        .format = args->format,
        .group = args->group,
        .beside_inputs = args->inputs.count > 0,
        .several = inputs->directory || inputs->file_count > 1,
        .only_files = inputs->file_count == inputs->list.count,
    };
    MT_TRY(mt_symbolized_open(&work->writer, &cli->context, output_options));
    MT_TRY(mt_symbolize_all(&work->symbolizer, inputs, mt_symbolized_sink(&work->writer),
                            &work->tally));
    work->tally.damaged |= inputs->skipped_archives > 0;
    MT_TRY(mt_symbolized_finish(&work->writer));
    explain_no_frames(cli, &work->tally);
    mt_tally_sum_up(&work->tally, args->group);
    cli->gate_failed = args->strict && !mt_tally_is_complete(&work->tally);
    if (cli->gate_failed)
        mt_warn(&cli->context, "--strict failed: %s",
                work->tally.damaged ? "an input is damaged"
                                    : "a frame is unresolved, mismatched or not understood, or the "
                                      "input has no frames");
    return NULL;
}

static struct mt_error *run(struct cli *cli, void *state)
{
    struct args *args = state;
    for (size_t i = 0; i < args->inputs.count; i++)
        MT_TRY(mt_text_list_add(&cli->arena, &cli->operands, mt_str_of(args->inputs.items[i])));
    if (!args->stacks.count)
        MT_TRY(cli_refuse_terminal(args->symbols.elf ? "-" : cli_file(cli)));
    struct work work = {.inputs = {.context = &cli->context, .has_elf = args->symbols.elf != NULL},
                        .tally = {.context = &cli->context}};
    struct mt_error *error = symbolize(cli, args, &work);
    mt_symbolized_close(&work.writer);
    mt_tally_deinit(&work.tally);
    mt_crash_inputs_deinit(&work.inputs);
    mt_symbolizer_deinit(&work.symbolizer);
    return error;
}

const struct cli_command cli_symbolize_command = {
    .name = "symbolize",
    .operands = "[FILE|ADDRESS]...",
    .max_operands = SIZE_MAX,
    .summary = "resolve crash reports and addresses to source lines",
    .description = "Prints crash reports with their native and ArkTS frames resolved, and all "
                   "other text unchanged. A FILE may be a directory of reports. With --elf, it "
                   "also resolves bare addresses and annotates fault printouts.",
    .examples = "  mtrace symbolize cppcrash.log --symbols build/\n"
                "  mtrace symbolize jscrash.log -s sourceMaps.map -n nameCache.json\n"
                "  mtrace symbolize reports/ --symbols builds/ --group\n"
                "  mtrace symbolize --elf fw.elf 0x08001234\n",
    .options = options,
    .args_size = sizeof(struct args),
    .run = run,
};
