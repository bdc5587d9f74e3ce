/* zip_path.h: follows a path such as "x.zip/logs/a.txt" into an archive. Private to lib/io. */
#ifndef MT_IO_ZIP_PATH_H
#define MT_IO_ZIP_PATH_H

#include "io/zip.h"

/* Returns the size of the path without the parts that follow the name of a file. */
size_t mt_zip_path_size(const char *path);

/* Opens the archive that the path names or leads into, and sets *inside to the rest of the path,
 * which may be empty. If there is no such archive, it succeeds with *out NULL. */
struct mt_error *mt_zip_open_path(const struct mt_context *context, const char *path,
                                  struct mt_zip **out, struct mt_str *inside);

/* Finds the file with this name, or the only file below it if it is a directory or empty. If there
 * are several, the error is MT_ERROR_NO_MATCH and lists them, and *number is the first. `has_path`
 * says whether the user can name a file in this archive. */
struct mt_error *mt_zip_choose(const struct mt_zip *zip, struct mt_str inside, bool has_path,
                               uint32_t *number);

/* Tells whether a file's name is below a directory of the archive. Every one is below "". */
bool mt_zip_is_below(struct mt_str name, struct mt_str directory);

#endif
