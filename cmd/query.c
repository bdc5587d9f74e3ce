#include "analysis/report.h"
#include "event/pairing.h"
#include "input.h"
#include "io/embedded.h"
#include "io/table.h"
#include "print/print.h"
#include "sql/sql.h"

enum { SQL_FILE_LIMIT = 16 * 1024 * 1024 };

struct args {
    struct cli_trace_args trace;
    struct mt_sql_query query;
    struct mt_record_observer observer; /* open_tables() sets its state */
    const char *output;
    const char *preset;
    const char *file;
    enum mt_text_format format;
    bool list;
    bool schema;
};

static const struct mt_option options[] = {
    {"preset", "NAME", mt_option_text, offsetof(struct args, preset),
     "run one of mtrace's saved queries", NULL, 0},
    {"file", "FILE", mt_option_text, offsetof(struct args, file), "run the SQL in this file", NULL,
     0},
    {"param", "NAME=VALUE", mt_option_whole_texts, offsetof(struct args, query.params),
     "set the parameter :NAME of the query", NULL, 0},
    {"list", NULL, mt_option_flag, offsetof(struct args, list),
     "list the saved queries, or with --preset print its SQL", NULL, 0},
    {"schema", NULL, mt_option_flag, offsetof(struct args, schema),
     "print the tables and their columns", NULL, 0},
    CLI_OUTPUT_OPTION(struct args, "write to this file"),
    CLI_FORMAT_OPTION(struct args),
    {0},
};

/* Returns the name of a saved query, or an empty string if the file is not one. */
static struct mt_str preset_name(const struct mt_embedded_file *file)
{
    struct mt_str path = mt_str_of(file->path);
    return mt_str_eat(&path, "queries/") ? mt_str_split(&path, '.') : MT_STR("");
}

static struct mt_str preset_text(const struct mt_embedded_file *file)
{
    return (struct mt_str){(const char *)file->bytes, file->size};
}

static struct mt_error *add_preset(struct mt_buf *buf, const char *name)
{
    for (const struct mt_embedded_file *file = mt_embedded_files; *name && file->path; file++) {
        if (mt_str_is(preset_name(file), name)) {
            mt_buf_add(buf, preset_text(file));
            return NULL;
        }
    }
    return mt_error_usage("there is no saved query '%s'; see 'mtrace query --list', or use --file",
                          name);
}

/* The first line of a saved query is a comment that describes it. */
static void add_list(struct mt_buf *buf)
{
    struct mt_table table;
    mt_table_init(&table, "<preset|<gives");
    for (const struct mt_embedded_file *file = mt_embedded_files; file->path; file++) {
        struct mt_str text = preset_text(file);
        if (preset_name(file).size && mt_str_eat(&text, "-- ")) {
            mt_table_text(&table, preset_name(file));
            mt_table_text(&table, mt_str_split(&text, '\n'));
        }
    }
    mt_table_finish(&table, buf);
}

static struct mt_error *describe(struct cli *cli, const struct args *args)
{
    if (cli->operands.count > 1 || args->file || args->query.params.count ||
        args->format != MT_AS_TEXT || (args->preset && !args->list))
        return mt_error_usage("--list and --schema print text and run no query; give them alone");
    struct mt_output *output;
    MT_TRY(mt_output_open(&cli->context, args->output, &output));
    if (args->schema)
        mt_sql_add_schema(&output->buf);
    if (args->list && !args->preset)
        add_list(&output->buf);
    return mt_output_end(output, args->preset ? add_preset(&output->buf, args->preset) : NULL);
}

static bool is_standard_input(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

static struct mt_error *add_file(struct cli *cli, const char *path, struct mt_buf *buf)
{
    bool trace_is_piped = !cli->operands.count;
    for (size_t i = 0; i < cli->operands.count; i++)
        trace_is_piped |= is_standard_input(cli->operands.items[i]);
    if (is_standard_input(path) && trace_is_piped)
        return mt_error_usage("the trace and the SQL cannot both be standard input; name a file");
    struct mt_input *input;
    MT_TRY(mt_input_open(&cli->context, path, &input));
    struct mt_str text;
    struct mt_error *error = mt_input_peek(input, SQL_FILE_LIMIT, &text);
    if (!error && (text.size >= SQL_FILE_LIMIT || mt_input_damage(input) ||
                   mt_str_find_char(text, '\0') != MT_STR_NOWHERE))
        error = mt_error_new("%s: --file takes SQL text of under 16 MiB, but this file is binary, "
                             "damaged or too large; a "
                             "trace goes after 'query', without an option",
                             mt_input_name(input));
    /* Reading by lines turns every line end into a line feed, which is the only character that ends
     * a comment in SQLite. */
    while (!error && !(error = mt_input_line(input, &text)) && text.data) {
        mt_buf_add(buf, text);
        mt_buf_char(buf, '\n');
    }
    mt_input_close(input);
    return error;
}

static struct mt_error *check_params(struct mt_text_list params)
{
    for (size_t i = 0; i < params.count; i++) {
        const char *param = params.items[i];
        size_t size = strcspn(param, "=");
        if (!size || !param[size])
            return mt_error_usage("--param cannot be '%s'; it takes NAME=VALUE", param);
        for (size_t k = 0; k < i; k++)
            if (strncmp(params.items[k], param, size + 1) == 0)
                return mt_error_usage("--param %.*s is given twice; keep one", (int)size, param);
    }
    return NULL;
}

/* Fills args->query from the command line. Its SQL is stored in `text`. */
static struct mt_error *choose_query(struct cli *cli, struct args *args, struct mt_buf *text)
{
    MT_TRY(check_params(args->query.params));
    struct mt_text_list *operands = &cli->operands;
    bool has_other_query = args->preset || args->file;
    const char *last = operands->count > 1 ? operands->items[operands->count - 1] : NULL;
    bool has_sql = last && !(has_other_query && cli_names_input(last));
    if (has_sql + !!args->preset + !!args->file != 1)
        return mt_error_usage(
            "give a trace and exactly one query: as SQL after the trace, with --preset, or with "
            "--file; see 'mtrace query --help'");
    args->query.name = args->preset ? args->preset : args->file ? args->file : "SQL";
    if (args->preset)
        MT_TRY(add_preset(text, args->preset));
    else if (args->file)
        MT_TRY(add_file(cli, args->file, text));
    else
        mt_buf_puts(text, operands->items[--operands->count]);
    args->query.text = mt_buf_c_str(text);
    return mt_buf_error(text);
}

static bool has_read_options(const struct cli_trace_args *trace)
{
    const struct mt_read_options *read = &trace->read;
    return read->format || read->elf_path || read->ignore_build_id ||
           mt_option_values_changed(&read->of_formats) || !mt_selection_is_empty(&trace->selection);
}

static void warn_if_summarized_away(const struct mt_report *summary, const char *text)
{
    static const char *const tables[] = {
        "frame_summary", "startup", "startup_phase", "frame", "flow", "ftrace_event", "raw"};
    enum { IN_NEW_SUMMARIES = 3 };
    for (size_t i = summary->frames.incomplete ? 0 : IN_NEW_SUMMARIES; i < MT_COUNT(tables); i++)
        if (mt_sql_has_word(text, tables[i]))
            mt_warn(summary->trace->context,
                    "%s: this capture keeps only a summary, which has no rows for the table '%s'; "
                    "record without --keep derived",
                    summary->trace->name, tables[i]);
}

static struct mt_error *open_tables(struct cli_input *input, struct args *args, struct mt_sql **sql)
{
    if (input->opened->format->content == MT_HOLDS_DATABASE && input->trace.sources.count == 1) {
        if (has_read_options(&args->trace))
            return mt_error_usage("%s: options for reading a trace, such as --elf, cannot change "
                                  "a saved database; give them to export",
                                  mt_input_name(input->opened->input));
        return mt_sql_open_saved(input->opened->input, &input->trace, sql);
    }
    MT_TRY(cli_input_open_events(input));
    struct mt_report own_report;
    mt_report_init(&own_report, &input->trace, &(struct mt_report_options){0});
    struct mt_report *summary = cli_summary_report(input);
    struct mt_report *report = summary ? summary : &own_report;
    if (summary)
        warn_if_summarized_away(summary, args->query.text);
    struct mt_sql_rows rows = {.trace = &input->trace, .report = report};
    args->observer.state = &rows;
    struct mt_sink sinks[] = {{mt_sql_rows_add, &rows}, mt_report_sink(&own_report)};
    struct mt_error *error = mt_pair_events(input->reader, &input->trace, sinks, summary ? 1 : 2);
    mt_trace_warn_totals(&input->trace);
    if (!error)
        error = mt_report_finish(report);
    if (!error)
        error = mt_sql_open_rows(&rows, sql);
    args->observer.state = NULL;
    mt_sql_rows_deinit(&rows);
    mt_report_deinit(&own_report);
    return error;
}

static struct mt_error *answer(struct cli *cli, struct cli_input *input, struct args *args)
{
    struct mt_sql *sql = NULL;
    struct mt_output *output;
    MT_TRY(open_tables(input, args, &sql));
    struct mt_error *error = mt_output_open(&cli->context, args->output, &output);
    if (!error)
        error = mt_output_end(output, mt_rows_print(sql, &args->query, args->format, output));
    mt_sql_close(sql);
    if (!error || error->kind == MT_ERROR_CLOSED_PIPE)
        cli_apply_gates(cli, &args->trace, &input->trace,
                        mt_trace_quality(&input->trace) != MT_MISSING);
    return error;
}

static struct mt_error *open_and_answer(struct cli *cli, struct args *args)
{
    args->observer.observe = mt_sql_add_record;
    if (mt_sql_needs_records(args->query.text))
        args->trace.read.record_observer = &args->observer;
    struct cli_input input = {0};
    struct mt_error *error = cli_input_open_all(cli, &args->trace, &input);
    if (!error)
        error = answer(cli, &input, args);
    cli_input_close(&input);
    return error;
}

static struct mt_error *run(struct cli *cli, void *state)
{
    struct args *args = state;
    MT_TRY(mt_sql_check_built());
    if (args->list || args->schema)
        return describe(cli, args);
    struct mt_buf text = {0};
    struct mt_error *error = choose_query(cli, args, &text);
    if (!error)
        error = open_and_answer(cli, args);
    mt_buf_deinit(&text);
    return error;
}

const struct cli_command cli_query_command = {
    .name = "query",
    .operands = "FILE... [SQL]",
    .max_operands = SIZE_MAX,
    .summary = "run an SQL query on a trace",
    .description =
        "Runs SQL on a trace, or on a database from 'export --format sqlite'. Tables and "
        "columns have Perfetto's names, and times are nanoseconds. Several inputs are put on one "
        "timeline.",
    .examples = "  mtrace query trace.json 'select name, sum(self_ns) from slice group by name'\n"
                "  mtrace query serial.log --elf fw.elf --preset slowest-calls --param name=step\n"
                "  mtrace query trace.db --file late.sql --param limit_ns=200000 --format csv\n",
    .options = options,
    .shared = {CLI_SELECTION_OPTIONS(struct args), CLI_TIMELINE_OPTIONS(struct args),
               CLI_TRACE_OPTIONS(struct args)},
    .args_size = sizeof(struct args),
    .run = run,
};
