/* The command `postmortem`, which explains why a device stopped. */
#include "print/postmortem.h"
#include "base/utf8.h"
#include "capture/capture.h"
#include "crash/inputs.h"
#include "input.h"
#include "postmortem/load.h"
#include "print/crashes.h"

enum { DEFAULT_LAST_EVENTS = 20 };

struct args {
    struct mt_text_list elves;
    struct mt_load_options load;
    struct mt_postmortem_options examine;
    size_t last;
    bool group;
    const char *output;
    enum mt_text_format format;
};

static struct mt_error *parse_base(struct mt_option_env *env, const struct mt_option *option,
                                   const char *text, void *field)
{
    (void)env;
    uint64_t address;
    if (!mt_parse_hex(mt_str_of(text), &address) || address > UINT32_MAX)
        return mt_error_usage("--%s takes a hexadecimal address such as 0x20000000, not '%s'",
                              option->name, text);
    struct mt_load_options *load = field;
    load->has_base = true;
    load->base = (uint32_t)address;
    return NULL;
}

#define FIELD(name) offsetof(struct args, name)

static const struct mt_option options[] = {
    {"elf", "FILE", mt_option_whole_texts, FIELD(elves),
     "the ELF file of the firmware; repeat it for dumps of several builds", NULL, 0},
    {"print", "EXPRESSION", mt_option_whole_texts, FIELD(examine.expressions),
     "show a global variable, with members, indexes and pointers; may be repeated", NULL, 0},
    {"source-dir", "DIR", mt_option_whole_texts, FIELD(examine.source_directories),
     "show source lines from DIR around the fault", NULL, 0},
    {"last", "N", mt_option_count, FIELD(last), "show the last N events of the ring (default: 20)",
     NULL, 0},
    {"base", "ADDRESS", parse_base, FIELD(load), "the address of a raw dump's first byte", NULL, 0},
    {"ignore-build-id", NULL, mt_option_flag, FIELD(load.ignore_build_id),
     "use the ELF file even if it does not match the dump", NULL, 0},
    {"group", NULL, mt_option_flag, FIELD(group), "count the dumps of each distinct crash", NULL,
     0},
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    CLI_FORMAT_OPTION(struct args),
    {0},
};

/* The first note of one kind, and how many inputs have such a note. */
struct note_kind {
    struct mt_buf text;
    int64_t inputs;
    int64_t last_input;
};

struct work {
    struct mt_context *context;
    const struct args *args;
    MT_VEC(struct mt_program) programs;
    struct mt_crash_inputs inputs;
    struct mt_crash_groups groups;
    struct mt_output *output;
    int64_t examined;
    struct mt_intern note_keys;
    MT_VEC(struct note_kind) note_kinds; /* by the number of the key */
};

/* One input. It is read once for the device and once for its ring, so a pipe is kept in a file. */
struct dump {
    const char *name;
    struct mt_file file;
    const char *damage;
    struct mt_input *input;
    struct mt_postmortem postmortem;
    struct mt_last_events last;
};

static struct mt_error *keep_bytes(struct work *work, const char *path, struct dump *dump)
{
    struct mt_input *input;
    MT_TRY(mt_input_open_bytes(work->context, path, &input));
    struct mt_error *error = mt_input_to_file(input, &dump->file);
    dump->damage = mt_input_damage(input);
    mt_input_close(input);
    if (!error && !dump->file.size)
        return mt_error_new("%s: the input is empty; save the dump again", dump->name);
    return error;
}

static struct mt_error *load_with(struct work *work, const struct mt_program *program,
                                  struct dump *dump)
{
    struct mt_device *device = &dump->postmortem.device;
    mt_device_deinit(device);
    mt_input_close(dump->input);
    *device = (struct mt_device){.context = work->context, .program = program, .name = dump->name};
    MT_TRY(mt_input_open_file(work->context, &dump->file, dump->name, &dump->input));
    return mt_device_load(device, dump->input, &work->args->load);
}

/* With several ELF files, the dump must prove which is its own, or else fit only one. */
static struct mt_error *load(struct work *work, struct dump *dump)
{
    const struct mt_program *fitting = work->programs.items;
    size_t fits = 0;
    for (size_t i = 0; i < work->programs.count && work->programs.count > 1; i++) {
        struct mt_error *error = load_with(work, &work->programs.items[i], dump);
        if (!error && dump->postmortem.device.elf_proven)
            return NULL;
        if (!error && !fits++)
            fitting = &work->programs.items[i];
        mt_error_destroy(error);
    }
    if (fits > 1)
        return mt_error_new(
            "%s: nothing in it shows which of the ELF files is its firmware; give only one --elf",
            dump->name);
    return load_with(work, fitting, dump);
}

static struct mt_error *pair_ring(struct work *work, struct dump *dump, struct mt_trace *trace,
                                  struct mt_source_input *opened)
{
    MT_TRY(mt_trace_add_source(trace, dump->name, &opened->source));
    MT_TRY(mt_input_open_file(trace->context, &dump->file, dump->name, &opened->input));
    MT_TRY(mt_open_source_input(opened));
    MT_TRY(mt_open_events(opened));
    const struct args *args = work->args;
    struct mt_sink sink = mt_last_events_sink(&dump->last, trace, args->format,
                                              args->last ? args->last : DEFAULT_LAST_EVENTS);
    return mt_pair_events(&opened->reader, trace, &sink, 1);
}

static struct mt_error *note_ring(struct mt_device *device, const struct mt_source *source)
{
    if (!source->post_mortem)
        MT_TRY(mt_device_note(device,
                              "nothing shows that the ring recorded until the crash, so its "
                              "last events may be from before or after it"));
    if (mt_health_worst(&source->health) != MT_HARMLESS)
        MT_TRY(mt_device_note(device,
                              "the ring is damaged or has lost events; 'mtrace report' says how"));
    return NULL;
}

/* Most dumps have no ring, so a failure to find one is not an error. */
static struct mt_error *read_ring(struct work *work, struct dump *dump)
{
    struct mt_device *device = &dump->postmortem.device;
    struct mt_buf warnings = {0};
    struct mt_context quiet = {.held = &warnings, .cancelled = work->context->cancelled};
    const struct mt_read_options read = {.elf_path = device->program->path,
                                         .elf = device->program->image,
                                         .ignore_build_id = work->args->load.ignore_build_id,
                                         .prefers_crash = true};
    struct mt_trace trace;
    struct mt_source_input opened = {.options = &read};
    mt_trace_init(&trace, &quiet, dump->name);
    struct mt_error *error = pair_ring(work, dump, &trace, &opened);
    dump->last.is_known = !error;
    if (!error) {
        error = note_ring(device, opened.source);
    } else if (!trace.events && error->kind != MT_ERROR_CANCELLED) {
        mt_error_destroy(error);
        error = NULL;
    }
    mt_close_source(&opened);
    mt_trace_deinit(&trace);
    mt_context_deinit(&quiet);
    mt_buf_deinit(&warnings);
    return error;
}

/* Notes are of one kind if they differ only in numbers and in names within quotes. */
static void put_note_key(struct mt_buf *key, struct mt_str note)
{
    while (note.size) {
        struct mt_str word = mt_str_split(&note, ' ');
        if (word.size && !mt_is_digit(word.data[0]) && word.data[0] != '\'')
            mt_buf_add(key, word);
    }
}

static struct mt_error *count_note(struct work *work, const char *name, struct mt_str note)
{
    struct mt_buf key = {0};
    put_note_key(&key, note);
    uint32_t number = 0;
    struct mt_error *error = mt_buf_error(&key);
    if (!error)
        error = mt_intern_add(&work->note_keys, mt_buf_str(&key), &number);
    mt_buf_deinit(&key);
    MT_TRY(error);
    MT_TRY(MT_VEC_COVER(&work->note_kinds, number));
    struct note_kind *kind = &work->note_kinds.items[number];
    if (!kind->inputs)
        mt_buf_printf(&kind->text, "%s: %s", name, note.data);
    kind->inputs += !kind->inputs || kind->last_input != work->examined;
    kind->last_input = work->examined;
    return mt_buf_error(&kind->text);
}

static void warn_of_note_kinds(struct work *work)
{
    for (size_t i = 0; i < work->note_kinds.count; i++) {
        struct note_kind *kind = &work->note_kinds.items[i];
        if (kind->inputs > 1)
            mt_warn(work->context, "%s (%s inputs have such a note)", mt_buf_c_str(&kind->text),
                    mt_label_count(kind->inputs).text);
        else if (kind->inputs)
            mt_warn(work->context, "%s", mt_buf_c_str(&kind->text));
    }
}

static struct mt_error *add_to_group(struct work *work, const struct dump *dump)
{
    const struct mt_postmortem *postmortem = &dump->postmortem;
    const struct mt_intern *notes = &postmortem->device.notes;
    for (uint32_t number = 1; number < mt_intern_limit(notes); number++)
        MT_TRY(count_note(work, dump->name, mt_intern_text(notes, number)));
    struct mt_crash_facts facts = {0};
    if (postmortem->diagnosis.fault.reason)
        mt_facts_set_message(&facts, mt_str_of(postmortem->diagnosis.fault.reason));
    return mt_groups_add(&work->groups, mt_buf_str(&postmortem->description), dump->name, &facts);
}

static void warn_of_notes(struct work *work, const struct mt_device *device)
{
    for (uint32_t number = 1; number < mt_intern_limit(&device->notes); number++)
        mt_warn(work->context, "%s: %s", device->name, mt_intern_text(&device->notes, number).data);
}

static struct mt_error *print(struct work *work, struct dump *dump)
{
    struct mt_buf *buf = &work->output->buf;
    if (work->args->format == MT_AS_CSV) {
        warn_of_notes(work, &dump->postmortem.device);
        mt_postmortem_put_csv(buf, &dump->postmortem);
        return mt_output_drain(work->output);
    }
    MT_TRY(read_ring(work, dump));
    if (work->args->format == MT_AS_JSON) {
        mt_postmortem_put_json(buf, &dump->postmortem, &dump->last);
        return mt_output_drain(work->output);
    }
    if (work->inputs.list.count > 1) {
        mt_buf_puts(buf, work->examined ? "\n==> " : "==> ");
        mt_utf8_add_printable(buf, mt_str_of(dump->name));
        mt_buf_puts(buf, " <==\n");
    }
    mt_postmortem_put_text(buf, &dump->postmortem, &dump->last);
    return mt_output_drain(work->output);
}

static struct mt_error *examine(struct work *work, const char *path, struct dump *dump)
{
    MT_TRY(keep_bytes(work, path, dump));
    MT_TRY(load(work, dump));
    if (dump->damage)
        MT_TRY(mt_device_note(&dump->postmortem.device, "%s; copy the file again", dump->damage));
    return mt_postmortem_examine(&dump->postmortem, &work->args->examine);
}

/* Of several inputs, one that cannot be read does not stop the others. */
static struct mt_error *take_input(struct work *work, const char *path, int64_t *failures)
{
    struct dump dump = {.name = mt_input_name_of(path)};
    struct mt_error *error = examine(work, path, &dump);
    if (!error) {
        error = work->args->group ? add_to_group(work, &dump) : print(work, &dump);
        work->examined++;
    } else if ((error->kind == MT_ERROR_FAILED || error->kind == MT_ERROR_NO_MATCH) &&
               work->inputs.list.count > 1) {
        mt_warn(work->context, "%s", error->message);
        mt_error_destroy(error);
        error = NULL;
        ++*failures;
    }
    mt_last_events_deinit(&dump.last);
    mt_postmortem_deinit(&dump.postmortem);
    mt_input_close(dump.input);
    mt_file_close(&dump.file);
    return error;
}

static struct mt_error *add_operand(struct work *work, const char *path)
{
    if (!mt_is_capture(path))
        return mt_crash_inputs_add_path(&work->inputs, path);
    struct mt_capture capture = {0};
    struct mt_error *error = mt_capture_open(work->context, path, &capture);
    if (!error)
        error = mt_capture_raw_path(&capture, &path);
    if (!error)
        error = mt_crash_inputs_add_path(&work->inputs, path);
    mt_capture_close(&capture);
    return error;
}

/* People keep a firmware's ELF file beside its dumps. */
static bool is_an_elf(const struct work *work, const struct mt_crash_input *input)
{
    struct mt_image_summary summary;
    if (input->kind != MT_FOUND_REPORT)
        return false;
    struct mt_error *error = mt_image_summarize(work->context, input->text, &summary);
    mt_error_destroy(error);
    return !error && summary.has_symbols;
}

static struct mt_error *examine_all(struct cli *cli, struct work *work)
{
    const struct args *args = work->args;
    for (size_t i = 0; i < args->elves.count; i++) {
        MT_TRY(MT_VEC_COVER(&work->programs, i));
        MT_TRY(mt_program_open(work->context, args->elves.items[i], &work->programs.items[i]));
    }
    for (size_t i = 0; i < MT_MAX(cli->operands.count, 1); i++)
        MT_TRY(add_operand(work, cli->operands.count ? cli->operands.items[i] : "-"));
    MT_TRY(mt_output_open(work->context, args->output, &work->output));
    if (args->format == MT_AS_CSV && !args->group)
        mt_buf_puts(&work->output->buf, MT_POSTMORTEM_CSV_HEADER);
    int64_t failures = work->inputs.skipped_archives;
    for (size_t i = 0; i < work->inputs.list.count; i++)
        if (!is_an_elf(work, &work->inputs.list.items[i]))
            MT_TRY(take_input(work, work->inputs.list.items[i].text, &failures));
    if (!work->examined && !failures)
        return mt_error_new("%s: there is no dump in it; name the files", work->inputs.directory);
    if (args->group) {
        warn_of_note_kinds(work);
        mt_groups_sort(&work->groups);
        mt_groups_print(&work->groups, args->format, &work->output->buf);
    }
    if (work->examined)
        MT_TRY(mt_output_commit(work->output));
    return failures ? mt_error_new("%s of %s inputs could not be read, for the reasons above",
                                   mt_label_count(failures).text,
                                   mt_label_count(failures + work->examined).text)
                    : NULL;
}

static struct mt_error *run(struct cli *cli, void *state)
{
    const struct args *args = state;
    if (!args->elves.count)
        return mt_error_usage(
            "a postmortem needs the firmware's ELF file; give it with --elf FILE");
    MT_TRY(cli_refuse_terminal(cli_file(cli)));
    struct work work = {
        .context = &cli->context, .args = args, .inputs = {.context = &cli->context}};
    struct mt_error *error = examine_all(cli, &work);
    mt_output_close(work.output);
    mt_groups_deinit(&work.groups);
    for (size_t i = 0; i < work.note_kinds.count; i++)
        mt_buf_deinit(&work.note_kinds.items[i].text);
    MT_VEC_FREE(&work.note_kinds);
    mt_intern_deinit(&work.note_keys);
    mt_crash_inputs_deinit(&work.inputs);
    for (size_t i = 0; i < work.programs.count; i++)
        mt_program_close(&work.programs.items[i]);
    MT_VEC_FREE(&work.programs);
    return error;
}

const struct cli_command cli_postmortem_command = {
    .name = "postmortem",
    .operands = "[FILE]...",
    .max_operands = SIZE_MAX,
    .summary = "explain a firmware's crash, with every task's backtrace",
    .description =
        "Says why a Cortex-M or RV32 device stopped, and prints the backtrace of the fault, the "
        "other tasks, and the last events of the ring. A FILE is a core file, a raw or Intel HEX "
        "dump of RAM, a log with a crash record or a fault printout, or a directory of these.",
    .examples = "  mtrace postmortem crash.log --elf crash.elf\n"
                "  mtrace postmortem crash.log --elf crash.elf --print 'config.rate'\n"
                "  mtrace postmortem dumps/ --elf crash.elf --group\n",
    .options = options,
    .args_size = sizeof(struct args),
    .run = run,
};
