/* capture.h: a capture is the directory that `mtrace record` writes; mtrace-capture(5) gives its
 * format. This module writes, reads, verifies and recovers captures. To use one:
 *
 *   - To read its events, call mt_open_capture() and then mt_capture_input_close() (input.h).
 *   - To work on its files, call mt_capture_open() and mt_capture_close(), below. In between, you
 *     can verify it (verify.h), describe it (describe.h), recover it (recover.h) or edit its notes
 *     (notes.h). Only regular files directly inside the directory are ever opened.
 *   - To write one, call mt_store_create(), append to its files with a checkpoint now and then, and
 *     call mt_store_seal() (store.h). journal.h records host times, and summarize.h replaces
 *     the raw bytes with a summary for --keep derived.
 *
 * manifest.h lists a capture's files and counts. summary.h and summary_reader.h store a summary and
 * read it back, and snapshot.h makes one in the middle of a stream. carry.h joins the pieces of a
 * series of dumps, moments.h has the events around broken budgets, and coder.h has the values that
 * all of these are made of. */
#ifndef MT_CAPTURE_CAPTURE_H
#define MT_CAPTURE_CAPTURE_H

#include "base/arena.h"
#include "capture/manifest.h"
#include "io/file.h"

struct mt_capture {
    struct mt_context *context;
    const char *directory; /* This is NULL until the capture is opened. */
    struct mt_manifest manifest;
    struct mt_buf text;      /* This is the manifest's text. */
    bool live;               /* A recorder is writing the capture now. */
    struct mt_file pictures; /* mt_journal_load() opens this. */
    struct mt_arena arena;
};

/* Returns whether the path is a directory that looks like a capture, finished or not. The path may
 * be NULL. */
bool mt_is_capture(const char *path);

/* Reads the manifest. The capture borrows the context and the path. Close the capture whether or
 * not this succeeds; closing a zeroed one is also safe. */
struct mt_error *mt_capture_open(struct mt_context *context, const char *directory,
                                 struct mt_capture *capture);
void mt_capture_close(struct mt_capture *capture);

/* Returns NULL if the capture is ready, and otherwise an error that names the remedy. */
struct mt_error *mt_capture_need_ready(const struct mt_capture *capture);

/* Sets *path to the path of a file in the directory; it is valid until the capture is closed. This
 * fails if the name exists but is not a regular file, as with a symbolic link. */
struct mt_error *mt_capture_path(struct mt_capture *capture, const char *name, const char **path);

/* Sets *path to the file of raw bytes, for a command that reads text. This fails if the capture is
 * not ready or has only a summary. */
struct mt_error *mt_capture_raw_path(struct mt_capture *capture, const char **path);

/* Returns the error for a --keep derived capture that lacks "the events that WHAT". */
struct mt_error *mt_capture_lacks_raw(const struct mt_capture *capture, const char *what);

/* Opens a file in the directory, and registers it with the context as an input. If it does not
 * exist, this succeeds and leaves *file zeroed. The caller closes the file.
 */
struct mt_error *mt_capture_file(struct mt_capture *capture, const char *name,
                                 struct mt_file *file);

/* Appends the contents of a file in the directory to `buf`, or nothing if it does not exist. */
struct mt_error *mt_capture_read(struct mt_capture *capture, const char *name, struct mt_buf *buf);

#endif
