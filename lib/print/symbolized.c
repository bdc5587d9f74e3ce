#include "print/symbolized.h"

#include <assert.h>

#include "base/number.h"
#include "base/utf8.h"
#include "crash/signature.h"
#include "io/directory.h"
#include "io/input.h"
#include "print/crashes.h"

static bool wants_text(const struct mt_symbolized *writer)
{
    return writer->options.format == MT_AS_TEXT && !writer->options.group;
}

struct mt_error *mt_symbolized_open(struct mt_symbolized *writer, struct mt_context *context,
                                    struct mt_symbolized_options options)
{
    *writer = (struct mt_symbolized){.context = context, .options = options};
    const char *path = options.output;
    bool names_directory =
        path && strcmp(path, "-") != 0 &&
        (options.several || mt_str_ends(mt_str_of(path), "/") || mt_is_directory(path));
    writer->to_files = wants_text(writer) && options.only_files &&
                       (path ? names_directory : options.beside_inputs);
    if (writer->to_files)
        return NULL;
    MT_TRY(mt_output_open(context, path, &writer->output));
    if (options.format == MT_AS_CSV && !options.group)
        mt_buf_puts(&writer->output->buf, MT_CRASH_CSV_HEADER);
    return NULL;
}

/* Opens the file for one report's result. As in hstack, its name is "_" and the report's name. */
static struct mt_error *open_own_output(struct mt_symbolized *writer, struct mt_crash_origin origin)
{
    assert(origin.path && !writer->output);
    struct mt_buf *path = &writer->scratch;
    struct mt_str name = mt_str_base_name(mt_str_of(origin.path));
    const char *directory = writer->options.output;
    path->size = 0;
    mt_buf_printf(path, "%s%s", directory ? directory : "", directory ? "/" : "");
    size_t start = directory ? origin.name_at : 0;
    size_t archive_size = directory ? 0 : mt_path_archive_size(origin.path);
    if (archive_size) { /* the results for x.zip go into _x.zip, beside it */
        start = archive_size - mt_str_base_name((struct mt_str){origin.path, archive_size}).size;
        mt_buf_printf(path, "%.*s_", (int)start, origin.path);
    }
    mt_buf_add(path, mt_str_between(origin.path + start, name.data));
    if (directory || archive_size)
        MT_TRY(mt_make_directory(mt_buf_c_str(path)));
    name = mt_input_plain_name(name);
    mt_buf_printf(path, "_%.*s", MT_STR_ARG(name));
    MT_TRY(mt_buf_error(path));
    if (mt_intern_find(&writer->written, mt_buf_str(path)))
        return mt_error_new("%s: two reports would be written there; give their common parent "
                            "directory as the input instead",
                            mt_buf_c_str(path));
    uint32_t number;
    MT_TRY(mt_intern_add(&writer->written, mt_buf_str(path), &number));
    return mt_output_open(writer->context, mt_buf_c_str(path), &writer->output);
}

static struct mt_error *begin(void *state, struct mt_crash_origin origin, struct mt_output **output)
{
    struct mt_symbolized *writer = state;
    if (writer->to_files) {
        MT_TRY(open_own_output(writer, origin));
    } else if (wants_text(writer) && origin.path && (writer->options.several || origin.attached)) {
        struct mt_buf *out = &writer->output->buf;
        mt_buf_puts(out, writer->begun ? "\n==> " : "==> ");
        mt_utf8_add_printable(out, mt_str_of(origin.name));
        mt_buf_puts(out, " <==\n");
    }
    writer->begun = true;
    *output = writer->output;
    return NULL;
}

static struct mt_error *add(void *state, const struct mt_crash *crash, const char *name)
{
    struct mt_symbolized *writer = state;
    if (wants_text(writer))
        return NULL;
    writer->scratch.size = 0;
    MT_TRY(mt_crash_describe(crash, &writer->scratch));
    struct mt_str description = mt_buf_str(&writer->scratch);
    if (writer->options.group)
        return mt_groups_add(&writer->groups, description, name, &crash->facts);
    mt_crash_print(crash, name, description, writer->options.format, &writer->output->buf);
    return NULL;
}

static struct mt_error *end(void *state, struct mt_error *error)
{
    struct mt_symbolized *writer = state;
    if (!writer->to_files) /* if a later report fails, standard output has the earlier ones */
        return error || !writer->options.several ? error : mt_output_flush(writer->output);
    error = mt_output_end(writer->output, error);
    writer->output = NULL;
    return error;
}

struct mt_crash_sink mt_symbolized_sink(struct mt_symbolized *writer)
{
    return (struct mt_crash_sink){
        begin, add, end, writer, wants_text(writer), writer->options.group};
}

struct mt_error *mt_symbolized_finish(struct mt_symbolized *writer)
{
    if (writer->to_files) {
        size_t count = writer->written.strings.count;
        mt_warn(writer->context,
                "wrote %zu result%s; the result for a report NAME is the file _NAME", count,
                mt_plural((int64_t)count));
        return NULL;
    }
    if (writer->options.group) {
        mt_groups_sort(&writer->groups);
        mt_groups_print(&writer->groups, writer->options.format, &writer->output->buf);
    }
    return mt_output_commit(writer->output);
}

void mt_symbolized_close(struct mt_symbolized *writer)
{
    mt_output_close(writer->output);
    mt_intern_deinit(&writer->written);
    mt_groups_deinit(&writer->groups);
    mt_buf_deinit(&writer->scratch);
}
