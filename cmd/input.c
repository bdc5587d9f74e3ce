#include "input.h"

#include <assert.h>
#include <unistd.h>

#include "analysis/coverage.h"
#include "hitrace/record.h"
#include "io/directory.h"

struct mt_error *cli_refuse_terminal(const char *path)
{
    if (!path && isatty(STDIN_FILENO))
        return mt_error_usage("no input was given; name a file, or pipe one in (see --help)");
    return NULL;
}

static void apply_strict(struct cli *cli, const struct mt_trace *trace, bool has_events)
{
    struct mt_health health = mt_trace_health(trace);
    if (has_events && mt_health_worst(&health) == MT_HARMLESS)
        return;
    struct mt_buf reasons = {0};
    if (!has_events)
        mt_buf_puts(&reasons, "; there are no events");
    if (health.elf == MT_ELF_MISMATCH)
        mt_buf_puts(&reasons, "; the ELF does not match");
    for (int item = 0; item < MT_HEALTH_ITEMS; item++)
        if (health.counts[item] && mt_health_row(item)->severity != MT_HARMLESS)
            mt_buf_printf(&reasons, "; %s: %s", mt_health_row(item)->label,
                          mt_label_count(health.counts[item]).text);
    mt_warn(&cli->context, "%s: --strict failed%s", trace->name, mt_buf_c_str(&reasons));
    mt_buf_deinit(&reasons);
    cli->gate_failed = true;
}

static void apply_whole(struct cli *cli, const struct mt_trace *trace, bool has_events)
{
    struct mt_coverage coverage = mt_coverage_of(trace);
    if (has_events && !mt_coverage_has_loss(&coverage))
        return;
    struct mt_buf reason = {0};
    if (has_events && !coverage.events) { /* a command that reads records does not count them */
        mt_buf_puts(&reason, "lacks events");
        mt_coverage_describe_losses(&reason, &coverage);
    } else {
        mt_buf_puts(&reason, "covers ");
        mt_coverage_describe(&reason, &coverage);
    }
    if (coverage.joined_late)
        mt_buf_puts(&reason, "; start to receive before the firmware calls ram_trace_start()");
    if (coverage.breaks_off)
        mt_buf_puts(
            &reason,
            "; end the run with ram_trace_stop(), and call ram_trace_stream() until all is sent");
    if ((coverage.overwritten && !coverage.joined_late) || coverage.dropped)
        mt_buf_puts(&reason, "; use a larger buffer, or record fewer events");
    mt_warn(&cli->context, "%s: --whole failed; the trace %s", trace->name, mt_buf_c_str(&reason));
    mt_buf_deinit(&reason);
    cli->gate_failed = true;
}

void cli_apply_gates(struct cli *cli, const struct cli_trace_args *args,
                     const struct mt_trace *trace, bool has_events)
{
    if (args->strict)
        apply_strict(cli, trace, has_events);
    if (args->whole)
        apply_whole(cli, trace, has_events);
}

static struct mt_error *add_input(struct cli_input *input, const char *path,
                                  struct cli_input_options own)
{
    struct mt_inputs_member *member;
    MT_TRY(mt_inputs_add(&input->inputs, &input->args->read, &member));
    member->options.elf_path = own.elf_path;
    member->offset = own.offset;
    bool is_first = !input->opened;
    if (is_first)
        input->opened = &member->opened;
    if (!path || !mt_is_directory(path))
        return mt_open_source(&input->trace, path, &member->options, &member->opened);
    struct mt_capture_input *capture = &input->capture;
    if (!is_first) {
        MT_TRY(MT_VEC_RESERVE(&input->later_captures, input->later_captures.count + 1));
        capture = calloc(1, sizeof *capture);
        if (!capture)
            return mt_error_no_memory();
        input->later_captures.items[input->later_captures.count++] = capture;
    }
    return mt_open_capture(capture, &input->trace, path, &member->options, &member->opened);
}

static void start(struct cli *cli, const char *name, struct cli_trace_args *args,
                  struct cli_input *input)
{
    args->read.all_recordings = args->strict || args->whole || args->gated;
    input->args = args;
    mt_trace_init(&input->trace, &cli->context, name);
    input->trace.selection = args->selection;
    input->inputs = (struct mt_inputs){.trace = &input->trace, .align_mark = args->timeline.align};
}

struct mt_error *cli_input_open(struct cli *cli, const char *path, struct cli_trace_args *args,
                                struct cli_input *input)
{
    MT_TRY(cli_refuse_terminal(path));
    start(cli, mt_input_name_of(path), args, input);
    return add_input(input, path, (struct cli_input_options){.elf_path = args->read.elf_path});
}

struct mt_error *cli_input_open_all(struct cli *cli, struct cli_trace_args *args,
                                    struct cli_input *input)
{
    struct mt_text_list paths = cli->operands;
    MT_TRY(cli_timeline_check(paths, &args->timeline));
    if (paths.count < 2)
        return cli_input_open(cli, cli_file(cli), args, input);
    cli_timeline_add_name(&input->name, paths);
    MT_TRY(mt_buf_error(&input->name));
    start(cli, mt_buf_c_str(&input->name), args, input);
    input->trace.has_several_inputs = true;
    for (size_t i = 0; i < paths.count; i++) {
        struct cli_input_options own;
        MT_TRY(cli_timeline_options_of(paths, i, &args->timeline, args->given.reading, &own));
        MT_TRY(add_input(input, paths.items[i], own));
    }
    return NULL;
}

struct mt_error *cli_input_open_events(struct cli_input *input)
{
    return mt_inputs_open_events(&input->inputs, &input->reader);
}

void cli_input_close(struct cli_input *input)
{
    for (size_t i = 0; i < input->inputs.members.list.count; i++) {
        const struct mt_inputs_member *member = input->inputs.members.list.items[i];
        /* An embedded input's name does not last, but it is never the first. */
        if (member->opened.format)
            cli_given_mark(&input->args->given,
                           (struct cli_read_input){input->name.size ? member->opened.source->name
                                                                    : input->trace.name,
                                                   member->opened.format, input->lacks,
                                                   input->args->other_inputs_option});
    }
    mt_inputs_close(&input->inputs);
    mt_capture_input_close(&input->capture);
    for (size_t i = 0; i < input->later_captures.count; i++) {
        mt_capture_input_close(input->later_captures.items[i]);
        free(input->later_captures.items[i]);
    }
    MT_VEC_FREE(&input->later_captures);
    mt_trace_deinit(&input->trace);
    mt_buf_deinit(&input->name);
}

struct mt_report *cli_summary_report(struct cli_input *input)
{
    return input->opened->source->summarized ? &input->capture.report : NULL;
}

static struct mt_error *work_on(struct cli *cli, struct cli_input *input, struct cli_work work,
                                void *args)
{
    struct mt_source_input *opened = input->opened;
    if (work.on_records && work.on_events)
        MT_TRY(mt_open_records_if_any(opened));
    bool as_records = work.on_records && (!work.on_events || opened->records);
    input->lacks |= as_records ? MT_HAS_NAMES : 0;
    MT_TRY(as_records ? mt_open_records(opened) : cli_input_open_events(input));
    struct mt_error *error = (as_records ? work.on_records : work.on_events)(cli, input, args);
    if (as_records)
        error = mt_explain_no_records(opened, error);
    mt_trace_warn_totals(&input->trace);
    /* Damage that was already found must fail a gate even if the output pipe closed early. */
    if (!error || error->kind == MT_ERROR_CLOSED_PIPE)
        cli_apply_gates(cli, input->args, &input->trace,
                        as_records ? opened->records->has_records
                                   : mt_trace_quality(&input->trace) != MT_MISSING);
    return error;
}

struct mt_error *cli_with_trace(struct cli *cli, struct cli_trace_args *trace, struct cli_work work,
                                void *args)
{
    assert(work.on_events || work.on_records);
    struct cli_input input = {0};
    struct mt_error *error = work.on_records ? cli_input_open(cli, cli_file(cli), trace, &input)
                                             : cli_input_open_all(cli, trace, &input);
    if (!error)
        error = work_on(cli, &input, work, args);
    cli_input_close(&input);
    return error;
}
