#include "import/open.h"

#include "hitrace/formats.h"
#include "import/chrome.h"
#include "import/profiles.h"
#include "ring/formats.h"

static struct mt_error *probe_saved_report(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, 4096, &head));
    head = mt_str_trim(mt_str_head(head, 4096));
    *matches = mt_str_starts(head, "{") && mt_str_has(head, "\"mtrace-report/");
    return NULL;
}

static struct mt_error *refuse_saved_report(struct mt_input *input,
                                            const struct mt_read_options *options,
                                            struct mt_trace *trace, struct mt_reader **out)
{
    (void)options, (void)trace, (void)out;
    return mt_error_new("%s: a saved report has no events; give the trace, or use report or diff",
                        mt_input_name(input));
}

const struct mt_format mt_saved_report_format = {
    .name = "report", .probe = probe_saved_report, .open = refuse_saved_report};

/* Probed in this order. The one without a probe comes last. */
static const struct mt_format *const formats[] = {
    &mt_hitrace_sys_format, &mt_saved_report_format, &mt_ring_ram_format, /* before the others,
                                                                             since RAM can hold text
                                                                             of any kind */
    &mt_chrome_format,      &mt_ftrace_text_format,  &mt_hiperf_format,   &mt_ring_binary_format,
    &mt_perf_script_format, &mt_folded_format,       &mt_ring_log_format,
};

const char *mt_input_format_name(size_t index)
{
    return index < MT_COUNT(formats) ? formats[index]->name : NULL;
}

/* Files that people do bring, and that we cannot read. */
static struct mt_error *refuse_by_name(struct mt_input *input)
{
    enum { TAR_NAME_SIZE = 100, TAR_MAGIC_AT = 257 };
    struct mt_str head;
    MT_TRY(mt_input_peek(input, TAR_MAGIC_AT + strlen("ustar"), &head));
    const char *what = NULL;
    /* ELF type 4 is a debugger's core file, which holds RAM. */
    if (mt_str_starts(head, "\177ELF") && !mt_str_starts(mt_str_tail(head, 16), "\4"))
        what = "an ELF file, not a trace; give it with --elf, beside the trace";
    else if (mt_str_starts(head, "OHOSPROF"))
        what = "SmartPerf's protobuf container, which mtrace does not read; capture with hitrace "
               "instead";
    else if (mt_str_starts(head, "\x17\x08\x44tracing"))
        what = "trace-cmd's trace.dat; pipe 'trace-cmd report -t' into mtrace";
    else if (mt_str_starts(head, "PK\3\4"))
        what = "a zip archive; unpack it, and give the trace inside";
    else if (mt_str_starts(mt_str_tail(head, TAR_MAGIC_AT), "ustar") &&
             head.data[TAR_NAME_SIZE - 1] == '\0')
        what = "a tar archive; unpack it, and give the trace inside";
    else if (mt_str_starts(head, "PERFILE2"))
        what = "a binary perf.data; give mtrace the text that 'perf script' or 'hiperf dump' makes "
               "of it";
    return what ? mt_error_new("%s: this is %s", mt_input_name(input), what) : NULL;
}

struct mt_error *mt_find_format(struct mt_opened *opened)
{
    const char *name = opened->options->format;
    if (!name)
        MT_TRY(refuse_by_name(opened->input));
    for (size_t i = 0; i < MT_COUNT(formats); i++) {
        opened->format = formats[i];
        opened->trace.format = formats[i]->name;
        bool matches = !name || strcmp(name, formats[i]->name) == 0;
        if (!name && formats[i]->probe)
            MT_TRY(formats[i]->probe(opened->input, &matches));
        if (matches)
            return NULL;
    }
    return mt_error_usage("there is no input format '%s'; see --help", name ? name : "");
}

struct mt_error *mt_open_trace(struct mt_context *context, const char *path,
                               const struct mt_read_options *options, struct mt_opened *opened)
{
    *opened = (struct mt_opened){.options = options};
    MT_TRY(mt_input_open(context, path, &opened->input));
    mt_trace_init(&opened->trace, context, mt_input_name(opened->input));
    opened->trace.selection = options->selection;
    return mt_find_format(opened);
}

struct mt_error *mt_probe_database(struct mt_input *input, bool *matches)
{
    static const char magic[] = "SQLite format 3";
    struct mt_str head;
    MT_TRY(mt_input_peek(input, sizeof magic, &head));
    *matches = mt_str_starts(head, magic);
    return NULL;
}

static struct mt_error *refuse_database(struct mt_input *input)
{
    bool is_database = false;
    MT_TRY(mt_probe_database(input, &is_database));
    if (!is_database)
        return NULL;
    return mt_error_new(
        "%s: this is a database, which only 'mtrace query' reads; give this command the trace",
        mt_input_name(input));
}

struct mt_error *mt_open_records(struct mt_opened *opened)
{
    MT_TRY(refuse_database(opened->input));
    if (!opened->format->probe && !opened->options->format)
        opened->format = &mt_ftrace_text_format;
    if (!opened->format->open_records)
        return mt_error_new(
            "%s: this is a %s trace, which has no kernel records; use decode, report or export",
            mt_input_name(opened->input), opened->format->name);
    return opened->format->open_records(opened->input, opened->options, &opened->trace.health,
                                        &opened->records);
}

/* Adds what every format has in common: the input itself can pause, or end too early. */
static struct mt_error *next(struct mt_reader *reader, const struct mt_event **event)
{
    struct mt_opened *opened = (struct mt_opened *)reader;
    MT_TRY(mt_outages_next(&opened->outages, opened->format_reader, event));
    if (!*event)
        mt_health_check_input(&opened->trace.health, opened->input);
    return NULL;
}

static struct mt_error *scout(struct mt_reader *reader, mt_visit_fn *visit, void *state)
{
    struct mt_reader *inner = ((struct mt_opened *)reader)->format_reader;
    return inner->scout(inner, visit, state);
}

static struct mt_error *replay(struct mt_reader *reader, const struct mt_sink *sinks, size_t count)
{
    struct mt_reader *inner = ((struct mt_opened *)reader)->format_reader;
    return inner->replay(inner, sinks, count);
}

struct mt_error *mt_open_events(struct mt_opened *opened)
{
    if (opened->format->open) {
        MT_TRY(refuse_database(opened->input));
        MT_TRY(opened->format->open(opened->input, opened->options, &opened->trace,
                                    &opened->format_reader));
    } else {
        if (opened->format == &mt_ftrace_text_format || opened->format == &mt_hitrace_sys_format)
            opened->trace.format = "hitrace";
        MT_TRY(mt_open_records(opened));
        struct mt_record_source *records = opened->records;
        opened->records = NULL;
        MT_TRY(mt_timeline_open(records, &opened->trace, &opened->format_reader));
    }
    const struct mt_reader *inner = opened->format_reader;
    opened->reader = (struct mt_reader){.next = next,
                                        .scout = inner->scout ? scout : NULL,
                                        .replay = inner->replay ? replay : NULL};
    /* A reader that scouts finds its own gaps. */
    if (!inner->scout)
        mt_outages_start(&opened->outages, &opened->trace);
    return NULL;
}

void mt_close_trace(struct mt_opened *opened)
{
    if (opened->format_reader)
        opened->format_reader->close(opened->format_reader);
    mt_records_close(opened->records);
    mt_input_close(opened->input);
    mt_trace_deinit(&opened->trace);
    if (opened->release)
        opened->release(opened->holder);
}
