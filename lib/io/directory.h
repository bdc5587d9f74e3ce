/* directory.h: lists, searches and locks directories. A zip archive is searched as a directory is,
 * and its files have paths such as "x.zip/logs/a.txt", which mt_input_open() accepts. */
#ifndef MT_IO_DIRECTORY_H
#define MT_IO_DIRECTORY_H

#include "base/buf.h"
#include "base/context.h"

/* Returns whether the path is a directory or a symbolic link to one. */
bool mt_is_directory(const char *path);

/* Does what stat() does, also for a file in an archive, which has the identity of the archive and
 * its own size. Returns whether there is such a file; if not, errno says why. */
bool mt_path_status(const struct mt_context *context, const char *path, struct stat *status);

/* Returns the size of the start of the path that names an archive, if the path leads into one.
 * Otherwise it returns 0. */
size_t mt_path_archive_size(const char *path);

/* Tells whether mt_directory_walk() is the way to read the path: it is a directory, or an archive
 * with several files. If not, `file` gets the path to open, which for an archive is that of its one
 * file. */
struct mt_error *mt_path_resolve(struct mt_context *context, const char *path, bool *is_tree,
                                 struct mt_buf *file);

/* Opens a directory and takes an exclusive lock on it, which lasts until the caller closes *fd. If
 * another process holds the lock, it fails at once. After a failure, *fd is -1. */
struct mt_error *mt_directory_lock(const char *directory, int *fd);

typedef struct mt_error *mt_file_fn(void *state, const char *path);

/* Calls `visit` with the bare name of each entry of the directory, in order of name. The first
 * error ends the listing. */
struct mt_error *mt_directory_list(const char *directory, mt_file_fn *visit, void *state);

/* Calls `visit` with the path of every regular file, or link to one, below the directory, in order
 * of name. It skips links to directories, and .git and .svn. A subdirectory that cannot be read
 * causes a warning, not an error. The directory may be an archive or lie in one, but archives
 * below it are ordinary files. */
struct mt_error *mt_directory_walk(struct mt_context *context, const char *directory,
                                   mt_file_fn *visit, void *state);

/* Calls `named` if the path stands for one file, and otherwise `found` for each file below it, as
 * mt_directory_walk() does. It fails if the path does not exist. */
struct mt_error *mt_path_search(struct mt_context *context, const char *path, mt_file_fn *named,
                                mt_file_fn *found, void *state);

#endif
