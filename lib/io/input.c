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
    MT_TRY(mt_stream_decode_utf16(&input->stream));

    struct mt_str head;
    MT_TRY(mt_input_peek(input, 3, &head));
    if (mt_str_starts(head, "\xEF\xBB\xBF"))
        mt_input_skip(input, 3);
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

struct mt_error *mt_input_line(struct mt_input *input, struct mt_str *line)
{
    if (!input->line_end)
        MT_TRY(choose_line_end(input));
    struct mt_str view = mt_stream_view(input->stream);
    size_t size = mt_str_find_char(view, input->line_end);
    while (size == MT_STR_NOWHERE && !input->stream->ended && view.size <= MT_INPUT_LINE_LIMIT) {
        size_t searched = view.size;
        MT_TRY(mt_input_peek(input, searched + 1, &view));
        size = mt_str_find_char(mt_str_tail(view, searched), input->line_end);
        if (size != MT_STR_NOWHERE)
            size += searched;
    }
    *line = view.size ? mt_str_head(view, size) : (struct mt_str){0};
    if (line->size > MT_INPUT_LINE_LIMIT)
        return mt_error_new("%s:%" PRId64 ": the line is longer than the limit of 64 MiB; "
                            "check that this file is a trace",
                            input->name, input->line_number + 1);
    mt_input_skip(input, line->size + (size != MT_STR_NOWHERE));
    input->line_number += view.size > 0;
    /* CR CR LF is what a CRLF device gives through a Windows tool in text mode. */
    while (line->size && line->data[line->size - 1] == '\r')
        line->size--;
    return NULL;
}

int64_t mt_input_line_number(const struct mt_input *input)
{
    return input->line_number;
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
