#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "io/stream.h"

enum { LINE_END_SAMPLE_BYTES = 64 * 1024 };

struct mt_input {
    struct mt_stream *stream;
    const char *name;
    int fd;
    bool had_bom;
    char line_end; /* 0 until the first line is read */
    int64_t line_number;
};

static struct mt_error *open_streams(struct mt_context *context, struct mt_input *input)
{
    struct stat file;
    if (input->fd < 0 || fstat(input->fd, &file))
        return mt_error_system(errno, "open", input->name);
    MT_TRY(mt_context_add_input(context, &file));
    MT_TRY(mt_stream_open_fd(context, input->fd, input->name, &input->stream));
    /* Twice, for the output of `hitrace -z` that somebody has gzipped. */
    MT_TRY(mt_stream_inflate(&input->stream));
    MT_TRY(mt_stream_inflate(&input->stream));
    const struct mt_stream *bytes = input->stream;
    MT_TRY(mt_stream_decode_utf16(&input->stream));

    struct mt_str head;
    MT_TRY(mt_input_peek(input, 1, &head));
    if (mt_str_starts(head, "\xEF"))
        MT_TRY(mt_input_peek(input, 3, &head));
    if (mt_str_starts(head, "\xEF\xBB\xBF")) {
        mt_input_skip(input, 3);
        input->had_bom = bytes == input->stream;
    }
    return NULL;
}

struct mt_error *mt_input_open(struct mt_context *context, const char *path, struct mt_input **out)
{
    *out = NULL;
    bool standard = !path || strcmp(path, "-") == 0;
    struct mt_input *input = calloc(1, sizeof *input);
    if (!input)
        return mt_error_no_memory();
    input->name = standard ? "standard input" : path;
    input->fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct mt_error *error = open_streams(context, input);
    if (error)
        mt_input_close(input);
    else
        *out = input;
    return error;
}

const char *mt_input_name(const struct mt_input *input)
{
    return input->name;
}

void mt_input_rename(struct mt_input *input, const char *name)
{
    input->name = name;
}

struct mt_error *mt_input_peek(struct mt_input *input, size_t wanted, struct mt_str *bytes)
{
    struct mt_error *error = mt_stream_fill(input->stream, wanted);
    *bytes = mt_stream_view(input->stream);
    return error;
}

void mt_input_skip(struct mt_input *input, size_t size)
{
    input->stream->start += size;
}

/* Lines end in a lone CR only in a file where that is the rule, not the exception. */
static struct mt_error *choose_line_end(struct mt_input *input)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, LINE_END_SAMPLE_BYTES, &head));
    size_t returns = 0;
    size_t feeds = 0;
    for (size_t i = 0; i < MT_MIN(head.size, LINE_END_SAMPLE_BYTES); i++) {
        returns += head.data[i] == '\r';
        feeds += head.data[i] == '\n';
    }
    input->line_end = returns && !feeds ? '\r' : '\n';
    return NULL;
}

/* Reads until the view holds a whole line, and gives that line's size with its end. */
static struct mt_error *reach_line_end(struct mt_input *input, struct mt_str *view, size_t *size)
{
    if (!input->line_end)
        MT_TRY(choose_line_end(input));
    *view = mt_stream_view(input->stream);
    size_t end = mt_str_find_char(*view, input->line_end);
    while (end == MT_STR_NOWHERE && !input->stream->ended && view->size <= MT_INPUT_LINE_LIMIT) {
        size_t searched = view->size;
        MT_TRY(mt_input_peek(input, searched + 1, view));
        end = mt_str_find_char(mt_str_tail(*view, searched), input->line_end);
        if (end != MT_STR_NOWHERE)
            end += searched;
    }
    *size = end == MT_STR_NOWHERE ? view->size : end + 1;
    if (MT_MIN(end, view->size) > MT_INPUT_LINE_LIMIT)
        return mt_error_new("%s:%" PRId64 ": the line is longer than the limit of 64 MiB; "
                            "check that this file is a trace",
                            input->name, input->line_number + 1);
    return NULL;
}

struct mt_error *mt_input_line(struct mt_input *input, struct mt_str *line)
{
    struct mt_str view = {0};
    size_t size = 0;
    MT_TRY(reach_line_end(input, &view, &size));
    view.size = size;
    *line = size ? mt_input_split_line(&view) : (struct mt_str){0};
    mt_input_skip(input, size);
    input->line_number += size > 0;
    return NULL;
}

struct mt_error *mt_input_whole_line(struct mt_input *input, struct mt_str *line)
{
    input->line_end = '\n';
    size_t size = 0;
    MT_TRY(reach_line_end(input, line, &size));
    line->size = size;
    mt_input_skip(input, size);
    input->line_number += size > 0;
    return NULL;
}

bool mt_input_had_bom(const struct mt_input *input)
{
    return input->had_bom;
}

struct mt_error *mt_input_lines(struct mt_input *input, int64_t lines_so_far, struct mt_str *lines)
{
    input->line_number = lines_so_far;
    size_t size = 0;
    MT_TRY(reach_line_end(input, lines, &size));
    size_t last = mt_str_find_last(mt_str_head(*lines, MT_INPUT_LINE_LIMIT), input->line_end);
    lines->size = last == MT_STR_NOWHERE ? size : last + 1;
    char *bytes = input->stream->window.data + input->stream->start;
    for (size_t i = 0; input->line_end == '\r' && i < lines->size; i++)
        if (bytes[i] == '\r')
            bytes[i] = '\n';
    mt_input_skip(input, lines->size);
    return NULL;
}

struct mt_error *mt_input_to_file(struct mt_input *input, struct mt_file *file)
{
    struct stat status;
    off_t position = lseek(input->fd, 0, SEEK_CUR);
    if (!input->stream->below && position >= 0 && !fstat(input->fd, &status) &&
        S_ISREG(status.st_mode) && position <= status.st_size) {
        uint64_t base = (uint64_t)position - mt_stream_view(input->stream).size;
        *file = (struct mt_file){.fd = dup(input->fd),
                                 .name = input->name,
                                 .base = base,
                                 .size = (uint64_t)status.st_size - base};
        file->open = file->fd >= 0;
        return file->open ? NULL : mt_error_system(errno, "read", input->name);
    }
    for (;;) {
        struct mt_str bytes;
        MT_TRY(mt_input_peek(input, 1, &bytes));
        if (!bytes.size)
            return NULL;
        MT_TRY(mt_file_append(file, bytes));
        mt_input_skip(input, bytes.size);
    }
}

int64_t mt_input_line_number(const struct mt_input *input)
{
    return input->line_number;
}

uint64_t mt_input_offset(const struct mt_input *input)
{
    return input->stream->passed + input->stream->start;
}

const char *mt_input_damage(const struct mt_input *input)
{
    for (const struct mt_stream *stream = input->stream; stream; stream = stream->below)
        if (stream->damage)
            return stream->damage;
    return NULL;
}

void mt_input_close(struct mt_input *input)
{
    if (!input)
        return;
    mt_stream_close(input->stream);
    if (input->fd >= 0)
        close(input->fd);
    free(input);
}
