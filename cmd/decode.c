#include "event/pairing.h"
#include "input.h"
#include "print/listing.h"
#include "print/records.h"

struct args {
    struct cli_trace_args trace;
    const char *output;
    enum mt_text_format format;
};

static const struct mt_option options[] = {
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    CLI_FORMAT_OPTION(struct args),
    {0},
};

static struct mt_error *flush(void *output)
{
    return mt_output_flush(output);
}

/* A listing has no annotations, but the events of a moment make sense only with its marks. */
static void show_marks(struct cli *cli, const struct mt_moments *moments)
{
    for (size_t i = 0; i < moments->list.count; i++)
        for (size_t k = 0; k < moments->list.items[i].marks.count; k++)
            mt_warn(&cli->context, "%.*s",
                    MT_STR_ARG(mt_buf_str(&moments->list.items[i].marks.items[k].text)));
}

static struct mt_error *list_events(struct cli *cli, struct cli_input *input, void *state)
{
    const struct args *args = state;
    struct mt_listing listing = {.trace = &input->trace, .format = args->format};
    MT_TRY(mt_output_open(&cli->context, args->output, &listing.output));
    show_marks(cli, &input->capture.moments);
    struct mt_sink sink = mt_listing_start(&listing);
    struct mt_input *bytes = input->opened->input; /* A summarized capture has none. */
    if (bytes)
        mt_input_before_waiting(bytes, flush, listing.output);
    struct mt_error *error = mt_pair_events(input->reader, &input->trace, &sink, 1);

    if (bytes)
        mt_input_before_waiting(bytes, NULL, NULL);
    mt_listing_deinit(&listing);
    return mt_output_end(listing.output, error);
}

static struct mt_error *list_records(struct cli *cli, struct cli_input *input, void *state)
{
    const struct args *args = state;
    struct mt_output *output;
    MT_TRY(mt_output_open(&cli->context, args->output, &output));
    struct mt_record_filter everything = {0};
    struct mt_record_style style = {.format = args->format, .nanoseconds = true};
    mt_records_print_head(&style, &output->buf);
    return mt_output_end(output, mt_records_print(input->opened->records, &everything, &style,
                                                  output, &(int64_t){0}));
}

static struct mt_error *run(struct cli *cli, void *args)
{
    struct cli_trace_args *trace = &((struct args *)args)->trace;
    trace->read.live = trace->read.only_streams_live = true;
    return cli_with_trace(cli, trace, (struct cli_work){list_events, list_records}, args);
}

const struct cli_command cli_decode_command = {
    .name = "decode",
    .operands = "[FILE]",
    .max_operands = 1,
    .summary = "print the events of a trace, one per line",
    .description = "Prints the events that a trace recorded, one per line. Periods without data "
                   "are printed as gaps. For a kernel trace, it prints the kernel records.",
    .examples = "  mtrace decode serial.log --elf fw.elf\n"
                "  mtrace decode serial.log --elf fw.elf --format csv -o events.csv\n",
    .options = options,
    .shared = {CLI_TRACE_OPTIONS(struct args)},
    .args_size = sizeof(struct args),
    .run = run,
};
