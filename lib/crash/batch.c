#include "crash/batch.h"

#include "base/jobs.h"
#include "base/number.h"
#include "crash/app_event.h"
#include "crash/frame.h"
#include "crash/modules.h"
#include "crash/rewrite.h"
#include "io/directory.h"
#include "io/input.h"

/* A file of MAX_READ_AHEAD_BYTES or more is not read ahead, but streamed when its turn comes. */
enum { MAX_READ_AHEAD_BYTES = 4 << 20, MAX_FRAMES_HELD = 4096 };

struct batch {
    struct mt_context *context;
    struct mt_symbolizer *symbolizer;
    struct mt_crash_inputs *inputs;
    struct mt_crash_sink sink;
    struct mt_tally *tally;
    MT_VEC(struct mt_crash_input) round; /* what the threads work on; `inputs` may grow meanwhile */
    /* logs whose crash was counted with the event that names them */
    struct mt_intern counted_logs;
    bool has_reports;
    struct open_report *report; /* the one that is being read */
    struct mt_crash crash;
    struct mt_buf path;
    struct mt_buf unused_text;
    struct mt_buf block;
};

/* One report as it is read. */
struct open_report {
    struct mt_input *input; /* NULL for given text */
    struct mt_scan scan;
    bool scanned; /* `scan` has the findings of the whole input */
    bool is_file; /* reading it never waits */
    const char *name;
    struct mt_output *output;
    bool has_text;
    bool has_addresses;
    bool has_crashes; /* it holds several, and one has been passed on */
};

/* Where rewritten text goes. */
static struct mt_buf *text_buffer(struct batch *batch, const struct open_report *report)
{
    batch->unused_text.size = 0;
    return batch->sink.wants_text ? &report->output->buf : &batch->unused_text;
}

static struct mt_error *finish_crash(struct batch *batch, const struct open_report *report)
{
    MT_TRY(mt_buf_error(&batch->crash.heading.text));
    if (!batch->sink.wants_text) {
        mt_facts_read(&batch->crash.facts, &batch->crash.heading);
        MT_TRY(mt_crash_find_modules(batch->symbolizer, &batch->crash));
        mt_tally_warn_of_others(batch->tally, &batch->crash, report->name,
                                batch->sink.counts_crashes);
    }
    MT_TRY(mt_tally_add(batch->tally, &batch->crash, report->name));
    mt_tally_add_omissions(batch->tally, &batch->crash, report->name);
    MT_TRY(batch->sink.add(batch->sink.state, &batch->crash, report->name));
    mt_crash_deinit(&batch->crash);
    return mt_output_drain(report->output);
}

/* Counts the frames of text that turned out to hold no crash. */
static struct mt_error *drop_crash(struct batch *batch, const struct open_report *report)
{
    MT_TRY(mt_tally_add(batch->tally, &batch->crash, report->name));
    mt_tally_add_omissions(batch->tally, &batch->crash, report->name);
    mt_crash_deinit(&batch->crash);
    return NULL;
}

/* Called where the text of a further report begins. */
static struct mt_error *end_report(void *state)
{
    struct batch *batch = state;
    if (!batch->crash.has_fault && batch->crash.kind != MT_REPORT_FIRMWARE)
        return drop_crash(batch, batch->report);
    batch->report->has_crashes = true;
    return finish_crash(batch, batch->report);
}

/* A line that holds only an address, before any other text, is resolved as a separate crash. */
static struct mt_error *read_line(struct batch *batch, struct open_report *report,
                                  struct mt_str line)
{
    struct mt_str word = mt_str_trim(line);
    uint64_t address;
    if (!batch->symbolizer->elf || report->has_text || !mt_parse_hex(word, &address)) {
        report->has_text |= word.size > 0;
        MT_TRY(mt_scan_text(&report->scan, line));
        return mt_rewrite_lines(batch->symbolizer, line, &report->scan, &batch->crash,
                                text_buffer(batch, report));
    }
    report->has_addresses = true;
    MT_TRY(mt_rewrite_address(batch->symbolizer, word, address, &batch->crash,
                              batch->sink.wants_text ? &report->output->buf : NULL));
    return finish_crash(batch, report);
}

/* A report may give a library's build ID below its frames. A program that feeds a pipe may be
 * waiting, though, so text is held back only for a frame that is part of a saved report: one that
 * has no logger's prefix and follows other text. */
static bool should_read_ahead(const struct batch *batch, const struct open_report *report,
                              struct mt_str line)
{
    bool may_wait = report->is_file || !batch->sink.wants_text ||
                    (report->scan.has_other_text && mt_str_starts(mt_str_trim(line), "#"));
    struct mt_frame frame;
    return may_wait && mt_frame_find(mt_take_line(&line).text, &frame) &&
           frame.kind == MT_FRAME_NATIVE && frame.path.size && !frame.build_id.size &&
           !frame.is_dart;
}

/* Adds the lines that follow to *text, up to the limit of reading ahead. */
static struct mt_error *extend_block(struct batch *batch, struct open_report *report,
                                     struct mt_str *text)
{
    batch->block.size = 0;
    for (struct mt_str line = *text; line.size;) {
        mt_buf_add(&batch->block, line);
        MT_TRY(mt_buf_error(&batch->block));
        if (batch->block.size >= MAX_READ_AHEAD_BYTES)
            break;
        MT_TRY(mt_input_whole_line(report->input, &line));
    }
    *text = mt_buf_str(&batch->block);
    return NULL;
}

static struct mt_error *read_lines(struct batch *batch, struct open_report *report)
{
    for (struct mt_str text;;) {
        /* A program that feeds a pipe may wait for each result before it sends the next line. */
        MT_TRY(mt_input_peek(report->input, 0, &text));
        MT_TRY(text.size ? mt_output_drain(report->output) : mt_output_flush(report->output));
        MT_TRY(mt_input_whole_line(report->input, &text));
        if (!text.size)
            return NULL;
        if (batch->sink.wants_text && batch->crash.frames.count >= MAX_FRAMES_HELD) {
            MT_TRY(mt_tally_add(batch->tally, &batch->crash, report->name));
            mt_crash_drop_frames(&batch->crash);
        }
        if (should_read_ahead(batch, report, text))
            MT_TRY(extend_block(batch, report, &text));
        MT_TRY(read_line(batch, report, text));
    }
}

static bool starts_json(struct mt_str head)
{
    head = mt_str_trim(mt_str_head(head, 256));
    if (mt_str_eat(&head, "["))
        head = mt_str_trim(head);
    return mt_str_eat(&head, "{") && mt_str_starts(mt_str_trim(head), "\"");
}

static struct mt_error *read_file(struct batch *batch, struct open_report *report)
{
    struct mt_buf *out = text_buffer(batch, report);
    mt_buf_puts(out, mt_input_had_bom(report->input) ? MT_BOM : "");
    struct mt_str text;
    MT_TRY(mt_input_peek(report->input, 1, &text));
    if (report->scanned)
        return mt_rewrite_lines(batch->symbolizer, text, &report->scan, &batch->crash, out);
    if (!starts_json(text))
        return read_lines(batch, report);
    MT_TRY(mt_input_peek(report->input, MT_INPUT_LINE_LIMIT + 1, &text));
    if (text.size > MT_INPUT_LINE_LIMIT)
        return mt_error_new("%s: the JSON is larger than the limit of 64 MiB; split it into events",
                            report->name);
    return mt_rewrite_json(batch->symbolizer, text, &report->scan, &batch->crash, out);
}

/* A hiAppEvent names its fault logs by their paths on the device. */
static struct mt_error *add_external_logs(struct batch *batch, struct mt_crash_input event)
{
    size_t directory_size = strlen(event.text) - mt_str_base_name(mt_str_of(event.text)).size;
    for (size_t i = 0; i < batch->crash.external_logs.count; i++) {
        const char *name = batch->crash.external_logs.items[i].data;
        batch->path.size = 0;
        mt_buf_printf(&batch->path, "%.*s%s", (int)directory_size, event.text, name);
        struct mt_crash_input log = {MT_ATTACHED_LOG, mt_buf_c_str(&batch->path), event.name_at};
        struct stat file;
        uint32_t number;
        if (!mt_path_status(batch->context, log.text, &file) || !S_ISREG(file.st_mode))
            mt_warn(batch->context,
                    "%s: its external log %s is not in the same directory; copy it there from the "
                    "device",
                    event.text, name);
        else if (batch->sink.counts_crashes && batch->crash.has_frames)
            MT_TRY(mt_intern_add(&batch->counted_logs, mt_buf_str(&batch->path), &number));
        else
            MT_TRY(mt_crash_inputs_add(batch->inputs, log));
    }
    return NULL;
}

static struct mt_error *read_report(struct batch *batch, struct mt_crash_input source,
                                    struct open_report *report)
{
    struct mt_crash *crash = &batch->crash;
    if (report->input) {
        MT_TRY(read_file(batch, report));
        MT_TRY(add_external_logs(batch, source));
        if (mt_input_damage(report->input))
            crash->damage = mt_input_damage(report->input);
    } else {
        MT_TRY(read_line(batch, report, mt_str_of(source.text)));
        mt_buf_repeat(text_buffer(batch, report), '\n',
                      report->has_text && !mt_str_ends(mt_str_of(source.text), "\n"));
    }
    if (crash->damage) {
        mt_warn(batch->context, "%s: %s; frames may be missing, so copy the report again",
                report->name, crash->damage);
        batch->tally->damaged = true;
    }
    if (report->has_crashes && crash->kind == MT_REPORT_RESTART && !crash->has_fault)
        return drop_crash(batch, report);
    bool only_addresses = report->has_addresses && !report->has_text;
    bool only_names_logs = !crash->has_frames && !crash->unread_lines && crash->external_logs.count;
    if (!crash->has_frames && !only_addresses && !only_names_logs)
        mt_warn(batch->context, "%s: no stack frames found", report->name);
    if (!only_addresses && !(only_names_logs && batch->sink.counts_crashes))
        return finish_crash(batch, report);
    mt_crash_deinit(crash);
    return NULL;
}

/* Runs on a worker thread, so it must not use the symbols. Pipes and large files are left for
 * take_report() to read in order. */
static struct mt_error *read_ahead(void *state, size_t index, struct mt_context *context,
                                   void *result)
{
    const struct batch *batch = state;
    struct open_report *report = result;
    struct mt_crash_input source = batch->round.items[index];
    struct stat file;
    if (source.kind == MT_GIVEN_TEXT || strcmp(source.text, "-") == 0 ||
        !mt_path_status(context, source.text, &file) || !S_ISREG(file.st_mode))
        return NULL;
    report->is_file = true;
    if (file.st_size >= MAX_READ_AHEAD_BYTES)
        return NULL;
    struct mt_error *error = mt_input_open(context, source.text, &report->input);
    if (error) { /* take_report() meets it again */
        mt_error_destroy(error);
        return NULL;
    }
    struct mt_str text = {0};
    for (size_t wanted = 0; text.size >= wanted && text.size < MAX_READ_AHEAD_BYTES;) {
        wanted = text.size + 1;
        MT_TRY(mt_input_peek(report->input, wanted, &text));
    }
    if (text.size >= MAX_READ_AHEAD_BYTES) {
        mt_input_close(report->input);
        report->input = NULL;
        return NULL;
    }
    /* With an ELF, the input may be a list of addresses. */
    report->scanned = !batch->symbolizer->elf && !starts_json(text);
    return report->scanned ? mt_scan_text(&report->scan, text) : NULL;
}

/* A directory may hold packages and documents, which are zip archives too. */
static struct mt_error *open_or_skip(struct batch *batch, struct mt_crash_input source,
                                     struct mt_input **input)
{
    struct mt_error *error = mt_input_open(batch->context, source.text, input);
    if (!error || error->kind != MT_ERROR_NO_MATCH || source.kind != MT_FOUND_REPORT)
        return error;
    mt_warn(batch->context, "not searched: %s", error->message);
    mt_error_destroy(error);
    return NULL;
}

static struct mt_error *take_report(void *state, size_t index, void *result)
{
    struct batch *batch = state;
    struct open_report *report = result;
    struct mt_crash_input source = batch->round.items[index];
    struct mt_crash_origin origin = {.name = "command line"};
    if (source.kind != MT_GIVEN_TEXT) {
        if (!report->input)
            MT_TRY(open_or_skip(batch, source, &report->input));
        if (!report->input)
            return NULL;
        struct mt_str head;
        MT_TRY(mt_input_peek(report->input, 1, &head));
        origin = (struct mt_crash_origin){mt_input_name(report->input), source.text, source.name_at,
                                          source.kind == MT_ATTACHED_LOG};
        if (mt_str_starts(head, "\177ELF"))
            return source.kind == MT_FOUND_REPORT
                       ? NULL
                       : mt_error_new("%s: this is an ELF file, not a report; give it with "
                                      "--symbols or --elf",
                                      origin.name);
    }
    batch->has_reports = true;
    batch->report = report;
    report->name = origin.name;
    MT_TRY(batch->sink.begin(batch->sink.state, origin, &report->output));
    return batch->sink.end(batch->sink.state, read_report(batch, source, report));
}

static void release_report(void *result)
{
    struct open_report *report = result;
    mt_input_close(report->input);
    mt_scan_deinit(&report->scan);
}

/* Processes either the hiAppEvent documents or all other inputs. When crashes are counted, the
 * events go first, so that the logs which they name are not counted again. */
static struct mt_error *run_pass(struct batch *batch, bool of_events)
{
    for (size_t next = 0; next < batch->inputs->list.count;) {
        for (batch->round.count = 0; next < batch->inputs->list.count; next++) {
            struct mt_crash_input input = batch->inputs->list.items[next];
            struct mt_str path = mt_str_of(input.text);
            bool is_event =
                batch->sink.counts_crashes && mt_str_ends(mt_input_plain_name(path), ".json");
            if (is_event == of_events && !mt_intern_find(&batch->counted_logs, path))
                MT_TRY(MT_VEC_PUSH(&batch->round, input));
        }
        MT_TRY(mt_batch_run(batch->context,
                            (struct mt_batch){batch->round.count, sizeof(struct open_report),
                                              read_ahead, take_report, release_report, batch}));
    }
    return NULL;
}

static struct mt_error *run_passes(struct batch *batch)
{
    MT_TRY(run_pass(batch, true));
    MT_TRY(run_pass(batch, false));
    if (!batch->has_reports && batch->inputs->directory)
        return mt_error_new("%s: there are no reports in this directory", batch->inputs->directory);
    return NULL;
}

struct mt_error *mt_symbolize_all(struct mt_symbolizer *symbolizer, struct mt_crash_inputs *inputs,
                                  struct mt_crash_sink sink, struct mt_tally *tally)
{
    struct batch batch = {.context = symbolizer->context,
                          .symbolizer = symbolizer,
                          .inputs = inputs,
                          .sink = sink,
                          .tally = tally};
    symbolizer->end_report = sink.counts_crashes ? end_report : NULL;
    symbolizer->end_report_state = &batch;
    struct mt_error *error = run_passes(&batch);
    symbolizer->end_report = NULL;
    symbolizer->end_report_state = NULL;
    MT_VEC_FREE(&batch.round);
    mt_intern_deinit(&batch.counted_logs);
    mt_crash_deinit(&batch.crash);
    mt_buf_deinit(&batch.path);
    mt_buf_deinit(&batch.block);
    mt_buf_deinit(&batch.unused_text);
    return error;
}
