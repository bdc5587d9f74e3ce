#include "input_report.h"

#include <assert.h>

#include "event/pairing.h"

enum { SAVED_REPORT_LIMIT = 1024 * 1024 * 1024 };

/* Compares the options with which a report was saved with those that are given now. */
static struct mt_error *check_selection(struct cli *cli, struct cli_input_report *result)
{
    const struct mt_trace *loaded = &result->loaded.trace;
    struct mt_str saved = mt_trace_name(loaded, loaded->selected);
    struct mt_buf asked = {0};
    mt_selection_describe(&asked, &result->trace.selection, &(struct mt_intern){0});
    result->lacks_renaming = !mt_str_ends(saved, mt_buf_c_str(&asked));
    bool same = mt_str_equal(saved, mt_buf_str(&asked));
    struct mt_error *error = mt_buf_error(&asked);
    if (!error && !same && mt_selection_narrows(&result->trace.selection))
        error = mt_error_new("%s: a saved report has no events to select from; give the trace "
                             "instead, or save the report with %s",
                             loaded->name, mt_buf_c_str(&asked));
    if (!error && result->lacks_renaming && !result->renames_rows)
        error = mt_error_new("%s: a saved report has no events to rename; give the trace instead, "
                             "or save the report with %s",
                             loaded->name, mt_buf_c_str(&asked));
    mt_buf_deinit(&asked);
    MT_TRY(error);
    bool only_renamed = !mt_coverage_of(loaded).selected;
    if (saved.size && !same)
        mt_warn(
            &cli->context, "%s: the report %s %s", loaded->name,
            only_renamed ? "was saved with" : "covers only a selection of its trace:", saved.data);
    return NULL;
}

static struct mt_error *load(struct cli *cli, const struct mt_report_options *options,
                             struct cli_input_report *result)
{
    const char *name = mt_input_name(result->input.opened->input);
    struct mt_str json;
    MT_TRY(mt_input_peek(result->input.opened->input, SAVED_REPORT_LIMIT, &json));
    if (json.size >= SAVED_REPORT_LIMIT)
        return mt_error_new(
            "%s: the report is larger than the limit of 1 GiB; give the trace instead", name);
    MT_TRY(mt_report_sum_init(&result->loaded, &cli->context, name, options));
    result->report = &result->loaded.report;
    MT_TRY(mt_saved_report_add(&result->loaded, json, name));
    result->input.lacks |= mt_advice_applies(result->report) ? 0 : MT_HAS_RING;
    return check_selection(cli, result);
}

static struct mt_error *measure(const struct mt_report_options *options,
                                struct cli_extra_sinks extra, struct cli_input_report *result)
{
    struct cli_input *input = &result->input;
    struct mt_sink sinks[3];
    size_t count = 0;
    result->report = cli_summary_report(input);
    if (result->report) {
        mt_report_set_options(result->report, options);
    } else {
        result->report = &result->live;
        mt_report_init(result->report, &input->trace, options);
        sinks[count++] = mt_report_sink(result->report);
        if (extra.counting.event)
            sinks[count++] = extra.counting;
    }
    if (extra.any.event)
        sinks[count++] = extra.any;
    input->trace.selection.split = options->subnames;
    MT_TRY(cli_input_open_events(input));
    MT_TRY(mt_pair_events(input->reader, &input->trace, sinks, count));
    mt_trace_warn_totals(&input->trace);
    if (input->trace.has_calls && input->trace.has_samples)
        mt_warn(input->trace.context,
                "%s: only its spans are measured, and its samples are left out; see those with "
                "'mtrace query FILE --preset top-samples', or for one span with 'mtrace why'",
                input->trace.name);
    return NULL;
}

static void warn_about_subnames(struct cli *cli, const struct mt_report *stored)
{
    for (size_t i = 0; i < stored->spans.rows.count; i++) {
        const struct mt_report_row *row = &stored->spans.rows.items[i];
        size_t count;
        if (mt_names_match(stored->options.subnames, row->text.data) &&
            (mt_names_key(stored->options.subnames, row->text.data) ||
             !mt_report_children(&stored->subnames, row->name, &count))) {
            mt_warn(&cli->context,
                    "%s: a stored report has only the subnames that it was saved with; to split "
                    "'%s' by an argument, give the trace",
                    stored->trace->name, row->text.data);
            return;
        }
    }
}

static struct mt_error *open_one(struct cli *cli, const char *path,
                                 const struct mt_report_options *options,
                                 struct cli_input_report *result)
{
    assert(!result->is_open);
    result->is_open = true;
    MT_TRY(cli_input_open(cli, path, &result->trace, &result->input));
    result->saved = result->input.opened->format->content == MT_HOLDS_REPORT;
    return result->saved ? load(cli, options, result) : NULL;
}

/* Applies the gates of `args`, and tells whether this trace fails one. */
static bool fails_gate(struct cli *cli, const struct cli_trace_args *args,
                       const struct mt_trace *trace)
{
    bool failed_before = cli->gate_failed;
    cli->gate_failed = false;
    cli_apply_gates(cli, args, trace, mt_trace_quality(trace) != MT_MISSING);
    bool fails = cli->gate_failed;
    cli->gate_failed |= failed_before;
    return fails;
}

static struct mt_error *read_one(struct cli *cli, const char *path,
                                 const struct mt_report_options *options,
                                 struct cli_extra_sinks extra, struct cli_input_report *result)
{
    if (!result->is_open)
        MT_TRY(open_one(cli, path, options, result));
    if (!result->saved)
        MT_TRY(measure(options, extra, result));
    MT_TRY(mt_report_finish(result->report));
    if (result->saved || cli_summary_report(&result->input))
        warn_about_subnames(cli, result->report);
    result->input.lacks |= result->report->weighed ? MT_HAS_CALLS : 0;
    const struct mt_trace *read = result->report->trace;
    result->fails_strict =
        fails_gate(cli, &(struct cli_trace_args){.strict = result->trace.strict}, read);
    result->fails_whole =
        fails_gate(cli, &(struct cli_trace_args){.whole = result->trace.whole}, read);
    return NULL;
}

struct mt_error *cli_input_report_open(struct cli *cli, const char *path,
                                       const struct mt_report_options *options,
                                       struct cli_input_report *result)
{
    return mt_error_about(open_one(cli, path, options, result), mt_input_name_of(path));
}

struct mt_error *cli_input_report_read(struct cli *cli, const char *path,
                                       const struct mt_report_options *options,
                                       struct cli_extra_sinks extra,
                                       struct cli_input_report *result)
{
    return mt_error_about(read_one(cli, path, options, extra, result), mt_input_name_of(path));
}

void cli_input_report_close(struct cli_input_report *result)
{
    mt_report_deinit(&result->live);
    mt_report_sum_deinit(&result->loaded);
    cli_input_close(&result->input);
}
