/* input.h: a file or a pipe as plain bytes or lines. Gzip, zlib, UTF-16, a byte order mark and
 * line ends are dealt with here and nowhere else.
 * Text that a call returns is valid until the next call that reads. */
#ifndef MT_IO_INPUT_H
#define MT_IO_INPUT_H

#include "base/context.h"
#include "base/str.h"

enum { MT_INPUT_LINE_LIMIT = 64 * 1024 * 1024 };

struct mt_input;

/* NULL or "-" is standard input. Borrows the context and the path. */
struct mt_error *mt_input_open(struct mt_context *context, const char *path, struct mt_input **out);

/* The path, or "standard input". */
const char *mt_input_name(const struct mt_input *input);

/* Shows the next `wanted` bytes or more without consuming them; fewer only at the end. */
struct mt_error *mt_input_peek(struct mt_input *input, size_t wanted, struct mt_str *bytes);

/* Consumes bytes that the last peek showed. */
void mt_input_skip(struct mt_input *input, size_t size);

/* The next line without its LF, CRLF or CR. At the end, line->data is NULL. */
struct mt_error *mt_input_line(struct mt_input *input, struct mt_str *line);

/* Of the last line returned, from 1. */
int64_t mt_input_line_number(const struct mt_input *input);

/* Why the data ended before its end, or NULL. Known once everything is read. */
const char *mt_input_damage(const struct mt_input *input);

void mt_input_close(struct mt_input *input);

#endif
