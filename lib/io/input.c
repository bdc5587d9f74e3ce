#include "io/input.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "io/decompress.h"
#include "io/stream.h"
#include "io/utf16.h"
#include "io/zip_path.h"

/* For a smaller file, a thread costs more than it saves. */
enum { LINE_END_SAMPLE_BYTES = 64 * 1024, LARGE_FILE_BYTES = 1024 * 1024 };

struct mt_input {
    struct mt_context *context;
    struct mt_stream *stream;
    bool started;
    bool is_regular_file;
    bool is_large;
    bool is_plain_file; /* a regular one that is read with no decoder or prefilter */
    const char *name;
    int fd;
    bool had_bom;
    const char *unmarked_encoding; /* see mt_input_check_encoding() */
    bool lacks_line_end;
    char line_end; /* 0 until the first line is read */
    int64_t line_number;
};

static bool is_standard_input(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

const char *mt_input_name_of(const char *path)
{
    return is_standard_input(path) ? "standard input" : path;
}

struct mt_str mt_input_plain_name(struct mt_str path)
{
    static const char *const suffixes[] = {".gz", ".xz", ".zst"};
    for (size_t i = 0; i < MT_COUNT(suffixes); i++)
        if (mt_str_ends(path, suffixes[i]))
            return mt_str_head(path, path.size - strlen(suffixes[i]));
    return path;
}

static bool is_undecoded_file(const struct mt_input *input)
{
    return input->is_regular_file && input->fd >= 0 && !input->stream->below;
}

/* Continues with a file of the archive, and closes that. */
static struct mt_error *enter_zip(struct mt_input *input, struct mt_zip *zip, struct mt_str inside,
                                  bool has_path)
{
    uint32_t number = 0;
    struct mt_error *error = mt_zip_choose(zip, inside, has_path, &number);
    if (!error) {
        struct stat file = mt_zip_status(zip, number);
        input->is_regular_file = true;
        input->is_large = file.st_size >= LARGE_FILE_BYTES;
        error = mt_stream_unzip(input->context, &input->stream, zip, number);
    }
    mt_zip_close(zip);
    return error;
}

/* An archive's index is at its end, so one from a pipe is kept in a temporary file. */
static struct mt_error *unzip(struct mt_input *input, bool has_path)
{
    bool may_be_zip = false;
    MT_TRY(mt_stream_starts(input->stream, MT_STR("PK\3\4"), &may_be_zip));
    if (!may_be_zip)
        MT_TRY(mt_stream_starts(input->stream, MT_STR("PK\5\6"), &may_be_zip));
    if (!may_be_zip)
        return NULL;
    struct mt_file file = {0};
    struct mt_zip *zip = NULL;
    input->is_plain_file = is_undecoded_file(input);
    has_path &= input->is_plain_file;
    struct mt_error *error = mt_input_to_file(input, &file);
    input->is_plain_file = false;
    if (!error)
        error = mt_zip_open(&file, input->name, &zip);
    mt_file_close(&file);
    return error ? error : enter_zip(input, zip, MT_STR(""), has_path);
}

/* Twice, because people compress files that are compressed already. */
static struct mt_error *open_decoders(struct mt_input *input, bool has_path)
{
    for (int i = 0; i < 2; i++) {
        MT_TRY(unzip(input, has_path));
        MT_TRY(mt_stream_decompress(&input->stream, input->name));
    }
    return NULL;
}

/* The system has refused the path, because a part of it is a file. That may be an archive. */
static struct mt_error *open_in_zip(struct mt_input *input)
{
    struct mt_zip *zip;
    struct mt_str inside;
    MT_TRY(mt_zip_open_path(input->context, input->name, &zip, &inside));
    if (!zip)
        return mt_error_system(ENOTDIR, "open", input->name);
    struct stat file = mt_zip_status(zip, 0);
    MT_TRY(enter_zip(input, zip, inside, true));
    MT_TRY(mt_context_add_input(input->context, &file));
    return open_decoders(input, false);
}

static struct mt_error *open_streams(struct mt_input *input, bool has_path)
{
    struct mt_context *context = input->context;
    struct stat file;
    if (input->fd < 0 && errno == ENOTDIR)
        return open_in_zip(input);
    if (input->fd < 0 && errno == EINTR) /* a FIFO had no writer yet */
        MT_TRY(mt_context_check(context));
    if (input->fd < 0 || fstat(input->fd, &file))
        return mt_error_system(errno, "open", input->name);
    MT_TRY(mt_context_add_input(context, &file));
    input->is_regular_file = S_ISREG(file.st_mode);
    uint64_t size = input->is_regular_file ? (uint64_t)file.st_size : 0;
    input->is_large = size >= LARGE_FILE_BYTES;
    MT_TRY(mt_stream_open_fd(context, input->fd, input->name, size, &input->stream));
    return open_decoders(input, has_path);
}

/* Closes the input if there is an error, and passes the error on. */
static struct mt_error *close_on_error(struct mt_input **input, struct mt_error *error)
{
    if (error) {
        mt_input_close(*input);
        *input = NULL;
    }
    return error;
}

struct mt_error *mt_input_open_bytes(struct mt_context *context, const char *path,
                                     struct mt_input **out)
{
    struct mt_input *input = *out = calloc(1, sizeof *input);
    if (!input)
        return mt_error_no_memory();
    input->context = context;
    input->name = mt_input_name_of(path);
    input->fd =
        is_standard_input(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return close_on_error(out, open_streams(input, !is_standard_input(path)));
}

struct mt_error *mt_input_open_file(struct mt_context *context, const struct mt_file *file,
                                    const char *name, struct mt_input **out)
{
    struct mt_input *input = *out = calloc(1, sizeof *input);
    if (!input)
        return mt_error_no_memory();
    input->context = context;
    input->name = name;
    input->fd = lseek(file->fd, (off_t)file->base, SEEK_SET) < 0 ? -1 : dup(file->fd);
    return close_on_error(out, open_streams(input, false));
}

struct mt_error *mt_input_open(struct mt_context *context, const char *path, struct mt_input **out)
{
    MT_TRY(mt_input_open_bytes(context, path, out));
    assert(*out && (*out)->stream);
    MT_TRY(close_on_error(out, mt_input_start(*out, true)));
    return close_on_error(out, mt_input_check_encoding(*out));
}

struct mt_error *mt_input_inflate(struct mt_input *input, mt_trailer_fn *trailer)
{
    assert(!input->started);
    return mt_stream_inflate(&input->stream, trailer);
}

struct mt_error *mt_input_filter(struct mt_input *input, mt_filter_fn *filter, const void *state,
                                 size_t state_size)
{
    assert(!input->started);
    return mt_stream_filter(&input->stream, filter, state, state_size);
}

enum bom { NO_BOM, UTF8_BOM, UTF16_LE_BOM, UTF16_BE_BOM };

static struct mt_error *find_bom(struct mt_input *input, enum bom *bom)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, 1, &head));
    if (head.size && (unsigned char)head.data[0] >= 0xEF)
        MT_TRY(mt_input_peek(input, 4, &head));
    *bom = NO_BOM;
    if (mt_str_starts(head, MT_BOM))
        *bom = UTF8_BOM;
    else if (mt_str_starts(head, "\xFE\xFF"))
        *bom = UTF16_BE_BOM;
    else if (mt_str_starts(head, "\xFF\xFE") &&
             !mt_str_equal(mt_str_head(head, 4), MT_STR("\xFF\xFE\0\0"))) /* that is UTF-32's */
        *bom = UTF16_LE_BOM;
    return NULL;
}

struct mt_error *mt_input_peek_bom(struct mt_input *input, bool *found)
{
    enum bom bom = NO_BOM;
    MT_TRY(find_bom(input, &bom));
    *found = bom != NO_BOM;
    return NULL;
}

/* Notes whether the text starts with ASCII characters that alternate with NUL bytes. */
static struct mt_error *note_unmarked_utf16(struct mt_input *input)
{
    enum { CHECKED_BYTES = 16 };
    struct mt_str head;
    MT_TRY(mt_input_peek(input, 1, &head));
    if (head.size < CHECKED_BYTES)
        return NULL;
    size_t nul_at = head.data[0] ? 1 : 0;
    for (size_t i = 0; i < CHECKED_BYTES; i++)
        if (i % 2 == nul_at ? head.data[i] != 0 : head.data[i] < '\t' || head.data[i] > '~')
            return NULL;
    input->unmarked_encoding = nul_at ? "UTF-16LE" : "UTF-16BE";
    return NULL;
}

struct mt_error *mt_input_check_encoding(const struct mt_input *input)
{
    if (!input->unmarked_encoding)
        return NULL;
    return mt_error_new(
        "%s: this looks like UTF-16 text without a byte order mark; convert it with "
        "'iconv -f %s -t UTF-8'",
        input->name, input->unmarked_encoding);
}

static struct mt_error *decode_text(struct mt_input *input)
{
    enum bom bom = NO_BOM;
    MT_TRY(find_bom(input, &bom));
    if (bom == NO_BOM)
        return note_unmarked_utf16(input);
    input->had_bom = bom == UTF8_BOM;
    if (bom != UTF8_BOM)
        MT_TRY(mt_stream_decode_utf16(&input->stream, bom == UTF16_BE_BOM));
    MT_TRY(mt_stream_fill(input->stream, strlen(MT_BOM)));
    mt_input_skip(input, strlen(MT_BOM));
    return NULL;
}

struct mt_error *mt_input_start(struct mt_input *input, bool is_text)
{
    assert(!input->started);
    input->started = true;
    if (is_text)
        MT_TRY(decode_text(input));
    MT_TRY(mt_stream_fill(input->stream, 1));
    input->is_plain_file = is_undecoded_file(input);
    if (!input->is_plain_file && input->is_large && input->context->jobs > 1)
        return mt_stream_run_ahead(input->context, &input->stream);
    return NULL;
}

const char *mt_input_name(const struct mt_input *input)
{
    return input->name;
}

bool mt_input_is_regular_file(const struct mt_input *input)
{
    return input->is_regular_file;
}

void mt_input_before_waiting(struct mt_input *input, struct mt_error *(*call)(void *state),
                             void *state)
{
    if (!input->is_regular_file)
        mt_stream_before_waiting(input->stream, call, state);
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
    struct mt_str head = {0};
    bool has_feed = false;
    for (size_t searched = 0; !has_feed && searched < LINE_END_SAMPLE_BYTES; searched = head.size) {
        MT_TRY(mt_input_peek(input, searched + 1, &head));
        head = mt_str_head(head, LINE_END_SAMPLE_BYTES);
        if (head.size == searched)
            break;
        has_feed = mt_str_find_char(mt_str_tail(head, searched), '\n') != MT_STR_NOWHERE;
    }
    input->line_end = !has_feed && mt_str_find_char(head, '\r') != MT_STR_NOWHERE ? '\r' : '\n';
    return NULL;
}

/* Reads until the view holds a whole line, and gives that line's size with its end. */
static struct mt_error *reach_line_end(struct mt_input *input, struct mt_str *view, size_t *size)
{
    assert(input->started);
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
                            "check that this is the right file",
                            input->name, input->line_number + 1);
    return NULL;
}

struct mt_error *mt_input_line(struct mt_input *input, struct mt_str *line)
{
    struct mt_str view = {0};
    size_t size = 0;
    MT_TRY(reach_line_end(input, &view, &size));
    view.size = size;
    if (size)
        input->lacks_line_end = view.data[size - 1] != input->line_end && mt_str_trim(view).size;
    *line = size ? mt_input_split_line(&view) : (struct mt_str){0};
    mt_input_skip(input, size);
    input->line_number += size > 0;
    return NULL;
}

bool mt_input_lacks_line_end(const struct mt_input *input)
{
    return input->lacks_line_end;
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

/* The part of a plain file that no stream has read yet. It shares the input's descriptor. */
static bool find_rest(const struct mt_input *input, struct mt_file *rest)
{
    struct stat status;
    off_t position = input->is_plain_file ? lseek(input->fd, 0, SEEK_CUR) : -1;
    if (position < 0 || fstat(input->fd, &status) || position > status.st_size)
        return false;
    *rest = (struct mt_file){.fd = input->fd,
                             .name = input->name,
                             .base = (uint64_t)position,
                             .size = (uint64_t)(status.st_size - position)};
    return true;
}

struct mt_error *mt_input_prefilter(struct mt_input *input, struct mt_prefilter prefilter)
{
    struct mt_file rest;
    if (input->line_end != '\n' || !find_rest(input, &rest) || rest.size < LARGE_FILE_BYTES)
        return NULL;
    input->is_plain_file = false;
    return mt_stream_prefilter(input->context, &input->stream, &rest, prefilter);
}

static bool find_unconsumed(const struct mt_input *input, struct mt_file *rest)
{
    if (!find_rest(input, rest))
        return false;
    rest->base -= mt_stream_view(input->stream).size;
    rest->size += mt_stream_view(input->stream).size;
    return true;
}

bool mt_input_share(const struct mt_input *input, struct mt_file *rest)
{
    return find_unconsumed(input, rest) && rest->size >= LARGE_FILE_BYTES;
}

struct mt_error *mt_input_jump(struct mt_input *input, uint64_t size)
{
    return mt_stream_jump(input->stream, size);
}

struct mt_error *mt_input_to_file(struct mt_input *input, struct mt_file *file)
{
    if (find_unconsumed(input, file)) {
        file->fd = dup(input->fd);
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
    return mt_stream_damage(input->stream);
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
