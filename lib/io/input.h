/* input.h: a file or a pipe as plain bytes or lines. Compression, zip archives, UTF-16, byte order
 * marks and line ends are handled here and nowhere else.
 *
 * Text that a call returns is valid until the next call that reads. */
#ifndef MT_IO_INPUT_H
#define MT_IO_INPUT_H

#include "base/utf8.h"
#include "io/blocks.h"
#include "io/filter.h"
#include "io/inflate.h"

enum { MT_INPUT_LINE_LIMIT = 64 * 1024 * 1024 };

struct mt_input;

/* Opens a text input. A path of NULL or "-" is standard input, and "x.zip/a" is a file in an
 * archive. An archive with one file stands for that file. For one that cannot, the error is
 * MT_ERROR_NO_MATCH. Borrows the context and the path. */
struct mt_error *mt_input_open(struct mt_context *context, const char *path, struct mt_input **out);

/* Opens an input that may be text or binary. The caller may peek, skip and inflate to find out
 * which, and must then call mt_input_start() before it reads. */
struct mt_error *mt_input_open_bytes(struct mt_context *context, const char *path,
                                     struct mt_input **out);

/* Does the same for the bytes of a file that is open and not empty, and borrows the name. Inputs of
 * one file share its position, so only the one that was opened last may be read. */
struct mt_error *mt_input_open_file(struct mt_context *context, const struct mt_file *file,
                                    const char *name, struct mt_input **out);

/* If the next bytes are gzip or zlib data, decompresses the rest. `trailer` may be NULL. */
struct mt_error *mt_input_inflate(struct mt_input *input, mt_trailer_fn *trailer);

/* Passes the rest through the filter, with a copy of its state. Call it before mt_input_start(). */
struct mt_error *mt_input_filter(struct mt_input *input, mt_filter_fn *filter, const void *state,
                                 size_t state_size);

/* Tells whether the next bytes look like a byte order mark of UTF-8 or UTF-16. */
struct mt_error *mt_input_peek_bom(struct mt_input *input, bool *found);

/* For text, removes a byte order mark, and decodes UTF-16 if the mark says so. */
struct mt_error *mt_input_start(struct mt_input *input, bool is_text);

/* Returns the path without a suffix of compression, such as ".gz". */
struct mt_str mt_input_plain_name(struct mt_str path);

/* Returns the name for messages: the path, or "standard input". */
const char *mt_input_name_of(const char *path);
const char *mt_input_name(const struct mt_input *input);
void mt_input_rename(struct mt_input *input, const char *name); /* borrows the name */

/* Tells whether reading never has to wait for another program or a device. */
bool mt_input_is_regular_file(const struct mt_input *input);

/* Has `call` called whenever a read is about to wait for more bytes. Its error ends the read. A
 * `call` of NULL ends this. */
void mt_input_before_waiting(struct mt_input *input, struct mt_error *(*call)(void *state),
                             void *state);

/* Shows at least the next `wanted` bytes without consuming them, or all that are left. */
struct mt_error *mt_input_peek(struct mt_input *input, size_t wanted, struct mt_str *bytes);

/* Consumes bytes that the last peek showed. */
void mt_input_skip(struct mt_input *input, size_t size);

/* Gives the next line without its LF, CRLF or CR. At the end, line->data is NULL. */
struct mt_error *mt_input_line(struct mt_input *input, struct mt_str *line);

/* Tells whether the last line from mt_input_line() had no line end, so that it may be cut off. */
bool mt_input_lacks_line_end(const struct mt_input *input);

/* Gives everything up to and including the next LF, for a caller that copies a text byte for byte.
 * At the end, the line is empty. It does not wait for more input than that. */
struct mt_error *mt_input_whole_line(struct mt_input *input, struct mt_str *line);

/* Tells whether a UTF-8 byte order mark was removed from the start. */
bool mt_input_had_bom(const struct mt_input *input);

/* Gives all the complete lines that are buffered, at least one; at the end, it gives none. This is
 * faster than mt_input_line(). The caller splits them with mt_input_split_line() and counts them.
 */
struct mt_error *mt_input_lines(struct mt_input *input, int64_t lines_so_far, struct mt_str *lines);

static inline struct mt_str mt_input_split_line(struct mt_str *lines)
{
    struct mt_str line = mt_str_head(*lines, mt_str_find_char(*lines, '\n'));
    *lines = mt_str_tail(*lines, line.size + 1);
    mt_str_eat(&line, MT_BOM); /* of a second file that was appended */
    /* CR CR LF is what a CRLF device gives through a Windows tool in text mode. */
    while (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

/* Allows the unread part of a large regular file to pass through a prefilter. Whether it does, and
 * where blocks are cut, does not depend on the number of threads. This copies the prefilter's
 * state, but not what that points to. */
struct mt_error *mt_input_prefilter(struct mt_input *input, struct mt_prefilter prefilter);

/* If the input is a large uncompressed regular file, describes the unconsumed part in *rest and
 * returns true. Any thread may read *rest until the input is closed, and none may close it. */
bool mt_input_share(const struct mt_input *input, struct mt_file *rest);

/* Consumes bytes of a shared input without reading them. */
struct mt_error *mt_input_jump(struct mt_input *input, uint64_t size);

/* Consumes the rest, for reading at any offset. A pipe or a compressed file is copied to a
 * temporary file. `file` must start zeroed. */
struct mt_error *mt_input_to_file(struct mt_input *input, struct mt_file *file);

/* Returns the number, from 1, of the last line that mt_input_line() gave. */
int64_t mt_input_line_number(const struct mt_input *input);

/* Returns the number of bytes consumed so far, after decoding. */
uint64_t mt_input_offset(const struct mt_input *input);

/* Returns an error if the input starts as UTF-16 text without a byte order mark does. Binary data
 * can start that way too, so call this only for an input that must be text. mt_input_open() does.
 */
struct mt_error *mt_input_check_encoding(const struct mt_input *input);

/* After everything is read, returns why the data ended too early, or NULL if it is complete. */
const char *mt_input_damage(const struct mt_input *input);

void mt_input_close(struct mt_input *input);

#endif
