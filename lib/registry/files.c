#include "registry/files.h"

#include <dirent.h>
#include <errno.h>

#include "base/buf.h"
#include "io/folder.h"
#include "io/input.h"

/* The deepest is tracing/events/SYSTEM/EVENT/format. */
enum { MAX_LEVELS = 4, MAX_FILE_BYTES = 256 * 1024 * 1024 };

struct walk {
    struct mt_context *context;
    mt_format_file_fn *visit;
    void *state;
};

static struct mt_error *read_lines(struct mt_input *input, struct mt_buf *text)
{
    for (;;) {
        struct mt_str line;
        MT_TRY(mt_input_line(input, &line));
        if (!line.data)
            break;
        mt_buf_add(text, line);
        mt_buf_char(text, '\n');
        if (text->size > MAX_FILE_BYTES)
            return mt_error_new("%s: larger than the limit of 256 MiB for formats; give a file of "
                                "format blocks, not a capture",
                                mt_input_name(input));
    }
    if (mt_input_damage(input))
        return mt_error_new("%s: %s; copy the formats again", mt_input_name(input),
                            mt_input_damage(input));
    return mt_buf_error(text);
}

static struct mt_error *visit_file(const struct walk *walk, const char *path)
{
    struct mt_input *input;
    MT_TRY(mt_input_open(walk->context, path, &input));
    struct mt_buf text = {0};
    struct mt_error *error = read_lines(input, &text);
    if (!error)
        error = walk->visit(walk->state, path, mt_buf_str(&text));
    mt_buf_deinit(&text);
    mt_input_close(input);
    return error;
}

static int is_shown(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static struct mt_error *visit_folder(const struct walk *walk, const char *path, int levels)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_shown, alphasort);
    if (count < 0)
        return mt_error_system(errno, "read", path);
    struct mt_buf below = {0};
    struct mt_error *error = NULL;
    for (int i = 0; i < count && !error; i++) {
        below.size = 0;
        mt_buf_printf(&below, "%s/%s", path, entries[i]->d_name);
        const char *name = mt_buf_c_str(&below);
        if (below.failed)
            error = mt_error_no_memory();
        else if (mt_is_folder(name))
            error = levels > 1 ? visit_folder(walk, name, levels - 1) : NULL;
        else if (strcmp(entries[i]->d_name, "format") == 0)
            error = visit_file(walk, name);
    }
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free((void *)entries);
    mt_buf_deinit(&below);
    return error;
}

struct mt_error *mt_format_files_visit(struct mt_context *context, const char *path,
                                       mt_format_file_fn *visit, void *state)
{
    struct walk walk = {context, visit, state};
    return mt_is_folder(path) ? visit_folder(&walk, path, MAX_LEVELS) : visit_file(&walk, path);
}
