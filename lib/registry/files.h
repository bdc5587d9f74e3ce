/* files.h: finds and reads the files that hold format blocks. Private to lib/registry. */
#ifndef MT_REGISTRY_FILES_H
#define MT_REGISTRY_FILES_H

#include "base/context.h"
#include "base/str.h"

typedef struct mt_error *mt_format_file_fn(void *state, const char *path, struct mt_str text);

/* Visits a file, or each file named `format` in and below a folder, in the order of their names. */
struct mt_error *mt_format_files_visit(struct mt_context *context, const char *path,
                                       mt_format_file_fn *visit, void *state);

#endif
