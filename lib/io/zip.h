/* zip.h: the files in a zip archive, through libzip. Private to lib/io: input.h opens such a file,
 * and directory.h finds them.
 *
 * A file is named "ARCHIVE/NAME". NAME is the stored name made into a plain relative path: it has
 * no empty, "." or ".." part, and no two files share one. Directories, symbolic links, and what
 * archivers and file managers add are not files. Several threads may read one archive. */
#ifndef MT_IO_ZIP_H
#define MT_IO_ZIP_H

#include "base/intern.h"
#include "io/file.h"
#include "io/stream.h"

struct mt_zip;

/* Opens the archive in `file`, and borrows nothing. If the archive has lost its index, it has only
 * its first file, and reading that reports the damage. */
struct mt_error *mt_zip_open(const struct mt_file *file, const char *name, struct mt_zip **out);

/* Lets the context keep a large archive open, so that its index is not read again for each file. */
void mt_zip_keep(struct mt_context *context, struct mt_zip *zip);

/* Opens the kept archive that is this file, or returns NULL. */
struct mt_zip *mt_zip_find_kept(const struct mt_context *context, const struct stat *status);

void mt_zip_close(struct mt_zip *zip);

const char *mt_zip_name(const struct mt_zip *zip);

/* The names of the files. A file's number is that of its name. */
const struct mt_intern *mt_zip_names(const struct mt_zip *zip);

/* Describes the archive, but with the size of the file unless the number is 0. */
struct stat mt_zip_status(const struct mt_zip *zip, uint32_t number);

/* Returns an error if the archive has lost its index, so that not all of its files are known. */
struct mt_error *mt_zip_check_index(const struct mt_zip *zip);

void mt_zip_warn_of_links(struct mt_context *context, const struct mt_zip *zip);

/* Returns an error if the file is encrypted, or compressed by a method that libzip lacks. */
struct mt_error *mt_zip_check_file(const struct mt_zip *zip, uint32_t number);

/* Puts a file's content on top of *stream, which may be NULL and is not read any more. The caller
 * may then close the archive. Borrows the context. */
struct mt_error *mt_stream_unzip(struct mt_context *context, struct mt_stream **stream,
                                 struct mt_zip *zip, uint32_t number);

#endif
