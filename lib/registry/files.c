#include "registry/files.h"

#include "base/buf.h"
#include "io/directory.h"
#include "io/input.h"

struct walk {
    struct mt_context *context;
    size_t limit_bytes;
    mt_format_file_fn *visit;
    void *state;
};

static struct mt_error *read_lines(struct mt_input *input, size_t limit_bytes, struct mt_buf *text)
{
    for (;;) {
        struct mt_str line;
        MT_TRY(mt_input_line(input, &line));
        if (!line.data)
            break;
        mt_buf_add(text, line);
        mt_buf_char(text, '\n');
        MT_TRY(mt_buf_error(text));
        if (text->size > limit_bytes)
            return mt_error_new("%s: larger than the limit of %zu MiB for formats; give a file of "
                                "format blocks, not a capture",
                                mt_input_name(input), limit_bytes >> 20);
    }
    if (mt_input_damage(input))
        return mt_error_new("%s: %s; copy the formats again", mt_input_name(input),
                            mt_input_damage(input));
    return NULL;
}

static struct mt_error *visit_file(const struct walk *walk, const char *path)
{
    struct mt_input *input;
    MT_TRY(mt_input_open(walk->context, path, &input));
    struct mt_buf text = {0};
    struct mt_error *error = read_lines(input, walk->limit_bytes, &text);
    if (!error)
        error = walk->visit(walk->state, path, mt_buf_str(&text));
    mt_buf_deinit(&text);
    mt_input_close(input);
    return error;
}

static struct mt_error *visit_if_format(void *walk, const char *path)
{
    return mt_str_ends(mt_str_of(path), "/format") ? visit_file(walk, path) : NULL;
}

struct mt_error *mt_format_files_visit(struct mt_context *context, const char *path,
                                       size_t limit_bytes, mt_format_file_fn *visit, void *state)
{
    struct walk walk = {context, limit_bytes, visit, state};
    bool is_tree = false;
    struct mt_buf file = {0};
    struct mt_error *error = mt_path_resolve(context, path, &is_tree, &file);
    mt_buf_deinit(&file);
    MT_TRY(error);
    return is_tree ? mt_directory_walk(context, path, visit_if_format, &walk)
                   : visit_file(&walk, path);
}
