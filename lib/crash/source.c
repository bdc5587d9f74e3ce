#include "crash/source.h"

#include <assert.h>
#include <inttypes.h>

#include "base/utf8.h"
#include "io/input.h"

enum { LINES_AROUND = 3, MAX_LINE_WIDTH = 200, MAX_PATH_BYTES = 4096 };

/* The path in the debug information is from the build machine, so this finds its longest suffix
 * that exists under the directory. A suffix with ".." is skipped, as it could lead outside. */
static bool find_file(const char *directory, struct mt_str file, struct mt_buf *path)
{
    if (file.size > MAX_PATH_BYTES)
        return false;
    while (file.size) {
        path->size = 0;
        mt_buf_printf(path, "%s/%.*s", directory, MT_STR_ARG(file));
        for (size_t i = strlen(directory); i < path->size; i++)
            if (path->data[i] == '\\')
                path->data[i] = '/';
        struct stat status;
        if (!mt_str_has(file, "..") && stat(mt_buf_c_str(path), &status) == 0 &&
            S_ISREG(status.st_mode))
            return true;
        size_t separator = MT_MIN(mt_str_find_char(file, '/'), mt_str_find_char(file, '\\'));
        file = mt_str_tail(file, separator == MT_STR_NOWHERE ? file.size : separator + 1);
    }
    return false;
}

static struct mt_error *add_lines(struct mt_input *input, int64_t wanted, struct mt_buf *out)
{
    for (int64_t number = 1; number <= wanted + LINES_AROUND; number++) {
        struct mt_str line;
        MT_TRY(mt_input_line(input, &line));
        if (!line.data) {
            out->size = number > wanted ? out->size : 0; /* another version of the file */
            break;
        }
        if (number + LINES_AROUND < wanted)
            continue;
        mt_buf_printf(out, "%c %5" PRId64 " | ", number == wanted ? '>' : ' ', number);
        for (line = mt_utf8_fit(line, MAX_LINE_WIDTH); line.size;
             mt_buf_puts(out, line.size ? "    " : ""))
            mt_utf8_add_printable(out, mt_str_split(&line, '\t'));
        mt_buf_char(out, '\n');
    }
    return mt_buf_error(out);
}

static struct mt_error *read_source(struct mt_context *context, const char *path, uint32_t line,
                                    struct mt_buf *lines)
{
    struct mt_input *input;
    MT_TRY(mt_input_open(context, path, &input));
    struct mt_error *error = add_lines(input, line, lines);
    mt_input_close(input);
    return error;
}

struct mt_error *mt_source_lines_find(struct mt_context *context, struct mt_text_list directories,
                                      const struct mt_location *location, struct mt_buf *lines)
{
    struct mt_buf path = {0};
    struct mt_error *error = NULL;
    for (size_t i = 0; i < directories.count && !error && !lines->size; i++)
        if (find_file(directories.items[i], location->file, &path))
            error = read_source(context, mt_buf_c_str(&path), location->line, lines);
    mt_buf_deinit(&path);
    if (!lines->size && !error)
        mt_warn(context,
                "cannot show line %" PRIu32
                " of %s: the file is not under --source-dir, or has fewer lines",
                location->line, location->file.data);
    return error;
}

struct mt_error *mt_crash_find_source(struct mt_symbolizer *symbolizer, struct mt_crash *crash,
                                      bool *found)
{
    assert(crash->frames.count > 0);
    const struct mt_resolved_frame *frame = MT_VEC_LAST(&crash->frames);
    struct mt_text_list directories = symbolizer->paths->sources;
    size_t from = 0;
    const struct mt_location *location = mt_next_user_location(frame, &from);
    *found = false;
    if (!directories.count || crash->source.size || !frame->is_user_code || frame->stack ||
        frame->status != MT_FRAME_RESOLVED || !location || !location->line)
        return NULL;
    MT_TRY(mt_source_lines_find(symbolizer->context, directories, location, &crash->source));
    *found = crash->source.size > 0;
    return NULL;
}
