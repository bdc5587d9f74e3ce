/* output.h: buffered output that replaces a file atomically or not at all.
 *
 * Append to `buf` with the mt_buf functions, and call mt_output_drain() after each record. The
 * first failure is remembered and returned by every later drain and by the commit. */
#ifndef MT_IO_OUTPUT_H
#define MT_IO_OUTPUT_H

#include "base/buf.h"
#include "io/file.h"

/* What --format chooses. */
enum mt_text_format { MT_AS_TEXT, MT_AS_JSON, MT_AS_CSV };

/* A zeroed one keeps everything in `buf`. */
struct mt_output {
    struct mt_buf buf;
    struct mt_file *spool; /* if the owner of a zeroed one sets it, what is drained goes there */
                           /* The rest is private. */
    struct mt_context *context;
    struct mt_buf name;      /* as the user gave it */
    struct mt_buf target;    /* with links resolved */
    struct mt_buf temporary; /* empty when writing in place: a terminal, pipe or device */
    int fd;
    int failure; /* an errno */
};

/* NULL or "-" is standard output. Refuses a file that the context has as an input. */
struct mt_error *mt_output_open(struct mt_context *context, const char *path,
                                struct mt_output **out);

struct mt_error *mt_output_flush(struct mt_output *output);

static inline struct mt_error *mt_output_drain(struct mt_output *output)
{
    return output->buf.size < 64 * (size_t)1024 ? NULL : mt_output_flush(output);
}

/* Appends all that went into an output with a spool. */
struct mt_error *mt_output_add_spooled(struct mt_output *output, const struct mt_output *spooled);

/* Writes the rest and releases the descriptor, so that a commit has only the rename left. */
struct mt_error *mt_output_finish(struct mt_output *output);

/* Finishes, and puts the file in its place. */
struct mt_error *mt_output_commit(struct mt_output *output);

/* Discards the file unless it was committed. */
void mt_output_close(struct mt_output *output);

/* Commits if `error` is NULL, closes, and returns the first error. */
struct mt_error *mt_output_end(struct mt_output *output, struct mt_error *error);

/* Like mkdir -p. */
struct mt_error *mt_make_folder(const char *path);

#endif
