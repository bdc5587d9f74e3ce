#include "export/symbolize.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "capture/capture.h"
#include "crash/rewrite.h"
#include "export/crashes.h"
#include "io/folder.h"
#include "io/input.h"

#define COMMAND_LINE "command line"

enum { MOST_NOTES = 50 };

enum job_kind { REPORT, FOUND_REPORT, ATTACHED_LOG, TEXT };

struct job {
    enum job_kind kind;
    const char *text; /* the path, or the text itself */
    size_t name_at;   /* in the path, where its name below the folder that was searched starts */
};

struct batch {
    struct mt_context *context;
    const struct mt_symbolize_options *options;
    struct mt_symbolizer symbolizer;
    struct mt_intern paths;
    MT_VEC(struct job) jobs;
    size_t folder_size;
    bool several;
    bool to_files;
    struct mt_output *output; /* unless each report gets a file */
    struct mt_intern written;
    struct mt_intern counted_logs; /* that are the same crash as the event which names them */
    struct mt_crash crash;
    struct mt_crash_groups groups;
    struct mt_buf scratch;
    struct mt_buf discarded;
    int64_t frames[MT_FRAME_RESOLVED + 1];
    struct mt_intern wanted_modules;
    struct mt_intern said;
    bool damaged;
};

static struct mt_error *add_job(struct batch *batch, enum job_kind kind, struct mt_str text,
                                size_t name_at)
{
    if (kind == ATTACHED_LOG && mt_intern_find(&batch->paths, text))
        return NULL;
    uint32_t number;
    MT_TRY(mt_intern_add(&batch->paths, text, &number));
    return MT_VEC_PUSH(&batch->jobs,
                       (struct job){kind, mt_intern_text(&batch->paths, number).data, name_at});
}

static struct mt_error *add_found(void *state, const char *path)
{
    struct batch *batch = state;
    struct mt_str name = mt_str_base_name(mt_str_of(path));
    if (name.data[0] == '_' ||
        name.data[0] == '.') /* results of an earlier run, and hidden files */
        return NULL;
    return add_job(batch, FOUND_REPORT, mt_str_of(path),
                   batch->folder_size + (path[batch->folder_size] == '/'));
}

/* A fault's printout is among the bytes that were received. */
static struct mt_error *add_capture(struct batch *batch, const char *folder)
{
    struct mt_capture capture;
    const char *path = "";
    struct mt_error *error = mt_capture_open(batch->context, folder, &capture);
    error = error ? error : mt_capture_raw_path(&capture, &path);
    error = error ? error
                  : add_job(batch, REPORT, mt_str_of(path),
                            strlen(path) - mt_str_base_name(mt_str_of(path)).size);
    mt_capture_close(&capture);
    return error;
}

static struct mt_error *add_operand(struct batch *batch, const char *operand)
{
    struct mt_str text = mt_str_of(operand);
    struct stat file;
    bool exists = stat(operand, &file) == 0;
    uint64_t address;
    struct mt_frame frame;
    if (mt_is_capture(operand))
        return add_capture(batch, operand);
    if (exists && S_ISDIR(file.st_mode)) {
        batch->several = true;
        batch->folder_size = text.size;
        return mt_folder_walk(batch->context, operand, add_found, batch);
    }
    if (!exists && mt_parse_hex(text, &address) && !batch->symbolizer.elf &&
        mt_str_starts(text, "0x"))
        return mt_error_usage("the address %s needs --elf FILE", operand);
    if (!exists && ((batch->symbolizer.elf && mt_parse_hex(text, &address)) ||
                    mt_frame_find(mt_str_trim(text), &frame)))
        return add_job(batch, TEXT, text, 0);
    return add_job(batch, REPORT, text, text.size - mt_str_base_name(text).size);
}

/* Counts the crash, prints what its format prints at the end, and empties it. */
static struct mt_error *finish_crash(struct batch *batch, const char *input,
                                     struct mt_output *output)
{
    struct mt_crash *crash = &batch->crash;
    for (size_t i = 0; i < crash->frames.count; i++) {
        const struct mt_resolved_frame *frame = &crash->frames.items[i];
        uint32_t number;
        batch->frames[frame->status]++;
        /* Libraries say their own notes. */
        if (frame->kind == MT_FRAME_ARKTS && frame->note.size &&
            !mt_intern_find(&batch->said, frame->note) && batch->said.strings.count < MOST_NOTES) {
            mt_context_say(batch->context, "%s: %s: %s", input, frame->text.data, frame->note.data);
            MT_TRY(mt_intern_add(&batch->said, frame->note, &number));
        }
        if (frame->is_own && frame->status == MT_FRAME_UNRESOLVED && !frame->note.size)
            MT_TRY(mt_intern_add(&batch->wanted_modules, frame->module, &number));
    }
    batch->scratch.size = 0;
    if (batch->options->group || batch->options->format != MT_AS_TEXT)
        mt_crash_describe(crash, &batch->scratch);
    if (batch->options->group)
        MT_TRY(mt_groups_add(&batch->groups, mt_buf_str(&batch->scratch), input));
    else if (batch->options->format != MT_AS_TEXT)
        mt_crash_print(crash, input, mt_buf_str(&batch->scratch), batch->options->format,
                       &output->buf);
    mt_crash_deinit(crash);
    return mt_output_drain(output);
}

/* Where rewritten text goes. */
static struct mt_buf *text_buffer(struct batch *batch, struct mt_output *output)
{
    batch->discarded.size = 0;
    return batch->options->format == MT_AS_TEXT && !batch->options->group ? &output->buf
                                                                          : &batch->discarded;
}

/* One report as it is read. */
struct reading {
    const char *name;
    struct mt_output *output;
    bool has_text;
    bool has_addresses;
};

/* A line that is only an address, before any other text, is a question of its own. */
static struct mt_error *read_line(struct batch *batch, struct reading *reading, struct mt_str line)
{
    struct mt_buf *out = text_buffer(batch, reading->output);
    struct mt_str word = mt_str_trim(line);
    uint64_t address;
    if (!batch->symbolizer.elf || reading->has_text || !mt_parse_hex(word, &address)) {
        reading->has_text |= word.size > 0;
        return mt_rewrite_lines(&batch->symbolizer, line, &batch->crash, out);
    }
    reading->has_addresses = true;
    MT_TRY(mt_resolve_address(&batch->symbolizer, word, address, &batch->crash));
    const struct mt_resolved_frame *frame = MT_VEC_LAST(&batch->crash.frames);
    bool has_source;
    MT_TRY(mt_crash_find_source(&batch->symbolizer, &batch->crash, &has_source));
    if (out != &batch->discarded) {
        mt_buf_add(out, word);
        mt_buf_puts(out, frame->location_count ? " " : " ??");
        mt_add_locations(out, frame, MT_STR("\n    "));
        mt_buf_char(out, '\n');
        mt_buf_add(out, batch->crash.source);
    }
    return finish_crash(batch, reading->name, reading->output);
}

static bool starts_json(struct mt_str head)
{
    head = mt_str_trim(mt_str_head(head, 256));
    if (mt_str_eat(&head, "["))
        head = mt_str_trim(head);
    return mt_str_eat(&head, "{") && mt_str_starts(mt_str_trim(head), "\"");
}

static struct mt_error *read_report(struct batch *batch, struct reading *reading,
                                    struct mt_input *input)
{
    if (mt_input_had_bom(input))
        mt_buf_puts(text_buffer(batch, reading->output), "\xEF\xBB\xBF");
    struct mt_str text;
    MT_TRY(mt_input_peek(input, 1, &text));
    if (starts_json(text)) {
        MT_TRY(mt_input_peek(input, MT_INPUT_LINE_LIMIT + 1, &text));
        if (text.size > MT_INPUT_LINE_LIMIT)
            return mt_error_new(
                "%s: the JSON is larger than the limit of 64 MiB; split it into events",
                reading->name);
        return mt_rewrite_json(&batch->symbolizer, text, &batch->crash,
                               text_buffer(batch, reading->output));
    }
    for (;;) {
        /* Whoever feeds a pipe may wait for each answer before asking on. */
        MT_TRY(mt_input_peek(input, 0, &text));
        MT_TRY(text.size ? mt_output_drain(reading->output) : mt_output_flush(reading->output));
        MT_TRY(mt_input_whole_line(input, &text));
        if (!text.size)
            return NULL;
        MT_TRY(read_line(batch, reading, text));
    }
}

/* A hiAppEvent names its fault logs by their paths on the device. */
static struct mt_error *add_external_logs(struct batch *batch, struct job job)
{
    struct mt_str path = mt_str_of(job.text);
    size_t folder_size = path.size - mt_str_base_name(path).size;
    for (size_t i = 0; i < batch->crash.external_logs.count; i++) {
        const char *name = batch->crash.external_logs.items[i].data;
        batch->scratch.size = 0;
        mt_buf_printf(&batch->scratch, "%.*s%s", (int)folder_size, job.text, name);
        struct stat file;
        uint32_t number;
        if (stat(mt_buf_c_str(&batch->scratch), &file) || !S_ISREG(file.st_mode))
            mt_context_say(batch->context, "%s: its external log %s is not in the same folder",
                           job.text, name);
        else if (!batch->options->group || !batch->crash.frames.count)
            MT_TRY(add_job(batch, ATTACHED_LOG, mt_buf_str(&batch->scratch), job.name_at));
        else
            MT_TRY(mt_intern_add(&batch->counted_logs, mt_buf_str(&batch->scratch), &number));
    }
    return NULL;
}

static struct mt_error *read_job(struct batch *batch, struct job job, struct mt_input *input,
                                 struct mt_output *output)
{
    struct reading reading = {.name = input ? mt_input_name(input) : COMMAND_LINE,
                              .output = output};
    if (input && output == batch->output && (batch->several || job.kind == ATTACHED_LOG)) {
        struct mt_buf *out = text_buffer(batch, output);
        mt_buf_puts(out, job.text == batch->jobs.items[0].text ? "==> " : "\n==> ");
        mt_utf8_add_printable(out, mt_str_of(reading.name));
        mt_buf_puts(out, " <==\n");
    }
    if (input) {
        MT_TRY(read_report(batch, &reading, input));
        MT_TRY(add_external_logs(batch, job));
    } else {
        MT_TRY(read_line(batch, &reading, mt_str_of(job.text)));
        mt_buf_repeat(text_buffer(batch, output), '\n',
                      reading.has_text && !mt_str_ends(mt_str_of(job.text), "\n"));
    }
    if (input && mt_input_damage(input)) {
        mt_context_say(batch->context, "%s: %s; copy it again for the rest", reading.name,
                       mt_input_damage(input));
        batch->damaged = true;
    }
    if (reading.has_addresses && !reading.has_text)
        return NULL;
    bool only_points_to_log = !batch->crash.frames.count && batch->crash.external_logs.count;
    if (!batch->crash.frames.count && !only_points_to_log)
        mt_context_say(batch->context, "%s: no stack frames found", reading.name);
    if (!only_points_to_log || !batch->options->group)
        return finish_crash(batch, reading.name, output);
    mt_crash_deinit(&batch->crash);
    return NULL;
}

/* hstack's rule: "_" and the report's name. */
static struct mt_error *open_own_output(struct batch *batch, struct job job,
                                        struct mt_output **output)
{
    struct mt_buf *path = &batch->scratch;
    struct mt_str name = mt_str_base_name(mt_str_of(job.text));
    const char *folder = batch->options->output;
    path->size = 0;
    mt_buf_printf(path, "%s%s", folder ? folder : "", folder ? "/" : "");
    mt_buf_add(path, mt_str_between(job.text + (folder ? job.name_at : 0), name.data));
    if (folder)
        MT_TRY(mt_make_folder(mt_buf_c_str(path)));
    name.size -= mt_str_ends(name, ".gz") ? strlen(".gz") : 0;
    mt_buf_printf(path, "_%.*s", MT_STR_ARG(name));
    if (mt_intern_find(&batch->written, mt_buf_str(path)))
        return mt_error_new(
            "%s: two reports would be written there; give their common folder instead",
            mt_buf_c_str(path));
    uint32_t number;
    MT_TRY(mt_intern_add(&batch->written, mt_buf_str(path), &number));
    return mt_output_open(batch->context, mt_buf_c_str(path), output);
}

static struct mt_error *run_job(struct batch *batch, struct job job)
{
    if (job.kind == TEXT)
        return read_job(batch, job, NULL, batch->output);
    struct mt_input *input;
    MT_TRY(mt_input_open(batch->context, job.text, &input));
    struct mt_output *own = NULL;
    struct mt_str head;
    struct mt_error *error = mt_input_peek(input, 1, &head);
    /* Libraries, maps and caches often lie beside the reports. */
    struct mt_str name = mt_str_base_name(mt_str_of(job.text));
    bool is_elf = mt_str_starts(head, "\177ELF");
    bool passed_over = job.kind == FOUND_REPORT &&
                       (is_elf || mt_str_ends(name, ".map") || mt_str_is(name, "nameCache.json"));
    if (!error && is_elf && !passed_over)
        error = mt_error_new(
            "%s: this is an ELF file, not a report; give it with --symbols or --elf", job.text);
    if (!error && !passed_over && batch->to_files)
        error = open_own_output(batch, job, &own);
    if (!error && !passed_over)
        error = read_job(batch, job, input, own ? own : batch->output);
    mt_input_close(input);
    return own ? mt_output_end(own, error) : error;
}

static struct mt_error *plan(struct batch *batch)
{
    const struct mt_symbolize_options *options = batch->options;
    for (size_t i = 0; i < options->stacks.count; i++)
        MT_TRY(add_job(batch, TEXT, mt_str_of(options->stacks.items[i]), 0));
    for (size_t i = 0; i < options->operands.count; i++)
        MT_TRY(add_operand(batch, options->operands.items[i]));
    if (!options->operands.count && !options->stacks.count)
        MT_TRY(add_job(batch, REPORT, MT_STR("-"), 0));
    if (!batch->jobs.count)
        return mt_error_new("%s: there are no reports in this folder", options->operands.items[0]);

    size_t files = 0;
    for (size_t i = 0; i < batch->jobs.count; i++) {
        const struct job *job = &batch->jobs.items[i];
        struct stat file;
        files += job->kind != TEXT && strcmp(job->text, "-") != 0;
        if (job->kind != TEXT && stat(job->text, &file) == 0) /* before any output is opened */
            MT_TRY(mt_context_add_input(batch->context, &file));
    }
    batch->several |= files > 1;
    bool names_folder =
        options->output && (batch->several || mt_str_ends(mt_str_of(options->output), "/") ||
                            mt_is_folder(options->output));
    batch->to_files = options->format == MT_AS_TEXT && !options->group &&
                      files == batch->jobs.count &&
                      (options->output ? names_folder && strcmp(options->output, "-") != 0
                                       : options->beside_inputs);
    return batch->to_files ? NULL : mt_output_open(batch->context, options->output, &batch->output);
}

static void sum_up(struct batch *batch)
{
    enum { NAMES_SHOWN = 6 };
    const int64_t *frames = batch->frames;
    struct mt_buf *text = &batch->scratch;
    text->size = 0;
    for (size_t i = 0; i < batch->wanted_modules.strings.count && i <= NAMES_SHOWN; i++)
        mt_buf_printf(text, "%s%s", i ? ", " : "; --symbols has nothing for ",
                      i < NAMES_SHOWN ? batch->wanted_modules.strings.items[i].data : "...");
    if (frames[MT_FRAME_UNRESOLVED] || frames[MT_FRAME_MISMATCH] || frames[MT_FRAME_SYMBOL_ONLY])
        mt_context_say(batch->context,
                       "frames: %" PRId64 " resolved, %" PRId64 " by symbol only, %" PRId64
                       " mismatched, %" PRId64 " unresolved%s",
                       frames[MT_FRAME_RESOLVED], frames[MT_FRAME_SYMBOL_ONLY],
                       frames[MT_FRAME_MISMATCH], frames[MT_FRAME_UNRESOLVED], mt_buf_c_str(text));
    if (batch->options->group && (text->size || frames[MT_FRAME_MISMATCH]))
        mt_context_say(batch->context,
                       "a signature with unresolved frames holds for one build only");
    if (batch->to_files)
        mt_context_say(batch->context, "wrote %zu result%s, named _ and the report's name",
                       batch->written.strings.count,
                       mt_plural((int64_t)batch->written.strings.count));
}

static struct mt_error *run_batch(struct batch *batch)
{
    const struct mt_symbolize_options *options = batch->options;
    MT_TRY(mt_symbolizer_init(&batch->symbolizer, batch->context, &options->symbols));
    MT_TRY(plan(batch));
    if (options->format == MT_AS_CSV && !options->group)
        mt_buf_puts(&batch->output->buf, MT_CRASH_CSV_HEADER);
    for (int pass = 0; pass < 2;
         pass++) { /* for groups, events go before the logs that they name */
        for (size_t i = 0; i < batch->jobs.count; i++) {
            struct mt_str path = mt_str_of(batch->jobs.items[i].text);
            bool early = options->group && mt_str_ends(path, ".json");
            if (early != pass && !mt_intern_find(&batch->counted_logs, path))
                MT_TRY(run_job(batch, batch->jobs.items[i]));
        }
    }
    if (options->group) {
        mt_groups_sort(&batch->groups);
        mt_groups_print(&batch->groups, options->format, &batch->output->buf);
    }
    MT_TRY(batch->output ? mt_output_commit(batch->output) : NULL);
    sum_up(batch);
    return NULL;
}

struct mt_error *mt_symbolize(struct mt_context *context,
                              const struct mt_symbolize_options *options, bool *complete)
{
    struct batch batch = {.context = context, .options = options};
    struct mt_error *error = run_batch(&batch);
    *complete = !batch.damaged && !batch.frames[MT_FRAME_UNRESOLVED] &&
                !batch.frames[MT_FRAME_MISMATCH] &&
                (batch.frames[MT_FRAME_RESOLVED] || batch.frames[MT_FRAME_SYMBOL_ONLY]);
    mt_output_close(batch.output);
    mt_symbolizer_deinit(&batch.symbolizer);
    mt_intern_deinit(&batch.paths);
    mt_intern_deinit(&batch.written);
    mt_intern_deinit(&batch.said);
    mt_intern_deinit(&batch.counted_logs);
    mt_intern_deinit(&batch.wanted_modules);
    MT_VEC_FREE(&batch.jobs);
    mt_crash_deinit(&batch.crash);
    mt_groups_deinit(&batch.groups);
    mt_buf_deinit(&batch.scratch);
    mt_buf_deinit(&batch.discarded);
    return error;
}
