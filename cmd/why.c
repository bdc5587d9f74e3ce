/* The command `why`, which explains a slow call. */
#include "print/why.h"
#include "event/pairing.h"
#include "input.h"

struct args {
    struct cli_trace_args trace;
    const char *output;
    enum mt_text_format format;
    struct mt_why_question question;
};

#define QUESTION(name) offsetof(struct args, question.name)

static const struct mt_option options[] = {
    {"at", "TIME", mt_option_time, QUESTION(at),
     "explain the call that is open at this timestamp; +1.5s means 1.5 s after the start of the "
     "trace",
     NULL, 0},
    {"top", "N", mt_option_count, QUESTION(top),
     "explain the N slowest calls, and show what they share", NULL, 0},
    {"finished", NULL, mt_option_flag, QUESTION(finished),
     "leave out calls whose start or end is not in the trace", NULL, 0},
    {"track", "TRACK", mt_option_text, QUESTION(track),
     "take the call from this track, by name, glob, or thread ID; without NAME, explain "
     "a stretch of it",
     NULL, 0},
    {"from", "TIME", mt_option_time, QUESTION(from), "the start of that stretch, given as for --at",
     NULL, 0},
    {"to", "TIME", mt_option_time, QUESTION(to), "the end of that stretch", NULL, 0},
    {"phase", "NAME", mt_option_text, offsetof(struct args, trace.selection.phase),
     "read only this phase or moment of a capture", NULL, 0},
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    CLI_FORMAT_OPTION(struct args),
    {0},
};

static struct mt_error *answer(struct cli *cli, struct cli_input *input, const struct args *args,
                               struct mt_why *why)
{
    struct mt_sink sink = mt_why_sink(why);
    MT_TRY(mt_pair_events(input->reader, &input->trace, &sink, 1));
    MT_TRY(mt_why_finish(why, cli_summary_report(input)));
    static struct mt_error *(*const printers[])(const struct mt_why *, struct mt_output *) = {
        [MT_AS_TEXT] = mt_why_print_text,
        [MT_AS_JSON] = mt_why_print_json,
        [MT_AS_CSV] = mt_why_print_csv};
    struct mt_output *output;
    MT_TRY(mt_output_open(&cli->context, args->output, &output));
    return mt_output_end(output, printers[args->format](why, output));
}

static struct mt_error *explain(struct cli *cli, struct cli_input *input, void *state)
{
    const struct args *args = state;
    struct mt_why why;
    mt_why_init(&why, &input->trace, &args->question);
    struct mt_error *error = answer(cli, input, args, &why);
    mt_why_deinit(&why);
    const char *name = args->question.name;
    if (error && name && cli_names_input(name))
        mt_warn(&cli->context,
                "'%s' is taken for the name of a call; if it is an input, add a NAME after it, "
                "such as '*'",
                name);
    return error;
}

static struct mt_error *check_question(const struct mt_why_question *question)
{
    bool has_edge = question->from.given || question->to.given;
    if (!question->name && !question->track)
        return mt_error_usage("say what to explain: 'mtrace why FILE NAME' for the slowest call of "
                              "a name or glob, or 'mtrace why FILE --track T --from A --to B' for "
                              "a stretch of a thread");
    if (question->name && has_edge)
        return mt_error_usage("--from and --to give a stretch of a track, and cannot be used with "
                              "a NAME or --at; to choose a call by its time, use only --at");
    if (!question->name && (question->top || question->finished))
        return mt_error_usage("%s needs the NAME of the calls to explain",
                              question->top ? "--top" : "--finished");
    return NULL;
}

/* A single operand is the file. Of several, the last is the name, unless a stretch is asked for. */
static struct mt_error *run(struct cli *cli, void *state)
{
    struct args *args = state;
    struct mt_why_question *question = &args->question;
    bool has_edge = question->from.given || question->to.given;
    if (cli->operands.count > 1 &&
        !(has_edge && cli_names_input(cli->operands.items[cli->operands.count - 1])))
        question->name = cli->operands.items[--cli->operands.count];
    else if (question->at.given)
        question->name = "*";
    MT_TRY(check_question(question));
    return cli_with_trace(cli, &args->trace, (struct cli_work){.on_events = explain}, args);
}

const struct cli_command cli_why_command = {
    .name = "why",
    .operands = "FILE... [NAME]",
    .max_operands = SIZE_MAX,
    .summary = "explain why a call or a frame was slow",
    .description =
        "Takes the slowest call of NAME, which may be a glob, and gives each instant of it a "
        "cause: it follows the call's waits through other threads, locks and processes. It also "
        "compares the call with a typical one of its name. FILE may be - for standard input. With "
        "several inputs, such as a kernel trace and a profile of the same run, it also shows the "
        "samples that were taken while a thread ran.",
    .examples = "  mtrace why serial.log --elf fw.elf control_loop\n"
                "  mtrace why shop.ftrace 'ReceiveVsync*' --top 5\n"
                "  mtrace why shop.ftrace --track 4711 --from 2500.81 --to 2500.84\n"
                "  mtrace why shop.ftrace shop.data 'ReceiveVsync*'\n",
    .options = options,
    .shared = {CLI_TIMELINE_OPTIONS(struct args), CLI_TRACE_OPTIONS(struct args)},
    .args_size = sizeof(struct args),
    .run = run,
};
